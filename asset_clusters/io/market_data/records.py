"""The body of a table: which rows are records, and their labels and numbers."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from asset_clusters.core.arrays import Bools, Floats, Ints
from asset_clusters.core.text import counted
from asset_clusters.io.market_data import cells
from asset_clusters.io.market_data.cells import NUMERIC, CellType, cell_type, distinct_types, quoted
from asset_clusters.io.market_data.layouts import Layout
from asset_clusters.io.market_data.sheets import Row, Sheet, to_text
from asset_clusters.runtime.threads import thread_map

_DATE_TYPES = {CellType.DATE, *NUMERIC}


class Labels(NamedTuple):
    """A column of text: its distinct cells in order of appearance, and the one in each row."""

    texts: list[str]
    codes: Ints


class Records(NamedTuple):
    """`values` is (n_rows, n_columns), and `had_percent` marks the columns with percent signs."""

    lines: Ints
    labels: dict[int, Labels]
    values: Floats
    had_percent: Bools


def read_records(layout: Layout) -> Records:
    """Every record of the first table: in bulk where that is safe, else row by row."""
    sheet, request = layout.sheet, layout.request
    for body, kept_lines in _likely_bodies(layout):
        labels = _labels(table, layout) if (table := body.columns(request)) else {}
        is_dated = (distinct_types(labels[j].texts) <= _DATE_TYPES for j in layout.dates)
        if table and (any(is_dated) if layout.dates else pa.string() not in table.schema.types):
            lines = np.arange(len(table)) + request.first_line if kept_lines is None else kept_lines
            if len(body.content) < len(sheet.content):
                _find_records(layout, lines[-1] + 1)  # There are none, but it reports a footer.
            break
    else:
        rows = _find_records(layout, request.first_line)
        tidy = Sheet(sheet.path, to_text(row.cells for row in rows))
        if not (table := tidy.columns(request._replace(first_line=1))):
            raise sheet.error("has no rows that can be read as records. Export it again.")
        lines, labels = np.array([row.line for row in rows]), _labels(table, layout)
    numbers = table.select(range(len(labels), table.num_columns))
    values, had_percent = _numbers(layout, numbers, lines)
    if not layout.dates:  # Nothing else tells a blank line from a row of gaps.
        is_kept = ~np.isnan(values).all(axis=1)
        labels = {j: Labels(texts, codes[is_kept]) for j, (texts, codes) in labels.items()}
        lines, values = lines[is_kept], values[is_kept]
    return Records(lines, labels, values, had_percent)


def _likely_bodies(layout: Layout) -> Iterator[tuple[Sheet, Ints | None]]:
    """The sheet without its footer, then also without blank lines and repeats of its header."""
    body = layout.sheet.up_to_last(partial(_is_record, layout))
    yield body, None
    lines, first = body.content.splitlines(), layout.request.first_line - 1
    above = set(lines[first - len(layout.header) : first])
    kept = [n for n, x in enumerate(lines) if n < first or (x not in above and x.strip(b" \t,;|"))]
    if len(kept) < len(lines):
        content = b"\n".join([lines[n] for n in kept])
        yield Sheet(body.path, content, body.separator), np.array(kept[first:]) + 1


def _labels(table: pa.Table, layout: Layout) -> dict[int, Labels]:
    labels = {}
    for n, column in enumerate(layout.request.labels):
        encoded = table.column(n).combine_chunks()
        texts = [(text or "").strip(' \t\xa0"\0') for text in encoded.dictionary.to_pylist()]
        labels[column] = Labels(texts, codes := _integers(encoded.indices))
        if column in layout.texts:  # Spellings of one name that differ unseen are one label.
            names = [unicodedata.normalize("NFC", text) for text in texts]
            position = {name: n for n, name in enumerate(dict.fromkeys(names))}
            labels[column] = Labels([*position], np.take([position[n] for n in names], codes))
    return labels


def _is_record(layout: Layout, row: list[str]) -> bool:
    keys = [row[j] for j in layout.dates if j < len(row)]
    if any(cell_type(key) in _DATE_TYPES for key in keys):
        return True
    types = distinct_types(row)
    if not layout.dates:
        return types == {CellType.GAP} or (bool(types & NUMERIC) and row not in layout.header)
    # A mistyped date makes a record too, which is refused later.
    return any(key[:1].isdigit() and (types & NUMERIC or "\n" in key) for key in keys)


def _find_records(layout: Layout, first_line: int) -> list[Row]:
    """The records, each with all its cells, up to a footer or another table."""
    sheet, header, key = layout.sheet, layout.header, [*layout.dates, 0][0]
    rows, records = sheet.rows(first_line), []
    for stray in rows:
        if _is_record(layout, stray.cells):
            records.append(_at_full_width(layout, stray))
        elif stray.cells not in header:  # Files that were joined end to end repeat their header.
            break
    else:
        return records
    shown = quoted(sheet.separator.join(stray.cells).strip(sheet.separator))
    notice = f"Left out the footer that starts with {shown}."
    for _, row in chain([stray], rows):
        if _is_record(layout, row):
            problem = f"has no {'date' if layout.dates else 'numbers'} but lies among the records"
            raise sheet.error(f"{problem}: {shown}. Correct or delete it.", stray.line)
        has_corner = any(row[key : key + 1] == other[key : key + 1] for other in header)
        if row in header or (has_corner and cells.cell_types(row).count(CellType.TEXT) > 1):
            notice = f"Read the first of several tables, up to {sheet.unit} {stray.line}."
            break
    sheet.notices.append(notice)
    return records


def _at_full_width(layout: Layout, row: Row) -> Row:
    """Only unnamed cells at the end may be left out, and only empty ones added."""
    width, n_cells = len(layout.titles), len(row.cells)
    if n_cells != width and (not layout.header or any(row.cells[width:] + layout.titles[n_cells:])):
        fix = "Put quotes around cells that hold the separator, and leave an empty cell for a gap."
        problem = f"has {counted(n_cells, 'cell')} where the table has {width}. {fix}"
        raise layout.sheet.error(problem, row.line)
    return Row(row.line, (row.cells + [""] * (width - n_cells))[:width])


def _numbers(layout: Layout, table: pa.Table, lines: Ints) -> tuple[Floats, Bools]:
    """The values, and which columns have percent signs."""

    def refuse(is_faulty: Bools, problem: str) -> None:
        if is_faulty.any():
            row, n = divmod(int(is_faulty.argmax()), is_faulty.shape[1])
            cell, decimal = str(table.column(n)[row].as_py()).strip(), layout.request.decimal
            if cell_type(cell) in NUMERIC and np.isnan(values[row, n]):
                problem = f"but the decimal mark is {decimal!r}. Write all the numbers alike."
            title = layout.title(layout.request.numbers[n])
            raise layout.sheet.error(f"has {quoted(cell)} in {title}, {problem}", lines[row])

    had_percent = np.zeros(table.num_columns, np.bool_)
    if pa.string() in table.schema.types:
        parsed = thread_map(partial(_parse, layout), table.columns)
        values, has_sign, is_text = map(np.column_stack, zip(*parsed, strict=True))
        refuse(is_text, "which is not a number. Correct or empty the cell.")
        is_nonzero = np.abs(values) > 0
        had_percent = np.logical_or.reduce(has_sign & is_nonzero)
        is_bare = had_percent & is_nonzero & ~has_sign
        refuse(is_bare, "whose other numbers have percent signs. Write them all alike.")
    else:
        values = _floats(table)
    refuse(np.isinf(values), "which is not finite. Correct or empty the cell.")
    return values, had_percent


def _parse(layout: Layout, column: pa.ChunkedArray) -> tuple[Floats, Bools, Bools]:
    """Each cell's value, whether it has a percent sign, and whether it is no number."""
    from pyarrow import compute

    encoded = column.cast(pa.string()).dictionary_encode("encode").combine_chunks()
    texts, decimal = encoded.dictionary, layout.request.decimal
    values, group = np.full(len(texts), np.nan), "," if decimal == "." else "."
    has_sign, is_text = np.zeros((2, len(texts)), np.bool_)
    # Arrow converts the usual spellings, which leaves few distinct cells to read one by one.
    usual = rf"^ *\$?-?(\d+|[1-9]\d{{0,2}}([{group}]\d{{3}})+)([{decimal}]\d+)?%? *$"
    if found := compute.indices_nonzero(compute.match_substring_regex(texts, usual)):
        digits = compute.replace_substring(compute.ascii_trim(texts.take(found), " $%"), group, "")
        numbers = compute.replace_substring(digits, decimal, ".").cast(pa.float64())
        values[_integers(found)] = np.from_dlpack(numbers)
    if signed := compute.indices_nonzero(compute.match_substring(texts, "%")):
        has_sign[_integers(signed)] = True
        values[has_sign] /= 100
    for n in np.flatnonzero(np.isnan(values)).tolist():
        # Arrow leaves the quotes on a cell that starts with a space.
        cell = re.sub('^"(.*)"$', r"\1", cells.plain(texts[n].as_py() or ""))
        has_sign[n], is_text[n] = "%" in cell, cell not in layout.request.gaps
        with suppress(ValueError):
            values[n], is_text[n] = cells.to_number(cell, decimal), False
    codes = _integers(encoded.indices)
    return values[codes], has_sign[codes], is_text[codes]


def _floats(table: pa.Table) -> Floats:
    """Columns of floats, with NaN for nulls. Arrow's own `to_numpy` would import pandas."""
    batches = [batch for batch in table.to_batches() if len(batch)]
    blocks = thread_map(lambda batch: np.asarray(batch.to_tensor(null_to_nan=True)), batches)
    return np.concatenate([np.empty((0, table.num_columns)), *blocks])


def _integers(indices: pa.Array) -> Ints:
    return np.from_dlpack(indices).astype(np.int64)
