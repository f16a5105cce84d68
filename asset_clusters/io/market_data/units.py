"""What a file's numbers are: prices or returns, in which unit, and which of them mark gaps."""

import io
import re
from itertools import compress, islice
from typing import Literal, TypeAlias

import numpy as np

from asset_clusters.core.arrays import Bools, Floats
from asset_clusters.core.errors import listing
from asset_clusters.core.text import counted
from asset_clusters.data.markers import gap_markers
from asset_clusters.data.panel import Panel
from asset_clusters.data.prices import find_levels
from asset_clusters.io.market_data.blocks import ValueBlock
from asset_clusters.io.market_data.fields import PRICES, Role, role
from asset_clusters.io.market_data.layouts import Layout

Kind: TypeAlias = Literal["prices", "returns", "features"]
Unit: TypeAlias = Literal["known", "percent", "fraction", "doubtful"]
"""The unit that the reader took bare returns to be in, or "known" if it had nothing to judge."""

CHOOSE_KIND = "Give kind='prices' (--prices) or kind='returns' (--returns)."
# A typical daily move of this size is a crash or a cryptocurrency, or else a bond in percent. In
# eleven real panels, no year in fractions is above 0.028.
_DOUBTFUL_DAILY_MOVE = 0.03
# Cash that earned this much a day would grow by two thirds in a year.
_MOST_DAILY_INTEREST = 0.002
_PERCENT = re.compile(r"(?i)(?<![\d.])(?<!\d )(%|\bper ?cent\b)")


def clean_values(
    layout: Layout, block: ValueBlock, had_signs: Bools, kind: Kind | None, percent: bool | None
) -> tuple[Kind, Unit]:
    """Make a file's values positive prices or simple returns, in place, and say what they were."""
    values, sheet, notices = block.values, layout.sheet, layout.sheet.notices
    if n_markers := (is_marker := gap_markers(values)).sum():
        markers = ", ".join(f"{marker:g}" for marker in np.unique(values[is_marker]))
        notices.append(f"Read {markers} as marking a gap, in {counted(int(n_markers), 'cell')}.")
        values[is_marker] = np.nan
    why = "you said so" if kind else "they are in percent"
    if not kind:
        kind, why = ("returns", why) if percent or had_signs.all() else _infer_kind(layout, values)
    notices.insert(0, f"Read the values as {kind}, because {why}.")
    if kind == "returns":
        return kind, _clean_returns(layout, block, had_signs, percent)
    if percent is not None:
        raise sheet.error(f"holds {kind}: percent= (--percent) is for returns. Leave it out.")
    if kind == "prices" and (values <= 0).any():
        _clean_prices(layout, block)
    return kind, "known"


def share_a_unit(block: ValueBlock) -> bool:
    """Whether the assets' returns are too alike in size for only some to be in percent."""
    return bool((sizes := _sizes(block)).max() < 20 * sizes.min())


def _sizes(block: ValueBlock) -> Floats:
    """The mean absolute value of each column, without its zeros and gaps."""
    sizes = np.abs(block.values)
    return np.asarray(sizes.sum(axis=0, where=sizes > 0) / np.maximum((sizes > 0).sum(axis=0), 1))


def _panel(values: Floats) -> Panel:
    return Panel(values=values, assets=tuple(range(values.shape[1])))


def _has_many_losses(values: Floats) -> Bools:
    """Whether more than a tenth are negative, beside one: too many for the bad ticks of a price."""
    return np.asarray(10 * ((values < 0).sum(axis=0) - 1) > np.isfinite(values).sum(axis=0))


def _infer_kind(layout: Layout, values: Floats) -> tuple[Kind, str]:
    """Prices or returns, and why."""
    named, panel = role(layout.field or ""), _panel(values)
    low, high, has_losses = panel.summary.low, panel.summary.high, panel.summary.low.min() < 0
    # Returns keep the name Close after pct_change, and a total return may be an index.
    if named is Role.RAW_PRICE or (named in PRICES and not has_losses):
        return "prices", f"the field is {layout.field!r}"
    if named is Role.RETURN and low.min() < 0.5:
        return "returns", f"the field is {layout.field!r}"
    if len(values) < 2:
        raise layout.sheet.error(
            f"has only one row of numbers. Give a longer history. {CHOOSE_KIND}"
        )
    panel = panel if low.min() > 0 else _panel(np.where(values > 0, values, np.nan))
    is_price, is_gross, _ = find_levels(panel)
    is_price = is_price & ~_has_many_losses(values) if has_losses else is_price
    mostly_prices, mostly_gross = 2 * np.sum([is_price, is_gross], axis=1) > np.sum(high > low)
    if mostly_gross and not (has_losses or ((high >= low) & ((low > 1.1) | (high < 0.9))).any()):
        if mostly_prices:
            raise layout.sheet.error(f"may hold prices near 1 or gross returns. {CHOOSE_KIND}")
        return "returns", "the values scatter around 1"
    if mostly_prices:
        return "prices", "each value is near the one before"
    # A bad tick hides the walk of a lone price, but not that most of its steps are small.
    steps = np.empty(0) if has_losses else np.abs(panel.values[1:] / panel.values[:-1] - 1)
    if (steps < 0.3).sum() > (steps >= 0.3).sum():
        if not (high > 0.2).any() and 3 * (steps >= 0.1).sum() > (steps < 0.1).sum():
            problem = "may hold very low prices, or returns that never lose, as those of cash"
            raise layout.sheet.error(f"{problem}. {CHOOSE_KIND}")
        return "prices", "most values are near the one before"
    if has_losses or not (high > 0.2).any():
        return "returns", "the values scatter around zero"
    raise layout.sheet.error(f"jumps too much for prices, and has no losses. {CHOOSE_KIND}")


def _clean_prices(layout: Layout, block: ValueBlock) -> None:
    """Make gaps of the prices that no return can be measured from."""
    values, sheet = block.values, layout.sheet
    if role(layout.field or "") is Role.RAW_PRICE and (values < 0).any():
        sheet.notices.append("Dropped the minus by which CRSP marks a mean of bid and ask.")
        np.abs(values, out=values)
    if assets := listing(compress(block.assets, _has_many_losses(values))):
        fix = "Give returns in a file of their own, and turn spreads or profits into changes."
        raise sheet.error(f"has too many negative values for prices in {assets}. {fix}")
    if assets := listing(compress(block.assets, counts := (values <= 0).sum(axis=0))):
        cells = counted(int(counts.sum()), "cell")
        sheet.notices.append(f"Read a price of 0 or less as a gap, in {cells} of {assets}.")
        values[values <= 0] = np.nan


def _clean_returns(
    layout: Layout, block: ValueBlock, had_signs: Bools, percent: bool | None
) -> Unit:
    """Turn gross returns and percentages into simple returns as fractions."""
    values, stamps, sizes, notices = block.values, block.stamps, _sizes(block), layout.sheet.notices
    notices += ["Divided the values with percent signs by 100."] if had_signs.any() else []
    if not (is_bare := ~had_signs & (sizes > 0)).any():
        return "known"
    size, bare = np.median(sizes[is_bare]), values if is_bare.all() else values[:, is_bare]
    lowest = np.nanmin(bare)
    is_daily = stamps.dtype.kind == "M" and np.ptp(stamps) < np.timedelta64(3 * len(stamps), "D")
    # No holding loses more than everything. Past that even in percent, these are profits.
    is_too_large = lowest >= -100 and size > (0.1 if lowest < -1 else 0.15 if is_daily else 0.5)
    if percent is None and lowest >= 0 and find_levels(_panel(bare)).is_gross.mean() > 0.5:
        values[:, is_bare] -= 1
        notices.append("Subtracted 1 from the values, which are gross returns such as 1.01.")
        return "known"
    is_interest = is_daily and size > _MOST_DAILY_INTEREST and _hardly_loses(bare)
    is_large = size > (_DOUBTFUL_DAILY_MOVE if is_daily else 0.1)
    is_odd, is_named = is_large or (is_daily and _gains_steadily(bare)), _names_percent(layout)
    # A heading may outlive a conversion, and a workbook stores a cell that shows 1% as 0.01.
    is_workbook = layout.sheet.unit == "row" and bool(layout.sheet.content)
    is_stated = not is_workbook and ("%" in (layout.field or "") or (is_named and is_odd))
    why = f"a typical move is {size:.2g}" if is_large else "they gain fast and steadily"
    why = "a heading says percent" if is_named else why
    if percent or (percent is None and (is_too_large or is_interest or is_stated)):
        values[:, is_bare] /= 100
        undo = "" if percent else f", as {why}; percent=False (--no-percent) keeps them"
        notices.append(f"Divided the values by 100{undo}.")
        return "percent"
    if percent is not None:
        return "known"
    doubt = f", though {why}" if is_odd or is_named else ""
    notices.append(
        f"Took 0.01 to mean 1%{doubt}. If it means 0.01%, give percent=True (--percent)."
    )
    return "known" if lowest < -100 else "doubtful" if doubt else "fraction"


def _names_percent(layout: Layout) -> bool:
    """Whether a title, or the heading of every asset, says that the values are in percent."""
    n_titles = max(layout.request.first_line - 1 - len(layout.header), 0)
    titles = [line.decode() for line in islice(io.BytesIO(layout.sheet.content), n_titles)]
    is_title = any(map(_PERCENT.search, titles + [row[0] for row in layout.header]))
    return is_title or any(all(_PERCENT.search(r[j]) for j in layout.assets) for r in layout.header)


def _gains_steadily(values: Floats) -> bool:
    """Whether most assets gain more than cash could, and by more than four standard errors."""
    total, count = np.nansum(values, axis=0), np.isfinite(values).sum(axis=0)
    noise = np.sqrt(np.nansum(values**2, axis=0))
    return bool(np.mean(total > np.maximum(_MOST_DAILY_INTEREST * count, 4 * noise)) > 0.5)


def _hardly_loses(values: Floats) -> bool:
    """Whether there are 20 rows or more, and losses are as rare and as slight as those of cash.

    A seller of options loses as seldom, but then gives back much of what was gained.
    """
    gains, losses = values[values > 0], -values[values < 0]
    is_rare, is_slight = 20 * losses.size < gains.size, 20 * losses.sum() < gains.sum()
    return len(values) >= 20 and is_rare and bool(is_slight)
