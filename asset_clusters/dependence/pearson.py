"""Pearson correlation, with weights and gaps."""

import numpy as np

from asset_clusters.core.arrays import Bools, Floats, Ints
from asset_clusters.core.errors import InputError
from asset_clusters.core.jit import kernel
from asset_clusters.core.limits import require_matrices
from asset_clusters.core.panel import Panel
from asset_clusters.core.threads import thread_map
from asset_clusters.core.weights import ObsWeights
from asset_clusters.dependence.estimate import Estimate
from asset_clusters.dependence.gram import PERFECT, gram, rescale_to_correlation
from asset_clusters.dependence.sample import Sample

_BAND = 256
_TILE = 16


def column_means(returns: Panel, weights: ObsWeights | None) -> Floats:
    """Each asset's weighted mean over the rows that it has."""
    return Sample(returns, weights).means()


def pearson(
    returns: Panel,
    weights: ObsWeights | None = None,
    *,
    centre: Floats | None = None,
    downside: bool = False,
) -> Estimate:
    """Correlate deviations from `centre`, or from the mean of each pair's shared rows.

    With `downside`, positive deviations count as 0 and the rest are not centred again.
    """
    sample = Sample(returns, weights)
    matrix, squares = pearson_matrix(sample, centre, downside=downside)
    return sample.estimate(matrix, is_gram=True, squares=squares)


def pearson_matrix(
    sample: Sample, centre: Floats | None = None, *, downside: bool = False
) -> tuple[Floats, Floats]:
    """The correlations, NaN where a pair has none, and each asset's sum of squared deviations."""
    if sample.kept.has_gaps:
        return _on_shared_rows(sample, centre, downside)
    matrix = gram(sample.deviations(centre, downside=downside))
    squares = _own_squares(matrix, sample)
    rescale_to_correlation(matrix)
    return matrix, squares


def _own_squares(products: Floats, sample: Sample) -> Floats:
    squares = products.diagonal().copy()
    if not squares.all():
        raise InputError(
            f"Asset {sample.kept.assets[int(squares.argmin())]!r} has no deviation from its mean "
            "that counts, so it has no correlation. Drop it, or spread the weights over more rows."
        )
    return squares


def _on_shared_rows(sample: Sample, centre: Floats | None, downside: bool) -> tuple[Floats, Floats]:
    histories, n_assets = sample.histories, sample.kept.n_assets
    require_matrices(n_assets, 1 + 3 * len(histories.masks) / n_assets)
    is_enough, totals = sample.overlaps()
    deviations = sample.deviations(centre, downside=downside)
    matrix = gram(deviations)
    own_squares = _own_squares(matrix, sample)
    if centre is None and not downside:
        sums = histories.column_sums(deviations, np.sqrt(sample.shares))
    else:
        sums = np.zeros((len(totals), n_assets))
    squares = histories.column_sums(np.square(deviations, out=deviations), np.ones(len(deviations)))
    thread_map(
        lambda start: _correlate_band(
            matrix, start, histories.of_asset, is_enough, totals, sums, squares, PERFECT
        ),
        range(0, n_assets, _BAND)[::-1],
    )
    np.fill_diagonal(matrix, 1)
    return matrix, own_squares


@kernel()
def _correlate_band(
    products: Floats,
    start: int,
    history: Ints,
    is_enough: Bools,
    totals: Floats,
    sums: Floats,
    squares: Floats,
    perfect: float,
) -> None:
    """Turn the cross products of a band of rows into correlations, tile by tile."""
    stop = min(start + _BAND, history.size)
    for first in range(0, stop, _TILE):
        for i in range(max(start, first), stop):
            for j in range(first, min(first + _TILE, i)):
                p, q = history[i], history[j]
                mean_i, mean_j = sums[q, i] / totals[p, q], sums[p, j] / totals[p, q]
                spread_i = squares[q, i] - mean_i * sums[q, i]
                spread_j = squares[p, j] - mean_j * sums[p, j]
                varies = spread_i > 1e-12 * squares[q, i] and spread_j > 1e-12 * squares[p, j]
                value = np.nan
                if is_enough[p, q] and varies:
                    value = (products[i, j] - mean_i * sums[p, j]) / np.sqrt(spread_i * spread_j)
                    value = 1.0 if value > perfect else (-1.0 if value < -perfect else value)
                products[i, j] = products[j, i] = value
