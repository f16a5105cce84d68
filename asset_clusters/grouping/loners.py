"""Assets that belong to no cluster, and assets that are only copies of another."""

import numpy as np

from asset_clusters.core.arrays import Bools, Floats, Ints, read_only
from asset_clusters.dependence.market import market_loadings
from asset_clusters.grouping.evidence import SIGNIFICANT, chance_bar
from asset_clusters.runtime.jit import kernel
from asset_clusters.tree.partitions import cluster_sums

_SHARE_CLASS = 0.93
"""Assets that correlate above this, and with no others, count as one. Otherwise the share classes
of a firm would have a factor of their own, and so make a group."""

_MOST_CLASSES = 4  # More near copies than this are a group.
_MEDIAN_SQUARE = 0.455  # Of a standard normal variable.


def first_copies(correlation: Floats, order: Ints) -> Ints:
    """For each asset, the first in `order` among its exact duplicates or its share classes."""
    first = np.arange(order.size)
    n_near = np.zeros(order.size, np.int64)
    _count_above(read_only(correlation), _SHARE_CLASS, n_near)
    close = order[n_near[order] > 1]
    if close.size == 0:
        return first
    among = correlation[close[:, None], close]
    first[close] = close[(among == 1).argmax(axis=1)]
    is_distinct = first[close] == close
    distinct = close[is_distinct]
    is_near = among[is_distinct][:, is_distinct] > _SHARE_CLASS
    leaders, counts = is_near.argmax(axis=1), is_near.sum(axis=1)
    # Where most assets come in threes or fours, those are the groups.
    most = _MOST_CLASSES if order.size - close.size > np.unique(leaders).size else 2
    is_copy = (counts <= most) & (is_near == is_near[leaders]).all(axis=1)
    is_copy &= ~(is_near & ~is_copy).any(axis=1)
    first[distinct[is_copy]] = distinct[leaders[is_copy]]
    return first[first]


def related_minority(correlation: Floats, rows: Floats) -> Bools | None:
    """The assets that correlate with any others, if they are few enough to drown in the rest."""
    n_others = rows.size - 1
    squares = np.einsum("ij,ij->i", correlation, correlation) - 1

    def z_scores(noise: Floats) -> Floats:
        scores: Floats = (squares / noise - n_others) / np.sqrt(2 * n_others + 1e-9)
        return scores

    noise = 1 / np.maximum(rows - 1, 1)
    if not 3 < np.count_nonzero(z_scores(noise) > SIGNIFICANT) < rows.size / 2:
        return None
    # Strategies that trade on different rows show less noise than their few rows suggest.
    scores = z_scores(noise.clip(1e-12, np.median(np.square(correlation)) / _MEDIAN_SQUARE + 1e-12))
    is_related = scores > SIGNIFICANT
    # Chance lifts a few assets just past the bar, whereas groups clear it by far.
    if is_related.sum() >= rows.size / 2 or np.median(scores[is_related]) < 2 * SIGNIFICANT:
        return None
    # So does a faint market for its closest followers, but the rest then follow them too.
    ties = correlation @ is_related
    error = np.sqrt(abs(ties[is_related].sum()) * noise[~is_related].sum())
    return is_related if ties[~is_related].sum() < SIGNIFICANT * error else None


def join_nearest(correlation: Floats, labels: Ints, rows: Floats) -> Ints:
    """Put each asset labelled -1 in the cluster that it correlates with beyond chance, if any."""
    k, is_member = int(labels.max()) + 1, labels >= 0
    sums = cluster_sums(correlation[is_member], labels[is_member], k)
    blocks = cluster_sums(sums.T[is_member], labels[is_member], k).diagonal()
    fits = sums / np.sqrt(blocks.clip(1e-9))[:, None]
    return np.where(
        ~is_member & (fits.max(axis=0) > chance_bar(k, rows)), fits.argmax(axis=0), labels
    )


def find_loners(correlation: Floats, labels: Ints, rows: Floats) -> Bools:
    """The assets whose correlation with their cluster is near zero, and clearly below its usual.

    Near zero is enough for an asset that has one partner far closer than is usual.
    A single cluster whose mean correlation is not significant holds nothing but loners.
    """
    totals, nearest = np.zeros((2, labels.size))
    members = np.argsort(labels, kind="stable")
    sizes = np.bincount(labels)
    _sum_mates(read_only(correlation), members, np.append(0, sizes.cumsum()), totals, nearest)
    blocks = np.bincount(labels, totals)
    if sizes.size == 1 and blocks[0] * np.sqrt(rows.mean() / 2) < SIGNIFICANT * labels.size:
        return np.ones(labels.size, np.bool_)
    spreads = np.sqrt(np.maximum((blocks + sizes)[labels] - 2 * totals - 1, 1e-9))
    fits = np.maximum(totals / spreads, 0)
    # Weighting each member by its fit keeps a crowd of loners from setting the standard.
    usual = (np.bincount(labels, fits**2) / (np.bincount(labels, fits) + 1e-9))[labels]
    # Leaving out the nearest mate keeps two bonds among stocks from vouching for each other.
    fits = (totals - nearest * (sizes[labels] > 3)) / spreads
    noise = SIGNIFICANT / np.sqrt(rows)
    has_partner = (sizes[labels] > 3) & (nearest > usual + noise)
    are_loners: Bools = (fits < noise) & ((fits < usual / 2 - noise) | has_partner)
    return are_loners


def with_outsiders(correlation: Floats, labels: Ints, rows: Floats) -> Ints:
    """Labels with one more cluster for the loners that have a partner or are unrelated, if any.

    This is for overlapping groups, where a cluster for each loner would come and go daily. So would
    one for the loners that merely follow the market weakly, which therefore stay where they are.
    """
    loners, k = np.flatnonzero(find_loners(correlation, labels, rows)), labels.max() + 1
    if loners.size == 0:
        return labels
    links = link_loners(correlation[loners[:, None], loners], rows[loners])
    z_scores = np.abs(market_loadings(correlation)[loners]) * np.sqrt(rows[loners])
    extended = labels.copy()
    extended[loners[(z_scores < SIGNIFICANT - 1) | (np.bincount(links)[links] > 1)]] = k
    return extended


def link_loners(correlation: Floats, rows: Floats) -> Ints:
    """Labels that join the loners which correlate beyond what chance gives among so many pairs."""
    bar = chance_bar(rows.size**2, rows)
    are_linked = correlation > np.maximum.outer(bar, bar)
    if np.count_nonzero(are_linked) == np.count_nonzero(are_linked.diagonal()):
        return np.arange(rows.size)
    from scipy.sparse.csgraph import connected_components

    return connected_components(are_linked, directed=False)[1].astype(np.int64)


@kernel()
def _count_above(correlation: Floats, bar: float, counts: Ints) -> None:
    for asset in range(counts.size):
        row, count = correlation[asset], 0
        for other in range(row.size):
            count += row[other] > bar
        counts[asset] = count


@kernel()
def _sum_mates(
    correlation: Floats, members: Ints, starts: Ints, totals: Floats, nearest: Floats
) -> None:
    """The sum and the largest of each asset's correlations with the rest of its cluster."""
    for cluster in range(starts.size - 1):
        mates = members[starts[cluster] : starts[cluster + 1]]
        for asset in mates:
            row, total, largest = correlation[asset], 0.0, 0.0
            for mate in mates:
                value = 0.0 if mate == asset else row[mate]
                total += value
                largest = max(largest, value)
            totals[asset], nearest[asset] = total, largest
