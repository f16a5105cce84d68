"""From last window's clusters to this one's: the estimator proposes, and the evidence decides."""

import math
from itertools import combinations

import numpy as np

from asset_clusters.analysis.tracking_events import ABSENT
from asset_clusters.analysis.tracking_evidence import pulls, separation
from asset_clusters.analysis.tracking_windows import Proposal
from asset_clusters.core.arrays import Ints

_MOVE = 2.5
_SPLIT_SHARE = 0.25
_MERGE_SHARE = 0.5
_MERGE_GAIN = 2.0
_EXCHANGE = 1.5


def memory(window: int, step: int) -> int:
    """How many of the latest fits the rules consult."""
    return math.ceil(_MERGE_SHARE * window / step) + 1


def revise(previous: Ints, proposal: Proposal, fits: Ints, pace: float, next_id: int) -> Ints:
    """The ids of a window's usable assets."""
    if (previous == ABSENT).all():
        return proposal.labels + next_id
    revision = _Revision(previous, proposal, fits, pace, next_id)
    revision.admit()
    revision.merge()
    revision.split()
    revision.move()
    return revision.numbered()


class _Revision:
    def __init__(
        self, previous: Ints, proposal: Proposal, fits: Ints, pace: float, next_id: int
    ) -> None:
        self.labels = previous.copy()
        self.previous = previous
        self.proposal = proposal
        self.fits = fits
        self.pace = pace
        self.next_id = next_id
        self.proposed = _groups(proposal.labels)

    def admit(self) -> None:
        for members in self.proposed.values():
            entrants = members[self.labels[members] == ABSENT]
            if entrants.size:
                home = _commonest(self.labels[members])
                self.labels[entrants] = self._new_id() if home == ABSENT else home

    def merge(self) -> None:
        while True:
            for gain, _, first, second in self._joined():
                if gain < _MERGE_GAIN or all(self._together(first, second, _MERGE_SHARE)):
                    self._join(first, second)
                    break
            else:
                return

    def split(self) -> None:
        for label, members in self.proposed.items():
            groups = _groups(self.labels)
            parent = groups[_commonest(self.labels[members])]
            if _commonest(self.proposal.labels[parent]) == label:
                continue
            homes = {self._home(group): 1 for group in groups.values()}
            if label in homes:
                continue
            rest = np.setdiff1d(parent, members, assume_unique=True)
            if any(self._together(members, rest, _SPLIT_SHARE)):
                continue
            evidence = separation(self.proposal, members, rest)
            if evidence.gain <= evidence.cost:
                continue
            if len(groups) >= len(self.proposed):
                joined = self._joined()
                if not joined:
                    continue
                _, strength, first, second = min(joined, key=lambda pair: pair[1])
                if _EXCHANGE * strength > evidence.strength:
                    continue
                self._join(first, second)
            self.labels[members] = self._new_id()

    def move(self) -> None:
        ids, labels = np.unique(self.labels, return_inverse=True)
        scores = pulls(self.proposal, labels)
        homes = np.array([self._home(group) for group in _groups(labels).values()])
        is_home = homes == self.proposal.labels[:, None]
        scores[is_home[np.arange(labels.size), labels][:, None] & ~is_home] = 0
        moves = scores.max(axis=1) > np.where(self.previous == ABSENT, 0, _MOVE)
        self.labels[moves] = ids[scores[moves].argmax(axis=1)]

    def numbered(self) -> Ints:
        is_new = self.labels >= self.next_id
        self.labels[is_new] = self.next_id + np.unique(self.labels[is_new], return_inverse=True)[1]
        return self.labels

    def _joined(self) -> list[tuple[float, float, Ints, Ints]]:
        by_home: dict[int, list[Ints]] = {}
        for group in _groups(self.labels).values():
            by_home.setdefault(self._home(group), []).append(group)
        pairs = []
        for groups in by_home.values():
            for first, second in combinations(groups, 2):
                evidence = separation(self.proposal, first, second)
                pairs.append((evidence.gain, evidence.strength, first, second))
        return sorted(pairs, key=lambda pair: pair[:2])

    def _join(self, first: Ints, second: Ints) -> None:
        if second.size > first.size:
            first, second = second, first
        self.labels[second] = self.labels[first[0]]

    def _home(self, members: Ints) -> int:
        return _commonest(self.proposal.labels[members])

    def _together(self, first: Ints, second: Ints, share: float) -> list[bool]:
        n_fits = math.ceil(share / self.pace)
        return [
            _commonest(fit[first]) == _commonest(fit[second]) != ABSENT
            for fit in self.fits[-n_fits:]
        ]

    def _new_id(self) -> int:
        return max(self.next_id, int(self.labels.max()) + 1)


def _groups(labels: Ints) -> dict[int, Ints]:
    return {label: np.flatnonzero(labels == label) for label in np.unique(labels).tolist()}


def _commonest(labels: Ints) -> int:
    present = labels[labels != ABSENT]
    return int(np.bincount(present).argmax()) if present.size else ABSENT
