"""What the words of a header mean: which name assets, and which name fields such as the close."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

from asset_clusters.core.errors import listing
from asset_clusters.io.market_data.cells import CURRENCIES, plain
from asset_clusters.io.market_data.sheets import Sheet

Kind: TypeAlias = Literal["prices", "returns"]

EVERY_COLUMN = "all"

# Names as `word` writes them, the better ones first.
# fmt: off
TICKERS = ("ticker", "tickers", "symbol", "sym", "tic", "ric", "isin", "permno", "gvkey", "cusip",
           "sedol", "secid", "code", "asset", "assetid", "security", "instrument", "stock", "fund",
           "name", "id")
SURE_DATES = ("date", "dates", "datetime", "timestamp", "tradedate", "datadate")
DATES = (*SURE_DATES, "time", "period", "day", "month", "year")
COUNTERS = ("", "unnamed0", "index", "indexlevel0", "row", "obs")
_ADJUSTED = ("adjclose", "adjustedclose", "closeadj", "closeadjusted", "adjusted", "adjprice",
             "adjustedprice")
_CLOSES = ("close", "closeprice", "closingprice", "closelast", "pxlast", "lastprice", "last",
           "price", "prices", "prc", "nav", "settle")
_RETURNS = ("return", "returns", "ret", "totalreturn", "dailyreturn", "monthlyreturn")
_OTHER_FIELDS = ("open", "high", "low", "volume", "vol", "pxopen", "pxhigh", "pxlow", "pxvolume",
                 "dividends", "stocksplits", "change", "openint", "bid", "ask", "vwap")
# fmt: on
_VALUES = (*_ADJUSTED, *_CLOSES, *_RETURNS, "value")
FIELDS = frozenset({*_VALUES, *_OTHER_FIELDS})
_MAX_FIELDS = 30
_ANY_FIELD = "|".join(["adj[ ._]close", *_VALUES, *_OTHER_FIELDS])
_COMPOUNDS = (
    rf"\W*(?P<field>{_ANY_FIELD})[ ._,:'|]+(?P<asset>.{{1,80}}?)['\")]*",
    rf"['\"(]*(?P<asset>.{{1,80}}?)[ ._,:'|]+(?P<field>{_ANY_FIELD})\W*",
)


class Names(NamedTuple):
    """A title for every column, the asset of each column to read, and the field that they hold."""

    titles: list[str]
    assets: dict[int, str]
    field: str | None


@lru_cache(maxsize=2**14)
def word(name: str) -> str:
    """A name without letter case, spaces, punctuation or a trailing unit in brackets."""
    letters = plain(re.sub(r"(?<=.)[(\[][^(\[]*[)\]]$|[\W_]", "", name)).casefold()
    return re.sub(r"^date\d+$", "date", letters)  # pandas renames repeats Date.1 and Date.2.


def kind_of(field: str) -> Kind | None:
    """What a field holds, where its name says so."""
    if word(field) in (*_ADJUSTED, *_CLOSES):
        return "prices"
    return "returns" if word(field) in _RETURNS else None


def name_columns(
    sheet: Sheet, header: list[list[str]], numbers: list[int], dates: list[int], field: str | None
) -> Names:
    """Choose among the columns of `numbers`, and name each by its asset."""
    titles = max(header, key=lambda row: _naming_power(row, numbers, dates))
    names = _over(numbers, titles, dates)
    levels = _split_compounds(names) or _spread(header, numbers, dates)
    field_rows = [row for row in levels if _names_fields(row)]
    if len(set(names)) == len(names) and names in levels and names not in field_rows:
        # Each column has its own name, so another row can only say what they all hold.
        field_rows = [row for row in field_rows if len(set(row)) == 1]
    if field == EVERY_COLUMN or not (field or field_rows):
        return Names(titles, dict(zip(numbers, names, strict=True)), field)

    chosen = _choose_field(sheet, levels if field else field_rows, field)
    labels = next(row for row in reversed(levels) if chosen in row)
    picks = [n for n, label in enumerate(labels) if label == chosen]
    name_rows = [row for row in levels if row is not labels and not _names_fields(row)]
    if len(picks) > 1:
        owners = max(
            name_rows, key=lambda row: (len({row[n] for n in picks}), row == names), default=names
        )
        return Names(titles, {numbers[n]: owners[n] for n in picks}, chosen)
    # One asset is named by a row that repeats its name, unless that is some other detail.
    details = [row for row in header if row is not titles and word(row[0]) not in ("", *TICKERS)]
    for row in name_rows:
        name = row[picks[0]]
        is_detail = re.fullmatch(CURRENCIES, name) or any(name in other for other in details)
        if set(row) <= {name, ""} and word(name) and not is_detail:
            return Names(titles, {numbers[picks[0]]: name}, chosen)
    return Names(titles, {numbers[picks[0]]: sheet.stem}, chosen)


def name_by_position(sheet: Sheet, width: int, numbers: list[int], field: str | None) -> Names:
    """Names for a table that has no header."""
    if field not in (None, EVERY_COLUMN):
        raise sheet.error(f"has no header to find the field {field!r} in. Add one.")
    sheet.notices.append("Found no header, so named the assets by file or position.")
    assets = {j: str(n) if len(numbers) > 1 else sheet.stem for n, j in enumerate(numbers)}
    return Names([""] * width, assets, field)


def _naming_power(row: list[str], numbers: list[int], dates: list[int]) -> tuple[bool, int, bool]:
    """Ranks the row that names the columns above rows of units and groups."""
    n_names = len({row[j] for j in numbers} - {""})
    is_titled = bool(dates) and word(row[dates[0]]) in (*TICKERS, *DATES)
    return is_titled and 2 * n_names > len(numbers), n_names, is_titled


def _spread(header: list[list[str]], numbers: list[int], dates: list[int]) -> list[list[str]]:
    """The header over the columns of numbers, with each merged cell repeated to its right."""
    levels = [_over(numbers, row, dates) for row in header]
    is_headed = [any(cells) for cells in zip(*levels, strict=True)]
    for level in levels:
        for n in range(1, len(level)):
            level[n] = level[n] or (level[n - 1] if is_headed[n] else "")
    return levels


def _over(numbers: list[int], row: list[str], dates: list[int]) -> list[str]:
    """The cells over the columns of numbers. A name may stand over an asset's own dates."""
    own_dates = set(dates) if len(dates) > 1 else set()
    return [row[j] or (row[j - 1] if j - 1 in own_dates else "") for j in numbers]


def _split_compounds(names: list[str]) -> list[list[str]] | None:
    """Names such as AAPL.Close and Open_AAPL as a row of fields and a row of assets."""
    for pattern in (re.compile(pattern, re.IGNORECASE) for pattern in _COMPOUNDS):
        if all(pattern.fullmatch(name) for name in names if name):
            matches = [pattern.fullmatch(name) for name in names]
            levels = [[m[part] if m else "" for m in matches] for part in ("field", "asset")]
            if len(set(levels[0]) - {""}) > 1 and _names_fields(levels[0]):
                return levels
    return None


def _names_fields(names: Sequence[str]) -> bool:
    """Whether these are names such as Open and Close. LOW, NAV and Value may be assets too."""
    words = [word(name) for name in names if name]
    known = [name for name in words if name in FIELDS]
    if set(known) & set(_VALUES) == {"value"} and len(known) < len(words):
        return False  # The factor, among others such as Momentum and Volume.
    if len(set(words)) <= _MAX_FIELDS and not {"close", "volume", *_ADJUSTED}.isdisjoint(known):
        return True
    is_telling = len(set(known)) > 2 or not set(known).isdisjoint(_VALUES)
    share = len(known) / max(len(words), 1)
    return is_telling and (share > 0.5 or (share == 0.5 and not {*known} <= {"nav", "value"}))


def _choose_field(sheet: Sheet, rows: list[list[str]], field: str | None) -> str:
    """The field asked for, else the adjusted close, the close or the return."""
    names = [name for name in dict.fromkeys(name for row in rows for name in row) if name]
    if field in names:
        return field
    spelling = {word(name): name for name in reversed(names)}
    chosen = next((spelling[w] for w in ([word(field)] if field else _VALUES) if w in spelling), "")
    if not chosen:
        raise sheet.error(
            f"has no {f'field {field!r}' if field else 'close or return'} among its columns of "
            f"numbers. Give field= (--field) one of {listing(names, most=20)}, or "
            f"{EVERY_COLUMN!r} if each is an asset."
        )
    if not field and any(len(set(row) - {""}) > 1 for row in rows):
        why = ", the adjusted close" if word(chosen) in _ADJUSTED else ""
        sheet.notices.append(f"Used the field {chosen!r}{why}; field= (--field) picks another.")
    return chosen
