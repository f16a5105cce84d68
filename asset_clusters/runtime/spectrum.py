"""Eigenvalues and eigenvectors of symmetric matrices, open to Ctrl-C."""

from collections.abc import Callable

import numpy as np

from asset_clusters.core.arrays import Floats
from asset_clusters.runtime.memory import require_matrices
from asset_clusters.runtime.threads import interruptible

_INTERRUPTIBLE_FROM = 1000  # A smaller matrix is done before Ctrl-C would be missed.
_LANCZOS_FROM = 300  # A smaller matrix is decomposed in full within milliseconds.


def factorise[R](routine: Callable[[Floats], R], matrix: Floats, n_matrices: int) -> R:
    """Run a LAPACK routine whose work takes `n_matrices` more of the same size."""
    require_matrices(len(matrix), n_matrices)
    return interruptible(lambda: routine(matrix), is_long=len(matrix) >= _INTERRUPTIBLE_FROM)


def eigenvalues(matrix: Floats) -> Floats:
    """All N eigenvalues, in rising order."""
    return np.asarray(factorise(np.linalg.eigvalsh, matrix, 1), dtype=np.float64)


def eigenpairs(matrix: Floats) -> tuple[Floats, Floats]:
    """All N eigenvalues in rising order, and their eigenvectors as columns."""
    values, vectors = factorise(np.linalg.eigh, matrix, 4)
    return values, vectors


def leading_eigenpairs(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    """The `count` largest eigenvalues and their eigenvectors; by Lanczos where that is quicker."""
    size = len(matrix)
    if count == 0:
        return np.empty(0), np.empty((size, 0))
    if size < _LANCZOS_FROM or count > size // 20:
        values, vectors = eigenpairs(matrix)
        return values[-count:], vectors[:, -count:]
    from scipy.sparse.linalg import eigsh

    return eigsh(matrix, count, which="LA", v0=np.random.default_rng(0).standard_normal(size))
