"""Where the table of a sheet starts, and what each of its columns is for."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, pairwise
from typing import NamedTuple

import attrs

from asset_clusters.io import headers
from asset_clusters.io.cells import NUMERIC, Holds, decimal_marks, holds, quoted
from asset_clusters.io.dates import counts_days
from asset_clusters.io.headers import Names
from asset_clusters.io.sheets import Row, Sheet, tabbed

_SAMPLE_ROWS = 30
_MAX_LEADING_ROWS = 20_000  # Titles, and dates before any asset has a value.
_MAX_HEADER_ROWS = 8


@attrs.frozen(kw_only=True)
class Layout:
    """The roles of a table's columns, by position.

    `assets` names each column of values. `dates` has several columns if each asset brings its own.
    `clock` is the column with the time of day, if there is one.
    `texts` may hold the tickers of a long table, and do if `has_tickers`.
    """

    sheet: Sheet
    first_line: int
    header: list[list[str]]
    titles: list[str]
    dates: list[int]
    clock: list[int]
    texts: list[int]
    has_tickers: bool
    assets: dict[int, str]
    field: str | None
    decimal: str

    def title(self, column: int) -> str:
        """A column as a message names it."""
        name = self.assets.get(column) if len(self.assets) > 1 else self.titles[column]
        name = name or self.titles[column]
        return f"column {quoted(name) if name else column + 1}"


class _Column(NamedTuple):
    """The header cells and the first few values of one column."""

    header: Sequence[str]
    words: set[str]
    cells: list[str]
    looks: Holds


def find_layout(sheet: Sheet, field: str | None, decimal: str | None) -> Layout:
    """Work out the layout from the first rows."""
    above, body = _split_head(sheet)
    if turned := _transposed(sheet, above, body):
        sheet, (above, body) = turned, _split_head(turned)
    header = _header(above, body)
    width = len(header[0]) if header else len(body[0].cells)
    padded = [(row.cells + [""] * width)[:width] for row in body]
    columns = [
        _column([row[j] for row in header], [row[j] for row in padded]) for j in range(width)
    ]

    dates = _date_columns(columns)
    clock = [j for j in range(width) if dates and j not in dates and _is_clock(columns[j])][:1]
    rest = [j for j in range(width) if j not in (*dates, *clock)]
    ticker = _ticker_column(columns, rest) if dates else None
    texts = [j for j in rest if columns[j].looks is Holds.TEXT]
    numbers = [j for j in rest if j not in (ticker, *texts) and not _is_counter(columns[j])]
    if not numbers or (texts and not dates):
        culprit = next((j for j in texts if re.search(r"\d", columns[j].cells[0])), [*texts, 0][0])
        raise sheet.fault(
            body[0].line,
            f"has {quoted(padded[0][culprit])} where a {'number' if dates else 'date'} should be. "
            "A table needs columns of plain numbers, and dates such as 2024-03-06 or row numbers.",
        )
    if ticker is not None or not any(j > dates[1] for j in numbers if len(dates) > 1):
        dates = dates[:1]
    if header:
        names = headers.name_columns(sheet, header, numbers, dates, field)
    else:
        names = _name_by_position(sheet, width, numbers, field)
    return Layout(
        sheet=sheet,
        first_line=body[0].line,
        header=header,
        titles=names.titles,
        dates=dates,
        clock=clock,
        texts=texts if ticker is None else [ticker],
        has_tickers=ticker is not None,
        assets=names.assets,
        field=names.field,
        decimal=decimal or _decimal_mark(sheet, body, numbers),
    )


def _filled(row: Row) -> int:
    return len(row.cells) - row.cells.count("")


def _split_head(sheet: Sheet) -> tuple[list[Row], list[Row]]:
    """The rows above the first record, and the first records that hold numbers."""
    rows, looks, numeric = [], [], []
    for row in islice(sheet.rows(), _MAX_LEADING_ROWS):
        rows.append(row)
        looks.append([holds(cell) for cell in row.cells])
        if Holds.NUMBER in looks[-1] or Holds.WHOLE in looks[-1]:
            numeric.append(len(rows) - 1)
        if len(numeric) == _SAMPLE_ROWS:
            break
    if not rows:
        raise sheet.error("is empty. Export it again.")
    if not numeric:
        raise sheet.error(
            f"has no rows of numbers; it starts with {quoted(sheet.separator.join(rows[0].cells))}."
            " Give a table of prices or returns, with encoding= (--encoding) if it is not UTF-8."
        )
    fullest = max(map(_filled, rows))
    top = next(i for i, row in enumerate(rows) if 2 * _filled(row) > fullest)
    dated = Counter(looks[i].index(Holds.DATE) for i in numeric if Holds.DATE in looks[i])
    if dated and (max(dated.values()) > 2 or 3 * max(dated.values()) >= len(numeric)):
        column = max(dated, key=dated.__getitem__)
        is_dated = [row[column : column + 1] == [Holds.DATE] for row in looks]
        start = next(i for i in numeric if is_dated[i] and (i >= top or all(is_dated[i : i + 2])))
        # A first record may have only gaps, or a mistyped date.
        while start and (
            is_dated[start - 1] or (start > top + 1 and Holds.NUMBER in looks[start - 1])
        ):
            start -= 1
    else:
        start = next((i for i in numeric if i >= top), numeric[0])
        # Tickers such as 7203 make a header look like a record.
        is_unlike_next = looks[start] not in looks[start + 1 : start + 2]
        has_date_title = any(headers.word(cell) in headers.DATES for cell in rows[start].cells)
        if Holds.NUMBER not in looks[start] and (
            has_date_title or (start == top and is_unlike_next)
        ):
            start += 1
        while top + 1 < start < len(rows) and set(looks[start - 1]) == {Holds.GAP}:
            start -= 1
    if start == len(rows):
        raise sheet.error("has a header but no rows of numbers. Export it again.")
    return rows[:start], [rows[start], *(rows[i] for i in numeric if i > start)]


def _transposed(sheet: Sheet, above: list[Row], body: list[Row]) -> Sheet | None:
    """The sheet turned over, if its header holds the dates and its rows start with names."""
    if not above or Holds.DATE in map(holds, body[0].cells):
        return None
    labels = [cell for cell in above[-1].cells[1:] if holds(cell) not in (Holds.TEXT, Holds.GAP)]
    if len(labels) < 2 or 2 * len(labels) < _filled(above[-1]):
        return None
    is_named = any(holds(row.cells[0]) is Holds.TEXT for row in body)
    if not (holds(labels[0]) is Holds.DATE or (is_named and counts_days(labels))):
        return None
    width, rows = len(above[-1].cells), []
    for row in (row for row in sheet.rows() if row.line >= above[-1].line):
        if len(row.cells) == width:
            rows.append(row.cells)
        elif _filled(row) > 1:
            raise sheet.fault(row.line, f"has {len(row.cells)} cells, not {width}. Correct it.")
    notices = [*sheet.notices, "The dates run across the header, so each row is an asset."]
    blocks = tabbed(zip(*rows, strict=True))
    return Sheet(path=sheet.path, blocks=blocks, unit="column", notices=notices)


def _header(above: list[Row], body: list[Row]) -> list[list[str]]:
    """The unbroken run of rows over the records, all at one width."""
    rows = above[-1:]
    for row in reversed(above[-_MAX_HEADER_ROWS:-1]):
        if row.line + 1 < rows[0].line:
            break
        rows.insert(0, row)
    width = Counter(len(row.cells) for row in body).most_common(1)[0][0]
    header = [row.cells for row in rows if len(row.cells) > width / 2 or row is rows[-1]]
    if len(header) == 1 and len(header[0]) == width - 1 and any(row.cells[-1] for row in body):
        is_label = holds(body[0].cells[0]) in (Holds.DATE, Holds.WHOLE)
        if is_label and headers.word(header[0][0]) not in (*headers.DATES, *headers.COUNTERS):
            header = [["", *header[0]]]  # R writes no cell above its row names.
    full = max(
        (len(row) for row in header[-2:] if len(row) <= width or any(row[width:])), default=0
    )
    if full < width and any(any(row.cells[full:]) for row in body) and full:
        width = full  # So that the first row with too many cells is reported.
    return [(row + [""] * max(width, full))[: max(width, full)] for row in header]


def _column(header: Sequence[str], cells: list[str]) -> _Column:
    counts = Counter(looks := list(map(holds, cells)))
    filled = [cell for cell, look in zip(cells, looks, strict=True) if look is not Holds.GAP]
    usual = max((Holds.NUMBER, Holds.WHOLE, Holds.DATE, Holds.TEXT), key=counts.__getitem__)
    if counts[Holds.NUMBER] and usual is not Holds.DATE:
        usual = Holds.NUMBER
    words = {headers.word(cell) for cell in header if cell}
    return _Column(header, words or {""}, filled, usual if filled else Holds.GAP)


def _date_columns(columns: list[_Column]) -> list[int]:
    """The columns that label the rows: dates if any, else numbers that stand for them."""
    spelt = [j for j, column in enumerate(columns) if column.looks is Holds.DATE]
    for name in headers.DATES:
        named = [j for j, column in enumerate(columns) if name in column.words]
        if set(named) & set(spelt):
            return sorted(spelt, key=lambda j: j not in named and len(named) == 1 and j > 0)
        named = [j for j in named if _could_label(columns[j], name)]
        if named and not spelt:
            return named
    if spelt:
        return spelt
    for j, column in enumerate(columns[:3]):
        is_long = column.looks is Holds.WHOLE and len(column.cells[0]) == 8
        if is_long and counts_days(column.cells):
            return [j]
    first = columns[0]
    if first.looks is not Holds.WHOLE or len(columns) == 1:
        return []
    steps = {int(b) - int(a) for a, b in pairwise(filter(str.isdecimal, first.cells))}
    is_rising_date = min(steps, default=0) * max(steps, default=0) > 0 and counts_days(first.cells)
    return [0] if steps == {1} or is_rising_date or (first.header and _is_counter(first)) else []


def _could_label(column: _Column, name: str) -> bool:
    """DAY and TIME are tickers too, so fractions label rows only as a spreadsheet's day numbers."""
    if column.looks is Holds.NUMBER:
        return name not in ("day", "month", "year") and counts_days(column.cells)
    return column.looks is Holds.WHOLE


def _is_clock(column: _Column) -> bool:
    pattern = r"\d\d?:\d\d.*" + (r"|\d{6}" if "time" in column.words else "")
    return bool(column.cells) and all(re.fullmatch(pattern, cell) for cell in column.cells)


def _is_counter(column: _Column) -> bool:
    is_named_so = column.words <= {*headers.COUNTERS, *headers.DATES}
    return bool(column.header) and is_named_so and column.looks is Holds.WHOLE


def _ticker_column(columns: list[_Column], candidates: list[int]) -> int | None:
    for name in headers.TICKERS:
        for j in candidates:
            if name in columns[j].words and columns[j].looks is not Holds.NUMBER:
                return j
    return None


def _name_by_position(sheet: Sheet, width: int, numbers: list[int], field: str | None) -> Names:
    if field not in (None, headers.EVERY_COLUMN):
        raise sheet.error(f"has no header to find the field {field!r} in. Add one.")
    sheet.notices.append("Found no header, so named the assets by file or position.")
    assets = {j: str(n) if len(numbers) > 1 else sheet.stem for n, j in enumerate(numbers)}
    return Names([""] * width, assets, field)


def _decimal_mark(sheet: Sheet, body: list[Row], numbers: list[int]) -> str:
    lines = {row.cells[j]: row.line for row in body[::-1] for j in numbers if j < len(row.cells)}
    marks = decimal_marks(lines)
    if len(marks) == 1:
        return next(iter(marks))
    usual = "," if sheet.separator == ";" else "."
    if marks:
        return usual  # The first cell with the other mark will be reported.
    doubtful = ".," if sheet.separator == ";" else ","
    for cell, line in lines.items():
        if holds(cell) in NUMERIC and any(mark in cell for mark in doubtful):
            raise sheet.fault(
                line,
                f"has {quoted(cell)}, whose mark may set off decimals or thousands. Give "
                "decimal= (--decimal) as '.' or ','.",
            )
    return usual
