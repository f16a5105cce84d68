"""Files of any format as sheets of delimited text."""

import bz2
import csv
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path, PurePath
from typing import IO, Any, NamedTuple

import attrs

from asset_clusters.core.errors import InputError, listing
from asset_clusters.core.text import printable
from asset_clusters.io.cells import NUMERIC, holds

MAX_BYTES = 10**9
MAX_CELLS = 10**8

_BLOCK = 2**19  # Characters parsed at a time, which bounds the working memory.
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
_TABLES = (".csv", ".tsv", ".txt", *_WORKBOOKS, *_PARQUET)
# Python's zipfile raises RuntimeError for a password or an unknown compression method.
_DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


class Row(NamedTuple):
    """The stripped cells of one line, which is counted from 1."""

    line: int
    cells: list[str]


@attrs.frozen(kw_only=True)
class Sheet:
    """Delimited text, held in blocks of whole lines. `unit` is what a message calls a line."""

    path: PurePath
    blocks: Sequence[str]
    separator: str = "\t"
    unit: str = "row"
    notices: list[str] = attrs.field(factory=list)

    @property
    def stem(self) -> str:
        """The name of the file without its extensions."""
        return _unpacked(self.path).stem

    def rows(self, blocks: Iterable[str] | None = None, first_line: int = 1) -> Iterator[Row]:
        """The rows that are not blank, of the whole sheet or of some blocks."""
        lines = _lines(self.blocks if blocks is None else blocks)
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        line = first_line
        try:
            for cells in reader:
                if any(stripped := [cell.strip() for cell in cells]):
                    yield Row(line, stripped)
                line = first_line + reader.line_num
        except csv.Error as error:
            raise self.fault(line, f"cannot be split ({error}). Close its quotes.") from None

    def fault(self, line: int, problem: str) -> InputError:
        """An error about one line."""
        return InputError(f"{printable(self.path)}, {self.unit} {line} {problem}")

    def error(self, problem: str) -> InputError:
        """An error about the whole sheet."""
        return InputError(f"{printable(self.path)} {problem}")


def open_sheets(paths: Iterable[Path], encoding: str | None, tab: str | None) -> Iterator[Sheet]:
    """One sheet for each file, including the files of folders and zip archives."""
    has_text = has_workbook = False
    for path in chain.from_iterable(map(_files, paths)):
        with _reading(path):
            for name, stream in _streams(path):
                suffix = _unpacked(name).suffix.lower()
                if suffix in _WORKBOOKS:
                    has_workbook = True
                    yield _workbook(name, _bytes(name, stream), tab)
                elif suffix in _PARQUET:
                    yield _parquet(name, _bytes(name, stream))
                else:
                    has_text = True
                    yield _text(name, stream, encoding or "utf-8-sig")
    if tab is not None and not has_workbook:
        raise InputError("sheet= (--sheet) applies to workbooks, and none was given. Leave it out.")
    if encoding is not None and not has_text:
        raise InputError("encoding= (--encoding) applies to text files only. Leave it out.")


def tabbed(rows: Iterable[Iterable[object]]) -> list[str]:
    """Rows of cells as blocks of tab-separated text."""
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    text.seek(0)
    return list(_blocks(text))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"Cannot read {printable(path)}: {printable(cause)}. Check the path, and that the file "
            "is whole and is what its extension says."
        ) from None


def _files(path: Path) -> list[Path]:
    with _reading(path):
        if not path.is_dir():
            return [path]
        files = [file for file in sorted(path.iterdir()) if file.is_file() and _is_table(file)]
    if not files:
        raise InputError(f"The folder {printable(path)} holds no {', '.join(_TABLES)} file.")
    return files


def _is_table(path: PurePath) -> bool:
    is_hidden = path.name.startswith((".", "~$"))
    return not is_hidden and _unpacked(path).suffix.lower() in (*_TABLES, ".zip")


def _unpacked(path: PurePath) -> PurePath:
    return path.with_suffix("") if path.suffix.lower() in _OPENERS else path


def _streams(path: Path) -> Iterator[tuple[PurePath, IO[bytes]]]:
    _require_size(path, path.stat().st_size)
    if path.suffix.lower() != ".zip":
        with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as stream:
            yield path, stream
        return
    with zipfile.ZipFile(path) as archive:
        _require_size(path, sum(member.file_size for member in archive.infolist()))
        files = sorted(name for name in archive.namelist() if not name.endswith("/"))
        if not (names := [name for name in files if len(files) == 1 or _is_table(PurePath(name))]):
            raise InputError(f"The archive {printable(path)} holds no {', '.join(_TABLES)} file.")
        for name in names:
            with archive.open(name) as stream:
                yield path / name, stream


def _require_size(path: PurePath, n_bytes: int, n_cells: int = 0) -> None:
    if n_bytes > MAX_BYTES or n_cells > MAX_CELLS:
        raise InputError(
            f"{printable(path)} is past the limit of {MAX_BYTES / 1e9:g} GB unpacked or "
            f"{MAX_CELLS:,} cells a file. Keep only the dates and columns that you need."
        )


def _bytes(path: PurePath, stream: IO[bytes]) -> io.BytesIO:
    content = io.BytesIO()
    while content.write(stream.read(_BLOCK)):
        _require_size(path, content.tell())
    content.seek(0)
    return content


def _blocks(text: IO[str]) -> Iterator[str]:
    while block := text.read(_BLOCK):
        block += text.readline(MAX_BYTES)
        if '"' in block and block.count('"') % 2:  # A quoted cell goes on in the next lines.
            for _ in range(100):
                block += (line := text.readline(_BLOCK * 100))
                if line.count('"') % 2:
                    break
        yield block if block.endswith("\n") else block + "\n"


def _lines(blocks: Iterable[str]) -> Iterator[str]:
    for block in blocks:
        start = 0
        while end := block.find("\n", start) + 1:
            yield block[start:end]
            start = end


def _text(path: PurePath, stream: IO[bytes], encoding: str) -> Sheet:
    blocks, size = [], 0
    try:
        with io.TextIOWrapper(stream, encoding) as text:
            for block in _blocks(text):
                _require_size(path, size := size + len(block))
                blocks.append(block)
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{printable(path)} cannot be decoded as {encoding!r} ({error}). Save it as UTF-8, or "
            "name its encoding with encoding= (--encoding), such as cp1252 or utf-16."
        ) from None
    if separator := _separator(list(islice(_lines(blocks), 200))):
        return Sheet(path=path, blocks=blocks, separator=separator, unit="line")
    cells = (re.findall(r'"[^"]*"|\S+', line) for line in _lines(blocks))
    return Sheet(path=path, blocks=tabbed([c.strip('"') for c in r] for r in cells), unit="line")


def _separator(lines: list[str]) -> str | None:
    """The first mark that most lines hold, or None for columns set apart by spaces.

    `csv.Sniffer` is thrown by titles and takes decimal commas for separators.
    """
    lines = [re.sub('"[^"]*"', "", line).strip(" \n") for line in lines]
    counts = {mark: sum(mark in line for line in lines) for mark in "\t;|,"}
    counts[" "] = sum(" " in line and not any(mark in line for mark in "\t;|,") for line in lines)
    most = max(counts.values())
    mark = next(
        m for m, count in counts.items() if count > most / (4 if m == "," else 2) or not most
    )
    return None if mark == " " else mark


def _missing_extra(path: PurePath, extra: str, package: str) -> InputError:
    return InputError(
        f"Reading {printable(path)} needs the extra '{extra}' of asset-clusters: "
        f"pip install {package}"
    )


def _workbook(path: PurePath, content: io.BytesIO, tab: str | None) -> Sheet:
    try:
        from python_calamine import CalamineError, CalamineWorkbook
    except ImportError:
        raise _missing_extra(path, "excel", "python-calamine") from None
    if zipfile.is_zipfile(content):
        _require_size(path, sum(part.file_size for part in zipfile.ZipFile(content).infolist()))
    content.seek(0)
    try:
        book = CalamineWorkbook.from_filelike(content)
        names = book.sheet_names
        if tab is not None and tab not in names:
            raise InputError(
                f"{printable(path)} has no sheet {tab!r}. Give sheet= (--sheet) one of "
                f"{listing(names, most=30)}."
            )
        for name in names if tab is None else [tab]:
            page = book.get_sheet_by_name(name)
            _require_size(path, 0, page.total_height * page.total_width)
            rows = page.to_python(skip_empty_area=False) if page.height else []
            numbers = (cell for row in rows for cell in row if holds(str(cell)) in NUMERIC)
            if len(list(islice(numbers, 3))) == 3:
                break  # A cover sheet holds a number or two at most.
        else:
            raise InputError(
                f"{printable(path)} has no table of numbers in {listing([tab] if tab else names)}."
                " Export it again, or choose another sheet with sheet= (--sheet)."
            )
    except CalamineError as error:
        raise OSError(error) from None
    # A workbook stores the ticker 7203 and the day number 45357 as floats.
    cells = ([int(c) if isinstance(c, float) and c.is_integer() else c for c in r] for r in rows)
    sheet = Sheet(path=path, blocks=tabbed(cells))
    if tab is None and len(names) > 1:
        sheet.notices.append(
            f"Read the sheet {name!r}, of {listing(names)}; sheet= (--sheet) picks another."
        )
    return sheet


def _parquet(path: PurePath, content: io.BytesIO) -> Sheet:
    try:
        from pyarrow import ArrowException
        from pyarrow.csv import write_csv
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise _missing_extra(path, "parquet", "pyarrow") from None
    text = io.BytesIO()
    try:
        file = ParquetFile(content)
        _require_size(path, 0, file.metadata.num_rows * file.metadata.num_columns)
        write_csv(file.read(), text)
        text.seek(0)
        blocks = list(_blocks(io.TextIOWrapper(text, "utf-8")))
    except (ArrowException, UnicodeError) as error:
        raise OSError(error) from None
    return Sheet(path=path, blocks=blocks, separator=",")
