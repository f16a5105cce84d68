"""The one-line way in."""

import attrs
from numpy.typing import ArrayLike

from asset_clusters.core.factory import factory
from asset_clusters.core.options import check_whole
from asset_clusters.core.prices import refuse_prices
from asset_clusters.core.tables import Table, as_panel
from asset_clusters.core.weights import ObsWeights
from asset_clusters.dependence.estimate import Estimate
from asset_clusters.dependence.residual_loadings import LoadingDistance
from asset_clusters.dependence.robust import RobustCovariance
from asset_clusters.estimators.clusters import Clusters
from asset_clusters.estimators.pipeline import ClustersEstimator, clusterise
from asset_clusters.selection.choice import OptimalNumberClusters
from asset_clusters.selection.factor_rules import FactorEvidence
from asset_clusters.selection.rules import StatedCount


def recommended() -> ClustersEstimator:
    """The estimator behind `find_clusters`, to embed or to vary with `attrs.evolve`.

    It runs `RobustCovariance`, `LoadingDistance`, Ward's linkage and `FactorEvidence`.
    """
    return ClustersEstimator(
        ce=RobustCovariance(), de=LoadingDistance(), onc=OptimalNumberClusters(alg=FactorEvidence())
    )


def find_clusters(
    returns: Table | Estimate,
    *,
    k: int | None = None,
    max_k: int | None = None,
    weights: ObsWeights | ArrayLike | None = None,
) -> Clusters:
    """Group the columns of a table of returns, and choose how many groups there are.

    Args:
        returns: (n_observations, n_assets) as NumPy, pandas or polars, with NaN for gaps; or a
            matrix wrapped by `from_correlation` and its kin, with its `n_observations`.
        k: Exactly this many clusters.
        max_k: At most this many clusters.
        weights: One weight per row, such as `ObsWeights.exponential(len(returns), 126)`.
    """
    estimator = recommended()
    if k is not None or max_k is not None:
        if k is not None:
            check_whole("k", k, 1)
        rule = estimator.onc.alg if k is None else StatedCount(k=k, exact=True)
        estimator = attrs.evolve(estimator, onc=OptimalNumberClusters(max_k=max_k, alg=rule))
    if weights is not None:
        estimator = factory(estimator, weights)
    if isinstance(returns, Estimate):
        return clusterise(estimator, returns)
    panel = as_panel(returns)
    refuse_prices(panel)
    return clusterise(estimator, panel)
