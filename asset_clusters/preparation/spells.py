"""Spells in which one asset is more volatile, or calmer, than it usually is beside the others.

Two assets correlate less than their groups imply unless their spells coincide, so the assets
that share their spells would pass for a group.
"""

import numpy as np

from asset_clusters.core.arrays import Floats, read_only
from asset_clusters.grouping.evidence import LEAST_MARGIN, SIGNIFICANT
from asset_clusters.runtime.jit import kernel

_MEMORY = 15.0
"""The rows over which a return's weight in the local volatility falls by a factor of e. Spells of
volatility last for weeks, and fewer rows would measure mostly noise."""

_BLOCK = 10  # The rows that share one local volatility, counted back from the latest.
_ENOUGH_ROWS = 5000  # Of a longer table, only the latest rows are tested.


def spell_strength(values: Floats) -> float:
    """How far to even out the spells: 0 if they do not matter, and up to 1.

    Spells lower a correlation by the variance of the log of the local volatility. They matter once
    that is more than the margin which the test of a split allows.
    """
    sizes, counts = _relative_sizes(values[-_ENOUGH_ROWS:])
    # What all assets share of a spell changes no asset's place among them.
    _rescale(sizes, counts, axis=1)
    _rescale(sizes, counts, axis=0)
    sizes -= counts
    # Blocks that are two apart share a spell but no noise, even after the rows were averaged.
    products = np.einsum("bi,bi->b", sizes[2:], sizes[:-2])
    variance = 4 * products.sum() / (np.einsum("bi,bi", counts[2:], counts[:-2]) + 1e-9)
    if variance <= LEAST_MARGIN or products.sum() < SIGNIFICANT * np.linalg.norm(products):
        return 0.0
    # The mend fades in, so that one more row of data cannot switch it on at once.
    return float(1 - (LEAST_MARGIN / variance) ** 4)


def even_out(values: Floats, strength: float) -> Floats:
    """Each asset's returns over its local volatility, raised to the power `strength`."""
    sizes, counts = _relative_sizes(values)
    volatility = np.square((_smoothed(sizes) + 1) / (_smoothed(counts) + 1))
    blocks = np.arange(len(values))[::-1] // _BLOCK
    evened: Floats = values * (volatility**-strength)[blocks]
    return evened


def _relative_sizes(values: Floats) -> tuple[Floats, Floats]:
    """By block and asset, the summed sizes of the moves and their count. A usual size is 1."""
    sizes, counts = np.zeros((2, -(-len(values) // _BLOCK), values.shape[1]))
    _add_sizes(read_only(values), _BLOCK, sizes, counts)
    _rescale(sizes, counts, axis=0)
    return sizes, counts


def _rescale(sizes: Floats, counts: Floats, axis: int) -> None:
    sizes *= counts.sum(axis, keepdims=True) / (sizes.sum(axis, keepdims=True) + 1e-200)


def _smoothed(blocks: Floats) -> Floats:
    before, after, decay = blocks.copy(), blocks.copy(), np.exp(-_BLOCK / _MEMORY)
    for index in range(1, len(blocks)):
        before[index] += decay * before[index - 1]
        after[-1 - index] += decay * after[-index]
    return before + after - blocks


@kernel()
def _add_sizes(values: Floats, block_rows: int, sizes: Floats, counts: Floats) -> None:
    """A move's size is the root of its absolute value, which plays down a bad tick."""
    for index in range(len(values)):
        block = (len(values) - 1 - index) // block_rows
        row, total, count = values[index], sizes[block], counts[block]
        for asset in range(row.size):
            size = np.float32(abs(row[asset]))
            total[asset] += np.sqrt(size) if size > 0 else np.float32(0)
            count[asset] += 1.0 if size > 0 else 0.0
