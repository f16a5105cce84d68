"""Dates as people spell them, whether in a file or in a table's index."""

import calendar
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache, partial

DATE_ORDERS = ("dmy", "mdy", "ymd")

_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
DATE = re.compile(
    rf"""(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\ )?
    (?P<day> \d{{1,4}}[-/.年]\ ?\d\d?[-/.月]\ ?\d{{1,4}}[.日]? | \d{{8}}(?=[T\ ]\d)
      | \d{{4}}[-/M]\d\d? | \d\d?[-/]\d{{4}} | \d{{4}}[-\ ]?Q\d | \d{{4}}-W\d\d
      | (?:\d{{1,4}}(?:st|nd|rd|th|\.)?[-/\ ]?)?(?:{_MONTHS})[a-z]{{0,6}}\.?[-/\ ]?
        (?:\d\d?(?:st|nd|rd|th)?[-/,\ ]+)?\d\d+
    )(?:(?:T|,?\ +)(?P<time>\d\d?:?\d\d.*))?""",
    re.IGNORECASE | re.VERBOSE,
)
_DAY_OR_MONTH = re.compile(r"\d\d?([-/.]) ?\d")


def read_dates(texts: Sequence[str], order: str | None = None) -> dict[str, list[datetime]]:
    """For each likely order of day, month and year, the dates up to the first that does not fit."""
    marks = {match[1] for match in map(_DAY_OR_MONTH.match, texts) if match}
    # Nobody writes the month first with points.
    likely = ("dmy", "ymd") if "." in marks else DATE_ORDERS if marks else ("ymd",)
    orders = [order] if order else likely
    return {name: until_fault(map(partial(_moment, name), texts)) for name in orders}


def until_fault(moments: Iterator[datetime]) -> list[datetime]:
    """The moments before the first that cannot be read."""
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
    if name := re.search(_MONTHS, day):
        numbers.insert(1, str(_MONTHS.index(name[0]) // 4 + 1))
        order = "dmy"
    if len(numbers) == 2:  # A year, and a month or a quarter.
        year, part = numbers if name or len(numbers[0]) == 4 else numbers[::-1]
        if len(year) < 4 and "-" not in day:
            raise ValueError(label)  # Mar-13 is a month, but Mar 13 is a day without its year.
        return month_end(_year(year), int(part) * (3 if "q" in day else 1))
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


def month_end(year: int, month: int) -> datetime:
    """The last day of a month, which stands for the month."""
    return datetime(year, month, calendar.monthrange(year, month)[1])
