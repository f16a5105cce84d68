"""Matrices in cluster order, with their tree, their clusters and known sectors."""

import math
from typing import NamedTuple, overload

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure, SubFigure
from numpy.typing import ArrayLike

from asset_clusters.analysis.bootstrap import Stability
from asset_clusters.analysis.tracking.result import Tracking
from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.errors import InputError, listing
from asset_clusters.estimators.clusters import Clusters
from asset_clusters.estimators.groups import NO_GROUP, Groups, read_groups
from asset_clusters.plot.labels import FONT_SIZE, PointLabels, name_ticks
from asset_clusters.plot.numbering import Numbered, numbered
from asset_clusters.plot.style import (
    GREY,
    check_drawable,
    figure_or_new,
    keep_spines,
)
from asset_clusters.plot.trees import draw_branches, lay_out_branches
from asset_clusters.tree.dendrogram import Dendrogram
from asset_clusters.tree.partitions import cluster_sums, groups_of

SIZE = (10.0, 8.4)

_MOST_CELLS = 600  # About the pixels that the matrix gets.
_LEAST_REACH = 0.5  # Or mere noise would get the strongest colours.
_SECTOR_INCHES = 0.17


class _Scale(NamedTuple):
    name: str
    colours: str
    low: float
    high: float
    lowest_shown: float | None = None


@overload
def heatmap(
    result: Clusters | Tracking, *, sectors: Groups | None = ..., figure: Figure | None = ...
) -> Figure: ...
@overload
def heatmap(
    result: Clusters | Tracking, *, sectors: Groups | None = ..., figure: SubFigure
) -> SubFigure: ...
def heatmap(
    result: Clusters | Tracking,
    *,
    sectors: Groups | None = None,
    figure: Figure | SubFigure | None = None,
) -> Figure | SubFigure:
    """The correlation of every pair, with the clusters outlined and the tree, if any, beside it.

    The matrix is `result.correlation`, which is Pearson's, in `result.order`. Past 600 assets, each
    cell is the mean of a square block of neighbours.

    Args:
        result: The clusters, or a history from `analysis.track`, whose last window is drawn under
            the tracker's ids.
        sectors: Known groups: another `Clusters`, or any mapping or series from asset to group.
            Each gets a row under the matrix that marks its assets.
        figure: An empty figure or subfigure to draw on, in place of a new pyplot figure.

    Returns:
        The figure.

    Raises:
        InputError: If `result` is neither of these, `sectors` names none of its assets, or
            `figure` is not empty.

    Example:
        >>> import asset_clusters as ac
        >>> result = ac.find_clusters(ac.simulate_market((5, 4, 3), 250, group=1.0).returns)
        >>> figure = ac.plot.heatmap(result, sectors={0: "Banks", 1: "Banks", 5: "Energy"})
        >>> [ax.get_label() for ax in figure.axes]
        ['matrix', 'clusters', 'scale', 'tree', 'sectors']
    """
    return draw_heatmap(numbered(result), sectors, figure)


def draw_heatmap(
    clusters: Numbered, sectors: Groups | None, figure: Figure | SubFigure | None
) -> Figure | SubFigure:
    """`heatmap`, for clusters that have been given their numbers and colours."""
    result = clusters.result
    cells = _block_means(result.correlation, result.order)
    rows = {} if sectors is None else _sector_rows(result, sectors)
    # The diagonal says nothing, and would use up much of the scale.
    values = cells[~np.eye(len(cells), dtype=bool)] if len(cells) > 1 else cells
    low, high = float(values.min()), float(values.max())
    reach = max(high, -low, _LEAST_REACH)
    scale = _Scale("Correlation", "RdBu", -reach, reach, lowest_shown=min(low, 0))
    return _draw(clusters, cells, scale, rows, figure)


@overload
def coassociation(stability: Stability, *, figure: Figure | None = ...) -> Figure: ...
@overload
def coassociation(stability: Stability, *, figure: SubFigure) -> SubFigure: ...
def coassociation(
    stability: Stability, *, figure: Figure | SubFigure | None = None
) -> Figure | SubFigure:
    """How often resamples put each pair together, laid out like `heatmap(stability.result)`.

    A pair that no resample held is grey.

    Args:
        stability: The result of `analysis.stability`.
        figure: An empty figure or subfigure to draw on, in place of a new pyplot figure.

    Returns:
        The figure.

    Raises:
        InputError: If `stability` is anything else, or `figure` is not empty.
    """
    check_drawable(stability, "analysis.stability", Stability)
    cells = _block_means(stability.coassociation, stability.result.order)
    scale = _Scale("Share of resamples in one cluster", "Purples", 0, 1)
    return _draw(numbered(stability.result), cells, scale, {}, figure)


def _draw(
    clusters: Numbered,
    cells: Floats,
    scale: _Scale,
    sectors: dict[str, Ints],
    figure: Figure | SubFigure | None,
) -> Figure | SubFigure:
    result, size = clusters.result, len(clusters.result.assets)
    tree = result.res if isinstance(result.res, Dendrogram) and size > 1 else None
    sector_height = min(_SECTOR_INCHES * len(sectors), 4.5)
    figure = figure_or_new(figure, (SIZE[0] - (0 if tree else 1.3), SIZE[1] + sector_height))
    heights = [0.36, 7.7, sector_height][: 3 if sectors else 2]
    widths = [1.3, 7.7, 0.16][0 if tree else 1 :]
    grid = figure.add_gridspec(
        len(heights), len(widths), height_ratios=heights, width_ratios=widths
    )

    ax = figure.add_subplot(grid[1, -2], label="matrix")
    edge = len(cells) * block_size(size) - 0.5
    image = ax.imshow(
        cells,
        cmap=colormaps[scale.colours].with_extremes(bad=GREY),
        vmin=scale.low,
        vmax=scale.high,
        aspect="auto",
        origin="upper",
        interpolation="nearest",
        extent=(-0.5, edge, edge, -0.5),
    )
    ax.set(xlim=(-0.5, size - 0.5), ylim=(size - 0.5, -0.5), xticks=[])
    ax.yaxis.tick_right()
    name_ticks(ax.yaxis, [result.assets[asset] for asset in result.order.tolist()])
    keep_spines(ax)
    _mark_clusters(ax, figure.add_subplot(grid[0, -2], label="clusters", sharex=ax), clusters)

    bar = figure.colorbar(
        image,
        figure.add_subplot(grid[1, -1], label="scale"),
        label=scale.name,
        extend="max" if np.nanmax(cells, initial=0) > scale.high else "neither",
        extendfrac=0.02,
    )
    bar.ax.set_ylim(bottom=scale.lowest_shown)
    bar.ax.tick_params(labelsize=FONT_SIZE)
    keep_spines(bar.ax)
    if tree:
        beside = figure.add_subplot(grid[1, 0], label="tree", sharey=ax)
        branches = lay_out_branches(tree, clusters.colours)
        draw_branches(beside, branches, sideways=True)
        beside.set_xlim(branches.top, 0)
        beside.set_axis_off()
    if sectors:
        below = figure.add_subplot(grid[2, -2], label="sectors", sharex=ax)
        _mark_sectors(below, sectors, clusters.colours[result.labels[result.order]])
    return figure


def block_size(n_assets: int) -> int:
    """How many assets share a row of cells."""
    return math.ceil(n_assets / _MOST_CELLS)


def _block_means(matrix: Floats, order: Ints) -> Floats:
    """The reordered matrix, shrunk in one pass. Only a matrix with NaN to skip is copied."""
    blocks = np.argsort(order) // block_size(order.size)
    sizes = np.bincount(blocks)

    def block_sums(values: Floats) -> Floats:
        return cluster_sums(cluster_sums(values, blocks, sizes.size).T, blocks, sizes.size).T

    sums = block_sums(matrix)
    if not np.isnan(sums).any():
        return sums / np.outer(sizes, sizes)
    with np.errstate(invalid="ignore"):
        return block_sums(np.nan_to_num(matrix)) / block_sums(np.isfinite(matrix) * 1.0)


def _boxes(left: ArrayLike, right: ArrayLike, top: ArrayLike, bottom: ArrayLike) -> Floats:
    corners = np.broadcast_arrays(left, top, right, top, right, bottom, left, bottom)
    return np.stack(corners, axis=1).reshape(-1, 4, 2)


def _mark_clusters(matrix: Axes, strip: Axes, clusters: Numbered) -> None:
    result, numbers, colours = clusters
    sizes = np.bincount(result.labels)
    starts = np.unique(result.labels[result.order], return_index=True)[1] - 0.5
    stops = starts + sizes
    outlines = _boxes(starts, stops, starts, stops)
    width = 1.2 if result.k <= 30 else 0.7
    matrix.add_collection(PolyCollection([*outlines], fc="none", ec="black", lw=width), False)
    bands = _boxes(starts, stops, 0, 0.3)
    strip.add_collection(PolyCollection([*bands], fc=colours, ec="white", lw=width / 2), False)
    middles = np.column_stack([starts + sizes / 2, [0.7] * result.k])
    PointLabels(strip).add_badges(middles, sizes, numbers, colours)
    strip.text(1.01, 0.7, "Cluster", size=FONT_SIZE, va="center", transform=strip.transAxes)
    strip.set_ylim(0, 1)
    strip.set_axis_off()


def _sector_rows(result: Clusters, sectors: Groups) -> dict[str, Ints]:
    """Each sector's positions in the order. Sectors follow their assets from left to right."""
    listed = read_groups(sectors, "sectors")
    known = listed.take(result.assets)
    if not known.names:
        raise InputError(
            f"sectors has none of the assets ({listing(result.assets, 3)}) among its keys "
            f"({listing(listed.assets, 3)}). Key it by the names in result.assets, as "
            "dict(zip(result.assets, sectors)) does."
        )
    positions = groups_of(known.labels[result.order], range(len(result.assets)))
    rows = {str(known.names[label]): np.array(members) for label, members in positions.items()}
    rows = dict(sorted(rows.items(), key=lambda row: row[1][len(row[1]) // 2]))
    unknown = np.flatnonzero(known.labels[result.order] == NO_GROUP)
    return rows | {"(no sector)": unknown} if unknown.size else rows


def _mark_sectors(ax: Axes, sectors: dict[str, Ints], asset_colours: Floats) -> None:
    positions = np.concatenate([*sectors.values()])
    rows = np.repeat(np.arange(len(sectors)), [*map(len, sectors.values())])
    marks = _boxes(positions - 0.5, positions + 0.5, rows - 0.4, rows + 0.4)
    colours = asset_colours[positions]
    ax.hlines(
        range(len(sectors)), -0.5, len(asset_colours) - 0.5, GREY, lw=0.4, alpha=0.5, zorder=0
    )
    # The edge keeps a mark in sight when an asset is narrower than a pixel.
    ax.add_collection(PolyCollection([*marks], fc=colours, ec=colours, lw=0.3), False)
    ax.set_ylim(len(sectors) - 0.5, -0.5)
    ax.yaxis.tick_right()
    name_ticks(ax.yaxis, [*sectors])
    keep_spines(ax)
