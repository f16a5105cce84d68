"""The market factor of a correlation matrix, and the correlation that remains without a factor."""

import numpy as np
from numpy.typing import NDArray

from asset_clusters.core.arrays import Floats, read_only
from asset_clusters.runtime.jit import kernel
from asset_clusters.runtime.threads import map_row_blocks


def market_loadings(correlation: Floats) -> Floats:
    """(N,) each asset's correlation with the equal-weighted market."""
    totals = correlation @ np.ones(len(correlation))
    # Returns less their mean have no market: its variance, and its loadings, are then near zero.
    loadings: Floats = totals / np.sqrt(max(totals.sum(), len(correlation)))
    return loadings


def without_factor[Float: (np.float32, np.float64)](
    correlation: Floats, loadings: Floats, dtype: type[Float], *, as_distance: bool = False
) -> NDArray[Float]:
    """The partial correlation r given one factor: exactly symmetric, and 1 for duplicates.

    `as_distance` gives sqrt((1 - r) / 2) instead, in the same pass.
    """
    out = np.empty(correlation.shape, dtype)
    _fill(out, correlation, loadings, as_distance)
    return out


def without_factors(correlation: Floats, loadings: Floats) -> Floats:
    """The partial correlation given uncorrelated factors with (n_factors, N) `loadings`."""
    out, left = np.empty(correlation.shape), np.ones(len(correlation))
    for factor in loadings:
        _fill(out, correlation, factor / np.sqrt(left), False)
        correlation, left = out, left - factor**2
    return out


def _fill[Float: (np.float32, np.float64)](
    out: NDArray[Float], correlation: Floats, loadings: Floats, as_distance: bool
) -> None:
    source, scale = read_only(correlation), 1 / np.sqrt(np.maximum(1 - loadings**2, 1e-12))
    map_row_blocks(
        lambda rows: _remove(source, loadings, scale, rows.start, as_distance, out[rows]), out.shape
    )


@kernel()
def _remove(
    correlation: Floats,
    loadings: Floats,
    scale: Floats,
    first_row: int,
    as_distance: bool,
    out: NDArray[np.floating],
) -> None:
    for i in range(first_row, first_row + len(out)):
        row, target, loading, own_scale = correlation[i], out[i - first_row], loadings[i], scale[i]
        for j in range(row.size):
            value = (row[j] - loading * loadings[j]) * (own_scale * scale[j])
            # Gaps can make the matrix indefinite, yet only duplicates may come out at 1.
            most = 1.0 - 0.01 * (1.0 - row[j])
            value = most if value > most or row[j] == 1.0 else value
            target[j] = -1.0 if value < -1.0 else value
        if as_distance:
            for j in range(row.size):
                target[j] = np.sqrt(0.5 - 0.5 * target[j])
