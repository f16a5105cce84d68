"""The options that say which returns to read, and the reading."""

import argparse
import datetime
import re
from collections.abc import Hashable
from typing import NamedTuple

import asset_clusters as ac
from asset_clusters.cli.output import notify
from asset_clusters.core.errors import InputError, listing
from asset_clusters.core.text import counted

_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.]?(\d\d?)(?:[-/.]?(\d\d?))?)?")


class Loaded(NamedTuple):
    """The returns, the assets that were set aside with their reasons, and all notices given.

    If `is_matrix`, a saved matrix stands in the place of the returns. `file` is all that was read.
    """

    # A named tuple reads its annotations at once, which would load NumPy for --help.
    returns: "ac.Panel"  # noqa: UP037
    set_aside: dict[Hashable, str]
    notices: list[str]
    is_matrix: bool = False
    file: "ac.io.ReturnsFile | None" = None  # noqa: UP037


def add_arguments(parser: argparse.ArgumentParser, *, needs_files: bool = True) -> None:
    """Add the files, and how to read them."""
    count = "+" if needs_files else "*"
    parser.add_argument(
        "files", nargs=count, metavar="FILE", help="files or folders of market data"
    )
    group = parser.add_argument_group("reading (all worked out from the file where it is clear)")
    kinds = group.add_mutually_exclusive_group()
    for kind in ("prices", "returns", "features"):
        kinds.add_argument(
            f"--{kind}",
            dest="kind",
            action="store_const",
            const=kind,
            help=f"the files hold {kind}",
        )
    add = group.add_argument
    add("--start", type=_period, metavar="DATE", help="first return: 2020, 2020-03 or 2020-03-16")
    add("--end", type=_period, metavar="DATE", help="last return, in the same forms; inclusive")
    add(
        "--field",
        metavar="NAME",
        help="where each asset has several columns, the one to read; or all",
    )
    add("--date-order", choices=("dmy", "mdy", "ymd"), type=str.lower, help="for 01/02/2024")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark, . or ,")
    add("--percent", action=argparse.BooleanOptionalAction, help="whether 1.5 means 1.5%%")
    add("--encoding", metavar="NAME", help="of text files (default: UTF-8)")
    add("--sheet", metavar="NAME", help="of a workbook (default: the first visible)")


def read(options: argparse.Namespace, percent: bool | None = None) -> ac.io.ReturnsFile:
    """All that the files hold. `percent` serves if the options leave that open."""
    return ac.io.read_returns(
        *options.files,
        kind=options.kind,
        field=options.field,
        date_order=options.date_order,
        decimal=options.decimal,
        percent=percent if options.percent is None else options.percent,
        encoding=options.encoding,
        sheet=options.sheet,
    )


def load(
    options: argparse.Namespace, *, screen: bool = True, growing: ac.io.ReturnsFile | None = None
) -> Loaded:
    """Read the files, keep the dates asked for, and set aside what cannot be clustered.

    A `growing` file has been read. Its last rows wait until it is known whether they are holidays.
    """
    file = growing or read(options)
    for notice in file.notices:
        notify(notice)
    returns: ac.Panel = file
    if growing and file.n_unsettled:
        returns = file.take_rows(slice(-file.n_unsettled))
        notify(
            f"Left the last {counted(file.n_unsettled, 'row')} for a later run, since most markets "
            "may have been closed."
        )
    returns = _between(returns, options.start, options.end)
    returns, set_aside = ac.screen(returns) if screen else (returns, {})
    by_reason: dict[str, list[Hashable]] = {}
    for asset, reason in set_aside.items():
        by_reason.setdefault(reason, []).append(asset)
    asides = [
        f"Set aside {listing(assets, most=len(assets))}: {'each' if assets[1:] else 'it'} {reason}."
        for reason, assets in by_reason.items()
    ]
    for notice in asides:
        notify(notice)
    if returns.n_assets == 0:
        raise InputError("No asset is left to cluster. Give more rows, or a wider range of dates.")
    return Loaded(returns, set_aside, [*file.notices, *asides], file=file)


def _period(text: str) -> tuple[int, ...]:
    match = _YEAR_FIRST.fullmatch(text.strip())
    parts = tuple(int(part) for part in match.groups() if part) if match else ()
    try:
        datetime.date(*(*parts, 1, 1)[:3])
    except TypeError, ValueError:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a date with its year first, such as 2020, 2020-03 or 2020-03-16"
        ) from None
    return parts


def _between(
    returns: ac.Panel, start: tuple[int, ...] | None, end: tuple[int, ...] | None
) -> ac.Panel:
    if (start is None and end is None) or returns.n_observations == 0:
        return returns
    dates = [date for date in returns.dates or () if isinstance(date, datetime.date)]
    if not dates:
        raise InputError("--start and --end need dates, and the rows have none. Leave them out.")
    start, end = start or (), end or ()
    days = [(date.year, date.month, date.day) for date in dates]
    rows = [row for row, day in enumerate(days) if day >= start and day[: len(end)] <= end]
    if not rows:
        raise InputError(
            f"No return lies between --start and --end; they run from {dates[0]} to {dates[-1]}."
        )
    return returns.take_rows(slice(rows[0], rows[-1] + 1))
