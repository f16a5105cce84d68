"""The one test that tells prices and gross returns from returns."""

from typing import NamedTuple

import numpy as np

from asset_clusters.core.arrays import Bools, Floats
from asset_clusters.core.errors import InputError, listing
from asset_clusters.data.panel import Panel
from asset_clusters.runtime.jit import kernel

_SAMPLED_STEPS = 500
_FEW_VALUES = 20  # With fewer, a run of gains can wander like a price by chance.
_IF_FEATURES = "If the columns are features or long overlapping returns, pass as_features(data)."


class LevelsError(InputError):
    """Prices or other levels were given where returns are expected."""


class Levels(NamedTuple):
    """What each of N columns looks like. One with a few values near 1 may look like both.

    Attributes:
        is_price: It wanders like a price or a running total, each value near the one before.
        is_gross: It scatters around 1, like gross returns.
        deviation: Its standard deviation, from a sample of the rows.
    """

    is_price: Bools
    is_gross: Bools
    deviation: Floats


def find_levels(panel: Panel) -> Levels:
    """Judge each column of a table without infinite values, from two rows up."""
    counts, mean, low, high, _ = panel.summary
    sums, span = np.zeros((3, panel.n_assets)), np.maximum(high - low, 0)
    unit = np.divide(1, span, out=np.zeros_like(span), where=span > 0)
    _add_steps(panel.values, panel.n_observations // _SAMPLED_STEPS + 1, mean, unit, sums)
    n_steps, steps, squares = sums
    step, deviation = np.sqrt(sums[1:] / np.maximum(n_steps, 1)) * span
    is_positive = low >= 0
    if not is_positive.any() and (steps >= 0.3 * squares).all():
        return Levels(is_positive, is_positive, deviation)  # Plain returns, the usual case.
    # Von Neumann's ratio, steps / squares, is near 2 for returns and near 6 / n for a random walk.
    # A series that goes below zero may be overlapping returns, so its ratio must be lower still.
    walk = 20 / np.maximum(counts, 1)
    bound = np.where(is_positive, walk.clip(0.25, 1.2), walk.clip(0.02, 0.3))
    wanders = (steps < bound * squares) & (n_steps >= np.where(is_positive, 5, 30))
    # A short history must also move little for its size, as a price does and a return does not.
    is_steady = np.where(wanders, step < 0.3 * mean, (step < 0.15 * mean) & (mean > 0.2))
    is_short, varies = counts < _FEW_VALUES, is_positive & (span > 0) & (n_steps > 0)
    is_near_one = varies & (np.abs(mean - 1) < 0.1) & (deviation < 0.35)
    return Levels(
        is_price=np.where(is_short, is_steady & varies, wanders),
        is_gross=is_near_one & (is_short | ~wanders),
        deviation=deviation,
    )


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


def refuse_levels(panel: Panel) -> None:
    """Raise if most columns are levels, or if levels lie among returns, in a column or a row."""
    _refuse_row_of_prices(panel)
    is_price, is_gross, deviation = find_levels(panel)
    if not (is_price.any() or is_gross.any()):
        return
    counts, mean, low, _, _ = panel.summary
    is_price = is_price & ~is_gross
    if 0 < 2 * np.count_nonzero(is_price) <= np.count_nonzero(counts):
        # The return on cash wanders too, but is small beside the moves of the other assets.
        typical_move = np.median(deviation[~is_price & (counts > 0)])
        is_price &= mean > np.where(counts < _FEW_VALUES, 15, 2) * typical_move
    if is_price.any():
        raise LevelsError(
            f"These columns look like prices or running totals, not returns: "
            f"{_names(panel, is_price)}. Convert prices with to_returns(prices), and take "
            f"differences of totals. {_IF_FEATURES}"
        )
    # A table that is gross throughout has the right correlations. A few gains of about 1% that
    # are written in percent can look gross by chance.
    is_gross = is_gross & (counts >= _FEW_VALUES / 2)
    if is_gross.any() and low.min() < 0:
        raise LevelsError(
            f"These columns stay near 1, like gross returns or a pegged price, while others are "
            f"returns: {_names(panel, is_gross)}. Subtract 1 from gross returns, and convert "
            f"prices with to_returns(prices). {_IF_FEATURES}"
        )


def _refuse_row_of_prices(panel: Panel) -> None:
    """Raise for a row with no loss, in which most assets gain many times their worst loss."""
    low, high = panel.summary.low, panel.summary.high
    factor = 100 if panel.n_observations < _FEW_VALUES else 8
    limit = np.maximum(-factor * low, 0.2)
    suspects = np.flatnonzero((high > limit) & (low < 0))
    if suspects.size < 2:
        return
    n_beyond = (panel.values[:, suspects] > limit[suspects]).sum(axis=1)
    for row in np.flatnonzero(n_beyond >= 2).tolist():
        values = panel.values[row]
        if not (values < 0).any() and 2 * n_beyond[row] > np.count_nonzero(values[low < 0] >= 0):
            column = suspects[np.nanargmax(values[suspects])]
            raise LevelsError(
                f"The values in {panel.describe_row(row)} look like prices, not returns: asset "
                f"{panel.assets[column]!r} has {values[column]:g}. Convert prices with "
                f"to_returns(prices), or drop the row. {_IF_FEATURES}"
            )


def _names(panel: Panel, is_named: Bools) -> str:
    return listing((panel.assets[column] for column in np.flatnonzero(is_named)), most=3)
