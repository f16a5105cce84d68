"""Rebuild nested estimators with observation weights in their tagged fields."""

from collections.abc import Callable, Iterator, Mapping
from types import MappingProxyType
from typing import Any, Final, TypeVar

import attrs
from numpy.typing import ArrayLike

from asset_clusters.core.component import Component
from asset_clusters.core.errors import InputError
from asset_clusters.core.weights import ObsWeights, optional_weights

_T = TypeVar("_T")

FPROP: Final[Mapping[str, bool]] = MappingProxyType({"fprop": True})
"""Field metadata: `factory` rebuilds the part, or the tuple or list of parts, in this field."""

WPROP: Final[Mapping[str, bool]] = MappingProxyType({"wprop": True})
"""Field metadata: `factory` writes the weights into this field."""


def factory(obj: _T, weights: ObsWeights | ArrayLike | None = None) -> _T:
    """A copy of any attrs object with `weights` in every field that asks for them.

    A field tagged `WPROP` is overwritten, a field tagged `FPROP` is rebuilt in turn, and all
    others are kept. Without `weights`, weight fields keep their values.
    """
    new = optional_weights(weights)
    if new is None:
        return map_weights(obj, lambda old: old)
    for part in _parts(obj):
        if isinstance(part, Component) and part.reads_observations and not _tagged_fields(part):
            raise InputError(
                f"{type(part).__name__} cannot use observation weights: it has no field tagged "
                "WPROP or FPROP. Drop the weights, or choose an estimator that takes them."
            )
    return map_weights(obj, lambda _: new)


def map_weights(obj: _T, change: Callable[[ObsWeights | None], ObsWeights | None]) -> _T:
    """A copy of `obj` in which `change` has been applied to every weight field."""
    part: Any = obj
    if type(part) in (tuple, list):
        part = type(part)(map_weights(item, change) for item in part)
    elif fields := _tagged_fields(part):
        changes = {
            field.alias: change(getattr(part, field.name))
            if field.metadata.get("wprop")
            else map_weights(getattr(part, field.name), change)
            for field in fields
        }
        part = attrs.evolve(part, **changes)
    rebuilt: _T = part
    return rebuilt


def held_weights(obj: object) -> list[ObsWeights]:
    """The weights that are set in the fields which `factory` reaches."""
    return [
        weights
        for part in _parts(obj)
        for field in _tagged_fields(part)
        if field.metadata.get("wprop") and (weights := getattr(part, field.name)) is not None
    ]


def _parts(obj: object) -> Iterator[object]:
    yield obj
    if isinstance(obj, tuple | list):
        for item in obj:
            yield from _parts(item)
    for field in _tagged_fields(obj):
        if field.metadata.get("fprop"):
            yield from _parts(getattr(obj, field.name))


def _tagged_fields(obj: object) -> "list[attrs.Attribute[object]]":
    kind = type(obj)
    fields = attrs.fields(kind) if attrs.has(kind) else ()
    return [field for field in fields if field.metadata.get("fprop") or field.metadata.get("wprop")]
