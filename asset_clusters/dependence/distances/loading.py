"""A distance that asks which way two assets lean, once the market is set aside, not how far."""

from typing import final

import attrs
import numpy as np

from asset_clusters.core.arrays import Floats, read_only
from asset_clusters.core.options import number, whole
from asset_clusters.dependence.distances.formulas import AbstractDistanceEstimator
from asset_clusters.dependence.estimate import Estimate
from asset_clusters.runtime.jit import kernel
from asset_clusters.runtime.threads import interruptible, map_row_blocks

_SPARE_VECTORS = 4  # They speed up the others, and show where the noise begins.
_ITERATIONS = 3
_SHRINKAGE = 6.0
_TERMS_AT_ONCE = 5  # As many as the kernel's inner loop spells out.


@final
@attrs.frozen(kw_only=True)
class LoadingDistance(AbstractDistanceEstimator):
    """The simple distance, with the size of factor loadings traded for their direction.

    Let l be an asset's loadings on the market and the next `n_factors` principal components, and
    u the unit vector along l once the market is removed, shortened where the components left out
    are nearly as strong as those kept. Then

        4 D^2 = (1 - weight) * (2 - 2 rho - discount * |l_i - l_j|^2) + weight * |u_i - u_j|^2.

    Unequal betas then no longer tear a large group apart, and a noisy stock joins its sector
    instead of a cluster of leftovers. With `weight` and `discount` at 0 it is the simple distance.
    """

    n_factors: int = attrs.field(default=12, validator=whole(1))
    discount: float = attrs.field(default=0.8, validator=number(0, 1))
    weight: float = attrs.field(default=0.2, validator=number(0, 1))

    def distance(self, estimate: Estimate) -> Floats:
        correlation, size = read_only(estimate.correlation), len(estimate.correlation)
        loadings, directions = interruptible(
            lambda: _loadings_and_directions(correlation, min(self.n_factors, size // 2)),
            is_long=size > 8000,
        )
        n_terms = 2 * len(loadings)
        terms = np.zeros((-(-n_terms // _TERMS_AT_ONCE) * _TERMS_AT_ONCE, size))
        terms[0:n_terms:2] = loadings * np.sqrt((1 - self.weight) * self.discount / 2)
        terms[1:n_terms:2] = directions * np.sqrt(self.weight / 2)
        signed = terms.copy()
        signed[1::2] *= -1
        halves = np.einsum("fi,fi->i", terms, signed) / 2
        distance, share = np.empty((size, size)), (1 - self.weight) / 2
        map_row_blocks(
            lambda rows: _blend(
                correlation, share, terms, signed, halves, rows.start, distance[rows]
            ),
            distance.shape,
        )
        return distance


def _loadings_and_directions(correlation: Floats, n_factors: int) -> tuple[Floats, Floats]:
    """Two (1 + n_factors, N) matrices, by a few steps of subspace iteration."""
    n_assets = len(correlation)
    totals = correlation @ np.ones(n_assets)
    market = totals / np.sqrt(max(totals.sum(), n_assets))
    # Waves in each asset's own market loading are as good as a random start, and move with the
    # asset when columns are permuted.
    centred = market - market.sum() / n_assets
    phases = centred * (7.3 / np.sqrt(centred @ centred / n_assets + 1e-24)) + 1
    image = np.cos(np.arange(1.0, min(n_assets, n_factors + _SPARE_VECTORS) + 1)[:, None] * phases)
    for iteration in range(1 + _ITERATIONS):
        basis = np.linalg.qr(image.T)[0].T if iteration else image
        image = basis @ correlation - (basis @ market)[:, None] * market
    variances, rotation = np.linalg.eigh(image @ basis.T)
    leading = slice(len(variances) - n_factors, None)
    signal, total = variances[leading] - variances[-1 - n_factors], variances[leading].clip(1e-9)
    vectors = (rotation[:, leading] / total).T @ image
    loadings = np.concatenate([market[None], np.sqrt(signal)[:, None] * vectors])
    # An equal-weighted market is mostly the largest group, which would be left with no direction.
    # Leverage is about one over the size of an asset's group, so this market treats groups alike.
    leverage = np.square(signal / total) @ np.square(vectors) + 1 / n_assets
    axis = loadings @ leverage**1.5
    residuals = loadings - axis[:, None] * (axis @ loadings / (axis @ axis + 1e-300))
    # Where the factors left out are nearly as strong as those kept, directions are mostly noise,
    # and short ones stay short. The floor keeps round-off from becoming a direction.
    squares = np.einsum("fi,fi->i", residuals, residuals)
    flatness = variances[-1 - n_factors] / max(variances[-1], 1e-9)
    return loadings, residuals / np.sqrt(squares + _SHRINKAGE * flatness**3 * squares.mean() + 1e-6)


@kernel("contract")
def _blend(
    correlation: Floats,
    share: float,
    terms: Floats,
    signed: Floats,
    halves: Floats,
    first_row: int,
    distance: Floats,
) -> None:
    """Some rows of D. Unlike BLAS, one order of operations makes the matrix exactly symmetric."""
    for i in range(first_row, first_row + len(distance)):
        rho, row, half = correlation[i], distance[i - first_row], halves[i]
        for j in range(row.size):
            row[j] = share * (1.0 - rho[j]) - (half + halves[j])
        for f in range(0, len(terms), _TERMS_AT_ONCE):
            a, b, c, d, e = terms[f], terms[f + 1], terms[f + 2], terms[f + 3], terms[f + 4]
            own = signed[f:, i]
            p, q, r, s, t = own[0], own[1], own[2], own[3], own[4]
            for j in range(row.size):
                row[j] = row[j] + p * a[j] + q * b[j] + r * c[j] + s * d[j] + t * e[j]
        for j in range(row.size):
            # Gaps can make the matrix indefinite, yet only duplicates may be at distance 0.
            floor = 0.01 * share * (1.0 - rho[j])
            row[j] = np.sqrt(row[j] if row[j] > floor and rho[j] < 1.0 else floor)
