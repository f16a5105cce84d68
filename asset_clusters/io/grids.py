"""Records of wide tables, long tables and several files, placed by date and asset."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.errors import InputError, listing
from asset_clusters.core.limits import require_memory
from asset_clusters.core.text import counted, printable
from asset_clusters.io import dates
from asset_clusters.io.cells import Holds, holds, plain, quoted
from asset_clusters.io.dates import Stamps
from asset_clusters.io.headers import EVERY_COLUMN
from asset_clusters.io.layouts import Layout
from asset_clusters.io.records import Labels, Records

_MAX_BAR_COLUMNS = 10


class Grid(NamedTuple):
    """`values` is (n_stamps, n_assets), and the stamps rise. They are None if rows have no label."""

    stamps: Stamps | None
    assets: list[str]
    values: Floats


class Piece(NamedTuple):
    """Values with their places: row i is at `stamps[rows[i]]`, and came from line `lines[i]`.

    `columns` indexes `assets`. It is (1, n_columns) for a wide table and (n_rows, 1) for a long one.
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


def to_pieces(layout: Layout, records: Records, date_order: str | None) -> list[Piece]:
    """One piece, or one for each column of dates."""
    sheet, (lines, labels, values, _) = layout.sheet, records
    source = f"{printable(sheet.path)}, {sheet.unit}"
    tickers = _tickers(layout, records)
    if not layout.dates:
        is_filled = ~np.isnan(values).all(axis=1)
        lines, values = lines[is_filled], values[is_filled]
        stamps, rows = (np.arange(len(values)),) * 2
    else:
        keys = [_with_clock(labels[j], [labels[c] for c in layout.clock]) for j in layout.dates]
        stamps, key_rows = _stamps(layout, records, keys, tickers, date_order)
        rows = key_rows[0]
    if tickers:
        return [Piece(source, stamps, tickers.texts, rows, tickers.codes[:, None], values, lines)]
    kept = _named_columns(layout, values, lines)
    names = [unicodedata.normalize("NFC", name) for name in layout.assets.values()]
    if len(layout.dates) < 2:
        assets, values = (
            [names[n] for n in kept],
            values if len(kept) == len(names) else values[:, kept],
        )
        return [Piece(source, stamps, assets, rows, np.arange(len(kept))[None], values, lines)]
    sheet.notices.append("The assets have date columns of their own, and were joined on the date.")
    owners = np.maximum(np.searchsorted(layout.dates, list(layout.assets)) - 1, 0)
    pieces = []
    for n in kept:
        rows = key_rows[owners[n]]
        if (undated := lines[(rows < 0) & ~np.isnan(values[:, n])]).size:
            raise sheet.fault(undated[0], f"has a value of {names[n]!r} but no date. Add the date.")
        on = rows >= 0
        column = np.zeros((1, 1), np.int64)
        pieces.append(
            Piece(source, stamps, [names[n]], rows[on], column, values[on, n, None], lines[on])
        )
    return pieces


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
        is_present = ~np.isnan(piece.values)
        places, values = places[is_present], piece.values[is_present]
        cells[places] = values
        placed.append((places, values))
    if n_repeats := sum(len(values) for _, values in placed) - np.count_nonzero(~np.isnan(cells)):
        for places, values in placed:
            for place in places[cells[places] != values][:1].tolist():
                row, column = divmod(place, len(assets))
                raise _conflict(pieces, stamps[row], assets[column])
        notices.append(f"Dropped {counted(n_repeats, 'exact repeat')} of a value.")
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
            f"Cannot join {first} with {second}. Label all rows alike: by day, by time or by number."
        )
    notices.append(f"Joined {len(grids):,} files on the date.")
    return gather(pieces, notices)


def _conflict(pieces: Sequence[Piece], stamp: object, asset: str) -> InputError:
    found = [place for piece in pieces for place in piece.locate(stamp, asset)]
    (here, value), *_ = found
    there, other = next(place for place in found if place[1] != value)
    hint = (
        ""
        if pieces[0].lines is not None
        else (
            f" If {asset!r} is no asset, give it as field= (--field) to name each asset by its file."
        )
    )
    return InputError(
        f"Asset {asset!r} has two values for {stamp}: {value:.10g} in {here} and {other:.10g} in "
        f"{there}. Keep one of them.{hint}"
    )


def _with_clock(days: Labels, clocks: list[Labels]) -> Labels:
    if not clocks or len(clocks[0].texts) == 1:
        return days
    times, codes = clocks[0]
    pairs, codes = np.unique(days.codes * len(times) + codes, return_inverse=True)
    parts = (divmod(pair, len(times)) for pair in pairs.tolist())
    return Labels([f"{days.texts[day]} {times[time]}".strip() for day, time in parts], codes)


def _stamps(
    layout: Layout, records: Records, keys: list[Labels], tickers: Labels | None, order: str | None
) -> tuple[Stamps, list[Ints]]:
    """The stamps, and for each column of dates the stamp of each row, or -1 where it has none."""
    sheet = layout.sheet
    texts = list(dict.fromkeys(text for key in keys for text in key.texts))
    if len(keys) > 1:
        texts = [text for text in texts if holds(text) is not Holds.GAP]
    position = {text: n for n, text in enumerate(texts)}
    rows = [np.array([position.get(t, -1) for t in key.texts], np.int64)[key.codes] for key in keys]

    def fault(n: int, problem: str) -> InputError:
        return sheet.fault(min(records.lines[r == n].min(initial=2**62) for r in rows), problem)

    if not texts:
        raise sheet.error("has no rows with a date. Write dates as YYYY-MM-DD.")
    moments = dates.to_moments(texts, order, fault)
    if moments is None:
        sheet.notices.append(f"Took {layout.title(layout.dates[0])} as row numbers, not an asset.")
        return np.array([int(re.split("[.,]", plain(text))[0]) for text in texts]), rows
    stamps = dates.local_days(moments)
    if texts[0].isdecimal() and len(texts[0]) not in (6, 8):
        sheet.notices.append(f"Read numbers as dates: {texts[0]} is {stamps[0]}.")
    if len(set(stamps.tolist())) == len(stamps):
        return stamps, rows
    # Markets close at different hours, so data is intraday only if one asset has two times a day.
    times = dates.instants(moments)
    for key_rows in rows:
        owners = (0 if tickers is None else tickers.codes) * len(texts)
        ranks = (np.unique(s, return_inverse=True)[1] for s in (stamps, times))
        n_days, n_times = (len(np.unique((owners + r[key_rows])[key_rows >= 0])) for r in ranks)
        if n_times > n_days:
            zoned = [moment.tzinfo is not None for moment in moments]
            if any(zoned) and not all(zoned):
                n = zoned.index(False)
                raise fault(n, f"has {quoted(texts[n])}, without the others' UTC offset. Add it.")
            sheet.notices.extend(["Times were converted to UTC."] if any(zoned) else [])
            return times, rows
    return stamps, rows


def _tickers(layout: Layout, records: Records) -> Labels | None:
    """The asset of each row if the table is long; otherwise its columns of text are left out."""
    if not layout.texts:
        return None
    sheet, lines = layout.sheet, records.lines
    column = max(layout.texts, key=lambda j: len(records.labels[j].texts))
    texts, codes = records.labels[column]
    has_repeats = len(records.labels[layout.dates[0]].texts) < 0.75 * len(lines)
    is_one_field = len(layout.assets) == 1
    if not (has_repeats or (layout.has_tickers and is_one_field)):
        for j in layout.texts:
            if any(holds(text) is Holds.NUMBER for text in records.labels[j].texts):
                cells, codes = records.labels[j]
                n = next(n for n, cell in enumerate(cells) if holds(cell) is not Holds.GAP)
                raise sheet.fault(
                    lines[codes == n][0],
                    f"has {quoted(cells[n])} in {layout.title(j)}, which has both text and numbers. "
                    "Empty the cells that are not numbers.",
                )
        if layout.field in (None, EVERY_COLUMN):
            titles = listing(layout.titles[j] for j in layout.texts)
            sheet.notices.append(f"Left out the text in {titles}, which is no asset.")
        return None
    if not is_one_field:
        raise sheet.error(
            f"has a row for each date and asset, and several columns of numbers. Give field= "
            f"(--field) one of {listing(layout.assets.values(), most=20)}."
        )
    names = [unicodedata.normalize("NFC", text) for text in texts]
    if "" in names:
        line = lines[codes == names.index("")][0]
        raise sheet.fault(line, f"names no asset in {layout.title(column)}. Fill it in.")
    position = {name: n for n, name in enumerate(dict.fromkeys(names))}
    if len(position) < len(names):
        codes = np.array([position[name] for name in names])[codes]
    tickers = Labels(list(position), codes)
    _refuse_misspelt(layout, records, tickers)
    return tickers


def _refuse_misspelt(layout: Layout, records: Records, tickers: Labels) -> None:
    """Names that differ in case or a stray mark are two assets only if they share a date."""
    days, spellings = records.labels[layout.dates[0]].codes, dict[str, int]()
    for n, name in enumerate(tickers.texts):
        first = spellings.setdefault(plain(name).casefold().strip(".,;*'\""), n)
        if first != n and not np.isin(days[tickers.codes == n], days[tickers.codes == first]).any():
            rare, usual = sorted((n, first), key=lambda code: np.sum(tickers.codes == code))
            raise layout.sheet.fault(
                records.lines[tickers.codes == rare][0],
                f"has {quoted(tickers.texts[rare])} where others have {quoted(tickers.texts[usual])}."
                " Spell one asset one way, or name two assets more distinctly.",
            )


def _named_columns(layout: Layout, values: Floats, lines: Ints) -> list[int]:
    """The positions of the assets in a wide table, without its empty, unnamed columns."""
    sheet, kept = layout.sheet, []
    for n, (column, name) in enumerate(layout.assets.items()):
        if name:
            kept.append(n)
        elif (filled := np.flatnonzero(~np.isnan(values[:, n]))).size:
            raise sheet.fault(
                lines[filled[0]],
                f"has {values[filled[0], n]:.10g} in column {column + 1}, which has no name. Name the "
                "column, or put quotes around numbers that hold the separator.",
            )
    if not kept:
        raise sheet.error("has no named column of numbers. Name the assets in its header.")
    if repeated := [name for name, n in Counter(layout.assets.values()).items() if name and n > 1]:
        raise sheet.error(
            f"has several columns named {listing(repeated)}. Rename or delete the copies, or choose "
            "among an asset's columns with field= (--field)."
        )
    if layout.field is None and len(kept) <= _MAX_BAR_COLUMNS and _holds_bars(values):
        raise sheet.error(
            "seems to hold the open, high, low and close of one asset. Give field= (--field) one "
            f"of {listing(filter(None, layout.assets.values()), most=20)}, or {EVERY_COLUMN!r} if "
            "each is an asset."
        )
    return kept


def _holds_bars(values: Floats) -> bool:
    """Whether, of four columns in a row, two always enclose the others within a few days' moves."""
    for first in range(values.shape[1] - 3):
        bars = values[:, first : first + 4]
        bars = bars[(bars > 0).all(axis=1)]
        if len(bars) < 3:
            continue
        high, low = bars.max(axis=1), bars.min(axis=1)
        shares = ((bars == edge[:, None]).mean(axis=0).max() for edge in (high, low))
        if (
            min(shares) > 0.97
            and 0 < np.mean(high - low) < 4 * np.abs(np.diff(bars, axis=0)).mean()
        ):
            return True
    return False
