"""Cluster ids that persist, also across the windows from which their assets are absent."""

import numpy as np

from asset_clusters.analysis.tracking.events import ABSENT
from asset_clusters.analysis.tracking.evidence import WindowEvidence
from asset_clusters.analysis.tracking.rules import overlap
from asset_clusters.core.arrays import Ints


def remember(held: Ints, labels: Ints) -> Ints:
    """Each asset's latest id, after a window with these `labels`.

    An absent asset holds its id unless the members that were present have all given it up.
    """
    is_absent = labels == ABSENT
    if not is_absent.any():
        return labels
    given_up = np.setdiff1d(held[~is_absent], labels)
    return np.where(is_absent & ~np.isin(held, given_up), held, labels)


def inherit_ids(labels: Ints, held: Ints, evidence: WindowEvidence, next_id: int) -> Ints:
    """Hand each id on to the cluster that shares most with it, if that is half of either one.

    `labels` are numbered from 0, and the ids from `next_id` on are free.
    """
    ids, has_id = np.full(labels.max() + 1, ABSENT), held != ABSENT
    if has_id.any():
        old = evidence.numbered(held)[has_id]
        old_ids = dict(zip(old.tolist(), held[has_id].tolist(), strict=True))
        shared = overlap(old, labels[has_id], ids.size)
        smaller = np.minimum.outer(shared.sum(axis=1), np.bincount(labels))
        pairs = np.argwhere((shared > 0) & (2 * shared >= smaller))
        for giver, heir in pairs[np.argsort(-shared[*pairs.T], kind="stable")].tolist():
            if ids[heir] == ABSENT:
                ids[heir] = old_ids.pop(giver, ABSENT)
    ids[ids == ABSENT] = next_id + np.arange(np.count_nonzero(ids == ABSENT))
    return ids[labels]
