"""`Groups`: any classification of assets, read once and matched by name."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from itertools import count, repeat
from typing import Any, NamedTuple, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from asset_clusters.core.arrays import Ints
from asset_clusters.core.errors import InputError, listing
from asset_clusters.data.float_frames import is_pandas

NO_GROUP = -1


@runtime_checkable
class Clustering(Protocol):
    """A result with a label for each asset, such as a `Clusters`."""

    # Pyright matches neither a converted attrs field nor a cached property with a stricter type.
    @property
    def assets(self) -> Any: ...
    @property
    def labels(self) -> Any: ...


class ByAsset(Protocol):
    """A value for each asset name: a dict, or a pandas Series indexed by name."""

    def items(self) -> Iterable[tuple[Any, Any]]: ...


Groups: TypeAlias = Clustering | ByAsset | ArrayLike
"""A `Clusters`, or a dict, pandas Series or two-column dataframe from asset to group.

None, NaN, empty text and -1 mean no group. A bare vector gives the groups of assets 0 to N - 1.
"""


class Grouping(NamedTuple):
    """Groups as numbers: `labels[i]` is the position in `names` of asset i's group, or -1."""

    assets: Sequence[Hashable]
    labels: Ints
    names: list[Hashable]

    def group_of_each(self) -> list[Hashable]:
        """The name of each asset's group, or None."""
        names = [*self.names, None]
        return [names[label] for label in self.labels.tolist()]

    def take(self, assets: Sequence[Hashable]) -> Grouping:
        """The groups of `assets` only, in their order. One that is not listed has no group."""
        labels = self.labels
        if assets != self.assets:
            label_of = dict(zip(self.assets, labels.tolist(), strict=True))
            labels = np.array([label_of.get(asset, NO_GROUP) for asset in assets], np.int64)
        used = np.flatnonzero(np.bincount(labels + 1)[1:])
        # The extra last entry is the one that a label of -1 picks.
        renumbered = np.full(len(self.names) + 1, NO_GROUP)
        renumbered[used] = np.arange(used.size)
        return Grouping(assets, renumbered[labels], [self.names[label] for label in used.tolist()])

    def match(self, assets: Sequence[Hashable]) -> Grouping:
        """`take`, but every asset must be listed, since a misspelt name would drop out unseen."""
        if assets == self.assets:
            return self._replace(assets=assets)
        if unlisted := set(assets).difference(self.assets):
            missing = [asset for asset in assets if asset in unlisted]
            raise InputError(
                f"Assets {listing(missing)} are in no cluster or group. Assets are matched by "
                f"name, and the groups list {listing(self.assets, most=3)}. Use the same names, "
                "leave these assets out, or add them to the groups, with None for no group."
            )
        return self.take(assets)


def read_groups(groups: Groups, argument: str = "groups") -> Grouping:
    """Number any kind of groups, in the sorted order of their names where these can be sorted.

    Raises:
        InputError: If `groups` is not one group for each asset. The message calls it `argument`.
    """
    if is_typed_series(groups):
        return Grouping(_series_assets(groups, argument), *number_series(groups, argument))
    assets, values = read_by_asset(groups, argument)
    return Grouping(assets, *_number(values, argument))


def is_typed_series(source: Any) -> bool:
    """Whether `source` is a pandas Series of numbers, text or categories, to be read as a whole."""
    return is_pandas(source, "Series") and (
        source.dtype.kind in "biuf" or source.dtype.name in ("str", "string", "category")
    )


def number_series(groups: Any, argument: str = "groups") -> tuple[Ints, list[Hashable]]:
    """The labels and names that `read_groups` gives, for a Series that `is_typed_series`."""
    codes, distinct = groups.array.factorize(use_na_sentinel=False)
    labels, names = _number(distinct.tolist(), argument)
    return labels[codes], names


def _number(values: list[Any], argument: str) -> tuple[Ints, list[Hashable]]:
    try:
        names = [name for name in dict.fromkeys(values) if not _is_no_group(name)]
    except TypeError:
        raise InputError(
            f"{argument} must give one group for each asset, not lists. Pass the result itself "
            "in place of result.groups, and history.at(window) in place of a whole history."
        ) from None
    with suppress(TypeError):
        names = sorted(names)
    label_of = {name: label for label, name in enumerate(names)}
    labels = np.fromiter(map(label_of.get, values, repeat(NO_GROUP)), np.int64, len(values))
    return labels, names


def nested_codes(levels: Iterable[Ints]) -> list[str]:
    """Each asset's code, such as "C2.03", from nested labels without holes, coarsest first.

    Numbers are padded, so that codes sort as text. The letter stops a spreadsheet or a CSV reader
    from taking a code for a number or a date.
    """
    codes, separator, parents = ["C"], "", None
    for labels in levels:
        parent_of = np.zeros(labels.max() + 1, np.int64)
        parent_of[labels] = 0 if parents is None else parents
        siblings = [count() for _ in codes]
        numbers = [next(siblings[parent]) for parent in parent_of.tolist()]
        width = len(str(max(numbers)))
        codes = [
            f"{codes[parent]}{separator}{number:0{width}}"
            for parent, number in zip(parent_of.tolist(), numbers, strict=True)
        ]
        separator, parents = ".", labels
    return [codes[label] for label in labels.tolist()]


def read_by_asset(source: Any, argument: str) -> tuple[tuple[Hashable, ...], list[Any]]:
    """The asset names and the value of each, from any of the types that `Groups` lists."""
    if is_pandas(source, "Series"):
        return _series_assets(source, argument), source.tolist()
    if isinstance(source, Clustering):
        return source.assets, source.labels.tolist()
    if hasattr(source, "columns"):
        assets, values = _read_frame(source, argument)
    elif hasattr(source, "items"):
        pairs = list(source.items())
        assets, values = [asset for asset, _ in pairs], [value for _, value in pairs]
    elif (vector := np.asarray(source, dtype=object)).ndim == 1:
        assets, values = [*range(vector.size)], vector.tolist()
    else:
        raise InputError(
            f"{argument} must give one value for each asset, as a dict or a pandas Series by "
            f"asset name does; got {type(source).__name__}."
        )
    _require_once(assets, argument)
    return tuple(assets), values


def _series_assets(series: Any, argument: str) -> tuple[Hashable, ...]:
    assets = series.index.tolist()
    if not series.index.is_unique:
        _require_once(assets, argument)
    return tuple(assets)


def _require_once(assets: list[Hashable], argument: str) -> None:
    if len(set(assets)) < len(assets):
        repeated = [asset for asset, times in Counter(assets).items() if times > 1]
        raise InputError(f"{argument} lists {listing(repeated)} more than once. Keep one of each.")


def _read_frame(table: Any, argument: str) -> tuple[list[Hashable], list[Any]]:
    import narwhals.stable.v2 as nw

    frame = nw.from_native(table, eager_only=True, pass_through=True)
    columns = [c.to_list() for c in frame.iter_columns()] if isinstance(frame, nw.DataFrame) else []
    # An index with a name, or of text, holds the assets; one of bare numbers is only row numbers.
    index = getattr(table, "index", None)
    if index is not None and (index.name or index.dtype.kind != "i" or len(columns) == 1):
        columns.insert(0, index.tolist())
    if len(columns) != 2:
        raise InputError(
            f"As a table, {argument} must hold the assets and one other column; got the columns "
            f"{listing(table.columns)}. Select the one to use."
        )
    return columns[0], columns[1]


def _is_no_group(name: object) -> bool:
    # Comparing pandas' NA raises an error, and NaN is the one value that differs from itself.
    return type(name).__name__ == "NAType" or name in (None, "", NO_GROUP) or name != name
