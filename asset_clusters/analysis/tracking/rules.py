"""From last window's clusters to this one's: the estimator proposes, and the evidence decides.

A cluster's *home* is the proposed cluster that holds most of its members. Two clusters with one
home are proposed for a merger, and a proposed cluster that is nobody's home for a split.

That a change would fit better is not enough. Real markets have many partitions that are about
as good, and noise favours each in turn. So the correlations must also have changed since a window
ago, unless the estimator has long been proposing the very same cluster.
"""

import numpy as np

from asset_clusters.analysis.tracking.events import ABSENT
from asset_clusters.analysis.tracking.evidence import Baseline, contrasts, pulls, separation
from asset_clusters.analysis.tracking.windows import Proposal
from asset_clusters.core.arrays import Bools, Floats, Ints

# These four are in standard errors.
_PULL = 2.25  # How much better another cluster must suit an asset.
_INVITED_PULL = 0.5  # The same, if a steady proposal has the asset there.
_PULL_RISE = 4.0  # How much the pull must have risen in a window.
_SURE_PULL = 5.0  # A pull that needs no rise.

_ALIKE = 2.0  # The nats of evidence below which two clusters cannot be told apart.
_CHANGE = 1.5  # The factor by which the contrast between two groups must have risen or fallen.
_EXCHANGE = 1.5  # How much sharper a split must be than the one undone to make room for it.
_COARSE = 0.6  # Splits need no change while they leave the count below this share of the proposed.

# These three are in windows: how long the estimator has been proposing the very same cluster.
_STEADY = 1 / 12  # Assets may then move to it with no change in the correlations.
_SETTLED = 1.5  # It may then split off, or merge clusters, with no such change.
_ALL_SETTLED = 0.5  # The same, if it has been proposing every cluster for that long.


def repeats(proposed: Ints, last_proposed: Ints) -> Bools:
    """Which assets are proposed with the same mates as last time, leaving entrants aside."""
    stayed = last_proposed != ABSENT
    is_repeat: Bools = stayed.copy()
    if stayed.any():
        now, last = proposed[stayed], last_proposed[stayed]
        shared = _overlap(now, last, int(last.max()) + 1)[now, last]
        is_repeat[stayed] = (shared == np.bincount(now)[now]) & (shared == np.bincount(last)[last])
    return is_repeat


def revise(
    previous: Ints, proposal: Proposal, baseline: Baseline, standing: Floats, next_id: int
) -> Ints:
    """The cluster ids of a window's usable assets, given their `previous` ones or -1.

    `standing` is how long each asset has been proposed with the same mates, in windows. Ids from
    `next_id` on are free.
    """
    is_entrant = previous == ABSENT
    if is_entrant.all():
        return proposal.labels + next_id
    if repeats(proposal.labels, previous).all():
        return previous
    is_settled = (standing >= _SETTLED) | (standing.min() >= _ALL_SETTLED)
    admitted = _admit(previous, proposal)
    labels = _merge(admitted, proposal, baseline, is_settled)
    labels = _split(labels, proposal, baseline, is_settled)
    labels = _move(labels, proposal, baseline, is_entrant, standing >= _STEADY)
    if not is_entrant.any() and np.array_equal(labels, admitted):
        return previous
    return _inherit_ids(labels, previous, next_id)


def _admit(previous: Ints, proposal: Proposal) -> Ints:
    """Put the entrants of each proposed cluster with the incumbents that they are nearest to."""
    labels, incumbents = previous.copy(), np.flatnonzero(previous != ABSENT)
    for proposed in sorted({*proposal.labels[previous == ABSENT].tolist()}):
        is_member = proposal.labels == proposed
        entrants = np.flatnonzero(is_member & (previous == ABSENT))
        host = _commonest(previous[is_member])
        if host == ABSENT:
            closeness = proposal.correlations.matrix[entrants].sum(axis=0)[incumbents]
            host = previous[incumbents[closeness.argmax()]]
        labels[entrants] = host
    return _compact(labels)


def _merge(labels: Ints, proposal: Proposal, baseline: Baseline, is_settled: Bools) -> Ints:
    """Join the clusters that have grown alike, down to the proposed count at most."""
    while (surplus := labels.max() - proposal.labels.max()) > 0:
        merged, taken = labels.copy(), set[int]()
        for _, one, other in _joined_pairs(labels, proposal):
            if len(taken) == 2 * surplus or taken & {one, other}:
                continue
            first, second = np.flatnonzero(labels == one), np.flatnonzero(labels == other)
            if _belong_together(proposal, baseline, is_settled, first, second):
                merged[second] = one
                taken |= {one, other}
        if not taken:
            break
        labels = _compact(merged)
    return labels


def _belong_together(
    proposal: Proposal, baseline: Baseline, is_settled: Bools, first: Ints, second: Ints
) -> bool:
    if is_settled[first].any() and is_settled[second].any():
        return True
    now = separation(proposal.correlations, first, second)
    return now.gain < _ALIKE and (
        _either_is_mostly(baseline.is_new, first, second)
        or _CHANGE * now.strength < separation(baseline.correlations, first, second).strength
    )


def _split(labels: Ints, proposal: Proposal, baseline: Baseline, is_settled: Bools) -> Ints:
    """Found the proposed clusters that have drawn away, and whose evidence pays its cost.

    The count never passes the proposed one: at that point, a split must displace a weaker one.
    """
    for proposed in sorted({*range(proposal.labels.max() + 1)} - {*_homes(labels, proposal)}):
        is_member = proposal.labels == proposed
        members = np.flatnonzero(is_member)
        rest = np.flatnonzero((labels == _commonest(labels[members])) & ~is_member)
        if rest.size == 0:
            continue
        now = separation(proposal.correlations, members, rest)
        if now.gain <= now.cost:
            continue
        is_coarse = labels.max() + 2 < _COARSE * (proposal.labels.max() + 1)
        if not (is_coarse or _either_is_mostly(is_settled | baseline.is_new, members, rest)):
            before = separation(baseline.correlations, members, rest)
            if now.strength <= _CHANGE * before.strength:
                continue
        divided = _compact(np.where(is_member, labels.max() + 1, labels))
        if divided.max() > proposal.labels.max():
            strength, one, other = _joined_pairs(divided, proposal)[0]
            if now.strength <= _EXCHANGE * strength:
                continue
            divided = _compact(np.where(divided == other, one, divided))
        labels = divided
    return labels


def _move(
    labels: Ints, proposal: Proposal, baseline: Baseline, is_entrant: Bools, is_steady: Bools
) -> Ints:
    """Move the assets that another cluster now suits clearly better, unless the proposal objects.

    An entrant has no place to keep, and takes the best one.
    """
    scores = pulls(proposal.correlations, labels)
    is_home = _homes(labels, proposal) == proposal.labels[:, None]
    is_at_home = is_home[np.arange(labels.size), labels][:, None]
    # Where most of a proposal changes from fit to fit, a cluster that repeats does so by luck.
    is_invited = is_steady[:, None] & is_home & ~is_at_home & (is_steady.mean() > 0.5)
    needed = np.where(is_entrant[:, None], 0, np.where(is_invited, _INVITED_PULL, _PULL))
    scores[(is_at_home & ~is_home) | (scores <= needed)] = 0
    if not scores.any():
        return labels
    has_risen = scores - pulls(baseline.correlations, labels) > _PULL_RISE
    is_exempt = is_invited | (scores > _SURE_PULL) | (is_entrant | baseline.is_new)[:, None]
    scores[~(has_risen | is_exempt)] = 0
    moved = np.where(scores.max(axis=1) > 0, scores.argmax(axis=1), labels)
    # Moves may end a cluster, but not take the count below the proposed one.
    while np.unique(moved).size <= min(labels.max(), proposal.labels.max()):
        moved = np.where(labels == np.setdiff1d(labels, moved)[0], labels, moved)
    return moved


def _inherit_ids(labels: Ints, previous: Ints, next_id: int) -> Ints:
    """Hand each id on to the cluster that shares most with it, if that is half of either one."""
    labels, stayed = _compact(labels), previous != ABSENT
    old_ids, old = np.unique(previous[stayed], return_inverse=True)
    shared = _overlap(old, labels[stayed], int(labels.max()) + 1)
    pairs = np.argwhere(2 * shared >= np.minimum.outer(shared.sum(axis=1), np.bincount(labels)))
    ids = np.full(shared.shape[1], ABSENT)
    for giver, heir in pairs[np.argsort(-shared[*pairs.T], kind="stable")]:
        if ids[heir] == ABSENT and old_ids[giver] not in ids:
            ids[heir] = old_ids[giver]
    ids[ids == ABSENT] = next_id + np.arange(np.count_nonzero(ids == ABSENT))
    return ids[labels]


def _joined_pairs(labels: Ints, proposal: Proposal) -> list[tuple[float, int, int]]:
    """Each cluster with the most alike of those that share its home, weakest contrast first."""
    homes = _homes(labels, proposal)
    strengths = np.where(homes == homes[:, None], contrasts(proposal.correlations, labels), np.inf)
    np.fill_diagonal(strengths, np.inf)
    partners = enumerate(strengths.argmin(axis=1).tolist())
    pairs = {(min(pair), max(pair)) for pair in partners if strengths[pair] < np.inf}
    return sorted((float(strengths[pair]), *pair) for pair in pairs)


def _either_is_mostly(marked: Bools, first: Ints, second: Ints) -> bool:
    return any(2 * np.count_nonzero(marked[side]) > side.size for side in (first, second))


def _homes(labels: Ints, proposal: Proposal) -> Ints:
    homes: Ints = _overlap(labels, proposal.labels, int(proposal.labels.max()) + 1).argmax(axis=1)
    return homes


def _overlap(rows: Ints, columns: Ints, n_columns: int) -> Ints:
    """How many assets have each pair of labels."""
    size = (int(rows.max()) + 1) * n_columns
    return np.bincount(rows * n_columns + columns, minlength=size).reshape(-1, n_columns)


def _commonest(labels: Ints) -> int:
    present = labels[labels != ABSENT]
    return int(np.bincount(present).argmax()) if present.size else ABSENT


def _compact(labels: Ints) -> Ints:
    """The same clusters in the same order, numbered without holes."""
    numbers: Ints = (np.bincount(labels) > 0).cumsum() - 1
    return numbers[labels]
