"""Folders, archives and files of any format, opened as sheets."""

import bz2
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path, PurePath
from typing import IO, Any

import pyarrow as pa

from asset_clusters.core.errors import InputError, listing
from asset_clusters.core.extras import require
from asset_clusters.core.text import printable
from asset_clusters.io.market_data.cells import NUMERIC, cell_type
from asset_clusters.io.market_data.sheets import ParquetSheet, Sheet, text_sheet, to_text

MAX_BYTES = 10**9
MAX_CELLS = 10**8

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
_TABLES = (".csv", ".tsv", ".txt", *_WORKBOOKS, *_PARQUET)
_NOT_DATA = re.compile(r"\.|~\$|(readme|licen[cs]e)\b", re.IGNORECASE)
# Python's zipfile raises RuntimeError for a password or an unknown compression method.
_DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def open_sheets(paths: Iterable[Path], encoding: str | None, tab: str | None) -> Iterator[Sheet]:
    """One sheet for each file, including the files of folders and zip archives."""
    suffixes = set()
    for name, content in (file for path in paths for file in _files(path)):
        suffixes.add(suffix := unpacked(name).suffix.lower())
        if suffix in _WORKBOOKS:
            yield _workbook(name, content, tab)
        elif suffix in _PARQUET:
            yield _parquet(name, content)
        else:
            yield _text(name, content, encoding or "utf-8-sig")
    if tab is not None and suffixes.isdisjoint(_WORKBOOKS):
        raise InputError("sheet= (--sheet) applies to workbooks, and none was given. Leave it out.")
    if encoding is not None and suffixes <= {*_WORKBOOKS, *_PARQUET}:
        raise InputError("encoding= (--encoding) applies to text files only. Leave it out.")


def _files(path: Path) -> Iterator[tuple[PurePath, bytes]]:
    with _reading(path):
        if path.is_dir():
            for name in _tables(path, [file.name for file in os.scandir(path) if file.is_file()]):
                yield from _files(path / name)
        else:
            with path.open("rb") as stream:
                yield from _unpack(path, stream, path.stat().st_size)


def _unpack(path: PurePath, stream: IO[bytes], size: int) -> Iterator[tuple[PurePath, bytes]]:
    """The content of a file, or that of each table in an archive."""
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with zipfile.ZipFile(stream) as archive:
            sizes = {m.filename: m.file_size for m in archive.infolist() if not m.is_dir()}
            _require_size(path, sum(sizes.values()))
            for name in sizes if len(sizes) == 1 else _tables(path, list(sizes)):
                yield from _unpack(path / name, archive.open(name), sizes[name])
        return
    _require_size(path, size)
    stream = _OPENERS[suffix](stream) if suffix in _OPENERS else stream
    parts, n_bytes = [], 0
    while part := stream.read(max(size, 2**12)):  # The unpacked size is known only by reading.
        parts.append(part)
        _require_size(path, n_bytes := n_bytes + len(part))
    yield path, b"".join(parts)


def _tables(folder: PurePath, names: list[str]) -> list[str]:
    shown = [name for name in sorted(names) if not _NOT_DATA.match(PurePath(name).name)]
    tables = [n for n in shown if unpacked(PurePath(n)).suffix.lower() in (*_TABLES, ".zip")]
    if not tables:
        fix = "Give the files themselves, or the folder that they are directly in."
        raise InputError(f"{printable(folder)} holds no {', '.join(_TABLES)} file. {fix}")
    return tables


def unpacked(path: PurePath) -> PurePath:
    """A path without the extension of its compression."""
    return path.with_suffix("") if path.suffix.lower() in _OPENERS else path


def _require_size(path: PurePath, n_bytes: int = 0, n_cells: int = 0) -> None:
    if n_bytes > MAX_BYTES or n_cells > MAX_CELLS:
        raise InputError(
            f"{printable(path)} is past the limit of {MAX_BYTES / 1e9:g} GB unpacked or "
            f"{MAX_CELLS:,} cells a file. Keep only the dates and columns that you need."
        )


@contextmanager
def _reading(path: PurePath, *errors: type[Exception]) -> Iterator[None]:
    errors += _DAMAGE
    try:
        yield
    except errors as error:
        cause = printable(getattr(error, "strerror", None) or error)
        advice = "Check the path, and that the file is whole and is what its extension says."
        raise InputError(f"Cannot read {printable(path)}: {cause}. {advice}") from None


def _text(path: PurePath, content: bytes, encoding: str) -> Sheet:
    try:
        if encoding != "utf-8-sig" or not content.isascii():
            content = content.decode(encoding).encode()
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{printable(path)} cannot be decoded as {encoding!r} ({error}). Save it as UTF-8 "
            "text, Parquet or a workbook, or name its encoding with encoding= (--encoding), such "
            "as cp1252 or utf-16."
        ) from None
    return text_sheet(path, content)


def _workbook(path: PurePath, content: bytes, tab: str | None) -> Sheet:
    calamine = require("python_calamine", extra="excel", package="python-calamine")
    with _reading(path, calamine.CalamineError):
        if zipfile.is_zipfile(io.BytesIO(content)):
            parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
            _require_size(path, sum(part.file_size for part in parts))
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        visible = calamine.SheetVisibleEnum.Visible
        names = {page.name: page.visible == visible for page in book.sheets_metadata}
        chosen = None
        for name in (name for name in names if name == tab or (tab is None and names[name])):
            page = book.get_sheet_by_name(name, load_merged_cells=False)
            _require_size(path, n_cells=page.total_height * page.total_width)
            rows = page.to_python(skip_empty_area=False) if page.height else []
            numbers = (cell for row in rows for cell in row if cell_type(str(cell)) in NUMERIC)
            if len(list(islice(numbers, 3))) == 3:  # A cover sheet holds two numbers at most.
                chosen = name, rows
                break
            chosen = chosen or ((name, rows) if page.width > 1 else None)
    if not chosen:
        wanted = f"sheet {tab!r}" if tab else "visible sheet"
        fix = f"Give sheet= (--sheet) one of {listing(names, most=30)}."
        raise InputError(f"{printable(path)} has no {wanted} with a table. {fix}")
    name, rows = chosen
    # A workbook stores the ticker 7203 and the day number 45357 as floats.
    cells = ([int(c) if isinstance(c, float) and c.is_integer() else c for c in r] for r in rows)
    notices = [f"Read the sheet {name!r}; sheet= (--sheet) picks another."]
    return Sheet(path, to_text(cells), unit="row", notices=[] if tab or len(names) < 2 else notices)


def _parquet(path: PurePath, content: bytes) -> Sheet:
    from pyarrow.parquet import ParquetFile

    with _reading(path, pa.ArrowException, UnicodeError):
        file = ParquetFile(pa.BufferReader(content))
        _require_size(path, n_cells=file.metadata.num_rows * file.metadata.num_columns)
        table = file.read()
        described = (table.schema.pandas_metadata or {}).get("columns", [])
        dtypes = {column["field_name"]: str(column["numpy_type"]) for column in described}
        names = table.column_names
        columns = map(_plain_column, table.columns, map(dtypes.get, names), strict=True)
        table = pa.Table.from_arrays(list(columns), names)
    return ParquetSheet(path, b"", ",", "row", table=table)


def _plain_column(column: pa.ChunkedArray, pandas_dtype: str | None) -> pa.ChunkedArray:
    """A column of numbers as it is, and any other as text."""
    if pandas_dtype and pandas_dtype.startswith("period["):
        # pandas stores a period as a count whose meaning only it defines.
        frequency = pandas_dtype.removeprefix("period[").removesuffix("]")
        periods = require("pandas").PeriodIndex.from_ordinals(column.to_pylist(), freq=frequency)
        ends = map(max, periods.start_time, periods.end_time.normalize(), strict=True)
        return pa.chunked_array([list(map(str, ends))], pa.string())
    is_numeric = pa.types.is_floating(column.type) or pa.types.is_integer(column.type)
    return column if is_numeric else column.cast(pa.string())
