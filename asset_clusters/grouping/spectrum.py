"""The leading eigenvalues of a correlation matrix, and how many of them are factors."""

import numpy as np

from asset_clusters.core.arrays import Floats, Singles

_LEAST_SHARE = 0.022
"""The share that a factor must hold to be counted. Without it the count would grow with the length
of the history, which reveals ever smaller industries."""

_KRYLOV_STEPS = 3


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
        block = (block.astype(np.float32) @ matrix).astype(np.float64)
        images.append(block)
    values, vectors = np.linalg.eigh(np.concatenate(images) @ basis.T)
    return values[::-1], vectors.T[::-1] @ basis


def noise_edge(n_assets: int, n_rows: float) -> float:
    """The largest eigenvalue of the correlation of pure noise (Marchenko and Pastur, 1967)."""
    return float((1 + np.sqrt(n_assets / n_rows)) ** 2)


def count_factors(eigenvalues: Floats, n_assets: int, n_rows: float) -> int:
    """How many eigenvalues hold a fair share of all the variance that is above the noise."""
    edge = noise_edge(n_assets, n_rows)
    clear = eigenvalues[eigenvalues >= edge]
    # Noise has only the variance that the factors leave (Laloux and others, 1999).
    excess = np.maximum(eigenvalues - edge * (n_assets - clear.sum()) / (n_assets - clear.size), 0)
    return int(np.count_nonzero(excess > _LEAST_SHARE * excess.sum()))
