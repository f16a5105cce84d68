"""New rows in another unit, prices among returns, and pauses: what is undone, refused or taken."""

import numpy as np
import pandas as pd
import pytest
from skfolio.moments import EWCovariance, EWMu
from skfolio.optimization import HierarchicalRiskParity
from skfolio.prior import EmpiricalPrior

import asset_clusters as ac
from asset_clusters.adapters.skfolio import Tracked
from asset_clusters.analysis import Tracker, track
from asset_clusters.analysis.tracking.units import in_one_unit
from asset_clusters.data.tables import as_panel

WINDOW, STEP, SWITCH = 100, 30, 129


@pytest.fixture
def returns():
    values = ac.simulate_market((5, 4, 3), 220, group=1.2, seed=3).returns
    return pd.DataFrame(values, pd.bdate_range("2020", periods=220), [*"abcdefghijkl"])


def started(rows):
    tracker = Tracker(WINDOW, STEP)
    tracker.update(rows[:SWITCH])
    return tracker


def feed(tracker, rows):
    for row in range(len(rows)):
        tracker.update(rows.iloc[[row]])


def assert_same_clusters(history, returns):
    expected = track(returns, WINDOW, STEP)
    assert history.labels.tolist() == expected.labels.tolist()
    for window in (2, 3):
        np.testing.assert_allclose(
            history.at(window).correlation, expected.at(window).correlation, atol=0.05
        )


@pytest.mark.parametrize(
    ("factor", "columns", "message"),
    [
        (100, slice(None), "become about 100 times as large near 2020-06-30"),
        (10_000, slice(None), "10,000 times as large"),
        (0.01, slice(None), "100 times as small"),
        (100, [2], "returns of 'c' become about 100 times as large"),
        (0.01, [2, 7], "returns of '[ch]'.* 100 times as small"),
    ],
)
def test_a_change_of_unit_is_undone_however_the_rows_come(returns, factor, columns, message):
    mixed = returns * (100 if factor < 1 else 1)
    mixed.iloc[SWITCH:, columns] *= factor
    tracker = started(mixed)
    with pytest.warns(ac.AssetClustersWarning, match=message) as caught:
        feed(tracker, mixed[SWITCH:])
    assert len(caught) == 1
    with pytest.warns(ac.AssetClustersWarning, match=message):
        assert track(mixed, WINDOW, STEP) == tracker.result
    assert_same_clusters(tracker.result, returns)


def test_one_day_in_percent_does_not_outweigh_the_window(returns):
    mixed = returns.copy()
    mixed.iloc[SWITCH] *= 100
    with pytest.warns(ac.AssetClustersWarning, match="100 times as large near 2020-06-30"):
        assert_same_clusters(track(mixed, WINDOW, STEP), returns)


@pytest.mark.parametrize("factor", [100, 0.01, 10_000])
@pytest.mark.parametrize("n_assets", [5, 30, 50, 60])
@pytest.mark.parametrize("rows", [slice(249, None), slice(3), slice(90, 94), slice(126, None)])
def test_the_evidence_of_many_assets_shows_a_change_within_a_few_rows(rows, n_assets, factor):
    returns = ac.simulate_market((20, 20, 20), 252, seed=n_assets).returns
    mixed = returns.copy()
    mixed[rows, :n_assets] *= factor
    ratios = in_one_unit(as_panel(mixed))[0].values / returns
    # An asset whose few moves were all tiny by chance looks much the same in either unit.
    assert np.count_nonzero(~np.isclose(ratios, ratios[100]).all(axis=0)) <= n_assets // 30


@pytest.mark.parametrize("n_rows", [3, 5, 8])
def test_real_stocks_keep_their_history_when_half_change_unit_as_a_window_ends(sp500, n_rows):
    mixed = sp500.copy()
    mixed.iloc[160 - n_rows :, ::2] *= 0.01
    with pytest.warns(ac.AssetClustersWarning, match="100 times as small"):
        assert track(mixed, WINDOW, STEP) == track(sp500, WINDOW, STEP)


def test_changes_at_several_times_are_all_undone():
    returns = ac.simulate_market((20, 20, 20), 252, seed=1).returns
    mixed = returns.copy()
    mixed[200:, :20] *= 100
    mixed[240:, 30:45] *= 0.01
    mixed[10:100:15] *= 100
    mended, change = in_one_unit(as_panel(mixed))
    assert np.isclose(mended.values, returns, atol=0).mean() > 0.999
    assert (change.row, change.columns.tolist(), change.factor) == (240, [*range(30, 45)], 0.01)


def test_a_fall_in_one_asset_is_reported_once_however_late_it_shows(returns):
    mixed = returns.copy()
    mixed.iloc[SWITCH:, 2] *= 0.01
    tracker = Tracker(WINDOW, 3)
    tracker.update(mixed[:SWITCH])
    with pytest.warns(ac.AssetClustersWarning, match="'c' become .* small") as caught:
        feed(tracker, mixed[SWITCH:170])
    assert len(caught) == 1


def test_strategies_that_idle_together_each_with_its_own_noise_keep_their_returns(returns):
    returns.iloc[SWITCH:, :5] = np.random.default_rng(0).normal(0, 2e-4, (220 - SWITCH, 5))
    windows = (as_panel(returns[end - WINDOW : end]) for end in (150, 190, 220))
    assert all(in_one_unit(window)[0] is window for window in windows)


def test_a_day_like_that_of_october_1987_is_taken_without_a_word(returns):
    expected = track(returns, WINDOW, STEP).labels
    returns.iloc[SWITCH] = 5 * returns.iloc[SWITCH] - 0.22
    tracker = started(returns)
    feed(tracker, returns[SWITCH:160])
    assert tracker.result.labels.tolist() == expected[:3].tolist()


def test_old_rows_may_come_again_in_another_unit(returns):
    tracker = started(returns)
    state = tracker.state
    assert tracker.update(100 * returns[:SWITCH]) == ()
    assert tracker.state is state
    with pytest.raises(ac.InputError, match="first given"):
        tracker.update(10 * returns[:SWITCH])


@pytest.mark.parametrize("unit", [1, 100])
@pytest.mark.parametrize("columns", [slice(None), [2]])
def test_prices_are_refused_and_returns_then_go_on(returns, unit, columns):
    mixed = unit * returns
    mixed.iloc[SWITCH:, columns] = 200 * (1 + returns.iloc[SWITCH:, columns]).cumprod()
    tracker = started(mixed)
    with pytest.raises(ac.InputError, match="to_returns"):
        tracker.update(mixed[SWITCH:])
    assert tracker.n_rows == SWITCH
    with pytest.raises(ac.InputError, match="to_returns"):
        feed(tracker, mixed[SWITCH : SWITCH + 8])
    if tracker.n_rows < SWITCH + 5:
        feed(tracker, unit * returns[tracker.n_rows :])
    else:
        with pytest.warns(ac.AssetClustersWarning, match="'c' seem to be mixed with prices"):
            feed(tracker, unit * returns[tracker.n_rows :])
    assert tracker.result.labels.tolist() == track(returns, WINDOW, STEP).labels.tolist()


@pytest.mark.parametrize("price", [50, 50_000])
def test_one_row_of_prices_counts_as_gaps(returns, price):
    mixed = returns.copy()
    mixed.iloc[SWITCH] = price * np.arange(1, 13)
    returns.iloc[SWITCH] = np.nan
    np.testing.assert_array_equal(in_one_unit(as_panel(mixed))[0].values, returns)


def test_a_crash_a_run_of_limit_days_and_interest_on_cash_are_taken_as_they_are(returns):
    returns.iloc[SWITCH] = 3 * returns.iloc[SWITCH] - 0.12
    returns.iloc[SWITCH + 1 : SWITCH + 15] *= 6
    returns.iloc[150:160, :8] = 0.1
    returns.iloc[165:, 11] = 0.0001
    tracker = started(returns)
    feed(tracker, returns[SWITCH:])
    for window, end in enumerate(tracker.result.ends):
        plain = ac.find_clusters(returns[end - WINDOW : end])
        np.testing.assert_allclose(tracker.result.at(window).correlation, plain.correlation)


def test_strategies_that_hold_cash_for_most_of_the_year_keep_their_returns():
    returns = ac.simulate_market((6, 6, 5), 1500, seed=91).returns
    returns[np.arange(1500) % 252 >= 63, :12] = 0.0001
    history = track(returns, step=126)
    np.testing.assert_allclose(
        history.at(0).correlation, ac.find_clusters(returns[:252]).correlation
    )


@pytest.mark.parametrize("rows", [slice(SWITCH), slice(SWITCH, None)])
@pytest.mark.parametrize(
    ("mean", "spread", "n_idle"), [(-4e-5, 0, 12), (-4e-5, 0, 3), (1e-4, 1e-4, 3), (0, 2e-4, 1)]
)
def test_a_spell_of_fees_bills_or_a_takeover_bid_is_no_change_of_unit(
    returns, rows, mean, spread, n_idle
):
    idle = np.random.default_rng(0).normal(mean, spread, (len(returns), 1))
    returns.iloc[rows, :n_idle] = np.repeat(idle[rows], n_idle, axis=1)
    windows = (as_panel(returns[end - WINDOW : end]) for end in (160, 190, 220))
    assert all(in_one_unit(window)[0] is window for window in windows)


def test_a_group_that_moves_with_no_other_may_change_its_unit(returns):
    returns.iloc[:, :5] = returns.iloc[::-1, :5].to_numpy()
    mixed = returns.copy()
    mixed.iloc[SWITCH:, :5] *= 100
    mended = in_one_unit(as_panel(mixed[60:160]))[0]
    np.testing.assert_allclose(mended.values[-25:], returns[135:160])


def test_a_crash_of_quiet_bonds_amid_turbulent_days_is_left_as_it_is(returns):
    sizes = np.array([3, 6, 26, 47, 48, 41, 16, 5, 3, 21, 3, 5])  # Preferred stocks in March 2020.
    returns /= 10
    returns.iloc[SWITCH : SWITCH + sizes.size] *= sizes[:, None]
    window = as_panel(returns[60:160])
    assert in_one_unit(window)[0] is window


def test_interest_in_percent_beside_flat_strategies_is_no_price(returns):
    percent = 100 * returns
    percent[np.arange(len(percent)) % 10 < 7] = 0.0
    percent["l"] = 0.4 + 0.001 * np.sin(np.arange(len(percent)))
    tracker = started(percent)
    feed(tracker, percent[SWITCH:140])
    assert tracker.n_rows == 140


def test_a_long_pause_is_taken_with_a_warning(returns):
    with pytest.warns(ac.AssetClustersWarning, match="no row between 2020-06-29 and 2020-07-07"):
        started(returns).update(returns[SWITCH + 5 :])
    tracker = started(returns)
    tracker.update(returns[SWITCH + 5 :], allow_gap=True)
    assert tracker.n_rows == len(returns) - 5


@pytest.mark.parametrize("frequency", ["W-FRI", "BME"])
def test_weekly_and_monthly_rows_are_no_pause(returns, frequency):
    rows = returns.set_axis(pd.date_range("2000", periods=len(returns), freq=frequency))
    tracker = started(rows)
    feed(tracker, rows[SWITCH:160])
    assert tracker.n_rows == 160


def test_a_file_of_prices_must_reach_back_to_the_last_row(returns, tmp_path):
    tracker = started(returns.set_axis(returns.index.date))
    (100 * (1 + returns[SWITCH:]).cumprod()).to_csv(tmp_path / "prices.csv")
    file = ac.io.read_returns(tmp_path / "prices.csv")
    with pytest.raises(ac.InputError, match="Give prices from 2020-06-29"):
        tracker.update(file)
    tracker.update(file, allow_gap=True)
    assert tracker.n_rows == len(returns) - 1


def test_an_online_optimiser_gets_the_same_checks(returns):
    prior = EmpiricalPrior(mu_estimator=EWMu(), covariance_estimator=EWCovariance())
    model = Tracked(HierarchicalRiskParity(prior_estimator=prior), track(returns, WINDOW, STEP))
    weights, later = model.partial_fit(returns[:SWITCH]).weights_, returns[SWITCH:160]
    for rows, message in [(100 * later, "100 times as large"), (20 + later[:1], "to_returns")]:
        with pytest.raises(ac.InputError, match=message):
            model.partial_fit(rows)
        assert (model.window_, model.weights_.tolist()) == (0, weights.tolist())
    with pytest.warns(ac.AssetClustersWarning, match="no row between"):
        assert model.partial_fit(later[5:]).window_ == 2
