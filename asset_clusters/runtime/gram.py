"""Gram matrices, and their rescaling to correlations."""

import numpy as np
from numpy.typing import NDArray

from asset_clusters.core.arrays import Floats
from asset_clusters.runtime.jit import kernel

PERFECT = 1 - 1e-13
"""Correlations beyond this are 1 but for round-off, which the distance's root would magnify."""

_BLOCK_FLOPS = 4e10  # A block takes under a second, and Ctrl-C is handled between blocks.

_EXACT_ROWS = 8192  # The squares of so many rounded scores seldom add up to more than `_EXACT`.
_EXACT = 2.0**24  # Single precision holds every whole number below this.


def gram(columns: NDArray[np.floating]) -> Floats:
    """`columns.T @ columns`, exactly symmetric, at the cost of one triangle.

    Columns in single precision must hold whole numbers. Their product is twice as fast and exact,
    so it cannot depend on the order of the sums or on the number of threads.
    """
    if columns.dtype != np.float32:
        return _product(columns.astype(np.float64, copy=False))
    total = _whole_product(columns[:_EXACT_ROWS])
    for start in range(_EXACT_ROWS, len(columns), _EXACT_ROWS):
        total += _whole_product(columns[start : start + _EXACT_ROWS])
    return total


def _whole_product(columns: NDArray[np.floating]) -> Floats:
    product = _product(columns.astype(np.float32, copy=False))
    # No partial sum can exceed the largest sum of squares.
    if product.diagonal().max() < _EXACT:
        return product.astype(np.float64)
    return _product(columns.astype(np.float64))


def _product[Float: (np.float32, np.float64)](columns: NDArray[Float]) -> NDArray[Float]:
    n_rows, n_columns = columns.shape
    width = max(128, int(_BLOCK_FLOPS / (2 * n_rows * n_columns)))
    if n_columns <= 2 * width:
        return columns.T @ columns
    product = np.empty((n_columns, n_columns), columns.dtype)
    for start in range(0, n_columns, width):
        stop = min(start + width, n_columns)
        block = columns[:, start:stop]
        np.matmul(block.T, block, out=product[start:stop, start:stop])
        np.matmul(block.T, columns[:, stop:], out=product[start:stop, stop:])
        for first in range(stop, n_columns, 256):
            product[first : first + 256, start:stop] = product[start:stop, first : first + 256].T
    return product


def rescale_to_correlation(matrix: Floats) -> Floats:
    """Give a symmetric matrix a unit diagonal and entries in [-1, 1], in place.

    Returns the square roots of the old diagonal, which must be positive.
    """
    roots: Floats = np.sqrt(matrix.diagonal())
    _rescale(matrix, 1 / roots, PERFECT)
    return roots


@kernel()
def _rescale(matrix: Floats, factors: Floats, perfect: float) -> None:
    for i in range(factors.size):
        row, factor = matrix[i], factors[i]
        for j in range(row.size):
            value = row[j] * (factor * factors[j])
            row[j] = 1.0 if value > perfect else (-1.0 if value < -perfect else value)
        row[i] = 1.0
