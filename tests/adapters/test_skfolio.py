import attrs
import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy.cluster.hierarchy import is_valid_linkage
from skfolio.cluster import HierarchicalClustering
from skfolio.distance import KendallDistance, MutualInformation, PearsonDistance, SpearmanDistance
from skfolio.model_selection import WalkForward, cross_val_predict
from skfolio.moments import EWCovariance, EWMu
from skfolio.optimization import (
    HierarchicalEqualRiskContribution as HERC,
    HierarchicalRiskParity as HRP,
    InverseVolatility,
    NestedClustersOptimization as NCO,
    SchurComplementary as Schur,
)
from skfolio.prior import EmpiricalPrior, EntropyPooling
from skfolio.seriation import HierarchicalSeriation
from sklearn.model_selection import GridSearchCV

import asset_clusters as ac
from asset_clusters.adapters.skfolio import Clustering, Distance, Seriation
from tests.support import block_correlation, blocks, clades

OPTIMISERS = {
    "HERC": lambda n: HERC(
        distance_estimator=Distance(),
        hierarchical_clustering_estimator=Clustering(n_observations=n),
    ),
    "NCO": lambda n: NCO(
        inner_estimator=InverseVolatility(),
        outer_estimator=InverseVolatility(),
        distance_estimator=Distance(),
        clustering_estimator=Clustering(n_observations=n),
        cv=2,
    ),
    "HRP": lambda _: HRP(distance_estimator=Distance(), seriation_estimator=Seriation()),
    "Schur": lambda _: Schur(distance_estimator=Distance(), seriation_estimator=Seriation()),
}


def herc(returns, clustering, distance=None):
    model = HERC(distance_estimator=distance, hierarchical_clustering_estimator=clustering)
    return model.fit(returns)


def weights_by_name(model):
    return dict(zip(model.feature_names_in_, model.weights_, strict=True))


def assert_fully_invested(weights):
    assert weights.min() > 0
    assert weights.sum() == pytest.approx(1)


def assert_clusters_are_subtrees(clustering):
    assert is_valid_linkage(clustering.linkage_matrix_)
    groups = {group for group in blocks(clustering.labels_) if len(group) > 1}
    assert groups <= set(clades(clustering.linkage_matrix_))


@pytest.mark.parametrize("name", OPTIMISERS)
def test_weights_follow_names_not_positions(name, returns, shuffled):
    model = OPTIMISERS[name](len(returns))
    expected = weights_by_name(model.fit(returns))
    assert_fully_invested(model.weights_)
    assert weights_by_name(model.fit(shuffled)) == pytest.approx(expected)


@pytest.mark.parametrize("name", OPTIMISERS)
def test_walk_forward_refits_each_window(name, returns):
    model = OPTIMISERS[name](200)
    portfolios = cross_val_predict(model, returns, cv=WalkForward(test_size=100, train_size=200))
    assert len(portfolios) == 2
    np.testing.assert_allclose(portfolios[1].weights, model.fit(returns[100:300]).weights_)


def test_with_our_distance_the_result_is_that_of_find_clusters(sp500):
    expected = ac.find_clusters(sp500)
    clustering = OPTIMISERS["HERC"](len(sp500)).fit(sp500).hierarchical_clustering_estimator_
    assert clustering.result_.groups == expected.groups
    assert clades(clustering.linkage_matrix_) == pytest.approx(clades(expected.linkage_matrix))
    seriation = OPTIMISERS["HRP"](len(sp500)).fit(sp500).seriation_estimator_
    assert seriation.ordering_.tolist() == expected.order.tolist()


def test_set_up_like_skfolio_the_weights_are_skfolios(sp500):
    ours = herc(sp500, Clustering(ac.ClustersEstimator(), k=5), Distance(ac.Covariance()))
    theirs = herc(sp500, HierarchicalClustering(max_clusters=5))
    np.testing.assert_allclose(ours.weights_, theirs.weights_)


@pytest.mark.parametrize(
    "distance",
    [
        PearsonDistance(),
        PearsonDistance(absolute=True),
        PearsonDistance(power=2),
        SpearmanDistance(),
        KendallDistance(),
        Distance(ac.GerberCovariance()),
    ],
    ids=repr,
)
def test_the_planted_groups_come_back(distance, shuffled, groups):
    model = herc(shuffled, Clustering(n_observations=len(shuffled)), distance)
    clustering = model.hierarchical_clustering_estimator_
    assert blocks(clustering.labels_, clustering.feature_names_in_) == groups


@pytest.mark.parametrize("absolute", [False, True])
def test_the_correlation_is_recovered_from_either_form(absolute):
    returns = ac.simulate_market((6, 5, 4), 300, market=0).returns
    distance = PearsonDistance(absolute=absolute).fit(returns)
    clustering = Clustering(n_observations=300, formula="absolute" if absolute else "simple")
    result = clustering.fit(distance.distance_).result_
    np.testing.assert_allclose(result.S, distance.codependence_, atol=1e-12)


@pytest.mark.parametrize("name", ["HERC", "NCO"])
def test_one_cluster_is_inverse_risk(name):
    returns = ac.simulate_market((10,), 300).returns
    model = OPTIMISERS[name](300).fit(returns)
    inverse = returns.std(axis=0) ** (-2 if name == "HERC" else -1)
    np.testing.assert_allclose(model.weights_, inverse / inverse.sum(), rtol=1e-6)


@pytest.mark.parametrize(
    "estimator",
    [
        ac.ClustersEstimator(alg="kmeans", onc=4),
        ac.ClustersEstimator(alg=ac.DBHT(), onc=4),
        ac.ClustersEstimator(alg=ac.HClustAlgorithm(linkage="centroid"), onc=4),
        ac.NetworkClustersEstimator(onc=4),
        ac.OncEstimator(repeat=1, max_k=5),
    ],
    ids=["k-means", "DBHT", "centroid", "network", "ONC"],
)
def test_herc_runs_on_every_algorithm(estimator, sp500):
    model = herc(sp500, Clustering(estimator))
    assert_clusters_are_subtrees(model.hierarchical_clustering_estimator_)
    assert_fully_invested(model.weights_)


@pytest.mark.parametrize("k", [1, 2, 3, 5, 12])
def test_a_tied_tree_is_cut_into_subtrees(k):
    distance = np.sqrt((1 - block_correlation((4, 4, 4))) / 2)
    clustering = Clustering(k=k, formula="simple").fit(distance)
    assert sorted(set(clustering.labels_)) == list(range(k))
    assert_clusters_are_subtrees(clustering)


def test_duplicates_stay_together(returns):
    doubled = returns.assign(copy=returns["Qq"] * 3)
    model = herc(doubled, Clustering(k=18))
    labels = model.hierarchical_clustering_estimator_.labels_
    assert labels[0] == labels[-1]
    with pytest.raises(ac.InputError, match="distinct assets"):
        herc(doubled, Clustering(k=19))


def test_skfolios_round_off_is_accepted_between_near_copies():
    distance = np.array([[1e-8, 1e-3], [1e-3, 0]])
    assert Clustering(k=2).fit(distance).labels_.tolist() == [0, 1]


def test_skfolio_can_draw_and_order_our_tree(returns):
    clustering = Clustering(n_observations=len(returns))
    model = HRP(
        seriation_estimator=HierarchicalSeriation(hierarchical_clustering_estimator=clustering)
    ).fit(returns)
    figure = model.seriation_estimator_.hierarchical_clustering_estimator_.plot_dendrogram()
    assert len(figure.layout.shapes) == 4
    assert set(figure.layout.xaxis.ticktext) == set(returns.columns)


@pytest.mark.parametrize(
    ("clustering", "distance", "message"),
    [
        (Clustering(), None, r"Clustering\(n_observations=252\)"),
        (Clustering(n_observations=1), None, "n_observations must be"),
        (Clustering(n_observations=400), Distance(de=ac.DistanceDistance()), "at most 1"),
        (Clustering(k=2).set_params(estimator__ce__clip=3), None, r"Distance\(ce="),
        (Clustering(ac.ClustersEstimator(ce=ac.KendallCovariance())), None, r"Distance\(ce="),
    ],
)
def test_clustering_refuses_what_it_cannot_honour(clustering, distance, message, returns):
    with pytest.raises(ac.InputError, match=message):
        herc(returns, clustering, distance)


@pytest.mark.parametrize("name", ["max_clusters", "linkage_method"])
def test_inherited_parameters_are_refused(name):
    with pytest.raises(ac.InputError, match=f"{name}.*'k', 'max_k'"):
        Clustering().set_params(**{name: 3})
    with pytest.raises(TypeError, match=name):
        Clustering(**{name: 3})


def test_grid_search_reaches_our_parameters(sp500):
    grid = {
        "hierarchical_clustering_estimator__k": [2, 6],
        "hierarchical_clustering_estimator__estimator__alg__linkage": ["ward", "single"],
        "distance_estimator__ce__clip": [2.0],
    }
    search = GridSearchCV(OPTIMISERS["HERC"](None), grid, cv=2, error_score="raise").fit(sp500)
    assert len(set(search.cv_results_["mean_test_score"])) >= 3  # Reassignment can undo a linkage.
    assert search.best_estimator_.distance_estimator_.ce == ac.RobustCovariance(clip=2.0)


@pytest.mark.parametrize("held", [[], [4], [1, 7], [0, 2, 3, 8, 11, 16]])
def test_seriation_orders_only_the_assets_that_can_be_held(held, market):
    full = PearsonDistance().fit(market.returns).distance_
    distance = np.full(full.shape, np.nan)
    distance[np.ix_(held, held)] = full[np.ix_(held, held)]
    seriation = Seriation().fit(distance)
    assert np.flatnonzero(seriation.investable_mask_).tolist() == held
    within = Seriation().fit(full[np.ix_(held, held)]).ordering_ if held else []
    assert seriation.ordering_.tolist() == [held[position] for position in within]


@pytest.mark.parametrize("optimiser", [HRP, Schur])
@pytest.mark.parametrize("distance_from_prior", [True, False])
def test_an_unlisted_asset_gets_no_weight(optimiser, distance_from_prior, returns):
    model = optimiser(
        prior_estimator=EmpiricalPrior(mu_estimator=EWMu(), covariance_estimator=EWCovariance()),
        distance_estimator=Distance(),
        seriation_estimator=Seriation(),
        distance_from_prior=distance_from_prior,
    )
    expected = weights_by_name(model.fit(returns.drop(columns="Ee"))) | {"Ee": 0}
    assert weights_by_name(model.fit(returns.assign(Ee=np.nan))) == pytest.approx(expected)


@pytest.mark.parametrize("branchorder", ["optimal", "greedy", "r"])
def test_seriation_follows_the_estimator_and_branch_order(branchorder, sp500):
    estimator = attrs.evolve(ac.ClustersEstimator(), alg=ac.HClustAlgorithm(linkage="average"))
    seriation = Seriation(estimator, branchorder=branchorder)
    order = seriation.fit(PearsonDistance().fit(sp500).distance_).ordering_
    assert order.tolist() == ac.clusterise(estimator, sp500, branchorder=branchorder).order.tolist()


def test_seriation_refuses_what_it_cannot_order(returns):
    names = returns.columns
    distance = pd.DataFrame(PearsonDistance().fit(returns).distance_, index=names, columns=names)
    with pytest.raises(ac.InputError, match="flat"):
        Seriation(ac.ClustersEstimator(alg="kmeans")).fit(distance)
    for wrong in (returns, distance[::-1]):
        with pytest.raises(ac.InputError, match="square distance matrix"):
            Seriation().fit(wrong)
    distance.loc["Qq", "Ww"] = distance.loc["Ww", "Qq"] = np.nan
    with pytest.raises(ac.InputError, match="'Qq' and 'Ww' is nan"):
        Seriation().fit(distance)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (Distance(ac.Covariance()), PearsonDistance()),
        (Distance("pearson", ac.SimpleAbsoluteDistance()), PearsonDistance(absolute=True)),
        (Distance("pearson").set_params(de__power=2), PearsonDistance(power=2)),
        (Distance(ac.SpearmanCovariance()), SpearmanDistance()),
    ],
)
def test_distance_agrees_with_skfolio(ours, theirs, sp500):
    np.testing.assert_allclose(ours.fit(sp500).distance_, theirs.fit(sp500).distance_, atol=1e-7)


@pytest.mark.parametrize("routing", [False, True])
def test_distance_uses_the_weights_of_the_prior(routing, sp500):
    with sklearn.config_context(enable_metadata_routing=routing):
        distance = Distance()
        prior = EntropyPooling(mean_views=["AAPL == 0.005"])
        model = HRP(prior_estimator=prior, distance_estimator=distance).fit(sp500)
    weights = model.prior_estimator_.return_distribution_.sample_weight
    expected = ac.RobustCovariance(w=weights).cor(sp500)
    np.testing.assert_allclose(model.distance_estimator_.codependence_, expected)
    assert not np.allclose(expected, ac.RobustCovariance().cor(sp500))


def test_distance_refuses_cash_and_prices(returns):
    with pytest.raises(ac.InputError, match="'cash' is constant"):
        Distance().fit(returns.assign(cash=1e-4))
    with pytest.raises(ac.InputError, match="look like prices"):
        Distance().fit(100 * np.exp(returns.cumsum()))


@pytest.mark.parametrize("options", [{}, {"absolute": True}, {"power": 2}])
@pytest.mark.parametrize("market", [0, 1, 3])
def test_the_formula_is_known_however_correlated_the_assets(options, market):
    returns = ac.simulate_market((4, 3, 3), 250, market=market).returns
    model = herc(returns, Clustering(n_observations=250), PearsonDistance(**options))
    result = model.hierarchical_clustering_estimator_.result_
    np.testing.assert_allclose(result.S, model.distance_estimator_.codependence_, atol=1e-12)


def test_a_stated_formula_must_fit(returns):
    with pytest.raises(ac.InputError, match="formula='simple' did not.*'absolute'"):
        herc(returns, Clustering(k=4, formula="simple"), PearsonDistance(absolute=True))
    with pytest.raises(ac.InputError, match="formula='simple' did not.*'other'"):
        Clustering(k=2, formula="simple").fit(2 - 2 * np.eye(3))
    with pytest.raises(ac.InputError, match="Unknown formula"):
        Clustering(k=2, formula="pearson").fit(1 - np.eye(3))
    with pytest.raises(ac.InputError, match="formula cannot apply"):
        herc(returns, Clustering(ac.find_clusters(returns), formula="simple"))


def test_a_bare_matrix_of_another_formula_is_clustered_as_it_is(returns):
    distance = MutualInformation().fit(returns).distance_
    result = Clustering(k=4, formula="other").fit(distance).result_
    np.testing.assert_allclose(result.D, distance, atol=1e-7)


def test_other_distances_are_clustered_as_they_are(returns):
    model = herc(returns, Clustering(k=4), MutualInformation())
    result = model.hierarchical_clustering_estimator_.result_
    np.testing.assert_allclose(result.D, model.distance_estimator_.distance_, atol=1e-7)
    with pytest.raises(ac.InputError, match="of neither"):
        herc(returns, Clustering(n_observations=400), MutualInformation())


@pytest.mark.parametrize("stated", [True, False])
def test_weights_lower_the_number_of_observations(stated, sp500):
    weights = ac.ObsWeights.exponential(len(sp500), 20)
    clustering = Clustering(n_observations=len(sp500) if stated else None)
    model = herc(sp500, clustering, Distance(ac.factory(ac.recommended().ce, weights)))
    result = model.hierarchical_clustering_estimator_.result_
    assert result.n_observations == pytest.approx(weights.effective_count)
    assert result.groups == ac.find_clusters(sp500, weights=weights).groups
