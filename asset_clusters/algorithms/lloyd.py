"""k-means on the rows of a matrix, from their pairwise squared distances alone.

No centre is ever formed. With s the weighted sum of the squared distances from a point to the
members of a cluster, and W their weight, the point lies s / W - spread from the centre, where
the spread is half the members' own mean of s / W. Only a point that moves changes the sums.
"""

import math
from typing import NamedTuple

import numpy as np

from asset_clusters.core.arrays import Floats, Ints, read_only
from asset_clusters.core.errors import InputError
from asset_clusters.runtime.gram import gram
from asset_clusters.runtime.jit import kernel

_MAX_STEPS = 100
# A squared distance below this share of the two squared norms is round-off, and counts as zero.
_ROUNDING = 1e-13


class Points(NamedTuple):
    """The rows of a matrix, sorted so that a seed picks the same ones in any order of the assets.

    Point p is row `order[p]`, and `squared` holds the points' squared Euclidean distances.
    """

    order: Ints
    squared: Floats
    n_distinct: int


class Fits(NamedTuple):
    """A row for each run: every point's label, and its squared distance to its centre."""

    labels: Ints
    costs: Floats


def as_points(rows: Floats) -> Points:
    """Measure every pair of rows. Two that differ by round-off only are at distance 0."""
    totals = rows.sum(axis=1)
    if not np.isfinite(totals).all():
        raise InputError("The distance matrix holds NaN or infinity. Check the distance estimator.")
    order = np.argsort(totals, kind="stable")
    centred = rows[order]
    centred -= centred.mean(axis=0)
    squared = gram(centred.T)
    n_distinct = _square_distances(squared, squared.diagonal().copy())
    return Points(order, read_only(squared), n_distinct)


def fit_from_seeds(squared: Floats, weights: Floats, seeds: Ints) -> Fits:
    """One run of Lloyd's algorithm, from centres at the points `seeds`."""
    labels, costs = squared[seeds].argmin(axis=0), squared[seeds].min(axis=0)
    _lloyd(squared, weights, np.empty((seeds.size, len(squared))), labels, costs)
    return Fits(labels[None], costs[None])


def fit_from_random(
    squared: Floats, weights: Floats, counts: Ints, kept: Ints, rng: np.random.Generator
) -> Fits:
    """A run of k-means++ and Lloyd's algorithm for each of `counts`.

    k-means++ adds one seed at a time, so the start for a count can be extended to a larger one.
    `kept` is 0 for a run that starts afresh, and else the count of the run before it.
    """
    shape = (counts.size, len(squared))
    fits = Fits(np.empty(shape, np.int64), np.empty(shape))
    _fit_runs(squared, weights, counts, kept, rng, np.empty((counts.max(), len(squared))), *fits)
    return fits


@kernel()
def _square_distances(products: Floats, norms: Floats) -> int:
    """Turn inner products into squared distances in place, and count the distinct points."""
    n_distinct = 0
    for i in range(norms.size):
        row, n_duplicates = products[i], 0
        for j in range(row.size):
            scale = norms[i] + norms[j]
            value = scale - 2 * row[j]
            row[j] = value if value > _ROUNDING * scale else 0.0
        for j in range(i):
            n_duplicates += row[j] == 0
        n_distinct += n_duplicates == 0
    return n_distinct


@kernel()
def _fit_runs(
    squared: Floats,
    weights: Floats,
    counts: Ints,
    kept: Ints,
    rng: np.random.Generator,
    sums: Floats,
    labels: Ints,
    costs: Floats,
) -> None:
    """Fill a row of `labels` and `costs` for each run of `fit_from_random`.

    A point's gap is its squared distance to the nearest seed so far.
    """
    size = len(squared)
    nearest, gaps, cumulative = np.empty(size, np.int64), np.empty(size), np.empty(size)
    for run in range(counts.size):
        n_trials = 2 + int(math.log(counts[run]))
        for label in range(kept[run], counts[run]):
            if label == 0:
                seed = int(rng.random() * size)
            else:
                seed = _next_seed(squared, gaps, n_trials, rng, cumulative)
            row = squared[seed]
            for point in range(size):
                is_nearer = (label == 0) | (row[point] < gaps[point])
                nearest[point] = label if is_nearer else nearest[point]
                gaps[point] = row[point] if is_nearer else gaps[point]
        for point in range(size):
            labels[run, point], costs[run, point] = nearest[point], gaps[point]
        _lloyd(squared, weights, sums[: counts[run]], labels[run], costs[run])


@kernel("reassoc", "nsz", "nnan")
def _next_seed(
    squared: Floats, gaps: Floats, n_trials: int, rng: np.random.Generator, cumulative: Floats
) -> int:
    """Of a few points drawn in proportion to their gaps, the one that closes the gaps most."""
    total = 0.0
    for point in range(gaps.size):
        total += gaps[point]
        cumulative[point] = total
    best, least = 0, np.inf
    for _ in range(n_trials):
        # Bisection finds the point at which the cumulative gaps pass the draw.
        draw, trial, span = rng.random() * total, 0, gaps.size
        while span > 1:
            half = span // 2
            trial += half * (cumulative[trial + half - 1] <= draw)
            span -= half
        row, left = squared[trial], 0.0
        for point in range(gaps.size):
            left += row[point] if row[point] < gaps[point] else gaps[point]
        # Two points that only bring each other closer tie, and round-off must not choose.
        if left < least * (1 - 1e-12):
            best, least = trial, left
    return best


@kernel("contract")
def _lloyd(squared: Floats, weights: Floats, sums: Floats, labels: Ints, costs: Floats) -> None:
    """Improve `labels` until no point moves. `sums` is scratch space, with a row per cluster."""
    k, size = sums.shape
    wanted, gaps = np.empty(size, np.int64), np.empty(size)
    shares, spreads = np.empty(k), np.empty(k)
    for point in range(size):
        wanted[point], gaps[point], labels[point] = labels[point], costs[point], -1
    sums.fill(0.0)
    for _ in range(_MAX_STEPS):
        _fill_empty(squared, wanted, gaps, k)
        if not _move(squared, weights, sums, labels, wanted):
            break
        shares.fill(0.0)
        spreads.fill(0.0)
        for point in range(size):
            shares[labels[point]] += weights[point]
            spreads[labels[point]] += weights[point] * sums[labels[point], point]
        for cluster in range(k):
            shares[cluster] = 1 / shares[cluster]
            spreads[cluster] *= shares[cluster] * shares[cluster] / 2
        for point in range(size):
            mean = sums[labels[point], point] * shares[labels[point]]
            cost = mean - spreads[labels[point]]
            costs[point] = cost if cost > 0 else 0.0
            gaps[point] = cost - 1e-12 * abs(mean)  # Round-off must not move a point.
        for cluster in range(k):
            row, share, spread = sums[cluster], shares[cluster], spreads[cluster]
            for point in range(size):
                gap = row[point] * share - spread
                if gap < gaps[point]:
                    gaps[point], wanted[point] = gap, cluster


@kernel()
def _fill_empty(squared: Floats, labels: Ints, gaps: Floats, k: int) -> None:
    """Give each empty cluster the point farthest from its centre, of those that are not alone."""
    sizes = np.empty(k, np.int64)
    sizes.fill(0)
    for point in range(labels.size):
        sizes[labels[point]] += 1
    for cluster in range(k):
        if sizes[cluster] == 0:
            farthest = -1
            for point in range(labels.size):
                if sizes[labels[point]] > 1 and (farthest < 0 or gaps[point] > gaps[farthest]):
                    farthest = point
            sizes[labels[farthest]] -= 1
            labels[farthest], sizes[cluster] = cluster, 1
            for point in range(labels.size):
                if squared[farthest, point] == 0:
                    gaps[point] = 0.0  # Its duplicate must not fill the next empty cluster.


@kernel("contract")
def _move(squared: Floats, weights: Floats, sums: Floats, labels: Ints, wanted: Ints) -> bool:
    """Move points to the clusters that they want, and say whether any did move."""
    has_moved = False
    for point in range(labels.size):
        if labels[point] != wanted[point]:
            row, weight, joined = squared[point], weights[point], sums[wanted[point]]
            for other in range(row.size):
                joined[other] += weight * row[other]
            if labels[point] >= 0:
                left = sums[labels[point]]
                for other in range(row.size):
                    left[other] -= weight * row[other]
            labels[point], has_moved = wanted[point], True
    return has_moved
