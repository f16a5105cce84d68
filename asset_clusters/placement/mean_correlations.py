"""Each asset's mean correlation with the members of clusters, from their summed scores."""

import numpy as np

from asset_clusters.core.arrays import Floats, Ints, Singles
from asset_clusters.placement.blocks import map_blocks
from asset_clusters.placement.scores import Scores
from asset_clusters.tree.partitions import compact


def with_own_cluster(scores: Scores, labels: Ints) -> Floats:
    """(N,) the mean correlation with the other members of the asset's cluster; 0 if it is alone."""
    means = np.zeros(labels.size)
    assets = np.flatnonzero(np.bincount(labels)[labels] > 1)
    if assets.size == 0:
        return means
    own = compact(labels[assets])
    sums, weights = _totals(scores, assets, own)
    coverage = scores.columns.coverage

    def of_block(block: slice) -> Floats:
        chosen, presence = assets[block], scores.presence(assets[block])
        products = np.einsum("it,it->i", scores.take(chosen), sums[own[block]], dtype=np.float64)
        overlaps = (weights[own[block]] * (1 if presence is None else presence)).sum(
            axis=1, dtype=np.float64
        )
        return _mean(products - coverage[chosen], overlaps - coverage[chosen])

    means[assets] = np.concatenate(map_blocks(of_block, assets.size, scores.n_rows))
    return means


def with_nearest_cluster(scores: Scores, assets: Ints, labels: Ints) -> Floats:
    """(n,) the highest mean correlation with a cluster that is not the asset's own, or else -1.

    An asset with a negative label is in none of the clusters.
    """
    if labels.max() < 0:
        return np.full(assets.size, -1.0)
    sums, weights = _totals(scores, assets, labels)
    whole = weights.sum(axis=1)

    def of_block(block: slice) -> Floats:
        presence = scores.presence(assets[block])
        overlaps = whole if presence is None else presence @ weights.T
        means = _mean(scores.take(assets[block]) @ sums.T, overlaps)
        means[labels[block, None] == np.arange(len(sums))] = -1
        nearest: Floats = means.max(axis=1)
        return nearest

    return np.concatenate(map_blocks(of_block, assets.size, scores.n_rows), dtype=np.float64)


def _totals(scores: Scores, assets: Ints, labels: Ints) -> tuple[Singles, Singles]:
    """(k, T) each cluster's summed scores, and its members on each row times the row's weight."""
    k = int(labels.max()) + 1
    present = np.zeros((k, scores.n_rows), np.float32)
    present += np.bincount(labels[labels >= 0], minlength=k)[:, None]
    has_gaps = (scores.columns.counts[assets] < scores.n_rows) & (labels >= 0)
    for asset, label in zip(assets[has_gaps].tolist(), labels[has_gaps].tolist(), strict=True):
        present[label] -= np.isnan(scores.columns.values[asset])
    present *= scores.columns.shares
    return scores.sums(assets, labels, k).astype(np.float32), present


def _mean(products: Floats | Singles, overlaps: Floats | Singles) -> Floats:
    """A pair counts by the weight of the rows that it shares."""
    means: Floats = np.where(overlaps > 1e-4, products / np.maximum(overlaps, 1e-4), 0).clip(-1, 1)
    return means
