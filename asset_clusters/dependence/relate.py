"""Run a covariance and a distance estimator in turn."""

import attrs

from asset_clusters.core.arrays import Floats
from asset_clusters.core.errors import InputError
from asset_clusters.data.gate import check_for_fit
from asset_clusters.data.tables import Table
from asset_clusters.dependence.contracts import checked_distance, checked_estimate
from asset_clusters.dependence.distances.formulas import (
    AbstractDistanceEstimator,
    as_distance_estimator,
)
from asset_clusters.dependence.estimate import (
    AbstractCovarianceEstimator,
    AbstractDistanceAlgorithm,
    Estimate,
    as_covariance_estimator,
)


def cor_and_dist(
    de: AbstractDistanceEstimator | AbstractDistanceAlgorithm | str,
    ce: AbstractCovarianceEstimator | str,
    returns: Table | Estimate,
    *,
    axis: int = 0,
) -> tuple[Floats, Floats]:
    """The (N, N) correlation matrix that `ce` estimates, and the distances that `de` derives."""
    estimate, distance = relate(
        as_distance_estimator(de), as_covariance_estimator(ce), returns, axis
    )
    return estimate.correlation, distance


def relate(
    de: AbstractDistanceEstimator,
    ce: AbstractCovarianceEstimator,
    data: Table | Estimate,
    axis: int,
) -> tuple[Estimate, Floats]:
    """The estimate, without its returns so that their memory is freed, and the distances."""
    if not isinstance(data, Estimate):
        (de, ce), panel = check_for_fit((de, ce), data, axis)
        estimate, de = checked_estimate(ce, panel), de.suited_to(ce)
    elif axis != 0:
        raise InputError(f"axis={axis!r} means nothing for a ready matrix. Leave it out.")
    else:
        estimate = ce.adopt(data)
    distance = de.distance(estimate) if estimate.distance is None else de.adopt(estimate.distance)
    return attrs.evolve(estimate, returns=None), checked_distance(de, distance, estimate.assets)
