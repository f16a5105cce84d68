"""A linkage matrix read from the top down, as nested ranges over one order of the leaves."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from asset_clusters.core.arrays import Floats, Ints, read_only
from asset_clusters.core.errors import InputError
from asset_clusters.runtime.jit import kernel


class Splits(NamedTuple):
    """A tree as the N - 1 splits that take it from one cluster to N, the highest first.

    Attributes:
        leaves: (N,) the assets, in an order in which every subtree is a range.
        bounds: (N - 1, 3) the start, middle and stop of each split, which divides
            `leaves[start:stop]` at `middle`.
        parts: (N - 1, 2) the splits that divide its two sides in turn, or -1 for a single leaf.
        rows: (N - 1,) its row in the linkage matrix.
    """

    leaves: Ints
    bounds: Ints
    parts: Ints
    rows: Ints

    def labels(self, k: int) -> Ints:
        """The cut at k clusters, numbered along `leaves`."""
        steps = np.zeros(self.leaves.size, np.int64)
        steps[self.bounds[: k - 1, 1]] = 1
        labels = np.empty_like(steps)
        labels[self.leaves] = steps.cumsum()
        return labels


def as_linkage_matrix(matrix: ArrayLike) -> Floats:
    """A checked, read-only copy of a linkage matrix in SciPy's format."""
    try:
        merges = np.array(matrix, dtype=np.float64, order="C")
    except TypeError, ValueError:
        raise InputError(f"A linkage matrix holds numbers; got {type(matrix).__name__}.") from None
    if merges.ndim != 2 or merges.shape[1] != 4:
        raise InputError(
            "A linkage matrix has N - 1 rows of left child, right child, height and size; got "
            f"shape {merges.shape}."
        )
    row, fault = _first_fault(merges, np.ones(2 * len(merges) + 1))
    if row >= 0:
        cause = (
            "a child that is not a leaf or an earlier merge, or that was merged already",
            "a height that is negative or not finite",
            "a size that is not the sum of its children's",
        )[fault]
        raise InputError(f"Row {row} of the linkage matrix, {merges[row].tolist()}, has {cause}.")
    return read_only(merges)


def read_splits(merges: Floats) -> Splits:
    """Undo the merges from the highest down; of equal heights, the later row first."""
    n_merges = len(merges)
    reach = np.zeros(2 * n_merges + 1)
    _highest_below(merges, reach)
    rows = np.argsort(reach[n_merges + 1 :], kind="stable")[::-1].copy()
    split_of_node = np.full(2 * n_merges + 1, -1)
    split_of_node[rows + n_merges + 1] = np.arange(n_merges)
    leaves, bounds = np.zeros(n_merges + 1, np.int64), np.zeros((n_merges, 3), np.int64)
    parts = split_of_node[merges[rows, :2].astype(np.int64)]
    _place(merges, rows, parts, leaves, bounds)
    return Splits(leaves, bounds, parts, rows)


@kernel()
def _first_fault(merges: Floats, sizes: Floats) -> tuple[int, int]:
    """The first faulty row, or -1, and whether a child (0), its height (1) or size (2) is wrong."""
    n_leaves = len(merges) + 1
    for row in range(len(merges)):
        size = 0.0
        for side in range(2):
            child = merges[row, side]
            if not 0 <= child < n_leaves + row or child != int(child) or sizes[int(child)] == 0:
                return row, 0
            size += sizes[int(child)]
            sizes[int(child)] = 0
        if not 0 <= merges[row, 2] < np.inf:
            return row, 1
        if merges[row, 3] != size:
            return row, 2
        sizes[n_leaves + row] = size
    return -1, 0


@kernel()
def _highest_below(merges: Floats, reach: Floats) -> None:
    """Give each merge the greatest height in its subtree.

    Centroid linkage can merge lower than a child did, and the merge must still be undone first.
    """
    for row in range(len(merges)):
        highest = merges[row, 2]
        for side in range(2):
            below = reach[int(merges[row, side])]
            highest = below if below > highest else highest
        reach[len(merges) + 1 + row] = highest


@kernel()
def _place(merges: Floats, rows: Ints, parts: Ints, leaves: Ints, bounds: Ints) -> None:
    """Fill `leaves` and `bounds`, from the root down."""
    for split in range(rows.size):
        edge = bounds[split, 0]
        for side in range(2):
            part = parts[split, side]
            if part < 0:
                leaves[edge] = int(merges[rows[split], side])
                edge += 1
            else:
                bounds[part, 0] = edge
                edge += int(merges[rows[part], 3])
            bounds[split, side + 1] = edge
