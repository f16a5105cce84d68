import attrs
import numpy as np
import pytest
from hypothesis import given, strategies as st
from sklearn.cluster import KMeans

import asset_clusters as ac
from asset_clusters.algorithms import kmeans, lloyd
from tests.support import blocks

CENTRAL = ac.KMeansAlgorithm(init="central")


def distances(returns):
    return ac.cor_and_dist(ac.Distance(), ac.Covariance(), returns)[1]


@pytest.fixture(scope="module")
def market():
    return distances(ac.simulate_market((20, 14, 9, 9, 5, 3), 120, seed=3).returns)


def test_reference_labels_and_costs(sp500):
    result = ac.clusterise(ac.ClustersEstimator(alg=CENTRAL, onc="silhouette"), sp500)
    assert result.res.assignments.tolist() == [int(c) for c in "22220221211121110100"]
    expected = [0.17766245474431486, 0.15862426791009376, 0.1786262195742978, 0.5342043271374468]
    assert result.res.costs[[0, 4, 7, 18]] == pytest.approx(expected, abs=1e-9)


@pytest.mark.filterwarnings("ignore:The stated k")
@pytest.mark.parametrize(
    ("rule", "max_k", "expected"),
    [
        ("second_order_difference", None, 4),
        ("second_order_difference", 1, 1),
        ("second_order_difference", 100, 4),
        ("silhouette", None, 3),
        ("silhouette", 1, 1),
        ("silhouette", 100, 3),
        (10, None, 4),
        (1, 5, 1),
        (2, 5, 2),
        (3, 2, 2),
    ],
)
def test_reference_counts(sp500, rule, max_k, expected):
    onc = ac.OptimalNumberClusters(alg=rule, max_k=max_k)
    res, k = ac.optimal_number_clusters(onc, CENTRAL, distances(sp500))
    assert k == res.k == expected


@pytest.mark.parametrize("k", [2, 5, 12, 40])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_labels_equal_scikit_learns_from_the_same_start(market, k, is_weighted):
    rng = np.random.default_rng(k)
    order, squared, _ = lloyd.as_points(market)
    rows = market[order]
    for _ in range(3):
        seeds = rng.choice(60, k, replace=False)
        weights = rng.uniform(0.1, 1, 60) if is_weighted else np.ones(60)
        peer = KMeans(k, init=rows[seeds], n_init=1, tol=0).fit(rows, sample_weight=weights)
        labels, costs = lloyd.fit_from_seeds(squared, weights, seeds)
        assert labels[0].tolist() == peer.labels_.tolist()
        assert costs[0] == pytest.approx(peer.transform(rows).min(axis=1) ** 2, abs=1e-10)


def test_every_run_of_a_chain_ends_at_a_local_optimum(market):
    order, squared, _ = lloyd.as_points(market)
    rows, counts, kept = market[order], np.array([3, 20, 59, 4]), np.array([0, 3, 20, 0])
    fits = lloyd.fit_from_random(squared, np.ones(60), counts, kept, np.random.default_rng(0))
    for k, labels, costs in zip(counts, *fits, strict=True):
        centres = np.array([rows[labels == cluster].mean(axis=0) for cluster in range(k)])
        gaps = np.square(rows[:, None] - centres).sum(axis=2)
        assert gaps.argmin(axis=1).tolist() == labels.tolist()
        assert costs == pytest.approx(gaps.min(axis=1), abs=1e-10)


def test_one_start_is_as_good_as_scikit_learns(market):
    fits = (ac.KMeansAlgorithm(restarts=1, seed=seed) for seed in range(60))
    ours = [ac.get_k_clusters_from_alg(alg, market, 6).costs.sum() for alg in fits]
    peer = [KMeans(6, n_init=1, random_state=seed).fit(market).inertia_ for seed in range(60)]
    assert np.mean(ours) < 1.02 * np.mean(peer)


def test_restarts_keep_the_least_cost(market):
    fits = [ac.KMeansAlgorithm(restarts=restarts) for restarts in (1, 3, 30)]
    totals = [ac.get_k_clusters_from_alg(alg, market, 9).costs.sum() for alg in fits]
    assert totals[0] >= totals[1] >= totals[2]
    assert totals[0] > totals[2]


def test_a_fit_depends_on_the_seed_and_not_on_earlier_fits(market):
    res, k = ac.optimal_number_clusters("silhouette", "kmeans", market)
    assert res == ac.get_k_clusters_from_alg("kmeans", market, k)
    assert res != ac.get_k_clusters_from_alg(ac.KMeansAlgorithm(seed=1), market, k)


def test_no_run_is_repeated_for_a_users_rule(market, monkeypatch):
    @attrs.frozen(kw_only=True)
    class Curious(ac.AbstractOptimalNumberClustersAlgorithm):
        def scores(self, candidates):
            return {
                k: candidates.silhouettes(k).mean() + candidates.dispersion(k, "sum")
                for k in range(2, candidates.max_k + 1)
            }

    counts = []

    def counting(squared, weights, seeds):
        counts.append(seeds.size)
        return lloyd.fit_from_seeds(squared, weights, seeds)

    monkeypatch.setattr(kmeans, "fit_from_seeds", counting)
    res, k = ac.optimal_number_clusters(ac.OptimalNumberClusters(alg=Curious()), CENTRAL, market)
    assert (res.k, k, counts) == (2, 2, [2, 3, 4, 5, 6, 7])


@given(st.lists(st.integers(0, 6), min_size=1, max_size=14), st.sampled_from(["kmeans", CENTRAL]))
def test_no_cluster_is_empty_and_duplicates_stay_together(places, alg):
    points = np.array(places, dtype=float)
    distance, n_distinct = np.abs(points[:, None] - points), len(set(places))
    for k in range(1, n_distinct + 1):
        labels = ac.get_k_clusters_from_alg(alg, distance, k).assignments
        assert set(labels) == set(range(k))
        assert len(set(zip(places, labels, strict=True))) == n_distinct
    with pytest.raises(ac.InputError, match="more than the number of"):
        ac.get_k_clusters_from_alg(alg, distance, n_distinct + 1)


def test_a_rule_may_look_past_the_distinct_assets():
    partitions = ac.KMeansAlgorithm().partitions(np.zeros((5, 5)))
    assert not partitions.admits(2)
    assert sorted(partitions.labels(5)) == [0, 1, 2, 3, 4]
    assert not partitions.costs(5).any()


def test_asset_weights_move_the_centres(market):
    weights = np.arange(60.0)
    fit = ac.get_k_clusters_from_alg(ac.KMeansAlgorithm(w=weights), market, 3)
    for cluster in range(3):
        members = fit.assignments == cluster
        centre = np.average(market[members], axis=0, weights=weights[members])
        assert fit.costs[members] == pytest.approx(np.square(market[members] - centre).sum(axis=1))


def test_factory_leaves_asset_weights_alone():
    alg = ac.KMeansAlgorithm(w=[1, 2, 3])
    assert ac.factory(alg, np.ones(9)) == alg
    assert ac.factory(ac.ClustersEstimator(alg=alg), np.ones(9)).alg == alg


def test_a_tree_gives_its_cut(market):
    tree = ac.HClustAlgorithm().partitions(market)
    fit = ac.get_k_clusters_from_alg("hierarchical", market, 9)
    assert blocks(fit.assignments) == blocks(tree.labels(9))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"restarts": 0}, "restarts"),
        ({"seed": -1}, "seed"),
        ({"init": "random"}, "central"),
        ({"init": "central", "restarts": 5}, "no use for"),
        ({"init": "central", "seed": 5}, "no use for"),
        ({"w": [1, 2]}, "2 weights for 60 assets"),
    ],
)
def test_bad_options_are_named(market, options, message):
    with pytest.raises(ac.InputError, match=message):
        ac.KMeansAlgorithm(**options).partitions(market)


def test_nan_from_a_distance_estimator_is_refused():
    with pytest.raises(ac.InputError, match="NaN"):
        ac.KMeansAlgorithm().partitions(np.array([[0, np.nan], [np.nan, 0]]))
