"""List the leaves below a node, with a strategy that says what each contributes."""

from abc import abstractmethod
from typing import Generic, TypeVar, final, overload

import attrs

from asset_clusters.core.component import Component
from asset_clusters.core.errors import InputError
from asset_clusters.registry.hooks import extension_point
from asset_clusters.registry.names import resolve
from asset_clusters.tree.nodes import ClusterNode, is_leaf

# mypy would infer that a type parameter of a frozen attrs class is invariant.
_T_co = TypeVar("_T_co", covariant=True)


@extension_point("preorder_strategies")
@attrs.frozen(kw_only=True)
class AbstractPreorderBy(Component, Generic[_T_co]):  # noqa: UP046
    """A strategy that decides what each leaf contributes to `pre_order`.

    It cannot change the order of the leaves. Its type argument is the type of the property, so
    that `pre_order` with an `AbstractPreorderBy[str]` is typed as giving `list[str]`.
    """

    @abstractmethod
    def get_node_property(self, node: ClusterNode) -> _T_co:
        """Read a property off a leaf.

        Args:
            node: The leaf.

        Returns:
            Its property, which must have the same type for every leaf.
        """


@final
@attrs.frozen(kw_only=True)
class PreorderTreeByID(AbstractPreorderBy[int]):
    """Each leaf's id, which is its asset's column."""

    def get_node_property(self, node: ClusterNode) -> int:
        return node.id


@overload
def get_node_property[T](preorder_by: AbstractPreorderBy[T], node: ClusterNode) -> T: ...
@overload
def get_node_property(preorder_by: str, node: ClusterNode) -> object: ...
def get_node_property(preorder_by: AbstractPreorderBy[object] | str, node: ClusterNode) -> object:
    """Read a property off one node.

    Args:
        preorder_by: A strategy, or its registered name.
        node: The node.

    Returns:
        What the strategy gives for that node.

    Raises:
        InputError: If the strategy is unknown.
    """
    return _strategy(preorder_by).get_node_property(node)


@overload
def pre_order(node: ClusterNode) -> list[int]: ...
@overload
def pre_order[T](node: ClusterNode, preorder_by: AbstractPreorderBy[T]) -> list[T]: ...
@overload
def pre_order(node: ClusterNode, preorder_by: str) -> list[object]: ...
def pre_order(
    node: ClusterNode, preorder_by: AbstractPreorderBy[object] | str | None = None
) -> object:
    """List the leaves below a node, from left to right.

    Args:
        node: The root from `to_tree`, or any node below it.
        preorder_by: A strategy or its registered name. By default each leaf gives its id.

    Returns:
        One property for each leaf.

    Raises:
        InputError: If `node` is not a `ClusterNode`, or the strategy is unknown.

    Example:
        >>> import asset_clusters as ac
        >>> root, _ = ac.to_tree([[0, 2, 1.0, 2], [1, 3, 2.0, 3]])
        >>> ac.pre_order(root)
        [1, 0, 2]
    """
    if not isinstance(node, ClusterNode):
        raise InputError(
            f"pre_order takes a ClusterNode; got {type(node).__name__}. Get the root with "
            "`root, nodes = to_tree(result.res)`."
        )
    strategy = PreorderTreeByID() if preorder_by is None else _strategy(preorder_by)
    return [strategy.get_node_property(leaf) for leaf in node.walk() if is_leaf(leaf)]


def _strategy(preorder_by: AbstractPreorderBy[object] | str) -> AbstractPreorderBy[object]:
    return resolve(preorder_by, AbstractPreorderBy, "preorder strategy")
