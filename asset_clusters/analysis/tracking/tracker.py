"""Clusters that hold still: `track` for a whole history, `Tracker` for rows as they come."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Self, final

import attrs
import numpy as np
from numpy.typing import ArrayLike

from asset_clusters.analysis.inputs import estimator_and_weights, observations
from asset_clusters.analysis.tracking.continuity import following_file
from asset_clusters.analysis.tracking.events import Event, read_events
from asset_clusters.analysis.tracking.listings import (
    under_current_names,
    with_delisted,
    with_new_names,
)
from asset_clusters.analysis.tracking.result import INERTIA, Tracking
from asset_clusters.analysis.tracking.rows import join_rows
from asset_clusters.analysis.tracking.state import TrackerState, advance, empty_state
from asset_clusters.core.errors import InputError
from asset_clusters.core.weights import ObsWeights
from asset_clusters.data.dates import time_order
from asset_clusters.data.gate import Observations
from asset_clusters.data.tables import Table, as_panel
from asset_clusters.estimators.factory import factory
from asset_clusters.estimators.pipeline import AbstractClustersEstimator

__all__ = ["Event", "Tracker", "Tracking", "track"]


def track(
    returns: Table,
    window: int = 252,
    step: int = 21,
    *,
    estimator: AbstractClustersEstimator | str | None = None,
    weights: ObsWeights | ArrayLike | None = None,
    inertia: float = INERTIA,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Tracking:
    """Follow clusters through rolling windows, changing them only on evidence.

    The estimator is fitted to each window, but its fit is only a proposal. An asset moves, and
    clusters split or merge, when the window's correlations bear the change out. No window sees a
    later row. Assets that a window cannot use are absent from it, and listed in `set_aside`. A
    change of unit, as from fractions to percent, is undone in each window, with a warning.

    Args:
        returns: (n_observations, n_assets), with NaN for gaps. Dated rows are put in order of time;
            others must come oldest first.
        window: The number of rows in a window. The first is rows 0 to `window - 1`.
        step: The number of rows from one window to the next.
        estimator: Any clusters estimator; `recommended()` by default.
        weights: One per row of `returns`, or `window` of them to use in every window, such as
            `ObsWeights.exponential(window, 126)`.
        inertia: How much evidence a change needs: the standard errors for a move, and the multiple
            of a fresh fit's bar for a split. More holds the clusters stiller, and reacts later.
        n_jobs: The number of joblib workers that fit windows; None uses every core.
        progress: Whether to show a bar; None shows it for a long run in a terminal or notebook.

    Returns:
        Each window's labels under ids that persist, the events between them, and a steady tree.

    Raises:
        InputError: If the table does not hold returns or is shorter than a window, or the
            estimator cannot be fitted to some window.

    Example:
        >>> import asset_clusters as ac
        >>> history = track(ac.simulate_market((6, 5, 4), 300).returns)
        >>> history.k.tolist(), history.events
        ([3, 3, 3], ())
    """
    chosen, weights = estimator_and_weights(estimator, weights)
    is_per_window = weights is not None and len(weights) == window
    state = _start(window, step, chosen, weights if is_per_window else None, inertia)
    data = observations(returns, None if is_per_window else weights)
    if data.panel.n_observations < window:
        raise InputError(
            f"Got {data.panel.n_observations} rows, fewer than one window of {window}. Give more "
            "rows or a shorter window."
        )
    if data.weights is not None:
        _check_row_weights(data.weights, window, step)
        state = empty_state(window, step, factory(chosen, data.weights), None, inertia)
    # The history keeps the rows, so it must not share them with the caller's table.
    rows = attrs.evolve(data.panel, values=data.panel.values.copy())
    rows.mark_checked()
    return advance(state, data._replace(panel=rows), n_jobs, progress).result


def _start(
    window: int,
    step: int,
    estimator: AbstractClustersEstimator,
    weights: ObsWeights | None,
    inertia: float,
) -> TrackerState:
    """The state before any rows. Its estimator records the weights, so that they are saved."""
    if weights is None:
        return empty_state(window, step, estimator, None, inertia)
    order = time_order(weights.labels)
    weights = ObsWeights(weights.values if order is None else weights.values[order], weights.kind)
    state = empty_state(window, step, factory(estimator, weights), weights, inertia)
    weights.check_length(window, "rows in a window")
    return state


def _check_row_weights(weights: ObsWeights, window: int, step: int) -> None:
    for end in range(window, len(weights) + 1, step):
        if not weights.values[end - window : end].any():
            raise InputError(
                f"Rows {end - window} to {end - 1}, a whole window, have weight zero. Drop them, "
                f"or give {window} weights to use in every window."
            )


@final
class Tracker:
    """`track` for rows that arrive over time. However they are split up, the result is the same.

    `asset_clusters.io.save` keeps it between runs.

    Args:
        window: The number of rows in a window.
        step: The number of rows from one window to the next.
        estimator: Any clusters estimator; `recommended()` by default.
        weights: `window` weights to use in every window.
        inertia: How much evidence a change needs, as for `track`.

    Raises:
        InputError: If a setting is out of range, or the weights do not fit the window.

    Example:
        >>> import asset_clusters as ac
        >>> tracker = Tracker()
        >>> tracker.update(ac.simulate_market((3, 3), 252).returns)
        ()
        >>> tracker.rename({0: "NEW"})
        >>> tracker.delist([5])
        >>> tracker.groups
        {0: ['NEW', 2, 3], 1: [1, 4]}
    """

    def __init__(
        self,
        window: int = 252,
        step: int = 21,
        *,
        estimator: AbstractClustersEstimator | str | None = None,
        weights: ObsWeights | ArrayLike | None = None,
        inertia: float = INERTIA,
    ) -> None:
        self._state = _start(window, step, *estimator_and_weights(estimator, weights), inertia)

    @classmethod
    def from_state(cls, state: TrackerState) -> Self:
        """A tracker that carries on from another's `state`."""
        tracker = cls()
        tracker._state = state
        return tracker

    @property
    def state(self) -> TrackerState:
        """All that the tracker knows, as an immutable value."""
        return self._state

    @property
    def result(self) -> Tracking:
        """The windows completed so far. Later updates do not change this object."""
        return self._state.result

    @property
    def n_rows(self) -> int:
        """The number of rows seen so far."""
        return self._state.n_rows

    @property
    def groups(self) -> dict[int, list[Hashable]]:
        """The asset names in each cluster now: the last window's, less those since delisted."""
        listed = {
            label: [asset for asset in members if asset not in self._state.delisted]
            for label, members in self.result.groups.items()
        }
        return {label: members for label, members in listed.items() if members}

    def rename(self, names: Mapping[Hashable, Hashable]) -> None:
        """Give assets new names, under which they keep their returns and their clusters.

        Later rows may use either name. Renaming an asset in the same way again changes nothing.

        Args:
            names: The new name for each old one.

        Raises:
            InputError: If an old name is unknown, or a new one belongs to another asset.
        """
        self._state = with_new_names(self._state, names)

    def delist(self, assets: Iterable[Hashable]) -> None:
        """Take assets out of `groups` at once, and out of every window to come.

        Args:
            assets: Their names. One that is delisted already stays so.

        Raises:
            InputError: If a name is unknown.
        """
        self._state = with_delisted(self._state, assets)

    def update(
        self,
        rows: Table,
        *,
        allow_gap: bool = False,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> tuple[Event, ...]:
        """Take any number of new rows. If that fails, the tracker stays as it was.

        Args:
            rows: (n_new, n_assets) returns. Columns are matched by name: a new name is a new
                asset, and a missing one has gaps. Dated rows that were given before change nothing,
                except to fill gaps after the last window. A change of unit, as from fractions to
                percent, is undone in each window, with a warning.
            allow_gap: Whether time may have been skipped. If not, an unusually long pause gets a
                warning, and prices from `read_returns` must start by the last day that is held.
            n_jobs: As for `track`.
            progress: As for `track`.

        Returns:
            The events of the windows that the rows complete.

        Raises:
            InputError: If the rows are not returns, differ from those given for the same dates,
                are new but older than the last window, or come from prices that skip a move.
        """
        state, new = self._state, as_panel(rows)
        if new.n_observations == 0:
            return ()
        if isinstance(rows, np.ndarray | list | tuple) and new.n_assets < state.rows.n_assets:
            raise InputError(
                f"Got {new.n_assets} columns without names for {state.rows.n_assets} assets. "
                "Keep every column in its place, with NaN for an asset that is gone."
            )
        new = under_current_names(state, following_file(state.rows, new, allow_gap=allow_gap))
        if new.n_observations == 0:
            return ()
        returns = join_rows(state, new, allow_gap=allow_gap)
        if returns is state.rows:
            return ()
        later = advance(state, Observations(returns), n_jobs, progress)
        events = tuple(read_events(later.result.labels, returns.assets, len(state.result.labels)))
        self._state = later
        return events

    def __repr__(self) -> str:
        result = self.result
        return f"Tracker(window={result.window}, step={result.step}, <{self.n_rows} rows seen>)"
