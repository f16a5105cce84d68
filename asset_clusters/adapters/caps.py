"""Caps on the total weight of each cluster, in the form that every optimiser takes."""

from collections.abc import Hashable, Iterable, Mapping

import numpy as np

from asset_clusters.core.arrays import Floats
from asset_clusters.core.errors import InputError, listing, warn
from asset_clusters.core.options import check_number, check_type, check_whole
from asset_clusters.estimators.clusters import Clusters


def group_caps(
    result: Clusters, cap: float | Mapping[int, float], assets: Iterable[Hashable]
) -> tuple[Floats, Floats]:
    """A and b such that `A @ weights <= b` caps the net weight of each cluster.

    Args:
        result: The clusters.
        cap: One share from 0 to 1 for every cluster, or shares by label for some of them.
        assets: The optimiser's own asset names, in its own order: all or some of `result.assets`.

    Returns:
        A, (n_caps, len(assets)), with 1 where an asset is in the capped cluster; b, (n_caps,).
    """
    check_type("result", result, Clusters)
    caps = cap if isinstance(cap, Mapping) else dict.fromkeys(range(result.k), cap)
    for label, share in caps.items():
        check_whole("A cluster's label in cap", label, 0, result.k - 1)
        check_number("A cap, which is a share such as 0.3,", share, 0, 1)
    label_of = dict(zip(result.assets, result.labels.tolist(), strict=True))
    names = list(assets)
    if unknown := [name for name in names if name not in label_of]:
        raise InputError(
            f"Assets {listing(unknown)} are in no cluster, so they would escape the caps. Cluster "
            f"them too, under the optimiser's names; the result has {listing(label_of, most=3)}."
        )
    labels = [label_of[name] for name in names]
    room = sum(caps.get(label, 1) for label in set(labels))
    if room < 1 - 1e-9:
        warn(
            f"The caps add up to {room:.4g}, so no fully invested portfolio can meet them. Raise "
            "them, or use more clusters."
        )
    members = np.equal.outer(list(caps), labels).astype(np.float64)
    return members, np.array(list(caps.values()), dtype=np.float64)
