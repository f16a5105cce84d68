"""The fit of one window, which knows nothing of the others and so can run anywhere."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from asset_clusters.algorithms.hierarchical import HClustAlgorithm
from asset_clusters.analysis.inputs import fit, usable_columns
from asset_clusters.analysis.tracking.evidence import WindowEvidence
from asset_clusters.analysis.tracking.units import UnitChange, in_one_unit
from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.errors import InputError
from asset_clusters.core.weights import ObsWeights
from asset_clusters.data.gate import Observations
from asset_clusters.data.screening import min_overlap, unusable_assets
from asset_clusters.estimators.clusters import Clusters
from asset_clusters.estimators.pipeline import AbstractClustersEstimator
from asset_clusters.estimators.recommended import recommended
from asset_clusters.grouping.signs import aligning_signs
from asset_clusters.runtime.parallel import parallel_map

# A batch of fits keeps each one's rows and N x N matrix, so it is capped in bytes and in number.
_BATCH_BYTES = 2**28
_MAX_BATCH = 64
_FEW_CELLS = 50_000  # A window with fewer cells is fitted too quickly to gain from threads.


class Proposal(NamedTuple):
    """The estimator's `labels` for a window's usable assets, and the `correlation` it measured.

    Each asset has `rows` independent observations. `signs` turn the hedges round, if the
    estimator puts opposites together. `returns` are the weighted rows, or None for features.
    """

    labels: Ints
    correlation: Floats
    rows: Floats
    signs: Floats | None
    returns: Floats | None

    @classmethod
    def of(cls, result: Clusters, estimator: AbstractClustersEstimator, data: Observations) -> Self:
        """What an estimator's fit of some returns proposes."""
        returns, weights = data
        correlation = result.S if result.has_correlation else result.correlation
        distance = estimator.standard_steps().de
        signs = aligning_signs(correlation) if distance and distance.ignores_sign else None
        # A row on which an asset stands still says nothing about what moves it.
        counts = returns.summary.n_values - (0 if returns.is_features else returns.summary.n_zeros)
        worth = (result.n_observations or returns.n_observations) / returns.n_observations
        values = None if returns.is_features else returns.values
        if values is not None and weights is not None:
            values = values * np.sqrt(weights.shares)[:, None]
        return cls(result.labels, correlation, counts * worth, signs, values)

    def evidence(self) -> WindowEvidence:
        """The means to test the proposal."""
        correlation = self.correlation
        if self.signs is not None:
            correlation = correlation * self.signs * self.signs[:, None]
        return WindowEvidence(correlation, self.rows, self.returns)


class WindowFit(NamedTuple):
    """The usable `columns`, their `proposal` if there are any, and why the others are not."""

    columns: Ints
    proposal: Proposal | None
    reasons: dict[int, str]
    unit_change: UnitChange | None


class Windows(NamedTuple):
    """Returns to cut windows of `length` from; `offset` earlier rows are no longer held.

    Either each row of `data` has a weight, or `window_weights` serve every window, or neither. The
    `delisted` columns are left out.
    """

    estimator: AbstractClustersEstimator
    data: Observations
    window_weights: ObsWeights | None
    length: int
    offset: int
    delisted: tuple[int, ...] = ()

    def ending_at(self, end: int) -> Observations:
        """The rows of one window, with their weights, and with each asset in one unit."""
        return _cut(self, end)[0]

    def is_news(self, change: UnitChange, end: int, step: int) -> bool:
        """Whether a window's change of unit is recent, and did not show in the window before."""
        if end - step - self.length < self.offset:
            return True
        is_recent = 2 * change.row >= self.length - step
        shifted = change._replace(row=change.row + step)
        return is_recent and not shifted.is_like(_cut(self, end - step)[1])


def fit_windows(windows: Windows, ends: range, n_jobs: int | None) -> Iterator[WindowFit]:
    """Each window's fit in turn. They are made in batches, since each holds an N x N matrix."""
    is_small = windows.length * windows.data.panel.n_assets < _FEW_CELLS
    steps = windows.estimator.standard_steps()
    is_quick = steps.ce == recommended().ce and isinstance(steps.alg, HClustAlgorithm)
    n_assets = windows.data.panel.n_assets
    size = min(max(_BATCH_BYTES // (8 * n_assets * (n_assets + windows.length)), 1), _MAX_BATCH)
    for first in range(0, len(ends), size):
        batch = ends[first : first + size]
        rows = slice(batch[0] - windows.length, batch[-1])
        yield from parallel_map(
            _fit_window,
            _narrow(windows, rows),
            batch,
            label="",
            n_jobs=n_jobs,
            progress=False,
            is_light=is_small and is_quick,
        )


def _narrow(windows: Windows, rows: slice) -> Windows:
    """Keep some rows, counted from the first ever, and their weights."""
    held = slice(rows.start - windows.offset, rows.stop - windows.offset)
    return windows._replace(data=windows.data.take_rows(held), offset=rows.start)


def _cut(windows: Windows, end: int) -> tuple[Observations, UnitChange | None]:
    given, row_weights = _narrow(windows, slice(end - windows.length, end)).data
    returns, change = in_one_unit(given)
    return Observations(returns, row_weights or windows.window_weights), change


def _fit_window(windows: Windows, end: int) -> WindowFit:
    try:
        data, change = _cut(windows, end)
        reasons = _set_aside(data) | dict.fromkeys(windows.delisted, "was delisted")
        reasons = dict(sorted(reasons.items()))
        columns = np.delete(np.arange(data.panel.n_assets), list(reasons))
        proposal = propose(windows.estimator, data.take_assets(columns)) if columns.size else None
        return WindowFit(columns, proposal, reasons, change)
    except InputError as error:
        where = f"In the window of rows {end - windows.length} to {end - 1}"
        raise type(error)(f"{where}: {error}") from error


def _set_aside(data: Observations) -> dict[int, str]:
    """Why each asset that this window cannot use cannot be used, by position."""
    returns = data.panel
    reasons = unusable_assets(returns)
    if data.weights is not None:
        unusable = np.delete(np.arange(returns.n_assets), usable_columns(data))
        for column in unusable.tolist():
            reasons.setdefault(column, "is too short or constant on the rows that have weight")
    # Zeros are returns: they may be those of a strategy that is flat for a while.
    n_rows = min_overlap(returns.n_observations)
    if returns.has_gaps:
        for column in np.flatnonzero(np.isnan(returns.values[-n_rows:]).all(axis=0)).tolist():
            reasons.setdefault(column, f"has no returns in the last {n_rows} rows")
    return reasons


def propose(estimator: AbstractClustersEstimator, data: Observations) -> Proposal:
    """Fit the estimator to one window's usable assets."""
    return Proposal.of(fit(estimator, data), estimator, data)
