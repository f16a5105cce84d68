"""The evidence for a clustering: the score of each count, and the silhouettes."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import MaxNLocator

from asset_clusters.analysis.tracking.result import Tracking
from asset_clusters.estimators.clusters import Clusters
from asset_clusters.plot.labels import FONT_SIZE, PointLabels, name_ticks
from asset_clusters.plot.numbering import numbered
from asset_clusters.plot.style import (
    GREY,
    axes_or_new,
    check_drawable,
    keep_spines,
)

_FEWEST_COUNTS = 20


def scores(result: Clusters, *, ax: Axes | None = None) -> Axes:
    """The rule's score for each number of clusters, with `result.k` marked.

    Counts past both 20 and three times k (or the best count) are left out, as they would flatten
    the peak. A result without scores says so.

    Args:
        result: The clusters.
        ax: The axes to draw on, in place of those of a new pyplot figure.

    Returns:
        The axes.

    Raises:
        InputError: If `result` is not a `Clusters`, or `ax` is not one matplotlib `Axes`.
    """
    check_drawable(result, "find_clusters or clusterise", Clusters)
    ax = axes_or_new(ax, (7, 4))
    finite = {k: score for k, score in sorted(result.scores.items()) if np.isfinite(score)}
    if not finite:
        words = f"k = {result.k} was not chosen by a score"
        ax.text(0.5, 0.5, words, ha="center", va="center", transform=ax.transAxes)
        ax.set_axis_off()
        return ax
    last = max(_FEWEST_COUNTS, 3 * result.k, 3 * max(finite, key=finite.__getitem__))
    counts = np.arange(min(finite), min(last, max(finite)) + 1)
    values = [finite.get(k, np.nan) for k in counts.tolist()]
    marker_size = 4 if counts.size <= 60 else 2
    ax.plot(counts, values, "o-", color=GREY, lw=1.2, ms=marker_size)
    ink = ax.xaxis.label.get_color()  # The palette is kept for clusters.
    ax.axvline(result.k, color=ink, lw=0.8, ls="--", label=f"k = {result.k}")
    ax.plot(result.k, finite.get(result.k, np.nan), "o", color=ink, ms=7)
    _legend_above(ax)
    left_out = f" (scored up to {max(finite):,})" if last < max(finite) else ""
    ax.set(xlabel=f"Number of clusters{left_out}", ylabel="Score")
    ax.set_xlim(min(counts[0], result.k) - 0.5, max(counts[-1], result.k) + 0.5)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5]))
    keep_spines(ax, "left", "bottom")
    return ax


def silhouettes(result: Clusters | Tracking, *, ax: Axes | None = None) -> Axes:
    """A bar for each asset's silhouette, by cluster and from the best placed down.

    An asset's silhouette is (b - a) / max(a, b), where a is its mean distance to the rest of its
    cluster and b that to the nearest other cluster (Rousseeuw, 1987). A bar below zero is thus an
    asset that is nearer to another cluster than to its own.

    Args:
        result: The clusters, or a history from `analysis.track`, whose last window is drawn under
            the tracker's ids.
        ax: The axes to draw on, in place of those of a new pyplot figure.

    Returns:
        The axes.

    Raises:
        InputError: If `result` is neither of these, or `ax` is not one matplotlib `Axes`.
    """
    result, numbers, colours = numbered(result)
    ax = axes_or_new(ax, (7, 7))
    order = np.lexsort((-result.silhouettes, result.labels))
    values, sizes = result.silhouettes[order], np.bincount(result.labels)
    starts = sizes.cumsum() - sizes
    outlines = [
        np.column_stack([np.pad(bars.repeat(2), 1), (start + np.arange(bars.size + 1)).repeat(2)])
        - (0, 0.5)
        for start, bars in zip(starts, np.split(values, starts[1:]), strict=True)
    ]
    ax.add_collection(PolyCollection(outlines, fc=colours, lw=0), autolim=False)
    ax.axvline(0, color=GREY, lw=0.8)
    mean = values.mean()
    ax.axvline(mean, color=ax.xaxis.label.get_color(), lw=0.8, ls="--", label=f"mean {mean:.2f}")
    _legend_above(ax)

    low, high = min(values.min(), 0), max(values.max(), 0.1)
    margin = 0.1 * (high - low)  # A column for the clusters' numbers.
    middles = np.column_stack([np.full(result.k, low - margin / 2), starts + sizes / 2 - 0.5])
    PointLabels(ax).add_badges(middles, sizes, numbers, colours)
    ax.set(xlim=(low - margin, high + margin / 4), ylim=(order.size - 0.5, -0.5))
    ax.set_xlabel("Silhouette")
    name_ticks(ax.yaxis, [result.assets[asset] for asset in order.tolist()])
    keep_spines(ax, "bottom")
    return ax


def _legend_above(ax: Axes) -> None:
    ax.legend(
        loc="lower right", bbox_to_anchor=(1, 1), frameon=False, borderaxespad=0, fontsize=FONT_SIZE
    )
