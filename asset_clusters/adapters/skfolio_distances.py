"""From the distances that skfolio hands over, back to the correlation behind them.

The values alone cannot say which formula made them: sqrt((1 - rho) / 2) of one correlation matrix
is sqrt(1 - rho) of another. The distance estimator knows, but skfolio's optimisers do not pass it
on, so it is looked up on the optimiser that is calling. Outside an optimiser it is known for the
distances of our `Distance`. For any others the user states it, or their last digits show it, or
else the matrix is tested for the readings that are possible.
"""

import weakref
from collections.abc import Iterator
from itertools import islice
from typing import Literal, NamedTuple, TypeAlias, get_args

import attrs
import numpy as np

from asset_clusters.adapters.distance_digits import formula_from_digits
from asset_clusters.adapters.skfolio_callers import skfolio_calls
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
# Absolute distances pass for simple ones only if the assets follow one factor about equally, and
# the more risk of their own they have, the less real assets do. In the five panels that chose this
# limit, N (1 - mean rho) of such assets was at most 26, and in the six others at most 29.
_MOST_OWN_RISK = 50
# Funds that track one index do follow it equally, however many they are.
_LIKE_ONE_INDEX = 0.8

HOW_TO_STATE = (
    "State formula='simple' for sqrt((1 - rho) / 2), as from PearsonDistance(); "
    "formula='absolute' for sqrt(1 - rho), as from an absolute, squared or distance correlation; "
    "or formula='other' to take the distances as they are."
)


class _Source(NamedTuple):
    """What a distance estimator measured, and on how many effective rows, if that is known."""

    codependence: Floats
    n_observations: float | None = None
    independent_rows: Floats | None = None


_remembered: dict[int, tuple[weakref.ref[Floats], _Source]] = {}


def remember(distance: Floats, codependence: Floats) -> None:
    """Keep what lies behind a distance matrix, for as long as that matrix exists."""
    key = id(distance)
    reference = weakref.ref(distance, lambda _: _remembered.pop(key, None))
    _remembered[key] = reference, _Source(codependence)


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
        readings = _possible_readings(halved, formula_from_digits(matrix.values))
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


def _agree(first: Floats, second: Floats, slack: float = _SLACK) -> bool:
    return bool(np.abs(first - second).max() <= slack)


def _fitted_source(distance: Floats) -> _Source | None:
    """The source of these distances, for the assets that can be held, if it is known."""
    for made, source in _known_sources():
        held = np.flatnonzero(~np.isnan(np.diagonal(made)))
        if held.size != len(distance) or not _agree(made[held[0], held], distance[0], _ROUND_OFF):
            continue
        cells = ... if held.size == len(made) else np.ix_(held, held)
        # skfolio's `HierarchicalSeriation` evens out the round-off before it passes a matrix on.
        if np.array_equal(made[cells], distance) or _agree(made[cells], distance, _ROUND_OFF):
            return source._replace(codependence=source.codependence[cells])
    return None


def _known_sources() -> Iterator[tuple[Floats, _Source]]:
    """The distances of each calling optimiser, and then those that our `Distance` has made."""
    for call in skfolio_calls():
        fitted = getattr(call.get("self"), "distance_estimator_", None)
        if fitted is not None and hasattr(fitted, "distance_"):
            source = _Source(
                np.asarray(fitted.codependence_),
                getattr(fitted, "n_observations_", None),
                getattr(fitted, "independent_rows_", None),
            )
            yield np.asarray(fitted.distance_), source
    # The copy is safe from other threads, and the latest matrix is the likeliest.
    for reference, source in reversed(_remembered.copy().values()):
        if (made := reference()) is not None:
            yield made, source


def _possible_readings(halved: Floats, by_digits: Formula | None) -> dict[Formula, Floats]:
    """The correlations that may lie behind a matrix whose formula is not known.

    Every simple matrix is also a valid absolute one, so the simple reading is taken alone only
    where the digits rule out the other, or no real assets would give it.
    """
    if by_digits == "simple":
        return {"simple": halved}
    whole = (1 + halved) / 2
    if _has_eigenvalues_above(halved, -_SLACK):
        mean = whole.mean()
        if mean < _LIKE_ONE_INDEX and len(whole) * (1 - mean) > _MOST_OWN_RISK:
            return {"simple": halved}
    elif by_digits == "absolute":
        return {"absolute": whole}
    # The sum of a correlation matrix is a variance, which gaps can take only a little below zero.
    elif halved.sum() < -len(halved) / 2 or (
        not _has_eigenvalues_above(halved, -_FROM_GAPS) and _has_eigenvalues_above(whole, -_SLACK)
    ):
        raise InputError(
            "These are not the usual distances of a correlation, and the matrix cannot show what "
            f"they are. {HOW_TO_STATE}"
        )
    return {"simple": halved, "absolute": whole}


def _has_eigenvalues_above(correlation: Floats, floor: float) -> bool:
    shifted = correlation.copy()
    np.fill_diagonal(shifted, 1 - floor)
    try:
        np.linalg.cholesky(shifted)  # This tests the eigenvalues without finding any.
    except np.linalg.LinAlgError:
        return False
    return True
