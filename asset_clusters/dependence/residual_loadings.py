"""A distance that also asks whether two assets lean the same way once the market is set aside."""

from typing import final

import attrs
import numpy as np

from asset_clusters.core.arrays import Floats, read_only
from asset_clusters.core.jit import kernel
from asset_clusters.core.options import number, whole
from asset_clusters.core.threads import interruptible
from asset_clusters.dependence.distances import AbstractDistanceEstimator
from asset_clusters.dependence.estimate import Estimate

_SPARE_VECTORS = 4  # They speed up the others, and show where the noise begins.
_ITERATIONS = 3


@final
@attrs.frozen(kw_only=True)
class LoadingDistance(AbstractDistanceEstimator):
    """sqrt((1 - s) / 2), where s = (1 - weight) * rho + weight * cos.

    cos is the cosine between two assets' loadings on the `n_factors` leading factors that remain
    when the equal-weighted market is removed. It ignores how noisy an asset is, so a volatile
    stock joins its sector instead of a cluster of leftovers. `weight=0` is the simple distance.
    """

    n_factors: int = attrs.field(default=12, validator=whole(1))
    weight: float = attrs.field(default=0.2, validator=number(0, 1))

    def distance(self, estimate: Estimate) -> Floats:
        correlation = read_only(estimate.correlation)

        def blend() -> Floats:
            loadings = _residual_loadings(correlation, min(self.n_factors, len(correlation) // 2))
            # The floor keeps round-off from becoming a direction where there is no factor.
            loadings *= np.sqrt(self.weight / (np.square(loadings).sum(axis=0) + 1e-6))
            distance = np.empty(correlation.shape)
            _blend(correlation, 1.0 - self.weight, loadings, distance)
            return distance

        return interruptible(blend, is_long=len(correlation) > 8000)


def _residual_loadings(correlation: Floats, n_factors: int) -> Floats:
    """(n_factors, N) loadings, by a few steps of subspace iteration."""
    n_assets = len(correlation)
    totals = correlation @ np.ones(n_assets)
    market = totals / np.sqrt(max(totals.sum(), n_assets))
    # Waves in each asset's own market loading are as good as a random start, and move with the
    # asset when columns are permuted.
    steps = np.arange(1.0, min(n_assets, n_factors + _SPARE_VECTORS) + 1)[:, None]
    image = np.cos(steps * (7.3 / (market.std() + 1e-12) * (market - market.mean()) + 1))
    for iteration in range(1 + _ITERATIONS):
        basis = np.linalg.qr(image.T)[0].T if iteration else image
        image = basis @ correlation - np.outer(basis @ market, market)
    variances, rotation = np.linalg.eigh(image @ basis.T)
    noise, leading = variances[-1 - n_factors], slice(len(variances) - n_factors, None)
    lengths = np.sqrt(variances[leading] - noise) / np.maximum(variances[leading], 1e-9)
    loadings: Floats = (rotation[:, leading] * lengths).T @ image
    return loadings


@kernel("contract")
def _blend(correlation: Floats, share: float, loadings: Floats, distance: Floats) -> None:
    n_factors = len(loadings)
    for i in range(len(correlation)):
        rho, row = correlation[i], distance[i]
        for j in range(row.size):
            row[j] = 1.0 - share * rho[j]
        for factor in range(0, n_factors - 2, 3):
            a, b, c = loadings[factor], loadings[factor + 1], loadings[factor + 2]
            a_i, b_i, c_i = a[i], b[i], c[i]
            for j in range(row.size):
                row[j] = row[j] - a_i * a[j] - b_i * b[j] - c_i * c[j]
        for factor in range(n_factors - n_factors % 3, n_factors):
            a, a_i = loadings[factor], loadings[factor, i]
            for j in range(row.size):
                row[j] -= a_i * a[j]
        for j in range(row.size):
            row[j] = np.sqrt(0.5 * row[j] if row[j] > 0.0 and rho[j] < 1.0 else 0.0)
