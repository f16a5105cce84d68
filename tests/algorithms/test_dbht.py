import pickle

import attrs
import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.cluster import hierarchy

import asset_clusters as ac
from asset_clusters.algorithms.similarities import AbstractSimilarity
from tests.support import blocks, clades, linkage_from

DBHT = ac.ClustersEstimator(alg="dbht")

# fmt: off
REFERENCE_TREES = [
    (
        ac.DBHT(),
        [0, 12, 6, 3, 2, 8, 4, 19, 23, 16, 1, 20, 22, 5, 26, 25, 27, 21, 24, 28, 13, 9, 18, 30,
         10, 7, 11, 14, 17, 32, 15, 34, 35, 33, 31, 36, 29, 37],
        [*(1 / np.arange(10, 0, -1)), *(1 / np.arange(8, 0, -1)), 2],
    ),
    (
        ac.DBHT(sim=ac.ExponentialSimilarity(), root="equal"),
        [0, 17, 1, 12, 3, 6, 13, 9, 18, 23, 2, 8, 7, 10, 4, 19, 27, 16, 14, 11, 25, 5, 29, 26,
         21, 20, 24, 15, 22, 30, 34, 32, 35, 33, 36, 31, 28, 37],
        1 / np.arange(19, 0, -1),
    ),
]
# fmt: on


@pytest.mark.parametrize(("alg", "children", "heights"), REFERENCE_TREES)
def test_reference_trees(sp500, alg, children, heights):
    expected = linkage_from(np.reshape(children, (-1, 2)), heights)
    result = ac.clusterise(ac.ClustersEstimator(alg=alg), sp500)
    assert clades(result.linkage_matrix).keys() == clades(expected).keys()
    assert result.res.heights == pytest.approx(sorted(heights))
    for k in range(1, 11):
        assert blocks(result.cut(k).labels) == blocks(ac.Dendrogram(expected).labels(k))


@pytest.mark.filterwarnings("ignore:The stated k")
@pytest.mark.parametrize(
    ("de", "rule", "max_k", "expected"),
    [
        (ac.Distance(), "second_order_difference", None, 4),
        (ac.Distance(), "second_order_difference", 1, 1),
        (ac.Distance(), "second_order_difference", 100, 4),
        (ac.Distance(), "silhouette", None, 2),
        (ac.Distance(), "silhouette", 1, 1),
        (ac.Distance(), "silhouette", 100, 2),
        (ac.Distance(), 10, None, 4),
        (ac.Distance(), 1, 5, 1),
        (ac.Distance(), 2, 5, 2),
        (ac.Distance(), 3, 2, 2),
        (ac.DistanceDistance(), 5, None, 4),
        (ac.DistanceDistance(), 2, None, 2),
    ],
)
def test_reference_counts(sp500, de, rule, max_k, expected):
    onc = ac.OptimalNumberClusters(alg=rule, max_k=max_k)
    assert ac.clusterise(attrs.evolve(DBHT, de=de, onc=onc), sp500).k == expected


def test_groups_graph_and_similarity_stay_with_the_result(sp500):
    result = pickle.loads(pickle.dumps(ac.clusterise(DBHT, sp500).cut(7)))
    assert result.res.groups.tolist() == [int(c) for c in "00000001011101110110"]
    assert result.res.graph.nnz == 2 * (3 * 20 - 6)
    assert np.array_equal(result.S, 1 - result.D**2)
    assert not any(result.res.admits(k) for k in range(3, 18, 2))


@pytest.mark.parametrize("sizes", [(5, 4), (9, 8, 7), (14, 10, 8, 6, 4)])
def test_everything_equals_riskfolios(sizes):
    from riskfolio.src.DBHT import DBHTs

    returns = ac.simulate_market(sizes, 120, seed=len(sizes)).returns
    result = ac.clusterise(attrs.evolve(DBHT, onc=1), returns)
    groups, graph, *_, tree = DBHTs(result.D.copy(), result.S.copy(), leaf_order=False)
    assert np.array_equal(result.res.graph.toarray(), graph)
    assert blocks(result.res.groups) == blocks(groups)
    assert clades(result.linkage_matrix).keys() == clades(tree).keys()
    assert result.res.heights == pytest.approx(np.sort(tree[:, 2]))


@given(st.integers(9, 60), st.integers(1, 60), st.sampled_from(["unique", "equal"]))
def test_any_tied_points_give_a_tree_that_holds_the_groups(size, n_places, root):
    points = np.random.default_rng([size, n_places]).integers(n_places, size=size)
    tree = ac.DBHT(root=root).partitions(np.abs(points[:, None] - points) / n_places)
    assert hierarchy.is_monotonic(tree.linkage_matrix)
    assert blocks(tree.labels(tree.groups.max() + 1)) == blocks(tree.groups)
    n_distinct = len(set(points))
    assert blocks(tree.labels(n_distinct)) == blocks(points)
    assert not any(tree.admits(k) for k in range(n_distinct + 1, size + 1))


def test_a_small_universe_is_refused(planted):
    with pytest.raises(ac.InputError, match="at least 9 assets; got 8"):
        ac.clusterise(DBHT, planted.returns[:, :8])


@pytest.mark.parametrize(
    ("sim", "expected"),
    [
        (ac.MaximumDistanceSimilarity(), 0.75),
        (ac.ExponentialSimilarity(), np.exp(-0.5)),
        (ac.GeneralExponentialSimilarity(coef=3, power=2), np.exp(-0.75)),
        (ac.ComplementSimilarity(), 0.5),
    ],
)
def test_similarity_formulas(sim, expected):
    distance = np.array([[0, 0.5], [0.5, 0]])
    np.testing.assert_allclose(sim.similarity(distance), [[1, expected], [expected, 1]])
    assert distance[0, 1] == 0.5


def test_faulty_similarities_are_named():
    @attrs.frozen(kw_only=True)
    class Negated(AbstractSimilarity):
        def similarity(self, distance):
            return -distance

    distance = 2 - 2 * np.eye(9)
    with pytest.raises(ac.PluginError, match="Negated"):
        ac.DBHT(sim=Negated()).partitions(distance)
    with pytest.raises(ac.InputError, match="at most 1; got 2"):
        ac.DBHT(sim="complement_similarity").partitions(distance)


def test_a_tree_checks_its_parts(planted):
    tree = ac.clusterise(DBHT, planted.returns).res
    with pytest.raises(ac.InputError, match="shapes"):
        attrs.evolve(tree, groups=[0, 1])
    with pytest.raises(ac.InputError, match="from 0 to 11"):
        attrs.evolve(tree, edges=tree.edges + 1)
