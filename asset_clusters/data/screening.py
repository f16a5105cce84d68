"""Checks on returns: which assets can be clustered, and which tables are not returns at all."""

from collections.abc import Hashable

import numpy as np

from asset_clusters.core.arrays import EPSILON
from asset_clusters.core.errors import InputError
from asset_clusters.core.text import some_clauses
from asset_clusters.core.weights import ObsWeights
from asset_clusters.data.panel import Panel
from asset_clusters.data.tables import Table, TableT, as_panel, keep_assets
from asset_clusters.runtime.memory import require_matrices

MIN_OBSERVATIONS = 3

_SINGLE_ROUNDING = 5e-7  # In the returns of prices that were held in single precision.

# Vendors' spellings of a gap, and the two commonest after a division by 100.
GAP_MARKERS = np.array([-99, -99.9, -99.99, -999, -999.9, -999.99, -9999, -99999, -0.9999, -9.99])


def screen(returns: TableT) -> tuple[TableT, dict[Hashable, str]]:
    """Set aside the assets that cannot be clustered: those too short, empty or constant.

    Returns the rest, in the type that came in, and the reason for each asset set aside.
    """
    panel = as_panel(returns)
    check_cells(panel)
    reasons = unusable_assets(panel)
    usable = np.setdiff1d(np.arange(panel.n_assets), np.fromiter(reasons, np.int64))
    return keep_assets(returns, panel, usable), {panel.assets[j]: why for j, why in reasons.items()}


def as_returns(data: Table, axis: int = 0) -> Panel:
    """A panel in which every asset can be clustered, or an error that says what is wrong."""
    panel = as_panel(data, axis)
    require_matrices(panel.n_assets)
    check_cells(panel)
    _require_usable(panel)
    return panel


def weighted_rows(returns: Panel, weights: ObsWeights | None) -> tuple[Panel, ObsWeights | None]:
    """Pair returns with their weights, and leave out the rows of weight zero."""
    if weights is None:
        return returns, None
    weights.check_length(returns.n_observations)
    rows = np.flatnonzero(weights.shares)
    if rows.size == returns.n_observations:
        return returns, weights
    returns = returns.take_rows(rows)
    _require_usable(returns, " on the rows that have weight")
    return returns, weights.take(rows)


def min_overlap(n_observations: int) -> int:
    """The fewest rows that an asset needs, and that a pair must share to be measured."""
    return max(MIN_OBSERVATIONS, min(20, n_observations // 4))


def unusable_assets(panel: Panel) -> dict[int, str]:
    """Why each column that cannot be clustered cannot, by position."""
    counts, mean, low, high = panel.summary
    needed = min_overlap(panel.n_observations)
    span = high - low
    # Cash returns come from a ratio near 1, so their round-off is absolute, not relative.
    absolute = min(8 * EPSILON, 1e-6 * span.max(initial=0))
    rounding = np.maximum(max(1e-10, 4 * panel.resolution) * np.abs(mean), absolute)
    is_cash = (span <= _SINGLE_ROUNDING) & (20 * span < np.abs(mean))
    reasons = {}
    for column in np.flatnonzero((counts < needed) | (span <= rounding) | is_cash).tolist():
        if counts[column] == 0:
            reasons[column] = "has no observations"
        elif counts[column] < needed:
            reasons[column] = f"has too few observations: {counts[column]:.0f}, of {needed} needed"
        else:
            reasons[column] = "is constant" + (" up to rounding" if span[column] else "")
    return reasons


def check_cells(panel: Panel) -> None:
    """Refuse a table that is too small, is a ready matrix, or holds infinities or gap markers."""
    values = panel.values
    if panel.n_assets == 0:
        raise InputError("The table has no assets. Give one column per asset.")
    if panel.n_observations < MIN_OBSERVATIONS:
        raise InputError(
            f"Got {panel.n_observations} rows of {panel.n_assets} assets; a correlation needs at "
            f"least {MIN_OBSERVATIONS} observations. Give more rows, or transpose the table if "
            "its rows are assets."
        )
    if panel.n_observations == panel.n_assets and _is_symmetric(panel):
        raise InputError(
            f"Got a symmetric {panel.n_assets} x {panel.n_assets} matrix, which looks like a "
            "correlation, covariance or distance matrix, not returns. Wrap it in "
            "from_correlation, from_covariance or from_distance first."
        )
    low, high = panel.summary.low, panel.summary.high
    if low.min() == -np.inf or high.max() == np.inf:
        row, column = np.argwhere(np.isinf(values))[0].tolist()
        raise InputError(
            f"Asset {panel.assets[column]!r} has an infinite value in {panel.describe_row(row)}, "
            "often the mark of a zero price. Correct it, or make it a gap with NaN."
        )
    if low.min() < -0.99:
        _refuse_markers(panel)


def _is_symmetric(panel: Panel) -> bool:
    corner = panel.values[:64, :64]
    sizes = np.abs(corner[np.isfinite(corner)])
    if sizes.size < corner.size / 2 or sizes.min() == sizes.max():
        return False
    return bool(np.allclose(corner, corner.T, rtol=0, atol=1e-6 * sizes.max(), equal_nan=True))


def _refuse_markers(panel: Panel) -> None:
    low = panel.summary.low
    for column, marker in np.argwhere(np.abs(low[:, None] / GAP_MARKERS - 1) < 1e-7).tolist():
        series = panel.values[:, column]
        rows = np.flatnonzero(series == low[column])
        # A true value, as in basis points or profits, has neighbours; a marker stands alone.
        if rows.size > 2 or np.count_nonzero(series < 0.6 * low[column]) == rows.size:
            raise InputError(
                f"Asset {panel.assets[column]!r} holds {GAP_MARKERS[marker]:g} in "
                f"{panel.describe_row(int(rows[0]))}, a marker for missing data, not a return. "
                "Replace it with NaN, or read the file with asset_clusters.io.read_returns."
            )


def _require_usable(panel: Panel, where: str = "") -> None:
    if reasons := unusable_assets(panel):
        named = [f"asset {panel.assets[column]!r} {why}" for column, why in reasons.items()]
        raise InputError(
            f"Cannot cluster{where}: {some_clauses(named)}. "
            "`usable, reasons = screen(returns)` sets such assets aside."
        )
