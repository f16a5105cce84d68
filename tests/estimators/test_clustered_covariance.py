"""`ClusteredCovariance` and its parts, against literal formulas and known covariances."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.spatial.distance import squareform
from scipy.stats import zscore
from sklearn.covariance import ledoit_wolf

import asset_clusters as ac
from asset_clusters.data.tables import as_panel
from asset_clusters.dependence.cleaning.shrinkage import shrink_eigenvalues
from asset_clusters.dependence.measures.recent_rows import (
    recent_loading_shifts,
    recent_variance_ratios,
)
from asset_clusters.dependence.pairwise.sample import Sample
from asset_clusters.estimators.clustered_covariance import _tree_model

CLUSTERED, TIMELESS = ac.ClusteredCovariance(), ac.ClusteredCovariance(half_life=None)


def factor_market(n_rows, n_assets, seed=0):
    """Normal returns with a market and groups of ten, and their true covariance."""
    rng = np.random.default_rng(seed)
    beta, groups = rng.uniform(0.4, 1.4, n_assets), np.arange(n_assets) // 10
    truth = np.outer(beta, beta) + 0.4 * (groups[:, None] == groups)
    truth = 1e-4 * (truth + np.diag(rng.uniform(0.5, 3, n_assets)))
    return rng.standard_normal((n_rows, n_assets)) @ np.linalg.cholesky(truth).T, truth


def with_gaps(returns, share):
    return np.where(np.random.default_rng(1).random(returns.shape) < share, np.nan, returns)


def least_volatility(estimate, truth):
    """The true volatility of the portfolio to which an estimate gives the least variance."""
    weights = np.linalg.solve(estimate, np.ones(len(truth)))
    return np.sqrt(weights @ truth @ weights) / weights.sum()


RETURNS = factor_market(200, 30)[0]


@pytest.mark.parametrize("n_assets", [40, 160])
def test_shrinkage_is_the_published_formula(n_assets):
    n, c = 79, n_assets / 79
    values = np.linalg.eigvalsh(np.cov(factor_market(80, n_assets)[0].T))
    inverse, h = 1 / values[-min(n, n_assets) :], min(c**2, c**-2) ** 0.35 / n_assets**0.35
    expected = [1 / ((c - 1) * inverse.mean()) for _ in range(n_assets - n)]
    for x in inverse:
        denominator = (inverse - x) ** 2 + (h * inverse) ** 2
        theta = np.mean(inverse * (inverse - x) / denominator)
        amplitude = theta**2 + np.mean(h * inverse**2 / denominator) ** 2
        mix = (1 - c) ** 2 + 2 * c * (1 - c) * theta + c**2 * amplitude if c < 1 else amplitude
        expected.append(1 / (x * mix))
    assert_allclose(
        shrink_eigenvalues(values, n), values.sum() / sum(expected) * np.array(expected)
    )


@pytest.mark.parametrize("n_assets", [100, 400])
def test_shrinkage_nears_the_true_variance_along_each_eigenvector(n_assets):
    returns, truth = factor_market(200, n_assets)
    values, vectors = np.linalg.eigh(np.cov(returns.T))
    true = (vectors * (truth @ vectors)).sum(axis=0)
    assert np.abs(np.log(shrink_eigenvalues(values, 199) / true)).mean() < 0.15
    assert np.abs(np.log(values.clip(1e-9) / true)).mean() > 0.5


def test_the_tree_model_is_the_market_plus_cophenetic_correlations():
    correlation = np.corrcoef(RETURNS.T)
    values, vectors = np.linalg.eigh(correlation)
    market = vectors[:, -1] * np.sqrt(values[-1])
    residual = correlation - np.outer(market, market)
    scales = np.sqrt(np.outer(residual.diagonal(), residual.diagonal()))
    heights = cophenet(linkage(squareform(1 - residual / scales, checks=False), "average"))
    levels = squareform((0.95 - heights).clip(0)) + np.eye(30)
    expected = np.outer(market, market) + levels * scales
    assert_allclose(_tree_model(correlation, market, 0.05), expected)


@pytest.mark.parametrize("shape", [(120, 60), (120, 120), (120, 240)])
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_its_portfolio_is_less_risky_than_ledoit_wolfs_without_gaps(shape, gaps):
    ratios = []
    for seed in range(4):
        returns, truth = factor_market(*shape, seed)
        ours = least_volatility(CLUSTERED.cov(with_gaps(returns, gaps)), truth)
        ratios.append(ours / least_volatility(ledoit_wolf(returns)[0], truth))
    assert np.mean(ratios) < 0.95


def test_many_rows_give_the_true_covariance():
    returns, truth = factor_market(20_000, 20)
    assert_allclose(TIMELESS.cov(returns), truth, atol=0.04 * truth.max())


AWKWARD = {
    "one asset": RETURNS[:, :1],
    "two assets": RETURNS[:, :2],
    "three rows": RETURNS[:3],
    "one more row than assets": RETURNS[:31],
    "as many rows as assets": RETURNS[:30],
    "copies": RETURNS[:, [0, 0, 0, 1]],
    "nothing but copies": RETURNS[:, [0, 0]],
    "a perfect hedge": RETURNS[:, [0, 0]] * [1, -1],
    "less the mean of each row": RETURNS - RETURNS.mean(axis=1, keepdims=True),
    "seldom trading": RETURNS * (np.arange(200) % 20 == 0)[:, None],
    "flat of late": RETURNS * (np.arange(200) < 20)[:, None],
    "tiny units": RETURNS * 1e-120,
    "gaps": with_gaps(RETURNS[:60], 0.3),
    "empty rows": np.where((np.arange(200) % 7 == 3)[:, None], np.nan, RETURNS),
    "no overlap": np.where(np.arange(200)[:, None] // 100 == np.arange(30), np.nan, RETURNS),
}


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("weighted", [False, True])
def test_it_is_positive_definite_with_about_the_sample_volatilities(name, weighted):
    returns = AWKWARD[name]
    weights = np.linspace(1, 2, len(returns)) if weighted else None
    covariance = ac.ClusteredCovariance(w=weights).cov(returns)
    volatility = np.sqrt(covariance.diagonal())
    assert (covariance == covariance.T).all()
    assert np.linalg.eigvalsh(covariance / np.outer(volatility, volatility))[0] > 1e-8
    assert np.abs(np.log(volatility / np.nanstd(returns, axis=0, ddof=1))).max() < 0.7


def test_copies_and_hedges_stay_so():
    correlation = CLUSTERED.cor(RETURNS[:, [0, 0, 0, 1, 2]] * [1, 1, -1, 1, 1])
    assert_allclose(correlation[0, 1:3], [1, -1], atol=0.02)


def test_an_equal_weight_book_has_its_sample_variance(sp500):
    assert CLUSTERED.cov(sp500).mean() == pytest.approx(sp500.mean(axis=1).var())
    weights = ac.ObsWeights.exponential(len(sp500), 100)
    expected = np.cov(sp500.mean(axis=1), aweights=weights.values)
    assert ac.factory(CLUSTERED, weights).cov(sp500).mean() == pytest.approx(expected)


def test_a_bad_tick_leaves_the_other_correlations_alone():
    faulty = RETURNS.copy()
    faulty[50, 0] = 30
    assert_allclose(CLUSTERED.cor(faulty)[1:, 1:], CLUSTERED.cor(RETURNS)[1:, 1:], atol=0.03)


def test_the_correlation_ignores_units_and_the_order_of_columns():
    rng = np.random.default_rng(2)
    order, units = rng.permutation(30), rng.uniform(0.1, 3, 30)
    expected = CLUSTERED.cor(RETURNS)[np.ix_(order, order)]
    assert_allclose(CLUSTERED.cor(RETURNS[:, order] * units), expected, atol=1e-9)


def test_frequency_weights_repeat_rows():
    counts = np.random.default_rng(3).integers(0, 3, 200)
    weighted = ac.factory(TIMELESS, ac.ObsWeights(counts, "frequency")).cov(RETURNS)
    assert_allclose(weighted, TIMELESS.cov(RETURNS.repeat(counts, axis=0)))


@pytest.fixture
def shifting():
    """The first ten assets are 1.8 times as volatile in the last 40 rows."""
    returns = RETURNS.copy()
    returns[-40:, :10] *= 1.8
    return returns


def test_recent_variance_ratios_are_the_literal_formula(shifting):
    squares = (shifting - shifting.mean(axis=0)) ** 2 / shifting.var(axis=0)
    typical, decay = squares.mean(axis=1), 0.5 ** (np.arange(200)[::-1] / 21)
    shifts = decay @ squares / (decay @ typical) - 1
    contrast = decay / (decay @ typical) - 1 / typical.sum()
    noise = ((contrast[:, None] * (squares - typical[:, None])) ** 2).sum()
    trust = 1 - noise / (shifts**2).sum()
    assert 0.3 < trust < 0.75
    ratios = recent_variance_ratios(Sample(as_panel(shifting), None), 21)
    assert_allclose(ratios, 1 + trust * shifts)


def test_volatilities_follow_a_change_but_not_noise(shifting):
    def tilt(returns):
        return np.log(CLUSTERED.cov(returns).diagonal() / TIMELESS.cov(returns).diagonal())

    assert tilt(shifting)[:10].mean() - tilt(shifting)[10:].mean() > 0.25
    assert tilt(factor_market(200, 200)[0]).std() < 0.03


@pytest.fixture
def drifting():
    """The first 20 of 100 assets swap their market loading of 1.5 for 0.3 in the last 80 rows."""
    rng, loadings = np.random.default_rng(4), np.ones((250, 100))
    loadings[:170, :20], loadings[170:, :20] = 1.5, 0.3
    return 0.01 * (loadings * rng.standard_normal((250, 1)) + rng.standard_normal((250, 100)))


def test_recent_loading_shifts_are_a_difference_of_two_regressions(drifting):
    scores, market = zscore(drifting), np.full(100, 0.1)
    factor, roots = zscore(scores @ market)[:, None], 0.5 ** (np.arange(250)[::-1, None] / 126)
    usual, recent = (np.linalg.lstsq(w * factor, w * scores)[0][0] for w in (1, roots))
    trust = recent_loading_shifts(Sample(as_panel(drifting), None), market, 21) / (recent - usual)
    assert 0.5 < trust[0] < 0.751
    assert_allclose(trust, trust[0])


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_market_loadings_follow_a_change_but_not_noise(drifting, gaps):
    def tilt(returns):
        return (CLUSTERED.cor(returns) - TIMELESS.cor(returns)).mean(axis=0)

    assert tilt(with_gaps(drifting, gaps))[:20].max() < -0.01
    assert np.abs(tilt(with_gaps(drifting[:170], gaps))).max() < 0.01


def test_the_latest_rows_are_told_by_their_dates(shifting):
    dated = pd.DataFrame(shifting, pd.bdate_range("2020-01-01", periods=200))
    assert_allclose(CLUSTERED.cov(dated[::-1]), CLUSTERED.cov(shifting))
    assert_allclose(TIMELESS.cov(shifting[::-1]), TIMELESS.cov(shifting))


def test_it_has_a_name_and_a_config():
    estimator = ac.ClustersEstimator(ce="clustered")
    assert estimator.ce == CLUSTERED
    assert ac.io.from_toml(ac.io.to_toml(TIMELESS)) == TIMELESS
    labels = ac.clusterise(estimator.with_count(3), RETURNS).labels
    assert ((labels[:, None] == labels) == np.kron(np.eye(3), np.ones((10, 10)))).all()


@pytest.mark.parametrize("half_life", [0, -5, np.nan, "month"])
def test_a_faulty_half_life_is_refused(half_life):
    with pytest.raises(ac.InputError, match=r"ClusteredCovariance\.half_life must be a number"):
        ac.ClusteredCovariance(half_life=half_life)
