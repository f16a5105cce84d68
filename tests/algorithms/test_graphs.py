from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.sparse import csgraph
from scipy.spatial.distance import pdist, squareform

import asset_clusters as ac
from asset_clusters.algorithms.bubbles import grow_bubbles
from asset_clusters.algorithms.dbht_groups import path_lengths
from asset_clusters.algorithms.graphs import as_graph, minimum_spanning_tree, tmfg
from asset_clusters.core.arrays import read_only

SEEDS = st.integers(0, 10**6)


def cloud(size, seed):
    return squareform(pdist(np.random.default_rng(seed).normal(size=(size, 3))))


def links(graph):
    pairs = graph.tocoo()
    return {frozenset(pair) for pair in zip(pairs.row, pairs.col, strict=True)}


def greedy_tmfg(similarity):
    strengths = np.where(similarity > similarity.mean(), similarity, 0).sum(axis=1)
    ranked = np.argsort(-strengths, kind="stable").tolist()
    faces, outside = set(combinations(ranked[:4], 3)), set(ranked[4:])
    while outside:
        moves = ((asset, face) for asset in outside for face in faces)
        asset, face = max(moves, key=lambda move: similarity[move[0], list(move[1])].sum())
        outside.remove(asset)
        faces = faces - {face} | {(*pair, asset) for pair in combinations(face, 2)}
    return {frozenset(pair) for face in faces for pair in combinations(face, 2)}


@given(st.integers(1, 40), SEEDS)
def test_spanning_tree_equals_scipys(size, seed):
    distance = cloud(size, seed)
    expected = csgraph.minimum_spanning_tree(distance).toarray()
    assert np.array_equal(minimum_spanning_tree(distance).toarray(), expected + expected.T)


def test_a_link_between_duplicates_is_kept():
    graph = minimum_spanning_tree([[0, 0, 1], [0, 0, 1], [1, 1, 0]])
    assert frozenset([0, 1]) in links(graph)
    assert csgraph.connected_components(graph)[0] == 1


@given(st.integers(4, 24), SEEDS)
def test_tmfg_makes_the_best_move_each_time(size, seed):
    similarity = 1 - cloud(size, seed)
    graph = tmfg(similarity)
    assert links(graph) == greedy_tmfg(similarity)
    assert np.array_equal(graph.toarray(), similarity * (graph.toarray() != 0))


@pytest.mark.parametrize(("size", "n_links"), [(1, 0), (2, 1), (3, 3), (4, 6), (30, 84)])
@pytest.mark.parametrize("level", [0.0, 1.0, 1e308, -1e308])
def test_tmfg_of_equal_similarities(size, n_links, level):
    graph = tmfg(np.full((size, size), level))
    assert len(links(graph)) == n_links
    assert csgraph.connected_components(graph)[0] == 1


def test_tmfg_refuses_an_asymmetric_matrix():
    with pytest.raises(ac.InputError, match="0 and 1 is 0.5 one way"):
        tmfg([[1, 0.5], [0.2, 1]])


@given(st.integers(4, 40), SEEDS)
def test_path_lengths_equal_dijkstras(size, seed):
    # Lengths unrelated to the graph, and far from a metric, make detours common.
    distance, bubbles = cloud(size, seed + 1) ** 4, grow_bubbles(read_only(-cloud(size, seed)))
    expected = csgraph.dijkstra(as_graph(bubbles.edges, distance[*bubbles.edges], size))
    expected = expected[np.ix_(bubbles.assets, bubbles.assets)]
    np.testing.assert_allclose(path_lengths(bubbles, distance), expected, rtol=1e-12)
