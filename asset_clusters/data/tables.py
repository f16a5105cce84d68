"""Arrays and dataframes as users hold them, to a `Panel` and back."""

import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from asset_clusters.core.arrays import EPSILON, Floats, Ints
from asset_clusters.core.errors import InputError, listing
from asset_clusters.core.extras import require
from asset_clusters.core.options import check_choice, check_whole
from asset_clusters.data.dates import are_dates, is_date
from asset_clusters.data.float_frames import by_rows, read_float_frame
from asset_clusters.data.panel import Panel

Table: TypeAlias = ArrayLike | Panel
"""A NumPy array, a pandas, polars or Arrow table, nested lists, or what `read_returns` gives."""


_ROW_LABEL_NAME = re.compile(
    r".*date.*|time(stamp)?|yyyy.*|day|month|year|period|index|row|unnamed: 0|"
)


def as_panel(data: Table, axis: int = 0, *, has_named_rows: bool = False) -> Panel:
    """Read any table. `axis=0` means that observations are rows, `axis=1` that they are columns.

    One column may label the rows: with dates, or with any text if rows are assets.
    """
    check_whole("axis", axis, 0, 1)
    if isinstance(data, Panel):
        values, columns, rows, epsilon = data.values, data.assets, data.dates, data.epsilon
    elif (plain := read_float_frame(data)) is not None:
        values, columns, rows, epsilon = plain
    elif (frame := _as_frame(data)) is None:
        (values, epsilon), columns, rows = _matrix(data), None, None
    else:
        (values, epsilon), columns, rows = _split_frame(frame, has_named_rows or axis == 1)
    if axis == 1:
        values, columns, rows = values.T, None if rows is None else tuple(rows), columns
    elif isinstance(data, Panel):
        return data
    if columns is None:
        columns = tuple(range(values.shape[1]))
    else:
        _check_asset_names(columns)
    is_features = isinstance(data, Panel) and data.is_features
    return Panel(
        values=by_rows(values), assets=columns, dates=rows, epsilon=epsilon, is_features=is_features
    )


def keep_assets[TableT: Table](data: TableT, panel: Panel, columns: Ints) -> TableT:
    """`data`, in its own type, with only some of the assets of its `panel`."""
    frame: Any = _as_frame(data)
    if isinstance(data, Panel):
        return cast(TableT, panel.take_assets(columns))
    if frame is None:
        return cast(TableT, panel.values.take(columns, axis=1))
    dropped = set(panel.assets) - {panel.assets[column] for column in columns}
    kept = [position for position, name in enumerate(frame.columns) if name not in dropped]
    return _like(data, frame[:, kept] if kept else frame.drop(frame.columns))


def replace_rows[TableT: Table](data: TableT, panel: Panel, rows: Ints, values: Floats) -> TableT:
    """`data`, in its own type, with only `rows`, and new `values` for the assets of its `panel`."""
    frame = _as_frame(data)
    if isinstance(data, Panel):
        dates = None if data.dates is None else [data.dates[row] for row in rows.tolist()]
        return cast(TableT, Panel(values=values, assets=panel.assets, dates=dates))
    if frame is None:
        return cast(TableT, values)
    import narwhals.stable.v2 as nw

    # A slice copies nothing, and keeps the frequency of a pandas index.
    is_run = rows.size > 0 and bool((np.diff(rows) == 1).all())
    frame = frame[int(rows[0]) : int(rows[-1]) + 1] if is_run else frame[rows]
    if not frame.implementation.is_pandas_like():
        names = cast("list[str]", list(panel.assets))
        numbers = nw.from_numpy(values, schema=names, backend=frame.implementation)
        return _like(data, frame.with_columns(*numbers.iter_columns()))
    native = frame.to_native()
    is_asset = native.columns.isin(panel.assets)
    result = type(native)(values, index=native.index, columns=native.columns[is_asset], copy=False)
    for position in np.flatnonzero(~is_asset).tolist():
        result.insert(position, native.columns[position], native.iloc[:, position])
    return cast(TableT, result)


def row_labels(frame: Any) -> Sequence[Hashable] | None:
    """The index of a narwhals frame of any columns, or else its first column of dates."""
    native = frame.to_native()
    if frame.implementation.is_pandas_like() and type(native.index).__name__ != "RangeIndex":
        return cast("Sequence[Hashable]", native.index)
    dated = (column for column in frame.iter_columns() if column.dtype.is_temporal())
    return next((column.to_list() for column in dated), None)


def _like[TableT: Table](data: TableT, frame: Any) -> TableT:
    """A narwhals frame in the type of `data`."""
    native = frame.to_native()
    if _is_record_batch(data):
        columns = [column.combine_chunks() for column in native.columns]
        native = require("pyarrow").record_batch(columns, schema=native.schema)
    return cast(TableT, native)


def _is_record_batch(data: object) -> bool:
    return type(data).__name__ == "RecordBatch"


def _as_frame(data: object) -> Any:
    if isinstance(data, np.ndarray | Panel | list | tuple):
        return None
    import narwhals.stable.v2 as nw

    if _is_record_batch(data):
        data = require("pyarrow").table(data)
    try:
        frame = nw.from_native(data, pass_through=True)
    except nw.exceptions.DuplicateError:
        _check_asset_names(tuple(getattr(data, "column_names", None) or cast(Any, data).columns))
        raise
    if isinstance(frame, nw.LazyFrame):
        raise InputError("Got a lazy frame. Collect it first, for example with .collect().")
    return frame if isinstance(frame, nw.DataFrame) else None


def _matrix(data: object) -> tuple[Floats, float]:
    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(data.astype(np.float64), np.nan)
    try:
        array = np.asarray(data)
    except ValueError:
        raise InputError(
            f"Got a {type(data).__name__} whose items differ in length, not a table. Pad short "
            "histories with NaN; if this came from screen, pass only its first item."
        ) from None
    if array.ndim != 2:
        came = {0: f"a {type(data).__name__}", 1: f"a vector of {array.size} values"}
        raise InputError(
            "Expected a table with one row per observation and one column per asset; got "
            f"{came.get(array.ndim, f'an array of shape {array.shape}')}. Make columns of series "
            "with numpy.column_stack or to_frame, and read a file with "
            "asset_clusters.io.read_returns."
        )
    numbers = _numbers(array)
    if numbers is None:
        faulty = [j for j in range(array.shape[1]) if _numbers(array[:, j]) is None]
        raise InputError(
            f"Columns {listing(faulty)} hold {array.dtype} values that are not real numbers. "
            "Drop or convert them."
        )
    return numbers, float(np.finfo(array.dtype).eps) if array.dtype.kind == "f" else EPSILON


def _numbers(array: NDArray[np.generic]) -> Floats | None:
    if array.dtype.kind == "O" and not any(isinstance(cell, str) for cell in array.flat):
        # NumPy reads None as NaN, but not pandas' NA.
        is_missing = [type(cell).__name__ == "NAType" for cell in array.flat]
        try:
            return np.where(np.reshape(is_missing, array.shape), np.nan, array).astype(np.float64)
        except TypeError, ValueError:
            return None
    return array.astype(np.float64, copy=False) if array.dtype.kind in "fiub" else None


def _split_frame(
    frame: Any, has_named_rows: bool
) -> tuple[tuple[Floats, float], tuple[Hashable, ...], Sequence[Hashable] | None]:
    """A dataframe's numbers, column names and row labels."""
    native, is_pandas = frame.to_native(), frame.implementation.is_pandas_like()
    names = frame.columns
    # Narwhals builds an object for each column, which costs more than clustering them.
    dtypes = list(native.dtypes if hasattr(native, "dtypes") else native.schema.types)
    is_float = {kind: str(kind).lower().startswith(("float", "double")) for kind in set(dtypes)}
    non_float = (
        [] if all(is_float.values()) else [j for j, t in enumerate(dtypes) if not is_float[t]]
    )
    rows = None
    if is_pandas and type(native.index).__name__ != "RangeIndex":
        rows = native.index
    label_columns = [j for j in non_float if _holds_labels(frame[:, j])]
    if label_columns:
        dated = [j for j in label_columns if has_named_rows or _holds_dates(frame[:, j])]
        if others := [names[j] for j in label_columns if j not in dated[:1]]:
            raise InputError(
                f"Column {listing(others)} holds text or a second set of dates, not returns. One "
                "date column may stay; drop the others or convert them to numbers. Pivot a long "
                "table to one column per asset, and transpose one whose rows are assets."
            )
        rows = frame[:, dated[0]].to_list()
        frame = frame.drop([names.pop(dated[0])])
    if not names:
        raise InputError("The table has no columns of numbers. Give one column per asset.")
    if is_pandas and not any(str(dtypes[j]) == "object" for j in {*non_float} - {*label_columns}):
        is_single = any(str(kind).lower() == "float32" for kind in is_float)
        values = frame.to_native().to_numpy(dtype=np.float64, na_value=np.nan)
        return (values, float(np.finfo(np.float32).eps) if is_single else EPSILON), (*names,), rows
    return _matrix(frame.to_numpy()), (*names,), rows


def _holds_labels(column: Any) -> bool:
    if column.dtype.is_integer():
        steps = np.diff(column.to_numpy().astype(np.float64))
        is_ordered = bool((steps > 0).all() or (steps < 0).all())
        return is_ordered and _ROW_LABEL_NAME.fullmatch(str(column.name).lower()) is not None
    return _numbers(column.drop_nulls().to_numpy()) is None


def _holds_dates(column: Any) -> bool:
    labels = column.drop_nulls()[:50].to_list()
    return bool(column.dtype.is_integer()) or all(are_dates([label]) for label in labels)


def _check_asset_names(names: tuple[Hashable, ...]) -> None:
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise InputError(f"Duplicate column names: {listing(repeated)}. Rename or drop the copies.")
    if len(names) > 1 and all(map(is_date, names)):
        raise InputError(
            f"The column names are dates ({names[0]} to {names[-1]}), so the table looks "
            "transposed. Assets must be columns: pass its transpose, data.T."
        )


def build_frame(columns: Mapping[str, object], backend: str) -> object:
    """A pandas or polars dataframe of results, whose asset names may be of mixed types."""
    check_choice("backend", backend, ("pandas", "polars"))
    return require(backend).DataFrame(columns, **({"strict": False} if backend == "polars" else {}))
