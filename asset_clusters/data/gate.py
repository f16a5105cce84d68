"""The one way from a user's table, dates and weights to checked data."""

from collections.abc import Hashable
from typing import Literal, NamedTuple

import attrs
import numpy as np
from numpy.typing import ArrayLike

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.errors import InputError, listing
from asset_clusters.core.factory import held_weights, map_weights
from asset_clusters.core.text import date_text
from asset_clusters.core.weights import ObsWeights, optional_weights
from asset_clusters.data.dates import Labels, are_dates, as_times, require_distinct, time_order
from asset_clusters.data.markers import refuse_markers
from asset_clusters.data.panel import Panel
from asset_clusters.data.prices import refuse_levels
from asset_clusters.data.screening import MIN_OBSERVATIONS, require_usable, unusable_assets
from asset_clusters.data.tables import Table, as_panel, keep_assets
from asset_clusters.runtime.memory import require_matrices


class Observations(NamedTuple):
    """Checked rows, and the weight of each, if any."""

    panel: Panel
    weights: ObsWeights | None = None

    def take_rows(self, rows: slice | Ints) -> Observations:
        """Some rows with their weights, of which one at least must be positive."""
        weights = None if self.weights is None else self.weights.take(rows)
        return Observations(self.panel.take_rows(rows), weights)

    def take_assets(self, columns: Ints) -> Observations:
        """Some assets, in their order, on the same rows."""
        if columns.size == self.panel.n_assets:
            return self
        return Observations(self.panel.take_assets(columns), self.weights)


def check_data(
    table: Table,
    weights: ObsWeights | ArrayLike | None = None,
    *,
    holds: Literal["returns", "prices"] = "returns",
    axis: int = 0,
    oldest_first: bool = False,
    min_rows: int = MIN_OBSERVATIONS,
) -> Observations:
    """Read and check a user's data. Every public function that takes a table starts here.

    A panel of returns that has passed is not checked again, nor is any part of it. Assets that
    are too short or constant pass, since some callers set them aside, and so does any size.

    Args:
        table: (n_observations, n_assets), with NaN for gaps.
        weights: One for each row, matched as `match_weights` says.
        holds: What the caller needs. A table from `as_features` passes for returns.
        axis: 1 if observations are columns.
        oldest_first: Whether to put dated rows, and their weights, in order of time.
        min_rows: The fewest rows that the caller can use.

    Raises:
        InputError: If the table is not what `holds` says, has an infinite value, a marker for
            missing data or a date given twice, or does not pair off with the weights.
    """
    panel = as_panel(table, axis)
    _require_size(panel, min_rows)
    is_new = not panel.is_checked or holds == "prices"
    if is_new and panel.dates is not None and not panel.is_features:
        require_distinct(panel.dates)
    given = optional_weights(weights)
    data = Observations(panel, None if given is None else match_weights(given, panel))
    if oldest_first and (order := time_order(panel.dates)) is not None:
        data = data.take_rows(order)
    if holds == "prices":
        _check_prices(panel)
    elif is_new:
        _check_returns(data.panel)
        data.panel.mark_checked()
    return data


def check_for_fit[Part](part: Part, table: Table, axis: int = 0) -> tuple[Part, Panel]:
    """`check_data` for an estimator that is about to measure every pair of assets.

    Returns:
        The estimator, with the weights that it holds matched to the rows, and the panel.

    Raises:
        InputError: Also if an asset cannot be clustered, or N x N matrices would not fit.
    """
    panel = as_panel(table, axis)
    require_matrices(panel.n_assets)
    require_usable(check_data(panel).panel)
    if panel.dates is not None and held_weights(part):
        part = map_weights(part, lambda held: held and match_weights(held, panel))
    return part, panel


def as_features(table: Table) -> Panel:
    """Say that the columns are features, such as macro series, and not returns.

    Pass the result wherever returns go. Levels, indicators that are seldom set and repeated
    dates are then taken as they are.

    Args:
        table: (n_observations, n_features), with NaN for gaps.

    Returns:
        The same numbers and names, marked as features.

    Raises:
        InputError: If `table` is not a table of numbers.

    Example:
        >>> import numpy as np
        >>> import asset_clusters as ac
        >>> levels = np.random.default_rng(0).normal(size=(200, 6)).cumsum(axis=0)
        >>> ac.find_clusters(as_features(levels), k=2).k
        2
    """
    return attrs.evolve(as_panel(table), is_features=True)


def screen[TableT: Table](returns: TableT) -> tuple[TableT, dict[Hashable, str]]:
    """Set aside the assets that cannot be clustered: too short, constant, or hardly ever moving.

    Args:
        returns: (n_observations, n_assets), with NaN for gaps.

    Returns:
        The other assets, in the type that came in, and the reason for each one set aside.

    Raises:
        InputError: If the table does not hold returns, or has a faulty value or date.

    Example:
        >>> import numpy as np
        >>> returns = np.random.default_rng(0).normal(0, 0.01, (100, 3))
        >>> returns[:, 1] = 0
        >>> usable, reasons = screen(returns)
        >>> usable.shape, list(reasons)
        ((100, 2), [1])
    """
    panel = check_data(returns).panel
    reasons = unusable_assets(panel)
    usable = np.setdiff1d(np.arange(panel.n_assets), np.fromiter(reasons, np.int64))
    return keep_assets(returns, panel, usable), {panel.assets[j]: why for j, why in reasons.items()}


def match_weights(weights: ObsWeights, panel: Panel) -> ObsWeights:
    """The weights in the order of the panel's rows.

    Where the rows have dates, dated weights go to their dates, and `ObsWeights.exponential` gives
    most to the latest. All others go by position.
    """
    weights.check_length(panel.n_observations)
    positions = None
    if weights.by_age and (order := time_order(panel.dates)) is not None:
        positions = np.argsort(order)
    elif weights.labels is not None and panel.dates is not None:
        positions = _positions(weights.labels, panel.dates)
    return ObsWeights(weights.values[slice(None) if positions is None else positions], weights.kind)


def _positions(labels: Labels, rows: Labels) -> Ints | None:
    """Where each row's weight is among the weights; None if they go by position."""
    if np.array_equal(labels, rows):  # type: ignore[arg-type]
        return None
    if not (are_dates(labels) and are_dates(rows)):
        if set(labels) == set(rows):
            raise InputError(
                "The weights list the rows in another order than the returns. Pass "
                "weights.loc[returns.index], or weights.to_numpy() to match them by position."
            )
        return None
    position = {time: index for index, time in enumerate(as_times(labels))}
    times = as_times(rows)
    if missing := [date_text(rows[row]) for row, time in enumerate(times) if time not in position]:
        raise InputError(
            f"The weights are dated, and have none for {listing(missing, most=3)}. Give them the "
            "dates of the returns, or pass weights.to_numpy() to match them by position."
        )
    if len(position) < len(labels):
        require_distinct(labels)
    return np.array([position[time] for time in times])


def is_symmetric(values: Floats) -> bool:
    """Whether an array is square and equal to its transpose, judged by its first 64 columns."""
    corner = values[:64, :64]
    if values.shape[0] != values.shape[1]:
        return False
    sizes = np.abs(corner[np.isfinite(corner)])
    if sizes.size <= corner.size / 2 or sizes.min() == sizes.max():
        return False
    return bool(np.allclose(corner, corner.T, rtol=0, atol=1e-6 * sizes.max(), equal_nan=True))


def _require_size(panel: Panel, min_rows: int) -> None:
    if panel.n_assets == 0:
        raise InputError("The table has no assets. Give one column per asset.")
    if panel.n_observations < min_rows:
        raise InputError(
            f"Got {panel.n_observations} rows of {panel.n_assets} assets, and need at least "
            f"{min_rows} observations. Give more rows, or transpose the table if its rows are "
            "assets."
        )


def _check_prices(panel: Panel) -> None:
    if panel.summary.low.min() > 0 and panel.summary.high.max() < np.inf:
        return
    row, column = np.argwhere((panel.values <= 0) | (panel.values == np.inf))[0].tolist()
    raise InputError(
        f"Asset {panel.assets[column]!r} has the price {panel.values[row, column]:g} in "
        f"{panel.describe_row(row)}; prices must be positive and finite. Make a missing price "
        "NaN. If these are returns already, use them as they are."
    )


def _check_returns(panel: Panel) -> None:
    if panel.summary.low.min() == -np.inf or panel.summary.high.max() == np.inf:
        row, column = np.argwhere(np.isinf(panel.values))[0].tolist()
        raise InputError(
            f"Asset {panel.assets[column]!r} has an infinite value in {panel.describe_row(row)}, "
            "often the mark of a zero price. Correct it, or make it a gap with NaN."
        )
    refuse_markers(panel)
    if panel.is_features or panel.n_observations < MIN_OBSERVATIONS:
        return
    if is_symmetric(panel.values):
        raise InputError(
            f"Got a symmetric {panel.n_assets} x {panel.n_assets} matrix, which looks like a "
            "correlation, covariance or distance matrix, not returns. Wrap it in "
            "from_correlation, from_covariance or from_distance first."
        )
    rows = panel.dates
    if (
        panel.n_assets == 1
        and rows is not None
        and isinstance(rows[0], str)
        and not are_dates(rows)
    ):
        raise InputError(
            f"Got one column whose rows are named {listing(rows, most=3)}, which looks like one "
            "number for each asset, such as its mean return. Pass the returns themselves, with "
            "one row per date and one column per asset."
        )
    refuse_levels(panel)
