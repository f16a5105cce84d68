"""The Sharpe ratios of many trials, and the deflated Sharpe ratio of one of them."""

import math
from statistics import NormalDist
from typing import NamedTuple, Self

import attrs
import numpy as np
from numpy.typing import NDArray

from asset_clusters.core.arrays import Bools, Floats, Ints, Singles
from asset_clusters.runtime.memory import require_memory
from asset_clusters.runtime.threads import thread_map

_NORMAL = NormalDist()
_BLOCK_CELLS = 2**18  # The temporary arrays of one block take a few megabytes.
_LONG_PAUSE = 0.1  # The share of the rows for which a trial must be flat in one run.
_LEAST_ACTIVE = 20  # The rows that it must have besides.


class Memory(NamedTuple):
    """How much autocorrelation widens a mean's error, and that estimate's degrees of freedom."""

    widening: float
    degrees: float


INDEPENDENT = Memory(widening=1.0, degrees=math.inf)


def trial_blocks(n_trials: int, n_rows: int) -> list[slice]:
    """Runs of trials that are small enough to copy freely."""
    size = max(1, _BLOCK_CELLS // n_rows)
    return [slice(start, start + size) for start in range(0, n_trials, size)]


@attrs.frozen(kw_only=True, eq=False)
class StandardisedTrials:
    """N trials on T rows, each scaled to a sum of squared deviations near 1.

    Attributes:
        deviations: (N, T) deviations from the mean, times their row's weight, with 0 in the gaps.
        is_present: (N, T) false in the gaps, and in long pauses.
        shares: (T,) the rows' weights.
        means: (N,) on the scale at which a return is its deviation plus `means[i] * shares[t]`.
        sums: (N,) the sums of those returns.
        counts: (N,) effective numbers of rows.
        sharpe_ratios: (N,) per period, pauses included.
    """

    deviations: Singles
    is_present: Bools
    shares: Floats
    means: Floats
    sums: Floats
    counts: Floats
    sharpe_ratios: Floats

    @classmethod
    def of(
        cls,
        returns: NDArray[np.floating],
        shares: Floats | None = None,
        rows: Ints | slice = slice(None),
    ) -> Self:
        """From returns that vary, with NaN for gaps; the T `rows` to use; and their weights."""
        n_rows, n_trials = len(returns[rows, 0]), returns.shape[1]
        require_memory(5 * n_rows * n_trials, f"Resampling {n_trials:,} trials")
        shares = np.full(n_rows, 1 / n_rows) if shares is None else shares
        deviations = np.empty((n_trials, n_rows), dtype=np.float32)
        is_present = np.empty((n_trials, n_rows), dtype=np.bool_)
        sharpe_ratios, ratios, totals, counts = np.empty((4, n_trials))

        def standardise(block: slice) -> None:
            values = np.array(returns[rows, block].T, np.float64, order="C")
            present = values == values
            values[~present] = 0
            # Dividing by the largest return keeps the squares from overflowing.
            values /= np.maximum(values.max(axis=1), -values.min(axis=1))[:, None]
            moments = _moments(values, present * shares)
            sharpe_ratios[block] = moments.ratios * np.sqrt(1 - 1 / moments.counts)
            if (is_paused := _long_pauses(values, present)).any():
                present &= ~is_paused
                moments = _moments(values, present * shares)
            is_present[block], deviations[block] = present, moments.deviations
            ratios[block], totals[block], counts[block] = moments[1:]

        thread_map(standardise, trial_blocks(n_trials, n_rows))
        sums = ratios * np.sqrt(counts)
        return cls(
            deviations=deviations,
            is_present=is_present,
            shares=shares,
            means=sums / totals,
            sums=sums,
            counts=counts,
            sharpe_ratios=sharpe_ratios,
        )


def _long_pauses(values: Floats, is_present: Bools) -> Bools:
    """The long runs of zeros, as during a warm-up, in trials whose largest size is 1.

    They add nothing to a trial's score, but their distance from its mean would pass for a drift.
    """
    length = math.ceil(_LONG_PAUSE * values.shape[1]) | 1
    is_paused: Bools = (values == 0) & is_present
    n_flat = is_paused.sum(axis=1, keepdims=True)
    is_paused &= (n_flat >= length) & (is_present.sum(1, keepdims=True) - n_flat >= _LEAST_ACTIVE)
    if not is_paused.any():
        return is_paused
    from scipy.ndimage import grey_opening

    # A trial with a fixed payoff varies only because of its zeros.
    highest = values.max(axis=1, where=values != 0, initial=-1, keepdims=True)
    is_paused &= highest - values.min(axis=1, where=values != 0, initial=1, keepdims=True) > 0.5
    runs: Bools = grey_opening(is_paused, size=(1, length), mode="constant")
    return runs


class _Moments(NamedTuple):
    deviations: Floats
    ratios: Floats
    totals: Floats
    counts: Floats


def _moments(values: Floats, weights: Floats) -> _Moments:
    """Each trial's weighted deviations, mean over spread, total weight and effective rows."""
    totals = weights.sum(axis=1)
    weights /= totals[:, None]
    counts = 1 / np.einsum("it,it->i", weights, weights)
    means = np.einsum("it,it->i", weights, values)
    centred = values - means[:, None]
    weights *= centred
    spreads = np.sqrt(np.einsum("it,it->i", weights, centred))
    weights *= (np.sqrt(counts) / spreads)[:, None]
    return _Moments(weights, means / spreads, totals, counts)


def expected_max_sharpe(sharpe_ratios: Floats, n_independent: float) -> float:
    """The best to expect of `n_independent` trials without skill, if they vary as these do.

    This is the threshold of Bailey and López de Prado (2014).
    """
    if n_independent <= 1:
        return 0.0
    near, far = (_NORMAL.inv_cdf(1 - 1 / (n_independent * factor)) for factor in (1, math.e))
    # The approximation turns negative just above one trial, which no expected maximum does.
    maximum = max(0.0, (1 - np.euler_gamma) * near + np.euler_gamma * far)
    return float(sharpe_ratios.std(ddof=1)) * maximum


def probabilistic_sharpe_ratio(
    returns: Floats, shares: Floats, threshold: float, memory: Memory
) -> float:
    """The probability that the true Sharpe ratio of (T,) returns with gaps is above `threshold`."""
    is_present = ~np.isnan(returns)
    values, weights = returns[is_present], shares[is_present] / shares[is_present].sum()
    values /= np.abs(values).max()
    mean, count = weights @ values, 1 / (weights @ weights)
    spread = math.sqrt(weights @ (values - mean) ** 2)
    standard, ratio = (values - mean) / spread, mean / spread * math.sqrt(1 - 1 / count)
    # The variance of this is 1 - skewness * SR + (kurtosis - 1) / 4 * SR^2, and never negative.
    influence = standard - ratio / 2 * (standard**2 - 1)
    error = math.sqrt(weights @ influence**2 / (count - 1))
    statistic = float(ratio - threshold) / max(error * memory.widening, 1e-12)
    if memory == INDEPENDENT:
        return _NORMAL.cdf(statistic)
    from scipy.special import stdtr

    return float(stdtr(memory.degrees, statistic))
