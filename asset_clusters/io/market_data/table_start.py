"""Where the table of a sheet starts: its header, under any titles, and its first records."""

import re
from collections import Counter
from itertools import islice

from asset_clusters.data.date_spellings import read_dates
from asset_clusters.io.market_data.cells import NUMERIC, CellType, cell_type, cell_types, quoted
from asset_clusters.io.market_data.dates import are_dates
from asset_clusters.io.market_data.fields import DATES, Role, role
from asset_clusters.io.market_data.sheets import Row, Sheet, to_text

_SAMPLE_ROWS = 30
_SAMPLE_CELLS = 300
_MAX_LEADING_ROWS = 20_000  # Titles, and dates before any asset has a value.
_MAX_HEADER_ROWS = 8
_PACKED_DATE = re.compile(r"(18|19|20)\d\d(0[1-9]|1[0-2])([0-3]\d)?")


def find_table_start(sheet: Sheet) -> tuple[Sheet, list[list[str]], list[Row]]:
    """The sheet, turned over if its dates run across, its header and a sample of its records.

    The sample starts with the first record. All rows are cut or padded to one width.
    """
    above, sample = _split(sheet)
    if above and _is_transposed(above[-1], sample):
        sheet = _transpose(sheet, above[-1])
        above, sample = _split(sheet)
    width = Counter(len(row.cells) for row in sample).most_common(1)[0][0]
    header = [row.cells for row in _header_rows(above, width)]
    if len(header) == 1 and _lacks_corner(header[0], sample):
        header = [["", *header[0]]]
    padding = [""] * max(map(len, header[-2:]), default=width)
    sample = [Row(line, (cells + padding)[: len(padding)]) for line, cells in sample]
    return sheet, [(row + padding)[: len(padding)] for row in header], sample


def _n_filled(row: Row) -> int:
    return len(row.cells) - row.cells.count("")


def _split(sheet: Sheet) -> tuple[list[Row], list[Row]]:
    """The rows above the first record, and the first records that hold numbers."""
    rows, types, numeric, n_keyed = [], [], [], 0
    for position, row in enumerate(islice(sheet.rows(), _MAX_LEADING_ROWS)):
        row_types = cell_types(row.cells)
        if not NUMERIC.isdisjoint(row_types):
            numeric.append(position)
        elif CellType.TEXT in row_types and CellType.DATE not in row_types and n_keyed > 1:
            break  # Another table may follow, with other columns.
        n_keyed += row_types[0] in (*NUMERIC, CellType.DATE)
        rows.append(row)
        types.append(row_types)
        if len(numeric) >= max(5, min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(row_types))):
            break
    if not rows:
        raise sheet.no_numbers("is empty. Export it again.")
    start = _first_record(rows, types, numeric) if numeric else len(rows)
    if start == len(rows):
        raise sheet.no_numbers(
            f"has no rows of numbers; it starts with {quoted(sheet.separator.join(rows[0].cells))}."
            " Give a table of prices or returns, with encoding= (--encoding) if it is not UTF-8."
        )
    return rows[:start], [rows[start], *(rows[i] for i in numeric if i > start)]


def _first_record(rows: list[Row], types: list[list[CellType]], numeric: list[int]) -> int:
    """The position of the first record, given those of the rows that hold numbers."""
    # Titles and export details fill few cells, and a header fills most.
    fullest = max(map(_n_filled, rows))
    top = next(i for i, row in enumerate(rows) if 2 * _n_filled(row) > fullest)
    dated = Counter(types[i].index(CellType.DATE) for i in numeric if CellType.DATE in types[i])
    column, n_dated = [*dated.most_common(1), (0, 0)][0]
    if n_dated > 2 or 3 * n_dated >= len(numeric):
        is_dated = [row[column : column + 1] == [CellType.DATE] for row in types]

        def is_mistyped(i: int) -> bool:
            key = "".join(rows[i].cells[column : column + 1])
            return CellType.NUMBER in types[i] or (i in numeric and key[:1].isdigit())

        starts = (i for i in numeric if is_dated[i] and (i >= top or all(is_dated[i : i + 2])))
        start = next(starts, numeric[-1])
        # The first records may have only gaps, or a mistyped date.
        while start and (is_dated[start - 1] or (start - 1 > top and is_mistyped(start - 1))):
            start -= 1
        return start
    start = next((i for i in numeric if i >= top), numeric[0])
    # Tickers such as 7203 make a header look like a record.
    is_titled = any(role(cell) in DATES for cell in rows[start].cells)
    is_unlike_next = start == top and types[start] not in types[start + 1 : start + 2]
    return start + (CellType.NUMBER not in types[start] and (is_titled or is_unlike_next))


def _is_transposed(header: Row, sample: list[Row]) -> bool:
    """Whether the header holds dates and the records do not. Dec10 may well be an asset."""
    if CellType.DATE in cell_types(first := sample[0].cells):
        return False
    labels = [c for c in header.cells[1:] if cell_type(c) not in (CellType.TEXT, CellType.GAP)]
    if 2 * len(labels) <= _n_filled(header):
        return False
    is_spelt = any(read_dates(labels[:1]).values())
    if any(cell_type(row.cells[0]) is CellType.TEXT for row in sample):
        return is_spelt or are_dates(labels)
    is_dated = any(map(_PACKED_DATE.fullmatch, first[:2])) or Role.DATE in map(role, header.cells)
    is_ticker = cell_type(first[0]) is not CellType.NUMBER
    return is_spelt and is_ticker and (labels[0][0].isdigit() or not is_dated)


def _transpose(sheet: Sheet, header: Row) -> Sheet:
    width, rows = len(header.cells), []
    for row in sheet.rows(header.line):
        if len(row.cells) == width:
            rows.append(row.cells)
        elif _n_filled(row) > 1:
            raise sheet.error(f"has {len(row.cells)} cells, not {width}. Correct it.", row.line)
    notices = [*sheet.notices, "The dates run across, so each row is an asset."]
    return Sheet(sheet.path, to_text(zip(*rows, strict=True)), unit="column", notices=notices)


def _header_rows(above: list[Row], width: int) -> list[Row]:
    """The rows over the records, up to a short one, or to a sparse one over an empty line."""
    rows = above[-1:]
    for row in reversed(above[-_MAX_HEADER_ROWS:-1]):
        is_apart = row.line + 1 < rows[0].line
        if 2 * (_n_filled(row) if is_apart else len(row.cells)) <= width:
            break
        rows.insert(0, row)
    # A lone title is no header.
    return rows if any(any(row.cells[1:]) for row in rows) or width == 1 else []


def _lacks_corner(header: list[str], sample: list[Row]) -> bool:
    """R writes no cell above its row names."""
    is_short = all(len(row.cells) == len(header) + 1 for row in sample)
    has_corner = not header[0] or role(header[0]) in (*DATES, Role.COUNTER)
    has_names = cell_type(sample[0].cells[0]) is not CellType.NUMBER
    return is_short and has_names and not has_corner and any(row.cells[-1] for row in sample)
