"""Mutual information and the variation of information, from histograms."""

from collections.abc import Callable
from typing import ClassVar, final

import attrs
import numpy as np

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.factory import WPROP
from asset_clusters.core.options import instance
from asset_clusters.core.weights import ObsWeights, optional_weights
from asset_clusters.data.panel import Panel
from asset_clusters.dependence.estimate import AbstractDistanceAlgorithm, Estimate, needs_returns
from asset_clusters.dependence.measures.risk import has_no_covariance
from asset_clusters.dependence.pairwise.bins import EDGE_SLACK, BinRule, bin_counter, check_bins
from asset_clusters.dependence.pairwise.pairs import (
    AbstractPairwiseCovariance,
    Pairs,
    measure_pairs,
    snap_to_perfect,
)
from asset_clusters.dependence.pairwise.sample import Sample
from asset_clusters.runtime.jit import kernel


@final
@attrs.frozen(kw_only=True)
class VariationInfoDistance(AbstractDistanceAlgorithm):
    """The variation of information, (Hx + Hy - 2 I)^p in nats (Meila, 2007).

    It reads the returns, not the correlation.

    Args:
        bins: As in `MutualInfoCovariance`.
        normalise: Whether to divide by the joint entropy first, which puts it in [0, 1].
        w: Observation weights; without any, it takes those of the covariance estimator.

    Raises:
        InputError: If `bins` is not valid, or the estimator is given a ready matrix.
    """

    reads_observations: ClassVar[bool] = True

    bins: BinRule | int = attrs.field(default="hacine_gharbi_ravier", validator=check_bins)
    normalise: bool = attrs.field(default=True, validator=instance(bool))
    w: ObsWeights | None = attrs.field(default=None, converter=optional_weights, metadata=WPROP)

    def distance(self, estimate: Estimate, power: int) -> Floats:
        if estimate.returns is None:
            raise needs_returns(type(self).__name__)
        sample = Sample(estimate.returns, self.w)
        matrix = _from_entropies(sample, self.bins, self._variation, "Variation of information")
        np.fill_diagonal(matrix, 0)
        # Gaps are filled in the matching similarity, which runs from 1 for duplicates down to 0.
        farthest = 1 if self.normalise else np.nanmax(matrix) or 1
        similarity = snap_to_perfect(1 - matrix / farthest)
        sample.fill(similarity, 0)
        distance: Floats = (farthest * (1 - similarity)) ** power
        return distance

    def _variation(self, first: Floats, second: Floats, joint: Floats) -> Floats:
        variation = np.clip(2 * joint - first - second, 0, joint)
        return variation / joint if self.normalise else variation


@final
@attrs.frozen(kw_only=True)
class MutualInfoCovariance(AbstractPairwiseCovariance):
    """Mutual information over the smaller entropy, I / min(Hx, Hy), from 0 to 1.

    Histograms have bins of equal width over each asset's range on the shared rows.

    Args:
        bins: A number from 2 to 1,024, or a rule. "hacine_gharbi_ravier" reads the pair's
            correlation and row count. "freedman_diaconis", "scott" and "knuth" read each asset's
            own values, unweighted, and a pair takes the larger count.
        w: Observation weights, which are the rows' masses in the histograms.

    Raises:
        InputError: If an option is of the wrong type or out of range.

    Example:
        >>> import numpy as np
        >>> x = np.random.default_rng(0).normal(0, 0.01, 1000)
        >>> float(MutualInfoCovariance(bins=8).cor(np.c_[x, -x])[0, 1])
        1.0
    """

    bins: BinRule | int = attrs.field(default="hacine_gharbi_ravier", validator=check_bins)

    def estimate(self, returns: Panel) -> Estimate:
        sample = Sample(returns, self.w)
        matrix = _from_entropies(sample, self.bins, _information, "Mutual information")
        return sample.estimate(snap_to_perfect(matrix), is_gram=False, floor=0)

    def estimate_risk(self, returns: Panel) -> Estimate:
        """Raise `InputError`, since this measure gives no covariance."""
        raise has_no_covariance(self)

    def canonical_distance(self) -> VariationInfoDistance:
        return VariationInfoDistance(bins=self.bins, w=self.w)


def _information(first: Floats, second: Floats, joint: Floats) -> Floats:
    return np.maximum(first + second - joint, 0) / np.minimum(first, second)


def _from_entropies(
    sample: Sample,
    bins: BinRule | int,
    formula: Callable[[Floats, Floats, Floats], Floats],
    label: str,
) -> Floats:
    """The matrix of a `formula` in the entropy of each of two assets, and their joint entropy."""
    series = sample.series(scaled=True)
    count_bins = bin_counter(bins, sample, series)
    shares, has_gaps = sample.shares, sample.kept.has_gaps

    def measure(pairs: Pairs, out: Floats) -> None:
        counts, entropies = count_bins(pairs), np.empty((3, out.size))
        table = np.zeros(counts.max(initial=0) ** 2)
        _entropies(
            series,
            shares,
            has_gaps,
            pairs.first,
            pairs.second,
            counts,
            EDGE_SLACK,
            table,
            entropies,
        )
        out[:] = formula(*entropies)

    return measure_pairs(sample, measure, label=label, nanoseconds_per_row=2)


@kernel()
def _entropies(
    series: Floats,
    shares: Floats,
    has_gaps: bool,
    first: Ints,
    second: Ints,
    bin_counts: Ints,
    slack: float,
    table: Floats,
    out: Floats,
) -> None:
    """Write each pair's two entropies and joint entropy; NaN if either asset does not vary."""
    shared = np.empty((3, shares.size))
    cells, filled = np.empty(shares.size, np.uint32), np.empty(shares.size + 1, np.uint32)
    for pair in range(first.size):
        x, y, weights, size = series[first[pair]], series[second[pair]], shares, shares.size
        if has_gaps:
            size = _gather_shared(x, y, shares, shared)
            x, y, weights = shared[0], shared[1], shared[2]
        if size == 0:
            out[:, pair] = np.nan
            continue
        bins = bin_counts[pair]
        for row in range(size):
            x_bin = np.int32(min(x[row] * bins + slack, bins - 1.0))
            cells[row] = x_bin * bins + np.int32(min(y[row] * bins + slack, bins - 1.0))
        n_filled = 0
        for row in range(size):  # Listing the filled cells spares a scan of a large, sparse table.
            filled[n_filled] = cell = cells[row]
            n_filled += table[cell] == 0
            table[cell] += weights[row]
        masses = np.zeros((3, max(bins, n_filled)))
        for index in range(n_filled):
            cell = filled[index]
            masses[0, cell // bins] += table[cell]
            masses[1, cell % bins] += table[cell]
            masses[2, index], table[cell] = table[cell], 0.0
        for part in range(3):
            out[part, pair] = _entropy(masses[part])


@kernel()
def _gather_shared(x: Floats, y: Floats, shares: Floats, shared: Floats) -> int:
    """Pack the shared rows, scaled to [0, 1] anew, and count them; 0 if either is constant."""
    size = 0
    for row in range(x.size):
        shared[0, size], shared[1, size], shared[2, size] = x[row], y[row], shares[row]
        size += x[row] + y[row] < np.inf
    for side in range(2):
        values, low, high = shared[side], np.inf, -np.inf
        for row in range(size):
            low, high = min(low, values[row]), max(high, values[row])
        if low == high:
            return 0
        for row in range(size):
            values[row] = (values[row] - low) / (high - low)
    return size


@kernel()
def _entropy(masses: Floats) -> float:
    total = entropy = 0.0
    for mass in masses:
        total += mass
    for mass in masses:
        if mass > 0:
            entropy -= mass * np.log(mass / total)
    return entropy / total
