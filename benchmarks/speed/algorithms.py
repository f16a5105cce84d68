"""ONC, k-means, DBHT and the graphs."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from riskfolio.src.DBHT import DBHTs, PMFG_T2s
from scipy.sparse.csgraph import minimum_spanning_tree as scipy_spanning_tree
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_samples

import asset_clusters as ac
from asset_clusters.algorithms.graphs import minimum_spanning_tree, tmfg
from benchmarks.harness import Job, market

_REPEAT = 10
_SAMPLED_COUNTS = 25


def jobs() -> Iterator[Job]:
    for n_assets in (30, 100, 200, 500):
        yield _onc(n_assets, target=150 if n_assets >= 100 else 2)
    yield _onc(1000)
    yield _onc(2000, max_k=100)
    for n_assets in (50, 500, 2000):
        yield _kmeans(n_assets, target=10 if n_assets >= 500 else 2)
    for n_assets in (20, 120, 200):
        yield _dbht(n_assets, target=200 if n_assets >= 120 else 2)
    yield _dbht_beside_ward(market(5000))
    for n_assets in (50, 500):
        yield from _graphs(n_assets)


def _matrices(n_assets: int) -> tuple[ac.Floats, ac.Floats]:
    return ac.cor_and_dist(ac.Distance(), ac.Covariance(), market(n_assets))


def _sklearn_search(distance: ac.Floats, counts: Sequence[int]) -> int:
    def quality(k: int) -> float:
        labels = KMeans(k, n_init=1, random_state=k).fit_predict(distance)
        silhouettes = silhouette_samples(distance, labels)
        return float(silhouettes.mean() / silhouettes.std())

    return max(counts, key=quality)


def _onc(n_assets: int, *, max_k: int | None = None, target: float | None = None) -> Job:
    """The peer runs evenly spaced counts once each, and is not charged for any re-clustering."""
    correlation, distance = _matrices(n_assets)
    n_counts = (max_k or n_assets - 1) - 1
    middles = (np.arange(_SAMPLED_COUNTS) + 0.5) / _SAMPLED_COUNTS
    sample = (2 + n_counts * middles).astype(int).tolist()
    return Job(
        name="ONC, `repeat=10`" + (f", `max_k={max_k}`" if max_k else ""),
        size=f"{n_assets:,} items",
        ours=lambda: ac.get_onc_clusters(correlation, _REPEAT, max_k=max_k),
        peer_name="scikit-learn loop",
        peer=None if target is None else lambda: _sklearn_search(distance, sample),
        peer_scale=_REPEAT * n_counts / len(sample),
        target=target,
    )


def _kmeans(n_assets: int, target: float) -> Job:
    _, distance = _matrices(n_assets)
    rule = ac.OptimalNumberClusters(alg="silhouette")
    return Job(
        name="k-means, silhouette rule",
        size=f"{n_assets:,} assets",
        ours=lambda: ac.optimal_number_clusters(rule, ac.KMeansAlgorithm(), distance),
        peer_name="scikit-learn loop",
        peer=lambda: _sklearn_search(distance, range(2, math.isqrt(n_assets) + 1)),
        target=target,
    )


def _dbht(n_assets: int, target: float) -> Job:
    _, distance = _matrices(n_assets)
    similarity = ac.MaximumDistanceSimilarity().similarity(distance)
    return Job(
        name="DBHT, distances to ordered tree",
        size=f"{n_assets:,} assets",
        ours=lambda: ac.DBHT().partitions(distance).ordered(distance).linkage_matrix,
        peer_name="Riskfolio-Lib",
        peer=lambda: DBHTs(distance, similarity),
        target=target,
    )


def _dbht_beside_ward(returns: ac.Floats) -> Job:
    return Job(
        name="DBHT, returns to labels",
        size=f"{returns.shape[1]:,} assets",
        ours=lambda: ac.clusterise(ac.ClustersEstimator(alg="dbht"), returns).labels,
        peer_name="our Ward labels",
        peer=lambda: ac.clusterise(ac.ClustersEstimator(), returns).labels,
        target=1 / 10,
    )


def _graphs(n_assets: int) -> Iterator[Job]:
    _, distance = _matrices(n_assets)
    similarity = ac.MaximumDistanceSimilarity().similarity(distance)
    yield Job(
        name="Minimum spanning tree",
        size=f"{n_assets:,} assets",
        ours=lambda: minimum_spanning_tree(distance),
        peer_name="SciPy",
        peer=lambda: scipy_spanning_tree(distance),
    )
    yield Job(
        name="TMFG",
        size=f"{n_assets:,} assets",
        ours=lambda: tmfg(similarity),
        peer_name="Riskfolio-Lib",
        peer=lambda: PMFG_T2s(similarity),
    )
