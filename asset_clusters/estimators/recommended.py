"""The one-line way in."""

from typing import Any

import attrs
from numpy.typing import ArrayLike

from asset_clusters.core.errors import InputError
from asset_clusters.core.factory import factory
from asset_clusters.core.options import check_whole
from asset_clusters.core.weights import ObsWeights
from asset_clusters.data.tables import Table
from asset_clusters.dependence.distances.loading import LoadingDistance
from asset_clusters.dependence.estimate import Estimate
from asset_clusters.dependence.measures.robust import RobustCovariance
from asset_clusters.estimators.clusters import Clusters
from asset_clusters.estimators.pipeline import (
    AbstractClustersEstimator,
    ClustersEstimator,
    as_estimator,
    clusterise,
)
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
    estimator = with_count(recommended(), k, max_k)
    if weights is not None:
        estimator = factory(estimator, weights)
    return clusterise(estimator, returns)


def estimator_or_default(
    estimator: AbstractClustersEstimator | str | None,
) -> AbstractClustersEstimator:
    """The estimator that is given or named, or else `recommended()`."""
    return recommended() if estimator is None else as_estimator(estimator)


def with_count(
    estimator: AbstractClustersEstimator, k: int | None, max_k: int | None
) -> AbstractClustersEstimator:
    """The estimator with exactly `k` in place of its rule, and `max_k` on top of its own cap."""
    if k is None and max_k is None:
        return estimator
    counter: Any = getattr(estimator, "onc", estimator)
    changes: dict[str, object] = {}
    if k is not None:
        check_whole("k", k, 1)
        if counter is estimator:
            raise InputError(f"{type(estimator).__name__} finds its own k. Leave k={k} out.")
        changes["alg"] = StatedCount(k=k, exact=True)
    if max_k is not None:
        check_whole("max_k", max_k, 1)
        if not hasattr(counter, "max_k"):
            raise InputError(f"{type(estimator).__name__} takes no cap. Leave max_k={max_k} out.")
        changes["max_k"] = min(max_k, counter.max_k or max_k)
    if counter is not estimator:
        changes = {"onc": attrs.evolve(counter, **changes)}
    return attrs.evolve(estimator, **changes)
