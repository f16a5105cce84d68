import numpy as np
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree

import asset_clusters as ac
from asset_clusters.algorithms.graphs import tmfg


def test_reference_kmeans_on_the_spanning_tree(sp500):
    estimator = ac.NetworkClustersEstimator(alg=ac.KMeansAlgorithm(init="central"))
    res = ac.clusterise(estimator, sp500).res
    assert res.assignments.tolist() == [int(c) for c in "11111110100010001001"]
    expected = [0.8084243382409362, 0.6436524455289394, 0.3386253443760783, 1.0446276900764264]
    assert res.costs[[0, 7, 17, 19]] == pytest.approx(expected, abs=1e-9)


def test_one_hop_zeroes_the_links_of_the_tree(sp500):
    result = ac.clusterise("network", sp500)
    tree = minimum_spanning_tree(result.D).toarray()
    assert np.array_equal(result.P, result.D - tree - tree.T)
    assert np.array_equal(result.D, ac.clusterise("clusters", sp500).D)
    assert (result.k, result.assets) == (2, tuple(sp500))


@pytest.mark.parametrize("alg", ["mst", "tmfg"])
@pytest.mark.parametrize("hops", [2, 3])
def test_more_hops_sum_matrix_powers(sp500, alg, hops):
    nte = ac.NetworkEstimator(alg=alg, n=hops)
    result = ac.clusterise(ac.NetworkClustersEstimator(nte=nte), sp500)
    power, links = np.linalg.matrix_power, nte.graph(sp500).toarray()
    expected = sum(power(result.D, i) - power(links, i) for i in range(1, hops + 1))
    np.testing.assert_allclose(result.P, expected * (1 - np.eye(20)), rtol=1e-12)
    assert np.array_equal(result.P, result.P.T)
    assert result.res == ac.HClustAlgorithm().partitions(result.P).ordered(result.P)


def test_a_tmfg_is_chosen_by_similarity_and_weighted_by_distance(sp500):
    sim = ac.GeneralExponentialSimilarity(coef=20)
    distance = ac.clusterise("clusters", sp500).D
    graph = ac.NetworkEstimator(alg="tmfg", sim=sim).graph(sp500.to_numpy().T, axis=1).toarray()
    np.testing.assert_allclose(graph, distance * (tmfg(sim.similarity(distance)).toarray() > 0))
    assert not np.allclose(graph, ac.NetworkEstimator(alg="tmfg").graph(sp500).toarray())


def test_factory_reaches_the_network(sp500):
    weights = ac.ObsWeights.exponential(252, 20)
    result = ac.clusterise(ac.factory(ac.NetworkClustersEstimator(), weights), sp500)
    expected = ac.clusterise(ac.factory(ac.ClustersEstimator(), weights), sp500)
    assert np.array_equal(result.D, expected.D)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alg": "pmfg"}, "'mst', 'tmfg'"),
        ({"n": 0}, "at least 1"),
        ({"n": 1000}, "overflows"),
        ({"sim": "exponential_similarity"}, "uses no similarity"),
    ],
)
def test_bad_options_are_named(sp500, options, message):
    with pytest.raises(ac.InputError, match=message):
        ac.clusterise(ac.NetworkClustersEstimator(nte=ac.NetworkEstimator(**options)), sp500)
