import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import asset_clusters as ac
from asset_clusters.analysis import effective_trials


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def families(shocks, correlation, n_families=4):
    common = shocks[:, np.arange(shocks.shape[1] - n_families) % n_families]
    return correlation**0.5 * common + (1 - correlation) ** 0.5 * shocks[:, n_families:]


def late_starts(rng):
    returns = rng.standard_normal((100, 20))
    return np.where(np.arange(100)[:, None] < rng.integers(70, size=20), np.nan, returns)


NO_SKILL = {
    "independent, more than rows": lambda rng: rng.standard_normal((30, 40)),
    "clustered": lambda rng: families(rng.standard_normal((60, 24)), 0.8),
    "nearly identical": lambda rng: families(rng.standard_normal((60, 11)), 0.999, 1),
    "fat tails": lambda rng: rng.standard_t(3, (60, 20)),
    "skewed": lambda rng: 1 - rng.standard_exponential((120, 20)),
    "unequal lengths": late_starts,
}


@pytest.mark.parametrize("case", NO_SKILL)
def test_no_skill_passes_one_time_in_twenty(case, rng):
    p_values = [
        effective_trials(NO_SKILL[case](rng), n_resamples=119, seed=seed).p_value
        for seed in range(700)
    ]
    assert 0.03 <= np.mean(np.less_equal(p_values, 0.05)) <= 0.07


def test_skill_is_found_and_named(rng):
    returns = pd.DataFrame(rng.standard_normal((1000, 100))).add_prefix("rule ")
    returns["rule 7"] += 0.2
    found = effective_trials(returns)
    assert (found.best, found.p_value) == ("rule 7", 1 / 2001)
    assert found.deflated_sharpe_ratio > 0.95
    assert "rule 7" in str(found)
    assert found.clusters == ac.find_clusters(returns)


def test_the_count_runs_from_one_to_all(rng):
    shocks = rng.standard_normal((500, 204))
    assert effective_trials(shocks[:, :200]).effective_count == pytest.approx(200, rel=0.1)
    copies = effective_trials(families(shocks, 1.0), n_resamples=5000)
    assert (copies.clusters.k, copies.effective_count) == (4, pytest.approx(4, rel=0.15))
    assert effective_trials(shocks[:, [0] * 9]).effective_count == pytest.approx(1)
    assert effective_trials(shocks[:, :1]).effective_count == 1


def test_the_count_and_p_value_are_those_of_the_normal_maximum(rng):
    returns = families(rng.standard_normal((2000, 44)), 0.9)
    found = effective_trials(returns, n_resamples=8000)
    maxima = rng.multivariate_normal(np.zeros(40), np.corrcoef(returns.T), 40_000).max(axis=1)
    count = np.log(0.95) / stats.norm.logcdf(np.quantile(maxima, 0.95))
    assert found.effective_count == pytest.approx(count, rel=0.15)
    assert found.p_value == pytest.approx(
        np.mean(maxima > found.sharpe_ratio * 2000**0.5), abs=0.03
    )


def test_the_p_value_of_a_few_rows_is_that_of_all_their_signs(rng):
    half = rng.standard_normal((4, 3))
    returns = 0.5 + np.vstack([half, -half])
    flipped = np.array(list(itertools.product([1, -1], repeat=8)))[:, :, None] * returns
    scores = flipped.sum(axis=1) / np.linalg.norm(returns, axis=0)
    z, skew = scores.max(axis=1), stats.skew(flipped[np.arange(256), :, scores.argmax(axis=1)], 1)
    hall = z + skew * (z**2 / 3 + 1 / 6) / 8**0.5 + skew**2 * z**3 / (27 * 8)
    found = effective_trials(returns, n_resamples=40_000)
    assert found.p_value == pytest.approx(np.mean(hall >= hall[0]), abs=0.005)


def test_the_deflated_sharpe_ratio_is_the_published_formula(rng):
    returns = 0.15 + rng.standard_t(5, (400, 30))
    found = effective_trials(returns)
    ratios = returns.mean(axis=0) / returns.std(axis=0, ddof=1)
    best, ratio, n = returns[:, ratios.argmax()], ratios.max(), found.effective_count
    quantiles = stats.norm.ppf([1 - 1 / n, 1 - 1 / (n * np.e)])
    hurdle = quantiles @ [1 - np.euler_gamma, np.euler_gamma] / 399**0.5
    variance = 1 - stats.skew(best) * ratio + (stats.kurtosis(best) + 2) / 4 * ratio**2
    np.testing.assert_allclose(found.sharpe_ratios, ratios)
    assert (found.best, found.sharpe_ratio) == (ratios.argmax(), pytest.approx(ratio))
    assert found.expected_max_sharpe == pytest.approx(hurdle)
    expected = stats.norm.cdf((ratio - hurdle) * (399 / variance) ** 0.5)
    assert found.deflated_sharpe_ratio == pytest.approx(expected)


def test_a_short_lucky_trial_does_not_outrank_a_long_good_one(rng):
    returns = stats.zscore(rng.standard_normal((1000, 2))) + np.array([0.15, 0])
    returns[:, 1] = np.r_[np.full(975, np.nan), stats.zscore(returns[:25, 1]) + 0.3]
    found = effective_trials(returns)
    assert (found.best, found.sharpe_ratios.argmax()) == (0, 1)


def test_rows_without_weight_are_as_good_as_absent(rng):
    returns = rng.standard_normal((200, 10))
    weighted = effective_trials(returns, weights=np.repeat([0, 3], 100))
    assert str(weighted) == str(effective_trials(returns[100:]))
    weights = ac.ObsWeights.exponential(200, 50)
    mean = np.average(returns, axis=0, weights=weights.values)
    deviation = np.sqrt(np.cov(returns.T, aweights=weights.values).diagonal())
    found = effective_trials(returns, weights=weights)
    np.testing.assert_allclose(found.sharpe_ratios, mean / deviation)


@pytest.mark.parametrize("shocks", ["standard_normal", "standard_exponential"])
def test_blocks_allow_for_autocorrelation(rng, shocks):
    fresh = getattr(rng, shocks)((600, 30))
    smoothed = np.repeat(fresh - (shocks == "standard_exponential"), 5, axis=0)
    honest = effective_trials(smoothed[::5]).p_value
    assert effective_trials(smoothed).p_value < 0.02 < honest
    assert effective_trials(smoothed, block_length=25).p_value == pytest.approx(honest, abs=0.15)


def test_units_and_threads_do_not_matter(rng):
    returns = rng.standard_exponential((500, 100)) - 1
    before, found = returns.copy(), effective_trials(returns, n_jobs=1)
    assert effective_trials(returns, n_jobs=3).p_value == found.p_value
    assert str(effective_trials(returns * np.logspace(-4, 4, 100))) == str(found)
    np.testing.assert_array_equal(returns, before)


@pytest.mark.parametrize("shape", [(3, 1), (3, 2), (4, 50), (8, 3)])
@pytest.mark.parametrize("mean", [0, -1e3])
def test_tiny_tables(rng, shape, mean):
    found = effective_trials(np.resize([1, -1], shape[0])[:, None] + rng.normal(mean, 1, shape))
    assert 0 < found.p_value <= 1
    assert 0 <= found.deflated_sharpe_ratio <= 1 <= found.effective_count <= shape[1]


def test_bad_input(rng):
    returns = 0.01 * rng.standard_normal((100, 5))
    for table, options, message in (
        ((1 + returns).cumprod(axis=0), {}, "to_returns"),
        (np.c_[returns, np.zeros(100)], {}, "asset 5 is constant"),
        (returns, {"n_resamples": 10}, "n_resamples"),
        (returns, {"block_length": 51}, "block_length"),
        (returns, {"weights": np.ones(99)}, "99 weights"),
    ):
        with pytest.raises(ac.InputError, match=message):
            effective_trials(table, **options)
