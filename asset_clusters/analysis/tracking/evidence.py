"""How strongly correlations speak for a move, or for keeping two groups apart."""

from functools import cached_property
from typing import NamedTuple

import attrs
import numpy as np

from asset_clusters.analysis.tracking.windows import Correlations, Proposal
from asset_clusters.core.arrays import Bools, Floats, Ints
from asset_clusters.data.panel import Panel
from asset_clusters.data.screening import unusable_assets
from asset_clusters.dependence.measures.robust import RobustCovariance
from asset_clusters.grouping.evidence import Weigher
from asset_clusters.tree.partitions import cluster_sums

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
    """The `Evidence` for two groups, and the variance of the contrast between them."""

    gain: float
    cost: float
    strength: float


def separation(correlations: Correlations, first: Ints, second: Ints) -> Separation:
    """The evidence that two groups of assets have a factor each, as `FactorEvidence` weighs it."""
    matrix = correlations.matrix
    weigher = Weigher(matrix, correlations.n_observations * correlations.coverage)
    gain, cost, _ = weigher.weigh(first, second)
    within = sum(matrix[side[:, None], side].mean() for side in (first, second))
    contrast = within - 2 * matrix[first[:, None], second].mean()
    return Separation(gain, cost, float(contrast / (1 / first.size + 1 / second.size)))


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
