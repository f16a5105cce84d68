"""Statistics of many partitions from one pass over a matrix.

A cell is a set of assets that stay together in every partition. A tree's first k cuts have only
k cells, so a matrix reduced to its cells is small, and serves them all.
"""

from collections.abc import Sequence

import numpy as np

import asset_clusters as ac


class Cells:
    """The cells of some partitions. `labels[p, c]` is the cluster of cell c in partition p."""

    def __init__(self, partitions: Sequence[ac.Ints]) -> None:
        labels = np.array(partitions)
        order = np.lexsort(labels)
        starts = np.flatnonzero(np.diff(labels[:, order], prepend=-1).any(axis=0))
        self.labels: ac.Ints = labels[:, order[starts]]
        self.sizes = np.diff(starts, append=order.size)
        self._order, self._starts = order, starts

    def reduce(self, matrix: ac.Floats, operation: np.ufunc) -> ac.Floats:
        """For each two cells, the reduction of the matrix over all pairs of their assets."""
        members = np.split(self._order, self._starts[1:])
        rows = np.array([operation.reduce(matrix[cell]) for cell in members])
        return operation.reduceat(rows[:, self._order], self._starts, axis=1)


def within_squares(squared: ac.Floats, partitions: Sequence[ac.Ints]) -> ac.Floats:
    """Each partition's sum of squares about its centroids, from squared distances alone."""
    cells = Cells(partitions)
    sums = cells.reduce(squared, np.add)
    totals = []
    for labels in cells.labels:
        to_own_cluster = sums.sum(axis=1, where=labels[:, None] == labels)
        totals.append((to_own_cluster / np.bincount(labels, cells.sizes)[labels]).sum() / 2)
    return np.array(totals)
