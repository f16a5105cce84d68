"""What each column of a table is for."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np

from asset_clusters.core.errors import listing
from asset_clusters.io.market_data import headers
from asset_clusters.io.market_data.cells import Holds, decimal_marks, holds, looks, quoted
from asset_clusters.io.market_data.dates import counts_days
from asset_clusters.io.market_data.heads import Head, find_head
from asset_clusters.io.market_data.sheets import Sheet

_MAX_LONG_COLUMNS = 30
_COUNTER_NAMES = {*headers.COUNTERS, *headers.DATES}
_USUAL_GAPS = {"", "-", ".", "NA", "N/A", "n/a", "#N/A", "#N/A N/A", "null", "NULL", "None"}


@attrs.frozen(kw_only=True)
class Layout:
    """The roles of a table's columns, by position.

    `dates` has several columns if the assets bring their own, and `clock` has the time of day, if
    any. `texts` may hold the tickers of a long table, and the header says so if `has_tickers`.
    `assets` names each column of values, and `field` is what they hold, if the header tells.
    `gaps` has the spellings of a gap that are worth telling the parser.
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
    gaps: list[str]

    def title(self, column: int) -> str:
        """A column as a message names it."""
        name = (len(self.assets) > 1 and self.assets.get(column)) or self.titles[column]
        return f"column {quoted(name) if name else column + 1}"


class _Column(NamedTuple):
    """The words in a column's header, its first few cells, apart from gaps, and how they look."""

    words: set[str]
    cells: list[str]
    gaps: list[str]
    looks: Holds

    @property
    def is_counter(self) -> bool:
        """Whether it holds whole numbers under a name that no asset has."""
        return self.looks is Holds.WHOLE and bool(self.words) and self.words <= _COUNTER_NAMES


def find_layout(sheet: Sheet, field: str | None, decimal: str | None) -> Layout:
    """Work out the layout from the first rows."""
    head = sheet, header, sample = find_head(sheet)
    columns = [
        _column(cells[: len(header)], cells[len(header) :])
        for cells in zip(*header, *(row.cells for row in sample), strict=True)
    ]
    _refuse_split_dates(sheet, columns)
    dates = _date_columns(columns)
    rest = [j for j in range(len(columns)) if j not in dates]
    clock = [j for j in rest if dates and _is_clock(columns[j])][:1]
    tickers = _ticker_columns(columns, rest)[:1] if dates else []
    rest = [j for j in rest if j not in (*clock, *tickers) and not columns[j].is_counter]
    texts = [j for j in rest if columns[j].looks is Holds.TEXT]
    numbers = [j for j in rest if columns[j].looks is not Holds.TEXT]
    _refuse_stacked_fields(sheet, [columns[j] for j in texts], len(numbers))
    _require_table(head, columns, dates, [] if tickers else texts, numbers)
    dates = dates[:1] if tickers else _dates_in_use(head, columns, dates, numbers)
    if header:
        names = headers.name_columns(sheet, header, numbers, dates, field)
    else:
        names = headers.name_by_position(sheet, len(columns), numbers, field)
    return Layout(
        sheet=sheet,
        first_line=sample[0].line,
        header=header,
        titles=names.titles,
        dates=dates,
        clock=clock,
        texts=tickers or texts,
        has_tickers=bool(tickers),
        assets=names.assets,
        field=names.field,
        decimal=decimal or _decimal_mark(head, numbers),
        gaps=[*_USUAL_GAPS.union(*(column.gaps for column in columns))],
    )


def _column(names: Sequence[str], sample: Sequence[str]) -> _Column:
    cells = list(dict.fromkeys(sample))
    kinds, gaps = looks(cells), []
    usual = max((Holds.NUMBER, Holds.WHOLE, Holds.DATE, Holds.TEXT), key=kinds.count)
    if usual is not Holds.DATE and Holds.NUMBER in kinds:
        usual = Holds.NUMBER
    if Holds.GAP in kinds:
        gaps = [cell for cell, kind in zip(cells, kinds, strict=True) if kind is Holds.GAP]
        cells = [cell for cell in cells if cell not in gaps]
    return _Column(set(map(headers.word, names)), cells, gaps, usual if cells else Holds.GAP)


def _refuse_split_dates(sheet: Sheet, columns: list[_Column]) -> None:
    words = {
        word for column in columns if column.looks is not Holds.NUMBER for word in column.words
    }
    if {"year", "month"} <= words and not any(
        column.looks is Holds.DATE or column.words & {*headers.SURE_DATES} for column in columns
    ):
        raise sheet.error(
            "has the year and the month in separate columns. Put whole dates, such as 2024-03-06 "
            "or 2024-03, in one column headed date."
        )


def _date_columns(columns: list[_Column]) -> list[int]:
    """The columns that may label the rows, the likeliest first."""
    spelt = [j for j, column in enumerate(columns) if column.looks is Holds.DATE]
    for name in headers.DATES:
        named = [j for j, column in enumerate(columns) if name in column.words and column.cells]
        if name not in headers.SURE_DATES:  # DAY is a ticker too.
            named = [j for j in named if j in spelt or (not spelt and _is_numbered(columns[j]))]
        if named:
            return named + [j for j in spelt if j not in named]
    if spelt:
        return spelt
    wholes = [j for j, column in enumerate(columns) if column.looks is Holds.WHOLE]
    for j in wholes:
        column = columns[j]
        is_likely = column.is_counter or (j < 3 and len(column.cells[0]) == 8)
        if (is_likely or (j == 0 and _is_steady(column))) and counts_days(column.cells):
            return [j]
    if wholes[:1] == [0] and len(columns) > 1 and set(_steps(columns[0])) == {1}:
        return [0]
    return [j for j in wholes if columns[j].is_counter][:1]


def _refuse_stacked_fields(sheet: Sheet, texts: list[_Column], n_numbers: int) -> None:
    for column in texts if n_numbers == 1 else ():
        if len(column.cells) > 1 and {*map(headers.word, column.cells)} <= headers.FIELDS:
            raise sheet.error(
                f"has a row for each of the fields {listing(column.cells)}. Keep the rows of one "
                "field, or give each field its own column."
            )


def _is_numbered(column: _Column) -> bool:
    return column.looks is Holds.WHOLE or (_is_steady(column) and counts_days(column.cells))


def _steps(column: _Column) -> list[float]:
    numbers = [float(cell) for cell in column.cells if re.fullmatch(r"\d{1,20}(\.\d+)?", cell)]
    return list(np.diff(numbers))


def _is_steady(column: _Column) -> bool:
    """Whether the numbers keep to one direction."""
    return set(np.sign(_steps(column))) in ({1}, {-1})


def _is_clock(column: _Column) -> bool:
    pattern = r"\d\d?:\d\d.*" + (r"|\d{6}" if "time" in column.words else "")
    return bool(column.cells) and all(re.fullmatch(pattern, cell) for cell in column.cells)


def _ticker_columns(columns: list[_Column], candidates: list[int]) -> list[int]:
    """Tickers may look like 7203 or NA, but in a wide table ID and TIC are assets."""
    looks = [Holds.TEXT] + [Holds.WHOLE, Holds.GAP] * (len(columns) <= _MAX_LONG_COLUMNS)
    candidates = [j for j in candidates if columns[j].looks in looks]
    return [j for name in headers.TICKERS for j in candidates if name in columns[j].words]


def _require_table(
    head: Head, columns: list[_Column], dates: list[int], texts: list[int], numbers: list[int]
) -> None:
    """Refuse text where there should be dates or numbers."""
    line, cells = head.sample[0]
    key = columns[dates[0]] if dates else None
    if key and key.looks is Holds.TEXT:
        texts = dates
    elif key and (key.looks is Holds.DATE or counts_days(key.cells)):
        texts = texts if not numbers else []
    if texts or not numbers:
        culprit = next((j for j in texts if re.search(r"\d", cells[j])), [*texts, -1][0])
        raise head.sheet.fault(
            line,
            f"has {quoted(cells[culprit])} in column {culprit % len(cells) + 1}. A table needs "
            "columns of plain numbers, beside dates such as 2024-03-06 or row numbers.",
        )


def _dates_in_use(
    head: Head, columns: list[_Column], dates: list[int], numbers: list[int]
) -> list[int]:
    """All the columns of dates if they alternate with values, else the likeliest."""
    filled = [j for j in numbers if columns[j].cells]
    if not dates or not any(min(dates) < j < max(dates) for j in filled):
        return dates[:1]
    if filled[0] < min(dates):
        raise head.sheet.error(
            "seems to have a column of dates for each asset. Put each to the left of its values."
        )
    return sorted(dates) if numbers[-1] > max(dates) else dates[:1]


def _decimal_mark(head: Head, numbers: list[int]) -> str:
    sheet = head.sheet
    lines = {row.cells[j]: row.line for row in head.sample for j in numbers}
    marks = decimal_marks(lines)
    if len(marks) == 1:
        return marks.pop()
    usual = "," if sheet.separator == ";" else "."
    if marks:
        return usual  # The first cell with the other mark will be refused.
    for cell, line in lines.items():
        if holds(cell) is Holds.NUMBER and ("," in cell or ("." in cell and usual == ",")):
            if sheet.separator != ",":
                raise sheet.fault(
                    line,
                    f"has {quoted(cell)}, whose mark may set off decimals or thousands. Give "
                    "decimal= (--decimal) as '.' or ','.",
                )
            sheet.notices.append("Read commas in numbers as setting off thousands.")
            break
    return usual
