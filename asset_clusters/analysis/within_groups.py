"""Each group's mean return, and signals less the mean of their group."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from typing import Any, cast

import attrs
import numpy as np

from asset_clusters.analysis.by_asset import read_numbers
from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.errors import InputError, listing
from asset_clusters.core.extras import require
from asset_clusters.data.dates import are_dates
from asset_clusters.data.gate import as_features, check_data
from asset_clusters.data.labelled import text_names
from asset_clusters.data.panel import Panel
from asset_clusters.data.tables import Table, replace_rows
from asset_clusters.estimators.group_means import group_means, less_group_means
from asset_clusters.estimators.groups import (
    Groups,
    is_typed_series,
    number_series,
    read_groups,
)


def neutralise[Values](values: Values, groups: Groups) -> Values:
    """Subtract from each value the mean of its group on the same date.

    Args:
        values: One signal, as a dict or a pandas Series by asset name, as a dataframe of names
            and values, or as a vector for assets 0 to N - 1. Or a (n_dates, n_assets) table of
            signals. Gaps are NaN, and count in no mean. Signals are features, so they may be
            levels, ranks or indicators.
        groups: A `Clusters`, or any mapping or series from asset to group.

    Returns:
        The values in the type, order and shape that came in, adding up to 0 in each group. An
        asset that is alone in its group gets 0, and one that is in no group gets NaN.

    Raises:
        InputError: If a value is infinite or not a number, or if `groups` holds fractions or does
            not list an asset.

    Example:
        >>> sectors = {"JPM": "Banks", "BAC": "Banks", "XOM": "Oil"}
        >>> neutralise({"JPM": 3, "BAC": 1, "XOM": 5}, sectors)
        {'JPM': 1.0, 'BAC': -1.0, 'XOM': 0.0}
    """
    if _share_assets(values, groups):
        # A faulty value is found again below, where the error can name its asset.
        with suppress(InputError):
            return cast(Values, _neutralise_by_position(values, groups))
    grouping = read_groups(groups)
    if _is_table(values):
        table: Any = values
        panel = check_data(as_features(table), min_rows=1).panel
        neutral = _less_group_means(panel.values, *grouping.match(panel.assets)[1:])
        if isinstance(values, Panel):
            return cast(Values, attrs.evolve(values, values=neutral))
        if _is_indexed_by_date(table, panel):
            return cast(Values, type(table)(neutral, table.index, table.columns, copy=False))
        return cast(Values, replace_rows(table, panel, np.arange(len(neutral)), neutral))
    assets, signal = read_numbers(values, "values")
    neutral = _less_group_means(signal[None], *grouping.match(assets)[1:])[0]
    return cast(Values, _vector_like(values, assets, neutral))


def cluster_returns[TableT: Table](groups: Groups, returns: TableT) -> TableT:
    """The return series of each group: the equally weighted mean of the members present.

    Args:
        groups: A `Clusters`, or any mapping or series from asset to group.
        returns: (n_observations, n_assets), with NaN for gaps.

    Returns:
        (n_observations, n_groups) in the type that came in, with its dates, and with NaN where
        no member is present. Columns are the groups that have a member in `returns`, sorted.

    Raises:
        InputError: If the table does not hold returns, or has an asset that `groups` does not list.

    Example:
        >>> cluster_returns([0, 0, 1], np.array([[0.01, 0.03, -0.01]])).tolist()
        [[0.02, -0.01]]
    """
    panel = check_data(returns, min_rows=1).panel
    grouping = read_groups(groups).match(panel.assets)
    if not grouping.names:
        raise InputError(f"None of the assets {listing(panel.assets)} has a group. Give them one.")
    means = group_means(panel.values, grouping.labels, len(grouping.names))
    return cast(TableT, _table_like(returns, panel, grouping.names, means))


def _share_assets(signal: Any, groups: Any) -> bool:
    """Whether two pandas Series list the same assets in one order, so that no name need be read."""
    if not (is_typed_series(signal) and is_typed_series(groups) and signal.dtype == np.float64):
        return False
    return bool(groups.index.is_unique and signal.index.equals(groups.index))


def _neutralise_by_position(signal: Any, groups: Any) -> object:
    row = check_data(as_features(signal.to_numpy()[None]), min_rows=1).panel
    neutral = _less_group_means(row.values, *number_series(groups))[0]
    return type(signal)(neutral, index=signal.index, name=signal.name, copy=False)


def _less_group_means(values: Floats, labels: Ints, names: list[Hashable]) -> Floats:
    # Every asset would be alone in its group, and the signal would come back as zeros.
    if fractions := [name for name in names if isinstance(name, float) and name % 1]:
        raise InputError(
            f"groups holds fractions such as {fractions[0]:.4g}, which look like a signal. Pass "
            "the signal first and the groups second, and name groups by text or whole numbers."
        )
    return less_group_means(values, labels, len(names))


def _is_indexed_by_date(source: Any, panel: Panel) -> bool:
    """Whether a table is pandas' with only assets as columns, and so can be rebuilt directly."""
    return hasattr(source, "iloc") and len(source.columns) == panel.n_assets


def _is_table(values: Any) -> bool:
    if hasattr(values, "columns"):
        return not _lists_assets(values)
    return isinstance(values, Panel) or np.ndim(values) > 1


def _lists_assets(table: Any) -> bool:
    """Whether a dataframe is one signal: a column of names that are not dates, and one other."""
    if len(table.columns) != 2:
        return False
    import narwhals.stable.v2 as nw

    frame = nw.from_native(table, eager_only=True, pass_through=True)
    names = frame[:3, 0].to_list() if isinstance(frame, nw.DataFrame) else []
    return bool(names) and isinstance(names[0], str) and not are_dates(names)


def _vector_like(source: Any, assets: tuple[Hashable, ...], values: Floats) -> object:
    if isinstance(source, Mapping):
        return dict(zip(assets, values.tolist(), strict=True))
    if isinstance(source, list | tuple):
        return type(source)(values.tolist())
    if hasattr(source, "columns"):
        import narwhals.stable.v2 as nw

        frame = nw.from_native(source, eager_only=True)
        signal = nw.new_series(frame.columns[1], values, backend=frame.implementation)
        return frame.with_columns(signal).to_native()
    if hasattr(source, "index"):
        return type(source)(values, index=source.index, name=source.name)
    return type(source)(source.name, values) if hasattr(source, "name") else values


def _table_like(source: Any, panel: Panel, names: list[Hashable], values: Floats) -> object:
    """A table of the type and with the dates of `source`, and with other columns of numbers."""
    if isinstance(source, Panel):
        return Panel(values=values, assets=tuple(names), dates=panel.dates)
    if not hasattr(source, "columns"):
        return values
    if _is_indexed_by_date(source, panel):
        return type(source)(values, source.index, names, copy=False)
    if type(source).__name__ == "RecordBatch":  # Narwhals takes only Arrow's tables.
        whole: Any = _table_like(require("pyarrow").table(source), panel, names, values)
        return whole.combine_chunks().to_batches()[0]
    import narwhals.stable.v2 as nw

    frame, assets = nw.from_native(source, eager_only=True), set(panel.assets)
    dates = [column for column in frame.columns if column not in assets]
    if clashing := set(dates) & set(names):
        raise InputError(f"Group {listing(clashing)} has the name of the dates. Rename either.")
    if frame.implementation.is_pandas_like():
        table = type(source)(values, index=source.index, columns=names, copy=False)
        for column in dates:
            table.insert(0, column, source[column])
        return table
    numbers = nw.from_numpy(values, schema=text_names(names), backend=frame.implementation)
    dated = numbers.with_columns(*(frame[column] for column in dates))
    return dated.select(*dates, *numbers.columns).to_native()
