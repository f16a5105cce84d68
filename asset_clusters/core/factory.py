"""The tags that say where observation weights go, and the functions that follow those tags."""

import copy
import dataclasses
from collections import deque
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from functools import lru_cache
from types import MappingProxyType
from typing import Any, Final, NamedTuple

import attrs

from asset_clusters.core.weights import ObsWeights

FPROP: Final[Mapping[str, bool]] = MappingProxyType({"fprop": True})
"""Field metadata: `factory` rebuilds the part, or the container of parts, in this field."""

WPROP: Final[Mapping[str, bool]] = MappingProxyType({"wprop": True})
"""Field metadata: `factory` writes the weights into this field."""

_COLLECTIONS = (tuple, list, set, frozenset, deque)


class TaggedField(NamedTuple):
    """A field's attribute `name`, its `argument` in the constructor, and which tag it has."""

    name: str
    argument: str
    holds_weights: bool


def map_weights[T](obj: T, change: Callable[[ObsWeights | None], ObsWeights | None]) -> T:
    """A copy of `obj` in which `change` has been applied to every weight field."""
    part: Any = obj
    if fields := tagged_fields(part):
        changes = {
            argument: change(getattr(part, name))
            if holds_weights
            else map_weights(getattr(part, name), change)
            for name, argument, holds_weights in fields
        }
        replace: Any = attrs.evolve if attrs.has(type(part)) else dataclasses.replace
        part = replace(part, **changes)
    elif isinstance(part, Mapping) and not attrs.has(type(part)):  # `OncResult` is both.
        items = {key: map_weights(item, change) for key, item in part.items()}
        if isinstance(part, MutableMapping):
            part = copy.copy(part)
            part.update(items)
        else:
            part = type(part)(items)  # type: ignore[call-arg]
    elif isinstance(part, _COLLECTIONS):
        build = getattr(part, "_make", type(part))  # A NamedTuple is built by `_make`.
        part = build([map_weights(item, change) for item in part])
    rebuilt: T = part
    return rebuilt


def held_weights(obj: object) -> list[ObsWeights]:
    """The weights that are set in the fields which `factory` reaches."""
    return [
        weights
        for part in reached_parts(obj)
        for field in tagged_fields(part)
        if field.holds_weights and (weights := getattr(part, field.name)) is not None
    ]


def reached_parts(obj: object) -> Iterator[object]:
    """`obj`, and everything inside it that `factory` rebuilds."""
    pending = [obj]
    while pending:
        yield (part := pending.pop())
        if fields := tagged_fields(part):
            pending += [getattr(part, field.name) for field in fields if not field.holds_weights]
        elif isinstance(part, _COLLECTIONS):
            pending += part
        elif isinstance(part, Mapping):
            pending += part.values()


def tagged_fields(obj: object) -> tuple[TaggedField, ...]:
    """The tagged fields of an attrs object or dataclass; all fields of a dataclass with no tags."""
    kind: type = type(obj)
    return _tagged_fields(kind)


@lru_cache(maxsize=512)
def _tagged_fields(kind: type) -> tuple[TaggedField, ...]:
    fields: list[tuple[str, str, Mapping[Any, Any]]] = []
    if attrs.has(kind):
        fields = [(field.name, field.alias, field.metadata) for field in attrs.fields(kind)]
    elif dataclasses.is_dataclass(kind):
        fields = [(f.name, f.name, f.metadata) for f in dataclasses.fields(kind) if f.init]
        if not any(tags.get("fprop") or tags.get("wprop") for _, _, tags in fields):
            fields = [(name, argument, FPROP) for name, argument, _ in fields]
    return tuple(
        TaggedField(name, argument, bool(tags.get("wprop")))
        for name, argument, tags in fields
        if tags.get("fprop") or tags.get("wprop")
    )
