"""Text that never overlaps, and that is never read as mathematics or TeX.

What fits is decided at each drawing, so it holds at any size, and zooming in shows more.
"""

import math
from collections.abc import Callable, Sequence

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
from asset_clusters.plot.style import ink_on

FONT_SIZE = 8
MOST_NAMED_TICKS = 72

_LONGEST_SPAN_NAME = 40
_LINE = 1.25  # The room that a line of text takes, in font sizes.
_MOST_BADGES = 120
_AROUND = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)])


def shortened(name: object, longest: int = 24) -> str:
    """A name on one line. A long one loses its middle, since names often differ at the end."""
    text = printable(name)
    return text if len(text) <= longest else f"{text[: longest - 9]}…{text[-8:]}"


def name_ticks(axis: Axis, names: Sequence[object], room: float = _LINE) -> None:
    """Put name i at position i, skipping evenly if each cannot have `room` font sizes."""
    axis.set_major_locator(_AsManyAsFit(len(names), room))
    axis.set_major_formatter(
        _Names(lambda tick: shortened(names[tick]) if 0 <= tick < len(names) else "")
    )
    # Smaller type is worth it only where it lets a picture of the default size show every name.
    size = np.interp(len(names), (45, MOST_NAMED_TICKS), (FONT_SIZE, 6), right=FONT_SIZE)
    axis.set_tick_params(labelsize=size if room == _LINE else FONT_SIZE, length=2, pad=2)


def name_spans(axis: Axis, names: Sequence[str], middles: Ints, sizes: Ints) -> None:
    """Put each name at the middle of its span of positions. Where they crowd, larger spans win."""
    name_at = dict(zip(middles.tolist(), names, strict=True))
    axis.set_major_locator(_FirstThatFit(middles[np.argsort(-sizes, kind="stable")]))
    axis.set_major_formatter(
        _Names(lambda tick: shortened(name_at.get(tick, ""), _LONGEST_SPAN_NAME))
    )
    axis.set_tick_params(labelsize=FONT_SIZE, length=2, pad=2)


def _least_step(axis: object, room: float) -> float:
    """The distance along an axis, in its own units, that `room` font sizes take."""
    assert isinstance(axis, Axis)
    low, high = sorted(axis.get_view_interval())
    pixels = axis.axes.bbox.width if axis is axis.axes.xaxis else axis.axes.bbox.height
    font_size = axis.get_major_ticks(1)[0].label1.get_fontproperties().get_size_in_points()
    return float(room * font_size * axis.axes.figure.dpi / 72 * (high - low) / max(pixels, 1))


class _AsManyAsFit(Locator):
    def __init__(self, count: int, room: float) -> None:
        self._count, self._room = count, room

    def __call__(self) -> list[int]:
        assert self.axis is not None
        low, high = sorted(self.axis.get_view_interval())
        step = math.ceil(_least_step(self.axis, self._room))
        return [*range(max(0, math.ceil(low)), min(self._count, math.floor(high) + 1), step)]


class _FirstThatFit(Locator):
    def __init__(self, positions: Ints) -> None:
        self._positions = positions

    def __call__(self) -> list[int]:
        step, left, ticks = _least_step(self.axis, _LINE), self._positions, []
        while left.size:
            ticks.append(int(left[0]))
            left = left[np.abs(left - left[0]) >= step]
        return sorted(ticks)


class _Names(Formatter):
    def __init__(self, name_at: Callable[[int], str]) -> None:
        self._name_at = name_at

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self._name_at(round(x))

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

    def add_badges(self, points: Floats, sizes: Ints, captions: ArrayLike, colours: Floats) -> None:
        """Mark each cluster with its caption on its colour, the largest first."""
        texts = np.asarray(captions, dtype=object)
        for label in np.argsort(-sizes, kind="stable")[:_MOST_BADGES].tolist():
            badge, colour = self.add(points[label], str(texts[label])), colours[label]
            badge.set(color=ink_on(colour), weight="bold")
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
