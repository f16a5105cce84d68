import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

import asset_clusters as ac
from asset_clusters.testing import dendrograms
from tests.support import blocks, clades, linkage_from

METHODS = ["single", "complete", "average", "weighted", "centroid", "median", "ward"]
DISTANCES = pdist(np.random.default_rng(0).normal(size=(40, 4)))


@pytest.mark.parametrize("method", METHODS)
def test_linkages_match_scipy_and_cut_exactly(method):
    tree = ac.HClustAlgorithm(linkage=method).partitions(squareform(DISTANCES))
    expected = hierarchy.linkage(DISTANCES, method)
    assert clades(tree.linkage_matrix) == pytest.approx(clades(expected))
    members = {leaf: frozenset([leaf]) for leaf in range(40)}
    for row, (left, right, *_) in enumerate(expected):
        members[40 + row] = members.pop(left) | members.pop(right)
        assert blocks(tree.labels(39 - row)) == set(members.values())


def test_presquared_ward_is_ward_on_the_roots():
    tree = ac.HClustAlgorithm(linkage="ward_presquared").partitions(squareform(DISTANCES**2))
    expected = {clade: h**2 for clade, h in clades(hierarchy.linkage(DISTANCES, "ward")).items()}
    assert clades(tree.linkage_matrix) == pytest.approx(expected)


@given(dendrograms())
def test_nodes(tree):
    root, nodes = ac.to_tree(tree)
    assert [node.id for node in nodes] == list(range(2 * tree.n_assets - 1))
    assert all(node.level == len(ac.pre_order(node)) for node in nodes)
    assert [ac.is_leaf(node) for node in nodes] == [n.id < tree.n_assets for n in nodes]
    assert sorted(ac.pre_order(root)) == list(range(tree.n_assets))
    assert ac.pre_order(root) == tree.order.tolist()


@given(dendrograms())
def test_each_cut_has_k_clusters_and_refines_the_one_before(tree):
    for k in range(2, tree.n_assets + 1):
        labels, coarser = tree.labels(k), blocks(tree.labels(k - 1))
        assert list(dict.fromkeys(labels.tolist())) == list(range(k))
        assert all(any(block <= parent for parent in coarser) for block in blocks(labels))


def test_a_node_counts_its_childrens_leaves():
    node = ac.ClusterNode(2, ac.ClusterNode(0), ac.ClusterNode(1, level=3), 0.5, level=99)
    assert (node.level, ac.get_node_property(ac.PreorderTreeByID(), node)) == (4, 2)
    assert node != ac.ClusterNode(2, node.right, node.left, 0.5)
    with pytest.raises(ac.InputError, match="one child"):
        ac.ClusterNode(1, ac.ClusterNode(0))


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        ([[0, 1, 1]], "shape"),
        ([[0, 0, 1, 2]], "merged already"),
        ([[0, 3, 1, 2], [1, 2, 2, 3]], "earlier merge"),
        ([[0, 0.5, 1, 2]], "not a leaf"),
        ([[0, 1, np.nan, 2]], "height"),
        ([[0, 1, 1, 3]], "size"),
        ("tree", "numbers"),
    ],
)
def test_malformed_linkage_matrices(matrix, cause):
    with pytest.raises(ac.InputError, match=cause):
        ac.Dendrogram(matrix)


def test_a_chain_of_20000_leaves_needs_no_recursion():
    n = 20_000
    tree = ac.Dendrogram(
        linkage_from([(0, 1), *((n + i, i + 2) for i in range(n - 2))], range(1, n))
    )
    root, _ = ac.to_tree(tree)
    assert ac.pre_order(root) == tree.order.tolist() == list(range(n))
    assert np.bincount(tree.labels(3)).tolist() == [n - 2, 1, 1]
    for value in (root, tree):
        clone = pickle.loads(pickle.dumps(value))
        assert value == clone == copy.deepcopy(value)
        assert hash(value) == hash(clone)
        assert len(repr(value)) < 200
