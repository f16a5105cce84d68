"""Clusters that stand apart in the assets' loadings, however strong the factors across them are.

A style spreads the members of every group along one direction, and a strong style then decides
which assets are near each other. Measuring distances against the spread within clusters, as
linear discriminant analysis does, makes the strength of a factor irrelevant.
"""

import numpy as np

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.grouping.moves import MOST_ROUNDS, OVERLAPPING
from asset_clusters.runtime.jit import kernel
from asset_clusters.tree.partitions import cluster_sums, compact, squared_distances

_APART = 5.0
"""Clusters whose centres are fewer deviations apart are parts of one clump. The two halves of a
bell curve are 2.7 apart, and those of a flat spread 3.5."""

_FARTHEST = 1.25
"""No point lies farther out than this many times the ninth decile. A fund that holds a whole group
has hardly any noise, and would otherwise be a clump of its own."""


def signal_to_noise(loadings: Floats) -> Floats:
    """(N, n_factors) each asset's `loadings` over its own noise, less their mean.

    On that scale an asset's loading on its group does not shrink as that on a style grows.
    """
    points = loadings / np.sqrt(np.maximum(1 - np.square(loadings).sum(axis=1), 0.1))[:, None]
    lengths = np.sqrt(np.square(points).sum(axis=1))
    farthest = _FARTHEST * np.sort(lengths)[-1 - lengths.size // 10]
    points /= np.maximum(lengths / (farthest + 1e-12), 1)[:, None]
    centred: Floats = points - points.mean(axis=0)
    return centred


def find_clumps(points: Floats, labels: Ints, n_rows: float) -> Ints | None:
    """Labels of the clumps among the `points` of `signal_to_noise`; None if they form a continuum.

    The search starts from `labels`, and can only lower their count.
    """
    scatter = points.T @ points
    sampling_error = np.eye(len(scatter)) / n_rows

    def scaled_by(covariance: Floats) -> Floats:
        values, vectors = np.linalg.eigh(covariance + sampling_error)
        scaled: Floats = points @ (vectors / np.sqrt(values))
        return scaled

    labels, _ = _k_means(scaled_by(scatter / len(points)), labels)
    while labels.any():
        sizes = np.bincount(labels)
        sums = cluster_sums(points, labels, sizes.size)
        scaled = scaled_by((scatter - (sums.T / sizes) @ sums) / (len(points) - sizes.size))
        centres = cluster_sums(scaled, labels, sizes.size) / sizes[:, None]
        squares = squared_distances(centres @ centres.T)
        np.fill_diagonal(squares, np.inf)
        first, second = divmod(int(squares.argmin()), sizes.size)
        if squares[first, second] >= _APART**2:
            labels, border_share = _k_means(scaled, labels)
            return labels if labels.any() and border_share < OVERLAPPING / 2 else None
        labels = compact(np.where(labels == first, second, labels))
    return None


def _k_means(points: Floats, labels: Ints) -> tuple[Ints, float]:
    """Lloyd's algorithm. Also gives the share of the points that end near a border."""
    for _ in range(MOST_ROUNDS):
        sizes = np.bincount(labels)
        centres = cluster_sums(points, labels, sizes.size) / sizes[:, None]
        nearest = np.empty_like(labels)
        n_near = _assign(points @ centres.T, centres @ centres.T, nearest)
        if np.array_equal(nearest, labels):
            break
        labels = compact(nearest)
    return labels, n_near / labels.size


@kernel()
def _assign(products: Floats, among: Floats, nearest: Ints) -> int:
    """Find each point's nearest centre, from its `products` with them and those `among` them.

    Returns how many points are less than half as far from a border as their centre is.
    """
    n_near = 0
    for point in range(nearest.size):
        own, highest = 0, -np.inf
        for c in range(len(among)):
            fit = products[point, c] - among[c, c] / 2
            if fit > highest:
                own, highest = c, fit
        is_near = False
        for c in range(len(among)):
            depth = (among[own, own] + among[c, c]) / 2 - among[own, c]
            is_near |= c != own and highest - (products[point, c] - among[c, c] / 2) < depth / 2
        nearest[point] = own
        n_near += is_near
    return n_near
