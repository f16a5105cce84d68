"""Cluster membership over time."""

import math

import numpy as np
from matplotlib.axes import Axes

from asset_clusters.analysis.tracking.events import ABSENT
from asset_clusters.analysis.tracking.result import Tracking
from asset_clusters.core.arrays import Bools, Ints
from asset_clusters.core.text import date_text
from asset_clusters.plot.labels import PointLabels, name_ticks
from asset_clusters.plot.numbering import check_has_window, id_colours
from asset_clusters.plot.style import axes_or_new, check_drawable, keep_spines

_MOST_CELLS = 1000  # Along each side, which is more than the pixels.


def membership(tracking: Tracking, *, ax: Axes | None = None) -> Axes:
    """A row for each asset and a column for each window, coloured by cluster; blank if absent.

    Rows are grouped by each asset's last cluster. Past 1,000 assets or windows, an even sample of
    them is drawn.

    Args:
        tracking: The history from `analysis.track` or `Tracker.result`.
        ax: The axes to draw on, in place of those of a new pyplot figure.

    Returns:
        The axes.

    Raises:
        InputError: If `tracking` is not a history or has no window yet, or if `ax` is not one
            matplotlib `Axes`.
    """
    check_drawable(tracking, "analysis.track or Tracker.result", Tracking)
    check_has_window(tracking)
    n_windows, n_assets = tracking.labels.shape
    ax = axes_or_new(ax, (10, 7))
    order = row_order(tracking.labels)
    down, across = math.ceil(n_assets / _MOST_CELLS), math.ceil(n_windows / _MOST_CELLS)
    cells = tracking.labels[::across, order[::down]].T
    ids, sizes = np.unique(cells[cells != ABSENT], return_counts=True)
    colours = id_colours(tracking.labels)
    right, bottom = cells.shape[1] * across - 0.5, cells.shape[0] * down - 0.5
    extent = (-0.5, right, bottom, -0.5)
    ax.imshow(colours[cells], aspect="auto", origin="upper", interpolation="nearest", extent=extent)
    points = np.reshape([_heart(cells == label) for label in ids], (-1, 2)) * (across, down)
    PointLabels(ax).add_badges(points, sizes, ids, colours[ids])
    ax.set(xlim=(-0.5, n_windows - 0.5), ylim=(n_assets - 0.5, -0.5))
    ax.set_xlabel("Last row of the window" if tracking.dates is None else "End of the window")
    dates = window_names(tracking)
    name_ticks(ax.xaxis, dates, room=0.7 * max(map(len, dates)) + 2)
    ax.yaxis.tick_right()
    name_ticks(ax.yaxis, [tracking.assets[asset] for asset in order.tolist()])
    keep_spines(ax)
    return ax


def window_names(tracking: Tracking) -> list[str]:
    """The date of each window's last row, or else that row's number."""
    return [date_text(end) for end in tracking.dates or (tracking.ends - 1).tolist()]


def row_order(labels: Ints) -> Ints:
    """By the last cluster, then by the one before it, and so on; an absence is passed over."""
    seen = np.where(labels != ABSENT, np.arange(len(labels))[:, None], 0)
    latest = np.take_along_axis(labels, np.maximum.accumulate(seen), axis=0)
    return np.lexsort(latest)


def _heart(is_member: Bools) -> tuple[int, int]:
    """A cell well inside a cluster: the middle of its longest run of rows, halfway through."""
    windows = np.flatnonzero(is_member.any(axis=0))
    window = int(windows[windows.size // 2])
    rows = np.flatnonzero(is_member[:, window])
    run = max(np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1), key=len)
    return window, int(run[run.size // 2])
