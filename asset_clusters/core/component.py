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
    """The base of every estimator and of every part of one.

    A component is a frozen attrs class that holds settings and no data. It compares by value,
    prints as a tree, can be registered by name and can be written to a config file.

    Attributes:
        reads_observations: A class constant, true where observation weights would change the
            answer. `factory` refuses such a part if it has no field that takes the weights.

    Example:
        >>> import asset_clusters as ac
        >>> ac.HClustAlgorithm(linkage="ward") == ac.HClustAlgorithm()
        True
    """

    reads_observations: ClassVar[bool] = False

    def __repr__(self) -> str:
        return encodable("\n".join(_tree_lines(self)))

    @classmethod
    def __attrs_init_subclass__(cls) -> None:
        # attrs gives each subclass a one-line repr, which is unreadable once parts nest.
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
