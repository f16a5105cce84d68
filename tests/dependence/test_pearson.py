import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.covariance import OAS, GraphicalLasso, LedoitWolf

import asset_clusters as ac
from asset_clusters.data.gate import check_data
from asset_clusters.runtime import gram
from tests.dependence.markets import tied_returns, with_gaps


def test_reference_correlations(sp500):
    rho = ac.ProcessedCovariance().cor(sp500)
    expected = [0.7309937996487316, 0.8208633322850427, 0.8984810108033087]
    assert_allclose([rho[0, 1], rho[0, 12], rho[2, 8]], expected, rtol=1e-12)


def test_covariance_matches_numpy_for_each_kind_of_weights():
    returns, weights = tied_returns(), np.arange(120) % 4
    for w, options in (
        (None, {}),
        (ac.ObsWeights(weights), {"aweights": weights}),
        (ac.ObsWeights(weights, "frequency"), {"fweights": weights}),
    ):
        assert_allclose(ac.Covariance(w=w).cov(returns), np.cov(returns.T, **options))
    sampled = ac.Covariance(w=ac.ObsWeights(weights, "probability")).cov(returns)
    assert_allclose(sampled, np.cov(returns.T, aweights=weights, ddof=0) * 90 / 89)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (ac.ObsWeights(np.ones(120), "plain"), "no bias correction"),
        (ac.ObsWeights.exponential(120, 0.01), "amount to 1 obs"),
        (ac.ObsWeights(np.full(120, 1 / 120), "frequency"), "count repeats"),
    ],
)
def test_unusable_weights(weights, message):
    with pytest.raises(ac.InputError, match=message):
        ac.Covariance(w=weights).cor(tied_returns())


def test_an_asset_with_no_weighted_rows_is_named():
    returns = tied_returns(n_rows=2000)
    returns[500:, 3] = np.nan
    with pytest.raises(ac.InputError, match="rows that have weight: asset 3"):
        ac.Covariance(w=ac.ObsWeights.exponential(2000, 2)).cor(returns)


def test_semi_moment():
    returns = tied_returns()
    shortfalls = np.minimum(returns - returns.mean(axis=0), 0)
    assert_allclose(ac.Covariance(alg="semi").cov(returns), shortfalls.T @ shortfalls / 119)


def test_semi_moment_with_gaps_falls_short_of_each_assets_own_mean():
    returns = with_gaps(tied_returns())
    shortfalls = np.minimum(returns - np.nanmean(returns, axis=0), 0)[:, [0, 6]]
    x, y = shortfalls[~np.isnan(shortfalls).any(axis=1)].T
    assert ac.Covariance(alg="semi").cor(returns)[0, 6] == pytest.approx(
        x @ y / np.sqrt((x @ x) * (y @ y))
    )


def test_means_with_weights_of_their_own():
    returns, weights = tied_returns(), np.arange(1, 121)
    me = ac.SimpleExpectedReturns(w=weights)
    deviations = returns - np.average(returns, axis=0, weights=weights)
    assert_allclose(ac.Covariance(me=me).cov(returns), deviations.T @ deviations / 119)
    assert_allclose(ac.Covariance(me=me, w=np.ones(120)).cov(returns), np.cov(returns.T))
    gappy = np.ma.masked_invalid(with_gaps(returns))
    assert_allclose(me.mean(gappy.data), np.ma.average(gappy, axis=0, weights=weights))


@pytest.mark.parametrize("share", [0.05, 0.5])
def test_gaps_match_pandas_across_tiles(share):
    returns = with_gaps(tied_returns(sizes=(150, 130), n_rows=300), share=share)
    assert_allclose(ac.Covariance().cor(returns), pd.DataFrame(returns).corr(), atol=1e-12)


def test_an_outlier_outside_the_shared_rows_costs_no_digits():
    returns = tied_returns()
    returns[:2, 0], returns[:2, 1] = [1e6, -1e6], np.nan
    assert ac.Covariance().cor(returns)[0, 1] == pytest.approx(
        np.corrcoef(returns[2:, :2].T)[0, 1], abs=1e-12
    )


def test_shared_rows_of_almost_no_weight_are_measured_on_their_own_scale():
    returns, weights = tied_returns(n_rows=9000), ac.ObsWeights.exponential(9000, 40)
    returns[4000:, 0] = np.nan
    (xx, xy), (_, yy) = np.cov(returns[:4000, :2].T, aweights=weights.values[:4000])
    assert ac.Covariance(w=weights).cor(returns)[0, 1] == pytest.approx(xy / np.sqrt(xx * yy))


def test_a_gram_matrix_made_in_blocks(monkeypatch):
    monkeypatch.setattr(gram, "_BLOCK_FLOPS", 1)
    columns = np.random.default_rng(0).normal(size=(30, 600))
    product = gram.gram(columns)
    assert np.array_equal(product, product.T)
    assert_allclose(product, columns.T @ columns, atol=1e-12)


@pytest.mark.parametrize(
    ("ce", "model"),
    [("ledoit_wolf", LedoitWolf()), ("oas", OAS()), (GraphicalLasso(0.2), GraphicalLasso(0.2))],
)
def test_scikit_learn_estimators_are_cloned_and_fitted(ce, model):
    returns, general = 100 * tied_returns(), ac.GeneralCovariance(ce=ce)
    for estimator in (general, ac.Covariance(ce=general)):
        assert_allclose(estimator.cov(returns), model.fit(returns).covariance_)
    assert general.estimate(check_data(returns).panel).n_observations == 120
    assert not hasattr(ce, "covariance_")


def test_skfolio_estimators_fit_too(sp500):
    from skfolio.moments import EmpiricalCovariance

    assert_allclose(ac.GeneralCovariance(ce=EmpiricalCovariance()).cov(sp500), sp500.cov())


class Weighted:
    def fit(self, returns, sample_weight=None):
        self.covariance_ = np.cov(returns.T, aweights=sample_weight)


class Forgetful:
    def fit(self, returns):
        return self


def test_weights_reach_a_model_that_takes_them():
    returns, weights = tied_returns(), np.arange(120)
    ce = ac.factory(ac.GeneralCovariance(ce=Weighted()), weights)
    assert_allclose(ce.cov(returns), np.cov(returns.T, aweights=weights))


def test_what_a_wrapped_model_refuses():
    returns, wrapped = tied_returns(), ac.GeneralCovariance(ce=LedoitWolf())
    with pytest.raises(ac.InputError, match="Asset 5 has gaps, and LedoitWolf"):
        wrapped.cor(with_gaps(returns))
    with pytest.raises(ac.InputError, match="LedoitWolf cannot use observation weights"):
        ac.factory(wrapped, np.ones(120)).cor(returns)
    with pytest.raises(ac.InputError, match="SemiMoment"):
        ac.Covariance(ce=wrapped, alg="semi").cor(returns)
    with pytest.raises(ac.PluginError, match="Forgetful .* got NoneType"):
        ac.GeneralCovariance(ce=Forgetful()).cor(returns)
    for wrong in (LedoitWolf, 3):
        with pytest.raises(ac.InputError, match="an instance with a fit method"):
            ac.GeneralCovariance(ce=wrong)
    with pytest.raises(ac.InputError, match="'ledoit_wolf', 'oas'"):
        ac.GeneralCovariance(ce="ledoit")
