"""Pool the correlations of assets whose histories overlap too little to be judged pair by pair."""

import numpy as np

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.tree.dendrogram import ward_tree
from asset_clusters.tree.partitions import block_sums, cluster_sums, compact

# The rough groups start as more pieces than there can be groups, since pieces are only merged.
_PIECE_SIZE, _LEAST_PIECES, _MOST_PIECES = 5, 12, 200
_ROUNDS = 3


def pool_pairs(correlation: Floats, overlap: Floats, n_rows: float) -> Floats:
    """Draw each pair towards the mean correlation of their two rough groups.

    A pair keeps the share `overlap` of its own value: its shared rows over those of the shorter
    history. Otherwise assets that live at the same time would look like a group.
    `n_rows` is the number of independent rows that the mean asset has.
    """
    n_assets = len(correlation)
    weights = overlap - np.eye(n_assets)
    means = (weights * correlation).sum(axis=1) / np.maximum(weights.sum(axis=1), 1e-9)
    market = np.outer(means, means) / means.mean() if means.mean() > 0 else 0.0
    excess = weights * (correlation - market)
    distance = np.sqrt(np.maximum(1 - excess - np.eye(n_assets), 0))
    n_pieces = min(max(n_assets // _PIECE_SIZE, _LEAST_PIECES), _MOST_PIECES, n_assets // 2)
    labels = ward_tree(distance).labels(max(n_pieces, 1))
    for _ in range(_ROUNDS):
        labels = _merged(excess, weights, _moved(excess, weights, labels), 0.0)
    # Groups that are chance, or that hardly ever live at the same time, are more simply one group.
    labels = _merged(excess, weights, labels, 1 / n_rows)
    pooled = _block_sums(excess, labels) / (_block_sums(weights, labels) + 1)
    model = np.clip(market + pooled[labels[:, None], labels], -1, 1)
    return np.where(correlation == 1, 1, overlap * correlation + (1 - overlap) * model)


def _moved(excess: Floats, weights: Floats, labels: Ints) -> Ints:
    """Put each asset in the cluster with which its excess correlation is most significant."""
    for _ in range(2 * _ROUNDS):
        k = int(labels.max()) + 1
        sums, totals = cluster_sums(excess, labels, k), cluster_sums(weights, labels, k)
        labels = compact((sums / np.sqrt(totals + 1e-9)).argmax(axis=0))
    return labels


def _merged(excess: Floats, weights: Floats, labels: Ints, naming_cost: float) -> Ints:
    """Join clusters while the pairs across them are nearer to the excess within than to none.

    `naming_cost` weighs what a merger saves in naming each asset's cluster.
    """
    sums, totals = _block_sums(excess, labels), _block_sums(weights, labels)
    sizes = np.bincount(labels).astype(np.float64)
    while True:
        within = (sums.diagonal() / (totals.diagonal() + 1)).clip(0)
        expected, joint = np.minimum.outer(within, within), np.add.outer(sizes, sizes).clip(1)
        apart = sizes * np.log(sizes.clip(1))
        support = expected * (sums - totals * expected / 2)
        support += naming_cost * (joint * np.log(joint) - np.add.outer(apart, apart))
        np.fill_diagonal(support, 0)
        kept, gone = divmod(int(support.argmax()), len(support))
        if support[kept, gone] <= 1e-9:
            return compact(labels)
        labels = np.where(labels == gone, kept, labels)
        sizes[kept], sizes[gone] = sizes[kept] + sizes[gone], 0
        for blocks in (sums, totals):
            blocks[kept] += blocks[gone]
            blocks[:, kept] += blocks[:, gone]
            blocks[gone] = blocks[:, gone] = 0


def _block_sums(matrix: Floats, labels: Ints) -> Floats:
    k = int(labels.max()) + 1
    blocks = block_sums(matrix, labels, k)
    return (blocks + blocks.T) / 2
