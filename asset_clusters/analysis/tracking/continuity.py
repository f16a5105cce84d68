"""Whether new rows follow on from those before them, which a few rows alone cannot tell."""

import datetime
from typing import Protocol, runtime_checkable

import attrs
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from asset_clusters.analysis.tracking.units import in_one_unit
from asset_clusters.core.errors import InputError, listing, warn
from asset_clusters.core.text import date_text
from asset_clusters.data.dates import are_dates, as_times
from asset_clusters.data.gate import check_data
from asset_clusters.data.panel import Panel
from asset_clusters.data.prices import LevelsError
from asset_clusters.data.screening import MAX_GAP

_ROWS_TO_KNOW = 25  # Fewer rows show neither the usual pauses nor the usual size of a move.
_LONG_PAUSE = 1.5  # A long weekend is 4 days to a weekend's 3, and months differ by less.
# A return is within a tenth of the one before about once in 30, so runs this long are not chance.
_SHORT_RUN, _LONG_RUN = 3, 8
_LEAST_PRICE = 0.35  # A stock can close at its daily limit, of up to 30%, for days on end.


@runtime_checkable
class FromFile(Protocol):
    """What `read_returns` says of the files behind its rows."""

    kind: str
    start: datetime.date | int | None


def following_file(held: Panel, new: Panel, *, allow_gap: bool) -> Panel:
    """The rows to take of `new`, which may have come from a file with only the latest days."""
    if not (isinstance(new, FromFile) and _has_dates(held) and _has_dates(new)):
        return new
    if new.kind == "prices" and isinstance(new.start, datetime.date) and not allow_gap:
        _require_no_hole(held, new.start)
    return _without_unsettled_start(held, new)


def check_continuation(rows: Panel, start: int, window: int, *, allow_gap: bool) -> None:
    """Refuse the rows from `start` on unless they are returns, and warn if they skip time."""
    first = max(start - 2 * window, 0)
    recent, start = rows.take_rows(slice(first, None)), start - first
    try:
        _require_returns(recent, start)
    except InputError as error:
        message = f"{error} The new rows start at row {start}."
        if isinstance(error, LevelsError):
            message += " If they are returns, give them in the unit of the earlier ones."
        raise InputError(message) from None
    if start >= _ROWS_TO_KNOW and not recent.is_features:
        _refuse_prices(recent, start)
    if start >= _ROWS_TO_KNOW and _has_dates(recent) and not allow_gap:
        _warn_of_pause(recent, start)


def _require_no_hole(held: Panel, first_price: datetime.date) -> None:
    """Refuse prices that start after the rows held, since the move up to them would be lost."""
    last = _times(held)[-1]
    if as_times([first_price])[0] > last:
        raise InputError(
            f"The prices start on {date_text(first_price)}, but the tracker ends on "
            f"{date_text(last)}, so the move between the two is missing. Give prices from "
            f"{date_text(last)} or earlier, or go on without it: allow_gap=True (--allow-gap)."
        )


def _require_returns(rows: Panel, start: int) -> None:
    try:
        check_data(rows, min_rows=1)
    except LevelsError:
        # A few prices that got in before they could be told apart must not keep returns out.
        earlier = in_one_unit(rows.take_rows(slice(start)))[0]
        values = np.vstack([earlier.values, rows.values[start:]])
        check_data(attrs.evolve(rows, values=values), min_rows=1)


def _refuse_prices(rows: Panel, start: int) -> None:
    """Refuse large values that hardly change: 3 rows of them in most assets, or 8 in any one.

    The gate takes far longer to tell one asset's prices, or prices that follow returns in percent.
    """
    recent = rows.values[start - _LONG_RUN :]
    is_level = (np.abs(np.diff(recent, axis=0)) < 0.1 * recent[1:]) & (recent[1:] > _LEAST_PRICE)
    if not is_level.any():
        return
    sizes = np.abs(rows.values[:start])
    if (sizes > 0).any():  # The zeros of flat strategies say nothing of the size of a move.
        is_level &= recent[1:] > 5 * np.median(sizes[sizes > 0])
    runs = sliding_window_view(is_level, _LONG_RUN - 1, axis=0)[1:]
    is_short_run = np.asarray(runs[:, :, 1 - _SHORT_RUN :].all(axis=2))
    n_present = np.count_nonzero(~np.isnan(rows.values[start:]), axis=1)
    is_most = is_short_run.sum(axis=1) > np.maximum(n_present / 2, 2)
    is_price = runs.all(axis=2).any(axis=0) | is_short_run[is_most].any(axis=0)
    if is_price.any():
        names = listing((rows.assets[column] for column in np.flatnonzero(is_price)), most=3)
        raise InputError(
            f"The latest values of {names} look like prices or gross returns, but the earlier "
            "ones are returns. Convert prices with to_returns(prices), and subtract 1 from gross "
            "returns."
        )


def _warn_of_pause(rows: Panel, start: int) -> None:
    """Warn of a long pause. It is no error, since the exchange may have been closed."""
    times = _times(rows)
    pauses = np.diff(np.array(times))
    longest = start - 1 + int(pauses[start - 1 :].argmax())
    if pauses[longest] > _LONG_PAUSE * pauses[: start - 1].max():
        warn(
            f"There is no row between {date_text(times[longest])} and "
            f"{date_text(times[longest + 1])}. If markets were open, give the missing rows before "
            "the next window is due."
        )


def _without_unsettled_start(held: Panel, new: Panel) -> Panel:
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


def _has_dates(rows: Panel) -> bool:
    return rows.dates is not None and are_dates(rows.dates)


def _times(rows: Panel) -> list[datetime.datetime]:
    """The rows' times without any zone, as a file's are."""
    times = as_times(() if rows.dates is None else rows.dates)
    return [time.replace(tzinfo=None) for time in times]
