"""Positions in the plane for the nodes of a connected graph."""

import numpy as np

from asset_clusters.algorithms.graphs import as_graph
from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.runtime.jit import kernel

_PASSES = 30
_MOST_MOVES = 30_000_000  # Bounds the time: a large graph gets fewer passes.
_LAST_STEP = 0.05


def lay_out_graph(edges: Ints, size: int) -> Floats:
    """(size, 2) positions whose distances are near the hops between nodes, wider than tall.

    It lowers the stress, the sum over pairs of (distance / hops - 1)^2, by stochastic gradient
    descent (Zheng, Pawar and Goodman, 2019). Hops are found afresh for one node at a time, so
    memory is linear. The same graph always gets the same positions.
    """
    graph = as_graph(edges, np.ones(edges.shape[1]), size)
    rng = np.random.default_rng(0)
    positions = rng.standard_normal((size, 2))
    starts, neighbours = graph.indptr.astype(np.int64), graph.indices.astype(np.int64)
    hops, queue = np.full((2, size), -1)
    near_pairs = 1 + int(np.square(np.diff(starts)).sum())
    # First the whole shape. Then two hops at a time, to spread the leaves that a cut-short first
    # stage leaves on top of each other.
    for reach, first_step, n_pairs in ((size, size, size**2), (2, _LAST_STEP, near_pairs)):
        sources = np.concatenate([rng.permutation(size) for _ in range(_PASSES)])
        sources = sources[: size * _MOST_MOVES // n_pairs]
        steps = np.geomspace(first_step, _LAST_STEP, sources.size)
        _descend(starts, neighbours, sources, steps, reach, positions, hops, queue)
    positions -= positions.mean(axis=0)
    turned: Floats = positions @ np.linalg.eigh(positions.T @ positions).eigenvectors[:, ::-1]
    return turned


@kernel()
def _descend(
    starts: Ints,
    neighbours: Ints,
    sources: Ints,
    steps: Floats,
    reach: int,
    positions: Floats,
    hops: Ints,
    queue: Ints,
) -> None:
    """Walk outwards from each source, moving every node towards its right distance from it."""
    for turn in range(sources.size):
        source = sources[turn]
        hops[source], queue[0] = 0, source
        done, seen = 0, 1
        while done < seen and hops[queue[done]] < reach:
            near = queue[done]
            done += 1
            for slot in range(starts[near], starts[near + 1]):
                node = neighbours[slot]
                if hops[node] >= 0:
                    continue
                hops[node], queue[seen] = hops[near] + 1, node
                seen += 1
                dx = positions[node, 0] - positions[source, 0]
                dy = positions[node, 1] - positions[source, 1]
                share = min(steps[turn] / hops[node] ** 2, 1.0)
                pull = share * (hops[node] / (np.sqrt(dx * dx + dy * dy) + 1e-9) - 1)
                positions[node, 0] += pull * dx
                positions[node, 1] += pull * dy
        for slot in range(seen):
            hops[queue[slot]] = -1
