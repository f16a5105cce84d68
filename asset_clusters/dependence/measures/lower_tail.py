"""Lower-tail dependence: how often two assets have their worst days together."""

from typing import final

import attrs
import numpy as np

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.options import number
from asset_clusters.data.panel import Panel
from asset_clusters.dependence.distances.formulas import LEAST_DEPENDENCE, LogDistance
from asset_clusters.dependence.estimate import Estimate
from asset_clusters.dependence.measures.risk import has_no_covariance
from asset_clusters.dependence.pairwise.pairs import (
    AbstractPairwiseCovariance,
    Pairs,
    measure_pairs,
    snap_to_perfect,
)
from asset_clusters.dependence.pairwise.sample import Sample
from asset_clusters.dependence.pairwise.sorting import Positions, sort_series
from asset_clusters.runtime.gram import gram
from asset_clusters.runtime.jit import kernel


@final
@attrs.frozen(kw_only=True)
class LowerTailCovariance(AbstractPairwiseCovariance):
    """The share of one asset's worst rows that are among the other's worst too.

    With m = ceil(`alpha` T), it counts the rows on which both are at or below their m-th smallest
    return, divides by m, and clips to [1.5e-8, 1] (De Luca and Zuccolotto, 2011). Its sampling
    error is about that of a correlation on 4 `alpha` T rows, so later steps are given that count.

    If ties put n > 2 m rows in either tail, the divisor is n - m. Otherwise an asset that seldom
    moves would seem to crash with every other.

    Args:
        alpha: The share of the rows that make up the tail, between 0 and 1.
        w: Observation weights. T is then their effective number, and rows count by weight.

    Raises:
        InputError: If an option is of the wrong type or out of range.

    Example:
        >>> import numpy as np
        >>> x = np.random.default_rng(0).normal(0, 0.01, 1000)
        >>> float(LowerTailCovariance().cor(np.c_[x, np.minimum(x, 0)])[0, 1])
        1.0
    """

    alpha: float = attrs.field(default=0.05, validator=number(0, 1, strict=True))

    def estimate(self, returns: Panel) -> Estimate:
        sample = Sample(returns, self.w)
        is_plain = sample.weights is None and not sample.kept.has_gaps
        matrix = self._from_masks(sample) if is_plain else self._pair_by_pair(sample)
        np.maximum(snap_to_perfect(matrix), LEAST_DEPENDENCE, out=matrix)
        estimate = sample.estimate(matrix, is_gram=False, floor=LEAST_DEPENDENCE)
        equivalent = min(1, 4 * self.alpha) * sample.n_observations
        return attrs.evolve(estimate, n_observations=equivalent)

    def estimate_risk(self, returns: Panel) -> Estimate:
        """Raise `InputError`, since this measure gives no covariance."""
        raise has_no_covariance(self)

    def canonical_distance(self) -> LogDistance:
        return LogDistance()

    def _tail_sizes(self, counts: Floats) -> Floats:
        # Round-off must not add a row where alpha T is a whole number.
        return np.minimum(np.ceil(self.alpha * counts * (1 - 1e-12)), counts)

    def _from_masks(self, sample: Sample) -> Floats:
        """Each asset has one tail for all its pairs, so a matrix product counts the joint rows."""
        size, series = int(self._tail_sizes(sample.effective_counts())[0]), sample.series()
        series.partition(size - 1, axis=1)
        matrix = gram((sample.kept.values <= series[:, size - 1].copy()).astype(np.float64))
        divisors = np.maximum(size, matrix.diagonal() - size)
        for row, divisor in zip(matrix, divisors, strict=True):
            row /= np.maximum(divisor, divisors)
        return matrix

    def _pair_by_pair(self, sample: Sample) -> Floats:
        orders, levels = sort_series(sample.series())

        def measure(pairs: Pairs, out: Floats) -> None:
            tails = pairs.totals * self._tail_sizes(pairs.counts) / pairs.counts
            _joint_tails(orders, levels, sample.shares, pairs.first, pairs.second, tails, out)

        return measure_pairs(
            sample, measure, label="Lower tail", nanoseconds_per_row=3 * self.alpha
        )


@kernel()
def _joint_tails(
    orders: Positions,
    levels: Positions,
    shares: Floats,
    first: Ints,
    second: Ints,
    tails: Floats,
    out: Floats,
) -> None:
    for pair in range(out.size):
        i, j = first[pair], second[pair]
        x, y = levels[i], levels[j]
        x_edge, x_weight = _tail_edge(orders[i], x, y, shares, tails[pair])
        y_edge, y_weight = _tail_edge(orders[j], y, x, shares, tails[pair])
        joint = 0.0
        for row in orders[i]:
            if x[row] > x_edge:
                break
            joint += shares[row] * (y[row] <= y_edge)
        divisor = max(tails[pair], max(x_weight, y_weight) - tails[pair])
        out[pair] = joint / divisor if min(x_edge, y_edge) >= 0 else np.nan


@kernel()
def _tail_edge(
    order: Positions, own: Positions, other: Positions, shares: Floats, tail: float
) -> tuple[int, float]:
    """The level at which the shared rows reach the weight `tail`, and their weight up to it.

    The level is -1 if they are all equal.
    """
    n_rows, remaining = shares.size, tail * (1 - 1e-10)
    lowest = edge = -1
    weight = 0.0
    for row in order:
        if own[row] == n_rows:
            break
        if other[row] == n_rows:
            continue
        lowest = own[row] if lowest < 0 else lowest
        edge = own[row] if remaining > 0 else edge
        remaining -= shares[row]
        if own[row] > edge:
            return edge, weight
        weight += shares[row]
    return (edge if edge > lowest else -1), weight
