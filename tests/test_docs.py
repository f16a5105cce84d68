"""Every Python example of the manual runs, page by page, in an empty folder."""

import re
import sys
import types
from pathlib import Path

import pytest

import asset_clusters as ac

ROOT = Path(__file__).parent.parent
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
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
