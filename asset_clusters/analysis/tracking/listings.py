"""What the returns cannot tell a tracker: that an asset has a new name, or is gone for good."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence

import attrs
import numpy as np

from asset_clusters.analysis.tracking.events import ABSENT
from asset_clusters.analysis.tracking.state import TrackerState
from asset_clusters.core.errors import InputError, listing
from asset_clusters.data.panel import Panel


def with_delisted(state: TrackerState, assets: Iterable[Hashable]) -> TrackerState:
    """The state in which some more assets are delisted."""
    if isinstance(assets, str) or not isinstance(assets, Iterable):
        raise InputError(f"delist takes a list of names, such as [{assets!r}].")
    return attrs.evolve(state, delisted=state.delisted | {_known(state, name) for name in assets})


def with_new_names(state: TrackerState, names: Mapping[Hashable, Hashable]) -> TrackerState:
    """The state in which some assets have new names, throughout their history."""
    if not isinstance(names, Mapping):
        raise InputError(f"rename takes a dict such as {{'FB': 'META'}}; got {names!r}.")
    for old, new in names.items():
        asset = _known(state, old)
        if new != asset and not (old != asset and state.former_names.get(new) == asset):
            state = _with_name(state, asset, new)
    return state


def under_current_names(state: TrackerState, rows: Panel) -> Panel:
    """The rows with each former name replaced. Two columns of one asset become one."""
    names = [state.former_names.get(name, name) for name in _in_known_case(state, rows.assets)]
    return rows if names == [*rows.assets] else _combined(rows, names)


def _in_known_case(state: TrackerState, names: tuple[Hashable, ...]) -> Sequence[Hashable]:
    """The names as the tracker spells them, if the table as a whole has changed its case.

    One name alone in another case is left, since BCPC and BCpC are two securities.
    """
    known = {*state.result.assets, *state.former_names}
    if 2 * len(known.intersection(names)) > len(names):
        return names
    spellings = defaultdict(list)
    for name in known.difference(names):
        spellings[str(name).casefold()].append(name)
    matches = [[] if name in known else spellings[str(name).casefold()] for name in names]
    if 2 * sum(len(match) == 1 for match in matches) < len(names):
        return names
    return [m[0] if len(m) == 1 else name for name, m in zip(names, matches, strict=True)]


def _known(state: TrackerState, name: Hashable) -> Hashable:
    if (asset := state.former_names.get(name, name)) not in state.result.assets:
        raise InputError(
            f"The tracker has no asset {name!r}. Use one of its names: "
            f"{listing(state.result.assets, most=5) or 'it has none yet'}."
        )
    return asset


def _with_name(state: TrackerState, old: Hashable, new: Hashable) -> TrackerState:
    past, archive = state.result, state.archive
    # Rows under the new name may have come before the news. They join the old ones, unless a
    # window has already clustered them as another asset.
    is_kept = np.array([asset != new for asset in past.assets])
    if (past.labels[:, ~is_kept] != ABSENT).any() or state.former_names.get(new, old) != old:
        raise InputError(
            f"Cannot rename {old!r} to {new!r}, which is tracked as another asset. Choose another "
            f"name; or, if they are one asset, delist {old!r}."
        )

    def current(name: Hashable) -> Hashable:
        return new if name == old else name

    assets = tuple(current(asset) for asset in past.assets if asset != new)
    rows = _combined(archive.returns, [*map(current, past.assets)])
    column_of = {asset: column for column, asset in enumerate(rows.assets)}
    result = attrs.evolve(
        past,
        labels=past.labels[:, is_kept],
        assets=assets,
        set_aside=tuple(
            {current(asset): why for asset, why in reasons.items() if asset != new}
            for reasons in past.set_aside
        ),
        archive=attrs.evolve(
            archive,
            returns=rows.take_assets(np.array([column_of[asset] for asset in assets])),
            places=archive.places[:, is_kept],
            heights=archive.heights[:, is_kept],
        ),
    )
    former = {name: current(asset) for name, asset in state.former_names.items() if name != new}
    return attrs.evolve(
        state,
        result=result,
        delisted=frozenset(map(current, state.delisted)),
        former_names=former | {old: new},
    )


def _combined(rows: Panel, names: list[Hashable]) -> Panel:
    """The rows under new names, where columns that share a name fill each other's gaps."""
    first_of: dict[Hashable, int] = {}
    values = rows.values.copy()
    for column, name in enumerate(names):
        first = first_of.setdefault(name, column)
        if first != column:
            if (clashes := np.flatnonzero(np.abs(values[:, first] - values[:, column]) > 0)).size:
                raise InputError(
                    f"{rows.assets[first]!r} and {rows.assets[column]!r} name one asset, but have "
                    f"different returns in {rows.describe_row(int(clashes[0]))}. Leave one of them "
                    "out, or give the column another name if it is another asset."
                )
            values[:, first] = np.fmax(values[:, first], values[:, column])
    return attrs.evolve(rows, values=values[:, [*first_of.values()]], assets=tuple(first_of))
