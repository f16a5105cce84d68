import numpy as np
import pytest
from hypothesis import find, given, settings, strategies as st
from scipy.cluster.hierarchy import is_monotonic, is_valid_linkage

import asset_clusters as ac
from asset_clusters import testing


def pairs(distance):
    return distance[np.triu_indices(len(distance), 1)]


@given(testing.distance_matrices())
def test_distances_come_from_a_true_correlation(distance):
    assert not distance.flags.writeable
    assert np.array_equal(distance, distance.T)
    assert not distance.diagonal().any()
    assert np.linalg.eigvalsh(1 - 2 * distance**2).min() > -1e-9


@given(st.booleans(), st.data())
def test_ties_are_as_asked(ties, data):
    distance = data.draw(testing.distance_matrices(min_assets=5, max_assets=8, ties=ties))
    assert 5 <= len(distance) <= 8
    assert (np.unique(pairs(distance)).size < pairs(distance).size) == ties


@given(testing.dendrograms(min_assets=3))
def test_scipy_accepts_the_dendrograms(tree):
    assert is_valid_linkage(tree.linkage_matrix)
    assert is_monotonic(tree.linkage_matrix)


def test_some_dendrograms_have_a_tied_cut():
    tree = find(testing.dendrograms(min_assets=3), lambda t: not t.admits(2), settings=settings())
    assert tree.heights[-1] == tree.heights[-2]


@given(testing.returns(min_assets=2, max_assets=6), st.data())
def test_returns_and_weights_are_usable_together(returns, data):
    weights = data.draw(testing.weights(len(returns)))
    assert 2 <= returns.shape[1] <= 6
    assert not ac.screen(returns)[1]
    assert np.count_nonzero(weights.values) >= 0.75 * len(returns)
    expected = np.average(returns, axis=0, weights=weights.values)
    np.testing.assert_allclose(ac.SimpleExpectedReturns(w=weights).mean(returns), expected)


def test_impossible_bounds_are_refused():
    with pytest.raises(ac.InputError, match="max_assets"):
        find(testing.returns(min_assets=5, max_assets=4), lambda _: True)
