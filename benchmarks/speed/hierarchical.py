"""`ClustersEstimator()`: labels, the silhouette rule and the optimal leaf order."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from riskfolio.src.AuxFunctions import std_silhouette_score
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

import asset_clusters as ac
from benchmarks.harness import Job, market
from benchmarks.peers import skfolio_labels

_DEFAULT = ac.ClustersEstimator()


def jobs() -> Iterator[Job]:
    for n_assets in (50, 500, 2000, 5000):
        yield from _labels(market(n_assets))
    yield _silhouettes(market(2000))
    yield _ordered(market(1000), target=50)
    yield _ordered_from_distances(market(1000))
    yield _ordered(market(2000), target=100)
    yield _order_beside_labels(market(5000))
    yield _chain(2000)


def _labels(returns: ac.Floats) -> Iterator[Job]:
    for name, peer, target in (
        ("skfolio", lambda: skfolio_labels(returns), 3),
        ("bare `X.T @ X`", lambda: returns.T @ returns, None),
    ):
        yield Job(
            name="`clusterise`, labels",
            size=f"{returns.shape[1]:,} assets",
            ours=lambda: ac.clusterise(_DEFAULT, returns).labels,
            peer_name=name,
            peer=peer,
            target=target,
        )


def _silhouettes(returns: ac.Floats) -> Job:
    result = ac.clusterise(_DEFAULT, returns, branchorder="r")
    tree, frame = result.linkage_matrix, pd.DataFrame(result.D)
    rule = ac.OptimalNumberClusters(max_k=100, alg="silhouette")
    return Job(
        name="Silhouette rule, every k",
        size="2,000 assets",
        ours=lambda: ac.optimal_number_clusters(rule, tree, result.D),
        peer_name="Riskfolio-Lib",
        peer=lambda: std_silhouette_score(frame, tree, max_k=100),
        target=100,
    )


def _scipy_ordered(returns: ac.Floats) -> ac.Floats:
    distance = np.sqrt(np.clip((1 - np.corrcoef(returns.T)) / 2, 0, 1))
    return linkage(squareform(distance, checks=False), "ward", optimal_ordering=True)


def _ordered(returns: ac.Floats, target: float) -> Job:
    return Job(
        name="Returns to optimally ordered tree",
        size=f"{returns.shape[1]:,} assets",
        ours=lambda: ac.clusterise(_DEFAULT, returns).linkage_matrix,
        peer_name="SciPy",
        peer=lambda: _scipy_ordered(returns),
        target=target,
    )


def _ordered_from_distances(returns: ac.Floats) -> Job:
    """The same job without the correlation, whose matrix product both sides hand to BLAS."""
    distance = ac.clusterise(_DEFAULT, returns).D
    return Job(
        name="Distances to optimally ordered tree",
        size=f"{len(distance):,} assets",
        ours=lambda: ac.clusterise(_DEFAULT, ac.from_distance(distance)).linkage_matrix,
        peer_name="SciPy",
        peer=lambda: linkage(squareform(distance), "ward", optimal_ordering=True),
        target=50,
    )


def _order_beside_labels(returns: ac.Floats) -> Job:
    return Job(
        name="Returns to optimally ordered tree",
        size="5,000 assets",
        ours=lambda: ac.clusterise(_DEFAULT, returns).linkage_matrix,
        peer_name="our labels",
        peer=lambda: ac.clusterise(_DEFAULT, returns).labels,
        target=1 / 10,
    )


def _chain(n_assets: int) -> Job:
    points = np.cumsum(np.linspace(1, 2, n_assets))
    distance = np.abs(points[:, None] - points)
    estimator = ac.ClustersEstimator(alg=ac.HClustAlgorithm(linkage="single"))
    return Job(
        name="Distances to ordered chain-shaped tree",
        size=f"{n_assets:,} assets",
        ours=lambda: ac.clusterise(estimator, ac.from_distance(distance)).linkage_matrix,
        peer_name="SciPy",
        peer=lambda: linkage(squareform(distance), "single", optimal_ordering=True),
    )
