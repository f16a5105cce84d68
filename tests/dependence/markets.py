"""Test data and checks that the dependence tests share."""

import numpy as np

import asset_clusters as ac


def tied_returns(seed=0, sizes=(3, 2, 2), n_rows=120):
    """Fat-tailed returns rounded so that they tie, with one asset turned into a hedge."""
    returns = ac.simulate_market(sizes, n_rows, tail=5, seed=seed).returns.round(3)
    returns[:, 1] *= -1
    return returns


def with_gaps(returns, seed=0, share=0.1):
    """Scattered gaps in all but the last four assets, of which two list late together."""
    gappy = returns.copy()
    scattered = gappy[:, :-4]
    scattered[np.random.default_rng(seed).random(scattered.shape) < share] = np.nan
    gappy[: len(gappy) // 3, -2:] = np.nan
    return gappy


def without_overlap(returns, early, late):
    """The `early` assets leave just before the `late` ones list."""
    gappy, middle = returns.copy(), len(returns) // 2
    gappy[middle:, early] = gappy[:middle, late] = np.nan
    return gappy


def assert_correlation(matrix, floor=-1):
    assert np.array_equal(matrix, matrix.T)
    assert (matrix.diagonal() == 1).all()
    assert floor <= matrix.min() <= matrix.max() <= 1


def assert_distance(matrix):
    assert np.array_equal(matrix, matrix.T)
    assert not matrix.diagonal().any()
    assert np.isfinite(matrix).all()
    assert not np.signbit(matrix).any()
