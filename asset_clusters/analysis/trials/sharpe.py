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
        is_present: (N, T) false in the gaps.
        shares: (T,) the rows' weights.
        means: (N,) on the scale at which a return is its deviation plus `means[i] * shares[t]`.
        sums: (N,) the sums of those returns.
        counts: (N,) effective numbers of rows.
        sharpe_ratios: (N,) per period.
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
        ratios, totals, counts = np.empty((3, n_trials))

        def standardise(block: slice) -> None:
            values = np.array(returns[rows, block].T, np.float64, order="C")
            present = is_present[block] = values == values
            values[~present] = 0
            # Dividing by the largest return keeps the squares from overflowing.
            values /= np.maximum(values.max(axis=1), -values.min(axis=1))[:, None]
            weights = present * shares
            totals[block] = weights.sum(axis=1)
            weights /= totals[block, None]
            counts[block] = 1 / np.einsum("it,it->i", weights, weights)
            means = np.einsum("it,it->i", weights, values)
            values -= means[:, None]
            weights *= values
            spreads = np.sqrt(np.einsum("it,it->i", weights, values))
            ratios[block] = means / spreads
            deviations[block] = weights * (np.sqrt(counts[block]) / spreads)[:, None]

        thread_map(standardise, trial_blocks(n_trials, n_rows))
        sums = ratios * np.sqrt(counts)
        return cls(
            deviations=deviations,
            is_present=is_present,
            shares=shares,
            means=sums / totals,
            sums=sums,
            counts=counts,
            sharpe_ratios=ratios * np.sqrt(1 - 1 / counts),
        )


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
