"""Values from wide tables, long tables and several files, placed by date and asset."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.errors import InputError
from asset_clusters.core.text import counted
from asset_clusters.io.market_data.dates import Stamps
from asset_clusters.runtime.memory import require_memory


class Grid(NamedTuple):
    """`values` is (n_stamps, n_assets), on stamps that rise, or on None for unlabelled rows."""

    stamps: Stamps | None
    assets: list[str]
    values: Floats


class Piece(NamedTuple):
    """Values with their places: row i is at `stamps[rows[i]]`, and came from line `lines[i]`.

    `columns` indexes `assets`. It is (1, n_columns) for a wide table, (n_rows, 1) for a long one.
    """

    source: str
    stamps: Stamps
    assets: list[str]
    rows: Ints
    columns: Ints
    values: Floats
    lines: Ints | None = None

    def locate(self, stamp: object, asset: str) -> list[tuple[str, float]]:
        """Each value given for an asset at a stamp, and where it stands."""
        column = self.assets.index(asset) if asset in self.assets else -1
        is_there = (self.stamps == stamp)[self.rows, None] & (self.columns == column)
        return [
            (self.source + ("" if self.lines is None else f" {self.lines[i]}"), self.values[i, j])
            for i, j in np.argwhere(is_there & ~np.isnan(self.values)).tolist()
        ]


def gather(pieces: Sequence[Piece], notices: list[str]) -> Grid:
    """Every value at its date and asset. A place may be given twice, but only the same value."""
    stamps = np.sort(np.concatenate([piece.stamps for piece in pieces]))
    stamps = stamps[np.append(True, stamps[1:] != stamps[:-1])]
    assets = list(dict.fromkeys(asset for piece in pieces for asset in piece.assets))
    first = pieces[0]
    if (
        len(pieces) == 1
        and first.values.shape == (len(stamps), len(assets))
        and len(first.columns) == 1
    ):
        order = np.argsort(first.stamps[first.rows])
        is_sorted = (np.diff(order) == 1).all()
        return Grid(stamps, assets, first.values if is_sorted else first.values[order])
    job = f"A table of {len(stamps):,} dates by {len(assets):,} assets"
    require_memory(3 * 8 * len(stamps) * len(assets), job)
    cells = np.full(len(stamps) * len(assets), np.nan)
    position = {asset: n for n, asset in enumerate(assets)}
    placed = []
    for piece in pieces:
        starts = (np.searchsorted(stamps, piece.stamps) * len(assets))[piece.rows, None]
        places = starts + np.array([position[asset] for asset in piece.assets])[piece.columns]
        places, values = places.ravel(), piece.values.ravel()
        if (is_gap := np.isnan(values)).any():
            places, values = places[~is_gap], values[~is_gap]
        cells[places] = values
        placed.append((places, values))
    if n_repeats := sum(len(values) for _, values in placed) - np.count_nonzero(~np.isnan(cells)):
        for places, values in placed:
            for place in places[cells[places] != values][:1].tolist():
                row, column = divmod(place, len(assets))
                raise _conflict(pieces, stamps[row], assets[column])
        notices.append(f"Dropped {counted(int(n_repeats), 'exact repeat')} of a value.")
    return Grid(stamps, assets, cells.reshape(len(stamps), len(assets)))


def join(grids: Sequence[tuple[str, Grid]], notices: list[str]) -> Grid:
    """The grids of several named files on the union of their dates."""
    if len(grids) == 1:
        return grids[0][1]
    pieces = []
    for name, (stamps, assets, values) in grids:
        if stamps is None:
            raise InputError(f"{name} has no dates to join it on. Add a column of dates.")
        columns = np.arange(len(assets))[None]
        pieces.append(Piece(name, stamps, assets, np.arange(len(stamps)), columns, values))
    sorts = {piece.stamps.dtype.str: piece for piece in pieces}
    if len(sorts) > 1:
        first, second, *_ = (f"{piece.source} ({piece.stamps[0]})" for piece in sorts.values())
        raise InputError(
            f"Cannot join {first} with {second}. Label all rows by day, by time or by number."
        )
    notices.append(f"Joined {len(grids):,} files on the date.")
    return gather(pieces, notices)


def _conflict(pieces: Sequence[Piece], stamp: object, asset: str) -> InputError:
    found = [place for piece in pieces for place in piece.locate(stamp, asset)]
    (here, value), *_ = found
    there, other = next(place for place in found if place[1] != value)
    hint = ""
    if pieces[0].lines is None:
        hint = f" If {asset!r} is no asset, give it as field= (--field) to name each by its file."
    elif len(pieces[0].columns) == 1 and len(found) > 2:
        hint = " Whole dates must stand in one column, and tickers in a column headed ticker."
    elif len(pieces[0].columns) > 1:
        hint = " If the rows hold several fields, such as open and close, keep those of one."
    return InputError(
        f"Asset {asset!r} has two values for {stamp}: {value:.10g} in {here} and {other:.10g} in "
        f"{there}. Keep one of them.{hint}"
    )
