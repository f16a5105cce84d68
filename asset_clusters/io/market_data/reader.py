"""Prices or returns from a user's files."""

import datetime
import os
from collections import defaultdict
from contextlib import suppress
from itertools import chain, compress, islice
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import attrs
import numpy as np

from asset_clusters.core.errors import InputError, listing
from asset_clusters.core.options import check_choice
from asset_clusters.core.text import printable
from asset_clusters.data.date_spellings import DATE_ORDERS
from asset_clusters.data.gate import check_data, is_symmetric
from asset_clusters.data.panel import Panel
from asset_clusters.data.prices import LevelsError
from asset_clusters.data.returns import align_returns
from asset_clusters.io.market_data.blocks import ValueBlock, gather
from asset_clusters.io.market_data.cells import CellType, cell_type
from asset_clusters.io.market_data.files import open_sheets
from asset_clusters.io.market_data.labels import label_values
from asset_clusters.io.market_data.layouts import Layout, find_layout
from asset_clusters.io.market_data.records import Records, read_records
from asset_clusters.io.market_data.sheets import NoNumbersError, Sheet
from asset_clusters.io.market_data.stacks import batches, stack
from asset_clusters.io.market_data.units import CHOOSE_KIND, Kind, Unit, clean_values, share_a_unit


@attrs.frozen(kw_only=True, eq=False, slots=False)
class ReturnsFile(Panel):
    """Simple returns as fractions, oldest first, ready for `find_clusters`.

    Attributes:
        values: (n_observations, n_assets), with NaN for gaps.
        assets: The names as text, including those of assets with no data.
        dates: Dates, datetimes for intraday data, row numbers, or None.
        kind: What the files held.
        notices: A sentence for each choice made in reading them.
        start: The label of the files' first row. For prices, that row has no return.
        n_unsettled: How many of the last rows may be folded together once later rows are known.
        was_percent: Whether returns without percent signs were divided by 100.
        unit_doubt: Why some returns may be 100 times too large, or None. No correlation depends
            on that, but a volatility does.
    """

    kind: Kind
    notices: tuple[str, ...] = ()
    start: datetime.date | int | None = None
    n_unsettled: int = 0
    was_percent: bool = False
    unit_doubt: str | None = None


class MatrixFileError(InputError):
    """A file holds a matrix, not prices or returns. `matrix` has its rows in its columns' order."""

    matrix: Panel


class _File(NamedTuple):
    block: ValueBlock
    kind: Kind
    has_dates: bool
    notices: list[str]
    unit: Unit


def read_returns(
    *paths: str | os.PathLike[str],
    kind: Kind | None = None,
    field: str | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    decimal: Literal[".", ","] | None = None,
    percent: bool | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> ReturnsFile:
    r"""Read prices or returns from text, compressed, Parquet or Excel files, or folders of them.

    A table may be wide, long, transposed or hold one asset, and several files are joined on the
    date. Holidays and short gaps are handled as in `to_returns`. An option that is left as None is
    worked out from the file.

    Args:
        paths: Files, folders or zip archives.
        kind: What the files hold: "prices", "returns", or "features" to take as they stand.
        field: The column to read where each asset has several, by default the adjusted close, the
            close or the return. "all" takes every column as an asset.
        date_order: The order of day, month and year in dates such as 01/02/2024.
        decimal: The decimal mark.
        percent: Whether returns without percent signs are in percent.
        encoding: The encoding of text files, by default UTF-8.
        sheet: The sheet of a workbook, by default the first visible one that holds numbers.

    Returns:
        The simple returns, oldest first, with a notice for each choice that was made.

    Raises:
        InputError: If a file is damaged, ambiguous, too large or holds a correlation matrix, or an
            option does not apply. The message names the line and the remedy.

    Example:
        >>> from tempfile import TemporaryDirectory
        >>> with TemporaryDirectory() as folder:
        ...     path = Path(folder, "prices.csv")
        ...     _ = path.write_text("date,AAA,BBB\n2024-03-13,100,50\n2024-03-14,102,49")
        ...     data = read_returns(path)
        >>> data.kind, data.assets, data.values.round(2).tolist()
        ('prices', ('AAA', 'BBB'), [[0.02, -0.02]])
    """
    for name, value, choices in (
        ("kind", kind, get_args(Kind)),
        ("date_order", date_order, DATE_ORDERS),
        ("decimal", decimal, (".", ",")),
        ("percent", percent, (True, False)),
    ):
        if value is not None:
            check_choice(name, value, choices)
    for name, text in (("field", field), ("encoding", encoding), ("sheet", sheet)):
        if not isinstance(text, str | None):
            raise InputError(f"{name} must be a name, as text; got {text!r}.")
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError("Give one or more paths of files or folders; unpack a list with *paths.")

    def read(table: Sheet) -> _File:
        return _read(find_layout(table, field, decimal, is_alone), kind, date_order, percent)

    sheets = open_sheets(map(Path, paths), encoding, sheet)
    is_alone = len(first_two := list(islice(sheets, 2))) == 1
    files, empty, n_files = [], {}, 0
    for batch in batches(chain(first_two, sheets)):
        n_files += len(batch)
        # If anything in a stack is amiss, its files are read one by one, so that each has its own
        # unit and an error names the file and the line.
        with suppress(InputError):
            first = attrs.evolve(batch[0], notices=[])
            table = batch[1:] and stack(batch, find_layout(first, field, decimal, is_alone))
            if table and ((file := read(table)).kind == "prices" or share_a_unit(file.block)):
                files.append(file)
                continue
        for single in batch:
            try:
                files.append(read(single))
            except NoNumbersError as error:
                empty[single.path] = error
    if not files:
        raise next(iter(empty.values()))
    return _combine(files, n_files - len(empty), [path.name for path in empty])


@np.errstate(over="ignore", invalid="ignore")
def _read(layout: Layout, kind: Kind | None, date_order: str | None, percent: bool | None) -> _File:
    sheet, records = layout.sheet, read_records(layout)
    if np.isnan(records.values).all():
        raise sheet.no_numbers("has no numbers to read. Export it again.")
    _refuse_matrix(layout, records)
    block = gather([label_values(layout, records, date_order)], sheet.notices)
    signed = set(compress(layout.assets.values(), records.had_percent))
    had_signs = np.array([name in signed for name in block.assets]) | records.had_percent.all()
    kind, unit = clean_values(layout, block, had_signs, kind, percent)
    return _File(block, kind, bool(layout.dates), sheet.notices, unit)


def _refuse_matrix(layout: Layout, records: Records) -> None:
    """A matrix is square, and names its rows as its columns or is symmetric but for a typo."""
    assets = [asset for asset in layout.assets.values() if asset]
    keys = (records.labels[j].texts[0] for j in layout.dates)
    if not 1 < len(assets) == len(records.values) or CellType.DATE in map(cell_type, keys):
        return
    values, is_named = records.values[:, list(map(bool, layout.assets.values()))], False
    for j, (texts, codes) in records.labels.items():
        if sorted(names := [texts[code] for code in codes]) == sorted(assets):
            values[np.argsort(assets)], is_named = values[np.argsort(names)], j in layout.texts
    values = np.where(np.isnan(values), values.T, values)  # One triangle is enough.
    if is_named or is_symmetric(values) or np.mean(values == values.T) > 0.9:
        error = MatrixFileError(
            f"{printable(layout.sheet.path)} holds a matrix, not prices or returns. Give it alone "
            "to `asset-clusters fit`, or load it with pandas for from_correlation and its kin."
        )
        error.matrix = Panel(values=values, assets=tuple(assets))
        raise error


def _combine(files: list[_File], n_files: int, empty: list[str]) -> ReturnsFile:
    """The returns of all files on one calendar, with each notice given once."""
    (block, kind, has_dates, *_), sources = files[0], defaultdict(list)
    for file in files:
        if file.kind != kind:
            problem = f"{block.source} seems to hold {kind} and {file.block.source} {file.kind}"
            raise InputError(f"{problem}. If so, read them separately. {CHOOSE_KIND}")
        if n_files > 1 and not file.has_dates:
            raise InputError(f"{file.block.source} has no dates to join it on. Add a date column.")
        for notice in file.notices:
            sources[notice].append(os.path.basename(file.block.source))
    notices = [
        notice if len(names) == len(files) else f"{listing(names, most=3)}: {notice}"
        for notice, names in sources.items()
    ]
    was_percent = any(file.unit == "percent" for file in files)
    if (unit_doubt := _unit_doubt(files, was_percent)) and files[1:]:
        notices.append(unit_doubt)
    if empty:
        notices.append(f"Left out {listing(empty, most=len(empty))}, in which there is no data.")
    notices += [f"Joined {n_files:,} files on the date."] if n_files > 1 else []
    block = gather([file.block for file in files], notices) if files[1:] else block
    dates = block.stamps.tolist() if has_dates else None
    panel = Panel(values=block.values, assets=tuple(block.assets), dates=dates)
    values, rows, n_unsettled = panel.values, np.arange(len(block.values)), 0
    if kind != "features":
        try:
            check_data(panel, holds=kind, min_rows=2 if kind == "prices" else 1)
        except LevelsError as error:
            raise InputError(
                f"{str(error).partition('. ')[0]}. Keep prices and returns apart. If the columns "
                f"are one asset's fields, give field= (--field) one of {listing(block.assets)}."
                " If they are features, such as macro series, give kind='features' (--features)."
            ) from None
        values, rows, said, n_unsettled = align_returns(panel, are_prices=kind == "prices")
        notices += said
    return ReturnsFile(
        values=values,
        assets=panel.assets,
        dates=tuple(block.stamps[rows].tolist()) if has_dates else None,
        is_features=kind == "features",
        kind=kind,
        notices=tuple(notices),
        start=None if dates is None else dates[0],
        n_unsettled=n_unsettled,
        was_percent=was_percent,
        unit_doubt=unit_doubt,
    )


def _unit_doubt(files: list[_File], has_percent: bool) -> str | None:
    """Why some of the files that were read as fractions may be in percent."""
    suspects = ("doubtful", "fraction") if has_percent else ("doubtful",)
    names = listing(os.path.basename(f.block.source) for f in files if f.unit in suspects)
    why = "other files are" if has_percent else "their size, their gains or a heading suggests"
    return f"The returns in {names} may be in percent, as {why}." if names else None
