"""Long runs of one value, as a mean that was filled in or the fee of a flat strategy make."""

import numpy as np

from asset_clusters.core.arrays import Bools, Floats, read_only
from asset_clusters.data.screening import min_overlap
from asset_clusters.runtime.jit import kernel

_ROUND_OFF = 1e-6  # Of an asset's size. Returns that are worked out from prices differ by less.


def filled_cells(values: Floats) -> Bools | None:
    """The cells in long runs of one value other than zero; None if there is none.

    Cash has little but such runs, and keeps them.
    """
    shortest = min_overlap(len(values))
    # A run that is long enough to count covers three of the rows that are sampled.
    sizes, least_changes = np.zeros(values.shape[1]), np.full(values.shape[1], np.inf)
    _scan(read_only(values), shortest // 3, sizes, least_changes)
    tolerance = _ROUND_OFF * sizes
    assets = np.flatnonzero(least_changes <= tolerance)
    if assets.size == 0:
        return None
    columns = values[:, assets]
    steps = np.abs(np.diff(columns, axis=0, prepend=np.nan))
    runs = np.cumsum(~(steps <= tolerance[assets]).T).reshape(assets.size, -1).T
    in_run = (np.bincount(runs.ravel())[runs] >= shortest) & (columns != 0)
    in_run &= np.count_nonzero(steps > tolerance[assets], axis=0) >= shortest
    if not in_run.any():
        return None
    cells = np.zeros(values.shape, np.bool_)
    cells[:, assets] = in_run
    return cells


def without_fillers(values: Floats) -> Floats:
    """The returns with zeros in those cells, since nothing moved there."""
    cells = filled_cells(values)
    return values if cells is None else np.where(cells, 0.0, values)


@kernel()
def _scan(values: Floats, stride: int, sizes: Floats, least_changes: Floats) -> None:
    """Each asset's largest size in some rows, and its least change over three, zeros aside."""
    for index in range(2 * stride, len(values), stride):
        first, second, third = values[index - 2 * stride], values[index - stride], values[index]
        for asset in range(sizes.size):
            size = abs(third[asset])
            change = abs(first[asset] - second[asset]) + abs(second[asset] - third[asset])
            is_less = (size > 0) & (change < least_changes[asset])
            least_changes[asset] = change if is_less else least_changes[asset]
            sizes[asset] = size if size > sizes[asset] else sizes[asset]
