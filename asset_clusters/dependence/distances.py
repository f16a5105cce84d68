"""Distance estimators: from an estimate of dependence to the matrix that gets clustered."""

from abc import abstractmethod
from typing import final

import attrs
import numpy as np

from asset_clusters.core.arrays import Floats, read_only
from asset_clusters.core.component import Component
from asset_clusters.core.jit import kernel
from asset_clusters.core.options import whole
from asset_clusters.dependence.estimate import (
    AbstractCovarianceEstimator,
    AbstractDistanceAlgorithm,
    Estimate,
)
from asset_clusters.registry.names import resolve


@final
@attrs.frozen(kw_only=True)
class SimpleDistance(AbstractDistanceAlgorithm):
    """sqrt((1 - rho^p) / 2) for odd powers p, and sqrt(1 - rho^p) for even ones."""

    def distance(self, estimate: Estimate, power: int) -> Floats:
        rho = estimate.correlation if power == 1 else estimate.correlation**power
        return root_of_complement(rho, 0.5 if power % 2 else 1.0)


@final
@attrs.frozen(kw_only=True)
class CanonicalDistance(AbstractDistanceAlgorithm):
    """The distance that suits the covariance estimator; the simple one for a ready matrix."""

    def distance(self, estimate: Estimate, power: int) -> Floats:
        return SimpleDistance().distance(estimate, power)


def _as_distance_algorithm(alg: AbstractDistanceAlgorithm | str) -> AbstractDistanceAlgorithm:
    return resolve(alg, AbstractDistanceAlgorithm, "distance")


@attrs.frozen(kw_only=True)
class AbstractDistanceEstimator(Component):
    """Turns an estimate of dependence into distances."""

    @abstractmethod
    def distance(self, estimate: Estimate) -> Floats:
        """A new (N, N) matrix: finite, not negative, exactly symmetric, with a zero diagonal."""

    def suited_to(self, ce: AbstractCovarianceEstimator) -> "AbstractDistanceEstimator":
        """This estimator with any canonical choice settled for `ce`."""
        return self


@final
@attrs.frozen(kw_only=True)
class Distance(AbstractDistanceEstimator):
    """The formula `alg`, on the correlation raised to `power` (None means 1)."""

    power: int | None = attrs.field(default=None, validator=attrs.validators.optional(whole(1)))
    alg: AbstractDistanceAlgorithm = attrs.field(
        factory=SimpleDistance, converter=_as_distance_algorithm
    )

    def distance(self, estimate: Estimate) -> Floats:
        return self.alg.distance(estimate, self.power or 1)

    def suited_to(self, ce: AbstractCovarianceEstimator) -> "Distance":
        suited = ce.canonical_distance() if isinstance(self.alg, CanonicalDistance) else None
        return self if suited is None else Distance(power=self.power, alg=suited)


def as_distance_estimator(de: AbstractDistanceEstimator | str) -> AbstractDistanceEstimator:
    """Converter for a field that takes a distance estimator or its registered name."""
    return resolve(de, AbstractDistanceEstimator, "distance estimator")


def root_of_complement(similarity: Floats, scale: float) -> Floats:
    """sqrt(scale * (1 - similarity)), with the radicand clipped to [0, 1], in one pass."""
    distance = np.empty(similarity.shape)
    _root_of_complement(read_only(similarity).reshape(-1), scale, distance.reshape(-1))
    return distance


@kernel()
def _root_of_complement(similarity: Floats, scale: float, distance: Floats) -> None:
    for index in range(similarity.size):
        radicand = scale * (1.0 - similarity[index])
        distance[index] = np.sqrt(0.0 if radicand < 0.0 else (1.0 if radicand > 1.0 else radicand))
