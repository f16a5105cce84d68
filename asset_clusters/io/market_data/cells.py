"""Single cells as people and vendors spell them."""

import math
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from enum import IntEnum
from functools import lru_cache

from asset_clusters.data.date_spellings import DATE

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
_LOOKALIKES = str.maketrans("\u2212\u2013\u2014\u2019", "---'", "\u200b\u200e\u200f\ufeff")
_DIGITS_ALIKE = bytes.maketrans(b"23456789", b"1" * 8)
_LONGEST = 64  # No number or date is longer, and the patterns need not backtrack through prose.


class CellType(IntEnum):
    """What a cell looks like."""

    GAP, NUMBER, WHOLE, DATE, TEXT = range(5)


NUMERIC = frozenset({CellType.WHOLE, CellType.NUMBER})


def cell_type(cell: str) -> CellType:
    """What a cell looks like, under either decimal mark."""
    return _type_of_shape(cell.encode().translate(_DIGITS_ALIKE))


def cell_types(cells: Iterable[str]) -> list[CellType]:
    """What each cell looks like."""
    return list(map(_type_of_shape, _shapes(cells)))


def distinct_types(cells: Iterable[str]) -> set[CellType]:
    """The types that occur among some cells."""
    return set(map(_type_of_shape, set(_shapes(cells))))


def _shapes(cells: Iterable[str]) -> list[bytes]:
    """The cells with their digits made alike, so that few distinct ones are left to judge."""
    # No byte of UTF-8 is 0xFF, which the surrogate stands for.
    joined = "\udcff".join([*cells, ""]).encode(errors="surrogateescape")
    return joined.translate(_DIGITS_ALIKE).split(b"\xff")[:-1]


@lru_cache(maxsize=4096)
def _type_of_shape(shape: bytes) -> CellType:
    if len(shape) > _LONGEST:
        return CellType.TEXT
    text = plain(shape.decode())
    if _GAP.fullmatch(text):
        return CellType.GAP
    if text.isdecimal():
        return CellType.WHOLE
    if _fitting_marks(shape):
        return CellType.NUMBER
    return CellType.DATE if DATE.fullmatch(text) else CellType.TEXT


def plain(cell: str) -> str:
    """A cell with typographic and full-width characters replaced by ordinary ones."""
    return unicodedata.normalize("NFKC", cell).translate(_LOOKALIKES).strip()


def quoted(cell: str) -> str:
    """A cell as a message shows it."""
    return repr(cell if len(cell) <= 40 else cell[:40] + "...")


def to_number(cell: str, decimal: str) -> float:
    """The value of a cell: NaN for a gap, a hundredth after a percent sign, else ValueError."""
    text = _CURRENCY.sub("", plain(cell)).strip()
    if _GAP.fullmatch(text):
        return math.nan
    scale = 100 if "%" in text else 1
    # Accountants write a loss in parentheses, or with the minus last.
    text = re.sub(r"^\((.*)\)$|^(.*)-$", r"-\1\2", text.replace("%", "", 1).strip())
    text = text.replace("- ", "-").replace("+ ", "+").strip()
    if len(text) > _LONGEST or not _NUMBERS[decimal].fullmatch(text):
        raise ValueError(cell)
    text = text.replace(",", "") if decimal == "." else text.replace(".", "").replace(",", ".")
    return float(text.replace(" ", "").replace("'", "")) / scale


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks without which some cell would be no number."""
    return {marks for marks in map(_fitting_marks, set(_shapes(cells))) if len(marks) == 1}


@lru_cache(maxsize=4096)
def _fitting_marks(shape: bytes) -> str:
    """The decimal marks under which a cell is a number."""
    marks = ""
    for mark in ".,":
        with suppress(ValueError):
            marks += "" if math.isnan(to_number(shape.decode(), mark)) else mark
    return marks
