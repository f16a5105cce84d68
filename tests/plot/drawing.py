"""Results to draw, and what a drawn figure shows."""

from itertools import combinations
from unittest import mock

import attrs
import numpy as np
from matplotlib.text import Text

import asset_clusters as ac
from asset_clusters import plot
from asset_clusters.analysis import Stability, Tracking

ODD_NAMES = [
    *("<b>", "$x$", "[red]", "=1+1", "_hidden", r"$\frac{$", r"a\$b", "50% & #1"),
    *("two\nlines", "\x1b[31m", "\udc80", "</table><script>"),
]


def clustered(n_assets, k=None, names=None):
    sizes = [len(part) for part in np.array_split(range(n_assets), min(n_assets, 4))]
    result = ac.find_clusters(ac.simulate_market(sizes, 200).returns)
    return attrs.evolve(result, k=k or result.k, assets=names or [f"A{i}" for i in range(n_assets)])


def stable(result, matrix=None):
    together = (result.labels[:, None] == result.labels) * 1.0
    return Stability(
        result=result,
        coassociation=together if matrix is None else matrix,
        asset_confidence=np.ones(len(result.assets)),
        cluster_confidence=np.ones(result.k),
        k_counts={result.k: 1},
        block_length=1,
    )


def tracked(labels, assets=None, dates=None):
    assets = tuple(assets or range(np.shape(labels)[1]))
    aside = ({},) * len(labels)
    return Tracking(labels=labels, assets=assets, window=60, step=20, dates=dates, set_aside=aside)


def _membership(result):
    dates = tuple(np.datetime64("2020-01-01") + 20 * np.arange(40))
    return plot.membership(tracked([result.labels] * 40, result.assets, dates))


PICTURES = {
    "heatmap": lambda result: plot.heatmap(
        result, sectors=dict(zip(result.assets, result.assets[:40] * 99, strict=False))
    ),
    "dendrogram": plot.dendrogram,
    "scores": plot.scores,
    "silhouettes": plot.silhouettes,
    "mst": plot.network,
    "tmfg": lambda result: plot.network(result, "tmfg"),
    "coassociation": lambda result: plot.coassociation(stable(result)),
    "membership": _membership,
}


def drawn_texts(picture):
    """Every text that reaches the canvas, with its box in pixels."""
    texts, draw = [], Text.draw

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            texts.append((text, (text.get_bbox_patch() or text).get_window_extent(renderer)))

    with mock.patch.object(Text, "draw", record):
        picture.figure.canvas.draw()
    return texts


def words(picture):
    return [text.get_text() for text, _ in drawn_texts(picture)]


def assert_legible(picture):
    texts = drawn_texts(picture)
    page = picture.figure.bbox.padded(1)
    assert texts
    assert not [t for t, box in texts if not (page.contains(*box.min) and page.contains(*box.max))]
    assert not [(a, b) for (a, one), (b, other) in combinations(texts, 2) if one.overlaps(other)]


def panel(figure, label):
    return next(ax for ax in figure.axes if ax.get_label() == label)
