"""Long runs of one value, as a mean that was filled in or the fee of a flat strategy make."""

import numpy as np

from asset_clusters.core.arrays import Bools, Floats
from asset_clusters.data.screening import min_overlap

_ROUND_OFF = 1e-6  # Of an asset's size. Returns that are worked out from prices differ by less.


def filled_cells(values: Floats) -> Bools | None:
    """The cells in long runs of one value other than zero; None if there is none.

    Cash has little but such runs, and keeps them.
    """
    shortest = min_overlap(len(values))
    # A run that is long enough to count covers two adjacent rows of these.
    sampled = values[:: shortest // 2]
    tolerance = _ROUND_OFF * np.fmax.reduce(np.abs(sampled), axis=0)
    is_repeated = (np.abs(sampled[1:] - sampled[:-1]) <= tolerance) & (sampled[1:] != 0)
    assets = np.flatnonzero(is_repeated.any(axis=0))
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
