"""`GroupSearch`: what the evidence says of one correlation matrix, worked out on demand."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from asset_clusters.core.arrays import Bools, Floats, Ints, Singles
from asset_clusters.dependence.market import market_loadings, without_factor
from asset_clusters.grouping.evidence import LEAST_MARGIN, SIGNIFICANT, SplitTest
from asset_clusters.grouping.finest import (
    LEAST_DIVISIBLE,
    beyond_chance,
    distinct_groups,
    finest_groups,
)
from asset_clusters.grouping.loners import (
    find_loners,
    first_copies,
    join_nearest,
    link_loners,
    related_minority,
    with_outsiders,
)
from asset_clusters.grouping.moves import OVERLAPPING, Mover
from asset_clusters.grouping.spectrum import count_factors, leading_ritz_pairs
from asset_clusters.runtime.gram import rescale_to_correlation
from asset_clusters.runtime.memory import require_matrices
from asset_clusters.tree.dendrogram import Dendrogram, ward_tree
from asset_clusters.tree.partitions import block_sums, compact

_LEVEL_RATIO = 1.3
"""Two levels must differ in their counts by this factor, or they are one level."""

_START_CLUSTERS = 16  # The clusters whose indicators start the search for eigenvalues.


class Levels(NamedTuple):
    """Nested partitions of all assets, coarsest first, and what there is to say about them."""

    partitions: list[Ints]
    notes: list[str]


class Findings(NamedTuple):
    """What a search keeps once common factors are gone, of what `GroupSearch` works out."""

    first: Ints
    has_added_market: bool
    spectrum: tuple[Floats, Floats]


class GroupSearch:
    """The groups in a correlation matrix, starting from a tree.

    Duplicates and share classes count once: the attributes are those of the distinct assets, and
    `distinct_of` gives each asset's position among them.

    Returns less their mean have lost most of a large group's factor along with the market, so its
    members would seem unrelated. `correlation` then has a market added, as half of each variance.

    Args:
        correlation: (N, N).
        rows: (N,) the independent observations of each asset.
        distance: (N, N), on which trees are built.
        tree: A tree on those distances, if there is one already.
        earlier: The findings on the same assets before their common factors were removed.
        volatility: (N,) that of each asset, if it is known.
    """

    def __init__(
        self,
        correlation: Floats,
        rows: Floats,
        distance: Floats,
        tree: Dendrogram | None = None,
        earlier: Findings | None = None,
        volatility: Floats | None = None,
    ) -> None:
        # Taking the assets by their place in the data keeps the order of the columns out of it.
        self.market = market_loadings(correlation)
        order = np.argsort(-self.market.round(12), kind="stable")
        self._first: Ints = earlier.first if earlier else first_copies(correlation, order)
        self._known_spectrum = earlier and earlier.spectrum
        is_distinct = self._first == np.arange(order.size)
        self.distinct_of: Ints = (is_distinct.cumsum() - 1)[self._first]
        is_demeaned = earlier.has_added_market if earlier else False
        if volatility is not None:
            # The cap keeps two wild assets that hedge each other from speaking for all.
            weights = np.minimum(volatility / np.median(volatility), 3)
            is_demeaned |= _is_calm(weights @ correlation @ weights / (weights @ weights), rows)
        if not is_distinct.all():
            require_matrices(order.size, 3)
            correlation, distance = _among(correlation, is_distinct), _among(distance, is_distinct)
            self.market, tree = market_loadings(correlation), None
        equal_sum = self.market.sum() / np.sqrt(self.market.size)
        self.has_added_market = is_demeaned or _is_calm(equal_sum, rows)
        if self.has_added_market:
            require_matrices(order.size, 2)
            correlation = (correlation + 1) / 2
            self.market = market_loadings(correlation)
        self.correlation, self.rows, self._distance = correlation, rows[is_distinct], distance
        self.tree = tree or ward_tree(distance)
        self._order = self.distinct_of[order[is_distinct[order]]]
        self._sectors: dict[int, Ints] = {}

    @cached_property
    def residual(self) -> Singles:
        """The correlation with the market removed."""
        return without_factor(self.correlation, self.market, np.float32)

    @cached_property
    def mover(self) -> Mover:
        """Moves assets between clusters."""
        return Mover(self.residual, self._order)

    @cached_property
    def spectrum(self) -> tuple[Floats, Floats]:
        """The leading eigenvalues of `residual`, and their eigenvectors as rows.

        They are those from before any common factor was removed, which depend on no partition.
        """
        if self._known_spectrum:
            return self._known_spectrum
        labels = self.tree.splits.labels(min(_START_CLUSTERS, self.rows.size))
        start = labels == np.arange(labels.max() + 1)[:, None]
        return leading_ritz_pairs(self.residual, start.astype(np.float64))

    def findings(self) -> Findings:
        """What a search on the same assets need not work out again."""
        return Findings(self._first, self.has_added_market, self.spectrum)

    def count(self, fineness: float) -> int:
        """The number of groups. Where they overlap, it is `fineness` times that of the factors.

        Where they do not, it is that of the level nearest to `fineness` times the finest count.
        """
        if not self.overlaps:
            wanted = fineness * _count(self._clear_groups)
            return min(map(_count, self._clear_levels), key=lambda n: abs(np.log(n / wanted)))
        n_factors = 1 + count_factors(self.spectrum[0], self.rows.size, self.rows.mean())
        k = min(max(round(fineness * n_factors), 1), self.rows.size)
        labels = compact(with_outsiders(self.correlation, self._moved(k), self.rows))
        self._sectors[_count(labels)] = labels
        return _count(labels)

    def levels(self, k: int) -> Levels:
        """The partitions at which the data has structure. Where groups overlap, one has k."""
        notes = []
        if self.overlaps and k <= self.rows.size:
            chosen = self._sectors[k] if k in self._sectors else self._moved(k)
            partitions = self._with_coarser(chosen)
            cells = compact(chosen * _count(self._finest) + self._finest)
            if k < _count(self._finest):
                finer = distinct_groups(self._split_test, self.mover, cells, chosen)
                partitions += [finer] if _count(finer) >= _LEVEL_RATIO * k else []
        else:
            partitions = self._clear_levels
            if _count(self._clear_groups) > 1:
                sizes = np.bincount(self._clear_groups[self.distinct_of])
                if n_loners := np.count_nonzero(sizes == 1):
                    verb = "assets correlate" if n_loners > 1 else "asset correlates"
                    notes.append(f"{n_loners:,} {verb} with no group.")
        return Levels([labels[self.distinct_of] for labels in partitions], notes)

    @cached_property
    def _split_test(self) -> SplitTest:
        return SplitTest(self.correlation, self.rows)

    @cached_property
    def _finest(self) -> Ints:
        labels = finest_groups(self._split_test, self.mover, self._distance, self.tree)
        return beyond_chance(self._split_test, self.mover, labels, self.rows)

    @cached_property
    def overlaps(self) -> bool:
        """Whether the finest groups are nested and many assets lie near their borders."""
        if self._related is not None:
            return False
        finest = self._finest
        if not finest.any() or self.mover.border_share(finest, self.rows) <= OVERLAPPING:
            return False
        # Weak members lie near borders too, but groups that share nothing have no coarser level.
        return self._groups_of_groups(finest, self._leftover_clusters) is not None

    @cached_property
    def _leftover_clusters(self) -> Ints:
        return self.mover.leftover_clusters(self._finest, self.rows)

    @cached_property
    def _related(self) -> Bools | None:
        return related_minority(self.correlation, self.rows)

    @cached_property
    def _clear_groups(self) -> Ints:
        """The finest groups and their loners. Where nothing at all is related, that is one."""
        if (related := self._related) is not None:
            labels = np.full(related.size, -1)
            labels[related] = self._groups_among(related)
            labels = join_nearest(self.correlation, labels, self.rows)
            loners = np.flatnonzero(labels < 0)
        else:
            labels = self._finest.copy()
            if 0 < self._leftover_clusters.size < _count(labels):
                labels = distinct_groups(
                    self._split_test, self.mover, labels, 0 * labels, self._leftover_clusters
                )
            is_loner = find_loners(self.correlation, labels, self.rows)
            loners = np.flatnonzero(is_loner)
            if 0 < loners.size < labels.size / 2 and labels.any():
                # Loners weaken their clusters, which can then be mistaken for parts of others.
                labels[~is_loner] = self._groups_among(~is_loner)
        if loners.size:
            links = link_loners(self.correlation[loners[:, None], loners], self.rows[loners])
            if _count(links) < self.distinct_of.size:
                labels[loners] = _count(labels) + links
        return compact(labels)

    def _groups_among(self, is_kept: Bools) -> Ints:
        correlation, distance = _among(self.correlation, is_kept), _among(self._distance, is_kept)
        search = GroupSearch(correlation, self.rows[is_kept], distance)
        return search._clear_groups[search.distinct_of]

    @cached_property
    def _clear_levels(self) -> list[Ints]:
        return self._with_coarser(self._clear_groups)

    def _moved(self, k: int) -> Ints:
        return self.mover.move_softly(self.tree.splits.labels(k))

    def _with_coarser(self, labels: Ints) -> list[Ints]:
        """A partition after all the levels above it."""
        coarser = self._groups_of_groups(labels)
        return [labels] if coarser is None else [*self._with_coarser(coarser), labels]

    def _groups_of_groups(self, labels: Ints, ignored: Ints | None = None) -> Ints | None:
        """The same search on the clusters' mean returns, if it finds more than one group."""
        k, sizes = _count(labels), np.bincount(labels)
        is_group = sizes > 1
        if ignored is not None:
            is_group[ignored] = False
        groups = np.flatnonzero(is_group)
        if groups.size < LEAST_DIVISIBLE:
            return None
        blocks = block_sums(self.correlation, labels, k)
        among = (blocks + blocks.T)[groups[:, None], groups]
        if among.diagonal().min() <= 0:
            return None
        rescale_to_correlation(among)
        rows = (np.bincount(labels, self.rows) / sizes)[groups]
        residual = without_factor(among, market_loadings(among), np.float64)
        search = GroupSearch(among, rows, np.sqrt((1 - residual) / 2))
        if not search._finest.any():
            return None
        parents = np.arange(k) + k
        parents[groups] = search._clear_groups[search.distinct_of]
        n_children = np.unique(parents[groups], return_counts=True)[1]
        # Among thousands of groups a few are broken by chance, and their parts make no level.
        is_level = n_children.max() < (1 - LEAST_MARGIN) * groups.size
        is_level &= _LEVEL_RATIO * n_children.size <= groups.size
        return compact(parents)[labels] if is_level else None


def _is_calm(share: float, rows: Floats) -> bool:
    """Whether a sum of assets, with this `share` of independent ones' variance, offsets itself."""
    return bool(share < 1 - SIGNIFICANT * np.sqrt(2 / rows.mean()))


def _count(labels: Ints) -> int:
    return int(labels.max()) + 1


def _among(matrix: Floats, is_kept: Bools) -> Floats:
    return matrix.compress(is_kept, axis=0).compress(is_kept, axis=1)
