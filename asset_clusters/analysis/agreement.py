"""How far many partitions of the same assets agree. A label of -1 marks an absent asset."""

import numpy as np
from numpy.typing import NDArray

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.runtime.jit import kernel
from asset_clusters.runtime.memory import require_matrices
from asset_clusters.runtime.threads import thread_map

_BAND = 64  # The rows of the matrix that one task fills.


def coassociation(partitions: Ints) -> Floats:
    """For each two assets, the share of the partitions (rows) holding both that join them."""
    n_assets = partitions.shape[1]
    require_matrices(n_assets, 1)
    by_asset = np.ascontiguousarray(partitions.T, dtype=np.int32)
    shares = np.empty((n_assets, n_assets))
    thread_map(lambda start: _fill_band(by_asset, start, shares), range(0, n_assets, _BAND)[::-1])
    return shares


@kernel()
def _fill_band(by_asset: NDArray[np.int32], start: int, shares: Floats) -> None:
    stop = min(start + _BAND, len(by_asset))
    for j in range(stop):
        theirs = by_asset[j]
        for i in range(max(start, j), stop):
            ours = by_asset[i]
            n_held = n_joined = 0
            for partition in range(ours.size):
                are_held = (ours[partition] | theirs[partition]) >= 0
                n_held += are_held
                n_joined += are_held & (ours[partition] == theirs[partition])
            shares[i, j] = shares[j, i] = n_joined / n_held


def mean_overlaps(reference: Ints, partitions: Ints) -> Floats:
    """(N,) mean Jaccard overlap of each asset's cluster in `reference` with that in a partition."""
    totals = np.zeros(reference.size)
    for labels in partitions:
        held = np.flatnonzero(labels >= 0)
        ours, theirs = reference[held], labels[held]
        _, cell, sizes = np.unique(
            ours * reference.size + theirs, return_inverse=True, return_counts=True
        )
        either = np.bincount(ours)[ours] + np.bincount(theirs)[theirs] - sizes[cell]
        totals[held] += sizes[cell] / either
    with np.errstate(invalid="ignore"):
        means: Floats = totals / np.count_nonzero(partitions >= 0, axis=0)
    return means
