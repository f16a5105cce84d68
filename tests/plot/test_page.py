"""What the report says, read without a browser."""

import base64
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

import attrs
import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from sklearn.metrics import adjusted_rand_score, silhouette_samples

import asset_clusters as ac
from asset_clusters import plot
from asset_clusters.core.text import printable
from tests.plot.drawing import clustered


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self._builder = TreeBuilder()
        self.feed(source.encode("utf-8").decode())
        self.root = self._builder.close()

    def handle_starttag(self, tag, attributes):
        self._builder.start(tag, dict(attributes))
        if tag in ("meta", "img", "input"):
            self._builder.end(tag)

    def handle_endtag(self, tag):
        assert self._builder.end(tag).tag == tag

    def handle_data(self, data):
        self._builder.data(data)

    def section(self, name, level=None):
        section = self.root.find(f".//section[@id='{name}']")
        return section if level is None else section.find(f"div[@data-level='{level}']")

    def all(self, attribute):
        return [node.get(attribute) for node in self.root.iterfind(f".//*[@{attribute}]")]


def text(node):
    return " ".join(" ".join(node.itertext()).split()).replace(" ,", ",").replace("\u2212", "-")


def rows(node, table=0):
    """The cells of each row that hold text."""
    found = node.findall(".//table")[table].findall("tr")
    return [[text(cell) for cell in row if text(cell)] for row in found]


@pytest.fixture(scope="module")
def page(desk):
    return Page(desk.source)


def test_the_questions_come_in_order(page):
    sections = [section.get("id") for section in page.root.iter("section")]
    assert sections == ["groups", "confidence", "differences", "book", "data", "members"]


@pytest.mark.parametrize("k", [2, 4])
def test_groups_have_the_correlations_that_pandas_gives(desk, page, k):
    labels, pairs = desk.result.cut(k).labels, desk.returns.iloc[:, :-1].corr().to_numpy().copy()
    np.fill_diagonal(pairs, np.nan)
    table = rows(page.section("groups", k))
    assert len(table) == k
    for name, size, within, outside, _ in table:
        is_member = labels == int(name.split()[0])
        assert int(size) == is_member.sum()
        assert within == f"{np.nanmean(pairs[is_member][:, is_member]):.2f}"
        assert outside == f"{pairs[is_member][:, ~is_member].mean():z.2f}"


def test_clusters_are_named_and_compared_with_the_known_groups(desk, page):
    names = [row[0] for row in rows(page.section("groups", 4))]
    assert names == ["0 Banks, 83%", "1 Oil, 100%", "2 <i>Toys, 100%", "3 Food, 100%"]
    differences = page.section("differences", 4)
    assert f"is {adjusted_rand_score(desk.known, desk.result.labels[:-1]):.2f}," in text(
        differences
    )
    assert "lacks 1 asset, which could not be compared: LAST" in text(differences)
    assert rows(differences)[0] == ["Oil", "6", "1 0", "1 Oil, 100%", "83%"]
    assert rows(differences, 1) == [["Oil", "0 Banks, 83%", "<b>"]]


def test_verdicts_follow_the_printed_confidence_at_the_resampled_level_only(page):
    verdicts = [row[1:3] for row in rows(page.section("confidence", 4))]
    assert verdicts == [["75%", "Firm"], ["74%", "Fair"], ["49%", "Loose"], ["\u2013", "Untested"]]
    assert "1 of 4 firm" in text(page.root)
    assert "Only the level of 4 clusters was tested" in text(page.section("confidence", 2))


def test_the_books_risk_is_split_with_the_positions_that_were_not_clustered(desk, page):
    weights = desk.weights
    parts = weights * (desk.returns[weights.index].cov() @ weights)
    shares = parts / parts.sum()
    assert sorted(rows(page.section("book", 4))) == [
        ["0 Banks, 83%", "40.0%", "80.0%", f"{shares['<b>'] + shares['$x$']:.1%}"],
        ["2 <i>Toys, 100%", "40.0%", "40.0%", f"{shares['SOC']:.1%}"],
        ["In no cluster", "20.0%", "20.0%", f"{shares['UNCLUSTERED']:.1%}"],
        ["Whole book", "100.0%", "140.0%", "100.0%"],
    ]
    assert f"volatility is {parts.sum() ** 0.5:.2%}" in text(page.section("book", 4))


def test_page_is_self_contained_and_keeps_every_text_as_text(desk, page):
    given = {*map(printable, desk.result.assets), "</title><i>", r"<u>\x07", "<s>", "<q>\n&amp;"}
    assert given | {"A note of its own."} <= {*page.root.itertext()}
    tags = [node.tag for node in page.root.iter()]
    assert not {"link", "b", "i", "u", "s", "q"} & {*tags}
    assert tags.count("script") == 2
    assert all(link.startswith("#") for link in page.all("href"))
    images = [source.removeprefix("data:image/png;base64,") for source in page.all("src")]
    assert [base64.b64decode(image)[:4] for image in images] == [b"\x89PNG"] * 5


def test_a_bare_result_lists_every_member_and_the_borderline_ones():
    market = ac.simulate_market([45, 45], 100)
    result = ac.find_clusters(market.returns, k=7)
    before = dict(matplotlib.rcParams)
    page = Page(plot.report(result))
    assert not pyplot.get_fignums()
    assert dict(matplotlib.rcParams) == before

    assert page.section("differences") is page.section("book") is page.section("history") is None
    listed = [text(members) for members in page.section("members", 7).iterfind("div/p")]
    assert sorted(sorted(map(int, names.split(", "))) for names in listed) == sorted(
        result.groups.values()
    )
    n_borderline = (silhouette_samples(result.D, result.labels, metric="precomputed") < 0).sum()
    assert f"That holds for {n_borderline} of the 90 assets" in text(page.section("confidence"))
    assert "not tested by resampling" in text(page.section("confidence"))
    assert "a variant of the recommended" in text(page.section("data"))
    assert "StatedCount" in text(page.section("data").find("dl"))


def test_weights_in_money_are_not_printed_as_percentages():
    returns = ac.simulate_market([1], 100).returns
    book = Page(plot.report(ac.find_clusters(returns), weights=[2e6], returns=returns))
    assert rows(book.section("book"))[-1] == ["Whole book", "2,000,000.0", "2,000,000.0", "100.0%"]
    assert f"volatility is {2e6 * returns.std(ddof=1):,.2f}" in text(book.section("book"))


def test_the_method_is_named(page):
    assert "recommended method of asset-clusters, with its default" in text(page.section("data"))
    flat = ac.clusterise(ac.ClustersEstimator(alg="kmeans", onc=1), [[0.01], [-0.02], [0.0]] * 20)
    assert "not the recommended method" in (said := text(Page(plot.report(flat)).section("data")))
    assert "KMeans" in said
    assert "does not record the method" in plot.report(attrs.evolve(flat, estimator=None))


def test_a_cut_is_not_passed_off_as_the_methods_choice(planted, page):
    cut = ac.find_clusters(planted.returns).cut(7)
    assert "best score was for 3 clusters, and its tree was cut at 7" in plot.report(cut)
    assert "was cut at" not in text(page.section("data"))


def test_a_history_is_told_under_the_trackers_ids(history):
    page = Page(plot.report(history))
    assert {int(row[0].split()[0]): int(row[1]) for row in rows(page.section("groups"))} == {
        id_: len(members) for id_, members in history.groups.items()
    }
    assert [row[-1] for row in rows(page.section("confidence"))] == ["2020-05-19"] * 2
    changes = rows(page.section("history"))
    assert ["2021-02-23", "Left", "0 Since ended", "A0, A1, A2, A3, A4"] in changes
    assert f"A0 {history.set_aside[-1]['A0']}" in text(page.section("data"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"result": np.eye(3)}, "Clusters.*ndarray"),
        ({"notices": "one"}, "in a list"),
        ({"settings": ["one"]}, "settings"),
        ({"known": {"B0": "x"}}, "matched by name"),
        ({"weights": {"A0": 1}}, "both weights"),
        ({"returns": np.eye(6)}, "both weights"),
        ({"weights": [1] * 6, "returns": ac.simulate_market([6], 99).returns}, "matched by name"),
        ({"weights": [1], "returns": np.arange(100.0, 200)[:, None]}, "to_returns"),
    ],
)
def test_mistakes_are_refused(arguments, message):
    with pytest.raises(ac.InputError, match=message):
        plot.report(**{"result": clustered(6)} | arguments)


def test_pages_made_at_once_are_the_same():
    with ThreadPoolExecutor(2) as pool:
        assert len(set(pool.map(plot.report, [clustered(6)] * 2))) == 1
