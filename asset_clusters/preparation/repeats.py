"""Returns that were carried forward into a gap, as `ffill` does when it is applied to returns."""

import numpy as np

from asset_clusters.core.arrays import Bools, Floats
from asset_clusters.grouping.evidence import LEAST_MARGIN
from asset_clusters.preparation.scores import standard_scores

_SAMPLED_ROWS = 101  # A prime, so that the rows fall on every day of the week.


def carried_cells(values: Floats) -> Bools | None:
    """The cells that repeat the row before, if they are many and do not follow their own row.

    Rounded or interpolated returns repeat too, but move with the other assets as the first does.
    """
    rows = np.linspace(2, len(values) - 1, _SAMPLED_ROWS).astype(np.int64)
    sampled = values[rows]
    is_repeat = sampled == values[rows - 1]
    n_repeats = np.count_nonzero(is_repeat & (sampled != 0))
    if n_repeats < LEAST_MARGIN / 2 * sampled.size:
        return None
    # Among few possible values, such as signs, one also comes back after another.
    if (
        4 * np.count_nonzero((sampled == values[rows - 2]) & ~is_repeat & (sampled != 0))
        > n_repeats
    ):
        return None
    are_repeats, scores = _repeats(values), standard_scores(values)
    are_first = np.roll(are_repeats, -1, axis=0) & ~are_repeats
    market = (scores * ~(are_repeats | are_first)).sum(axis=1)
    first, later = (
        abs(market @ (scores * cells).sum(axis=1)) / np.count_nonzero(cells)
        for cells in (are_first, are_repeats)
    )
    return are_repeats if 2 * later < first else None


def without_repeats(values: Floats) -> Floats:
    """The returns with gaps in the cells that repeat the row before."""
    return np.where(_repeats(values), np.nan, values)


def _repeats(values: Floats) -> Bools:
    are_repeats = np.zeros(values.shape, np.bool_)
    are_repeats[1:] = (values[1:] == values[:-1]) & (values[1:] != 0)
    return are_repeats
