"""The date and the asset of each record."""

import re
import unicodedata
from collections import Counter

import numpy as np

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.errors import InputError, listing
from asset_clusters.core.text import printable
from asset_clusters.io.market_data import dates
from asset_clusters.io.market_data.cells import Holds, holds, plain, quoted
from asset_clusters.io.market_data.columns import Labels
from asset_clusters.io.market_data.dates import Stamps
from asset_clusters.io.market_data.grids import Piece
from asset_clusters.io.market_data.headers import EVERY_COLUMN
from asset_clusters.io.market_data.layouts import Layout
from asset_clusters.io.market_data.records import Records

_MAX_BAR_COLUMNS = 10


def to_pieces(layout: Layout, records: Records, date_order: str | None) -> list[Piece]:
    """One piece, or one for each asset where they have their own dates."""
    sheet, source = layout.sheet, f"{printable(layout.sheet.path)}, {layout.sheet.unit}"
    assets, values = _named_columns(layout, records)
    lines, columns = records.lines, np.arange(len(assets))[None]
    tickers = _tickers(layout, records, assets)
    if tickers:
        assets, columns = tickers.texts, tickers.codes[:, None]
    else:
        _require_one_column_each(layout, assets, values)
    if not layout.dates:
        is_filled = ~np.isnan(values).all(axis=1)
        rows = np.arange(is_filled.sum())
        return [Piece(source, rows, assets, rows, columns, values[is_filled], lines[is_filled])]
    stamps, key_rows = _stamps(layout, records, tickers, date_order)
    if len(key_rows) == 1:
        return [Piece(source, stamps, assets, key_rows[0], columns, values, lines)]

    sheet.notices.append("The assets have columns of dates of their own, and were joined on them.")
    owners = np.searchsorted(layout.dates, [j for j, name in layout.assets.items() if name]) - 1
    pieces = []
    for asset, series, owner in zip(assets, values.T, owners, strict=True):
        rows = key_rows[owner]
        if (undated := lines[(rows < 0) & ~np.isnan(series)]).size:
            raise sheet.fault(undated[0], f"has a value of {asset!r} but no date. Add the date.")
        on = rows >= 0
        pieces.append(
            Piece(source, stamps, [asset], rows[on], columns[:, :1], series[on, None], lines[on])
        )
    return pieces


def _with_clock(days: Labels, clocks: list[Labels]) -> Labels:
    if not clocks or len(clocks[0].texts) == 1:
        return days
    times, codes = clocks[0]
    pairs, codes = np.unique(days.codes * len(times) + codes, return_inverse=True)
    parts = (divmod(pair, len(times)) for pair in pairs.tolist())
    return Labels([f"{days.texts[day]} {times[time]}".strip() for day, time in parts], codes)


def _stamps(
    layout: Layout, records: Records, tickers: Labels | None, order: str | None
) -> tuple[Stamps, list[Ints]]:
    """The stamps, and for each column of dates the stamp of each row, or -1 where it has none."""
    sheet, labels = layout.sheet, records.labels
    keys = [_with_clock(labels[j], [labels[c] for c in layout.clock]) for j in layout.dates]
    texts, rows = keys[0].texts, [keys[0].codes]
    if len(keys) > 1:
        texts = list(dict.fromkeys(text for key in keys for text in key.texts))
        texts = [text for text in texts if holds(text) is not Holds.GAP]
        position = {text: n for n, text in enumerate(texts)}
        rows = [np.array([position.get(t, -1) for t in key.texts])[key.codes] for key in keys]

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
    if np.diff(np.sort(stamps)).astype(np.int64).all():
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


def _tickers(layout: Layout, records: Records, fields: list[str]) -> Labels | None:
    """The asset of each row if the table is long; otherwise its columns of text are left out."""
    if not layout.texts:
        return None
    sheet, lines = layout.sheet, records.lines
    column = max(layout.texts, key=lambda j: len(records.labels[j].texts))
    texts, codes = records.labels[column]
    has_repeats = len(records.labels[layout.dates[0]].texts) < 0.75 * len(lines)
    is_one_field = len(fields) == 1
    if not (has_repeats or (layout.has_tickers and is_one_field)):
        _leave_out_text(layout, records)
        return None
    if not is_one_field:
        raise sheet.error(
            f"has a row for each date and asset, and several columns of numbers. Give field= "
            f"(--field) one of {listing(fields, most=20)}."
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


def _leave_out_text(layout: Layout, records: Records) -> None:
    if layout.field not in (None, EVERY_COLUMN):
        return
    for column in layout.texts:
        cells, codes = records.labels[column]
        looks = [holds(cell) for cell in cells]
        if Holds.NUMBER in looks:
            n = looks.index(Holds.TEXT if Holds.TEXT in looks else Holds.NUMBER)
            raise layout.sheet.fault(
                records.lines[codes == n][0],
                f"has {quoted(cells[n])} in {layout.title(column)}, which seems to mix text and "
                "numbers. Empty the cells that are not numbers, or rename the column.",
            )
    titles = listing(layout.titles[column] for column in layout.texts)
    layout.sheet.notices.append(f"Left out the text in {titles}, which is no asset.")


def _refuse_misspelt(layout: Layout, records: Records, tickers: Labels) -> None:
    """Names that differ in case or a stray mark are two assets only if they share a date."""
    days, spellings = records.labels[layout.dates[0]].codes, dict[str, int]()
    for n, name in enumerate(tickers.texts):
        first = spellings.setdefault(plain(name).casefold().strip(".,;*'\""), n)
        if first != n and not np.isin(days[tickers.codes == n], days[tickers.codes == first]).any():
            rare, usual = sorted((n, first), key=lambda code: np.sum(tickers.codes == code))
            raise layout.sheet.fault(
                records.lines[tickers.codes == rare][0],
                f"has {quoted(tickers.texts[rare])} where other rows have "
                f"{quoted(tickers.texts[usual])}. Spell one asset one way, or rename one of them.",
            )


def _named_columns(layout: Layout, records: Records) -> tuple[list[str], Floats]:
    """The names and values without the columns that have neither."""
    names, values = list(layout.assets.values()), records.values
    for n, column in enumerate(layout.assets):
        if not names[n] and (filled := np.flatnonzero(~np.isnan(values[:, n]))).size:
            raise layout.sheet.fault(
                records.lines[filled[0]],
                f"has {values[filled[0], n]:.10g} in column {column + 1}, which has no name. "
                "Name the column, or put quotes around numbers that hold the separator.",
            )
    if not all(names):
        values = values[:, [bool(name) for name in names]]
    return [unicodedata.normalize("NFC", name) for name in names if name], values


def _require_one_column_each(layout: Layout, assets: list[str], values: Floats) -> None:
    if repeated := [name for name, count in Counter(assets).items() if count > 1]:
        raise layout.sheet.error(
            f"has several columns named {listing(repeated)}. Rename or delete the copies, or "
            "choose among an asset's columns with field= (--field)."
        )
    if layout.field is None and len(assets) <= _MAX_BAR_COLUMNS and _holds_bars(values):
        raise layout.sheet.error(
            "seems to hold the open, high, low and close of one asset. Give field= (--field) one "
            f"of {listing(assets, most=20)}, or {EVERY_COLUMN!r} if each is an asset."
        )


def _holds_bars(values: Floats) -> bool:
    """Whether, of four columns in a row, two always enclose the others within a few days' moves."""
    for first in range(values.shape[1] - 3):
        window = values[:, first : first + 4]
        bars = window[(window > 0).all(axis=1)]
        if len(bars) < 3 or (window < 0).any():
            continue
        high, low = bars.max(axis=1), bars.min(axis=1)
        shares = ((bars == edge[:, None]).mean(axis=0).max() for edge in (high, low))
        if (
            min(shares) > 0.97
            and 0 < np.mean(high - low) < 4 * np.abs(np.diff(bars, axis=0)).mean()
        ):
            return True
    return False
