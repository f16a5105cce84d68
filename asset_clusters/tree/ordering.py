"""Branch orders: which side of each merge goes on the left."""

from typing import Literal, TypeAlias, get_args

import numpy as np

from asset_clusters.core.arrays import Floats, Ints, read_only
from asset_clusters.core.options import check_choice
from asset_clusters.runtime.jit import kernel
from asset_clusters.tree.optimal_order import optimal_order
from asset_clusters.tree.splits import Splits

BranchOrder: TypeAlias = Literal["optimal", "greedy", "r"]
"""How the two sides of each merge are ordered. `Dendrogram.ordered` explains the three ways."""


def check_branch_order(branchorder: str) -> None:
    """Refuse an unknown branch order."""
    check_choice("branchorder", branchorder, get_args(BranchOrder))


def leaf_order(splits: Splits, branchorder: BranchOrder, distance: Floats) -> Ints:
    """The leaves from left to right under a branch order."""
    if branchorder == "r" or splits.leaves.size < 3:
        return _formation_order(splits)
    distance = read_only(distance)
    if branchorder == "optimal":
        order = optimal_order(splits, distance)
    else:
        order = np.empty_like(splits.leaves)
        _greedy_order(splits.leaves, splits.bounds, splits.parts, distance, order)
    # A path costs the same from either end, so begin with the end that is nearer to everything.
    first, last = ((np.sort(distance[end]).sum(), end) for end in (order[0], order[-1]))
    return order if first <= last else order[::-1].copy()


def _formation_order(splits: Splits) -> Ints:
    """R's order: a leaf goes before a subtree, and of two alike the earlier one goes first."""
    leaves, bounds, parts, _ = splits
    age = np.where(parts < 0, leaves[bounds[:, :2]], 2 * leaves.size - parts)
    start, middle, stop = bounds[age[:, 0] > age[:, 1]].T
    # Swapping two sides shifts each by the other's length, and the shifts add up over all swaps.
    shifts = np.zeros(leaves.size + 1, np.int64)
    np.add.at(shifts, start, stop - middle)
    np.add.at(shifts, middle, start - stop)
    np.add.at(shifts, stop, middle - start)
    order = np.empty_like(leaves)
    order[np.arange(leaves.size) + shifts[:-1].cumsum()] = leaves
    return order


@kernel()
def _greedy_order(leaves: Ints, bounds: Ints, parts: Ints, distance: Floats, order: Ints) -> None:
    """Join the two sides of each merge at their nearest ends, then walk the path."""
    ends = np.empty((len(parts), 2), np.int64)
    sides = np.empty((2, 2), np.int64)
    # A leaf has two neighbours on the path at most, so their sum less one of them is the other.
    neighbour_sum = np.zeros(leaves.size, np.int64)
    for split in range(len(parts) - 1, -1, -1):
        for side in range(2):
            part = parts[split, side]
            for end in range(2):
                sides[side, end] = leaves[bounds[split, side]] if part < 0 else ends[part, end]
        left, right = 1, 0
        for a, b in ((0, 0), (1, 1), (0, 1)):
            if distance[sides[0, a], sides[1, b]] < distance[sides[0, left], sides[1, right]]:
                left, right = a, b
        neighbour_sum[sides[0, left]] += sides[1, right]
        neighbour_sum[sides[1, right]] += sides[0, left]
        ends[split, 0], ends[split, 1] = sides[0, 1 - left], sides[1, 1 - right]
    previous, leaf = 0, ends[0, 0]
    for position in range(order.size):
        order[position] = leaf
        previous, leaf = leaf, neighbour_sum[leaf] - previous
