"""The contract of a selection rule, a stated count, and the two rules of PortfolioOptimisers.jl."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from typing import final

import attrs

from asset_clusters.core.component import Component
from asset_clusters.core.factory import FPROP
from asset_clusters.core.options import instance, whole
from asset_clusters.registry.hooks import extension_point
from asset_clusters.selection.candidates import Candidates
from asset_clusters.selection.reductions import (
    Reduction,
    StandardisedValue,
    as_reduction,
    reduce_vector,
)


@extension_point("selection_rules")
@attrs.frozen(kw_only=True)
class AbstractOptimalNumberClustersAlgorithm(Component):
    """A selection rule, which gives a score to each number of clusters.

    A subclass implements `scores`, and the library picks the best valid count. The same rule then
    works on trees and on flat partitions.
    """

    @abstractmethod
    def scores(self, candidates: Candidates) -> Mapping[int, float]:
        """Score the numbers of clusters.

        Args:
            candidates: The partitions on offer, with the matrices behind them.

        Returns:
            A score for any of the counts from 1 to `candidates.max_k`. The highest score among
            valid cuts wins, and of equal scores the smaller count. A count that is left out, or
            that scores NaN or minus infinity, never wins.
        """

    def ceiling(self, n_assets: int) -> int:
        """The largest count that this rule considers, before `max_k` caps it.

        Args:
            n_assets: The number of assets, N.

        Returns:
            floor(sqrt(N)), unless a subclass overrides this.
        """
        return math.isqrt(n_assets)


@final
@attrs.frozen(kw_only=True)
class StatedCount(AbstractOptimalNumberClustersAlgorithm):
    """Asks for a given number of clusters. A bare integer in place of a rule means the same.

    Attributes:
        k: The number of clusters.
        exact: If true, the answer is `k` or an `InputError`. Otherwise a count above
            floor(sqrt(N)) is lowered to that, and a cut between tied merges gives way to the
            nearest valid one, each with a warning.

    Example:
        >>> import asset_clusters as ac
        >>> estimator = ac.ClustersEstimator(onc=ac.StatedCount(k=11, exact=True))
        >>> ac.clusterise(estimator, ac.simulate_market().returns).k
        11
    """

    k: int = attrs.field(validator=whole(1))
    exact: bool = attrs.field(default=False, validator=instance(bool))

    def scores(self, candidates: Candidates) -> Mapping[int, float]:
        target = min(self.k, candidates.max_k)
        # Of two counts that are equally near, the one on the side with more counts left wins.
        tie_break = 0.25 if candidates.max_k - target > target - 1 else -0.25
        return {k: -abs(k - target - tie_break) for k in range(1, candidates.max_k + 1)}

    def ceiling(self, n_assets: int) -> int:
        return self.k if self.exact else math.isqrt(n_assets)


@final
@attrs.frozen(kw_only=True)
class SecondOrderDifference(AbstractOptimalNumberClustersAlgorithm):
    """Looks for the bend in the curve of dispersion against the number of clusters.

    With W(k) the dispersion within k clusters, k scores W(k) + W(k + 2) - 2 W(k + 1). This is the
    two-difference gap statistic of Yue, Wang and Wei (2008). It never scores k = 1.

    Attributes:
        alg: The measure that reduces a cluster's distances to its dispersion: a
            `VectorToScalarMeasure`, its name, a function of a vector, or a constant.
    """

    alg: Reduction = attrs.field(factory=StandardisedValue, converter=as_reduction, metadata=FPROP)

    def scores(self, candidates: Candidates) -> Mapping[int, float]:
        counts = range(2, min(candidates.max_k, candidates.n_assets - 2) + 1)
        if not counts:
            return {}
        w = {k: candidates.dispersion(k, self.alg) for k in range(2, counts.stop + 2)}
        return {k: w[k] + w[k + 2] - 2 * w[k + 1] for k in counts}


@final
@attrs.frozen(kw_only=True)
class SilhouetteScore(AbstractOptimalNumberClustersAlgorithm):
    """Scores each number of clusters by how well the assets fit their clusters.

    An asset's silhouette is (b - a) / max(a, b), where a is its mean distance to its own cluster
    and b is that to the nearest other one (Rousseeuw, 1987). The rule never scores k = 1.

    Attributes:
        alg: The measure that reduces the N silhouettes to a score: a `VectorToScalarMeasure`, its
            name, a function of a vector, or a constant. The default is their mean over their
            standard deviation, as in López de Prado and Lewis (2019).

    Example:
        >>> import asset_clusters as ac
        >>> returns = ac.simulate_market((10, 8, 7), group=1.5).returns
        >>> ac.clusterise(ac.ClustersEstimator(onc=ac.SilhouetteScore(alg="mean")), returns).k
        3
    """

    alg: Reduction = attrs.field(factory=StandardisedValue, converter=as_reduction, metadata=FPROP)

    def scores(self, candidates: Candidates) -> Mapping[int, float]:
        counts = range(2, candidates.max_k + 1)
        return {k: reduce_vector(self.alg, candidates.silhouettes(k)) for k in counts}
