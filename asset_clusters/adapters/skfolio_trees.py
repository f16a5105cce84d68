"""`Clustering` and `Seriation`, for skfolio's hierarchical optimisers.

skfolio hands a clusterer the distances alone. These two turn them back into a correlation and run
the estimator on that, so after `Distance()` they match `find_clusters`.
"""

from typing import NoReturn, Self

import numpy as np
from skfolio.cluster import HierarchicalClustering
from skfolio.seriation import BaseSeriation

from asset_clusters.adapters.base import Adapter
from asset_clusters.adapters.skfolio_distances import HOW_TO_STATE, Formula, read_distances
from asset_clusters.adapters.skfolio_results import matched, tree_over_clusters
from asset_clusters.algorithms.hierarchical import HClustAlgorithm
from asset_clusters.core.arrays import Bools, Floats, Ints
from asset_clusters.core.errors import InputError
from asset_clusters.core.options import check_whole
from asset_clusters.data.panel import Panel
from asset_clusters.data.tables import Table, as_panel
from asset_clusters.dependence.estimate import (
    Estimate,
)
from asset_clusters.dependence.estimate_and_distance import unused_measure
from asset_clusters.dependence.ready import ReadyDistance
from asset_clusters.estimators.clusters import Clusters
from asset_clusters.estimators.pipeline import AbstractClustersEstimator, clusterise
from asset_clusters.estimators.recommended import estimator_or_default
from asset_clusters.selection.factor_rules import EigenvalueCount, FactorEvidence
from asset_clusters.tree.agglomeration import pair_distances
from asset_clusters.tree.dendrogram import as_dendrogram
from asset_clusters.tree.ordering import BranchOrder, check_branch_order

_NEED_ONE_READING = ("result_", "linkage_matrix_", "condensed_distance_")
_IN_DOUBT = (
    f"Two formulas could have made these distances, and give different results. {HOW_TO_STATE}"
)


class Clustering(Adapter, HierarchicalClustering):
    """The `hierarchical_clustering_estimator` of HERC, or the `clustering_estimator` of NCO.

    `k`, `max_k` and `estimator__alg__linkage` replace skfolio's `max_clusters` and
    `linkage_method`, which are refused.

    Args:
        estimator: Any clusters estimator; None means `recommended()`. A finished `Clusters` passes
            through, matched to the optimiser's assets by name, or by position if they have none.
        k: Exactly this many clusters, in place of the estimator's rule.
        max_k: At most this many clusters.
        n_observations: The number of rows in the training window, which the recommended rule
            needs. If windows vary, give the shortest. After our `Distance` it may be left out,
            and is lowered to the effective number of rows if there are weights.
        formula: What made the distances from a correlation rho: "simple" for sqrt((1 - rho) / 2),
            "absolute" for sqrt(1 - rho) of an absolute, squared or distance correlation, or "other"
            to cluster them as they are. It is known inside an optimiser, and for the distances of
            our `Distance`. Otherwise state it, since many matrices fit both formulas. If both give
            the same labels, those are set, but the last three attributes raise `InputError`.

    Attributes:
        labels_: (n_assets,) each asset's cluster, from 0 up.
        n_clusters_: The number of clusters.
        linkage_matrix_: A tree in which every cluster is a subtree, as HERC requires. A flat
            clustering gets average linkage, first within clusters and then between them.
        condensed_distance_: The estimator's distances, in SciPy's condensed form.
        result_: The whole `Clusters`.

    Example:
        >>> import asset_clusters as ac
        >>> from skfolio.optimization import HierarchicalEqualRiskContribution as HERC
        >>> returns = ac.simulate_market((4, 3, 3), 300).returns
        >>> model = HERC(hierarchical_clustering_estimator=Clustering(ac.find_clusters(returns)))
        >>> model.fit(returns).hierarchical_clustering_estimator_.n_clusters_
        3
    """

    labels_: Ints
    n_clusters_: int
    linkage_matrix_: Floats
    condensed_distance_: Floats
    result_: Clusters

    def __init__(
        self,
        estimator: AbstractClustersEstimator | Clusters | str | None = None,
        k: int | None = None,
        max_k: int | None = None,
        *,
        n_observations: float | None = None,
        formula: Formula | None = None,
    ) -> None:
        self.estimator = estimator
        self.k = k
        self.max_k = max_k
        self.n_observations = n_observations
        self.formula = formula

    def fit(self, X: Table, y: object = None) -> Self:
        """Cluster an (n_assets, n_assets) distance matrix. `y` is not used.

        Raises:
            InputError: If `X` is not such a matrix, the answer depends on a `formula` that is not
                known, a setting would go unused, or a finished result lacks one of its assets.
        """
        matrix = _square(X)
        if isinstance(self.estimator, Clusters):
            _refuse_settings(self)
            results = [_recounted(matched(self.estimator, X, matrix), self.k, self.max_k)]
        else:
            estimator = _for_distances(self.estimator).with_count(self.k, self.max_k)
            readings = read_distances(matrix, self.formula, self.n_observations)
            _check_factor_rule(estimator, readings[0])
            results = [clusterise(estimator, each) for each in readings]
        result = results[0]
        self.labels_, self.n_clusters_ = _agreed([each.labels for each in results]).copy(), result.k
        for name in _NEED_ONE_READING:
            vars(self).pop(name, None)
        if len(results) == 1:
            self.result_, self.linkage_matrix_ = result, tree_over_clusters(result).merges.copy()
            self.condensed_distance_ = pair_distances(result.D, np.arange(matrix.n_assets))
        self._record_assets(result.assets)
        return self

    def __getattr__(self, name: str) -> NoReturn:
        # Two readings may agree on the labels, but never on the correlations or the tree's heights.
        if name in _NEED_ONE_READING and "labels_" in vars(self):
            raise InputError(f"{name} is not known. {_IN_DOUBT}")
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")


class Seriation(Adapter, BaseSeriation):
    """The `seriation_estimator` of HRP or Schur: the leaf order of an estimator's tree.

    Args:
        estimator: A clusters estimator that builds a tree; None means `recommended()`. A finished
            `Clusters` passes through, as for `Clustering`.
        branchorder: "optimal", "greedy" or "r", as in `clusterise`.
        n_observations: As for `Clustering`. If it is not known, the order is that of the plain
            tree, before common factors are removed and assets are reassigned.
        formula: As for `Clustering`.

    Attributes:
        ordering_: The positions of the assets that can be held, in leaf order.
        investable_mask_: (n_assets,) False where the diagonal of the distances is NaN.
    """

    ordering_: Ints
    investable_mask_: Bools

    def __init__(
        self,
        estimator: AbstractClustersEstimator | Clusters | str | None = None,
        *,
        branchorder: BranchOrder = "optimal",
        n_observations: float | None = None,
        formula: Formula | None = None,
    ) -> None:
        self.estimator = estimator
        self.branchorder = branchorder
        self.n_observations = n_observations
        self.formula = formula

    def fit(self, X: Table, y: object = None) -> Self:
        """Order the assets of an (n_assets, n_assets) distance matrix. `y` is not used.

        Raises:
            InputError: If `X` is not such a matrix, the answer depends on a `formula` that is not
                known, a setting would go unused, or a finished result lacks one of its assets.
        """
        check_branch_order(self.branchorder)
        matrix = _square(X)
        is_investable = ~np.isnan(matrix.values.diagonal())
        order = np.flatnonzero(is_investable)
        if isinstance(self.estimator, Clusters):
            _refuse_settings(self)
            as_dendrogram(self.estimator.res)
            order = order[matched(self.estimator, X, matrix, order).order] if order.size else order
        else:
            estimator = _for_distances(self.estimator)
            held = matrix if is_investable.all() else matrix.take_rows(order).take_assets(order)
            order = order[self._leaves(estimator, held)] if order.size else order
        self.ordering_, self.investable_mask_ = order, is_investable
        self._record_assets(matrix.assets)
        return self

    def _leaves(self, estimator: AbstractClustersEstimator, matrix: Panel) -> Ints:
        readings = read_distances(matrix, self.formula, self.n_observations)
        steps = estimator.standard_steps()
        # Only reassignment makes the tree depend on the count, and it needs the number of rows.
        reassigns = isinstance(steps.alg, HClustAlgorithm) and steps.alg.reassign
        if steps.onc is not None and not (reassigns and readings[0].n_observations):
            estimator = estimator.with_count(1)
        results = (clusterise(estimator, each, branchorder=self.branchorder) for each in readings)
        return _agreed([as_dendrogram(result.res).order for result in results])


def _agreed(answers: list[Ints]) -> Ints:
    """The answer for the first reading of the distances, if every other reading gives it too."""
    if not all(np.array_equal(answers[0], other) for other in answers[1:]):
        raise InputError(_IN_DOUBT)
    return answers[0]


def _square(X: Table) -> Panel:
    matrix = as_panel(X, has_named_rows=True)
    is_square = matrix.n_observations == matrix.n_assets
    if not is_square or (matrix.dates is not None and tuple(matrix.dates) != matrix.assets):
        raise InputError(
            "This takes a square distance matrix with rows and columns in the same order, such as "
            f"Distance().fit(returns).distance_; got shape {matrix.values.shape}."
        )
    return matrix


def _refuse_settings(adapter: Clustering | Seriation) -> None:
    for name, default in (("n_observations", None), ("formula", None), ("branchorder", "optimal")):
        if getattr(adapter, name, default) != default:
            raise InputError(f"{name} cannot apply to a finished result. Leave it out.")


def _recounted(result: Clusters, k: int | None, max_k: int | None) -> Clusters:
    if max_k is not None:
        check_whole("max_k", max_k, k or 1)
    count = min(result.k, max_k or result.k) if k is None else k
    return result if count == result.k else result.cut(count)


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
