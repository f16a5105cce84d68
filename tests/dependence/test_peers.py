"""Every measure and cleaning step against a peer, with a market factor and on real returns."""

import importlib

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score

import asset_clusters as ac


def grouped_market(n_rows, n_assets, n_groups, *, market=1.0, group=0.3, seed=0):
    rng, labels = np.random.default_rng(seed), np.arange(n_assets) % n_groups
    factors = market * rng.standard_normal((n_rows, 1))
    factors = factors + group * rng.standard_normal((n_rows, n_groups))[:, labels]
    return 0.001 + 0.01 * (factors + rng.standard_normal((n_rows, n_assets))), labels


def cleaned(ce="pearson", **steps):
    return ac.ProcessedCovariance(ce=ce, mp=ac.MatrixProcessing(**steps))


def as_correlation(covariance):
    covariance = np.asarray(covariance)
    return covariance / np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))


def peer(module):
    return importlib.import_module(module)


@pytest.fixture(scope="module", params=["market factor", "daily", "monthly"])
def returns(request):
    if request.param == "market factor":
        return grouped_market(300, 8, 2, group=0.5)[0]
    prices = peer("skfolio.datasets").load_sp500_dataset().iloc[:, :8]
    if request.param == "monthly":
        return prices.resample("ME").last().pct_change().to_numpy()[-120:]
    return prices.pct_change().to_numpy()[-300:]


@pytest.mark.parametrize("method", ["pearson", "spearman", "kendall"])
def test_correlations_match_pandas(returns, method):
    assert_allclose(cleaned(method).cor(returns), pd.DataFrame(returns).corr(method), atol=1e-12)


@pytest.mark.parametrize("variant", [1, 2])
def test_gerber_matches_both_peers(returns, variant):
    ours = ac.GerberCovariance(variant=variant).cor(returns)
    model = peer("skfolio.moments").GerberCovariance(psd_variant=variant == 1, nearest=False)
    assert_allclose(ours, as_correlation(model.fit(returns).covariance_), atol=1e-12)
    # Riskfolio-Lib corrects the deviation for its degrees of freedom, and skfolio does not.
    threshold = 0.5 * np.sqrt(1 - 1 / len(returns))
    theirs = getattr(peer("riskfolio"), f"gerber_cov_stat{variant}")(returns, threshold)
    assert_allclose(ours, as_correlation(theirs), atol=1e-12)


def test_gerbers_first_variant_is_its_formula(returns):
    votes = np.sign(returns) * (np.abs(returns) >= 0.5 * returns.std(axis=0))
    expected = (votes.T @ votes) / (np.abs(votes).T @ np.abs(votes))
    assert_allclose(ac.GerberCovariance(variant=0, pdm=None).cor(returns), expected, atol=1e-12)


@pytest.mark.parametrize(("bins", "theirs"), [("freedman_diaconis", "FD"), ("scott", "SC")])
def test_the_variation_of_information_matches_riskfolio(returns, bins, theirs):
    ours = ac.cor_and_dist(ac.VariationInfoDistance(bins=bins), "pearson", returns)[1]
    assert_allclose(ours, peer("riskfolio").var_info_matrix(returns, theirs), atol=1e-8)


def test_the_other_measures_match_a_peer(returns):
    distances, riskfolio = peer("skfolio.distance"), peer("riskfolio")
    for ours, theirs in (
        (ac.DistanceCovariance(), distances.DistanceCorrelation().fit(returns).codependence_),
        (
            ac.MutualInfoCovariance(bins=8),
            distances.MutualInformation(n_bins=8).fit(returns).codependence_,
        ),
        (ac.LowerTailCovariance(), riskfolio.ltdi_matrix(returns)),
        (
            ac.Covariance(alg="semi"),
            as_correlation(riskfolio.covar_matrix(pd.DataFrame(returns), "semi")),
        ),
    ):
        assert_allclose(ours.cor(returns), theirs, atol=1e-8)


def test_detoning_matches_skfolio(returns):
    theirs = peer("skfolio.moments").DetoneCovariance(nearest=False).fit(returns).covariance_
    assert_allclose(cleaned(dt=ac.Detone()).cor(returns), as_correlation(theirs), atol=1e-12)


@pytest.mark.parametrize("market", [0, 1, 3])
@pytest.mark.parametrize("alg", ["shrunk", "fixed"])
def test_denoising_keeps_weak_groups_under_a_market_of_any_size(market, alg):
    returns, labels = grouped_market(1000, 200, 20, market=market, seed=5)
    estimator = ac.ClustersEstimator(ce=cleaned(dn=ac.Denoise(alg=alg)))
    assert adjusted_rand_score(labels, ac.clusterise(estimator, returns).cut(20).labels) > 0.9


@pytest.mark.parametrize(("n_rows", "n_groups"), [(1000, 1), (1000, 10), (150, 4)])
def test_denoising_keeps_one_mode_for_each_factor_as_skfolio_does(n_rows, n_groups):
    returns, _ = grouped_market(n_rows, 100, n_groups, group=0.7)
    spectral = cleaned(dn=ac.Denoise(alg="spectral")).cor(returns)
    assert np.linalg.matrix_rank(spectral, tol=1e-8) == n_groups
    theirs = peer("skfolio.moments").DenoiseCovariance(nearest=False).fit(returns).covariance_
    assert_allclose(cleaned(dn=ac.Denoise(alg="fixed")).cov(returns), theirs, atol=1e-12)


def test_denoising_still_flattens_noise_that_differs_from_asset_to_asset():
    rng = np.random.default_rng(0)
    own = rng.standard_normal((300, 150)) * np.geomspace(0.05, 2, 150)
    returns = 0.01 * (rng.standard_normal((300, 1)) + own)
    spectral = cleaned(dn=ac.Denoise(alg="spectral")).cor(returns)
    assert np.linalg.matrix_rank(spectral, tol=1e-8) < 75


@pytest.mark.parametrize(
    "ce",
    [
        ac.SpearmanCovariance(),
        ac.KendallCovariance(),
        cleaned("kendall"),
        cleaned(dn=ac.Denoise()),
        cleaned(dn=ac.Denoise(alg="fixed")),
    ],
    ids=["spearman", "kendall", "processed kendall", "shrunk", "fixed"],
)
def test_cov_gives_an_equal_weight_book_about_its_sample_volatility(returns, ce):
    volatility = np.sqrt(ce.cov(returns).mean())
    assert volatility == pytest.approx(returns.mean(axis=1).std(ddof=1), rel=0.1)


@pytest.mark.parametrize("ce", [ac.SpearmanCovariance(), ac.KendallCovariance()])
def test_rank_covariances_take_an_assets_jump_for_its_own_risk(ce):
    returns = grouped_market(400, 20, 2)[0]
    returns[np.arange(20) * 20, np.arange(20)] = -30 * returns.std()
    covariance, sample = ce.cov(returns), np.cov(returns.T)
    for book in (np.ones(20), np.repeat([1, 0], 10)):
        assert book @ covariance @ book == pytest.approx(book @ sample @ book, rel=0.1)


@pytest.mark.parametrize("ce", [ac.SpearmanCovariance(), ac.KendallCovariance()])
def test_rank_covariances_estimate_the_covariance_of_normal_returns(ce):
    truth = 1e-4 * np.array([[1, 1.2, -0.5], [1.2, 4, 0], [-0.5, 0, 1]])
    returns = np.random.default_rng(0).multivariate_normal(np.zeros(3), truth, 50_000)
    assert_allclose(ce.cov(returns), np.cov(returns.T), atol=1e-6)


@pytest.mark.parametrize(
    "ce", [ac.Covariance(), ac.SpearmanCovariance(), ac.KendallCovariance(), ac.GerberCovariance()]
)
def test_no_portfolio_has_a_negative_variance_despite_gaps(ce):
    returns = grouped_market(80, 60, 3)[0]
    returns[np.random.default_rng(1).random(returns.shape) < 0.3] = np.nan
    assert np.linalg.eigvalsh(ce.cov(returns))[0] > -1e-14


@pytest.mark.parametrize(
    "ce",
    [
        ac.DistanceCovariance(),
        ac.MutualInfoCovariance(),
        ac.LowerTailCovariance(),
        cleaned("lower_tail"),
        cleaned(dt=ac.Detone()),
        cleaned(dn=ac.Denoise(alg="spectral")),
    ],
)
def test_what_is_not_a_covariance_is_refused_with_advice_that_works(ce):
    returns = grouped_market(200, 6, 2)[0]
    with pytest.raises(ac.InputError, match=r"gives no covariance\. Call cor\(\)"):
        ce.cov(returns)
    assert ce.cor(returns).shape == (6, 6)


@pytest.mark.parametrize("variant", range(3))
def test_gerbers_covariance_gives_a_book_its_sample_risk(sp500, variant):
    covariance = ac.GerberCovariance(variant=variant).cov(sp500)
    assert np.sqrt(covariance.mean()) == pytest.approx(sp500.mean(axis=1).std(), rel=0.01)
    assert np.linalg.eigvalsh(covariance).min() > -1e-12
