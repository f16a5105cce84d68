"""`ClustersEstimator` and `clusterise`: the four steps from returns to clusters."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self, cast, final

import attrs

from asset_clusters.algorithms.base import AbstractClustersAlgorithm, as_algorithm
from asset_clusters.algorithms.hierarchical import HClustAlgorithm
from asset_clusters.core.component import Component
from asset_clusters.core.errors import InputError, PluginError
from asset_clusters.core.factory import FPROP, held_weights
from asset_clusters.core.options import check_whole, instance
from asset_clusters.data.gate import Observations, check_for_fit
from asset_clusters.data.panel import Panel
from asset_clusters.data.tables import Table
from asset_clusters.dependence.cleaning.processing import ProcessedCovariance
from asset_clusters.dependence.contracts import checked_estimate
from asset_clusters.dependence.deferred import DeferredCorrelation
from asset_clusters.dependence.distances.formulas import (
    AbstractDistanceEstimator,
    CanonicalDistance,
    Distance,
    as_distance_estimator,
)
from asset_clusters.dependence.distances.loading import LoadingDistance
from asset_clusters.dependence.estimate import (
    AbstractCovarianceEstimator,
    Estimate,
    as_covariance_estimator,
    needs_returns,
)
from asset_clusters.dependence.estimate_and_distance import measure_dependence
from asset_clusters.dependence.measures.robust import RobustCovariance
from asset_clusters.estimators.clusters import Clusters
from asset_clusters.estimators.sampled import MEMBERS_PER_CLUSTER, SampledFit
from asset_clusters.estimators.steps import Fit, cluster_dependence
from asset_clusters.grouping.common_factors import CommonFactors
from asset_clusters.placement.wide_table import as_wide_table
from asset_clusters.preparation.known_factors import remove_known_factors
from asset_clusters.preparation.rows import RowPreparation
from asset_clusters.registry.names import describe, resolve
from asset_clusters.runtime import memory
from asset_clusters.selection.choice import (
    AbstractOptimalNumberClustersEstimator,
    OptimalNumberClusters,
    as_optimal_number_clusters,
)
from asset_clusters.selection.factor_rules import FactorEvidence
from asset_clusters.selection.rules import StatedCount
from asset_clusters.tree.dendrogram import Dendrogram
from asset_clusters.tree.ordering import BranchOrder, check_branch_order


class Steps(NamedTuple):
    """An estimator's measure, distance, algorithm and count; None for each that it lacks."""

    ce: AbstractCovarianceEstimator | None
    de: AbstractDistanceEstimator | None
    alg: AbstractClustersAlgorithm | None
    onc: AbstractOptimalNumberClustersEstimator | None


@attrs.frozen(kw_only=True)
class AbstractClustersEstimator(Component):
    """Anything that `clusterise` can run."""

    reads_observations: ClassVar[bool] = True
    checks_its_data: ClassVar[bool] = False
    """Whether `cluster` checks the table itself, so that `clusterise` need not do so first."""

    @abstractmethod
    def cluster(self, data: Table | Estimate, axis: int) -> Clusters:
        """Cluster `data`, which is returns or a ready matrix, with observations along `axis`.

        `clusterise` adds the branch order.
        """

    def standard_steps(self) -> Steps:
        """The steps that it has, which by default are its fields of those names and types."""
        fields = attrs.asdict(self, recurse=False)

        def step[Step](name: str, kind: Callable[..., Step]) -> Step | None:
            value: Step | None = fields.get(name)
            return value if isinstance(value, cast(type, kind)) else None

        return Steps(
            ce=step("ce", AbstractCovarianceEstimator),
            de=step("de", AbstractDistanceEstimator),
            alg=step("alg", AbstractClustersAlgorithm),
            onc=step("onc", AbstractOptimalNumberClustersEstimator),
        )

    def with_steps(self, **steps: object) -> Self:
        """A copy in which the `steps` that are named replace its `standard_steps`."""
        return attrs.evolve(self, **steps)

    def with_count(self, k: int | None = None, max_k: int | None = None) -> Self:
        """A copy with a stated or a capped number of clusters.

        Args:
            k: Exactly this many clusters, in place of its rule.
            max_k: At most this many, on top of its own cap.

        Raises:
            InputError: If it has no rule to replace, or takes no cap.
        """
        if k is None and max_k is None:
            return self
        onc, name = self.standard_steps().onc, type(self).__name__
        changes: dict[str, Any] = {}
        if k is not None:
            check_whole("k", k, 1)
            if onc is None:
                raise InputError(f"{name} finds its own k. Leave k={k} out.")
            changes["alg"] = StatedCount(k=k, exact=True)
        if max_k is not None:
            check_whole("max_k", max_k, 1)
            settings = attrs.asdict(onc or self, recurse=False)
            if "max_k" not in settings:
                raise InputError(f"{name} takes no cap. Leave max_k={max_k} out.")
            changes["max_k"] = min(max_k, settings["max_k"] or max_k)
        if onc is None:
            return attrs.evolve(self, **changes)
        return self.with_steps(onc=attrs.evolve(onc, **changes))


@final
@attrs.frozen(kw_only=True)
class ClustersEstimator(AbstractClustersEstimator):
    """Four steps: covariance `ce`, distance `de`, algorithm `alg`, and the count `onc`.

    The defaults are those of PortfolioOptimisers.jl, whose rule seldom finds the true count: start
    from `recommended()` unless you need those numbers. `factory` reaches `ce` and `de` only, since
    no observations remain after them.

    Attributes:
        ce: The covariance estimator, or its name.
        de: The distance estimator, a bare formula, or the name of either.
        alg: The clustering algorithm, or its name.
        onc: How to choose the number of clusters: an `OptimalNumberClusters`, a rule, the name of
            a rule, or a count.
        rows: Mends the rows of returns before `ce` reads them; None takes them as they are.
        factors: Removes the factors that cut across the groups before `de` reads the correlation;
            None leaves them in. It needs the number of observations, and is skipped without.
    """

    checks_its_data: ClassVar[bool] = True

    ce: AbstractCovarianceEstimator = attrs.field(
        factory=ProcessedCovariance, converter=as_covariance_estimator, metadata=FPROP
    )
    de: AbstractDistanceEstimator = attrs.field(
        default=Distance(alg=CanonicalDistance()), converter=as_distance_estimator, metadata=FPROP
    )
    alg: AbstractClustersAlgorithm = attrs.field(factory=HClustAlgorithm, converter=as_algorithm)
    onc: AbstractOptimalNumberClustersEstimator = attrs.field(
        factory=OptimalNumberClusters, converter=as_optimal_number_clusters
    )
    rows: RowPreparation | None = attrs.field(
        default=None, validator=attrs.validators.optional(instance(RowPreparation))
    )
    factors: CommonFactors | None = attrs.field(
        default=None, validator=attrs.validators.optional(instance(CommonFactors))
    )

    def cluster(self, data: Table | Estimate, axis: int) -> Clusters:
        return self._fit(data, axis).result

    def _fit(self, data: Table | Estimate, axis: int = 0) -> Fit:
        ignores_sign = self.de.ignores_sign
        measure: Callable[[AbstractCovarianceEstimator, Panel], Estimate] = checked_estimate
        if self.rows is not None:
            measure = partial(self.rows.estimate, ignores_sign=ignores_sign)
        dependence = measure_dependence(self.de, self.ce, data, axis, measure)
        return cluster_dependence(dependence, self.alg, self.onc, self.factors, ignores_sign)

    def _by_sample(self, branchorder: BranchOrder) -> SampledFit | None:
        """Its way past N x N, if its four steps are of the same kinds as the default's."""
        rule, max_k = self.onc.alg, self.onc.max_k
        k = rule.k if isinstance(rule, StatedCount) and rule.exact else None
        if not (
            isinstance(self.ce, RobustCovariance)
            and isinstance(self.de, LoadingDistance)
            and self.alg == HClustAlgorithm(reassign=True)
            and isinstance(self.onc, OptimalNumberClusters)
            and (k or isinstance(rule, FactorEvidence))
        ):
            return None
        if k and (k > (max_k or k) or MEMBERS_PER_CLUSTER * k > memory.MAX_WHOLE):
            return None
        return SampledFit(
            fit=self._fit, ce=self.ce, rows=self.rows, k=k, max_k=max_k, branchorder=branchorder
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
    factors: Table | None = None,
) -> Clusters:
    """Run an estimator on returns, or on a matrix from `from_correlation` and its kin.

    Past 10,000 assets, `recommended()` fits a sample and places the rest, with no N x N matrix.

    Args:
        cle: An estimator or its registered name. A finished result passes through unchanged, so
            that a consumer can take either.
        returns: (n_observations, n_assets) with NaN for gaps, or a ready matrix. Columns that
            are not returns must be wrapped by `as_features`.
        branchorder: "optimal", "greedy" or "r". The order is worked out only when asked for.
        axis: 1 if observations are columns.
        factors: (n_observations, n_factors) returns of known factors, which are regressed out of
            every asset first. Rows are matched by date if both tables have dates.

    Returns:
        The clusters, with the matrices and the scores behind them.

    Raises:
        InputError: If the table holds prices or cannot be used, or a setting would go unused.
        PluginError: If a part from outside the library breaks its contract.

    Example:
        >>> import asset_clusters as ac
        >>> estimator = ac.ClustersEstimator(onc="silhouette")
        >>> ac.clusterise(estimator, ac.simulate_market().returns).k
        4
    """
    if isinstance(cle, Clusters):
        if factors is not None:
            raise InputError("factors cannot apply to a finished result. Pass its estimator.")
        return cle
    estimator = as_estimator(cle)
    check_branch_order(branchorder)
    if returns is None:
        raise InputError("clusterise needs returns to run an estimator on: pass them second.")
    if isinstance(estimator, ClustersEstimator) and not isinstance(returns, Estimate):
        plan = estimator._by_sample(branchorder)
        table = plan and as_wide_table(returns, axis)
        if plan and table and (sampled := plan.cluster(table, factors)) is not None:
            return attrs.evolve(sampled, estimator=estimator)
    if factors is not None:
        return _without_factors(estimator, returns, factors, branchorder, axis)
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


def _without_factors(
    estimator: AbstractClustersEstimator,
    returns: Table | Estimate,
    factors: Table,
    branchorder: BranchOrder,
    axis: int,
) -> Clusters:
    if isinstance(returns, Estimate):
        raise needs_returns("factors=")
    matched, panel = check_for_fit(estimator, returns, axis)
    residuals, note = remove_known_factors(panel, factors)
    result = clusterise(estimator, residuals, branchorder=branchorder)
    shown = DeferredCorrelation(Observations(panel, next(iter(held_weights(matched)), None)))
    return attrs.evolve(result, notes=(note, *result.notes), pearson=shown)
