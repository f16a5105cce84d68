"""What holds for every picture: legible text, steady colours, and no side effects."""

import subprocess
import sys
from itertools import combinations

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import asset_clusters as ac
from asset_clusters import plot
from asset_clusters.plot.labels import name_spans, shortened
from asset_clusters.plot.style import GREY, PALETTE
from tests.plot.drawing import (
    ODD_NAMES,
    PICTURES,
    assert_legible,
    clustered,
    drawn_texts,
    tracked,
    words,
)

NAMED = [name for name in PICTURES if name != "scores"]


@pytest.fixture(scope="module")
def results():
    long = [f"WWW {i} Global Equity Income Fund, class A" for i in range(60)]
    return {
        "one": clustered(1),
        "three apart": clustered(3, k=3),
        "long names": clustered(60, names=long),
        "100 clusters": clustered(700, k=100),
    }


@pytest.mark.parametrize("case", ["one", "three apart", "long names", "100 clusters"])
@pytest.mark.parametrize("picture", PICTURES)
def test_text_neither_overlaps_nor_leaves_the_figure(results, case, picture):
    assert_legible(PICTURES[picture](results[case]))


@pytest.mark.parametrize("picture", ["heatmap", "dendrogram", "mst", "membership"])
def test_text_stays_apart_when_the_figure_shrinks(results, picture):
    drawn = PICTURES[picture](results["long names"])
    drawn.figure.set(size_inches=(6, 4.5), dpi=60)
    assert_legible(drawn)


@pytest.mark.parametrize("layout", [None, "tight"])
def test_heatmap_makes_room_under_other_layouts(results, layout):
    figure = pyplot.figure(figsize=(10, 8), layout=layout)
    assert_legible(plot.heatmap(results["long names"], figure=figure))


def test_zooming_in_shows_every_name_in_view(results):
    result = results["100 clusters"]
    ax = plot.dendrogram(result)
    ax.set_xlim(99.5, 119.5)
    assert [w for w in words(ax) if w.startswith("A")] == [f"A{i}" for i in result.order[100:120]]


@pytest.mark.parametrize("picture", NAMED)
def test_names_stay_text(picture):
    texts = drawn_texts(PICTURES[picture](clustered(12, names=ODD_NAMES)))
    shown = {text.get_text().split(" · ")[-1]: text for text, _ in texts}
    for name in [*ODD_NAMES[:8], r"two\nlines", r"\x1b[31m", r"\udc80"]:
        assert not shown[name].get_parse_math()


def test_long_names_keep_both_ends():
    assert shortened("Global Equity Income Fund, class A") == "Global Equity I… class A"


@pytest.mark.parametrize("picture", NAMED)
def test_each_cluster_has_its_number_in_its_colour(picture):
    badges = {
        text.get_text().split(" · ")[0]: text.get_bbox_patch().get_facecolor()
        for text, _ in drawn_texts(PICTURES[picture](clustered(12, k=4)))
        if text.get_bbox_patch()
    }
    assert badges == {str(label): tuple(PALETTE[label]) for label in range(4)}


@pytest.mark.parametrize("draw", [plot.heatmap, plot.dendrogram, plot.silhouettes, plot.network])
def test_tracked_clusters_keep_the_ids_and_colours_of_their_history(history, draw):
    def badges(picture):
        boxed = [text for text, _ in drawn_texts(picture) if text.get_bbox_patch()]
        return {t.get_text().split(" · ")[0]: t.get_bbox_patch().get_facecolor() for t in boxed}

    assert set(history.groups) != set(history.at(-1).groups)
    over_time = badges(plot.membership(history))
    assert badges(draw(history)) == {str(id_): over_time[str(id_)] for id_ in history.groups}


def test_the_larger_of_two_crowded_spans_is_named():
    ax = pyplot.subplot(ylim=(0, 1000), xticks=[])
    name_spans(ax.yaxis, ["small", "large", "far"], np.array([500, 510, 900]), np.array([2, 18, 1]))
    assert words(ax) == ["large", "far"]


# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISION = {
    "full": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


@pytest.mark.parametrize("vision", VISION)
def test_colours_stay_apart_for_colour_blind_readers(vision):
    rgb = matplotlib.colors.to_rgba_array([*map(tuple, PALETTE), GREY, "white"])[:, :3]
    linear = np.where(rgb < 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    to_xyz = np.array([[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]])
    xyz = to_xyz @ np.clip(VISION[vision] @ linear.T, 0, 1)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    lab = np.column_stack([116 * y, 500 * (x - y), 200 * (y - z)])
    closest = min(np.linalg.norm(a - b) for a, b in combinations(lab[:16], 2))
    assert closest > 15  # About 2 is just noticeable.
    assert np.linalg.norm(lab[:16, None] - lab[16:], axis=2).min() > 5


def test_new_figures_are_known_to_pyplot_and_settings_are_left_alone():
    before = dict(matplotlib.rcParams)
    figures = [draw(clustered(6)).figure for draw in PICTURES.values()]
    assert [pyplot.figure(number) for number in pyplot.get_fignums()] == figures
    assert dict(matplotlib.rcParams) == before


def test_the_callers_axes_and_figures_are_used():
    result = clustered(12)
    left, right = Figure(figsize=(14, 9)).subfigures(1, 2)
    assert plot.heatmap(result, figure=left) is left
    draws = (plot.dendrogram, plot.scores, plot.silhouettes, plot.network)
    for draw, ax in zip(draws, right.subplots(2, 2).flat, strict=True):
        assert draw(result, ax=ax) is ax
    assert not pyplot.get_fignums()
    assert_legible(FigureCanvasAgg(left.figure))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: plot.heatmap(r.S), "find_clusters.*got ndarray"),
        (lambda r: plot.dendrogram(tracked(np.empty((0, 2)))), "no window"),
        (lambda r: plot.coassociation(r), "stability.*got Clusters"),
        (lambda r: plot.membership(r), "track.*got Clusters"),
        (lambda r: plot.network(r, "star"), "'mst', 'tmfg'"),
        (lambda r: plot.scores(r, ax=Figure()), "Axes; got Figure"),
        (lambda r: plot.heatmap(r, figure=Figure().add_subplot()), "got Axes"),
        (lambda r: plot.heatmap(r, figure=Figure().add_subplot().figure), "got one with axes"),
        (lambda r: plot.heatmap(r, sectors=["x"] * 6), "Key it by the names"),
        (lambda r: plot.heatmap(r, sectors={"B0": "x"}), "none of the assets.*'A0'.*'B0'"),
    ],
)
def test_mistakes_are_refused_before_a_figure_is_made(call, message):
    with pytest.raises(ac.InputError, match=message):
        call(clustered(6))
    assert not pyplot.get_fignums()


def test_missing_matplotlib_names_the_extra_and_the_package():
    code = """
import sys
sys.modules["matplotlib"] = None
import asset_clusters as ac
try:
    from asset_clusters import plot
except ImportError as error:
    print(isinstance(error, ac.InputError), error)
"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.startswith("True ")
    assert "extra 'plot'" in printed
    assert "pip install matplotlib" in printed
