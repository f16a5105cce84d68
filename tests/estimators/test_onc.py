import pickle
import random

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import silhouette_samples

import asset_clusters as ac
from asset_clusters.algorithms.lloyd import as_points
from asset_clusters.core.arrays import read_only
from asset_clusters.estimators import onc_search
from tests.support import block_correlation, blocks

SETTINGS = onc_search.Settings(repeat=10, seed=42, n_jobs=1, progress=False)


def distances(correlation):
    return np.sqrt((1 - correlation) / 2) * (1 - np.eye(len(correlation)))


@pytest.fixture(scope="module")
def messy():
    sizes = (20, 18, 16, 14, 12, 12, 10, 10, 8, 8, 6, 6)
    return ac.Covariance().cor(ac.simulate_market(sizes, 300, seed=2).returns)


def test_twelve_series_in_three_groups():
    rng = random.Random(7)
    planted = np.repeat([0, 1, 2], [5, 4, 3]).tolist()
    rng.shuffle(planted)
    draws = np.reshape([rng.gauss(0, 1) for _ in range(15 * 600)], (15, 600))
    correlation = np.corrcoef(0.8 * draws[planted] + 0.6 * draws[3:])
    result = ac.get_onc_clusters(correlation.tolist(), 5)
    assert result["clusters"] == {0: [0, 4, 9, 11], 1: [1, 3, 6], 2: [2, 5, 7, 8, 10]}
    assert round(np.mean(result["silhouette_scores"]), 2) == 0.48
    order = [0, 4, 9, 11, 1, 3, 6, 2, 5, 7, 8, 10]
    np.testing.assert_allclose(result["ordered_correlation"], correlation[np.ix_(order, order)])


@pytest.mark.parametrize("sizes", [(3, 3), (4, 4, 4, 4), (3,) * 8])
def test_exact_blocks(sizes):
    result = ac.get_onc_clusters(block_correlation(sizes), 3)
    assert result.labels.tolist() == np.repeat(range(len(sizes)), sizes).tolist()
    assert (result.silhouette_scores > 0.5).all()


@pytest.mark.parametrize("seed", range(8))
def test_breast_cancer_features(seed):
    groups = [[0, 2, 3, 10, 12, 13, 20, 22, 23], [1, 21], [4, 24], [5, 6, 7, 25, 26, 27]]
    groups += [[8, 28], [9, 29], [11, 14, 18], [15, 16, 17, 19]]
    result = ac.get_onc_clusters(np.corrcoef(load_breast_cancer().data.T), 50, seed)
    assert 5 <= len(result.clusters) <= 8
    assert all(len(set(result.labels[group])) == 1 for group in groups)


def test_silhouettes_are_between_rows(messy):
    result = ac.get_onc_clusters(messy, 2)
    expected = silhouette_samples(distances(messy), result.labels)
    np.testing.assert_allclose(result.silhouette_scores, expected, atol=1e-9)


def test_the_search_scores_runs_as_scikit_learn_does(messy):
    distance, counts = distances(messy), np.array([2, 9, 70, 139])
    labels = np.array([np.random.default_rng(k).permutation(140) % k for k in counts])
    values = np.zeros(labels.shape)
    onc_search._silhouettes_of_runs(read_only(distance), labels, counts, values)
    expected = [silhouette_samples(distance, row, metric="precomputed") for row in labels]
    np.testing.assert_allclose(values, expected, atol=1e-12)


@pytest.mark.parametrize(("size", "largest"), [(2, 2), (30, 29), (200, 199), (3000, 400)])
def test_every_count_is_run_repeat_times(size, largest):
    tasks = onc_search._plan(size, largest, SETTINGS)
    counts = np.concatenate([task.counts for task in tasks])
    assert np.bincount(counts).tolist() == [0, 0] + [10] * (largest - 1)
    assert len({task.entropy for task in tasks}) == len(tasks)
    for _, counts, kept in tasks:
        assert ((kept == 0) | (kept == np.append(0, counts[:-1]))).all()


def test_equal_quality_goes_to_the_higher_mean_then_the_smaller_count():
    qualities, counts = np.array([1, 3 + 1e-14, 3, 3]), np.array([2, 3, 5, 4])
    assert onc_search.best_run(qualities, np.array([0.9, 0.2, 0.5, 0.4]), counts) == 2
    assert onc_search.best_run(qualities, np.array([0.9, 0.2, 0.5, 0.5]), counts) == 3


def test_singletons_and_zero_spread_score_finitely():
    values = np.array([0, 0.5, 0.5, 0.2, 0.4])
    partition = onc_search.Partition(np.array([0, 1, 1, 2, 2]), values, {})
    assert onc_search.cluster_statistics(partition) == pytest.approx([0, 2**25, 3])


def t_statistics(distance, labels):
    values = silhouette_samples(distance, labels)
    clusters = [values[labels == label] for label in np.unique(labels)]
    return np.array([own.mean() / max(own.std(), 2**-26) for own in clusters])


@pytest.mark.parametrize(("seed", "is_kept"), [(3, True), (4, True), (23, False)])
def test_a_second_look_is_kept_only_if_it_beats_the_weak_clusters(seed, is_kept):
    returns = ac.simulate_market((3,) * 8, 200, group=0.7, seed=seed).returns
    correlation = np.corrcoef(returns.T)
    distance = distances(correlation)
    first = onc_search._search(as_points(distance), 24, SETTINGS).labels
    before = t_statistics(distance, first)
    is_weak = before < before.mean()
    pool, second = np.flatnonzero(is_weak[first]), first.copy()
    second[pool] = 24 + ac.get_onc_clusters(correlation[np.ix_(pool, pool)]).labels
    assert is_weak.sum() > 2
    assert blocks(first) != blocks(second)
    assert (t_statistics(distance, second).mean() > before[is_weak].mean()) == is_kept
    assert blocks(ac.get_onc_clusters(correlation).labels) == blocks(second if is_kept else first)


def test_the_answer_depends_on_the_seed_alone(messy, capsys):
    result = ac.get_onc_clusters(messy, n_jobs=1)
    assert not capsys.readouterr().err
    assert ac.get_onc_clusters(messy, n_jobs=2, progress=True) == result
    assert "ONC" in capsys.readouterr().err
    assert ac.get_onc_clusters(messy, 1, seed=1) != ac.get_onc_clusters(messy, 1, seed=2)


@pytest.mark.parametrize("max_k", [1, 2, 7, 10])
def test_max_k_holds_after_re_clustering(messy, max_k):
    assert min(2, max_k) <= len(ac.get_onc_clusters(messy, max_k=max_k).clusters) <= max_k


def test_absolute_correlations_join_mirror_images():
    signs = np.array([1, 1, -1, 1, 1, -1])
    correlation = block_correlation((3, 3)) * np.outer(signs, signs)
    assert ac.get_onc_clusters(correlation, absolute=True).labels.tolist() == [0, 0, 0, 1, 1, 1]
    assert ac.get_onc_clusters(correlation).labels[2] != 0


def test_identical_rows_are_one_cluster():
    result = ac.get_onc_clusters(np.ones((5, 5)))
    assert result.clusters == {0: [0, 1, 2, 3, 4]}
    assert result.silhouette_scores.tolist() == [0] * 5


def test_no_structure_still_gives_two_clusters():
    assert len(ac.get_onc_clusters(np.eye(7)).clusters) == 2


def test_correlations_out_of_range_are_clamped_with_a_warning():
    with pytest.warns(ac.AssetClustersWarning, match="0 and 1 have a correlation of 1.2"):
        result = ac.get_onc_clusters(block_correlation((3, 3), within=1.2))
    assert result == ac.get_onc_clusters(block_correlation((3, 3), within=1))


def test_the_estimator_agrees_and_names_are_kept(sp500):
    found, result = ac.get_onc_clusters(sp500.corr()), ac.clusterise("onc", sp500)
    assert found.groups == result.groups
    assert found.groups[0][0] == "AAPL"
    assert pickle.loads(pickle.dumps(found)) == found
    assert list(dict(found)) == ["clusters", "silhouette_scores", "ordered_correlation", "assets"]
    assert list(result.scores) == list(range(2, 20))
    values = found.silhouette_scores
    assert result.scores[result.k] == pytest.approx(values.mean() / values.std())


def test_the_estimator_takes_weights_and_ready_distances(sp500):
    weighted = ac.factory(ac.OncEstimator(), ac.ObsWeights.exponential(252, 20))
    result = ac.clusterise(weighted, sp500)
    assert not np.allclose(result.S, sp500.corr())
    assert ac.clusterise("onc", ac.from_distance(result.D)).res == result.res
    with pytest.raises(ac.InputError, match="ready distances"):
        ac.clusterise(ac.OncEstimator(absolute=True), ac.from_distance(result.D))


@pytest.mark.parametrize(
    ("matrix", "options", "message"),
    [
        (np.eye(3), {"repeat": 0}, "repeat"),
        (np.eye(3), {"n_jobs": 0}, "n_jobs"),
        (np.eye(3), {"max_k": 0}, "max_k"),
        (np.ones((3, 4)), {}, "square"),
        ([[1.0]], {}, "at least two"),
        ([[1, np.nan], [np.nan, 1]], {}, "nan"),
    ],
)
def test_bad_input_is_named(matrix, options, message):
    with pytest.raises(ac.InputError, match=message):
        ac.get_onc_clusters(matrix, **options)
