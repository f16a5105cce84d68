import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from asset_clusters.data.tables import as_panel
from asset_clusters.estimators.group_means import group_means, less_group_means

# The kernels take four rows at a time, so each remainder is tried, and a table of several blocks.
SHAPES = [(1, 5), (2, 5), (3, 5), (4, 5), (9, 37), (1003, 500)]


def with_gaps_and_zeros(shape):
    rng = np.random.default_rng(shape)
    return np.where(rng.random(shape) < 0.2, np.nan, rng.normal(size=shape).round(1))


@pytest.mark.parametrize("shape", SHAPES)
def test_the_summary_matches_pandas(shape):
    frame = pd.DataFrame(with_gaps_and_zeros(shape))
    summary = as_panel(frame).summary
    assert_array_equal(summary.n_values, frame.count())
    assert_array_equal(summary.n_zeros, (frame == 0).sum())
    assert_array_equal(summary.low, frame.min().fillna(np.inf))
    assert_array_equal(summary.high, frame.max().fillna(-np.inf))
    assert_allclose(summary.mean, frame.mean().fillna(0), atol=1e-14)


@pytest.mark.parametrize("shape", SHAPES)
def test_group_means_match_pandas(shape):
    values, labels = with_gaps_and_zeros(shape), np.arange(shape[1]) % 4 - 1
    means = pd.DataFrame(values.T).groupby(labels).mean().T.to_numpy()
    assert_allclose(group_means(values, labels, 3), means[:, 1:], atol=1e-14)
    expected = np.where(labels < 0, np.nan, values - means[:, labels + 1])
    assert_allclose(less_group_means(values, labels, 3), expected, atol=1e-14)
