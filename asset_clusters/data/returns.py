"""From prices to returns."""

import numpy as np

from asset_clusters.core.errors import InputError
from asset_clusters.data.prices import require_oldest_first
from asset_clusters.data.tables import TableT, as_panel, replace_later_rows


def to_returns(prices: TableT) -> TableT:
    """Simple returns from prices, oldest row first, in the type that came in and one row shorter.

    A return that touches a missing price is missing, never zero.
    """
    panel = as_panel(prices)
    values = panel.values
    if panel.n_observations < 2:
        raise InputError(f"A return needs 2 rows of prices; got {panel.n_observations}.")
    faulty = (values <= 0) | (values == np.inf)
    if faulty.any():
        row, column = np.argwhere(faulty)[0].tolist()
        raise InputError(
            f"Asset {panel.assets[column]!r} has the price {values[row, column]:g} in "
            f"{panel.describe_row(row)}; prices must be positive and finite. Make a missing price "
            "NaN. If these are returns already, use them as they are."
        )
    require_oldest_first(panel)
    return replace_later_rows(prices, panel, values[1:] / values[:-1] - 1)
