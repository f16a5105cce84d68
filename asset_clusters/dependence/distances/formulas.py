"""Distance estimators: from an estimate of dependence to the matrix that gets clustered."""

from abc import abstractmethod
from typing import ClassVar, Self, cast, final, get_args

import attrs
import numpy as np

from asset_clusters.core.arrays import EPSILON, Floats, read_only
from asset_clusters.core.component import Component
from asset_clusters.core.factory import FPROP, held_weights, map_weights
from asset_clusters.core.options import choice, whole
from asset_clusters.dependence.contracts import checked_distance
from asset_clusters.dependence.distances.profiles import Metric, profile_distances
from asset_clusters.dependence.estimate import (
    AbstractCovarianceEstimator,
    AbstractDistanceAlgorithm,
    Estimate,
)
from asset_clusters.registry.names import class_named, resolve
from asset_clusters.runtime.jit import kernel
from asset_clusters.runtime.threads import map_row_blocks

LEAST_DEPENDENCE = EPSILON**0.5
"""The least dependence whose logarithm is taken, since that of 0 is infinite."""


@final
@attrs.frozen(kw_only=True)
class SimpleDistance(AbstractDistanceAlgorithm):
    """The usual distance between assets with correlation rho, sqrt((1 - rho) / 2).

    Under a power p it is sqrt((1 - rho^p) / 2) if p is odd, and sqrt(1 - rho^p) if p is even.
    """

    def distance(self, estimate: Estimate, power: int) -> Floats:
        return root_of_complement(_raised(estimate.correlation, power), 0.5 if power % 2 else 1.0)


@final
@attrs.frozen(kw_only=True)
class SimpleAbsoluteDistance(AbstractDistanceAlgorithm):
    """The distance sqrt(1 - |rho|^p) under a power p, which puts an asset next to its hedge."""

    ignores_sign: ClassVar[bool] = True

    def distance(self, estimate: Estimate, power: int) -> Floats:
        return root_of_complement(_raised(np.abs(estimate.correlation), power), 1.0)


@final
@attrs.frozen(kw_only=True)
class CorrelationDistance(AbstractDistanceAlgorithm):
    """The distance sqrt(1 - rho^p) under a power p, capped at 1. It suits a rho of 0 or more."""

    def distance(self, estimate: Estimate, power: int) -> Floats:
        return root_of_complement(_raised(estimate.correlation, power), 1.0)


@final
@attrs.frozen(kw_only=True)
class LogDistance(AbstractDistanceAlgorithm):
    """The distance -p ln |rho| under a power p. To keep it finite, |rho| is 1.5e-8 at least."""

    ignores_sign: ClassVar[bool] = True

    def distance(self, estimate: Estimate, power: int) -> Floats:
        distance = np.abs(estimate.correlation)
        np.log(np.clip(distance, LEAST_DEPENDENCE, 1, out=distance), out=distance)
        np.abs(distance, out=distance)  # Negating would leave -0.0 on the diagonal.
        distance *= power
        return distance


@final
@attrs.frozen(kw_only=True)
class CanonicalDistance(AbstractDistanceAlgorithm):
    """The distance that suits the covariance estimator; the simple one for a ready matrix.

    Mutual information takes the variation of information, lower-tail dependence the log distance,
    distance correlation the correlation distance, and all others the simple one.
    """

    def distance(self, estimate: Estimate, power: int) -> Floats:
        return SimpleDistance().distance(estimate, power)


@attrs.frozen(kw_only=True)
class AbstractDistanceEstimator(Component):
    """Turns an estimate of dependence into distances."""

    @abstractmethod
    def distance(self, estimate: Estimate) -> Floats:
        """Compute the distances.

        Args:
            estimate: The correlation, with the returns behind it unless it came ready.

        Returns:
            A new (N, N) matrix: finite, not negative, exactly symmetric, with a zero diagonal.
        """

    @property
    def ignores_sign(self) -> bool:
        """Whether a correlation of -1 brings two assets as close as a correlation of 1."""
        return False

    def suited_to(self, ce: AbstractCovarianceEstimator) -> AbstractDistanceEstimator:
        """Adapt to the covariance estimator whose estimate will be passed to `distance`.

        Args:
            ce: The covariance estimator.

        Returns:
            This estimator, or a copy in which `CanonicalDistance` has given way to the formula that
            suits `ce`.
        """
        return self


def _as_distance_algorithm(alg: AbstractDistanceAlgorithm | str) -> AbstractDistanceAlgorithm:
    return resolve(alg, AbstractDistanceAlgorithm, "distance")


@attrs.frozen(kw_only=True)
class _AbstractFormulaDistance(AbstractDistanceEstimator):
    power: int | None = attrs.field(default=None, validator=attrs.validators.optional(whole(1)))
    alg: AbstractDistanceAlgorithm = attrs.field(
        factory=SimpleDistance, converter=_as_distance_algorithm, metadata=FPROP
    )

    @property
    def ignores_sign(self) -> bool:
        return self.alg.ignores_sign or (self.power or 1) % 2 == 0

    def suited_to(self, ce: AbstractCovarianceEstimator) -> Self:
        suited = ce.canonical_distance() if isinstance(self.alg, CanonicalDistance) else None
        # A formula that reads the returns follows the weights of `ce` unless it has its own.
        alg = map_weights(suited or self.alg, lambda own: own or next(iter(held_weights(ce)), None))
        return self if alg is self.alg else attrs.evolve(self, alg=alg)

    def _formula(self, estimate: Estimate) -> Floats:
        distance = self.alg.distance(estimate, self.power or 1)
        return checked_distance(self.alg, distance, estimate.assets)


@final
@attrs.frozen(kw_only=True)
class Distance(_AbstractFormulaDistance):
    """Turns each pair's correlation into a distance, by a formula.

    Attributes:
        power: A whole number to which the correlation is raised. None means 1.
        alg: The formula, or its name.

    Example:
        >>> import asset_clusters as ac
        >>> hedged = ac.from_correlation([[1, -1], [-1, 1]])
        >>> ac.Distance(alg="absolute").distance(hedged).tolist()
        [[0.0, 0.0], [0.0, 0.0]]
    """

    def distance(self, estimate: Estimate) -> Floats:
        return self._formula(estimate)


@final
@attrs.frozen(kw_only=True)
class DistanceDistance(_AbstractFormulaDistance):
    """The distance between two assets' columns in the matrix that `Distance` would give.

    Two assets are then close when they are equally far from all the others (López de Prado, 2016).
    The values can exceed 1.

    Attributes:
        power: A whole number to which the correlation is raised. None means 1.
        alg: The formula, or its name.
        metric: How two columns are compared: "euclidean", "cityblock" or "chebyshev".
    """

    metric: Metric = attrs.field(default="euclidean", validator=choice(*get_args(Metric)))

    def distance(self, estimate: Estimate) -> Floats:
        return profile_distances(self._formula(estimate), self.metric)


def as_distance_estimator(
    de: AbstractDistanceEstimator | AbstractDistanceAlgorithm | str,
) -> AbstractDistanceEstimator:
    """Converter for a field that takes a distance estimator, a bare formula, or either's name."""
    bases = (AbstractDistanceEstimator, AbstractDistanceAlgorithm)
    named = class_named(de, bases, "distance") if isinstance(de, str) else type(de)
    if issubclass(named, AbstractDistanceAlgorithm):
        return Distance(alg=cast("AbstractDistanceAlgorithm | str", de))
    return resolve(
        cast("AbstractDistanceEstimator | str", de), AbstractDistanceEstimator, "distance estimator"
    )


def _raised(similarity: Floats, power: int) -> Floats:
    return similarity if power == 1 else similarity**power


def root_of_complement(similarity: Floats, scale: float) -> Floats:
    """sqrt(scale * (1 - similarity)), with the radicand clipped to [0, 1], in one pass."""
    distance = np.empty(similarity.shape)
    source = read_only(similarity)
    map_row_blocks(
        lambda rows: _root_of_complement(
            source[rows].reshape(-1), scale, distance[rows].reshape(-1)
        ),
        distance.shape,
    )
    return distance


@kernel()
def _root_of_complement(similarity: Floats, scale: float, distance: Floats) -> None:
    for index in range(similarity.size):
        radicand = scale * (1.0 - similarity[index])
        distance[index] = np.sqrt(0.0 if radicand < 0.0 else (1.0 if radicand > 1.0 else radicand))
