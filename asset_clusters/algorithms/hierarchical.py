"""Agglomerative clustering under any linkage."""

from collections.abc import Callable
from functools import partial
from typing import Self, final

import attrs
import numpy as np

from asset_clusters.algorithms.base import AbstractHierarchicalClusteringAlgorithm
from asset_clusters.algorithms.linkages import AbstractLinkage
from asset_clusters.core.arrays import Floats
from asset_clusters.core.errors import InputError, PluginError
from asset_clusters.core.options import instance
from asset_clusters.registry.names import describe, portable_name, resolve
from asset_clusters.tree.dendrogram import Dendrogram


@final
@attrs.frozen(kw_only=True)
class HClustAlgorithm(AbstractHierarchicalClusteringAlgorithm):
    """Builds a dendrogram by merging the two nearest clusters until one remains.

    Attributes:
        linkage: "ward", "ward_presquared", "single", "complete", "average", "weighted",
            "centroid", "median", a registered name or an instance. A name is looked up at use.
        reassign: Whether an estimator takes that tree only as a start. Assets then move to the
            cluster where they fit, and the tree is built again so that the clusters and all other
            levels are cuts of it. A ready matrix without `n_observations` keeps the first tree.

    Example:
        >>> import asset_clusters as ac
        >>> estimator = ac.ClustersEstimator(alg=ac.HClustAlgorithm(linkage="average"), onc=4)
        >>> ac.clusterise(estimator, ac.simulate_market().returns).linkage_matrix.shape
        (32, 4)
    """

    linkage: AbstractLinkage | str = attrs.field(
        default="ward", validator=instance(AbstractLinkage, str)
    )
    reassign: bool = attrs.field(default=False, validator=instance(bool))

    def __reduce__(self) -> tuple[Callable[[], Self], tuple[()]]:
        # A worker process knows no name from `register`, so the name takes its class along.
        linkage = self.linkage
        if isinstance(linkage, str):
            linkage = portable_name(linkage, AbstractLinkage)
        return partial(type(self), linkage=linkage, reassign=self.reassign), ()

    def partitions(self, distance: Floats) -> Dendrogram:
        linkage = resolve(self.linkage, AbstractLinkage, "linkage")
        merges = linkage.merges(distance) if len(distance) > 1 else np.empty((0, 4))
        try:
            tree = Dendrogram(merges)
            if tree.n_assets != len(distance):
                raise InputError(f"It has {tree.n_assets - 1} rows for {len(distance)} assets.")
        except InputError as error:
            raise PluginError(
                f"The linkage {describe(linkage)} returned a malformed linkage matrix. {error}"
            ) from None
        return tree
