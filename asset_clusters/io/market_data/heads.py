"""Where the table of a sheet starts: its header, under any titles, and its first records."""

from collections import Counter
from itertools import islice
from typing import NamedTuple

from asset_clusters.io.market_data import headers
from asset_clusters.io.market_data.cells import NUMERIC, Holds, holds, looks, quoted
from asset_clusters.io.market_data.dates import counts_days
from asset_clusters.io.market_data.sheets import EVERY_LINE, Row, Sheet, TextSheet

_SAMPLE_ROWS = 30
_SAMPLE_CELLS = 300
_MAX_LEADING_ROWS = 20_000  # Titles, and dates before any asset has a value.
_MAX_HEADER_ROWS = 8


class Head(NamedTuple):
    """The rows of the header and a sample of records, from the first on, all of one width."""

    sheet: Sheet
    header: list[list[str]]
    sample: list[Row]


def find_head(sheet: Sheet) -> Head:
    """The head of the first table, turned over if its dates run across."""
    above, sample = _split(sheet)
    if above and _is_transposed(above[-1], sample):
        sheet = _transpose(sheet, above[-1])
        above, sample = _split(sheet)
    width = Counter(len(row.cells) for row in sample).most_common(1)[0][0]
    header = [row.cells for row in _header_rows(above, width)]
    if len(header) == 1 and _lacks_corner(header[0], sample):
        header = [["", *header[0]]]
    if header:
        width = max(map(len, header[-2:]))
    padding = [""] * width
    return Head(
        sheet,
        [(row + padding)[:width] for row in header],
        [Row(line, (cells + padding)[:width]) for line, cells in sample],
    )


def _n_filled(row: Row) -> int:
    return len(row.cells) - row.cells.count("")


def _split(sheet: Sheet) -> tuple[list[Row], list[Row]]:
    """The rows above the first record, and the first records that hold numbers."""
    rows, kinds, numeric, n_keyed = [], [], [], 0
    for position, row in enumerate(islice(sheet.rows(), _MAX_LEADING_ROWS)):
        look = looks(row.cells)
        if Holds.NUMBER in look or Holds.WHOLE in look:
            numeric.append(position)
        elif Holds.TEXT in look and Holds.DATE not in look and n_keyed > 1:
            break  # Another table may follow, with other columns.
        n_keyed += look[0] in (*NUMERIC, Holds.DATE)
        rows.append(row)
        kinds.append(look)
        if len(numeric) >= max(5, min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(look))):
            break
    if not rows:
        raise sheet.error("is empty. Export it again.")
    start = _first_record(rows, kinds, numeric) if numeric else len(rows)
    if start == len(rows):
        raise sheet.error(
            f"has no rows of numbers; it starts with {quoted(sheet.separator.join(rows[0].cells))}."
            " Give a table of prices or returns, with encoding= (--encoding) if it is not UTF-8."
        )
    return rows[:start], [rows[start], *(rows[i] for i in numeric if i > start)]


def _first_record(rows: list[Row], kinds: list[list[Holds]], numeric: list[int]) -> int:
    # Titles and export details fill few cells, and a header fills most.
    fullest = max(map(_n_filled, rows))
    top = next(i for i, row in enumerate(rows) if 2 * _n_filled(row) > fullest)
    date_columns = Counter(kinds[i].index(Holds.DATE) for i in numeric if Holds.DATE in kinds[i])
    column, n_dated = [*date_columns.most_common(1), (0, 0)][0]
    if n_dated > 2 or 3 * n_dated >= len(numeric):
        is_dated = [row[column : column + 1] == [Holds.DATE] for row in kinds]

        def is_mistyped(i: int) -> bool:
            key = "".join(rows[i].cells[column : column + 1])
            return Holds.NUMBER in kinds[i] or (i in numeric and key[:1].isdigit())

        starts = (i for i in numeric if is_dated[i] and (i >= top or all(is_dated[i : i + 2])))
        start = next(starts, numeric[-1])
        # The first records may have only gaps, or a mistyped date.
        while start and (is_dated[start - 1] or (start - 1 > top and is_mistyped(start - 1))):
            start -= 1
        return start
    start = next((i for i in numeric if i >= top), numeric[0])
    # Tickers such as 7203 make a header look like a record.
    is_titled = any(headers.word(cell) in headers.DATES for cell in rows[start].cells)
    is_unlike_next = start == top and kinds[start] not in kinds[start + 1 : start + 2]
    return start + (Holds.NUMBER not in kinds[start] and (is_titled or is_unlike_next))


def _is_transposed(header: Row, sample: list[Row]) -> bool:
    labels = [cell for cell in header.cells[1:] if holds(cell) not in (Holds.TEXT, Holds.GAP)]
    if 2 * len(labels) <= _n_filled(header) or Holds.DATE in looks(sample[0].cells):
        return False
    is_named = any(holds(row.cells[0]) is Holds.TEXT for row in sample)
    return holds(labels[0]) is Holds.DATE or (is_named and counts_days(labels))


def _transpose(sheet: Sheet, header: Row) -> Sheet:
    width, rows = len(header.cells), []
    for row in sheet.rows(EVERY_LINE[header.line - 1 :]):
        if len(row.cells) == width:
            rows.append(row.cells)
        elif _n_filled(row) > 1:
            raise sheet.fault(row.line, f"has {len(row.cells)} cells, not {width}. Correct it.")
    turned = TextSheet.of_rows(sheet.path, sheet.stem, zip(*rows, strict=True), "column")
    turned.notices.extend([*sheet.notices, "The dates run across, so each row is an asset."])
    return turned


def _header_rows(above: list[Row], width: int) -> list[Row]:
    """The rows over the records, up to a short one, or to a sparse one over an empty line."""
    rows = above[-1:]
    for row in reversed(above[-_MAX_HEADER_ROWS:-1]):
        is_apart = row.line + 1 < rows[0].line
        if 2 * (_n_filled(row) if is_apart else len(row.cells)) <= width:
            break
        rows.insert(0, row)
    # A lone title is no header.
    return rows if any(len(row.cells) > 1 for row in rows) or width == 1 else []


def _lacks_corner(header: list[str], sample: list[Row]) -> bool:
    """R writes no cell above its row names."""
    return (
        all(len(row.cells) == len(header) + 1 for row in sample)
        and any(row.cells[-1] for row in sample)
        and holds(sample[0].cells[0]) in (Holds.DATE, Holds.WHOLE)
        and headers.word(header[0]) not in (*headers.DATES, *headers.COUNTERS)
    )
