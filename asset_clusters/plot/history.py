"""Cluster membership over time."""

import heapq
import math

import numpy as np
from matplotlib.axes import Axes

from asset_clusters.analysis.tracking.events import ABSENT
from asset_clusters.analysis.tracking.result import Tracking
from asset_clusters.core.arrays import Bools, Floats, Ints
from asset_clusters.core.errors import InputError
from asset_clusters.core.text import date_text
from asset_clusters.plot.labels import PointLabels, name_ticks
from asset_clusters.plot.style import PALETTE, axes_or_new, check_drawable, keep_spines

_MOST_CELLS = 1000  # Along each side, which is more than the pixels.


def membership(tracking: Tracking, *, ax: Axes | None = None) -> Axes:
    """A row for each asset and a column for each window, coloured by cluster; blank if absent.

    Rows are grouped by each asset's last cluster. Past 1,000 assets or windows, an even sample of
    them is drawn. Without `ax`, a new pyplot figure is made.
    """
    check_drawable(tracking, "analysis.track or Tracker.result", Tracking)
    n_windows, n_assets = tracking.labels.shape
    if n_windows == 0:
        raise InputError(f"There is no window to draw yet: the first needs {tracking.window} rows.")
    ax = axes_or_new(ax, (10, 7))
    order = _row_order(tracking.labels)
    down, across = math.ceil(n_assets / _MOST_CELLS), math.ceil(n_windows / _MOST_CELLS)
    cells = tracking.labels[::across, order[::down]].T
    ids, sizes = np.unique(cells[cells != ABSENT], return_counts=True)
    id_colours = _recycled_colours(tracking.labels, ids)
    colours = np.zeros((*cells.shape, 4))
    colours[cells != ABSENT] = id_colours[np.searchsorted(ids, cells[cells != ABSENT])]
    right, bottom = cells.shape[1] * across - 0.5, cells.shape[0] * down - 0.5
    extent = (-0.5, right, bottom, -0.5)
    ax.imshow(colours, aspect="auto", origin="upper", interpolation="nearest", extent=extent)
    points = np.reshape([_heart(cells == label) for label in ids], (-1, 2)) * (across, down)
    PointLabels(ax).add_badges(points, sizes, ids.tolist(), id_colours)
    ax.set(xlim=(-0.5, n_windows - 0.5), ylim=(n_assets - 0.5, -0.5))
    ax.set_xlabel("Last row of the window" if tracking.dates is None else "End of the window")
    ends = tracking.dates or (tracking.ends - 1).tolist()
    dates = [date_text(end) for end in ends]
    name_ticks(ax.xaxis, dates, room=0.7 * max(map(len, dates)) + 2)
    ax.yaxis.tick_right()
    name_ticks(ax.yaxis, [tracking.assets[asset] for asset in order.tolist()])
    keep_spines(ax)
    return ax


def _recycled_colours(labels: Ints, ids: Ints) -> Floats:
    """Ids are never reused, so each new one takes the colour that has been free the longest."""
    last_seen = {label: window for window, row in enumerate(labels) for label in set(row.tolist())}
    queue = [(-1, -1, slot) for slot in range(len(PALETTE))]
    slots = []
    for label in ids.tolist():
        slots.append(queue[0][2])
        heapq.heapreplace(queue, (last_seen[label], label, slots[-1]))
    return PALETTE[slots]


def _row_order(labels: Ints) -> Ints:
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
