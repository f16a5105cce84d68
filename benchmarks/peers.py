"""The peers' calls that several suites share."""

import numpy as np
from numpy.typing import ArrayLike
from skfolio.cluster import HierarchicalClustering
from skfolio.distance import PearsonDistance
from sklearn.cluster import KMeans

import asset_clusters as ac


def skfolio_labels(returns: ArrayLike) -> ac.Ints:
    """Returns to labels with skfolio's defaults."""
    return HierarchicalClustering().fit(PearsonDistance().fit(returns).distance_).labels_


def spectral_labels(returns: ac.Floats) -> ac.Ints:
    """The strongest simple baseline: k-means on the eigenvectors that stand above the noise."""
    scores = np.nan_to_num((returns - np.nanmean(returns, axis=0)) / np.nanstd(returns, axis=0))
    scores = (scores / np.sqrt(np.square(scores).mean(axis=1, keepdims=True) + 1e-12)).clip(-4, 4)
    (n_rows, n_assets), (values, vectors) = scores.shape, np.linalg.eigh(np.corrcoef(scores.T))
    edge = (1 + np.sqrt(n_assets / n_rows)) ** 2 * (1 - values[-1] / n_assets)
    k = max(np.count_nonzero(values > edge), 2)
    points = vectors[:, -k:] / np.linalg.norm(vectors[:, -k:], axis=1, keepdims=True)
    return KMeans(k, n_init=4, random_state=0).fit_predict(points)
