"""Prices or returns from a user's files."""

import csv
import datetime
import gzip
import os
from typing import Literal

import attrs
import numpy as np

from asset_clusters.core.errors import InputError
from asset_clusters.core.panel import Panel
from asset_clusters.core.prices import looks_like_prices, to_returns


@attrs.frozen(kw_only=True, eq=False, slots=False)
class ReturnsFile(Panel):
    """Simple returns, oldest first, with what the file held and how it was read."""

    kind: Literal["prices", "returns"]
    notices: tuple[str, ...] = ()


def read_returns(
    *paths: str | os.PathLike[str],
    kind: Literal["prices", "returns"] | None = None,
    field: str | None = None,
) -> ReturnsFile:
    """Read a wide CSV file whose first column holds ISO dates or row numbers."""
    if len(paths) != 1 or field is not None:
        raise InputError("Only one wide file can be read so far, with no field.")
    opener = gzip.open if os.fspath(paths[0]).endswith(".gz") else open
    try:
        with opener(paths[0], "rt", encoding="utf-8-sig") as stream:
            header, *rows = csv.reader(stream)
        values = np.array([[cell or "nan" for cell in row[1:]] for row in rows], float)
        dates = [int(r[0]) if r[0].isdigit() else datetime.date.fromisoformat(r[0]) for r in rows]
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {paths[0]}: {error}.") from None
    panel = Panel(values=values, assets=tuple(header[1:]), dates=dates)
    kind = kind or ("prices" if looks_like_prices(panel).mean() > 0.5 else "returns")
    if kind == "prices":
        panel = to_returns(panel)
    return ReturnsFile(
        values=panel.values,
        assets=panel.assets,
        dates=panel.dates,
        kind=kind,
        notices=(f"Read as {kind}.",),
    )
