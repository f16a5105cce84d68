import numpy as np
import pytest
from asset_clusters_rules import CalinskiHarabasz, Dunn, GapStatistic
from asset_clusters_rules.gap import draw_correlation, fit_loadings
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import calinski_harabasz_score

import asset_clusters as ac
from asset_clusters import io, testing

POINTS = np.random.default_rng(0).normal(size=(40, 3))
DISTANCE = squareform(pdist(POINTS))


@pytest.fixture(params=[ac.HClustAlgorithm(), ac.KMeansAlgorithm()], ids=["tree", "flat"])
def alg(request):
    return request.param


@pytest.fixture
def candidates(alg):
    return ac.Candidates(alg.partitions(DISTANCE), DISTANCE, max_k=6)


@pytest.mark.parametrize("name", ["gap", "calinski_harabasz", "dunn"])
def test_contract(name):
    testing.check_rule(name, max_examples=20)


def test_calinski_harabasz_is_scikit_learns(candidates):
    expected = {k: calinski_harabasz_score(POINTS, candidates.labels(k)) for k in range(2, 7)}
    assert CalinskiHarabasz().scores(candidates) == pytest.approx(expected)


def test_dunn_is_its_definition(candidates):
    expected = {}
    for k in range(2, 7):
        together = np.equal.outer(candidates.labels(k), candidates.labels(k))
        expected[k] = DISTANCE[~together].min() / DISTANCE[together].max()
    assert Dunn().scores(candidates) == expected


@pytest.mark.parametrize("sizes", [(30,), (18, 12), (12, 9, 7, 5)])
def test_gap_finds_the_planted_count(alg, sizes):
    estimator = ac.ClustersEstimator(
        alg=alg, onc=ac.OptimalNumberClusters(alg=GapStatistic(alg=alg))
    )
    markets = [ac.simulate_market(sizes, seed=seed).returns for seed in range(5)]
    assert [ac.clusterise(estimator, returns).k for returns in markets] == [len(sizes)] * 5


def test_gap_needs_the_number_of_rows(candidates):
    with pytest.raises(ac.InputError, match="n_observations"):
        GapStatistic().scores(candidates)


def test_the_loadings_of_an_exact_model_are_recovered():
    loadings = np.linspace(-0.4, 0.9, 12)
    correlation = np.outer(loadings, loadings) + np.diag(1 - loadings**2)
    np.testing.assert_allclose(fit_loadings(correlation), loadings, atol=1e-6)


@pytest.mark.parametrize("n_rows", [4, 30])
def test_drawn_correlations_vary_as_those_of_simulated_rows(n_rows):
    rng, loadings = np.random.default_rng(0), np.linspace(0.2, 0.9, 6)
    shocks = rng.normal(size=(4000, 7, n_rows))
    rows = shocks[:, :1] * loadings[:, None] + shocks[:, 1:] * np.sqrt(1 - loadings**2)[:, None]
    literal = [np.corrcoef(sample) for sample in rows]
    drawn = [draw_correlation(loadings, n_rows, rng) for _ in rows]
    for moment in (np.mean, np.std):
        np.testing.assert_allclose(moment(drawn, 0), moment(literal, 0), atol=0.08 / n_rows**0.5)


def test_gap_is_set_from_a_config():
    estimator = io.from_toml('onc.alg = {type = "gap", seed = 4, alg.linkage = "average"}')
    assert estimator.onc.alg == GapStatistic(seed=4, alg=ac.HClustAlgorithm(linkage="average"))
