"""The fit of one window, which knows nothing of the others and so can run anywhere."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from asset_clusters.algorithms.hierarchical import HClustAlgorithm
from asset_clusters.analysis.inputs import usable_columns
from asset_clusters.core.arrays import Bools, Floats, Ints
from asset_clusters.core.errors import InputError
from asset_clusters.core.factory import held_weights, map_weights
from asset_clusters.core.panel import Panel
from asset_clusters.core.parallel import parallel_map
from asset_clusters.core.screening import MIN_OBSERVATIONS, min_overlap, unusable_assets
from asset_clusters.core.weights import ObsWeights
from asset_clusters.dependence.robust import RobustCovariance
from asset_clusters.estimators.pipeline import (
    AbstractClustersEstimator,
    ClustersEstimator,
    clusterise,
)

_BATCH_BYTES = 2**28
_MAX_BATCH = 64
_CLEARLY_OPPOSED = -0.35


class Proposal(NamedTuple):
    """The estimator's `labels` for a window's usable assets, and the means to test them.

    `coverage` is the share of the `n_observations` effective rows that each asset has. `earlier`
    is the correlation a whole window before, or in the first window. It repeats `correlation` for
    the assets that it could not measure, marked in `is_new`.
    """

    labels: Ints
    correlation: Floats
    n_observations: float
    coverage: Floats
    earlier: Floats
    is_new: Bools


class WindowFit(NamedTuple):
    """The usable `columns`, their `proposal` if there are any, and why the others are not."""

    columns: Ints
    proposal: Proposal | None
    reasons: dict[int, str]


class Windows(NamedTuple):
    """Returns to cut windows of `length` from; `offset` earlier rows are no longer held.

    The estimator's weights are one per row of `returns`, or one per row of a window.
    """

    estimator: AbstractClustersEstimator
    returns: Panel
    length: int
    offset: int


def fit_windows(windows: Windows, ends: range, n_jobs: int | None) -> Iterator[WindowFit]:
    """Each window's fit in turn. They are made in batches, since they hold N x N matrices."""
    size = min(max(_BATCH_BYTES // (16 * windows.returns.n_assets**2), 1), _MAX_BATCH)
    for first in range(0, len(ends), size):
        batch = ends[first : first + size]
        rows = slice(max(batch[0] - 2 * windows.length, 0), batch[-1])
        yield from parallel_map(
            _fit_window, _narrow(windows, rows), batch, label="", n_jobs=n_jobs, progress=False
        )


def _narrow(windows: Windows, rows: slice) -> Windows:
    """Keep some rows, counted from the first ever, and their weights."""
    estimator, returns, length, offset = windows
    held = slice(rows.start - offset, rows.stop - offset)

    def take(weights: ObsWeights | None) -> ObsWeights | None:
        return weights if weights is None or len(weights) == length else weights.take(held)

    if held_weights(estimator):
        estimator = map_weights(estimator, take)
    return Windows(estimator, returns.take_rows(held), length, rows.start)


def _fit_window(windows: Windows, end: int) -> WindowFit:
    try:
        estimator, returns, _, _ = _narrow(windows, slice(end - windows.length, end))
        reasons = _set_aside(estimator, returns)
        columns = np.delete(np.arange(returns.n_assets), list(reasons))
        if columns.size == 0:
            return WindowFit(columns, None, reasons)
        start = max(end - 2 * windows.length, 0) - windows.offset
        earlier = windows.returns.take_rows(slice(start, start + windows.length))
        if reasons:
            returns, earlier = returns.take_assets(columns), earlier.take_assets(columns)
        return WindowFit(columns, _propose(estimator, returns, earlier), reasons)
    except InputError as error:
        where = f"In the window of rows {end - windows.length} to {end - 1}"
        raise type(error)(f"{where}: {error}") from error


def _set_aside(estimator: AbstractClustersEstimator, returns: Panel) -> dict[int, str]:
    """Why each asset that this window cannot use cannot be used, by position."""
    reasons = unusable_assets(returns)
    if held_weights(estimator):
        unusable = np.delete(np.arange(returns.n_assets), usable_columns(estimator, returns))
        for column in unusable.tolist():
            reasons.setdefault(column, "is too short or constant on the rows that have weight")
    n_rows = min_overlap(returns.n_observations)
    latest = returns.values[-n_rows:]
    for column in np.flatnonzero(~(np.abs(latest) > 0).any(axis=0)).tolist():
        is_stale = np.count_nonzero(latest[:, column] == 0) >= MIN_OBSERVATIONS
        lacks = "has not moved" if is_stale else "has no returns"
        reasons.setdefault(column, f"{lacks} in the last {n_rows} rows")
    return dict(sorted(reasons.items()))


def _propose(estimator: AbstractClustersEstimator, returns: Panel, earlier: Panel) -> Proposal:
    result = clusterise(estimator, returns)
    correlation, n_observations = result.S, result.n_observations
    # The tests of evidence know the noise of one measure, which the default has just estimated.
    if not (
        isinstance(estimator, ClustersEstimator)
        and isinstance(estimator.ce, RobustCovariance)
        and isinstance(estimator.alg, HClustAlgorithm)
    ):
        estimate = RobustCovariance(w=next(iter(held_weights(estimator)), None)).estimate(returns)
        correlation, n_observations = estimate.correlation, estimate.n_observations
    before, is_new = _earlier_correlation(earlier, correlation)
    if _ignores_sign(correlation, result.D):
        correlation, before = np.abs(correlation), np.abs(before)
    coverage = returns.summary.n_values / returns.n_observations
    n_observations = n_observations or returns.n_observations
    return Proposal(result.labels, correlation, n_observations, coverage, before, is_new)


def _earlier_correlation(earlier: Panel, present: Floats) -> tuple[Floats, Bools]:
    is_new = np.zeros(earlier.n_assets, np.bool_)
    is_new[list(unusable_assets(earlier))] = True
    if not is_new.any():
        return RobustCovariance().estimate(earlier).correlation, is_new
    correlation, known = present.copy(), np.flatnonzero(~is_new)
    if known.size:
        estimate = RobustCovariance().estimate(earlier.take_assets(known))
        correlation[np.ix_(known, known)] = estimate.correlation
    return correlation, is_new


def _ignores_sign(correlation: Floats, distance: Floats) -> bool:
    """Whether the most opposed pair is nearer than the least related one."""
    opposed = correlation.argmin()
    if correlation.flat[opposed] > _CLEARLY_OPPOSED:
        return False
    return bool(distance.flat[opposed] < distance.flat[np.abs(correlation).argmin()])
