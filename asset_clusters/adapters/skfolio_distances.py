"""From the distances that skfolio hands over, back to the correlation behind them.

The distances alone cannot say which formula made them: sqrt((1 - rho) / 2) of one correlation
matrix is sqrt(1 - rho) of another. The distance estimator knows, but skfolio's optimisers do not
pass it on, so it is looked up on the optimiser that is calling. Outside an optimiser the user
states the formula, or else the matrix is tested for the readings that are possible.
"""

import inspect
from collections.abc import Iterator
from itertools import islice
from typing import Literal, TypeAlias, get_args

import attrs
import numpy as np

from asset_clusters.core.arrays import Floats
from asset_clusters.core.errors import InputError
from asset_clusters.core.options import check_choice, check_number
from asset_clusters.data.panel import Panel
from asset_clusters.data.screening import MIN_OBSERVATIONS
from asset_clusters.dependence.estimate import Estimate
from asset_clusters.dependence.ready import from_distance

Formula: TypeAlias = Literal["simple", "absolute", "other"]

_ROUND_OFF = 1e-7  # The distance of a correlation that misses 1 in its last digits.
_SLACK = 1e-6  # The round-off in a correlation that is read back from its distances.
# Gaps can give a correlation matrix a negative eigenvalue. In 2,000 draws of real returns with gaps
# it was never below -0.14 where the other reading was valid.
_FROM_GAPS = 0.25


def read_distances(
    matrix: Panel, formula: Formula | None, n_observations: float | None
) -> list[Estimate]:
    """Each correlation that may lie behind a distance matrix, the usual reading first.

    Distances that come from no correlation give one `ReadyDistance`.
    """
    if formula is not None:
        check_choice("formula", formula, get_args(Formula))
    if n_observations is not None:
        check_number("n_observations", n_observations, MIN_OBSERVATIONS)
    exact = np.where(np.abs(matrix.values) < _ROUND_OFF, 0, matrix.values)
    ready = from_distance(attrs.evolve(matrix, values=exact))
    if formula == "other":
        return [ready]
    halved, rows = ready.correlation, None
    if ready.distance.max() > 1 + _ROUND_OFF:
        readings: dict[Formula, Floats] = {}
    elif source := _fitted_source(matrix.values):
        measured, n_effective, rows = source
        matches = (form for form in _forms(halved, measured) if _agree(*form[1:]))
        readings = {name: ours for name, ours, _ in islice(matches, 1)}
        n_observations = min(filter(None, (n_observations, n_effective)), default=None)
        if rows is not None and n_observations is not None:
            rows = np.minimum(rows, n_observations) if rows.size == len(halved) else None
    elif formula is None:
        readings = _possible_readings(halved)
    else:
        readings = {formula: halved if formula == "simple" else (1 + halved) / 2}
    if formula is not None and formula not in readings:
        raise InputError(
            f"formula={formula!r} did not make these distances, whose formula is "
            f"{next(iter(readings), 'other')!r}. Correct it, or leave it out."
        )
    return [
        Estimate(
            correlation=correlation,
            assets=ready.assets,
            n_observations=n_observations,
            independent_rows=rows,
        )
        for correlation in readings.values()
    ] or [ready]


def _forms(halved: Floats, measured: Floats) -> Iterator[tuple[Formula, Floats, Floats]]:
    """Each formula, its reading of the distances, and what that would equal."""
    yield "simple", halved, measured
    whole = (1 + halved) / 2
    yield "absolute", whole, measured
    # Under `absolute` or `power`, our `Distance` reports the correlation before either.
    yield "absolute", whole, np.abs(measured)
    yield "absolute", whole, measured**2
    yield "absolute", whole, np.maximum(measured, 0)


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


def _possible_readings(halved: Floats) -> dict[Formula, Floats]:
    """The correlations that may lie behind a matrix whose formula is not known.

    The usual reading is taken alone if it is a valid correlation matrix. The absolute formula gives
    such distances only for a few assets that all correlate highly.
    """
    if _has_eigenvalues_above(halved, -_SLACK):
        return {"simple": halved}
    whole = (1 + halved) / 2
    # The sum of a correlation matrix is a variance, which gaps can take only a little below zero.
    is_impossible = halved.sum() < -len(halved) / 2 or (
        not _has_eigenvalues_above(halved, -_FROM_GAPS) and _has_eigenvalues_above(whole, -_SLACK)
    )
    return {"absolute": whole} if is_impossible else {"simple": halved, "absolute": whole}


def _has_eigenvalues_above(correlation: Floats, floor: float) -> bool:
    shifted = correlation.copy()
    np.fill_diagonal(shifted, 1 - floor)
    try:
        np.linalg.cholesky(shifted)  # This tests the eigenvalues without finding any.
    except np.linalg.LinAlgError:
        return False
    return True
