"""The manual's examples run, page by page in an empty folder, and its links hold."""

import re
import shlex

import pandas as pd
import pytest

from asset_clusters.cli.main import main
from docs.examples import DOCS, EXAMPLE, PAGES, run

COMMAND = re.compile(r"^\$ asset-clusters (.*)", re.MULTILINE)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_examples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    assert run(page) == page.read_text("utf-8"), "If the new output is right, run `make examples`."


def test_command_lines_run(planted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dates = pd.bdate_range("2020-01-01", periods=250, name="date")
    pd.DataFrame(1 + planted.returns, index=dates).add_prefix("A").cumprod().to_csv("prices.csv")
    lines = [line for page in PAGES for line in COMMAND.findall(page.read_text("utf-8"))]
    assert lines
    assert [line for line in lines if main(shlex.split(line)) != 0] == []


def test_every_page_is_in_the_navigation():
    listed = re.findall(
        r"([\w/]+\.md)$", (DOCS.parent / "mkdocs.yml").read_text("utf-8"), re.MULTILINE
    )
    pages = [page.relative_to(DOCS).as_posix() for page in DOCS.rglob("*.md")]
    assert sorted(listed) == sorted(pages)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([\w./-]+)[#)]", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
    if page.is_relative_to(DOCS):  # The site holds nothing from outside that folder.
        assert [t for t in targets if not (page.parent / t).resolve().is_relative_to(DOCS)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_generated_table_is_filled(page):
    assert re.findall(r"<!-- (\w+) -->\s*<!-- /", page.read_text("utf-8")) == []
