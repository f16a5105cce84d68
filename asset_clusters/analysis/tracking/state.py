"""All that a tracker knows, and the one step that takes it through further windows."""

from collections.abc import Hashable, Mapping
from functools import cache, partial, reduce

import attrs
import numpy as np

from asset_clusters.analysis.tracking.baseline import Baselines
from asset_clusters.analysis.tracking.events import ABSENT
from asset_clusters.analysis.tracking.evidence import WindowEvidence
from asset_clusters.analysis.tracking.ids import inherit_ids, remember
from asset_clusters.analysis.tracking.judge import Judge
from asset_clusters.analysis.tracking.result import Archive, Tracking
from asset_clusters.analysis.tracking.rules import is_same_partition, revise
from asset_clusters.analysis.tracking.steady_tree import fresh_tree, revise_tree
from asset_clusters.analysis.tracking.units import UnitChange
from asset_clusters.analysis.tracking.windows import fit_windows
from asset_clusters.core.arrays import Ints
from asset_clusters.core.errors import InputError, warn
from asset_clusters.core.weights import ObsWeights
from asset_clusters.data.gate import Observations
from asset_clusters.data.panel import Panel
from asset_clusters.estimators.pipeline import AbstractClustersEstimator
from asset_clusters.estimators.recommended import estimator_or_default
from asset_clusters.runtime.memory import require_memory
from asset_clusters.runtime.parallel import check_n_jobs
from asset_clusters.runtime.progress import check_progress, with_progress
from asset_clusters.tree.leaves import Leaves


@attrs.frozen(kw_only=True, eq=False)
class TrackerState:
    """Enough to carry on: the history, the `delisted` assets, and what each former name became.

    `reads_percent` is whether the command found its files to be in percent, if it has read any.
    """

    result: Tracking
    delisted: frozenset[Hashable] = frozenset()
    former_names: Mapping[Hashable, Hashable] = attrs.Factory(dict)
    reads_percent: bool | None = None

    def __attrs_post_init__(self) -> None:
        if not {*self.delisted, *self.former_names.values()} <= {*self.rows.assets}:
            raise InputError("A delisted or renamed asset is not among the tracker's assets.")

    @property
    def archive(self) -> Archive:
        """The returns and the trees so far."""
        if self.result.archive is None:
            raise InputError("A tracker needs the returns of its history, which were not kept.")
        return self.result.archive

    @property
    def rows(self) -> Panel:
        """The returns that are held."""
        return self.archive.returns

    @property
    def n_rows(self) -> int:
        """The number of rows seen."""
        return self.archive.n_rows

    @property
    def window_weights(self) -> ObsWeights | None:
        """The weights that serve every window, oldest row first."""
        return self.archive.window_weights


def empty_state(
    window: int,
    step: int,
    estimator: AbstractClustersEstimator,
    window_weights: ObsWeights | None,
    inertia: float,
) -> TrackerState:
    """The state before any rows."""
    none = np.empty((0, 0))
    archive = Archive(
        returns=Panel(values=none, assets=()),
        first_row=0,
        places=none.astype(np.int64),
        heights=none,
        window_weights=window_weights,
    )
    result = Tracking(
        labels=archive.places,
        assets=(),
        window=window,
        step=step,
        dates=None,
        set_aside=(),
        estimator=estimator,
        inertia=inertia,
        archive=archive,
    )
    return TrackerState(result=result)


def advance(
    state: TrackerState, data: Observations, n_jobs: int | None, progress: bool | None
) -> TrackerState:
    """The state after every window that `data` completes.

    `data` starts with the rows and the assets of `state.rows`.
    """
    check_n_jobs(n_jobs)
    check_progress(progress)
    past, assets = state.result, data.panel.assets
    archive = attrs.evolve(state.archive, returns=data.panel, row_weights=data.weights)
    ends = range(past.window + past.step * len(past.labels), archive.n_rows + 1, past.step)

    require_memory(24 * (len(past.labels) + len(ends)) * len(assets), "Keeping every window")
    growth = ((0, len(ends)), (0, len(assets) - len(past.assets)))
    labels = np.pad(past.labels, growth, constant_values=ABSENT)
    places = np.pad(archive.places, growth, constant_values=ABSENT)
    archive = attrs.evolve(archive, places=places, heights=np.pad(archive.heights, growth))
    unseen: dict[Hashable, str] = dict.fromkeys(assets[len(past.assets) :], "has no observations")
    set_aside = [{**reasons, **unseen} if unseen else reasons for reasons in past.set_aside]
    next_id = int(labels.max(initial=ABSENT)) + 1
    held = reduce(remember, labels[: len(past.labels) if ends else 0], np.full(len(assets), ABSENT))

    windows = archive.windows(estimator_or_default(past.estimator), past.window)
    delisted = tuple(column for column, asset in enumerate(assets) if asset in state.delisted)
    baselines = Baselines(windows, past.step, labels)
    fits = fit_windows(windows._replace(delisted=delisted), ends, n_jobs)
    unit_change: UnitChange | None = None
    shown = with_progress(fits, total=len(ends), label="Windows", progress=progress)
    for now, (columns, proposal, reasons, change) in enumerate(shown, start=len(past.labels)):
        start = now * past.step
        if change and not unit_change and windows.is_news(change, start + past.window, past.step):
            unit_change = change._replace(row=start - archive.first_row + change.row)
        set_aside.append({assets[column]: reason for column, reason in reasons.items()})
        if proposal is not None:
            evidence = proposal.evidence()
            earlier = cache(partial(baselines.evidence, now, columns, proposal))
            judge = Judge(evidence, earlier, past.inertia)
            ids = _ids(proposal.labels, judge, held[columns], labels[now - 1], next_id)
            labels[now, columns], next_id = ids, max(next_id, int(ids.max()) + 1)
            _carry_tree(archive, labels, now, evidence)
            baselines.keep(now, proposal)
        held = remember(held, labels[now])

    if unit_change:
        warn(
            f"{unit_change.describe(data.panel)} The clusters allow for it, but check the "
            "source of the rows."
        )
    dates = None
    if (days := data.panel.dates) is not None:
        dates = (*(past.dates or ()), *(days[end - archive.first_row - 1] for end in ends))
    result = attrs.evolve(
        past, labels=labels, assets=assets, dates=dates, set_aside=tuple(set_aside), archive=archive
    )
    return attrs.evolve(state, result=result)


def _ids(proposed: Ints, judge: Judge, held: Ints, last: Ints, next_id: int) -> Ints:
    """The ids of the usable assets, given those that they `held` and the `last` window's."""
    if (held == ABSENT).all():
        return proposed + next_id
    if (held != ABSENT).all() and is_same_partition(proposed, held):
        return held
    # The members of a cluster that was wholly absent enter anew, and may then take back its id.
    previous = np.where(np.isin(held, last), held, ABSENT)
    return inherit_ids(revise(previous, proposed, judge), held, judge.now, next_id)


def _carry_tree(archive: Archive, labels: Ints, now: int, evidence: WindowEvidence) -> None:
    """Fill in the tree of window `now`, from that of the window before."""
    places, heights = archive.places, archive.heights
    has_tree = now > 0 and (places[now - 1] != ABSENT).any()
    if has_tree and np.array_equal(labels[now], labels[now - 1]):
        places[now], heights[now] = places[now - 1], heights[now - 1]
        return
    is_present = labels[now] != ABSENT
    columns = np.flatnonzero(is_present)
    if has_tree:
        order = np.argsort(places[now - 1])[np.count_nonzero(places[now - 1] == ABSENT) :]
        kept = Leaves(order, heights[now - 1, order]).keep(is_present)
        tree = kept._replace(order=np.searchsorted(columns, kept.order))
        tree = revise_tree(tree, labels[now - 1, columns], labels[now, columns], evidence)
    else:
        tree = fresh_tree(labels[now, columns], evidence)
    leaves = columns[tree.order]
    places[now, leaves], heights[now, leaves] = np.arange(columns.size), tree.heights
