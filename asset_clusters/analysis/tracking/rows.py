"""New rows for a tracker: checked on their own, then joined to those that it holds."""

from collections.abc import Hashable

import attrs
import numpy as np

from asset_clusters.analysis.tracking.blocks import ROUND_OFF
from asset_clusters.analysis.tracking.continuity import check_continuation
from asset_clusters.analysis.tracking.state import TrackerState
from asset_clusters.analysis.tracking.units import UNIT_FACTORS
from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.errors import InputError, listing
from asset_clusters.core.text import date_text
from asset_clusters.data.dates import are_dates, as_times, require_distinct, time_order
from asset_clusters.data.gate import check_data
from asset_clusters.data.panel import Panel
from asset_clusters.runtime.memory import require_matrices

# Fewer new rows than this are judged only beside the earlier ones, which show what is usual.
_ROWS_TO_JUDGE = 20


def join_rows(state: TrackerState, new: Panel, *, allow_gap: bool) -> Panel:
    """The rows held and the `new` ones, aligned by name and date; `state.rows` if nothing is new.

    New assets come last, and all others keep their place.
    """
    held = state.rows
    if new.n_observations >= _ROWS_TO_JUDGE or not held.n_observations:
        new = check_data(new, oldest_first=True, min_rows=1).panel
    elif (order := time_order(new.dates)) is not None:
        new = new.take_rows(order)
    if held.n_observations:
        # Picking one row from a pandas frame turns its plain row numbers into labels.
        if held.dates is None and new.dates is not None and not are_dates(new.dates):
            new = attrs.evolve(new, dates=None)
        _require_same_kind(held, new)
    assets = tuple(dict.fromkeys([*held.assets, *new.assets]))
    require_matrices(len(assets))
    new, old_rows, new_rows = _line_up(state, new)
    position = {asset: column for column, asset in enumerate(assets)}
    columns = np.array([position[asset] for asset in new.assets])
    values = np.full((np.union1d(old_rows, new_rows).size, len(assets)), np.nan)
    values[old_rows, : held.n_assets] = held.values

    epsilon, cells = max(held.epsilon, new.epsilon), np.ix_(new_rows, columns)
    is_repeat = np.isin(new_rows, old_rows)[:, None] & (columns < held.n_assets)
    # A value that comes late may fill its gap, until a window has been clustered without it.
    is_late = is_repeat & np.isnan(values[cells]) & ~np.isnan(new.values)
    is_late &= (new_rows >= _n_clustered(state))[:, None]
    is_repeat &= ~is_late
    _require_same_values(new, np.where(is_repeat, values[cells], new.values), epsilon)
    if values.shape == held.values.shape and not is_late.any():
        return held
    values[cells] = np.where(is_repeat, values[cells], new.values)
    dates: list[Hashable] | None = None
    if new.dates is not None:
        date_of = dict(zip(new_rows.tolist(), new.dates, strict=True))
        date_of.update(zip(old_rows.tolist(), held.dates or (), strict=True))
        dates = [date_of[row] for row in range(len(values))]
    joined = Panel(
        values=values, assets=assets, dates=dates, epsilon=epsilon, is_features=new.is_features
    )
    start = int(new_rows[(~is_repeat).any(axis=1)].min(initial=len(values) - 1))
    check_continuation(joined, start, state.result.window, allow_gap=allow_gap)
    joined.mark_checked()
    return joined


def _n_clustered(state: TrackerState) -> int:
    """How many of the rows that are held come before the end of the last window."""
    ends = state.result.ends
    return int(ends[-1]) - state.archive.first_row if ends.size else 0


def _line_up(state: TrackerState, new: Panel) -> tuple[Panel, Ints, Ints]:
    """The new rows that count, and where the old and the new ones go among them all."""
    held, n_held = state.rows, state.rows.n_observations
    appended = new, np.arange(n_held), n_held + np.arange(new.n_observations)
    if held.dates is None or new.dates is None or not are_dates(new.dates):
        return appended
    require_distinct(new.dates)
    recent = [*held.dates[-state.result.window :], *new.dates]
    if time_order(recent) is None and len(set(as_times(recent))) == len(recent):
        return appended
    times = as_times([*held.dates, *new.dates])
    old_times, new_times = times[:n_held], times[n_held:]
    if state.archive.first_row:  # The first release dropped old rows, so these cannot be compared.
        n_dropped = sum(time < old_times[0] for time in new_times)
        new, new_times = new.take_rows(slice(n_dropped, None)), new_times[n_dropped:]
    row_of = {time: row for row, time in enumerate(sorted({*old_times, *new_times}))}
    last = _n_clustered(state) - 1
    if last >= 0 and row_of[old_times[last]] != last:
        raise InputError(
            f"The row of {date_text(min({*new_times} - {*old_times}))} is new, but the window "
            f"that ends at {date_text(held.dates[last])} was clustered without it. Leave the "
            "row out, or start a new tracker on all rows."
        )
    old_rows, new_rows = ([row_of[time] for time in side] for side in (old_times, new_times))
    return new, np.array(old_rows), np.array(new_rows, np.int64)


def _require_same_values(new: Panel, held: Floats, epsilon: float) -> None:
    """A gap in the new rows says nothing, but a value must be the one held, in any unit."""
    is_same = np.isnan(new.values)
    for factor in UNIT_FACTORS:
        is_same |= np.isclose(new.values / factor, held, rtol=2 * epsilon, atol=ROUND_OFF)
        if is_same.all():
            return
    row, column = np.argwhere(~is_same)[0].tolist()
    before = "a gap" if np.isnan(held[row, column]) else f"{held[row, column]:.12g}"
    raise InputError(
        f"Asset {new.assets[column]!r} has {new.values[row, column]:.12g} in "
        f"{new.describe_row(row)}, but had {before} when that date was first given. Give only "
        "the later rows, or start a new tracker on the corrected ones."
    )


def _require_same_kind(held: Panel, new: Panel) -> None:
    if (held.dates is None) != (new.dates is None):
        earlier, these = ("no dates", "do") if held.dates is None else ("dates", "do not")
        raise InputError(
            f"The earlier rows had {earlier}, but these {these}. Give dates with every update, "
            "or with none."
        )
    if set(held.assets).isdisjoint(new.assets):
        raise InputError(
            f"None of the columns {listing(new.assets, most=3)} is among the assets so far, "
            f"{listing(held.assets, most=3)}. Columns are matched by name: give the same names."
        )
