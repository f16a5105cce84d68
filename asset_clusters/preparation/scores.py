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
    counts, means, units = np.zeros((3, values.shape[1]))
    for index in range(len(values)):
        row = values[index]
        for asset in range(row.size):
            value = row[asset] if row[asset] == row[asset] else 0.0
            counts[asset] += 1.0 if row[asset] == row[asset] else 0.0
            means[asset] += value
            units[asset] += value * value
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
