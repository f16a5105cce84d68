"""Whether an asset fits its best cluster at all, judged by how the cluster's members do."""

from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np

from asset_clusters.core.arrays import Bools, Floats, Ints
from asset_clusters.grouping.evidence import SIGNIFICANT, chance_bar
from asset_clusters.placement.centres import Placed

_LEVEL = 0.05  # At most this share of unrelated assets reach their best cluster by chance.

_OUTSIDE = 2.5
"""The deviations below a typical member at which an asset is no longer like the members. Fewer
than one member in a hundred lies so low."""


class Usual(NamedTuple):
    """How the members of the clusters fit.

    Attributes:
        raw: (k,) the `Placed.raw` of each cluster's typical member.
        own: (k,) its `Placed.own`.
        variance: That of `own` within the clusters.
        noise: The part of it that comes from having a limited number of rows.
    """

    raw: Floats
    own: Floats
    variance: float
    noise: float

    @classmethod
    def of(cls, members: Placed, rows: Floats, k: int) -> Self:
        """Weighting each member by its fit keeps a crowd of loners from setting the standard."""
        labels, weights = members.labels, members.raw.clip(1e-9)
        # Chance fits hardly count, since in a wide table they can outnumber the members by far.
        weights = np.where(members.raw > chance_bar(k, rows), weights, 1e-6 * weights)
        totals = np.bincount(labels, weights, k) + 1e-30
        raw = np.bincount(labels, weights * members.raw, k) / totals
        own = np.bincount(labels, weights * members.own, k) / totals
        variance = np.average(np.square(members.own - own[labels]), weights=weights)
        return cls(raw, own, float(variance), float(np.average(1 / rows, weights=weights)))


def fit_nowhere(placed: Placed, usual: Usual, rows: Floats) -> Bools:
    """The assets that are unrelated to their best cluster, or share only the market with it."""
    own = usual.own[placed.labels]
    chance = NormalDist().inv_cdf(1 - _LEVEL / usual.raw.size) / np.sqrt(rows)
    # A real sector has loose members too, so an asset must be looser than they are to be refused.
    spread = np.sqrt(usual.variance + np.maximum(1 / rows - usual.noise, 0))
    is_outside = placed.own < np.minimum(own / 2, own - _OUTSIDE * spread)
    are_misfits: Bools = (placed.raw < chance) | (is_outside & (own > spread))
    return are_misfits


def stand_alone(placed: Placed, usual: Usual, rows: Floats) -> Bools:
    """The assets that `find_loners` would take out of their clusters."""
    return _are_unrelated(placed.raw, usual.raw, placed.labels, rows)


def share_only_market(placed: Placed, usual: Usual, rows: Floats) -> Bools:
    """The assets that would stand alone if the market were left out."""
    return _are_unrelated(placed.own, usual.own, placed.labels, rows)


def _are_unrelated(fits: Floats, usual: Floats, labels: Ints, rows: Floats) -> Bools:
    """Whether each fit could be chance, and is clearly under half of what is usual."""
    clearly_below = usual[labels] / 2 - SIGNIFICANT / np.sqrt(rows)
    are_unrelated: Bools = fits.clip(0) < np.minimum(chance_bar(usual.size, rows), clearly_below)
    return are_unrelated
