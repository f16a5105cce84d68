"""One small table of prices, and its returns, in the many ways that files spell them."""

import datetime as dt

import numpy as np

NAN = np.nan
DAYS = [dt.date(2021, 5, day) for day in (10, 11, 12, 13, 14)]
NAMES = ("AA", "BB", "CC")
PRICES = np.array(
    [
        [50, 2000, NAN],
        [51, 1980, 8],
        [49.98, NAN, 8.2],
        [52.479, 2019.6, 8.2],
        [52.479, 1999.404, 7.79],
    ]
)
RETURNS = np.array([[0.02, -0.01, NAN], [-0.02, NAN, 0.025], [0.05, 0.02, 0], [0, -0.01, -0.05]])


def table(
    header="Date,AA,BB,CC", values=PRICES, day="{}", cell="{:.8g}", gap="", sep=",", days=DAYS
):
    day, cell = (form.format if isinstance(form, str) else form for form in (day, cell))
    rows = [
        [day(date), *(gap if np.isnan(value) else cell(value) for value in row)]
        for date, row in zip(days[-len(values) :], values, strict=True)
    ]
    return "\n".join([header.replace(",", sep), *map(sep.join, rows)]) + "\n"


def long(header="date,ticker,close", row="{0},{1},{2}", names=NAMES, values=PRICES):
    rows = [
        row.format(day, name, value)
        for name, series in zip(names, values.T, strict=True)
        for day, value in zip(DAYS[-len(values) :], series, strict=True)
        if not np.isnan(value)
    ]
    return "\n".join([header, *rows]) + "\n"


def european(value):
    return f"{value:,.3f}".translate(str.maketrans(".,", ",."))


def serial(day):
    return str((day - dt.date(1899, 12, 30)).days)


def with_lines(text, change):
    return "\n".join(change(text.splitlines())) + "\n"


def with_cells(text, change):
    return with_lines(text, lambda lines: [",".join(change(line.split(","))) for line in lines])


def transposed(text):
    return with_lines(
        text, lambda rows: map(",".join, zip(*(r.split(",") for r in rows), strict=True))
    )


WIDE = table()
BY_FIELD = np.hstack([PRICES + 1, PRICES, PRICES * 0 + 700])
BY_TICKER = BY_FIELD[:, [0, 3, 1, 4, 2, 5]]
BARS = PRICES[:, :1] + [-0.2, 0.5, -0.5, 0]
BLOCKS = """AA,,,BB,,,CC,
Date,PX_LAST,,Date,PX_LAST,,Date,PX_LAST
44326,50,,44326,2000,,44327,8
44327,51,,44327,1980,,44328,8.2
44328,49.98,,44329,2019.6,,44329,8.2
44329,52.479,,44330,1999.404,,44330,7.79
44330,52.479,,,,,,
"""

SAME_PRICES = {
    "clean": WIDE,
    "byte-order mark and Windows line ends": "\ufeff" + WIDE.replace("\n", "\r\n"),
    "old Mac line ends": WIDE.replace("\n", "\r").strip(),
    "tabs": table(sep="\t"),
    "bars": table(sep="|"),
    "spaces": table(sep="   ", gap="NA"),
    "spaces after commas": table(sep=", "),
    "quotes": with_cells(WIDE, lambda cells: [f'"{cell}"' for cell in cells]),
    "decimal commas": table(sep=";", cell=european, day="{:%d.%m.%Y}"),
    "quoted decimal commas": table(cell=lambda value: f'"{european(value)}"'),
    "thousands commas": table(cell='"{:,.3f}"'),
    "thousands spaces": table(sep=";", cell=lambda value: european(value).replace(".", "\u202f")),
    "currency signs": table(cell="${:.8g}"),
    "currency codes": table(cell="{:.8g} EUR"),
    "gap words": table(gap="#N/A Field Not Applicable"),
    "gap dashes": table(gap="\u2013"),
    "zeros for gaps": table(gap="0"),
    "negative prices for gaps": table(gap="-3.5"),
    "markers for gaps": table(gap="-999"),
    "day first": table(day="{:%d/%m/%Y}"),
    "month first": table(day="{:%m/%d/%y}"),
    "month names": table(day="{:%d-%b-%y}"),
    "month names in full": table(day='"{:%A, %B %d, %Y}"'),
    "dates as integers": table(",AA,BB,CC", day="{:%Y%m%d}"),
    "spreadsheet days": table("Tag,AA,BB,CC", day=serial),
    "Unix time": table(
        "timestamp,AA,BB,CC", day=lambda day: str((int(serial(day)) - 25569) * 86400)
    ),
    "changing offsets": table(day=lambda day: f"{day} 00:00:00+0{8 + day.day % 2}:00"),
    "newest first": with_lines(WIDE, lambda lines: [lines[0], *lines[:0:-1]]),
    "titles": "Prices, in dollars\nExported,2021-06-01\nRows,5\n\n" + WIDE,
    "padded titles": "Prices,,,\nExported,2021-06-01,,\nRows,5,,\n" + WIDE,
    "details that name a field": "Currency,USD,Field,Close\n" + WIDE,
    "separator line": "sep=;\n" + table(sep=";"),
    "units": table("Date,AA,BB,CC\n,USD,EUR,GBP"),
    "groups": table(",Banks,,Oil\nDate,AA,BB,CC"),
    "footer": WIDE + "Average,51,2000,8\n\nSource: a vendor\n",
    "a last line of one percent sign": WIDE + "%",
    "blank rows": WIDE.replace("\n2021-05-12", "\n\n,,,\n  \n2021-05-12") + ",,,\n",
    "empty columns": with_cells(WIDE, lambda cells: ["", *cells, ""]),
    "separator after each record": WIDE.replace("\n", ",\n").replace("CC,", "CC"),
    "notes": with_lines(WIDE, lambda rows: [rows[0] + ",Note", *(r + ",ok" for r in rows[1:])]),
    "notes of several lines": with_lines(
        WIDE, lambda rows: [rows[0] + ",Note", *(r + ',"a\n2021-06-01,1,2,3,b"' for r in rows[1:])]
    ),
    "spaces before quoted thousands": table(sep=", ", cell='"{:,.3f}"'),
    "date last": with_cells(WIDE, lambda cells: [*cells[1:], cells[0]]),
    "index": with_lines(WIDE, lambda rows: [f"{n or ''},{row}" for n, row in enumerate(rows)]),
    "no corner": table("AA,BB,CC"),
    "files end to end": WIDE + WIDE,
    "transposed": "Prices\n" + transposed(WIDE),
    "transposed with integer dates": transposed(table("Ticker,AA,BB,CC", day="{:%Y%m%d}")),
    "fields over tickers": table(
        "Price"
        + ",Open" * 3
        + ",Close" * 3
        + ",Volume" * 3
        + "\nTicker"
        + ",AA,BB,CC" * 3
        + "\nDate"
        + "," * 9,
        BY_FIELD,
    ),
    "merged tickers over fields": table(",AA,,BB,,CC,\nDate" + ",Close,Adj Close" * 3, BY_TICKER),
    "fields in names": table("Date" + "".join(f",{n}.Open,{n}.Close" for n in NAMES), BY_TICKER),
    "one field under names": table(",AA,BB,CC\n" + ",Last Price" * 3 + "\nDates" + ",PX_LAST" * 3),
    "blocks": BLOCKS,
    "long": long(),
    "long with any names": long("Wann,Was,Kurs"),
    "long with bars": long(
        "<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<CLOSE>", "{1},D,{0:%Y%m%d},000000,1,{2}"
    ),
    "long with several closing times": long(row="{0} 16:00,{1},{2}").replace(
        "16:00,BB", "17:30,BB"
    ),
    "long with changes in percent": long("Date,Symbol,Price,Change %", "{0},{1},{2},0.5%"),
    "long with spaces and quotes": long(row='{0}, "{1}", {2}'),
    "long with a padded ticker": long().replace("AA", "AA\0", 1),
    "long with an exact repeat": long() + "2021-05-10,AA,50\n",
}

SAME_RETURNS = {
    "fractions": table(',"AA","BB","CC"', RETURNS),
    "percent signs": table(values=RETURNS, cell="{:.2%}"),
    "full-width percent signs": table(values=RETURNS, cell="{:.2%}").replace("%", "\uff05", 4),
    "percent": table(values=RETURNS * 100, gap="-99.99"),
    "parentheses": table(values=RETURNS, cell=lambda r: f"({-r:.1%})" if r < 0 else f"{r:.1%}"),
    "Unicode minus": table(values=RETURNS, cell=lambda r: f"{r}".replace("-", "\u2212")),
    "decimal commas": table(values=RETURNS, sep=";", cell=european),
    "under the name of prices": table("Price,Close,Close,Close\nTicker,AA,BB,CC", RETURNS),
    "long": long("date,permno,ret", values=RETURNS),
}
