"""The library's own pictures, as images inside the page."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from asset_clusters.analysis.tracking.result import Tracking
from asset_clusters.estimators.clusters import Clusters
from asset_clusters.estimators.groups import Groups
from asset_clusters.plot.evidence import scores, silhouettes
from asset_clusters.plot.history import membership, row_order
from asset_clusters.plot.labels import MOST_NAMED_TICKS, name_spans
from asset_clusters.plot.matrices import draw_heatmap
from asset_clusters.plot.networks import network
from asset_clusters.plot.numbering import Numbered
from asset_clusters.plot.style import Inches

_DPI = 140


class Heatmap(NamedTuple):
    """An image's URL, and where its matrix lies in it, in shares of its width and height."""

    source: str
    left: float
    top: float
    width: float
    height: float


def level_heatmap(numbered: Numbered, names: Sequence[str], known: Groups | None) -> Heatmap:
    """`heatmap`, with the clusters named beside it if the assets are too many to name."""
    figure, result = _figure((10, 7.6 if known is None else 9)), numbered.result
    draw_heatmap(numbered, known, figure)
    matrix = next(ax for ax in figure.axes if ax.get_label() == "matrix")
    if len(result.assets) > MOST_NAMED_TICKS:
        sizes = np.bincount(result.labels)
        starts = np.unique(result.labels[result.order], return_index=True)[1]
        name_spans(matrix.yaxis, names, starts + sizes // 2, sizes)
    source = _as_url(figure)
    frame = matrix.get_position()  # Drawing has settled the layout.
    return Heatmap(source, frame.x0, 1 - frame.y1, frame.width, frame.height)


def history_picture(tracking: Tracking, names: Mapping[int, str]) -> str:
    """The URL of `membership`, with the last clusters named if the assets are too many to name."""
    ax = membership(tracking, ax=(figure := _figure((10, 6))).add_subplot())
    if len(tracking.assets) > MOST_NAMED_TICKS:
        last = tracking.labels[-1, row_order(tracking.labels)]
        rows = [np.flatnonzero(last == id_) for id_ in names]
        middles, sizes = np.transpose([(each[each.size // 2], each.size) for each in rows])
        name_spans(ax.yaxis, [*names.values()], middles, sizes)
    return _as_url(figure)


def further_pictures(source: Clusters | Tracking, result: Clusters) -> dict[str, str]:
    """The URLs of the pictures for analysts, by name, without those that would say nothing."""
    pictures = {}
    if result.scores:
        scores(result, ax=(figure := _figure((10, 3.6))).add_subplot())
        pictures["scores"] = _as_url(figure)
    if result.k > 1:
        silhouettes(source, ax=(figure := _figure((10, 6))).add_subplot())
        pictures["silhouettes"] = _as_url(figure)
    if len(result.assets) > 1 and not result.outline:
        network(source, ax=(figure := _figure((10, 7))).add_subplot())
        pictures["network"] = _as_url(figure)
    return pictures


def _figure(size: Inches) -> Figure:
    return Figure(figsize=size, dpi=_DPI, layout="constrained")


def _as_url(figure: Figure) -> str:
    png = io.BytesIO()
    # Unlike savefig, this lays the figure out and draws it in one pass.
    FigureCanvasAgg(figure).print_png(png, metadata={"Software": None})  # type: ignore[no-untyped-call]
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
