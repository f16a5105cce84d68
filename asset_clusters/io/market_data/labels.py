"""The asset and the date of each value."""

import re
import unicodedata
from collections import Counter

import numpy as np

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.errors import InputError, listing
from asset_clusters.core.text import printable
from asset_clusters.io.market_data import dates
from asset_clusters.io.market_data.blocks import ValueBlock
from asset_clusters.io.market_data.cells import CellType, cell_type, cell_types, plain, quoted
from asset_clusters.io.market_data.fields import Role, role
from asset_clusters.io.market_data.files import unpacked
from asset_clusters.io.market_data.headers import EVERY_COLUMN, field_advice
from asset_clusters.io.market_data.layouts import NEEDS_DATES, Layout
from asset_clusters.io.market_data.records import Labels, Records

_MAX_BAR_COLUMNS = 12


def label_values(layout: Layout, records: Records, order: str | None) -> ValueBlock:
    """The values of a table, each with its asset and its date or row number."""
    sheet, lines = layout.sheet, records.lines
    assets, values = _named_columns(layout, records)
    columns, stamps = np.arange(len(assets))[None], np.arange(len(values))
    rows, tickers = stamps[:, None], _tickers(layout, records, assets) if layout.dates else None
    if tickers:
        assets, columns = tickers.texts, tickers.codes[:, None]
    elif repeated := [name for name, count in Counter(assets).items() if count > 1]:
        raise sheet.error(f"has several columns named {listing(repeated)}. Rename or delete some.")
    if layout.dates:
        stamps, rows = _stamps(layout, records, tickers, order)
    if stamps.dtype.kind != "M" and layout.texts and not (tickers and layout.has_ids):
        j = layout.texts[0]  # It may hold dates that were not understood.
        cell = quoted(records.labels[j].texts[0])
        raise sheet.error(f"has {cell} in column {j + 1}. {NEEDS_DATES}", lines[0])
    if len(layout.dates) > 1:
        sheet.notices.append("Each asset has its own column of dates, and was joined on them.")
        named = [j for j, asset in layout.assets.items() if asset != ""]
        rows = rows[:, np.searchsorted(layout.dates, named) - 1]
        for row, n in np.argwhere((rows < 0) & ~np.isnan(values))[:1].tolist():
            raise sheet.error(f"has a value of {assets[n]!r} but no date. Add it.", lines[row])
    source = printable(sheet.path)
    return ValueBlock(source, stamps, assets, rows, columns, values, lines, sheet.unit)


def _named_columns(layout: Layout, records: Records) -> tuple[list[str], Floats]:
    """The columns that have a name and their values, or only the close of a table of bars."""
    sheet, values, stem = layout.sheet, records.values, unpacked(layout.sheet.path).stem
    names = [stem if name is None else name for name in layout.assets.values()]
    if unnamed := [n for n, name in enumerate(names) if not name]:
        for row, n in np.argwhere(~np.isnan(values[:, unnamed]))[:1].tolist():
            cell = f"{values[row, unnamed[n]]:.10g} in column {[*layout.assets][unnamed[n]] + 1}"
            fix = "Name the column, or put quotes around numbers that hold the separator."
            raise sheet.error(f"has {cell}, which has no name. {fix}", records.lines[row])
        values = np.delete(values, unnamed, axis=1)
    names = [unicodedata.normalize("NFC", name) for name in names if name]
    if layout.field or len(names) > _MAX_BAR_COLUMNS or (close := _close_of_bars(values)) is None:
        return names, values
    if layout.header:
        raise sheet.error(f"seems to hold an open, high, low and close. {field_advice(names)}")
    sheet.notices.append(f"Took {names[close]!r} as the close; field= (--field) picks another.")
    return [stem], values[:, [close]]


def _close_of_bars(values: Floats) -> int | None:
    """If two of four columns always closely enclose the others, the later of those others."""
    for first in range(values.shape[1] - 3):
        window = values[:, first : first + 4]
        bars = window[(window > 0).all(axis=1)]
        if len(bars) < 3 or (window < 0).any():
            continue
        high, low = bars.max(axis=1), bars.min(axis=1)
        shares = np.array([(bars == edge[:, None]).mean(axis=0) for edge in (high, low)])
        is_narrow = 0 < np.mean(high - low) < 4 * np.abs(np.diff(bars, axis=0)).mean()
        if is_narrow and shares.max(axis=1).min() > 0.97:
            return first + max({0, 1, 2, 3}.difference(shares.argmax(axis=1).tolist()))
    return None


def _tickers(layout: Layout, records: Records, fields: list[str]) -> Labels | None:
    """The asset of each row if the table is long; otherwise its columns of text are left out."""
    sheet, labels, lines = layout.sheet, records.labels, records.lines
    has_repeats = len(labels[layout.dates[0]].texts) < 0.75 * len(lines)
    if not layout.texts or not (has_repeats or (layout.has_ids and len(fields) == 1)):
        for column in layout.texts if layout.field in (None, EVERY_COLUMN) else ():
            _leave_out_text(layout, records, column)
        return None
    if len(fields) > 1:
        advice = f"Give field= (--field) one of {listing(fields, most=20)}."
        raise sheet.error(f"has a row for each date and asset, and several fields. {advice}")
    column = _id_column(layout, labels)
    names, codes = labels[column]
    if "" in names:
        line = lines[codes == names.index("")][0]
        raise sheet.error(f"names no asset in {layout.title(column)}. Fill it in.", line)
    # Names that differ in case or a stray mark are two assets only if they share a date.
    days, spellings = labels[layout.dates[0]].codes, dict[str, int]()
    for n, name in enumerate(names):
        first = spellings.setdefault(plain(name).casefold().strip(".,;*'\""), n)
        if first != n and not np.isin(days[codes == n], days[codes == first]).any():
            rare, usual = sorted((n, first), key=lambda code: np.sum(codes == code))
            problem = f"has {quoted(names[rare])} where other rows have {quoted(names[usual])}"
            raise sheet.error(f"{problem}. Spell one asset one way.", lines[codes == rare][0])
    return Labels(names, codes)


def _id_column(layout: Layout, labels: dict[int, Labels]) -> int:
    """The ticker, unless a permanent id shows that tickers are missing, changed or reused."""
    if not layout.has_ids:
        return max(layout.texts, key=lambda j: len(labels[j].texts))
    best = layout.texts[0]
    permanent = next((j for j in layout.texts if role(layout.titles[j]) is Role.PERMANENT_ID), best)
    is_same = np.array_equal(labels[best].codes, labels[permanent].codes)
    return best if is_same and "" not in labels[best].texts else permanent


def _leave_out_text(layout: Layout, records: Records, column: int) -> None:
    (cells, codes), title = records.labels[column], layout.title(column)
    if CellType.NUMBER in (types := cell_types(cells)):
        n = types.index(CellType.TEXT if CellType.TEXT in types else CellType.NUMBER)
        problem = f"has {quoted(cells[n])} in {title}, which also holds numbers. Empty such cells."
        raise layout.sheet.error(problem, records.lines[codes == n][0])
    layout.sheet.notices.append(f"Left out the text in {title}, which is no asset.")


def _stamps(
    layout: Layout, records: Records, tickers: Labels | None, order: str | None
) -> tuple[dates.Stamps, Ints]:
    """The stamps, and for each row and column of dates its stamp's position, or -1 for none."""
    sheet, keys = layout.sheet, [_with_clock(records, j, layout.clock) for j in layout.dates]
    texts, rows = keys[0].texts, keys[0].codes[:, None]
    if len(keys) > 1:
        distinct = dict.fromkeys(text for key in keys for text in key.texts)
        texts = [text for text in distinct if cell_type(text) is not CellType.GAP]
        position = {text: n for n, text in enumerate(texts)}
        rows = np.column_stack([np.take([position.get(t, -1) for t in ts], c) for ts, c in keys])

    def fault(n: int, problem: str) -> InputError:
        line = records.lines[(rows == n).any(axis=1)][0]
        return sheet.error(f"has {quoted(texts[n])}, {problem}", line)

    moments = dates.to_moments(texts, order, fault)
    if moments is None:
        sheet.notices.append(f"Took {layout.title(layout.dates[0])} as row numbers, not an asset.")
        return np.array([int(re.split("[.,]", plain(text))[0]) for text in texts]), rows
    days = dates.local_days(moments)
    is_late = all(m.hour > 12 and (m.tzname() == "UTC" or texts[0].isdecimal()) for m in moments)
    if is_late and len(moments) > 5 and {m.isoweekday() for m in moments} == {7, 1, 2, 3, 4}:
        sheet.notices.append("Took late hours of Sunday to Thursday in UTC as the next midnight.")
        days += 1
    if texts[0].isdecimal() and len(texts[0]) not in (6, 8):
        sheet.notices.append(f"Read numbers as dates: {texts[0]} is {days[0]}.")
    if np.diff(np.sort(days.view(np.int64))).all():
        return days, rows
    # Markets close at different hours, so data is intraday only if one asset has two times a day.
    times = dates.instants(moments)
    series = (np.arange(len(keys)) if tickers is None else tickers.codes[:, None]) * len(texts)
    ranks = (np.unique(stamps, return_inverse=True)[1] for stamps in (days, times))
    n_days, n_times = (len(np.unique((series + rank[rows])[rows >= 0])) for rank in ranks)
    if n_times == n_days:
        return days, rows
    if any(is_zoned := [moment.tzinfo is not None for moment in moments]):
        if not all(is_zoned):
            raise fault(is_zoned.index(False), "without the others' UTC offset. Add it.")
        sheet.notices.append("Times were converted to UTC.")
    return times, rows


def _with_clock(records: Records, column: int, clock: list[int]) -> Labels:
    days = records.labels[column]
    if not clock or len(records.labels[clock[0]].texts) == 1:
        return days
    times, codes = records.labels[clock[0]]
    pairs, codes = np.unique(days.codes * len(times) + codes, return_inverse=True)
    parts = (divmod(pair, len(times)) for pair in pairs.tolist())
    return Labels([f"{days.texts[day]} {times[time]}".strip() for day, time in parts], codes)
