"""Single cells as people and vendors spell them."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from enum import IntEnum, auto
from functools import lru_cache
from itertools import repeat

CURRENCIES = "USD|EUR|GBP|GBX|JPY|CHF|CAD|AUD|NZD|CNY|HKD|SGD|INR|KRW|SEK|NOK|DKK|PLN|BRL|ZAR"

_GAP = re.compile(
    r"|[-.?]+|n[./]?[ad]\.?|[+-]?nan%?|nat|<na>|null|none|missing|\\n"
    r"|#n/a.*|#na|#nv|#[a-z/0]+[!?]",
    re.IGNORECASE,
)
_CURRENCY = re.compile(rf"[A-Z]{{0,2}}\$|[¢-¥₠-₿]|\b(?:{CURRENCIES}|kr|zł)\b")
_NUMBERS = {
    decimal: re.compile(
        rf"[+-]?(?:\d*|[1-9]\d{{0,2}}([{group}' ])(?:\d{{2,3}}\1)*\d{{3}})"
        rf"(?:[{decimal}]\d*)?(?:[eE][+-]?\d+)?"
    )
    for decimal, group in (".,", ",.")
}
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DATE = re.compile(
    rf"""(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\ )?
    (?: \d{{1,4}}[-/.年]\ ?\d\d?[-/.月]\ ?\d{{1,4}}[.日]? | \d{{8}}(?=[T\ ]\d)
      | \d{{4}}[-/M]\d\d? | \d\d?[-/]\d{{4}} | \d{{4}}[-\ ]?Q\d | \d{{4}}-W\d\d
      | (?:\d{{1,4}}(?:st|nd|rd|th|\.)?[-/\ ]?)?{_MONTH}[-/\ ]?(?:\d\d?(?:st|nd|rd|th)?[-/,\ ]+)?\d+
    )(?:(?:T|,?\ +)\d\d?:?\d\d.*)?""",
    re.IGNORECASE | re.VERBOSE,
)
_LOOKALIKES = str.maketrans("\u2212\u2013\u2014\u2019", "---'", "\u200b\u200e\u200f\ufeff")
_DIGITS_ALIKE = bytes.maketrans(b"23456789", b"1" * 8)
_LONGEST = 64  # No number or date is longer, and the patterns need not backtrack through prose.


class Holds(IntEnum):
    """What a cell looks like."""

    GAP = auto()
    WHOLE = auto()
    NUMBER = auto()
    DATE = auto()
    TEXT = auto()


NUMERIC = (Holds.WHOLE, Holds.NUMBER)


def holds(cell: str) -> Holds:
    """What a cell looks like, under either decimal mark."""
    return looks([cell])[0]


def looks(cells: Iterable[str]) -> list[Holds]:
    """What each cell looks like."""
    return list(map(_holds, _shapes(cells)))


def _shapes(cells: Iterable[str]) -> Iterator[bytes]:
    """Cells that differ only in their digits are judged once."""
    return map(bytes.translate, map(str.encode, cells), repeat(_DIGITS_ALIKE))


@lru_cache(maxsize=4096)
def _holds(shape: bytes) -> Holds:
    if len(shape) > _LONGEST:
        return Holds.TEXT
    text = plain(shape.decode())
    if _GAP.fullmatch(text):
        return Holds.GAP
    if text.isdecimal():
        return Holds.WHOLE
    if _fitting_marks(shape):
        return Holds.NUMBER
    return Holds.DATE if _DATE.fullmatch(text) else Holds.TEXT


def plain(cell: str) -> str:
    """A cell with typographic and full-width characters replaced by ordinary ones."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).translate(_LOOKALIKES)
    return cell.strip()


def quoted(cell: str) -> str:
    """A cell as a message shows it."""
    return repr(cell if len(cell) <= 40 else cell[:40] + "...")


def to_number(cell: str, decimal: str) -> float:
    """The value of a cell: NaN for a gap, a hundredth after a percent sign, else ValueError."""
    text = _CURRENCY.sub("", plain(cell)).strip()
    if _GAP.fullmatch(text):
        return math.nan
    scale = 100 if "%" in text else 1
    text = _sign_first(text.replace("%", "", 1).strip())
    if len(text) > _LONGEST or not _NUMBERS[decimal].fullmatch(text):
        raise ValueError(cell)
    text = text.replace(",", "") if decimal == "." else text.replace(".", "").replace(",", ".")
    return float(text.replace(" ", "").replace("'", "")) / scale


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks without which some cell would be no number."""
    fitting = map(_fitting_marks, set(_shapes(cells)))
    return {marks for marks in fitting if len(marks) == 1}


@lru_cache(maxsize=4096)
def _fitting_marks(shape: bytes) -> str:
    return "".join(mark for mark in ".," if _is_number(shape.decode(), mark))


def _sign_first(text: str) -> str:
    """Accountants write a loss in parentheses, or with the minus last."""
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    elif text.endswith("-"):
        text = "-" + text[:-1]
    return text.replace("- ", "-").replace("+ ", "+").strip()


def _is_number(cell: str, decimal: str) -> bool:
    try:
        return not math.isnan(to_number(cell, decimal))
    except ValueError:
        return False
