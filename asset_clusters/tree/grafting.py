"""A tree whose leaves are replaced by trees of their own."""

from collections.abc import Mapping

import numpy as np

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.tree.dendrogram import Dendrogram
from asset_clusters.tree.partitions import members_by_label


def graft(top: Floats, labels: Ints, branches: Mapping[int, Floats]) -> Dendrogram:
    """The tree over all assets in which leaf c of `top` holds those with the label c.

    Args:
        top: The linkage matrix over the labels.
        labels: (N,) each asset's leaf.
        branches: For each label that has several assets, the linkage matrix over them in rising
            order. In all of these matrices, no merge is lower than one that it contains.
    """
    n_assets, members = labels.size, members_by_label(labels)
    roots, n_nodes, blocks = np.array([assets[0] for assets in members]), n_assets, []
    for label, merges in [*branches.items(), (-1, top)]:
        leaves = roots if label < 0 else members[label]
        nodes = np.append(leaves, n_nodes + np.arange(len(merges)))
        blocks.append(np.column_stack([nodes[merges[:, :2].astype(np.int64)], merges[:, 2:]]))
        n_nodes += len(merges)
        if label >= 0:
            roots[label] = nodes[-1]
    sizes = np.bincount(labels).tolist()
    for left, right in top[:, :2].astype(np.int64).tolist():
        sizes.append(sizes[left] + sizes[right])
    blocks[-1][:, 3] = sizes[len(members) :]
    merges = np.concatenate(blocks)
    order = np.argsort(merges[:, 2], kind="stable")
    renamed = np.append(np.arange(n_assets), n_assets + np.argsort(order))
    merges[:, :2] = renamed[merges[:, :2].astype(np.int64)]
    return Dendrogram(merges[order])


def chain(n_leaves: int, height: float) -> Floats:
    """The linkage matrix that adds one leaf after another, all at one height."""
    steps = np.arange(n_leaves - 1)
    earlier = np.where(steps > 0, n_leaves + steps - 1, 0)
    return np.column_stack([earlier, steps + 1, np.full(steps.size, height), steps + 2])
