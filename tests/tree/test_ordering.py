import itertools

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

import asset_clusters as ac
from asset_clusters.testing import distance_matrices
from tests.support import clades


def length(order, distance):
    return distance[order[:-1], order[1:]].sum()


def fold(tree, join):
    values = [[[leaf]] for leaf in range(tree.n_assets)]
    for left, right, *_ in tree.merges.astype(int):
        pairs = itertools.product(values[left], values[right])
        values.append(join([path for a, b in pairs for path in (a + b, b + a)]))
    return values[-1]


def points(n, seed):
    return squareform(pdist(np.random.default_rng(seed).normal(size=(n, 5))))


@given(distance_matrices(max_assets=10), st.sampled_from(["ward", "single", "centroid"]))
def test_optimal_order_equals_brute_force(distance, linkage):
    tree = ac.HClustAlgorithm(linkage=linkage).partitions(distance)
    orders, ours = fold(tree, list), tree.ordered(distance).order.tolist()
    assert ours in orders
    assert length(ours, distance) == pytest.approx(min(length(o, distance) for o in orders))


@pytest.mark.parametrize("linkage", ["ward", "average", "single"])
@pytest.mark.parametrize("shift", [0, -2])
def test_pruning_keeps_the_optimum_of_larger_trees(linkage, shift):
    tree = ac.HClustAlgorithm(linkage=linkage).partitions(points(150, seed=1))
    distance = points(150, seed=1) + shift
    tables = [([leaf], np.zeros((1, 1))) for leaf in range(150)]
    for left, right, *_ in tree.merges.astype(int):
        (a, cost_a), (b, cost_b) = tables[left], tables[right]
        across = (cost_a[:, :, None] + distance[np.ix_(a, b)]).min(axis=1)
        through = (across[:, :, None] + cost_b).min(axis=1)
        never_a, never_b = np.full_like(cost_a, np.inf), np.full_like(cost_b, np.inf)
        tables.append((a + b, np.block([[never_a, through], [through.T, never_b]])))
    assert length(tree.ordered(distance).order, distance) == pytest.approx(tables[-1][1].min())


@pytest.mark.parametrize("seed", range(5))
def test_greedy_order_joins_the_nearest_ends(seed):
    distance = points(30, seed)
    tree = ac.HClustAlgorithm().partitions(distance)

    def keep_shortest(paths):
        best = min(paths, key=lambda path: length(path, distance))
        return [best, best[::-1]]

    assert tree.ordered(distance, "greedy").order.tolist() in fold(tree, keep_shortest)


def test_r_order_is_scipys_default():
    distance = points(40, seed=2)
    expected = hierarchy.linkage(squareform(distance), "ward")
    mirrored = ac.Dendrogram(expected[:, [1, 0, 2, 3]])
    assert np.array_equal(mirrored.ordered(distance, "r").linkage_matrix, expected)


@pytest.mark.parametrize("branchorder", ["optimal", "greedy", "r"])
def test_the_linkage_matrix_reads_in_branch_order(planted, branchorder):
    result = ac.clusterise(ac.ClustersEstimator(), planted.returns, branchorder=branchorder)
    assert hierarchy.leaves_list(result.linkage_matrix).tolist() == result.order.tolist()
    assert clades(result.linkage_matrix) == clades(result.res.merges)


def test_labels_do_not_wait_for_the_order(planted, monkeypatch):
    monkeypatch.setattr("asset_clusters.tree.ordering.optimal_order", None)
    result = ac.find_clusters(planted.returns)
    assert result.cut(4).labels.max() == 3
    with pytest.raises(TypeError):
        _ = result.order


@pytest.mark.parametrize("branchorder", ["optimal", "greedy"])
def test_a_chain_deeper_than_the_stack(branchorder):
    spots = np.random.default_rng(0).permutation(np.linspace(1, 2, 3000).cumsum())
    estimator = ac.ClustersEstimator(alg=ac.HClustAlgorithm(linkage="single"))
    ready = ac.from_distance(np.abs(spots[:, None] - spots))
    order = ac.clusterise(estimator, ready, branchorder=branchorder).order
    assert order.tolist() == spots.argsort().tolist()
