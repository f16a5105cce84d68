"""The Gerber statistic: co-movement counted only on the rows where an asset moves enough."""

from typing import Literal, final

import attrs
import numpy as np

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.options import instance, number, whole
from asset_clusters.data.panel import Panel
from asset_clusters.dependence.cleaning.posdef import Posdef
from asset_clusters.dependence.estimate import Estimate
from asset_clusters.dependence.measures.calibration import with_sample_risk
from asset_clusters.dependence.measures.robust import trimmed_moments
from asset_clusters.dependence.pairwise.pairs import (
    AbstractPairwiseCovariance,
    Pairs,
    measure_pairs,
    snap_to_perfect,
)
from asset_clusters.dependence.pairwise.sample import Sample
from asset_clusters.runtime.gram import gram
from asset_clusters.runtime.jit import kernel


@final
@attrs.frozen(kw_only=True)
class GerberCovariance(AbstractPairwiseCovariance):
    """The Gerber statistic (Gerber, Markowitz and others, 2022).

    A return is up or down once it lies `t` standard deviations above or below zero. Take c rows
    on which two assets cross the same way, d on which they cross opposite ways, and u on which
    only one crosses.

    Args:
        variant: 0 is (c - d) / (c + d), 1 is (c - d) / (c + d + u), and 2 is
            (c - d) / sqrt(n_i n_j), with n_i the crossings of asset i. In each, 0 / 0 is 0.
        t: The threshold, in standard deviations without the correction for degrees of freedom.
        pdm: Repairs the result, which only variant 0 or gaps can make necessary.
        w: Observation weights, for the standard deviations and the counts.

    Raises:
        InputError: If an option is of the wrong type or out of range.

    Example:
        >>> import numpy as np
        >>> returns = np.array([[2, 2], [-2, -2], [2, 0], [-2, 2]]) / 100
        >>> float(GerberCovariance().cor(returns)[0, 1])  # (2 - 1) / (2 + 1 + 1)
        0.25
    """

    variant: Literal[0, 1, 2] = attrs.field(default=1, validator=whole(0, 2))
    t: float = attrs.field(default=0.5, validator=number(0, strict=True))
    pdm: Posdef | None = attrs.field(
        factory=Posdef, validator=attrs.validators.optional(instance(Posdef))
    )

    def estimate(self, returns: Panel) -> Estimate:
        sample = Sample(returns, self.w)
        series = sample.series()
        # The thresholds lie around zero, so the returns are scaled but never shifted.
        series /= np.maximum(sample.kept.summary.high, -sample.kept.summary.low)[:, None]

        def measure(pairs: Pairs, out: Floats) -> None:
            tallies = np.empty((4, out.size))
            first, second = pairs.first, pairs.second
            _tally(series, sample.shares, first, second, pairs.totals, float(self.t), tallies)
            out[:] = self._statistic(*tallies)

        matrix = measure_pairs(
            sample,
            measure,
            label="Gerber",
            nanoseconds_per_row=1,
            within_histories=self._on_own_rows(sample, series),
        )
        estimate = sample.estimate(snap_to_perfect(matrix), is_gram=self.variant != 0)
        return estimate if self.pdm is None else self.pdm.apply(estimate)

    def estimate_risk(self, returns: Panel) -> Estimate:
        """Put back the market's risk, which the statistic plays down."""
        sample = Sample(returns, self.w)
        estimate = Posdef().apply(self.estimate(returns))
        return with_sample_risk(estimate, sample, *trimmed_moments(sample))

    def _on_own_rows(self, sample: Sample, series: Floats) -> Floats:
        """The statistic with each asset's thresholds taken from its whole history."""
        votes, totals = np.empty(series.shape), sample.histories.asset_sums(sample.shares)
        _own_votes(series, sample.shares, totals, float(self.t), votes)
        net = gram(votes.T)
        both = net if self.variant == 2 else gram(np.abs(votes, out=votes).T)
        crossings = net.diagonal().copy()
        matrix = self._statistic(net, both, crossings[:, None], crossings)
        np.fill_diagonal(matrix, 1)
        return matrix

    def _statistic(self, net: Floats, both: Floats, first: Floats, second: Floats) -> Floats:
        """Divide `net` in place, given the crossings of both assets at once and of each."""
        if self.variant == 0:
            scale = both
        elif self.variant == 1:
            scale = first + second
            scale -= both
        else:
            scale = np.sqrt(first) * np.sqrt(second)
        return np.divide(net, scale, out=net, where=scale > 0)


@kernel("reassoc", "contract")
def _vote(values: Floats, weights: Floats, total: float, t: float, votes: Floats) -> bool:
    """Write 1, 0 or -1 for each row, and say whether the values vary on the rows of any weight."""
    mean = variance = 0.0
    for row in range(values.size):
        votes[row] = values[row] if weights[row] > 0 else 0.0
        mean += weights[row] * votes[row]
    mean /= total
    for row in range(values.size):
        variance += weights[row] * (votes[row] - mean) ** 2
    deviation = np.sqrt(variance / total)
    # A return that is exactly on the threshold crosses it, whatever the round-off.
    threshold = t * deviation * (1 - 1e-12)
    for row in range(values.size):
        votes[row] = 1.0 if votes[row] >= threshold else (-1.0 if votes[row] <= -threshold else 0.0)
    return bool(deviation > 1e-12 * abs(mean))


@kernel()
def _own_votes(series: Floats, shares: Floats, totals: Floats, t: float, out: Floats) -> None:
    weights = np.empty(shares.size)
    for asset in range(len(series)):
        values, votes = series[asset], out[asset]
        for row in range(shares.size):
            weights[row] = shares[row] * (values[row] < np.inf)
        _vote(values, weights, totals[asset], t, votes)
        for row in range(shares.size):
            votes[row] *= np.sqrt(weights[row])


@kernel("reassoc", "contract")
def _tally(
    series: Floats,
    shares: Floats,
    first: Ints,
    second: Ints,
    totals: Floats,
    t: float,
    tallies: Floats,
) -> None:
    weights, x_votes, y_votes = np.empty(shares.size), np.empty(shares.size), np.empty(shares.size)
    for pair in range(first.size):
        x, y = series[first[pair]], series[second[pair]]
        for row in range(shares.size):
            weights[row] = shares[row] * (x[row] + y[row] < np.inf)
        varies = _vote(x, weights, totals[pair], t, x_votes)
        varies &= _vote(y, weights, totals[pair], t, y_votes)
        net = both = x_crossings = y_crossings = 0.0
        for row in range(shares.size):
            agreement = weights[row] * x_votes[row] * y_votes[row]
            net += agreement
            both += abs(agreement)
            x_crossings += weights[row] * abs(x_votes[row])
            y_crossings += weights[row] * abs(y_votes[row])
        tallies[0, pair], tallies[1, pair] = net if varies else np.nan, both
        tallies[2, pair], tallies[3, pair] = x_crossings, y_crossings
