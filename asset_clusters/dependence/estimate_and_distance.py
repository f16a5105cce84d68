"""From returns or a ready matrix to an estimate of dependence, and from that to distances."""

from collections.abc import Callable
from typing import NamedTuple

import attrs

from asset_clusters.core.arrays import Floats
from asset_clusters.core.component import Component
from asset_clusters.core.errors import InputError
from asset_clusters.core.factory import held_weights
from asset_clusters.data.gate import Observations, check_for_fit
from asset_clusters.data.panel import Panel
from asset_clusters.data.tables import Table
from asset_clusters.dependence.cleaning.processing import MatrixProcessing, ProcessedCovariance
from asset_clusters.dependence.contracts import checked_distance, checked_estimate
from asset_clusters.dependence.deferred import DeferredCorrelation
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
_PEARSON = (ProcessedCovariance(), Covariance())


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
        returns: (n_observations, n_assets) with NaN for gaps, or a `ReadyMatrix`.
        axis: 1 if observations are columns.

    Returns:
        The (N, N) correlation matrix and the (N, N) distance matrix.

    Raises:
        InputError: If the returns cannot be used, or a ready matrix would leave a setting unused.

    Example:
        >>> import asset_clusters as ac
        >>> returns = ac.simulate_market((10, 8, 7)).returns
        >>> correlation, distance = ac.cor_and_dist("distance", "spearman", returns)
        >>> distance.shape
        (25, 25)
    """
    estimate, to_distance, *_ = measure_dependence(
        as_distance_estimator(de), as_covariance_estimator(ce), returns, axis
    )
    return estimate.correlation, to_distance(estimate)


class Dependence(NamedTuple):
    """An estimate, the way from it to distances, and the checked rows behind it, if any."""

    estimate: Estimate
    to_distance: Callable[[Estimate], Floats]
    observations: Observations | None = None
    is_pearson: bool = True

    def shown_correlation(self) -> DeferredCorrelation:
        """Pearson's correlation, as users would compute it; of a ready matrix, that matrix."""
        source = None if self.is_pearson else self.observations
        return DeferredCorrelation(source or self.estimate.correlation)


def measure_dependence(
    de: AbstractDistanceEstimator,
    ce: AbstractCovarianceEstimator,
    data: Table | Estimate,
    axis: int,
    measure: Callable[[AbstractCovarianceEstimator, Panel], Estimate] = checked_estimate,
) -> Dependence:
    """Apply `measure` to returns, or take a ready matrix in its place.

    This is the one place that tells returns, a ready correlation and ready distances apart.
    """
    observations = None
    if not isinstance(data, Estimate):
        (de, ce), panel = check_for_fit((de, ce), data, axis)
        estimate, de = measure(ce, panel), de.suited_to(ce)
        observations = Observations(panel, next(iter(held_weights(ce)), None))
    elif axis != 0:
        raise InputError(f"axis={axis!r} means nothing for a ready matrix. Leave it out.")
    elif isinstance(data, ReadyDistance):
        ready = _from_ready_distance(de, ce, data.distance)
        return Dependence(data, lambda _: ready)
    else:
        estimate = data
        for steps in _cleaning_after_measure(ce):
            estimate = steps.apply(estimate)

    def to_distance(source: Estimate) -> Floats:
        return checked_distance(de, de.distance(source), source.assets)

    is_pearson = measure is checked_estimate and ce in _PEARSON
    return Dependence(estimate, to_distance, observations, is_pearson)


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
