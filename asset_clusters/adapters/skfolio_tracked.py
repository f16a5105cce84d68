"""`Tracked`: one of skfolio's hierarchical optimisers, on the steady tree of a history.

skfolio tells a clusterer nothing of the dates behind its distances, so the window is chosen here,
around the optimiser, where the training rows can be seen.
"""

from bisect import bisect_right
from datetime import datetime
from typing import Any, Self

import attrs
import numpy as np
from skfolio.optimization import BaseOptimization
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from asset_clusters.adapters.skfolio_results import rearranged
from asset_clusters.adapters.skfolio_trees import Clustering, Seriation
from asset_clusters.analysis.tracking.blocks import FEW_ROWS
from asset_clusters.analysis.tracking.continuity import check_continuation
from asset_clusters.analysis.tracking.result import Tracking
from asset_clusters.analysis.tracking.units import in_one_unit
from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.errors import InputError, listing, warn
from asset_clusters.core.options import check_type
from asset_clusters.core.text import date_text
from asset_clusters.data.dates import are_dates, as_times
from asset_clusters.data.gate import check_data
from asset_clusters.data.panel import Panel
from asset_clusters.data.tables import Table
from asset_clusters.estimators.clusters import Clusters

_SLOTS = ("seriation_estimator", "hierarchical_clustering_estimator", "clustering_estimator")

# skfolio sets these between folds on the outermost optimiser, and the inner one must get them.
_HANDED_ON = ("previous_weights", "portfolio_params")

_ROWS_TO_MATCH = 5  # A single row, such as a holiday's zeros, may well occur twice.


class Tracked(BaseOptimization):
    """HRP, HERC, NCO or Schur on a history's steady clusters, for backtests and live runs.

    Each fit takes the latest window that ends no later than its own last row, so it never sees a
    later one. An asset that is absent from that window stands beside the one that it follows most.

    Args:
        optimiser: One of those four, without a clustering or seriation estimator of its own.
        history: From `analysis.track` or `Tracker.result`. Rows are matched by date, or else by
            their values.

    Attributes:
        weights_: (n_assets,) the optimiser's weights.
        window_: The position of the window that was used.
        optimiser_: The fitted optimiser.

    Example:
        >>> import asset_clusters as ac
        >>> from skfolio.optimization import HierarchicalRiskParity
        >>> returns = ac.simulate_market((4, 3, 3), 400).returns
        >>> model = Tracked(HierarchicalRiskParity(), ac.analysis.track(returns))
        >>> model.fit(returns[:300]).window_
        2
    """

    # The inner optimiser has its own fallback, and a fault of the history must not be hidden.
    fallback = None
    raise_on_failure = True

    weights_: Floats | None
    window_: int
    optimiser_: BaseOptimization

    def __init__(self, optimiser: BaseOptimization, history: Tracking) -> None:
        self.optimiser = optimiser
        self.history = history

    def fit(self, X: Table, y: object = None, **fit_params: object) -> Self:
        """Fit the optimiser to (n_observations, n_assets) returns `X`, with `y` and `fit_params`.

        Raises:
            InputError: If no window ends by the last row, the history stops a step or more before
                it, an asset is not in the history, the returns change their unit, or the optimiser
                cannot take the clusters.
        """
        slot, result = self._slot(), self._clusters(X, late=[], earlier=None)
        adapter = Seriation(result) if slot == "seriation_estimator" else Clustering(result)
        self.optimiser_ = clone(self.optimiser).set_params(**{slot: adapter})
        return self._finish(self.optimiser_.fit(X, y, **fit_params))

    def partial_fit(self, X: Table, y: object = None, **fit_params: object) -> Self:
        """Give HRP or Schur the next rows `X`, with `y` and `fit_params`, as in an online run.

        Raises:
            InputError: As for `fit`, and for an optimiser that has no `partial_fit`.
        """
        if self._slot() != "seriation_estimator":
            name = type(self.optimiser).__name__
            raise InputError(f"{name} cannot learn online. Use cross_val_predict with WalkForward.")
        result = self._clusters(X, getattr(self, "_late", []), getattr(self, "_recent", None))
        if hasattr(self, "optimiser_"):
            self.optimiser_.seriation_estimator_.set_params(estimator=result)
        else:
            self.optimiser_ = clone(self.optimiser)
        self.optimiser_.set_params(seriation_estimator=Seriation(result))
        return self._finish(self.optimiser_.partial_fit(X, y, **fit_params))

    def predict(self, X: Table) -> Any:
        """The optimiser's portfolio on (n_observations, n_assets) returns `X`, with its costs."""
        check_is_fitted(self)
        return self.optimiser_.predict(X)

    def set_params(self, **params: object) -> Self:
        """Set `params`, of which `previous_weights` and `portfolio_params` go to the optimiser."""
        handed_on = {name: params.pop(name) for name in _HANDED_ON if name in params}
        super().set_params(**params)
        if handed_on:
            self.optimiser = clone(self.optimiser).set_params(**handed_on)
            if hasattr(self, "optimiser_"):
                self.optimiser_.set_params(**handed_on)
        return self

    def get_metadata_routing(self) -> object:
        """What the optimiser asks for."""
        return self.optimiser.get_metadata_routing()

    @property
    def previous_weights(self) -> object:
        """The optimiser's."""
        return self.optimiser.previous_weights

    @property
    def portfolio_params(self) -> object:
        """The optimiser's."""
        return self.optimiser.portfolio_params

    @property
    def needs_previous_weights(self) -> bool:
        """Whether the optimiser does, as it does for transaction costs."""
        return self.optimiser.needs_previous_weights

    def _slot(self) -> str:
        """The optimiser's parameter that takes the clusters."""
        check_type("optimiser", self.optimiser, BaseOptimization)
        name, params = type(self.optimiser).__name__, self.optimiser.get_params(deep=False)
        slots = [slot for slot in _SLOTS if slot in params]
        if not slots:
            raise InputError(f"{name} takes no clusters. Use HRP, HERC, NCO or Schur.")
        if taken := [slot for slot in slots if params[slot] is not None]:
            raise InputError(f"The history takes the place of {name}'s {taken[0]}. Leave it out.")
        return slots[0]

    def _clusters(self, X: Table, late: list[datetime], earlier: Panel | None) -> Clusters:
        """The clusters for `X`, which follows the `earlier` rows of an online run, if any.

        `late` has the dates of those earlier rows that lie past the last window.
        """
        check_type("history", self.history, Tracking)
        rows = check_data(X, oldest_first=True, min_rows=1).panel
        tracked = set(self.history.assets)
        if unknown := [asset for asset in rows.assets if asset not in tracked]:
            raise InputError(
                f"The history has no asset {listing(unknown, most=5)}. Track the same columns "
                "that the optimiser gets."
            )
        recent = _continued(earlier, rows, self.history.window)
        self.window_, self._late = _latest_window(self.history, rows, late)
        self._recent, result = recent, self.history.at(self.window_)
        return rearranged(result, _stand_ins(result, rows), rows.assets)

    def _finish(self, fitted: BaseOptimization) -> Self:
        for name in ("weights_", "n_features_in_", "feature_names_in_"):
            if hasattr(fitted, name):
                setattr(self, name, getattr(fitted, name))
        return self


def _continued(earlier: Panel | None, rows: Panel, window: int) -> Panel:
    """The last window of rows, once the new ones have passed the checks that a tracker makes."""
    n_new = rows.n_observations
    if earlier is not None and earlier.assets == rows.assets:
        dates = (
            None if earlier.dates is None or rows.dates is None else [*earlier.dates, *rows.dates]
        )
        values = np.vstack([earlier.values, rows.values])
        rows = attrs.evolve(rows, values=values, dates=dates)
        check_continuation(rows, earlier.n_observations, window, allow_gap=False)
    # A tracker can undo a change of unit, but the optimiser takes it for a change in risk.
    if change := in_one_unit(rows)[1]:
        if change.columns.size == rows.n_assets and change.n_rows >= FEW_ROWS:
            raise InputError(f"{change.describe(rows)} Fit a new model on rows in one unit.")
        if not change.is_like(in_one_unit(rows.take_rows(slice(-n_new)))[1]):
            warn(f"{change.describe(rows)} The optimiser takes the rows as they are.")
    recent = rows.take_rows(slice(-window, None))
    return attrs.evolve(recent, values=recent.values.copy())


def _latest_window(
    history: Tracking, rows: Panel, late: list[datetime]
) -> tuple[int, list[datetime]]:
    """The last window with no row after `rows`, and the dates so far that no window holds."""
    if (
        history.dates
        and rows.dates is not None
        and are_dates(history.dates)
        and are_dates(rows.dates)
    ):
        ends, times = as_times(history.dates), as_times(rows.dates)
        if (ends[0].tzinfo is None) != (times[0].tzinfo is None):
            raise InputError("Give both the returns and the history a time zone, or neither.")
        late = [time for time in (*late, *times) if time > ends[-1]]
        if len(late) >= history.step:
            raise InputError(
                f"The returns run to {date_text(rows.dates[-1])}, but the history's last window "
                f"ends at {date_text(history.dates[-1])}. Track the later rows too."
            )
        n_windows = bisect_right(ends, times[-1])
    else:
        n_windows = int(np.count_nonzero(history.ends <= _rows_seen(history, rows)))
    if n_windows == 0:
        raise InputError(
            f"The training rows end before the history's first window of {history.window} rows. "
            "Train on at least as many, or track with a shorter window."
        )
    return n_windows - 1, late


def _rows_seen(history: Tracking, rows: Panel) -> int:
    """How many of the history's rows have passed when the last of `rows` first occurs."""
    if (archive := history.archive) is not None:
        position = {asset: column for column, asset in enumerate(history.assets)}
        held = np.nan_to_num(archive.returns.values[:, [position[name] for name in rows.assets]])
        last = np.nan_to_num(rows.values[-_ROWS_TO_MATCH:])
        for end in np.flatnonzero(np.isclose(held, last[-1], atol=0).all(axis=1)) + 1:
            if end >= len(last) and np.allclose(held[end - len(last) : end], last, atol=0):
                return archive.first_row + int(end)
    raise InputError(
        "Without dates, the training rows are found in the history by their values, and these are "
        "not there. Give dates to both, or track the same returns that the optimiser gets."
    )


def _stand_ins(result: Clusters, rows: Panel) -> Ints:
    """Each column's position in the result; for one that is absent, that of its nearest asset."""
    position = {asset: column for column, asset in enumerate(result.assets)}
    sources = np.array([position.get(asset, -1) for asset in rows.assets])
    absent, present = np.flatnonzero(sources < 0), np.flatnonzero(sources >= 0)
    if present.size == 0:
        raise InputError("None of the optimiser's assets has a cluster yet. Start it later.")
    if absent.size:
        values = np.nan_to_num(rows.values)
        known = values[:, present] / (np.linalg.norm(values[:, present], axis=0) + 1e-300)
        sources[absent] = sources[present[(values[:, absent].T @ known).argmax(axis=1)]]
    return sources
