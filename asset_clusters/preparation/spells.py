"""Spells in which one asset is more volatile, or calmer, than it usually is beside the others.

Two assets correlate less than their groups imply unless their spells coincide, so the assets
that share their spells would pass for a group.
"""

import numpy as np

from asset_clusters.core.arrays import Floats, read_only
from asset_clusters.grouping.evidence import LEAST_MARGIN, SIGNIFICANT
from asset_clusters.preparation.timing import TESTED_ROWS
from asset_clusters.runtime.jit import kernel

_MEMORY = 15.0
"""The rows over which a return's weight in the local volatility falls by a factor of e. Spells of
volatility last for weeks, and fewer rows would measure mostly noise."""

_BLOCK = 10  # The rows that share one local volatility, counted back from the latest.


def spell_strength(values: Floats) -> float:
    """How far to even out the spells: 0 if they do not matter, and up to 1.

    Spells lower a correlation by the variance of the log of the local volatility. They matter once
    that is more than the margin which the test of a split allows. Spells that all assets share
    matter only if they span orders of magnitude, since the error of a mean then swamps calm rows.
    """
    sizes, counts = _relative_sizes(values[-TESTED_ROWS:])
    if _shared_spread(sizes, counts) > 1:
        return 1.0
    products = np.empty(max(len(sizes) - 2, 0))
    variance = 4 * _lasting_excess(sizes, counts, products)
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
    _rescale(sizes, counts)
    return sizes, counts


def _shared_spread(sizes: Floats, counts: Floats) -> float:
    """The standard deviation over the blocks of the log of the assets' common volatility."""
    totals, n_moves = sizes.sum(axis=1), counts.sum(axis=1)
    logs = 2 * np.log(totals[n_moves > 0] / n_moves[n_moves > 0])
    return float(np.sqrt(np.square(logs - logs.mean()).mean()))


def _smoothed(blocks: Floats) -> Floats:
    before, after, decay = blocks.copy(), blocks.copy(), np.exp(-_BLOCK / _MEMORY)
    for index in range(1, len(blocks)):
        before[index] += decay * before[index - 1]
        after[-1 - index] += decay * after[-index]
    return before + after - blocks


@kernel()
def _rescale(sizes: Floats, counts: Floats) -> None:
    """Make each asset's mean size 1."""
    totals, n_moves = np.full(sizes.shape[1], 1e-200), np.zeros(sizes.shape[1])
    for block in range(len(sizes)):
        for asset in range(totals.size):
            totals[asset] += sizes[block, asset]
            n_moves[asset] += counts[block, asset]
    ratios = n_moves / totals
    for block in range(len(sizes)):
        for asset in range(totals.size):
            sizes[block, asset] *= ratios[asset]


@kernel("reassoc")
def _lasting_excess(sizes: Floats, counts: Floats, products: Floats) -> float:
    """The mean product of the excess sizes of blocks that are two apart; `products` by block.

    Such blocks share a spell but no noise, even after the rows were averaged.
    """
    n_blocks, n_assets = sizes.shape
    # What all assets share of a spell changes no asset's place among them.
    for block in range(n_blocks):
        total, n_moves = 1e-200, 0.0
        for asset in range(n_assets):
            total += sizes[block, asset]
            n_moves += counts[block, asset]
        ratio = n_moves / total
        for asset in range(n_assets):
            sizes[block, asset] *= ratio
    _rescale(sizes, counts)
    overall, n_pairs = 0.0, 1e-9
    for block in range(n_blocks - 2):
        product, later = 0.0, block + 2
        for asset in range(n_assets):
            excess = sizes[block, asset] - counts[block, asset]
            product += excess * (sizes[later, asset] - counts[later, asset])
            n_pairs += counts[block, asset] * counts[later, asset]
        products[block] = product
        overall += product
    return overall / n_pairs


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
