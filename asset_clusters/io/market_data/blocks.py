"""Values from wide tables, long tables and several files, placed by date and asset."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.errors import InputError, listing
from asset_clusters.core.text import counted
from asset_clusters.io.market_data.dates import Stamps
from asset_clusters.runtime.memory import require_memory


class ValueBlock(NamedTuple):
    """Values with their places.

    `rows` indexes `stamps` and `columns` indexes `assets`. Both broadcast against `values`, so
    `columns` is (1, n_columns) for a wide table and (n_rows, 1) for a long one. `lines` has the
    line of the `source` that each row came from, if known.
    """

    source: str
    stamps: Stamps
    assets: list[str]
    rows: Ints
    columns: Ints
    values: Floats
    lines: Ints | None = None
    unit: str = "line"

    def locate(self, stamp: object, asset: str) -> Iterator[tuple[str, float]]:
        """Each value given for an asset at a stamp, and where it stands."""
        column = self.assets.index(asset) if asset in self.assets else -1
        is_there = (self.stamps == stamp)[self.rows] & (self.columns == column)
        for i, j in np.argwhere(is_there & ~np.isnan(self.values)).tolist():
            line = "" if self.lines is None else f", {self.unit} {self.lines[i]}"
            yield self.source + line, self.values[i, j]


def gather(blocks: Sequence[ValueBlock], notices: list[str]) -> ValueBlock:
    """One block with a row for each stamp, oldest first, and a column for each asset.

    A place may be given twice, but only the same value.
    """
    sorts = {block.stamps.dtype: block for block in blocks}
    if len(sorts) > 1:
        one, other, *_ = (f"{block.source} ({block.stamps[0]})" for block in sorts.values())
        raise InputError(f"Cannot join {one} with {other}. Label all rows by day, time or number.")
    ticks = np.sort(np.concatenate([block.stamps.view(np.int64) for block in blocks]))
    ticks = ticks[np.append(True, ticks[1:] != ticks[:-1])]
    assets = list(dict.fromkeys(asset for block in blocks for asset in block.assets))
    first, shape = blocks[0], (len(ticks), len(assets))
    is_wide = (len(blocks), len(first.columns), first.rows.shape[1]) == (1, 1, 1)
    if is_wide and first.values.shape == shape:
        order = np.argsort(first.stamps.view(np.int64)[first.rows[:, 0]], kind="stable")
        values = first.values if (np.diff(order) == 1).all() else first.values[order]
    else:
        values = _scatter(blocks, ticks, assets, notices)
    rows, columns = np.arange(len(ticks))[:, None], np.arange(len(assets))[None]
    return ValueBlock(first.source, ticks.view(first.stamps.dtype), assets, rows, columns, values)


def _scatter(
    blocks: Sequence[ValueBlock], ticks: Ints, assets: list[str], notices: list[str]
) -> Floats:
    job = f"A table of {len(ticks):,} dates by {len(assets):,} assets"
    require_memory(3 * 8 * len(ticks) * len(assets), job)
    cells = np.full(len(ticks) * len(assets), np.nan)
    position = {asset: n for n, asset in enumerate(assets)}
    placed = []
    for block in blocks:
        starts = (np.searchsorted(ticks, block.stamps.view(np.int64)) * len(assets))[block.rows]
        places = starts + np.array([position[asset] for asset in block.assets])[block.columns]
        places, values = places.ravel(), block.values.ravel()
        if (is_gap := np.isnan(values)).any():
            places, values = places[~is_gap], values[~is_gap]
        cells[places] = values
        placed.append((places, values))
    if n_repeats := sum(len(values) for _, values in placed) - np.count_nonzero(~np.isnan(cells)):
        for places, values in placed:
            for place in places[cells[places] != values][:1].tolist():
                row, column = divmod(place, len(assets))
                raise _conflict(blocks, ticks.view(blocks[0].stamps.dtype)[row], assets[column])
        notices.append(f"Dropped {counted(int(n_repeats), 'exact repeat')} of a value.")
    return cells.reshape(len(ticks), len(assets))


def _conflict(blocks: Sequence[ValueBlock], stamp: object, asset: str) -> InputError:
    found = [place for block in blocks for place in block.locate(stamp, asset)]
    (here, value), *_ = found
    there, other = next(place for place in found if place[1] != value)
    hint = ""
    if len(blocks) > 1 and len(blocks[0].columns) == 1:
        names = listing(blocks[0].assets, most=20)
        hint = f" If each file is one asset, give field= (--field) one of {names}."
    elif len(blocks) > 1:
        hint = " If the files hold different assets, give each its own ticker."
    elif len(blocks[0].columns) > 1:
        hint = " If the rows hold several fields, such as open and close, keep those of one."
    elif len(found) > 2:
        hint = " Whole dates must stand in one column, and tickers in a column headed ticker."
    return InputError(
        f"Asset {asset!r} has two values for {stamp}: {value:.10g} in {here} and {other:.10g} in "
        f"{there}. Keep one of them.{hint}"
    )
