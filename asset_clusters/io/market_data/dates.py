"""The labels of rows, as dates, times or row numbers."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from asset_clusters.core.errors import InputError, listing
from asset_clusters.data.date_spellings import month_end, read_dates, until_fault
from asset_clusters.io.market_data.cells import NUMERIC, distinct_types, plain

Stamps: TypeAlias = NDArray[Any]
"""Row numbers as integers, days as datetime64[D], or times as datetime64[us]."""

_NUMBER, _WHOLE = re.compile(r"\d+([.,]\d*)?"), re.compile(r"\d{1,18}([.,]0*)?")
_UNEVEN = 20  # Weekends and holidays make one step up to about 10 times another.
_EPOCH, _SPREADSHEET_EPOCH = datetime(1970, 1, 1), datetime(1899, 12, 30)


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
    is_numeric = distinct_types(labels) <= NUMERIC
    readings = {"": until_fault(_from_numbers(labels))} if is_numeric else read_dates(labels, order)
    if readings.get("") == [] and all(map(_WHOLE.fullmatch, labels)) and _are_counts(labels):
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


def _are_counts(labels: Sequence[str]) -> bool:
    """Row numbers lie close together or run one way. Dates such as 31012024 do neither."""
    numbers = np.array([float(label.replace(",", ".")) for label in labels])
    return bool(np.ptp(numbers) < 10 * len(numbers) or len(set(np.diff(numbers) > 0)) == 1)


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
    return len(until_fault(_from_numbers(numbers))) == len(numbers)


_BY_SIZE: list[tuple[float, float, Callable[[float], datetime]]] = [
    (1800, 2200, lambda year: datetime.strptime(f"{year:g}1231", "%Y%m%d")),
    (10_000, 80_000, lambda days: _SPREADSHEET_EPOCH + timedelta(0, round(days * 86_400))),
    (1800_00, 2200_00, lambda month: month_end(*divmod(int(month), 100))),
    (1800_00_00, 2200_00_00, lambda day: datetime.fromisoformat(f"{day:.0f}")),
    (1e8, 5e9, lambda seconds: _EPOCH + timedelta(seconds=seconds)),
    (1800e8, 2200e8, lambda minute: datetime.strptime(f"{minute:.0f}", "%Y%m%d%H%M")),
    (3e11, 5e12, lambda milliseconds: _EPOCH + timedelta(milliseconds=milliseconds)),
    (1800e10, 2200e10, lambda second: datetime.strptime(f"{second:.0f}", "%Y%m%d%H%M%S")),
    (3e14, 5e15, lambda microseconds: _EPOCH + timedelta(microseconds=microseconds)),
    (3e17, 5e18, lambda nanoseconds: _EPOCH + timedelta(microseconds=nanoseconds / 1000)),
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
