"""What one window's correlations say for a move, or for keeping two sets of assets apart."""

from functools import cached_property

import numpy as np

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.dependence.market import market_loadings
from asset_clusters.grouping.evidence import SplitTest
from asset_clusters.tree.partitions import cluster_sums, number_by_first_member

_LEAST_VARIANCE = 1e-9  # This keeps round-off from counting as evidence among copies of one asset.


class WindowEvidence:
    """Tests on a correlation matrix whose assets have `rows` independent observations each.

    `returns` are the window's, if the assets' volatilities can be compared.
    """

    def __init__(self, correlation: Floats, rows: Floats, returns: Floats | None = None) -> None:
        self.correlation, self._rows, self._returns = correlation, rows, returns

    @cached_property
    def order(self) -> Ints:
        """The assets by their place in the data. Ties go by this, and not by the columns' order."""
        return np.argsort(-self._market.round(12), kind="stable")

    def in_order(self, assets: Ints) -> Ints:
        """Some assets, as they come in `order`."""
        return assets[np.argsort(-self._market[assets].round(12), kind="stable")]

    def numbered(self, labels: Ints) -> Ints:
        """The same clusters, numbered from 0 by their first members in `order`."""
        numbers = np.empty_like(labels)
        positions = np.unique(labels, return_inverse=True)[1]
        numbers[self.order] = number_by_first_member(positions[self.order])
        return numbers

    def strength(self, first: Ints, second: Ints) -> float:
        """The evidence that two sets of assets are not one group, over what a fresh fit needs.

        Either each has a factor of its own, or one has drifted away from the other's.
        """
        gain, cost, _ = self._split_test.weigh(first, second)
        return max(gain, self._detachment(first, second), self._detachment(second, first)) / cost

    def likeness(self, labels: Ints) -> Floats:
        """(k, k) the correlation between the clusters' mean returns, without the market."""
        blocks = self._without_market(labels)[1]
        spreads = np.sqrt(np.maximum(blocks.diagonal(), _LEAST_VARIANCE))
        alike: Floats = (blocks + blocks.T) / (2 * np.outer(spreads, spreads))
        return alike

    def log_risks(self, labels: Ints) -> Floats:
        """(k,) the log of each cluster's relative volatility, under inverse-variance weights."""
        if self._returns is None:
            return np.zeros(labels.max() + 1)
        is_gap = np.isnan(self._returns)
        moves = np.where(is_gap, 0, self._returns - np.nanmean(self._returns, axis=0))
        moves /= np.abs(moves).max()
        weights = np.count_nonzero(~is_gap, axis=0) / np.square(moves).sum(axis=0).clip(1e-200)
        weights /= np.bincount(labels, weights)[labels]
        books = cluster_sums((moves * weights).T, labels, int(labels.max()) + 1)
        risks: Floats = np.log(books.std(axis=1).clip(1e-200))
        return risks

    def move_scores(self, labels: Ints) -> Floats:
        """(N, k) the standard errors by which each cluster suits each asset better than its own.

        A cluster suits an asset by the correlation with its mean return, once the equal-weighted
        market is removed and the asset itself is left out.
        """
        assets = np.arange(labels.size)
        sums, blocks = self._without_market(labels)
        variance = np.maximum(1 - self._market**2, _LEAST_VARIANCE)
        spreads = np.sqrt(np.maximum(blocks.diagonal(), _LEAST_VARIANCE))
        with_mates = sums[assets, labels] - variance
        among_mates = blocks.diagonal()[labels] - 2 * with_mates - variance
        # An asset that stands alone has no mates, and so correlates with them by zero.
        is_alone = np.bincount(labels)[labels] == 1
        scale = np.where(is_alone, 0, 1 / np.sqrt(np.maximum(among_mates, _LEAST_VARIANCE)))
        advantage = sums / spreads - (with_mates * scale)[:, None]
        alike = (blocks[labels] - sums) * scale[:, None] / spreads
        contrast = np.maximum(2 - is_alone[:, None] - 2 * alike, _LEAST_VARIANCE)
        scores: Floats = advantage / np.sqrt(contrast * (variance / self._rows)[:, None])
        scores[assets, labels] = 0
        return scores

    @cached_property
    def _market(self) -> Floats:
        return market_loadings(self.correlation)

    @cached_property
    def _split_test(self) -> SplitTest:
        return SplitTest(self.correlation, self._rows)

    def _without_market(self, labels: Ints) -> tuple[Floats, Floats]:
        """The residual covariances of each cluster's sum: (N, k) with the assets, and (k, k)."""
        k = int(labels.max()) + 1
        market = np.outer(self._market, np.bincount(labels, self._market))
        sums = cluster_sums(self.correlation, labels, k).T - market
        return sums, cluster_sums(sums, labels, k)

    def _detachment(self, strays: Ints, group: Ints) -> float:
        """The log-likelihood ratio that `strays` follow a group under half as well as its members.

        `SplitTest` sees no evidence in a side that has no factor, such as a single asset.
        """
        if group.size < 2:
            return 0.0
        block = self.correlation[group[:, None], group].sum()
        within = (block - group.size) / (group.size - 1)
        across = self.correlation[strays[:, None], group].sum() / strays.size
        shortfall = max(within / 2 - max(across, 0), 0) / np.sqrt(max(block, 1))
        return float(self._rows[strays].mean() * shortfall**2 / 2)
