"""Which cluster an asset follows most closely, and whether it fits there at all."""

from typing import NamedTuple

import numpy as np

from asset_clusters.core.arrays import Bools, Floats, Ints, Singles
from asset_clusters.placement.blocks import map_blocks
from asset_clusters.placement.scores import Scores
from asset_clusters.runtime.jit import kernel

NOWHERE = -1

_ENOUGH_MEMBERS = 256
"""The members that are summed into a centre. Even if pairs correlate at only 0.1, their sum then
correlates with the group's factor at 0.98."""


class Placed(NamedTuple):
    """For some assets: a cluster, and two correlations with the sum of its other members.

    `raw` is the plain correlation, and `own` what is left of it without the market. `lead` is
    how far the cluster was ahead of the next best.
    """

    labels: Ints
    raw: Floats
    own: Floats
    lead: Floats

    def take(self, positions: Ints) -> Placed:
        """The same for some of the assets."""
        return Placed._make(part[positions] for part in self)


class Centres:
    """The summed scores of each cluster.

    Args:
        scores: Those of all assets.
        members: The assets that make up the clusters, in a random order.
        labels: Their clusters, or `NOWHERE`. A cluster may be empty.
    """

    def __init__(self, scores: Scores, members: Ints, labels: Ints) -> None:
        self._scores, k = scores, int(labels.max()) + 1
        self.sizes = np.bincount(labels + 1, minlength=k + 1)[1:]
        # Short histories take more members, to have as many on each row.
        self._most = round(_ENOUGH_MEMBERS / scores.columns.coverage[members[:1000]].mean())
        chosen = first_members(labels, self._most)
        self._label_of = np.full(len(scores.columns.values), NOWHERE)
        self._label_of[members[chosen]] = labels[chosen]
        self.sums = scores.sums(members[chosen], labels[chosen], k)
        self._singles = self.sums.astype(np.float32)

        # In this market every group weighs the same. In that of all assets, the largest group
        # would be part of the market, and an unrelated asset would seem to follow the others.
        is_group = self.sizes > 1
        norms = np.linalg.norm(self.sums, axis=1) + 1e-30
        self._in_market = is_group / norms
        # Groups that do not correlate on average have no market. In returns less an index, their
        # sum is the opposite of the largest group's own factor.
        n_groups = np.count_nonzero(is_group)
        self._in_market *= n_groups > 1 and np.square(self._in_market @ self.sums).sum() > n_groups
        self._market = (self._in_market @ self.sums).astype(np.float32)

    def total(self) -> Floats:
        """(T,) the sum of the scores of all members, from those that were summed."""
        total: Floats = np.maximum(self.sizes / self._most, 1) @ self.sums
        return total

    def place(self, assets: Ints, open_labels: Ints | None = None) -> Placed:
        """Put each asset in the cluster it correlates with most; by default, of two or more."""
        if open_labels is None:
            open_labels = np.flatnonzero(self.sizes >= min(2, int(self.sizes.max())))
        position = np.full(self.sizes.size + 1, NOWHERE)
        position[open_labels] = np.arange(open_labels.size)
        sums, market = self.sums[open_labels], self._market / (np.linalg.norm(self._market) + 1e-9)
        left = sums - np.outer(sums @ market, market)
        targets = np.vstack([left, market]).T.astype(np.float32, "C")
        whole = np.square(targets[:, :-1]).sum(axis=0, keepdims=True)

        # The returns are read fastest in the order in which they are stored.
        order = np.argsort(assets)

        def place_block(block: slice) -> Placed:
            chosen = assets[order[block]]
            scores, presence = self._scores.take(chosen), self._scores.presence(chosen)
            best, lead = np.empty(chosen.size, np.int64), np.empty(chosen.size)
            products = scores @ targets
            _choose(
                products,
                whole if presence is None else _on_own_rows(products, presence, targets),
                position[self._label_of[chosen]],
                self._scores.columns.coverage[chosen],
                best,
                lead,
            )
            return self._measured(chosen, open_labels[best], scores)[0]._replace(lead=lead)

        positions = np.empty_like(order)
        positions[order] = np.arange(order.size)
        return _joined(map_blocks(place_block, assets.size, self._scores.n_rows)).take(positions)

    def measure(self, assets: Ints, labels: Ints) -> Placed:
        """How well assets fit the clusters that are given."""

        def measure_block(block: slice) -> Placed:
            return self._measured(assets[block], labels[block], self._scores.take(assets[block]))[0]

        return _joined(map_blocks(measure_block, assets.size, self._scores.n_rows))

    def residuals(self, assets: Ints, labels: Ints) -> Singles:
        """(n, T) the scores less what the market and the given clusters explain, of length 1."""
        scores = self._scores.take(assets)
        slopes = self._measured(assets, labels, scores)[1].astype(np.float32)
        _subtract(scores, labels, self._singles, self._market, slopes)
        return scores

    def _measured(self, assets: Ints, labels: Ints, scores: Singles) -> tuple[Placed, Floats]:
        products = np.empty((6, assets.size))
        _multiply(scores, labels, self._singles, self._market, products)
        # These are the products of x, the asset; c, its cluster; and m, the market.
        xx, xc, xm, cc, cm, mm = products
        spread = cc * mm - cm**2
        slopes = np.where(
            spread > 1e-6 * cc * mm,
            np.array([xc * mm - xm * cm, xm * cc - xc * cm]) / np.maximum(spread, 1e-30),
            [xc / (cc + 1e-30), 0 * xc],
        )
        # A member is taken out of its cluster and of the market, or it would vouch for itself.
        in_c = 1.0 * (self._label_of[assets] == labels)
        in_m = in_c * self._in_market[labels]
        cc, mm = cc - in_c * (2 * xc - xx), mm - in_m * (2 * xm - in_m * xx)
        cm = cm - in_c * xm - in_m * (xc - xx)
        xc, xm = xc - in_c * xx, xm - in_m * xx
        cc, mm = np.maximum(cc, 1e-4), np.maximum(mm, 1e-9)
        left = np.maximum(xx - xm**2 / mm, 1e-4 * xx) * np.maximum(cc - cm**2 / mm, 1e-4 * cc)
        own = (xc - xm * cm / mm) / np.sqrt(left + 1e-30)
        return Placed(labels, xc / np.sqrt(xx * cc + 1e-30), own, np.zeros(own.size)), slopes


def first_members(labels: Ints, most: int) -> Ints:
    """The positions of the first `most` members of each cluster, in rising order."""
    is_first = np.zeros(labels.size, np.bool_)
    _mark_first(np.ascontiguousarray(labels), np.full(labels.max() + 1, most), is_first)
    return np.flatnonzero(is_first)


def _on_own_rows(products: Singles, presence: Singles, targets: Singles) -> Singles:
    """Take the market, the last of the `targets`, out of `products` on each asset's own rows.

    A cluster's beta changes as its members come and go, so one beta for all rows would favour the
    clusters that were fullest in an asset's time. Returns the squares that remain of the clusters.
    """
    with_market = presence @ (targets * targets[:, -1:])
    length = np.sqrt(with_market[:, -1:]) + np.float32(1e-9)
    loadings = with_market[:, :-1] / length
    products[:, -1:] /= length
    products[:, :-1] -= loadings * products[:, -1:]
    squares: Singles = np.maximum(presence @ np.square(targets[:, :-1]) - loadings**2, 0)
    return squares


def _joined(blocks: list[Placed]) -> Placed:
    return Placed(*(np.concatenate(parts) for parts in zip(*blocks, strict=True)))


@kernel()
def _mark_first(labels: Ints, room: Ints, is_first: Bools) -> None:
    for asset in range(labels.size):
        if labels[asset] >= 0 and room[labels[asset]] > 0:
            room[labels[asset]] -= 1
            is_first[asset] = True


@kernel()
def _choose(
    products: Singles,
    squares: Singles,
    own: Ints,
    coverage: Floats,
    best: Ints,
    lead: Floats,
) -> None:
    """The cluster with the highest correlation. The last of the `products` is with the market."""
    fits = np.empty(squares.shape[1], np.float32)
    for asset in range(best.size):
        row, square = products[asset], squares[min(asset, len(squares) - 1)]
        for cluster in range(fits.size):
            fits[cluster] = row[cluster] / np.sqrt(square[cluster] + np.float32(1e-6))
        home = own[asset]
        if home >= 0:
            itself = coverage[asset] - row[fits.size] ** 2
            rest = square[home] - 2 * row[home] + itself
            fits[home] = (row[home] - itself) / np.sqrt(max(rest, 1e-3))
        first = second = np.float32(-np.inf)
        for cluster in range(fits.size):
            if fits[cluster] > second:
                second = min(first, fits[cluster])
                if fits[cluster] > first:
                    first, best[asset] = fits[cluster], cluster
        lead[asset] = (first - second) / np.sqrt(coverage[asset])


@kernel("reassoc", "contract")
def _multiply(scores: Singles, labels: Ints, sums: Singles, market: Singles, out: Floats) -> None:
    """The products of an asset, its cluster and the market, over the rows that the asset has."""
    zero = np.float32(0)
    for asset in range(labels.size):
        row, centre = scores[asset], sums[labels[asset]]
        xx = xc = xm = cc = cm = mm = zero
        for time in range(row.size):
            x, c, m = row[time], centre[time], market[time]
            c, m = (c if x != 0 else zero), (m if x != 0 else zero)
            xx, xc, xm = xx + x * x, xc + x * c, xm + x * m
            cc, cm, mm = cc + c * c, cm + c * m, mm + m * m
        out[0, asset], out[1, asset], out[2, asset] = xx, xc, xm
        out[3, asset], out[4, asset], out[5, asset] = cc, cm, mm


@kernel("reassoc", "contract")
def _subtract(
    scores: Singles, labels: Ints, sums: Singles, market: Singles, slopes: Singles
) -> None:
    zero = np.float32(0)
    for asset in range(labels.size):
        row, centre, squares = scores[asset], sums[labels[asset]], zero
        on_centre, on_market = slopes[0, asset], slopes[1, asset]
        for time in range(row.size):
            left = row[time] - on_centre * centre[time] - on_market * market[time]
            row[time] = left = left if row[time] != 0 else zero
            squares += left * left
        # What is left of an asset that its cluster explains in full is only round-off.
        scale = np.float32(1 / np.sqrt(squares) if squares > 1e-6 else 0.0)
        for time in range(row.size):
            row[time] *= scale
