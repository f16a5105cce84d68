"""What the words of a header mean: which name assets, and which name fields such as the close."""

import re
from collections.abc import Sequence
from itertools import accumulate
from typing import Literal, NamedTuple, TypeAlias

from asset_clusters.core.errors import listing
from asset_clusters.io.cells import CURRENCIES, plain
from asset_clusters.io.sheets import Sheet

Kind: TypeAlias = Literal["prices", "returns"]

EVERY_COLUMN = "all"

# Names as `word` writes them, the better ones first.
# fmt: off
TICKERS = ("ticker", "tickers", "symbol", "tic", "ric", "isin", "permno", "cusip", "sedol", "secid",
           "code", "asset", "assetid", "security", "instrument", "stock", "fund", "name", "id")
DATES = ("date", "dates", "datetime", "timestamp", "tradedate", "datadate", "datum", "time",
         "period", "day", "month", "year")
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
_FIELDS = frozenset({*_VALUES, *_OTHER_FIELDS})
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


def word(name: str) -> str:
    """A name without letter case, spaces, punctuation or a trailing unit in brackets."""
    if not name.isalnum():
        name = re.sub(r"(?<=.)[(\[][^(\[]*[)\]]$|[\W_]", "", name)
    return plain(name).casefold()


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
    names = [titles[j] for j in numbers]
    levels = _split_compounds(names) or _spread(header, numbers, dates)
    field_rows = [row for row in levels if _names_fields(row)]
    name_rows = [row for row in levels if row not in field_rows]
    if field == EVERY_COLUMN or not (field or field_rows):
        return Names(titles, dict(zip(numbers, names, strict=True)), field)

    chosen = _choose_field(sheet, levels if field else field_rows, field)
    labels = next(row for row in levels if chosen in row)
    picks = [n for n, label in enumerate(labels) if label == chosen]
    if len(picks) == 1:  # A row that repeats one name has the asset's, unless that is a currency.
        name_rows = [row for row in name_rows if len(set(row) - {""}) == 1]
        name_rows = [row for row in name_rows if not re.fullmatch(CURRENCIES, row[picks[0]])]
    owners = max(
        (row for row in name_rows if row is not labels),
        key=lambda row: (len({row[n] for n in picks}), row == names),
        default=[sheet.stem] * len(numbers),
    )
    return Names(titles, {numbers[n]: owners[n] for n in picks}, chosen)


def _naming_power(row: list[str], numbers: list[int], dates: list[int]) -> tuple[bool, int, bool]:
    """Ranks the row that names the columns above rows of units and groups."""
    n_names = len({row[j] for j in numbers} - {""})
    is_titled = bool(dates) and word(row[dates[0]]) in (*TICKERS, *DATES)
    return is_titled and 2 * n_names > len(numbers), n_names, is_titled


def _spread(header: list[list[str]], numbers: list[int], dates: list[int]) -> list[list[str]]:
    """The header over the columns of numbers, with each merged cell repeated to its right."""
    levels = []
    for row in header:
        # A name may stand over an asset's own dates.
        cells = [row[j] or (row[j - 1] if j - 1 in dates and dates[1:] else "") for j in numbers]
        spread = accumulate(cells, lambda left, cell: cell or left)
        is_headed = (any(level[j] for level in header) for j in numbers)
        levels.append([cell if has else "" for cell, has in zip(spread, is_headed, strict=True)])
    return levels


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
    """Whether these are names such as Open and Close. LOW, OPEN and NAV are tickers as well."""
    words = [word(name) for name in names if name]
    known = [name for name in words if name in _FIELDS]
    if set(known).isdisjoint(_VALUES):
        return len(set(known)) > 2 and 2 * len(known) > len(words)
    is_sure = "close" in known or any(name in _ADJUSTED for name in known)
    return 2 * len(known) >= len(words) or (is_sure and len(set(words)) < 30)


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
            f"numbers. Give field= (--field) one of {listing(names, most=20)}."
        )
    if not field and any(len(set(row) - {""}) > 1 for row in rows):
        why = ", the adjusted close" if word(chosen) in _ADJUSTED else ""
        sheet.notices.append(f"Used the field {chosen!r}{why}; field= (--field) picks another.")
    return chosen
