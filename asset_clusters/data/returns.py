"""From prices to returns, across holidays, weekends and other short gaps."""

from typing import NamedTuple

import numpy as np

from asset_clusters.core.arrays import Bools, Floats, Ints, read_only
from asset_clusters.core.errors import listing, warn
from asset_clusters.core.text import counted, date_text
from asset_clusters.data.dates import time_order
from asset_clusters.data.gate import check_data
from asset_clusters.data.panel import Panel
from asset_clusters.data.screening import MAX_GAP, seldom_quoted
from asset_clusters.data.tables import Table, replace_rows
from asset_clusters.runtime.jit import kernel


class AlignedReturns(NamedTuple):
    """Returns on the common calendar, the table's rows that they stand for, and what was done.

    `n_unsettled` counts the last returns that later rows may yet fold together.
    """

    values: Floats
    rows: Ints
    notices: list[str]
    n_unsettled: int


def to_returns[TableT: Table](prices: TableT) -> TableT:
    """Turn prices into simple returns, without losing a move to a holiday or a short gap.

    After a gap of up to 9 rows, an asset's return is measured from its last price. The gap itself
    stays NaN, never zero, and so does the first return after a longer halt. A row on which at
    least half of the listed assets are in such a gap is folded into the next one: the row is
    dropped, its moves are compounded into the next row, and a warning says so. A warning also
    names the assets that get no returns because they are priced monthly among daily ones.

    Args:
        prices: (n_observations, n_assets), with NaN for a missing price. Dated rows are put in
            order of time; others must come oldest first.

    Returns:
        The returns, in the type that came in, without the first row and the folded rows.

    Raises:
        InputError: If there are fewer than 2 rows, a price is not positive and finite, or a
            date repeats.

    Example:
        >>> import numpy as np
        >>> prices = np.array([[100, 50, 8], [110, np.nan, 10], [99, 60, 10]])
        >>> to_returns(prices).round(2).tolist()
        [[0.1, nan, 0.25], [-0.1, 0.2, 0.0]]
    """
    panel = check_data(prices, holds="prices", min_rows=2).panel
    order = time_order(panel.dates)
    returns = align_returns(panel if order is None else panel.take_rows(order), are_prices=True)
    if len(returns.rows) < panel.n_observations - 1 or seldom_quoted(panel):
        warn(" ".join(returns.notices))
    rows = returns.rows if order is None else order[returns.rows]
    return replace_rows(prices, panel, rows, returns.values)


def align_returns(panel: Panel, *, are_prices: bool) -> AlignedReturns:
    """The returns of checked prices or returns, on the rows when most markets were open."""
    values, first, notices = panel.values, int(are_prices), []
    returns = values
    if are_prices:
        returns = np.empty(values.shape)
        if n_bridged := _returns_across_gaps(values, returns):
            notices.append(
                f"Measured {counted(n_bridged, 'return')} from the last price before a gap of at "
                f"most {MAX_GAP} rows."
            )
        if steps := seldom_quoted(panel):
            notices.append(
                f"No return was measured for {listing(panel.assets[column] for column in steps)}, "
                f"with a price only every {min(steps.values())} rows or more. To compare them, "
                "keep only their dates for all assets."
            )
    is_folded = np.zeros(len(values), np.bool_)
    if panel.has_gaps:
        _find_closed_rows(values, False, is_folded)
    rows = np.flatnonzero(~is_folded)[first:]
    n_unsettled = int(np.count_nonzero(rows >= _n_settled_rows(panel, is_folded)))
    if not is_folded.any():
        return AlignedReturns(returns[first:], rows, notices, n_unsettled)

    folded = np.flatnonzero(is_folded)
    example = f"row {folded[0]}" if panel.dates is None else date_text(panel.dates[folded[0]])
    notices.append(
        f"Folded {counted(len(folded), 'row')} on which most markets were closed, such as "
        f"{example}, into the next open row."
    )
    # No return is below -1, so such values are profits or points, which add up.
    are_compounded = bool(panel.summary.low.min() >= -1)
    kept = returns[rows]
    _fold(read_only(returns), folded, np.searchsorted(rows, folded), are_compounded, kept)
    return AlignedReturns(kept, rows, notices, n_unsettled)


def _n_settled_rows(panel: Panel, is_folded: Bools) -> int:
    """The number of rows that are folded in the same way whatever rows follow."""
    if not panel.has_gaps:
        return len(is_folded)
    if_all_resume = np.zeros_like(is_folded)
    _find_closed_rows(panel.values, True, if_all_resume)
    is_settled = np.logical_and.accumulate(if_all_resume == is_folded)
    return int(np.flatnonzero(is_settled & ~is_folded).max(initial=-1)) + 1


@kernel()
def _returns_across_gaps(prices: Floats, returns: Floats) -> int:
    """Fill in each price's return since the last recent one, and count those that span a gap."""
    last, gap = np.full(prices.shape[1], np.nan), np.zeros(prices.shape[1], np.int64)
    n_bridged = 0
    for index in range(len(prices)):
        row, moves = prices[index], returns[index]
        for asset in range(row.size):
            price = row[asset]
            move = price / last[asset] - 1 if gap[asset] <= MAX_GAP else np.nan
            moves[asset] = move
            n_bridged += (gap[asset] > 0) & (move == move)
            last[asset] = price if price == price else last[asset]
            gap[asset] = 0 if price == price else gap[asset] + 1
    return n_bridged


@kernel()
def _find_closed_rows(values: Floats, all_resume: bool, is_folded: Bools) -> None:
    """Mark the rows by which no more than half of the assets have traded since the last open row.

    Only a short gap between two values counts as closed, so assets that are not yet listed, halted
    or delisted have no say. Counting trades since the last open row, and not on the row alone,
    keeps a row for each period when markets date the same period differently. With
    `all_resume`, every asset is taken to have a value on the row after the last.
    """
    n_rows, n_assets = values.shape
    has_traded = np.zeros(n_assets, np.bool_)
    for index in range(1, n_rows):
        n_traded = n_closed = 0
        for asset in range(n_assets):
            has_traded[asset] |= not np.isnan(values[index, asset])
            n_traded += has_traded[asset]
        for asset in range(n_assets if 2 * n_traded <= n_assets else 0):
            n_closed += not has_traded[asset] and _is_short_gap(values, index, asset, all_resume)
        is_folded[index] = n_closed > 0 and n_closed >= n_traded
        if not is_folded[index]:
            has_traded[:] = False


@kernel()
def _is_short_gap(values: Floats, row: int, asset: int, resumes: bool) -> bool:
    before, after = row - 1, row + 1
    while before >= 0 and row - before <= MAX_GAP and np.isnan(values[before, asset]):
        before -= 1
    while after < len(values) and after - before <= MAX_GAP + 1 and np.isnan(values[after, asset]):
        after += 1
    return before >= 0 and (resumes or after < len(values)) and after - before <= MAX_GAP + 1


@kernel()
def _fold(returns: Floats, folded: Ints, targets: Ints, are_compounded: bool, kept: Floats) -> None:
    """Join the moves of each folded row to those of its target among the rows that are kept."""
    for index in range(len(folded)):
        moves, totals = returns[folded[index]], kept[targets[index]]
        for asset in range(moves.size):
            move, total = moves[asset], totals[asset]
            if np.isnan(total):
                totals[asset] = move
            elif not np.isnan(move):
                totals[asset] = total + move + are_compounded * total * move
