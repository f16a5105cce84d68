import attrs
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import asset_clusters as ac
from asset_clusters.io import from_toml, to_toml

KINDS = {
    "unequal": {"sizes": (60, 25, 9, 4, 3), "dispersion": 0.45},
    "no market": {"market": 0},
    "fat tails": {"tail": 3},
    "volatile spells": {"volatility": 0.8},
    "correlated factors": {"group_correlation": 0.4},
    "short": {"n_observations": 150},
    "many groups": {"sizes": [4] * 25},
    "two groups": {"sizes": (14, 6)},
    "market only": {"sizes": [60], "group": 0},
    "noise": {"sizes": [60], "group": 0, "market": 0},
    "large": {"sizes": (500, 300, 200, 100, 40, 10)},
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(3))
def test_planted_groups(kind, seed):
    market = ac.simulate_market(**KINDS[kind], seed=seed)
    result = ac.find_clusters(market.returns)
    assert result.k == market.labels.max() + 1 == max(result.scores, key=result.scores.get)
    assert adjusted_rand_score(market.labels, result.labels) > 0.95


def test_real_stocks_keep_their_obvious_company(sp500):
    result = ac.find_clusters(sp500)
    label = dict(zip(result.assets, result.labels, strict=True))
    pairs = [("CVX", "XOM"), ("BAC", "JPM"), ("KO", "PEP"), ("AAPL", "MSFT")]
    assert all(label[a] == label[b] for a, b in pairs)
    assert len({label[a] for a, _ in pairs}) == 4


def test_an_unrelated_asset_stands_alone(planted):
    gold = np.random.default_rng(0).normal(size=250)
    result = ac.find_clusters(np.column_stack([planted.returns, gold]))
    assert result.labels.tolist() == [*planted.labels, 3]


def test_bad_ticks_change_nothing(planted):
    returns = planted.returns.copy()
    returns[10, [0, 1]], returns[11, [0, 1]], returns[90, 0] = 99, -0.99, -0.5
    result = ac.find_clusters(returns)
    assert result.labels.tolist() == planted.labels.tolist()
    assert np.abs(result.S - ac.find_clusters(planted.returns).S).max() < 0.2


def test_k_is_exact_and_max_k_is_a_cap(planted):
    assert [ac.find_clusters(planted.returns, k=k).k for k in (1, 11, 12)] == [1, 11, 12]
    assert ac.find_clusters(planted.returns, max_k=2).k == 2
    for options in ({"k": 13}, {"k": 4, "max_k": 3}, {"k": 0}, {"k": 2.5}):
        with pytest.raises(ac.InputError, match="k"):
            ac.find_clusters(planted.returns, **options)


def test_weights_follow_the_recent_regime():
    old, new = (ac.simulate_market((8, 7, 5), n, seed=n) for n in (900, 300))
    returns, recent = np.vstack([old.returns, new.returns]), ac.ObsWeights.exponential(1200, 60)
    assert ac.find_clusters(returns, weights=recent).labels.tolist() == new.labels.tolist()
    assert ac.find_clusters(returns).labels.tolist() != new.labels.tolist()


def test_recommended_is_an_ordinary_estimator(planted):
    assert from_toml(to_toml(ac.recommended())) == ac.recommended()
    on_kmeans = attrs.evolve(ac.recommended(), alg=ac.KMeansAlgorithm())
    assert ac.clusterise(on_kmeans, planted.returns).labels.tolist() == planted.labels.tolist()


def test_ready_distances_are_clustered_as_they_are(planted):
    distance = ac.cor_and_dist("simple", "pearson", planted.returns)[1]
    result = ac.find_clusters(ac.from_distance(distance, n_observations=250))
    assert np.array_equal(result.D, distance)
    assert result.labels.tolist() == planted.labels.tolist()


def test_a_long_table_is_read_in_blocks():
    market = ac.simulate_market((20, 12, 8), 60_000)
    pearson = np.corrcoef(market.returns.T)
    np.testing.assert_allclose(ac.Covariance().cor(market.returns), pearson, atol=1e-12)
    market.returns[::7001, 0] = 50
    assert ac.find_clusters(market.returns).labels.tolist() == market.labels.tolist()


def test_a_ready_matrix_needs_its_number_of_rows(planted):
    with pytest.raises(ac.InputError, match="n_observations"):
        ac.find_clusters(ac.from_correlation(np.corrcoef(planted.returns.T)))


@pytest.mark.parametrize("market", [0, 1])
def test_eigenvalue_count(market):
    returns = ac.simulate_market((30, 20, 10, 10), 200, market=market).returns
    expected = (np.linalg.eigvalsh(np.corrcoef(returns.T)) > (1 + (70 / 200) ** 0.5) ** 2).sum()
    assert ac.clusterise(ac.ClustersEstimator(onc="eigenvalue_count"), returns).k == expected > 1


def test_loading_distance_is_that_of_the_returns_hedged_for_the_market():
    returns = ac.simulate_market().returns
    rho, distance = ac.cor_and_dist(ac.LoadingDistance(), "pearson", returns)
    scores = (returns - returns.mean(axis=0)) / returns.std(axis=0)
    market = scores.mean(axis=1, keepdims=True)
    explained = market @ np.linalg.lstsq(market, scores, rcond=None)[0]
    np.testing.assert_allclose(1 - 2 * distance**2, np.corrcoef((scores - explained).T), atol=1e-12)
    np.testing.assert_allclose(rho, np.corrcoef(returns.T))
    assert np.array_equal(distance, distance.T)


def test_robust_covariance_matches_its_description():
    returns = ac.simulate_market(tail=3, volatility=0.5).returns
    inliers = returns
    for _ in range(3):
        scores = (returns - np.nanmean(inliers, axis=0)) / np.nanstd(inliers, axis=0)
        inliers = np.where(np.abs(scores) <= 5, returns, np.nan)
    level = np.ones((len(scores), 1))
    for _ in range(10):
        row_variance = (np.minimum(scores**2, 25 * level).sum(axis=1, keepdims=True) + 4) / (33 + 4)
        level = np.where(row_variance > 5 * level, row_variance, level)
    assert level.max() > 1
    steps = np.rint(32 * np.clip(scores / np.sqrt(row_variance), -4, 4))
    expected = 1 - cdist(steps.T, steps.T, "cosine")
    np.testing.assert_allclose(ac.RobustCovariance().cor(returns), expected, atol=1e-12)


@pytest.mark.parametrize("n_delisted", [1, 11])
def test_assets_with_no_recent_weight_do_not_hide_the_groups(n_delisted):
    returns = ac.simulate_market(n_observations=1500, seed=3).returns
    returns[300:, :n_delisted] = np.nan
    assert ac.find_clusters(returns, weights=ac.ObsWeights.exponential(1500, 126)).k == 4


@pytest.mark.parametrize(("n_rows", "gaps"), [(4, 0), (8, 0), (150, 0.6), (500, 0.7)])
def test_little_data_invents_no_groups(n_rows, gaps):
    returns = ac.simulate_market([60], n_rows, group=0).returns
    returns[np.random.default_rng(0).random(returns.shape) < gaps] = np.nan
    assert ac.find_clusters(returns).k == 1


@pytest.mark.parametrize("seed", range(5))
def test_a_faint_market_is_one_cluster(seed):
    assert (
        ac.find_clusters(ac.simulate_market([40], 100, market=0.3, group=0, seed=seed).returns).k
        == 1
    )


def test_copies_and_near_copies_found_no_group():
    market = ac.simulate_market()
    second_class = market.returns[:, 0] + np.random.default_rng(1).normal(0, 0.002, 500)
    result = ac.find_clusters(np.column_stack([market.returns, second_class]))
    assert result.labels.tolist() == [*market.labels, 0]
    assert ac.find_clusters(np.tile(market.returns, 2)).labels.tolist() == [*market.labels] * 2


def test_an_absurd_tick_changes_nothing(planted):
    planted.returns[3, 2] = 1e6
    assert ac.find_clusters(planted.returns).labels.tolist() == planted.labels.tolist()


def test_distances_on_another_scale_imply_no_correlation(planted):
    distance = 2 * ac.cor_and_dist("simple", "pearson", planted.returns)[1]
    with pytest.raises(ac.InputError, match="Halve"):
        ac.from_distance(distance, n_observations=250)
    assert ac.find_clusters(ac.from_distance(distance), k=3).labels.tolist() == [*planted.labels]
