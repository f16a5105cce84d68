"""The event log: what changed between one window's labels and the next one's."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Final, Literal, NamedTuple, TypeAlias

import numpy as np

from asset_clusters.core.arrays import Ints

ABSENT: Final = -1

EventKind: TypeAlias = Literal["enter", "leave", "move", "split", "merge", "appear", "end"]


class Event(NamedTuple):
    """In `window`, `assets` went from cluster `source` to cluster `target`; -1 is no cluster.

    Attributes:
        kind: "enter" or "leave" for assets that were or are now absent, and "move" for those
            that change cluster. "split" founds `target`, mostly from `source`, and "merge" ends
            `source`, mostly into `target`. "appear" and "end" mark a cluster that begins or ends
            in any other way; its members arrive or depart in further events.
    """

    window: int
    kind: EventKind
    source: int
    target: int
    assets: tuple[Hashable, ...]


def read_events(labels: Ints, assets: Sequence[Hashable], start: int = 1) -> Iterator[Event]:
    """The events of the windows from `start` on. The first window has none."""
    for window in range(max(start, 1), len(labels)):
        for kind, source, target, columns in changes(labels[window - 1], labels[window]):
            yield Event(window, kind, source, target, tuple(assets[j] for j in columns))


def changes(before: Ints, after: Ints) -> Iterator[tuple[EventKind, int, int, list[int]]]:
    """The kind, source, target and columns of each event between two rows of labels."""
    flows: dict[tuple[int, int], list[int]] = {}
    for column in np.flatnonzero(before != after).tolist():
        flows.setdefault((int(before[column]), int(after[column])), []).append(column)
    if not flows:
        return
    parents = {new: _majority(before[after == new]) for new in _only_in(after, before)}
    heirs = {old: _majority(after[before == old]) for old in _only_in(before, after)}
    for new, parent in parents.items():
        if parent == ABSENT:
            yield "appear", ABSENT, new, np.flatnonzero(after == new).tolist()
    for (source, target), columns in sorted(flows.items()):
        kind: EventKind = "move"
        if ABSENT in (source, target):
            kind = "enter" if source == ABSENT else "leave"
        elif heirs.get(source) == target:
            kind = "merge"
        elif parents.get(target) == source:
            kind = "split"
        yield kind, source, target, columns
    for old, heir in heirs.items():
        if heir == ABSENT:
            yield "end", old, ABSENT, np.flatnonzero(before == old).tolist()


def _only_in(labels: Ints, others: Ints) -> list[int]:
    return sorted(set(labels.tolist()) - set(others.tolist()) - {ABSENT})


def _majority(labels: Ints) -> int:
    """The label that more than half have, or else -1."""
    values, counts = np.unique(labels, return_counts=True)
    return int(values[counts.argmax()]) if 2 * counts.max() > labels.size else ABSENT
