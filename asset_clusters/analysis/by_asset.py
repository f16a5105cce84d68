"""One number for each asset, such as a signal or a book's weights, as a checked row."""

from collections.abc import Hashable, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from asset_clusters.core.arrays import Floats
from asset_clusters.core.errors import InputError, listing
from asset_clusters.data.gate import check_data
from asset_clusters.data.panel import Panel
from asset_clusters.data.tables import as_panel
from asset_clusters.estimators.groups import read_by_asset


def read_numbers(source: object, argument: str) -> tuple[tuple[Hashable, ...], Floats]:
    """The asset names and their numbers, with NaN for gaps. Errors call `source` `argument`."""
    assets, cells = read_by_asset(source, argument)
    if not _are_numbers(cells):
        faulty = [a for a, cell in zip(assets, cells, strict=True) if not _are_numbers([cell])]
        raise InputError(
            f"{argument} must give one number for each asset, and has something else for "
            f"{listing(faulty)}. Convert them to numbers."
        )
    row = Panel(values=as_panel([cells]).values, assets=assets, is_features=True)
    return assets, check_data(row, min_rows=1).panel.values[0]


def _are_numbers(cells: Sequence[Any]) -> bool:
    return all(
        kind.__name__ in ("NoneType", "NAType") or issubclass(kind, Real | Decimal | np.bool_)
        for kind in set(map(type, cells))
    )
