"""How some assets spread each move over several rows, as stale or interpolated prices do."""

import numpy as np

from asset_clusters.core.arrays import Bools, Floats, Singles
from asset_clusters.grouping.evidence import SIGNIFICANT
from asset_clusters.preparation.scores import standard_scores, unit_scores
from asset_clusters.preparation.timing import LEAST_AUTOCORRELATION, MOST_LAG
from asset_clusters.preparation.zeros import fold_rows


def spill(units: Singles, others: Singles) -> float:
    """What the assets share with `others` on the two adjacent rows, over that on their own row.

    Both hold scores of length 1. An asset's own noise may persist too, and zeros may come from
    coarse ticks, but neither parts a group.
    """
    # Partners are chosen on weekly sums, since a slow asset shows little of them on one row.
    starts = np.arange(0, len(units), MOST_LAG)
    weeks, other_weeks = (
        unit_scores(np.add.reduceat(x, starts, dtype=np.float64)) for x in (units, others)
    )
    correlation = other_weeks.T @ weeks
    if units is others:
        np.fill_diagonal(correlation, 0)
    partners = others @ (correlation * (np.abs(correlation) > SIGNIFICANT / starts.size**0.5))
    adjacent = np.vdot(units[1:], partners[:-1]) + np.vdot(units[:-1], partners[1:])
    return float(adjacent / (np.vdot(units, partners) + 1e-9))


def half_life(units: Singles, still_share: float) -> float:
    """The lag by which the assets' autocorrelation and their chance of no new price have halved."""
    left = [1.0]
    while left[-1] > 0.5 and (lag := len(left)) < len(units):
        own = float(np.vdot(units[lag:], units[:-lag])) / units.shape[1]
        left.append(max(own, still_share**lag))
    return min(len(left) - 2 + (left[-2] - 0.5) / (left[-2] - left[-1] + 1e-12), len(units))


def quoted_rows(values: Floats) -> Bools | None:
    """The rows between which all these assets were interpolated; None if there are no such rows.

    Their returns hardly change from one row to the next, except just after a quote.
    """
    changes = np.abs(np.diff(standard_scores(values), axis=0)).mean(axis=1)
    is_quoted = np.append(changes > changes.mean() / 2, True)
    between = changes[~is_quoted[:-1]]
    if between.size < LEAST_AUTOCORRELATION * changes.size or between.mean() > changes.mean() / 4:
        return None
    return is_quoted


def summed_to(values: Floats, is_quoted: Bools) -> Floats:
    """The returns from one quoted row to the next, with gaps in between."""
    summed = np.full(values.shape, np.nan)
    summed[is_quoted] = fold_rows(values, ~is_quoted)
    return summed
