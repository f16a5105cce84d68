"""Prices: turning them into returns, and noticing when that was forgotten."""

import datetime
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np

from asset_clusters.core.arrays import Bools
from asset_clusters.core.errors import InputError, listing
from asset_clusters.core.panel import Panel
from asset_clusters.core.tables import TableT, as_panel, is_date, replace_later_rows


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


def looks_like_prices(panel: Panel) -> Bools:
    """Which columns are never negative and wander like a level, each value near the one before."""
    verdicts = np.zeros(panel.n_assets, np.bool_)
    columns = np.flatnonzero((panel.summary.low >= 0) & (panel.summary.n_values > 5))
    if columns.size:
        levels = panel.values.take(columns, axis=1) - panel.summary.mean[columns]
        steps, counts = np.diff(levels, axis=0), panel.summary.n_values[columns]
        n_steps = np.count_nonzero(~np.isnan(steps), axis=0)
        with np.errstate(all="ignore"):
            ratio = np.nansum(steps**2, axis=0) / n_steps / (np.nansum(levels**2, axis=0) / counts)
        # Von Neumann's ratio is near 2 for returns and near 6 / n for a random walk.
        verdicts[columns] = ratio < np.clip(20 / counts, 0.25, 1.2)
    return verdicts


def refuse_prices(panel: Panel) -> None:
    """Raise if most columns are prices, or one is a price that dwarfs the returns beside it."""
    if panel.summary.low.max(initial=-1) < 0:
        return
    prices = looks_like_prices(panel)
    if prices.mean() <= 0.5:
        spans = (panel.summary.high - panel.summary.low)[~prices]
        prices &= panel.summary.mean > 5 * np.median(spans)
    if prices.any():
        raise InputError(
            f"These columns look like prices, not returns: "
            f"{listing((panel.assets[j] for j in np.flatnonzero(prices)), most=3)}. Convert them "
            "with to_returns(prices). To cluster levels on purpose, call "
            "clusterise(recommended(), data)."
        )


def require_oldest_first(panel: Panel) -> None:
    """Refuse dates that fall or repeat."""
    dates: list[Any] = [] if panel.dates is None else list(panel.dates)
    if all(isinstance(date, str) for date in dates):
        try:
            dates = [datetime.datetime.fromisoformat(date) for date in dates]
        except ValueError:
            return  # Other spellings do not reveal their order.
    elif not all(is_date(str(d) if isinstance(d, Integral) else d) for d in dates[:1] + dates[-1:]):
        return
    try:
        row = next((n for n, (a, b) in enumerate(pairwise(dates), start=1) if not a < b), None)
    except TypeError as error:
        raise InputError(f"Give dates of one type and time zone throughout: {error}.") from None
    if row is not None:
        raise InputError(
            f"Dates must rise, but {panel.describe_row(row)} does not come after "
            f"{panel.describe_row(row - 1)}. Sort the rows oldest first and drop repeated dates."
        )
