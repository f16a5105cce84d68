"""Text that never overlaps, and that is never read as mathematics or TeX.

What fits is decided at each drawing, so it holds at any size, and zooming in shows more.
"""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backend_bases import RendererBase
from matplotlib.text import Text
from matplotlib.ticker import Formatter, Locator
from matplotlib.transforms import IdentityTransform
from numpy.typing import ArrayLike

from asset_clusters.core.arrays import Bools, Floats, Ints
from asset_clusters.core.text import printable
from asset_clusters.plot.style import cluster_colours

FONT_SIZE = 8

_LONGEST = 24
_LINE = 1.25  # The room that a line of text takes, in font sizes.
_MOST_BADGES = 120
_AROUND = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)])


def shortened(name: object) -> str:
    """A name on one line. A long one loses its middle, since names often differ at the end."""
    text = printable(name)
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 9]}…{text[-8:]}"


def name_ticks(axis: Axis, names: Sequence[object], room: float = _LINE) -> None:
    """Put name i at position i, skipping evenly if each cannot have `room` font sizes."""
    axis.set_major_locator(_AsManyAsFit(len(names), room))
    axis.set_major_formatter(_Names(names))
    # Smaller type is worth it only where it lets a picture of the default size show every name.
    size = np.interp(len(names), (45, 72, 73), (FONT_SIZE, 6, FONT_SIZE))
    axis.set_tick_params(labelsize=size if room == _LINE else FONT_SIZE, length=2, pad=2)


class _AsManyAsFit(Locator):
    def __init__(self, count: int, room: float) -> None:
        self._count, self._room = count, room

    def __call__(self) -> list[int]:
        axis = self.axis
        assert isinstance(axis, Axis)
        low, high = sorted(axis.get_view_interval())
        pixels = axis.axes.bbox.width if axis is axis.axes.xaxis else axis.axes.bbox.height
        font_size = axis.get_major_ticks(1)[0].label1.get_fontproperties().get_size_in_points()
        needed = self._room * font_size * axis.axes.figure.dpi / 72
        step = math.ceil(needed * (high - low) / max(pixels, 1))
        return [*range(max(0, math.ceil(low)), min(self._count, math.floor(high) + 1), step)]


class _Names(Formatter):
    def __init__(self, names: Sequence[object]) -> None:
        self._names = names

    def __call__(self, x: float, pos: int | None = None) -> str:
        return shortened(self._names[round(x)]) if 0 <= round(x) < len(self._names) else ""

    def format_ticks(self, values: list[float]) -> list[str]:
        # Ticks are made as they are needed, and do not inherit these settings.
        assert isinstance(self.axis, Axis)
        for tick in self.axis.get_major_ticks(len(values)):
            for label in (tick.label1, tick.label2):
                label.set_parse_math(False)
                label.set_usetex(False)
        return super().format_ticks(values)


class PointLabels(Artist):
    """Labels at points of the data. One that finds no free place is left out, the later first.

    With no `clearance` a label sits on its point. Otherwise it sits that many typographic points
    away, on the side that best keeps off `nodes` and then off the points along `links`. Only a
    badge may cover a node. All points are (n, 2), in data coordinates.
    """

    zorder = 5

    def __init__(
        self, ax: Axes, clearance: float = 0, nodes: ArrayLike = (), links: ArrayLike = ()
    ) -> None:
        super().__init__()
        self._ax, self._clearance = ax, clearance
        self._nodes, self._links = np.reshape(nodes, (-1, 2)), np.reshape(links, (-1, 2))
        self._texts: list[Text] = []
        self._points: list[ArrayLike] = []
        self.set_in_layout(False)
        ax.add_artist(self)

    def add(self, point: ArrayLike, words: str) -> Text:
        """Add plain text."""
        text = Text(text=words, size=FONT_SIZE, ha="center", va="center", visible=False)
        text.set(parse_math=False, usetex=False, transform=IdentityTransform())
        text.set_figure(self._ax.figure)
        self._texts.append(text)
        self._points.append(point)
        return text

    def add_badges(
        self,
        points: Floats,
        sizes: Ints,
        captions: Sequence[object] | None = None,
        colours: Floats | None = None,
    ) -> None:
        """Mark each cluster, the largest first; by default with its label, in its own colour."""
        for label in np.argsort(-sizes, kind="stable")[:_MOST_BADGES].tolist():
            badge = self.add(points[label], str(label if captions is None else captions[label]))
            colour = cluster_colours(label) if colours is None else colours[label]
            is_dark = colour[:3] @ (0.3, 0.59, 0.11) < 0.52
            badge.set(color="white" if is_dark else "black", weight="bold")
            badge.set_bbox({"boxstyle": "round,pad=0.2", "fc": colour, "ec": "white", "lw": 0.5})

    def get_children(self) -> list[Artist]:
        return [*self._texts]

    def draw(self, renderer: RendererBase) -> None:
        if not self.get_visible():
            return
        to_pixels, frame = self._ax.transData.transform, self._ax.bbox
        low, high = frame.get_points()
        point = self._ax.figure.dpi / 72
        nodes, links = to_pixels(self._nodes), to_pixels(self._links)
        sides = _AROUND if self._clearance else np.zeros((1, 2))
        # A label off a corner would otherwise stand further away than one off a side.
        gaps = self._clearance * point / np.abs(sides).sum(axis=1, keepdims=True).clip(1)
        centres, halves = np.empty((0, 2)), np.empty((0, 2))
        for text, anchor in zip(self._texts, self._points, strict=True):
            pixel, is_badge = to_pixels(anchor), text.get_bbox_patch() is not None
            text.set_visible(True)  # Hidden text has no extent.
            half = np.divide(text.get_window_extent(renderer).size, 2)
            half += point * (2 if is_badge else 0.5)
            places = np.clip(pixel + sides * (half + gaps), low + half, high - half)
            covered = _touches(places, nodes, half + 0.45 * self._clearance * point).sum(axis=1)
            is_free = ~_touches(places, centres, half + halves).any(axis=1)
            is_free &= is_badge | (covered == 0)
            is_inside = frame.padded(1).contains(*pixel) and (2 * half <= high - low).all()
            text.set_visible(bool(is_inside and is_free.any()))
            if text.get_visible():
                crossed = _touches(places, links, half + point).sum(axis=1)
                place = places[np.lexsort((crossed, covered, ~is_free))[0]]
                centres, halves = np.vstack([centres, place]), np.vstack([halves, half])
                text.set_position(place)
                text.draw(renderer)


def _touches(places: Floats, others: Floats, reach: Floats) -> Bools:
    """Whether each of `places` lies within `reach` of each of `others`, in both directions."""
    return np.asarray((np.abs(places[:, None] - others) < reach).all(axis=2))
