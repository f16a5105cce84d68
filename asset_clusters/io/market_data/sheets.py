"""One file's cells: row by row as text, or in bulk as Arrow columns."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import PurePath
from typing import NamedTuple

import attrs
import pyarrow as pa
from pyarrow import csv as arrow_csv

from asset_clusters.core.errors import InputError
from asset_clusters.core.text import printable
from asset_clusters.runtime.threads import thread_count

_WORTH_THREADS = 2**19
_LABEL = pa.dictionary(pa.int32(), pa.string())


class NoNumbersError(InputError):
    """A file holds no data, like the one that a vendor writes for a ticker it does not know."""


class Row(NamedTuple):
    """The stripped cells of one line, which is counted from 1."""

    line: int
    cells: list[str]


class Request(NamedTuple):
    """The columns to read from rows of `width` cells, and how their numbers are spelt."""

    first_line: int
    width: int
    labels: list[int]
    numbers: list[int]
    decimal: str
    gaps: list[str]


@attrs.frozen
class Sheet:
    """Delimited text in UTF-8. `unit` is what a message calls one of its lines."""

    path: PurePath
    content: bytes
    separator: str = "\t"
    unit: str = "line"
    notices: list[str] = attrs.field(factory=list)

    def rows(self, first_line: int = 1) -> Iterator[Row]:
        """The rows that are not blank, from a line on."""
        lines, line = islice(_lines(self.content), first_line - 1, None), first_line
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        try:
            for cells in reader:
                if any(stripped := list(map(str.strip, cells))):
                    yield Row(line, stripped)
                line = first_line + reader.line_num
        except csv.Error as error:
            raise self.error(f"cannot be split ({error}). Close its quotes.", line) from None

    def up_to_last(self, is_wanted: Callable[[list[str]], bool]) -> Sheet:
        """The sheet without the lines that follow the last wanted row."""
        end = len(self.content)
        while start := self.content.rfind(b"\n", 0, end - 1) + 1:
            last = Sheet(self.path, self.content[start:end], self.separator)
            if any(is_wanted(row.cells) for row in last.rows()):
                break
            end = start
        return attrs.evolve(self, content=self.content[:end])

    def columns(self, request: Request) -> pa.Table | None:
        """Encoded labels, then numbers as floats or text; None unless each line is one full row."""
        size, has_quotes = len(self.content), b'"' in self.content
        reading = arrow_csv.ReadOptions(
            use_threads=size > _WORTH_THREADS and thread_count() > 1,
            block_size=_block_size(size, request.width) if size > _WORTH_THREADS else size + 1,
            skip_rows=request.first_line - 1,
            column_names=list(map(str, range(request.width))),
        )
        parsing = arrow_csv.ParseOptions(
            delimiter=self.separator, newlines_in_values=has_quotes, ignore_empty_lines=False
        )
        for number_type in (pa.float64(), pa.string()):
            types = dict.fromkeys(map(str, request.labels), _LABEL)
            types |= dict.fromkeys(map(str, request.numbers), number_type)
            converting = arrow_csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=request.gaps,
                decimal_point=request.decimal,
            )
            with suppress(pa.ArrowInvalid):
                table = arrow_csv.read_csv(pa.py_buffer(self.content), reading, parsing, converting)
                n_lines = request.first_line - 1 + len(table)
                return None if has_quotes and n_lines != len(self.content.splitlines()) else table
        return None

    def error(self, problem: str, line: int | None = None) -> InputError:
        """An error about the sheet, or about one of its lines."""
        place = "" if line is None else f", {self.unit} {line}"
        return InputError(f"{printable(self.path)}{place} {problem}")

    def no_numbers(self, problem: str) -> NoNumbersError:
        """The error for a sheet that can be left out if other files hold data."""
        return NoNumbersError(str(self.error(problem)))


@attrs.frozen
class ParquetSheet(Sheet):
    """Columns of floats or text in place of the content. Their names count as the first row."""

    table: pa.Table = attrs.field(kw_only=True)

    def rows(self, first_line: int = 1) -> Iterator[Row]:
        batches = self.table.to_batches()  # Most callers want only the first five rows.
        parts = (b.slice(row, 5).columns for b in batches for row in range(0, len(b), 5))
        records = (r for part in parts for r in zip(*(c.to_pylist() for c in part), strict=True))
        numbered = enumerate(chain([self.table.column_names], records), 1)
        for line, values in islice(numbered, first_line - 1, None):
            if any(cells := list(map(_spelt, values))):
                yield Row(line, cells)

    def columns(self, request: Request) -> pa.Table | None:
        table = self.table.slice(max(request.first_line - 2, 0))
        texts = (table.column(j).cast(pa.string()) for j in request.labels)
        columns = [column.dictionary_encode("encode") for column in texts]
        numbers, ready = map(table.column, request.numbers), (pa.float64(), pa.string())
        columns += [c if c.type in ready else c.cast(pa.float64(), False) for c in numbers]
        return pa.Table.from_arrays(columns, [""] * len(columns))


def text_sheet(path: PurePath, content: bytes) -> Sheet:
    """A sheet whose separator is the first of tab, semicolon, bar, comma and space in wide use."""
    # `csv.Sniffer` is thrown by titles, and takes decimal commas for separators.
    # The start of a long line shows its separator as well as the whole does.
    starts = (line[:500].rstrip("\n") for line in islice(_lines(content), 200))
    text = re.sub('"[^"\n]*"', "", "\n".join(starts))
    lines = text.split("\n")
    counts = {mark: sum([mark in line for line in lines]) for mark in "\t;|," if mark in text}
    if " " in text:
        counts[" "] = sum(" " in line.strip() and not re.search("[\t;|,]", line) for line in lines)
    most = max(counts.values(), default=0)
    mark = next((m for m, count in counts.items() if count > most / (4 if m == "," else 2)), "\t")
    if mark != " ":
        return Sheet(path, content, mark)
    rows = (re.findall(r'"[^"]*"|\S+', line) for line in _lines(content))
    return Sheet(path, to_text([cell.strip('"') for cell in row] for row in rows))


def to_text(rows: Iterable[Iterable[object]]) -> bytes:
    """The content of a sheet with tabs between the cells, and one line for each row."""
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(
        [" ".join(c.splitlines()) if isinstance(c, str) else c for c in row] for row in rows
    )
    return text.getvalue().encode()


def _spelt(value: object) -> str:
    """A value as a cell. Tickers and dates that were stored as floats are whole numbers."""
    text = "" if value is None else str(value).strip()
    return text.removesuffix(".0") if isinstance(value, float) else text


def _block_size(n_bytes: int, width: int) -> int:
    """Equal shares for the threads, and large ones if wide: each column of a block has a cost."""
    return n_bytes // (thread_count() * (1 + n_bytes // min(2**22 + 2**13 * width, 2**26))) + 1


def _lines(content: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(content), "utf-8")
