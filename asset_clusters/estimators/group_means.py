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
    for index in range(len(values)):
        _add_row(values[index], columns, sums[index], counts[index])


@kernel()
def _subtract_means(values: Floats, columns: Indices, k: int, result: Floats) -> None:
    for index in range(len(values)):
        row, target, means, counts = values[index], result[index], np.zeros(k + 1), np.zeros(k + 1)
        _add_row(row, columns, means, counts)
        for group in range(k):
            means[group] /= counts[group]
        means[k] = np.nan
        for asset in range(row.size):
            target[asset] = row[asset] - means[columns[asset]]


@kernel()
def _add_row(row: Floats, columns: Indices, sums: Floats, counts: Floats) -> None:
    for asset in range(row.size):
        if row[asset] == row[asset]:
            sums[columns[asset]] += row[asset]
            counts[columns[asset]] += 1.0
