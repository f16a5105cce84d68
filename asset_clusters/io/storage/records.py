"""What the manifest holds for each kind of object, as docs/saving.md lists it."""

from typing import Any, TypeAlias, cast

import numpy as np

from asset_clusters.algorithms.dbht import DBHTDendrogram
from asset_clusters.analysis.tracking.tracker import Tracker, Tracking
from asset_clusters.core.component import Component
from asset_clusters.dependence.deferred import DeferredCorrelation
from asset_clusters.estimators.clusters import Clusters
from asset_clusters.estimators.onc import OncResult
from asset_clusters.estimators.pipeline import AbstractClustersEstimator
from asset_clusters.io.storage.archive import Record
from asset_clusters.io.storage.names import decode_names, encode_names
from asset_clusters.io.storage.outline_records import read_outline, write_outline
from asset_clusters.io.storage.tracker_records import (
    read_tracker,
    read_tracking,
    write_tracker,
    write_tracking,
)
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
            return write_tracking(obj)
        case Tracker():
            return write_tracker(obj.state)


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
    tracking = read_tracking(record, estimator)
    return tracking if kind is Tracking else read_tracker(record, tracking)


def _write_clusters(result: Clusters) -> _Table:
    outline, n_observations = result.outline, result.n_observations
    return {
        "k": int(result.k),
        "n_observations": None if n_observations is None else float(n_observations),
        "filled_pairs": int(result.filled_pairs),
        **(_write_matrices(result) if outline is None else {"outline": write_outline(outline)}),
        "levels": np.array(result.levels, np.int64),
        "notes": list(result.notes),
        "asset_observations": result.asset_observations,
        "counts": np.array([*result.scores], np.int64),
        "scores": np.array([*result.scores.values()], np.float64),
        "assets": encode_names(result.assets),
    }


def _read_clusters(record: Record, estimator: Component | None) -> Clusters:
    counts, scores = record.ints("counts", 1).tolist(), record.floats("scores", 1).tolist()
    is_counted, has_outline = record.has("n_observations"), record.has_optional("outline")
    # Format 1 has no levels, notes or rows by asset.
    is_new = record.get("version", int) > 1
    has_rows = is_new and record.has("asset_observations")
    return Clusters(
        **(
            {"res": read_outline(record.part("outline"))} if has_outline else _read_matrices(record)
        ),
        k=record.get("k", int),
        assets=decode_names(record.get("assets", list)),
        scores=dict(zip(counts, scores, strict=True)),
        n_observations=record.get("n_observations", float) if is_counted else None,
        filled_pairs=record.get("filled_pairs", int),
        asset_observations=record.ints("asset_observations", 1) if has_rows else None,
        notes=tuple(map(str, record.get("notes", list))) if is_new else (),
        levels=tuple(record.ints("levels", 1).tolist()) if is_new else (),
        estimator=estimator,
    )


def _write_matrices(result: Clusters) -> _Table:
    res = result.res
    return {
        "S": result.S,
        "D": result.D,
        "P": result.P,
        "correlation": result.correlation,
        "tree": _write_tree(res) if isinstance(res, Dendrogram) else None,
        "flat": _write_flat(res) if isinstance(res, FlatClustering) else None,
    }


def _read_matrices(record: Record) -> dict[str, Any]:
    is_tree, pearson = record.has("tree"), None
    if record.get("version", int) > 1:
        pearson = DeferredCorrelation(record.floats("correlation", 2))
        if pearson.matrix.shape != record.floats("S", 2).shape:
            raise ValueError("its matrices differ in size")
    return {
        "res": _read_tree(record.part("tree")) if is_tree else _read_flat(record.part("flat")),
        "S": record.floats("S", 2),
        "D": record.floats("D", 2),
        "P": record.floats("P", 2) if record.has("P") else None,
        "pearson": pearson,
    }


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
