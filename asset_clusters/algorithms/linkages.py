"""Linkages: how near two clusters are, and so in which order they merge."""

from abc import abstractmethod
from typing import final

import attrs
import numpy as np

from asset_clusters.core.arrays import Floats, read_only
from asset_clusters.core.component import Component
from asset_clusters.core.errors import InputError
from asset_clusters.core.threads import interruptible
from asset_clusters.registry.hooks import extension_point
from asset_clusters.selection.tree_sums import pair_distances


@extension_point("linkages")
@attrs.frozen(kw_only=True)
class AbstractLinkage(Component):
    """Merges clusters two at a time until one remains."""

    @abstractmethod
    def merges(self, distance: Floats) -> Floats:
        """The (N - 1, 4) linkage matrix in SciPy's format, which the library checks.

        `distance` is (N, N) with N at least 2: read-only, symmetric, with a zero diagonal.
        """


@final
@attrs.frozen(kw_only=True)
class SingleLinkage(AbstractLinkage):
    """The least distance between a member of one cluster and a member of the other."""

    def merges(self, distance: Floats) -> Floats:
        return _agglomerate(distance, "single")


@final
@attrs.frozen(kw_only=True)
class CompleteLinkage(AbstractLinkage):
    """The greatest distance between a member of one cluster and a member of the other."""

    def merges(self, distance: Floats) -> Floats:
        return _agglomerate(distance, "complete")


@final
@attrs.frozen(kw_only=True)
class AverageLinkage(AbstractLinkage):
    """The mean distance over all pairs across the two clusters."""

    def merges(self, distance: Floats) -> Floats:
        return _agglomerate(distance, "average")


@final
@attrs.frozen(kw_only=True)
class WeightedLinkage(AbstractLinkage):
    """The mean of the distances to a cluster's two halves, whatever their sizes."""

    def merges(self, distance: Floats) -> Floats:
        return _agglomerate(distance, "weighted")


@final
@attrs.frozen(kw_only=True)
class CentroidLinkage(AbstractLinkage):
    """The distance between centroids. A merge can be lower than the one before it."""

    def merges(self, distance: Floats) -> Floats:
        return _agglomerate(distance, "centroid")


@final
@attrs.frozen(kw_only=True)
class MedianLinkage(AbstractLinkage):
    """As centroid linkage, with each centre midway between those of the two halves."""

    def merges(self, distance: Floats) -> Floats:
        return _agglomerate(distance, "median")


@final
@attrs.frozen(kw_only=True)
class WardLinkage(AbstractLinkage):
    """The rise in within-cluster variance that the merge causes, with SciPy's heights."""

    def merges(self, distance: Floats) -> Floats:
        return _agglomerate(distance, "ward")


@final
@attrs.frozen(kw_only=True)
class WardPresquaredLinkage(AbstractLinkage):
    """Ward's linkage for distances that are squared already; its heights stay squared."""

    def merges(self, distance: Floats) -> Floats:
        merges = _agglomerate(distance, "ward", is_squared=True)
        merges[:, 2] **= 2
        return merges


def _agglomerate(distance: Floats, method: str, *, is_squared: bool = False) -> Floats:
    import fastcluster

    pairs = pair_distances(read_only(distance), np.arange(len(distance)))
    if is_squared:
        np.sqrt(pairs, out=pairs)
    try:
        return interruptible(
            lambda: fastcluster.linkage(pairs, method, preserve_input=False),
            is_long=len(distance) > 5000,
        )
    except FloatingPointError:
        raise InputError("The distance matrix holds NaN. Check the distance estimator.") from None
