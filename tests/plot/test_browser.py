"""The report as a reader uses it, in the Chromium that is on PATH."""

import io
import shutil

import numpy as np
import pytest
from matplotlib import colormaps, image
from playwright.sync_api import sync_playwright

import asset_clusters as ac
from asset_clusters import plot
from asset_clusters.core.text import printable
from asset_clusters.runtime import memory
from tests.plot.drawing import clustered

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
# No host name resolves, so the browser itself cannot reach the network either.
FLAGS = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on PATH")


@pytest.fixture(scope="module")
def tab():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        yield browser.new_page(offline=True)
        browser.close()


@pytest.fixture
def read(tab, tmp_path):
    """Opens a report from a file. The test fails on any error, dialog or further request."""
    path, faults = tmp_path / "report.html", []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda message: faults.append(message.text),
        "dialog": lambda dialog: (faults.append(dialog.message), dialog.dismiss()),
        "request": lambda r: r.url.startswith(("data:", path.as_uri())) or faults.append(r.url),
    }

    def open_report(source, width=1100, media="screen"):
        path.write_text(source, "utf-8")
        tab.set_viewport_size({"width": width, "height": 1100})
        tab.emulate_media(media=media)
        tab.goto(path.as_uri())
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield open_report
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not faults


def cells(page, selector):
    script = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    return page.locator(f"{selector} tr:has(td)").evaluate_all(script)


def point(page, down, across):
    """Point at these shares of the matrix, and give the two names and the correlation shown."""
    matrix = page.locator(".matrix:visible")
    box = matrix.bounding_box()
    matrix.hover(position={"x": across * box["width"], "y": down * box["height"]})
    value = page.inner_text("#tip strong").split()[1].replace("\u2212", "-")
    return [row[0] for row in cells(page, "#tip")], float(value)


def test_typing_a_name_gives_its_cluster_and_peers(read, desk):
    page = read(desk.source)
    page.get_by_label("Find an asset").press_sequentially("societe")
    assert page.inner_text("#found h3") == "Société"
    assert page.text_content("#found dd") == "2<i>Toys, 100%"
    nearest = desk.returns.iloc[:, :-1].corr()["Société"].nlargest(6).iloc[1:]
    expected = [[printable(peer), f"{value:.2f}"] for peer, value in nearest.items()]
    assert [row[:2] for row in cells(page, "#found")] == expected

    page.click("#found td button")
    assert page.inner_text("#found h3") == expected[0][0]
    page.keyboard.press("Escape")
    assert page.is_hidden("#found")


def test_the_closest_match_comes_first(read, desk):
    page = read(desk.source)
    page.fill("#search", "soc")
    assert page.inner_text("#found h3") == "soc"
    assert page.inner_text("#found .note") == "Also matching: SOC, Société, ASOC"
    page.fill("#search", ".*")
    assert page.inner_text("#found") == "No asset has such a name."


def test_names_stay_text(read, desk):
    page = read(desk.source)
    assert page.title() == "</title><i>"
    for name in map(printable, desk.result.assets):
        page.fill("#search", name)
        assert page.text_content("#found h3") == name
    assert page.locator("b, i, u, s, q, img[onerror]").count() == 0


@pytest.mark.parametrize("width", [1100, 390])
def test_pointing_gives_the_pair_that_is_drawn_there(read, desk, width):
    page, size = read(desk.source, width), len(desk.result.assets)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    ordered = desk.returns.iloc[:, desk.result.order].corr()
    reach = ordered.abs().to_numpy()[~np.eye(size, dtype=bool)].max()
    drawn = image.imread(io.BytesIO(page.locator(".matrix:visible").screenshot()))
    assert ordered.min(axis=None) < -0.1
    lowest = np.unravel_index(ordered.to_numpy().argmin(), ordered.shape)
    for row, column in [(0, size - 1), (size - 1, 1), (7, 8), lowest]:
        down, across = (row + 0.5) / size, (column + 0.5) / size
        names, value = point(page, down, across)
        assert names == [printable(ordered.index[row]), printable(ordered.index[column])]
        assert value == round(ordered.iloc[row, column], 2)
        pixel = drawn[int(down * drawn.shape[0]), int(across * drawn.shape[1]), :3]
        assert np.allclose(pixel, colormaps["RdBu"](0.5 + value / reach / 2)[:3], atol=0.04)


def test_a_cell_of_many_pairs_gives_one_of_them(read):
    result = clustered(601)
    page = read(plot.report(result))
    for down, across in [(0.1, 0.8), (0.998, 0.998)]:
        names, value = point(page, down, across)
        pair = [result.assets.index(name) for name in names]
        assert value == round(result.correlation[*pair], 2)
        assert np.allclose(np.argsort(result.order)[pair] / 601, (down, across), atol=0.006)


def test_a_result_without_matrices_makes_none_and_can_still_be_searched(read, monkeypatch):
    monkeypatch.setattr(memory, "MAX_WHOLE", 200)
    result = ac.find_clusters(ac.simulate_market((130, 90), 150, group=1.0).returns)
    page = read(plot.report(result))
    assert not {"correlation", "distance", "similarity", "tree"} & vars(result.outline).keys()
    assert page.locator(".heatmap").count() == 0
    assert "and 30 more" in page.text_content("#members")
    unlisted = max((row.members for row in result.summary().clusters), key=len)[-1]
    page.fill("#search", str(unlisted))
    assert page.inner_text("#found .badge") == str(result.labels[unlisted])


def test_switching_level_changes_every_section_and_the_open_asset(read, desk):
    page = read(desk.source)
    assert len(cells(page, "#groups table:visible")) == 4
    page.fill("#search", "LAST")
    page.get_by_role("radio", name="2 clusters").check()
    assert len(cells(page, "#groups table:visible")) == 2
    shown = page.locator("[data-level]:visible").evaluate_all(
        "all => all.map(e => e.dataset.level)"
    )
    assert shown == ["2"] * 6
    assert page.inner_text("#found .badge") == str(desk.result.cut(2).labels[-1])


def test_print_has_every_member_within_the_paper_and_no_controls(read, desk):
    page = read(desk.source, width=680, media="print")  # The width of A4 within the margins.
    assert page.is_hidden("#tools")
    assert page.evaluate("document.documentElement.scrollWidth") <= 680
    assert page.locator("#members [data-asset]:visible").count() == len(desk.result.assets)
    assert 2 <= page.pdf(format="A4").count(b"/Type /Page\n") <= 5
