"""A model's features: kept in the type that came in, and sorted into groups of substitutes."""

from collections.abc import Hashable
from statistics import NormalDist
from typing import Any, Self

import attrs
import numpy as np

from asset_clusters.analysis.inputs import fit, usable_columns
from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.errors import InputError
from asset_clusters.core.weights import ObsWeights
from asset_clusters.data.gate import Observations, match_weights
from asset_clusters.data.panel import Panel
from asset_clusters.data.tables import row_labels
from asset_clusters.dependence.pairwise.pearson import pearson
from asset_clusters.estimators.clusters import Clusters
from asset_clusters.estimators.pipeline import AbstractClustersEstimator
from asset_clusters.runtime.memory import require_matrices
from asset_clusters.tree.partitions import number_by_first_member

_MIN_CORRELATION = 0.2  # Features that correlate less than this cannot stand in for each other.
_FALSE_LINK_RATE = 0.05  # The chance that noise alone links any pair.


@attrs.frozen(eq=False)
class Features:
    """A NumPy matrix or a dataframe, whose columns may hold anything that a model accepts."""

    native: Any

    @classmethod
    def of(cls, table: object) -> Self:
        """Check that `table` is a dense table."""
        if cls(table)._frame is not None:
            return cls(table)
        array = np.asarray(table.values if isinstance(table, Panel) else table)
        if array.ndim != 2:
            shape = getattr(table, "shape", array.shape)
            raise InputError(
                "X must be a dense table with one row per observation and one column per "
                f"feature; got {type(table).__name__} of shape {shape}. Convert a sparse matrix "
                "with .toarray(), and collect a lazy frame."
            )
        return cls(array)

    @property
    def names(self) -> tuple[Hashable, ...]:
        """The column names, or 0 to N - 1."""
        frame = self._frame
        return tuple(range(self.native.shape[1]) if frame is None else frame.columns)

    def take(self, rows: Ints) -> Self:
        """A copy of some rows."""
        frame = self._frame
        return type(self)(self.native[rows] if frame is None else frame[rows].to_native())

    def mixed(self, other: Self, columns: Ints) -> object:
        """A copy, in the type that came in, with some columns from another table like it."""
        frame = self._frame
        if frame is None:
            copy = self.native.copy()
            copy[:, columns] = other.native[:, columns]
            return copy
        if frame.implementation.is_pandas():  # Narwhals would rebuild every column, each time.
            copy = self.native.copy()
            for j in columns.tolist():
                copy.isetitem(j, other.native.iloc[:, j].array.copy())
            return copy
        donor = other._frame
        return frame.with_columns(*(donor[:, j] for j in columns.tolist())).to_native()

    def observations(self, weights: ObsWeights | None) -> Observations:
        """The table as numbers, with the weights matched to its rows."""
        frame = self._frame
        dates = None if frame is None or weights is None else row_labels(frame)
        panel = Panel(values=self._numbers(), assets=self.names, dates=dates, is_features=True)
        return Observations(panel, weights and match_weights(weights, panel))

    def _numbers(self) -> Floats:
        """The table as floats, with NaN for all that is not a finite number."""
        frame = self._frame
        columns = self.native.T if frame is None else (c.to_numpy() for c in frame.iter_columns())
        values = np.full(self.native.shape, np.nan)
        for position, column in enumerate(columns):
            if column.dtype.kind in "fiub":
                values[:, position] = column
            elif column.dtype.kind == "O":
                values[:, position] = [_number(cell) for cell in column]
        values[np.isinf(values)] = np.nan
        return values

    @property
    def _frame(self) -> Any:
        if isinstance(self.native, np.ndarray):
            return None
        import narwhals.stable.v2 as nw

        try:
            frame = nw.from_native(self.native, pass_through=True)
        except nw.exceptions.DuplicateError:
            raise InputError("X has duplicate column names. Rename or drop the copies.") from None
        return frame if isinstance(frame, nw.DataFrame) else None


def _number(cell: object) -> float:
    return float(cell) if isinstance(cell, int | float | np.integer | np.floating) else np.nan


def group_features(
    data: Observations, estimator: AbstractClustersEstimator, *, adapt: bool
) -> Ints:
    """Each feature's group. One that cannot be clustered, as text or a constant, stands alone.

    `adapt` allows for how features differ from returns: their scale and sign are arbitrary, and
    many belong with no other.
    """
    require_matrices(data.panel.n_assets)
    columns = usable_columns(data)
    labels = np.arange(data.panel.n_assets)
    if columns.size > 1:
        panel = data.panel.take_assets(columns)
        panel = _aligned_ranks(panel, data.weights) if adapt else panel
        # Scaled from 0 to 1, no value can be mistaken for a vendor's marker of a gap.
        low, high = panel.summary.low, panel.summary.high
        scaled = attrs.evolve(panel, values=(panel.values - low) / (high - low))
        clusters = fit(estimator, Observations(scaled, data.weights))
        labels[columns] = columns[_linked_parts(clusters) if adapt else clusters.labels]
    return number_by_first_member(labels)


def _aligned_ranks(panel: Panel, weights: ObsWeights | None) -> Panel:
    """Each feature's ranks, reversed if it mirrors the earlier feature that is most like it."""
    from scipy.stats import rankdata

    ranks = rankdata(panel.values, axis=0, nan_policy="omit" if panel.has_gaps else "propagate")
    correlation = pearson(attrs.evolve(panel, values=ranks), weights).correlation
    signs = np.ones(panel.n_assets)
    for feature in range(1, panel.n_assets):
        nearest = np.abs(correlation[feature, :feature]).argmax()
        signs[feature] = np.copysign(1, correlation[feature, nearest]) * signs[nearest]
    return attrs.evolve(panel, values=ranks * signs)


def _linked_parts(clusters: Clusters) -> Ints:
    """Divide each cluster into the parts that no correlation beyond noise holds together."""
    from scipy.sparse.csgraph import connected_components

    labels = clusters.labels
    noise = NormalDist().inv_cdf(1 - _FALSE_LINK_RATE / labels.size**2)
    least = np.tanh(noise / np.sqrt(max((clusters.n_observations or np.inf) - 3, 1)))
    are_linked = (np.abs(clusters.S) >= max(least, _MIN_CORRELATION)) & (labels[:, None] == labels)
    return connected_components(are_linked, directed=False)[1].astype(np.int64)
