"""Minimax linkage, and the prototype at the centre of each cluster."""

from collections.abc import Hashable
from typing import final

import attrs
import numpy as np

import asset_clusters as ac


@final
@attrs.frozen(kw_only=True)
class MinimaxLinkage(ac.AbstractLinkage):
    """Merges the two clusters whose union has the least radius (Bien and Tibshirani, 2011).

    The radius is the distance from the best-placed member, the prototype, to its farthest one.
    So a cut at height h leaves every asset within h of its prototype. Where one cluster has
    several equally good partners, it takes the one whose farthest member is nearest.
    """

    def merges(self, distance: ac.Floats) -> ac.Floats:
        forest = _Forest(distance)
        nodes = list(range(len(distance)))
        merges = np.empty((len(distance) - 1, 4))
        for row in range(len(merges)):
            kept, absorbed, height = forest.closest_pair()
            size = forest.merge(kept, absorbed)
            merges[row] = *sorted((nodes[kept], nodes[absorbed])), height, size
            nodes[kept] = len(distance) + row
        return merges


def prototypes(result: ac.Clusters) -> dict[int, Hashable]:
    """By label, the asset whose farthest fellow member is nearest; of several, the first."""
    distance = result.D if result.P is None else result.P
    clusters = (np.flatnonzero(result.labels == label) for label in range(result.k))
    return {
        label: result.assets[members[distance[np.ix_(members, members)].max(axis=1).argmin()]]
        for label, members in enumerate(clusters)
    }


class _Forest:
    """The clusters so far, each stored under the index of one of its assets."""

    def __init__(self, distance: ac.Floats) -> None:
        self.cluster_of = np.arange(len(distance))
        self.reach = distance.copy()  # [c, i]: from asset i to the farthest member of cluster c.
        self.own_reach = np.zeros(len(distance))
        self.radius = distance.copy()  # [c, d]: the radius of the union of two clusters.
        np.fill_diagonal(self.radius, np.inf)
        self.span = distance.copy()  # [c, d]: the greatest distance across two clusters.
        # A merge never lowers a cluster's least radius, so old values stay lower bounds.
        self.bound = self.radius.min(axis=1)
        self.closed = np.zeros(len(distance))  # Infinite once absorbed, to mask stale entries.

    def closest_pair(self) -> tuple[int, int, float]:
        while True:
            first = int(self.bound.argmin())
            height = float((self.radius[first] + self.closed).min())
            if height <= self.bound[first]:
                second = self._partner(first, height)
                return self._partner(second, height), second, height
            self.bound[first] = height

    def _partner(self, cluster: int, height: float) -> int:
        tied = np.flatnonzero(self.radius[cluster] + self.closed == height)
        return int(tied[self.span[cluster, tied].argmin()])

    def merge(self, kept: int, absorbed: int) -> int:
        """Join two clusters, and return the size of their union."""
        self.cluster_of[self.cluster_of == absorbed] = kept
        self.closed[absorbed] = self.bound[absorbed] = np.inf
        members = np.flatnonzero(self.cluster_of == kept)
        reach = np.maximum(self.reach[kept], self.reach[absorbed], out=self.reach[kept])
        self.own_reach[members] = reach[members]
        self.span[kept] = self.span[:, kept] = np.maximum(self.span[kept], self.span[absorbed])

        # The prototype of a union is in the other cluster, or among these members.
        radius = np.full(reach.size, np.inf)
        np.minimum.at(radius, self.cluster_of, np.maximum(reach, self.own_reach))
        others = np.flatnonzero(self.closed == 0)
        central = members[reach[members] < radius[others].max(where=others != kept, initial=0)]
        inside = np.maximum(self.reach[np.ix_(others, central)], reach[central])
        radius[others] = np.minimum(radius[others], inside.min(axis=1, initial=np.inf))
        radius[kept] = np.inf
        self.radius[kept] = self.radius[:, kept] = radius
        self.bound[kept] = radius.min()
        return members.size
