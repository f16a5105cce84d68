"""The layouts of vendors' files, and the advice that the reader's errors give."""

import argparse
import ast
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import asset_clusters as ac
from asset_clusters.cli import data as data_options
from asset_clusters.io import read_returns
from asset_clusters.io.market_data import reader

DAYS = pd.bdate_range("2022-03-01", periods=31, name="date")
MOVES = pd.DataFrame(np.random.default_rng(3).normal(0, 0.01, (31, 2)), DAYS, ["AA", "BB"])
PRICES = 40 * (1 + MOVES).cumprod()
RETURNS = MOVES[1:]


def bars(asset):
    close = PRICES[asset]
    opening = close.shift().bfill() + 0.01
    edges = {"h": np.maximum(opening, close) + 0.1, "l": np.minimum(opening, close) - 0.1}
    return pd.DataFrame({"o": opening, **edges, "c": close, "v": np.arange(31) * 37 % 11 + 500})


def stock_file(header, **changes):
    """A long table whose unadjusted price halves at a split."""
    blocks = []
    for number, asset in enumerate(RETURNS):
        price = PRICES[asset][1:] / np.repeat([1, 2], 15)
        columns = {"id": 10001 + number, "ticker": asset, "day": DAYS[1:].strftime("%Y%m%d")}
        columns |= {"price": price, "size": price * 9000, "return": RETURNS[asset], "index": -0.004}
        blocks.append(pd.DataFrame(columns))
    return pd.concat(blocks).assign(**changes).to_csv(index=False, header=header.split(","))


@pytest.fixture
def save(tmp_path):
    def save(files):
        for name, text in (files if isinstance(files, dict) else {"file": files}).items():
            (tmp_path / f"{name}.csv").write_bytes(
                text if isinstance(text, bytes) else text.encode()
            )
        return tmp_path

    return save


def each(write):
    return {asset: write(asset) for asset in PRICES}


OLD_CRSP = "PERMNO,TICKER,date,PRC,SHROUT,RET,vwretd"
READ = {
    "CRSP": stock_file(OLD_CRSP),
    "CRSP's newer names": stock_file("PERMNO,Ticker,DlyCalDt,DlyPrc,DlyCap,DlyRet,Other"),
    "CRSP's monthly names": stock_file("permno,ticker,mthcaldt,mthprc,mthcap,mthret,other"),
    "a return among unknown columns": stock_file("sic,symbol,date,eps,assets,ret,beta"),
    "bars with no header": each(lambda a: bars(a).to_csv(header=False, date_format="%Y.%m.%d")),
    "bars with the close second": each(lambda a: bars(a)[[*"ochlv"]].to_csv(header=False)),
    "price beside unknown columns": each(
        lambda a: bars(a)[[*"cvo"]].to_csv(header=["price", "supply", "fees"])
    ),
    "price, size and volume": each(
        lambda a: bars(a)[[*"cvv"]].to_csv(header=["price", "market_caps", "total_volumes"])
    ),
    "files that name their ticker": each(
        lambda a: bars(a)[["c"]].assign(name=a).to_csv(header=["Close", "Symbol"])
    ),
    "files of one header and two decimal marks": {
        "AA": bars("AA")[["c"]].to_csv(header=["Close"], sep=";"),
        "BB": bars("BB")[["c"]].to_csv(header=["Close"], sep=";", decimal=","),
    },
    "files with a row of tickers": each(
        lambda a: pd.concat({"Open": PRICES[[a]] + 1, "Close": PRICES[[a]]}, axis=1).to_csv()
    ),
    "files headed by their own names": each(lambda a: PRICES[a].to_csv(lineterminator="\r\n")),
    "files of returns": each(lambda a: RETURNS[a].to_csv(header=["Return"])),
    "files with footers": each(lambda a: PRICES[a].to_csv(header=["Close"]) + "Source: a vendor\n"),
    "an adjusted close beside a close": each(
        lambda a: bars(a)[[*"oc"]].to_csv(header=["Close", "AdjustmentClose"])
    ),
    "fields that start with price": each(
        lambda a: bars(a)[[*"hoc"]].to_csv(header=["price_high", "price_close", "price_adjusted"])
    ),
    "one number under Name in every file": each(
        lambda a: bars(a)[[*"oc"]].assign(n=2781).to_csv(header=["open", "close", "name"])
    ),
    "Unix time in two small units": {
        asset: bars(asset).set_axis(DAYS.as_unit(unit).astype("int64")).to_csv(header=False)
        for asset, unit in (("AA", "us"), ("BB", "ns"))
    },
    "files of returns in two units": {
        "AA": RETURNS["AA"].to_csv(header=["Return"]),
        "BB": (100 * RETURNS["BB"]).to_csv(header=["Return"]),
    },
}


@pytest.mark.parametrize("files", READ.values(), ids=READ)
def test_a_vendors_layout_gives_the_returns(save, files):
    result = read_returns(save(files))
    assert (result.assets, list(result.dates)) == (("AA", "BB"), list(RETURNS.index.date))
    assert_allclose(result.values, RETURNS, atol=1e-12)


@pytest.mark.parametrize("code", ["C", "-66", "-77.0", "-88", "-99"])
def test_crsps_codes_are_gaps(save, code):
    text = stock_file(OLD_CRSP).replace(repr(float(RETURNS["AA"].iloc[0])), code)
    expected = RETURNS.to_numpy().copy()
    expected[0, 0] = np.nan
    assert_allclose(read_returns(save(text)).values, expected)


def test_a_minus_before_crsps_price_is_dropped(save):
    table = PRICES.melt(ignore_index=False, var_name="ticker", value_name="PRC")
    table["PRC"] *= np.resize([1, -1], 62)
    assert_allclose(read_returns(save(table.to_csv())).values, RETURNS, atol=1e-12)


def test_a_changed_ticker_does_not_split_an_asset(save):
    result = read_returns(save(stock_file(OLD_CRSP, ticker=["OLD"] * 9 + ["NEW"] * 21 + [""] * 30)))
    assert result.assets == ("10001", "10002")
    assert_allclose(result.values, RETURNS)


@pytest.mark.parametrize("names", [("dec1", "dec2"), ("Dec10", "Dec11"), ("Mar-24", "Jun-24")])
@pytest.mark.parametrize("form", ["%Y%m%d", "%Y-%m-%d"])
def test_assets_named_like_months_are_assets(save, names, form):
    table = RETURNS.set_axis(names, axis=1).reset_index()
    assert read_returns(save(table.to_csv(date_format=form))).assets == names


@pytest.mark.parametrize("form", ["%m/%d/%y", "%d/%m/%Y"])
@pytest.mark.parametrize("step", ["MS", "QS"])
def test_the_spacing_tells_day_from_month(save, form, step):
    months = pd.date_range("2009-01-01", periods=31, freq=step, name="date")
    result = read_returns(save(PRICES.set_axis(months).to_csv(date_format=form)))
    assert list(result.dates) == list(months.date[1:])


def test_one_negative_price_is_a_gap(save):
    prices = PRICES.assign(CC=PRICES["AA"].mask(DAYS[9] == DAYS, -37.6))
    result = read_returns(save(prices.to_csv()))
    assert_allclose(result.values[8:10, 2], [np.nan, prices.iloc[10, 0] / prices.iloc[8, 0] - 1])
    assert "as a gap, in 1 cell of 'CC'" in " ".join(result.notices)


def test_calm_daily_returns_in_percent_are_divided(save):
    assert_allclose(read_returns(save((25 * RETURNS).to_csv())).values, RETURNS / 4)


def test_levels_are_read_only_as_features(save):
    path = save(PRICES.to_csv())
    with pytest.raises(ac.InputError, match="look like prices.*--features"):
        read_returns(path, kind="returns")
    features = read_returns(path, kind="features")
    assert_allclose(features.values, PRICES)
    assert ac.find_clusters(features).assets == ("AA", "BB")


def test_a_bad_tick_does_not_hide_a_lone_price(save):
    prices = PRICES["AA"] * np.where(DAYS[9] == DAYS, 100, 1)
    assert read_returns(save(prices.to_csv())).kind == "prices"


def test_pegged_and_penny_prices_are_prices(save):
    pegged = PRICES[["AA"]].join(1 + MOVES.add_prefix("USD") / 30)
    assert read_returns(save(pegged.to_csv())).kind == "prices"
    assert read_returns(save((0.01 + MOVES / 30).to_csv())).kind == "prices"


def test_undated_assets_named_like_months_are_assets(save):
    assert read_returns(save(RETURNS.to_csv(index=False, header=["Dec01", "Dec10"]))).n_assets == 2


@pytest.mark.parametrize("name", ["files with a row of tickers", "files of returns"])
def test_the_files_of_a_folder_are_parsed_together(save, monkeypatch, name):
    parsed, read_records = [], reader.read_records
    monkeypatch.setattr(reader, "read_records", lambda x: parsed.append(x) or read_records(x))
    assert (read_returns(save(READ[name])).n_assets, len(parsed)) == (2, 1)


def test_an_error_in_a_folder_names_the_file_and_its_line(save):
    files = each(lambda asset: PRICES[asset].to_csv(header=["Close"]))
    files["BB"] = files["BB"].replace("2022-03-03,", "2022-03-03,x")
    with pytest.raises(ac.InputError, match="BB.csv, line 4 has 'x"):
        read_returns(save(files))


@pytest.mark.parametrize("text", ["", "date,Close\n", "Symbol,Name\nAA,A"])
def test_a_file_without_data_is_left_out_of_a_folder_by_name(save, text):
    files = each(lambda asset: PRICES[asset].to_csv(header=["Close"]))
    result = read_returns(folder := save(files | {"AB": text, "README": "Prices of 2 stocks"}))
    assert_allclose(result.values, RETURNS, atol=1e-12)
    assert "Left out 'AB.csv', in which there is no data." in result.notices
    with pytest.raises(ac.InputError, match="AB.csv"):
        read_returns(folder / "AB.csv")


def test_packed_dates_with_the_year_last_are_not_sorted_as_row_numbers(save):
    with pytest.raises(ac.InputError, match="'01032022', which is not a date"):
        read_returns(save(PRICES.to_csv(date_format="%d%m%Y")))


def suggestions(message):
    """Each option that a message names, with each value that it offers."""
    for name, values in re.findall(
        r"(\w+)= \(--[\w-]+\) one of ('[^']*'(?:, (?:or )?'[^']*')*)", message
    ):
        yield from ({name: value} for value in ast.literal_eval(f"[{values.replace(' or', '')}]"))
    for name, value in re.findall(r"(\w+)=('\w+'|True|False) \(--", message):
        yield {name: ast.literal_eval(value)}
    for names in re.findall(r"\(--encoding\), such as (\S+) or ([\w-]+)", message):
        yield from ({"encoding": name} for name in names)


GERMAN = ["Erster", "Hoch", "Tief", "Schluss", "Umsatz"]
ROUND = pd.DataFrame({"AA": [1250, 1000, 990, 1089]}, DAYS[:4])
AMBIGUOUS = {
    "bars in German": (bars("AA").to_csv(header=GERMAN), RETURNS[["AA"]]),
    "an unknown close beside a volume": (
        bars("AA")[[*"cv"]].to_csv(header=["Kurs", "Volume"]),
        RETURNS[["AA"]],
    ),
    "files with unknown fields": (
        each(lambda asset: bars(asset)[[*"cv"]].to_csv(header=["Kurs", "Menge"])),
        RETURNS,
    ),
    "a long table with unknown fields": (stock_file("a,ticker,date,b,c,Rendite,d"), RETURNS),
    "a price beside its return": (
        pd.concat([PRICES["AA"], MOVES["AA"]], axis=1)[1:].to_csv(header=["Kurs", "Rendite"]),
        RETURNS[["AA"]],
    ),
    "the first days of a month": (PRICES[:8].to_csv(date_format="%d/%m/%Y"), RETURNS[:7]),
    "thousands or decimals": (
        ROUND.to_csv(sep=";").replace(";1", ";1."),
        [[-0.2], [-0.01], [0.1]],
    ),
    "few gross returns": ((1 + RETURNS[:6]).to_csv(), RETURNS[:6]),
    "few prices near 1": ((PRICES[:6] / 40).to_csv(), RETURNS[:5]),
    "another encoding": (PRICES.add_suffix("é").to_csv().encode("cp1252"), RETURNS),
    "a file of prices and one of returns": (
        {"AA": PRICES["AA"].to_csv(), "BB": RETURNS["BB"].to_csv()},
        None,
    ),
}


@pytest.mark.parametrize(("files", "expected"), AMBIGUOUS.values(), ids=AMBIGUOUS)
def test_advice_leads_to_the_returns_or_to_another_clear_error(save, files, expected):
    path = save(files)
    with pytest.raises(ac.InputError) as refusal:
        read_returns(path)
    results, messages = [], []
    for options in suggestions(str(refusal.value)):
        try:
            results.append((options, read_returns(path, **options)))
        except ac.InputError as error:
            messages.append(str(error))
    assert str(refusal.value) not in messages
    results = [(options, result) for options, result in results if result.kind != "features"]
    if expected is None:
        assert results == []
        return
    shape = np.shape(expected)
    assert any(r.values.shape == shape and np.allclose(r.values, expected) for _, r in results)
    # No advice passes levels on as returns.
    assert [o for o, result in results if np.nanmedian(result.values, axis=0).max() > 0.5] == []


def test_advice_about_sheets_leads_to_the_returns(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx", engine="openpyxl") as book:
        pd.Series(["Prices"]).to_excel(book, sheet_name="Cover", index=False, header=False)
        PRICES.to_excel(book, sheet_name="Data")
        book.sheets["Data"].sheet_state = "hidden"
    with pytest.raises(ac.InputError) as refusal:
        read_returns(path)
    cover, data = suggestions(str(refusal.value))
    assert_allclose(read_returns(path, **data).values, RETURNS, atol=1e-12)
    with pytest.raises(ac.InputError, match="no sheet 'Cover' with a table"):
        read_returns(path, **cover)


@pytest.mark.parametrize("files", [files for files, _ in AMBIGUOUS.values()], ids=AMBIGUOUS)
def test_the_command_has_every_flag_that_advice_names(save, files):
    with pytest.raises(ac.InputError) as refusal:
        read_returns(save(files))
    data_options.add_arguments(parser := argparse.ArgumentParser())
    flags = set(re.findall(r"\((--[\w-]+)\)", str(refusal.value)))
    assert set() < flags <= set(re.findall(r"--[\w-]+", parser.format_usage()))


@pytest.mark.parametrize("unit", [1, 100])
def test_the_returns_of_cash_are_not_taken_for_prices(save, unit):
    interest = 0.00015 + 0.002 * RETURNS
    path = save((unit * interest).to_csv())
    with pytest.raises(ac.InputError, match="never lose.*--returns"):
        read_returns(path)
    assert_allclose(read_returns(path, kind="returns").values, interest)


def test_quiet_returns_in_percent_are_in_doubt(save):
    path = save((6 * RETURNS).to_csv())
    assert "may be in percent" in read_returns(path).unit_doubt
    assert "percent=True" in " ".join(read_returns(path).notices)
    assert read_returns(path, percent=False).unit_doubt is None
    assert read_returns(save(RETURNS.to_csv())).unit_doubt is None


BILLS = pd.DataFrame(
    np.random.default_rng(4).normal(0.012, 0.02, (250, 2)),
    pd.bdate_range("2023-01-02", periods=250, name="date"),
    ["AA", "BB"],
)


@pytest.mark.parametrize(
    "text",
    [
        "Daily returns, in percent\n\n" + BILLS.to_csv(),
        "Daily returns (%),,\n" + BILLS.to_csv(),
        BILLS.add_suffix(" [%]").to_csv(),
    ],
    ids=["a title", "a padded title", "headings"],
)
def test_a_heading_and_steady_gains_show_that_bills_are_in_percent(save, text):
    assert_allclose(read_returns(save(text)).values, BILLS / 100)


@pytest.mark.parametrize(
    ("text", "cause"),
    [(BILLS.to_csv(), "gain fast"), (RETURNS.add_suffix(" (%)").to_csv(), "a heading says")],
    ids=["gains", "headings"],
)
def test_one_sign_of_percent_leaves_the_unit_in_doubt(save, text, cause):
    file = read_returns(save(text))
    assert file.unit_doubt
    assert not file.was_percent
    assert cause in " ".join(file.notices)


@pytest.mark.parametrize("title", ["", "The top 10% and 20 percent of stocks\n\n"])
def test_the_unit_of_ordinary_returns_is_stated_without_doubt(save, title):
    file = read_returns(save(title + RETURNS.to_csv()))
    assert file.unit_doubt is None
    assert "Took 0.01 to mean 1%. " in " ".join(file.notices)


def test_a_workbooks_percent_cells_are_not_divided_again(tmp_path):
    returns = RETURNS[["AA"]].set_axis(["Return (%)"], axis=1)
    returns.to_excel(tmp_path / "AA.xlsx")
    file = read_returns(tmp_path / "AA.xlsx")
    assert_allclose(file.values, returns)
    assert file.unit_doubt


def test_a_strategy_with_rare_large_losses_is_not_cash_in_percent(save):
    premiums = 0.003 + 0.02 * RETURNS
    premiums.iloc[::30] = -0.05
    file = read_returns(save(premiums.to_csv()))
    assert_allclose(file.values, premiums)
    assert not file.was_percent
