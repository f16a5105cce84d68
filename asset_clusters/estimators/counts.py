"""Choose or apply a number of clusters on a distance matrix, outside any estimator."""

from typing import Literal, overload

import numpy as np

from asset_clusters.algorithms.base import (
    AbstractClustersAlgorithm,
    AbstractHierarchicalClusteringAlgorithm,
    AbstractNonHierarchicalClusteringAlgorithm,
    as_algorithm,
    run_algorithm,
)
from asset_clusters.core.arrays import Floats, read_only
from asset_clusters.core.errors import InputError
from asset_clusters.data.tables import Table
from asset_clusters.dependence.estimate import Estimate
from asset_clusters.dependence.ready import ReadyDistance, distance_matrix
from asset_clusters.selection.choice import (
    CountLike,
    OptimalNumberClusters,
    as_optimal_number_clusters,
)
from asset_clusters.selection.rules import StatedCount
from asset_clusters.tree.dendrogram import Dendrogram, TreeLike, as_dendrogram
from asset_clusters.tree.partitions import FlatClustering


# NumPy counts text as array-like, so mypy sees an algorithm's name as overlapping with a tree.
@overload
def optimal_number_clusters(  # type: ignore[overload-overlap]
    onc: CountLike,
    res: AbstractHierarchicalClusteringAlgorithm | Literal["hierarchical", "dbht"],
    distance: Table | Estimate,
) -> tuple[Dendrogram, int]: ...
@overload
def optimal_number_clusters(  # type: ignore[overload-overlap]
    onc: CountLike,
    res: AbstractNonHierarchicalClusteringAlgorithm | Literal["kmeans"],
    distance: Table | Estimate,
) -> tuple[FlatClustering, int]: ...
@overload
def optimal_number_clusters(  # type: ignore[overload-overlap]
    onc: CountLike, res: AbstractClustersAlgorithm | str, distance: Table | Estimate
) -> tuple[Dendrogram | FlatClustering, int]: ...
@overload
def optimal_number_clusters(
    onc: CountLike, res: TreeLike, distance: Table | Estimate | None = None
) -> int: ...
def optimal_number_clusters(
    onc: CountLike,
    res: TreeLike | AbstractClustersAlgorithm | str,
    distance: Table | Estimate | None = None,
) -> int | tuple[Dendrogram | FlatClustering, int]:
    """Choose the number of clusters for a tree, or run an algorithm and choose it.

    Args:
        onc: An `OptimalNumberClusters`, a rule, a rule's name or a stated integer.
        res: A dendrogram or linkage matrix; or an algorithm or its name, which is run once at most
            for each count.
        distance: (N, N) distances, which a tree with a stated k does not need. For a rule that
            needs the number of rows, pass `from_distance(D, n_observations=...)`.

    Returns:
        k for a tree, `(Dendrogram, k)` for a hierarchical algorithm, and `(FlatClustering, k)` for
        a non-hierarchical one.

    Raises:
        InputError: If the distances are missing, malformed, or not of the tree's size.
        PluginError: If the algorithm or the rule breaks its contract.

    Example:
        >>> import asset_clusters as ac
        >>> returns = ac.simulate_market((10, 8, 7), group=1.5).returns
        >>> _, distance = ac.cor_and_dist("distance", "pearson", returns)
        >>> ac.optimal_number_clusters("silhouette", ac.HClustAlgorithm(), distance)
        (Dendrogram(<25 assets>), 3)
    """
    onc = as_optimal_number_clusters(onc)
    estimate = distance if isinstance(distance, Estimate) else None
    if isinstance(res, AbstractClustersAlgorithm | str):
        matrix = _distances(distance)
        return onc.choose(run_algorithm(as_algorithm(res), matrix), matrix, estimate)[:2]
    tree = as_dendrogram(res)
    if distance is None and isinstance(onc.alg, int | StatedCount):
        # A stated count reads the distances only to find duplicates. The identity has none, and
        # its zeros take no memory until they are read.
        return onc.choose(tree, read_only(np.eye(tree.n_assets))).k
    matrix = _distances(distance)
    if len(matrix) != tree.n_assets:
        raise InputError(
            f"The tree has {tree.n_assets} assets and the distance matrix {len(matrix)}. Pass the "
            "matrix that the tree was built on."
        )
    return onc.choose(tree, matrix, estimate).k


def get_k_clusters_from_alg(
    alg: AbstractClustersAlgorithm | str, distance: Table | Estimate, k: int
) -> FlatClustering:
    """Run an algorithm once, for exactly k clusters.

    Args:
        alg: An algorithm or its registered name.
        distance: (N, N) distances.
        k: The number of clusters.

    Returns:
        Each asset's label, and its cost if the algorithm has costs.

    Raises:
        InputError: If the distances are malformed, or there are fewer than k distinct assets.
    """
    exactly_k = OptimalNumberClusters(alg=StatedCount(k=k, exact=True))
    res, _ = optimal_number_clusters(exactly_k, as_algorithm(alg), distance)
    return FlatClustering(assignments=res.labels(k)) if isinstance(res, Dendrogram) else res


def _distances(distance: Table | Estimate | None) -> Floats:
    if isinstance(distance, ReadyDistance):
        return distance.distance
    if distance is None or isinstance(distance, Estimate):
        raise InputError("Pass the distance matrix too, bare or wrapped by from_distance.")
    return read_only(distance_matrix(distance)[0])
