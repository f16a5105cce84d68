"""Notice prices where returns are expected."""

import datetime
from itertools import pairwise
from typing import Any

import numpy as np

from asset_clusters.core.arrays import Bools, Floats
from asset_clusters.core.errors import InputError, listing
from asset_clusters.data.panel import Panel
from asset_clusters.data.screening import check_cells
from asset_clusters.data.tables import is_date
from asset_clusters.runtime.jit import kernel

_SAMPLED_STEPS = 500


def looks_like_prices(panel: Panel) -> Bools:
    """Which columns wander like a level, each value near the one before."""
    sums = np.zeros((3, panel.n_assets))
    span = panel.summary.high - panel.summary.low
    unit = np.divide(1, span, out=np.zeros_like(span), where=span > 0)
    _add_steps(
        panel.values, panel.n_observations // _SAMPLED_STEPS + 1, panel.summary.mean, unit, sums
    )
    n_steps, steps, levels = sums
    # Von Neumann's ratio is near 2 for returns and near 6 / n for a random walk. A series that goes
    # below zero may be overlapping returns, so it needs a plainer case.
    walk = 20 / np.maximum(panel.summary.n_values, 1)
    is_positive = panel.summary.low >= 0
    bound = np.where(is_positive, walk.clip(0.25, 1.2), walk.clip(0.02, 0.3))
    verdicts: Bools = (steps < bound * levels) & (n_steps >= np.where(is_positive, 5, 30))
    return verdicts


@kernel()
def _add_steps(values: Floats, stride: int, centre: Floats, unit: Floats, sums: Floats) -> None:
    """For a sample of steps: their count, their squares, and those of the levels at their ends."""
    counts, steps, levels = sums[0], sums[1], sums[2]
    for index in range(1, len(values), stride):
        earlier, later = values[index - 1], values[index]
        for asset in range(later.size):
            a = (earlier[asset] - centre[asset]) * unit[asset]
            b = (later[asset] - centre[asset]) * unit[asset]
            is_step = a + b == a + b
            counts[asset] += 1.0 if is_step else 0.0
            steps[asset] += (b - a) * (b - a) if is_step else 0.0
            levels[asset] += (a * a + b * b) / 2 if is_step else 0.0


def refuse_prices(panel: Panel) -> None:
    """Raise if most columns are levels, or one is a price that dwarfs the returns beside it."""
    prices = looks_like_prices(panel)
    if 0 < 2 * np.count_nonzero(prices) <= prices.size:
        spans = (panel.summary.high - panel.summary.low)[~prices]
        prices &= panel.summary.mean > 5 * np.median(spans)
    if prices.any():
        check_cells(panel)  # A correlation matrix that is sorted by group has levels too.
        raise InputError(
            "These columns look like prices or running totals, not returns: "
            f"{listing((panel.assets[j] for j in np.flatnonzero(prices)), most=3)}. Convert prices "
            "with to_returns(prices), and take differences of totals. To cluster levels on "
            "purpose, call clusterise(recommended(), data)."
        )


def require_oldest_first(panel: Panel) -> None:
    """Refuse dates that fall or repeat."""
    dates: list[Any] = [] if panel.dates is None else list(panel.dates)
    if all(isinstance(date, str) for date in dates):
        try:
            dates = [datetime.datetime.fromisoformat(date) for date in dates]
        except ValueError:
            return  # Other spellings do not reveal their order.
    elif not all(map(is_date, dates[:1] + dates[-1:])):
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
