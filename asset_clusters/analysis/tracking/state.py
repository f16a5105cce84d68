"""All that a tracker knows, and the one step that takes it through further windows."""

from collections.abc import Hashable

import attrs
import numpy as np

from asset_clusters.analysis.tracking.events import ABSENT
from asset_clusters.analysis.tracking.evidence import Baseline
from asset_clusters.analysis.tracking.result import Tracking
from asset_clusters.analysis.tracking.rules import repeats, revise
from asset_clusters.analysis.tracking.windows import Windows, fit_windows
from asset_clusters.core.arrays import Ints
from asset_clusters.core.errors import InputError
from asset_clusters.core.weights import ObsWeights
from asset_clusters.data.gate import Observations
from asset_clusters.data.panel import Panel
from asset_clusters.estimators.pipeline import AbstractClustersEstimator
from asset_clusters.estimators.recommended import estimator_or_default
from asset_clusters.runtime.memory import require_memory
from asset_clusters.runtime.parallel import check_n_jobs
from asset_clusters.runtime.progress import check_progress, with_progress


@attrs.frozen(kw_only=True, eq=False)
class TrackerState:
    """Enough to carry on: `rows` holds the latest of the `n_rows` rows seen, up to two windows.

    `proposed` holds the estimator's own labels in the last window, and `streaks` how many times
    in a row it has repeated each asset's cluster. `window_weights` serve every window, oldest
    row first.
    """

    result: Tracking
    proposed: Ints
    streaks: Ints
    rows: Panel
    n_rows: int
    window_weights: ObsWeights | None = None

    def __attrs_post_init__(self) -> None:
        window, step, n_assets = self.result.window, self.result.step, len(self.result.assets)
        n_held = min(self.n_rows, 2 * window)
        if not (
            len(self.result.labels) == len(range(window, self.n_rows + 1, step))
            and self.proposed.shape == self.streaks.shape == (n_assets,)
            and ((self.proposed >= ABSENT) & (self.proposed < n_assets)).all()
            and 0 < self.rows.epsilon < 1
            and self.rows.values.shape == (n_held, n_assets)
            and (self.rows.dates is None or len(self.rows.dates) == n_held)
            and (self.rows.dates is None) == (self.result.dates is None)
        ):
            raise InputError(f"The parts of the tracker do not fit its {self.n_rows} rows.")


def empty_state(
    window: int, step: int, estimator: AbstractClustersEstimator, window_weights: ObsWeights | None
) -> TrackerState:
    """The state before any rows."""
    none = np.empty(0, np.int64)
    result = Tracking(
        labels=none.reshape(0, 0),
        assets=(),
        window=window,
        step=step,
        dates=None,
        set_aside=(),
        estimator=estimator,
    )
    rows = Panel(values=np.empty((0, 0)), assets=())
    return TrackerState(
        result=result,
        proposed=none,
        streaks=none,
        rows=rows,
        n_rows=0,
        window_weights=window_weights,
    )


def advance(
    state: TrackerState,
    data: Observations,
    n_jobs: int | None,
    progress: bool | None,
) -> TrackerState:
    """The state after every window that `data` completes.

    `data` starts with the rows and the assets of `state.rows`.
    """
    check_n_jobs(n_jobs)
    check_progress(progress)
    past, returns, assets = state.result, data.panel, data.panel.assets
    window, step, estimator = past.window, past.step, estimator_or_default(past.estimator)
    offset = state.n_rows - state.rows.n_observations
    n_rows = offset + returns.n_observations
    ends = range(window + step * len(past.labels), n_rows + 1, step)

    new_assets = (0, len(assets) - len(past.assets))
    require_memory(8 * (len(past.labels) + len(ends)) * len(assets), "Keeping every window")
    labels = np.pad(past.labels, ((0, len(ends)), new_assets), constant_values=ABSENT)
    proposed = np.pad(state.proposed, new_assets, constant_values=ABSENT)
    streaks = np.pad(state.streaks, new_assets)
    unseen: dict[Hashable, str] = dict.fromkeys(assets[len(past.assets) :], "has no observations")
    set_aside = [{**reasons, **unseen} if unseen else reasons for reasons in past.set_aside]
    next_id = int(labels.max(initial=ABSENT)) + 1

    fits = fit_windows(Windows(estimator, data, state.window_weights, window, offset), ends, n_jobs)
    shown = with_progress(fits, total=len(ends), label="Windows", progress=progress)
    for now, (columns, proposal, reasons) in enumerate(shown, start=len(past.labels)):
        set_aside.append({assets[column]: reason for column, reason in reasons.items()})
        last_proposed, proposed = proposed[columns], np.full(len(assets), ABSENT)
        if proposal is None:
            continue
        proposed[columns] = proposal.labels
        streaks[columns] = (streaks[columns] + 1) * repeats(proposal.labels, last_proposed)
        previous = labels[now - 1, columns] if now else np.full(columns.size, ABSENT)
        start = max(now * step - window, 0) - offset
        baseline = Baseline(returns, slice(start, start + window), columns, proposal)
        windows_unchanged = streaks[columns] * step / window
        labels[now, columns] = revise(previous, proposal, baseline, windows_unchanged, next_id)
        next_id = max(next_id, int(labels[now].max()) + 1)

    dates = None
    if returns.dates is not None:
        dates = (*(past.dates or ()), *(returns.dates[end - offset - 1] for end in ends))
    kept = returns.take_rows(slice(-2 * window, None))
    return TrackerState(
        result=attrs.evolve(
            past, labels=labels, assets=assets, dates=dates, set_aside=tuple(set_aside)
        ),
        proposed=proposed,
        streaks=streaks,
        rows=attrs.evolve(kept, values=kept.values.copy()),
        n_rows=n_rows,
        window_weights=state.window_weights,
    )
