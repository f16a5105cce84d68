import pickle

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import asset_clusters as ac
from asset_clusters.analysis import stability
from asset_clusters.analysis.agreement import coassociation, mean_overlaps
from asset_clusters.analysis.bootstrap import half_of_the_blocks

FOUR = attrs.evolve(ac.recommended(), onc=4)


@pytest.fixture
def noise():
    return np.random.default_rng(0).standard_normal((400, 40))


def test_planted_groups_score_near_one(planted):
    found = stability(planted.returns, n_resamples=100)
    assert found.result == ac.find_clusters(planted.returns)
    assert found.k_counts[3] >= 95
    assert found.n_resamples == 100
    assert min(found.asset_confidence.min(), found.cluster_confidence.min()) > 0.95
    together = planted.labels[:, None] == planted.labels
    np.testing.assert_allclose(found.coassociation, together, atol=0.05)


def test_an_asset_between_two_groups_is_singled_out():
    rng = np.random.default_rng(0)
    factors = rng.standard_normal((500, 3))
    returns = np.repeat(factors, 8, axis=1) + rng.standard_normal((500, 24))
    standard = returns / returns.std(axis=0)
    frame = pd.DataFrame(returns).assign(both=standard[:, :16].mean(1) + rng.standard_normal(500))
    found = stability(frame, n_resamples=100)
    assert found.asset_confidence[-1] < 0.75 < 0.9 < found.asset_confidence[:-1].min()
    assert min(found.coassociation[-1, [0, 8]]) > 0.2
    assert "both (0." in str(found)


def test_noise_stays_one_cluster_and_forced_groups_score_low(noise):
    assert stability(noise, n_resamples=50).k_counts == {1: 50}
    assert stability(noise + noise[::-1, :1], n_resamples=50).k_counts[1] >= 48
    assert stability(noise, estimator=FOUR, n_resamples=50).cluster_confidence.max() < 0.4


def test_only_the_seed_changes_the_answer(noise):
    serial, threaded, other = (
        stability(noise, estimator=FOUR, n_resamples=12, n_jobs=n_jobs, seed=seed)
        for n_jobs, seed in ((1, 0), (3, 0), (1, 1))
    )
    np.testing.assert_array_equal(serial.coassociation, threaded.coassociation)
    assert not np.array_equal(serial.coassociation, other.coassociation)
    assert str(pickle.loads(pickle.dumps(serial))) == str(serial)


@pytest.mark.parametrize("estimator", ["onc", "network", ac.ClustersEstimator(ce="kendall", onc=3)])
def test_any_estimator(planted, estimator):
    found = stability(planted.returns, estimator=estimator, n_resamples=4)
    assert found.result == ac.clusterise(estimator, planted.returns)
    assert found.cluster_confidence.shape == (found.result.k,)


def test_weights_follow_their_rows():
    old, new = (ac.simulate_market((5, 4, 3), 300, group=1.2, seed=seed) for seed in (1, 2))
    returns, weights = np.vstack([old.returns, new.returns]), np.repeat([0, 1], 300)
    for options in ({"weights": weights}, {"estimator": ac.factory(ac.recommended(), weights)}):
        found = stability(returns, n_resamples=20, **options)
        np.testing.assert_allclose(found.coassociation, new.labels[:, None] == new.labels, atol=0.1)


def test_a_short_history_is_judged_on_the_resamples_that_hold_it():
    market = ac.simulate_market((5, 4, 3), 250, group=3, seed=1)
    returns = market.returns
    returns[np.random.default_rng(0).random(returns.shape) < 0.03] = np.nan
    returns[:-40, 0] = np.nan
    found = stability(returns, n_resamples=40)
    assert found.asset_confidence.min() > 0.9
    np.testing.assert_array_equal(found.coassociation.diagonal(), 1)


def test_resamples_that_cannot_be_clustered_are_reported(planted):
    returns = planted.returns
    returns[:-40, 0] = np.nan
    all_apart = attrs.evolve(ac.recommended(), onc=ac.StatedCount(k=12, exact=True))
    with pytest.warns(ac.AssetClustersWarning, match="of 30 resamples could not be clustered"):
        assert 0 < stability(returns, estimator=all_apart, n_resamples=30).n_resamples < 30
    returns[:-20, 0] = np.nan
    with pytest.raises(ac.InputError, match="No resample"):
        stability(returns, estimator=all_apart, n_resamples=3, block_length=1)
    assert np.isnan(stability(returns, n_resamples=3, block_length=1).asset_confidence[0])


@pytest.mark.parametrize("shape", [(6, 1), (6, 2), (7, 3), (10, 30)])
def test_tiny_tables(noise, shape):
    found = stability(noise[: shape[0], : shape[1]], n_resamples=5)
    assert ((found.asset_confidence > 0) & (found.asset_confidence <= 1)).all()


def test_resamples_are_whole_blocks_and_as_varied_as_a_bootstrap(noise):
    rng = np.random.default_rng(0)
    resamples = [half_of_the_blocks(400, 10, rng) for _ in range(2000)]
    kept = np.array([np.bincount(rows, minlength=400) for rows in resamples])
    assert (kept.max(), set(kept.sum(axis=1))) == (1, {200})
    assert not (np.diff(np.flatnonzero(np.diff(kept[0]))) % 10).any()
    np.testing.assert_allclose(kept.mean(axis=0), 0.5, atol=0.05)
    np.testing.assert_allclose((kept @ noise / 200).var(axis=0).mean(), 1 / 400, rtol=0.1)


@given(
    arrays(np.int64, array_shapes(min_dims=2, max_dims=2, min_side=3), elements=st.integers(-1, 2))
)
def test_agreement_is_its_literal_definition(labels):
    reference, assets = np.abs(labels[0]), range(labels.shape[1])

    def mean(values):
        return np.mean(values) if values else np.nan

    def jaccard(row, i):
        ours, theirs = (reference == reference[i]) & (row >= 0), row == row[i]
        return (ours & theirs).sum() / (ours | theirs).sum()

    shares = [
        [mean([row[i] == row[j] for row in labels if min(row[i], row[j]) >= 0]) for j in assets]
        for i in assets
    ]
    overlaps = [mean([jaccard(row, i) for row in labels if row[i] >= 0]) for i in assets]
    np.testing.assert_allclose(coassociation(labels), shares)
    np.testing.assert_allclose(mean_overlaps(reference, labels), overlaps)


def test_coassociation_across_bands():
    labels = np.random.default_rng(0).integers(3, size=(9, 150))
    expected = (labels[:, :, None] == labels[:, None]).mean(axis=0)
    np.testing.assert_allclose(coassociation(labels), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_resamples": 0}, "n_resamples"),
        ({"block_length": 126}, "block_length, for 250 rows"),
        ({"seed": -1}, "seed"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"estimator": "best"}, "Unknown clusters estimator"),
        ({"weights": np.ones(300)}, "300 weights for 250"),
    ],
)
def test_bad_options(planted, options, message):
    with pytest.raises(ac.InputError, match=message):
        stability(planted.returns, **options)


def test_bad_tables(planted):
    returns = planted.returns
    for table, message in (
        (100 * (1 + returns).cumprod(axis=0), "to_returns"),
        (returns[:5], "at least 6"),
        (np.column_stack([returns, np.zeros(250)]), "screen"),
        (ac.from_correlation(np.corrcoef(returns.T)), "ready matrix"),
    ):
        with pytest.raises(ac.InputError, match=message):
            stability(table)
