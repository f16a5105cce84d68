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
_FEW = 12  # Under one asset in so many, those are read faster one by one than all together.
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
    _, mean, low, high, _ = kept.summary
    centre, scale = mean.copy(), high - low
    is_even = sample.weights is None and not kept.has_gaps
    stride = kept.n_observations // _ENOUGH_ROWS | 1 if is_even else 1
    widening = _moving_share(kept) ** -0.5
    _trim(kept.values, stride, sample.shares, low, high, widening, OUTLIER, centre, scale)
    return centre, scale


@kernel()
def _trim(
    values: Floats,
    stride: int,
    shares: Floats,
    low: Floats,
    high: Floats,
    widening: Floats,
    outlier: float,
    centre: Floats,
    scale: Floats,
) -> None:
    """Measure each `centre` and `scale` again and again, without what they make an outlier."""
    n_assets = centre.size
    is_open, unit, sums = np.ones(n_assets, np.bool_), np.empty(n_assets), np.empty((3, n_assets))
    n_open = n_assets
    for round_ in range(1 + _TRIMMING_ROUNDS):
        for asset in range(n_assets):
            unit[asset] = 1 / (scale[asset] * widening[asset])
            sums[0, asset] = sums[1, asset] = sums[2, asset] = 0.0
        if n_open * _FEW > n_assets:
            _add_moments(values, stride, shares, centre, unit, outlier, 0, n_assets, sums)
        else:
            for asset in range(n_assets):
                if is_open[asset]:
                    _add_moments(
                        values, stride, shares, centre, unit, outlier, asset, asset + 1, sums
                    )
        for asset in range(n_assets):
            if not is_open[asset]:
                continue
            mean, square = sums[1, asset] / sums[0, asset], sums[2, asset] / sums[0, asset]
            variance = square - mean**2
            # An asset that seldom moves has nothing but outliers, and keeps them.
            varies = variance > 1e-10 * square + 1e-24
            scale[asset] *= widening[asset]
            centre[asset] += mean * scale[asset]
            scale[asset] *= np.sqrt(variance) if varies else 1.0
            # Without an outlier, further rounds would give the same again.
            reach = max(high[asset] - centre[asset], centre[asset] - low[asset])
            if round_ == 0 and varies and reach < outlier * scale[asset] * widening[asset]:
                is_open[asset], n_open = False, n_open - 1


@kernel()
def _add_moments(
    values: Floats,
    stride: int,
    shares: Floats,
    centre: Floats,
    unit: Floats,
    outlier: float,
    first: int,
    stop: int,
    sums: Floats,
) -> None:
    """Weighted count, sum and sum of squares of the standard scores that are not outliers."""
    counts, totals, squares = sums[0], sums[1], sums[2]
    # Taking four rows at a time saves three quarters of the stores, which bound the speed.
    for start in range(0, len(values), 4 * stride):
        for asset in range(np.uint64(first), np.uint64(stop)):
            count, total, square = counts[asset], totals[asset], squares[asset]
            for step in range(4):
                index = start + step * stride
                row = np.uint64(min(index, len(values) - 1))
                share = shares[row] if index < len(values) else 0.0
                score = (values[row, asset] - centre[asset]) * unit[asset]
                is_inside = abs(score) <= outlier
                score = score if is_inside else 0.0
                count += share if is_inside else 0.0
                total += share * score
                square += share * score * score
            counts[asset], totals[asset], squares[asset] = count, total, square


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
        # Outliers are judged against the row's level, which rises until few are left.
        count, squares, level = 1.0, 1.0, 0.0
        while squares / count > outlier * level:
            level, count, squares = squares / count, calm_assets, calm_assets
            most = outlier**2 * level
            for asset in range(row.size):
                score = (row[asset] - centre[asset]) * unit[asset]
                count += 1.0 if score == score else 0.0
                # An asset that stands still counts as an average one, or the few that trade on a
                # row would be scaled by each other alone, and lose a part of their correlation.
                squares += 1.0 if row[asset] == 0 else 0.0
                scores[asset] = score = score if score == score else 0.0
                squares += most if score * score > most else score * score
        factor, limit = _STEPS * np.sqrt(count / squares), _STEPS * clip
        for asset in range(row.size):
            score = scores[asset] * factor
            score = limit if score > limit else (-limit if score < -limit else score)
            target[asset] = np.rint(score) * row_scale
