import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import scipy.stats
import sklearn
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, TimeSeriesSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor

import asset_clusters as ac
from asset_clusters.analysis import clustered_importance
from tests.support import blocks


@pytest.fixture
def copies():
    """Six near copies of a strong signal, one weaker signal, and three columns of noise."""
    rng = np.random.default_rng(0)
    strong, weak = rng.standard_normal((2, 400))
    near = strong[:, None] + 0.05 * rng.standard_normal((400, 6))
    X = np.column_stack([near, weak, rng.standard_normal((400, 3))])
    return X, 2 * strong + weak + 0.3 * rng.standard_normal(400)


def test_copies_hide_each_other_one_at_a_time_but_not_as_a_group(copies):
    X, y = copies
    model = RandomForestRegressor(10, max_features=3, random_state=0)
    alone = permutation_importance(
        sklearn.clone(model).fit(X[:200], y[:200]), X[200:], y[200:], random_state=0
    )
    result = clustered_importance(model, X, y, cv=2)
    assert alone.importances_mean.argmax() == 6
    assert result.groups == {0: [0, 1, 2, 3, 4, 5], 1: [6], 2: [7], 3: [8], 4: [9]}
    assert result.importances[0] > 3 * result.importances[1] > 0.3
    assert np.abs(result.importances[2:]).max() < 0.05
    assert str(result).splitlines()[3].endswith("0, 1, 2, 3, 4, 5")


def test_a_linear_model_loses_twice_the_variance_that_a_group_explains(copies):
    X, y = copies
    result = clustered_importance(Ridge(), X, y, scoring="neg_mean_squared_error", n_repeats=20)
    expected = [2 * 4 * X[:, 0].var(), 2 * X[:, 6].var(), 0, 0, 0]
    np.testing.assert_allclose(result.importances, expected, rtol=0.08, atol=0.02)
    assert result.drops.shape == (5, 5, 20)
    np.testing.assert_allclose(result.baseline.mean(), -0.09, atol=0.02)
    np.testing.assert_allclose(result.standard_errors, scipy.stats.sem(result.drops.mean(2), 1))


def test_a_group_moves_as_one_and_only_held_out_rows_are_scored(copies):
    X, y = copies
    seen = []

    def scorer(model, table, truth):
        seen.append(table)
        return 0.0

    split = [(np.arange(300), np.arange(300, 400))]
    result = clustered_importance(Ridge(), X, y, scoring=scorer, cv=split, n_repeats=1)
    np.testing.assert_array_equal(seen[0], X[300:])
    np.testing.assert_array_equal(seen[1][:, 6:], X[300:, 6:])
    assert not np.array_equal(seen[1][:, :6], X[300:, :6])
    assert set(map(tuple, seen[1][:, :6])) == set(map(tuple, X[300:, :6]))
    assert np.isnan(result.standard_errors).all()


def test_features_need_not_look_like_returns():
    rng = np.random.default_rng(1)
    a, b, noise = rng.standard_normal((3, 300))
    price = 100 * np.exp(0.01 * rng.standard_normal(300).cumsum())
    marked = np.where(rng.random(300) < 0.02, -999, b)
    gappy = np.where(rng.random(300) < 0.1, np.nan, b)
    X = np.column_stack([a, -a, np.exp(3 * a), a > 0, b, marked, gappy, price, 2 * price, noise])
    X = np.column_stack([X, np.ones(300)])
    result = clustered_importance(DecisionTreeRegressor(max_depth=3), X, a, cv=2)
    assert list(result.groups.values()) == [[0, 1, 2, 3], [4, 5, 6], [7, 8], [9], [10]]
    assert result.importances.argmax() == 0
    assert result.importances[-1] == 0


@pytest.mark.parametrize("columns", [[0], [0, 1], [0, 6], [0, 1, 6], [6, 7, 8, 9]])
def test_few_or_unrelated_features(copies, columns):
    X, y = copies
    result = clustered_importance(Ridge(), X[:, columns], y, cv=2, n_repeats=1)
    assert blocks(result.labels) == blocks(np.maximum(columns, 5))


@pytest.mark.parametrize("library", [pd, pl])
def test_a_pipeline_gets_its_dataframe_with_text_and_names(copies, library):
    X, y = copies
    side = np.where(X[:, 7] > 0, "buy", "sell")
    frame = library.DataFrame({"side": side, "a": X[:, 0], "b": X[:, 1], "noise": X[:, 8]})
    encoder = make_column_transformer((OneHotEncoder(), ["side"]), remainder=StandardScaler())
    result = clustered_importance(
        make_pipeline(encoder, Ridge()), frame, y + 2 * (side == "buy"), cv=2, n_repeats=2
    )
    assert result.groups == {0: ["side"], 1: ["a", "b"], 2: ["noise"]}
    assert result.importances[1] > result.importances[0] > 0.2 > result.importances[2]


def test_a_frame_gives_what_its_array_does_whatever_its_index(copies):
    X, y = copies
    index = np.arange(400)[::-1] // 2
    frame, series = pd.DataFrame(X, index=index), pd.Series(y, index=index)
    before = frame.copy()
    model = make_pipeline(StandardScaler(copy=False), Ridge())
    ours = clustered_importance(model, frame, series, cv=2)
    np.testing.assert_allclose(ours.drops, clustered_importance(model, X, y, cv=2).drops, atol=1e-9)
    pd.testing.assert_frame_equal(frame, before)
    np.testing.assert_array_equal(X, before)


def test_nothing_of_the_callers_changes_and_threads_do_not_matter(copies):
    X, y = copies
    model, filters = RandomForestClassifier(3), list(warnings.filters)
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    serial, threaded, other = (
        clustered_importance(model, X, y > 0, cv=3, n_repeats=1, n_jobs=n_jobs, seed=seed)
        for n_jobs, seed in ((1, 0), (3, 0), (1, 1))
    )
    np.testing.assert_array_equal(serial.drops, threaded.drops)
    assert not np.array_equal(serial.drops, other.drops)
    assert model.random_state is None
    assert not hasattr(model, "estimators_")
    assert warnings.filters == filters
    np.testing.assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002


def test_scikit_learns_settings_reach_the_threads(copies):
    def scorer(model, table, truth):
        return float(sklearn.get_config()["transform_output"] == "pandas")

    with sklearn.config_context(transform_output="pandas"):
        result = clustered_importance(Ridge(), *copies, scoring=scorer, n_jobs=2)
    assert result.baseline.all()


@pytest.mark.parametrize(
    ("cv", "groups"), [(GroupKFold(4), np.arange(400) % 8), (TimeSeriesSplit(3), None), (3, None)]
)
def test_baselines_are_those_of_cross_validation(copies, cv, groups):
    X, y = copies[0], np.where(copies[1] > 0, "up", "down")
    options = {"cv": cv, "groups": groups, "scoring": "roc_auc"}
    result = clustered_importance(LogisticRegression(), X, y, n_repeats=1, **options)
    expected = sklearn.model_selection.cross_val_score(LogisticRegression(), X, y, **options)
    np.testing.assert_allclose(result.baseline, expected)


def test_a_model_without_a_target(copies):
    result = clustered_importance(KMeans(2, n_init=1), copies[0], None, cv=2, n_repeats=1)
    assert result.drops.shape == (5, 2, 1)


def test_rows_without_weight_count_in_neither_fit_nor_score(copies):
    X, y = copies
    weights = np.arange(400) % 2
    model = make_pipeline(StandardScaler(), LinearRegression())
    result = clustered_importance(model, X, np.where(weights, y, 50), weights=weights, cv=2)
    assert result.baseline.min() > 0.95


def test_a_given_estimator_is_followed(copies):
    estimator = ac.ClustersEstimator(onc=2)
    result = clustered_importance(Ridge(), *copies, estimator=estimator, cv=2, n_repeats=1)
    np.testing.assert_array_equal(result.labels, ac.clusterise(estimator, copies[0]).labels)


def test_a_models_own_error_comes_through(copies):
    class Broken(RegressorMixin, BaseEstimator):
        def fit(self, X, y):
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        clustered_importance(Broken(), *copies)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": Ridge}, "model must be"),
        ({"X": np.ones(400)}, "dense table"),
        ({"X": scipy.sparse.eye(400)}, "toarray"),
        ({"X": np.ones((400, 0))}, "no features"),
        ({"X": pd.DataFrame(np.ones((400, 2)), columns=["a", "a"])}, "duplicate"),
        ({"y": np.ones(3)}, "y has shape"),
        ({"scoring": "best"}, "scoring='best'"),
        ({"scoring": ["r2"]}, "one scorer"),
        ({"cv": LeaveOneOut()}, "at least 2 rows"),
        ({"cv": KFold(500)}, "cannot split"),
        ({"cv": GroupKFold()}, "groups"),
        ({"groups": np.arange(400)}, "GroupKFold"),
        ({"n_repeats": 0}, "n_repeats"),
        ({"weights": np.ones(3)}, "3 weights"),
        ({"weights": np.ones(400), "model": KNeighborsRegressor()}, "KNeighborsRegressor"),
    ],
)
def test_bad_input(copies, change, message):
    with pytest.raises(ac.InputError, match=message):
        clustered_importance(**{"model": Ridge(), "X": copies[0], "y": copies[1], **change})
