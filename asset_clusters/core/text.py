"""Plain text for terminals."""

import sys
import textwrap
from collections.abc import Iterable, Sequence


def printable(name: object) -> str:
    """A user's text with its control characters spelt out, so that a terminal only shows it."""
    text = str(name)
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    )


def encodable(text: str) -> str:
    """A report with the characters that standard output cannot encode written as escapes."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def can_print(text: str) -> bool:
    """Whether standard output can encode all of a text."""
    return encodable(text) == text


def counted(count: int, noun: str) -> str:
    """A count and its noun, such as "1 asset" or "1,200 assets"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def aligned(rows: Sequence[Sequence[str]], n_numeric: int = 0) -> str:
    """A table whose first `n_numeric` columns are set flush right and the rest flush left."""
    rows = [[encodable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.rjust(width) if position < n_numeric else cell.ljust(width)
            for position, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    )


def some_names(names: Iterable[object]) -> str:
    """As many names as fit in a table's cell."""
    return textwrap.shorten(encodable(", ".join(map(printable, names))), 60, placeholder=" ...")


def some_clauses(clauses: Sequence[str]) -> str:
    """The first five clauses, and a count of the rest."""
    rest = f"; and {len(clauses) - 5} more" if clauses[5:] else ""
    return encodable("; ".join(clauses[:5]) + rest)


def date_text(date: object) -> str:
    """A row's label, without a time of midnight."""
    return encodable(printable(date)).removesuffix(" 00:00:00")
