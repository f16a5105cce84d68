"""The one place where scores become a number of clusters."""

import math
from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import NamedTuple, TypeAlias, final

import attrs
import numpy as np
from numpy.typing import ArrayLike

from asset_clusters.core.arrays import Floats
from asset_clusters.core.component import Component
from asset_clusters.core.errors import InputError, PluginError, listing, warn
from asset_clusters.core.factory import FPROP
from asset_clusters.core.options import check_whole, whole
from asset_clusters.core.text import some_clauses
from asset_clusters.dependence.estimate import Estimate
from asset_clusters.grouping.search import GroupSearch
from asset_clusters.registry.names import describe, resolve
from asset_clusters.selection.candidates import Candidates
from asset_clusters.selection.duplicates import first_duplicate
from asset_clusters.selection.rules import (
    AbstractOptimalNumberClustersAlgorithm,
    SecondOrderDifference,
    StatedCount,
)
from asset_clusters.tree.dendrogram import Dendrogram, TreeLike, as_dendrogram
from asset_clusters.tree.partitions import AbstractPartitions, FlatClustering, groups_of


class Choice(NamedTuple):
    """The selected count, the clustering at that count, and the scores that led to it."""

    res: Dendrogram | FlatClustering
    k: int
    scores: dict[int, float]


def _as_rule(
    alg: AbstractOptimalNumberClustersAlgorithm | int | str,
) -> AbstractOptimalNumberClustersAlgorithm | int:
    if isinstance(alg, AbstractOptimalNumberClustersAlgorithm | str | type):
        return resolve(alg, AbstractOptimalNumberClustersAlgorithm, "selection rule")
    check_whole("OptimalNumberClusters.alg, unless it is a rule,", alg, 1)
    return int(alg)


@attrs.frozen(kw_only=True)
class AbstractOptimalNumberClustersEstimator(Component):
    """Turns a rule's scores into a number of clusters.

    A subclass only ranks the counts that were scored. The first valid cut among them wins.

    Attributes:
        max_k: The answer never exceeds this, nor the rule's own ceiling. That is floor(sqrt(N))
            for a stated integer and for `SecondOrderDifference` and `SilhouetteScore`.
        alg: A rule, its registered name, or a stated integer, which needs no ranking.
    """

    max_k: int | None = attrs.field(default=None, validator=attrs.validators.optional(whole(1)))
    alg: AbstractOptimalNumberClustersAlgorithm | int = attrs.field(
        factory=SecondOrderDifference, converter=_as_rule, metadata=FPROP
    )

    @abstractmethod
    def rank(self, scores: Mapping[int, float]) -> Iterable[int]:
        """Put counts in order of preference.

        Args:
            scores: The rule's score by count, for each count that scored above minus infinity.

        Returns:
            Any of those counts, best first. If none is a valid cut, the answer is 1.
        """

    def choose(
        self,
        partitions: AbstractPartitions,
        distance: Floats,
        estimate: Estimate | None = None,
        search: GroupSearch | None = None,
    ) -> Choice:
        """Score the partitions and keep the best valid one.

        Args:
            partitions: A tree, or flat partitions.
            distance: The checked (N, N) matrix that was clustered.
            estimate: The correlation and the number of rows behind it, if known.
            search: The search for groups that `FactorEvidence` reads, if one was made already.

        Returns:
            The clustering, its number of clusters and the scores.

        Raises:
            InputError: If an exact count is impossible.
            PluginError: If the rule or the ranking breaks its contract.
        """
        rule = StatedCount(k=self.alg) if isinstance(self.alg, int) else self.alg
        n_assets = len(distance)
        ceiling = rule.ceiling(n_assets)
        if not isinstance(ceiling, int | np.integer) or ceiling < 1:
            raise PluginError(f"{describe(rule)} gave the ceiling {ceiling!r}, not a count.")
        candidates = Candidates(
            partitions,
            distance,
            max_k=int(min(ceiling, self.max_k or n_assets, n_assets)),
            similarity=None if estimate is None else estimate.correlation,
            n_observations=None if estimate is None else estimate.n_observations,
            coverage=None if estimate is None else estimate.coverage,
            search=search,
        )
        scores: dict[int, float] = {}
        if isinstance(rule, StatedCount) and rule.exact:
            k = int(rule.k)
            _require_possible(k, candidates, estimate.assets if estimate else range(n_assets))
        elif isinstance(rule, StatedCount):
            k = _nearest_valid(rule, candidates)
        else:
            scores = _checked_scores(rule, candidates)
            k = _first_valid(self._checked_ranking(scores), candidates.admits)
            if k == 1 and candidates.max_k > 1 and 1 not in _eligible(scores):
                warn(
                    f"{type(rule).__name__} scored no count at which the assets can be split, as "
                    "happens when distances are tied, so all are left in one cluster."
                )
        return Choice(candidates.tree or candidates.fit(k), k, scores)

    def _checked_ranking(self, scores: Mapping[int, float]) -> list[int]:
        eligible = _eligible(scores)
        ranking = list(self.rank(eligible))
        if unscored := [k for k in ranking if k not in eligible]:
            raise PluginError(f"{describe(self)} ranked k={unscored[0]!r}, which has no score.")
        return [int(k) for k in ranking]


@final
@attrs.frozen(kw_only=True)
class OptimalNumberClusters(AbstractOptimalNumberClustersEstimator):
    """Takes the count with the highest score, and of equal scores the smaller count.

    Attributes:
        max_k: The answer never exceeds this, nor the rule's own ceiling. That is floor(sqrt(N))
            for a stated integer and for `SecondOrderDifference` and `SilhouetteScore`.
        alg: A rule, its registered name, or a stated integer.

    Example:
        >>> import asset_clusters as ac
        >>> returns = ac.simulate_market((10, 8, 7), group=1.5).returns
        >>> onc = ac.OptimalNumberClusters(max_k=4, alg="silhouette")
        >>> ac.clusterise(ac.ClustersEstimator(onc=onc), returns).k
        3
    """

    def rank(self, scores: Mapping[int, float]) -> list[int]:
        return best_first(scores)


CountLike: TypeAlias = (
    AbstractOptimalNumberClustersEstimator | AbstractOptimalNumberClustersAlgorithm | int | str
)
"""What `onc` accepts: an estimator of the count, a rule, a rule's name or a stated integer."""


def as_optimal_number_clusters(onc: CountLike) -> AbstractOptimalNumberClustersEstimator:
    """Converter for an `onc` field: a bare rule, rule name or integer gets no `max_k`."""
    if isinstance(onc, AbstractOptimalNumberClustersEstimator):
        return onc
    return OptimalNumberClusters(alg=onc)


def validate_k_value(tree: TreeLike, k: int) -> bool:
    """Whether a tree can be cut into k clusters without parting merges of equal height.

    Args:
        tree: A dendrogram, or an (N - 1, 4) linkage matrix.
        k: The number of clusters.

    Returns:
        False for a cut between tied merges, and for a k above N.

    Raises:
        InputError: If `tree` is not a tree, or k is not a whole number of at least 1.
    """
    check_whole("k", k, 1)
    return as_dendrogram(tree).admits(k)


def valid_k_clusters(tree: TreeLike, scores: Mapping[int, float] | ArrayLike) -> int:
    """The valid cut with the highest score; of equal scores, the smaller count.

    Args:
        tree: A dendrogram, or an (N - 1, 4) linkage matrix.
        scores: A score by count, or a vector that starts at k = 1. NaN never wins.

    Returns:
        The number of clusters, which is 1 if no valid cut has a score.

    Raises:
        InputError: If `tree` is not a tree.

    Example:
        The two lowest merges tie, so three clusters are not a valid cut.

        >>> import asset_clusters as ac
        >>> tree = [[0, 1, 1.0, 2], [2, 3, 1.0, 2], [4, 5, 2.0, 4]]
        >>> ac.valid_k_clusters(tree, {2: 0.5, 3: 0.9})
        2
    """
    if not isinstance(scores, Mapping):
        scores = dict(enumerate(np.asarray(scores, dtype=np.float64).tolist(), start=1))
    return _first_valid(best_first(scores), as_dendrogram(tree).admits)


def best_first(scores: Mapping[int, float]) -> list[int]:
    """The counts that could win, by falling score; of equal scores, the smaller count first."""
    return sorted(_eligible(scores), key=lambda k: (-scores[k], k))


def _eligible(scores: Mapping[int, float]) -> dict[int, float]:
    """The scores that are neither NaN nor minus infinity."""
    return {k: score for k, score in scores.items() if score > -math.inf}


def _first_valid(counts: Iterable[int], admits: Callable[[int], bool]) -> int:
    return next(filter(admits, counts), 1)


def _nearest_valid(rule: StatedCount, candidates: Candidates) -> int:
    k = _first_valid(best_first(rule.scores(candidates)), candidates.admits)
    if k != rule.k:
        cause = (
            f"is above the ceiling of {candidates.max_k}, the lesser of max_k and floor(sqrt(N))"
            if rule.k > candidates.max_k
            else "would part assets that are tied"
        )
        warn(
            f"The stated k={rule.k} {cause}, so k={k} is used. For exactly {rule.k} clusters, use "
            f"StatedCount(k={rule.k}, exact=True) or the result's cut({rule.k})."
        )
    return k


def _require_possible(k: int, candidates: Candidates, assets: Sequence[Hashable]) -> None:
    if k > candidates.max_k:
        limit = "max_k" if candidates.max_k < candidates.n_assets else "the number of assets"
        raise InputError(f"k={k} is more than {limit}, {candidates.max_k}. Ask for fewer clusters.")
    if not candidates.admits(k):
        distinct = groups_of(first_duplicate(candidates.distance), assets).values()
        if k > len(distinct):
            duplicates = some_clauses([listing(names) for names in distinct if len(names) > 1])
            raise InputError(
                f"k={k} is more than the number of distinct assets, {len(distinct)}, since these "
                f"are duplicates of each other: {duplicates}. Ask for fewer clusters."
            )


def _checked_scores(
    rule: AbstractOptimalNumberClustersAlgorithm, candidates: Candidates
) -> dict[int, float]:
    scores = rule.scores(candidates)
    if not isinstance(scores, Mapping):
        raise PluginError(
            f"The rule {describe(rule)} returned {type(scores).__name__}, not a mapping from "
            "each k to its score."
        )
    for k, score in scores.items():
        is_whole = isinstance(k, int | Integral) and not isinstance(k, bool)
        if not (is_whole and 0 < k <= candidates.max_k):
            raise PluginError(
                f"The rule {describe(rule)} scored k={k!r}, which is out of range: counts are "
                f"whole numbers from 1 to max_k={candidates.max_k}."
            )
        if not isinstance(score, float | Real):
            raise PluginError(
                f"The rule {describe(rule)} gave k={k} the score {score!r}, which is not a number."
            )
    return {int(k): float(scores[k]) for k in sorted(scores)}
