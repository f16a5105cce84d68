"""What the manifest holds for a `Tracking` and a `Tracker`, as docs/saving.md lists it."""

from collections.abc import Hashable, Sequence
from typing import TypeAlias

import numpy as np

from asset_clusters.analysis.tracking.state import TrackerState
from asset_clusters.analysis.tracking.tracker import Tracker, Tracking
from asset_clusters.core.factory import held_weights
from asset_clusters.data.panel import Panel
from asset_clusters.estimators.pipeline import AbstractClustersEstimator
from asset_clusters.io.storage.archive import Record
from asset_clusters.io.storage.names import decode_names, encode_names

_Table: TypeAlias = dict[str, object]


def write_tracking(result: Tracking) -> _Table:
    """A history, but for its estimator, as JSON values and arrays."""
    column_of = {asset: column for column, asset in enumerate(result.assets)}
    reasons: dict[str, int] = {}
    codes = np.full(result.labels.shape, -1, np.int64)
    for row, set_aside in zip(codes, result.set_aside, strict=True):
        for asset, reason in set_aside.items():
            row[column_of[asset]] = reasons.setdefault(reason, len(reasons))
    return {
        "window": int(result.window),
        "step": int(result.step),
        "labels": result.labels,
        "set_aside": codes,
        "reasons": [*reasons],
        "assets": encode_names(result.assets),
        "dates": _write_dates(result.dates),
    }


def read_tracking(record: Record, estimator: AbstractClustersEstimator | None) -> Tracking:
    """The history that `write_tracking` was given."""
    assets, reasons = decode_names(record.get("assets", list)), record.get("reasons", list)
    return Tracking(
        labels=record.ints("labels", 2),
        assets=assets,
        window=record.get("window", int),
        step=record.get("step", int),
        dates=_read_dates(record, "dates"),
        set_aside=tuple(
            {assets[column]: str(reasons[row[column]]) for column in np.flatnonzero(row >= 0)}
            for row in record.ints("set_aside", 2)
        ),
        estimator=estimator,
    )


def write_tracker(state: TrackerState) -> _Table:
    """A history, and what it takes to carry it on."""
    return write_tracking(state.result) | {
        "n_rows": state.n_rows,
        "proposed": state.proposed,
        "streaks": state.streaks,
        "rows": state.rows.values,
        "resolution": state.rows.epsilon,
        "is_features": state.rows.is_features or None,
        "row_dates": _write_dates(state.rows.dates),
    }


def read_tracker(record: Record, result: Tracking) -> Tracker:
    """The tracker whose history is `result`."""
    rows = Panel(
        values=record.floats("rows", 2),
        assets=result.assets,
        dates=_read_dates(record, "row_dates"),
        epsilon=record.get("resolution", float),
        is_features=record.has_optional("is_features"),
    )
    # If its parts hold different weights, the estimator is fitted with those as it is.
    weights = set(held_weights(result.estimator))
    return Tracker.from_state(
        TrackerState(
            result=result,
            proposed=record.ints("proposed", 1),
            streaks=record.ints("streaks", 1),
            rows=rows,
            n_rows=record.get("n_rows", int),
            window_weights=weights.pop() if len(weights) == 1 else None,
        )
    )


def _write_dates(dates: Sequence[Hashable] | None) -> list[object] | None:
    return None if dates is None else encode_names(dates)


def _read_dates(record: Record, key: str) -> tuple[Hashable, ...] | None:
    return decode_names(record.get(key, list)) if record.has(key) else None
