"""Checks on options, as functions and as attrs validators."""

import math
from collections.abc import Callable, Collection
from numbers import Integral, Real
from typing import Any, Protocol, TypeAlias

from asset_clusters.core.errors import InputError, listing


class _Named(Protocol):
    @property
    def name(self) -> str: ...


Validator: TypeAlias = Callable[[object, _Named, Any], None]


def check_whole(name: str, value: object, low: int, high: int | None = None) -> None:
    """Refuse anything but a whole number from `low` to `high`."""
    is_whole = type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))
    if not is_whole or not low <= value <= (math.inf if high is None else high):  # type: ignore[operator]
        span = f"of at least {low}" if high is None else f"from {low} to {high}"
        raise InputError(f"{name} must be a whole number {span}; got {value!r}.")


def check_number(
    name: str, value: object, low: float, high: float = math.inf, *, strict: bool = False
) -> None:
    """Refuse anything but a finite number from `low` to `high`; `strict` excludes both ends."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not math.isfinite(number) or not (low < number < high if strict else low <= number <= high):
        above, below = ("above", "below") if strict else ("at least", "at most")
        span = f"{above} {low:g}" + (f" and {below} {high:g}" if high < math.inf else "")
        raise InputError(f"{name} must be a number, {span}; got {value!r}.")


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Refuse anything but one of `choices`, and list them."""
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        raise InputError(f"Unknown {name} {value!r}. Use one of {listing(choices, most=99)}.")


def check_type(name: str, value: object, *kinds: type) -> None:
    """Refuse a value of any other type."""
    if not isinstance(value, kinds):
        expected = " or ".join(kind.__name__ for kind in kinds)
        raise InputError(f"{name} must be of type {expected}; got {type(value).__name__}.")


def whole(low: int, high: int | None = None) -> Validator:
    """Validator form of `check_whole`."""
    return lambda owner, field, value: check_whole(_path(owner, field), value, low, high)


def number(low: float, high: float = math.inf, *, strict: bool = False) -> Validator:
    """Validator form of `check_number`."""
    return lambda owner, field, value: check_number(
        _path(owner, field), value, low, high, strict=strict
    )


def choice(*choices: object) -> Validator:
    """Validator form of `check_choice`."""
    return lambda owner, field, value: check_choice(_path(owner, field), value, choices)


def instance(*kinds: type) -> Validator:
    """Validator form of `check_type`."""
    return lambda owner, field, value: check_type(_path(owner, field), value, *kinds)


def _path(owner: object, field: _Named) -> str:
    return f"{type(owner).__name__}.{field.name}"
