import numpy as np
import pytest
from numpy.testing import assert_allclose

import asset_clusters as ac
from asset_clusters.data.gate import check_data
from asset_clusters.dependence.pairwise.fill import fill_unknown_pairs
from tests.dependence.markets import assert_correlation, tied_returns, without_overlap
from tests.support import block_correlation, blocks


@pytest.mark.parametrize("sizes", [(5, 4, 3), (20,) * 5, (6,) * 30])
def test_the_fill_recovers_an_exact_factor_model(sizes):
    truth = block_correlation(sizes, within=0.7, across=0.3)
    hidden = np.triu(np.random.default_rng(0).random(truth.shape) < 0.1, 1)
    matrix = np.where(hidden | hidden.T, np.nan, truth)
    size = len(truth)
    assert fill_unknown_pairs(matrix, range(size), np.ones(size), -1) == hidden.sum()
    assert_correlation(matrix)
    assert_allclose(matrix, truth, atol=0.02)


@pytest.mark.parametrize(("sizes", "n_rows"), [((10,) * 6, 1000), ((50,) * 10, 250)])
def test_the_fill_is_near_the_planted_truth(sizes, n_rows):
    market = ac.simulate_market(sizes, 10 * n_rows, group=1.0)
    early, late = np.flatnonzero(market.labels == 0)[:2]
    filled = ac.Covariance().cor(without_overlap(market.returns[:n_rows], early, late))
    assert filled[early, late] == pytest.approx(
        np.corrcoef(market.returns.T)[early, late], abs=0.06
    )


def test_groups_survive_when_a_third_of_all_pairs_are_unknown():
    market = ac.simulate_market((30,) * 5, 1000, group=1.0)
    returns = without_overlap(market.returns, slice(60), slice(60, 120))
    result = ac.clusterise(ac.ClustersEstimator(), returns)
    assert result.filled_pairs == 3600
    assert blocks(result.cut(5).labels) == blocks(market.labels)
    assert np.linalg.eigvalsh(result.S)[0] > -1e-9
    order = np.random.default_rng(0).permutation(150)
    moved = ac.ProcessedCovariance().cor(returns[:, order])
    assert_allclose(moved, result.S[np.ix_(order, order)], atol=1e-9)


@pytest.mark.parametrize(("n_shared", "n_filled"), [(19, 1), (20, 0)])
def test_a_pair_needs_twenty_shared_rows(n_shared, n_filled):
    returns = tied_returns()
    returns[50 + n_shared :, 0] = returns[:50, 1] = np.nan
    for ce in (ac.Covariance(), ac.SpearmanCovariance()):
        assert ce.estimate(check_data(returns).panel).filled_pairs == n_filled


def test_periods_that_nothing_links_are_refused():
    with pytest.raises(ac.InputError, match="Assets 0 and 3 share too few rows"):
        ac.Covariance().cor(without_overlap(tied_returns(), slice(3), slice(3, 7)))
