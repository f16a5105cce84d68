"""What a file's numbers are: prices or returns, in which unit, and which of them mark gaps."""

from collections.abc import Sequence

import numpy as np

from asset_clusters.core.arrays import Bools, Floats
from asset_clusters.core.errors import InputError, listing
from asset_clusters.core.text import counted
from asset_clusters.data.panel import Panel
from asset_clusters.data.prices import looks_like_prices
from asset_clusters.data.screening import GAP_MARKERS
from asset_clusters.io.market_data.grids import Grid, Piece
from asset_clusters.io.market_data.headers import Kind, kind_of
from asset_clusters.io.market_data.sheets import Sheet

_CHOOSE = "Give kind='prices' (--prices) or kind='returns' (--returns)."
_ENOUGH_ROWS = 20
_SAMPLE_RUNS, _RUN = 16, 16


def blank_markers(grid: Grid, notices: list[str]) -> None:
    """Make gaps of markers such as -99.99, unless they lie among true values of their size."""
    values = grid.values
    # A marker above this is a possible return in percent.
    if not (is_low := values < -60).any():
        return
    is_marker = np.zeros_like(is_low)
    is_marker[is_low] = np.isin(values[is_low].astype(np.float32), GAP_MARKERS.astype(np.float32))
    is_marker &= is_marker.sum(axis=0) > (is_low & ~is_marker).sum(axis=0)
    if is_marker.any():
        markers = ", ".join(f"{marker:g}" for marker in sorted(set(values[is_marker].tolist())))
        notices.append(f"Read {markers} as marking a gap, in {counted(is_marker.sum(), 'cell')}.")
        values[is_marker] = np.nan


def infer_kind(sheet: Sheet, grid: Grid, field: str | None) -> tuple[Kind, str]:
    """Prices or returns, and why."""
    values, named = grid.values, kind_of(field or "")
    has_losses = bool((values < 0).any())
    # Returns keep the name Close after pct_change, and a total return may be an index.
    if named and (not has_losses if named == "prices" else (values < 0.5).any()):
        return named, f"the field is {field!r}"
    if len(values) < 2:
        raise sheet.error("has only one row of numbers. Give a longer history.")
    sample = _sample(values)
    with np.errstate(all="ignore"):
        steps = np.abs(np.diff(sample, axis=0) / sample[1:])
    n_steps = np.count_nonzero(steps < np.inf, axis=0)
    # Only one return in ten is as near as this to the one before.
    is_level = 2 * np.count_nonzero(steps < 0.3, axis=0) > n_steps
    sizes = _sizes(sample)
    if 2 * is_level.sum() > np.count_nonzero(n_steps):
        if (np.abs(sizes[is_level] - 1) > 0.1).any():
            return "prices", "each value is near the one before"
        if len(values) < _ENOUGH_ROWS:
            raise sheet.error(f"has values near 1, which may be prices or gross returns. {_CHOOSE}")
        if (
            looks_like_prices(Panel(values=values, assets=tuple(grid.assets)))[is_level].mean()
            > 0.5
        ):
            return "prices", "the values wander like levels"
        return "returns", "the values scatter around 1"
    is_price = is_level & (sizes > max(0.5, 5 * sizes[~is_level].max(initial=0)))
    if is_price.any() and has_losses:
        prices = listing(grid.assets[column] for column in np.flatnonzero(is_price))
        raise sheet.error(
            f"has prices in {prices} and returns in other columns. Keep one kind, or give "
            "kind='returns' (--returns) if all are returns."
        )
    if has_losses:
        return "returns", "the values scatter around zero"
    if not (sizes > 0.2).any():
        return "returns", "the values are small and scattered"
    raise sheet.error(f"has values that jump too much for prices, and no losses. {_CHOOSE}")


def clean_prices(grid: Grid, pieces: Sequence[Piece], notices: list[str]) -> None:
    """Make gaps of zeros, and refuse negative prices."""
    values = grid.values
    if not (values <= 0).any():
        return
    for row, column in np.argwhere(values < 0)[:1].tolist():
        stamp, asset = row if grid.stamps is None else grid.stamps[row], grid.assets[column]
        where, value = next(place for piece in pieces for place in piece.locate(stamp, asset))
        raise InputError(
            f"{where} has the price {value:.10g} for {asset!r}, and prices must be positive. "
            "Correct or empty the cell, or give kind='returns' (--returns) if these are returns."
        )
    is_zero = values == 0
    assets = listing(grid.assets[column] for column in np.flatnonzero(is_zero.any(axis=0)))
    notices.append(f"Read a price of 0 as a gap, in {counted(is_zero.sum(), 'cell')} of {assets}.")
    values[is_zero] = np.nan


def clean_returns(grid: Grid, had_signs: Bools, percent: bool | None, notices: list[str]) -> None:
    """Turn gross returns and percentages into simple returns as fractions."""
    values = grid.values
    if had_signs.any():
        notices.append("Divided the values with percent signs by 100.")
    sizes = _sizes(values)
    if (is_bare := ~had_signs & (sizes > 0)).any():
        size, bare = np.median(sizes[is_bare]), values if is_bare.all() else values[:, is_bare]
        lowest = np.nanmin(bare)
        if percent is None and lowest >= 0 and abs(size - 1) < 0.1:
            values[:, is_bare] -= 1
            notices.append("Subtracted 1 from the values, which are gross returns such as 1.01.")
        elif percent or (percent is None and _is_percent(size, lowest)):
            values[:, is_bare] /= 100
            why = "" if percent else f": a typical move of {size:.2g} must be in percent"
            undo = "" if percent else " percent=False (--no-percent) keeps them."
            notices.append(f"Divided the values by 100{why}.{undo}")
        elif percent is None and size > 0.1:
            notices.append(
                f"Kept the values as they are, though a typical move of {size:.2g} is large for a "
                "fraction; percent=True (--percent) divides them by 100."
            )


def _is_percent(size: float, lowest: float) -> bool:
    """No holding loses more than everything. Past that even in percent, these are profits."""
    return lowest >= -100 and (size > 0.5 or (size > 0.1 and lowest < -1))


def _sample(values: Floats) -> Floats:
    """Runs of rows from all through the table."""
    if len(values) <= _SAMPLE_RUNS * _RUN:
        return values
    starts = np.linspace(0, len(values) - _RUN, _SAMPLE_RUNS).astype(np.int64)
    return values.take((starts[:, None] + np.arange(_RUN)).ravel(), axis=0)


def _sizes(values: Floats) -> Floats:
    """The mean absolute value of each column, without its zeros and gaps."""
    sizes = np.abs(values)
    is_counted = sizes > 0
    means: Floats = sizes.sum(axis=0, where=is_counted) / np.maximum(is_counted.sum(axis=0), 1)
    return means
