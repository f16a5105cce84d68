"""A correlation that fat tails, volatile spells and bad ticks cannot dominate."""

from typing import final

import attrs
import numpy as np

from asset_clusters.core.arrays import Floats
from asset_clusters.core.factory import WPROP
from asset_clusters.core.jit import kernel
from asset_clusters.core.options import number
from asset_clusters.core.panel import Panel
from asset_clusters.core.screening import weighted_rows
from asset_clusters.core.weights import ObsWeights, optional_weights
from asset_clusters.dependence.estimate import AbstractCovarianceEstimator, Estimate
from asset_clusters.dependence.pearson import pearson

_OUTLIER = 5.0  # Deviations beyond which a return says nothing about its asset's scale.
_TRIMMING_ROUNDS = 2  # One huge error hides the lesser ones until it is gone.
_CALM_ASSETS = 4.0  # Imaginary average assets in every row, which steady a small universe.


@final
@attrs.frozen(kw_only=True)
class RobustCovariance(AbstractCovarianceEstimator):
    """Pearson's correlation of returns that have been put on one scale, row by row.

    Each asset is standardised by a mean and deviation that leave out its outliers. Each row is
    then divided by its root mean square across assets, so that a crash weighs no more than a calm
    day, and clipped at `clip` deviations, which disarms unadjusted splits and bad ticks.
    """

    clip: float = attrs.field(default=4.0, validator=number(1))
    w: ObsWeights | None = attrs.field(default=None, converter=optional_weights, metadata=WPROP)

    def estimate(self, returns: Panel) -> Estimate:
        kept, weights = weighted_rows(returns, self.w)
        shares = np.ones(kept.n_observations) if weights is None else weights.shares
        centre, scale = _trimmed_moments(kept, shares)
        tamed = np.empty(kept.values.shape)
        _tame(kept.values, centre, 1 / scale, float(self.clip), _OUTLIER, _CALM_ASSETS, tamed)
        estimate = pearson(Panel(values=tamed, assets=kept.assets), weights)
        return attrs.evolve(estimate, volatility=scale, returns=returns)


def _trimmed_moments(returns: Panel, shares: Floats) -> tuple[Floats, Floats]:
    centre, scale = returns.summary.mean.copy(), returns.summary.high - returns.summary.low
    for _ in range(1 + _TRIMMING_ROUNDS):
        sums = np.zeros((3, returns.n_assets))
        _add_moments(returns.values, shares, centre, 1 / scale, _OUTLIER, sums)
        mean, square = sums[1:] / sums[0]
        variance = square - mean**2
        # An asset that seldom moves has nothing but outliers, and keeps them.
        varies = variance > 1e-10 * square + 1e-24
        centre += np.where(varies, mean * scale, 0)
        scale = scale * np.sqrt(np.where(varies, variance, 1))
    return centre, scale


@kernel()
def _add_moments(
    values: Floats, shares: Floats, centre: Floats, unit: Floats, limit: float, sums: Floats
) -> None:
    """Weighted count, sum and sum of squares of the standard scores within `limit`."""
    counts, totals, squares = sums[0], sums[1], sums[2]
    for index in range(len(values)):
        row, share = values[index], shares[index]
        for asset in range(row.size):
            score = (row[asset] - centre[asset]) * unit[asset]
            is_inside = abs(score) <= limit
            score = score if is_inside else 0.0
            counts[asset] += share if is_inside else 0.0
            totals[asset] += share * score
            squares[asset] += share * score * score


@kernel("reassoc")
def _tame(
    values: Floats,
    centre: Floats,
    unit: Floats,
    clip: float,
    limit: float,
    calm_assets: float,
    out: Floats,
) -> None:
    for index in range(len(values)):
        row, target = values[index], out[index]
        count = squares = calm_assets
        for asset in range(row.size):
            score = (row[asset] - centre[asset]) * unit[asset]
            target[asset] = score
            square = limit * limit if abs(score) > limit else score * score
            count += 1.0 if score == score else 0.0
            squares += square if score == score else 0.0
        factor = np.sqrt(count / squares)
        for asset in range(row.size):
            score = target[asset] * factor
            target[asset] = clip if score > clip else (-clip if score < -clip else score)
