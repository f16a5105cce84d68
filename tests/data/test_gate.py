"""Every public function that takes a table of returns, crossed with every awkward input."""

import inspect
import typing

import attrs
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.typing import ArrayLike
from sklearn.linear_model import Ridge

import asset_clusters as ac
from asset_clusters.adapters import skfolio, sklearn
from asset_clusters.data import gate
from asset_clusters.data.markers import gap_markers
from asset_clusters.data.prices import find_levels

DATES = pd.bdate_range("2020-01-01", periods=120)
MARKET = ac.simulate_market((5, 4, 3), len(DATES), group=1.5)
RETURNS = pd.DataFrame(MARKET.returns, DATES, list("ABCDEFGHIJKL"))
PRICES = 100 * (1 + RETURNS).cumprod()
RECENT = ac.ObsWeights.exponential(len(DATES), 30)
SECTORS = pd.Series(MARKET.labels, RETURNS.columns)
PEARSON = ac.Covariance()


@attrs.frozen(kw_only=True)
class Unchecked(ac.AbstractClustersEstimator):
    """A user's estimator that checks nothing itself."""

    w: ac.ObsWeights | None = attrs.field(default=None, metadata=ac.WPROP)

    def cluster(self, data, axis):
        weights = None if self.w is None else self.w.values
        matrix = np.cov(ac.as_features(data).values.T, aweights=weights)
        return ac.find_clusters(ac.from_covariance(matrix), k=3)


def _update(table, weights):
    tracker = ac.analysis.Tracker(len(DATES), weights=weights)
    tracker.update(table)
    return np.append(tracker.result.labels, _values(tracker.state.window_weights))


def _track(table, weights):
    result = ac.analysis.track(table, 60, 60, weights=weights)
    return np.append(result.labels, _values(result.estimator.ce.w))


def _values(weights):
    return [] if weights is None else weights.values


def _cluster(estimator):
    return lambda x, w: ac.factory(estimator, w).cluster(x, 0).S


# Each takes a table and weights or None, and gives numbers that depend on both.
DOORS = {
    "find_clusters": lambda x, w: ac.find_clusters(x, weights=w).S,
    "clusterise": lambda x, w: ac.clusterise(ac.factory(Unchecked(), w), x).S,
    "ClustersEstimator.cluster": _cluster(ac.ClustersEstimator()),
    "NetworkClustersEstimator.cluster": _cluster(ac.NetworkClustersEstimator()),
    "OncEstimator.cluster": _cluster(ac.OncEstimator(repeat=1, max_k=3, n_jobs=1)),
    "NetworkEstimator.graph": lambda x, w: ac.factory(ac.NetworkEstimator(), w).graph(x).toarray(),
    "AbstractCovarianceEstimator.cor": lambda x, w: ac.factory(PEARSON, w).cor(x),
    "AbstractCovarianceEstimator.cov": lambda x, w: ac.factory(PEARSON, w).cov(x),
    "SimpleExpectedReturns.mean": lambda x, w: ac.SimpleExpectedReturns(w=w).mean(x),
    "cor_and_dist": lambda x, w: ac.cor_and_dist("simple", ac.factory(PEARSON, w), x)[1],
    "screen": lambda x, w: ac.as_features(ac.screen(x)[0]).summary.mean,
    "stability": lambda x, w: ac.analysis.stability(x, weights=w, n_resamples=2).result.S,
    "effective_trials": lambda x, w: (
        ac.analysis.effective_trials(x, weights=w, n_resamples=100, n_jobs=1).clusters.S
    ),
    "explained_variance": lambda x, w: ac.analysis.explained_variance(SECTORS, x),
    "risk_by_cluster": lambda x, w: ac.analysis.risk_by_cluster([1] * 12, SECTORS, x).volatility,
    "cluster_returns": lambda x, w: (
        ac.as_features(ac.analysis.cluster_returns(SECTORS, x)).summary.mean
    ),
    "track": _track,
    "Tracker.update": _update,
    "AssetClusterer.fit": lambda x, w: sklearn.AssetClusterer().fit(x, sample_weight=w).result_.S,
    "AssetClusterer.transform": lambda x, w: _transform(x),
    "Covariance.fit": lambda x, w: skfolio.Covariance().fit(x, sample_weight=w).covariance_,
    "Covariance.partial_fit": lambda x, w: skfolio.Covariance().partial_fit(x).covariance_,
    "Distance.fit": lambda x, w: skfolio.Distance().fit(x, sample_weight=w).distance_,
}
# These take prices, features or an N x N matrix, and are tested below or beside their code.
OTHER_TABLES = {
    *("to_returns", "as_features", "from_correlation", "from_covariance", "from_distance"),
    *("get_onc_clusters", "get_k_clusters_from_alg", "optimal_number_clusters", "tmfg"),
    *("minimum_spanning_tree", "Clustering.fit", "Seriation.fit"),
    "AbstractClustersEstimator.cluster",
    "assign",
    *("Tracked.fit", "Tracked.partial_fit", "Tracked.predict"),  # These wrap skfolio's own.
    "report",  # It hands its returns to risk_by_cluster.
}


def _transform(table):
    return sklearn.AssetClusterer().fit(RETURNS).transform(table).sum(axis=0)


def _public_functions():
    for module in (ac, ac.analysis, ac.io, ac.plot, ac.adapters, sklearn, skfolio):
        for name in getattr(module, "__all__", None) or dir(module):
            value = getattr(module, name)
            if module is sklearn and getattr(value, "__module__", 0) != module.__name__:
                continue
            members = inspect.getmembers(value) if inspect.isclass(value) else [(name, value)]
            for short_name, member in members:
                if inspect.isfunction(member) and "_" not in (name[0], short_name[0]):
                    yield member


def _takes_a_table(function):
    for parameter in inspect.signature(function).parameters.values():
        kinds = set(typing.get_args(parameter.annotation))
        if kinds >= {ac.Panel, ArrayLike} or str(parameter.annotation) == "TableT":
            return True
    return False


def test_no_door_is_left_out():
    doors = {function.__qualname__ for function in _public_functions() if _takes_a_table(function)}
    assert doors == DOORS.keys() | OTHER_TABLES


@pytest.fixture(params=DOORS)
def name(request):
    return request.param


def _with_cell(value):
    table = RETURNS.copy()
    table.iloc[7, 2] = value
    return table


FAULTS = {
    "infinity": (_with_cell(np.inf), "'C'.*infinite.*row 7"),
    **{str(m): (_with_cell(m), f"'C' holds {m}") for m in (-999, -99.99, -9.99, -66, -88)},
    "a date twice": (RETURNS.set_axis(DATES.insert(5, DATES[5])[:-1]), "2020-01-08.*2 times"),
    "transposed": (RETURNS.T, "transpose"),
    "a name twice": (RETURNS.rename(columns={"B": "A"}), "Duplicate.*'A'"),
    "text": (RETURNS.assign(C="x"), "'C'.*text"),
    "a correlation": (RETURNS.corr(), "from_correlation"),
    "means": (RETURNS.mean().to_frame(), "mean return"),
}
LEVELS = {
    "prices": (PRICES, "to_returns"),
    "a gross column": (RETURNS.assign(C=1 + RETURNS["C"]), "gross.*'C'"),
    "a cheap price": (RETURNS.assign(C=PRICES["C"] / 300), "prices.*'C'"),
    "a row of prices": (pd.concat([RETURNS[:-1], PRICES[-1:]]), r"row 119 \(2020-06-16\).*prices"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_faults_are_refused(name, fault):
    table, message = FAULTS[fault]
    with pytest.raises(ac.InputError, match=message):
        DOORS[name](table, None)


@pytest.mark.parametrize("levels", LEVELS)
def test_levels_must_be_declared_features(name, levels):
    table, message = LEVELS[levels]
    is_for_features = name == "AssetClusterer.transform"
    expect = pytest.warns if is_for_features else pytest.raises
    with expect(ac.AssetClustersWarning if is_for_features else ac.InputError, match=message):
        DOORS[name](table, None)
    if name != "effective_trials":  # A Sharpe ratio has no meaning for features.
        assert np.isfinite(DOORS[name](ac.as_features(table), None)).all()


def _as_text(form):
    return RETURNS.set_axis(DATES.strftime(form))


SAME_TABLE = {
    "newest first": RETURNS[::-1],
    "shuffled": RETURNS.sample(frac=1, random_state=0),
    "month first": _as_text("%m/%d/%Y")[::-1],
    "day first": _as_text("%d.%m.%y")[::-1],
    "month names": _as_text("%b %d, %Y")[::-1],
    "objects": RETURNS.astype(object),
    "polars": pl.from_pandas(RETURNS[::-1].reset_index()),
    "a record batch": pa.RecordBatch.from_pandas(RETURNS.reset_index(names="date")),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_weights_follow_dates_in_any_form_and_order(name, form):
    expected = DOORS[name](RETURNS, RECENT.values)
    for weights in (RECENT, pd.Series(RECENT.values, DATES).sample(frac=1, random_state=1)):
        np.testing.assert_allclose(DOORS[name](SAME_TABLE[form], weights), expected, atol=1e-9)


def test_pandas_na_is_a_gap(name):
    table = RETURNS.astype(object)
    table.iloc[7, 2] = pd.NA
    if name != "clusterise":  # That estimator takes no gaps.
        np.testing.assert_allclose(DOORS[name](table, None), DOORS[name](_with_cell(np.nan), None))


def test_weights_for_other_dates_are_refused():
    with pytest.raises(ac.InputError, match="none for '2020-01-01'"):
        ac.find_clusters(RETURNS, weights=pd.Series(1.0, DATES.shift(1)))


def test_importance_takes_levels_and_matches_weights_by_date():
    weights = pd.Series(RECENT.values, DATES)
    first, second = (
        ac.analysis.clustered_importance(Ridge(), PRICES, RETURNS["A"], weights=w, cv=2, n_jobs=1)
        for w in (weights, weights[::-1])
    )
    np.testing.assert_array_equal(first.drops, second.drops)


def test_a_config_keeps_what_weights_follow():
    for weights in (RECENT, pd.Series(RECENT.values, DATES)):
        estimator = ac.io.from_toml(ac.io.to_toml(ac.factory(PEARSON, weights)))
        expected = ac.factory(PEARSON, RECENT.values).cor(RETURNS)
        np.testing.assert_allclose(estimator.cor(RETURNS[::-1]), expected)


@pytest.mark.parametrize("form", SAME_TABLE)
def test_to_returns_never_runs_backwards(form):
    table = SAME_TABLE[form]
    panel = ac.as_features(table)
    prices = attrs.evolve(panel, values=1 + panel.values)
    expected = ac.to_returns(1 + RETURNS.to_numpy())
    np.testing.assert_allclose(ac.to_returns(prices).values, expected)


def test_a_record_batch_stays_one():
    batch = pa.RecordBatch.from_pandas(PRICES.reset_index(names="date"))
    returns = ac.screen(ac.to_returns(batch))[0]
    assert (type(returns), returns.num_rows) == (pa.RecordBatch, 119)


def test_dates_whose_order_cannot_be_told():
    prices = pd.DataFrame({"a": [10.0, 11]}, index=["01/02/2024", "02/01/2024"])
    with pytest.raises(ac.InputError, match="Cannot tell the order"):
        ac.to_returns(prices)


@pytest.mark.parametrize("n_held", [3, 30, 100])
def test_a_row_of_prices_leaves_a_tracker_as_it_was(n_held):
    tracker = ac.analysis.Tracker(60)
    tracker.update(RETURNS[:n_held])
    before = tracker.state
    with pytest.raises(ac.InputError, match=f"{DATES[n_held]:%Y-%m-%d}.*prices"):
        tracker.update(PRICES[n_held : n_held + 1])
    assert tracker.state is before


def test_an_asset_that_hardly_moves():
    table = RETURNS.assign(C=np.isin(np.arange(120), [5, 50]) * 0.01)
    assert ac.screen(table)[1] == {"C": "moves on only 2 of 120 rows"}
    assert ac.screen(ac.as_features(table))[1] == {}


def test_cash_among_returns_is_no_price():
    assert len(ac.find_clusters(RETURNS.assign(CASH=PRICES["A"] / 1e6)).assets) == 13


def test_rows_are_checked_once(monkeypatch):
    checked = []
    monkeypatch.setattr(gate, "refuse_levels", checked.append)
    for name in ("find_clusters", "stability", "track", "AssetClusterer.fit", "Distance.fit"):
        DOORS[name](RETURNS, RECENT)
    assert len(checked) == 5


@pytest.mark.parametrize(
    ("column", "is_price"),
    [([50, 51, 49.98], True), ([50, 51], True), ([0.02, -0.01], False), ([1.5, -2.2], False)],
)
def test_prices_in_a_few_rows(column, is_price):
    assert find_levels(ac.as_features(np.c_[column])).is_price.tolist() == [is_price]


def test_a_loss_among_its_like_is_no_marker():
    percent = np.array([[-9.99, 1.0], [-9.99, -4.0], [-9.99, -99.99]])
    assert np.argwhere(gap_markers(percent)).tolist() == [[2, 1]]
