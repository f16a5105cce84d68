"""Finished results and tracked histories inside skfolio's optimisers."""

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import cophenet
from scipy.spatial.distance import squareform
from skfolio.model_selection import WalkForward, cross_val_predict, online_predict
from skfolio.moments import EWCovariance, EWMu
from skfolio.optimization import (
    HierarchicalEqualRiskContribution as HERC,
    HierarchicalRiskParity as HRP,
    InverseVolatility,
    NestedClustersOptimization as NCO,
    SchurComplementary as Schur,
)
from skfolio.prior import EmpiricalPrior

import asset_clusters as ac
from asset_clusters.adapters.skfolio import Clustering, Distance, Seriation, Tracked
from asset_clusters.analysis import track
from tests.support import blocks

WINDOW, STEP = 100, 50


@pytest.fixture(scope="module")
def regrouping():
    halves = [ac.simulate_market(sizes, 150, group=1.5).returns for sizes in ((5, 5), (4, 3, 3))]
    return pd.DataFrame(np.vstack(halves), pd.bdate_range("2020", periods=300), [*"jihgfedcba"])


@pytest.fixture(scope="module")
def history(regrouping):
    return track(regrouping, WINDOW, STEP)


def online_hrp(**options):
    prior = EmpiricalPrior(mu_estimator=EWMu(), covariance_estimator=EWCovariance())
    return HRP(prior_estimator=prior, **options)


def walk(optimiser, returns, tracked):
    model = Tracked(optimiser, track(tracked, WINDOW, STEP))
    return cross_val_predict(model, returns, cv=WalkForward(test_size=40, train_size=WINDOW))


def online(optimiser, returns, tracked):
    model = Tracked(optimiser, track(tracked, WINDOW, STEP))
    return online_predict(model, returns, warmup_size=WINDOW, test_size=40)


@pytest.mark.parametrize(
    ("route", "optimiser", "is_dated"),
    [(walk, HRP(), True), (walk, HERC(), True), (walk, HRP(), False), (online, online_hrp(), True)],
)
def test_no_weight_depends_on_a_later_row(route, optimiser, is_dated, regrouping):
    returns = regrouping if is_dated else regrouping.to_numpy()
    other = regrouping.copy()
    other.iloc[180:] = regrouping.iloc[180:, np.arange(10) * 3 % 10].to_numpy()
    other = other if is_dated else other.to_numpy()
    first, second = (
        np.array([portfolio.weights for portfolio in route(optimiser, rows, rows)])
        for rows in (returns, other)
    )
    # The fits end at rows 100, 140, 180, 220 and 260.
    assert first[:3].tolist() == second[:3].tolist()
    assert not np.allclose(first[3], second[3])


@pytest.mark.parametrize(("n_rows", "window"), [(100, 0), (149, 0), (150, 1), (300, 4)])
def test_the_window_is_the_last_that_has_ended(n_rows, window, regrouping, history):
    for rows in (regrouping[:n_rows], regrouping[:n_rows].reset_index(drop=True)):
        model = Tracked(HRP(), history).fit(rows[-60:])
        assert model.window_ == window
        expected = history.at(window).order
        assert model.optimiser_.seriation_estimator_.ordering_.tolist() == expected.tolist()


def test_the_online_route_follows_the_history(regrouping, history):
    model = Tracked(online_hrp(), history)
    for window, rows in enumerate(np.split(np.arange(300), history.ends[:-1])):
        fitted = model.partial_fit(regrouping.iloc[rows]).optimiser_.seriation_estimator_
        assert fitted.ordering_.tolist() == history.at(window).order.tolist()
    assert history.at(0).order.tolist() != history.at(-1).order.tolist()


@pytest.mark.parametrize(("route", "optimiser"), [(walk, HRP), (online, online_hrp)])
def test_costs_are_charged_on_the_change_of_weights(route, optimiser, regrouping):
    first, second, *_ = route(optimiser(transaction_costs=1e-4), regrouping, regrouping)
    np.testing.assert_allclose(second.previous_weights, first.weights)
    assert second.total_cost == pytest.approx(1e-4 * np.abs(second.weights - first.weights).sum())


@pytest.mark.parametrize(
    "optimiser",
    [HRP(), HERC(), Schur(), NCO(InverseVolatility(), InverseVolatility(), cv=2)],
    ids=lambda optimiser: type(optimiser).__name__,
)
def test_weights_follow_names(optimiser, regrouping, history):
    model = Tracked(optimiser, history)
    expected = model.fit(regrouping).weights_
    np.testing.assert_allclose(model.fit(regrouping.iloc[:, ::-1]).weights_[::-1], expected)


def test_an_asset_that_the_window_lacks_stands_beside_its_own_group(regrouping):
    late = regrouping.copy()
    late.iloc[:245, -1] = np.nan
    history = track(late[:260], WINDOW, STEP)
    assert "a" not in history.at(-1).assets
    model = Tracked(HERC(), history).fit(regrouping[200:260])
    labels = model.optimiser_.hierarchical_clustering_estimator_.labels_
    assert blocks(labels) == blocks(ac.simulate_market((4, 3, 3), 150, group=1.5).labels)


def test_what_tracked_refuses(regrouping, history):
    for model, rows, message in [
        (Tracked(HRP(), history), regrouping[:99], "before the history's first window"),
        (Tracked(HRP(), track(regrouping[:200], WINDOW, STEP)), regrouping, "later rows too"),
        (Tracked(HRP(), history), regrouping.add_prefix("x"), "has no asset"),
        (Tracked(HRP(), history), regrouping.tz_localize("UTC"), "time zone"),
        (Tracked(HRP(), history), 2 * regrouping.reset_index(drop=True), "by their values"),
        (Tracked(HRP(), history.at(0)), regrouping, "history must be"),
        (Tracked(InverseVolatility(), history), regrouping, "takes no clusters"),
        (Tracked(HRP(seriation_estimator=Seriation()), history), regrouping, "takes the place"),
    ]:
        with pytest.raises(ac.InputError, match=message):
            model.fit(rows)
    with pytest.raises(ac.InputError, match="cannot learn online"):
        Tracked(HERC(), history).partial_fit(regrouping)


def test_a_finished_result_passes_through_to_any_subset(sp500):
    result, names = ac.find_clusters(sp500), [*sp500.columns[::-2]]
    model = HRP(seriation_estimator=Seriation(result)).fit(sp500[names])
    leaves = [result.assets[leaf] for leaf in result.order]
    assert [names[leaf] for leaf in model.seriation_estimator_.ordering_] == [
        name for name in leaves if name in names
    ]
    model = HERC(hierarchical_clustering_estimator=Clustering(result)).fit(sp500[names])
    fitted, columns = model.hierarchical_clustering_estimator_, sp500.columns.get_indexer(names)
    assert blocks(fitted.labels_) == blocks(result.labels[columns])
    expected = squareform(cophenet(result.linkage_matrix))[np.ix_(columns, columns)]
    np.testing.assert_allclose(squareform(cophenet(fitted.linkage_matrix_)), expected)


def test_a_finished_result_takes_a_count_and_refuses_the_rest(sp500):
    result = ac.find_clusters(sp500)
    distance = pd.DataFrame(result.D, columns=sp500.columns)
    assert Clustering(result, k=7).fit(distance).labels_.tolist() == result.cut(7).labels.tolist()
    assert Clustering(result, max_k=2).fit(result.D).n_clusters_ == 2
    for adapter, matrix, message in [
        (Clustering(result, n_observations=9), distance, "n_observations cannot"),
        (Seriation(result, branchorder="r"), distance, "branchorder cannot"),
        (Clustering(result), distance.add_prefix("x"), "no cluster for"),
        (Seriation(result), result.D[1:, 1:], "without names"),
    ]:
        with pytest.raises(ac.InputError, match=message):
            adapter.fit(matrix)


def test_the_adapters_mend_rows_and_reassign_as_find_clusters_does():
    daily = ac.simulate_market((12, 10, 8, 6), 505, group=0.5, seed=3).returns
    returns = sum(daily[lag : 500 + lag] for lag in range(5))
    expected = ac.find_clusters(returns)
    assert expected.notes
    herc = HERC(distance_estimator=Distance(), hierarchical_clustering_estimator=Clustering())
    fitted = herc.fit(returns).hierarchical_clustering_estimator_
    assert fitted.labels_.tolist() == expected.labels.tolist()
    assert ac.Dendrogram(fitted.linkage_matrix_).labels(expected.k).tolist() == [*expected.labels]
    hrp = HRP(distance_estimator=Distance(), seriation_estimator=Seriation()).fit(returns)
    assert hrp.seriation_estimator_.ordering_.tolist() == expected.order.tolist()
    plain = Distance(rows=None).fit(returns).codependence_
    np.testing.assert_allclose(plain, ac.RobustCovariance().cor(returns))


def test_an_online_run_stops_a_step_past_its_history(regrouping):
    history = ac.analysis.track(regrouping.iloc[:200], 100, 20)
    model = Tracked(online_hrp(), history).partial_fit(regrouping.iloc[:200])
    model.partial_fit(regrouping.iloc[200:212])
    with pytest.raises(ac.InputError, match="Track the later rows"):
        model.partial_fit(regrouping.iloc[212:224])
