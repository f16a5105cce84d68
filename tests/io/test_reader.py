"""Each layout and spelling gives the returns of the clean table, or an error that names the fix."""

import datetime as dt
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose

import asset_clusters as ac
from asset_clusters.io import read_returns
from asset_clusters.io.market_data import sheets
from tests.io.spellings import (
    BARS,
    BLOCKS,
    DAYS,
    NAMES,
    NAN,
    PRICES,
    RETURNS,
    SAME_PRICES,
    SAME_RETURNS,
    WIDE,
    european,
    long,
    table,
    with_cells,
)


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (path := tmp_path / "file.csv").write_bytes(text.encode())
        return read_returns(path, **options)

    return read


@pytest.fixture(params=[2**20, 100], ids=["one block", "small blocks on threads"])
def _blocks(request, monkeypatch):
    monkeypatch.setattr(sheets, "_block_size", lambda _, width: request.param + 8 * width)
    monkeypatch.setattr(sheets, "_WORTH_THREADS", request.param)


@pytest.mark.usefixtures("_blocks")
@pytest.mark.parametrize(
    ("kind", "text"),
    [
        pytest.param(kind, text, id=f"{kind}: {name}")
        for kind, texts in (("prices", SAME_PRICES), ("returns", SAME_RETURNS))
        for name, text in texts.items()
    ],
)
def test_gives_the_returns_of_the_clean_table(read, kind, text):
    result = read(text)
    assert (result.kind, result.assets, list(result.dates)) == (kind, NAMES, DAYS[1:])
    assert_allclose(result.values, RETURNS, atol=1e-12)


REFUSED = {
    "": "is empty",
    "Date,AA\n": "no rows of numbers",
    WIDE.replace("49.98", "about 50"): "line 4 has 'about 50' in column 'AA'",
    WIDE.replace(",50,", ",x,"): "line 2 has 'x' in column 'AA'",
    WIDE.replace("49.98", '\t"'): "line 4 has '\"' in column 'AA'",
    WIDE.replace("49.98", "y").replace("\n", "\n\n"): "line 7 has 'y' in column 'AA'",
    WIDE.replace("49.98", "inf"): "line 4 has 'inf' in column 'AA'",
    WIDE.replace("1980", "1,980"): "line 3 has 5 cells where the table has 4. Put quotes",
    WIDE[:-11]: "line 6 has 3 cells where the table has 4",
    WIDE.replace("05-12", "05-32"): "line 4 has '2021-05-32', which is not a date",
    WIDE.replace("2021-05-10", "2021-05-1O"): "line 2 has '2021-05-1O', which is not a date",
    WIDE.replace("2021-05-12", ""): "line 4 has no date",
    WIDE.replace("2021-05-12", '"2021-05-12'): "line 4 has 1 cell",
    WIDE.replace("05-12", "05-11"): "'AA' has two values for 2021-05-11: 51 in .*line 3 and 49.98",
    table("Date,AA,BB,AA"): "several columns named 'AA'",
    table("Date,AA,,CC"): "line 2 has 2000 in column 3, which has no name",
    table(day="{:%d} Mai 2021"): "line 2 has '10 Mai 2021'",
    table(values=PRICES[:3], days=DAYS[:3], day="{:%d/%m/%Y}"): "line 2 .*2021-10-05.*date_order=",
    table(day="{:%y/%m/%d}"): "date_order=",
    "Date;AA\n2021-05-10;1.250\n2021-05-11;990\n": "'1.250'.*decimal=",
    table(sep=";", cell=european).replace(
        "49,980", "49.98"
    ): "line 4 has '49.98'.*decimal mark is ','",
    SAME_RETURNS["percent signs"].replace("5.00%", "5", 1): "line 4 has '5'.*percent signs",
    table(values=RETURNS + 1): "prices near 1 or gross returns.*--prices",
    table(values=np.hstack([RETURNS[:, ::2], PRICES[1:, :1]])): "look like prices.*'CC'.*--field",
    table("Datum,Erster,Hoch,Tief,Schluss", BARS): "field=.*'Erster', 'Hoch', 'Tief', 'Schluss'",
    table("Date,Open,High,Low", BARS[:, :3]): "no close or return.*'Open', 'High', 'Low'",
    table("Datum,Kurs,Volume", PRICES[:, :2]): "no close or return.*'Kurs', 'Volume'",
    table(values=PRICES[:1]): "only one row",
    long() + "2021-05-10,AA,51\n": "50 in .*line 2 and 51 in .*line 15",
    long().replace("AA", "aa", 1): "line 2 has 'aa' where other rows have 'AA'",
    long().replace("AA", "", 1): "line 2 names no asset",
    long("Wann,Was,Kurs,Menge", "{0},{1},{2},7"): "field=.*'Kurs', 'Menge'",
    long("Year,Month,Day,Ticker,Close", "{0:%Y,%m,%d},{1},{2}"): "month in separate columns",
    long("date,ticker,field,value", "{0},{1},open,{2}\n{0},{1},close,{2}"): "'open', 'close'",
    'Date,AA,Note\n2021-05-10,50,"a\nb"\n2021-05-11,51.5,c\n2021-05-12,x,d': "line 5 has 'x'",
    BLOCKS.replace("44330,7.79", ",7.79"): "line 6 has a value of 'CC' but no date",
    with_cells(BLOCKS, reversed): "column of dates for each asset",
}


@pytest.mark.usefixtures("_blocks")
@pytest.mark.parametrize(("text", "message"), REFUSED.items(), ids=REFUSED.values())
def test_refusal_names_the_cause(read, text, message):
    with pytest.raises(ac.InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "levels"}, "'prices', 'returns'"),
        ({"field": "Close"}, "no field 'Close'.*'AA', 'BB', 'CC'"),
        ({"field": 1}, "field must be a name"),
        ({"percent": True, "kind": "prices"}, "percent=.* is for returns"),
        ({"sheet": "Data"}, "applies to workbooks"),
        ({"encoding": "klingon"}, "unknown encoding"),
    ],
)
def test_no_option_is_ignored(read, options, message):
    with pytest.raises(ac.InputError, match=message):
        read(WIDE, **options)


def test_options_settle_what_is_ambiguous(read):
    early = table(values=PRICES[:3], days=DAYS[:3], day="{:%d/%m/%Y}")
    assert read(early, date_order="dmy").dates[-1] == dt.date(2021, 5, 12)
    assert read(early, date_order="mdy").dates[-1] == dt.date(2021, 12, 5)
    thousands = "Date;AA\n2021-05-10;1.250\n2021-05-11;1.000\n2021-05-12;990\n"
    assert_allclose(read(thousands, decimal=",").values[:, 0], [-0.2, -0.01])
    assert_allclose(read(table(values=RETURNS + 1), kind="returns").values, RETURNS, atol=1e-12)
    assert_allclose(read(table(values=RETURNS), percent=True).values, RETURNS / 100)
    assert_allclose(read(table(values=RETURNS * 100), percent=False).values, RETURNS * 100)
    assert_allclose(read(SAME_RETURNS["percent signs"], percent=True).values, RETURNS)
    bars = table("Datum,Erster,Hoch,Tief,Schluss", BARS)
    assert_allclose(read(bars, field="schluss").values, RETURNS[:, :1], atol=1e-12)
    assert read(bars, field="all").n_assets == 4


@pytest.mark.parametrize(
    ("text", "notice"),
    [
        (WIDE, "as prices, because"),
        (SAME_PRICES["merged tickers over fields"], "'Adj Close', the adjusted close"),
        (SAME_PRICES["zeros for gaps"], "price of 0 or less as a gap, in 2 cells of 'BB', 'CC'"),
        (SAME_PRICES["footer"], "footer that starts with 'Average"),
        (SAME_PRICES["notes"], "text in column 'Note'"),
        (SAME_PRICES["long with an exact repeat"], "1 exact repeat"),
        (SAME_RETURNS["percent"], "-99.99 as marking a gap, in 2 cells"),
        (SAME_RETURNS["percent"], "Divided the values by 100"),
    ],
)
def test_choices_are_reported(read, text, notice):
    assert notice in " ".join(read(text).notices)


@pytest.mark.usefixtures("_blocks")
@pytest.mark.parametrize(
    "names",
    [
        ("NA", "0700", "7203"),
        ("7203", "6758", "9984"),
        ("T 1%", "T 2%", "T 3%"),
        ("LOW", "DAY", "Société 株"),
    ],
)
def test_tickers_stay_names(read, names):
    header = ",".join(names)
    for text in (
        table(f"Date,{header}"),
        table(f",{header}", day="{:%Y%m%d}"),
        long(names=names) + f"{DAYS[0]},{names[2]},NA\n{DAYS[0]},{names[0]},50\n",
    ):
        result = read(text)
        assert result.assets == names
        assert_allclose(result.values, RETURNS, atol=1e-12)


@pytest.mark.parametrize("names", [("Value", "Growth"), ("AA", "NAV"), ("LOW", "OPEN")])
def test_an_asset_named_like_a_field_is_an_asset(read, names):
    assert read(table("Date," + ",".join(names), PRICES[:, :2])).assets == names


def test_geared_returns_are_not_taken_for_a_high_and_a_low(read):
    geared = np.outer([0.01, 0.03, -0.02, 0.01, 0.02], [1, 1.5, 2, 3])
    assert read(table("Date,AA,BB,CC,DD", geared)).n_assets == 4


def test_long_names_are_not_cut(read):
    names = tuple("An index fund with a very long name, class " + letter for letter in "ABC")
    assert read(long(row='{0},"{1}",{2}', names=names)).assets == names


def test_an_asset_without_data_is_kept(read):
    result = read(table("Date,AA,BB,CC,DD", np.column_stack([PRICES, [NAN] * 5]), gap="#N/A"))
    assert result.assets == (*NAMES, "DD")
    assert np.isnan(result.values[:, 3]).all()


def test_the_first_of_several_tables_is_read(read):
    result = read(
        "Made-up returns, in percent.\n\n  Monthly\n,Food ,Oil\n202011,  1.50, -99.99\n"
        "202012, -2.25,  3.00\n202101,  0.75, -1.00\n\n  Annual\n,Food,Oil,A,B,C,D\n"
        + "".join(f"  {year},1.5,2,3,4,5,6\n" for year in range(1990, 2020))
    )
    assert result.dates == (dt.date(2020, 11, 30), dt.date(2020, 12, 31), dt.date(2021, 1, 31))
    assert_allclose(result.values, [[0.015, NAN], [-0.0225, 0.03], [0.0075, -0.01]])
    assert "first of several tables" in " ".join(result.notices)


@pytest.mark.parametrize(
    ("labels", "last"),
    [
        ("2020-11 2020-12 2021-01", dt.date(2021, 1, 31)),
        ("Nov-20 Dec-20 Jan-21", dt.date(2021, 1, 31)),
        ("2020Q3 2020Q4 2021Q1", dt.date(2021, 3, 31)),
        ("2019 2020 2021", dt.date(2021, 12, 31)),
        ("12/31/62 12/31/75 12/31/01", dt.date(2001, 12, 31)),
        ("2021-05-10T09:30 2021-05-10T09:31 2021-05-10T09:32", dt.datetime(2021, 5, 10, 9, 32)),
        (
            "2021-10-31T02:30+02:00 2021-10-31T02:00+01:00 2021-10-31T02:30+01:00",
            dt.datetime(2021, 10, 31, 1, 30),
        ),
        ("0 1 2", 2),
    ],
)
def test_labels_of_rows(read, labels, last):
    result = read(table(",AA", PRICES[:3, :1], days=labels.split()))
    assert result.dates[-1] == last
    assert_allclose(result.values[:, 0], [0.02, -0.02])


def test_a_column_of_times_completes_the_dates(read):
    result = read("Date,Time,AA\n20210510,093000,50\n20210510,093500,51\n")
    assert result.dates == (dt.datetime(2021, 5, 10, 9, 35),)


@pytest.mark.parametrize(("header", "assets"), [("AA,BB,CC\n", NAMES), ("", ("0", "1", "2"))])
def test_a_table_without_dates(read, header, assets):
    result = read(header + "".join(",".join(map(str, row)) + "\n" for row in RETURNS))
    assert (result.assets, result.dates) == (assets, None)
    assert_allclose(result.values, RETURNS)


def test_long_series_near_one_are_told_apart(read, planted):
    returns = np.asarray(planted.returns)
    gross, levels = (
        pd.DataFrame(v).to_csv() for v in (1 + returns, np.cumprod(1 + returns / 10, 0))
    )
    assert_allclose(read(gross).values, returns, atol=1e-12)
    assert_allclose(read(levels).values, returns[1:] / 10, atol=1e-12)


def test_real_prices_match_pandas_and_go_into_find_clusters(read, sp500):
    prices = 40 * (1 + sp500).cumprod().mask(np.random.default_rng(0).random(sp500.shape) < 0.05)
    expected = prices / prices.ffill().shift() - 1
    for text in (prices.to_csv(), prices.to_csv(sep=";", decimal=",", na_rep="NA")):
        result = read(text)
        assert_allclose(result.values, expected[1:], atol=1e-12)
    assert ac.find_clusters(result).groups == ac.find_clusters(expected[1:]).groups


@given(
    st.sampled_from([*SAME_PRICES.values(), *SAME_RETURNS.values()]),
    st.lists(
        st.tuples(st.integers(0, 99), st.text(',;"\n\t\0 -.%(/:e09²٣é', max_size=3)), max_size=4
    ),
)
def test_a_damaged_file_gives_a_result_or_an_input_error(tmp_path_factory, text, edits):
    parts = re.split(r"([,;\n])", text)
    for position, junk in edits:
        parts[position % len(parts)] = junk
    (path := tmp_path_factory.mktemp("damaged") / "file.csv").write_bytes("".join(parts).encode())
    try:
        result = read_returns(path)
    except ac.InputError:
        return
    assert result.values.shape[1] == len(set(result.assets))
    assert result.dates is None or list(result.dates) == sorted(set(result.dates))


@pytest.mark.parametrize("header", ["Momentum,Value,Vol", "Momentum,Value,Volume"])
def test_factors_named_like_fields_are_assets(tmp_path, header):
    path = tmp_path / "factors.csv"
    path.write_text(f"date,{header}\n2024-03-13,0.01,-0.02,0.03\n2024-03-14,-0.02,0.01,-0.01\n")
    assert read_returns(path).assets == tuple(header.split(","))
