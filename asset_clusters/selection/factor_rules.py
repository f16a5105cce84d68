"""Rules that count the factors behind a correlation matrix."""

from collections.abc import Mapping
from typing import final

import attrs
import numpy as np

from asset_clusters.core.arrays import Floats
from asset_clusters.core.errors import InputError
from asset_clusters.core.options import number
from asset_clusters.runtime.spectrum import eigenvalues
from asset_clusters.selection.candidates import Candidates
from asset_clusters.selection.rules import AbstractOptimalNumberClustersAlgorithm
from asset_clusters.selection.split_evidence import SplitEvidence, weigh_splits
from asset_clusters.tree.agglomeration import agglomerate
from asset_clusters.tree.dendrogram import Dendrogram

_CLEAR_GAP = 1.25  # The weakest split kept, over the strongest one left.
_FIRM_RANGE = 8.0  # The factor by which the costs could change and leave the count as it is.
_FIRM_SHARE = 0.8
_SMALL_CLUSTER = 8  # Below this mean size, groups of one or two can hide from the evidence.
_GAP_BONUS = 4.0
_MOST_BONUS = 2.0  # Among levels, or the gap below the first split would outweigh all sectors.


@final
@attrs.frozen(kw_only=True)
class FactorEvidence(AbstractOptimalNumberClustersAlgorithm):
    """Counts the groups that have a factor of their own beside the market's; may answer 1.

    Each split of the tree earns the log-likelihood ratio of its two sides having separate
    factors, less the cost of naming their members. If the best cut stands clear of the rest,
    that running total, in nats, is the score.

    Real markets have no such cut: sectors hold industries, and those hold pairs. The score then
    adds up the log of each split's strength over `resolution` times the root sum of squares of all
    strengths. The default gives about the sectors of a stock market, and a lower value gives finer
    groups. Either score has a small bonus for a gap in strength below the cut.

    It scores up to N / 2 clusters, and needs the number of observations. For flat fits it scores
    the cuts of a Ward tree on the same distances.
    """

    resolution: float = attrs.field(default=0.09, validator=number(0, 1, strict=True))

    def ceiling(self, n_assets: int) -> int:
        return max(1, n_assets // 2)

    def scores(self, candidates: Candidates) -> Mapping[int, float]:
        n_observations = _n_observations(self, candidates)
        n_counts = self.ceiling(candidates.n_assets)
        if n_counts == 1:
            return {1: 0.0}
        tree = candidates.tree or Dendrogram(agglomerate(candidates.distance, "ward"))
        evidence = weigh_splits(
            tree.splits, candidates.similarity, n_observations, candidates.coverage
        )
        gaps = _gaps(evidence.strength)[:n_counts]
        bonus = _GAP_BONUS * np.log(gaps).clip(max=2)
        scores = _running_total(evidence.gain - evidence.cost)[:n_counts] + bonus
        best = int(scores.argmax())
        if best and gaps[best] < _CLEAR_GAP:
            levels = self._levels(evidence.strength)[:n_counts] + np.minimum(bonus, _MOST_BONUS)
            are_small = candidates.n_assets <= _SMALL_CLUSTER * (best + 1)
            if (are_small and best <= levels.argmax()) or not _is_firm(evidence, best):
                scores = levels
        return dict(enumerate(scores[: candidates.max_k].tolist(), start=1))

    def _levels(self, strength: Floats) -> Floats:
        typical = np.sort(strength)[strength.size // 2]
        excess = np.maximum(strength - typical, 1e-12)
        relative = excess / (self.resolution * np.sqrt(np.square(excess).sum()))
        return _running_total(np.log(np.maximum(relative, 0.1)))


@final
@attrs.frozen(kw_only=True)
class EigenvalueCount(AbstractOptimalNumberClustersAlgorithm):
    """Counts the correlation's eigenvalues above (1 + sqrt(N / T))^2; at least 1.

    That is the largest that noise alone would give (Marchenko and Pastur, 1967). k scores the sum
    of the k largest eigenvalues' excesses over it. It needs the number of observations, T.
    """

    def ceiling(self, n_assets: int) -> int:
        return n_assets

    def scores(self, candidates: Candidates) -> Mapping[int, float]:
        edge = (1 + np.sqrt(candidates.n_assets / _n_observations(self, candidates))) ** 2
        excesses = np.cumsum(eigenvalues(candidates.similarity)[::-1][: candidates.max_k] - edge)
        return dict(enumerate(excesses.tolist(), start=1))


def _n_observations(rule: object, candidates: Candidates) -> float:
    if candidates.n_observations is None:
        raise InputError(
            f"{type(rule).__name__} needs the number of observations to tell structure from noise. "
            "Give it with the matrix, as in from_correlation(matrix, n_observations=250) or "
            "from_distance(matrix, n_observations=250)."
        )
    return candidates.n_observations


def _running_total(per_split: Floats) -> Floats:
    """Entry i sums the first i splits, which make i + 1 clusters."""
    return np.concatenate([[0.0], per_split.cumsum()])


def _gaps(strength: Floats) -> Floats:
    """Entry i is the weakest of the first i splits over the strongest of the others."""
    floored = np.maximum(strength, 1e-12)
    weakest = np.minimum.accumulate(floored[:-1])
    strongest = np.maximum.accumulate(floored[:0:-1])[::-1]
    return np.concatenate([[1.0], weakest / strongest])


def _is_firm(evidence: SplitEvidence, n_splits: int) -> bool:
    """Whether most of the first splits pay their own way, and other costs would keep just them."""
    gain, cost = _running_total(evidence.gain), _running_total(evidence.cost)
    rates = np.delete(gain - gain[n_splits], n_splits) / np.delete(cost - cost[n_splits], n_splits)
    n_paying = np.count_nonzero(evidence.gain[:n_splits] > evidence.cost[:n_splits])
    is_steady = rates[:n_splits].min() > _FIRM_RANGE * rates[n_splits:].max()
    return bool(is_steady and n_paying > _FIRM_SHARE * n_splits)
