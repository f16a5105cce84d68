"""Positions in the plane for the nodes of a connected graph."""

import numpy as np

from asset_clusters.algorithms.graphs import as_graph
from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.jit import kernel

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
    sources = np.concatenate([rng.permutation(size) for _ in range(_PASSES)])[: _MOST_MOVES // size]
    steps = np.geomspace(size, _LAST_STEP, sources.size)
    hops, queue = np.empty((2, size), np.int64)
    starts, neighbours = graph.indptr.astype(np.int64), graph.indices.astype(np.int64)
    _descend(starts, neighbours, sources, steps, positions, hops, queue)
    positions -= positions.mean(axis=0)
    return positions @ np.linalg.eigh(positions.T @ positions).eigenvectors[:, ::-1]


@kernel()
def _descend(
    starts: Ints,
    neighbours: Ints,
    sources: Ints,
    steps: Floats,
    positions: Floats,
    hops: Ints,
    queue: Ints,
) -> None:
    """Walk outwards from each source, moving every node towards its right distance from it."""
    for turn in range(sources.size):
        source = sources[turn]
        hops.fill(-1)
        hops[source], queue[0] = 0, source
        done, seen = 0, 1
        while done < seen:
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
