"""Find the groups that a sample missed, among the assets that fit their clusters worst.

Two assets that still correlate once the market and their clusters are taken out share a factor
that the partition lacks. Such links are sought within blocks of assets. That is enough, since a
group of s members has s (s - 1) / 2 pairs, and one linked pair draws in the rest.
"""

from functools import cached_property
from itertools import pairwise

import attrs
import numpy as np

from asset_clusters.core.arrays import Bools, Floats, Ints, Singles
from asset_clusters.grouping.evidence import SIGNIFICANT, SplitTest, chance_bar
from asset_clusters.grouping.loners import first_copies
from asset_clusters.placement.blocks import map_blocks
from asset_clusters.placement.centres import NOWHERE, Centres, Placed, first_members
from asset_clusters.placement.scores import Scores
from asset_clusters.runtime.blas import one_blas_thread
from asset_clusters.runtime.gram import rescale_to_correlation
from asset_clusters.runtime.progress import count_progress
from asset_clusters.runtime.threads import thread_map
from asset_clusters.tree.partitions import members_by_label

_BLOCK = 2048  # The most assets that are compared with each other at once.

_N_WORST_MEMBERS = 192
"""So many members of each cluster are suspected even if they fit. A small industry that the sample
missed is among the worst-fitting members of its nearest neighbour."""

_N_PROBES, _N_PROBED = 512, 16_384  # The pairs between so many assets show faint groups.
_POWER_STEPS = 6  # A factor that is worth removing stands so clear that it is found in these.
_TESTED_MEMBERS = 32  # More members of a cluster hardly sharpen the test against its rival.


def suspect_blocks(placed: Placed, is_suspect: Bools, with_worst: bool) -> list[Ints]:
    """Blocks of positions: the suspects, and if asked the worst-fitting of each cluster."""
    labels, suspects = placed.labels, np.flatnonzero(is_suspect)
    # The members of a missed group tend to pick the same few clusters.
    suspects = suspects[np.argsort(labels[suspects], kind="stable")]
    blocks = np.array_split(suspects, -(-suspects.size // _BLOCK) or 1)
    others = np.flatnonzero(~is_suspect & with_worst)
    # A fit is between -1 and 1, so one sort orders by cluster and then by fit.
    others = others[np.argsort(3 * labels[others] + placed.own[others])]
    edges = np.append(0, np.bincount(labels[others]).cumsum()).tolist()
    blocks += [others[start:stop][:_N_WORST_MEMBERS] for start, stop in pairwise(edges)]
    return [block for block in blocks if block.size > 1]


def common_factors(residuals: Singles, n_factors: int) -> Singles:
    """(n_factors, T) the leading components of what the clusters leave, such as styles."""
    basis = residuals[: 2 * n_factors].T
    for _ in range(_POWER_STEPS if n_factors else 0):
        basis = np.linalg.qr(residuals.T @ (residuals @ basis))[0]
    return np.ascontiguousarray(basis[:, :n_factors].T)


def linked_sets(
    centres: Centres, assets: Ints, labels: Ints, rows: Floats, blocks: list[Ints]
) -> list[Ints]:
    """The sets of positions that links join within a block, the largest first."""

    def link(block: Ints) -> list[Ints]:
        residuals = centres.residuals(assets[block], labels[block])
        bars = chance_bar(block.size**2, rows[block]).astype(np.float32)
        are_linked = residuals @ residuals.T > bars
        np.fill_diagonal(are_linked, False)
        linked = np.flatnonzero(are_linked.any(axis=0))
        if linked.size < 2:
            return []
        from scipy.sparse.csgraph import connected_components

        among = are_linked[linked[:, None], linked]
        n_sets, sets = connected_components(among & among.T, directed=False)
        return [block[linked[sets == label]] for label in range(n_sets)]

    with one_blas_thread():
        found = thread_map(count_progress(link, len(blocks)), blocks)
    return sorted((s for sets in found for s in sets if s.size > 1), key=len, reverse=True)


def has_faint_groups(scores: Scores, assets: Ints) -> bool:
    """Whether the assets have groups that are too small and too weak for any one link to show.

    Such groups skew the correlations. Noise and styles make them as often negative as positive.
    """
    units = scores.take(assets[:_N_PROBED])
    market = units.sum(axis=0)
    units -= np.outer(units @ market, market / (market @ market + 1e-30))
    units /= np.linalg.norm(units, axis=1, keepdims=True) + 1e-30
    probes, others = np.split(units, [min(_N_PROBES, len(units) // 4)])
    cubes = _cubed(probes @ others.T).sum(axis=1, dtype=np.float64)
    # Skewed returns add this much by the chance of a large move on the same row.
    cubes -= _cubed(probes) @ _cubed(others).sum(axis=0, dtype=np.float64)
    return bool(cubes.mean() > SIGNIFICANT * cubes.std() / np.sqrt(cubes.size))


def merge_redundant(
    scores: Scores, assets: Ints, labels: Ints, rows: Floats, trusted: Ints
) -> Ints:
    """Merge each cluster but the `trusted` with its most alike, unless they differ."""
    cleared = set[tuple[int, int]]()
    while True:
        k = int(labels.max()) + 1
        chosen = first_members(labels, _TESTED_MEMBERS)
        members = [chosen[part] for part in members_by_label(labels[chosen])]
        groups = np.flatnonzero(np.bincount(labels[chosen]) > 1)
        new = np.setdiff1d(groups, trusted)
        if new.size == 0 or groups.size < 2:
            return labels
        rivals = _rivals(scores, assets[chosen], labels[chosen], k, groups, new)
        target, taken = np.append(np.arange(k), NOWHERE), set[int]()
        for pair in zip(new.tolist(), rivals.tolist(), strict=True):
            if pair not in cleared and taken.isdisjoint(pair):
                both = np.concatenate([members[label] for label in pair])
                if _are_two_groups(scores, assets[both], rows[both], members[pair[0]].size):
                    cleared.add(pair)
                else:
                    taken.update(pair)
                    target[max(pair)] = min(pair)
        if not taken:
            return labels
        labels = target[labels]
        cleared = {pair for pair in cleared if taken.isdisjoint(pair)}


@attrs.define(slots=False)
class Copies:
    """Tells the clusters that hold only copies of one asset, or its share classes.

    Attributes:
        scores: Those of all assets.
        assets: All assets, in a random order.
    """

    scores: Scores
    assets: Ints

    def are_one_asset(self, members: Ints) -> bool:
        """Three or four near copies are one asset, unless most assets come so, as in a fit."""
        if self._are_copies(members, n_beside=0):
            return True
        return self._are_copies(members, n_beside=2) and self._are_rare

    @cached_property
    def _are_rare(self) -> bool:
        """Whether enough of the first few assets have no near copy anywhere in the table."""
        assets, probes = self.assets, self.assets[:_TESTED_MEMBERS]
        targets = self.scores.take(probes).T

        def closest(block: slice) -> tuple[Singles, Ints]:
            products = self.scores.take(assets[block]) @ targets
            products[assets[block, None] == probes] = -1
            return products.max(axis=0), assets[block][products.argmax(axis=0)]

        found = map_blocks(closest, assets.size, self.scores.n_rows)
        best = np.argmax([products for products, _ in found], axis=0)
        pairs = [np.array([probe, found[best[j]][1][j]]) for j, probe in enumerate(probes)]
        n_copied = sum(self._are_copies(pair, n_beside=0) for pair in pairs)
        # This is the bar of `first_copies`: more single assets than sets of three.
        return probes.size - n_copied > n_copied / 3

    def _are_copies(self, members: Ints, n_beside: int) -> bool:
        """What `first_copies` says of the members beside so many unrelated assets."""
        members = members[:_TESTED_MEMBERS]
        correlation = np.eye(members.size + n_beside)
        # Rounding makes copies in other units, which single precision parts, correlate at 1.
        correlation[: members.size, : members.size] = _correlation(self.scores, members).round(9)
        return not first_copies(correlation, np.arange(len(correlation)))[: members.size].any()


def _cubed(values: Singles) -> Singles:
    return values * values * values


def _rivals(scores: Scores, assets: Ints, labels: Ints, k: int, groups: Ints, new: Ints) -> Ints:
    """For each of the `new` clusters, the one of `groups` with the highest likeness."""
    sums = scores.sums(assets, labels, k)
    sizes = np.bincount(labels, minlength=k)
    pairs = np.square(sums).sum(axis=1) - np.bincount(labels, scores.columns.coverage[assets], k)
    shared_variance = np.maximum(pairs, 1e-2) * np.maximum(sizes, 1) / np.maximum(sizes - 1, 1)
    sums /= np.sqrt(shared_variance)[:, None]
    others = sums[groups].T.astype(np.float32)

    def nearest(block: slice) -> Ints:
        likeness = sums[new[block]].astype(np.float32) @ others
        likeness[new[block, None] == groups] = -np.inf
        rivals: Ints = groups[likeness.argmax(axis=1)]
        return rivals

    return np.concatenate(map_blocks(nearest, new.size, scores.n_rows))


def _are_two_groups(scores: Scores, assets: Ints, rows: Floats, n_first: int) -> bool:
    positions = np.arange(assets.size)
    evidence = SplitTest(_correlation(scores, assets), rows).weigh(*np.split(positions, [n_first]))
    return evidence.gain > evidence.cost


def _correlation(scores: Scores, assets: Ints) -> Floats:
    standardised = scores.take(assets).astype(np.float64)
    matrix: Floats = standardised @ standardised.T
    if (presence := scores.presence(assets)) is not None:
        matrix /= np.maximum((presence * scores.columns.shares) @ presence.T, 1e-9)
    rescale_to_correlation(matrix)
    return matrix
