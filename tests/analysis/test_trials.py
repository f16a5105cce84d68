import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import asset_clusters as ac
from asset_clusters.analysis import effective_trials
from asset_clusters.analysis.trials.autocorrelation import cosine_errors
from asset_clusters.analysis.trials.multiple_testing import max_sharpe_test
from asset_clusters.analysis.trials.sharpe import StandardisedTrials
from asset_clusters.analysis.trials.slow_swings import SlowSwings


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def without_slow_swings(monkeypatch):
    monkeypatch.setattr(SlowSwings, "factors", lambda *_: np.ones(1))


def families(shocks, correlation, n_families=4):
    common = shocks[:, np.arange(shocks.shape[1] - n_families) % n_families]
    return correlation**0.5 * common + (1 - correlation) ** 0.5 * shocks[:, n_families:]


def late_starts(rng):
    returns = rng.standard_normal((100, 20))
    return np.where(np.arange(100)[:, None] < rng.integers(70, size=20), np.nan, returns)


def autoregressive(shocks, slopes):
    returns, slopes = shocks.copy(), np.resize(slopes, shocks.shape[1])
    for row in range(1, len(returns)):
        returns[row] += slopes * returns[row - 1]
    return returns


def overlapping(shocks, days):
    return np.lib.stride_tricks.sliding_window_view(shocks, days, axis=0).sum(axis=2)


def echoed(shocks, lag, strength):
    return shocks[lag:] + strength * shocks[:-lag]


def drifting(rng, shape):
    """The mean has a twentieth of the variance, which doubles that of a long average."""
    noise, shocks = rng.standard_normal((2, *shape))
    return noise + 0.1 * autoregressive(shocks, [0.9])


NO_SKILL = {
    "independent, more than rows": lambda rng: rng.standard_normal((30, 40)),
    "clustered": lambda rng: families(rng.standard_normal((60, 24)), 0.8),
    "nearly identical": lambda rng: families(rng.standard_normal((60, 11)), 0.999, 1),
    "fat tails": lambda rng: rng.standard_t(3, (60, 20)),
    "skewed": lambda rng: 1 - rng.standard_exponential((120, 20)),
    "unequal lengths": late_starts,
    "autocorrelated": lambda rng: autoregressive(rng.standard_normal((200, 20)), [0.3]),
    "reverting": lambda rng: autoregressive(rng.standard_normal((200, 20)), [-0.3]),
    "each its own": lambda rng: autoregressive(rng.standard_normal((200, 20)), [-0.2, 0, 0.2, 0.5]),
    "overlapping weeks": lambda rng: overlapping(rng.standard_normal((200, 20)), 5),
    "overlapping months": lambda rng: overlapping(rng.standard_normal((500, 10)), 21),
    "overlapping families": lambda rng: overlapping(
        families(rng.standard_normal((200, 44)), 0.8), 21
    ),
    "a yearly echo": lambda rng: echoed(rng.standard_normal((252, 20)), 12, 0.2),
    "a yearly echo in one": lambda rng: echoed(rng.standard_normal((252, 1)), 12, 0.5),
    "half revert after ten rows": lambda rng: echoed(
        rng.standard_normal((510, 40)), 10, np.repeat([-0.6, 0], 20)
    ),
    "drifting families": lambda rng: families(drifting(rng, (250, 24)), 0.8),
    "one drifting trial": lambda rng: drifting(rng, (500, 1)),
}


@pytest.mark.parametrize("case", NO_SKILL)
def test_no_skill_passes_one_time_in_twenty(case, rng):
    tables = (StandardisedTrials.of(NO_SKILL[case](rng)) for _ in range(700))
    p_values = [
        max_sharpe_test(table, n_resamples=119, seed=seed).p_value
        for seed, table in enumerate(tables)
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
    pd.testing.assert_series_equal(
        found.to_frame()["sharpe_ratio"], returns.mean() / returns.std(), check_names=False
    )


def test_the_count_runs_from_one_to_all(rng):
    shocks = rng.standard_normal((500, 204))
    assert effective_trials(shocks[:, :200]).effective_count == pytest.approx(200, rel=0.1)
    copies = effective_trials(families(shocks, 1.0), n_resamples=5000)
    assert (copies.clusters.k, copies.effective_count) == (4, pytest.approx(4, rel=0.15))
    assert effective_trials(shocks[:, [0] * 9]).effective_count == pytest.approx(1)
    assert effective_trials(shocks[:, :1]).effective_count == 1


@pytest.mark.usefixtures("without_slow_swings")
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


@pytest.mark.parametrize("dispersion", [0, 0.15])
def test_the_deflated_sharpe_ratio_is_the_published_formula(rng, dispersion):
    returns = rng.normal(0.05, dispersion, 30) + rng.standard_t(5, (400, 30))
    found = effective_trials(returns)
    ratios = returns.mean(axis=0) / returns.std(axis=0, ddof=1)
    best, ratio, n = returns[:, ratios.argmax()], ratios.max(), found.effective_count
    quantiles = stats.norm.ppf([1 - 1 / n, 1 - 1 / (n * np.e)])
    threshold = quantiles @ [1 - np.euler_gamma, np.euler_gamma] * ratios.var(ddof=1) ** 0.5
    variance = 1 - stats.skew(best) * ratio + (stats.kurtosis(best) + 2) / 4 * ratio**2
    np.testing.assert_allclose(found.sharpe_ratios, ratios)
    assert (found.best, found.sharpe_ratio) == (ratios.argmax(), pytest.approx(ratio))
    assert found.expected_max_sharpe == pytest.approx(threshold)
    expected = stats.norm.cdf((ratio - threshold) * (399 / variance) ** 0.5)
    assert found.deflated_sharpe_ratio == pytest.approx(expected)


@pytest.mark.parametrize(("days", "n_trials"), [(5, 1), (21, 4)])
def test_overlaps_without_skill_pass_the_deflated_ratio_one_time_in_twenty(rng, days, n_trials):
    tables = (families(rng.standard_normal((400, n_trials + 1)), 0.999, 1) for _ in range(300))
    ratios = [
        effective_trials(overlapping(table, days), n_resamples=100).deflated_sharpe_ratio
        for table in tables
    ]
    assert 0.025 <= np.mean(np.greater_equal(ratios, 0.95)) <= 0.08


def test_overlapping_does_not_make_the_deflated_ratio_surer(rng):
    daily = stats.zscore(rng.standard_normal((4000, 1))) + 1 / 4000**0.5
    for returns in (daily, overlapping(daily, 10)):
        found = effective_trials(returns)
        assert found.deflated_sharpe_ratio == pytest.approx(stats.norm.cdf(1), abs=0.04)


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


def test_skill_is_found_in_overlapping_returns(rng):
    returns = overlapping(rng.standard_normal((2000, 30)), 5)
    returns[:, 3] += 0.8
    found = effective_trials(returns)
    assert found.best == 3
    assert found.p_value < 0.001


def test_skill_is_found_beside_a_drifting_mean(rng):
    returns = drifting(rng, (1000, 100))
    returns[:, 3] += 0.3
    found = effective_trials(returns)
    assert found.best == 3
    assert found.p_value < 0.01


def test_a_warm_up_of_zeros_is_no_drift(rng):
    returns = rng.normal(0.4, 1, (1000, 10))
    returns[:500] = 0
    found = effective_trials(returns)
    assert found.p_value == 1 / 2001
    np.testing.assert_allclose(found.sharpe_ratios, returns.mean(0) / returns.std(0, ddof=1))


def test_a_fixed_payoff_keeps_its_zeros(rng):
    returns = rng.standard_normal((400, 3))
    returns[:, 0] = (np.arange(400) > 100) * (rng.random(400) < 0.5)
    returns[:, 1] = np.arange(400) // 100 % 2
    assert 0 < effective_trials(ac.as_features(returns)).p_value <= 1


def test_the_drift_of_its_rivals_does_not_hide_a_steady_trial(rng):
    returns = rng.standard_normal((1260, 10))
    returns[:, 0] += 0.25
    returns[:, 1:] += np.repeat([0.3, -0.3], 630)[:, None]
    assert effective_trials(returns).p_value < 0.05


def test_the_allowance_for_slow_swings_is_its_formula(rng):
    """One trial of 250 rows has 7 slow cosines. The oracle tests 20,000 series of normal noise."""
    series = rng.standard_normal((250, 20_001))
    series[:, 0] += 0.05 - 0.25 * np.cos(np.linspace(0, 3 * np.pi, 250))
    powers = (np.cos(np.pi * np.outer(np.arange(1, 71), np.arange(250) + 0.5) / 250) @ series) ** 2
    slowest, wider = powers[:7].mean(axis=0), powers.mean(axis=0)
    variances = series.var(axis=0)
    excess = (slowest / variances) ** 1.2 * (slowest / wider) ** 0.25
    statistics = series.mean(axis=0) / np.sqrt(variances * excess.clip(np.quantile(excess, 0.1)))
    found = effective_trials(series[:, :1], n_resamples=20_000)
    assert found.p_value == pytest.approx(np.mean(statistics >= statistics[0]), abs=0.012)
    assert found.p_value > stats.ttest_1samp(series[:, 0], 0, alternative="greater").pvalue + 0.03


def test_chance_gives_the_expected_slow_power_with_gaps_and_weights(rng):
    returns = rng.standard_normal((300, 128))
    returns[:200, ::2] = np.nan
    shares = ac.ObsWeights.exponential(300, 100).shares
    powers = []
    for _ in range(40):
        trials = StandardisedTrials.of(returns * rng.choice([-1, 1], returns.shape), shares)
        swings = SlowSwings.of(trials, 0, np.ones(128), trials.counts - 1)
        powers.append(swings.powers[:, :6].sum(axis=0) / swings.expected[:, :6].sum(axis=0))
    np.testing.assert_allclose(np.mean(powers, axis=0), 1, atol=0.08)


def test_overlaps_that_wander_like_totals_are_tested_once_declared(rng):
    returns = overlapping(rng.normal(0, 0.01, (360, 20)), 63)
    with pytest.raises(ac.InputError, match="overlapping returns, pass as_features"):
        effective_trials(returns)
    assert effective_trials(ac.as_features(returns)).p_value > 0.05


def test_a_smoothed_trial_does_not_outrank_a_more_significant_one(rng):
    shocks = stats.zscore(rng.standard_normal((1000, 2)))
    returns = np.c_[shocks[:, 0] + 0.15, stats.zscore(autoregressive(shocks[:, 1:], [0.8])) + 0.2]
    found = effective_trials(returns)
    assert (found.best, found.sharpe_ratios.argmax()) == (0, 1)


@pytest.mark.usefixtures("without_slow_swings")
@pytest.mark.parametrize("block_length", [20, 50])
def test_the_cosine_test_is_its_formula(rng, block_length):
    returns = 0.1 + rng.standard_normal((400, 3))
    count = 400 // block_length
    cosines = np.cos(np.pi * np.outer(np.arange(1, count + 1), np.arange(400) + 0.5) / 400)
    variance = np.mean((np.sqrt(2 / 400) * cosines @ returns) ** 2, axis=0)
    trials = StandardisedTrials.of(returns)
    widening, degrees = cosine_errors(trials, block_length)
    statistics = stats.ttest_1samp(returns, 0).statistic / widening
    np.testing.assert_allclose(degrees, count)
    # On independent rows, the correction for the spectrum's curvature is below the tolerance.
    np.testing.assert_allclose(statistics, returns.mean(axis=0) * (400 / variance) ** 0.5, 1e-3)
    alone = effective_trials(returns[:, :1], block_length=block_length, n_resamples=10_000)
    assert alone.p_value == pytest.approx(stats.t.sf(statistics[0], count), abs=0.015)
    assert alone.deflated_sharpe_ratio == pytest.approx(
        stats.t.cdf(statistics[0], count), abs=0.003
    )


@pytest.mark.parametrize("slope", [0, 0.3])
def test_many_trials_take_about_as_much_memory_as_their_table(rng, slope):
    returns = autoregressive(rng.standard_normal((200, 20_000)), [slope])
    returns[:, 15_000] += 1
    max_sharpe_test(StandardisedTrials.of(returns[:, :99]), n_resamples=100)
    tracemalloc.start()
    found = max_sharpe_test(StandardisedTrials.of(returns), n_resamples=1000, n_jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.25 * returns.nbytes
    assert (found.best, found.effective_count) == (15_000, pytest.approx(20_000, rel=0.15))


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
