import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import adjusted_rand_score

import asset_clusters as ac
from asset_clusters import analysis

NAMES = [letter * 2 for letter in "QWERTYUIOPASDFGHJK"]
SECTORS = ["Tech", "Banks", "Oil", "Autos"]
MARKET = ac.simulate_market((6, 5, 4, 3), 400, group=1.0, seed=3)


@pytest.fixture
def returns():
    dates = pd.bdate_range("2020-01-01", periods=400, name="date")
    return pd.DataFrame(MARKET.returns, dates, NAMES, copy=True)


@pytest.fixture
def known():
    return pd.Series(np.take(SECTORS, MARKET.labels), NAMES, dtype=object).sort_index()


@pytest.fixture
def result(returns):
    return ac.find_clusters(returns, k=4)


def with_gaps(table, share=0.2):
    return table.mask(np.random.default_rng(0).random(table.shape) < share)


def test_compare_names_the_clusters_and_finds_the_misfit(result, known):
    stray = known.index[known == "Banks"][0]
    known[stray] = "Tech"
    found = analysis.compare(result, known)
    assert sorted(found.names.values()) == ["Autos, 100%", "Banks, 75%", "Oil, 100%", "Tech, 100%"]
    assert found.misfits == {stray: "Banks"}
    assert found.to_frame("misfits").loc[stray].tolist()[1:] == ["Tech", "Banks"]
    assert found.to_frame("assets").loc[stray, "name"] == "Banks, 75%"
    expected = pd.crosstab(pd.Series(result.labels, NAMES), known)
    pd.testing.assert_frame_equal(found.to_frame("cross_table"), expected, check_names=False)


@pytest.mark.parametrize(("k", "m"), [(1, 1), (1, 3), (4, 7), (40, 3), (200, 200)])
def test_agreement_is_the_adjusted_rand_index_of_the_assets_with_both(k, m):
    rng = np.random.default_rng(k)
    ours, theirs = rng.integers(-1, k, 60), rng.integers(-1, m, 50)
    both = np.flatnonzero((ours[:50] >= 0) & (theirs >= 0))
    found = analysis.compare(ours, theirs)
    assert found.agreement == pytest.approx(adjusted_rand_score(ours[both], theirs[both]))
    assert found.unmatched == sorted({*range(60)} - {*both})
    assert found.to_frame("cross_table").to_numpy().sum() == both.size


def test_two_whole_sectors_in_one_cluster_are_not_misfits(known):
    found = analysis.compare(known.replace("Banks", "Tech"), known)
    assert (found.misfits, found.names["Tech"]) == ({}, "Banks, 57%")


def test_a_cluster_without_known_members_is_named_for_its_centre(result, known):
    central = {row.cluster: ", ".join(row.members[:3]) for row in result.summary().clusters}
    assert analysis.compare(result).names == central
    partly = analysis.compare(result, known.drop(result.groups[2]))
    assert partly.names[2] == central[2]
    assert partly.names[0].endswith("100%")
    assert "without a cluster or a known group" in str(partly)


def r_squared(y, *regressors):
    design = np.column_stack([np.ones(len(y)), *regressors])
    return 1 - np.var(y - design @ np.linalg.lstsq(design, y)[0]) / np.var(y)


def literal_gain(asset, groups, returns):
    others = returns.drop(columns=asset)
    market = others.mean(axis=1)
    mates = [a for a in others if groups[a] is not None and groups[a] == groups[asset]]
    group = others[mates].mean(axis=1).fillna(market)
    rows = returns[asset].notna() & market.notna()
    y = returns[asset][rows].to_numpy()
    return r_squared(y, market[rows], group[rows]) - r_squared(y, market[rows])


@pytest.mark.parametrize("gaps", [0, 0.1, 0.7])
def test_explained_variance_equals_literal_regressions(gaps, returns, known):
    known.iloc[:3] = [None, None, "Alone"]
    returns = with_gaps(returns, gaps)
    expected = np.mean([literal_gain(asset, known, returns) for asset in returns])
    assert analysis.explained_variance(known, returns) == pytest.approx(expected, rel=1e-9)


def test_groups_that_say_nothing_explain_nothing(returns):
    assert analysis.explained_variance(dict.fromkeys(NAMES, 0), with_gaps(returns)) == 0
    assert analysis.explained_variance(dict(zip(NAMES, NAMES, strict=True)), returns) == 0


def test_short_and_constant_assets_are_not_scored(returns, known):
    returns.iloc[4:, 0], returns.iloc[:, 1] = np.nan, 1e-4
    expected = np.mean([literal_gain(asset, known, returns) for asset in NAMES[2:]])
    assert analysis.explained_variance(known, returns) == pytest.approx(expected)


def test_peers_are_the_most_correlated_others(result, returns):
    expected = returns.corr()["EE"].drop("EE").sort_values(ascending=False)
    found = analysis.peers(result, "EE", 3)
    assert [*found] == [*expected.index[:3]]
    assert dict(found) == pytest.approx(expected[:3].to_dict())
    everyone = analysis.peers(result, "EE", 99).to_frame()
    assert everyone["cluster"].equals(pd.Series(result.labels, NAMES)[expected.index])


def test_neutralise_a_table_equals_pandas(returns, known):
    known.iloc[0] = None
    levels = with_gaps(100 + returns.cumsum())
    expected = levels - levels.T.groupby(known).transform("mean").T
    pd.testing.assert_frame_equal(analysis.neutralise(levels, known), expected)
    for table in (levels.reset_index(), pl.from_pandas(levels.reset_index()), pa.table(levels)):
        found = analysis.neutralise(table, known)
        assert type(found) is type(table)
        assert len(found["date"]) == 400
        np.testing.assert_allclose(np.column_stack([found[a] for a in NAMES]), expected, atol=1e-12)


def test_neutralise_one_signal_keeps_its_type():
    groups = {"a": "x", "b": "y", "c": "x", "d": "x"}
    signal = pd.Series({"c": 3, "b": 5, "a": 1, "d": None}, name="value", dtype="Int64")
    expected = pd.Series({"c": 1, "b": 0, "a": -1, "d": np.nan}, name="value")
    pd.testing.assert_series_equal(analysis.neutralise(signal, groups), expected)
    assert analysis.neutralise({"c": 3, "a": 1}, groups) == {"c": 1, "a": -1}
    for kind in (list, np.array, pl.Series):
        found = analysis.neutralise(kind([1.0, 5.0, 3.0]), [0, 1, 0])
        assert (type(found), [*found]) == (type(kind([1.0])), [-1, 0, 1])


@pytest.mark.parametrize("dtype", ["str", "string", "category", "object", "Int64", "float64"])
def test_neutralise_series_on_one_index_equal_pandas(dtype):
    groups = pd.Series([7, 2, None, 7, 2, 7], [*"abcdef"], "Int64").astype(dtype)
    signal = pd.Series([1.0, 5, 3, np.nan, 2, 4], groups.index, name="value")
    expected = signal - signal.groupby(groups, observed=True).transform("mean")
    pd.testing.assert_series_equal(analysis.neutralise(signal, groups), expected)
    pd.testing.assert_series_equal(analysis.neutralise(signal, groups[::-1]), expected)


def test_neutralise_series_on_one_index_are_still_checked():
    groups = pd.Series([0, 0, 1], [*"abc"])
    for fault, message in ((np.inf, "'b' has an infinite"), (-999.0, "'b' holds -999")):
        with pytest.raises(ac.InputError, match=message):
            analysis.neutralise(pd.Series([1, fault, 2], groups.index), groups)
    twice = groups.set_axis([*"aac"])
    with pytest.raises(ac.InputError, match="more than once"):
        analysis.neutralise(twice * 1.0, twice)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table])
def test_neutralise_a_dataframe_of_names_and_values(kind):
    signal = kind({"asset": [*"cba"], "value": [3.0, 5.0, 1.0]})
    found = analysis.neutralise(signal, {"a": "x", "b": "y", "c": "x"})
    assert found.equals(kind({"asset": [*"cba"], "value": [1.0, 0.0, -1.0]}))


def test_neutralise_refuses_swapped_arguments(returns):
    result, signal = ac.find_clusters(returns), returns.iloc[0]
    for groups in (result, pd.Series(result.labels, signal.index, float)):
        with pytest.raises(ac.InputError, match="signal first"):
            analysis.neutralise(groups, signal)


def test_cluster_returns_equal_pandas(returns, known):
    known.iloc[0] = None
    returns = with_gaps(returns, 0.5)
    expected = returns.T.groupby(known).mean().T
    found = analysis.cluster_returns(known, returns)
    pd.testing.assert_frame_equal(found, expected, check_column_type=False)
    for table in (returns.reset_index(), pl.from_pandas(returns.reset_index())):
        found = analysis.cluster_returns(known, table)
        assert (type(found), [*found.columns]) == (type(table), ["date", *sorted(SECTORS)])
        np.testing.assert_allclose(found["Oil"], expected["Oil"])
    bare = analysis.cluster_returns(known[NAMES].tolist(), returns.to_numpy())
    np.testing.assert_allclose(bare, expected)


def test_rows_out_of_order_keep_their_dates(returns, known):
    shuffled = returns.sample(frac=1, random_state=0)
    for call in (
        analysis.neutralise,
        lambda table, groups: analysis.cluster_returns(groups, table),
    ):
        pd.testing.assert_frame_equal(
            call(shuffled, known), call(returns, known).loc[shuffled.index]
        )


@pytest.mark.parametrize("shift", [0, 3])
def test_risk_by_cluster_equals_the_covariance_formula(shift, returns, known):
    known.iloc[0] = None
    weights = pd.Series(np.random.default_rng(1).normal(shift, size=18), sorted(NAMES))
    contributions = weights * (returns.cov() @ weights)
    expected = (
        pd.DataFrame(
            {
                "net_weight": weights,
                "gross_weight": weights.abs(),
                "risk_share": contributions / contributions.sum(),
            }
        )
        .groupby(known, dropna=False)
        .sum()
    )
    found = analysis.risk_by_cluster(weights, known, returns)
    np.testing.assert_allclose(found.to_frame(), expected)
    assert [*found.risk_share] == [*sorted(SECTORS), None]
    assert found.volatility == pytest.approx((returns @ weights).std())
    assert found.to_frame("assets")["weight"].sort_index().tolist() == weights.tolist()
    by_position = analysis.risk_by_cluster(weights[NAMES].to_numpy(), known, returns)
    assert by_position.risk_share == found.risk_share


def test_effective_bets_count_equal_shares():
    returns = np.random.default_rng(0).normal(0, 0.01, (5000, 4))
    spread = analysis.risk_by_cluster([1, -1, 1, -1], [0, 1, 2, 3], returns)
    assert spread.effective_bets == pytest.approx(4, abs=0.02)
    assert analysis.risk_by_cluster({0: 1, 1: -1}, [0, 0], returns).effective_bets == 1


@pytest.mark.parametrize("is_hedged", [False, True])
def test_late_listings_keep_their_risk(is_hedged):
    market = ac.simulate_market((12, 12, 12), 3000, group=1.0, seed=0)
    weights = np.where(is_hedged & (market.labels == 0), -2.0, 1.0)
    whole = analysis.risk_by_cluster(weights, market.labels, market.returns)
    returns = market.returns.copy()
    returns[:2000, np.flatnonzero(market.labels == 0)[:8]] = np.nan
    found = analysis.risk_by_cluster(weights, market.labels, returns)
    assert found.risk_share == pytest.approx(whole.risk_share, abs=0.03)
    assert found.volatility == pytest.approx(whole.volatility, rel=0.05)


def test_memory_grows_as_the_table_does():
    returns = np.random.default_rng(0).normal(0, 0.01, (40, 20_000))
    returns[0, ::2], labels = np.nan, np.arange(20_000) // 2
    analysis.explained_variance(labels[:9], returns[:, :9])
    tracemalloc.start()
    analysis.risk_by_cluster(np.ones(20_000), labels, returns)
    analysis.explained_variance(labels, returns)
    analysis.compare(labels, labels[::-1])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12 * returns.nbytes


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda g, r: analysis.compare(g, {"other": 1}), "No asset has both"),
        (lambda g, r: analysis.compare({"a": 1}), "Pass the result"),
        (lambda g, r: analysis.explained_variance(g, 100 * (1 + r).cumprod()), "prices"),
        (lambda g, r: analysis.explained_variance(g, r.assign(new=r.QQ)), "'new' are in no"),
        (lambda g, r: analysis.explained_variance(g, r[["QQ"]]), "No asset can be scored"),
        (lambda g, r: analysis.peers(g, "qq"), "no asset 'qq'.*such as 'QQ'"),
        (lambda g, r: analysis.peers(g, "QQ", 0), "n must be"),
        (lambda g, r: analysis.neutralise({"QQ": "buy"}, g), "something else for 'QQ'"),
        (lambda g, r: analysis.neutralise({"QQ": np.inf}, g), "'QQ' has an infinite"),
        (lambda g, r: analysis.cluster_returns(dict.fromkeys(NAMES), r), "None of the assets"),
        (lambda g, r: analysis.risk_by_cluster({"cash": 1}, g, r), "holds 'cash'"),
        (lambda g, r: analysis.risk_by_cluster({"QQ": None}, g, r), "'QQ' is missing"),
        (lambda g, r: analysis.risk_by_cluster([1, 1], g, r), "2 weights for 18 columns"),
        (lambda g, r: analysis.risk_by_cluster({"QQ": 0}, g, r), "Every weight is 0"),
        (lambda g, r: analysis.risk_by_cluster({"QQ": 1}, g, r.assign(QQ=np.nan)), "too few"),
        (
            lambda g, r: analysis.risk_by_cluster({"QQ": 1, "WW": -1}, g, r.assign(WW=r.QQ)),
            "never varies",
        ),
    ],
)
def test_refusals(call, message, result, returns):
    with pytest.raises(ac.InputError, match=message):
        call(result, returns)
