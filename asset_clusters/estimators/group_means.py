"""Each row's sum and mean over the members of each group that have a value there."""

import numpy as np

from asset_clusters.core.arrays import Floats, Indices, Ints, read_only
from asset_clusters.runtime.jit import kernel
from asset_clusters.runtime.threads import map_row_blocks


def group_totals(values: Floats, labels: Ints, k: int) -> tuple[Floats, Floats]:
    """The (T, k + 1) sums and counts of (T, N) values, skipping NaN.

    The last column is for the assets in no group, so that their label of -1 indexes it.
    """
    sums, counts = np.zeros((2, len(values), k + 1))
    values, columns = read_only(values), np.where(labels < 0, k, labels).astype(np.uint64)
    map_row_blocks(
        lambda rows: _add_members(values[rows], columns, sums[rows], counts[rows]), values.shape
    )
    return sums, counts


def group_means(values: Floats, labels: Ints, k: int) -> Floats:
    """The (T, k) means of (T, N) values, with NaN where no member has a value."""
    sums, counts = group_totals(values, labels, k)
    with np.errstate(invalid="ignore"):
        return sums[:, :k] / counts[:, :k]


@kernel()
def _add_members(values: Floats, columns: Indices, sums: Floats, counts: Floats) -> None:
    for index in range(len(values)):
        row, row_sums, row_counts = values[index], sums[index], counts[index]
        for asset in range(row.size):
            if row[asset] == row[asset]:
                row_sums[columns[asset]] += row[asset]
                row_counts[columns[asset]] += 1.0
