"""Measures: ways to reduce a vector to one number."""

import inspect
import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable
from numbers import Real
from typing import NamedTuple, TypeAlias, cast, final

import attrs
import numpy as np
from numpy.typing import ArrayLike

from asset_clusters.core.arrays import EPSILON, Floats
from asset_clusters.core.component import Component
from asset_clusters.core.errors import InputError, PluginError
from asset_clusters.core.factory import FPROP, WPROP
from asset_clusters.core.options import instance
from asset_clusters.core.weights import ObsWeights, optional_weights
from asset_clusters.registry.names import describe, resolve

_ROUNDING = 1e-12  # A spread below this share of the mean is round-off, and counts as zero.


class Moments(NamedTuple):
    """A summary of a vector, which a tree can build for all its clusters in one pass.

    Attributes:
        size: The number of values.
        mean: Their mean.
        squares: The sum of their squared deviations from the mean.
        low: The smallest value.
        high: The largest value.
    """

    size: float
    mean: float
    squares: float
    low: float
    high: float


@attrs.frozen(kw_only=True)
class VectorToScalarMeasure(Component):
    """Reduces a vector, such as a cluster's distances or all silhouettes, to one number.

    Example:
        >>> import asset_clusters as ac
        >>> ac.MeanValue(w=[3, 1])([1.0, 5.0])
        2.0
    """

    @abstractmethod
    def __call__(self, values: ArrayLike) -> float:
        """Reduce a vector.

        Args:
            values: (n,) with n at least 1. It must be left unchanged.

        Returns:
            The measure of the values.

        Raises:
            InputError: If the vector is empty, or the measure has another number of weights.
        """

    def from_moments(self, moments: Moments) -> float | None:
        """Reduce a vector from its summary, which spares a tree from gathering the distances.

        Args:
            moments: The summary of the vector.

        Returns:
            The same number as a call would give, or None if the vector itself is needed.
        """
        return None


Reduction: TypeAlias = VectorToScalarMeasure | Callable[[Floats], float] | float
"""What a rule accepts as its measure: a measure, a function or a number."""


def as_reduction(alg: Reduction | str) -> Reduction:
    """Converter for a rule's measure field."""
    if isinstance(alg, int | float) or (callable(alg) and not inspect.isclass(alg)):
        return alg
    return resolve(cast(str, alg), VectorToScalarMeasure, "measure")


def reduce_vector(alg: Reduction, values: Floats) -> float:
    """Apply a measure or function to a vector. A number stands for itself."""
    result: object = alg(values) if callable(alg) else alg
    if not isinstance(result, Real):
        raise PluginError(f"The measure {describe(alg)} returned {result!r}, not a number.")
    return float(result)


@final
@attrs.frozen(kw_only=True)
class MinValue(VectorToScalarMeasure):
    """The smallest value."""

    def __call__(self, values: ArrayLike) -> float:
        return float(_vector(values).min())

    def from_moments(self, moments: Moments) -> float:
        return moments.low


@final
@attrs.frozen(kw_only=True)
class MaxValue(VectorToScalarMeasure):
    """The largest value."""

    def __call__(self, values: ArrayLike) -> float:
        return float(_vector(values).max())

    def from_moments(self, moments: Moments) -> float:
        return moments.high


@final
@attrs.frozen(kw_only=True)
class SumValue(VectorToScalarMeasure):
    """The sum of the values."""

    def __call__(self, values: ArrayLike) -> float:
        return float(_vector(values).sum())

    def from_moments(self, moments: Moments) -> float:
        return moments.size * moments.mean


@final
@attrs.frozen(kw_only=True)
class ProdValue(VectorToScalarMeasure):
    """The product of the values."""

    def __call__(self, values: ArrayLike) -> float:
        return float(_vector(values).prod())


@final
@attrs.frozen(kw_only=True)
class ModeValue(VectorToScalarMeasure):
    """The most frequent value, by exact equality; of several, the first to reach that count."""

    def __call__(self, values: ArrayLike) -> float:
        vector = _vector(values).tolist()
        counts = Counter(vector)
        top = max(counts.values())
        last_seen = {value: position for position, value in enumerate(vector)}
        return float(min((v for v in counts if counts[v] == top), key=last_seen.__getitem__))


@final
@attrs.frozen(kw_only=True)
class MeanValue(VectorToScalarMeasure):
    """The mean of the values.

    Attributes:
        w: One weight for each value, or None for equal weights.
    """

    w: ObsWeights | None = attrs.field(default=None, converter=optional_weights, metadata=WPROP)

    def __call__(self, values: ArrayLike) -> float:
        return _mean(_vector(values, self.w), self.w)

    def from_moments(self, moments: Moments) -> float | None:
        return moments.mean if self.w is None else None


@final
@attrs.frozen(kw_only=True)
class MedianValue(VectorToScalarMeasure):
    """The median of the values.

    Frequency weights count as repeats of their values. With weights of another kind, the median
    is interpolated along the cumulative weight.

    Attributes:
        w: One weight for each value, or None for equal weights.
    """

    w: ObsWeights | None = attrs.field(default=None, converter=optional_weights, metadata=WPROP)

    def __call__(self, values: ArrayLike) -> float:
        vector = _vector(values, self.w)
        if self.w is None:
            return float(np.median(vector))
        order = np.lexsort((self.w.values, vector))
        order = order[self.w.values[order] > 0]
        ranked, reached = vector[order], np.cumsum(self.w.values[order])
        if self.w.kind != "frequency":
            return float(np.interp((reached[0] + reached[-1]) / 2, reached, ranked))
        middle = (1 + reached[-1]) / 2
        around = np.searchsorted(reached, [math.floor(middle), math.ceil(middle)])
        return float(ranked[np.minimum(around, ranked.size - 1)].mean())


@attrs.frozen(kw_only=True)
class _Spread(VectorToScalarMeasure):
    w: ObsWeights | None = attrs.field(default=None, converter=optional_weights, metadata=WPROP)
    corrected: bool = attrs.field(default=True, validator=instance(bool))

    @abstractmethod
    def _from_variance(self, variance: float) -> float: ...

    def __call__(self, values: ArrayLike) -> float:
        vector = _vector(values, self.w)
        return self.about(vector, _mean(vector, self.w))

    def about(self, values: ArrayLike, centre: float) -> float:
        """Measure the spread around a given centre, in place of the mean.

        Args:
            values: (n,) with n at least 1.
            centre: The point from which deviations are taken.

        Returns:
            The variance or the standard deviation.
        """
        squares = np.square(_vector(values, self.w) - centre)
        if self.w is None:
            return self._from_squares(float(squares.sum()), squares.size)
        correction = self.w.bias_correction if self.corrected else 1.0
        return self._from_variance(_mean(squares, self.w) * correction)

    def from_moments(self, moments: Moments) -> float | None:
        return self._from_squares(moments.squares, moments.size) if self.w is None else None

    def _from_squares(self, squares: float, size: float) -> float:
        divisor = size - self.corrected
        return self._from_variance(squares / divisor if divisor else math.nan)


@final
@attrs.frozen(kw_only=True)
class VarValue(_Spread):
    """The variance of the values.

    Attributes:
        w: One weight for each value, or None for equal weights.
        corrected: Whether to correct for bias, which without weights divides by n - 1 in place
            of n. A single value then gives NaN.
    """

    def _from_variance(self, variance: float) -> float:
        return variance


@final
@attrs.frozen(kw_only=True)
class StdValue(_Spread):
    """The standard deviation of the values.

    Attributes:
        w: One weight for each value, or None for equal weights.
        corrected: Whether to correct for bias, which without weights divides by n - 1 in place
            of n. A single value then gives NaN.
    """

    def _from_variance(self, variance: float) -> float:
        return math.sqrt(variance)


@final
@attrs.frozen(kw_only=True)
class StandardisedValue(VectorToScalarMeasure):
    """The mean of the values, divided by their standard deviation around that mean.

    An undefined deviation counts as 1. One that is zero, up to rounding, counts as the square
    root of machine epsilon, so the result is always finite.

    Attributes:
        mv: The mean.
        sv: The standard deviation.
    """

    mv: MeanValue = attrs.field(factory=MeanValue, validator=instance(MeanValue), metadata=FPROP)
    sv: StdValue = attrs.field(factory=StdValue, validator=instance(StdValue), metadata=FPROP)

    def __call__(self, values: ArrayLike) -> float:
        mean = self.mv(values)
        return _standardise(mean, self.sv.about(values, mean))

    def from_moments(self, moments: Moments) -> float | None:
        mean, spread = self.mv.from_moments(moments), self.sv.from_moments(moments)
        return None if mean is None or spread is None else _standardise(mean, spread)


def _standardise(mean: float, spread: float) -> float:
    if math.isnan(spread):
        return mean
    return mean / (math.sqrt(EPSILON) if spread <= _ROUNDING * abs(mean) else spread)


def _mean(vector: Floats, weights: ObsWeights | None) -> float:
    return float(vector.sum() / vector.size if weights is None else (vector * weights.shares).sum())


def _vector(values: ArrayLike, weights: ObsWeights | None = None) -> Floats:
    vector = np.asarray(values, dtype=np.float64)
    if vector.ndim != 1 or vector.size == 0:
        raise InputError(f"A measure takes a non-empty vector; got shape {vector.shape}.")
    if weights is not None:
        weights.check_length(vector.size, "values")
    return vector
