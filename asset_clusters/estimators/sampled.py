"""The default method past N x N: fit a sample, place the rest, and look again for missed groups."""

from collections.abc import Callable

import attrs
import numpy as np

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.text import counted
from asset_clusters.core.weights import ObsWeights
from asset_clusters.data.gate import Observations
from asset_clusters.data.panel import Panel
from asset_clusters.data.tables import Table
from asset_clusters.dependence.distances.loading import LoadingDistance
from asset_clusters.dependence.estimate import Estimate
from asset_clusters.dependence.measures.robust import RobustCovariance
from asset_clusters.estimators.clusters import Clusters
from asset_clusters.estimators.outline import Outline
from asset_clusters.estimators.steps import Fit
from asset_clusters.grouping.finest import ward_tree
from asset_clusters.grouping.search import GroupSearch
from asset_clusters.placement.centres import NOWHERE, Centres
from asset_clusters.placement.compact import CompactReturns, column_blocks
from asset_clusters.placement.rounds import extend
from asset_clusters.placement.scores import Scores
from asset_clusters.placement.wide_table import WideTable
from asset_clusters.preparation.known_factors import remove_known_factors
from asset_clusters.runtime.blas import one_blas_thread
from asset_clusters.runtime.gram import gram, rescale_to_correlation
from asset_clusters.runtime.progress import progress_bar
from asset_clusters.tree.dendrogram import Dendrogram
from asset_clusters.tree.grafting import chain, graft
from asset_clusters.tree.nesting import nest
from asset_clusters.tree.ordering import BranchOrder

SAMPLE_SIZE = 2000
"""The assets that are fitted whole. Their cost grows as its square, while the groups that they
miss are found by the second look at next to no cost."""

MEMBERS_PER_CLUSTER = 3  # For a stated count, the sample grows to hold so many for each cluster.

_PASSES = 8  # Over the table in a usual run, which is what the progress bar expects.


@attrs.frozen(kw_only=True)
class SampledFit:
    """How to cluster a wide table.

    Attributes:
        fit: Runs the estimator on a table that fits whole.
        ce: Its measure, with the weights if any.
        k: The stated count, if any.
        max_k: The cap on the count, if any.
        branchorder: How the branches within each group are ordered.
    """

    fit: Callable[[Panel], Fit]
    ce: RobustCovariance
    k: int | None
    max_k: int | None
    branchorder: BranchOrder

    def cluster(self, table: WideTable, factors: Table | None) -> Clusters:
        """The clusters of all assets, with an `Outline` in place of the tree and the matrices."""
        n_blocks = len(column_blocks(len(table.assets), len(table.values)))
        with progress_bar("Clustering", _PASSES * n_blocks):
            returns, _ = _read(table, self.ce.w, None)
            columns, notes = (returns, []) if factors is None else _read(table, self.ce.w, factors)
            assets = columns.shuffled()
            sample = assets[: max(SAMPLE_SIZE, MEMBERS_PER_CLUSTER * (self.k or 0))]
            fit = self.fit(columns.panel(sample, table.dates, is_features=table.is_features))
            scores = Scores.of(columns, sample, self.ce.clip)
            # The order of a sum in BLAS may depend on its threads.
            with one_blas_thread():
                found = self._extend(fit, scores, assets)
        groups = np.empty_like(assets)
        groups[assets] = found.groups
        notes.append(
            f"A sample of {sample.size:,} assets was clustered, and the others were placed by "
            "their correlation with its clusters."
        )
        return Clusters(
            res=Outline(
                groups=groups,
                top=found.top,
                scores=attrs.evolve(scores, market=found.market),
                returns=returns,
                branchorder=self.branchorder,
            ),
            k=self.k or min(found.k, self.max_k or found.k),
            assets=table.assets,
            n_observations=fit.result.n_observations,
            asset_observations=returns.counts,
            notes=(*notes, *found.notes),
            levels=tuple(count for count in found.levels if count > 1),
        )

    def _extend(self, fit: Fit, scores: Scores, assets: Ints) -> "_Found":
        sample, search = fit.result, fit.search
        assert search is not None  # Returns come with their number of rows.
        partitions, own_notes = search.levels(sample.k)
        mends = [note for note in sample.notes if note not in own_notes]
        notes = [f"In the sample: {note[0].lower()}{note[1:]}" for note in mends]
        start, columns = partitions[-1], scores.columns
        # Rows that the sample's mends found to be worth less are worth as little to all assets.
        rows = columns.rows[assets]
        rows = rows * min(1.0, search.rows.mean() / rows[: start.size].mean())
        # The rest are placed on rows that are not mended, where a flaw could pass for a group.
        is_clear = not search.overlaps and len(mends) == bool(fit.n_factors)
        labels, is_cut_short = extend(
            scores, assets, start, rows, is_clear=is_clear, n_factors=fit.n_factors
        )
        if is_cut_short:
            notes.append("The search for small groups reached its limit, so there may be more.")
        parents = [_parents(start, coarser) for coarser in partitions[:-1]]
        if search.overlaps:
            # One cluster holds all loners here, as it does in a table that is fitted whole.
            labels = np.where(labels == NOWHERE, labels.max() + 1, labels)
        found = _outline(scores, assets, labels, rows, parents if search.overlaps else None)
        if self.k and found.top.n_assets < self.k <= start.size:
            labels = _cut_sample(scores, assets, sample.labels)
            parents = [_parents(sample.labels, p) for p in partitions if p.max() + 1 < self.k]
            found = _outline(scores, assets, labels, rows, parents)
        counts = [int(labels.max()) + 1 for labels in partitions]
        k = found.levels[-1]
        if sample.k < counts[-1]:
            k = min(found.levels, key=lambda count: abs(np.log(count / sample.k)))
        if n_loners := int(np.count_nonzero(labels == NOWHERE)):
            notes.append(f"{counted(n_loners, 'asset')} fit in no group, and each stands alone.")
        return attrs.evolve(found, k=k if sample.k in counts else found.levels[-1], notes=notes)


@attrs.frozen(kw_only=True)
class _Found:
    """The finest `groups` in the assets' random order, the tree over them, and its levels."""

    groups: Ints
    top: Dendrogram
    levels: list[int]
    market: Floats
    k: int = 1
    notes: list[str] = attrs.Factory(list)


def _read(
    table: WideTable, weights: ObsWeights | None, factors: Table | None
) -> tuple[CompactReturns, list[str]]:
    if weights is not None:
        weights = table.match(weights)
    notes = set[str]()

    def block_of(columns: slice) -> Observations:
        panel = table.block(columns)
        if factors is not None:
            panel, note = remove_known_factors(panel, factors)
            notes.add(note)
        return Observations(panel, weights)

    return CompactReturns.read(block_of, len(table.assets), len(table.values)), sorted(notes)


def _parents(labels: Ints, coarser: Ints) -> Ints:
    """For each cluster of `labels`, the cluster of `coarser` that holds it."""
    parents = np.empty(labels.max() + 1, np.int64)
    parents[labels] = coarser
    return parents


def _cut_sample(scores: Scores, assets: Ints, start: Ints) -> Ints:
    """A count that is finer than the groups has no evidence to settle on, so nothing moves."""
    centres = Centres(scores, assets[: start.size], start)
    return np.append(start, centres.place(assets[start.size :]).labels)


def _outline(
    scores: Scores, assets: Ints, labels: Ints, rows: Floats, parents: list[Ints] | None
) -> _Found:
    """Build the tree over the groups, in which each level is a cut and each loner a leaf.

    `parents` are the levels above the sample's clusters. With None, they are sought afresh.
    """
    is_loner = labels == NOWHERE
    kept, members = np.unique(labels[~is_loner], return_inverse=True)
    centres, n_groups = Centres(scores, assets[~is_loner], members), kept.size
    among = gram(centres.sums.T)
    rescale_to_correlation(among)
    distance = LoadingDistance().distance(Estimate(correlation=among, assets=tuple(kept)))
    tree = ward_tree(distance)
    if parents is None:
        mean_rows = np.bincount(members, rows[~is_loner]) / centres.sizes
        levels = _groups_of_groups(among, mean_rows, distance, tree)
    else:
        # A new group is a cluster of its own at every level.
        wider = [np.append(p, p.max() + 1 + np.arange(kept[-1] + 1))[kept] for p in parents]
        levels = [np.unique(level, return_inverse=True)[1] for level in wider]
    top = nest(tree, distance, levels, ward_tree)
    counts = sorted({*(int(level.max()) + 1 for level in levels), n_groups})
    groups, n_loners = np.empty_like(labels), int(np.count_nonzero(is_loner))
    groups[~is_loner], groups[is_loner] = members, n_groups + np.arange(n_loners)
    if n_loners:
        top = _with_loners(top, n_loners, counts[0])
    counts = [count + n_loners for count in counts]
    # This is the market of `market_loadings`, which is near zero if the returns have none.
    total = centres.total()
    market = total / np.sqrt(max(float(total @ total), members.size))
    return _Found(groups=groups, top=top, levels=counts, market=market)


def _groups_of_groups(
    among: Floats, rows: Floats, distance: Floats, tree: Dendrogram
) -> list[Ints]:
    """The levels that the same search finds among the groups' mean returns."""
    if len(among) < 4:  # Each side of a split needs two members.
        return []
    search = GroupSearch(among, rows, distance, tree)
    partitions = search.levels(search.count(1)).partitions
    return [labels for labels in partitions if 1 < labels.max() + 1 <= 3 * len(among) // 4]


def _with_loners(top: Dendrogram, n_loners: int, n_coarsest: int) -> Dendrogram:
    """Loners stay apart at every level. Above those, they join each other before any groups do."""
    n_groups, merges = top.n_assets, top.merges.copy()
    heights = np.concatenate([[0], top.heights, [top.heights.max(initial=0) + 1]])
    merges[:, :2] += merges[:, :2] >= n_groups
    root = 2 * n_groups - 1 if n_groups > 1 else 0
    merges = np.vstack([merges, [root, n_groups, heights[-1], n_groups + 1]])
    between = float(heights[n_groups - n_coarsest :][:2].mean())
    leaves = np.minimum(np.arange(n_groups + n_loners), n_groups)
    return graft(merges, leaves, {n_groups: chain(n_loners, between)} if n_loners > 1 else {})
