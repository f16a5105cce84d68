"""Pearson correlation, with weights and gaps."""

import numpy as np

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.jit import kernel
from asset_clusters.core.panel import Panel
from asset_clusters.core.screening import min_overlap, weighted_rows
from asset_clusters.core.weights import ObsWeights
from asset_clusters.dependence.estimate import Estimate
from asset_clusters.dependence.gaps import fill_unknown_pairs
from asset_clusters.dependence.gram import PERFECT, gram, rescale_to_correlation


def column_means(returns: Panel, weights: ObsWeights | None) -> Floats:
    """Each asset's weighted mean over the rows that it has."""
    if weights is None:
        return returns.summary.mean
    weights.check_length(returns.n_observations)
    if not returns.has_gaps:
        return weights.shares @ returns.values
    present = ~np.isnan(returns.values)
    return (weights.shares @ np.where(present, returns.values, 0)) / (weights.shares @ present)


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
    kept, weights = weighted_rows(returns, weights)
    n_rows = kept.n_observations
    shares = np.full(n_rows, 1 / n_rows) if weights is None else weights.shares
    span = kept.summary.high - kept.summary.low  # Dividing by it keeps any unit from overflowing.
    deviations = np.empty(kept.values.shape)
    origin = column_means(kept, weights) if centre is None else centre
    _deviate(
        kept.values, origin, 1 / span, np.sqrt(shares), 0.0 if downside else np.inf, deviations
    )
    matrix = gram(deviations)
    coverage, filled_pairs = None, 0
    if kept.has_gaps:
        present = ~np.isnan(kept.values)
        coverage = shares @ present
        spread = np.sqrt(matrix.diagonal() / coverage)
        # Assets with no gap share one row of the sums over shared rows.
        is_gappy = kept.summary.n_values < n_rows
        pattern = np.where(is_gappy, np.cumsum(is_gappy), 0)
        masks = np.vstack([np.ones(n_rows), present.T[is_gappy]])
        counts = masks @ masks.T
        totals = counts / n_rows if weights is None else (masks * shares) @ masks.T
        squares = masks @ np.square(deviations)
        is_centred = centre is None and not downside
        sums = (masks * np.sqrt(shares)) @ deviations if is_centred else np.zeros(squares.shape)
        _pairwise(matrix, pattern, counts, totals, sums, squares, min_overlap(n_rows), PERFECT)
        filled_pairs = fill_unknown_pairs(matrix, kept.assets)
    else:
        spread = rescale_to_correlation(matrix)
    return Estimate(
        correlation=matrix,
        assets=returns.assets,
        volatility=spread * span * np.sqrt(_bias_correction(kept, weights)),
        n_observations=n_rows if weights is None else weights.effective_count,
        coverage=coverage,
        filled_pairs=filled_pairs,
        is_psd=not kept.has_gaps,
        returns=returns,
    )


def _bias_correction(returns: Panel, weights: ObsWeights | None) -> Floats | float:
    if weights is None:
        return returns.summary.n_values / (returns.summary.n_values - 1)
    return weights.bias_correction


@kernel()
def _deviate(
    values: Floats, centre: Floats, scale: Floats, root_shares: Floats, cap: float, out: Floats
) -> None:
    """Weighted deviations, with 0 in each gap so that it adds nothing to any sum."""
    for index in range(len(values)):
        row, target, root_share = values[index], out[index], root_shares[index]
        for asset in range(row.size):
            deviation = (row[asset] - centre[asset]) * scale[asset]
            target[asset] = deviation * root_share if deviation < cap else 0.0


@kernel()
def _pairwise(
    products: Floats,
    pattern: Ints,
    counts: Floats,
    totals: Floats,
    sums: Floats,
    squares: Floats,
    needed: int,
    perfect: float,
) -> None:
    """Turn cross products into correlations on shared rows, with NaN where none is defined."""
    for i in range(pattern.size):
        products[i, i] = 1.0
        for j in range(i):
            p, q = pattern[i], pattern[j]
            total = totals[p, q]
            spread_i = squares[q, i] - sums[q, i] * sums[q, i] / total
            spread_j = squares[p, j] - sums[p, j] * sums[p, j] / total
            varies = spread_i > 1e-12 * squares[q, i] and spread_j > 1e-12 * squares[p, j]
            value = np.nan
            if counts[p, q] >= needed and varies:
                value = products[i, j] - sums[q, i] * sums[p, j] / total
                value /= np.sqrt(spread_i) * np.sqrt(spread_j)
                value = 1.0 if value > perfect else (-1.0 if value < -perfect else value)
            products[i, j] = products[j, i] = value
