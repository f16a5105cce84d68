"""What a rule accepts as its measure: a measure, its name, a function or a number."""

from abc import ABCMeta
from collections.abc import Callable
from numbers import Real
from typing import TypeAlias, cast

from asset_clusters.core.arrays import Floats
from asset_clusters.core.errors import PluginError
from asset_clusters.registry.names import describe, resolve
from asset_clusters.selection.reductions import VectorToScalarMeasure

Reduction: TypeAlias = VectorToScalarMeasure | Callable[[Floats], float] | float


def as_reduction(alg: Reduction | str) -> Reduction:
    """Converter for a rule's measure field."""
    if isinstance(alg, int | float) or (callable(alg) and type(alg) not in (type, ABCMeta)):
        return alg
    return resolve(cast(str, alg), VectorToScalarMeasure, "measure")


def reduce_vector(alg: Reduction, values: Floats) -> float:
    """Apply a measure or function to a vector. A number stands for itself."""
    result: object = alg(values) if callable(alg) else alg
    if not isinstance(result, Real):
        raise PluginError(f"The measure {describe(alg)} returned {result!r}, not a number.")
    return float(result)
