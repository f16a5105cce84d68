"""A tree as a row of leaves, in which form leaves come and go without disturbing the rest."""

from typing import NamedTuple

import numpy as np

from asset_clusters.core.arrays import Bools, Floats, Ints
from asset_clusters.tree.dendrogram import Dendrogram

_NUDGE = 1e-15  # Just enough to tell equal heights apart.


class Leaves(NamedTuple):
    """A tree as its leaves in `order`, and the height at which each joins the one on its left.

    The first leaf has the height 0.
    """

    order: Ints
    heights: Floats

    @classmethod
    def of(cls, tree: Dendrogram) -> Leaves:
        """The leaves of a dendrogram, in its branch order."""
        heights = np.zeros(tree.n_assets)
        merges = tree.linkage_matrix
        leaves, bounds, _, rows = Dendrogram(merges).splits
        # A merge that ties with its child, or is lower, must still come after it.
        rising = np.maximum.accumulate(merges[rows[::-1], 2])
        heights[bounds[::-1, 1]] = rising + _NUDGE * (1 + rising) * np.arange(1, rows.size + 1)
        return cls(leaves, heights)

    def keep(self, is_kept: Bools) -> Leaves:
        """The same tree on the leaves whose numbers are marked."""
        places = np.flatnonzero(is_kept[self.order])
        heights = np.zeros(places.size)
        if places.size > 1:
            heights[1:] = np.maximum.reduceat(self.heights[: places[-1] + 1], places[:-1] + 1)
        return Leaves(self.order[places], heights)

    def graft(self, leaf: int, place: int, height: float) -> Leaves:
        """Join a leaf at `height` to the subtree around `place`, at the end that is nearer."""
        edges = np.array([0, *np.flatnonzero(self.heights > height), self.order.size])
        start, stop = edges[edges <= place].max(), edges[edges > place].min()
        if place - start < stop - 1 - place:
            return Leaves(
                np.insert(self.order, start, leaf), np.insert(self.heights, start + 1, height)
            )
        return Leaves(np.insert(self.order, stop, leaf), np.insert(self.heights, stop, height))

    def to_dendrogram(self) -> Dendrogram:
        """The tree, whose leaves must be 0 to N - 1. Its merges have their sides in this order."""
        size = self.order.size
        # Each finished run of leaves keeps its node, and its other end, at both of its ends.
        nodes, ends, merges = self.order.tolist(), list(range(size)), []
        for place in (np.argsort(self.heights[1:], kind="stable") + 1).tolist():
            first, last = ends[place - 1], ends[place]
            merges.append((nodes[first], nodes[last], self.heights[place], last - first + 1))
            ends[first], ends[last] = last, first
            nodes[first] = nodes[last] = size + len(merges) - 1
        return Dendrogram(np.reshape(merges, (-1, 4)))
