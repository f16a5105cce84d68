"""Folders, archives and files of any format, opened as sheets."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path, PurePath
from typing import IO, Any

import pyarrow as pa

from asset_clusters.core.errors import InputError, listing
from asset_clusters.core.extras import require
from asset_clusters.core.text import printable
from asset_clusters.io.market_data.cells import NUMERIC, holds
from asset_clusters.io.market_data.sheets import ParquetSheet, Sheet, TextSheet

MAX_BYTES = 10**9
MAX_CELLS = 10**8

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
_TABLES = (".csv", ".tsv", ".txt", *_WORKBOOKS, *_PARQUET)
# Python's zipfile raises RuntimeError for a password or an unknown compression method.
_DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def open_sheets(paths: Iterable[Path], encoding: str | None, tab: str | None) -> Iterator[Sheet]:
    """One sheet for each file, including the files of folders and zip archives."""
    suffixes = set()
    for name, content in (file for path in paths for file in _contents(path)):
        suffixes.add(suffix := _unpacked(name).suffix.lower())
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


def _contents(path: Path) -> Iterator[tuple[PurePath, bytes]]:
    try:
        if path.is_dir():
            for name in _tables(path, [file.name for file in path.iterdir() if file.is_file()]):
                yield from _contents(path / name)
        elif path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                _require_size(path, sum(member.file_size for member in archive.infolist()))
                names = [name for name in archive.namelist() if not name.endswith("/")]
                for name in names if len(names) == 1 else _tables(path, names):
                    yield path / name, archive.read(name)
        else:
            with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as stream:
                yield path, _read(path, stream)
    except _DAMAGE as error:
        raise _unreadable(path, error) from None


def _tables(folder: Path, names: list[str]) -> list[str]:
    shown = [name for name in sorted(names) if not PurePath(name).name.startswith((".", "~$"))]
    tables = [n for n in shown if _unpacked(PurePath(n)).suffix.lower() in (*_TABLES, ".zip")]
    if not tables:
        raise InputError(f"{printable(folder)} holds no {', '.join(_TABLES)} file.")
    return tables


def _unpacked(path: PurePath) -> PurePath:
    return path.with_suffix("") if path.suffix.lower() in _OPENERS else path


def _read(path: Path, stream: IO[bytes]) -> bytes:
    """The unpacked size is known only by reading."""
    _require_size(path, step := max(path.stat().st_size, 2**12))
    parts, size = [], 0
    while part := stream.read(step):
        parts.append(part)
        _require_size(path, size := size + len(part))
    return b"".join(parts)


def _require_size(path: PurePath, n_bytes: int = 0, n_cells: int = 0) -> None:
    if n_bytes > MAX_BYTES or n_cells > MAX_CELLS:
        raise InputError(
            f"{printable(path)} is past the limit of {MAX_BYTES / 1e9:g} GB unpacked or "
            f"{MAX_CELLS:,} cells a file. Keep only the dates and columns that you need."
        )


def _unreadable(path: PurePath, error: Exception) -> InputError:
    return InputError(
        f"Cannot read {printable(path)}: {printable(getattr(error, 'strerror', None) or error)}. "
        "Check the path, and that the file is whole and is what its extension says."
    )


def _text(path: PurePath, content: bytes, encoding: str) -> Sheet:
    try:
        if encoding != "utf-8-sig" or not content.isascii():
            content = content.decode(encoding).encode()
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{printable(path)} cannot be decoded as {encoding!r} ({error}). Save it as UTF-8, or "
            "name its encoding with encoding= (--encoding), such as cp1252 or utf-16."
        ) from None
    return TextSheet.of_text(path, _unpacked(path).stem, content)


def _workbook(path: PurePath, content: bytes, tab: str | None) -> Sheet:
    calamine = require("python_calamine", extra="excel", package="python-calamine")
    try:
        if zipfile.is_zipfile(io.BytesIO(content)):
            parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
            _require_size(path, sum(part.file_size for part in parts))
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = book.sheet_names
        if tab is not None and tab not in names:
            raise InputError(
                f"{printable(path)} has no sheet {tab!r}. Give sheet= (--sheet) one of "
                f"{listing(names, most=30)}."
            )
        for name in names if tab is None else [tab]:
            page = book.get_sheet_by_name(name)
            _require_size(path, n_cells=page.total_height * page.total_width)
            rows = page.to_python(skip_empty_area=False) if page.height else []
            numbers = (cell for row in rows for cell in row if holds(str(cell)) in NUMERIC)
            if len(list(islice(numbers, 3))) == 3:
                break  # A cover sheet holds a number or two at most.
        else:
            raise InputError(
                f"{printable(path)} has no table of numbers in {listing([tab] if tab else names)}."
                " Export it again, or choose another sheet with sheet= (--sheet)."
            )
    except (calamine.CalamineError, *_DAMAGE) as error:
        raise _unreadable(path, error) from None
    # A workbook stores the ticker 7203 and the day number 45357 as floats.
    cells = ([int(c) if isinstance(c, float) and c.is_integer() else c for c in r] for r in rows)
    sheet = TextSheet.of_rows(path, _unpacked(path).stem, cells, "row")
    if tab is None and len(names) > 1:
        sheet.notices.append(
            f"Read the sheet {name!r}, of {listing(names)}; sheet= (--sheet) picks another."
        )
    return sheet


def _parquet(path: PurePath, content: bytes) -> Sheet:
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(pa.BufferReader(content))
        _require_size(path, n_cells=file.metadata.num_rows * file.metadata.num_columns)
        return ParquetSheet.of_table(path, _unpacked(path).stem, file.read())
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise _unreadable(path, error) from None
