"""The body of a table: which rows are records, and their labels and numbers."""

from collections.abc import Container
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from asset_clusters.core.arrays import Bools, Floats, Ints
from asset_clusters.core.text import counted
from asset_clusters.io.market_data.cells import NUMERIC, Holds, holds, looks, quoted
from asset_clusters.io.market_data.columns import Labels, Spelling, clean, to_labels, to_matrix
from asset_clusters.io.market_data.layouts import Layout
from asset_clusters.io.market_data.sheets import EVERY_LINE, Body, Request, Row, TextSheet
from asset_clusters.runtime.threads import thread_map

_STAMPS = {Holds.DATE, *NUMERIC}


class Records(NamedTuple):
    """`values` is (n_rows, n_assets); `had_percent` marks the columns that had percent signs."""

    lines: Ints
    labels: dict[int, Labels]
    values: Floats
    had_percent: Bools


def read_records(layout: Layout) -> Records:
    """Every record of the first table."""
    sheet, columns = layout.sheet, [*layout.dates, *layout.clock, *layout.texts]
    width, numbers = len(layout.titles), list(layout.assets)
    request = Request(layout.first_line, width, columns, numbers, layout.decimal, layout.gaps)
    body = sheet.body(request) or _squared(layout, request)
    labels = list(map(to_labels, body.labels))
    is_kept = _surely_records(body, labels[: len(layout.dates)])
    if doubtful := {*body.skipped, *body.lines[~is_kept].tolist()}:
        rows, end = _records_among(layout, doubtful)
        if any(row.line in body.skipped for row in rows):
            body = _squared(layout, request)
            labels, is_kept = list(map(to_labels, body.labels)), np.ones(len(body.lines), np.bool_)
        else:
            is_kept |= np.isin(body.lines, [row.line for row in rows])
            is_kept &= body.lines < end
    values, had_percent = _numbers(layout, body, is_kept)
    if not is_kept.all():
        labels, values = [column.keep(is_kept) for column in labels], values[is_kept]
    by_column = dict(zip(columns, labels, strict=True))
    return Records(body.lines[is_kept], by_column, values, had_percent)


def _surely_records(body: Body, keys: list[Labels]) -> Bools:
    """The rows that have a date or, in a table without dates, nothing but numbers."""
    is_sure = np.full(len(body.lines), not keys and pa.string() not in body.numbers.schema.types)
    for texts, codes in keys:
        is_sure |= np.fromiter(map(_STAMPS.__contains__, looks(texts)), np.bool_)[codes]
    return is_sure


def _records_among(layout: Layout, lines: Container[int]) -> tuple[list[Row], int]:
    """The records on some lines, and the line at which the table ends."""
    rows = []
    for row in layout.sheet.rows(lines):
        if _is_record(layout, row):
            rows.append(_at_full_width(layout, row))
        elif row.cells not in layout.header:  # Files joined end to end repeat their header.
            if (notice := _explain_end(layout, row)) not in layout.sheet.notices:
                layout.sheet.notices.append(notice)
            return rows, row.line
    return rows, EVERY_LINE.stop


def _squared(layout: Layout, request: Request) -> Body:
    """The body from records that were rewritten, each on one line and with all its cells."""
    sheet = layout.sheet
    rows, _ = _records_among(layout, EVERY_LINE[layout.first_line - 1 :])
    square = TextSheet.of_rows(sheet.path, sheet.stem, (row.cells for row in rows), sheet.unit)
    if not (body := square.body(request._replace(first_line=1))):
        raise sheet.error("has no rows that can be read as records. Export it again.")
    return body._replace(lines=np.array([row.line for row in rows]))


def _is_record(layout: Layout, row: Row) -> bool:
    has_numbers = not set(looks(row.cells)).isdisjoint(NUMERIC)
    if not layout.dates:
        return set(looks(row.cells)) == {Holds.GAP} or (
            has_numbers and row.cells not in layout.header
        )
    keys = [row.cells[j] for j in layout.dates if j < len(row.cells)]
    # A mistyped date makes a record too, which is refused later.
    return any(
        holds(k) in _STAMPS or (k[:1].isdigit() and (has_numbers or "\n" in k)) for k in keys
    )


def _at_full_width(layout: Layout, row: Row) -> Row:
    """Only unnamed cells at the end may be left out, and only empty ones added."""
    titles, (line, cells) = layout.titles, row
    is_unlike = not layout.header and len(cells) != len(titles)
    if is_unlike or any(cells[len(titles) :]) or any(titles[len(cells) :]):
        fix = (
            "Put quotes around numbers and names that hold the separator."
            if len(cells) > len(titles)
            else "Complete it, with an empty cell for each gap."
        )
        raise layout.sheet.fault(
            line, f"has {counted(len(cells), 'cell')} where the table has {len(titles)}. {fix}"
        )
    return Row(line, (cells + [""] * len(titles))[: len(titles)])


def _explain_end(layout: Layout, stray: Row) -> str:
    """Accept a row that is no record as a footer or the start of another table, or refuse it."""
    sheet, key = layout.sheet, [*layout.dates, 0][0]
    corners = [row[key : key + 1] for row in layout.header]
    shown = quoted(sheet.separator.join(stray.cells).strip(sheet.separator))
    for row in sheet.rows(EVERY_LINE[stray.line - 1 :]):
        if _is_record(layout, row):
            raise sheet.fault(
                stray.line,
                f"has no {'date' if layout.dates else 'numbers'} but lies among the records: "
                f"{shown}. Correct or delete it.",
            )
        is_named = looks(row.cells).count(Holds.TEXT) > 1
        if row.cells in layout.header or (is_named and row.cells[key : key + 1] in corners):
            return f"Read the first of several tables, which ends before {sheet.unit} {stray.line}."
    return f"Left out the footer that starts with {shown}."


def _numbers(layout: Layout, body: Body, is_kept: Bools) -> tuple[Floats, Bools]:
    """The values of all rows, and which columns have percent signs in the rows that are kept."""

    def refuse(is_faulty: Bools, problem: str) -> None:
        if is_faulty.any() and (is_faulty := is_faulty & is_kept[:, None]).any():
            row, n = divmod(int(is_faulty.argmax()), is_faulty.shape[1])
            cell, title = body.numbers.column(n)[row].as_py(), layout.title([*layout.assets][n])
            shown = quoted(cell.strip()) if isinstance(cell, str) else cell
            raise layout.sheet.fault(body.lines[row], f"has {shown} in {title}, {problem}")

    table, had_percent = body.numbers, np.zeros(len(layout.assets), np.bool_)
    if pa.string() in table.schema.types:
        cleaned = thread_map(lambda column: clean(column, layout.decimal), table.columns)
        values, spellings = map(np.column_stack, zip(*cleaned, strict=True))
        refuse(spellings == Spelling.TEXT, "which is not a number. Correct or empty the cell.")
        refuse(
            spellings == Spelling.OTHER_MARK,
            f"but the decimal mark is {layout.decimal!r}. Fix it, or give decimal= (--decimal).",
        )
        is_nonzero, has_sign = np.abs(values) > 0, spellings == Spelling.PERCENT
        had_percent = np.logical_or.reduce((has_sign & is_nonzero)[is_kept])
        is_bare = had_percent & is_nonzero & ~has_sign
        refuse(is_bare, "whose other numbers have percent signs. Write them all alike.")
    else:
        values = to_matrix(table)
    refuse(np.isinf(values), "which is not finite. Correct or empty the cell.")
    return values, had_percent
