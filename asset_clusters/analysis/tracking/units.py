"""Returns whose unit changes within a window, as from fractions to percent or basis points.

Correlations do not depend on the unit, so long as each asset keeps to one. A change of unit shows
as a step in the logarithm of the size of the moves, by a multiple of log(100). One row cannot
always tell that from a crash, so the rows are kept as given, and each window judges them anew.
"""

from statistics import NormalDist
from typing import NamedTuple

import attrs
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from asset_clusters.core.arrays import Bools, Floats, Ints
from asset_clusters.core.errors import listing
from asset_clusters.core.text import date_text
from asset_clusters.data.panel import Panel
from asset_clusters.runtime.jit import kernel

ROUND_OFF = 1e-12
"""What a return may lose on its way through a text file or a ratio of prices."""

UNIT_FACTORS = (1, 100, 0.01, 10_000, 0.0001)
"""What a return is multiplied by between any two of fractions, percent and basis points."""

ROWS_TO_SHOW = 10
"""A change of unit may take this many rows to show. After that it is no longer news."""

_STEP = float(np.log(100))
_MOST_STEPS = 2  # From fractions to basis points.
# In March 2020 municipal bond funds moved about 30 times as much as usual, for two weeks. So a
# brief run must be a larger step than a lasting one, or than a lone row, whose loss costs little.
_LEAST_STEP, _LEAST_BRIEF_STEP, _LEAST_ROW_STEP = np.log([25, 45, 30]).tolist()
_BRIEF = 20
_NEARBY = 3  # The rows on each side that share in a turbulent spell, or in the doubt of a switch.
# What a change of unit must save in absolute error, in median changes of size from row to row.
# One row of many assets can save so much, but one asset needs about 4 rows.
_SWITCH_COST = 12
_FEW_ROWS = 5  # Fewer rows of another size may be a crash, or bad ticks.
# Only an asset that strays this far from its mean size, by so much in all, is searched for steps.
_STRAY, _STRAY_SUM = 1.7, 5.0
_CHANCE = 0.002  # How often the returns of an idle asset may seem to move with another asset.
_MOST_PARTNERS = 500  # An asset is compared with at most so many others, to bound the time.
_COPY = 0.99  # Idle strategies that hold the same bills correlate more than this.
# Tiny moves are common, so each counts as at most this far below, and it takes 5 to stray enough.
_MOST_DIP = 2.8


class UnitChange(NamedTuple):
    """At `row`, the returns of `columns` grow by `factor`, which is NaN to or from prices."""

    row: int
    columns: Ints
    factor: float

    def describe(self, rows: Panel) -> str:
        """The change in a sentence, given the rows in which it was found."""
        names = listing((rows.assets[column] for column in self.columns), most=3)
        whose = "The returns" + ("" if self.columns.size == rows.n_assets else f" of {names}")
        when = " near " + (
            f"row {self.row}" if rows.dates is None else date_text(rows.dates[self.row])
        )
        if np.isnan(self.factor):
            return f"{whose} seem to be mixed with prices or gross returns{when}."
        how = f"{self.factor:,.0f} times as large"
        how = how if self.factor > 1 else f"{1 / self.factor:,.0f} times as small"
        return f"{whose} become about {how}{when}, like a change of unit, such as to percent."


def in_one_unit(rows: Panel) -> tuple[Panel, UnitChange | None]:
    """The rows with each asset in one unit and gaps for any prices, and the last change of unit.

    A huge row among calm ones is scaled down too, since it would outweigh all others. It may be
    bad ticks, so it is not reported as a change.
    """
    powers = (
        None
        if rows.is_features or rows.n_observations < 2 * _FEW_ROWS
        else _unit_powers(rows.values)
    )
    if powers is None:
        return rows, None
    mended = attrs.evolve(rows, values=rows.values / 100.0**powers)
    mended.mark_checked()
    is_change = np.diff(np.nan_to_num(powers, nan=0.5), axis=0) != 0
    is_change &= sliding_window_view(powers != 0, _FEW_ROWS, axis=0).all(axis=2).any(axis=0)
    if not is_change.any():
        return mended, None
    row = int(np.flatnonzero(is_change.any(axis=1))[-1]) + 1
    columns = np.flatnonzero(is_change[row - 1])
    step = powers[row, columns[0]] - powers[row - 1, columns[0]]
    return mended, UnitChange(row, columns, float(100**step))


def _unit_powers(values: Floats) -> Floats | None:
    """(T, N) the power of 100 that each value is off by, or NaN for a price; None if all are 0."""
    sizes = np.abs(values)
    with np.errstate(divide="ignore"):
        np.log(sizes, out=sizes)
    by_row, is_suspect = _centre(sizes)
    if not (is_suspect.any() or _spans_a_step(by_row)):
        return None
    columns, shared = np.flatnonzero(is_suspect), np.zeros(len(values))
    if columns.size and (is_interest := _is_interest(values[:, columns])).any():
        sizes[:, columns] = np.where(is_interest, np.nan, sizes[:, columns])
        by_row = _centre(sizes)[0]
    if _spans_a_step(by_row):
        shared = _confirmed(_best_path(by_row), by_row, values)
        excess = np.nan_to_num(by_row - _STEP * shared - np.nanmedian(by_row[shared == 0]))
        shared += _lone_steps(excess)
    if shared.any():
        sizes -= _STEP * np.nan_to_num(shared)[:, None]
        is_suspect = _centre(sizes)[1]
    paths = {column: _best_path(sizes[:, column]) for column in np.flatnonzero(is_suspect).tolist()}
    paths = {
        j: path for j, path in paths.items() if _confirmed(path, sizes[:, j], values[:, [j]]).any()
    }
    if not (paths or shared.any()):
        return None
    # What the other assets' moves have grown by too is a crash, and no part of a change of unit.
    crash = np.fmax(_centre(np.delete(sizes, [*paths], axis=1))[0], 0)
    powers = np.repeat(shared[:, None], values.shape[1], axis=1)
    even = np.nan_to_num(values / 100.0**powers)
    partners = np.ascontiguousarray(even[:, :: values.shape[1] // _MOST_PARTNERS + 1])
    for column, path in paths.items():
        own = _confirmed(path, sizes[:, column] - crash, values[:, [column]])
        if np.nanmax(own) > np.nanmin(own) and _was_idle(even[:, column], own, partners):
            own[~np.isnan(own)] = 0
        powers[:, column] += own
    return powers if (powers != powers[0]).any() else None


def _spans_a_step(sizes: Floats) -> bool:
    return bool(np.fmax.reduce(sizes) - np.fmin.reduce(sizes) > _LEAST_STEP)


def _lone_steps(excess: Floats) -> Floats:
    """The steps by which single rows exceed those beside them, which in a crash are large too."""
    excess = excess - np.median(_nearby(excess), axis=1).clip(0)
    return np.asarray(np.round(excess / _STEP) * (excess > _LEAST_ROW_STEP))


def _nearby(series: Floats | Bools) -> Floats:
    """Each row's value beside those of the `_NEARBY` rows on each side, with 0 past the ends."""
    return sliding_window_view(np.pad(series.astype(np.float64), _NEARBY), 2 * _NEARBY + 1)


def _best_path(sizes: Floats) -> Floats:
    """The steps of log(100) that fit a series of log sizes best, counted from the commonest."""
    is_known = ~np.isnan(sizes)
    known = sizes[is_known]
    if known.size < 2 * _FEW_ROWS:
        return np.zeros(sizes.size)
    switch = _SWITCH_COST * np.sort(np.abs(known[1:] - known[:-1]))[known.size // 2]
    # With two units in equal parts, the median lies between them, but a quartile does not.
    quartiles = np.sort(known)[np.arange(1, 4) * known.size // 4]
    fits = (_fit_steps(known - centre, switch) for centre in quartiles)
    units = min(fits, key=lambda fit: fit[0])[1]
    # A gap or a zero stays in the unit of the value before it.
    units = units[np.maximum(is_known.cumsum() - 1, 0)]
    return np.asarray(units - np.bincount(units).argmax(), np.float64)


def _confirmed(path: Floats, sizes: Floats, values: Floats) -> Floats:
    """The path, less the runs that are too slight, and with NaN for prices."""
    if not path.any():
        return path
    path, top, usual = path.copy(), path.max(), np.nanmedian(sizes[path == 0])
    for run in np.split(np.arange(path.size), np.flatnonzero(np.diff(path)) + 1):
        known = run[~np.isnan(sizes[run])]
        least = _LEAST_BRIEF_STEP if known.size < _BRIEF else _LEAST_STEP
        if path[run[0]] == top and _are_levels(values[known]):
            path[run] = np.nan
        elif abs(np.median(sizes[known]) - usual) < least:
            path[run] = 0
    # A tiny move beside the switch can draw its neighbour into the smaller unit, to become huge.
    is_huge = sizes - usual - _STEP * path > _STEP / 2
    beside = np.fmax(np.append(path[2:], path[-2:]), np.append(path[:2], path[:-2]))
    return np.where(is_huge & (beside > path), beside, path)


def _was_idle(returns: Floats, path: Floats, partners: Floats) -> bool:
    """Whether an asset's quiet rows move with none of the `partners`, which no unit would cause.

    That is so of a strategy that waits in bills, and of a stock that is under a takeover bid.
    """
    is_quiet, is_loud = path == np.nanmin(path), path > np.nanmin(path)
    is_quiet &= ~_nearby(is_loud).any(axis=1)  # A row near a switch may be in either unit.
    scores = _correlation_scores(returns[is_quiet], partners[is_quiet])
    closest = _correlation_scores(returns[is_loud], partners[is_loud]).argmax()
    any_of_many = -NormalDist().inv_cdf(_CHANCE / 2 / scores.size)
    return bool(scores[closest] < -NormalDist().inv_cdf(_CHANCE / 2) and scores.max() < any_of_many)


def _correlation_scores(returns: Floats, partners: Floats) -> Floats:
    """Fisher's z of an asset's correlation with each partner, or 0 for a copy of it."""
    moves = np.column_stack([returns, partners])
    moves -= moves.sum(axis=0) / max(len(moves), 1)
    moves /= np.linalg.norm(moves, axis=0).clip(ROUND_OFF)
    correlations = np.abs(moves[:, 0] @ moves[:, 1:])
    correlations[correlations > _COPY] = 0
    return np.asarray(np.arctanh(correlations) * np.sqrt(max(len(moves) - 3, 0)))


def _is_interest(values: Floats) -> Bools:
    """Which values lie in a run of small gains or small losses, as from interest or a fee."""
    moves = np.nan_to_num(values)
    is_small = np.abs(moves) < 0.2 * np.sqrt(np.square(moves).mean(axis=0))
    return _is_in_run(is_small & (moves >= 0)) | _is_in_run(is_small & (moves <= 0))


def _is_in_run(is_set: Bools) -> Bools:
    """Which of the cells that are set belong to a run of `_FEW_ROWS` or more down a column."""
    rows = np.arange(len(is_set))[:, None]
    before = np.maximum.accumulate(np.where(is_set, -1, rows))
    after = np.minimum.accumulate(np.where(is_set, len(is_set), rows)[::-1])[::-1]
    return np.asarray(after - before > _FEW_ROWS)


def _are_levels(values: Floats) -> bool:
    """Whether most columns stay near the value before, as prices and gross returns do."""
    if len(values) < _FEW_ROWS:
        return False
    is_near = np.abs(np.diff(values, axis=0)) < 0.1 * values[1:]
    return bool(np.count_nonzero(is_near) > 0.8 * np.count_nonzero(~np.isnan(values[1:])))


@kernel()
def _centre(sizes: Floats) -> tuple[Floats, Bools]:
    """Each row's mean log size beside its assets' own means, and the assets that stray from theirs.

    The sizes of zeros become NaN. A row in which few assets move has no mean.
    """
    n_rows, n_assets = sizes.shape
    sums, counts, least = np.zeros(n_assets), np.zeros(n_assets), np.log(ROUND_OFF)
    for row in range(n_rows):
        for asset in range(n_assets):
            is_move = sizes[row, asset] > least
            sums[asset] += sizes[row, asset] if is_move else 0.0
            counts[asset] += 1.0 if is_move else 0.0
            sizes[row, asset] = sizes[row, asset] if is_move else np.nan
    means, n_usual = sums / counts, counts.sum() / n_rows
    by_row, is_suspect = np.full(n_rows, np.nan), np.zeros(n_assets, np.bool_)
    above, below = np.zeros(n_assets), np.zeros(n_assets)
    for row in range(n_rows):
        total = n_moves = 0.0
        for asset in range(n_assets):
            excess = sizes[row, asset] - means[asset]
            if excess == excess:
                total, n_moves = total + excess, n_moves + 1
                above[asset] = max(above[asset] + min(excess, _STEP) - _STRAY, 0.0)
                below[asset] = max(below[asset] + min(-excess, _MOST_DIP) - _STRAY, 0.0)
                is_suspect[asset] |= max(above[asset], below[asset]) > _STRAY_SUM
        if 2 * n_moves > n_usual:
            by_row[row] = total / n_moves
    return by_row, is_suspect


@kernel()
def _fit_steps(sizes: Floats, switch: float) -> tuple[float, Ints]:
    """The least absolute error, with a cost for each `switch` of unit, and Viterbi's path to it."""
    n_rows, n_units, best = sizes.size, 2 * _MOST_STEPS + 1, 0
    costs, came_from = np.zeros(n_units), np.zeros((n_rows, n_units), np.int64)
    for row in range(n_rows):
        leader, limit = best, costs[best] + switch
        for unit in range(n_units):
            came_from[row, unit] = unit if costs[unit] <= limit else leader
            costs[unit] = min(costs[unit], limit) + abs(sizes[row] - (unit - _MOST_STEPS) * _STEP)
            best = unit if unit == 0 or costs[unit] < costs[best] else best
    path, least = np.zeros(n_rows, np.int64), costs[best]
    for row in range(n_rows - 1, -1, -1):
        path[row], best = best, came_from[row, best]
    return least, path
