"""A t-test of each trial's mean that holds when its rows are autocorrelated.

The variance of a mean depends only on the slowest swings of a series. The equal-weighted cosine
test estimates it from the first few cosine coefficients, and its statistic follows
Student's t with that many degrees of freedom. The longer a trial's memory, the fewer coefficients
it can use. With all of them, this is the ordinary t-test.

A seasonal echo or a slow drift hardly shows in neighbouring rows, or in any one trial. It does show
in the trials' mean spectrum, so the coefficients also end where that stops being flat.
"""

import math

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
_POOLED = 128  # So many trials show any slope that matters, and more would only take time.
# The level of each of the many tests for a slope. At 0.0003, a yearly echo passed as skill half as
# often again. At 0.01, real anomalies lost their significance in two of six periods.
_SLOPE_LEVEL = 0.002
_LEAST_SLOPE = 1.1  # A slighter slope costs less than the degrees of freedom that it would take.


def lag_products(deviations: Singles) -> Singles:
    """(n, T) products of each row with the one before it."""
    products = np.zeros_like(deviations)
    np.multiply(deviations[:, 1:], deviations[:, :-1], out=products[:, 1:])
    return products


def mean_spectrum(trials: StandardisedTrials) -> Floats:
    """(T - 1,) the mean share of a trial's variance in each cosine, slowest first."""
    from scipy.fft import dct

    # The sample is chosen by value, so that the order of the columns does not matter.
    sample = np.argsort(trials.sharpe_ratios)[:: math.ceil(len(trials.deviations) / _POOLED)]
    rows = trials.deviations[sample]
    # Volatile spells would make the spectrum uneven, so each row is scaled to the same size. The
    # error in a trial's mean is scaled with it, and is taken out again.
    sizes = np.sqrt(np.einsum("it,it->t", rows, rows))
    scales = trials.is_present[sample] / np.maximum(sizes, sizes.mean() / 4)
    rows *= scales
    errors = np.einsum("it,it->i", rows, scales) / np.einsum("it,it->i", scales, scales)
    rows -= errors[:, None] * scales
    squares = np.square(dct(rows, norm="ortho", overwrite_x=True)[:, 1:])
    shares = np.einsum("it,i->t", squares, 1 / (squares.sum(axis=1) + 1e-30)) / len(rows)
    return np.asarray(shares, dtype=np.float64)


def flat_share(spectrum: Floats, share: float = 1) -> float:
    """`share`, or the smaller share of the cosines over which the spectrum is level."""
    from scipy.special import fdtrc

    # Neighbouring cosines have about the same mean, so their differences show how many independent
    # trials the spectrum is worth.
    scatter = np.sum(np.diff(spectrum) ** 2) + 1e-30
    worth = max(4 * float(spectrum[1:] @ spectrum[:-1] / scatter), 1)

    def falls(band: Floats) -> bool:
        """Whether its slowest half, quarter, eighth or so on is above the rest, by an F-test."""
        slow = band.size // 2 ** np.arange(1, band.size.bit_length() - 1)
        sums, rest = np.cumsum(band)[slow - 1], band.size - slow
        ratios = sums / slow / np.maximum((band.sum() - sums) / rest, 1e-30)
        is_sure = fdtrc(worth * slow, worth * rest, ratios) < _SLOPE_LEVEL
        return bool((is_sure & (ratios > _LEAST_SLOPE)).any())

    end = widest = round(share * spectrum.size)
    while falls(spectrum[:end]):
        end //= 2
    # The band that passes may still slope a little, and half of it slopes a quarter as much.
    return share if end == widest else end / 2 / spectrum.size


def cosine_errors(
    trials: StandardisedTrials, spectrum: Floats, block_length: int
) -> tuple[Floats, Floats]:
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
    share = np.minimum(share, flat_share(spectrum, float(share.max())))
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
