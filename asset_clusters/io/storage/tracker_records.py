"""What the manifest holds for a `Tracking` and a `Tracker`, as docs/saving.md lists it."""

from collections.abc import Hashable, Sequence
from typing import TypeAlias, cast

import numpy as np

from asset_clusters.analysis.tracking.events import ABSENT
from asset_clusters.analysis.tracking.result import INERTIA, Archive
from asset_clusters.analysis.tracking.state import TrackerState
from asset_clusters.analysis.tracking.tracker import Tracker, Tracking
from asset_clusters.core.factory import held_weights
from asset_clusters.core.weights import ObsWeights, WeightKind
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
        "inertia": float(result.inertia),
    } | ({} if result.archive is None else _write_archive(result.archive))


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
        inertia=record.get("inertia", float) if record.has_optional("inertia") else INERTIA,
        archive=_read_archive(record, assets, estimator) if record.has_optional("rows") else None,
    )


def write_tracker(state: TrackerState) -> _Table:
    """A history, and what it takes to carry it on."""
    return write_tracking(state.result) | {
        "delisted": encode_names(name for name in state.result.assets if name in state.delisted),
        "former_names": encode_names(state.former_names.items()),
        "reads_percent": state.reads_percent,
    }


def read_tracker(record: Record, result: Tracking) -> Tracker:
    """The tracker whose history is `result`."""
    delisted, former = (
        decode_names(record.get(key, list) if record.has_optional(key) else ())
        for key in ("delisted", "former_names")
    )
    names = dict(cast("tuple[tuple[Hashable, Hashable], ...]", former))
    percent = record.get("reads_percent", bool) if record.has_optional("reads_percent") else None
    return Tracker.from_state(
        TrackerState(
            result=result, delisted=frozenset(delisted), former_names=names, reads_percent=percent
        )
    )


def _write_archive(archive: Archive) -> _Table:
    weights = archive.window_weights or archive.row_weights
    return {
        "n_rows": archive.n_rows,
        "rows": archive.returns.values,
        "resolution": archive.returns.epsilon,
        "is_features": archive.returns.is_features or None,
        "row_dates": _write_dates(archive.returns.dates),
        "places": archive.places,
        "heights": archive.heights,
        "weights": None if weights is None else np.array(weights.values),
        "weight_kind": None if weights is None else weights.kind,
    }


def _read_archive(
    record: Record, assets: tuple[Hashable, ...], estimator: AbstractClustersEstimator | None
) -> Archive:
    rows = Panel(
        values=record.floats("rows", 2),
        assets=assets,
        dates=_read_dates(record, "row_dates"),
        epsilon=record.get("resolution", float),
        is_features=record.has_optional("is_features"),
    )
    weights = _read_weights(record, estimator)
    is_per_window = weights is not None and len(weights) == record.get("window", int)
    # Format 1 has no trees, and only the last two windows of rows.
    has_trees, shape = record.has_optional("places"), record.ints("labels", 2).shape
    return Archive(
        returns=rows,
        first_row=record.get("n_rows", int) - rows.n_observations,
        places=record.ints("places", 2) if has_trees else np.full(shape, ABSENT),
        heights=record.floats("heights", 2) if has_trees else np.zeros(shape),
        window_weights=weights if is_per_window else None,
        row_weights=None if is_per_window else weights,
    )


def _read_weights(record: Record, estimator: AbstractClustersEstimator | None) -> ObsWeights | None:
    """The weights that were saved, or else those of the estimator, where format 1 keeps them."""
    if record.has_optional("weights"):
        kind = cast(WeightKind, record.get("weight_kind", str))
        return ObsWeights(record.floats("weights", 1), kind)
    # If its parts hold different weights, the estimator is fitted with those as it is.
    held = set(held_weights(estimator))
    return held.pop() if len(held) == 1 else None


def _write_dates(dates: Sequence[Hashable] | None) -> list[object] | None:
    return None if dates is None else encode_names(dates)


def _read_dates(record: Record, key: str) -> tuple[Hashable, ...] | None:
    return decode_names(record.get(key, list)) if record.has(key) else None
