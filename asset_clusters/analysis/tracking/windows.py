"""The fit of one window, which knows nothing of the others and so can run anywhere."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from asset_clusters.algorithms.hierarchical import HClustAlgorithm
from asset_clusters.analysis.inputs import fit, usable_columns
from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.errors import InputError
from asset_clusters.core.weights import ObsWeights
from asset_clusters.data.gate import Observations
from asset_clusters.data.screening import MIN_OBSERVATIONS, min_overlap, unusable_assets
from asset_clusters.dependence.measures.robust import RobustCovariance
from asset_clusters.estimators.pipeline import (
    AbstractClustersEstimator,
    ClustersEstimator,
)
from asset_clusters.runtime.parallel import parallel_map

# A batch of fits keeps one N x N matrix each, so its size is capped in bytes and in number.
_BATCH_BYTES = 2**28
_MAX_BATCH = 64
_FEW_CELLS = 50_000  # A window with fewer cells is fitted too quickly to gain from threads.
_CLEARLY_OPPOSED = -0.35  # A correlation that noise seldom reaches.


class Correlations(NamedTuple):
    """A matrix from `n_observations` effective rows, of which each asset has a share `coverage`."""

    matrix: Floats
    n_observations: float
    coverage: Floats


class Proposal(NamedTuple):
    """The estimator's `labels` for a window's usable assets, and the means to test them.

    If the estimator `ignores_sign`, so that opposites belong together, so do the `correlations`.
    """

    labels: Ints
    correlations: Correlations
    ignores_sign: bool


class WindowFit(NamedTuple):
    """The usable `columns`, their `proposal` if there are any, and why the others are not."""

    columns: Ints
    proposal: Proposal | None
    reasons: dict[int, str]


class Windows(NamedTuple):
    """Returns to cut windows of `length` from; `offset` earlier rows are no longer held.

    Either each row of `data` has a weight, or `window_weights` serve every window, or neither.
    """

    estimator: AbstractClustersEstimator
    data: Observations
    window_weights: ObsWeights | None
    length: int
    offset: int


def fit_windows(windows: Windows, ends: range, n_jobs: int | None) -> Iterator[WindowFit]:
    """Each window's fit in turn. They are made in batches, since each holds an N x N matrix."""
    is_small = windows.length * windows.data.panel.n_assets < _FEW_CELLS
    size = min(max(_BATCH_BYTES // (8 * windows.data.panel.n_assets**2), 1), _MAX_BATCH)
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
            is_light=is_small and _is_robust_tree(windows.estimator),
        )


def _is_robust_tree(estimator: AbstractClustersEstimator) -> bool:
    """Whether, like the default, it is quick and its result's `S` is the robust correlation."""
    return (
        isinstance(estimator, ClustersEstimator)
        and isinstance(estimator.ce, RobustCovariance)
        and isinstance(estimator.alg, HClustAlgorithm)
    )


def _narrow(windows: Windows, rows: slice) -> Windows:
    """Keep some rows, counted from the first ever, and their weights."""
    held = slice(rows.start - windows.offset, rows.stop - windows.offset)
    return windows._replace(data=windows.data.take_rows(held), offset=rows.start)


def _fit_window(windows: Windows, end: int) -> WindowFit:
    try:
        returns, row_weights = _narrow(windows, slice(end - windows.length, end)).data
        data = Observations(returns, row_weights or windows.window_weights)
        reasons = _set_aside(data)
        columns = np.delete(np.arange(returns.n_assets), list(reasons))
        if columns.size == 0:
            return WindowFit(columns, None, reasons)
        return WindowFit(columns, _propose(windows.estimator, data.take_assets(columns)), reasons)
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
    n_rows = min_overlap(returns.n_observations)
    latest = returns.values[-n_rows:]
    is_live = ~np.isnan(latest) if returns.is_features else np.abs(latest) > 0
    for column in np.flatnonzero(~is_live.any(axis=0)).tolist():
        is_stale = np.count_nonzero(latest[:, column] == 0) >= MIN_OBSERVATIONS
        lacks = "has not moved" if is_stale else "has no returns"
        reasons.setdefault(column, f"{lacks} in the last {n_rows} rows")
    return dict(sorted(reasons.items()))


def _propose(estimator: AbstractClustersEstimator, data: Observations) -> Proposal:
    result, returns = fit(estimator, data), data.panel
    correlation, n_observations = result.S, result.n_observations
    if not _is_robust_tree(estimator):  # The tests of evidence know the noise of that measure only.
        estimate = RobustCovariance(w=data.weights).estimate(returns)
        correlation, n_observations = estimate.correlation, estimate.n_observations
    ignores_sign = _ignores_sign(correlation, result.D)
    correlations = Correlations(
        np.abs(correlation) if ignores_sign else correlation,
        n_observations or returns.n_observations,
        returns.summary.n_values / returns.n_observations,
    )
    return Proposal(result.labels, correlations, ignores_sign)


def _ignores_sign(correlation: Floats, distance: Floats) -> bool:
    """Whether the most opposed pair is nearer than the least related one."""
    opposed = correlation.argmin()
    if correlation.flat[opposed] > _CLEARLY_OPPOSED:
        return False
    return bool(distance.flat[opposed] < distance.flat[np.abs(correlation).argmin()])
