"""The network of the assets, and clustering on the pseudo-distance that it gives."""

from functools import partial
from typing import Literal, final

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
from asset_clusters.algorithms.twins import first_twins
from asset_clusters.core.arrays import Floats
from asset_clusters.core.component import Component
from asset_clusters.core.errors import InputError
from asset_clusters.core.factory import FPROP
from asset_clusters.core.limits import require_matrices
from asset_clusters.core.options import choice, whole
from asset_clusters.core.tables import Table
from asset_clusters.core.threads import interruptible
from asset_clusters.dependence.distances import (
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
from asset_clusters.dependence.processed import ProcessedCovariance
from asset_clusters.dependence.relate import relate
from asset_clusters.estimators.clusters import Clusters
from asset_clusters.estimators.pipeline import AbstractClustersEstimator, cluster_distances
from asset_clusters.registry.names import resolve
from asset_clusters.selection.choice import OptimalNumberClusters, as_optimal_number_clusters

_TRACE = 1e-30  # A share of a distance that orders tied zeros and is lost beside anything else.
_LARGEST = 1e100  # The algorithms square the pseudo-distances and add them up.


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
        n: The number of hops that the pseudo-distance takes in.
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
        """The links and their distances, as a symmetric (N, N) sparse matrix."""
        return self._links(relate(self.de, self.ce, returns, axis)[1])

    def pseudo_distance(self, distance: Floats) -> Floats:
        """P = sum of D^i - A^i for i from 1 to `n`, with a zero diagonal; A is the graph.

        The powers are matrix powers, so at one hop P is D with the links set to 0. Duplicates
        count as one asset, whose row they share.
        """
        distinct, copies = np.unique(first_twins(distance), return_inverse=True)
        if distinct.size == len(distance):
            return self._walks_off_the_graph(distance)
        pseudo = self._walks_off_the_graph(distance[np.ix_(distinct, distinct)])
        return pseudo[np.ix_(copies, copies)]

    def _links(self, distance: Floats) -> Graph:
        if self.alg == "mst":
            edges = spanning_edges(distance)
        else:
            edges = tmfg_edges(run_similarity(self.sim or MaximumDistanceSimilarity(), distance))
        return as_graph(edges, distance[*edges], len(distance))

    def _walks_off_the_graph(self, distance: Floats) -> Floats:
        require_matrices(len(distance), 2 if self.n == 1 else 5)
        links = self._links(distance)
        pseudo: Floats = distance - links
        walks, linked_walks = distance, links
        for hops in range(2, self.n + 1):
            walks = interruptible(partial(np.matmul, walks, distance), is_long=len(walks) > 2000)
            if walks.max() > _LARGEST:
                raise InputError(
                    f"The pseudo-distance overflows at {hops} hops. Lower NetworkEstimator.n."
                )
            linked_walks = links @ linked_walks
            pseudo += walks - linked_walks
        if self.n > 1:
            pseudo = np.maximum(pseudo + pseudo.T, 0) / 2  # The products are off by round-off.
            np.fill_diagonal(pseudo, 0)
        return pseudo


def _as_network(nte: NetworkEstimator | str) -> NetworkEstimator:
    return resolve(nte, NetworkEstimator, "network estimator")


@final
@attrs.frozen(kw_only=True)
class NetworkClustersEstimator(AbstractClustersEstimator):
    """Clusters the pseudo-distance P of the network `nte`, by `alg` and the count `onc`.

    The result keeps P beside the assets' own distances D. Linked assets tie at 0 in P, and the
    pair that is nearer in D goes first. `factory` reaches `nte` only.
    """

    nte: NetworkEstimator = attrs.field(
        factory=NetworkEstimator, converter=_as_network, metadata=FPROP
    )
    alg: AbstractClustersAlgorithm = attrs.field(factory=HClustAlgorithm, converter=as_algorithm)
    onc: OptimalNumberClusters = attrs.field(
        factory=OptimalNumberClusters, converter=as_optimal_number_clusters
    )

    def cluster(self, data: Table | Estimate, axis: int) -> Clusters:
        estimate, distance = relate(self.nte.de, self.nte.ce, data, axis)
        pseudo = self.nte.pseudo_distance(distance)
        zeros = np.nonzero(pseudo == 0)
        untied = pseudo.copy()
        untied[zeros] = _TRACE * distance[zeros]
        result = cluster_distances(self.alg, self.onc, estimate, distance, untied)
        return attrs.evolve(result, P=pseudo)
