"""Returns on one scale, for the tests of timing."""

import numpy as np

from asset_clusters.core.arrays import Floats, Ints, Singles, read_only
from asset_clusters.runtime.jit import kernel

_CLIP = 4.0  # In standard deviations, as `RobustCovariance` clips by default.
_KEY_ROWS = 32


def standard_scores(values: Floats) -> Singles:
    """Each asset's returns less their mean, over their deviation, clipped; 0 in the gaps."""
    return scores_and_counts(values)[0]


def scores_and_counts(values: Floats) -> tuple[Singles, Floats]:
    """The `standard_scores`, and (2, N) each asset's number of values, at least 1, and of zeros."""
    scores, counts = np.empty(values.shape, np.float32), np.zeros((2, values.shape[1]))
    _standardise(read_only(values), _CLIP, scores, *counts)
    return scores, counts


def unit_scores(values: Floats) -> Singles:
    """Each asset's `standard_scores`, scaled to a length of 1."""
    scores = standard_scores(values)
    scores /= np.sqrt(np.einsum("ti,ti->i", scores, scores)) + np.float32(1e-9)
    return scores


def lagged(series: Singles, reach: int) -> Singles:
    """(2 reach + 1, T) a series delayed by each number of rows from `-reach` to `reach`."""
    padded = np.zeros(series.size + 2 * reach, np.float32)
    padded[reach:-reach] = series
    return np.array([padded[start : start + series.size] for start in range(2 * reach, -1, -1)])


def fingerprints(scores: Singles) -> Floats:
    """(N,) a number for each asset that is as good as random, whatever its sign and unit."""
    squares = np.square(scores[:: max(len(scores) // _KEY_ROWS, 1)], dtype=np.float64)
    contrasts: Floats = np.abs(squares[::2].sum(axis=0) - squares[1::2].sum(axis=0))
    return contrasts


def drawn_by_value(scores: Singles, count: int) -> Ints:
    """Up to `count` assets, as if at random, whatever the order of the columns."""
    return np.argsort(-fingerprints(scores))[:count]


@kernel()
def _standardise(
    values: Floats, clip: float, scores: Singles, counts: Floats, zeros: Floats
) -> None:
    n_rows, n_assets = values.shape
    means, units = np.zeros(n_assets), np.zeros(n_assets)
    gaps = np.full(n_assets, np.nan)
    # Taking four rows at a time saves three quarters of the stores, which bound the speed.
    for index in range(0, n_rows, 4):
        first = values[index]
        second = values[index + 1] if index + 1 < n_rows else gaps
        third = values[index + 2] if index + 2 < n_rows else gaps
        fourth = values[index + 3] if index + 3 < n_rows else gaps
        for asset in range(n_assets):
            count, zero, total, square = counts[asset], zeros[asset], means[asset], units[asset]
            for value in (first[asset], second[asset], third[asset], fourth[asset]):
                count += 1.0 if value == value else 0.0
                zero += 1.0 if value == 0 else 0.0
                total += value if value == value else 0.0
                square += value * value if value == value else 0.0
            counts[asset], zeros[asset], means[asset], units[asset] = count, zero, total, square
    for asset in range(means.size):
        counts[asset] = max(counts[asset], 1.0)
        means[asset] /= counts[asset]
        variance = units[asset] / counts[asset] - means[asset] ** 2
        units[asset] = 1 / np.sqrt(variance) if variance > 0 else 0.0
    for index in range(len(values)):
        row, target = values[index], scores[index]
        for asset in range(row.size):
            score = (row[asset] - means[asset]) * units[asset]
            score = score if score == score else 0.0
            target[asset] = clip if score > clip else (-clip if score < -clip else score)
