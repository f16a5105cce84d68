"""The tree over the finest groups of a wide table, from their summed scores."""

from typing import NamedTuple, Self

import numpy as np

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.dependence.distances.loading import LoadingDistance
from asset_clusters.dependence.estimate import Estimate
from asset_clusters.grouping.finest import LEAST_DIVISIBLE
from asset_clusters.grouping.search import GroupSearch
from asset_clusters.placement.centres import NOWHERE, Centres
from asset_clusters.placement.scores import Scores
from asset_clusters.runtime.gram import gram, rescale_to_correlation
from asset_clusters.tree.dendrogram import Dendrogram, ward_tree
from asset_clusters.tree.grafting import chain, graft
from asset_clusters.tree.nesting import nest
from asset_clusters.tree.partitions import compact

_COARSER = 0.75  # A level with more than this share of the finest count is the same level.


class Hierarchy(NamedTuple):
    """The finest groups, in which each loner is one, and all that lies above them.

    Attributes:
        groups: (N,) each asset's group.
        top: The tree whose leaves are the groups.
        levels: The rising counts at which it has structure, up to that of the groups.
        market: (T,) the sum of all scores, scaled as `market_loadings` scales it.
    """

    groups: Ints
    top: Dendrogram
    levels: list[int]
    market: Floats

    @classmethod
    def of(
        cls, scores: Scores, assets: Ints, labels: Ints, rows: Floats, known: list[Ints] | None
    ) -> Self:
        """From the `labels` and independent `rows` of the `assets`.

        `known` are the sample's nested partitions, the last of which `labels` extend. With None,
        the levels are sought afresh.
        """
        is_loner = labels == NOWHERE
        members = compact(labels[~is_loner])
        centres = Centres(scores, assets[~is_loner], members)
        among, n_groups = gram(centres.sums.T), centres.sizes.size
        rescale_to_correlation(among)
        distance = LoadingDistance().distance(
            Estimate(correlation=among, assets=(*range(n_groups),))
        )
        tree = ward_tree(distance)
        if known is None:
            mean_rows = np.bincount(members, rows[~is_loner]) / centres.sizes
            levels = _groups_of_groups(among, mean_rows, distance, tree)
        else:
            kept = np.unique(labels[~is_loner])
            levels = [compact(_parents(known[-1], level, kept[-1])[kept]) for level in known[:-1]]
        top = nest(tree, distance, levels, lambda among: ward_tree(among).merges)
        counts = sorted({*(int(level.max()) + 1 for level in levels), n_groups})
        groups, n_loners = np.empty_like(labels), int(np.count_nonzero(is_loner))
        groups[~is_loner], groups[is_loner] = members, n_groups + np.arange(n_loners)
        if n_loners:
            top = _with_loners(top, n_loners, counts[0], n_loners < members.size / counts[0] / 2)
        total = centres.total()
        market = total / np.sqrt(max(float(total @ total), members.size))
        return cls(groups, top, [count + n_loners for count in counts], market)


def _parents(labels: Ints, coarser: Ints, last: int) -> Ints:
    """The cluster of `coarser` that holds each label up to `last`. A new one stands alone."""
    parents: Ints = coarser.max() + 1 + np.arange(max(last, int(labels.max())) + 1)
    parents[labels] = coarser
    return parents


def _groups_of_groups(
    among: Floats, rows: Floats, distance: Floats, tree: Dendrogram
) -> list[Ints]:
    """The levels that the same search finds among the groups' mean returns."""
    if len(among) < LEAST_DIVISIBLE:
        return []
    search = GroupSearch(among, rows, distance, tree)
    partitions = search.levels(search.count(1)).partitions
    return [labels for labels in partitions if 1 < labels.max() + 1 <= _COARSER * len(among)]


def _with_loners(top: Dendrogram, n_loners: int, n_coarsest: int, are_few: bool) -> Dendrogram:
    """Loners stay apart at every level. Above those, they join each other before any groups do.

    If they `are_few`, they then join a group, so that a stated count spends no cluster on them.
    """
    n_groups, n_below = top.n_assets, top.n_assets - n_coarsest
    heights = np.concatenate([[0], top.heights, [top.heights.max(initial=0) + 1]])
    low, high = heights[n_below : n_below + 2]
    between = float(low + high) / 2
    # The loners make one more leaf, whose merge takes a row in the linkage matrix.
    row = n_below if are_few else n_groups - 1
    merges, node = top.merges.copy(), n_groups + 1 + row
    children = merges[:, :2]
    children += (children >= n_groups).astype(np.int64) + (children >= n_groups + row)
    if row < len(merges):
        joining = [children[row, 0], n_groups, (between + high) / 2, 0]
        children[row, 0] = node
    else:
        joining = [node - 1 if row else 0, n_groups, heights[-1], 0]
    merges = np.insert(merges, row, joining, axis=0)
    leaves = np.minimum(np.arange(n_groups + n_loners), n_groups)
    return graft(merges, leaves, {n_groups: chain(n_loners, between)} if n_loners > 1 else {})
