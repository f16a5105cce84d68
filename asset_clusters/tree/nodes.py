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
    """One asset, or the merge of two clusters at `height`.

    `level` counts the leaves below the node; it is not a depth. A node with children takes the
    sum of theirs.
    """

    id: int
    left: "ClusterNode | None" = None
    right: "ClusterNode | None" = None
    height: float = 0.0
    level: int = 1

    def __attrs_post_init__(self) -> None:
        if self.left is not None and self.right is not None:
            object.__setattr__(self, "level", self.left.level + self.right.level)
        elif self.left is not self.right:
            raise InputError(f"Node {self.id} has one child. Give it both, or neither for a leaf.")

    def walk(self) -> Iterator["ClusterNode"]:
        """This node and all below it: each before its children, left before right."""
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
        if self is other or (self.id, self.level) != (other.id, other.level):
            return self is other
        return self._records() == other._records()

    def __hash__(self) -> int:
        return hash((self.id, self.height, self.level))

    def __repr__(self) -> str:
        left, right = (None if c is None else f"<node {c.id}>" for c in (self.left, self.right))
        return (
            f"ClusterNode(id={self.id}, left={left}, right={right}, height={self.height}, "
            f"level={self.level})"
        )

    def __reduce__(self) -> tuple[Callable[[list[_Record]], "ClusterNode"], tuple[list[_Record]]]:
        return _from_records, (self._records(),)

    def __deepcopy__(self, memo: dict[int, object]) -> "ClusterNode":
        return self  # Immutable all the way down.


def _from_records(records: list[_Record]) -> ClusterNode:
    built: list[ClusterNode] = []
    for node_id, height, level, leaf in reversed(records):
        left, right = (None, None) if leaf else (built.pop(), built.pop())
        built.append(ClusterNode(node_id, left, right, height, level))
    return built[0]


def is_leaf(node: ClusterNode) -> bool:
    """Whether a node is an asset and not a merge."""
    return node.left is None


def to_tree(tree: TreeLike) -> tuple[ClusterNode, list[ClusterNode]]:
    """The root and all 2N - 1 nodes: the leaves by asset, then the merges by row."""
    dendrogram = as_dendrogram(tree)
    nodes = [ClusterNode(asset) for asset in range(dendrogram.n_assets)]
    for left, right, height, _ in dendrogram.linkage_matrix.tolist():
        nodes.append(ClusterNode(len(nodes), nodes[int(left)], nodes[int(right)], height))
    return nodes[-1], nodes
