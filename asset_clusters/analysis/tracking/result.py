"""`Tracking`: each asset's cluster in each window."""

from collections import Counter
from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Literal, final, overload

import attrs
import numpy as np

from asset_clusters.analysis.tracking.events import ABSENT, Event, read_events
from asset_clusters.core.arrays import SAME_ARRAY, Floats, Ints, read_only
from asset_clusters.core.errors import InputError
from asset_clusters.core.options import check_choice, whole
from asset_clusters.core.text import (
    aligned,
    counted,
    date_text,
    printable,
    some_clauses,
    some_names,
)
from asset_clusters.data.screening import MIN_OBSERVATIONS
from asset_clusters.data.tables import build_frame
from asset_clusters.estimators.pipeline import AbstractClustersEstimator
from asset_clusters.tree.partitions import groups_of

if TYPE_CHECKING:
    import pandas
    import polars

_Rows = Literal["labels", "events", "windows"]

_MOST_ROWS = 10**9


def _labels(labels: Ints) -> Ints:
    return read_only(np.asarray(labels, dtype=np.int64))


@final
@attrs.frozen(kw_only=True, repr=False, slots=False)
class Tracking:
    """Clusters through time, under ids that persist and are never used twice.

    Attributes:
        labels: (n_windows, n_assets) cluster ids, read-only, with -1 where an asset is absent.
        assets: The column names, in the order in which they first came.
        window: The number of rows in a window. The first is rows 0 to `window - 1`.
        step: The number of rows from one window to the next.
        dates: The label of each window's last row, or None if the rows had none.
        set_aside: For each window, the reason why each absent asset is absent.
        estimator: The estimator that proposed the changes, if known.
    """

    labels: Ints = attrs.field(converter=_labels, eq=SAME_ARRAY)
    assets: tuple[Hashable, ...]
    window: int = attrs.field(validator=whole(MIN_OBSERVATIONS, _MOST_ROWS))
    step: int = attrs.field(validator=whole(1, _MOST_ROWS))
    dates: tuple[Hashable, ...] | None
    set_aside: tuple[Mapping[Hashable, str], ...]
    estimator: AbstractClustersEstimator | None = attrs.field(default=None, eq=False)

    def __attrs_post_init__(self) -> None:
        shape = (len(self.set_aside), len(self.assets))
        if self.labels.shape != shape:
            raise InputError(f"labels must be windows by assets, {shape}; got {self.labels.shape}.")
        if ((self.labels < ABSENT) | (self.labels >= self.labels.size)).any():
            raise InputError("labels must be -1, or ids counted from 0.")
        if len(set(self.assets)) < len(self.assets):
            raise InputError("assets must not hold a name twice.")
        if self.dates is not None and len(self.dates) != shape[0]:
            raise InputError(f"Got {len(self.dates)} dates for {counted(shape[0], 'window')}.")

    @property
    def ends(self) -> Ints:
        """(n_windows,) rows seen by each window, which covers `returns[end - window : end]`."""
        return self.window + self.step * np.arange(len(self.labels))

    @property
    def k(self) -> Ints:
        """(n_windows,) the number of clusters."""
        return np.array([np.unique(row[row != ABSENT]).size for row in self.labels], np.int64)

    @property
    def turnover(self) -> Floats:
        """(n_windows - 1,) of the assets in both a window and the next, the share that change id.

        Splits and mergers count; listings and delistings do not.
        """
        before, after = self.labels[:-1], self.labels[1:]
        in_both = (before != ABSENT) & (after != ABSENT)
        shares: Floats = (in_both & (before != after)).sum(axis=1) / in_both.sum(axis=1).clip(1)
        return shares

    @cached_property
    def events(self) -> tuple[Event, ...]:
        """Every change after the first window, oldest first."""
        return tuple(read_events(self.labels, self.assets))

    @property
    def groups(self) -> dict[int, list[Hashable]]:
        """The asset names in each cluster of the last window, by id."""
        return groups_of(self.labels[-1], self.assets) if len(self.labels) else {}

    @overload
    def to_frame(
        self, rows: _Rows = ..., backend: Literal["pandas"] = ...
    ) -> "pandas.DataFrame": ...
    @overload
    def to_frame(self, rows: _Rows = ..., *, backend: Literal["polars"]) -> "polars.DataFrame": ...
    def to_frame(self, rows: _Rows = "labels", backend: str = "pandas") -> object:
        """A pandas or polars dataframe with a row per label, event or window.

        "labels" is a long table without the absent assets. Every table starts with the columns
        `window`, `end` and, if the returns had dates, `date`.
        """
        check_choice("rows", rows, ("labels", "events", "windows"))
        own = self._columns(rows)
        windows = np.array(own.pop("window"), np.int64)
        columns: dict[str, object] = {"window": windows, "end": self.ends[windows]}
        if self.dates is not None:
            columns["date"] = [self.dates[window] for window in windows.tolist()]
        return build_frame(columns | own, backend)

    def _columns(self, rows: _Rows) -> dict[str, list[object]]:
        if rows == "events":
            table = {name: [getattr(row, name) for row in self.events] for name in Event._fields}
            return table | {"assets": [list(event.assets) for event in self.events]}
        is_present = self.labels != ABSENT
        if rows == "windows":
            return {
                "window": [*range(len(self.labels))],
                "k": self.k.tolist(),
                "n_assets": is_present.sum(axis=1).tolist(),
                "turnover": [np.nan, *self.turnover.tolist()][: len(self.labels)],
            }
        windows, columns = np.nonzero(is_present)
        return {
            "window": windows.tolist(),
            "asset": [self.assets[column] for column in columns.tolist()],
            "cluster": self.labels[is_present].tolist(),
        }

    def __str__(self) -> str:
        if len(self.labels) == 0:
            return f"No window yet: the first needs {self.window:,} rows"
        lines = [
            f"{counted(len(self.labels), 'window')} of {self.window:,} rows, "
            f"{counted(self.step, 'row')} apart, over {counted(len(self.assets), 'asset')}"
        ]
        if len(self.labels) > 1:
            kinds = Counter(event.kind for event in self.events).most_common()
            lines.append(f"{self.turnover.mean():.1%} of assets change cluster at each step")
            lines.append("Events: " + (", ".join(f"{kind} {n}" for kind, n in kinds) or "none"))
        cells = [["cluster", "size", "since", "members"]]
        for label, members in self.groups.items():
            since = self._when(int((self.labels == label).any(axis=1).argmax()))
            cells.append([str(label), str(len(members)), since, some_names(members)])
        lines += ["", f"In the last window ({self._when(-1)}):", aligned(cells, n_numeric=2)]
        if aside := self.set_aside[-1]:
            named = [f"{printable(asset)} {reason}" for asset, reason in aside.items()]
            lines.append(f"Set aside: {some_clauses(named)}")
        return "\n".join(lines)

    def _when(self, window: int) -> str:
        if self.dates is None:
            return f"row {self.ends[window] - 1}"
        return date_text(self.dates[window])

    def __repr__(self) -> str:
        return f"Tracking(<{len(self.labels)} windows>, <{len(self.assets)} assets>)"
