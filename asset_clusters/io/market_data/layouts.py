"""What each column of a table is for."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import chain, compress, pairwise
from typing import NamedTuple

from asset_clusters.core.errors import listing
from asset_clusters.io.market_data.cells import CellType, cell_types, decimal_marks, quoted
from asset_clusters.io.market_data.dates import are_dates
from asset_clusters.io.market_data.fields import DATES, FIELDS, IDS, Role, rank, role, word
from asset_clusters.io.market_data.headers import name_columns
from asset_clusters.io.market_data.sheets import Request, Row, Sheet
from asset_clusters.io.market_data.table_start import find_table_start

NEEDS_DATES = "A table needs plain numbers beside dates such as 2024-03-06, or row numbers."

_MAX_FIELDS = 30  # Among more columns than this, ID and Volume are taken for assets.
_USUAL_GAPS = {"", "-", ".", "NA", "N/A", "n/a", "#N/A", "#N/A N/A", "null", "NULL", "None"}
_CRSP_GAPS = set("ABCDE")
_ROW_LABELS = {*DATES, Role.COUNTER}
_Types = tuple[CellType, ...]


class Layout(NamedTuple):
    """The roles of a table's columns, by position.

    `dates` has several columns if the assets bring their own, and `clock` has the time of day, if
    any. `texts` may hold the tickers of a long table, and the header says so if `has_ids`.
    `assets` names each of the request's columns of numbers, with None for the name of the file,
    and `field` is what they hold, if the header tells.
    """

    sheet: Sheet
    request: Request
    header: list[list[str]]
    dates: list[int]
    clock: list[int]
    texts: list[int]
    has_ids: bool
    titles: list[str]
    assets: dict[int, str | None]
    field: str | None

    def title(self, column: int) -> str:
        """A column as a message names it."""
        name = (len(self.assets) > 1 and self.assets.get(column)) or self.titles[column]
        return f"column {quoted(name) if name else column + 1}"


class _Column:
    """The names in a column's header, and its first few cells with the type of each."""

    def __init__(self, names: Sequence[str], sample: Sequence[str], types: _Types) -> None:
        self.names, self.sample, self.types, self.type = names, sample, types, _column_type(types)
        self.words = set(map(word, names))
        self.roles = set(map(role, filter(None, self.words)))
        is_unnamed = bool(names) and self.roles <= _ROW_LABELS
        self.is_counter = is_unnamed and (self.type is CellType.WHOLE or self.steps() == {1})

    @property
    def rank(self) -> int:
        return min(map(rank, self.names), default=0)

    @cached_property
    def cells(self) -> list[str]:
        """The distinct cells, apart from the gaps."""
        types = dict(zip(self.sample, self.types, strict=True))
        return [cell for cell in types if types[cell] is not CellType.GAP]

    def steps(self) -> set[float]:
        numbers = [float(cell) for cell in self.cells if re.fullmatch(r"\d{1,20}(\.\d+)?", cell)]
        return {later - earlier for earlier, later in pairwise(numbers)}

    def spells_dates(self, position: int = 0) -> bool:
        """Whether its numbers are dates: by its name, by their 8 digits or by their steady run."""
        is_steady = position == 0 and len({step > 0 for step in self.steps()}) == 1
        is_packed = position < 3 and set(map(len, self.cells)) == {8}
        return (self.is_counter or is_packed or is_steady) and are_dates(self.cells)

    def is_clock(self) -> bool:
        if self.type is CellType.NUMBER or not self.cells:
            return False
        pattern = r"\d\d?:\d\d.*" + (r"|\d{6}" if "time" in self.words else "")
        return all(re.fullmatch(pattern, cell) for cell in self.cells)


@lru_cache(maxsize=1024)
def _column_type(types: _Types) -> CellType:
    found = [kind for kind in types if kind is not CellType.GAP]
    usual = max(sorted(set(found)), key=found.count, default=CellType.GAP)
    # A stray word among numbers is refused later.
    return CellType.NUMBER if usual is not CellType.DATE and CellType.NUMBER in found else usual


def find_layout(sheet: Sheet, field: str | None, decimal: str | None, is_alone: bool) -> Layout:
    """Work out the layout from the first rows. `is_alone` is false for one file of several."""
    sheet, header, sample = find_table_start(sheet)
    texts_by_row = [row.cells for row in sample]
    types_by_row = list(map(cell_types, texts_by_row))
    names = zip(*header, strict=True) if header else [()] * len(sample[0].cells)
    by_column = (zip(*rows, strict=True) for rows in (texts_by_row, types_by_row))
    columns = list(map(_Column, names, *by_column, strict=True))
    is_narrow, dates = len(columns) <= _MAX_FIELDS, _date_columns(columns)
    rest = {j: column for j, column in enumerate(columns) if j not in dates}
    clock = [j for j in rest if dates and rest[j].is_clock()][:1]
    # Tickers may look like 7203 or NA.
    id_types = {CellType.TEXT, CellType.WHOLE, CellType.GAP} if is_narrow else {CellType.TEXT}
    ids = [j for j in rest if Role.TICKER in rest[j].roles and rest[j].type in id_types]
    if not is_alone:  # One vendor puts the currency's number under Name in every file.
        ids = [j for j in ids if rest[j].type is CellType.TEXT or "name" not in rest[j].words]
    ids += [j for j in rest if Role.PERMANENT_ID in rest[j].roles and j not in ids]
    others = [j for j in rest if j not in (*clock, *ids) and not rest[j].is_counter]
    texts = [j for j in others if rest[j].type is CellType.TEXT]
    numbers = [j for j in others if rest[j].type is not CellType.TEXT]
    _refuse_split_records(sheet, columns, [rest[j] for j in texts if len(numbers) == 1])
    if (unread := [j for j in dates[:1] if columns[j].type is CellType.TEXT]) or not numbers:
        line, cells = sample[0]
        j = [*unread, *(j for j in texts if re.search(r"\d", cells[j])), len(cells) - 1][0]
        raise sheet.error(f"has {quoted(cells[j])} in column {j + 1}. {NEEDS_DATES}", line)
    dates = dates[:1] if ids else _dates_in_use(sheet, columns, dates, numbers)
    texts = sorted(ids, key=lambda j: columns[j].rank) or texts

    sure_fields = {Role.ADJUSTED_CLOSE, Role.CLOSE}
    if ids or is_narrow:
        sure_fields |= {Role.SIZE, Role.RAW_PRICE}
        # Tickers or the names of the files may name the assets.
        if (dates and texts) or not is_alone:
            sure_fields |= {Role.PRICE, Role.RETURN}
    rows = header or [[""] * len(columns)]
    if not header:
        sheet.notices.append("Found no header, so named the assets by file or position.")
        field = field or ("0" if len(numbers) == 1 else None)
        for position, j in enumerate(numbers):
            rows[0][j] = str(position)
    titles, assets, field = name_columns(sheet, rows, numbers, dates, field, sure_fields)

    is_gap = map(CellType.GAP.__eq__, chain(*types_by_row))
    gaps = _USUAL_GAPS.union(compress(chain(*texts_by_row), is_gap))
    gaps |= _CRSP_GAPS if ids and role(field or "") is Role.RETURN else set()
    labels, decimal = [*dates, *clock, *texts], decimal or _decimal_mark(sheet, sample, numbers)
    request = Request(sample[0].line, len(columns), labels, list(assets), decimal, list(gaps))
    return Layout(sheet, request, header, dates, clock, texts, bool(ids), titles, assets, field)


def _date_columns(columns: list[_Column]) -> list[int]:
    """The columns that may label the rows: by name, else by spelling, else by their numbers."""
    spelt = [j for j, column in enumerate(columns) if column.type is CellType.DATE]
    named = {
        j: c.rank
        for j, c in enumerate(columns)
        if (Role.DATE in c.roles and c.cells)
        or (Role.PERIOD in c.roles and (j in spelt if spelt else c.is_counter or c.spells_dates()))
    }
    best = [j for j in named if named[j] == min(named.values())]
    wholes = {j: c for j, c in enumerate(columns) if c.type is CellType.WHOLE or c.is_counter}
    dated = [j for j, c in wholes.items() if not c.roles & IDS and c.spells_dates(position=j)]
    counting = [j for j, c in wholes.items() if c.is_counter or (j == 0 and c.steps() == {1})]
    return best + [j for j in spelt if j not in best] or (dated or counting)[:1]


def _refuse_split_records(sheet: Sheet, columns: list[_Column], texts: list[_Column]) -> None:
    """Refuse a date that is spread over columns, and fields that are spread over rows."""
    words = {name for c in columns if c.type is not CellType.NUMBER for name in c.words}
    has_dates = any(c.type is CellType.DATE or Role.DATE in c.roles for c in columns)
    if {"year", "month"} <= words and not has_dates:
        raise sheet.error(
            "has the year and the month in separate columns. Put whole dates, such as 2024-03-06 "
            "or 2024-03, in one column headed date."
        )
    for names in (column.cells for column in texts):
        if len(names) > 1 and set(map(role, names)) <= FIELDS:
            raise sheet.error(
                f"has a row for each of the fields {listing(names)}. Keep the rows of one field, "
                "or give each field its own column."
            )


def _dates_in_use(
    sheet: Sheet, columns: list[_Column], dates: list[int], numbers: list[int]
) -> list[int]:
    """All the columns of dates if they alternate with values, else the likeliest."""
    filled = [j for j in numbers if columns[j].cells] if len(dates) > 1 else []
    if not any(min(dates) < j < max(dates) for j in filled):
        return dates[:1]
    if filled[0] < min(dates):
        raise sheet.error("has a column of dates for each asset. Put each left of its values.")
    return sorted(dates) if numbers[-1] > max(dates) else dates[:1]


def _decimal_mark(sheet: Sheet, sample: list[Row], numbers: list[int]) -> str:
    """The mark that the numbers show, else the one that goes with the separator."""
    lines = {row.cells[j]: row.line for row in sample for j in numbers}
    usual = "," if sheet.separator == ";" else "."
    if marks := decimal_marks(lines):
        return marks.pop() if len(marks) == 1 else usual  # The other mark will be refused.
    for cell, kind in zip(lines, cell_types(lines), strict=True):
        if kind is CellType.NUMBER and ("," in cell or ("." in cell and usual == ",")):
            if sheet.separator == ",":
                sheet.notices.append("Read commas in numbers as setting off thousands.")
                break
            raise sheet.error(
                f"has {quoted(cell)}, whose mark may set off decimals or thousands. Give "
                "decimal= (--decimal) one of '.', ','.",
                lines[cell],
            )
    return usual
