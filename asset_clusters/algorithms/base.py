"""The contract of a clustering algorithm."""

from abc import abstractmethod

import attrs

from asset_clusters.core.arrays import Floats, read_only
from asset_clusters.core.component import Component
from asset_clusters.core.errors import PluginError
from asset_clusters.registry.names import describe, resolve
from asset_clusters.tree.dendrogram import Dendrogram
from asset_clusters.tree.partitions import AbstractPartitions


@attrs.frozen(kw_only=True)
class AbstractClustersAlgorithm(Component):
    """Turns distances into one partition for each number of clusters.

    Extend `AbstractHierarchicalClusteringAlgorithm` or `AbstractNonHierarchicalClusteringAlgorithm`
    where you can, so that type checkers know whether the result is a tree.
    """

    @abstractmethod
    def partitions(self, distance: Floats) -> AbstractPartitions:
        """Cluster the assets.

        Args:
            distance: (N, N) with N at least 1: read-only, symmetric, with a zero diagonal.

        Returns:
            A `Dendrogram`, or partitions that are fitted as each k is asked for.
        """


@attrs.frozen(kw_only=True)
class AbstractHierarchicalClusteringAlgorithm(AbstractClustersAlgorithm):
    """An algorithm that builds one tree, whose cuts are the partitions."""

    @abstractmethod
    def partitions(self, distance: Floats) -> Dendrogram:
        """Build the tree.

        Args:
            distance: (N, N) with N at least 1: read-only, symmetric, with a zero diagonal.

        Returns:
            The tree over all N assets.
        """


@attrs.frozen(kw_only=True)
class AbstractNonHierarchicalClusteringAlgorithm(AbstractClustersAlgorithm):
    """An algorithm that fits each number of clusters separately, and builds no tree."""

    @abstractmethod
    def partitions(self, distance: Floats) -> AbstractPartitions:
        """Prepare to fit any number of clusters.

        Args:
            distance: (N, N) with N at least 1: read-only, symmetric, with a zero diagonal.

        Returns:
            Partitions that are fitted as each k is asked for, and never a `Dendrogram`.
        """


def as_algorithm(alg: AbstractClustersAlgorithm | str) -> AbstractClustersAlgorithm:
    """Converter for a field that takes a clustering algorithm or its registered name."""
    return resolve(alg, AbstractClustersAlgorithm, "clustering algorithm")


def run_algorithm(alg: AbstractClustersAlgorithm, distance: Floats) -> AbstractPartitions:
    """An algorithm's partitions, checked."""
    partitions = alg.partitions(read_only(distance))
    if not isinstance(partitions, AbstractPartitions):
        raise PluginError(
            f"The algorithm {describe(alg)} returned {type(partitions).__name__}, not a "
            "Dendrogram or another AbstractPartitions."
        )
    is_tree = isinstance(partitions, Dendrogram)
    if isinstance(alg, AbstractHierarchicalClusteringAlgorithm) and not is_tree:
        raise PluginError(
            f"The hierarchical algorithm {describe(alg)} returned {type(partitions).__name__}, "
            "not a Dendrogram."
        )
    if isinstance(alg, AbstractNonHierarchicalClusteringAlgorithm) and is_tree:
        raise PluginError(
            f"The non-hierarchical algorithm {describe(alg)} returned a tree. Extend "
            "AbstractHierarchicalClusteringAlgorithm instead."
        )
    if isinstance(partitions, Dendrogram) and partitions.n_assets != len(distance):
        raise PluginError(
            f"The algorithm {describe(alg)} returned a tree of {partitions.n_assets} assets, not "
            f"{len(distance)}."
        )
    return partitions
