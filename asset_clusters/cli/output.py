"""What the command writes: data on standard output, and notices on standard error."""

import argparse
import csv
import io
import json
import math
import sys
from collections.abc import Iterable, Mapping, Sequence

from asset_clusters.core.text import printable

_FORMULA_STARTS = ("=", "+", "-", "@")


def add_format(parser: argparse.ArgumentParser) -> None:
    """Add `--format`."""
    parser.add_argument(
        "--format",
        choices=("table", "json", "csv"),
        type=str.lower,
        default="table",
        help="json and csv put only data on standard output (default: table)",
    )


def notify(message: str) -> None:
    """One line on standard error."""
    print(f"asset-clusters: {printable(message)}", file=sys.stderr, flush=True)


def print_json(data: Mapping[str, object]) -> None:
    """Strict JSON: null stands for a number that is not finite, and text for a date."""
    print(json.dumps(_finite(data), default=str))


def print_csv(header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """UTF-8 CSV in which no text can act as a spreadsheet formula or a terminal command."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerows([_escaped(cell) for cell in row] for row in (header, *rows))


def _finite(value: object) -> object:
    if isinstance(value, Mapping):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _escaped(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    text = printable(cell)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
