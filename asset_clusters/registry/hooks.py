"""The four hooks through which built-ins and plugins register their classes."""

from collections.abc import Callable, Mapping
from typing import Literal, Protocol, TypeAlias

import pluggy

from asset_clusters.core.component import Component

PROJECT = "asset_clusters"

Kind: TypeAlias = Literal["linkages", "preorder_strategies", "selection_rules", "components"]


_hookspec = pluggy.HookspecMarker(PROJECT)

BASES: dict[Kind, type[Component]] = {"components": Component}
"""The class that each hook's entries must extend; filled in as those classes are defined."""


def hookimpl[Hook: Callable[..., object]](function: Hook) -> Hook:
    """Mark a function of a plugin as its implementation of a hook.

    Args:
        function: It takes no argument and returns a mapping from names to classes. Its own name
            says which hook it implements: `asset_clusters_linkages`,
            `asset_clusters_preorder_strategies`, `asset_clusters_selection_rules` or
            `asset_clusters_components`.

    Returns:
        The same function.
    """
    return pluggy.HookimplMarker(PROJECT)(function)


def extension_point[Base: type[Component]](kind: Kind) -> Callable[[Base], Base]:
    """Declare a class as the base of one hook's entries, which this layer cannot import."""

    def declare(base: Base) -> Base:
        BASES[kind] = base
        return base

    return declare


def kind_of(cls: type) -> Kind:
    """The hook under which a class belongs."""
    special = (
        kind for kind, base in BASES.items() if base is not Component and issubclass(cls, base)
    )
    return next(special, "components")


class HookSpecs(Protocol):
    """Each hook takes no argument and returns a mapping from names to classes."""

    @_hookspec
    def asset_clusters_linkages(self) -> Mapping[str, type[Component]]:
        """Subclasses of `AbstractLinkage`."""

    @_hookspec
    def asset_clusters_preorder_strategies(self) -> Mapping[str, type[Component]]:
        """Subclasses of `AbstractPreorderBy`."""

    @_hookspec
    def asset_clusters_selection_rules(self) -> Mapping[str, type[Component]]:
        """Subclasses of `AbstractOptimalNumberClustersAlgorithm`."""

    @_hookspec
    def asset_clusters_components(self) -> Mapping[str, type[Component]]:
        """Any other part: measures, covariance estimators, distances, algorithms, estimators."""
