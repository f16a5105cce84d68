"""Bounds on the total weight of each cluster, in the form that every optimiser takes."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from asset_clusters.core.arrays import Floats
from asset_clusters.core.errors import InputError, listing, warn
from asset_clusters.core.options import check_number
from asset_clusters.estimators.groups import NO_GROUP, Groups, read_groups

Bounds: TypeAlias = float | Mapping[Any, float] | None

_ROUND_OFF = 1e-9


def group_caps(
    result: Groups, cap: Bounds, assets: Iterable[Hashable], *, lower: Bounds = None
) -> tuple[Floats, Floats]:
    """A and b such that `A @ weights <= b` bounds the net weight of each cluster.

    `cap=0, lower=0` makes a long-short book neutral to every cluster.

    Args:
        result: A `Clusters`, or any mapping or series from asset to group. An asset whose group
            is None or -1 is not bounded.
        cap: The most net weight: one share from -1 to 1 for every group, shares by group for
            some of them, or None for no caps.
        assets: The optimiser's own asset names, in its own order: all or some of those in `result`.
        lower: The least net weight, in the same forms as `cap`.

    Returns:
        A, (n_bounds, len(assets)), and b, (n_bounds,). The rows of the caps come first, with 1
        for each member of the group. Those of the lower bounds follow, with -1.

    Raises:
        InputError: If `result` does not list an asset or a group, or if a group's bounds are out
            of range or cannot be met.

    Example:
        >>> A, b = group_caps({"JPM": 0, "BAC": 0, "XOM": 1}, 0.6, ["XOM", "JPM"], lower={1: 0.1})
        >>> A.tolist(), b.tolist()
        ([[0.0, 1.0], [1.0, 0.0], [-1.0, 0.0]], [0.6, 0.6, -0.1])
    """
    listed = read_groups(result, "result")
    held = listed.match(tuple(assets.tolist() if hasattr(assets, "tolist") else assets))
    caps = _by_group("cap", cap, listed.names, listed.names)
    floors = _by_group("lower", lower, listed.names, held.names)
    if not caps and not floors:
        raise InputError("There is nothing to bound. Give cap or lower for at least one group.")
    if crossed := [group for group, floor in floors.items() if floor > caps.get(group, 1)]:
        raise InputError(f"lower is above cap for group {listing(crossed)}. Swap or widen them.")
    label_of = {group: label for label, group in enumerate(held.names)}
    bounds = [*caps.items(), *((group, 0.0 - floor) for group, floor in floors.items())]
    if empty := [group for group, bound in bounds if bound < 0 and group not in label_of]:
        raise InputError(
            f"None of the assets is in group {listing(empty)}, so its weight is 0, outside its "
            "bounds. Add its assets, or leave it out of the bounds."
        )
    # A book with a lower bound of 0 or less may be long-short, and need not add up to 1.
    room = sum(caps.get(group, 1) for group in held.names) + int(NO_GROUP in held.labels)
    if room < 1 - _ROUND_OFF and all(floor > 0 for floor in floors.values()):
        warn(
            f"The caps add up to {room:.4g}, so no fully invested portfolio can meet them. Raise "
            "them, or use more clusters."
        )
    if (needed := sum(floors.values())) > 1 + _ROUND_OFF:
        warn(
            f"The lower bounds add up to {needed:.4g}, so only a portfolio with leverage or short "
            "positions can meet them. Lower them, or use fewer clusters."
        )
    rows = [label_of.get(group, len(label_of)) for group, _ in bounds]
    members = np.equal.outer(rows, held.labels).astype(np.float64)
    members[len(caps) :] = 0.0 - members[len(caps) :]
    return members, np.array([bound for _, bound in bounds], dtype=np.float64)


def _by_group(
    argument: str, bounds: Any, listed: list[Hashable], default: list[Hashable]
) -> dict[Hashable, float]:
    """The bound of each group that has one; a single number is for all the `default` groups."""
    if bounds is None:
        return {}
    shares = dict(bounds.items()) if hasattr(bounds, "items") else dict.fromkeys(default, bounds)
    if unknown := shares.keys() - set(listed):
        raise InputError(
            f"{argument} names {listing(sorted(unknown, key=str))}, but the groups are "
            f"{listing(listed)}. Use those."
        )
    for share in shares.values():
        check_number(f"{argument}, which is a share such as 0.3,", share, -1, 1)
    return shares
