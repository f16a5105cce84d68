"""The dendrogram: a linkage matrix that can be cut and ordered."""

from functools import cached_property
from typing import Self, TypeAlias

import attrs
import numpy as np
from numpy.typing import ArrayLike

from asset_clusters.core.arrays import Floats, Ints, read_only, read_only_floats
from asset_clusters.core.errors import InputError
from asset_clusters.core.options import check_whole
from asset_clusters.tree.agglomeration import agglomerate
from asset_clusters.tree.ordering import BranchOrder, check_branch_order, leaf_order
from asset_clusters.tree.partitions import (
    AbstractPartitions,
    FlatClustering,
    number_by_first_member,
)
from asset_clusters.tree.splits import Splits, as_linkage_matrix, read_splits

CLEARANCE = 1.05
"""Where trees are stacked, the upper merges are lifted to this multiple of the highest below them,
so that the cut between the two is not tied."""


@attrs.frozen(eq=False, repr=False, slots=False)
class Dendrogram(AbstractPartitions):
    """A binary tree over N assets, which can be cut into any number of clusters.

    Attributes:
        merges: The (N - 1, 4) linkage matrix in SciPy's format, read-only. Row r holds the left
            child, the right child, the height and the size of node N + r, and ids below N are
            assets. The rows need not be sorted by height.
        ordering: The branch order and the distances that were given to `ordered`, if any.

    Raises:
        InputError: If `merges` is not a linkage matrix.

    Example:
        >>> import asset_clusters as ac
        >>> tree = ac.Dendrogram([[0, 2, 1.0, 2], [1, 3, 2.0, 3]])
        >>> tree.labels(2).tolist()
        [0, 1, 0]
    """

    merges: Floats = attrs.field(converter=as_linkage_matrix)
    ordering: tuple[BranchOrder, Floats] | None = attrs.field(default=None, kw_only=True)

    @property
    def n_assets(self) -> int:
        """The number of leaves."""
        return len(self.merges) + 1

    @property
    def heights(self) -> Floats:
        """(N - 1,) the height of each merge, in the order of the rows of `merges`."""
        return self.merges[:, 2]

    @cached_property
    def splits(self) -> Splits:
        """The tree from the top down, whatever the branch order."""
        return read_splits(self.merges)

    def ordered(self, distance: Floats, branchorder: BranchOrder = "optimal") -> Self:
        """Flip the branches so that similar assets stand side by side.

        Args:
            distance: The (N, N) distances between the assets.
            branchorder: "optimal" gives the least sum of distances between neighbouring leaves
                (Bar-Joseph, Gifford and Jaakkola, 2001). "greedy" takes the best flip at each
                merge in turn. "r" puts the side that was formed earlier first, as R does.

        Returns:
            A tree with the same cuts. Its `order` is worked out when it is first needed.

        Raises:
            InputError: If the branch order is unknown, or the matrix has another size.
        """
        check_branch_order(branchorder)
        if np.shape(distance) != (self.n_assets, self.n_assets):
            raise InputError(
                f"A tree of {self.n_assets} assets needs a square distance matrix of that size; "
                f"got shape {np.shape(distance)}."
            )
        return attrs.evolve(self, ordering=(branchorder, read_only_floats(distance)))

    @cached_property
    def order(self) -> Ints:
        """(N,) the assets' positions, as the leaves read from left to right."""
        if self.ordering is None:
            return read_only(self.splits.leaves)
        return read_only(leaf_order(self.splits, *self.ordering))

    @property
    def linkage_matrix(self) -> Floats:
        """A new (N - 1, 4) matrix in SciPy's format, whose leaves read as `order`."""
        leaves, bounds, _, rows = self.splits
        position = np.argsort(self.order)[leaves]
        flipped = rows[position[bounds[:, 0]] > position[bounds[:, 1]]]
        matrix = self.merges.copy()
        matrix[flipped, :2] = matrix[flipped, 1::-1]
        return matrix

    def labels(self, k: int) -> Ints:
        """Cut the tree into exactly k clusters, by keeping the N - k lowest merges.

        Args:
            k: The number of clusters, from 1 to N. Of tied merges, the earlier rows are kept.

        Returns:
            (N,) labels from 0 to k - 1, numbered in the order of each cluster's first member.

        Raises:
            InputError: If k is out of range.
        """
        check_whole("k", k, 1, self.n_assets)
        return number_by_first_member(self.splits.labels(k))

    def admits(self, k: int) -> bool:
        """Tell whether a cut into k clusters is valid.

        Args:
            k: The number of clusters.

        Returns:
            False if the highest merge that is kept and the lowest that is undone have the same
            height, up to rounding, or if k is out of range.
        """
        return 1 <= k <= self.n_assets and bool(self._is_clear_cut[k - 1])

    @cached_property
    def _is_clear_cut(self) -> list[bool]:
        # Leaves stand at height 0, so identical assets are never told apart.
        heights = np.append(self.heights[self.splits.rows], 0)
        rounding = 1e-10 * heights[:-1] + 1e-14 * heights[0]
        return [True, *(np.abs(heights[:-1] - heights[1:]) > rounding).tolist()]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Dendrogram):
            return NotImplemented
        return self is other or np.array_equal(self.linkage_matrix, other.linkage_matrix)

    def __hash__(self) -> int:
        return hash(tuple(self.heights.tolist()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}(<{self.n_assets} assets>)"


TreeLike: TypeAlias = Dendrogram | FlatClustering | ArrayLike
"""A result's `res`, which must then be a tree, or a linkage matrix."""


def as_dendrogram(tree: TreeLike) -> Dendrogram:
    """A dendrogram as it is, or one built from a linkage matrix."""
    if isinstance(tree, FlatClustering):
        raise InputError(
            "This clustering is flat, so it has no tree to cut, walk or draw. Cluster again with "
            "HClustAlgorithm or DBHT."
        )
    return tree if isinstance(tree, Dendrogram) else Dendrogram(tree)


def ward_tree(distance: Floats) -> Dendrogram:
    """Ward's tree on a distance matrix."""
    return Dendrogram(agglomerate(distance, "ward"))
