"""The leading eigenvalues of a correlation matrix, and how many of them are factors."""

import numpy as np

from asset_clusters.core.arrays import Floats, Singles
from asset_clusters.runtime.blas import one_blas_thread
from asset_clusters.runtime.threads import map_row_blocks

_LEAST_SHARE = 0.023
"""The share that a factor must hold to be counted. Without it the count would grow with the length
of the history, which reveals ever smaller industries."""

_KRYLOV_STEPS = 3


@one_blas_thread()
def leading_ritz_pairs(matrix: Singles, start: Floats) -> tuple[Floats, Floats]:
    """Approximate the largest eigenvalues, falling, and their eigenvectors, as rows.

    This is the block Krylov method, from the rows of `start`. Unlike a random start, one that is
    made from the data gives the same answer for any order of the columns.
    """
    if len(matrix) <= _KRYLOV_STEPS * len(start):
        values, vectors = np.linalg.eigh(matrix.astype(np.float64))
        return values[::-1], vectors.T[::-1]
    basis, images, block = np.empty((0, len(matrix))), [], start
    for _ in range(_KRYLOV_STEPS):
        size = np.square(block).sum()
        block = block - (block @ basis.T) @ basis
        squares, rotation = np.linalg.eigh(block @ block.T)
        is_new = squares > 1e-10 * size
        block = (rotation[:, is_new] / np.sqrt(squares[is_new])).T @ block
        basis = np.concatenate([basis, block])
        block = _times(block, matrix)
        images.append(block)
    values, vectors = np.linalg.eigh(np.concatenate(images) @ basis.T)
    return np.asarray(values[::-1], np.float64), vectors.T[::-1] @ basis


def _times(block: Floats, matrix: Singles) -> Floats:
    columns = block.T.astype(np.float32)
    parts = map_row_blocks(lambda rows: matrix[rows] @ columns, matrix.shape)
    return np.concatenate(parts, dtype=np.float64).T


def noise_edge(n_assets: int, n_rows: float) -> float:
    """The largest eigenvalue of the correlation of pure noise (Marchenko and Pastur, 1967)."""
    return float((1 + np.sqrt(n_assets / n_rows)) ** 2)


def count_factors(eigenvalues: Floats, n_assets: int, n_rows: float) -> float:
    """How many eigenvalues hold a fair share of all the variance that is above the noise."""
    edge = noise_edge(n_assets, n_rows)
    clear = eigenvalues[eigenvalues >= edge]
    # Noise has only the variance that the factors leave (Laloux and others, 1999).
    excess = np.maximum(eigenvalues - edge * (n_assets - clear.sum()) / (n_assets - clear.size), 0)
    # One near the bar counts in part, so that the small changes of several offset each other.
    powers = (excess / (_LEAST_SHARE * excess.sum() + 1e-12)) ** 8
    return float(np.sum(powers / (1 + powers)))
