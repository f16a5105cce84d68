"""One file's cells: a few rows as text to find the layout by, and the body as Arrow columns."""

import csv
import io
import re
from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import PurePath
from typing import NamedTuple, Self

import attrs
import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from asset_clusters.core.arrays import Ints
from asset_clusters.core.errors import InputError
from asset_clusters.core.text import printable
from asset_clusters.runtime.threads import thread_count

EVERY_LINE = range(1, 2**62)

_WORTH_THREADS = 2**19
_LABEL = pa.dictionary(pa.int32(), pa.string())


class Row(NamedTuple):
    """The stripped cells of one line, which is counted from 1."""

    line: int
    cells: list[str]


class Request(NamedTuple):
    """The columns to read from the rows of `width` cells, and how their numbers are spelt."""

    first_line: int
    width: int
    labels: list[int]
    numbers: list[int]
    decimal: str
    gaps: list[str]


class Body(NamedTuple):
    """The columns asked for, the line of each of their rows, and the lines that are in no row.

    `labels` are dictionary-encoded, and `numbers` are floats or, where that fails, text.
    """

    labels: list[pa.ChunkedArray]
    numbers: pa.Table
    lines: Ints
    skipped: set[int]


@attrs.frozen
class Sheet(ABC):
    """`stem` is the file's name without extensions, and `unit` what a message calls a line."""

    path: PurePath
    stem: str
    unit: str
    separator: str
    notices: list[str] = attrs.field(factory=list, init=False)

    @abstractmethod
    def rows(self, lines: Container[int] = EVERY_LINE) -> Iterator[Row]:
        """The rows that start on these lines and are not blank."""

    @abstractmethod
    def body(self, request: Request) -> Body | None:
        """Whole columns, or None if the rows cannot be had one to a line."""

    def fault(self, line: int, problem: str) -> InputError:
        """An error about one line."""
        return InputError(f"{printable(self.path)}, {self.unit} {line} {problem}")

    def error(self, problem: str) -> InputError:
        """An error about the whole sheet."""
        return InputError(f"{printable(self.path)} {problem}")


@attrs.frozen
class TextSheet(Sheet):
    """Delimited text in UTF-8."""

    content: bytes

    @classmethod
    def of_text(cls, path: PurePath, stem: str, content: bytes) -> Self:
        """A sheet of text with any separator."""
        if separator := _separator(_lines(content)):
            return cls(path, stem, "line", separator, content)
        rows = (re.findall(r'"[^"]*"|\S+', line) for line in _lines(content))
        return cls.of_rows(path, stem, ([cell.strip('"') for cell in row] for row in rows), "line")

    @classmethod
    def of_rows(
        cls, path: PurePath, stem: str, rows: Iterable[Iterable[object]], unit: str
    ) -> Self:
        """A sheet with one line for each row."""
        text = io.StringIO()
        csv.writer(text, delimiter="\t").writerows(
            [" ".join(c.splitlines()) if isinstance(c, str) else c for c in row] for row in rows
        )
        return cls(path, stem, unit, "\t", text.getvalue().encode())

    def rows(self, lines: Container[int] = EVERY_LINE) -> Iterator[Row]:
        numbered = enumerate(_lines(self.content), 1)
        following = (text for _, text in numbered)  # A quoted cell may go on in the next lines.
        for line, text in (pair for pair in numbered if pair[0] in lines):
            texts = chain([text], following)
            try:
                cells = next(csv.reader(texts, delimiter=self.separator, skipinitialspace=True))
            except csv.Error as error:
                raise self.fault(line, f"cannot be split ({error}). Close its quotes.") from None
            if any(stripped := list(map(str.strip, cells))):
                yield Row(line, stripped)

    def body(self, request: Request) -> Body | None:
        # Threads do not know the numbers of their rows, so they can skip none.
        attempts = [(pa.float64(), False), (pa.string(), False)]
        if len(self.content) > _WORTH_THREADS and thread_count() > 1:
            attempts.insert(0, (pa.float64(), True))
        for number_type, use_threads in attempts:
            with suppress(pa.ArrowInvalid):
                body = self._parse(request, number_type, use_threads)
                n_rows = request.first_line - 1 + len(body.lines) + len(body.skipped)
                spans_lines = b'"' in self.content and n_rows != len(self.content.splitlines())
                return None if spans_lines else body
        return None

    def _parse(self, request: Request, number_type: pa.DataType, use_threads: bool) -> Body:
        skipped: set[int] = set()

        def skip(row: arrow_csv.InvalidRow) -> str:
            skipped.add(row.number)
            return "skip"

        types = {str(column): _LABEL for column in request.labels}
        types |= {str(column): number_type for column in request.numbers}
        table = arrow_csv.read_csv(
            pa.BufferReader(self.content),
            arrow_csv.ReadOptions(
                use_threads=use_threads,
                block_size=_block_size(len(self.content), request.width),
                skip_rows=request.first_line - 1,
                column_names=list(map(str, range(request.width))),
            ),
            arrow_csv.ParseOptions(
                delimiter=self.separator,
                newlines_in_values=b'"' in self.content,
                ignore_empty_lines=False,
                invalid_row_handler=None if use_threads else skip,
            ),
            arrow_csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=request.gaps,
                decimal_point=request.decimal,
            ),
        )
        lines = np.arange(request.first_line, request.first_line + len(table) + len(skipped))
        if skipped:
            lines = np.delete(lines, [line - request.first_line for line in skipped])
        labels = [table.column(n) for n in range(len(request.labels))]
        return Body(labels, table.select(range(len(labels), len(types))), lines, skipped)


@attrs.frozen
class ParquetSheet(Sheet):
    """Columns of floats, integers or text. Their names count as the first row."""

    table: pa.Table

    @classmethod
    def of_table(cls, path: PurePath, stem: str, table: pa.Table) -> Self:
        """A sheet with dates and all else but numbers as text."""
        columns = [c if _is_numeric(c) else c.cast(pa.string()) for c in table.columns]
        return cls(path, stem, "row", ",", pa.Table.from_arrays(columns, table.column_names))

    def rows(self, lines: Container[int] = EVERY_LINE) -> Iterator[Row]:
        if 1 in lines:
            yield Row(1, [name.strip() for name in self.table.column_names])
        columns = self.table.columns
        for n in (n for n in range(len(self.table)) if n + 2 in lines):
            values = (column[n].as_py() for column in columns)
            cells = ["" if value is None else _spelt(value) for value in values]
            if any(cells):
                yield Row(n + 2, cells)

    def body(self, request: Request) -> Body:
        start = max(request.first_line - 2, 0)
        table = self.table.slice(start)
        texts = (table.column(j).cast(pa.string()) for j in request.labels)
        labels = [column.dictionary_encode("encode") for column in texts]
        columns = [table.column(j) for j in request.numbers]
        columns = [c.cast(pa.float64(), safe=False) if _is_numeric(c) else c for c in columns]
        numbers = pa.Table.from_arrays(columns, list(map(str, request.numbers)))
        return Body(labels, numbers, np.arange(len(table)) + start + 2, set())


def _is_numeric(column: pa.ChunkedArray) -> bool:
    return pa.types.is_floating(column.type) or pa.types.is_integer(column.type)


def _spelt(value: object) -> str:
    """Tickers and dates that were stored as floats are whole numbers."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value).strip()


def _block_size(n_bytes: int, width: int) -> int:
    """Equal shares for the threads, and large ones if wide: each column of a block has a cost."""
    n_blocks = thread_count() * (1 + n_bytes // min(2**22 + 2**13 * width, 2**26))
    return max(n_bytes // n_blocks + 1, _WORTH_THREADS // 2)


def _lines(content: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(content), "utf-8")


def _separator(lines: Iterable[str]) -> str | None:
    """The first mark that most lines hold, or None for columns set apart by spaces.

    `csv.Sniffer` is thrown by titles and takes decimal commas for separators.
    """
    lines = [re.sub('"[^"]*"', "", x) if '"' in x else x for x in islice(lines, 200)]
    counts = {mark: sum([mark in line for line in lines]) for mark in "\t;|,"}
    counts[" "] = sum(" " in x.strip() and not re.search("[\t;|,]", x) for x in lines if " " in x)
    most = max(counts.values())
    mark = next(
        m for m, count in counts.items() if count > most / (4 if m == "," else 2) or not most
    )
    return None if mark == " " else mark
