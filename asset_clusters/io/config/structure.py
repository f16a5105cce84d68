"""From plain values to a part, by its attrs fields and the registry. Nothing is coerced."""

import inspect
import reprlib
from collections.abc import Collection, Mapping, Sequence
from enum import Enum
from functools import cache
from numbers import Integral, Real
from pathlib import PurePath
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import attrs
import cattrs

from asset_clusters.core.component import Component
from asset_clusters.core.errors import InputError, listing
from asset_clusters.core.weights import ObsWeights, WeightKind
from asset_clusters.io.config.format import NONE, TYPE, under
from asset_clusters.registry.names import class_named

# For each simple type: the values that it takes, and its name in messages.
_SCALARS: dict[Any, tuple[type, str]] = {
    bool: (bool, "true or false"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    str: (str, "text"),
}
_UNTYPED = (NoneType, bool, int, float, str, tuple[object, ...], Component)


def structure(data: object, annotation: object, default: object = None) -> object:
    """The value of a type that `data` spells. A table with no type amends the part `default`."""
    arms = _arms(annotation)
    for arm in arms:
        if _fits(data, arm):
            return _build(data, arm)
    if NoneType in arms and _means_none(data):
        return None
    bases = _part_bases(arms)
    if bases and isinstance(data, str | Mapping):
        return _part({TYPE: data} if isinstance(data, str) else data, bases, default)
    expected = " or ".join(dict.fromkeys(filter(None, map(_wording, arms))))
    if not expected:
        raise InputError("This field takes a Python object, so it can only be set from Python.")
    raise InputError(f"Expected {expected}; got {reprlib.repr(data)}.")


def _part_bases(arms: tuple[object, ...]) -> tuple[type, ...]:
    return tuple(base for arm in arms if issubclass(base := _class_of(arm), Component))


def _part(table: Mapping[str, object], bases: tuple[type, ...], default: object) -> Component:
    if TYPE in table:
        with under(TYPE):
            cls, default = class_named(str(structure(table[TYPE], str)), bases, "name"), None
    elif isinstance(default, Component):
        cls = type(default)
    elif len(bases) == 1 and bases[0] is not Component and not inspect.isabstract(bases[0]):
        cls, default = bases[0], None
    else:
        raise InputError(f"Add the key {TYPE!r}, with the registered name of the part to build.")
    fields = {field.alias or field.name: field for field in attrs.fields(cls) if field.init}
    other = "" if TYPE in table else f" To choose another part, name it under {TYPE!r}."
    _check_keys(table, [TYPE, *fields], cls.__name__, other)
    settings = {} if default is None else {k: getattr(default, f.name) for k, f in fields.items()}
    for key, field in fields.items():
        if key in table:
            with under(key):
                amended = settings[key] if key in settings else _default_of(field)
                settings[key] = _setting(table[key], cls, field, amended)
        elif key not in settings and field.default is attrs.NOTHING:
            raise InputError(f"{cls.__name__} needs the key {key!r}.")
    return cls(**settings)


def _setting(data: object, cls: type, field: attrs.Attribute[object], default: object) -> object:
    try:
        annotation = get_type_hints(cls).get(field.name, field.type or object)
    except NameError as error:
        raise InputError(
            f"The field types of {cls.__name__} must be importable: {error}."
        ) from None
    # A field's converter may declare a short form, such as a count in place of a whole rule.
    convert = field.converter
    if inspect.isfunction(convert) and isinstance(default, Component) and not _means_none(data):
        declared = next(iter(inspect.signature(convert).parameters.values())).annotation
        if type(data) in (int, str) and type(data) in get_args(declared):
            return convert(data)
        if isinstance(data, Mapping):
            bases = _part_bases((*_arms(annotation), *get_args(declared)))
            return convert(_part(data, bases, default))
    return structure(data, annotation, default)


def _default_of(field: attrs.Attribute[object]) -> object:
    default: Any = field.default
    if isinstance(default, attrs.Factory):  # type: ignore[arg-type]
        return None if default.takes_self else default.factory()
    return default


def _weights(data: object) -> ObsWeights:
    table = data if isinstance(data, Mapping) else {"values": data}
    _check_keys(table, ["values", "kind", "dates", "by_age"], "ObsWeights")
    with under("values"):
        values: Any = structure(table.get("values"), list[float])
    with under("kind"):
        kind: Any = structure(table.get("kind", "analytic"), WeightKind)
    with under("dates"):
        dates: Any = structure(table.get("dates"), list[str] | None)
    with under("by_age"):
        by_age = bool(structure(table.get("by_age", False), bool))
    return ObsWeights(values, kind, labels=dates, by_age=by_age)


def _check_keys(
    table: Mapping[str, object], valid: Collection[str], owner: str, advice: str = ""
) -> None:
    if unknown := [key for key in table if key not in valid]:
        raise InputError(
            f"Unknown key {listing(unknown)} for {owner}. Use one of {listing(valid, most=99)}."
            f"{advice}"
        )


def _means_none(data: object) -> bool:
    return isinstance(data, str | Mapping) and data in (NONE, {TYPE: NONE})


def _arms(annotation: object) -> tuple[object, ...]:
    """The alternatives of a type, whole numbers before others so that they stay whole."""
    if annotation in (object, Any):
        return _UNTYPED
    is_union = get_origin(annotation) in (Union, UnionType)
    arms = get_args(annotation) if is_union else (annotation,)
    return tuple(sorted(arms, key=lambda arm: arm is float))


def _class_of(arm: object) -> type:
    cls = get_origin(arm) or arm
    return cls if isinstance(cls, type) else object


def _choices(arm: object) -> list[object]:
    if isinstance(arm, type) and issubclass(arm, Enum):
        return [member.value for member in arm]
    return list(get_args(arm)) if get_origin(arm) is Literal else []


def _fits(data: object, arm: object) -> bool:
    """Whether `data` has the outer form of one alternative, which is not a part."""
    cls = _class_of(arm)
    if arm is NoneType or data is None:
        return arm is NoneType and data is None
    if arm in _SCALARS:
        return isinstance(data, _SCALARS[arm][0]) and isinstance(data, bool) == (arm is bool)
    if choices := _choices(arm):
        return any(type(data) is type(choice) and data == choice for choice in choices)
    if arm is ObsWeights:
        return isinstance(data, list | tuple | Mapping) and not _means_none(data)
    if issubclass(cls, PurePath):
        return isinstance(data, str)
    if issubclass(cls, Mapping):
        return isinstance(data, Mapping) and not _means_none(data)
    return issubclass(cls, Sequence) and isinstance(data, list | tuple)


def _build(data: object, arm: Any) -> object:
    if arm is ObsWeights:
        return _weights(data)
    if arm in _SCALARS:
        return arm(data)
    return None if data is None else _converter(arm).structure(data, arm)


def _wording(arm: object) -> str | None:
    cls = _class_of(arm)
    if arm in _SCALARS:
        return _SCALARS[arm][1]
    if choices := _choices(arm):
        return f"one of {listing(choices, most=99)}"
    forms = {
        NoneType: repr(NONE),
        ObsWeights: "a list of weights",
        Component: "a registered name or a table",
        PurePath: "a path",
        Mapping: "a table",
        Sequence: "a list",
    }
    return next((words for base, words in forms.items() if issubclass(cls, base)), None)


@cache
def _converter(outer: object) -> cattrs.BaseConverter:
    """Builds a container, path or choice. Items go to `structure`, as cattrs coerces them."""
    converter = cattrs.BaseConverter(detailed_validation=False)
    converter.register_structure_hook_func(lambda inner: inner != outer, structure)
    for scalar in _SCALARS:
        converter.register_structure_hook(scalar, structure)
    return converter
