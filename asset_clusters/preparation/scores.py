"""Returns on one scale, for the tests of timing."""

import numpy as np
from numpy.typing import NDArray

from asset_clusters.core.arrays import Floats, read_only
from asset_clusters.runtime.jit import kernel

_CLIP = 4.0  # In standard deviations, as `RobustCovariance` clips by default.


def standard_scores(values: Floats) -> NDArray[np.float32]:
    """Each asset's returns less their mean, over their deviation, clipped; 0 in the gaps."""
    scores = np.empty(values.shape, np.float32)
    _standardise(read_only(values), _CLIP, scores)
    return scores


@kernel()
def _standardise(values: Floats, clip: float, scores: NDArray[np.float32]) -> None:
    n_rows, n_assets = values.shape
    counts, means, units = np.zeros(n_assets), np.zeros(n_assets), np.zeros(n_assets)
    gaps = np.full(n_assets, np.nan)
    # Taking four rows at a time saves three quarters of the stores, which bound the speed.
    for index in range(0, n_rows, 4):
        first = values[index]
        second = values[index + 1] if index + 1 < n_rows else gaps
        third = values[index + 2] if index + 2 < n_rows else gaps
        fourth = values[index + 3] if index + 3 < n_rows else gaps
        for asset in range(n_assets):
            count, total, square = counts[asset], means[asset], units[asset]
            for value in (first[asset], second[asset], third[asset], fourth[asset]):
                count += 1.0 if value == value else 0.0
                total += value if value == value else 0.0
                square += value * value if value == value else 0.0
            counts[asset], means[asset], units[asset] = count, total, square
    for asset in range(means.size):
        means[asset] /= max(counts[asset], 1.0)
        variance = units[asset] / max(counts[asset], 1.0) - means[asset] ** 2
        units[asset] = 1 / np.sqrt(variance) if variance > 0 else 0.0
    for index in range(len(values)):
        row, target = values[index], scores[index]
        for asset in range(row.size):
            score = (row[asset] - means[asset]) * units[asset]
            score = score if score == score else 0.0
            target[asset] = clip if score > clip else (-clip if score < -clip else score)
