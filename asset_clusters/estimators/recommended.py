"""The one-line way in."""

from numpy.typing import ArrayLike

from asset_clusters.algorithms.hierarchical import HClustAlgorithm
from asset_clusters.core.weights import ObsWeights
from asset_clusters.data.tables import Table
from asset_clusters.dependence.distances.loading import LoadingDistance
from asset_clusters.dependence.estimate import Estimate
from asset_clusters.dependence.measures.robust import RobustCovariance
from asset_clusters.estimators.clusters import Clusters
from asset_clusters.estimators.factory import factory
from asset_clusters.estimators.pipeline import (
    AbstractClustersEstimator,
    ClustersEstimator,
    as_estimator,
    clusterise,
)
from asset_clusters.grouping.common_factors import CommonFactors
from asset_clusters.preparation.rows import RowPreparation
from asset_clusters.selection.choice import OptimalNumberClusters
from asset_clusters.selection.factor_rules import FactorEvidence

_RECOMMENDED = ClustersEstimator(
    rows=RowPreparation(),
    ce=RobustCovariance(),
    factors=CommonFactors(),
    de=LoadingDistance(),
    alg=HClustAlgorithm(reassign=True),
    onc=OptimalNumberClusters(alg=FactorEvidence()),
)


def recommended() -> ClustersEstimator:
    """The estimator behind `find_clusters`, to embed or to vary with `attrs.evolve`.

    docs/method.md explains its steps, each of which can be replaced or turned off.

    Returns:
        A `ClustersEstimator` of `RowPreparation`, `RobustCovariance`, `CommonFactors`,
        `LoadingDistance`, Ward's linkage with reassignment, and `FactorEvidence`.
    """
    return _RECOMMENDED


def find_clusters(
    returns: Table | Estimate,
    *,
    k: int | None = None,
    max_k: int | None = None,
    weights: ObsWeights | ArrayLike | None = None,
    factors: Table | None = None,
) -> Clusters:
    """Group the columns of a table of returns, and choose how many groups there are.

    Args:
        returns: (n_observations, n_assets) as NumPy, pandas or polars, with NaN for gaps; or a
            matrix wrapped by `from_correlation` and its kin, with its `n_observations`.
        k: Exactly this many clusters.
        max_k: At most this many clusters.
        weights: One weight per row, such as `ObsWeights.exponential(len(returns), 126)`. A
            dated pandas series is matched by date.
        factors: (n_observations, n_factors) returns of known factors, such as style funds, which
            are regressed out of every asset first. Dated rows are matched by date.

    Returns:
        The clusters, with the matrices and the scores behind them.

    Raises:
        InputError: If the table holds prices or a faulty value or date, an asset is too short or
            constant, or `k` is impossible.

    Example:
        >>> import asset_clusters as ac
        >>> market = ac.simulate_market((12, 9, 7), n_observations=500)
        >>> result = ac.find_clusters(market.returns)
        >>> result.k, sorted(len(members) for members in result.groups.values())
        (3, [7, 9, 12])
    """
    estimator = recommended().with_count(k, max_k)
    if weights is not None:
        estimator = factory(estimator, weights)
    return clusterise(estimator, returns, factors=factors)


def estimator_or_default(
    estimator: AbstractClustersEstimator | str | None,
) -> AbstractClustersEstimator:
    """The estimator that is given or named, or else `recommended()`."""
    return recommended() if estimator is None else as_estimator(estimator)
