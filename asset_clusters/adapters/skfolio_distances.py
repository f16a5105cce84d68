"""From the distances that skfolio hands over, back to the correlation behind them.

The distances alone cannot say which formula made them: sqrt((1 - rho) / 2) of one correlation
matrix is sqrt(1 - rho) of another. The distance estimator knows, but skfolio's optimisers do not
pass it on, so it is looked up on the optimiser that is calling.
"""

import inspect
from collections.abc import Iterator
from contextlib import suppress

import attrs
import numpy as np

from asset_clusters.core.arrays import Floats
from asset_clusters.core.errors import InputError
from asset_clusters.core.options import check_number
from asset_clusters.data.panel import Panel
from asset_clusters.data.screening import MIN_OBSERVATIONS
from asset_clusters.dependence.estimate import Estimate
from asset_clusters.dependence.ready import from_distance

_ROUND_OFF = 1e-7  # The distance of a correlation that misses 1 in its last digits.
_SLACK = 1e-6  # The round-off in a correlation that is read back from its distances.


def read_distances(matrix: Panel, n_observations: float | None = None) -> Estimate:
    """The correlation behind a distance matrix, or a `ReadyDistance` if there is none."""
    if n_observations is not None:
        check_number("n_observations", n_observations, MIN_OBSERVATIONS)
    exact = np.where(np.abs(matrix.values) < _ROUND_OFF, 0, matrix.values)
    ready = from_distance(attrs.evolve(matrix, values=exact))
    if ready.distance.max() > 1 + _ROUND_OFF:
        return ready
    halved, source = ready.correlation, _fitted_source(matrix.values)
    rows = None
    if source is None:
        correlation = _only_reading(halved)
    else:
        measured, n_effective, rows = source
        matches = (ours for ours, theirs in _forms(halved, measured) if _agree(ours, theirs))
        if (match := next(matches, None)) is None:
            return ready
        correlation = match
        n_observations = min(filter(None, (n_observations, n_effective)), default=None)
        if rows is not None and n_observations is not None:
            rows = np.minimum(rows, n_observations) if rows.size == len(halved) else None
    return Estimate(
        correlation=correlation,
        assets=ready.assets,
        n_observations=n_observations,
        independent_rows=rows,
    )


def _forms(halved: Floats, measured: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Each reading of the distances, beside what it would equal. The usual one comes first."""
    yield halved, measured
    whole = (1 + halved) / 2
    yield whole, measured
    # Under `absolute` or `power`, our `Distance` reports the correlation before either.
    yield whole, np.abs(measured)
    yield whole, measured**2
    yield whole, np.maximum(measured, 0)


def _agree(first: Floats, second: Floats) -> bool:
    return bool(np.abs(first - second).max() <= _SLACK)


def _fitted_source(distance: Floats) -> tuple[Floats, float | None, Floats | None] | None:
    """The codependence and effective rows of the caller's estimator that gave these distances."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if not frame.f_globals.get("__name__", "").startswith("skfolio."):
            continue
        source = getattr(frame.f_locals.get("self"), "distance_estimator_", None)
        if source is None or not hasattr(source, "distance_"):
            continue
        held = np.flatnonzero(~np.isnan(np.diagonal(source.distance_)))
        cells = ... if held.size == len(source.distance_) else np.ix_(held, held)
        if np.array_equal(np.asarray(source.distance_)[cells], distance):
            return (
                np.asarray(source.codependence_)[cells],
                getattr(source, "n_observations_", None),
                getattr(source, "independent_rows_", None),
            )
    return None


def _only_reading(halved: Floats) -> Floats:
    """For a bare matrix: the usual formula if it gives a valid correlation, or else the other."""
    shifted = halved.copy()
    np.fill_diagonal(shifted, 1 + _SLACK)
    with suppress(np.linalg.LinAlgError):
        np.linalg.cholesky(shifted)  # This tests for a negative eigenvalue without finding any.
        return halved
    # The sum of a correlation matrix is a variance, which gaps can take only a little below zero.
    if halved.sum() < -len(halved) / 2:
        return (1 + halved) / 2
    raise InputError(
        "Cannot tell whether these distances are sqrt((1 - rho) / 2) or sqrt(1 - rho). Fit this "
        "inside the skfolio optimiser, whose distance estimator says which, or pass the "
        "correlation to find_clusters by way of from_correlation."
    )
