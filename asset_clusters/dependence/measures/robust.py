"""A correlation that fat tails, volatile spells and bad ticks cannot dominate."""

from typing import final

import attrs
import numpy as np
from numpy.typing import NDArray

from asset_clusters.core.arrays import Floats
from asset_clusters.core.factory import WPROP
from asset_clusters.core.options import number
from asset_clusters.core.weights import ObsWeights, optional_weights
from asset_clusters.data.panel import Panel
from asset_clusters.dependence.cleaning.posdef import Posdef
from asset_clusters.dependence.estimate import AbstractCovarianceEstimator, Estimate
from asset_clusters.dependence.measures.calibration import with_sample_risk
from asset_clusters.dependence.pairwise.pearson import correlate
from asset_clusters.dependence.pairwise.sample import Sample
from asset_clusters.runtime.jit import kernel

OUTLIER = 5.0  # Deviations beyond which a return says nothing about its asset's scale.
_TRIMMING_ROUNDS = 2  # One huge error hides the lesser ones until it is gone.
_ENOUGH_ROWS = 8_000  # Means and deviations of a longer, complete table come from every n-th row.
_STEPS = 32.0  # Scores are rounded to this many steps a deviation, so that their product is exact.
CALM_ASSETS = 4.0  # Imaginary average assets in every row, which steady a small universe.


@final
@attrs.frozen(kw_only=True)
class RobustCovariance(AbstractCovarianceEstimator):
    """The correlation of returns that have been put on one scale, row by row.

    Each asset is standardised by a mean and deviation that leave out its outliers. Each row is
    then divided by its root mean square across assets, so that a crash weighs no more than a calm
    day, and clipped at `clip` deviations, which disarms unadjusted splits and bad ticks. The
    scores are rounded to 1/32 of a deviation, which moves a correlation by about 0.0004.

    Attributes:
        clip: The largest score, in standard deviations.
        w: Observation weights, which `factory` fills in.
    """

    clip: float = attrs.field(default=4.0, validator=number(1))
    w: ObsWeights | None = attrs.field(default=None, converter=optional_weights, metadata=WPROP)

    def estimate(self, returns: Panel) -> Estimate:
        sample = Sample(returns, self.w)
        centre, scale = trimmed_moments(sample)
        unit = _moving_share(sample.kept) ** 0.5 / scale

        is_whole = sample.weights is None and not sample.kept.has_gaps
        row_scales = np.ones(sample.shares.size) if is_whole else np.sqrt(sample.shares) / _STEPS
        limits = np.array([self.clip, OUTLIER, CALM_ASSETS], np.float64)

        def standardised(rows: slice) -> NDArray[np.floating]:
            values = sample.kept.values[rows]
            out = np.empty(values.shape, np.float32 if is_whole else np.float64)
            _standardise(values, row_scales[rows], centre, unit, limits, out)
            return out

        matrix, squares = correlate(sample, standardised, recentre=False)
        return attrs.evolve(
            sample.estimate(matrix, is_gram=True, squares=squares), volatility=scale
        )

    def estimate_risk(self, returns: Panel) -> Estimate:
        """Put back the market's risk and the jumps, which the correlation plays down."""
        sample = Sample(returns, self.w)
        estimate = Posdef().apply(self.estimate(returns))
        return with_sample_risk(estimate, sample, *trimmed_moments(sample))


def _moving_share(returns: Panel) -> Floats:
    """A strategy that seldom trades is measured by the rows on which it does, or all its trades
    would be outliers."""
    return 1 - returns.summary.n_zeros / returns.summary.n_values


def trimmed_moments(sample: Sample) -> tuple[Floats, Floats]:
    """Each asset's weighted mean and standard deviation, without its outliers."""
    kept = sample.kept
    centre, scale = kept.summary.mean.copy(), kept.summary.high - kept.summary.low
    is_even = sample.weights is None and not kept.has_gaps
    stride = kept.n_observations // _ENOUGH_ROWS | 1 if is_even else 1
    widening = _moving_share(kept) ** -0.5
    for _ in range(1 + _TRIMMING_ROUNDS):
        scale = scale * widening
        sums = np.zeros((3, kept.n_assets))
        _add_moments(kept.values, stride, sample.shares, centre, 1 / scale, OUTLIER, sums)
        mean, square = sums[1:] / sums[0]
        variance = square - mean**2
        # An asset that seldom moves has nothing but outliers, and keeps them.
        varies = variance > 1e-10 * square + 1e-24
        centre += mean * scale
        scale = scale * np.sqrt(np.where(varies, variance, 1))
    return centre, scale


@kernel()
def _add_moments(
    values: Floats,
    stride: int,
    shares: Floats,
    centre: Floats,
    unit: Floats,
    outlier: float,
    sums: Floats,
) -> None:
    """Weighted count, sum and sum of squares of the standard scores that are not outliers."""
    counts, totals, squares = sums[0], sums[1], sums[2]
    for index in range(0, len(values), stride):
        row, share = values[index], shares[index]
        for asset in range(row.size):
            score = (row[asset] - centre[asset]) * unit[asset]
            is_inside = abs(score) <= outlier
            score = score if is_inside else 0.0
            counts[asset] += share if is_inside else 0.0
            totals[asset] += share * score
            squares[asset] += share * score * score


@kernel("reassoc")
def _standardise(
    values: Floats,
    row_scales: Floats,
    centre: Floats,
    unit: Floats,
    limits: Floats,
    out: NDArray[np.floating],
) -> None:
    """Rescaled and clipped scores in whole steps, times their row's scale, with 0 in each gap."""
    scores, (clip, outlier, calm_assets) = np.empty(centre.size), limits
    for index in range(len(values)):
        row, target, row_scale = values[index], out[index], row_scales[index]
        count = squares = calm_assets
        for asset in range(row.size):
            score = (row[asset] - centre[asset]) * unit[asset]
            count += 1.0 if score == score else 0.0
            # An asset that stands still counts as an average one, or the few that trade on a row
            # would be scaled by each other alone, and lose a part of their correlation.
            squares += 1.0 if row[asset] == 0 else 0.0
            scores[asset] = score = score if score == score else 0.0
            squares += outlier**2 if abs(score) > outlier else score * score
        factor, limit = _STEPS * np.sqrt(count / squares), _STEPS * clip
        for asset in range(row.size):
            score = scores[asset] * factor
            score = limit if score > limit else (-limit if score < -limit else score)
            target[asset] = np.rint(score) * row_scale
