"""Returns of zero that stand for no price at all: before a listing, or on a market's holiday."""

from typing import NamedTuple

import numpy as np

from asset_clusters.core.arrays import Bools, Floats, Ints, read_only
from asset_clusters.data.screening import min_overlap
from asset_clusters.grouping.evidence import SIGNIFICANT
from asset_clusters.preparation.scores import standard_scores
from asset_clusters.runtime.jit import kernel

_LEAST_CLOSED = 0.1  # The share of the assets that must stand still, beyond the usual share.


class Padding(NamedTuple):
    """The (T, N) `cells` whose zeros stand for no price, and whether long pauses are halts."""

    cells: Bools
    has_halts: bool


class _Pauses(NamedTuple):
    """For each asset: its first and last move, its two longest pauses, and the longest's end.

    The pauses may be given as 0 if none is long.
    """

    first: Ints
    last: Ints
    longest: Ints
    runner_up: Ints
    resumed: Ints


def find_padding(values: Floats) -> Padding | None:
    """The runs of zeros that stand for no price: before a listing, after it, or during a halt.

    Such a run is far longer than the asset's other pauses. Being flat at different times is all
    that tells some strategies apart, so a pause is a halt only if most assets have no long one.
    """
    pauses, shortest = _pauses(values), min_overlap(len(values))
    if _take_turns(pauses, shortest):
        return None
    has_halts = bool(2 * np.count_nonzero(pauses.longest >= shortest) < values.shape[1])
    cells = _padded_cells(values, pauses, has_halts)
    return None if cells is None else Padding(cells, has_halts)


def without_padding(values: Floats, has_halts: bool) -> Floats:
    """Make gaps of such runs in further assets, given what was found of the first."""
    cells = _padded_cells(values, _pauses(values), has_halts)
    return values if cells is None else np.where(cells, np.nan, values)


def _take_turns(pauses: _Pauses, shortest: int) -> bool:
    """Whether at some row all assets so far end, and others begin, as strategies may."""
    order = np.argsort(pauses.first)
    first, last = pauses.first[order], np.maximum.accumulate(pauses.last[order])
    return bool(((first[1:] > last[:-1] - shortest) & (first[1:] >= first[0] + shortest)).any())


def _pauses(values: Floats) -> _Pauses:
    first, last = _spans(values)
    # A pause that is long enough to count covers two adjacent rows of these.
    is_still = ~(np.abs(values[:: min_overlap(len(values)) // 2]) > 0)
    assets = np.flatnonzero((is_still[1:] & is_still[:-1]).any(axis=0))
    found, pauses = np.zeros((3, assets.size), np.int64), np.zeros((3, first.size), np.int64)
    _find_pauses(read_only(values.take(assets, axis=1)), first[assets], *found)
    pauses[:, assets] = found
    return _Pauses(first, last, *pauses)


def _padded_cells(values: Floats, pauses: _Pauses, has_halts: bool) -> Bools | None:
    n_rows, shortest = len(values), min_overlap(len(values))
    first, last, longest, runner_up, resumed = pauses
    is_halted = (longest >= np.maximum(shortest, 2 * runner_up + 2)) & has_halts
    needed = np.maximum(shortest, 2 * np.where(is_halted, runner_up, longest) + 2)
    is_late, is_gone = first >= needed, n_rows - 1 - last >= needed
    padded = np.flatnonzero(is_halted | is_late | is_gone)
    if padded.size == 0:
        return None
    columns = values[:, padded]
    is_open = (np.count_nonzero(np.abs(columns) > 0, axis=0) >= shortest) & (columns == 0).any(0)
    padded, rows = padded[is_open], np.arange(n_rows)[:, None]
    in_run = (rows < first[padded]) & is_late[padded] | (rows > last[padded]) & is_gone[padded]
    in_run |= (rows >= (resumed - longest)[padded]) & (rows < resumed[padded]) & is_halted[padded]
    in_run &= columns[:, is_open] == 0
    if not in_run.any():
        return None
    cells = np.zeros(values.shape, np.bool_)
    cells[:, padded] = in_run
    return cells


def closed_rows(values: Floats) -> Bools | None:
    """The rows on which unusually many assets stand still, if they make up for it on the next.

    An asset on holiday follows the market of the day that it missed. A flat strategy does not.
    """
    is_still, counts = np.empty(values.shape, np.bool_), np.zeros((2, len(values)), np.int64)
    _mark_still(read_only(values), *_spans(values), is_still, *counts)
    n_listed = np.maximum(counts[0], 1)
    shares = counts[1] / n_listed
    # Prices that come once a month leave one row in 21 open.
    usual = np.sort(shares)[: len(shares) // 25 + 1].mean()
    is_closed: Bools = shares > usual + _LEAST_CLOSED + SIGNIFICANT * np.sqrt(usual / n_listed)
    is_closed[-1] = False
    closed = np.flatnonzero(is_closed)
    if closed.size <= SIGNIFICANT**2:
        return None

    moves = np.abs(values) > 0
    scores = standard_scores(values) * moves
    is_fresh = moves & ~np.roll(is_still, 1, axis=0)
    n_fresh = np.maximum(np.count_nonzero(is_fresh, axis=1), 1).astype(np.float32)
    market = (scores * is_fresh).sum(axis=1) / n_fresh
    betas = market @ scores / (market**2 @ moves + 1e-12)
    missed = np.outer(market[closed], betas) * (is_still[closed] & moves[closed + 1])
    surprises = scores[closed + 1] - np.outer(market[closed + 1], betas)
    products, squares = (missed * surprises).sum(axis=1), np.square(missed).sum(axis=1)
    total = squares.sum() + 1e-12
    slope = products.sum() / total
    error = np.linalg.norm(products - slope * squares) / total
    return is_closed if slope > max(0.5, (1 + SIGNIFICANT) * error) else None


def still_shares(values: Floats) -> Floats:
    """(N,) the share of the rows between each asset's first and last move on which it has none."""
    first, last = _spans(values)
    shares: Floats = 1 - np.count_nonzero(np.abs(values) > 0, axis=0) / (last - first + 1)
    return shares


def fold_rows(values: Floats, is_closed: Bools) -> Floats:
    """Add each closed row to the next open one, and keep the open rows."""
    folded = np.full((np.count_nonzero(~is_closed), values.shape[1]), np.nan)
    _fold(read_only(values), is_closed, folded)
    return folded


def _spans(values: Floats) -> tuple[Ints, Ints]:
    """The rows of each asset's first and last move."""
    first, last = np.empty((2, values.shape[1]), np.int64)
    _find_spans(read_only(values), first, last)
    return first, last


@kernel()
def _fold(values: Floats, is_closed: Bools, folded: Floats) -> None:
    n_done = 0
    for index in range(len(values)):
        row, target = values[index], folded[n_done]
        for asset in range(row.size):
            value, total = row[asset], target[asset]
            target[asset] = (
                value if total != total else (total if value != value else total + value)
            )
        n_done += not is_closed[index]


@kernel()
def _find_spans(values: Floats, first: Ints, last: Ints) -> None:
    for asset in range(first.size):
        start, end = 0, len(values) - 1
        while start < end and not abs(values[start, asset]) > 0:
            start += 1
        while end > start and not abs(values[end, asset]) > 0:
            end -= 1
        first[asset], last[asset] = start, end


@kernel()
def _find_pauses(
    values: Floats, first: Ints, longest: Ints, runner_up: Ints, resumed: Ints
) -> None:
    """Each asset's two longest pauses between moves, and the row that ends the longest."""
    lengths = np.zeros(first.size, np.int64)
    for index in range(len(values)):
        row = values[index]
        for asset in range(row.size):
            if not abs(row[asset]) > 0:
                lengths[asset] += index > first[asset]
            elif lengths[asset]:
                runner_up[asset] = max(runner_up[asset], min(longest[asset], lengths[asset]))
                if lengths[asset] > longest[asset]:
                    longest[asset], resumed[asset] = lengths[asset], index
                lengths[asset] = 0


@kernel()
def _mark_still(
    values: Floats, first: Ints, last: Ints, is_still: Bools, n_listed: Ints, n_still: Ints
) -> None:
    """Mark the cells without a move between an asset's first and last, and count them by row."""
    for index in range(len(values)):
        row, target, listed, still = values[index], is_still[index], 0, 0
        for asset in range(row.size):
            is_listed = (first[asset] <= index) & (index <= last[asset])
            target[asset] = stands = is_listed & (not abs(row[asset]) > 0)
            listed += is_listed
            still += stands
        n_listed[index], n_still[index] = listed, still
