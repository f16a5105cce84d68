"""Our covariance estimators in the slots of scikit-learn and skfolio."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal
from skfolio.distance import CovarianceDistance
from skfolio.model_selection import online_predict
from skfolio.moments import DetoneCovariance, EquilibriumMu, EWMu
from skfolio.optimization import MeanRisk
from skfolio.prior import EmpiricalPrior
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

import asset_clusters as ac
from asset_clusters.adapters import skfolio, sklearn

either = pytest.mark.parametrize("adapter", [sklearn.Covariance, skfolio.Covariance])


@either
def test_it_gives_the_estimators_matrix_and_scores_by_likelihood(adapter, returns):
    fitted = adapter().fit(returns)
    assert_allclose(fitted.covariance_, ac.ClusteredCovariance().cov(returns))
    normal = multivariate_normal(returns.mean(), fitted.covariance_)
    assert fitted.score(returns) == pytest.approx(normal.logpdf(returns).mean())
    deviations = (returns - returns.mean()).to_numpy()
    distances = (deviations * np.linalg.solve(fitted.covariance_, deviations.T).T).sum(axis=1)
    assert_allclose(fitted.mahalanobis(returns), distances)


@either
def test_weights_follow_their_dates(adapter, returns):
    weights = ac.ObsWeights.exponential(len(returns), 50)
    fitted = adapter("pearson").fit(returns[::-1], sample_weight=weights)
    assert_allclose(fitted.covariance_, np.cov(returns.T, aweights=weights.values))
    assert_allclose(fitted.location_, np.average(returns, axis=0, weights=weights.values))


@either
def test_a_search_reaches_nested_parameters(adapter, returns):
    search = GridSearchCV(adapter(), {"ce__half_life": [5, None]}, cv=2).fit(returns)
    assert search.best_estimator_.ce.half_life == search.best_params_["ce__half_life"]
    assert len(set(search.cv_results_["mean_test_score"])) == 2


@either
def test_faults_name_the_asset(adapter, returns):
    with pytest.raises(ac.InputError, match="'Ww' is constant"):
        adapter().fit(returns.assign(Ww=0.0))
    with pytest.raises(ac.InputError, match=r"'Ww'.*infinite"):
        adapter().fit(returns.assign(Ww=np.inf))


def test_the_precision_follows_a_new_fit(returns):
    adapter = sklearn.Covariance()
    for rows in (returns[:100], returns[100:]):
        assert_allclose(adapter.fit(rows).precision_ @ adapter.covariance_, np.eye(18), atol=1e-9)


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_own_checks_pass():
    results = check_estimator(sklearn.Covariance(), on_fail=None)
    failed = {
        r["check_name"]: str(r["exception"])[:300] for r in results if r["status"] == "failed"
    }
    assert failed == {}


def test_discriminant_analysis_takes_it(returns):
    is_up = np.arange(len(returns)) % 2 == 1
    shifted = returns.assign(Qq=returns["Qq"] + 4 * returns["Qq"].std() * is_up)
    model = LinearDiscriminantAnalysis(solver="lsqr", covariance_estimator=sklearn.Covariance())
    assert model.fit(shifted, is_up).score(shifted, is_up) > 0.98


def test_skfolios_optimiser_finds_the_closed_form(returns):
    prior = EmpiricalPrior(covariance_estimator=skfolio.Covariance())
    model = MeanRisk(prior_estimator=prior, min_weights=-1).fit(returns)
    expected = np.linalg.solve(ac.ClusteredCovariance().cov(returns), np.ones(18))
    assert_allclose(model.weights_, expected / expected.sum(), atol=1e-3)


@pytest.mark.parametrize("outer", [CovarianceDistance, DetoneCovariance, EquilibriumMu])
def test_skfolios_other_slots_take_it(outer, returns):
    fitted = outer(covariance_estimator=skfolio.Covariance()).fit(returns)
    expected = ac.ClusteredCovariance().cov(returns)
    assert_allclose(fitted.covariance_estimator_.covariance_, expected)


def test_an_asset_with_too_few_rows_cannot_be_held(returns):
    returns.iloc[:-5, 0] = np.nan
    fitted = skfolio.Covariance().fit(returns)
    assert np.isnan([*fitted.covariance_[0], fitted.location_[0]]).all()
    assert_allclose(fitted.covariance_[1:, 1:], ac.ClusteredCovariance().cov(returns.iloc[:, 1:]))


def test_rows_may_come_in_parts(returns):
    adapter = skfolio.Covariance(window_size=150)
    assert np.isnan(adapter.partial_fit(returns[:1]).covariance_).all()
    adapter.partial_fit(returns[1:399]).partial_fit(returns[399:])
    assert_allclose(adapter.covariance_, ac.ClusteredCovariance().cov(returns[-150:]))
    with pytest.raises(ac.InputError, match="2 times"):
        adapter.partial_fit(returns[399:])
    with pytest.raises(ac.InputError, match="same order"):
        adapter.partial_fit(returns.iloc[:, ::-1])


def test_skfolios_online_route_sees_no_later_row(returns):
    prior = EmpiricalPrior(EWMu(), skfolio.Covariance(window_size=100))
    model = MeanRisk(prior_estimator=prior, min_weights=-1)
    last = online_predict(model, returns, warmup_size=200, test_size=100).portfolios[-1]
    expected = np.linalg.solve(ac.ClusteredCovariance().cov(returns[200:300]), np.ones(18))
    assert_allclose(last.weights, expected / expected.sum(), atol=1e-3)
