"""Each row's sum and mean over the members of each group that have a value there."""

import numpy as np

from asset_clusters.core.arrays import Floats, Indices, Ints, read_only
from asset_clusters.runtime.jit import kernel
from asset_clusters.runtime.threads import map_row_blocks

_ROWS_AT_ONCE = 4  # An addition to a sum waits for the one before, and other rows fill the wait.


def group_totals(values: Floats, labels: Ints, k: int) -> tuple[Floats, Floats]:
    """The (T, k + 1) sums and counts of (T, N) values, skipping NaN.

    The last column is for the assets in no group, so that their label of -1 indexes it.
    """
    sums, counts = np.empty((2, len(values), k + 1))
    values, columns = read_only(values), _columns(labels, k)
    map_row_blocks(
        lambda rows: _add_members(values[rows], columns, sums[rows], counts[rows]), values.shape
    )
    return sums, counts


def group_means(values: Floats, labels: Ints, k: int) -> Floats:
    """The (T, k) means of (T, N) values, with NaN where no member has a value."""
    sums, counts = group_totals(values, labels, k)
    with np.errstate(invalid="ignore"):
        return sums[:, :k] / counts[:, :k]


def less_group_means(values: Floats, labels: Ints, k: int) -> Floats:
    """(T, N) values less their group's mean on the same row; NaN for an asset in no group."""
    result, values, columns = np.empty(values.shape), read_only(values), _columns(labels, k)
    map_row_blocks(
        lambda rows: _subtract_means(values[rows], columns, k, result[rows]), values.shape
    )
    return result


def _columns(labels: Ints, k: int) -> Indices:
    return np.where(labels < 0, k, labels).astype(np.uint64)


@kernel()
def _add_members(values: Floats, columns: Indices, sums: Floats, counts: Floats) -> None:
    sizes = np.zeros(sums.shape[1])
    for column in columns:
        sizes[column] += 1.0
    for index in range(len(values)):
        for group in range(sizes.size):
            sums[index, group], counts[index, group] = 0.0, sizes[group]
    for first in range(0, len(values), _ROWS_AT_ONCE):
        for asset in range(columns.size):
            column = columns[asset]
            for offset in range(_ROWS_AT_ONCE):
                row = np.uint64(first + offset)
                if first + offset < len(values):
                    value = values[row, asset]
                    if value == value:
                        sums[row, column] += value
                    else:
                        counts[row, column] -= 1.0


@kernel()
def _subtract_means(values: Floats, columns: Indices, k: int, result: Floats) -> None:
    sums, counts = np.empty((len(values), k + 1)), np.empty((len(values), k + 1))
    _add_members(values, columns, sums, counts)
    for index in range(len(values)):
        row, target, means = values[index], result[index], sums[index]
        for group in range(k):
            means[group] /= counts[index, group]
        means[k] = np.nan
        for asset in range(row.size):
            target[asset] = row[asset] - means[columns[asset]]
