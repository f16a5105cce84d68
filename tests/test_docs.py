"""The manual's examples run, page by page in an empty folder, and its links hold."""

import re
import shlex
import sys
import types
from pathlib import Path

import pandas as pd
import pytest
from skfolio.datasets import load_sp500_dataset

import asset_clusters as ac
from asset_clusters.cli.main import main

ROOT = Path(__file__).parent.parent
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ asset-clusters (.*)", re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    module = types.ModuleType("manual")
    monkeypatch.setitem(sys.modules, "manual", module)
    try:
        for number, example in enumerate(EXAMPLE.findall(page.read_text("utf-8")), start=1):
            exec(compile(example, f"{page.name}, example {number}", "exec"), vars(module))
    finally:
        for name in {entry.name for entry in ac.registered() if entry.plugin == "in-process"}:
            ac.unregister(name)


def test_command_lines_run(planted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dates = pd.bdate_range("2020-01-01", periods=250, name="date")
    pd.DataFrame(1 + planted.returns, index=dates).add_prefix("A").cumprod().to_csv("prices.csv")
    lines = [line for page in PAGES for line in COMMAND.findall(page.read_text("utf-8"))]
    assert lines
    assert [line for line in lines if main(shlex.split(line)) != 0] == []


def test_every_page_is_in_the_navigation():
    listed = re.findall(r"([\w/]+\.md)$", (ROOT / "mkdocs.yml").read_text("utf-8"), re.MULTILINE)
    pages = [page.relative_to(ROOT / "docs").as_posix() for page in (ROOT / "docs").rglob("*.md")]
    assert sorted(listed) == sorted(pages)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([\w./-]+)[#)]", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_generated_table_is_filled(page):
    assert re.findall(r"<!-- (\w+) -->\s*<!-- /", page.read_text("utf-8")) == []


def test_the_tutorial_shows_the_real_table():
    table = str(ac.find_clusters(ac.to_returns(load_sp500_dataset().loc["2018":]))).split("\n\n")[1]
    assert table in (ROOT / "docs/tutorial.md").read_text("utf-8")
