"""The finest partition in which every cluster has a factor of its own."""

import numpy as np

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.grouping.chance import join_fragments
from asset_clusters.grouping.evidence import SplitTest
from asset_clusters.grouping.moves import Mover
from asset_clusters.tree.dendrogram import Dendrogram, ward_tree
from asset_clusters.tree.partitions import compact, number_by_first_member

LEAST_DIVISIBLE = 4  # Each side needs two members to show a factor.
_NONE = np.empty(0, np.int64)


def finest_groups(split_test: SplitTest, mover: Mover, distance: Floats, tree: Dendrogram) -> Ints:
    """Divide the tree wherever the evidence allows, then let the assets settle.

    If any asset moved, each cluster gets a tree of its own and the same is done once more.
    """
    everything = np.zeros(tree.n_assets, np.int64)
    if tree.n_assets < LEAST_DIVISIBLE:
        return everything
    divided = split_test.divide(tree.splits, np.arange(tree.n_assets))
    labels = distinct_groups(split_test, mover, divided, everything)
    is_changed = np.bincount(labels) != np.bincount(divided)[divided[_first_members(labels)]]
    is_changed[labels[divided != divided[_first_members(labels)][labels]]] = True
    finer = labels.copy()
    for label in np.flatnonzero(is_changed & (np.bincount(labels) >= LEAST_DIVISIBLE)):
        members = np.flatnonzero(labels == label)
        parts = split_test.divide(ward_tree(distance[members[:, None], members]).splits, members)
        finer[members] = np.where(parts == 0, label, finer.max() + parts)
    if finer.max() > labels.max():
        labels = distinct_groups(split_test, mover, finer, everything)
    return number_by_first_member(labels)


def beyond_chance(split_test: SplitTest, mover: Mover, labels: Ints, rows: Floats) -> Ints:
    """The partition with its chance fragments joined, or one cluster if it is all chance."""
    if not labels.any():
        return labels
    blocks = mover.blocks(labels, rows)
    joined = join_fragments(blocks)
    if joined.max() < labels.max():
        labels = joined[labels]
        # Moves would carve up the joined group again, so they wait until a cluster must go.
        if split_test.redundant(labels, np.zeros(joined.max() + 1, np.int64)).size:
            labels = distinct_groups(split_test, mover, labels, 0 * labels)
        labels = number_by_first_member(labels)
        blocks = mover.blocks(labels, rows)
    return labels if labels.any() and blocks.pays() else 0 * labels


def distinct_groups(
    split_test: SplitTest, mover: Mover, labels: Ints, coarser: Ints, dissolved: Ints = _NONE
) -> Ints:
    """Move assets and dissolve clusters until each cluster differs from all of its siblings.

    `labels` are nested in the partition `coarser`, and stay so. Those in `dissolved` go first.
    Dissolving a cluster, unlike merging it with its rival, makes no loose cluster that would then
    swallow others.
    """
    while labels.any():
        settled = compact(mover.move_to_nearest(labels, coarser[_first_members(labels)], dissolved))
        if dissolved.size and settled.max() == labels.max():
            # Clusters of one have no centre to move to, so they join the first of them.
            settled = compact(_joined(settled, dissolved[0], coarser))
        labels = settled
        dissolved = split_test.redundant(labels, coarser[_first_members(labels)])
        if dissolved.size == 0:
            break
    return labels


def _joined(labels: Ints, label: int, coarser: Ints) -> Ints:
    return np.where(coarser == coarser[labels == label][0], label, labels)


def _first_members(labels: Ints) -> Ints:
    first = np.empty(labels.max() + 1, np.int64)
    first[labels[::-1]] = np.arange(labels.size)[::-1]
    return first
