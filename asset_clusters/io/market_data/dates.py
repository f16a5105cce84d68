"""The labels of rows, as dates, times or row numbers."""

import calendar
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from itertools import repeat
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from asset_clusters.core.errors import InputError, listing
from asset_clusters.io.market_data.cells import NUMERIC, CellType, cell_type, distinct_types, plain

Stamps: TypeAlias = NDArray[Any]
"""Row numbers as integers, days as datetime64[D], or times as datetime64[us]."""

Fault: TypeAlias = Callable[[int, str], InputError]
"""Makes the error about the label at a position, from the clause that follows the label."""

DATE_ORDERS = ("dmy", "mdy", "ymd")

_THREE_NUMBERS = re.compile(r"(\d{1,4})[-/.年] ?(\d\d?)[-/.月] ?(\d{1,4})[.日]?(?:(?:T|,? +)(.+))?")
_MONTH = re.compile(r"(?P<year>\d{4})[-/M]?(?P<month>\d\d?)")
_MONTH_FIRST = re.compile(r"(?P<month>\d\d?|[A-Za-z]+)[-/ ]?(?P<year>(?<=\D)\d{4}|(?<=-)\d\d)")
_QUARTER = re.compile(r"(\d{4})[- ]?[Qq]([1-4])")
_UNEVEN = 20  # Weekends and holidays make one step up to about 10 times another.
_EPOCH = datetime(1970, 1, 1)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)


def to_moments(labels: Sequence[str], order: str | None, fault: Fault) -> list[datetime] | None:
    """Each label as a moment, under the one reading that fits them all; None for row numbers."""
    if labels[0][4:5] == "-":
        with suppress(ValueError):
            return list(map(datetime.fromisoformat, labels))
    labels = labels if "".join(labels).isascii() else list(map(plain, labels))
    if distinct_types(labels) <= NUMERIC:
        return _from_numbers(labels, fault)
    readings = {}
    for candidate in [order] if order else _possible_orders(labels):
        readings[candidate] = moments = list[datetime]()
        with suppress(ValueError, OverflowError):
            moments.extend(map(_moment, labels, repeat(candidate)))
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


def are_dates(labels: Sequence[str]) -> bool:
    """Whether whole numbers spell dates, as 20240306, 202403 and 45357 do."""
    with suppress(InputError):
        return _from_numbers(labels, lambda _, problem: InputError(problem)) is not None
    return False


def _possible_orders(labels: Sequence[str]) -> Sequence[str]:
    for label in labels:
        if (match := _THREE_NUMBERS.fullmatch(label)) and len(match[1]) < 3:
            # Nobody writes the month first with points.
            return ("dmy", "ymd") if label[len(match[1])] == "." else DATE_ORDERS
    return ("ymd",)


@lru_cache(maxsize=2**14)  # The files of a folder repeat the same dates.
def _moment(label: str, order: str) -> datetime:
    if match := _THREE_NUMBERS.fullmatch(label):
        parts = dict(zip("ymd" if len(match[1]) > 2 else order, match.groups(), strict=False))
        day = datetime(_year(parts["y"]), int(parts["m"]), int(parts["d"]))
        if not match[4]:
            return day
        with suppress(ValueError):
            return datetime.fromisoformat(f"{day.date()} {match[4]}")
        return _spelt_out(f"{day.date()} {match[4]}")
    if match := _QUARTER.fullmatch(label):
        return _month_end(int(match[1]), 3 * int(match[2]))
    if match := _MONTH.fullmatch(label) or _MONTH_FIRST.fullmatch(label):
        month = match["month"]
        number = int(month) if month.isdecimal() else _spelt_out(f"1 {month} 2000").month
        return _month_end(_year(match["year"]), number)
    if cell_type(label) is not CellType.DATE:
        raise ValueError(label)
    with suppress(ValueError):
        return datetime.fromisoformat(label)
    return _spelt_out(label)


def _spelt_out(label: str) -> datetime:
    from dateutil import parser

    has_offset = re.search(r":\d\d(\.\d+)? ?(Z|UTC|[+-]\d\d:?\d\d)$", label)
    moment = parser.parse(label, default=datetime.min, ignoretz=not has_offset)
    if moment.year == 1:
        raise ValueError(label)
    moment.utcoffset()  # Raises for an offset of a day or more.
    return moment if str(moment.year) in label else moment.replace(_year(f"{moment:%y}"))


def _year(digits: str) -> int:
    """Two digits mean the latest such year that is not after next year."""
    if len(digits) not in (2, 4):
        raise ValueError(digits)
    if len(digits) == 4:
        return int(digits)
    next_year = date.today().year + 1
    return next_year - (next_year - int(digits)) % 100


def _month_end(year: int, month: int) -> datetime:
    return datetime(year, month, calendar.monthrange(year, month)[1])


_NUMBERED: list[tuple[float, float, Callable[[str], datetime]]] = [
    (1800, 2200, lambda year: _month_end(int(year), 12)),
    (10_000, 80_000, lambda days: _SPREADSHEET_EPOCH + timedelta(0, round(float(days) * 86_400))),
    (1800_00, 2200_00, lambda month: _month_end(int(month[:4]), int(month[4:]))),
    (1800_00_00, 2200_00_00, datetime.fromisoformat),
    (1e8, 5e9, lambda seconds: _EPOCH + timedelta(seconds=float(seconds))),
    (1800e8, 2200e8, lambda minute: datetime.strptime(minute, "%Y%m%d%H%M")),
    (3e11, 5e12, lambda milliseconds: _EPOCH + timedelta(milliseconds=float(milliseconds))),
    (1800e10, 2200e10, lambda second: datetime.strptime(second, "%Y%m%d%H%M%S")),
]


def _from_numbers(labels: Sequence[str], fault: Fault) -> list[datetime] | None:
    """The size of the numbers says what they count."""
    if not "".join(labels).isdecimal():
        labels = [re.sub(r"\.0*$", "", label.replace(",", ".")) for label in labels]
    sizes = [float(label) if label.replace(".", "", 1).isdecimal() else -1 for label in labels]
    middle = sorted(sizes)[len(sizes) // 2]
    is_count = min(sizes) < 1800 and max(sizes) - min(sizes) < 10 * len(sizes)
    low, high, convert = next(
        (reading for reading in _NUMBERED if reading[0] <= middle < reading[1] and not is_count),
        (0, 1e18, None),
    )
    moments = []
    for n, (label, size) in enumerate(zip(labels, sizes, strict=True)):
        try:
            if not low <= size < high or (convert is None and not label.isdecimal()):
                raise ValueError(label)
            if convert:
                moments.append(convert(label))
        except ValueError:
            raise fault(n, "which is not a date like the others. Write it as YYYY-MM-DD.") from None
    return moments if convert else None
