"""From last window's clusters to this one's: the estimator proposes, and the evidence decides.

A cluster's *home* is the proposed cluster that holds most of its members. Two clusters with one
home are proposed for a merger, and a proposed cluster that is nobody's home for a split.
"""

import numpy as np

from asset_clusters.analysis.tracking.events import ABSENT
from asset_clusters.analysis.tracking.evidence import WindowEvidence
from asset_clusters.analysis.tracking.judge import Boundary, Judge
from asset_clusters.core.arrays import Bools, Ints


def revise(previous: Ints, proposed: Ints, judge: Judge) -> Ints:
    """A window's clusters, numbered from 0, given each asset's `previous` id or -1.

    Their number lies between the previous one and the proposed one.
    """
    proposed = judge.now.numbered(proposed)
    labels = _admit(previous, proposed, judge.now)
    labels = _merge(labels, proposed, judge)
    labels = _split(labels, proposed, judge)
    return _move(labels, proposed, judge, previous == ABSENT)


def is_same_partition(labels: Ints, others: Ints) -> bool:
    """Whether two labellings differ in their numbers alone."""
    pairs = set(zip(labels.tolist(), others.tolist(), strict=True))
    return len(pairs) == len(set(labels.tolist())) == len(set(others.tolist()))


def overlap(rows: Ints, columns: Ints, n_columns: int) -> Ints:
    """How many assets have each pair of labels."""
    size = (int(rows.max()) + 1) * n_columns
    return np.bincount(rows * n_columns + columns, minlength=size).reshape(-1, n_columns)


def _admit(previous: Ints, proposed: Ints, evidence: WindowEvidence) -> Ints:
    """Put entrants with the incumbents of their proposed cluster, or else in one of their own."""
    labels, is_entrant = evidence.numbered(previous), previous == ABSENT
    if not is_entrant.any():
        return labels
    incumbents, next_label = np.flatnonzero(~is_entrant), labels.max() + 1
    room = proposed.max() + 1 - labels.max()
    for cluster in np.unique(proposed[is_entrant]):
        entrants, hosts = (proposed == cluster) & is_entrant, (proposed == cluster) & ~is_entrant
        if hosts.any():
            labels[entrants] = np.bincount(labels[hosts]).argmax()
        elif room > 0:
            labels[entrants], room = next_label + cluster, room - 1
        else:
            closeness = evidence.correlation[entrants].sum(axis=0)[incumbents]
            labels[entrants] = labels[incumbents[closeness.argmax()]]
    return evidence.numbered(labels)


def _merge(labels: Ints, proposed: Ints, judge: Judge) -> Ints:
    """Join the clusters that can no longer be told apart, down to the proposed count at most."""
    while (surplus := labels.max() - proposed.max()) > 0:
        merged, is_taken = labels.copy(), np.zeros(labels.size, np.bool_)
        for boundary in _disputed(labels, proposed, judge.now):
            _, first, second = boundary
            if surplus and not is_taken[[first[0], second[0]]].any() and judge.merges(boundary):
                merged[second], surplus = labels[first[0]], surplus - 1
                is_taken[first] = is_taken[second] = True
        if not is_taken.any():
            break
        labels = judge.now.numbered(merged)
    return labels


def _split(labels: Ints, proposed: Ints, judge: Judge) -> Ints:
    """Found the proposed clusters that have drawn away from the rest of their cluster.

    At the proposed count, a split must displace another boundary.
    """
    is_homeless = np.bincount(_homes(labels, proposed), minlength=proposed.max() + 1) == 0
    candidates = [proposed == cluster for cluster in np.flatnonzero(is_homeless)]
    boundaries = [_parting(labels, is_member, judge.now) for is_member in candidates]
    given = labels
    for candidate in sorted(filter(judge.splits, boundaries), key=lambda each: -each.strength):
        is_member = proposed == proposed[candidate.first[0]]
        boundary = candidate if labels is given else _parting(labels, is_member, judge.now)
        if not judge.splits(boundary):
            continue
        divided = judge.now.numbered(np.where(is_member, ABSENT, labels))
        if divided.max() > max(proposed.max(), labels.max()):
            if not judge.is_new(boundary):
                continue
            weakest = _disputed(divided, proposed, judge.now)[0]
            if not judge.splits(boundary, in_place_of=weakest):
                continue
            divided = judge.now.numbered(
                np.where(divided == divided[weakest.second[0]], divided[weakest.first[0]], divided)
            )
        if divided.max() >= min(labels.max(), proposed.max()):
            labels = divided
    return labels


def _move(labels: Ints, proposed: Ints, judge: Judge, is_entrant: Bools) -> Ints:
    """Move the assets that another cluster suits clearly better, unless the proposal objects."""
    is_home = _homes(labels, proposed) == proposed[:, None]
    scores = judge.moves(labels, is_home, is_entrant)
    if not scores.any():
        return labels
    moved = np.where(scores.any(axis=1), scores.argmax(axis=1), labels)
    # Moves may end a cluster, but not take the count below the proposed one.
    while np.unique(moved).size <= min(labels.max(), proposed.max()):
        moved = np.where(labels == np.setdiff1d(labels, moved)[0], labels, moved)
    return judge.now.numbered(moved)


def _disputed(labels: Ints, proposed: Ints, evidence: WindowEvidence) -> list[Boundary]:
    """Each cluster's boundary with the most alike of those that share its home, weakest first."""
    homes = _homes(labels, proposed)
    likeness = np.where(homes == homes[:, None], evidence.likeness(labels), -np.inf)
    np.fill_diagonal(likeness, -np.inf)
    partners = enumerate(likeness.argmax(axis=1).tolist())
    pairs = sorted({(min(pair), max(pair)) for pair in partners if likeness[pair] > -np.inf})
    boundaries = [_boundary(labels == one, labels == other, evidence) for one, other in pairs]
    return sorted(boundaries, key=lambda boundary: boundary.strength)


def _parting(labels: Ints, is_member: Bools, evidence: WindowEvidence) -> Boundary:
    """The boundary between some assets and the rest of the cluster that holds most of them."""
    return _boundary(
        is_member, (labels == np.bincount(labels[is_member]).argmax()) & ~is_member, evidence
    )


def _boundary(in_first: Bools, in_second: Bools, evidence: WindowEvidence) -> Boundary:
    first, second = np.flatnonzero(in_first), np.flatnonzero(in_second)
    return Boundary(evidence.strength(first, second) if second.size else 0, first, second)


def _homes(labels: Ints, proposed: Ints) -> Ints:
    homes: Ints = overlap(labels, proposed, int(proposed.max()) + 1).argmax(axis=1)
    return homes
