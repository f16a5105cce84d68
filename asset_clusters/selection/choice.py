"""The one place where scores become a number of clusters."""

import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import NamedTuple, final

import attrs
import numpy as np
from numpy.typing import ArrayLike

from asset_clusters.core.arrays import Floats
from asset_clusters.core.component import Component
from asset_clusters.core.errors import InputError, PluginError, warn
from asset_clusters.core.factory import FPROP
from asset_clusters.core.options import check_whole, whole
from asset_clusters.dependence.estimate import Estimate
from asset_clusters.registry.names import describe, resolve
from asset_clusters.selection.candidates import Candidates
from asset_clusters.selection.duplicates import first_duplicate
from asset_clusters.selection.rules import (
    AbstractOptimalNumberClustersAlgorithm,
    SecondOrderDifference,
    StatedCount,
)
from asset_clusters.tree.dendrogram import Dendrogram, TreeLike, as_dendrogram
from asset_clusters.tree.partitions import AbstractPartitions, FlatClustering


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


@final
@attrs.frozen(kw_only=True)
class OptimalNumberClusters(Component):
    """Chooses the number of clusters by the rule `alg`, or takes a stated integer.

    The answer never exceeds `max_k`, nor the rule's own ceiling, which is floor(sqrt(N)) for a
    stated integer and for `SecondOrderDifference` and `SilhouetteScore`.
    """

    max_k: int | None = attrs.field(default=None, validator=attrs.validators.optional(whole(1)))
    alg: AbstractOptimalNumberClustersAlgorithm | int = attrs.field(
        factory=SecondOrderDifference, converter=_as_rule, metadata=FPROP
    )

    def choose(
        self, partitions: AbstractPartitions, distance: Floats, estimate: Estimate | None = None
    ) -> Choice:
        """Score the partitions of a checked distance matrix and keep the best valid one."""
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
        )
        if isinstance(rule, StatedCount):
            k, scores = _stated_count(rule, candidates), {}
        else:
            scores = _checked_scores(rule, candidates)
            k = _best_count(scores, candidates.admits) or 1
            if k == 1 and candidates.max_k > 1 and not scores.get(1, -math.inf) > -math.inf:
                warn(
                    f"{type(rule).__name__} scored no count at which the assets can be split, as "
                    "happens when distances are tied, so all are left in one cluster."
                )
        return Choice(candidates.tree or candidates.fit(k), k, scores)


def as_optimal_number_clusters(onc: OptimalNumberClusters | int | str) -> OptimalNumberClusters:
    """Converter for an `onc` field: a bare rule, rule name or integer gets no `max_k`."""
    return onc if isinstance(onc, OptimalNumberClusters) else OptimalNumberClusters(alg=onc)


def validate_k_value(tree: TreeLike, k: int) -> bool:
    """Whether a tree can be cut into k clusters without parting merges of equal height."""
    check_whole("k", k, 1)
    return as_dendrogram(tree).admits(k)


def valid_k_clusters(tree: TreeLike, scores: Mapping[int, float] | ArrayLike) -> int:
    """The valid cut with the highest score, or 1 if none has one. A vector starts at k = 1."""
    if not isinstance(scores, Mapping):
        scores = dict(enumerate(np.asarray(scores, dtype=np.float64).tolist(), start=1))
    return _best_count(scores, as_dendrogram(tree).admits) or 1


def best_first(scores: Mapping[int, float]) -> list[int]:
    """The counts that could win, by falling score; of equal scores, the smaller count first."""
    return [k for _, k in sorted((-score, k) for k, score in scores.items() if score > -math.inf)]


def _best_count(scores: Mapping[int, float], admits: Callable[[int], bool]) -> int | None:
    return next(filter(admits, best_first(scores)), None)


def _stated_count(rule: StatedCount, candidates: Candidates) -> int:
    if rule.exact:
        _require_possible(rule.k, candidates)
        return int(rule.k)
    k = _best_count(rule.scores(candidates), candidates.admits) or 1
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


def _require_possible(k: int, candidates: Candidates) -> None:
    if k > candidates.max_k:
        limit = "max_k" if candidates.max_k < candidates.n_assets else "the number of assets"
        raise InputError(f"k={k} is more than {limit}, {candidates.max_k}. Ask for fewer clusters.")
    if not candidates.admits(k):
        n_distinct = np.unique(first_duplicate(candidates.distance)).size
        if k > n_distinct:
            raise InputError(
                f"k={k} is more than the number of distinct assets, {n_distinct}: the others are "
                "duplicates. Ask for fewer clusters."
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
        if (
            isinstance(k, bool)
            or not isinstance(k, int | Integral)
            or not 0 < k <= candidates.max_k
        ):
            raise PluginError(
                f"The rule {describe(rule)} scored k={k!r}, which is out of range: counts are "
                f"whole numbers from 1 to max_k={candidates.max_k}."
            )
        if not isinstance(score, float | Real):
            raise PluginError(
                f"The rule {describe(rule)} gave k={k} the score {score!r}, which is not a number."
            )
    return {int(k): float(scores[k]) for k in sorted(scores)}
