"""Pearson's correlation on each pair's shared rows, one tile of the matrix at a time.

A sum over shared rows is the asset's whole sum less its sum over the other's gaps, so the work
grows with the number of gaps, and no sums are held for more than one tile.
"""

import numpy as np

from asset_clusters.core.arrays import Bools, Floats, Ints
from asset_clusters.dependence.pairwise.sample import Sample
from asset_clusters.runtime.gram import PERFECT
from asset_clusters.runtime.jit import kernel
from asset_clusters.runtime.progress import with_progress
from asset_clusters.runtime.threads import thread_map

_TILE = 256
_CACHED_ROWS = 256
# A subtraction that leaves less than this share has lost too many digits, and is summed directly.
_LEAST_LEFT = 1e-3


def rescale_on_shared_rows(
    products: Floats, deviations: Floats, sample: Sample, *, recentre: bool
) -> None:
    """Turn the Gram matrix of `deviations` into correlations in place; NaN where none is defined.

    With `recentre`, each pair is centred on the means of its shared rows.
    """
    history, masks = sample.histories.of_asset, sample.histories.masks
    is_enough, totals = sample.overlaps()
    roots = np.sqrt(sample.shares) * recentre
    whole = np.stack([roots @ deviations, products.diagonal()])
    is_mostly_present = 2 * np.count_nonzero(masks, axis=1) > masks.shape[1]

    def moments(start: int, others: int) -> tuple[Floats, Ints]:
        """Sums and sums of squares of the assets from `start`, on each history from `others`.

        Also returns the position of each of those other assets' history among the sums.
        """
        strip = slice(start, start + _TILE)
        distinct, slots = np.unique(history[others : others + _TILE], return_inverse=True)
        subtract = is_mostly_present[distinct]
        sums = whole[:, strip] * subtract[:, None, None]
        _accumulate(deviations, start, roots, masks, distinct, subtract, sums)
        is_imprecise = (sums[:, 1] < _LEAST_LEFT * whole[1, strip]) & subtract[:, None]
        if is_imprecise.any():
            redo = (is_imprecise & is_enough[distinct].take(history[strip], axis=1)).any(axis=1)
            direct = np.zeros_like(sums[redo])
            _accumulate(deviations, start, roots, masks, distinct[redo], ~subtract[redo], direct)
            sums[redo] = direct
        return sums, slots

    def rescale(top: int, left: int) -> None:
        down = moments(top, left)
        across = down if top == left else moments(left, top)
        _rescale_tile(products, top, left, history, is_enough, totals, *down, *across, PERFECT)

    starts = range(0, len(products), _TILE)
    tiles = [(top, left) for top in starts for left in starts if left <= top]
    batches = [tiles[start : start + 64] for start in range(0, len(tiles), 64)]
    for batch in with_progress(batches, total=len(batches), label="Pearson"):
        thread_map(lambda tile: rescale(*tile), batch)
    np.fill_diagonal(products, 1)


@kernel("contract")
def _accumulate(
    deviations: Floats,
    start: int,
    roots: Floats,
    masks: Bools,
    histories: Ints,
    subtract: Bools,
    out: Floats,
) -> None:
    """For each history, add the rows that it has, or `subtract` those that it lacks."""
    n_rows, stop = len(deviations), start + out.shape[2]
    rows = np.empty(_CACHED_ROWS + 1, np.int64)
    for top in range(0, n_rows, _CACHED_ROWS):
        for slot in range(histories.size):
            mask, lacking, count = masks[histories[slot]], subtract[slot], 0
            for row in range(top, min(top + _CACHED_ROWS, n_rows)):
                rows[count] = row
                count += mask[np.uint64(row)] != lacking
            sums, squares, sign = out[slot, 0], out[slot, 1], -1.0 if lacking else 1.0
            rows[count] = rows[0]
            for index in range(0, count, 2):  # Two rows a pass halve the stores.
                first, second = rows[index], rows[index + 1]
                x, y = deviations[first, start:stop], deviations[second, start:stop]
                y_sign = sign if index + 1 < count else 0.0
                x_root, y_root = sign * roots[first], y_sign * roots[second]
                for k in range(sums.size):
                    a, b = x[k], y[k]
                    sums[k] += x_root * a + y_root * b
                    squares[k] += sign * a * a + y_sign * b * b


@kernel()
def _rescale_tile(
    products: Floats,
    top: int,
    left: int,
    history: Ints,
    is_enough: Bools,
    totals: Floats,
    down: Floats,
    down_slots: Ints,
    across: Floats,
    across_slots: Ints,
    perfect: float,
) -> None:
    for first in range(0, down_slots.size, 8):  # Narrow strips keep the transposed cells in cache.
        for row in range(across_slots.size):
            i = top + row
            for column in range(first, min(first + 8, down_slots.size, i - left)):
                j, p, q = left + column, down_slots[column], across_slots[row]
                total = totals[history[i], history[j]]
                sum_i, square_i = down[p, 0, row], down[p, 1, row]
                sum_j, square_j = across[q, 0, column], across[q, 1, column]
                mean_i = sum_i / total
                spread_i, spread_j = square_i - mean_i * sum_i, square_j - sum_j / total * sum_j
                varies = spread_i > 1e-10 * square_i and spread_j > 1e-10 * square_j
                value = np.nan
                if is_enough[history[i], history[j]] and varies:
                    value = (products[i, j] - mean_i * sum_j) / np.sqrt(spread_i * spread_j)
                    value = 1.0 if value > perfect else (-1.0 if value < -perfect else value)
                products[i, j] = products[j, i] = value
