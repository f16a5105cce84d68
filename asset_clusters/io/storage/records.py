"""What the manifest holds for each kind of object, as docs/saving.md lists it."""

from collections.abc import Hashable, Sequence
from typing import TypeAlias, cast

import numpy as np

from asset_clusters.algorithms.dbht import DBHTDendrogram
from asset_clusters.analysis.tracking.state import TrackerState
from asset_clusters.analysis.tracking.tracker import Tracker, Tracking
from asset_clusters.core.component import Component
from asset_clusters.core.factory import held_weights
from asset_clusters.data.panel import Panel
from asset_clusters.dependence.deferred import DeferredCorrelation
from asset_clusters.estimators.clusters import Clusters
from asset_clusters.estimators.onc import OncResult
from asset_clusters.estimators.pipeline import AbstractClustersEstimator
from asset_clusters.io.storage.archive import Record
from asset_clusters.io.storage.names import decode_names, encode_names
from asset_clusters.tree.dendrogram import Dendrogram
from asset_clusters.tree.ordering import BranchOrder
from asset_clusters.tree.partitions import FlatClustering, as_labels

Saved: TypeAlias = Clusters | Dendrogram | OncResult | Tracking | Tracker

KINDS: dict[str, type[Saved]] = {
    "clusters": Clusters,
    "dendrogram": Dendrogram,
    "onc": OncResult,
    "tracking": Tracking,
    "tracker": Tracker,
}

_Table: TypeAlias = dict[str, object]


def estimator_of(obj: Saved) -> Component | None:
    """The estimator behind an object, if it has one."""
    if isinstance(obj, Tracker):
        return obj.result.estimator
    return obj.estimator if isinstance(obj, Clusters | Tracking) else None


def to_record(obj: Saved) -> _Table:
    """An object, but for its estimator, as JSON values and arrays."""
    match obj:
        case Clusters():
            return _write_clusters(obj)
        case Dendrogram():
            return _write_tree(obj)
        case OncResult():
            return _write_onc(obj)
        case Tracking():
            return _write_tracking(obj)
        case Tracker():
            return _write_tracker(obj.state)


def from_record(kind: type[Saved], record: Record, estimator: Component | None) -> Saved:
    """The object that `to_record` was given."""
    if kind is Clusters:
        return _read_clusters(record, estimator)
    if kind is Dendrogram:
        return _read_tree(record)
    if kind is OncResult:
        return _read_onc(record)
    if not isinstance(estimator, AbstractClustersEstimator | None):
        raise TypeError("its estimator is not a clusters estimator")
    tracking = _read_tracking(record, estimator)
    return tracking if kind is Tracking else _read_tracker(record, tracking)


def _write_clusters(result: Clusters) -> _Table:
    res, n_observations = result.res, result.n_observations
    return {
        "k": int(result.k),
        "n_observations": None if n_observations is None else float(n_observations),
        "filled_pairs": int(result.filled_pairs),
        "S": result.S,
        "D": result.D,
        "P": result.P,
        "correlation": result.correlation,
        "levels": np.array(result.levels, np.int64),
        "notes": list(result.notes),
        "asset_observations": result.asset_observations,
        "counts": np.array([*result.scores], np.int64),
        "scores": np.array([*result.scores.values()], np.float64),
        "tree": _write_tree(res) if isinstance(res, Dendrogram) else None,
        "flat": _write_flat(res) if isinstance(res, FlatClustering) else None,
        "assets": encode_names(result.assets),
    }


def _read_clusters(record: Record, estimator: Component | None) -> Clusters:
    counts, scores = record.ints("counts", 1).tolist(), record.floats("scores", 1).tolist()
    is_tree, is_counted = record.has("tree"), record.has("n_observations")
    # Format 1 has none of the next four entries.
    counted, pearson = record.has_optional("asset_observations"), None
    if record.has_optional("correlation"):
        pearson = DeferredCorrelation(record.floats("correlation", 2))
        if pearson.matrix.shape != record.floats("S", 2).shape:
            raise ValueError("its matrices differ in size")
    levels = record.ints("levels", 1).tolist() if record.has_optional("levels") else []
    notes = record.get("notes", list) if record.has_optional("notes") else []
    return Clusters(
        res=_read_tree(record.part("tree")) if is_tree else _read_flat(record.part("flat")),
        S=record.floats("S", 2),
        D=record.floats("D", 2),
        P=record.floats("P", 2) if record.has("P") else None,
        k=record.get("k", int),
        assets=decode_names(record.get("assets", list)),
        scores=dict(zip(counts, scores, strict=True)),
        n_observations=record.get("n_observations", float) if is_counted else None,
        filled_pairs=record.get("filled_pairs", int),
        asset_observations=record.ints("asset_observations", 1) if counted else None,
        notes=tuple(map(str, notes)),
        levels=tuple(levels),
        pearson=pearson,
        estimator=estimator,
    )


def _write_flat(flat: FlatClustering) -> _Table:
    return {"assignments": flat.assignments, "costs": flat.costs}


def _read_flat(record: Record) -> FlatClustering:
    costs = record.floats("costs", 1) if record.has("costs") else None
    return FlatClustering(assignments=record.ints("assignments", 1), costs=costs)


def _write_tree(tree: Dendrogram) -> _Table:
    # The recipe for the order is saved, so that saving never waits for the order itself.
    branchorder, distance = tree.ordering or (None, None)
    dbht = None
    if isinstance(tree, DBHTDendrogram):
        dbht = {"groups": tree.groups, "edges": tree.edges, "similarity": tree.similarity}
    return {"merges": tree.merges, "branchorder": branchorder, "distance": distance, "dbht": dbht}


def _read_tree(record: Record) -> Dendrogram:
    tree = Dendrogram(record.floats("merges", 2))
    if record.has("dbht"):
        dbht = record.part("dbht")
        tree = DBHTDendrogram(
            tree.merges,
            groups=dbht.ints("groups", 1),
            edges=dbht.ints("edges", 2),
            similarity=dbht.floats("similarity", 2),
        )
    if not record.has("branchorder"):
        return tree
    distance = record.floats("distance", 2)
    if not np.isfinite([distance.min(), distance.max()]).all():
        raise ValueError("a distance is not finite")
    return tree.ordered(distance, cast(BranchOrder, record.get("branchorder", str)))


def _write_onc(result: OncResult) -> _Table:
    return {
        "labels": result.labels,
        "silhouette_scores": result.silhouette_scores,
        "ordered_correlation": result.ordered_correlation,
        "assets": encode_names(result.assets),
    }


def _read_onc(record: Record) -> OncResult:
    labels = as_labels(record.ints("labels", 1))
    correlation = record.floats("ordered_correlation", 2)
    scores, assets = record.floats("silhouette_scores", 1), decode_names(record.get("assets", list))
    if {*correlation.shape, scores.size, len(assets)} != {labels.size}:
        raise ValueError("its parts differ in size")
    return OncResult(
        clusters={c: np.flatnonzero(labels == c).tolist() for c in range(labels.max() + 1)},
        silhouette_scores=scores,
        ordered_correlation=correlation,
        assets=assets,
    )


def _write_tracking(result: Tracking) -> _Table:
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


def _read_tracking(record: Record, estimator: AbstractClustersEstimator | None) -> Tracking:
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


def _write_tracker(state: TrackerState) -> _Table:
    return _write_tracking(state.result) | {
        "n_rows": state.n_rows,
        "proposed": state.proposed,
        "streaks": state.streaks,
        "rows": state.rows.values,
        "resolution": state.rows.epsilon,
        "is_features": state.rows.is_features or None,
        "row_dates": _write_dates(state.rows.dates),
    }


def _read_tracker(record: Record, result: Tracking) -> Tracker:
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
