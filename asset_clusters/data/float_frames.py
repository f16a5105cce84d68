"""The shortest way from the usual dataframe, pandas' with only floats, to rows of numbers."""

import sys
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from asset_clusters.core.arrays import Floats
from asset_clusters.runtime.threads import map_row_blocks

_TILE = 256  # The cache holds a line from each of so many columns until all of it has been read.


class FloatFrame(NamedTuple):
    """A dataframe's numbers, column names and row labels, and the precision of its numbers."""

    values: Floats
    columns: tuple[Hashable, ...]
    rows: Sequence[Hashable] | None
    epsilon: float


def is_pandas(data: object, kind: str) -> bool:
    """Whether `data` is of the pandas class that `kind` names. This never imports pandas."""
    return isinstance(data, getattr(sys.modules.get("pandas"), kind, ()))


def read_float_frame(data: Any) -> FloatFrame | None:
    """The parts of a pandas dataframe whose columns are all of one float type, or else None."""
    if not is_pandas(data, "DataFrame"):
        return None
    dtypes = data.dtypes.tolist()
    if not dtypes or dtypes[0] not in (np.float64, np.float32):
        return None
    if dtypes.count(dtypes[0]) < len(dtypes):
        return None
    return FloatFrame(
        values=data.to_numpy(),
        columns=tuple(data.columns.tolist()),
        rows=None if is_pandas(data.index, "RangeIndex") else data.index,
        epsilon=float(np.finfo(dtypes[0]).eps),
    )


def by_rows(values: Floats) -> Floats:
    """The numbers as float64 in C order. Dataframes keep them by column, so most need this copy."""
    if values.flags.c_contiguous and values.dtype == np.float64:
        return values
    result = np.empty(values.shape)

    def copy(rows: slice) -> None:
        for first in range(0, values.shape[1], _TILE):
            result[rows, first : first + _TILE] = values[rows, first : first + _TILE]

    map_row_blocks(copy, values.shape)
    return result
