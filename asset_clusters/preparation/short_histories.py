"""Pool the correlations of assets whose histories overlap too little to be judged pair by pair."""

import numpy as np

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.grouping.finest import ward_tree
from asset_clusters.grouping.moves import compact
from asset_clusters.tree.partitions import cluster_sums

_PIECE_SIZE, _MOST_PIECES = 5, 200
_ROUNDS = 3


def pool_pairs(correlation: Floats, overlap: Floats) -> Floats:
    """Draw each pair towards the mean correlation of their two rough groups.

    A pair keeps the share `overlap` of its own value: its shared rows over the geometric mean of
    the two assets' rows. Otherwise assets that live at the same time would look like a group.
    """
    n_assets = len(correlation)
    weights = overlap - np.eye(n_assets)
    means = (weights * correlation).sum(axis=1) / np.maximum(weights.sum(axis=1), 1e-9)
    market = np.outer(means, means) / means.mean() if means.mean() > 0 else 0.0
    excess = weights * (correlation - market)
    distance = np.sqrt(np.maximum(1 - excess - np.eye(n_assets), 0))
    labels = ward_tree(distance).labels(min(max(n_assets // _PIECE_SIZE, 1), _MOST_PIECES))
    for _ in range(_ROUNDS):
        labels = _merged(excess, weights, _moved(excess, weights, labels), 0)
    # Groups that hardly ever live at the same time are more simply one group.
    labels = _merged(excess, weights, labels, 1)
    pooled = _block_sums(excess, labels) / (_block_sums(weights, labels) + 1)
    model = np.clip(market + pooled[labels[:, None], labels], -1, 1)
    return np.where(correlation == 1, 1, overlap * correlation + (1 - overlap) * model)


def _moved(excess: Floats, weights: Floats, labels: Ints) -> Ints:
    """Put each asset in the cluster whose mean excess correlation fits its own pairs best."""
    for _ in range(2 * _ROUNDS):
        k, assets = int(labels.max()) + 1, np.arange(labels.size)
        sums, totals = cluster_sums(excess, labels, k), cluster_sums(weights, labels, k)
        within = np.bincount(labels, sums[labels, assets])
        within /= np.bincount(labels, totals[labels, assets]) + 1
        fits = sums * within.clip(0)[:, None] - totals * within[:, None] ** 2 / 2
        labels = compact(fits.argmax(axis=0))
    return labels


def _merged(excess: Floats, weights: Floats, labels: Ints, prior: float) -> Ints:
    """Join clusters while the pairs across them show half the excess of the pairs within.

    `prior` imaginary pairs across any two clusters show the whole of it.
    """
    sums, totals = _block_sums(excess, labels), _block_sums(weights, labels)
    while True:
        within = sums.diagonal() / (totals.diagonal() + 1)
        support = sums + (prior - totals) * np.minimum.outer(within, within) / 2
        np.fill_diagonal(support, 0)
        kept, gone = divmod(int(support.argmax()), len(support))
        if support[kept, gone] <= 0:
            return compact(labels)
        labels = np.where(labels == gone, kept, labels)
        for blocks in (sums, totals):
            blocks[kept] += blocks[gone]
            blocks[:, kept] += blocks[:, gone]
            blocks[gone] = blocks[:, gone] = 0


def _block_sums(matrix: Floats, labels: Ints) -> Floats:
    k = int(labels.max()) + 1
    blocks = cluster_sums(cluster_sums(matrix, labels, k).T, labels, k)
    return (blocks + blocks.T) / 2
