"""Run the manual's examples, and put what they print and draw into its pages.

A `text` block straight after an example is that example's output. A picture that an example saves
goes into docs/images/ if its page shows it. Name pages to refresh only those.
"""

import contextlib
import io
import os
import re
import shutil
import sys
import tempfile
import types
from pathlib import Path

import asset_clusters as ac

DOCS = Path(__file__).resolve().parent
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.rglob("*.md"))]
EXAMPLE = re.compile(
    r"^```python\n(?P<code>.*?)^```\n(?P<output>\n```text\n.*?^```\n)?", re.MULTILINE | re.DOTALL
)


def run(page: Path) -> str:
    """Run a page's examples in the working folder, and give its text with their true output."""
    module = sys.modules["manual"] = types.ModuleType("manual")

    def run_example(example: re.Match[str]) -> str:
        # The blank lines make a traceback give the line's number on the page.
        source = "\n" * example.string.count("\n", 0, example.start("code")) + example["code"]
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(compile(source, page, "exec"), vars(module))
        output = "\n".join(line.rstrip() for line in printed.getvalue().splitlines())
        shown = f"\n```text\n{output}\n```\n" if example["output"] else ""
        return f"```python\n{example['code']}```\n{shown}"

    try:
        return EXAMPLE.sub(run_example, page.read_text("utf-8"))
    finally:
        del sys.modules["manual"]
        for name in {entry.name for entry in ac.registered() if entry.plugin == "in-process"}:
            ac.unregister(name)


def refresh(page: Path) -> None:
    """Rewrite a page's output and its pictures."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        text = run(page)
        page.write_text(text, "utf-8")
        for picture in Path().glob("*.png"):
            if f"(images/{picture.name})" in text:
                shutil.copy(picture, DOCS / "images")


if __name__ == "__main__":
    os.environ["MPLBACKEND"] = "Agg"
    for each in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        refresh(each)
