"""Quadratic-inverse shrinkage of a matrix's eigenvalues (Ledoit and Wolf, 2022)."""

import numpy as np

from asset_clusters.core.arrays import Floats

_ROUND_OFF = 1e-10  # Eigenvalues below this share of the mean are zero.
_LEAST_VARIANCE = 1e-6  # The spread between two copies keeps this share of the mean eigenvalue.


def shrink_eigenvalues(values: Floats, degrees_of_freedom: float) -> Floats:
    """The variance to expect along each eigenvector out of sample.

    Args:
        values: (N,) eigenvalues of a sample covariance or correlation, in rising order.
        degrees_of_freedom: The effective number of rows, less one for the mean.

    Returns:
        (N,) positive values with the same sum.
    """
    n_rows = max(1, round(degrees_of_freedom))
    rank = min(n_rows, int((values > _ROUND_OFF * values.mean()).sum()))
    # Zeros that are not for want of rows come from copies of assets, which add no dimension.
    n_assets = values.size if values.size > n_rows else rank
    ratio = n_assets / n_rows
    inverses = 1 / values[-rank:]
    real, imaginary = _smoothed_transform(inverses, (min(ratio, 1 / ratio) ** 2 / n_assets) ** 0.35)
    amplitude, share = real**2 + imaginary**2, min(ratio, 1)
    measured = 1 / (
        inverses * ((1 - share) ** 2 + 2 * share * (1 - share) * real + share**2 * amplitude)
    )
    unmeasured = 0.0
    if ratio > 1:
        # The formula needs eigenvalues near zero as the ratio nears 1. Weights and gaps give none.
        unmeasured = min(1 / ((ratio - 1) * inverses.mean()), float(np.median(measured)))
    shrunk = np.concatenate([np.full(values.size - rank, unmeasured), measured])
    # Gaps can make an eigenvalue negative. Its size is then the error of every small one.
    shrunk = shrunk.clip(max(-values[0], _LEAST_VARIANCE * values.mean()))
    return np.asarray(shrunk * (values.sum() / shrunk.sum()), dtype=np.float64)


def _smoothed_transform(inverses: Floats, bandwidth: float) -> tuple[Floats, Floats]:
    """The smoothed Stein shrinker at each inverse eigenvalue, and its conjugate."""
    gaps = 1 - inverses[:, None] / inverses
    weights = 1 / (gaps**2 + bandwidth**2)
    return np.einsum("ij,ij->i", gaps, weights) / inverses.size, bandwidth * weights.mean(axis=1)
