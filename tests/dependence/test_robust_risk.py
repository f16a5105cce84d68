"""`RobustCovariance().cov` keeps the risk that its correlation plays down."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import asset_clusters as ac


@pytest.fixture(scope="module")
def crashes():
    """A market whose spells of high volatility are what the robust correlation weighs least."""
    rng = np.random.default_rng(0)
    market = rng.standard_normal((600, 1)) * np.where(np.arange(600) % 20, 0.5, 4)[:, None]
    return 0.01 * (market + rng.standard_t(4, (600, 30))) * rng.uniform(0.5, 2, 30)


def test_an_equal_weight_book_has_its_sample_volatility(crashes):
    ce, sample = ac.RobustCovariance(), crashes.mean(axis=1).std(ddof=1)
    deviations = crashes.std(axis=0, ddof=1)
    assert np.sqrt(deviations @ ce.cor(crashes) @ deviations) / 30 < 0.8 * sample
    assert np.sqrt(ce.cov(crashes).mean()) == pytest.approx(sample, rel=0.02)


def test_no_portfolio_has_a_negative_variance_despite_gaps(crashes):
    gappy = np.where(np.random.default_rng(1).random((60, 30)) < 0.3, np.nan, crashes[:60])
    assert np.linalg.eigvalsh(ac.RobustCovariance().cor(gappy))[0] < 0
    assert np.linalg.eigvalsh(ac.RobustCovariance().cov(gappy))[0] > -1e-14


def test_frequency_weights_repeat_rows(crashes):
    counts = np.random.default_rng(2).integers(0, 3, 600)
    weighted = ac.RobustCovariance(w=ac.ObsWeights(counts, "frequency")).cov(crashes)
    assert_allclose(weighted, ac.RobustCovariance().cov(crashes.repeat(counts, axis=0)))
