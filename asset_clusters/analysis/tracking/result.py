"""`Tracking`: each asset's cluster in each window."""

from collections import Counter
from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Literal, final, overload

import attrs
import numpy as np

from asset_clusters.analysis.inputs import fit
from asset_clusters.analysis.tracking.events import ABSENT, Event, read_events
from asset_clusters.analysis.tracking.steady_tree import fresh_tree
from asset_clusters.analysis.tracking.windows import Proposal, Windows
from asset_clusters.core.arrays import SAME_ARRAY, Floats, Ints, read_only
from asset_clusters.core.errors import InputError
from asset_clusters.core.options import check_choice, check_number, check_whole, whole
from asset_clusters.core.text import (
    aligned,
    counted,
    date_text,
    printable,
    some_clauses,
    some_names,
)
from asset_clusters.core.weights import ObsWeights
from asset_clusters.data.gate import Observations
from asset_clusters.data.labelled import MOST_SHOWN, html_table
from asset_clusters.data.panel import Panel
from asset_clusters.data.screening import MIN_OBSERVATIONS
from asset_clusters.data.tables import build_frame
from asset_clusters.dependence.deferred import DeferredCorrelation
from asset_clusters.estimators.clusters import Clusters
from asset_clusters.estimators.pipeline import AbstractClustersEstimator
from asset_clusters.tree.leaves import Leaves
from asset_clusters.tree.partitions import groups_of

if TYPE_CHECKING:
    import pandas
    import polars

_Rows = Literal["labels", "events", "windows"]

INERTIA = 2.5
"""The default. docs/tracking.md shows what other values do."""

_MOST_ROWS = 10**9
_MOST_INERTIA = 1000


def _labels(labels: Ints) -> Ints:
    return read_only(np.asarray(labels, dtype=np.int64))


@attrs.frozen(kw_only=True, eq=False)
class Archive:
    """What `Tracking.at` works from: the returns, and each window's tree.

    Attributes:
        returns: The rows from `first_row` on. That is 0, unless the first release saved them.
        places: (n_windows, n_assets) each asset's place among the leaves, or -1.
        heights: (n_windows, n_assets) the height at which it joins the leaf on its left.
        window_weights: The weights that serve every window, oldest row first.
        row_weights: Or else the weight of each row.
    """

    returns: Panel
    first_row: int
    places: Ints
    heights: Floats
    window_weights: ObsWeights | None = None
    row_weights: ObsWeights | None = None

    @property
    def n_rows(self) -> int:
        """The number of rows seen."""
        return self.first_row + self.returns.n_observations

    def windows(self, estimator: AbstractClustersEstimator, length: int) -> Windows:
        """The rows, ready to be cut into windows."""
        data = Observations(self.returns, self.row_weights)
        return Windows(estimator, data, self.window_weights, length, self.first_row)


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
        inertia: How much evidence a change needed.
        archive: The returns and the trees behind `at`, if they were kept.

    Raises:
        InputError: If the parts do not fit each other, or a setting is out of range.
    """

    labels: Ints = attrs.field(converter=_labels, eq=SAME_ARRAY)
    assets: tuple[Hashable, ...]
    window: int = attrs.field(validator=whole(MIN_OBSERVATIONS, _MOST_ROWS))
    step: int = attrs.field(validator=whole(1, _MOST_ROWS))
    dates: tuple[Hashable, ...] | None
    set_aside: tuple[Mapping[Hashable, str], ...]
    estimator: AbstractClustersEstimator | None = attrs.field(default=None, eq=False)
    inertia: float = INERTIA
    archive: Archive | None = attrs.field(default=None, eq=False)

    def __attrs_post_init__(self) -> None:
        check_number("inertia", self.inertia, 0, _MOST_INERTIA)
        shape = (len(self.set_aside), len(self.assets))
        if self.labels.shape != shape:
            raise InputError(f"labels must be windows by assets, {shape}; got {self.labels.shape}.")
        if ((self.labels < ABSENT) | (self.labels >= self.labels.size)).any():
            raise InputError("labels must be -1, or ids counted from 0.")
        if len(set(self.assets)) < len(self.assets):
            raise InputError("assets must not hold a name twice.")
        if self.dates is not None and len(self.dates) != shape[0]:
            raise InputError(f"Got {len(self.dates)} dates for {counted(shape[0], 'window')}.")
        if (kept := self.archive) is not None and not (
            shape[0] == len(range(self.window, kept.n_rows + 1, self.step))
            and kept.places.shape == kept.heights.shape == shape
            and 0 <= kept.first_row <= max(kept.n_rows - self.window, 0)
            and 0 < kept.returns.epsilon < 1
            and (kept.returns.dates is None) == (self.dates is None)
        ):
            raise InputError(f"The parts of the history do not fit its {kept.n_rows} rows.")

    def __deepcopy__(self, memo: object) -> Tracking:
        # It cannot change, and scikit-learn would copy all of it for every fold.
        return self

    def at(self, window: int) -> Clusters:
        """One window's clusters, with a tree and a leaf order that change only when they do.

        Nothing in the result depends on a row after the window.

        Args:
            window: Its position; -1 is the last.

        Returns:
            The clusters of the assets that are present, with that window's matrices. As in any
            `Clusters`, the labels run from 0; `labels[window]` has the ids that persist.

        Raises:
            InputError: If there is no such window, it has no assets, or its returns were not kept.

        Example:
            >>> import asset_clusters as ac
            >>> history = ac.analysis.track(ac.simulate_market((6, 5, 4), 400).returns)
            >>> history.at(-1).k
            3
            >>> history.at(-1).order.tolist() == history.at(0).order.tolist()
            True
        """
        if len(self.labels) == 0:
            raise InputError(f"There is no window yet: the first needs {self.window:,} rows.")
        check_whole("window", window, -len(self.labels), len(self.labels) - 1)
        kept, end = self.archive, int(self.ends[window])
        columns = np.flatnonzero(self.labels[window] != ABSENT)
        if columns.size == 0:
            raise InputError(f"No asset is usable in window {window}. See set_aside[{window}].")
        if kept is None or end - self.window < kept.first_row:
            raise InputError(
                f"The returns of window {window} were not kept, as in files from the first "
                "release. Take a later window, or run track on the returns again."
            )
        if self.estimator is None:
            raise InputError("The history has no estimator. Give it to load as estimator=.")
        data = kept.windows(self.estimator, self.window).ending_at(end).take_assets(columns)
        result, labels = fit(self.estimator, data), self.labels[window, columns]
        places = kept.places[window, columns]
        order = np.argsort(places)
        tree = Leaves(order, kept.heights[window, columns[order]])
        if (places == ABSENT).any():
            tree = fresh_tree(labels, Proposal.of(result, self.estimator, data).evidence())
        if result.outline:  # It supplies the matrices, and the tree is about to replace it.
            pearson = DeferredCorrelation(result.correlation)
            result = attrs.evolve(result, S=result.S, D=result.D, pearson=pearson)
        return attrs.evolve(
            result,
            res=tree.to_dendrogram(),
            S=result.S if result.has_correlation else result.correlation,
            k=np.unique(labels).size,
            scores={},
            levels=(),
        )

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
    def to_frame(self, rows: _Rows = ..., backend: Literal["pandas"] = ...) -> pandas.DataFrame: ...
    @overload
    def to_frame(self, rows: _Rows = ..., *, backend: Literal["polars"]) -> polars.DataFrame: ...
    def to_frame(self, rows: _Rows = "labels", backend: str = "pandas") -> object:
        """A pandas or polars dataframe with a row per label, event or window.

        Args:
            rows: "labels", a long table without the absent assets; "events"; or "windows".
            backend: "pandas" or "polars".

        Returns:
            A table that starts with `window`, `end` and, if the returns had dates, `date`.

        Raises:
            InputError: If `rows` or `backend` is unknown.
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
        lines = self._headlines()
        if len(self.labels):
            lines += ["", f"In the last window ({self._when(-1)}):"]
            lines += [aligned(self._cells(), n_numeric=2), *self._set_aside_lines()]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        cells = self._cells()
        lines = [*self._headlines(), *self._set_aside_lines()]
        return html_table(lines, cells[: MOST_SHOWN + 1], len(cells) - 1)

    def _headlines(self) -> list[str]:
        if len(self.labels) == 0:
            return [f"No window yet: the first needs {self.window:,} rows"]
        lines = [
            f"{counted(len(self.labels), 'window')} of {self.window:,} rows, "
            f"{counted(self.step, 'row')} apart, over {counted(len(self.assets), 'asset')}"
        ]
        if len(self.labels) > 1:
            kinds = Counter(event.kind for event in self.events).most_common()
            lines.append(f"{self.turnover.mean():.1%} of assets change cluster at each step")
            lines.append("Events: " + (", ".join(f"{kind} {n}" for kind, n in kinds) or "none"))
        return lines

    def _cells(self) -> list[list[str]]:
        cells = [["cluster", "size", "since", "members"]]
        for label, members in self.groups.items():
            since = self._when(int((self.labels == label).any(axis=1).argmax()))
            cells.append([str(label), str(len(members)), since, some_names(members)])
        return cells

    def _set_aside_lines(self) -> list[str]:
        aside = self.set_aside[-1] if self.set_aside else {}
        named = [f"{printable(asset)} {reason}" for asset, reason in aside.items()]
        return [f"Set aside: {some_clauses(named)}"] if named else []

    def _when(self, window: int) -> str:
        if self.dates is None:
            return f"row {self.ends[window] - 1}"
        return date_text(self.dates[window])

    def __repr__(self) -> str:
        return f"Tracking(<{len(self.labels)} windows>, <{len(self.assets)} assets>)"
