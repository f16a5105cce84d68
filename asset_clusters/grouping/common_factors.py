"""`CommonFactors`: find the factors that cut across the groups, such as styles, and remove them."""

from typing import final

import attrs
import numpy as np

from asset_clusters.core.arrays import Floats, Ints, Singles
from asset_clusters.core.component import Component
from asset_clusters.core.options import whole
from asset_clusters.dependence.market import without_factor
from asset_clusters.grouping.clumps import find_clumps, signal_to_noise
from asset_clusters.grouping.evidence import LEAST_MARGIN
from asset_clusters.grouping.search import GroupSearch
from asset_clusters.grouping.spectrum import leading_ritz_pairs, noise_edge
from asset_clusters.runtime.blas import one_blas_thread
from asset_clusters.runtime.jit import kernel
from asset_clusters.runtime.threads import map_row_blocks
from asset_clusters.tree.partitions import cluster_sums

_CLEAR_OF_NOISE = 1.5
"""A factor is removed once its eigenvalue is this many times the largest that noise gives. Weaker
ones are measured poorly, and removing them moves assets from day to day."""

_LEAST_VARIANCE = 0.008
"""The share of the remaining variance that a factor must hold. Unequal betas alone leave a smaller
trace, which a long history of clean data would otherwise report as a factor."""

_MOST_TIE = 2.0
"""A member's loading on its cluster is taken to be from 1 to this many times the usual one. A lower
figure may only mean a low beta, and that of an index fund cannot be measured."""

_FEW_CLUSTERS = 6  # Up to so many, the search for clumps is tried a second time.


@final
@attrs.frozen(kw_only=True)
class CommonFactors(Component):
    """Removes the factors that many groups share, such as value or size, before clustering.

    The assets are put in rough clusters, and each cluster's own return is taken from its members.
    What still correlates *between* clusters cannot be a group's own factor.

    Attributes:
        max_factors: The most factors to remove.
    """

    max_factors: int = attrs.field(default=10, validator=whole(1))

    @one_blas_thread()
    def find(self, search: GroupSearch) -> Floats:
        """Find the factors. `ClustersEstimator` calls this, and then removes them.

        Args:
            search: The library's search for groups in the correlation matrix.

        Returns:
            (n_factors, N) the loadings of the assets on each factor; no rows if there is none.
        """
        n_assets, (eigenvalues, eigenvectors) = search.rows.size, search.spectrum
        edge = noise_edge(n_assets, 1 / np.mean(1 / search.rows))
        k = min(1 + int(np.count_nonzero(eigenvalues > edge)), n_assets // 3)
        none = np.empty((0, search.distinct_of.size))
        if k < 2:
            return none
        bar = max(_CLEAR_OF_NOISE * (edge - 1), _LEAST_VARIANCE * n_assets)
        labels = search.mover.move_softly(search.tree.splits.labels(k))
        points = signal_to_noise(eigenvectors[: k - 1].T * np.sqrt(eigenvalues[: k - 1]))
        within = _demeaned(points.T, labels)
        if np.linalg.norm(within @ within.T, 2) < bar:
            return none  # The clusters account for every factor that is above the noise.
        clumps = find_clumps(points, labels, search.rows.mean())
        if clumps is None and k <= _FEW_CLUSTERS:
            # A few strong styles can keep k-means from the groups, unless it has clusters to spare.
            finer = search.tree.splits.labels(min(2 * k, n_assets // 3))
            clumps = find_clumps(points, finer, search.rows.mean())
        between = _Between(search, labels if clumps is None else clumps, eigenvectors[: k + 1])
        # A smaller share of the variance cannot split a group, and unequal betas leave one.
        least = max(edge - 1, LEAST_MARGIN * n_assets)
        # Clumps measure weak styles well, and several of those can split one.
        if clumps is not None and (
            between.measure_within_too(least, bar) or between.values[1] > bar
        ):
            bar = edge - 1
        count = min(int(np.count_nonzero(between.values > bar)), self.max_factors)
        if count == 0:
            return none
        loadings = between.loadings(count, bar)[:, search.distinct_of]
        if search.has_added_market:
            # That market took half of each variance, which is now given back.
            loadings = _capped(loadings * np.sqrt(2), 1.0)
        return loadings


class _Between:
    """What correlates between clusters, once the market and each cluster's return are taken out.

    `values` are its leading eigenvalues, which are searched for from the rows of `start`.
    """

    def __init__(self, search: GroupSearch, labels: Ints, start: Floats) -> None:
        market = search.market
        matrix = without_factor(search.correlation, market, np.float32)
        self._correlation, self._labels, self._market = search.correlation, labels, market
        self._own_risk = np.sqrt(np.maximum(1 - market**2, 1e-9))
        self._basis = _cluster_basis(search.correlation, labels, self._own_risk)
        self._spreads = _project_out(matrix, labels, self._basis)
        self._start, self._n_rows = self._hedged(start) / self._spreads, search.rows.mean()
        self._all_pairs, self._between = matrix, matrix * (labels[:, None] != labels)
        self.values, self._vectors = leading_ritz_pairs(self._between, self._start)

    def measure_within_too(self, least: float, bar: float) -> bool:
        """Take the factors from all pairs, if each one above `least` reaches across the clusters.

        Few pairs lie between clusters if one holds most assets, and they measure a factor poorly.
        No factor above `bar` may be lost. Returns whether the factors were taken.
        """
        values, vectors = leading_ritz_pairs(self._all_pairs, self._start)
        values, vectors = values[values - 1 > least] - 1, vectors[values - 1 > least]
        # A factor that reaches all assets alike has this share of its variance between clusters.
        freedoms = np.bincount(self._labels) - 1
        share = 1 - np.square(freedoms / freedoms.sum()).sum()
        between, chance = (
            ((vectors @ self._between) * vectors).sum(axis=1),
            vectors.shape[1] / self._n_rows,
        )
        reach_across = (between - share * chance > share * (values - chance) / 2) & (share > 0)
        if not reach_across.all() or values.size < max(int((self.values > bar).sum()), 1):
            return False
        self.values, self._vectors = values, vectors
        return True

    def loadings(self, count: int, bar: float) -> Floats:
        """(count, N) the loadings on the leading factors, whose eigenvalues are above `bar`."""
        values, vectors = self.values[:count], self._vectors[:count]
        market, spreads = self._market, self._spreads
        # Each factor is a portfolio that is hedged for every cluster, and for the market.
        own_risk = self._own_risk
        weights = self._hedged(vectors / spreads) / own_risk
        covariances = weights @ self._correlation - np.outer(weights @ market, market)
        # An asset's own noise is in the portfolio too, and is no loading on the factor.
        covariances -= weights * (own_risk * spreads) ** 2 * np.maximum(1 - values @ vectors**2, 0)
        variances, rotation = np.linalg.eigh(weights @ covariances.T)
        loadings: Floats = (rotation / np.sqrt(variances.clip(1e-9))) @ rotation.T @ covariances
        # A factor fades in, so that one more row of data cannot switch it on at once.
        loadings *= np.sqrt(1 - (bar / values) ** 4)[:, None]
        return _capped(loadings, own_risk**2)

    def _hedged(self, vectors: Floats) -> Floats:
        return vectors - (vectors @ self._basis.T) @ self._basis


def _capped(loadings: Floats, variances: Floats | float) -> Floats:
    """The loadings, scaled so that they leave each asset a tenth of its variance."""
    capped: Floats = loadings / np.sqrt(np.maximum(np.square(loadings).sum(0) / variances / 0.9, 1))
    return capped


def _demeaned(vectors: Floats, labels: Ints) -> Floats:
    means = cluster_sums(vectors.T, labels, int(labels.max()) + 1).T / np.bincount(labels)
    return vectors - means[:, labels]


def _cluster_basis(correlation: Floats, labels: Ints, own_risk: Floats) -> Floats:
    """(k, N) rows of length 1, in proportion to the members' loadings on their own cluster.

    Were those taken as equal, a sector's funds would keep a part of its factor, and that would pass
    for a style.
    """
    sizes = np.bincount(labels)
    is_member = labels == np.arange(sizes.size)[:, None]
    ties = np.abs((is_member @ correlation)[labels, np.arange(labels.size)] - 1) / own_risk + 1e-9
    ties = (ties / (np.bincount(labels, ties) / sizes)[labels]).clip(1, _MOST_TIE)
    basis: Floats = is_member * (ties / np.sqrt(np.bincount(labels, ties**2))[labels])
    return basis


def _project_out(matrix: Singles, labels: Ints, basis: Floats) -> Floats:
    """Make a correlation that of the assets less their parts along the clusters' `basis`.

    Returns the standard deviations of those differences.
    """
    own, products = basis.sum(axis=0), (basis.astype(np.float32) @ matrix).astype(np.float64)
    offsets = products - (products @ basis.T)[:, labels] * own / 2
    variances = 1 - 2 * own * offsets[labels, np.arange(labels.size)]
    # Next to nothing is left of a fund that holds its whole cluster, which must not be magnified.
    least = max(np.sort(variances)[variances.size // 2] / 10, 1e-3)
    spreads: Floats = np.sqrt(np.maximum(variances, least))
    map_row_blocks(
        lambda rows: _subtract(matrix[rows], rows.start, labels, own, offsets, 1 / spreads),
        matrix.shape,
    )
    return spreads


@kernel()
def _subtract(
    block: Singles, first_row: int, labels: Ints, own: Floats, offsets: Floats, scale: Floats
) -> None:
    own_offsets = np.empty(len(offsets))
    for i in range(first_row, first_row + len(block)):
        row, label = block[i - first_row], labels[i]
        for cluster in range(own_offsets.size):
            own_offsets[cluster] = offsets[cluster, i]
        for j in range(row.size):
            excess = row[j] - own[i] * offsets[label, j] - own[j] * own_offsets[labels[j]]
            row[j] = excess * scale[i] * scale[j]
