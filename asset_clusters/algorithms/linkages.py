"""Linkages: how near two clusters are, and so in which order they merge."""

from abc import abstractmethod
from typing import final

import attrs

from asset_clusters.core.arrays import Floats
from asset_clusters.core.component import Component
from asset_clusters.registry.hooks import extension_point
from asset_clusters.tree.agglomeration import agglomerate


@extension_point("linkages")
@attrs.frozen(kw_only=True)
class AbstractLinkage(Component):
    """A linkage, which merges the two nearest clusters until one remains."""

    @abstractmethod
    def merges(self, distance: Floats) -> Floats:
        """Merge the assets into one tree.

        Args:
            distance: (N, N) with N at least 2: read-only, symmetric, with a zero diagonal.

        Returns:
            The (N - 1, 4) linkage matrix in SciPy's format, which the library checks.
        """


@final
@attrs.frozen(kw_only=True)
class SingleLinkage(AbstractLinkage):
    """The least distance between a member of one cluster and a member of the other."""

    def merges(self, distance: Floats) -> Floats:
        return agglomerate(distance, "single")


@final
@attrs.frozen(kw_only=True)
class CompleteLinkage(AbstractLinkage):
    """The greatest distance between a member of one cluster and a member of the other."""

    def merges(self, distance: Floats) -> Floats:
        return agglomerate(distance, "complete")


@final
@attrs.frozen(kw_only=True)
class AverageLinkage(AbstractLinkage):
    """The mean distance over all pairs across the two clusters."""

    def merges(self, distance: Floats) -> Floats:
        return agglomerate(distance, "average")


@final
@attrs.frozen(kw_only=True)
class WeightedLinkage(AbstractLinkage):
    """The mean of the distances to a cluster's two halves, whatever their sizes."""

    def merges(self, distance: Floats) -> Floats:
        return agglomerate(distance, "weighted")


@final
@attrs.frozen(kw_only=True)
class CentroidLinkage(AbstractLinkage):
    """The distance between centroids. A merge can be lower than the one before it."""

    def merges(self, distance: Floats) -> Floats:
        return agglomerate(distance, "centroid")


@final
@attrs.frozen(kw_only=True)
class MedianLinkage(AbstractLinkage):
    """As centroid linkage, with each centre midway between those of the two halves."""

    def merges(self, distance: Floats) -> Floats:
        return agglomerate(distance, "median")


@final
@attrs.frozen(kw_only=True)
class WardLinkage(AbstractLinkage):
    """The rise in within-cluster variance that the merge causes, with SciPy's heights."""

    def merges(self, distance: Floats) -> Floats:
        return agglomerate(distance, "ward")


@final
@attrs.frozen(kw_only=True)
class WardPresquaredLinkage(AbstractLinkage):
    """Ward's linkage for distances that are squared already; its heights stay squared."""

    def merges(self, distance: Floats) -> Floats:
        merges = agglomerate(distance, "ward", is_squared=True)
        merges[:, 2] **= 2
        return merges
