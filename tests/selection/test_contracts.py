"""What rules and algorithms from outside the library can rely on, and how their faults are told."""

import attrs
import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import silhouette_samples

import asset_clusters as ac

DISTANCE = squareform(pdist(np.random.default_rng(0).random((12, 2)))) / 2
TREE = ac.HClustAlgorithm().partitions(DISTANCE)


class Dealt(ac.AbstractPartitions):
    """Deals the assets out to the clusters in turn, and has no costs."""

    def labels(self, k):
        return np.arange(12) % k


def algorithm(partitions):
    return type("Mine", (ac.AbstractClustersAlgorithm,), {"partitions": lambda *_: partitions})()


def dealt(**methods):
    return type("Faulty", (Dealt,), methods)()


def test_dispersion_without_costs_sums_the_measure_of_each_clusters_pairs():
    candidates = ac.Candidates(Dealt(), DISTANCE, max_k=8)
    for k in (1, 3, 8):
        blocks = [DISTANCE[start::k, start::k] for start in range(k)]
        expected = sum(block.max() for block in blocks)
        assert candidates.dispersion(k, "max") == pytest.approx(expected)


def test_a_rule_may_inspect_cuts_far_beyond_those_that_it_scores():
    found = ac.Candidates(TREE, DISTANCE, max_k=2).silhouettes(9)
    expected = silhouette_samples(DISTANCE, TREE.labels(9), metric="precomputed")
    np.testing.assert_allclose(found, expected)


def test_bare_distances_imply_the_correlation_of_the_simple_distance():
    similarity = ac.Candidates(TREE, DISTANCE, max_k=2).similarity
    np.testing.assert_allclose(np.sqrt((1 - similarity) / 2), DISTANCE)


def test_the_recommended_rule_runs_outside_an_estimator(planted):
    _, distance = ac.cor_and_dist("distance", "pearson", planted.returns)
    ready = ac.from_distance(distance, n_observations=250)
    assert ac.optimal_number_clusters("factor_evidence", "hierarchical", ready)[1] == 3


@pytest.mark.parametrize(
    ("partitions", "cause"),
    [
        ([0, 1], "returned list, not a Dendrogram"),
        (ac.Dendrogram([[0, 1, 1, 2]]), "a tree of 2 assets, not 12"),
        (dealt(costs=lambda self, k: np.ones(3)), "costs of shape"),
        (dealt(labels=lambda self, k: np.zeros(12)), "vector of integers"),
        (dealt(labels=lambda self, k: np.arange(12) % k + 1), "every number from 0"),
    ],
)
def test_faulty_partitions_are_blamed_on_their_source(partitions, cause):
    with pytest.raises(ac.PluginError, match=f"(Mine|Faulty).*{cause}"):
        ac.get_k_clusters_from_alg(algorithm(partitions), DISTANCE, 2)


def test_a_ceiling_must_be_a_count():
    methods = {"scores": lambda *_: {}, "ceiling": lambda self, n_assets: n_assets**0.5}
    rule = type("Root", (ac.AbstractOptimalNumberClustersAlgorithm,), methods)()
    with pytest.raises(ac.PluginError, match="Root.*ceiling 3.46"):
        ac.optimal_number_clusters(rule, TREE, DISTANCE)


def test_a_covariance_estimator_gives_an_estimate_with_or_without_volatilities(planted):
    correlation = np.corrcoef(planted.returns.T)

    @attrs.frozen
    class Fixed(ac.AbstractCovarianceEstimator):
        answer: object

        def estimate(self, returns):
            return self.answer

    with pytest.raises(ac.PluginError, match="Fixed.*returned ndarray, not an Estimate"):
        ac.cor_and_dist("distance", Fixed(correlation), planted.returns)
    estimate = ac.Estimate(correlation=correlation, assets=tuple(range(12)))
    np.testing.assert_array_equal(estimate.covariance, correlation)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: ac.optimal_number_clusters("silhouette", TREE), "Pass the distance matrix"),
        (lambda: ac.optimal_number_clusters(2, TREE, DISTANCE[:5, :5]), "12 assets and.* 5"),
        (lambda: TREE.ordered(DISTANCE[:5, :5]), r"12 assets.*\(5, 5\)"),
        (lambda: ac.pre_order(TREE), "takes a ClusterNode; got Dendrogram"),
        (lambda: ac.MeanValue()([]), "non-empty vector"),
        (lambda: ac.HClustAlgorithm().partitions(np.full((3, 3), np.nan)), "holds NaN"),
    ],
)
def test_arguments_that_do_not_fit_are_refused(call, cause):
    with pytest.raises(ac.InputError, match=cause):
        call()


def test_trees_and_nodes_compare_by_value():
    root, nodes = ac.to_tree(TREE)
    assert root == ac.to_tree(TREE.linkage_matrix)[0]
    assert root != nodes[-2]
    assert root != TREE
    assert root != attrs.evolve(root, left=root.right, right=root.left)


def test_weights_and_oncs_result_print_briefly():
    assert repr(ac.ObsWeights(range(100))) == (
        "ObsWeights([ 0.,  1., ..., 98., 99.], kind='analytic')"
    )
    result = ac.get_onc_clusters(np.kron(np.eye(2), np.ones((3, 3))))
    assert (repr(result), len(result)) == ("OncResult(k=2, <6 items>)", 4)
