"""A file with a row for each asset, such as a list of sectors or a book's weights."""

import math
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from asset_clusters.core.errors import InputError, listing
from asset_clusters.core.text import counted, printable
from asset_clusters.io.market_data.cells import (
    NUMERIC,
    CellType,
    cell_type,
    decimal_marks,
    plain,
    quoted,
    to_number,
)
from asset_clusters.io.market_data.files import open_sheets
from asset_clusters.io.market_data.sheets import Row, Sheet

_GROUP_HEADER = re.compile(r"group|cluster|(gics[ _]?)?sector")


class AssetList(NamedTuple):
    """The rows of a file, of equal width, and which of them name one of the given assets."""

    sheet: Sheet
    rows: list[Row]
    asset_column: int
    asset_of_row: list[Hashable]

    @property
    def other_columns(self) -> list[int]:
        """The columns, but that of the assets, in which one of the given assets has a value."""
        columns = enumerate(zip(*(row.cells for _, row in self.records()), strict=True))
        return [
            j for j, cells in columns if j != self.asset_column and not all(map(_is_gap, cells))
        ]

    def records(self) -> list[tuple[Hashable, Row]]:
        """Each row that names one of the given assets, after that asset."""
        pairs = zip(self.asset_of_row, self.rows, strict=True)
        return [(asset, row) for asset, row in pairs if asset is not None]

    def title(self, column: int) -> str:
        """A column's header, or else its number. A title above the header fills fewer cells."""
        above = [row.cells for row in self.rows if row.line < self.records()[0][1].line]
        others = self.other_columns
        header = max(above, key=lambda cells: sum(bool(cells[j]) for j in others), default=None)
        return (header and header[column]) or str(column + 1)


def read_groups_file(
    path: Path, assets: Sequence[Hashable], column: str | None, encoding: str | None
) -> tuple[dict[Hashable, str | None], list[str]]:
    """The group of each of `assets` that the file lists, and a notice of the column that was read.

    Without `column`, it is the one with a usual header, such as "GICS Sector". Failing that, it is
    the first whose values form groups, so that a company's name is passed over.

    Raises:
        InputError: If the file lists none of the assets, has no such column, or gives an asset
            two groups.
    """
    table = read_asset_list(path, assets, encoding)
    titles = {j: table.title(j) for j in table.other_columns}
    if column is None:
        fitting = [j for j in titles if _GROUP_HEADER.fullmatch(_key(titles[j]))]
        fitting += [j for j in titles if len(titles) == 1 or _forms_groups(table, j)]
    else:
        fitting = [j for j in titles if _key(column) in (_key(titles[j]), str(j + 1))]
    if not fitting:
        wanted = "of groups" if column is None else repr(column)
        choices = listing(titles.values(), most=30)
        raise table.sheet.error(f"has no column {wanted}. Give --group-column one of {choices}.")
    groups: dict[Hashable, str | None] = {}
    spellings: dict[str, str] = {}
    for asset, row in table.records():
        cell = row.cells[fitting[0]]
        group = None if _is_gap(cell) else spellings.setdefault(_key(cell), cell)
        if (earlier := groups.get(asset)) and group and earlier != group:
            raise table.sheet.error(
                f"puts {asset!r} in {group!r}, but it is already in {earlier!r}. Keep one.",
                row.line,
            )
        groups[asset] = group or earlier
    notice = f"Read the groups from column {titles[fitting[0]]!r} of {printable(path.name)}"
    return groups, [notice + ("; --group-column picks another." if len(titles) > 1 else ".")]


def read_book_file(
    path: Path, assets: Sequence[Hashable], encoding: str | None
) -> tuple[dict[Hashable, float], list[str]]:
    """The weight of each of `assets` that the file lists, and notices of how it was read.

    Rows of the same asset add up, as lots do. Other rows, such as cash, are named in a notice.

    Raises:
        InputError: If the file lists none of the assets, the column of weights is in doubt, or a
            weight is not a number.
    """
    table = read_asset_list(path, assets, encoding)
    numeric = {
        j: table.title(j)
        for j in table.other_columns
        if any(cell_type(cell) in NUMERIC for _, cell in _cells(table, j))
    }
    fitting = [j for j in numeric if "weight" in _key(numeric[j])] or [*numeric]
    if len(fitting) != 1:
        raise table.sheet.error(
            f"has {counted(len(fitting), 'column')} that could hold the weights. Keep one column "
            "of numbers, or name one alone 'weight'."
        )
    column, book = fitting[0], dict.fromkeys((asset for asset, _ in table.records()), 0.0)
    cells = [row.cells[column] for row in table.rows]
    marks = decimal_marks(cells)
    # Without proof either way, a comma is the decimal mark wherever semicolons part the cells.
    decimal = "," if marks == {","} or (not marks and table.sheet.separator == ";") else "."
    for asset, row in table.records():
        weight = math.nan
        with suppress(ValueError):
            weight = to_number(row.cells[column], decimal)
        if not math.isfinite(weight):
            problem = f"has {quoted(row.cells[column])} as the weight of {asset!r}"
            raise table.sheet.error(f"{problem}. Give a number, or 0 for no position.", row.line)
        book[asset] += weight
    notices = [f"Read the book from column {numeric[column]!r} of {printable(path.name)}."]
    if others := [
        row.cells[table.asset_column]
        for asset, row, cell in zip(table.asset_of_row, table.rows, cells, strict=True)
        if asset is None and cell_type(cell) in NUMERIC
    ]:
        names = listing(others, most=len(others))
        notices.append(f"The book's risk leaves out {names}, for lack of usable returns.")
    return book, notices


def read_asset_list(path: Path, assets: Sequence[Hashable], encoding: str | None) -> AssetList:
    """Open a file, and find the column, or else the row, that names the most of `assets`."""
    sheet, *others = open_sheets([path], encoding, None)
    if others:
        raise InputError(f"{printable(path)} holds several files. Give the one that lists assets.")
    found = list(sheet.rows())
    by_name = {_key(str(asset)): asset for asset in assets} | {str(a): a for a in assets}
    columns = [[*cells] for cells in zip_longest(*(row.cells for row in found), fillvalue="")]
    rows = [Row(row.line, cells) for row, *cells in zip(found, *columns, strict=True)]

    def named(cells: list[str]) -> list[Hashable]:
        return [by_name.get(cell, by_name.get(_key(cell))) for cell in cells]

    def n_named(cells: list[str]) -> int:
        return len(set(named(cells)) - {None})

    most = max(map(n_named, columns), default=0)
    if len(rows) < len(columns) and any(n_named(row.cells) > most for row in rows):
        rows, columns = [Row(*pair) for pair in enumerate(columns, 1)], [r.cells for r in rows]
        sheet = Sheet(sheet.path, b"", sheet.separator, unit="column")
    if most == 0:
        raise sheet.error(
            f"names none of the assets, such as {listing(assets[:3])}. Give a row for each asset, "
            "with its name spelt as in the returns."
        )
    position = max(range(len(columns)), key=lambda j: n_named(columns[j]))
    table = AssetList(sheet, rows, position, named(columns[position]))
    if not table.other_columns:
        raise sheet.error("has nothing beside the assets' names. Add a second column.")
    return table


def _forms_groups(table: AssetList, column: int) -> bool:
    """Whether a column has several values, and most of its assets share theirs with another."""
    cells = [cell for cell in dict(_cells(table, column)).values() if not _is_gap(cell)]
    sizes = Counter(map(_key, cells))
    return len(sizes) > 1 and sum(size == 1 for size in sizes.values()) < len(cells) / 2


def _cells(table: AssetList, column: int) -> list[tuple[Hashable, str]]:
    return [(asset, row.cells[column]) for asset, row in table.records()]


def _is_gap(cell: str) -> bool:
    # As the name of a region, NA is North America.
    return cell != "NA" and cell_type(cell) == CellType.GAP


def _key(cell: str) -> str:
    """A name without what a spreadsheet or a typist changes: case, spaces and leading zeros."""
    text = " ".join(plain(cell).lstrip("'").casefold().split())
    return (text.lstrip("0") or "0") if text.isdecimal() else text
