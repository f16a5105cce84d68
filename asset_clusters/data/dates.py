"""Row labels that are dates: recognising them, and finding their order."""

import datetime
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from asset_clusters.core.arrays import Ints
from asset_clusters.core.errors import InputError
from asset_clusters.core.text import date_text
from asset_clusters.data.date_spellings import DATE, read_dates

Labels: TypeAlias = Sequence[Hashable]

_DATE_TEXT = re.compile(
    r"\s*(\d{4}[-/.]\d\d?([-/.]\d\d?)?|\d\d?[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d\d(\d\d)?"
    r"|[A-Za-z]{3,9} \d\d?, \d{4}|(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d)([ T]\d\d?:.*)?\s*"
)
_YEAR_AND_MONTH = re.compile(r"((?:19|20)\d\d)(0[1-9]|1[0-2])")


def is_date(label: object) -> bool:
    """Whether a row or column label is a date, or text or a number that spells one."""
    if isinstance(label, str | int | np.integer):
        return _DATE_TEXT.fullmatch(str(label)) is not None
    return isinstance(label, datetime.date | np.datetime64) or hasattr(label, "to_timestamp")


def are_dates(labels: Labels) -> bool:
    """Whether the labels of some rows are dates, and not names or row numbers."""
    if getattr(getattr(labels, "dtype", None), "kind", "") == "M":
        return True
    ends = (labels[0], labels[len(labels) // 2], labels[-1]) if len(labels) else (None,)
    # Some of these spellings are tickers too, so they count as dates only where they label rows.
    return all(
        is_date(label) or DATE.fullmatch(str(label)) or _YEAR_AND_MONTH.fullmatch(str(label))
        for label in ends
    )


def require_distinct(dates: Labels) -> None:
    """Refuse a date that is given twice."""
    # A pandas index knows the answer without making an object of each date.
    if getattr(dates, "is_unique", False) or len(set(dates)) == len(dates) or not are_dates(dates):
        return
    date, count = Counter(dates).most_common(1)[0]
    raise InputError(
        f"The date {date_text(date)} is given {count} times. Keep one row for each date."
    )


def time_order(dates: Labels | None) -> Ints | None:
    """The positions of the rows from oldest to newest; None if they are so, or have no dates."""
    if dates is None or not are_dates(dates):
        return None
    if not isinstance(dates[0], str) and getattr(dates, "is_monotonic_increasing", False):
        return None
    times = as_times(dates)
    order = _sorted_positions(times)
    return None if order == list(range(len(order))) else np.array(order)


def as_times(dates: Labels) -> list[datetime.datetime]:
    """Dates of any type or spelling as `datetime`s, which can be compared with each other."""
    labels = list(dates)
    if all(isinstance(label, str | int | np.integer) for label in labels):
        return _parse([str(label).strip() for label in labels])
    return [_as_time(label, row) for row, label in enumerate(labels)]


def _as_time(label: Any, row: int) -> datetime.datetime:
    if isinstance(label, np.datetime64):
        label = label.astype("datetime64[us]").item()
    elif hasattr(label, "to_timestamp"):
        label = label.to_timestamp()
    if not isinstance(label, datetime.date) or label != label:
        raise InputError(
            f"Row {row} has {label!r} in place of a date. Give every row a date, all of one type."
        )
    if isinstance(label, datetime.datetime):
        return label
    return datetime.datetime.combine(label, datetime.time())


def _sorted_positions(times: list[datetime.datetime]) -> list[int]:
    try:
        return sorted(range(len(times)), key=times.__getitem__)
    except TypeError as error:
        raise InputError(f"Give dates of one type and time zone throughout: {error}.") from None


def _parse(texts: list[str]) -> list[datetime.datetime]:
    """Read all texts in one format. Of day-first and month-first, the one in sequence wins."""
    with suppress(ValueError):
        return [datetime.datetime.fromisoformat(text) for text in texts]
    texts = [f"{t[:4]}-{t[4:]}" if _YEAR_AND_MONTH.fullmatch(t) else t for t in texts]
    readings = [times for times in read_dates(texts).values() if len(times) == len(texts)]
    readings = [times for times in readings if _is_in_sequence(times)] or readings
    if len({tuple(_sorted_positions(times)) for times in readings}) != 1:
        raise InputError(
            f"Cannot tell the order of the dates {texts[0]!r} to {texts[-1]!r}. Convert them to "
            "dates, as pandas.to_datetime does given their format, or write them as 2024-03-15."
        )
    return readings[0]


def _is_in_sequence(times: list[datetime.datetime]) -> bool:
    return len({earlier < later for earlier, later in pairwise(times)}) <= 1
