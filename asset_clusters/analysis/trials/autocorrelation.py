"""A t-test of each trial's mean that holds when its rows are autocorrelated.

The variance of a mean depends only on the slowest swings of a series. The equal-weighted cosine
test estimates it from the first few cosine coefficients, and its statistic follows
Student's t with that many degrees of freedom. The longer a trial's memory, the fewer coefficients
it can use. With all of them, this is the ordinary t-test.
"""

import numpy as np

from asset_clusters.analysis.trials.sharpe import StandardisedTrials, trial_blocks
from asset_clusters.core.arrays import Floats, Singles

# A trial with a correlation time of m rows uses a share of 0.21 / sqrt(m^2 - 1) of the cosines.
# A larger share biases the variance, as the square of this constant, and a smaller one costs power.
_BANDWIDTH = 0.21
# The spectrum falls away from zero, so the cosines up to the frequency w understate the variance by
# (m^2 - 1) w^2 / 12 for a first-order autoregression, and by a third of that for overlapping
# returns. The correction lies halfway. Without it, an autocorrelation of 0.3 passed 6.3% of tests.
_CURVATURE = 1 / 18
_LEAST_DEGREES = 2
_LONGEST_REVERSAL = 5.0  # The longest correlation time that negative autocorrelation stands for.


def lag_products(deviations: Singles) -> Singles:
    """(n, T) products of each row with the one before it."""
    products = np.zeros_like(deviations)
    np.multiply(deviations[:, 1:], deviations[:, :-1], out=products[:, 1:])
    return products


def cosine_errors(trials: StandardisedTrials, block_length: int) -> tuple[Floats, Floats]:
    """How much dependence widens the error of each trial's mean, and its degrees of freedom.

    There is at most one degree for each `block_length` rows.
    """
    from scipy.fft import dct

    n_trials, n_rows = trials.deviations.shape
    blocks = trial_blocks(n_trials, n_rows)
    times = np.concatenate([_correlation_times(trials.deviations[block]) for block in blocks])
    # Among many trials, some seem to have a short memory by chance, and those would pass too often.
    times = np.maximum(times, times.mean())
    share = np.minimum(_BANDWIDTH / np.sqrt(times**2 - 1 + 1e-12), 1 / block_length)
    # The constant is the first cosine. A trial that has only some of the rows has that share of
    # the degrees of freedom, less one for its mean.
    coverage = trials.counts / n_rows
    wanted = np.maximum(share * n_rows + 1, (_LEAST_DEGREES + 1) / coverage)
    n_cosines = np.minimum(np.rint(wanted), n_rows)
    degrees = n_cosines * coverage - 1
    squares = np.empty(n_trials)
    for block in blocks:
        cosines = dct(trials.deviations[block], norm="ortho")
        cosines *= np.arange(n_rows) < n_cosines[block, None]
        squares[block] = np.einsum("it,it->i", cosines, cosines)
    squares *= 1 + _CURVATURE * (times**2 - 1) * (np.pi * share) ** 2
    return np.sqrt((trials.counts - 1) * (squares + 1e-30) / degrees), degrees


def whiten(trials: StandardisedTrials) -> None:
    """Take from each deviation, in place, what the one before it predicts."""
    for block in trial_blocks(*trials.deviations.shape):
        rows = trials.deviations[block]
        slopes = lag_products(rows).sum(axis=1) / np.einsum("it,it->i", rows, rows)
        before = slopes[:, None] * rows[:, :-1]
        # A row that follows a gap has no prediction, so it is only scaled to match the others.
        is_first = np.roll(~trials.is_present[block], 1, axis=1)
        is_first[:, 0] = True
        rows *= np.where(is_first, np.sqrt(1 - slopes**2)[:, None], 1)
        rows[:, 1:] -= before * trials.is_present[block, 1:]


def _correlation_times(deviations: Singles) -> Floats:
    """How many rows are worth one independent row: 1 + 2 * the leading positive autocorrelations.

    Where the first is negative the ratio is inverted, since the spectrum is then as far from flat.
    """
    from scipy.fft import irfft, next_fast_len, rfft

    n_rows = deviations.shape[1]
    n_lags = max(1, n_rows // 4)
    length = next_fast_len(n_rows + n_lags, real=True)
    covariances = irfft(np.abs(rfft(deviations, length)) ** 2, length)
    correlations = covariances[:, 1 : n_lags + 1] / covariances[:, :1]
    correlations[:, 0] += (1 + 3 * correlations[:, 0]) / n_rows  # Its bias in a short sample.
    is_leading = np.logical_and.accumulate(correlations > 0, axis=1)
    persistence = 1 + 2 * (correlations * is_leading).sum(axis=1, dtype=np.float64)
    reversal = 1 / np.maximum(1 + 2 * correlations[:, 0], 1 / _LONGEST_REVERSAL)
    times: Floats = np.maximum(persistence, reversal)
    return times
