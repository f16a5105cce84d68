"""Agreement with the peers, and each measure's own options."""

import importlib
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import gammaln

import asset_clusters as ac
from tests.dependence import oracles
from tests.dependence.markets import assert_correlation, tied_returns, with_gaps


@pytest.fixture(scope="module")
def riskfolio():
    return importlib.import_module("riskfolio")


@pytest.fixture
def returns(sp500):
    return sp500.to_numpy()[:, :6]


@pytest.mark.parametrize("method", ["spearman", "kendall"])
def test_ranks_match_pandas_with_ties_and_gaps(method):
    frame = pd.DataFrame(with_gaps(tied_returns(n_rows=700).round(2)))
    assert_allclose(ac.cor_and_dist("simple", method, frame)[0], frame.corr(method), atol=1e-12)


def test_distance_correlation_and_lower_tail_match_riskfolio(riskfolio):
    returns = tied_returns()
    assert_allclose(ac.DistanceCovariance().cor(returns), riskfolio.dcorr_matrix(returns))
    assert_allclose(
        ac.LowerTailCovariance().cor(returns), riskfolio.ltdi_matrix(returns), atol=1e-8
    )


@pytest.mark.parametrize(
    ("bins", "theirs"),
    [("freedman_diaconis", "FD"), ("scott", "SC"), (7, 7)],
)
def test_information_matches_riskfolio(riskfolio, returns, bins, theirs):
    # Its "HGR" rule is left out: on the diagonal it can ask for gigabytes of bins.
    pairs = np.triu_indices(6, 1)
    matrix, distance = ac.cor_and_dist("canonical", ac.MutualInfoCovariance(bins=bins), returns)
    with np.errstate(all="ignore"):
        expected = (
            riskfolio.mutual_info_matrix(returns, theirs),
            riskfolio.var_info_matrix(returns, theirs),
        )
    assert_allclose(matrix[pairs], expected[0][pairs], atol=1e-8)
    assert_allclose(distance[pairs], expected[1][pairs], atol=1e-8)


def test_knuth_takes_the_count_of_highest_posterior(returns):
    def posterior(values, m):
        fit = gammaln(np.histogram(values, m)[0] + 0.5).sum() - gammaln(252 + m / 2)
        return 252 * np.log(m) + gammaln(m / 2) - m * gammaln(0.5) + fit

    def measure(*pair):
        bins = max(max(range(2, 129), key=partial(posterior, values)) for values in pair)
        return oracles.mutual_information(*pair, bins)

    expected = oracles.on_shared_rows(measure, returns[:, :3])
    assert_allclose(ac.MutualInfoCovariance(bins="knuth").cor(returns[:, :3]), expected)


@pytest.mark.parametrize("bins", ["hacine_gharbi_ravier", "freedman_diaconis", "scott", "knuth"])
def test_stale_wild_and_twin_assets_get_a_bounded_histogram(bins):
    returns = tied_returns()
    returns[10:, 0], returns[0, 1] = 0, 1e7
    returns[:, 3] = returns[:, 4] + 1e-6 * returns[:, 5]
    assert_correlation(ac.MutualInfoCovariance(bins=bins).cor(with_gaps(returns)), floor=0)


def test_only_the_general_measures_see_a_parabola():
    x = np.linspace(-1, 1, 401)
    returns = ac.as_features(np.column_stack([x, x**2]))
    assert abs(ac.SpearmanCovariance().cor(returns)[0, 1]) < 0.01
    assert ac.DistanceCovariance().cor(returns)[0, 1] > 0.45
    assert ac.MutualInfoCovariance().cor(returns)[0, 1] > 0.5


def test_distance_correlation_needs_no_matrix_of_rows():
    returns = ac.simulate_market((2, 2), 10_000).returns
    ac.DistanceCovariance().cor(returns[:50])
    tracemalloc.start()
    ac.DistanceCovariance().cor(returns)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * returns.nbytes


def test_gerber_repairs_its_first_variant():
    returns = tied_returns(sizes=(15, 15), n_rows=30)
    raw = ac.GerberCovariance(variant=0, pdm=None).cor(returns)
    assert np.linalg.eigvalsh(raw)[0] < -0.1
    assert np.linalg.eigvalsh(ac.GerberCovariance(variant=0).cor(returns))[0] > -1e-12


@pytest.mark.parametrize("variant", range(3))
def test_gerber_with_no_crossings_is_the_identity(variant):
    matrix = ac.GerberCovariance(variant=variant, t=50).cor(with_gaps(tied_returns()))
    assert np.array_equal(matrix, np.eye(7))


@pytest.mark.parametrize("prepare", [np.copy, with_gaps])
def test_an_asset_that_seldom_moves_does_not_crash_with_everything(prepare):
    returns = 0.01 * np.random.default_rng(0).standard_normal((1000, 6))
    returns[20:, 0] = 0
    assert ac.LowerTailCovariance().cor(prepare(returns))[0, 1:].max() < 0.1


def test_the_tail_is_not_widened_by_round_off():
    x = np.arange(100.0)
    y = np.where(x == 6, 7, np.where(x == 7, 6, x))
    assert ac.LowerTailCovariance(alpha=0.07).cor(ac.as_features(np.column_stack([x, y])))[
        0, 1
    ] == pytest.approx(6 / 7)


@pytest.mark.parametrize(
    ("cls", "option", "value"),
    [
        (ac.GerberCovariance, "variant", 3),
        (ac.GerberCovariance, "t", 0),
        (ac.LowerTailCovariance, "alpha", 1),
        (ac.MutualInfoCovariance, "bins", 1),
        (ac.MutualInfoCovariance, "bins", "sturges"),
        (ac.VariationInfoDistance, "bins", 2.5),
        (ac.Distance, "power", 0),
        (ac.DistanceDistance, "metric", "cosine"),
        (ac.Denoise, "alg", "clipped"),
        (ac.Denoise, "alpha", 2),
        (ac.Detone, "n", 0),
        (ac.Posdef, "tol", 0),
        (ac.MatrixProcessing, "order", ("pdm", "denoise")),
        (ac.MatrixProcessing, "order", "pdm"),
        (ac.MatrixProcessing, "dn", ac.Detone()),
    ],
)
def test_bad_options_are_named(cls, option, value):
    with pytest.raises(ac.InputError, match=option):
        cls(**{option: value})
