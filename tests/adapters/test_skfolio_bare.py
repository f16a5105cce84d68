"""Distance matrices that reach `Clustering` and `Seriation` without their estimator."""

import gc
import pickle
import weakref

import numpy as np
import pandas as pd
import pytest
from skfolio.datasets import load_sp500_dataset
from skfolio.distance import MutualInformation, PearsonDistance, SpearmanDistance
from skfolio.optimization import HierarchicalRiskParity
from skfolio.seriation import HierarchicalSeriation

import asset_clusters as ac
from asset_clusters.adapters.skfolio import Clustering, Distance, Seriation
from tests.support import blocks


@pytest.fixture(scope="module")
def crisis():
    return load_sp500_dataset().pct_change().loc["2008-07":"2009-12"]


@pytest.mark.parametrize(
    ("source", "formula"),
    [
        (PearsonDistance(), "simple"),
        (PearsonDistance(absolute=True), "absolute"),
        (SpearmanDistance(absolute=True), "absolute"),
    ],
)
def test_highly_correlated_stocks_are_read_right_or_refused(source, formula, crisis):
    rng, n_refused = np.random.default_rng(0), 0
    for start in range(0, 250, 10):
        stocks = crisis.iloc[start : start + 126, rng.permutation(20)[:6]]
        distance = source.fit(stocks).distance_
        for adapter, answer in ((Clustering, "labels_"), (Seriation, "ordering_")):
            stated = adapter(n_observations=126, formula=formula).fit(distance)
            try:
                bare = adapter(n_observations=126).fit(distance)
            except ac.InputError as error:
                n_refused += f"formula={formula!r}" in str(error)
            else:
                assert getattr(bare, answer).tolist() == getattr(stated, answer).tolist()
    assert 0 < n_refused < 50


def test_clear_groups_get_labels_but_no_tree_without_the_formula(market):
    distance = PearsonDistance().fit(market.returns).distance_.round(9)
    clustering = Clustering(n_observations=400, formula="simple").fit(distance)
    clustering = pickle.loads(pickle.dumps(clustering.set_params(formula=None).fit(distance)))
    assert blocks(clustering.labels_) == blocks(market.labels)
    for name in ("result_", "linkage_matrix_", "condensed_distance_"):
        with pytest.raises(ac.InputError, match=f"{name} is not known.*formula='simple'"):
            getattr(clustering, name)
        assert not hasattr(Clustering(), name)


def test_a_large_ordinary_matrix_needs_no_formula():
    source = PearsonDistance().fit(ac.simulate_market((80, 70, 50), 300, market=0.5).returns)
    result = Clustering(n_observations=300).fit(source.distance_).result_
    np.testing.assert_allclose(result.S, source.codependence_, atol=1e-12)


def test_many_funds_on_one_index_are_not_read_as_simple():
    correlation = np.where(np.eye(400), 1, 0.85)
    clustering = Clustering(k=1).fit(np.sqrt(1 - correlation))
    with pytest.raises(ac.InputError, match="formula='absolute'"):
        _ = clustering.result_


def test_mutual_information_is_not_taken_for_a_correlation(returns):
    with pytest.raises(ac.InputError, match="not the usual distances.*formula='other'"):
        Clustering(n_observations=400).fit(MutualInformation().fit(returns).distance_)


@pytest.mark.parametrize("de", [None, "absolute"])
def test_our_own_distances_need_no_formula(de, crisis):
    stocks = crisis.iloc[:, :6]
    distance = Distance("pearson", de, rows=None).fit(stocks).distance_
    result = Clustering(n_observations=len(stocks)).fit(pd.DataFrame(distance, copy=True)).result_
    np.testing.assert_allclose(result.S, stocks.corr().abs() if de else stocks.corr(), atol=1e-12)


def test_nothing_outlives_our_distances(returns):
    codependence = weakref.ref(Distance().fit(returns).codependence_)
    gc.collect()
    assert codependence() is None


@pytest.mark.parametrize("first", [0, 7000])
def test_a_finished_result_is_matched_by_names_that_are_numbers(first, crisis):
    stocks = crisis.set_axis(range(first, first + 20), axis=1)
    result, chosen = ac.find_clusters(stocks), stocks.sample(frac=1, axis=1, random_state=0)
    model = HierarchicalRiskParity(seriation_estimator=Seriation(result)).fit(chosen)
    order = chosen.columns[model.seriation_estimator_.ordering_]
    assert list(order) == [result.assets[leaf] for leaf in result.order]


def test_the_formula_is_known_through_skfolios_own_seriation(crisis):
    seriation = HierarchicalSeriation(hierarchical_clustering_estimator=Clustering(k=2))
    model = HierarchicalRiskParity(
        distance_estimator=PearsonDistance(absolute=True), seriation_estimator=seriation
    ).fit(stocks := crisis.iloc[:, :6])
    result = model.seriation_estimator_.hierarchical_clustering_estimator_.result_
    np.testing.assert_allclose(result.S, stocks.corr().abs(), atol=1e-12)


def test_the_default_rule_reads_no_correlation_from_mutual_information(returns):
    distance = MutualInformation().fit(returns).distance_
    with pytest.raises(ac.InputError, match="no correlation gives distances.*state k"):
        ac.from_distance(distance, n_observations=len(returns))
    assert ac.find_clusters(ac.from_distance(distance), k=4).k == 4
