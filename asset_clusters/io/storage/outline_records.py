"""What the manifest holds for the outline of a result past N x N."""

from typing import cast

import numpy as np

from asset_clusters.core.weights import ObsWeights, WeightKind
from asset_clusters.io.storage.archive import Record
from asset_clusters.placement.compact import CompactReturns
from asset_clusters.placement.outline import Outline
from asset_clusters.placement.scores import Scores
from asset_clusters.tree.dendrogram import Dendrogram
from asset_clusters.tree.ordering import BranchOrder

_STATISTICS = ("centre", "unit", "coverage", "rows")


def write_outline(outline: Outline) -> dict[str, object]:
    """An outline as JSON values and arrays."""
    scores = outline.scores
    return {
        "groups": outline.groups,
        "top": outline.top.merges,
        "whole": None if outline.whole is None else outline.whole.merges,
        "branchorder": outline.branchorder,
        "returns": _write_columns(outline.returns),
        "clustered": _write_columns(scores.columns),
        "row_scale": scores.row_scale,
        "clip": float(scores.clip),
        "market": scores.market,
    }


def read_outline(record: Record) -> Outline:
    """The outline that `write_outline` was given."""
    return Outline(
        groups=record.ints("groups", 1),
        top=Dendrogram(record.floats("top", 2)),
        whole=Dendrogram(record.floats("whole", 2)) if record.has("whole") else None,
        branchorder=cast(BranchOrder, record.get("branchorder", str)),
        returns=_read_columns(record.part("returns")),
        scores=Scores(
            columns=_read_columns(record.part("clustered")),
            row_scale=record.floats("row_scale", 1),
            clip=record.get("clip", float),
            market=record.floats("market", 1),
        ),
    )


def _write_columns(columns: CompactReturns) -> dict[str, object]:
    weights = columns.weights
    return {
        "values": columns.values,
        **{name: getattr(columns, name) for name in _STATISTICS},
        "counts": columns.counts,
        "weights": None if weights is None else np.array(weights.values),
        "kind": None if weights is None else weights.kind,
    }


def _read_columns(record: Record) -> CompactReturns:
    weights = None
    if record.has("weights"):
        weights = ObsWeights(record.floats("weights", 1), cast(WeightKind, record.get("kind", str)))
    return CompactReturns(
        values=record.singles("values", 2),
        **{name: record.floats(name, 1) for name in _STATISTICS},
        counts=record.ints("counts", 1),
        weights=weights,
    )
