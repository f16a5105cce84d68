"""The body of a table, a block of lines at a time.

NumPy's parser takes each block of plain numbers. A block that it refuses is read cell by cell,
which copes with currency signs and footers, and knows the line of a fault.
"""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from asset_clusters.core.arrays import Bools, Floats, Ints
from asset_clusters.core.errors import InputError
from asset_clusters.core.text import counted
from asset_clusters.io.cells import NUMERIC, Holds, holds, quoted, to_number
from asset_clusters.io.layouts import Layout
from asset_clusters.io.sheets import Row

_Texts: TypeAlias = NDArray[np.bytes_]

_FILLER = "+nAn"  # NaN to NumPy, in a spelling that no label has.
_SWAP_MARKS = bytes.maketrans(b".,", b",.")
_THOUSANDS_POINT = re.compile(rb"\.(?=\d{3},\d)")
_MAX_LABEL = 256
_MAX_GAP_WORDS = 4


class Labels(NamedTuple):
    """A column of text: its distinct cells in order of appearance, and the one in each row."""

    texts: list[str]
    codes: Ints


class Records(NamedTuple):
    """`values` is (n_rows, n_assets); `had_percent` marks the columns that had percent signs."""

    lines: Ints
    labels: dict[int, Labels]
    values: Floats
    had_percent: Bools


class _Block(NamedTuple):
    lines: Ints
    labels: list[_Texts]
    values: Floats


def read_records(layout: Layout) -> Records:
    """Every record of the first table."""
    reader = _BlockReader(layout)
    blocks = list(reader)
    labels = {
        column: _distinct(np.concatenate([block.labels[n] for block in blocks]))
        for n, column in enumerate(reader.label_sizes)
    }
    lines = np.concatenate([block.lines for block in blocks])
    values = np.concatenate([block.values for block in blocks])
    if np.isinf(values).any():
        row, n = np.argwhere(np.isinf(values))[0].tolist()
        raise layout.sheet.fault(
            lines[row],
            f"has {values[row, n]} in {layout.title(reader.numbers[n])}. Correct or empty it.",
        )
    had_percent = reader.n_percents > 0
    if had_percent.any():
        n_nonzero = np.count_nonzero(np.abs(values) > 0, axis=0)
        for n in np.flatnonzero(had_percent & (reader.n_percents < n_nonzero)).tolist():
            _refuse_bare_number(layout, reader.numbers[n])
    return Records(lines, labels, values, had_percent)


class _BlockReader:
    """Iterates over the parsed blocks, and learns from each how to parse the next one faster."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.sheet = layout, layout.sheet
        self.numbers = list(layout.assets)
        self.label_sizes = dict.fromkeys([*layout.dates, *layout.clock, *layout.texts], 8)
        self.n_percents = np.zeros(len(self.numbers), np.int64)
        self.gap_words: set[str] = set()
        self.record: np.dtype[np.void] | None = None
        self.has_empty_cells = self.has_ended = False

    def __iter__(self) -> Iterator[_Block]:
        line = 1
        for text in self.sheet.blocks:
            if (n_skipped := self.layout.first_line - line) > 0:
                *skipped, text = text.split("\n", n_skipped)
                line += len(skipped)
            if text:
                block = self._read_plain(text, line)
                yield block or self._read_cells(text, line)
                line += len(block.lines) if block else text.count("\n")
            if self.has_ended:
                return

    def _read_plain(self, text: str, line: int) -> _Block | None:
        """The block, if it is one record a line and holds nothing but numbers and gaps."""
        separator = self.sheet.separator
        swaps_marks = self.layout.decimal == ","
        if swaps_marks and separator == ",":
            return None
        for word in self.gap_words:
            cell = re.escape(separator + word) + f"(?=[{separator}\n])"
            text = re.sub(cell, separator + _FILLER, text)
        content = text.encode(errors="replace")
        if swaps_marks:
            content = _THOUSANDS_POINT.sub(b"", content).translate(_SWAP_MARKS)
        # Signs can be counted for a whole block only if no other column may hold them.
        is_all_numbers = len(self.layout.titles) == len(self.numbers) + len(self.layout.dates)
        n_signs = content.count(b"%") if is_all_numbers and b"%" in content else 0
        content = content.replace(b"%", b"") if n_signs else content
        parsed = None if self.has_empty_cells else self._load(content)
        if parsed is None:
            self.has_empty_cells = True
            parsed = self._load(_fill_gaps(content, separator))
        if parsed is None:
            return None
        labels, values = parsed
        if swaps_marks:
            labels = [np.frombuffer(c.tobytes().translate(_SWAP_MARKS), c.dtype) for c in labels]
        if self.layout.dates and not _are_stamps(labels[0]):
            return None
        if self.gap_words and any((cells == _FILLER.encode()).any() for cells in labels):
            return None  # NA is a gap among numbers, but a name among tickers.
        if n_signs:
            if n_signs != np.count_nonzero(~np.isnan(values)):
                return None
            values /= 100
            self.n_percents += np.count_nonzero(np.abs(values) > 0, axis=0)
        return _Block(np.arange(line, line + len(values)), labels, values)

    def _load(self, content: bytes) -> tuple[list[_Texts], Floats] | None:
        if content.isspace():
            return None
        if self.record is None:
            self.record = _record_type(len(self.layout.titles), self.numbers, self.label_sizes)
        # Latin-1 maps bytes to characters one to one, so labels pass through as UTF-8.
        lines, separator = content.decode("latin-1").split("\n")[:-1], self.sheet.separator
        try:
            rows = np.loadtxt(lines, self.record, None, separator, quotechar='"', ndmin=1)
        except ValueError:
            return None
        if len(rows) != len(lines):
            return None
        labels = [rows[str(column)].copy() for column in self.label_sizes]
        for (column, size), cells in zip(self.label_sizes.items(), labels, strict=True):
            if size < _MAX_LABEL and cells.view(np.uint8)[size - 1 :: size].any():
                self.label_sizes[column], self.record = 2 * size, None  # It may have been cut.
                return self._load(content)
        return labels, rows.view(np.float64).reshape(len(rows), -1)[:, : len(self.numbers)].copy()

    def _read_cells(self, text: str, line: int) -> _Block:
        layout, records, values = self.layout, [], []
        for row in self.sheet.rows([text], line):
            if _is_record(layout, row):
                records.append(self._at_full_width(row))
                values.append(self._numbers(row))
            elif row.cells not in layout.header:  # Files joined end to end repeat their header.
                self.sheet.notices.append(_explain_end(layout, row))
                self.has_ended = True
                break
        labels = [
            np.array([row.cells[j].encode(errors="replace")[:_MAX_LABEL] for row in records], bytes)
            for j in self.label_sizes
        ]
        lines = np.array([row.line for row in records], np.int64)
        return _Block(lines, labels, np.array(values).reshape(len(records), len(layout.assets)))

    def _at_full_width(self, row: Row) -> Row:
        """Only unnamed cells at the end may be left out, and only empty ones added."""
        titles, cells = self.layout.titles, row.cells
        if len(cells) == len(titles):
            return row
        if any(cells[len(titles) :]) or any(titles[len(cells) :]) or not self.layout.header:
            fix = (
                "Put quotes around numbers and names that hold the separator."
                if len(cells) > len(titles)
                else "Complete it, with an empty cell for each gap."
            )
            raise self.sheet.fault(
                row.line,
                f"has {counted(len(cells), 'cell')} where the table has {len(titles)}. {fix}",
            )
        cells += [""] * (len(titles) - len(cells))
        return row

    def _numbers(self, row: Row) -> list[float]:
        values, decimal = [], self.layout.decimal
        for n, column in enumerate(self.numbers):
            cell = row.cells[column]
            try:
                value = to_number(cell, decimal) if cell else math.nan
            except ValueError:
                raise _not_a_number(self.layout, row, column) from None
            if "%" in cell and abs(value) > 0:
                self.n_percents[n] += 1
            elif cell and math.isnan(value) and len(self.gap_words) < _MAX_GAP_WORDS:
                self.gap_words.add(cell)
            values.append(value)
        return values


def _is_record(layout: Layout, row: Row) -> bool:
    if not layout.dates:
        is_gaps = all(holds(cell) is Holds.GAP for cell in row.cells)
        return is_gaps or (_has_numbers(row) and row.cells not in layout.header)
    for key in (row.cells[j] for j in layout.dates if j < len(row.cells)):
        # A mistyped date makes a record too, which is refused later.
        is_mistyped = key[:1].isdigit() and ("\n" in key or _has_numbers(row))
        if is_mistyped or holds(key) in (Holds.DATE, *NUMERIC):
            return True
    return False


def _explain_end(layout: Layout, stray: Row) -> str:
    """Accept a row that is no record as a footer or the start of another table, or refuse it."""
    sheet, key = layout.sheet, [*layout.dates, 0][0]
    corners = [row[key : key + 1] for row in layout.header]
    shown = quoted(sheet.separator.join(stray.cells).strip(sheet.separator))
    for row in (row for row in sheet.rows() if row.line >= stray.line):
        if _is_record(layout, row):
            raise sheet.fault(
                stray.line,
                f"has no {'date' if layout.dates else 'numbers'} but lies among the records: "
                f"{shown}. Correct or delete it.",
            )
        is_named = sum(holds(cell) is Holds.TEXT for cell in row.cells) > 1
        if row.cells in layout.header or (is_named and row.cells[key : key + 1] in corners):
            return f"Read the first of several tables, which ends before {sheet.unit} {stray.line}."
    return f"Left out the footer that starts with {shown}."


def _record_type(width: int, numbers: list[int], sizes: dict[int, int]) -> np.dtype[np.void]:
    """A row with its numbers side by side in memory, followed by its text.

    Unused columns are cut short rather than skipped, so that NumPy checks the length of each row.
    """
    formats = dict.fromkeys(numbers, "f8")
    formats |= {j: f"S{sizes.get(j, 8)}" for j in range(width) if j not in formats}
    packed = np.dtype([(str(column), code) for column, code in formats.items()])
    return packed[[str(column) for column in range(width)]]


def _has_numbers(row: Row) -> bool:
    return any(holds(cell) in NUMERIC for cell in row.cells)


def _fill_gaps(content: bytes, separator: str) -> bytes:
    """Spell out empty cells, which NumPy's parser refuses."""
    codes = np.frombuffer(content, np.uint8)
    is_separator = codes == ord(separator)
    opens_gap = is_separator[:-1] & (is_separator[1:] | (codes[1:] == ord("\n")))
    if not opens_gap.any():
        return content
    # Replacing one rare byte, which UTF-8 never uses, is far quicker than searching for pairs.
    marked = codes.copy()
    marked[:-1][opens_gap] = 0xFF
    return marked.tobytes().replace(b"\xff", (separator + _FILLER).encode())


def _are_stamps(cells: _Texts) -> bool:
    initials = cells.view(np.uint8)[:: cells.itemsize]
    others = set(cells[(initials < ord("0")) | (initials > ord("9"))].tolist())
    return all(holds(cell.decode(errors="ignore")) in (Holds.DATE, Holds.WHOLE) for cell in others)


def _distinct(cells: _Texts) -> Labels:
    """What `numpy.unique` does, but sorting the text as 8-byte words, which is faster."""
    n_words = -(-cells.itemsize // 8)
    words = cells.astype(f"S{8 * n_words}", copy=False).view(np.uint64).reshape(-1, n_words)
    order = np.lexsort(words.T)
    starts = np.zeros(len(cells), np.bool_)
    starts[:1] = True
    for key in words.take(order, axis=0).T:
        starts[1:] |= key[1:] != key[:-1]
    firsts = order[starts]
    codes = np.empty(len(cells), np.int64)
    codes[order] = np.repeat(
        firsts.argsort().argsort(), np.diff([*np.flatnonzero(starts), len(cells)])
    )
    texts = [
        cell.decode(errors="ignore").strip().strip('"') for cell in cells[np.sort(firsts)].tolist()
    ]
    return Labels(["" if text == _FILLER else text for text in texts], codes)


def _not_a_number(layout: Layout, row: Row, column: int) -> InputError:
    cell, fix = row.cells[column], "Correct or empty the cell."
    if holds(cell) in NUMERIC:
        fix = f"The decimal mark is {layout.decimal!r}: correct it, or give decimal= (--decimal)."
    return layout.sheet.fault(
        row.line, f"has {quoted(cell)} in {layout.title(column)}, which is not a number. {fix}"
    )


def _refuse_bare_number(layout: Layout, column: int) -> None:
    for line, cells in layout.sheet.rows():
        cell = "".join(cells[column : column + 1])
        if line >= layout.first_line and "%" not in cell and re.search("[1-9]", cell):
            raise layout.sheet.fault(
                line,
                f"has {quoted(cell)} in {layout.title(column)}, whose other numbers have percent "
                "signs. Write them all alike.",
            )
