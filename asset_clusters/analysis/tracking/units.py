"""Returns whose unit changes within a window, as from fractions to percent or basis points.

Correlations do not depend on the unit, so long as each asset keeps to one. A change of unit leaves
a block of moves of another size, but so do a crash and an idle spell. A few rows cannot always tell
these apart, so the rows are kept as given, and each window judges them anew.
"""

from typing import NamedTuple

import attrs
import numpy as np

from asset_clusters.analysis.tracking.blocks import (
    FEW_ROWS,
    LEAST_EVIDENCE,
    STEP,
    Block,
    candidates,
    excess_sizes,
    settled,
)
from asset_clusters.analysis.tracking.idle import are_levels, independent_share, was_idle
from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.errors import listing
from asset_clusters.core.text import date_text
from asset_clusters.data.panel import Panel

UNIT_FACTORS = (1, 100, 0.01, 10_000, 0.0001)
"""What a return is multiplied by between any two of fractions, percent and basis points."""

# In March 2020 some municipal bond funds moved 33 times as much as in the weeks around.
_LEAST_STEP = float(np.log(35))
# A day like that of October 1987, when all assets fall together, can be 50 times the usual size.
_LEAST_ONE_WAY_STEP = float(np.log(70))
_MOST_PASSES = 6  # This bounds the work.


class UnitChange(NamedTuple):
    """At `row`, the returns of `columns` grow by `factor`, which is NaN to or from prices.

    `n_rows` were mended.
    """

    row: int
    columns: Ints
    factor: float
    n_rows: int

    def is_like(self, other: UnitChange | None) -> bool:
        """Whether `other` is this change, as it showed with more or fewer rows."""
        return (
            other is not None
            and abs(self.row - other.row) <= FEW_ROWS
            and bool(np.isin(self.columns, other.columns).any())
        )

    def describe(self, rows: Panel) -> str:
        """The change in a sentence, given the rows in which it was found."""
        names = listing((rows.assets[column] for column in self.columns), most=3)
        whose = "The returns" + ("" if self.columns.size == rows.n_assets else f" of {names}")
        when = " near " + (
            f"row {self.row}" if rows.dates is None else date_text(rows.dates[self.row])
        )
        if np.isnan(self.factor):
            return f"{whose} seem to be mixed with prices or gross returns{when}."
        how = f"{self.factor:,.0f} times as large"
        how = how if self.factor > 1 else f"{1 / self.factor:,.0f} times as small"
        return f"{whose} become about {how}{when}, like a change of unit, such as to percent."


def in_one_unit(rows: Panel) -> tuple[Panel, UnitChange | None]:
    """The rows with each asset in one unit and gaps for any prices, and the last change of unit."""
    if rows.is_features or rows.n_observations < 2 * FEW_ROWS:
        return rows, None
    values, changes = rows.values, []
    for _ in range(_MOST_PASSES):
        values, found = _mend_blocks(values)
        if not found:
            break
        changes += found
    if not changes:
        return rows, None
    mended = attrs.evolve(rows, values=values)
    mended.mark_checked()
    return mended, max(changes, key=lambda change: change.row)


def _mend_blocks(values: Floats) -> tuple[Floats, list[UnitChange]]:
    """Undo the changes of unit that show now. One may hide another, which shows afterwards."""
    excess, changes = excess_sizes(values), []
    for rows, sign in candidates(excess):
        block = settled(rows, sign, excess)
        if block and (found := _mend(values, block)):
            values, excess = found[0], excess_sizes(found[0])
            changes.append(found[1])
    return values, changes


def _mend(values: Floats, block: Block) -> tuple[Floats, UnitChange] | None:
    """The values without a block's change of unit, unless it is a crash, chance or idleness."""
    rows, columns, step, evidence = block
    if abs(step) < _LEAST_STEP:
        return None
    is_loud = np.full(len(values), step < 0)
    is_loud[rows] = step > 0
    mended, factor = values.copy(), 100.0 ** round(step / STEP)
    if _are_prices(values[np.ix_(is_loud, columns)], step):
        mended[np.ix_(is_loud, columns)] = factor = np.nan
    else:
        inside = values[rows, columns]
        mended[rows, columns] = inside / factor
        is_one_way = np.ptp(np.sign(inside[np.abs(inside) > 0])) == 0
        if (
            factor not in UNIT_FACTORS
            or (is_one_way and step < _LEAST_ONE_WAY_STEP)
            or evidence * independent_share(mended, columns) < LEAST_EVIDENCE
            or was_idle(values, mended, columns, ~is_loud)
        ):
            return None
    row, factor = (rows.start, factor) if rows.start else (rows.stop, 1 / factor)
    return mended, UnitChange(row, columns, factor, rows.stop - rows.start)


def _are_prices(loud: Floats, step: float) -> bool:
    """Whether the large values are prices. One row cannot show that they stay level."""
    is_far_too_large = abs(step) > 1.5 * STEP and (loud > 1).any() and not (loud < 0).any()
    return bool(is_far_too_large) or are_levels(loud)
