"""`Mends`: what was done to the rows of some assets, in a form that can be done to others."""

from collections.abc import Callable

import attrs
import numpy as np

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.data.panel import Panel
from asset_clusters.data.screening import unusable_assets

Step = Callable[[Floats], Floats]
"""Mends any columns on the same rows, oldest first. It treats each column on its own."""


@attrs.define(kw_only=True, eq=False)
class Mends:
    """The mends that the tests on some assets called for.

    Attributes:
        order: The table's rows, oldest first; None if they come so.
        positions: Where in the table the rows belong that remain after the steps.
        steps: The mends, in turn. There are none for clean rows.
        notes: A sentence on each.
        inflation: How many of the mended rows are worth one independent row.
    """

    order: Ints | None = None
    positions: Ints
    steps: list[Step] = attrs.Factory(list)
    notes: list[str] = attrs.Factory(list)
    inflation: float = 1.0

    def add(self, step: Step, note: str) -> None:
        """Record one more mend."""
        self.steps.append(step)
        self.notes.append(note)

    def apply(self, returns: Panel) -> Panel:
        """Mend any assets on the same rows. One that would be too short to measure stays as is."""
        if not self.steps:
            return returns
        values = returns.values if self.order is None else returns.values[self.order]
        for step in self.steps:
            values = step(values)
        mended = self.in_place_of(returns, values)
        if spoilt := list(unusable_assets(mended)):
            values = mended.values.copy()
            values[:, spoilt] = returns.values[:, spoilt]
            mended = _checked(returns, values)
        return mended

    def in_place_of(self, returns: Panel, mended: Floats) -> Panel:
        """The mended rows where they came from, so that weights still fit; folded rows are gaps."""
        if self.order is None and len(mended) == returns.n_observations:
            return _checked(returns, mended)
        values = np.full(returns.values.shape, np.nan)
        values[self.positions] = mended
        return _checked(returns, values)


def _checked(returns: Panel, values: Floats) -> Panel:
    panel = attrs.evolve(returns, values=values)
    panel.mark_checked()
    return panel
