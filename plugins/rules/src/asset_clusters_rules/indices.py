"""Two indices that weigh the separation of clusters against their width. Neither scores k = 1."""

from collections.abc import Mapping
from typing import final

import attrs
import numpy as np

import asset_clusters as ac
from asset_clusters_rules.cells import Cells, within_squares


@final
@attrs.frozen(kw_only=True)
class CalinskiHarabasz(ac.AbstractOptimalNumberClustersAlgorithm):
    """Scores k by (B / (k - 1)) / (W / (N - k)), after Calinski and Harabasz (1974).

    B and W are the sums of squares between and within clusters, with distances read as Euclidean.
    """

    def scores(self, candidates: ac.Candidates) -> Mapping[int, float]:
        counts = np.arange(1, candidates.max_k + 1)
        within = within_squares(
            candidates.distance**2, [candidates.labels(k) for k in counts.tolist()]
        )
        with np.errstate(divide="ignore", invalid="ignore"):  # Identical assets have no width.
            ratios = (within[0] - within) / within * (candidates.n_assets - counts) / (counts - 1)
        return dict(enumerate(ratios[1:].tolist(), start=2))


@final
@attrs.frozen(kw_only=True)
class Dunn(ac.AbstractOptimalNumberClustersAlgorithm):
    """Scores k by the least distance across clusters over the greatest within one (Dunn, 1974)."""

    def scores(self, candidates: ac.Candidates) -> Mapping[int, float]:
        counts = range(2, candidates.max_k + 1)
        if not counts:
            return {}
        cells = Cells([candidates.labels(k) for k in counts])
        least = cells.reduce(candidates.distance, np.minimum)
        greatest = cells.reduce(candidates.distance, np.maximum)
        scores = {}
        for k, labels in zip(counts, cells.labels, strict=True):
            together = labels[:, None] == labels
            with np.errstate(divide="ignore", invalid="ignore"):  # Identical assets have no width.
                scores[k] = float(least[~together].min() / greatest[together].max())
        return scores
