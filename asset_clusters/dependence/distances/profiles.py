"""Distances between assets' profiles: the whole rows of a distance matrix."""

from typing import Literal, TypeAlias

import numpy as np

from asset_clusters.core.arrays import Floats
from asset_clusters.runtime.gram import gram
from asset_clusters.runtime.jit import kernel
from asset_clusters.runtime.memory import require_matrices
from asset_clusters.runtime.progress import with_progress

Metric: TypeAlias = Literal["euclidean", "cityblock", "chebyshev"]

# The most cells that one step compares. Ctrl-C is handled, and progress shown, between steps.
_BLOCK_CELLS = 2e8


def profile_distances(profiles: Floats, metric: Metric) -> Floats:
    """The `metric` between each pair of rows of a symmetric matrix."""
    size = len(profiles)
    require_matrices(size, 2)
    height = max(1, int(_BLOCK_CELLS / size**2))
    starts = range(0, size, height)
    if metric == "euclidean":
        distance = gram((profiles - profiles.mean(axis=0)).T)
        norms = distance.diagonal().copy()
        for start in starts:
            _from_products(distance, norms, profiles, start, min(start + height, size))
        return distance
    from scipy.spatial.distance import cdist

    distance = np.empty((size, size))
    for start in with_progress(starts, total=len(starts), label="Distance of distances"):
        block = cdist(profiles[start : start + height], profiles[start:], metric)
        distance[start : start + height, start:] = block
        distance[start:, start : start + height] = block.T
    return distance


@kernel("reassoc")
def _from_products(
    products: Floats, norms: Floats, profiles: Floats, start: int, stop: int
) -> None:
    for i in range(start, stop):
        for j in range(i + 1):
            squared = norms[i] + norms[j] - 2 * products[i, j]
            # For near neighbours the subtraction loses most digits, so they are summed directly.
            if squared < 1e-6 * (norms[i] + norms[j]):
                squared = 0.0
                for k in range(norms.size):
                    squared += (profiles[i, k] - profiles[j, k]) ** 2
            products[i, j] = products[j, i] = np.sqrt(squared)
