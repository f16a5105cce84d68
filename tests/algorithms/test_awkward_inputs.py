"""Every algorithm beyond the linkages, crossed with the inputs that trip clustering up."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import asset_clusters as ac
from tests.support import blocks

ESTIMATORS = {
    "kmeans": ac.ClustersEstimator(alg="kmeans", onc="silhouette"),
    "central": ac.ClustersEstimator(alg=ac.KMeansAlgorithm(init="central")),
    "dbht": ac.ClustersEstimator(alg="dbht", onc="silhouette"),
    "onc": ac.OncEstimator(),
    "mst": ac.NetworkClustersEstimator(onc="silhouette"),
    "mst-kmeans": ac.NetworkClustersEstimator(alg="kmeans"),
    "mst-dbht": ac.NetworkClustersEstimator(alg="dbht"),
    "tmfg": ac.NetworkClustersEstimator(nte=ac.NetworkEstimator(alg="tmfg")),
    "tmfg-2": ac.NetworkClustersEstimator(nte=ac.NetworkEstimator(alg="tmfg", n=2)),
}
each = pytest.mark.parametrize("name", ESTIMATORS)


def labels(name, returns):
    return ac.clusterise(ESTIMATORS[name], returns).labels


@pytest.mark.parametrize("name", ["kmeans", "dbht", "onc"])
def test_planted_groups_are_found(name):
    market = ac.simulate_market((12, 9, 7, 5), 1000, group=1.0, dispersion=0.1)
    assert blocks(labels(name, market.returns)) == blocks(market.labels)


@pytest.mark.parametrize("name", [name for name in ESTIMATORS if "dbht" not in name])
@pytest.mark.parametrize("size", [1, 2, 3])
def test_a_few_assets(name, size, planted):
    expected = min(size, 2) if name == "onc" else 1
    assert len(set(labels(name, planted.returns[:, :size]))) == expected


@each
@pytest.mark.parametrize("seed", range(4))
def test_the_order_of_columns_does_not_matter(name, seed):
    returns = ac.simulate_market((14, 11, 8, 7), 150, group=0.5, seed=seed).returns
    order = np.random.default_rng(seed).permutation(40)
    assert blocks(labels(name, returns[:, order]), order) == blocks(labels(name, returns))


@each
def test_a_duplicate_joins_its_original_and_a_mirror_image_works(name, planted):
    returns = np.column_stack([planted.returns, planted.returns[:, 3], -planted.returns[:, 5]])
    found = labels(name, returns)
    assert found[12] == found[3]
    assert found.max() > 0


@each
@pytest.mark.filterwarnings("ignore:.*left in one cluster")
@pytest.mark.parametrize("n_distinct", [1, 2])
def test_k_never_exceeds_the_distinct_assets(name, n_distinct, planted):
    found = labels(name, np.tile(planted.returns[:, :n_distinct], 16))
    assert found.tolist() == found[:n_distinct].tolist() * 16


@each
def test_threads_agree_and_leave_the_data_alone(name):
    returns = np.asfortranarray(ac.simulate_market((12, 9, 7, 5), 20).returns)
    before = returns.copy()
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(labels, [name] * 4, [returns] * 4))
    assert all(np.array_equal(result, labels(name, before)) for result in results)
    assert np.array_equal(returns, before)
