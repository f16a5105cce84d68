"""The number and the colour under which each cluster is drawn."""

import heapq
from typing import NamedTuple

import numpy as np

from asset_clusters.analysis.tracking.events import ABSENT
from asset_clusters.analysis.tracking.result import Tracking
from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.errors import InputError
from asset_clusters.estimators.clusters import Clusters
from asset_clusters.plot.style import PALETTE, check_drawable


class Numbered(NamedTuple):
    """A clustering, with the (k,) number and the (k, 4) colour to show for each of its labels."""

    result: Clusters
    numbers: Ints
    colours: Floats


def numbered(source: Clusters | Tracking) -> Numbered:
    """A result under its own labels, or the last window of a history under the tracker's ids."""
    check_drawable(source, "find_clusters, clusterise or analysis.track", Clusters, Tracking)
    if isinstance(source, Clusters):
        labels = np.arange(source.k)
        return Numbered(source, labels, PALETTE[labels % len(PALETTE)])
    check_has_window(source)
    result = source.at(-1)
    id_of = dict(zip(source.assets, source.labels[-1].tolist(), strict=True))
    ids = np.array([id_of[members[0]] for members in result.groups.values()])
    return Numbered(result, ids, id_colours(source.labels)[ids])


def check_has_window(tracking: Tracking) -> None:
    """Refuse a history that has not begun."""
    if len(tracking.labels) == 0:
        raise InputError(f"There is no window to draw yet: the first needs {tracking.window} rows.")


def id_colours(labels: Ints) -> Floats:
    """The colour of each id in a history. The extra last row, which -1 picks, is transparent.

    Ids are never reused, so each new one takes the colour that has been free the longest.
    """
    last_seen = {label: window for window, row in enumerate(labels) for label in set(row.tolist())}
    colours = np.zeros((labels.max() + 2, 4))
    queue = [(-1, -1, slot) for slot in range(len(PALETTE))]
    for label in sorted(last_seen.keys() - {ABSENT}):
        slot = queue[0][2]
        colours[label] = PALETTE[slot]
        heapq.heapreplace(queue, (last_seen[label], label, slot))
    return colours
