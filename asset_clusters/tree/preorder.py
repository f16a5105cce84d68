"""List the leaves below a node, with a strategy that says what each contributes."""

from abc import abstractmethod
from typing import Generic, TypeVar, final, overload

import attrs

from asset_clusters.core.component import Component
from asset_clusters.core.errors import InputError
from asset_clusters.registry.hooks import extension_point
from asset_clusters.registry.names import resolve
from asset_clusters.tree.nodes import ClusterNode, is_leaf

_T = TypeVar("_T")
_T_co = TypeVar("_T_co", covariant=True)


@extension_point("preorder_strategies")
@attrs.frozen(kw_only=True)
class AbstractPreorderBy(Component, Generic[_T_co]):
    """Decides what each leaf contributes to `pre_order`. It cannot change the order."""

    @abstractmethod
    def get_node_property(self, node: ClusterNode) -> _T_co:
        """The property of a leaf, of the same type for every leaf."""


@final
@attrs.frozen(kw_only=True)
class PreorderTreeByID(AbstractPreorderBy[int]):
    """Each leaf's id, which is its asset's column."""

    def get_node_property(self, node: ClusterNode) -> int:
        return node.id


@overload
def get_node_property(preorder_by: AbstractPreorderBy[_T], node: ClusterNode) -> _T: ...
@overload
def get_node_property(preorder_by: str, node: ClusterNode) -> object: ...
def get_node_property(preorder_by: AbstractPreorderBy[object] | str, node: ClusterNode) -> object:
    """The property that a strategy, or the one registered under a name, reads off a node."""
    return _strategy(preorder_by).get_node_property(node)


@overload
def pre_order(node: ClusterNode) -> list[int]: ...
@overload
def pre_order(node: ClusterNode, preorder_by: AbstractPreorderBy[_T]) -> list[_T]: ...
@overload
def pre_order(node: ClusterNode, preorder_by: str) -> list[object]: ...
def pre_order(
    node: ClusterNode, preorder_by: AbstractPreorderBy[object] | str | None = None
) -> object:
    """One property for each leaf below `node`, from left to right; by default its id."""
    if not isinstance(node, ClusterNode):
        raise InputError(
            f"pre_order takes a ClusterNode; got {type(node).__name__}. Get the root with "
            "`root, nodes = to_tree(result.res)`."
        )
    strategy = PreorderTreeByID() if preorder_by is None else _strategy(preorder_by)
    return [strategy.get_node_property(leaf) for leaf in node.walk() if is_leaf(leaf)]


def _strategy(preorder_by: AbstractPreorderBy[object] | str) -> AbstractPreorderBy[object]:
    return resolve(preorder_by, AbstractPreorderBy, "preorder strategy")
