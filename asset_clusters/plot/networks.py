"""The network of the assets' strongest links."""

from typing import Literal

import numpy as np
from matplotlib.axes import Axes

from asset_clusters.algorithms.graphs import spanning_edges, tmfg_edges
from asset_clusters.algorithms.similarities import MaximumDistanceSimilarity, run_similarity
from asset_clusters.analysis.tracking.result import Tracking
from asset_clusters.core.options import check_choice
from asset_clusters.estimators.clusters import Clusters
from asset_clusters.plot.labels import PointLabels, shortened
from asset_clusters.plot.layout import lay_out_graph
from asset_clusters.plot.numbering import numbered
from asset_clusters.plot.style import GREY, axes_or_new
from asset_clusters.runtime.memory import require_matrices

_MOST_NAMED = 100
_MOST_NAMED_HUBS = 40


def network(
    result: Clusters | Tracking, graph: Literal["mst", "tmfg"] = "mst", *, ax: Axes | None = None
) -> Axes:
    """The minimum spanning tree or the TMFG of `result.D`, with assets coloured by cluster.

    Each cluster's number stands by its best linked asset. Up to 100 assets, the others are named
    too, where there is room. Assets are placed by the hops between them, so the length of a link
    has no meaning.

    Args:
        result: The clusters, or a history from `analysis.track`, whose last window is drawn under
            the tracker's ids.
        graph: "mst" for the N - 1 shortest links that connect all assets (Mantegna, 1999), or
            "tmfg" for the 3 N - 6 links of the triangulated maximally filtered graph (Massara,
            Di Matteo and Aste, 2016).
        ax: The axes to draw on, in place of those of a new pyplot figure.

    Returns:
        The axes.

    Raises:
        InputError: If `result` is neither of these, `graph` is unknown, or `ax` is not one
            matplotlib `Axes`.
    """
    result, numbers, colours = numbered(result)
    check_choice("graph", graph, ("mst", "tmfg"))
    ax = axes_or_new(ax, (10, 7.5))
    size = len(result.assets)
    if graph == "mst":
        edges = spanning_edges(result.D)
    else:
        require_matrices(size, 1)
        edges = tmfg_edges(run_similarity(MaximumDistanceSimilarity(), result.D))
    positions = lay_out_graph(edges, size)

    diameter = float(np.clip(130 / size**0.5, 2.5, 11))
    links = np.pad(positions[edges.T], ((0, 0), (0, 1), (0, 0)), constant_values=np.nan)
    ax.plot(*links.reshape(-1, 2).T, color=GREY, lw=diameter / 12, alpha=0.7, zorder=1)
    x, y = positions.T
    ax.scatter(
        x, y, s=diameter**2, c=colours[result.labels], ec="white", lw=diameter / 16, zorder=2
    )

    by_links = np.argsort(-np.bincount(edges.ravel(), minlength=size), kind="stable")
    hubs = by_links[np.unique(result.labels[by_links], return_index=True)[1]]
    is_small = size <= _MOST_NAMED
    along = np.linspace(positions[edges[0]], positions[edges[1]], 12 if is_small else 0)
    labels = PointLabels(ax, clearance=diameter / 2 + 1, nodes=positions, links=along)
    captions = [
        f"{n} · {shortened(result.assets[hub])}" for n, hub in zip(numbers, hubs, strict=True)
    ]
    has_room = is_small or result.k <= _MOST_NAMED_HUBS
    labels.add_badges(
        positions[hubs], np.bincount(result.labels), captions if has_room else numbers, colours
    )
    if is_small:
        for asset in by_links[~np.isin(by_links, hubs)].tolist():
            labels.add(positions[asset], shortened(result.assets[asset]))
    ax.margins(0.06)
    ax.set_aspect("equal", adjustable="datalim")
    ax.set_axis_off()
    return ax
