"""What skfolio's optimisers know and do not pass on, read from the calls that are under way."""

import inspect
from collections.abc import Hashable, Iterator, Mapping
from typing import Any


def skfolio_calls() -> Iterator[Mapping[str, Any]]:
    """The local variables of each skfolio function that led here, innermost first."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if frame.f_globals.get("__name__", "").startswith("skfolio."):
            yield frame.f_locals


def optimiser_columns() -> list[Hashable] | None:
    """The columns of the table that the nearest optimiser was given, if it names them."""
    optimiser = None
    for call in skfolio_calls():
        if optimiser is None and hasattr(call.get("self"), "distance_estimator_"):
            optimiser = call["self"]
        is_its_call = optimiser is not None and call.get("self") is optimiser
        if is_its_call and hasattr(call.get("X"), "columns"):
            return list(call["X"].columns)
    return None
