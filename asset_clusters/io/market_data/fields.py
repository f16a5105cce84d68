"""The names that vendors give their columns."""

import re
from enum import StrEnum
from functools import lru_cache

from asset_clusters.io.market_data.cells import plain


class Role(StrEnum):
    """What a column holds, with patterns for its names as `word` writes them, the best first."""

    DATE = r"date\d* dates datetime timestamp tradedate datadate (dly|mth)?caldt snappedat"
    # These are dates only if the cells agree, since DAY is a ticker too.
    PERIOD = "time opentime period day month year yyyymm(dd)?"
    COUNTER = "unnamed0 index indexlevel0 row obs"
    TICKER = (
        "tickers? symbol sym tic ric isin cusip sedol (ts)?code asset security instrument stock "
        "fund firm company coin name (stock|fund|firm|company|security)?id permco"
    )
    PERMANENT_ID = "l?permno gvkey secid assetid"
    ADJUSTED_CLOSE = "adj(usted|ustment)?close (close|price)adj(usted)? adjusted adj(usted)?price"
    CLOSE = "close clos(e|ing)price priceclose closelast pxlast lastprice"
    PRICE = "last prices? (price|close)usd nav settle"
    RETURN = "returns? (dly|mth)?ret (total|daily|monthly)return trt1m (dly|mth)?retx"
    # These are not adjusted for splits, so the return beside them is the better field.
    RAW_PRICE = "(dly|mth)?prc prcc[dm] dlyclose"
    VALUE = "value"
    SIZE = "(total|px|adj)?volumes?(usd|24h)? (market|mkt|m|dly|mth)caps?(usd)? shrout"
    OTHER_FIELD = (
        "(px|adj|price)?(open|high|low) vol cap dividends stocksplits change openint bid ask vwap "
        "turnover [ve]wret[dx] sprtrn"
    )


_PATTERNS = [(role, pattern) for role in Role for pattern in role.split()]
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


@lru_cache(maxsize=2**14)
def role(name: str) -> Role | None:
    """What a column of this name holds, if the name is known."""
    return _PATTERNS[place][0] if (place := rank(name)) < len(_PATTERNS) else None
