"""What a window is compared with: the one that ended a whole window before, or else the first."""

import numpy as np

from asset_clusters.analysis.tracking.events import ABSENT
from asset_clusters.analysis.tracking.evidence import WindowEvidence
from asset_clusters.analysis.tracking.windows import Proposal, Windows, propose
from asset_clusters.core.arrays import Floats, Ints

_KEPT_BYTES = 2**28  # Past this, earlier correlations are measured again in place of being kept.


class Baselines:
    """The earlier correlations of each window in turn, while its `labels` are being filled in."""

    def __init__(self, windows: Windows, step: int, labels: Ints) -> None:
        self._windows, self._step, self._labels = windows, step, labels
        self._lag = max(windows.length // step, 1)
        self._kept: dict[int, Floats] = {}

    def keep(self, window: int, proposal: Proposal) -> None:
        """Note a finished window's correlation, and drop the one that has served."""
        if proposal.correlation.nbytes * self._lag <= _KEPT_BYTES:
            self._kept[window] = proposal.correlation
        self._kept.pop(window - self._lag, None)

    def evidence(self, window: int, columns: Ints, proposal: Proposal) -> WindowEvidence:
        """The tests of a window on earlier correlations; for new assets, on the present ones."""
        then = max(window - self._lag, 0)
        present_then = np.flatnonzero(self._labels[then] != ABSENT)
        _, now_at, then_at = np.intersect1d(columns, present_then, True, return_indices=True)
        if now_at.size < 2 or then * self._step < self._windows.offset:
            return proposal.evidence()
        if (earlier := self._kept.get(then)) is None:
            data = self._windows.ending_at(self._windows.length + then * self._step)
            earlier = propose(self._windows.estimator, data.take_assets(present_then)).correlation
            self._kept[then] = earlier
        if not np.array_equal(columns, present_then):
            earlier, shared = proposal.correlation.copy(), earlier[then_at[:, None], then_at]
            earlier[now_at[:, None], now_at] = shared
        return proposal._replace(correlation=earlier).evidence()
