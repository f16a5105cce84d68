"""Sparse graphs that keep the strongest links of a dense matrix."""

from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from asset_clusters.algorithms.bubbles import grow_bubbles
from asset_clusters.core.arrays import Floats, Ints, read_only
from asset_clusters.core.errors import InputError
from asset_clusters.data.tables import Table
from asset_clusters.dependence.ready import distance_matrix, square_matrix
from asset_clusters.runtime.jit import kernel

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Graph: TypeAlias = "csr_array[np.float64]"


def minimum_spanning_tree(distance: Table) -> Graph:
    """Find the N - 1 links of least total distance that connect all assets, by Prim's algorithm.

    Args:
        distance: (N, N) distances, or SciPy's condensed form of them.

    Returns:
        A symmetric (N, N) sparse matrix of the links' distances. A link between duplicates is a
        stored zero, which `tocoo()` and `scipy.sparse.csgraph` see but `nonzero()` does not.

    Raises:
        InputError: If the matrix is not square, symmetric and finite, has a negative entry, or
            its diagonal is not zero.

    Example:
        >>> import asset_clusters as ac
        >>> ac.minimum_spanning_tree([[0, 1, 3], [1, 0, 2], [3, 2, 0]]).toarray().tolist()
        [[0.0, 1.0, 0.0], [1.0, 0.0, 2.0], [0.0, 2.0, 0.0]]
    """
    matrix = read_only(distance_matrix(distance)[0])
    edges = spanning_edges(matrix)
    return as_graph(edges, matrix[*edges], len(matrix))


def tmfg(similarity: Table) -> Graph:
    """Build the triangulated maximally filtered graph (Massara, Di Matteo and Aste, 2016).

    The graph is planar and has 3 N - 6 links, which are chosen greedily for a large total
    similarity. Fewer than five assets are all linked to each other.

    Args:
        similarity: An (N, N) matrix that is larger for closer assets, such as a correlation.

    Returns:
        A symmetric (N, N) sparse matrix of the links' similarities.

    Raises:
        InputError: If the matrix is not square, symmetric and finite.
    """
    matrix, assets = square_matrix(similarity, "similarity")
    # Scaling by a power of two is exact, so it keeps the sums finite and changes no link.
    scaled = np.ldexp(matrix, -np.frexp(np.abs(matrix).max())[1])
    gaps = np.abs(scaled - scaled.T)
    if gaps.max() > 1e-6:
        i, j = divmod(int(gaps.argmax()), len(matrix))
        raise InputError(
            f"The similarity of {assets[i]!r} and {assets[j]!r} is {matrix[i, j]:.9g} one way and "
            f"{matrix[j, i]:.9g} the other. Average the matrix with its transpose."
        )
    edges = tmfg_edges(read_only(scaled))
    return as_graph(edges, matrix[*edges], len(matrix))


def spanning_edges(distance: Floats) -> Ints:
    """The (2, N - 1) linked pairs of the minimum spanning tree of a checked matrix."""
    size = len(distance)
    edges = np.stack([np.zeros(size - 1, np.int64), np.arange(1, size)])
    _prim(read_only(distance), edges[0], edges[1], distance[0, 1:].copy())
    return edges


def tmfg_edges(similarity: Floats) -> Ints:
    """The linked pairs of the TMFG of a checked matrix, as two rows."""
    if len(similarity) < 4:
        return np.stack(np.triu_indices(len(similarity), 1))
    return grow_bubbles(similarity).edges


def as_graph(edges: Ints, weights: Floats, size: int) -> Graph:
    """The symmetric sparse matrix with a weight on each of the pairs in `edges`."""
    from scipy.sparse import csr_array

    rows, columns = edges.ravel(), edges[::-1].ravel()
    order = np.lexsort((columns, rows))
    starts = np.searchsorted(rows[order], np.arange(size + 1))
    # SciPy's graph routines take 32-bit indices only.
    layout = (np.tile(weights, 2)[order], columns[order].astype(np.int32), starts.astype(np.int32))
    return csr_array(layout, shape=(size, size))


@kernel()
def _prim(distance: Floats, anchors: Ints, assets: Ints, gaps: Floats) -> None:
    """Prim's algorithm, in place.

    `assets[s]` is at distance `gaps[s]` from its nearest asset in the tree, `anchors[s]`. At each
    step the asset with the least gap joins the tree, and moves to the front of the arrays.
    """
    for placed in range(assets.size):
        best = placed
        for slot in range(placed + 1, assets.size):
            if gaps[slot] < gaps[best]:
                best = slot
        assets[placed], assets[best] = assets[best], assets[placed]
        anchors[placed], anchors[best] = anchors[best], anchors[placed]
        gaps[best] = gaps[placed]
        row = distance[assets[placed]]
        for slot in range(placed + 1, assets.size):
            if row[assets[slot]] < gaps[slot]:
                gaps[slot], anchors[slot] = row[assets[slot]], assets[placed]
