"""Each asset's returns sorted once, for the measures that walk them in order."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from asset_clusters.core.arrays import Floats
from asset_clusters.runtime.jit import kernel
from asset_clusters.runtime.threads import thread_map

Positions: TypeAlias = NDArray[np.uint32]
"""Unsigned, so that kernels index with them without a test for negatives."""

_TASK_CELLS = 2**16


def sort_series(series: Floats) -> tuple[Positions, Positions]:
    """The `orders` and `levels`, both (N, T), of one asset a row with infinity in the gaps.

    An order lists the observations from the lowest value up, gaps last. A level is the number of
    distinct values below an observation's own, or T for a gap.
    """
    orders, levels = np.empty((2, *series.shape), dtype=np.uint32)
    height = max(1, _TASK_CELLS // series.shape[1])

    def sort(start: int) -> None:
        block = slice(start, start + height)
        orders[block] = np.argsort(series[block], axis=1)
        _count_levels(series[block], orders[block], levels[block])

    thread_map(sort, range(0, len(series), height))
    return orders, levels


@kernel()
def _count_levels(series: Floats, orders: Positions, levels: Positions) -> None:
    for asset in range(len(series)):
        values, level, previous = series[asset], -1, -np.inf
        for row in orders[asset]:
            level += values[row] > previous
            previous = values[row]
            levels[asset, row] = level if previous < np.inf else values.size
