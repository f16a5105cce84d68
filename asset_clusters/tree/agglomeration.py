"""From a square distance matrix to a linkage matrix, by fastcluster."""

import numpy as np

from asset_clusters.core.arrays import Floats, Indices, Ints, read_only
from asset_clusters.core.errors import InputError
from asset_clusters.runtime.jit import kernel
from asset_clusters.runtime.threads import interruptible, map_row_blocks


def agglomerate(distance: Floats, method: str, *, is_squared: bool = False) -> Floats:
    """The linkage matrix under one of SciPy's methods; `is_squared` takes the root first."""
    import fastcluster

    if len(distance) == 1:
        return np.empty((0, 4))
    pairs = _Condensed(read_only(distance), is_squared)
    try:
        return interruptible(
            lambda: fastcluster.linkage(pairs, method, preserve_input=False),
            is_long=len(distance) > 5000,
        )
    except FloatingPointError:
        raise InputError("The distance matrix holds NaN. Check the distance estimator.") from None


class _Condensed:
    """The condensed distances, built only when fastcluster asks for them.

    fastcluster copies any array that it is given, and this saves that copy.
    """

    def __init__(self, distance: Floats, is_squared: bool) -> None:
        self.distance = distance
        self.is_squared = is_squared

    def __array__(self, dtype: object = None, copy: bool | None = None) -> Floats:
        pairs = pair_distances(self.distance, np.arange(len(self.distance)))
        return np.sqrt(pairs, out=pairs) if self.is_squared else pairs


def pair_distances(distance: Floats, members: Ints) -> Floats:
    """The distance of each pair of `members`, in the order of SciPy's condensed form."""
    pairs = np.empty(members.size * (members.size - 1) // 2)
    chosen = np.sort(members).astype(np.uint64)
    map_row_blocks(
        lambda rows: _gather_pairs(distance, chosen, rows.start, rows.stop, pairs),
        (members.size, members.size // 2),
    )
    return pairs


@kernel()
def _gather_pairs(distance: Floats, members: Indices, start: int, stop: int, pairs: Floats) -> None:
    filled = start * (2 * members.size - start - 1) // 2
    for i in range(start, min(stop, members.size)):
        row, later = distance[members[i]], members[i + 1 :]
        target = pairs[filled : filled + later.size]
        for j in range(later.size):
            target[j] = row[later[j]]
        filled += later.size
