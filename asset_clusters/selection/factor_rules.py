"""Rules that count the factors behind a correlation matrix."""

from collections.abc import Mapping
from typing import final

import attrs
import numpy as np

from asset_clusters.core.options import number
from asset_clusters.grouping.spectrum import noise_edge
from asset_clusters.runtime.spectrum import eigenvalues
from asset_clusters.selection.candidates import Candidates
from asset_clusters.selection.rules import AbstractOptimalNumberClustersAlgorithm

_SECTORS = 0.09  # The resolution at which there is one cluster for each factor.


@final
@attrs.frozen(kw_only=True)
class FactorEvidence(AbstractOptimalNumberClustersAlgorithm):
    """Counts the groups that have a factor of their own beside the market's; may answer 1.

    It finds the finest partition in which every cluster can be told from every other. If that
    leaves few assets near a border, its count is the answer. In real markets groups overlap, and
    the answer is the number of factors that stand clear of the noise, the market included.

    The evidence fixes the count. The scores show how much the tree agrees: each merge that is
    undone adds the log of its height over the height at which the tree is cut.

    It needs the number of observations. docs/method.md has the formulas.

    Attributes:
        resolution: Where groups overlap, the relative size of a cluster: halving it doubles the
            count, up to that of the finest level. The default gives about the sectors of a stock
            market, and 0.02 about its industries.
    """

    resolution: float = attrs.field(default=_SECTORS, validator=number(0, 1, strict=True))

    def ceiling(self, n_assets: int) -> int:
        return n_assets

    def scores(self, candidates: Candidates) -> Mapping[int, float]:
        search = candidates.group_search(self)
        k = search.count(_SECTORS / self.resolution)
        heights = np.log(np.sort(search.tree.heights)[::-1].clip(1e-6))
        if heights.size == 0:
            return {1: 0.0}
        bounds = np.concatenate([heights[:1] + 1, heights, heights[-1:] - 1])
        steps = heights - (bounds[k - 1] + bounds[k]) / 2
        steps[: k - 1] += 1e-9  # Equal heights must not pass the choice to a smaller count.
        scores = np.append(0, steps.cumsum())[: min(candidates.max_k, 2 * k + 10)]
        return dict(enumerate(scores.tolist(), start=1))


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
        edge = noise_edge(candidates.n_assets, candidates.require_observations(self))
        excesses = np.cumsum(eigenvalues(candidates.similarity)[::-1][: candidates.max_k] - edge)
        return dict(enumerate(excesses.tolist(), start=1))
