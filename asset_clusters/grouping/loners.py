"""Assets that belong to no cluster, and assets that are only copies of another."""

import numpy as np

from asset_clusters.core.arrays import Bools, Floats, Ints, read_only
from asset_clusters.grouping.evidence import SIGNIFICANT, chance_bar
from asset_clusters.runtime.jit import kernel

_SHARE_CLASS = 0.95
"""Two assets that correlate above this, and with no third, count as one. Otherwise the two share
classes of a firm would have a factor of their own, and so make a group."""


def representatives(correlation: Floats, order: Ints) -> Ints:
    """For each asset, the first in `order` among its exact duplicates or its two share classes."""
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
    is_paired = is_near.sum(axis=1) == 2
    is_paired &= ~(is_near & ~is_paired).any(axis=1)
    first[distinct[is_paired]] = distinct[is_near[is_paired].argmax(axis=1)]
    return first[first]


def find_loners(correlation: Floats, labels: Ints, rows: Floats) -> Bools:
    """The assets whose correlation with their cluster is near zero, and clearly below its usual.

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
    are_loners: Bools = (fits < noise) & (fits < usual / 2 - noise)
    return are_loners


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
