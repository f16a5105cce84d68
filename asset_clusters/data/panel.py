"""The table of observations by assets that every stage reads."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import NamedTuple

import attrs
import numpy as np

from asset_clusters.core.arrays import EPSILON, Floats, Ints, read_only_floats
from asset_clusters.core.errors import InputError
from asset_clusters.core.text import date_text
from asset_clusters.runtime.jit import kernel
from asset_clusters.runtime.threads import map_row_blocks


class ColumnSummary(NamedTuple):
    """Per-asset statistics over the cells that are not gaps."""

    n_values: Floats
    mean: Floats
    low: Floats
    high: Floats
    n_zeros: Floats


@attrs.frozen(kw_only=True, eq=False, slots=False)
class Panel:
    """A table of numbers with their names.

    Attributes:
        values: (n_observations, n_assets), read-only, with NaN for gaps.
        assets: The name of each column.
        dates: The label of each row, or None.
        epsilon: The machine epsilon of the type that the numbers came in.
        is_features: Whether `as_features` has said that the columns are not returns.
        is_checked: Whether the library has checked these rows, so that it need not again.

    Raises:
        InputError: If the names or dates do not match the shape of `values`.
    """

    values: Floats = attrs.field(converter=read_only_floats)
    assets: tuple[Hashable, ...]
    dates: Sequence[Hashable] | None = None
    epsilon: float = EPSILON
    is_features: bool = False
    is_checked: bool = attrs.field(default=False, init=False, repr=False)

    def __attrs_post_init__(self) -> None:
        if self.values.ndim != 2 or self.values.shape[1] != len(self.assets):
            raise InputError(
                f"A panel of {len(self.assets)} assets needs one column of values for each; got "
                f"shape {self.values.shape}."
            )
        if self.dates is not None and len(self.dates) != len(self.values):
            raise InputError(f"Got {len(self.dates)} dates for {len(self.values)} rows.")

    @property
    def n_observations(self) -> int:
        """The number of rows."""
        return len(self.values)

    @property
    def n_assets(self) -> int:
        """The number of columns."""
        return len(self.assets)

    @cached_property
    def summary(self) -> ColumnSummary:
        """The count, mean, range and number of zeros of each column, from one pass."""
        blocks = map_row_blocks(self._summarise_rows, self.values.shape)
        counts, sums, low, high, zeros = blocks[0]
        for block in blocks[1:]:
            counts, sums, zeros = counts + block[0], sums + block[1], zeros + block[4]
            low, high = np.minimum(low, block[2]), np.maximum(high, block[3])
        return ColumnSummary(counts, sums / np.maximum(counts, 1), low, high, zeros)

    def _summarise_rows(self, rows: slice) -> Floats:
        totals = np.zeros((5, self.n_assets))
        totals[2], totals[3] = np.inf, -np.inf
        _summarise(self.values[rows], *totals)
        return totals

    @cached_property
    def has_gaps(self) -> bool:
        """Whether any cell is NaN."""
        return bool(self.summary.n_values.min() < self.n_observations)

    def take_rows(self, rows: slice | Ints) -> Panel:
        """The same assets on some rows.

        Args:
            rows: A slice, or the positions of the rows.

        Returns:
            A panel of those rows, with their dates.
        """
        dates = self.dates
        if dates is not None:
            dates = dates[rows] if isinstance(rows, slice) else [dates[r] for r in rows.tolist()]
        return self._part(self.values[rows], self.assets, dates)

    def take_assets(self, columns: Ints) -> Panel:
        """Some assets on the same rows.

        Args:
            columns: The positions of the assets.

        Returns:
            A panel of those assets, in that order.
        """
        assets = tuple(self.assets[column] for column in columns)
        return self._part(self.values.take(columns, axis=1), assets, self.dates)

    def _part(
        self, values: Floats, assets: tuple[Hashable, ...], dates: Sequence[Hashable] | None
    ) -> Panel:
        part = Panel(
            values=values,
            assets=assets,
            dates=dates,
            epsilon=self.epsilon,
            is_features=self.is_features,
        )
        if self.is_checked:
            part.mark_checked()
        return part

    def mark_checked(self) -> None:
        """Record that the checks have passed. A copy made by `attrs.evolve` is unchecked."""
        object.__setattr__(self, "is_checked", True)

    def describe_row(self, row: int) -> str:
        """A row as a message should name it.

        Args:
            row: The position of the row.

        Returns:
            Text such as "row 3 (2024-03-13)".
        """
        return f"row {row}" + ("" if self.dates is None else f" ({date_text(self.dates[row])})")


@kernel()
def _summarise(
    values: Floats, counts: Floats, sums: Floats, low: Floats, high: Floats, zeros: Floats
) -> None:
    # Taking four rows at a time saves three quarters of the stores, which bound the speed.
    n_rows, gaps = len(values), np.full(counts.size, np.nan)
    for index in range(0, n_rows, 4):
        first = values[index]
        second = values[index + 1] if index + 1 < n_rows else gaps
        third = values[index + 2] if index + 2 < n_rows else gaps
        fourth = values[index + 3] if index + 3 < n_rows else gaps
        for asset in range(first.size):
            count, total, n_zeros = counts[asset], sums[asset], zeros[asset]
            lowest, highest = low[asset], high[asset]
            for value in (first[asset], second[asset], third[asset], fourth[asset]):
                count += 1.0 if value == value else 0.0
                total += value if value == value else 0.0
                n_zeros += 1.0 if value == 0 else 0.0
                lowest = value if value < lowest else lowest
                highest = value if value > highest else highest
            counts[asset], sums[asset], zeros[asset] = count, total, n_zeros
            low[asset], high[asset] = lowest, highest
