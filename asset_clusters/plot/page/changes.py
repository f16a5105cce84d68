"""What the report says of a history of clusters."""

from typing import NamedTuple

import numpy as np

from asset_clusters.analysis.tracking.events import ABSENT
from asset_clusters.analysis.tracking.result import Tracking
from asset_clusters.plot.history import window_names
from asset_clusters.plot.numbering import id_colours
from asset_clusters.plot.page.levels import Badge, Level
from asset_clusters.plot.page.pictures import history_picture


class History(NamedTuple):
    """A history, with what its section shows.

    Attributes:
        windows: The name of each window.
        badges: By id, for the clusters that have ended too.
        names: By id, for the clusters of the last window.
        since: By id, the window in which each cluster began.
    """

    tracking: Tracking
    picture: str
    windows: list[str]
    badges: dict[int, Badge]
    names: dict[int, str]
    since: dict[int, str]


def describe_history(tracking: Tracking, last: Level) -> History:
    """Gather the facts of a history whose last window is `last`, and draw it."""
    windows, colours = window_names(tracking), id_colours(tracking.labels)
    if tracking.dates is None:
        windows = [f"row {window}" for window in windows]
    ids, first_cells = np.unique(tracking.labels, return_index=True)
    first_windows = first_cells // len(tracking.assets)
    names = {cluster.badge.number: cluster.name for cluster in last.clusters}
    return History(
        tracking=tracking,
        picture=history_picture(tracking, names),
        windows=windows,
        badges={id_: Badge.of(id_, colours[id_]) for id_ in ids.tolist() if id_ != ABSENT},
        names=names,
        since={id_: windows[first] for id_, first in zip(ids.tolist(), first_windows, strict=True)},
    )
