"""Checks on the matrices that code from outside the library hands back.

The built-in parts are spared them, since each check is another pass over N x N cells.
"""

from collections.abc import Callable, Hashable

import attrs
import numpy as np

from asset_clusters.core.arrays import Floats
from asset_clusters.core.errors import InputError, PluginError
from asset_clusters.data.panel import Panel
from asset_clusters.dependence.estimate import AbstractCovarianceEstimator, Estimate
from asset_clusters.dependence.ready import distance_matrix, from_correlation
from asset_clusters.registry.names import describe, is_built_in


def checked_estimate(
    ce: AbstractCovarianceEstimator, returns: Panel, *, as_risk: bool = False
) -> Estimate:
    """What `ce` estimates, with its contract enforced and the returns attached."""
    estimate = ce.estimate_risk(returns) if as_risk else ce.estimate(returns)
    if not isinstance(estimate, Estimate):
        raise PluginError(f"{describe(ce)} returned {type(estimate).__name__}, not an Estimate.")
    if not is_built_in(ce):
        correlation = checked_correlation(ce, estimate.correlation, returns.assets)
        estimate = attrs.evolve(estimate, correlation=correlation, assets=returns.assets)
    return attrs.evolve(estimate, returns=returns) if estimate.returns is None else estimate


def checked_correlation(source: object, matrix: Floats, assets: tuple[Hashable, ...]) -> Floats:
    """The correlation or covariance from `source` as a correlation, cleared of round-off."""
    if is_built_in(source):
        return matrix
    return read_foreign(source, matrix, assets, from_correlation).correlation


def checked_distance(source: object, matrix: Floats, assets: tuple[Hashable, ...]) -> Floats:
    """The distances from `source`, cleared of round-off."""
    if is_built_in(source):
        return matrix
    return read_foreign(source, matrix, assets, distance_matrix)[0]


def read_foreign[T](
    source: object, matrix: object, assets: tuple[Hashable, ...], read: Callable[[Panel], T]
) -> T:
    """Read a matrix as a ready one is read, and blame `source` for any fault in it."""
    size = len(assets)
    if not (
        isinstance(matrix, np.ndarray) and matrix.shape == (size, size) and matrix.dtype.kind == "f"
    ):
        raise PluginError(
            f"{describe(source)} must give a float matrix of shape ({size}, {size}); got "
            f"{getattr(matrix, 'dtype', type(matrix).__name__)} {getattr(matrix, 'shape', '')}."
        )
    if not np.isfinite(matrix).all():
        i, j = np.argwhere(~np.isfinite(matrix))[0].tolist()
        raise PluginError(
            f"{describe(source)} gave {matrix[i, j]} for {assets[i]!r} and {assets[j]!r}. It must "
            "give every pair a finite value, or refuse the data."
        )
    try:
        return read(Panel(values=matrix, assets=assets))
    except InputError as error:
        raise PluginError(f"{describe(source)} gave a faulty matrix. {error}") from None
