"""Returns on one scale, for the tests of timing."""

import numpy as np

from asset_clusters.core.arrays import Floats, read_only
from asset_clusters.runtime.jit import kernel

_CLIP = 4.0  # In standard deviations, as `RobustCovariance` clips by default.


def standard_scores(values: Floats) -> Floats:
    """Each asset's returns less their mean, over their deviation, clipped; 0 in the gaps."""
    scores = np.empty(values.shape)
    _standardise(read_only(values), _CLIP, scores)
    return scores


@kernel()
def _standardise(values: Floats, clip: float, scores: Floats) -> None:
    counts, means, units = np.zeros((3, values.shape[1]))
    for row in values:
        for asset in range(row.size):
            is_present = row[asset] == row[asset]
            counts[asset] += 1.0 if is_present else 0.0
            means[asset] += row[asset] if is_present else 0.0
    for asset in range(means.size):
        means[asset] /= max(counts[asset], 1.0)
    for row in values:
        for asset in range(row.size):
            deviation = row[asset] - means[asset]
            units[asset] += deviation * deviation if deviation == deviation else 0.0
    for asset in range(means.size):
        units[asset] = np.sqrt(counts[asset] / units[asset]) if units[asset] > 0 else 0.0
    for index in range(len(values)):
        row, target = values[index], scores[index]
        for asset in range(row.size):
            score = (row[asset] - means[asset]) * units[asset]
            score = score if score == score else 0.0
            target[asset] = clip if score > clip else (-clip if score < -clip else score)
