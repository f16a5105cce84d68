"""A tree that has given partitions among its cuts."""

from collections.abc import Callable, Sequence

import numpy as np

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.tree.dendrogram import CLEARANCE, Dendrogram
from asset_clusters.tree.partitions import (
    block_sums,
    members_by_label,
    number_by_first_member,
)


def nest(
    tree: Dendrogram,
    distance: Floats,
    partitions: Sequence[Ints],
    link: Callable[[Floats], Floats],
) -> Dendrogram:
    """`tree` if the nested `partitions`, coarsest first, are cuts of it; or else a new tree.

    The new tree is built by `link`, which turns distances into a linkage matrix: first within the
    finest clusters, and then level by level on Ward's distance between the clusters.
    Each level is lifted clear of the one below.
    """
    if all(
        np.array_equal(tree.labels(int(labels.max()) + 1), number_by_first_member(labels))
        for labels in partitions
    ):
        return tree
    n_assets = tree.n_assets
    # The nodes that are still to be merged, and one asset of each.
    nodes, examples = np.arange(n_assets), np.arange(n_assets)
    blocks: list[Floats] = []
    among, squares, n_nodes, top = distance, np.square(distance), n_assets, 0.0
    for labels in [*reversed(partitions), np.zeros(n_assets, np.int64)]:
        parents, k, level = labels[examples], int(labels.max()) + 1, []
        members = members_by_label(parents)
        firsts = np.array([children[0] for children in members])
        roots = nodes[firsts]
        for label, children in enumerate(members):
            if children.size > 1:
                merges = np.array(link(among[children[:, None], children]), np.float64)
                ids = np.append(nodes[children], n_nodes + np.arange(len(merges)))
                merges[:, :2] = ids[merges[:, :2].astype(np.int64)]
                level.append(merges)
                roots[label], n_nodes = ids[-1], n_nodes + len(merges)
        if level:
            blocks.append(np.concatenate(level))
            heights = blocks[-1][:, 2]
            heights += max(CLEARANCE * top - heights.min(), 0)
            top = heights.max()
        nodes, examples = roots, examples[firsts]
        squares = block_sums(squares, parents, k)
        among = _ward_distances(squares, np.bincount(labels).astype(np.float64))
    return Dendrogram(_sorted_with_sizes(np.concatenate(blocks)))


def _ward_distances(squares: Floats, sizes: Floats) -> Floats:
    """Ward's distance between clusters, from the sums of squared distances over each block."""
    means = (squares + squares.T) / (2 * np.outer(sizes, sizes))
    apart = np.maximum(means - np.add.outer(means.diagonal(), means.diagonal()) / 2, 0)
    distances: Floats = np.sqrt(2 * apart / np.add.outer(1 / sizes, 1 / sizes))
    return distances


def _sorted_with_sizes(merges: Floats) -> Floats:
    """The merges from the lowest up, as readers of SciPy's format expect, each with its size."""
    n_assets = len(merges) + 1
    sizes, reach = [1] * n_assets, [0.0] * n_assets
    children = merges[:, :2].astype(np.int64)
    for (left, right), height in zip(children.tolist(), merges[:, 2].tolist(), strict=True):
        sizes.append(sizes[left] + sizes[right])
        reach.append(max(height, reach[left], reach[right]))
    order = np.argsort(reach[n_assets:], kind="stable")
    renamed = np.append(np.arange(n_assets), n_assets + np.argsort(order))
    return np.column_stack([np.sort(renamed[children]), merges[:, 2], sizes[n_assets:]])[order]
