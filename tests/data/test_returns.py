"""No price move is lost to a holiday or a short gap, and long halts stay gaps."""

import datetime as dt
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose

import asset_clusters as ac
from asset_clusters.data.returns import align_returns
from asset_clusters.data.tables import as_panel
from asset_clusters.io import read_returns

NAN = np.nan
DAYS = pd.date_range("2023-01-02", periods=61, name="date")  # From a Monday to a Thursday.
WEEKDAYS = DAYS[DAYS.day_of_week < 5]


def walk(index, names="ABC", seed=0):
    moves = np.random.default_rng(seed).normal(0, 0.01, (len(index), len(names)))
    return pd.DataFrame(50 * np.cumprod(1 + moves, axis=0), index, list(names))


def plain_returns(prices):
    return (prices / prices.shift() - 1)[1:]


@pytest.fixture(params=["to_returns", "read_returns"])
def convert(request, tmp_path):
    def convert(prices):
        if request.param == "to_returns":
            with warnings.catch_warnings(action="ignore"):
                return ac.to_returns(prices)
        prices.to_csv(tmp_path / "prices.csv")
        file = read_returns(tmp_path / "prices.csv")
        return pd.DataFrame(file.values, pd.DatetimeIndex(file.dates), file.assets)

    return convert


def check(result, expected):
    assert list(result.index) == list(expected.index)
    assert_allclose(result, expected, atol=1e-12)


def test_empty_weekend_rows_cost_no_monday(convert):
    prices = walk(WEEKDAYS)
    check(convert(prices.reindex(DAYS)), plain_returns(prices))


@pytest.mark.parametrize("stocks", ["A", "ABC"])
def test_the_weekends_of_a_coin_are_compounded_into_monday(convert, stocks):
    prices = walk(WEEKDAYS, stocks).reindex(DAYS).join(walk(DAYS, "X", seed=1))
    check(convert(prices), plain_returns(prices.loc[WEEKDAYS]))


@pytest.mark.parametrize("length", [1, 9])
def test_the_move_across_a_short_gap_falls_on_the_next_price(convert, length):
    prices = walk(DAYS)
    prices.iloc[20 : 20 + length, 0] = NAN
    expected = plain_returns(prices)
    expected.loc[DAYS[20 + length], "A"] = prices.iloc[20 + length, 0] / prices.iloc[19, 0] - 1
    check(convert(prices), expected)


@pytest.mark.parametrize("n_halted", [1, 2, 3])
def test_a_long_halt_stays_a_gap_and_folds_nothing(convert, n_halted):
    prices = walk(DAYS)
    prices.iloc[20:30, :n_halted] = NAN
    check(convert(prices), plain_returns(prices))


def test_assets_that_are_not_yet_listed_or_delisted_make_no_holidays(convert):
    prices = walk(DAYS, "ABCDEFG")
    prices.iloc[:4, 1:] = prices.iloc[-3:, 1:] = prices.iloc[:40, 3:] = NAN
    check(convert(prices), plain_returns(prices))
    prices.iloc[10, 1:] = NAN  # Two of the three that are listed are closed.
    check(convert(prices), plain_returns(prices.drop(DAYS[10])))


def test_markets_that_date_a_month_differently_keep_every_month(convert):
    ends = pd.date_range("2020-01-31", periods=12, freq="ME", name="date")
    prices = walk(ends, "ABCD")
    early = prices[["A", "B"]].set_axis(ends[:1].append(ends[1:] - pd.Timedelta(days=2)))
    check(convert(early.join(prices[["C", "D"]], how="outer")), plain_returns(prices))


def test_a_file_of_returns_is_folded_alike(tmp_path):
    stock, coin = walk(WEEKDAYS, "A"), walk(DAYS, "X", seed=1)
    plain_returns(coin).join(plain_returns(stock)).to_csv(tmp_path / "returns.csv")
    file = read_returns(tmp_path / "returns.csv")
    assert_allclose(file.values, plain_returns(coin.join(stock).dropna()), atol=1e-12)
    assert "Folded 16 rows" in file.notices[-1]


def test_profits_are_added_not_compounded(tmp_path):
    (path := tmp_path / "profits.csv").write_text(
        "date,A,B\n2023-01-06,-500,300\n2023-01-07,200,\n2023-01-09,-700,-250\n2023-01-10,90,40\n"
    )
    assert_allclose(read_returns(path).values, [[-500, 300], [-500, -250], [90, 40]])


@pytest.mark.parametrize("build", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_folded_row_leaves_with_its_date_and_a_warning(build):
    days = [dt.date(2023, 7, day) for day in (3, 4, 5)]
    prices = {"A": [50.0, None, 45.0], "date": days, "B": [20.0, None, 22.0]}
    with pytest.warns(ac.AssetClustersWarning, match="Folded 1 row .* 2023-07-04"):
        returns = pl.DataFrame(ac.to_returns(build(prices)))
    assert returns.columns == ["A", "date", "B"]
    assert returns.rows() == [(pytest.approx(-0.1), days[2], pytest.approx(0.1))]


@given(st.lists(st.lists(st.booleans(), min_size=4, max_size=4), min_size=2, max_size=11))
def test_returns_compound_to_the_whole_move_of_each_asset(has_price):
    prices = walk(DAYS[: len(has_price)], "ABCD").where(np.array(has_price))
    with warnings.catch_warnings(action="ignore"):
        returns = ac.to_returns(prices.to_numpy())
    whole = (prices.ffill().iloc[-1] / prices.bfill().iloc[0]).fillna(1)
    assert_allclose(np.nanprod(1 + returns, axis=0), whole)
    assert (np.isfinite(returns).sum(axis=0) <= np.maximum(prices.count() - 1, 0)).all()


@pytest.mark.parametrize("seed", range(3))
def test_later_prices_never_change_settled_returns(seed):
    prices = walk(DAYS, "ABCDEF")
    prices = prices.mask(np.random.default_rng(seed).random(prices.shape) < 0.3)
    prices.iloc[20:32, :4] = prices.iloc[45:48, 1:] = NAN
    whole = align_returns(as_panel(prices), are_prices=True)
    for end in range(10, len(prices)):
        early = align_returns(as_panel(prices[:end]), are_prices=True)
        n_settled = len(early.rows) - early.n_unsettled
        assert early.n_unsettled <= 9
        np.testing.assert_array_equal(early.values[:n_settled], whole.values[:n_settled])


def test_monthly_data_among_daily_is_named_and_not_compared_row_by_row():
    prices = walk(pd.bdate_range("2020-01-01", periods=600), "ABCDE")
    monthly = prices["A"].groupby(prices.index.to_period("M")).tail(1)
    with pytest.warns(ac.AssetClustersWarning, match="No return was measured for 'fund'"):
        ac.to_returns(prices.assign(fund=monthly))
    returns = ac.to_returns(prices).assign(fund=monthly.pct_change())
    with pytest.raises(ac.InputError, match=r"'fund' has a return only every 2\d rows"):
        ac.find_clusters(returns)
    assert list(ac.screen(returns)[1]) == ["fund"]
    # The remedy works, also if the rows in between are left empty.
    aligned = prices.assign(fund=monthly).dropna().pct_change().reindex(prices.index)
    assert ac.screen(aligned)[1] == {}


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Asia/Tokyo", "America/New_York"])
def test_midnights_that_were_stored_in_utc_keep_their_days(zone, tmp_path):
    prices = walk(WEEKDAYS)
    prices.tz_localize(zone).tz_convert("UTC").to_csv(tmp_path / "utc.csv")
    assert list(read_returns(tmp_path / "utc.csv").dates) == list(WEEKDAYS.date[1:])


def test_a_market_that_trades_from_sunday_to_thursday_keeps_its_days(tmp_path):
    days = WEEKDAYS - pd.Timedelta(days=1)
    walk(days + pd.Timedelta(hours=17)).tz_localize("Asia/Jerusalem").to_csv(tmp_path / "t.csv")
    assert list(read_returns(tmp_path / "t.csv").dates) == list(days.date[1:])
