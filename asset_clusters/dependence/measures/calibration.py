"""From a robust correlation to a covariance with the risk that the sample shows.

Dividing each row by its spread weakens the market, which is what makes the spread large, and
clipping hides jumps. Both help to find structure, and both must be undone to measure risk.
"""

import attrs
import numpy as np

from asset_clusters.core.arrays import Floats
from asset_clusters.data.panel import Panel
from asset_clusters.dependence.estimate import Estimate
from asset_clusters.dependence.pairwise.pearson import pearson
from asset_clusters.dependence.pairwise.sample import Sample
from asset_clusters.runtime.gram import rescale_to_correlation
from asset_clusters.runtime.jit import kernel
from asset_clusters.runtime.spectrum import leading_eigenpairs

_JUMP = 4.0  # A score beyond this many times its row's spread is the asset's own jump.
_CALM_ASSETS = 4.0  # Imaginary average assets in every row, so that one jump is not a crash.
_LEAST_SHARE = 1e-6  # No rescaling takes a variance to zero, so a definite matrix stays definite.


def with_sample_risk(estimate: Estimate, sample: Sample, centre: Floats, scale: Floats) -> Estimate:
    """Give a robust correlation the sample's market, level of risk and jumps.

    Args:
        estimate: Holds the correlation, which must be positive semi-definite.
        sample: The rows behind it.
        centre: (N,) each asset's mean without its outliers.
        scale: (N,) its standard deviation without them.

    Returns:
        The estimate with a new correlation, as definite as the old, and new volatilities.
    """
    scores = np.empty(sample.kept.values.shape)
    _clip_jumps(sample.kept.values, centre, 1 / scale, scores)
    calm = pearson(Panel(values=scores, assets=estimate.assets), sample.weights).covariance

    market = leading_eigenpairs(estimate.correlation, 1)[1][:, 0]
    matrix = _with_sample_factor(estimate.correlation, market, calm @ market, calm.trace())
    equal_weights = scale / scale.max()
    _set_book_variance(matrix, equal_weights, equal_weights @ calm @ equal_weights)
    jumps = pearson(sample.kept, sample.weights).covariance.diagonal() / scale**2 - calm.diagonal()
    matrix[np.diag_indices_from(matrix)] += jumps.clip(0)
    volatility = scale * rescale_to_correlation(matrix)
    return attrs.evolve(estimate, correlation=matrix, volatility=volatility, is_psd=True)


def _with_sample_factor(
    correlation: Floats, market: Floats, with_market: Floats, total_variance: float
) -> Floats:
    """Swap the leading component for the sample's, and scale the rest to the variance left."""
    own_variance = float(market @ correlation @ market)
    variance = max(float(market @ with_market), _LEAST_SHARE * own_variance)
    loadings = with_market / np.sqrt(variance)
    left = max(total_variance - loadings @ loadings, _LEAST_SHARE * total_variance)
    rest = float(correlation.trace()) - own_variance
    # Assets that are all copies of one leave only round-off, which must not be magnified.
    factor = left / rest if rest > _LEAST_SHARE**2 * own_variance else 0.0
    matrix = correlation * factor
    _add_outer(matrix, market, -factor * own_variance)
    _add_outer(matrix, loadings, 1.0)
    return matrix


def _set_book_variance(matrix: Floats, book: Floats, variance: float) -> None:
    """Give one book this variance in place, and leave alone all that it does not move with."""
    with_book = matrix @ book
    current = float(book @ with_book)
    # A book that is perfectly hedged has no direction along which to scale.
    if current > _LEAST_SHARE**2 * float(book**2 @ matrix.diagonal()):
        _add_outer(matrix, with_book, (max(variance / current, _LEAST_SHARE) - 1) / current)


@kernel()
def _add_outer(matrix: Floats, vector: Floats, factor: float) -> None:
    for i in range(vector.size):
        row, value = matrix[i], vector[i]
        for j in range(row.size):
            row[j] += factor * (value * vector[j])


@kernel()
def _clip_jumps(values: Floats, centre: Floats, unit: Floats, out: Floats) -> None:
    """Standard scores, clipped at a limit that widens on the rows when all assets move."""
    for index in range(len(values)):
        row, scores = values[index], out[index]
        count = squares = _CALM_ASSETS
        for asset in range(row.size):
            scores[asset] = score = (row[asset] - centre[asset]) * unit[asset]
            if score == score:
                count += 1.0
                squares += min(score * score, _JUMP**2)
        limit = _JUMP * max(1.0, np.sqrt(squares / count))
        for asset in range(row.size):
            score = scores[asset]
            scores[asset] = limit if score > limit else (-limit if score < -limit else score)
