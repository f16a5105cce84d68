"""`ClustersEstimator` and `clusterise`: the four steps from returns to clusters."""

from abc import abstractmethod
from typing import ClassVar, final

import attrs

from asset_clusters.algorithms.base import AbstractClustersAlgorithm, as_algorithm, run_algorithm
from asset_clusters.algorithms.hierarchical import HClustAlgorithm
from asset_clusters.core.arrays import Floats, read_only
from asset_clusters.core.component import Component
from asset_clusters.core.errors import InputError, PluginError
from asset_clusters.core.factory import FPROP
from asset_clusters.data.gate import check_for_fit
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
from asset_clusters.dependence.relate import relate
from asset_clusters.estimators.clusters import Clusters
from asset_clusters.registry.names import describe, resolve
from asset_clusters.selection.choice import OptimalNumberClusters, as_optimal_number_clusters
from asset_clusters.tree.dendrogram import Dendrogram
from asset_clusters.tree.ordering import BranchOrder, check_branch_order


@attrs.frozen(kw_only=True)
class AbstractClustersEstimator(Component):
    """Anything that `clusterise` can run."""

    reads_observations: ClassVar[bool] = True
    checks_its_data: ClassVar[bool] = False
    """Whether `cluster` checks the table itself, so that `clusterise` need not do so first."""

    @abstractmethod
    def cluster(self, data: Table | Estimate, axis: int) -> Clusters:
        """Cluster returns or a ready matrix. `clusterise` adds the branch order."""


@final
@attrs.frozen(kw_only=True)
class ClustersEstimator(AbstractClustersEstimator):
    """Four steps: covariance `ce`, distance `de`, algorithm `alg`, and the count `onc`.

    The defaults are those of PortfolioOptimisers.jl, whose rule seldom finds the true count: start
    from `recommended()` unless you need those numbers. `factory` reaches `ce` and `de` only, since
    no observations remain after them.
    """

    checks_its_data: ClassVar[bool] = True

    ce: AbstractCovarianceEstimator = attrs.field(
        factory=ProcessedCovariance, converter=as_covariance_estimator, metadata=FPROP
    )
    de: AbstractDistanceEstimator = attrs.field(
        default=Distance(alg=CanonicalDistance()), converter=as_distance_estimator, metadata=FPROP
    )
    alg: AbstractClustersAlgorithm = attrs.field(factory=HClustAlgorithm, converter=as_algorithm)
    onc: OptimalNumberClusters = attrs.field(
        factory=OptimalNumberClusters, converter=as_optimal_number_clusters
    )

    def cluster(self, data: Table | Estimate, axis: int) -> Clusters:
        estimate, distance = relate(self.de, self.ce, data, axis)
        return cluster_distances(self.alg, self.onc, estimate, distance)


def cluster_distances(
    alg: AbstractClustersAlgorithm,
    onc: OptimalNumberClusters,
    estimate: Estimate,
    distance: Floats,
    pseudo_distance: Floats | None = None,
) -> Clusters:
    """Run the last two steps, on the pseudo-distance if there is one."""
    distance = read_only(distance)
    clustered = distance if pseudo_distance is None else read_only(pseudo_distance)
    partitions = run_algorithm(alg, clustered)
    res, k, scores = onc.choose(partitions, clustered, estimate)
    similarity = partitions.own_similarity()
    return Clusters(
        res=res,
        S=estimate.correlation if similarity is None else similarity,
        D=distance,
        P=None if pseudo_distance is None else clustered,
        k=k,
        assets=estimate.assets,
        scores=scores,
        n_observations=estimate.n_observations,
        filled_pairs=estimate.filled_pairs,
    )


def as_estimator(cle: AbstractClustersEstimator | str) -> AbstractClustersEstimator:
    """A clusters estimator as it is, or the one registered under a name."""
    return resolve(cle, AbstractClustersEstimator, "clusters estimator")


def clusterise(
    cle: AbstractClustersEstimator | Clusters | str,
    returns: Table | Estimate | None = None,
    *,
    branchorder: BranchOrder = "optimal",
    axis: int = 0,
) -> Clusters:
    """Run an estimator on returns, or on a matrix from `from_correlation` and its kin.

    A result passes through unchanged, so that a consumer can take either. `branchorder` is
    "optimal", "greedy" or "r", and is worked out only when an order is asked for. `axis=1`
    means that observations are columns.
    """
    if isinstance(cle, Clusters):
        return cle
    estimator = as_estimator(cle)
    check_branch_order(branchorder)
    if returns is None:
        raise InputError("clusterise needs returns to run an estimator on: pass them second.")
    matched = estimator
    if not (estimator.checks_its_data or isinstance(returns, Estimate)):
        matched, _ = check_for_fit(estimator, returns, axis)
    result = matched.cluster(returns, axis)
    if not isinstance(result, Clusters):
        raise PluginError(f"{describe(estimator)} returned {type(result).__name__}, not Clusters.")
    res = result.res
    if isinstance(res, Dendrogram):
        res = res.ordered(result.D if result.P is None else result.P, branchorder)
    elif branchorder != "optimal":
        raise InputError(
            f"A flat clustering has no branches: leave branchorder={branchorder!r} out."
        )
    return attrs.evolve(result, res=res, estimator=estimator)
