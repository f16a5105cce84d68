"""The two sides into which the assets' clocks fall, and whether they hold the same groups."""

from typing import NamedTuple, Self

import numpy as np

from asset_clusters.core.arrays import Bools, Floats, Ints, Singles
from asset_clusters.grouping.evidence import SIGNIFICANT
from asset_clusters.preparation.scores import drawn_by_value

_ACROSS = 0.8
"""Two assets are on different clocks if they differ by this share of the gap between the sides. At
a half, an asset that is measured poorly would pass for its own group's partner across the gap."""

_MEASURED_ASSETS = 256  # So many are enough to speak for a side.


class Sides(NamedTuple):
    """Each asset's `slowness` by some measure, and whether it `is_slow`."""

    slowness: Floats
    is_slow: Bools

    @classmethod
    def of(cls, slowness: Floats) -> Self:
        """Divide the assets where that leaves each closest to the median of its side."""
        ordered, sizes = np.sort(slowness), np.arange(1, slowness.size)
        totals = np.append(0, ordered.cumsum())

        def spread(start: Ints | int, stop: Ints | int) -> Floats:
            half = (stop - start) // 2
            upper, lower = totals[stop] - totals[stop - half], totals[start + half] - totals[start]
            distances: Floats = upper - lower
            return distances

        last = (spread(0, sizes) + spread(sizes, slowness.size)).round(9).argmin()
        return cls(slowness, slowness > ordered[last])

    @property
    def gap(self) -> float:
        """How much slower the slow side is."""
        return float(self.slowness[self.is_slow].mean() - self.slowness[~self.is_slow].mean())

    def likeness(self, units: Singles, span: float = 1.0) -> float:
        """How close the typical asset's best partner on the other clock is, beside that on its own.

        The same ratio is taken for that partner, so that unequal noise on the two sides cancels.
        The smaller side is tested, since the larger may hold groups that it lacks.

        Args:
            units: (T, N) the assets' scores, each of length 1.
            span: How many of the rows are worth one independent row.
        """
        fewer = min(self.is_slow, ~self.is_slow, key=np.count_nonzero)
        if np.count_nonzero(fewer) < 2:
            return 0.0
        units = self._without_offsetting_means(units)
        within, across, partners = self._closest(units, sample_of(units, fewer))
        within_theirs, across_theirs, _ = self._closest(units, partners)
        both = across * across_theirs
        ratios = np.sqrt(both / np.maximum(within * within_theirs, both + 1e-12))
        ratios *= across > SIGNIFICANT * np.sqrt(span / len(units))
        # This is the median less its standard error, so that a few assets cannot pass by chance.
        return float(np.sort(ratios)[int((ratios.size - ratios.size**0.5) / 2)])

    def _without_offsetting_means(self, units: Singles) -> Singles:
        """The scores less the difference of the sides' means, if one falls as the other rises.

        An index that was subtracted from all assets is early for one side and late for the other.
        What is left of the market then parts the sides, whatever their groups.
        """
        sides = np.array([self.is_slow, ~self.is_slow], np.float32)
        slow, fast = sides @ units.T
        slow, fast = slow / (np.linalg.norm(slow) + 1e-9), fast / (np.linalg.norm(fast) + 1e-9)
        if slow @ fast > -0.5:
            return units
        difference = (slow - fast) / np.linalg.norm(slow - fast)
        rest: Singles = units - np.outer(difference, difference @ units)
        return rest / (np.linalg.norm(rest, axis=0) + np.float32(1e-9))

    def _closest(self, units: Singles, assets: Ints) -> tuple[Floats, Floats, Ints]:
        """Each asset's best correlation on its own clock, that on another, and with whom."""
        correlation, rows = units.take(assets, axis=1).T @ units, np.arange(assets.size)
        correlation[rows, assets] = 0
        is_across = np.abs(self.slowness - self.slowness[assets, None]) > _ACROSS * self.gap
        across = correlation * is_across
        partners = across.argmax(axis=1)
        return (correlation - across).max(axis=1), across[rows, partners], partners


def sample_of(units: Singles, side: Bools) -> Ints:
    """The positions of the assets that speak for a side."""
    drawn = drawn_by_value(units, side.size)
    return drawn[side[drawn]][:_MEASURED_ASSETS]
