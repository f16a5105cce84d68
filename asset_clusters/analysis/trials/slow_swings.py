"""An allowance for a drifting mean or a seasonal echo that is too faint for any test to find.

Such dependence can double the variance of a mean and still pass for independent rows. So the test
of the best trial never assumes that it is absent. It measures how much more the trials swing in
their slowest cosines than their own errors imply, and widens the error by as much. The trials are
pooled, since a few cosines of each then make a precise estimate.
"""

import math
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np

from asset_clusters.analysis.trials.sharpe import StandardisedTrials
from asset_clusters.core.arrays import Floats
from asset_clusters.runtime.blas import one_blas_thread

# Fewer cosines cover a longer memory, but their noise raises the critical value of t. It may rise
# by this much, and by less in a history that is not short.
_MOST_RISE = 0.22
_SHORT_HISTORY = 250
# The power may still be rising at the slowest cosines. So it is raised by its ratio to that of ten
# times as many, to this exponent. At 0, drifts passed up to 11% of tests.
_EXTRAPOLATION = 0.25
# A mean feels a drift more than even the slowest cosine does, so the excess is raised to this
# power. At 1, a drift in 100 trials passed 8% of tests.
_STEEPENING = 1.2
# No less power is believed than chance gives this often. Otherwise, trials that revert to their
# mean would narrow the error of the others, which then passed 11% of tests.
_CALMEST = 0.1
# The best trial may swing more or less than its rivals. Its own cosines, at least so many, overrule
# theirs once they differ at this level.
_OWN_DEGREES = 6
_UNLIKE = 0.025
_POOLED = 128  # So many trials make one cosine precise enough, and more would only take time.
_TINY = 1e-12


class SlowSwings(NamedTuple):
    """The power of n trials in their K slowest cosines. The best trial comes first.

    Attributes:
        powers: (n, K) as found.
        expected: (n, K) if each trial's error is right as it stands.
        worth: The degrees of freedom in one cosine of all n trials.
        coverage: Those in one cosine of the best trial: the share of the rows that it has.
        n_cosines: How many cosines the usual trial's error rests on.
    """

    powers: Floats
    expected: Floats
    worth: float
    coverage: float
    n_cosines: float

    @classmethod
    def of(cls, trials: StandardisedTrials, best: int, widening: Floats, degrees: Floats) -> Self:
        """From the trials, the best one, and the (N,) widening and degrees of their errors."""
        from scipy.fft import dct

        # The sample is chosen by value, so that the order of the columns does not matter.
        sample = np.argsort(trials.sharpe_ratios)[:: math.ceil(len(widening) / _POOLED)]
        sample = np.append(best, sample[sample != best])
        rows, counts = trials.deviations[sample], trials.counts[sample]
        n_rows = rows.shape[1]
        weights = np.where(trials.is_present[sample], trials.shares.astype(np.float32), 0)
        weights /= weights.sum(axis=1, keepdims=True)
        found, plain, squared = (dct(values) / 2 for values in (rows, weights, rows**2))
        slow = slice(1, (n_rows + 1) // 2)
        # A cosine gets more where it peaks in a volatile spell, and less where it is nearly level
        # over a short history, whose mean was taken out.
        total = squared[:, :1]
        expected = (total + squared[:, 2::2]) / 2
        expected += plain[:, slow] * (plain[:, slow] * total - 2 * squared[:, slow])
        squares = total[:, 0].astype(np.float64)
        variances = squares * widening[sample] ** 2 * counts / (counts - 1)
        # A trial with a long memory has fewer cosines, and its faster ones say nothing of its mean.
        n_cosines = degrees[sample] * (n_rows - 1) / (counts - 1)
        is_used = np.arange(1, slow.stop) <= np.rint(n_cosines)[:, None]
        with one_blas_thread():
            correlations = rows @ rows.T / np.sqrt(np.outer(squares, squares))
        # Chance alone correlates two trials, and the more so the fewer independent rows they have.
        chance = (1 - correlations**2) ** 2 * np.mean(widening[sample] ** 2) / n_rows
        overlap = max(float(np.mean(correlations**2 - chance)), 1 / sample.size)
        return cls(
            powers=is_used * found[:, slow] ** 2 / variances[:, None],
            expected=is_used * (expected / total).astype(np.float64),
            worth=float(counts.mean()) / n_rows / overlap,
            coverage=float(counts[0]) / n_rows,
            n_cosines=float(np.median(n_cosines)),
        )

    def factors(
        self, n_trials: float, level: float, n_draws: int, rng: np.random.Generator
    ) -> Floats:
        """(n_draws,) what to multiply the best t statistic by, at a `level` for so many trials.

        Each compares a draw of the excess power that chance gives with the excess that was found.
        """
        n_slow, z = self.powers.shape[1], -NormalDist().inv_cdf(level / n_trials)
        rise = _MOST_RISE * min(math.sqrt(_SHORT_HISTORY / (2 * n_slow + 1)), 1)
        # Student's t is above the normal quantile z by z (z^2 + 1) / (4 * degrees).
        count = math.ceil(z * (z**2 + 1) / (4 * rise) / self.worth)
        if count > n_slow or count + 1 > self.n_cosines:
            return np.ones(n_draws)
        ends = np.array([count, min(10 * count, self.n_cosines), self.n_cosines])
        found = _extrapolated(*(self._excess(round(end)) for end in ends[:2]))
        # Without drift, the bands of cosines share the power as a Dirichlet distribution does.
        powers = rng.gamma(self.worth / 2 * np.diff(ends, prepend=0), size=(n_draws, 3)).cumsum(1)
        means = np.maximum(powers, _TINY) / ends
        by_chance = _extrapolated(*(means[:, :2] / means[:, 2:]).T)
        least = np.quantile(by_chance, _CALMEST)
        found = max(self._held_to_the_best(found, count), least)
        factors: Floats = np.sqrt(np.maximum(by_chance, least) / found)
        return factors

    def _held_to_the_best(self, excess: float, count: int) -> float:
        """The pooled `excess`, kept within what the best trial's own cosines allow."""
        from scipy.special import chdtri

        count = max(count, math.ceil(_OWN_DEGREES / self.coverage))
        degrees = min(count, int(np.count_nonzero(self.expected[0]))) * self.coverage
        own = self.powers[0, :count].sum() / self.expected[0, :count].sum()
        return float(np.clip(excess, *own * degrees / chdtri(degrees, [_UNLIKE, 1 - _UNLIKE])))

    def _excess(self, count: int) -> float:
        """The power of the slowest `count` cosines, over what was expected."""
        return max(float(self.powers[:, :count].sum() / self.expected[:, :count].sum()), _TINY)


def _extrapolated[T: (float, Floats)](slowest: T, wider: T) -> T:
    """The excess power at the frequency 0, from that of two bands that start there."""
    excess: T = slowest**_STEEPENING * (slowest / wider) ** _EXTRAPOLATION
    return excess
