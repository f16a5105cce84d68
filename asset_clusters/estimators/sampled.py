"""The default method past N x N: fit a sample, place the rest, and look again for missed groups."""

from collections.abc import Callable

import attrs
import numpy as np

from asset_clusters.core.arrays import Ints
from asset_clusters.core.text import counted
from asset_clusters.core.weights import ObsWeights
from asset_clusters.data.gate import Observations
from asset_clusters.data.panel import Panel
from asset_clusters.data.tables import Table
from asset_clusters.dependence.measures.robust import RobustCovariance
from asset_clusters.estimators.clusters import Clusters
from asset_clusters.estimators.steps import Fit
from asset_clusters.estimators.summary import sums_with_own_cluster
from asset_clusters.grouping.evidence import chance_bar
from asset_clusters.placement.blocks import column_blocks
from asset_clusters.placement.centres import NOWHERE, Centres
from asset_clusters.placement.compact import CompactReturns
from asset_clusters.placement.hierarchy import Hierarchy
from asset_clusters.placement.outline import Outline
from asset_clusters.placement.rounds import TRUSTED_SIZE, extend, subdivide
from asset_clusters.placement.scores import Scores
from asset_clusters.placement.second_look import common_factors, has_faint_groups
from asset_clusters.placement.wide_table import WideTable
from asset_clusters.preparation.known_factors import remove_known_factors
from asset_clusters.preparation.mends import Mends
from asset_clusters.preparation.rows import RowPreparation
from asset_clusters.runtime import memory
from asset_clusters.runtime.blas import one_blas_thread
from asset_clusters.runtime.progress import progress_bar
from asset_clusters.tree.ordering import BranchOrder

SAMPLE_SIZES = (1000, 3000)
"""The assets that are fitted whole: the first number if that gives a few tight groups, since the
second look finds the rest of those. Otherwise the second, which costs nine times as much."""

MEMBERS_PER_CLUSTER = 3  # For a stated count, the sample grows to hold so many for each cluster.

_REACH = 2  # If a sample will not do, so many times the usual most assets are fitted whole.
_AMPLE_SIZE = 4 * TRUSTED_SIZE  # Weak groups show in a sample that has so many of their members.
_MOST_SCANT = 0.1  # A larger share of the sample in tiny clusters means that many more were missed.
_PASSES = 3  # Over the table in a usual run, which is what the progress bar expects.


@attrs.frozen(kw_only=True)
class SampledFit:
    """How to cluster a wide table.

    Attributes:
        fit: Runs the estimator on a table that fits whole.
        ce: Its measure, with the weights if any.
        rows: Its mends of the rows, if any.
        k: The stated count, if any.
        max_k: The cap on the count, if any.
        branchorder: How the branches within each group are ordered.
    """

    fit: Callable[[Panel], Fit]
    ce: RobustCovariance
    rows: RowPreparation | None
    k: int | None
    max_k: int | None
    branchorder: BranchOrder

    def cluster(self, table: WideTable, factors: Table | None) -> Clusters | None:
        """The clusters of all assets, with an `Outline` in place of the tree and the matrices.

        Returns None if the groups are too many and too weak for this, and a whole fit is in reach.
        """
        n_blocks = len(column_blocks(len(table.assets), len(table.values)))
        with progress_bar("Clustering", _PASSES * n_blocks):
            returns, _ = _read(table, self.ce.w, None)
            columns, notes = (returns, []) if factors is None else _read(table, self.ce.w, factors)
            assets = _longest_histories_first(columns)
            for size in SAMPLE_SIZES:
                sample = assets[: max(size, MEMBERS_PER_CLUSTER * (self.k or 0))]
                panel = columns.panel(sample, table.dates, is_features=table.is_features)
                fit = self.fit(panel)
                if sample.size >= SAMPLE_SIZES[-1] or _has_tight_groups(fit):
                    break
            # A fit without notes has mended nothing, which spares the tests.
            if self.rows and fit.result.notes and (mends := self.rows.mend(panel)[1]).steps:
                del columns  # Its room is needed for the mended copy.
                columns, _ = _read(table, self.ce.w, factors, mends)
            del panel
            scores = Scores.of(columns, sample, self.ce.clip)
            # The order of a sum in BLAS may depend on its threads.
            with one_blas_thread():
                extended = self._extend(fit, scores, assets)
        if extended is None:
            return None
        found, k, found_notes = extended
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
            k=self.k or min(k, self.max_k or k),
            assets=table.assets,
            n_observations=fit.result.n_observations,
            asset_observations=returns.counts,
            notes=(*notes, *found_notes),
            levels=tuple(count for count in found.levels if count > 1),
        )

    def _extend(
        self, fit: Fit, scores: Scores, assets: Ints
    ) -> tuple[Hierarchy, int, list[str]] | None:
        """The groups of all `assets` from those of the first; the count to choose; and notes."""
        sample, search = fit.result, fit.search
        assert search is not None  # Returns come with their number of rows.
        partitions, own_notes = search.levels(sample.k)
        counts = [int(labels.max()) + 1 for labels in partitions]
        mends = [note for note in sample.notes if note not in own_notes]
        notes = [f"In the sample, {note[0].lower()}{note[1:]}" for note in mends]
        # Rows that the sample's mends found to be worth less are worth as little to all assets.
        rows = scores.columns.rows[assets]
        rows *= min(1.0, search.rows.mean() / rows[: len(sample.assets)].mean())

        # Where groups overlap, an asset's best industry need not lie in its best sector.
        is_top_down = search.overlaps and sample.k in counts
        start = partitions[counts.index(sample.k) if is_top_down else -1]
        # A stated count of overlapping groups says nothing of how many there are.
        is_scant = not (self.k and is_top_down) and _has_scant_groups(fit, start)
        is_in_reach = assets.size <= _REACH * memory.MAX_WHOLE
        if is_scant and is_in_reach:
            return None
        if fit.n_factors:
            members = assets[: start.size]
            residuals = Centres(scores, members, start).residuals(members, start)
            scores = attrs.evolve(scores, styles=common_factors(residuals, fit.n_factors))
        labels, is_cut_short = extend(scores, assets, start, rows, is_clear=not search.overlaps)
        is_scant |= is_cut_short and not search.overlaps
        is_scant |= not labels.any() and has_faint_groups(scores, assets)
        if is_scant and is_in_reach:
            return None
        if is_scant or is_cut_short:
            notes.append(
                "The groups are too many for a sample to show, so there may be more, and these "
                "may be mixed. `recommended().cluster(returns, 0)` compares every pair."
            )
        if is_top_down:
            # One cluster holds all loners here, as it does in a table that is fitted whole.
            labels = np.where(labels == NOWHERE, max(labels.max(), start.max()) + 1, labels)
            labels = subdivide(scores, assets, labels, start, partitions[-1])
        found = Hierarchy.of(scores, assets, labels, rows, partitions if is_top_down else None)
        if self.k and found.levels[-1] < self.k:
            # The count is finer than the groups, so the sample's tree must supply it.
            whole = np.zeros_like(assets)
            labels = subdivide(scores, assets, whole, whole[: start.size], sample.labels)
            levels = [sample.cut(count).labels for count in sample.levels if count <= self.k]
            found = Hierarchy.of(scores, assets, labels, rows, levels)
        if n_loners := int(np.count_nonzero(labels == NOWHERE)):
            notes.append(f"No group was found for {counted(n_loners, 'asset')}.")
        if sample.k in counts[:-1]:
            return found, min(found.levels, key=lambda k: abs(np.log(k / sample.k))), notes
        return found, found.levels[-1], notes


def _has_tight_groups(fit: Fit) -> bool:
    """Whether a sample has one level of groups, whose pairs correlate well beyond chance."""
    result, search = fit.result, fit.search
    if search is None or search.overlaps or len(result.levels) > 1:
        return False
    return 1 < result.k <= len(result.assets) / TRUSTED_SIZE and _are_tight(fit, result.labels)


def _has_scant_groups(fit: Fit, labels: Ints) -> bool:
    """Whether a sample's groups are so small, or small and weak, that others may lie among them."""
    sizes = np.bincount(labels)[labels]
    if np.mean((sizes > 1) & (sizes < TRUSTED_SIZE)) > _MOST_SCANT:
        return True
    return bool(np.median(sizes) < _AMPLE_SIZE) and not _are_tight(fit, labels)


def _are_tight(fit: Fit, labels: Ints) -> bool:
    """Whether nine in ten assets correlate with their cluster's members well beyond chance."""
    assert fit.search is not None
    n_mates = np.bincount(labels)[labels] - 1
    closeness = sums_with_own_cluster(1 - 2 * fit.result.D**2, labels) / np.maximum(n_mates, 1)
    return bool(np.quantile(closeness / chance_bar(labels.size, fit.search.rows).mean(), 0.1) > 1)


def _longest_histories_first(columns: CompactReturns) -> Ints:
    """A random order, but with the longer half of the histories first, to be sampled.

    Short histories blur the sample's groups. A group of their own is found by the second look.
    """
    assets = columns.shuffled()
    is_short = columns.coverage[assets] < 0.9 * np.median(columns.coverage)
    return np.concatenate([assets[~is_short], assets[is_short]])


def _read(
    table: WideTable, weights: ObsWeights | None, factors: Table | None, mends: Mends | None = None
) -> tuple[CompactReturns, list[str]]:
    if weights is not None:
        weights = table.match(weights)
    notes = set[str]()

    def block_of(columns: slice) -> Observations:
        panel = table.block(columns)
        if factors is not None:
            panel, note = remove_known_factors(panel, factors)
            notes.add(note)
        return Observations(panel if mends is None else mends.apply(panel), weights)

    return CompactReturns.read(block_of, len(table.assets), len(table.values)), sorted(notes)
