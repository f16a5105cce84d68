"""The names that vendors give their columns."""

import re
from enum import Enum, auto
from functools import lru_cache

from asset_clusters.io.market_data.cells import plain


class Role(Enum):
    """What a column holds, going by its name."""

    DATE = auto()
    PERIOD = auto()  # Dates only if the cells agree: DAY is a ticker too.
    COUNTER = auto()
    TICKER = auto()
    PERMANENT_ID = auto()  # Unlike a ticker, it is never changed or given to another asset.
    ADJUSTED_CLOSE = auto()
    CLOSE = auto()
    PRICE = auto()
    RETURN = auto()
    RAW_PRICE = auto()  # Not adjusted for splits, so the return beside it is the better field.
    VALUE = auto()
    SIZE = auto()
    OTHER_FIELD = auto()


# Patterns for names as `word` writes them. Of two columns, the one that is listed first is used.
_NAMES = {
    Role.DATE: r"date\d* dates datetime timestamp tradedate datadate (dly|mth)?caldt snappedat",
    Role.PERIOD: "time opentime period day month year yyyymm(dd)?",
    Role.COUNTER: "unnamed0 index indexlevel0 row obs",
    Role.TICKER: "tickers? symbol sym tic ric isin cusip sedol (ts)?code asset security instrument "
    "stock fund name id",
    Role.PERMANENT_ID: "l?permno gvkey secid assetid",
    Role.ADJUSTED_CLOSE: "adj(usted)?close closeadj(usted)? adjusted adj(usted)?price",
    Role.CLOSE: "close clos(e|ing)price closelast pxlast lastprice",
    Role.PRICE: "last prices? (price|close)usd nav settle",
    Role.RETURN: "returns? (dly|mth)?ret (total|daily|monthly)return trt1m (dly|mth)?retx",
    Role.RAW_PRICE: "(dly|mth)?prc prcc[dm] dlyclose",
    Role.VALUE: "value",
    Role.SIZE: r"(total|px|adj)?volumes?(usd|24h)? (market|mkt|m|dly|mth)caps?(usd)? shrout",
    Role.OTHER_FIELD: "(px|adj)?(open|high|low) vol cap dividends stocksplits change openint bid "
    "ask vwap turnover [ve]wret[dx] sprtrn",
}
_PATTERNS = [(role, pattern) for role, patterns in _NAMES.items() for pattern in patterns.split()]
_ANY_NAME = re.compile("|".join(f"(?P<n{n}>{name})" for n, (_, name) in enumerate(_PATTERNS)))

DATES = {Role.DATE, Role.PERIOD}
IDS = {Role.TICKER, Role.PERMANENT_ID}
PRICES = {Role.ADJUSTED_CLOSE, Role.CLOSE, Role.PRICE, Role.RAW_PRICE}
READABLE = {*PRICES, Role.RETURN, Role.VALUE}
FIELDS = {*READABLE, Role.SIZE, Role.OTHER_FIELD}


@lru_cache(maxsize=2**14)
def word(name: str) -> str:
    """A name without letter case, spaces, punctuation or a trailing unit in brackets."""
    return plain(re.sub(r"(?<=.)[(\[][^(\[]*[)\]]$|[\W_]", "", name)).casefold()


@lru_cache(maxsize=2**14)
def rank(name: str) -> int:
    """A name's place in the table, or a place past its end."""
    match = _ANY_NAME.fullmatch(word(name))
    return int(match.lastgroup[1:]) if match and match.lastgroup else len(_PATTERNS)


def role(name: str) -> Role | None:
    """What a column of this name holds, if the name is known."""
    return _PATTERNS[place][0] if (place := rank(name)) < len(_PATTERNS) else None
