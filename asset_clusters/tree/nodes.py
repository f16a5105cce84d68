"""A dendrogram as linked nodes. Nothing here recurses, so a chain of any length is safe."""

from collections.abc import Callable, Iterator
from typing import TypeAlias, final

import attrs

from asset_clusters.core.errors import InputError
from asset_clusters.tree.dendrogram import TreeLike, as_dendrogram

_Record: TypeAlias = tuple[int, float, int, bool]


@final
@attrs.frozen(eq=False, repr=False)
class ClusterNode:
    """A node of a tree: one asset, or the merge of two clusters.

    Attributes:
        id: An asset's position, or N + r for the merge in row r of the linkage matrix.
        left: The left child, or None for an asset.
        right: The right child, or None for an asset.
        height: The height of the merge, or 0 for an asset.
        level: The number of leaves below the node, which is not its depth. For a merge it is
            always the sum of the children's levels.

    Raises:
        InputError: If only one child is given.
    """

    id: int
    left: ClusterNode | None = None
    right: ClusterNode | None = None
    height: float = 0.0
    level: int = 1

    def __attrs_post_init__(self) -> None:
        if self.left is not None and self.right is not None:
            object.__setattr__(self, "level", self.left.level + self.right.level)
        elif self.left is not self.right:
            raise InputError(f"Node {self.id} has one child. Give it both, or neither for a leaf.")

    def walk(self) -> Iterator[ClusterNode]:
        """Visit this node and all below it.

        Yields:
            Each node before its children, and the left side before the right.
        """
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            if node.left is not None and node.right is not None:
                stack += (node.right, node.left)

    def _records(self) -> list[_Record]:
        return [(node.id, node.height, node.level, is_leaf(node)) for node in self.walk()]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ClusterNode):
            return NotImplemented
        return self is other or (hash(self) == hash(other) and self._records() == other._records())

    def __hash__(self) -> int:
        return hash((self.id, self.height, self.level))

    def __repr__(self) -> str:
        left, right = (None if c is None else f"<node {c.id}>" for c in (self.left, self.right))
        return (
            f"ClusterNode(id={self.id}, left={left}, right={right}, height={self.height}, "
            f"level={self.level})"
        )

    def __reduce__(self) -> tuple[Callable[[list[_Record]], ClusterNode], tuple[list[_Record]]]:
        return _from_records, (self._records(),)

    def __deepcopy__(self, memo: dict[int, object]) -> ClusterNode:
        return self  # Nothing below a node can change, so it can stand for its copy.


def _from_records(records: list[_Record]) -> ClusterNode:
    built: list[ClusterNode] = []
    for node_id, height, level, leaf in reversed(records):
        left, right = (None, None) if leaf else (built.pop(), built.pop())
        built.append(ClusterNode(node_id, left, right, height, level))
    return built[0]


def is_leaf(node: ClusterNode) -> bool:
    """Tell an asset from a merge.

    Args:
        node: A node of a tree.

    Returns:
        True if the node has no children.
    """
    return node.left is None


def to_tree(tree: TreeLike) -> tuple[ClusterNode, list[ClusterNode]]:
    """Turn a dendrogram into linked nodes.

    Args:
        tree: A result's `res`, or an (N - 1, 4) linkage matrix.

    Returns:
        The root, and a list of all 2 N - 1 nodes in which each node stands at its id.

    Raises:
        InputError: If `tree` is a flat clustering or a malformed matrix.

    Example:
        >>> import asset_clusters as ac
        >>> root, nodes = ac.to_tree([[0, 2, 1.0, 2], [1, 3, 2.0, 3]])
        >>> root.level, len(nodes)
        (3, 5)
    """
    dendrogram = as_dendrogram(tree)
    nodes = [ClusterNode(asset) for asset in range(dendrogram.n_assets)]
    for left, right, height, _ in dendrogram.linkage_matrix.tolist():
        nodes.append(ClusterNode(len(nodes), nodes[int(left)], nodes[int(right)], height))
    return nodes[-1], nodes
