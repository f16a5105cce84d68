"""How strongly correlations speak for a move, or for keeping two groups apart."""

from functools import cached_property, lru_cache
from typing import NamedTuple

import attrs
import numpy as np

from asset_clusters.analysis.tracking.windows import Correlations, Proposal
from asset_clusters.core.arrays import Bools, Floats, Ints, read_only
from asset_clusters.data.panel import Panel
from asset_clusters.data.screening import unusable_assets
from asset_clusters.dependence.measures.robust import RobustCovariance
from asset_clusters.selection.split_evidence import weigh_splits
from asset_clusters.tree.dendrogram import Dendrogram
from asset_clusters.tree.partitions import cluster_sums
from asset_clusters.tree.splits import Splits

_LEAST_VARIANCE = 1e-9  # Keeps round-off from counting as evidence among copies of one asset.


@attrs.frozen(eq=False, slots=False)
class Baseline:
    """What a window is compared with: the rows a whole window before it, or else the first ones.

    It is measured on first use, since a market that keeps its clusters never asks for it.
    """

    returns: Panel
    rows: slice
    columns: Ints
    proposal: Proposal

    @cached_property
    def is_new(self) -> Bools:
        """Which assets these rows cannot measure."""
        is_new = np.zeros(self.columns.size, np.bool_)
        is_new[[*unusable_assets(self._panel)]] = True
        return is_new

    @cached_property
    def correlations(self) -> Correlations:
        """The earlier correlations; those of new assets are the present ones."""
        present, known = self.proposal.correlations, np.flatnonzero(~self.is_new)
        if known.size == self.columns.size:
            matrix = RobustCovariance().estimate(self._panel).correlation
        else:
            matrix = present.matrix.copy()
            if known.size:
                estimate = RobustCovariance().estimate(self._panel.take_assets(known))
                matrix[known[:, None], known] = estimate.correlation
        return present._replace(matrix=np.abs(matrix) if self.proposal.ignores_sign else matrix)

    @cached_property
    def _panel(self) -> Panel:
        return self.returns.take_rows(self.rows).take_assets(self.columns)


class Separation(NamedTuple):
    """`SplitEvidence` for one pair of groups."""

    gain: float
    cost: float
    strength: float


def separation(correlations: Correlations, first: Ints, second: Ints) -> Separation:
    """The evidence that two groups of assets have a factor each, as `FactorEvidence` weighs it."""
    members = np.concatenate([first, second])
    evidence = weigh_splits(
        _two_chains(first.size, members.size),
        read_only(correlations.matrix[members[:, None], members]),
        correlations.n_observations,
        correlations.coverage[members],
    )
    return Separation(*(float(values[0]) for values in evidence))


@lru_cache(maxsize=256)
def _two_chains(n_first: int, n_leaves: int) -> Splits:
    """A tree whose root parts the first leaves from the rest; what lies below does not matter."""
    merges: list[tuple[int, int, int, int]] = []
    tops = []
    for start, stop in ((0, n_first), (n_first, n_leaves)):
        top = start
        for leaf in range(start + 1, stop):
            merges.append((top, leaf, 0, leaf - start + 1))
            top = n_leaves + len(merges) - 1
        tops.append(top)
    return Dendrogram([*merges, (*tops, 1, n_leaves)]).splits


def contrasts(correlations: Correlations, labels: Ints) -> Floats:
    """(k, k) the `strength` of every pair of clusters at once."""
    sizes = np.bincount(labels)
    sums = cluster_sums(correlations.matrix, labels, sizes.size)
    means = cluster_sums(sums.T, labels, sizes.size) / np.outer(sizes, sizes)
    variances = np.add.outer(means.diagonal(), means.diagonal()) - means - means.T
    strengths: Floats = variances / np.add.outer(1 / sizes, 1 / sizes)
    return strengths


def pulls(correlations: Correlations, labels: Ints) -> Floats:
    """(N, k) standard errors by which each cluster suits each asset better than its own does.

    A cluster suits an asset by their mean covariance, with the equal-weighted market removed and
    the asset itself left out. `labels` use each of 0 to k - 1.
    """
    assets, sizes = np.arange(labels.size), np.bincount(labels)
    sums = cluster_sums(correlations.matrix, labels, sizes.size).T
    totals = sums.sum(axis=1)
    market = totals / np.sqrt(max(totals.sum(), labels.size))
    sums = sums - np.outer(market, np.bincount(labels, market))
    variance = np.maximum(1 - market**2, _LEAST_VARIANCE)
    blocks = cluster_sums(sums, labels, sizes.size)

    n_mates = np.maximum(sizes[labels] - 1, 1)
    with_mates = sums[assets, labels] - variance
    advantage = sums / sizes - (with_mates / n_mates)[:, None]
    # The variance of a cluster's mean return less that of the asset's mates.
    among_mates = (blocks.diagonal()[labels] - 2 * with_mates - variance) / n_mates**2
    across = (blocks[labels] - sums) / np.outer(n_mates, sizes)
    contrast = blocks.diagonal() / sizes**2 + among_mates[:, None] - 2 * across
    noise = variance / (correlations.n_observations * correlations.coverage)
    scores: Floats = advantage / np.sqrt(noise[:, None] * np.maximum(contrast, _LEAST_VARIANCE))
    scores[assets, labels] = 0
    return scores
