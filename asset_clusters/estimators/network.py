"""The network of the assets, and clustering on the pseudo-distance that it gives."""

from functools import partial
from typing import Any, ClassVar, Literal, Self, final

import attrs
import numpy as np

from asset_clusters.algorithms.base import AbstractClustersAlgorithm, as_algorithm
from asset_clusters.algorithms.graphs import Graph, as_graph, spanning_edges, tmfg_edges
from asset_clusters.algorithms.hierarchical import HClustAlgorithm
from asset_clusters.algorithms.similarities import (
    AbstractSimilarity,
    MaximumDistanceSimilarity,
    as_similarity,
    run_similarity,
)
from asset_clusters.core.arrays import Floats
from asset_clusters.core.component import Component
from asset_clusters.core.errors import InputError
from asset_clusters.core.factory import FPROP
from asset_clusters.core.options import choice, whole
from asset_clusters.data.tables import Table
from asset_clusters.dependence.cleaning.processing import ProcessedCovariance
from asset_clusters.dependence.distances.formulas import (
    AbstractDistanceEstimator,
    CanonicalDistance,
    Distance,
    as_distance_estimator,
)
from asset_clusters.dependence.estimate import (
    AbstractCovarianceEstimator,
    Estimate,
    as_covariance_estimator,
)
from asset_clusters.dependence.estimate_and_distance import cor_and_dist, measure_dependence
from asset_clusters.estimators.clusters import Clusters
from asset_clusters.estimators.pipeline import AbstractClustersEstimator, Steps
from asset_clusters.estimators.steps import cluster_dependence
from asset_clusters.registry.names import resolve
from asset_clusters.runtime.memory import require_matrices
from asset_clusters.runtime.threads import interruptible
from asset_clusters.selection.choice import (
    AbstractOptimalNumberClustersEstimator,
    OptimalNumberClusters,
    as_optimal_number_clusters,
)
from asset_clusters.selection.duplicates import first_duplicate

# Linked pairs all have a pseudo-distance of 0. This share of their distance breaks those ties, and
# is too small to change anything else.
_TIE_BREAK = 1e-30
# The algorithms square the pseudo-distances and add them up, so larger ones could overflow.
_LARGEST = 1e100


def _optional_similarity(sim: AbstractSimilarity | str | None) -> AbstractSimilarity | None:
    return None if sim is None else as_similarity(sim)


@final
@attrs.frozen(kw_only=True)
class NetworkEstimator(Component):
    """Links each asset to its nearest ones. `factory` reaches `ce` and `de`.

    Attributes:
        ce: The covariance estimator.
        de: The distance estimator.
        alg: "mst" for the minimum spanning tree, or "tmfg" for the planar graph.
        sim: The similarity that a TMFG is grown on; None means `MaximumDistanceSimilarity`.
        n: The longest walk, in links, that `NetworkClustersEstimator` takes into account.

    Raises:
        InputError: If `sim` is given for a spanning tree, which would not use it.
    """

    ce: AbstractCovarianceEstimator = attrs.field(
        factory=ProcessedCovariance, converter=as_covariance_estimator, metadata=FPROP
    )
    de: AbstractDistanceEstimator = attrs.field(
        default=Distance(alg=CanonicalDistance()), converter=as_distance_estimator, metadata=FPROP
    )
    alg: Literal["mst", "tmfg"] = attrs.field(default="mst", validator=choice("mst", "tmfg"))
    sim: AbstractSimilarity | None = attrs.field(default=None, converter=_optional_similarity)
    n: int = attrs.field(default=1, validator=whole(1))

    def __attrs_post_init__(self) -> None:
        if self.alg == "mst" and self.sim is not None:
            raise InputError("A spanning tree uses no similarity. Drop sim, or set alg='tmfg'.")

    def graph(self, returns: Table | Estimate, *, axis: int = 0) -> Graph:
        """Build the network.

        Args:
            returns: (n_observations, n_assets) with NaN for gaps, or a ready matrix.
            axis: 1 if observations are columns.

        Returns:
            A symmetric (N, N) sparse matrix of the direct links' distances, whatever `n` is.

        Raises:
            InputError: If the returns cannot be used.
        """
        return _links(self, cor_and_dist(self.de, self.ce, returns, axis=axis)[1])


def _as_network(nte: NetworkEstimator | str) -> NetworkEstimator:
    return resolve(nte, NetworkEstimator, "network estimator")


@final
@attrs.frozen(kw_only=True)
class NetworkClustersEstimator(AbstractClustersEstimator):
    """Clusters the assets on a pseudo-distance, in which those that a network links are nearer.

    With D the distances and A the network, the pseudo-distance P is the sum of the matrix powers
    D^i - A^i for i from 1 to `nte.n`, with a zero diagonal. For n = 1 it is D with the links set
    to 0, and of those tied pairs the one that is nearer in D merges first. The result keeps both P
    and D.

    Attributes:
        nte: The network estimator. It is the only part that `factory` gives weights to.
        alg: The clustering algorithm, or its name.
        onc: How to choose the number of clusters, as in `ClustersEstimator`.

    Example:
        >>> import asset_clusters as ac
        >>> estimator = ac.NetworkClustersEstimator(nte=ac.NetworkEstimator(alg="tmfg"))
        >>> ac.clusterise(estimator, ac.simulate_market().returns).P.shape
        (33, 33)
    """

    checks_its_data: ClassVar[bool] = True

    nte: NetworkEstimator = attrs.field(
        factory=NetworkEstimator, converter=_as_network, metadata=FPROP
    )
    alg: AbstractClustersAlgorithm = attrs.field(factory=HClustAlgorithm, converter=as_algorithm)
    onc: AbstractOptimalNumberClustersEstimator = attrs.field(
        factory=OptimalNumberClusters, converter=as_optimal_number_clusters
    )

    def standard_steps(self) -> Steps:
        return Steps(self.nte.ce, self.nte.de, self.alg, self.onc)

    def with_steps(self, **steps: Any) -> Self:
        inner = {name: steps.pop(name) for name in ("ce", "de") if name in steps}
        return attrs.evolve(self, nte=attrs.evolve(self.nte, **inner), **steps)

    def cluster(self, data: Table | Estimate, axis: int) -> Clusters:
        dependence = measure_dependence(self.nte.de, self.nte.ce, data, axis)
        distance = dependence.to_distance(dependence.estimate)
        pseudo = _pseudo_distance(self.nte, distance)
        zeros = np.nonzero(pseudo == 0)
        untied = pseudo.copy()
        untied[zeros] = _TIE_BREAK * distance[zeros]
        dependence = dependence._replace(to_distance=lambda _: untied)
        result = cluster_dependence(
            dependence, self.alg, self.onc, None, self.nte.de.ignores_sign
        ).result
        return attrs.evolve(result, D=distance, P=pseudo)


def _links(nte: NetworkEstimator, distance: Floats) -> Graph:
    if nte.alg == "mst":
        edges = spanning_edges(distance)
    else:
        edges = tmfg_edges(run_similarity(nte.sim or MaximumDistanceSimilarity(), distance))
    return as_graph(edges, distance[*edges], len(distance))


def _pseudo_distance(nte: NetworkEstimator, distance: Floats) -> Floats:
    """Duplicates share one row, since only one of them could have the links to the others."""
    require_matrices(len(distance), 3 if nte.n == 1 else 5)
    distinct, copies = np.unique(first_duplicate(distance), return_inverse=True)
    if distinct.size == len(distance):
        return _walks_off_the_graph(nte, distance)
    return _walks_off_the_graph(nte, distance[np.ix_(distinct, distinct)])[np.ix_(copies, copies)]


def _walks_off_the_graph(nte: NetworkEstimator, distance: Floats) -> Floats:
    links = _links(nte, distance)
    walks, linked_walks = distance, links.toarray()
    pseudo = walks - linked_walks
    for hops in range(2, nte.n + 1):
        walks = interruptible(partial(np.matmul, walks, distance), is_long=len(walks) > 2000)
        if walks.max() > _LARGEST:
            raise InputError(
                f"The pseudo-distance overflows at {hops} hops. Lower NetworkEstimator.n."
            )
        linked_walks = np.asarray(links @ linked_walks)
        pseudo += walks
        pseudo -= linked_walks
    if nte.n > 1:
        pseudo = np.maximum(pseudo + pseudo.T, 0) / 2  # The products are off by round-off.
        np.fill_diagonal(pseudo, 0)
    return pseudo
