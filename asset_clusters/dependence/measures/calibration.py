"""From a robust correlation to a covariance with the risk that the sample shows.

Dividing each row by its spread weakens the market, which is what makes the spread large, and
clipping hides jumps. Both help to find structure, and both must be undone to measure risk.
"""

import attrs
import numpy as np

from asset_clusters.core.arrays import Floats
from asset_clusters.data.panel import Panel
from asset_clusters.dependence.estimate import Estimate
from asset_clusters.dependence.measures.recent_rows import (
    recent_loading_shifts,
    recent_variance_ratios,
)
from asset_clusters.dependence.pairwise.pearson import pearson
from asset_clusters.dependence.pairwise.sample import Sample
from asset_clusters.runtime.gram import rescale_to_correlation
from asset_clusters.runtime.jit import kernel
from asset_clusters.runtime.spectrum import leading_eigenpairs

_JUMP = 4.0  # A score beyond this many times its row's spread is the asset's own jump.
_CALM_ASSETS = 4.0  # Imaginary average assets in every row, so that one jump is not a crash.
# The market's variance changes by at most this factor, so that a definite matrix stays definite.
_MOST_RESCALING = 30.0
# A book with less than this share of its assets' summed variances is a hedge. Its variance then
# says nothing about the level of risk, as with returns less their cross-sectional mean.
_HEDGED = 0.5


def with_sample_risk(
    estimate: Estimate,
    sample: Sample,
    centre: Floats,
    scale: Floats,
    *,
    market: tuple[Floats, Floats] | None = None,
    half_life: float | None = None,
) -> Estimate:
    """Give a robust correlation the sample's market, jumps and level of risk.

    Args:
        estimate: Holds the correlation, which must be positive semi-definite.
        sample: The rows behind it.
        centre: (N,) each asset's mean without its outliers.
        scale: (N,) its standard deviation without them.
        market: The robust correlation's (1,) first eigenvalue and (N, 1) eigenvector, if
            `estimate` holds a model of that correlation.
        half_life: If given, relative volatilities and market loadings lean towards recent ones.

    Returns:
        The estimate with new volatilities and a new correlation, as definite as the old.
    """
    calm, unit = _without_jumps(sample, centre, scale)
    values, vectors = market or leading_eigenpairs(estimate.correlation, 1)
    calm_volatility = calm.volatility()
    gain = _book_variance(calm, vectors[:, 0] / calm_volatility) / float(values[0])
    matrix = _with_market_gain(estimate.correlation, vectors[:, 0], gain)
    if half_life is not None:
        _shift_loadings(
            matrix, vectors[:, 0], recent_loading_shifts(calm, vectors[:, 0], half_life)
        )

    volatility = sample.volatility()
    # What was clipped is each asset's own risk, so it dilutes that asset's correlations.
    dilution = (volatility / (unit * calm_volatility)).clip(1) ** 2
    matrix[np.diag_indices_from(matrix)] *= dilution
    rescale_to_correlation(matrix)

    # In units of the largest volatility, no square can overflow.
    largest = float(volatility.max())
    relative = volatility / largest
    level = _book_variance(sample, np.full(len(matrix), 1 / largest))
    level = max(level, _HEDGED * float(relative @ relative))
    if half_life is not None:
        relative *= np.sqrt(recent_variance_ratios(calm, half_life))
    level /= max(float(relative @ matrix @ relative), _HEDGED * float(relative @ relative))
    volatility = relative * (largest * np.sqrt(level))
    return attrs.evolve(estimate, correlation=matrix, volatility=volatility, is_psd=True)


def _without_jumps(sample: Sample, centre: Floats, scale: Floats) -> tuple[Sample, Floats]:
    """Standard scores with each asset's own jumps clipped, and their (N,) unit."""
    kept = sample.kept
    # A strategy that seldom trades is measured by its trades, or every trade would be a jump.
    unit = scale / np.sqrt(1 - kept.summary.n_zeros / kept.summary.n_values)
    scores = np.empty(kept.values.shape)
    _clip_jumps(kept.values, centre, 1 / unit, scores)
    return Sample(Panel(values=scores, assets=kept.assets, dates=kept.dates), sample.weights), unit


def _book_variance(sample: Sample, book: Floats) -> float:
    """The sample variance of a book; with gaps, from the covariance of each pair's shared rows."""
    if sample.kept.has_gaps:
        pairs = pearson(sample.kept, sample.weights)
        assert pairs.volatility is not None
        exposures = book * pairs.volatility
        return float(exposures @ pairs.correlation @ exposures)
    n_rows, returns = sample.kept.n_observations, sample.kept.values @ book
    correction = n_rows / (n_rows - 1) if sample.weights is None else sample.weights.bias_correction
    return float(correction * sample.shares @ (returns - sample.shares @ returns) ** 2)


def _with_market_gain(correlation: Floats, market: Floats, gain: float) -> Floats:
    """A copy of the matrix with its market factor rescaled.

    Once its diagonal is 1 again, it gives the market's book `gain` times its present variance.
    """
    from scipy.optimize import brentq

    with_market = correlation @ market
    variance = float(market @ with_market)
    loadings = with_market / np.sqrt(variance)

    def excess(factor: float) -> float:
        book = market / np.sqrt(1 + (factor - 1) * loadings**2)
        reached = book @ correlation @ book + (factor - 1) * (book @ loadings) ** 2
        return float(reached / variance - gain)

    low, high = 1 / _MOST_RESCALING, _MOST_RESCALING
    factor = low if excess(low) >= 0 else high if excess(high) <= 0 else brentq(excess, low, high)
    matrix = np.empty(correlation.shape)
    _add_outer(correlation, loadings, factor - 1, matrix)
    return matrix


def _shift_loadings(matrix: Floats, market: Floats, shifts: Floats) -> None:
    """Add `shifts` to the assets' loadings on the market's book, in place.

    That book keeps its own loading, so a definite matrix stays definite.
    """
    with_market = matrix @ market
    loadings = with_market / np.sqrt(market @ with_market)
    shifts = shifts * np.sqrt(matrix.diagonal())
    shifts -= market * (market @ shifts)
    _add_outer(matrix, loadings, -1.0, matrix)
    _add_outer(matrix, loadings + shifts, 1.0, matrix)


@kernel()
def _add_outer(matrix: Floats, vector: Floats, factor: float, out: Floats) -> None:
    for i in range(vector.size):
        row, target, value = matrix[i], out[i], vector[i]
        for j in range(row.size):
            target[j] = row[j] + factor * (value * vector[j])


@kernel("reassoc")
def _clip_jumps(values: Floats, centre: Floats, unit: Floats, out: Floats) -> None:
    """Standard scores, clipped at a limit that widens on the rows when all assets move."""
    for index in range(len(values)):
        row, scores = values[index], out[index]
        count = squares = _CALM_ASSETS
        for asset in range(row.size):
            scores[asset] = score = (row[asset] - centre[asset]) * unit[asset]
            has_moved = abs(row[asset]) > 0
            count += 1.0 if has_moved else 0.0
            squares += (_JUMP**2 if abs(score) > _JUMP else score * score) if has_moved else 0.0
        limit = _JUMP * max(1.0, np.sqrt(squares / count))
        for asset in range(row.size):
            score = scores[asset]
            scores[asset] = limit if score > limit else (-limit if score < -limit else score)
