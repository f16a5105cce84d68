"""Let assets move to the cluster where they fit, since a tree cannot undo an early merge."""

import math

import numpy as np

from asset_clusters.core.arrays import Bools, Floats, Ints, Singles
from asset_clusters.grouping.chance import Blocks
from asset_clusters.grouping.evidence import chance_bar
from asset_clusters.runtime.blas import one_blas_thread
from asset_clusters.runtime.jit import kernel
from asset_clusters.tree.partitions import cluster_sums

OVERLAPPING = 0.13
"""Groups overlap once this share of the assets is near a border. The finest partition of such a
market is one of many that are about as good, and its count changes from day to day."""

_SHARPNESS = 18.0
"""A cluster that correlates with an asset by 1/18 more gets e times the share of it in a soft move.
Whole moves from the start would let the last row of data decide between close partitions."""

MOST_ROUNDS = 25
_SETTLED = 0.01  # Soft moves end once no share changes by as much.
_MOST_BLENDED = 50  # A round of soft moves costs a product with a column for each cluster.


class Mover:
    """Moves on a correlation matrix without the market. Assets take turns in `order`."""

    def __init__(self, residual: Singles, order: Ints) -> None:
        self._residual, self._order = residual, order

    def move_to_nearest(self, labels: Ints, parents: Ints, dissolved: Ints) -> Ints:
        """Move each asset to the nearest centre among the clusters with its cluster's parent.

        Clusters of one, and those that are `dissolved`, have no centre and lose their members.
        """
        is_open = np.ones(parents.size, np.bool_)
        is_open[dissolved] = False
        return self._moved(labels, parents, is_open, False)

    def move_by_correlation(self, labels: Ints) -> Ints:
        """Move each asset to the cluster whose mean return it correlates with most.

        Unlike `move_to_nearest`, this puts a noisy stock in its sector and not among other noisy
        stocks. It keeps the number of clusters.
        """
        k = int(labels.max()) + 1
        return self._moved(labels, np.zeros(k, np.int64), np.ones(k, np.bool_), True)

    @one_blas_thread()
    def move_softly(self, labels: Ints) -> Ints:
        """`move_by_correlation`, with each asset shared among the clusters until the last round."""
        k = int(labels.max()) + 1
        if k <= _MOST_BLENDED:
            shares = (labels == np.arange(k)[:, None]).astype(np.float32)
            # Blunt moves forget where they started, and sharper ones then part close clusters.
            shares = self._settled(shares, _SHARPNESS, 2 * MOST_ROUNDS // 3)
            shares = self._settled(shares, 2 * _SHARPNESS, MOST_ROUNDS // 3)
            blended: Ints = shares.argmax(axis=0)
            if np.bincount(blended, minlength=k).all():
                return blended
        return self.move_by_correlation(labels)

    def leftover_clusters(self, labels: Ints, rows: Floats) -> Ints:
        """The clusters of which at least half correlate more, and beyond chance, with another.

        The weakest members of several groups can pass for a group, since none is near its centre.
        """
        sums, sizes, blocks = self._sums(labels)
        own = (labels, np.arange(labels.size))
        at_home = (sums[own] - 1) / np.sqrt(np.maximum(blocks[labels] - 2 * sums[own] + 1, 1e-9))
        sums /= np.sqrt(blocks.clip(1e-9))[:, None]
        sums[own] = 0
        belongs_elsewhere = sums.max(axis=0) > np.maximum(at_home, chance_bar(sizes.size, rows))
        return np.flatnonzero(2 * np.bincount(labels, belongs_elsewhere) >= sizes)

    def blocks(self, labels: Ints, rows: Floats) -> Blocks:
        """What it takes to tell whether a partition beats chance."""
        sums, sizes, _ = self._sums(labels)
        total_rows = np.bincount(labels, rows).astype(np.float64)
        return Blocks(cluster_sums(sums.T, labels, sizes.size), sizes, total_rows)

    def border_share(self, labels: Ints, rows: Floats) -> float:
        """The share of assets near a border between clusters, beyond what noise would put there.

        Near means less than half as far from it as their cluster's centre is.
        """
        sums, sizes, _ = self._sums(labels)
        return _border_share(sums, sizes, labels, rows)

    def _settled(self, shares: Singles, sharpness: float, most_rounds: int) -> Singles:
        """(k, N) each cluster's share of each asset, after rounds of soft moves."""
        for _ in range(most_rounds):
            earlier, sums = shares, shares @ self._residual
            spreads = np.sqrt(np.einsum("ci,ci->c", shares, sums).clip(1e-9))
            fits = (sums - shares) * (sharpness / spreads[:, None])
            # The floor keeps tiny shares from becoming subnormal numbers, which are slow.
            shares = np.exp((fits - fits.max(axis=0)).clip(-30))
            shares /= shares.sum(axis=0)
            if np.abs(shares - earlier).max() < _SETTLED:
                break
        return shares

    def _moved(self, labels: Ints, parents: Ints, is_open: Bools, by_correlation: bool) -> Ints:
        moved = labels.copy()
        state = self._sums(moved)
        for _ in range(MOST_ROUNDS):
            if not _sweep(
                self._residual, self._order, moved, *state, parents, is_open, by_correlation
            ):
                break
        return moved

    def _sums(self, labels: Ints) -> tuple[Floats, Floats, Floats]:
        """Each cluster's summed correlation with each asset, its size, and that with itself."""
        sizes = np.bincount(labels).astype(np.float64)
        sums = cluster_sums(self._residual, labels, sizes.size)
        blocks = np.bincount(labels, sums[labels, np.arange(labels.size)])
        return sums, sizes, blocks.astype(np.float64)


@kernel()
def _sweep(
    residual: Singles,
    order: Ints,
    labels: Ints,
    sums: Floats,
    sizes: Floats,
    blocks: Floats,
    parents: Ints,
    is_open: Bools,
    by_correlation: bool,
) -> int:
    """Give each asset one turn, leaving it out of its own cluster, and count the moves."""
    # Each cluster's fit is its sum times a slope, less an offset. Only a move changes the two.
    slopes, offsets = np.empty(sizes.size), np.empty(sizes.size)
    for c in range(sizes.size):
        slopes[c], offsets[c] = _slope_and_offset(sizes[c], blocks[c], is_open[c], by_correlation)
    n_moves = 0
    for asset in order:
        own = best = labels[asset]
        if by_correlation and sizes[own] == 1:
            continue
        rest = blocks[own] - 2 * sums[own, asset] + 1
        own_slope = 1 / (np.sqrt(max(rest, 1e-9)) if by_correlation else max(sizes[own] - 1, 1.0))
        highest = (sums[own, asset] - 1) * own_slope - offsets[own]
        for c in range(sizes.size):
            fit = sums[c, asset] * slopes[c] - offsets[c]
            if fit > highest + 1e-7 and c != own and parents[c] == parents[own]:
                best, highest = c, fit
        if best != own:
            blocks[own], blocks[best] = rest, blocks[best] + 2 * sums[best, asset] + 1
            row, source, target = residual[asset], sums[own], sums[best]
            for other in range(row.size):
                source[other] -= row[other]
                target[other] += row[other]
            sizes[own], sizes[best], labels[asset] = sizes[own] - 1, sizes[best] + 1, best
            for c in (own, best):
                slopes[c], offsets[c] = _slope_and_offset(
                    sizes[c], blocks[c], is_open[c], by_correlation
                )
            n_moves += 1
    return n_moves


@kernel()
def _slope_and_offset(
    size: float, block: float, is_open: bool, by_correlation: bool
) -> tuple[float, float]:
    if by_correlation:
        return 1 / np.sqrt(max(block, 1e-9)), 0.0
    if is_open and size > 1:
        return 1 / size, (block - size) / (2 * size * (size - 1))
    return 0.0, np.inf


@kernel()
def _border_share(sums: Floats, sizes: Floats, labels: Ints, rows: Floats) -> float:
    k = sizes.size
    means = np.zeros((k, k))
    for c in range(k):
        for asset in range(labels.size):
            means[c, labels[asset]] += sums[c, asset] / (sizes[c] * sizes[labels[asset]])
    within = np.empty(k)
    for c in range(k):
        within[c] = (means[c, c] * sizes[c] - 1) / max(sizes[c] - 1, 1.0)
    excess = 0.0
    for asset in range(labels.size):
        own, is_near, least_z = labels[asset], False, np.inf
        fit = (sums[own, asset] - 1) / max(sizes[own] - 1, 1.0) - within[own] / 2
        for c in range(k):
            if c != own:
                depth = max((within[own] + within[c]) / 2 - means[own, c], 0.0)
                is_near |= fit - (sums[c, asset] / sizes[c] - within[c] / 2) < depth / 2
                contrast = means[own, own] + means[c, c] - 2 * means[own, c]
                error = np.sqrt(max(contrast * (1 - within[own]), 1e-18) / rows[asset])
                least_z = min(least_z, depth / 2 / error)
        excess += is_near - math.erfc(least_z / math.sqrt(2)) / 2
    return excess / labels.size
