"""A user's table with very many columns, passed through the gate a block of columns at a time."""

from collections.abc import Hashable, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from asset_clusters.core.errors import InputError
from asset_clusters.core.weights import ObsWeights
from asset_clusters.data.gate import check_data, is_symmetric, match_weights
from asset_clusters.data.panel import Panel
from asset_clusters.data.screening import require_usable
from asset_clusters.data.tables import Table, as_panel
from asset_clusters.runtime import memory

_LEAST_ROWS = 100
"""A table too wide for any N x N matrix is taken for a transposed one if it has fewer rows."""

_CLEAR_MEANS = 10.0  # A mean squared t statistic that the mean returns of assets do not reach.
_CHANCE = 4.0  # A mean squared t statistic that series without a mean do not reach.
_CORNER = 1000  # The rows and columns that are read to tell which way round a table is.


@attrs.frozen(kw_only=True, eq=False)
class WideTable:
    """The fields of a `Panel`, but with the values in the type and order that they came in."""

    values: NDArray[np.floating]
    assets: tuple[Hashable, ...]
    dates: Sequence[Hashable] | None = None
    epsilon: float
    is_features: bool = False

    def block(self, columns: slice) -> Panel:
        """Some of the assets, checked as they are for any fit."""
        panel = Panel(
            values=np.ascontiguousarray(self.values[:, columns], np.float64),
            assets=self.assets[columns],
            dates=self.dates,
            epsilon=self.epsilon,
            is_features=self.is_features,
        )
        require_usable(check_data(panel).panel)
        return panel

    def match(self, weights: ObsWeights) -> ObsWeights:
        """The weights in the order of the rows."""
        rows = Panel(values=np.empty((len(self.values), 0)), assets=(), dates=self.dates)
        return match_weights(weights, rows)


def as_wide_table(table: Table, axis: int) -> WideTable | None:
    """The table, without a copy if it holds floats; None if it is narrow enough to fit whole.

    Raises:
        InputError: If it looks transposed, or is a matrix of correlations.
    """
    shape: Any = getattr(table.values if isinstance(table, Panel) else table, "shape", None)
    if shape is None and isinstance(table, list | tuple) and table:
        shape = (len(table), np.size(table[0]))
    if len(shape or ()) != 2 or axis not in (0, 1) or shape[1 - axis] <= memory.MAX_WHOLE:
        return None
    _refuse_few_rows(shape[1 - axis], shape[axis])
    wide = _view(table, axis) or _of_panel(as_panel(table, axis))
    if not wide.is_features:
        if is_symmetric(wide.values):  # type: ignore[arg-type]
            check_data(wide.values[:64, :64])
        _refuse_transposed(wide)
    return wide if len(wide.assets) > memory.MAX_WHOLE else None


def _of_panel(panel: Panel) -> WideTable:
    fields = attrs.fields_dict(WideTable)
    return WideTable(**{name: getattr(panel, name) for name in fields})


def _view(table: Any, axis: int) -> WideTable | None:
    """An array of floats, or a pandas or polars frame of floats after at most a column of dates."""
    dates = None
    if isinstance(table, np.ndarray) and not isinstance(table, np.ma.MaskedArray):
        values = np.asarray(table).T if axis else np.asarray(table)
        assets: tuple[Hashable, ...] = tuple(range(values.shape[1]))
    elif axis == 0 and type(table).__module__.partition(".")[0] in ("pandas", "polars"):
        cells, kinds = getattr(table, "iloc", table), set(list(table.dtypes)[1:])
        if not {str(kind).lower() for kind in kinds} <= {"float32", "float64"}:
            return None
        edge = as_panel(cells[:, :2])
        dates, first = edge.dates, 2 - edge.n_assets
        assets, values = as_panel(cells[:1, first:]).assets, cells[:, first:].to_numpy()
    else:
        return None
    if values.dtype.kind != "f":
        return None
    epsilon = float(np.finfo(values.dtype).eps)
    return WideTable(values=values, assets=assets, dates=dates, epsilon=epsilon)


def _refuse_few_rows(n_assets: int, n_rows: int) -> None:
    if n_assets > memory.MAX_ASSETS and n_rows < _LEAST_ROWS:
        raise InputError(
            f"{n_assets:,} assets on {n_rows:,} rows are past the limit of {memory.MAX_ASSETS:,} "
            f"for a table of fewer than {_LEAST_ROWS} rows, and their matrices would need "
            f"{24 * n_assets**2 / 1e9:,.1f} GB. Rows must be observations and columns assets: "
            "transpose the data if they are not, or give more rows or fewer assets."
        )


def _refuse_transposed(table: WideTable) -> None:
    """A market gives the assets of one row a common mean. If transposed, it is the columns."""
    corner = table.values[:_CORNER, :_CORNER].astype(np.float64)
    corner = np.nan_to_num(corner, posinf=0, neginf=0)
    with np.errstate(all="ignore"):
        spreads = corner.std(axis=0)
        standard = corner[:, spreads > 0] / spreads[spreads > 0]
        means = standard.mean(axis=0)
        by_column = len(standard) * means @ means / max(means.size, 1)
        by_row = np.square((standard - means).sum(axis=1)).mean() / max(means.size, 1)
    if by_column > _CLEAR_MEANS and by_row < _CHANCE:
        raise InputError(
            f"The {len(table.values):,} rows of this table move together, and its "
            f"{len(table.assets):,} columns do not. Rows must be observations and columns assets: "
            "transpose the data. If the columns really are the series, pass as_features(data)."
        )
