import base64
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser

import matplotlib
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex

import asset_clusters as ac
from asset_clusters import plot
from asset_clusters.core.text import printable
from asset_clusters.plot.style import PALETTE
from tests.plot.drawing import ODD_NAMES, clustered


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(source.encode("utf-8").decode())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text)

    def all(self, name):
        return [attributes[name] for _, attributes in self.tags if name in attributes]


def test_page_is_self_contained_and_keeps_every_text_as_text():
    result = clustered(12, k=4, names=ODD_NAMES)
    before = dict(matplotlib.rcParams)
    page = Page(
        plot.report(
            result, title="</title><i>", notices=["<u>\x07"], settings={"<s>": "<q>\n&amp;"}
        )
    )
    assert {*map(printable, ODD_NAMES), "</title><i>", r"<u>\x07", "<s>", "<q>\n&amp;"} <= {
        *page.texts
    }
    assert not {"script", "link", "b", "i", "u", "s", "q"} & {tag for tag, _ in page.tags}
    assert not page.all("href")
    images = [source.removeprefix("data:image/png;base64,") for source in page.all("src")]
    assert [base64.b64decode(image)[:4] for image in images] == [b"\x89PNG"] * 4
    assert page.all("style") == [f"background: {to_hex(colour)}" for colour in PALETTE[:4]]
    assert not pyplot.get_fignums()
    assert dict(matplotlib.rcParams) == before


@pytest.mark.parametrize(
    ("n_assets", "pictures"), [(1, ["Heatmap"]), (90, ["Heatmap", "Minimum spanning tree"])]
)
def test_page_lists_every_member_and_leaves_out_what_says_nothing(n_assets, pictures):
    result = ac.find_clusters(ac.simulate_market([n_assets], 100).returns, k=1)
    page = Page(plot.report(result))
    assert page.all("alt") == pictures
    assert set(map(str, range(n_assets))) <= set(page.texts)
    assert not {"Notices", "Settings"} & set(page.texts)


def test_pages_made_at_once_are_the_same():
    with ThreadPoolExecutor(2) as pool:
        assert len(set(pool.map(plot.report, [clustered(6)] * 2))) == 1
