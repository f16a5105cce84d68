"""What a file's numbers are: prices or returns, in which unit, and which of them mark gaps."""

from typing import Literal, TypeAlias

import numpy as np

from asset_clusters.core.arrays import Bools, Floats
from asset_clusters.core.errors import listing
from asset_clusters.core.text import counted
from asset_clusters.data.markers import gap_markers
from asset_clusters.data.panel import Panel
from asset_clusters.data.prices import find_levels
from asset_clusters.io.market_data.blocks import ValueBlock
from asset_clusters.io.market_data.dates import Stamps
from asset_clusters.io.market_data.fields import PRICES, Role, role
from asset_clusters.io.market_data.sheets import Sheet

Kind: TypeAlias = Literal["prices", "returns"]

_CHOOSE = "Give kind='prices' (--prices) or kind='returns' (--returns)."
_ENOUGH_ROWS = 20
_MAX_NEGATIVE_SHARE = 0.2  # Returns have about half; a bad tick or an oil future has few.
_SAMPLE_RUNS, _RUN = 16, 16


def clean_values(
    sheet: Sheet,
    block: ValueBlock,
    field: str,
    had_signs: Bools,
    kind: Kind | None,
    percent: bool | None,
) -> Kind:
    """Make a file's values positive prices or simple returns, in place, and say which they are.

    `had_signs` marks the assets whose values were divided by 100 for their percent signs.
    """
    _blank_markers(block, sheet.notices)
    if kind:
        why = "you said so"
    elif had_signs.all() or percent:
        kind, why = "returns", "they are in percent"
    else:
        kind, why = _infer_kind(sheet, block, field)
    sheet.notices.insert(0, f"Read the values as {kind}, because {why}.")
    if kind == "returns":
        _clean_returns(
            block, had_signs, "%" in field or None if percent is None else percent, sheet.notices
        )
    elif percent is not None:
        raise sheet.error("holds prices, and percent= (--percent) is for returns. Leave it out.")
    else:
        _clean_prices(sheet, block, field)
    return kind


def _blank_markers(block: ValueBlock, notices: list[str]) -> None:
    """Make gaps of markers such as -99.99, unless they lie among true values of their size."""
    values = block.values
    is_marker = gap_markers(values)
    if is_marker.any():
        markers = ", ".join(f"{marker:g}" for marker in sorted(set(values[is_marker].tolist())))
        notices.append(f"Read {markers} as marking a gap, in {counted(is_marker.sum(), 'cell')}.")
        values[is_marker] = np.nan


def _infer_kind(sheet: Sheet, block: ValueBlock, field: str) -> tuple[Kind, str]:
    """Prices or returns, and why."""
    values = block.values
    has_losses = bool((values < 0).any())
    # Returns keep the name Close after pct_change, and a total return may be an index.
    if role(field) is Role.RAW_PRICE or (role(field) in PRICES and not has_losses):
        return "prices", f"the field is {field!r}"
    if role(field) is Role.RETURN and (values < 0.5).any():
        return "returns", f"the field is {field!r}"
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
            find_levels(Panel(values=values, assets=tuple(block.assets))).is_price[is_level].mean()
            > 0.5
        ):
            return "prices", "the values wander like levels"
        return "returns", "the values scatter around 1"
    is_price = is_level & (sizes > max(0.5, 5 * sizes[~is_level].max(initial=0)))
    if is_price.any() and has_losses:
        prices = listing(block.assets[column] for column in np.flatnonzero(is_price))
        raise sheet.error(
            f"has prices in {prices} and returns in other columns. Keep one kind. If these are "
            f"one asset's fields, give field= (--field) one of {listing(block.assets, most=20)}."
        )
    if has_losses:
        return "returns", "the values scatter around zero"
    if not (sizes > 0.2).any():
        return "returns", "the values are small and scattered"
    raise sheet.error(f"has values that jump too much for prices, and no losses. {_CHOOSE}")


def _clean_prices(sheet: Sheet, block: ValueBlock, field: str) -> None:
    """Make gaps of the prices that no return can be measured from."""
    values = block.values
    if not (values <= 0).any():
        return
    n_negative = np.count_nonzero(values < 0)
    if n_negative and role(field) is Role.RAW_PRICE:
        sheet.notices.append("Dropped the minus by which CRSP marks a mean of bid and ask.")
        np.abs(values, out=values)
    elif n_negative > _MAX_NEGATIVE_SHARE * np.count_nonzero(~np.isnan(values)):
        raise sheet.error(
            f"has {counted(int(n_negative), 'negative value')}, too many for prices. Give a file "
            "of returns as such, and turn spreads or running profits into their changes first."
        )
    if (is_bad := values <= 0).any():
        assets = listing(block.assets[column] for column in np.flatnonzero(is_bad.any(axis=0)))
        cells = counted(is_bad.sum(), "cell")
        sheet.notices.append(f"Read a price of 0 or less as a gap, in {cells} of {assets}.")
        values[is_bad] = np.nan


def _clean_returns(
    block: ValueBlock, had_signs: Bools, percent: bool | None, notices: list[str]
) -> None:
    """Turn gross returns and percentages into simple returns as fractions."""
    values = block.values
    if had_signs.any():
        notices.append("Divided the values with percent signs by 100.")
    sizes = _sizes(values)
    if (is_bare := ~had_signs & (sizes > 0)).any():
        size, bare = np.median(sizes[is_bare]), values if is_bare.all() else values[:, is_bare]
        lowest = np.nanmin(bare)
        if percent is None and lowest >= 0 and abs(size - 1) < 0.1:
            values[:, is_bare] -= 1
            notices.append("Subtracted 1 from the values, which are gross returns such as 1.01.")
        elif percent or (percent is None and _is_percent(size, lowest, block.stamps)):
            values[:, is_bare] /= 100
            why = "" if percent else f": a typical move of {size:.2g} must be in percent"
            undo = "" if percent else " percent=False (--no-percent) keeps them."
            notices.append(f"Divided the values by 100{why}.{undo}")
        elif percent is None and size > 0.1:
            notices.append(
                f"Kept the values as they are, though a typical move of {size:.2g} is large for a "
                "fraction; percent=True (--percent) divides them by 100."
            )


def _is_percent(size: float, lowest: float, stamps: Stamps) -> bool:
    """Whether the typical move is too large for a fraction, given how far apart the rows are."""
    is_daily = stamps.dtype.kind == "M" and np.ptp(stamps) < np.timedelta64(3 * len(stamps), "D")
    # No holding loses more than everything. Past that even in percent, these are profits.
    return lowest >= -100 and size > (0.1 if lowest < -1 else 0.15 if is_daily else 0.5)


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
