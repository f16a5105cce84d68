"""The tables in which the page's script looks up an asset, or a cell of the heatmap."""

import base64
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from asset_clusters.analysis.neighbours import peers
from asset_clusters.core.arrays import Ints
from asset_clusters.core.text import printable
from asset_clusters.estimators.clusters import Clusters
from asset_clusters.estimators.groups import Groups, read_groups
from asset_clusters.plot.matrices import block_size
from asset_clusters.plot.page.levels import Level


def lookup_tables(
    result: Clusters, levels: Sequence[Level], known: Groups | None
) -> dict[str, object]:
    """Plain lists that grow with the number of assets, and not with the number of pairs."""
    groups = read_groups({} if known is None else known, "known").take(result.assets)
    tables: dict[str, object] = {
        "names": [printable(asset) for asset in result.assets],
        "known": [None if name is None else printable(name) for name in groups.group_of_each()],
        "levels": {level.result.k: _level(level) for level in levels},
    }
    if result.outline:
        return tables
    return tables | {
        "peers": _peers(result),
        "order": result.order.tolist(),
        "cells": _cells(result),
    }


def _level(level: Level) -> dict[str, object]:
    stability = level.stability
    return {
        "labels": level.result.labels.tolist(),
        "clusters": [
            {
                **cluster.badge._asdict(),
                "name": printable(cluster.name),
                "size": len(cluster.members),
            }
            for cluster in level.clusters
        ],
        "borderline": [member for cluster in level.clusters for member in cluster.borderline],
        "confidence": stability
        and _hundredths(np.nan_to_num(stability.asset_confidence, nan=-1)).tolist(),
    }


def _peers(result: Clusters) -> list[list[tuple[int, int]]]:
    """For each asset, the position of each peer and their correlation in hundredths."""
    position = {asset: column for column, asset in enumerate(result.assets)}
    return [
        [(position[peer], round(100 * value)) for peer, value in peers(result, asset).items()]
        for asset in result.assets
    ]


def _cells(result: Clusters) -> dict[str, object]:
    """One pair for each cell: the first asset of its rows, and the last of its columns."""
    order = result.order
    block = block_size(order.size)
    starts = np.arange(0, order.size, block)
    rows, columns = order[starts], order[np.minimum(starts + block, order.size) - 1]
    values = _hundredths(result.correlation[np.ix_(rows, columns)]).astype(np.int8)
    return {
        "block": block,
        "rows": rows.tolist(),
        "columns": columns.tolist(),
        "hundredths": base64.b64encode(values.tobytes()).decode(),
    }


def _hundredths(values: ArrayLike) -> Ints:
    return np.rint(np.multiply(values, 100)).astype(np.int64)
