"""Run a covariance and a distance estimator in turn."""

import attrs

from asset_clusters.core.arrays import Floats
from asset_clusters.core.component import Component
from asset_clusters.core.errors import InputError
from asset_clusters.core.factory import held_weights
from asset_clusters.data.gate import check_for_fit
from asset_clusters.data.tables import Table
from asset_clusters.dependence.cleaning.processing import MatrixProcessing, ProcessedCovariance
from asset_clusters.dependence.contracts import checked_distance, checked_estimate
from asset_clusters.dependence.distances.formulas import (
    AbstractDistanceEstimator,
    CanonicalDistance,
    Distance,
    DistanceDistance,
    SimpleDistance,
    as_distance_estimator,
)
from asset_clusters.dependence.distances.loading import LoadingDistance
from asset_clusters.dependence.distances.profiles import profile_distances
from asset_clusters.dependence.estimate import (
    AbstractCovarianceEstimator,
    AbstractDistanceAlgorithm,
    Estimate,
    as_covariance_estimator,
    needs_returns,
)
from asset_clusters.dependence.measures.covariance import Covariance, GeneralCovariance
from asset_clusters.dependence.measures.robust import RobustCovariance
from asset_clusters.dependence.ready import ReadyDistance

# The steps that the standard estimators come with. A ready matrix takes their place, so that it
# works with those estimators as they are. Any other step was chosen, and must not go unused.
_PLAIN_STEPS = (
    Covariance(),
    GeneralCovariance(),
    RobustCovariance(),
    SimpleDistance(),
    CanonicalDistance(),
    LoadingDistance(),
)


def cor_and_dist(
    de: AbstractDistanceEstimator | AbstractDistanceAlgorithm | str,
    ce: AbstractCovarianceEstimator | str,
    returns: Table | Estimate,
    *,
    axis: int = 0,
) -> tuple[Floats, Floats]:
    """Measure the dependence between assets, and derive their distances.

    Args:
        de: The distance estimator, a bare formula, or the name of either.
        ce: The covariance estimator or its name.
        returns: (n_observations, n_assets) with NaN for gaps, or a ready matrix from
            `from_correlation` and its kin.
        axis: 1 if observations are columns.

    Returns:
        The (N, N) correlation matrix and the (N, N) distance matrix.

    Raises:
        InputError: If the returns cannot be used, or a ready matrix would leave a setting unused.
    """
    estimate, distance = estimate_and_distance(
        as_distance_estimator(de), as_covariance_estimator(ce), returns, axis
    )
    return estimate.correlation, distance


def estimate_and_distance(
    de: AbstractDistanceEstimator,
    ce: AbstractCovarianceEstimator,
    data: Table | Estimate,
    axis: int,
) -> tuple[Estimate, Floats]:
    """The estimate, without its returns so that their memory is freed, and the distances.

    This is the one place that tells returns, a ready correlation and ready distances apart.
    """
    if not isinstance(data, Estimate):
        (de, ce), panel = check_for_fit((de, ce), data, axis)
        estimate, de = checked_estimate(ce, panel), de.suited_to(ce)
    elif axis != 0:
        raise InputError(f"axis={axis!r} means nothing for a ready matrix. Leave it out.")
    elif isinstance(data, ReadyDistance):
        return data, _from_ready_distance(de, ce, data.distance)
    else:
        estimate = data
        for steps in _cleaning_after_measure(ce):
            estimate = steps.apply(estimate)
    distance = checked_distance(de, de.distance(estimate), estimate.assets)
    return attrs.evolve(estimate, returns=None), distance


def unused_measure(ce: AbstractCovarianceEstimator) -> str | None:
    """The measure in `ce`, or the setting of it, that a ready matrix would leave unused."""
    return unused_measure(ce.ce) if isinstance(ce, ProcessedCovariance) else _unused_setting(ce)


def _cleaning_after_measure(ce: AbstractCovarianceEstimator) -> list[MatrixProcessing]:
    """The steps of `ce` that remain, in order, once a ready matrix replaces its measure."""
    if held_weights(ce):
        raise InputError(
            "Observation weights cannot apply to a ready matrix. Pass the returns, or drop the "
            "weights."
        )
    if unused := unused_measure(ce):
        raise needs_returns(unused)
    return [*_cleaning_after_measure(ce.ce), ce.mp] if isinstance(ce, ProcessedCovariance) else []


def _from_ready_distance(
    de: AbstractDistanceEstimator, ce: AbstractCovarianceEstimator, distance: Floats
) -> Floats:
    cleaning = _cleaning_after_measure(ce)
    unused = next((f"MatrixProcessing.{n}" for mp in cleaning for n in mp.chosen_steps()), None)
    if not isinstance(de, Distance | DistanceDistance):
        unused = unused or _unused_setting(de)
    elif de.power in (None, 1):
        unused = unused or _unused_setting(de.alg)
    else:
        unused = f"power={de.power}"
    if unused:
        raise InputError(
            f"{unused} works on correlations, so it cannot apply to a ready distance matrix. Pass "
            "the returns or their correlation, or leave it out."
        )
    return profile_distances(distance, de.metric) if isinstance(de, DistanceDistance) else distance


def _unused_setting(step: Component) -> str | None:
    """What is lost if a ready matrix takes the place of a step; None for a plain step."""
    plain = next((plain for plain in _PLAIN_STEPS if type(plain) is type(step)), None)
    if plain is None:
        return type(step).__name__
    for field in attrs.fields(type(step)):
        if (value := getattr(step, field.name)) != getattr(plain, field.name):
            if isinstance(value, Component):
                return _unused_setting(value)
            return f"{type(step).__name__}.{field.name}={value!r}"
    return None
