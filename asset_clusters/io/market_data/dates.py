"""The labels of rows, as dates, times or row numbers."""

import calendar
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache, partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from asset_clusters.core.errors import InputError, listing
from asset_clusters.io.market_data.cells import DATE, MONTHS, NUMERIC, distinct_types, plain

Stamps: TypeAlias = NDArray[Any]
"""Row numbers as integers, days as datetime64[D], or times as datetime64[us]."""

DATE_ORDERS = ("dmy", "mdy", "ymd")

_NUMBER, _WHOLE = re.compile(r"\d+([.,]\d*)?"), re.compile(r"\d{1,18}([.,]0*)?")
_DAY_OR_MONTH = re.compile(r"\d\d?([-/.]) ?\d")
_UNEVEN = 20  # Weekends and holidays make one step up to about 10 times another.
_EPOCH = datetime(1970, 1, 1)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)


def to_moments(
    labels: Sequence[str], order: str | None, fault: Callable[[int, str], InputError]
) -> list[datetime] | None:
    """Each label as a moment, under the one reading that fits them all; None for row numbers.

    `fault` makes the error about the label at a position, from a clause that follows the label.
    """
    if labels[0][4:5] == "-":
        with suppress(ValueError):
            return list(map(datetime.fromisoformat, labels))
    labels = labels if "".join(labels).isascii() else list(map(plain, labels))
    if is_numeric := distinct_types(labels) <= NUMERIC:
        attempts = {"": _from_numbers(labels)}
    else:
        marks = {match[1] for match in map(_DAY_OR_MONTH.match, labels) if match}
        # Nobody writes the month first with points.
        orders = ("dmy", "ymd") if "." in marks else DATE_ORDERS if marks else ("ymd",)
        attempts = {o: map(partial(_moment, o), labels) for o in ([order] if order else orders)}
    readings = {name: _until_fault(moments) for name, moments in attempts.items()}
    if is_numeric and not readings[""] and all(map(_WHOLE.fullmatch, labels)):
        return None
    if (n_read := max(map(len, readings.values()))) < len(labels):
        like = f"in the order {order}" if order else "like the others"
        raise fault(n_read, f"which is not a date {like}. Write it as YYYY-MM-DD.")
    readings = _plausible({name: read for name, read in readings.items() if len(read) == n_read})
    first, *others = readings.values()
    for other in others:
        for n in (n for n in range(n_read) if first[n] != other[n]):
            raise fault(
                n,
                f"which may be {first[n].date()} or {other[n].date()}: no date in the file tells "
                f"day from month. Give date_order= (--date-order) one of {listing(readings)}.",
            )
    return first


def _plausible(readings: dict[str, list[datetime]]) -> dict[str, list[datetime]]:
    """The readings that do not scatter the rows far more than another one does."""
    if len(readings) == 1:
        return readings
    steps = {k: np.diff(np.unique(local_days(v))).view(np.int64) for k, v in readings.items()}
    # 24/03/06 fits both ends as the year, but the wrong end scatters the rows over decades.
    if "ymd" in steps and steps["ymd"].sum() > min(days.sum() for days in steps.values()):
        del steps["ymd"]
    # The firsts of the months, read the wrong way round, are 12 days and then a year's pause.
    spread = {k: days.max() / days.min() if days.size else 1 for k, days in steps.items()}
    return {k: readings[k] for k in steps if spread[k] <= _UNEVEN * min(spread.values())}


def local_days(moments: Sequence[datetime]) -> Stamps:
    """The days as written, whatever the offset from UTC."""
    ordinals = np.fromiter(map(datetime.toordinal, moments), np.int64)
    return (ordinals - _EPOCH.toordinal()).astype("datetime64[D]")


def instants(moments: Sequence[datetime]) -> Stamps:
    """The times, in UTC where they carry an offset: local clocks repeat an hour each year."""
    epochs, tick = (_EPOCH, _EPOCH.replace(tzinfo=UTC)), timedelta(microseconds=1)
    ticks = [(moment - epochs[moment.tzinfo is not None]) // tick for moment in moments]
    return np.array(ticks, np.int64).astype("datetime64[us]")


def are_dates(numbers: Sequence[str]) -> bool:
    """Whether numbers spell dates, as 20240306, 202403 and 45357 do."""
    return len(_until_fault(_from_numbers(numbers))) == len(numbers)


def _until_fault(moments: Iterator[datetime]) -> list[datetime]:
    read: list[datetime] = []
    with suppress(ValueError, OverflowError):
        read.extend(moments)
    return read


@lru_cache(maxsize=2**14)  # The files of a folder repeat the same dates.
def _moment(order: str, label: str) -> datetime:
    if not (match := DATE.fullmatch(label)):
        raise ValueError(label)
    if match["day"].isdecimal() or "-W" in label:
        return datetime.fromisoformat(label)
    day, numbers = match["day"].lower(), re.findall(r"\d+", match["day"])
    if name := re.search(MONTHS, day):
        numbers.insert(1, str(MONTHS.index(name[0]) // 4 + 1))
        order = "dmy"
    if len(numbers) == 2:  # A year, and a month or a quarter.
        year, part = numbers if name or len(numbers[0]) == 4 else numbers[::-1]
        if len(year) < 4 and "-" not in day:
            raise ValueError(label)  # Mar-13 is a month, but Mar 13 is a day without its year.
        return _month_end(_year(year), int(part) * (3 if "q" in day else 1))
    parts = dict(zip("ymd" if len(numbers[0]) > 2 else order, numbers, strict=True))
    moment = datetime(_year(parts["y"]), int(parts["m"]), int(parts["d"]))
    return _at_time(moment, match["time"]) if match["time"] else moment


def _at_time(day: datetime, time: str) -> datetime:
    with suppress(ValueError):
        return datetime.fromisoformat(f"{day.date()} {time}")
    from dateutil import parser

    has_offset = re.search(r":\d\d(\.\d+)? ?(Z|UTC|[+-]\d\d:?\d\d)$", time)
    moment = parser.parse(f"{day.date()} {time}", default=day, ignoretz=not has_offset)
    moment.utcoffset()  # Raises for an offset of a day or more.
    return moment


def _year(digits: str) -> int:
    """Two digits mean the latest such year that is not after next year."""
    if len(digits) not in (2, 4):
        raise ValueError(digits)
    next_year = date.today().year + 1
    return int(digits) if len(digits) == 4 else next_year - (next_year - int(digits)) % 100


def _month_end(year: int, month: int) -> datetime:
    return datetime(year, month, calendar.monthrange(year, month)[1])


_BY_SIZE: list[tuple[float, float, Callable[[float], datetime]]] = [
    (1800, 2200, lambda year: datetime.strptime(f"{year:g}1231", "%Y%m%d")),
    (10_000, 80_000, lambda days: _SPREADSHEET_EPOCH + timedelta(0, round(days * 86_400))),
    (1800_00, 2200_00, lambda month: _month_end(*divmod(int(month), 100))),
    (1800_00_00, 2200_00_00, lambda day: datetime.fromisoformat(f"{day:.0f}")),
    (1e8, 5e9, lambda seconds: _EPOCH + timedelta(seconds=seconds)),
    (1800e8, 2200e8, lambda minute: datetime.strptime(f"{minute:.0f}", "%Y%m%d%H%M")),
    (3e11, 5e12, lambda milliseconds: _EPOCH + timedelta(milliseconds=milliseconds)),
    (1800e10, 2200e10, lambda second: datetime.strptime(f"{second:.0f}", "%Y%m%d%H%M%S")),
]


def _from_numbers(labels: Sequence[str]) -> Iterator[datetime]:
    """The moments up to the first label that does not fit. Its size says what a number counts."""
    sizes = [float(n.replace(",", ".")) if _NUMBER.fullmatch(n) else -1 for n in labels]
    is_count = min(sizes) < 1800 and max(sizes) - min(sizes) < 10 * len(sizes)
    middle = sorted(sizes)[len(sizes) // 2]
    for low, high, convert in _BY_SIZE:
        for size in sizes if low <= middle < high and not is_count else ():
            if not low <= size < high:
                return
            yield convert(size)
