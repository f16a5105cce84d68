import numpy as np
import pytest
from asset_clusters_quadrant import QuadrantCovariance

import asset_clusters as ac
from asset_clusters import io

RETURNS = ac.simulate_market((3, 3), 200).returns


def test_it_estimates_a_normal_covariance():
    covariance = np.array([[4, 1.2, -0.6], [1.2, 1, 0], [-0.6, 0, 1]]) * 1e-4
    returns = np.random.default_rng(0).multivariate_normal(np.zeros(3), covariance, 100_000)
    np.testing.assert_allclose(QuadrantCovariance().cov(returns), covariance, atol=4e-6)


def test_the_size_of_an_outlier_is_ignored():
    wild = RETURNS.copy()
    wild[wild.argmax(axis=0), range(6)] = 0.9
    correlation = QuadrantCovariance().cor(wild)
    assert np.array_equal(correlation, QuadrantCovariance().cor(RETURNS))
    assert np.array_equal(correlation, correlation.T)
    assert (correlation.diagonal() == 1).all()


def test_factory_delivers_weights_that_act_as_repeats():
    repeats = np.arange(200) % 4
    plain = ac.ClustersEstimator(ce="quadrant")
    weighted = ac.factory(plain, ac.ObsWeights(repeats, "frequency"))
    expected = ac.clusterise(plain, RETURNS.repeat(repeats, axis=0))
    np.testing.assert_allclose(ac.clusterise(weighted, RETURNS).S, expected.S, atol=1e-12)
    assert io.from_toml(io.to_toml(weighted)) == weighted != plain


def test_unusable_assets_are_named():
    returns = RETURNS.copy()
    returns[:100, 4] = 0.001
    with pytest.raises(ac.InputError, match="Asset 4 is constant"):
        QuadrantCovariance(w=ac.ObsWeights(np.arange(200) < 100)).cor(returns)
    returns[7, 2] = np.nan
    with pytest.raises(ac.InputError, match="asset 2 has some"):
        QuadrantCovariance().cor(returns)
