"""Small helpers that several test modules share."""

import numpy as np


def linkage_from(merges, heights):
    """A four-column linkage matrix from pairs of children and their heights."""
    sizes = [1] * (len(merges) + 1)
    for left, right in merges:
        sizes.append(sizes[left] + sizes[right])
    return np.column_stack([np.reshape(merges, (-1, 2)), heights, sizes[len(merges) + 1 :]])


def clades(linkage_matrix):
    """Each merge's set of leaves, mapped to its height."""
    members = [frozenset([leaf]) for leaf in range(len(linkage_matrix) + 1)]
    for left, right, *_ in linkage_matrix:
        members.append(members[int(left)] | members[int(right)])
    return dict(zip(members[len(linkage_matrix) + 1 :], linkage_matrix[:, 2], strict=True))


def blocks(labels, names=None):
    """A partition as a set of sets, so that its numbering does not matter."""
    labels = np.asarray(labels)
    names = range(len(labels)) if names is None else list(names)
    return {frozenset(names[i] for i in np.flatnonzero(labels == c)) for c in np.unique(labels)}


def block_correlation(sizes, within=0.8, across=0.1):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    matrix = np.where(labels[:, None] == labels, within, across)
    np.fill_diagonal(matrix, 1)
    return matrix
