"""The dendrogram."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba

from asset_clusters.analysis.tracking.result import Tracking
from asset_clusters.core.arrays import Floats
from asset_clusters.estimators.clusters import Clusters
from asset_clusters.plot.labels import PointLabels, name_ticks
from asset_clusters.plot.numbering import numbered
from asset_clusters.plot.style import (
    GREY,
    PALETTE,
    axes_or_new,
    keep_spines,
)
from asset_clusters.tree.dendrogram import Dendrogram, as_dendrogram


class Branches(NamedTuple):
    """A cut tree in (leaf position, height) coordinates.

    `lines` is (2 N - 2, 3, 2): from each node up to its parent's height, then across to the parent.
    `roots` is (k, 2), each cluster's top node. `cut` is a height that parts the clusters, if any.
    """

    lines: Floats
    colours: Floats
    roots: Floats
    cut: float | None
    top: float


def dendrogram(result: Clusters | Tracking | Dendrogram, *, ax: Axes | None = None) -> Axes:
    """The tree in its branch order, with each cluster coloured and numbered, and the cut dashed.

    Args:
        result: The clusters, or a history from `analysis.track`, whose last window is drawn under
            the tracker's ids. A bare `Dendrogram` is drawn uncut.
        ax: The axes to draw on, in place of those of a new pyplot figure.

    Returns:
        The axes.

    Raises:
        InputError: If `result` is none of these or has no tree, as after k-means, or if `ax` is
            not one matplotlib `Axes`.

    Example:
        >>> import asset_clusters as ac
        >>> result = ac.find_clusters(ac.simulate_market((5, 4, 3), 250, group=1.0).returns)
        >>> ac.plot.dendrogram(result).get_ylabel()
        'Merge height'
    """
    if isinstance(result, Dendrogram):
        tree, numbers, colours = result, np.arange(1), PALETTE[:1]
        assets: Sequence[Hashable] = range(tree.n_assets)
    else:
        result, numbers, colours = numbered(result)
        tree, assets = as_dendrogram(result.res), result.assets
    k = numbers.size
    ax = axes_or_new(ax, (10, 5))
    branches = lay_out_branches(tree, colours)
    draw_branches(ax, branches)
    if k > 1:
        PointLabels(ax).add_badges(branches.roots, np.bincount(tree.labels(k)), numbers, colours)
    ax.set(xlim=(-0.5, tree.n_assets - 0.5), ylim=(0, branches.top), ylabel="Merge height")
    name_ticks(ax.xaxis, [assets[leaf] for leaf in tree.order.tolist()])
    ax.tick_params(axis="x", labelrotation=90)
    keep_spines(ax, "left")
    return ax


def draw_branches(ax: Axes, branches: Branches, *, sideways: bool = False) -> None:
    """Draw the lines and the cut; `sideways` puts heights on the x axis."""
    lines = branches.lines[..., ::-1] if sideways else branches.lines
    width = float(np.interp(len(lines), (100, 2000), (1.3, 0.6)))
    # One path for each colour, broken by NaN, draws many times faster than one for each branch.
    broken = np.pad(lines, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan)
    colours, groups = np.unique(branches.colours, axis=0, return_inverse=True)
    paths = [broken[groups.ravel() == group].reshape(-1, 2) for group in range(len(colours))]
    ax.add_collection(
        LineCollection(paths, colors=colours, linewidths=width, capstyle="projecting"),
        autolim=False,
    )
    if branches.cut is not None:
        (ax.axvline if sideways else ax.axhline)(branches.cut, color=GREY, lw=0.8, ls="--")


def lay_out_branches(tree: Dendrogram, cluster_colours: Floats) -> Branches:
    """Place every node, from the leaves up, and cut the tree into a cluster for each colour."""
    n_leaves, k = tree.n_assets, len(cluster_colours)
    children = tree.merges[:, :2].astype(np.int64)
    positions: list[float] = np.argsort(tree.order).tolist()
    clusters: list[int] = tree.labels(k).tolist()
    for left, right in children.tolist():
        positions.append((positions[left] + positions[right]) / 2)
        clusters.append(clusters[left] if clusters[left] == clusters[right] else -1)
    nodes = np.column_stack([positions, np.append(np.zeros(n_leaves), tree.heights)])
    labels = np.array(clusters)

    starts, ends = nodes[children.ravel()], nodes[n_leaves:].repeat(2, axis=0)
    lines = np.stack([starts, np.column_stack([starts[:, 0], ends[:, 1]]), ends], axis=1)
    # A branch above the cut is grey, unless it is all that there is of a cluster of one.
    owners = np.where(children < n_leaves, labels[children], labels[n_leaves:, None]).ravel()
    colours = np.where(owners[:, None] < 0, to_rgba(GREY), cluster_colours[owners])

    roots = np.zeros(k, np.int64)
    np.maximum.at(roots, labels[labels >= 0], np.flatnonzero(labels >= 0))
    below, above = nodes[labels >= 0, 1].max(), nodes[labels < 0, 1].min(initial=np.inf)
    cut = float(below + above) / 2 if below < above < np.inf else None
    return Branches(lines, colours, nodes[roots], cut, top=1.04 * nodes[:, 1].max() or 1.0)
