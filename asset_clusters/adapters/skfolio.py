"""`Distance`, `Clustering` and `Seriation`, for skfolio's hierarchical optimisers.

skfolio hands a clusterer the distances alone. `Clustering` and `Seriation` turn them back into a
correlation and run the estimator on that, so after `Distance()` they match `find_clusters`.
"""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from asset_clusters.adapters.base import Adapter
from asset_clusters.adapters.skfolio_distances import read_distances
from asset_clusters.core.arrays import Bools, Floats, Ints
from asset_clusters.core.component import Component
from asset_clusters.core.errors import InputError
from asset_clusters.core.extras import require
from asset_clusters.core.weights import ObsWeights
from asset_clusters.data.gate import check_data
from asset_clusters.data.screening import min_overlap
from asset_clusters.data.tables import Table, as_panel
from asset_clusters.dependence.distances.formulas import (
    AbstractDistanceEstimator,
    CanonicalDistance,
    as_distance_estimator,
)
from asset_clusters.dependence.estimate import (
    AbstractCovarianceEstimator,
    AbstractDistanceAlgorithm,
    Estimate,
    as_covariance_estimator,
)
from asset_clusters.dependence.ready import ReadyDistance
from asset_clusters.dependence.relate import measure_dependence, unused_measure
from asset_clusters.estimators.clusters import Clusters
from asset_clusters.estimators.factory import factory
from asset_clusters.estimators.pipeline import AbstractClustersEstimator, clusterise
from asset_clusters.estimators.recommended import estimator_or_default, recommended
from asset_clusters.selection.factor_rules import EigenvalueCount, FactorEvidence
from asset_clusters.tree.agglomeration import agglomerate, pair_distances
from asset_clusters.tree.dendrogram import Dendrogram, as_dendrogram
from asset_clusters.tree.ordering import BranchOrder, check_branch_order

for _module in ("skfolio.cluster", "skfolio.seriation"):
    require(_module, extra="skfolio", package="'skfolio>=1.12'")

from skfolio.cluster import HierarchicalClustering  # noqa: E402
from skfolio.distance import BaseDistance  # noqa: E402
from skfolio.seriation import BaseSeriation  # noqa: E402


def _ce_or_default(ce: AbstractCovarianceEstimator | str | None) -> AbstractCovarianceEstimator:
    return recommended().ce if ce is None else as_covariance_estimator(ce)


def _de_or_default(
    de: AbstractDistanceEstimator | AbstractDistanceAlgorithm | str | None,
) -> AbstractDistanceEstimator:
    return as_distance_estimator(CanonicalDistance() if de is None else de)


class Distance(Adapter, BaseDistance):
    """The `distance_estimator` of HERC, NCO, HRP or Schur, from any of our measures.

    Args:
        ce: The covariance estimator. None means the recommended one, `RobustCovariance`.
        de: The distance. None means the one that suits `ce`, sqrt((1 - rho) / 2) for a
            correlation. Leave it so before `Clustering` or `Seriation`, which apply their own.

    Attributes:
        codependence_: (n_assets, n_assets) correlation.
        distance_: (n_assets, n_assets) distance. In both, an asset with too few observations has
            NaN, skfolio's mark for one that cannot be held.
        n_observations_: The effective number of rows, which weights make fewer.
    """

    # With metadata routing on, skfolio passes a prior's weights only to those who ask for them.
    __metadata_request__fit: ClassVar[Mapping[str, bool]] = {"sample_weight": True}

    _parts: ClassVar[Mapping[str, Callable[[Any], Component]]] = {
        "ce": _ce_or_default,
        "de": _de_or_default,
    }

    codependence_: Floats
    distance_: Floats
    n_observations_: float | None

    def __init__(
        self,
        ce: AbstractCovarianceEstimator | str | None = None,
        de: AbstractDistanceEstimator | AbstractDistanceAlgorithm | str | None = None,
    ) -> None:
        self.ce = ce
        self.de = de

    def fit(
        self, X: Table, y: object = None, sample_weight: ObsWeights | ArrayLike | None = None
    ) -> Self:
        """Measure (n_observations, n_assets) returns, with NaN for gaps. `y` is not used."""
        de, ce = _de_or_default(self.de), _ce_or_default(self.ce)
        if sample_weight is not None:
            de, ce = factory((de, ce), sample_weight)
        returns = check_data(X).panel
        kept = np.flatnonzero(returns.summary.n_values >= min_overlap(returns.n_observations))
        held = returns.take_assets(kept) if 0 < kept.size < returns.n_assets else returns
        estimate, to_distance, *_ = measure_dependence(de, ce, held, 0)
        distance = to_distance(estimate)
        self.n_observations_ = estimate.n_observations
        self.codependence_, self.distance_ = (
            matrix if held is returns else _padded(matrix, kept, returns.n_assets)
            for matrix in (estimate.correlation, distance)
        )
        self._record_assets(returns.assets)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class Clustering(Adapter, HierarchicalClustering):
    """The `hierarchical_clustering_estimator` of HERC, or the `clustering_estimator` of NCO.

    `k`, `max_k` and `estimator__alg__linkage` replace skfolio's `max_clusters` and
    `linkage_method`, which are refused.

    Args:
        estimator: Any clusters estimator; None means `recommended()`.
        k: Exactly this many clusters, in place of the estimator's rule.
        max_k: At most this many clusters.
        n_observations: The number of rows in the training window, which the recommended rule
            needs. If windows vary, give the shortest. After our `Distance` it may be left out,
            and is lowered to the effective number of rows if there are weights.

    Attributes:
        labels_: (n_assets,) each asset's cluster, from 0 up.
        n_clusters_: The number of clusters.
        linkage_matrix_: A tree in which every cluster is a subtree, as HERC requires. A flat
            clustering gets average linkage, first within clusters and then between them.
        condensed_distance_: The estimator's distances, in SciPy's condensed form.
        result_: The whole `Clusters`.
    """

    labels_: Ints
    n_clusters_: int
    linkage_matrix_: Floats
    condensed_distance_: Floats
    result_: Clusters

    def __init__(
        self,
        estimator: AbstractClustersEstimator | str | None = None,
        k: int | None = None,
        max_k: int | None = None,
        *,
        n_observations: float | None = None,
    ) -> None:
        self.estimator = estimator
        self.k = k
        self.max_k = max_k
        self.n_observations = n_observations

    def fit(self, X: Table, y: object = None) -> Self:
        """Cluster an (n_assets, n_assets) distance matrix. `y` is not used."""
        estimator = _for_distances(self.estimator).with_count(self.k, self.max_k)
        matrix = as_panel(X, has_named_rows=True)
        estimate = read_distances(matrix, self.n_observations)
        _check_factor_rule(estimator, estimate)
        result = clusterise(estimator, estimate)
        self.result_, self.labels_, self.n_clusters_ = result, result.labels.copy(), result.k
        self.linkage_matrix_ = _tree_over_clusters(result)
        self.condensed_distance_ = pair_distances(result.D, np.arange(matrix.n_assets))
        self._record_assets(result.assets)
        return self


class Seriation(Adapter, BaseSeriation):
    """The `seriation_estimator` of HRP or Schur: the leaf order of an estimator's tree.

    Args:
        estimator: A clusters estimator that builds a tree; None means `recommended()`. An order
            does not depend on the number of clusters, so its rule is not run.
        branchorder: "optimal", "greedy" or "r", as in `clusterise`.

    Attributes:
        ordering_: The positions of the assets that can be held, in leaf order.
        investable_mask_: (n_assets,) False where the diagonal of the distances is NaN.
    """

    ordering_: Ints
    investable_mask_: Bools

    def __init__(
        self,
        estimator: AbstractClustersEstimator | str | None = None,
        *,
        branchorder: BranchOrder = "optimal",
    ) -> None:
        self.estimator = estimator
        self.branchorder = branchorder

    def fit(self, X: Table, y: object = None) -> Self:
        """Order the assets of an (n_assets, n_assets) distance matrix. `y` is not used."""
        estimator = _for_distances(self.estimator)
        if estimator.standard_steps().onc is not None:
            estimator = estimator.with_count(1)
        check_branch_order(self.branchorder)
        matrix = as_panel(X, has_named_rows=True)
        is_square = matrix.n_observations == matrix.n_assets
        if not is_square or (matrix.dates is not None and tuple(matrix.dates) != matrix.assets):
            raise InputError(
                "Seriation takes a square distance matrix with rows and columns in the same order, "
                f"such as Distance().fit(returns).distance_; got shape {matrix.values.shape}."
            )
        is_investable = ~np.isnan(matrix.values.diagonal())
        order = np.flatnonzero(is_investable)
        if order.size:
            held = matrix if is_investable.all() else matrix.take_rows(order).take_assets(order)
            result = clusterise(estimator, read_distances(held), branchorder=self.branchorder)
            order = order[as_dendrogram(result.res).order]
        self.ordering_, self.investable_mask_ = order, is_investable
        self._record_assets(matrix.assets)
        return self


def _padded(matrix: Floats, kept: Ints, n_assets: int) -> Floats:
    padded = np.full((n_assets, n_assets), np.nan)
    padded[np.ix_(kept, kept)] = matrix
    return padded


def _for_distances(given: AbstractClustersEstimator | str | None) -> AbstractClustersEstimator:
    """The estimator, unless it names a measure of dependence that would never see returns."""
    estimator = estimator_or_default(given)
    ce = estimator.standard_steps().ce
    if ce is not None and (unused := unused_measure(ce)):
        raise InputError(
            f"{unused} would go unused, since skfolio passes on distances, "
            "not returns. Move it to the optimiser's distance_estimator=Distance(ce=...)."
        )
    return estimator


def _check_factor_rule(estimator: AbstractClustersEstimator, estimate: Estimate) -> None:
    """Rules that weigh a correlation against its sampling noise need both."""
    onc = estimator.standard_steps().onc
    if onc is None or not isinstance(onc.alg, FactorEvidence | EigenvalueCount):
        return
    if isinstance(estimate, ReadyDistance):
        raise InputError(
            f"{type(onc.alg).__name__} reads a correlation from distances of at most 1, of the "
            "form sqrt((1 - rho) / 2) or sqrt(1 - rho), and these are of neither. Use a "
            "correlation's distance, another rule, or state k."
        )
    if estimate.n_observations is None:
        raise InputError(
            f"{type(onc.alg).__name__} needs the number of observations, which skfolio does not "
            "pass on. Give the length of the training window, as in "
            "Clustering(n_observations=252), or state k."
        )


def _tree_over_clusters(result: Clusters) -> Floats:
    if isinstance(result.res, Dendrogram):
        return result.res.merges.copy()
    if len(result.assets) == 1:
        return np.empty((0, 4))
    is_apart = result.labels[:, None] != result.labels
    return agglomerate(result.D + is_apart * (1 + result.D.max()), "average")
