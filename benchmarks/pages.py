"""Write measured tables into the docs."""

from collections.abc import Iterable
from pathlib import Path

_DOCS = Path(__file__).parent.parent / "docs"


def markdown_row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def replace_section(page: str, name: str, lines: Iterable[str]) -> None:
    """Replace what stands between `<!-- name -->` and `<!-- /name -->` on a docs page."""
    path, opening, closing = _DOCS / page, f"<!-- {name} -->", f"<!-- /{name} -->"
    before, rest = path.read_text(encoding="utf-8").split(opening)
    after = rest.split(closing)[1]
    path.write_text("\n".join([before + opening, *lines, closing + after]), encoding="utf-8")
