"""From the clusters of a sample to those of all assets: place, look again, and place again."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from asset_clusters.core.arrays import Bools, Floats, Ints
from asset_clusters.grouping.evidence import SIGNIFICANT
from asset_clusters.placement.centres import NOWHERE, Centres, Placed
from asset_clusters.placement.misfits import Usual, fit_nowhere, share_only_market, stand_alone
from asset_clusters.placement.scores import Scores
from asset_clusters.placement.second_look import (
    Copies,
    linked_sets,
    merge_redundant,
    suspect_blocks,
)
from asset_clusters.runtime import memory
from asset_clusters.tree.partitions import members_by_label

TRUSTED_SIZE = 8
"""With fewer members in the sample, a cluster may be a chance part of a larger group."""

_MOST_ROUNDS = 12  # Thousands of groups of five are found in five rounds.
_MOST_SEEDS = 2000  # Each costs a product with the assets, and many are parts of the same group.

_CLEAR_LEAD = 0.1
"""An asset whose cluster leads the next by this much correlation, and significantly, is not placed
again when the centres shift. That saves most of every pass but the first."""

_LEAST_NEW = 3
"""A new cluster that is taken out of an old one needs so many members. Among millions of pairs,
fat tails make a few that seem to have a factor of their own."""


class Extended(NamedTuple):
    """Each asset's cluster, or `NOWHERE`, and whether the search for more had to stop early."""

    labels: Ints
    is_cut_short: bool


def extend(scores: Scores, assets: Ints, start: Ints, rows: Floats, *, is_clear: bool) -> Extended:
    """Label all `assets`, which are in a random order, given the clusters of the first few.

    Args:
        scores: Those of all assets.
        assets: (N,) the order of the other arguments, and of the result.
        start: The labels of the sample. They keep their numbers, and new clusters follow them.
        rows: (N,) the independent observations of each asset.
        is_clear: Whether the sample has clear groups. If they overlap, any two members of a
            cluster may correlate, so new groups are sought only among assets that fit nowhere.
    """
    n_labels, sample, rng = int(start.max()) + 1, assets[: start.size], np.random.default_rng(0)
    centres = Centres(scores, sample, start)
    state = _Placement(scores, assets, rows, centres.place(assets))
    order, has_grown = np.arange(assets.size), np.zeros(n_labels, np.bool_)
    copies = Copies(scores, assets)
    for round_ in range(_MOST_ROUNDS):
        centres, is_suspect = Centres(scores, assets, state.labels), state.fits_nowhere
        if is_clear:
            is_suspect = is_suspect | state.is_weak | has_grown[state.placed.labels]
        blocks = suspect_blocks(state.placed.take(order), is_suspect[order], is_clear)
        nearest = np.minimum(state.placed.labels, centres.sizes.size - 1)
        seeds = linked_sets(centres, assets, nearest, rows, [order[b] for b in blocks])
        # Copies always link, and their sum would draw in others as if they made a group.
        kept = (seed for seed in seeds if not state.is_one_asset(seed, copies))
        seeds = list(islice(kept, _MOST_SEEDS))
        room = memory.MAX_WHOLE - int(np.count_nonzero(centres.sizes > 1))
        if not seeds or room <= 0:
            state = state if round_ else state.placed_again(state.labels, centres)
            break
        before, state = state, state.with_seeds(seeds[:room], n_labels, copies)
        is_new = state.labels >= n_labels
        if not is_new.any():
            seeds = []
            break
        n_labels = int(state.placed.labels.max()) + 1
        # A cluster that gave up one group may hold more, so all its members are suspects now.
        has_grown = np.zeros(max(n_labels, has_grown.size), np.bool_)
        has_grown[before.labels[is_new & ~before.fits_nowhere]] = True
        order = rng.permutation(assets.size)  # The suspects are dealt into other blocks.
    if not is_clear:
        return Extended(state.labels, is_cut_short=bool(seeds))
    state = state.merged(np.flatnonzero(np.bincount(start) >= TRUSTED_SIZE))
    return Extended(state.with_market_followers(), is_cut_short=bool(seeds))


class _Placement:
    """Every asset's best cluster, and how well it fits there."""

    def __init__(self, scores: Scores, assets: Ints, rows: Floats, placed: Placed) -> None:
        self._scores, self._assets, self._rows, self.placed = scores, assets, rows, placed
        sizes = np.bincount(placed.labels)
        self._usual = usual = Usual.of(placed, rows, sizes.size)
        self.labels: Ints = np.where(stand_alone(placed, usual, rows), NOWHERE, placed.labels)
        self.fits_nowhere = fit_nowhere(placed, usual, rows) | (self.labels == NOWHERE)
        # The members of many small groups, each met once, make a cluster with no factor of its own.
        self.is_weak: Bools = placed.own < np.median(usual.own[sizes > 0]) / 2

    def placed_again(self, labels: Ints, centres: Centres | None = None) -> _Placement:
        """The state at the centres of `labels`. Only the assets in doubt are placed again."""
        centres = centres or Centres(self._scores, self._assets, labels)
        is_changed = np.zeros(self.placed.labels.max() + 1, np.bool_)
        is_changed[self.labels[(labels != self.labels) & ~self.fits_nowhere]] = True
        is_close = self.placed.lead < np.maximum(_CLEAR_LEAD, SIGNIFICANT / np.sqrt(self._rows))
        in_doubt = self.fits_nowhere | self.is_weak | is_close | is_changed[self.placed.labels]
        doubtful = np.flatnonzero(in_doubt | (centres.sizes[labels] < 2))
        placed = Placed(*(part.copy() for part in self.placed))  # type: ignore[arg-type]
        again = centres.place(self._assets[doubtful])
        for part, new_part in zip(placed, again, strict=True):
            part[doubtful] = new_part
        return _Placement(self._scores, self._assets, self._rows, placed)

    def with_seeds(self, seeds: list[Ints], first: int, copies: Copies) -> _Placement:
        """Let each seed draw in its members, as a cluster from `first` on; keep those that last."""
        labels = self.labels.copy()
        for label, seed in enumerate(seeds, start=first):
            labels[seed] = label
        state = self.placed_again(labels)
        kept = merge_redundant(
            self._scores, self._assets, state.labels, self._rows, np.arange(first)
        ).copy()
        new = np.flatnonzero(kept >= first)
        new = new[np.argsort(kept[new], kind="stable")]
        for members in np.split(new, np.flatnonzero(np.diff(kept[new])) + 1):
            if members.size and self._is_spurious(members, copies):
                kept[members] = self.labels[members]
        return state if np.array_equal(kept, state.labels) else state.placed_again(kept)

    def merged(self, trusted: Ints) -> _Placement:
        """Merge the clusters that are one group after all, and dissolve those of one member."""
        labels = merge_redundant(self._scores, self._assets, self.labels, self._rows, trusted)
        has_single = (np.bincount(labels + 1)[1:] == 1).any()
        return self.placed_again(labels) if has_single or (labels != self.labels).any() else self

    def with_market_followers(self) -> Ints:
        """The labels, with one cluster for the assets that share only the market with theirs.

        No link reveals those, since nothing is left of them but noise.
        """
        follows = share_only_market(self.placed, self._usual, self._rows) & (self.labels != NOWHERE)
        if np.count_nonzero(follows) < _LEAST_NEW:
            return self.labels
        new = int(self.labels.max()) + 1
        labels = np.where(follows, new, self.labels)
        return merge_redundant(self._scores, self._assets, labels, self._rows, np.arange(new))

    def is_one_asset(self, members: Ints, copies: Copies) -> bool:
        """Whether some assets are mere copies of one that has a cluster."""
        return not self._are_loners(members) and copies.are_one_asset(self._assets[members])

    def _is_spurious(self, members: Ints, copies: Copies) -> bool:
        """Whether a new cluster is too small or mere copies, unless it was made of loners."""
        is_small = members.size < (2 if self._are_loners(members) else _LEAST_NEW)
        return is_small or self.is_one_asset(members, copies)

    def _are_loners(self, members: Ints) -> bool:
        return bool((self.labels[members] == NOWHERE).all())


def subdivide(scores: Scores, assets: Ints, labels: Ints, coarse: Ints, fine: Ints) -> Ints:
    """Place each asset in one of the sample's `fine` clusters within its `coarse` one.

    `labels` extend `coarse` to all assets. Their new clusters stay whole, after those of `fine`.
    """
    centres, n_coarse = Centres(scores, assets[: fine.size], fine), int(coarse.max()) + 1
    refined = labels - n_coarse + centres.sizes.size
    for label, members in enumerate(members_by_label(labels)[:n_coarse]):
        refined[members] = centres.place(assets[members], np.unique(fine[coarse == label])).labels
    # The sample's assets stay where the fit put them, so that none of its clusters is lost.
    stays = np.flatnonzero(labels[: fine.size] == coarse)
    refined[stays] = fine[stays]
    return refined
