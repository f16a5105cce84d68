import attrs
import numpy as np
import pandas as pd
import polars as pl
import pytest

import asset_clusters as ac
from asset_clusters.io import load, save

MARKET = ac.simulate_market((40, 25, 15, 10), 500, market=0.8, group=0.7, seed=3)
NAMES = [f"A{j}" for j in range(90)]
RETURNS = pd.DataFrame(MARKET.returns, pd.bdate_range("2020-01-01", periods=500), NAMES)
OLD, NEW = NAMES[:70], NAMES[70:]
EXPECTED = dict(zip(NEW, MARKET.labels[70:].tolist(), strict=True))


@pytest.fixture(scope="module")
def result():
    fitted = ac.find_clusters(RETURNS[OLD])
    assert fitted.labels.tolist() == MARKET.labels[:70].tolist()
    return fitted


def test_listings_with_150_rows_find_their_groups_and_outsiders_do_not():
    right, unrelated, market_only = [], [], []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        labels = np.append(np.repeat(np.arange(5), [40, 30, 15, 10, 5]), rng.integers(0, 5, 50))
        market, factors = rng.normal(size=(400, 1)), rng.normal(size=(400, 5))
        returns = rng.normal(size=(400, 200))
        returns[:, :175] += 0.8 * market
        returns[:, :150] += 0.7 * factors[:, labels]
        returns[:-150, 100:] = np.nan
        placed = np.array([*ac.assign(ac.find_clusters(returns[:, :100]), returns).values()])
        right.append(placed[:50] == labels[100:])
        market_only.append(placed[50:75] == -1)
        unrelated.append(placed[75:] == -1)
    assert np.mean(right) >= 0.98
    assert np.mean(market_only) >= 0.9
    assert np.mean(unrelated) >= 0.9


@pytest.mark.parametrize(
    "table",
    [
        RETURNS,
        RETURNS.iloc[::-1, ::-1],
        RETURNS.iloc[-200:, 20:],
        RETURNS.astype(np.float32) * 100,
        pl.DataFrame(RETURNS.to_dict("list")),
    ],
    ids=["as fitted", "reversed", "later, with delistings", "single precision", "polars"],
)
def test_assets_are_matched_by_name(result, table):
    assert ac.assign(result, table) == EXPECTED


def test_a_loaded_result_places_alike(result, tmp_path):
    save(result, tmp_path / "saved")
    assert ac.assign(load(tmp_path / "saved"), RETURNS) == EXPECTED


def test_a_newcomer_does_not_depend_on_the_others(result):
    mixed = RETURNS.assign(mix=RETURNS[OLD].mean(axis=1) + RETURNS["A0"] / 8)
    together = ac.assign(result, mixed)
    for name in ("mix", *NEW[:3]):
        assert ac.assign(result, mixed[[*OLD, name]]) == {name: together[name]}


def test_zeros_before_a_listing_are_gaps(result):
    padded = RETURNS.copy()
    padded.loc[: RETURNS.index[-151], NEW] = 0
    assert ac.assign(result, padded) == EXPECTED


def test_an_asset_that_cannot_be_judged_fits_nowhere(result):
    table = RETURNS.assign(flat=0.0, young=RETURNS["A0"].iloc[-5:])
    assert ac.assign(result, table) == EXPECTED | {"flat": -1, "young": -1}


def test_a_hedge_is_placed_only_where_signs_are_ignored(result):
    hedged = RETURNS * np.where(np.arange(90) % 3, 1, -1)
    assert ac.assign(result, RETURNS[OLD].assign(short=-RETURNS["A0"])) == {"short": -1}
    unsigned = attrs.evolve(ac.recommended(), de=ac.SimpleAbsoluteDistance()).with_count(4)
    assert ac.assign(ac.clusterise(unsigned, hedged[OLD]), hedged) == EXPECTED


def test_known_factors_are_removed_first():
    rng = np.random.default_rng(0)
    style = pd.Series(rng.normal(0, 0.05, 500), RETURNS.index)
    styled = RETURNS + np.outer(style, rng.normal(size=90))
    result = ac.find_clusters(styled[OLD], factors=style)
    assert ac.assign(result, styled, factors=style) == EXPECTED
    with pytest.raises(ac.InputError, match="explain all of 'A70'"):
        ac.assign(result, styled, factors=styled["A70"])


def test_one_cluster_takes_its_own_and_no_other():
    returns = ac.simulate_market((21,), 300).returns
    table = np.column_stack([returns, np.random.default_rng(1).normal(0, 0.01, 300)])
    assert ac.assign(ac.find_clusters(returns[:, :20]), table) == {20: 0, 21: -1}


def test_a_loner_can_gain_a_mate():
    rng = np.random.default_rng(0)
    bond = rng.normal(0, 0.01, 500)
    result = ac.find_clusters(RETURNS.assign(bond=bond))
    table = RETURNS.assign(bond=bond, note=bond + rng.normal(0, 0.01, 500))
    assert ac.assign(result, table) == {"note": 4}


def test_a_table_without_the_members(result):
    assert ac.assign(result, RETURNS[OLD]) == {}
    with pytest.raises(ac.InputError, match="no usable returns of the result's assets"):
        ac.assign(result, RETURNS[NEW])
    with pytest.raises(ac.InputError, match="20 unnamed columns.*column_stack"):
        ac.assign(ac.find_clusters(MARKET.returns[:, :70]), MARKET.returns[:, 70:])
    with pytest.warns(ac.AssetClustersWarning, match="no usable member of cluster 1"):
        placed = ac.assign(result, RETURNS.drop(columns=result.groups[1]))
    assert placed == {name: -1 if label == 1 else label for name, label in EXPECTED.items()}


def test_the_table_is_checked(result):
    with pytest.raises(ac.InputError, match="prices"):
        ac.assign(result, (1 + RETURNS).cumprod())
    with pytest.raises(ac.InputError, match="result"):
        ac.assign(RETURNS, result)


def test_a_strong_style_factor_draws_no_asset_to_another_cluster():
    market, rng = ac.simulate_market([30] * 6, 750), np.random.default_rng(0)
    style = rng.normal(size=(750, 1)) * market.returns.std()
    returns = market.returns + style * rng.normal(size=180)
    result = ac.find_clusters(returns[:, :140], factors=style)
    assert result.labels.tolist() == market.labels[:140].tolist()
    assert list(ac.assign(result, returns).values()) == market.labels[140:].tolist()
