import math
import warnings

import attrs
import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.cluster.hierarchy import fcluster
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import silhouette_samples

import asset_clusters as ac
from asset_clusters.testing import dendrograms, distance_matrices
from tests.support import block_correlation, linkage_from

RULES = [e.name for e in ac.registered() if e.kind == "selection_rules" and e.name != "stated"]


def balanced(n_leaves):
    heights = [level for level in range(1, 9) for _ in range(n_leaves >> level)]
    return ac.Dendrogram(linkage_from(np.arange(2 * n_leaves - 2).reshape(-1, 2), heights))


def standardised(values):
    return values[0] if len(values) == 1 else values.mean() / values.std(ddof=1)


def fit(distance, rule, linkage="ward", max_k=None):
    onc = ac.OptimalNumberClusters(alg=rule, max_k=max_k)
    estimator = ac.ClustersEstimator(alg=ac.HClustAlgorithm(linkage=linkage), onc=onc)
    return ac.clusterise(estimator, ac.from_distance(distance))


MEASURES = [
    ("standardised", standardised),
    ("mean", np.mean),
    ("sum", np.sum),
    ("min", np.min),
    ("max", np.max),
    ("median", np.median),
    (ac.VarValue(corrected=False), np.var),
    (np.ptp, np.ptp),
]


@pytest.mark.parametrize(("measure", "oracle"), MEASURES)
@pytest.mark.parametrize(("n", "linkage"), [(9, "ward"), (50, "average"), (70, "single")])
def test_both_rules_match_their_formulas(measure, oracle, n, linkage):
    distance = squareform(pdist(np.random.default_rng(n).normal(size=(n, 6))))
    elbow = fit(distance, ac.SecondOrderDifference(alg=measure), linkage)
    counts = range(2, math.isqrt(n) + 1)

    def w(k):
        masks = (elbow.cut(k).labels == label for label in range(k))
        return sum(oracle(squareform(distance[m][:, m])) for m in masks if m.sum() > 1)

    assert elbow.scores == pytest.approx({k: w(k + 2) + w(k) - 2 * w(k + 1) for k in counts})
    assert fit(distance, ac.SilhouetteScore(alg=measure), linkage).scores == pytest.approx(
        {
            k: oracle(silhouette_samples(distance, elbow.cut(k).labels, metric="precomputed"))
            for k in counts
        }
    )


def test_variance_survives_a_large_offset():
    distance = squareform(1e6 + np.random.default_rng(0).random(40 * 39 // 2))
    candidates = ac.Candidates(ac.HClustAlgorithm().partitions(distance), distance, max_k=6)
    expected = squareform(distance).var(ddof=1)
    assert candidates.dispersion(1, "var") == pytest.approx(expected, rel=1e-8)


def test_tied_tree_reference_values():
    tree = balanced(8)
    assert [k for k in range(1, 9) if ac.validate_k_value(tree, k)] == [1, 2, 4, 8]
    assert ac.valid_k_clusters(tree, [0, 5, 10, 0, 0, 0, 0, 0]) == 2
    assert ac.valid_k_clusters(tree, [0, 9, 1, 2]) == 2
    assert ac.valid_k_clusters(tree, [-np.inf] * 7) == ac.valid_k_clusters(tree, [np.nan] * 7) == 1


def cuts_by_scipy(merges):
    """The partition at each count that some height gives, where heights within rounding tie."""
    if not len(merges):
        return {1: np.ones(1)}
    cuts = [fcluster(merges, height * (1 + 1e-10), "distance") for height in (0, *merges[:, 2])]
    return {labels.max(): labels for labels in cuts}


@attrs.frozen(kw_only=True)
class Listed(ac.AbstractOptimalNumberClustersAlgorithm):
    pairs: tuple

    def scores(self, candidates):
        return dict(self.pairs)

    def ceiling(self, n_assets):
        return n_assets


@pytest.mark.filterwarnings("ignore::asset_clusters.core.errors.AssetClustersWarning")
@given(dendrograms(min_assets=2), st.data())
def test_equal_scores_go_to_the_smaller_count_and_nan_never_wins(tree, data):
    values = st.sampled_from([1.0, 0.0, -0.0, math.nan, -math.inf, math.inf])
    counts = data.draw(st.permutations(range(1, tree.n_assets + 1)))
    scores = {k: data.draw(values) for k in counts}
    expected, best = 1, -math.inf
    for k in sorted(cuts_by_scipy(tree.linkage_matrix)):
        if scores[k] > best:
            expected, best = k, scores[k]
    assert ac.valid_k_clusters(tree, scores) == expected
    rule = Listed(pairs=tuple(scores.items()))
    assert ac.optimal_number_clusters(rule, tree, 1 - np.eye(tree.n_assets)) == expected


@pytest.mark.parametrize(
    ("stated", "max_k", "expected"),
    [(3, None, 4), (5, None, 4), (6, None, 4), (7, None, 8), (5, 5, 4), (100, None, 8)],
)
def test_a_stated_count_is_replaced_with_a_warning(stated, max_k, expected):
    onc = ac.OptimalNumberClusters(alg=stated, max_k=max_k)
    with pytest.warns(ac.AssetClustersWarning, match=f"k={stated}.*k={expected}") as caught:
        assert ac.optimal_number_clusters(onc, balanced(64)) == expected
    assert caught[0].filename == __file__


@given(st.lists(st.integers(1, 6), min_size=48, max_size=48), st.integers(1, 9), st.integers(1, 9))
def test_stated_count_goes_to_the_nearest_valid_cut(heights, stated, max_k):
    heights = np.cumsum(np.array(heights) > 4) + 1
    tree = ac.Dendrogram(linkage_from([(0, 1), *((49 + i, i + 2) for i in range(47))], heights))
    ceiling = min(7, max_k)
    k = min(stated, ceiling)
    valid = [c for c in range(1, ceiling + 1) if c == 1 or heights[49 - c] != heights[48 - c]]
    low, up = max(c for c in valid if c <= k), min((c for c in valid if c >= k), default=math.inf)
    is_up = up - k < k - low or (up - k == k - low and ceiling - up > low - 1)
    with warnings.catch_warnings(record=True, action="always") as caught:
        chosen = ac.optimal_number_clusters(ac.OptimalNumberClusters(alg=stated, max_k=max_k), tree)
    assert chosen == (up if is_up else low)
    assert len(caught) == (chosen != stated)


@pytest.mark.filterwarnings("ignore::asset_clusters.core.errors.AssetClustersWarning")
@pytest.mark.parametrize("rule", [*RULES, 3])
@given(
    distance=distance_matrices(),
    max_k=st.none() | st.integers(1, 5),
    linkage=st.sampled_from(["ward", "single", "average", "complete"]),
)
def test_every_rule_selects_a_cut_that_scipy_can_make(rule, distance, max_k, linkage):
    onc = ac.OptimalNumberClusters(alg=rule, max_k=max_k)
    estimator = ac.ClustersEstimator(alg=ac.HClustAlgorithm(linkage=linkage), onc=onc)
    result = ac.clusterise(estimator, ac.from_distance(distance, n_observations=120))
    cuts = cuts_by_scipy(result.linkage_matrix)
    assert result.k in cuts
    assert len(set(zip(result.labels, cuts[result.k], strict=True))) == result.k
    assert result.k <= (max_k or len(distance))
    if rule in ("second_order_difference", "silhouette", 3):
        assert result.k <= math.isqrt(len(distance))


def test_a_users_ranking_decides_among_valid_cuts():
    def count(ranking):
        class Ranked(ac.AbstractOptimalNumberClustersEstimator):
            def rank(self, scores):
                return ranking

        onc = Ranked(alg=Listed(pairs=((2, 9.0), (3, 1.0), (4, 1.0))))
        return ac.optimal_number_clusters(onc, balanced(8), 1 - np.eye(8))

    assert count([3, 4, 2]) == 4
    with pytest.raises(ac.PluginError, match="ranked k=8, which has no score"):
        count([8])


@pytest.mark.parametrize(
    ("base", "inner", "cause"),
    [
        (ac.AbstractHierarchicalClusteringAlgorithm, ac.KMeansAlgorithm(), "not a Dendrogram"),
        (ac.AbstractNonHierarchicalClusteringAlgorithm, ac.HClustAlgorithm(), "returned a tree"),
    ],
)
def test_an_algorithm_gives_what_its_base_promises(base, inner, cause):
    methods = {"partitions": lambda self, distance: inner.partitions(distance)}
    distance = squareform(pdist(np.arange(9.0)[:, None] ** 2))
    with pytest.raises(ac.PluginError, match=cause):
        ac.optimal_number_clusters(2, type("Wrong", (base,), methods)(), distance)
    direct = type("Direct", (ac.AbstractClustersAlgorithm,), methods)()
    found = ac.optimal_number_clusters(2, direct, distance)
    assert found == ac.optimal_number_clusters(2, inner, distance)


def test_a_rule_that_scores_no_valid_cut_says_so():
    with pytest.warns(ac.AssetClustersWarning, match="one cluster"):
        assert fit(1 - np.eye(9), "silhouette").k == 1


@pytest.mark.parametrize("rule", ["second_order_difference", "silhouette"])
def test_equal_blocks_get_finite_scores(rule):
    result = fit(np.sqrt((1 - block_correlation([6, 6, 2, 1, 1])) / 2), rule)
    assert list(result.scores) == [2, 3, 4]
    assert np.isfinite(list(result.scores.values())).all()


@pytest.mark.parametrize(
    ("scores", "cause"),
    [([1.0], "not a mapping"), ({9: 1.0}, "out of range"), ({2: "a"}, "number")],
)
def test_a_faulty_rule_is_named(scores, cause):
    @attrs.frozen
    class Faulty(ac.AbstractOptimalNumberClustersAlgorithm):
        def scores(self, candidates):
            return scores

    with pytest.raises(ac.PluginError, match=f"Faulty.*{cause}"):
        fit(1 - np.eye(9), Faulty())


@pytest.mark.parametrize("options", [{"max_k": 0}, {"alg": 0}, {"alg": 2.5}, {"alg": True}])
def test_bad_counts(options):
    with pytest.raises(ac.InputError, match="whole number of at least 1"):
        ac.OptimalNumberClusters(**options)


def test_an_impossible_count_names_the_duplicates(sp500):
    returns = sp500[["AAPL", "KO", "XOM"]].assign(apple=sp500["AAPL"], coke=sp500["KO"])
    with pytest.raises(ac.InputError, match="assets, 3, .*: 'AAPL', 'apple'; 'KO', 'coke'. Ask"):
        ac.find_clusters(returns, k=4)


def test_a_stated_count_replaces_the_rule_of_a_users_ranking(planted):
    class Fewest(ac.AbstractOptimalNumberClustersEstimator):
        def rank(self, scores):
            return sorted(scores)

    estimator = ac.ClustersEstimator(onc=Fewest())
    assert ac.clusterise(estimator, planted.returns).k == 2
    assert ac.clusterise(estimator.with_count(k=5), planted.returns).k == 5
