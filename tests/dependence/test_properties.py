"""What every covariance estimator promises, checked on all of them."""

import pickle
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from numpy.testing import assert_allclose

import asset_clusters as ac
from asset_clusters.data.gate import check_data
from tests.dependence import oracles
from tests.dependence.markets import (
    assert_correlation,
    assert_distance,
    tied_returns,
    with_gaps,
    without_overlap,
)
from tests.support import blocks

MEASURES = {
    "pearson": (ac.Covariance(), oracles.pearson),
    "spearman": (ac.SpearmanCovariance(), oracles.spearman),
    "kendall": (ac.KendallCovariance(), oracles.kendall),
    **{
        f"gerber {n}": (
            ac.GerberCovariance(variant=n, pdm=None),
            partial(oracles.gerber, variant=n),
        )
        for n in range(3)
    },
    "distance correlation": (ac.DistanceCovariance(), oracles.distance_correlation),
    "information": (ac.MutualInfoCovariance(), oracles.mutual_information),
    "information, 30 bins": (
        ac.MutualInfoCovariance(bins=30),
        partial(oracles.mutual_information, bins=30),
    ),
    "lower tail": (ac.LowerTailCovariance(alpha=0.2), partial(oracles.lower_tail, alpha=0.2)),
}
ESTIMATORS = {name: ce for name, (ce, _) in MEASURES.items()} | {
    "semi": ac.Covariance(alg="semi"),
    "repaired": ac.ProcessedCovariance(),
    "cleaned": ac.ProcessedCovariance(
        mp=ac.MatrixProcessing(dn=ac.Denoise(alg="fixed"), dt=ac.Detone())
    ),
}
NEVER_NEGATIVE = ac.DistanceCovariance | ac.MutualInfoCovariance | ac.LowerTailCovariance

every_estimator = pytest.mark.parametrize("ce", ESTIMATORS.values(), ids=ESTIMATORS)
every_measure = pytest.mark.parametrize("ce", [ce for ce, _ in MEASURES.values()], ids=MEASURES)
gaps_or_none = pytest.mark.parametrize("prepare", [np.copy, with_gaps], ids=["complete", "gaps"])


def scaled(ce, returns):
    """The measure times the volatilities, which `cov` would convert or refuse."""
    return ce.estimate(check_data(returns).panel).covariance


@pytest.mark.parametrize(("ce", "oracle"), MEASURES.values(), ids=MEASURES)
@pytest.mark.parametrize("n_rows", [64, 129])
@gaps_or_none
def test_each_pair_follows_the_definition_on_its_shared_rows(ce, oracle, n_rows, prepare):
    returns = prepare(tied_returns(n_rows=n_rows))
    assert_allclose(ce.cor(returns), oracles.on_shared_rows(oracle, returns), atol=1e-12)


@every_estimator
@settings(max_examples=10)
@given(seed=st.integers(0, 10**6), gaps=st.sampled_from(["none", "some", "unknown pairs"]))
def test_valid_and_unchanged_by_units_and_column_order(ce, seed, gaps):
    rng, returns = np.random.default_rng(seed), tied_returns(seed)
    if gaps != "none":
        returns = (
            with_gaps(returns, seed) if gaps == "some" else without_overlap(returns, 0, [2, 3])
        )
    before = returns.copy()
    matrix, distance = ac.cor_and_dist("canonical", ce, returns)
    assert np.array_equal(returns, before, equal_nan=True)
    assert_correlation(matrix, 0 if isinstance(ce, NEVER_NEGATIVE) else -1)
    assert_distance(distance)
    order, units = rng.permutation(7), 10.0 ** rng.integers(-3, 4, 7)
    shift = 0 if isinstance(ce, ac.GerberCovariance) else 1  # Its thresholds lie around zero.
    moved = ac.cor_and_dist("canonical", ce, ((returns + shift) * units)[:, order])
    assert_allclose(moved[0], matrix[np.ix_(order, order)], atol=1e-8)
    assert_allclose(moved[1], distance[np.ix_(order, order)], atol=1e-6)


@every_estimator
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_extreme_units_do_not_overflow(ce, unit):
    returns = with_gaps(tied_returns())
    assert_allclose(ce.cor(returns * unit), ce.cor(returns), atol=1e-9)


@every_estimator
@gaps_or_none
def test_whole_weights_equal_repeated_rows(ce, prepare):
    returns = prepare(tied_returns())
    repeats = np.random.default_rng(1).integers(0, 4, len(returns))
    weighted = ac.factory(ce, ac.ObsWeights(repeats, "frequency")).estimate(
        check_data(returns).panel
    )
    repeated = ce.estimate(check_data(np.repeat(returns, repeats, axis=0)).panel)
    assert_allclose(weighted.correlation, repeated.correlation, atol=1e-9)
    assert_allclose(weighted.volatility, repeated.volatility)
    assert weighted.n_observations == repeated.n_observations
    assert not np.allclose(weighted.correlation, ce.cor(returns), atol=1e-3)


@every_estimator
@gaps_or_none
def test_equal_weights_change_nothing(ce, prepare):
    returns = prepare(tied_returns())
    weighted = ac.factory(ce, np.full(120, 0.3))
    assert_allclose(scaled(weighted, returns), scaled(ce, returns), atol=1e-14)


@every_measure
@pytest.mark.parametrize("half_life", [1, 4])
def test_weights_that_underflow_give_no_nan(ce, half_life):
    returns = ac.simulate_market((3, 3), 2000).returns
    returns[-250:, 0] = returns[:-100, 1] = np.nan
    weighted = ac.factory(ce, ac.ObsWeights.exponential(2000, half_life))
    assert np.isfinite(scaled(weighted, returns)).all()
    matrix, distance = ac.cor_and_dist("canonical", weighted, returns)
    assert_correlation(matrix)
    assert_distance(distance)


@every_estimator
def test_weights_of_the_wrong_length_are_refused(ce):
    with pytest.raises(ac.InputError, match="119 weights for 120"):
        ac.factory(ce, np.ones(119)).cor(tied_returns())


@every_measure
def test_pairs_that_never_overlap_are_filled_and_counted(ce):
    market = ac.simulate_market((6, 5, 4), 1500, group=1.5, seed=2)
    early, late = (np.flatnonzero(market.labels == 0)[part] for part in (slice(2), slice(2, 4)))
    returns = without_overlap(market.returns, early, late)
    estimate = ce.estimate(check_data(returns).panel)
    n_rows = 1500 * (4 * ce.alpha if isinstance(ce, ac.LowerTailCovariance) else 1)
    assert (estimate.filled_pairs, estimate.n_observations, estimate.is_psd) == (4, n_rows, False)
    assert_allclose(estimate.coverage, 1 - np.isnan(returns).mean(axis=0))
    assert_allclose(estimate.correlation, ce.cor(market.returns), atol=0.2)
    result = ac.clusterise(ac.ClustersEstimator(ce=ce), returns)
    assert result.filled_pairs == 4
    assert blocks(result.cut(3).labels) == blocks(market.labels)


@every_measure
@pytest.mark.parametrize("weights", [None, np.linspace(1, 2, 120)], ids=["plain", "weighted"])
def test_an_asset_that_is_stale_on_the_shared_rows_is_filled(ce, weights):
    returns = tied_returns()
    returns[:70, 0], returns[70:, 2] = np.nan, 0.001
    estimate = ac.factory(ce, weights).estimate(check_data(returns).panel)
    assert estimate.filled_pairs == 1
    assert_correlation(estimate.correlation)


@every_measure
@gaps_or_none
def test_a_duplicate_is_at_distance_zero(ce, prepare):
    returns = tied_returns(n_rows=500)
    returns[:, 2] = 3 * returns[:, 0]
    matrix, distance = ac.cor_and_dist("canonical", ce, prepare(returns))
    assert (matrix[0, 2], distance[0, 2]) == (1, 0)


@every_measure
@pytest.mark.parametrize("shape", [(3, 1), (3, 2), (4, 9)])
def test_the_smallest_tables(ce, shape):
    matrix, distance = ac.cor_and_dist("canonical", ce, np.random.default_rng(0).normal(size=shape))
    assert matrix.shape == (shape[1], shape[1])
    assert_correlation(matrix)
    assert_distance(distance)


@every_measure
def test_a_matrix_said_to_be_positive_semi_definite_is(ce):
    estimate = ac.factory(ce, np.arange(1, 21)).estimate(
        check_data(tied_returns(0, (20, 20), 20)).panel
    )
    assert estimate.is_psd == (np.linalg.eigvalsh(estimate.correlation)[0] > -1e-12) or (
        isinstance(ce, ac.DistanceCovariance | ac.MutualInfoCovariance) and not estimate.is_psd
    )


@every_measure
def test_any_number_of_threads_gives_the_same_matrix(ce, monkeypatch):
    returns = with_gaps(tied_returns(sizes=(150, 150), n_rows=60))
    threaded = ce.cor(returns)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert np.array_equal(ce.cor(returns), threaded)
    some = [0, 17, 255, 256, 299]
    assert_allclose(threaded[np.ix_(some, some)], ce.cor(returns[:, some]), atol=1e-12)


@every_measure
def test_the_covariance_holds_each_assets_own_variance(ce):
    returns = with_gaps(tied_returns())
    assert_allclose(scaled(ce, returns).diagonal(), np.nanvar(returns, axis=0, ddof=1))


@every_estimator
def test_estimators_pickle_and_hash(ce):
    assert pickle.loads(pickle.dumps(ce)) in {ce}
