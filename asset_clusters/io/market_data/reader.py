"""Prices or returns from a user's files."""

import os
from collections import defaultdict
from itertools import compress
from pathlib import Path
from typing import Literal, NamedTuple

import attrs
import numpy as np

from asset_clusters.core.errors import InputError, listing
from asset_clusters.core.options import check_choice
from asset_clusters.core.text import printable
from asset_clusters.data.panel import Panel
from asset_clusters.data.returns import to_returns
from asset_clusters.io.market_data import headers, units
from asset_clusters.io.market_data.dates import DATE_ORDERS
from asset_clusters.io.market_data.files import open_sheets
from asset_clusters.io.market_data.grids import Grid, gather, join
from asset_clusters.io.market_data.layouts import Layout, find_layout
from asset_clusters.io.market_data.pieces import to_pieces
from asset_clusters.io.market_data.records import read_records


@attrs.frozen(kw_only=True, eq=False, slots=False)
class ReturnsFile(Panel):
    """Simple returns as fractions, oldest first, ready for `find_clusters`.

    `values` is (n_observations, n_assets), with NaN for gaps, and `assets` includes those with no
    data. `dates` holds dates, datetimes for intraday data or row numbers, or is None. `kind` is
    what the files held, and `notices` has a sentence for each choice made in reading them.
    """

    kind: Literal["prices", "returns"]
    notices: tuple[str, ...] = ()


class _File(NamedTuple):
    name: str
    grid: Grid
    kind: headers.Kind
    notices: list[str]


def read_returns(
    *paths: str | os.PathLike[str],
    kind: Literal["prices", "returns"] | None = None,
    field: str | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    decimal: Literal[".", ","] | None = None,
    percent: bool | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> ReturnsFile:
    """Read prices or returns from text, compressed, Parquet or Excel files, or folders of them.

    A table may be wide, long, transposed or hold one asset; several files are joined on the date.
    A return that touches a missing price is missing. Each option is worked out from the file when
    left as None, and an `InputError` asks for it where the file is ambiguous.

    Args:
        kind: What the files hold.
        field: The column to read where each asset has several, by default the adjusted close, the
            close or the return. "all" takes every column as an asset.
        date_order: The order of day, month and year in dates such as 01/02/2024.
        decimal: The decimal mark.
        percent: Whether returns without percent signs are in percent.
        encoding: The encoding of text files, by default UTF-8.
        sheet: The sheet of a workbook, by default the first that holds numbers.
    """
    for name, value, choices in (
        ("kind", kind, ("prices", "returns")),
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

    with np.errstate(over="ignore", invalid="ignore"):
        files = [
            _read_file(find_layout(table, field, decimal), kind, date_order, percent)
            for table in open_sheets(map(Path, paths), encoding, sheet)
        ]
        return _combine(files)


def _read_file(
    layout: Layout, kind: headers.Kind | None, date_order: str | None, percent: bool | None
) -> _File:
    sheet, records = layout.sheet, read_records(layout)
    if np.isnan(records.values).all():
        raise sheet.error("has no numbers to read. Export it again, or choose field= (--field).")
    pieces = to_pieces(layout, records, date_order)
    grid = gather(pieces, sheet.notices)
    units.blank_markers(grid, sheet.notices)

    if kind:
        why = "you said so"
    elif records.had_percent.all() or percent:
        kind, why = "returns", "they are in percent"
    else:
        kind, why = units.infer_kind(sheet, grid, layout.field)
    sheet.notices.insert(0, f"Read the values as {kind}, because {why}.")

    if kind == "returns":
        signed = set(compress(layout.assets.values(), records.had_percent))
        had_signs = np.array([name in signed for name in grid.assets]) | records.had_percent.all()
        if percent is None and "%" in (layout.field or ""):
            percent = True
        units.clean_returns(grid, had_signs, percent, sheet.notices)
    elif percent is not None:
        raise sheet.error("holds prices, and percent= (--percent) is for returns. Leave it out.")
    else:
        units.clean_prices(grid, pieces, sheet.notices)
    grid = grid if layout.dates else grid._replace(stamps=None)
    return _File(printable(sheet.path), grid, kind, sheet.notices)


def _combine(files: list[_File]) -> ReturnsFile:
    example = {file.kind: file.name for file in files}
    if len(example) > 1:
        raise InputError(
            f"{example['prices']} seems to hold prices and {example['returns']} returns. Read them "
            "separately, or give kind='prices' (--prices) or kind='returns' (--returns)."
        )
    sources = defaultdict(list)
    for file in files:
        for notice in file.notices:
            sources[notice].append(Path(file.name).name)
    notices = [
        notice if len(names) == len(files) else f"{listing(names, most=3)}: {notice}"
        for notice, names in sources.items()
    ]
    stamps, assets, values = join([(file.name, file.grid) for file in files], notices)
    dates = None if stamps is None else tuple(stamps.tolist())
    panel = Panel(values=values, assets=tuple(assets), dates=dates)
    if files[0].kind == "prices":
        panel = to_returns(panel)
    return ReturnsFile(
        values=panel.values,
        assets=panel.assets,
        dates=panel.dates,
        kind=files[0].kind,
        notices=tuple(notices),
    )
