"""The base of every estimator and of every part of one."""

from abc import ABC
from collections.abc import Iterator
from typing import ClassVar

import attrs

from asset_clusters.core.text import can_print, encodable

_BRANCHES = ("├─ ", "└─ ", "│  ")
_ASCII_BRANCHES = ("|- ", "`- ", "|  ")


@attrs.frozen(kw_only=True, repr=False)
class Component(ABC):  # noqa: B024 - its subclasses declare the abstract methods
    """An immutable bundle of settings that prints as a tree and can be registered by name."""

    reads_observations: ClassVar[bool] = False
    """Whether ignoring observation weights would change the answer, so `factory` must not."""

    def __repr__(self) -> str:
        return encodable("\n".join(_tree_lines(self)))

    @classmethod
    def __attrs_init_subclass__(cls) -> None:
        # attrs writes a one-line repr for each subclass, unreadable once parts nest.
        cls.__repr__ = Component.__repr__  # type: ignore[method-assign]


def _tree_lines(part: object) -> Iterator[str]:
    if not isinstance(part, Component):
        yield from repr(part).splitlines() or [""]
        return
    fields = [field for field in attrs.fields(type(part)) if field.repr]
    yield type(part).__name__ + ("" if fields else "()")
    middle, last, trunk = _BRANCHES if can_print("".join(_BRANCHES)) else _ASCII_BRANCHES
    for field in fields:
        branch, stem = (last, "   ") if field is fields[-1] else (middle, trunk)
        first, *rest = _tree_lines(getattr(part, field.name))
        yield f"{branch}{field.name}: {first}"
        yield from (stem + line for line in rest)
