"""A file's rows beside those that a tracker holds, which tell what a short file cannot."""

import datetime

import numpy as np

from asset_clusters.core.errors import InputError
from asset_clusters.core.text import date_text
from asset_clusters.data.dates import as_times
from asset_clusters.data.panel import Panel
from asset_clusters.data.returns import MAX_GAP

# A wrong unit changes the size of moves 100-fold. March 2020 changed it about 14-fold.
_MOST_CHANGE_IN_SIZE = 20
_RECENT_ROWS = 250


def require_no_hole(held: Panel, first_price: datetime.date) -> None:
    """Refuse prices that start after the rows held, since the move up to them would be lost."""
    last = _times(held)[-1]
    if as_times([first_price])[0] > last:
        raise InputError(
            f"The prices start on {date_text(first_price)}, but the tracker ends on "
            f"{date_text(last)}, so the move between the two is missing. Give prices from "
            f"{date_text(last)} or earlier."
        )


def skipped_time(held: Panel, new: Panel) -> str | None:
    """A notice if the new rows start after a longer pause than any between the rows held."""
    times, first = _times(held), _times(new)[0]
    pauses = np.diff(np.array([*times, first]))
    if len(times) < _RECENT_ROWS / 10 or pauses[-1] <= pauses[:-1].max():
        return None
    return (
        f"There is no row between {date_text(times[-1])} and {date_text(first)}. Give any that "
        "are missing before the next window is due."
    )


def require_same_unit(held: Panel, new: Panel) -> None:
    """Refuse returns whose unit seems misjudged, as it can be from a few rows."""
    column_of = {asset: column for column, asset in enumerate(held.assets)}
    ratios = []
    for column, asset in enumerate(new.assets):
        if asset in column_of:
            before = np.abs(held.values[-_RECENT_ROWS:, column_of[asset]])
            now = np.abs(new.values[-_RECENT_ROWS:, column])
            if (before > 0).any() and (now > 0).any():
                ratios.append(now[now > 0].mean() / before[before > 0].mean())
    ratio = np.median(ratios or [1.0])
    if not 1 / _MOST_CHANGE_IN_SIZE < ratio < _MOST_CHANGE_IN_SIZE:
        raise InputError(
            f"These returns are {ratio:.2g} times the size of the tracker's, so their unit may be "
            "misread. Give --percent to divide the file's values by 100, or --no-percent to keep "
            "them."
        )


def without_unsettled_start(held: Panel, new: Panel) -> Panel:
    """The new rows, less any old ones that the file's start keeps from being read as before.

    A file that starts just after a holiday lacks the moves that were folded into its first row. One
    that starts on a holiday does not show that the closed markets traded before it, so several of
    its first rows may be folded otherwise than when they were the latest.
    """
    if new.n_observations < 2:
        return new
    is_gap = np.isnan(new.values[: MAX_GAP + 1])
    if not (is_gap[0] & ~is_gap.all(axis=0)).any():
        is_gap = is_gap[:1]
    old_times = set(_times(held))
    is_held = np.array([time in old_times for time in _times(new)[: len(is_gap)]])
    precedes_held = np.logical_or.accumulate(is_held[::-1])[::-1]
    is_dropped = is_held | (precedes_held & (is_gap.mean(axis=1) >= 0.5))
    return new.take_rows(np.delete(np.arange(new.n_observations), np.flatnonzero(is_dropped)))


def _times(rows: Panel) -> list[datetime.datetime]:
    """The rows' times without any zone, as a file's are."""
    times = as_times(() if rows.dates is None else rows.dates)
    return [time.replace(tzinfo=None) for time in times]
