"""How much evidence each change needs, all in terms of one setting, `inertia`.

That a change would fit this window better is not enough. Real markets have many partitions that
are about as good, and noise favours each in turn. So most changes are also tested a whole window
earlier: either the market has changed since, or the change was due then too.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from asset_clusters.analysis.tracking.evidence import WindowEvidence
from asset_clusters.core.arrays import Bools, Floats, Ints


class Boundary(NamedTuple):
    """Two sets of assets, which a fresh fit keeps apart from a `strength` of 1."""

    strength: float
    first: Ints
    second: Ints


class Judge(NamedTuple):
    """Decides on the evidence of `now`, and calls for the `earlier` one only when it matters."""

    now: WindowEvidence
    earlier: Callable[[], WindowEvidence]
    inertia: float

    def splits(self, boundary: Boundary, in_place_of: Boundary | None = None) -> bool:
        """Whether a new boundary is `inertia` times as strong as it must be."""
        rival = 0 if in_place_of is None else in_place_of.strength
        return boundary.strength > self.inertia * max(rival, 1)

    def is_new(self, boundary: Boundary) -> bool:
        """Whether a boundary has grown enough to displace another, which is two changes."""
        bar = self.inertia**2
        return boundary.strength > bar and boundary.strength > bar * self._before(boundary)

    def merges(self, boundary: Boundary) -> bool:
        """Whether a boundary has gone since it was strong, or shows in neither window."""
        if boundary.strength >= 1:
            return False
        before = self._before(boundary)
        return before > self.inertia or before == boundary.strength == 0

    def moves(self, labels: Ints, is_proposed: Bools, is_entrant: Bools) -> Floats:
        """(N, k) the score of each move that is warranted, and 0 for all others.

        `is_proposed` marks the clusters in which the proposal puts each asset. An entrant has no
        place to keep, and may take any better one.
        """
        may_stay = is_proposed[np.arange(labels.size), labels][:, None]
        scores = self.now.move_scores(labels) * (is_proposed | ~may_stay)
        is_clear = (scores > self.inertia / 2) & ~is_entrant[:, None]
        if is_clear.any():
            before = self.earlier().move_scores(labels)
            # The difference of two independent standard scores has a variance of 2.
            change = np.sqrt(2) * self.inertia
            is_due = (scores > self.inertia) & (
                (before > self.inertia) | (scores - before > change)
            )
            # Half the margin is enough where the asset has plainly changed sides.
            is_clear &= is_due | (is_proposed & (before < -change))
        return np.where(is_clear | is_entrant[:, None], np.maximum(scores, 0), 0)

    def _before(self, boundary: Boundary) -> float:
        return self.earlier().strength(boundary.first, boundary.second)
