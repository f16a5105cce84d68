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
    """A rule for the number of clusters. It only scores; the library picks."""

    @abstractmethod
    def scores(self, candidates: Candidates) -> Mapping[int, float]:
        """A score for any of the counts from 1 to `candidates.max_k`.

        The highest score among valid cuts wins, and of equal scores the smaller count. A count
        that is left out, or scores NaN or minus infinity, never wins.
        """

    def ceiling(self, n_assets: int) -> int:
        """The largest count that this rule considers, before `max_k` caps it."""
        return math.isqrt(n_assets)


@final
@attrs.frozen(kw_only=True)
class StatedCount(AbstractOptimalNumberClustersAlgorithm):
    """Asks for `k` clusters; a bare integer in place of a rule means the same.

    A count above the ceiling is lowered to it, and a tied cut gives way to the nearest valid
    one, or of two equally near to the side with more room; both warn. With `exact`, the answer
    is `k` or an error.
    """

    k: int = attrs.field(validator=whole(1))
    exact: bool = attrs.field(default=False, validator=instance(bool))

    def scores(self, candidates: Candidates) -> Mapping[int, float]:
        target = min(self.k, candidates.max_k)
        lean = 0.25 if candidates.max_k - target > target - 1 else -0.25
        return {k: -abs(k - target - lean) for k in range(1, candidates.max_k + 1)}

    def ceiling(self, n_assets: int) -> int:
        return self.k if self.exact else math.isqrt(n_assets)


@final
@attrs.frozen(kw_only=True)
class SecondOrderDifference(AbstractOptimalNumberClustersAlgorithm):
    """Scores k by W(k) + W(k + 2) - 2 W(k + 1), W being the dispersion under the measure `alg`.

    The two-difference gap statistic of Yue, Wang and Wei (2008). It never scores k = 1.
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
    """Scores k by the measure `alg` of all assets' silhouettes. It never scores k = 1.

    The default, their mean over their deviation, is that of López de Prado and Lewis (2019).
    """

    alg: Reduction = attrs.field(factory=StandardisedValue, converter=as_reduction, metadata=FPROP)

    def scores(self, candidates: Candidates) -> Mapping[int, float]:
        counts = range(2, candidates.max_k + 1)
        return {k: reduce_vector(self.alg, candidates.silhouettes(k)) for k in counts}
