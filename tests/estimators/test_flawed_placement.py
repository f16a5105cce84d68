"""Flawed markets give the planted groups past N x N and through `assign`, as in a whole fit."""

import attrs
import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn.metrics import adjusted_rand_score

import asset_clusters as ac
from asset_clusters.estimators import sampled
from asset_clusters.placement import blocks
from asset_clusters.preparation.delays import Clock
from asset_clusters.runtime import memory

N_ASSETS, N_OLD = 600, 180


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(memory, "MAX_WHOLE", 400)
    monkeypatch.setattr(sampled, "SAMPLE_SIZES", (150, 200))
    monkeypatch.setattr(sampled, "_REACH", 1)  # No table falls back on a whole fit.
    monkeypatch.setattr(blocks, "_BLOCK_CELLS", 2**15)


def planted(rng, n_assets=N_ASSETS, n_rows=600):
    labels = rng.integers(5, size=n_assets)
    returns = rng.normal(size=(n_rows, n_assets)) + 0.8 * rng.normal(size=(n_rows, 1))
    return returns + 0.7 * rng.normal(size=(n_rows, 5))[:, labels], labels


def priced_on(returns, trades):
    last = np.maximum.accumulate(trades * np.arange(len(returns))[:, None], axis=0)
    return np.diff(np.take_along_axis(returns.cumsum(axis=0), last, axis=0), axis=0, prepend=0)


def a_row_late(rng, returns):
    returns[1:, ::3] = returns[:-1, ::3].copy()


def weekly_prices(rng, returns):
    returns[:, ::5] = priced_on(returns[:, ::5], np.arange(len(returns))[:, None] % 5 == 4)


def overlapping(rng, returns):
    returns[:] = lfilter(np.ones(21), 1, returns, axis=0)


def holidays(rng, returns):
    is_open = rng.random((len(returns), 3)) > 0.1
    returns[:] = priced_on(returns, is_open[:, np.arange(returns.shape[1]) % 3])


def zeros_before_listing(rng, returns):
    returns[:450, ::3] = 0


def strong_styles(rng, returns):
    returns += rng.normal(size=(len(returns), 2)) @ rng.normal(size=(2, returns.shape[1]))


FLAWS = [a_row_late, weekly_prices, overlapping, holidays, zeros_before_listing, strong_styles]


def assert_found(returns, labels):
    result = ac.find_clusters(returns / 100)
    assert result.outline is not None
    assert result.k == np.unique(labels).size
    assert adjusted_rand_score(result.labels, labels) > 0.98


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_wide_table(flaw):
    rng = np.random.default_rng(0)
    returns, labels = planted(rng)
    flaw(rng, returns)
    assert_found(returns, labels)


@pytest.mark.parametrize("flaw", FLAWS)
def test_new_assets(flaw):
    rng = np.random.default_rng(0)
    returns, labels = planted(rng, N_OLD + 40)
    flaw(rng, returns)
    result = ac.find_clusters(returns[:, :N_OLD] / 100)
    placed = [*ac.assign(result, returns / 100).values()]
    assert adjusted_rand_score([*result.labels, *placed], labels) == 1


@pytest.mark.parametrize("flaw", FLAWS[:-1])
def test_mends_treat_further_assets_as_they_did_the_first(flaw):
    rng = np.random.default_rng(0)
    returns = planted(rng, 90)[0]
    flaw(rng, returns)
    dates = pd.bdate_range("2020-01-01", periods=len(returns))[::-1].tolist()
    panel = ac.Panel(values=returns[::-1], assets=tuple(range(90)), dates=dates)
    mended, mends = ac.RowPreparation().mend(panel)
    assert mends.notes
    some = np.arange(0, 90, 15)  # These all have the flaw, so alone they would not show it.
    np.testing.assert_allclose(mends.apply(panel.take_assets(some)).values, mended.values[:, some])


def test_a_mended_wide_table_shows_the_returns_as_they_came():
    returns, labels = planted(np.random.default_rng(0))
    a_row_late(None, returns)
    frame = pd.DataFrame(returns / 100, pd.bdate_range("2020-01-01", periods=600)).iloc[::-1]
    result = ac.find_clusters(frame)
    assert adjusted_rand_score(result.labels, labels) == 1
    np.testing.assert_allclose(result.correlation, np.corrcoef(returns.T), atol=1e-6)
    assert ac.clusterise(attrs.evolve(ac.recommended(), rows=None), frame).k == 10


@pytest.mark.parametrize("sign", [1, -1])
def test_a_newcomer_may_lag_or_lead_members_that_do_not(sign):
    rng = np.random.default_rng(0)
    returns, labels = planted(rng, 80)
    returns[:, 70:75] = np.roll(returns[:, 70:75], sign, axis=0)
    table = np.column_stack([returns, rng.normal(size=(600, 20))]) / 100
    result = ac.find_clusters(table[:, :70])
    placed = [*ac.assign(result, table).values()]
    assert adjusted_rand_score([*result.labels, *placed[:10]], labels) == 1
    assert placed[10:].count(-1) >= 18


def test_a_fit_that_mends_nothing_keeps_its_late_groups_apart():
    returns = planted(np.random.default_rng(0), 220)[0] / 100
    a_row_late(None, returns)
    unmended = attrs.evolve(ac.recommended(), rows=None)
    result, whole = ac.clusterise(unmended, returns[:, :N_OLD]), ac.clusterise(unmended, returns)
    placed = [*ac.assign(result, returns).values()]
    assert (whole.k, adjusted_rand_score([*result.labels, *placed], whole.labels)) == (10, 1)


def test_short_lives():
    rng = np.random.default_rng(0)
    returns, labels = planted(rng, n_rows=1200)
    age = np.arange(1200)[:, None] - rng.integers(0, 951, N_ASSETS)
    assert_found(np.where((age < 0) | (age >= 250), np.nan, returns), labels)


def test_returns_less_an_index():
    rng = np.random.default_rng(1)
    labels = rng.choice(6, N_ASSETS, p=[0.4] + [0.12] * 5)
    returns = rng.normal(size=(400, N_ASSETS)) + 0.7 * rng.normal(size=(400, 6))[:, labels]
    assert_found(returns - returns.mean(axis=1, keepdims=True), labels)


def test_leveraged_funds_stay_with_their_asset():
    rng = np.random.default_rng(0)
    returns, labels = planted(rng)
    copied = np.tile(np.arange(100), 2)
    funds = returns[:, copied] + rng.normal(0, 0.05, (600, 200))
    assert_found(np.hstack([returns, funds]), np.append(labels, labels[copied]))


def test_near_copies_are_the_groups_where_all_assets_come_in_threes():
    rng = np.random.default_rng(0)
    labels = np.arange(N_ASSETS) // 3
    returns = rng.normal(size=(400, 200))[:, labels] + rng.normal(0, 0.1, (400, N_ASSETS))
    assert_found(returns + rng.normal(size=(400, 1)), labels)


def test_unrelated_series_listed_twice():
    assert_found(np.tile(np.random.default_rng(0).normal(size=(400, 400)), 2), np.arange(800) % 400)


def test_a_few_assets_with_the_market_alone():
    rng = np.random.default_rng(0)
    labels = np.append(rng.integers(5, size=1200), [5] * 8)
    returns = rng.normal(size=(800, labels.size)) + 0.8 * rng.normal(size=(800, 1))
    returns += (rng.normal(size=(800, 6)) * [0.7, 0.7, 0.7, 0.7, 0.7, 0])[:, labels]
    assert_found(returns, labels)


@pytest.mark.parametrize("seed", range(4))
def test_a_small_group_without_a_market_is_timed_by_its_own_members(seed):
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(4), [90, 70, 12, 12])
    returns = rng.normal(size=(1000, 184)) + 0.7 * rng.normal(size=(1000, 4))[:, labels]
    returns[:, ::2] = lfilter([0.4, 0.6], [1], returns[:, ::2], axis=0)
    errors = Clock.of(returns).delays(returns) - np.tile([0.6, 0], 92)
    spreads = np.array([errors[labels == label].std() for label in range(4)])
    assert spreads[:2].mean() < 0.15
    assert spreads[2:].mean() < 0.15


def test_share_classes_seed_no_clusters():
    rng = np.random.default_rng(0)
    labels = np.arange(900) // 450
    returns = rng.normal(size=(500, 2))[:, labels] * rng.uniform(0.5, 0.9, 900)
    returns += rng.normal(size=returns.shape)
    classes = returns[:, :80] + rng.normal(0, 0.12, (500, 80))
    assert_found(np.hstack([returns, classes]), np.append(labels, labels[:80]))
