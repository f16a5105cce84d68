"""All that a tracker knows, and the one step that takes it through further windows."""

from collections.abc import Hashable

import attrs
import numpy as np

from asset_clusters.analysis.tracking_events import ABSENT
from asset_clusters.analysis.tracking_result import Tracking
from asset_clusters.analysis.tracking_rules import memory, revise
from asset_clusters.analysis.tracking_windows import Windows, fit_windows
from asset_clusters.core.arrays import Ints
from asset_clusters.core.errors import InputError
from asset_clusters.core.panel import Panel
from asset_clusters.core.progress import with_progress
from asset_clusters.core.weights import ObsWeights
from asset_clusters.estimators.pipeline import AbstractClustersEstimator


@attrs.frozen(kw_only=True, eq=False)
class TrackerState:
    """Enough to carry on: `rows` holds the latest of the `n_rows` rows seen, a window at most.

    `fits` is (n_fits, n_assets): the estimator's own labels in the latest windows. `weights` are
    those that came with `rows`, if any.
    """

    result: Tracking
    fits: Ints
    rows: Panel
    n_rows: int
    weights: ObsWeights | None = None

    def __attrs_post_init__(self) -> None:
        result, n_assets = self.result, len(self.result.assets)
        n_windows = len(range(result.window, self.n_rows + 1, result.step))
        n_held = min(self.n_rows, result.window)
        if (
            len(result.labels) != n_windows
            or self.fits.shape != (min(n_windows, memory(result.window, result.step)), n_assets)
            or not ((self.fits >= ABSENT) & (self.fits < n_assets)).all()
            or self.rows.values.shape != (n_held, n_assets)
            or any(
                len(part) != n_held for part in (self.rows.dates, self.weights) if part is not None
            )
        ):
            raise InputError(f"The parts of a tracker do not fit its {self.n_rows} rows.")


def empty_state(window: int, step: int, estimator: AbstractClustersEstimator) -> TrackerState:
    """The state before any rows."""
    none = np.empty((0, 0), np.int64)
    result = Tracking(
        labels=none, assets=(), window=window, step=step, dates=None, set_aside=(),
        estimator=estimator,
    )  # fmt: skip
    return TrackerState(
        result=result, fits=none, rows=Panel(values=np.empty((0, 0)), assets=()), n_rows=0
    )


def advance(
    state: TrackerState,
    returns: Panel,
    estimator: AbstractClustersEstimator,
    n_jobs: int | None,
    progress: bool | None,
) -> TrackerState:
    """The state after every window that `returns` completes.

    `returns` starts with the rows and the assets of `state.rows`.
    """
    past, assets = state.result, returns.assets
    window, step = past.window, past.step
    offset = state.n_rows - state.rows.n_observations
    n_rows = offset + returns.n_observations
    ends = range(window + step * len(past.labels), n_rows + 1, step)

    labels = _enlarged(past.labels, len(ends), len(assets))
    fits = _enlarged(state.fits, len(ends), len(assets))
    unseen: dict[Hashable, str] = dict.fromkeys(assets[len(past.assets) :], "has no observations")
    set_aside = [{**reasons, **unseen} if unseen else reasons for reasons in past.set_aside]
    next_id, n_fits = int(labels.max(initial=ABSENT)) + 1, memory(window, step)

    found = fit_windows(Windows(estimator, returns, window, offset), ends, n_jobs)
    shown = with_progress(found, total=len(ends), label="Windows", progress=progress)
    for index, (columns, proposal, reasons) in enumerate(shown):
        set_aside.append({assets[column]: reason for column, reason in reasons.items()})
        if proposal is not None:
            now, latest = len(past.labels) + index, len(state.fits) + index
            fits[latest, columns] = proposal.labels
            recent = fits[: latest + 1][-n_fits:, columns]
            # In the first window this reads the last row, which is still absent throughout.
            previous = labels[now - 1, columns]
            labels[now, columns] = revise(previous, proposal, recent, step / window, next_id)
            next_id = max(next_id, int(labels[now].max()) + 1)

    dates = None
    if returns.dates is not None:
        dates = (*(past.dates or ()), *(returns.dates[end - offset - 1] for end in ends))
    kept = returns.take_rows(slice(-window, None))
    return TrackerState(
        result=attrs.evolve(
            past, labels=labels, assets=assets, dates=dates, set_aside=tuple(set_aside)
        ),
        fits=fits[-n_fits:].copy(),
        rows=attrs.evolve(kept, values=kept.values.copy()),
        n_rows=n_rows,
    )


def _enlarged(labels: Ints, n_more: int, n_assets: int) -> Ints:
    return np.pad(labels, ((0, n_more), (0, n_assets - labels.shape[1])), constant_values=ABSENT)
