"""Run a covariance and a distance estimator in turn."""

import attrs
import numpy as np

from asset_clusters.core.arrays import Floats
from asset_clusters.core.errors import InputError, PluginError
from asset_clusters.core.screening import as_returns
from asset_clusters.core.tables import Table
from asset_clusters.dependence.distances import AbstractDistanceEstimator, as_distance_estimator
from asset_clusters.dependence.estimate import (
    AbstractCovarianceEstimator,
    Estimate,
    as_covariance_estimator,
)
from asset_clusters.registry.names import describe


def cor_and_dist(
    de: AbstractDistanceEstimator | str,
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
        returns = as_returns(data, axis)
        estimate, de = ce.estimate(returns), de.suited_to(ce)
        _check_matrix(ce, getattr(estimate, "correlation", None), returns.n_assets)
        if estimate.returns is None:
            estimate = attrs.evolve(estimate, returns=returns)
    elif axis != 0:
        raise InputError(f"axis={axis!r} means nothing for a ready matrix. Leave it out.")
    else:
        estimate = ce.adopt(data)
    distance = de.distance(estimate) if estimate.distance is None else estimate.distance
    _check_matrix(de, distance, len(estimate.assets))
    return attrs.evolve(estimate, returns=None), distance


def _check_matrix(source: object, matrix: object, n_assets: int) -> None:
    if not (
        isinstance(matrix, np.ndarray)
        and matrix.shape == (n_assets, n_assets)
        and matrix.dtype == np.float64
    ):
        raise PluginError(
            f"{describe(source)} must give a float64 matrix of shape ({n_assets}, {n_assets}); got "
            f"{getattr(matrix, 'dtype', type(matrix).__name__)} {getattr(matrix, 'shape', '')}."
        )
