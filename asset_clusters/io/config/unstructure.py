"""From a part to plain values, by its attrs fields and its registered name."""

from collections.abc import Iterable, Mapping, Set
from typing import NoReturn

import attrs
import cattrs
import numpy as np

from asset_clusters.core.component import Component
from asset_clusters.core.errors import InputError
from asset_clusters.core.weights import ObsWeights
from asset_clusters.data.dates import are_dates, as_times
from asset_clusters.io.config.format import TYPE, under
from asset_clusters.registry.names import name_of


def unstructure(part: Component) -> dict[str, object]:
    """The part's name and all its settings, so that a later change of default cannot alter it."""
    cls = type(part)
    name = name_of(cls)
    if name is None:
        raise InputError(
            f"The class {cls.__name__} has no registered name. Give it one with "
            f'register("my_name", {cls.__name__}), or through a plugin.'
        )
    settings = {
        field.alias: getattr(part, field.name)
        for field in attrs.fields(cls)
        if field.init and (field.default is not None or getattr(part, field.name) is not None)
    }
    if TYPE in settings:
        raise InputError(f"{cls.__name__} has a field called {TYPE!r}, a reserved key. Rename it.")
    return {TYPE: name, **_table(settings)}


def _table(settings: Mapping[str, object]) -> dict[str, object]:
    table = {}
    for key, value in settings.items():
        if not isinstance(key, str):
            raise InputError(f"The key {key!r} is not a string.")
        with under(key):
            table[key] = _converter.unstructure(value)
    return table


def _items(items: Iterable[object]) -> list[object]:
    return [_converter.unstructure(item) for item in items]


def _weights(weights: ObsWeights) -> dict[str, object]:
    table: dict[str, object] = {"values": weights.values.tolist(), "kind": weights.kind}
    if weights.labels is not None and are_dates(weights.labels):
        table["dates"] = [time.isoformat() for time in as_times(weights.labels)]
    if weights.by_age:
        table["by_age"] = True
    return table


def _refuse(value: object) -> NoReturn:
    raise InputError(
        f"A config cannot hold the {type(value).__name__} in this field, only numbers, text, "
        "weights and registered parts. Wrap it in a registered class, or use pickle."
    )


_converter = cattrs.BaseConverter(unstructure_fallback_factory=lambda _: _refuse)
_converter.register_unstructure_hook_func(attrs.has, _refuse)
_converter.register_unstructure_hook(bytes, _refuse)
_converter.register_unstructure_hook(Set, _refuse)
_converter.register_unstructure_hook_func(
    lambda kind: kind in (type(None), bool, int, float), lambda value: value
)
_converter.register_unstructure_hook(np.bool_, bool)
_converter.register_unstructure_hook(np.integer, int)
_converter.register_unstructure_hook(np.floating, float)
_converter.register_unstructure_hook(np.str_, str)
_converter.register_unstructure_hook(tuple, _items)
_converter.register_unstructure_hook(list, _items)
_converter.register_unstructure_hook(Mapping, _table)
_converter.register_unstructure_hook(Component, unstructure)
_converter.register_unstructure_hook(ObsWeights, _weights)
