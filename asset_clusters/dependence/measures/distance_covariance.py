"""Distance correlation, without the T x T matrices of its definition."""

from typing import final

import attrs
import numpy as np

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.data.panel import Panel
from asset_clusters.dependence.distances.formulas import CorrelationDistance
from asset_clusters.dependence.estimate import Estimate
from asset_clusters.dependence.measures.risk import has_no_covariance
from asset_clusters.dependence.pairwise.pairs import (
    AbstractPairwiseCovariance,
    measure_pairs,
    snap_to_perfect,
)
from asset_clusters.dependence.pairwise.sample import Sample
from asset_clusters.dependence.pairwise.sorting import Positions, sort_series
from asset_clusters.runtime.jit import kernel


@final
@attrs.frozen(kw_only=True)
class DistanceCovariance(AbstractPairwiseCovariance):
    """Distance correlation (Szekely, Rizzo and Bakirov, 2007), from 0 to 1.

    It is sqrt(<A, B> / sqrt(<A, A> <B, B>)), with A and B the double-centred matrices of
    |x_s - x_t| and |y_s - y_t|, and it sees dependence of any shape. A pair takes time in
    proportion to T log T, and memory in proportion to T.

    Args:
        w: Observation weights, which are the rows' probabilities in every mean.

    Example:
        A parabola has no linear correlation, but this measure sees it.

        >>> import numpy as np
        >>> x = np.random.default_rng(0).normal(0, 0.01, 1000)
        >>> bool(DistanceCovariance().cor(np.c_[x, 50 * x**2 - 0.005])[0, 1] > 0.5)
        True
    """

    def estimate(self, returns: Panel) -> Estimate:
        sample = Sample(returns, self.w)
        series = sample.series(scaled=True)
        orders, levels = sort_series(series)
        matrix = measure_pairs(
            sample,
            lambda pairs, out: _distance_correlation(
                series, orders, levels, sample.shares, pairs.first, pairs.second, pairs.totals, out
            ),
            label="Distance correlation",
            nanoseconds_per_row=30,
        )
        return sample.estimate(snap_to_perfect(matrix), is_gram=False, floor=0)

    def estimate_risk(self, returns: Panel) -> Estimate:
        """Raise `InputError`, since this measure gives no covariance."""
        raise has_no_covariance(self)

    def canonical_distance(self) -> CorrelationDistance:
        return CorrelationDistance()


@kernel()
def _distance_correlation(
    series: Floats,
    orders: Positions,
    levels: Positions,
    shares: Floats,
    first: Ints,
    second: Ints,
    totals: Floats,
    out: Floats,
) -> None:
    n_rows = shares.size
    weights, x, y, x_row_means, y_row_means = np.empty((5, n_rows))
    tree = np.empty((n_rows + 1, 4))
    for pair in range(out.size):
        i, j = first[pair], second[pair]
        for row in range(n_rows):
            is_shared = (levels[i, row] < n_rows) & (levels[j, row] < n_rows)
            weights[row] = shares[row] * is_shared / totals[pair]
        x_mean, x_variance = _distance_means(series[i], orders[i], weights, x, x_row_means)
        y_mean, y_variance = _distance_means(series[j], orders[j], weights, y, y_row_means)
        covariance = _mean_product(x, y, orders[i], levels[j], weights, tree) + x_mean * y_mean
        for row in range(n_rows):
            covariance -= 2 * weights[row] * x_row_means[row] * y_row_means[row]
        scale = np.sqrt(x_variance) * np.sqrt(y_variance)
        out[pair] = np.sqrt(max(covariance, 0.0) / scale) if scale > 0 else np.nan


@kernel()
def _distance_means(
    values: Floats, order: Positions, weights: Floats, centred: Floats, row_means: Floats
) -> tuple[float, float]:
    """Write the centred values, and each one's mean distance to all the others.

    Returns the mean of those distances, and the squared distance variance.
    """
    # Measuring from a shared row makes a series that is constant on those rows exactly 0.
    origin, mean = values[weights.argmax()], 0.0
    for row in range(values.size):
        centred[row] = values[row] - origin if weights[row] > 0 else 0.0
        mean += weights[row] * centred[row]
    weight_below = sum_below = grand_mean = variance = 0.0
    for row in order:
        weight, value = weights[row], centred[row] - mean
        centred[row] = value
        row_means[row] = distance = value * (2 * weight_below - 1) - 2 * sum_below
        weight_below += weight
        sum_below += weight * value
        grand_mean += weight * distance
        variance += 2 * weight * (value * value - distance * distance)
    return grand_mean, variance + grand_mean * grand_mean


@kernel("contract")
def _mean_product(
    x: Floats, y: Floats, x_order: Positions, y_levels: Positions, weights: Floats, tree: Floats
) -> float:
    """The mean of |x_s - x_t| |y_s - y_t|, for centred x and y (Huo and Szekely, 2016).

    It is the mean of the signed products, twice the covariance, with the discordant ones turned
    round. Walking up x, a Fenwick tree holds the sums of 1, x, y and xy over the rows above in y.
    """
    tree[:] = 0.0
    covariance = discordant = 0.0
    for row in x_order:
        weight, x_row, y_row = weights[row], x[row], y[row]
        if weight == 0:
            continue
        ones = xs = ys = products = 0.0
        node = x.size - y_levels[row] - 1
        while node > 0:
            sums = tree[np.uint32(node)]
            ones, xs, ys, products = ones + sums[0], xs + sums[1], ys + sums[2], products + sums[3]
            node &= node - 1
        discordant += weight * (x_row * y_row * ones - y_row * xs - x_row * ys + products)
        covariance += weight * x_row * y_row
        node = x.size - y_levels[row]
        while node <= x.size:
            sums = tree[np.uint32(node)]
            sums[0] += weight
            sums[1] += weight * x_row
            sums[2] += weight * y_row
            sums[3] += weight * x_row * y_row
            node += node & -node
    return 2 * covariance - 4 * discordant
