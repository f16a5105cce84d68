"""Grow a triangulated maximally filtered graph (TMFG), and keep the history of its growth."""

from typing import NamedTuple

import numpy as np

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.runtime.jit import kernel
from asset_clusters.runtime.threads import interruptible


class Bubbles(NamedTuple):
    """A TMFG as a tree of N - 3 tetrahedra. Vertex v is asset `assets[v]`, the v-th to be placed.

    Bubble 0 holds the vertices 0 to 3. Bubble b is made by putting vertex b + 3 into a face of
    the earlier bubble `parents[b]`; `corners[b]` lists that face and then the new vertex.
    """

    assets: Ints
    corners: Ints
    parents: Ints

    @property
    def edges(self) -> Ints:
        """The (2, 3 N - 6) pairs of assets that are linked."""
        earlier = np.concatenate([[0, 0, 1], self.corners[:, :3].ravel()])
        later = np.concatenate([[1, 2, 2], self.corners[:, 3].repeat(3)])
        pairs: Ints = self.assets[np.stack([earlier, later])]
        return pairs


def grow_bubbles(similarity: Floats) -> Bubbles:
    """The TMFG of a read-only symmetric matrix with at least four rows.

    It starts from the four assets with the largest sums over similarities above the mean, then
    always makes the best move of an outside asset into a face (Massara, Di Matteo and Aste, 2016).
    """
    size = len(similarity)
    strengths = np.empty(size)
    _sum_above(similarity, float(similarity.mean()), strengths)
    assets = np.argsort(-strengths, kind="stable")
    corners, parents = np.empty((size - 3, 4), np.int64), np.full(size - 3, -1)
    corners[0] = assets[:4]
    interruptible(lambda: _grow(similarity, assets, corners, parents), is_long=size > 2000)
    return Bubbles(assets, np.argsort(assets)[corners], parents)


@kernel("reassoc", "nnan", "nsz")
def _sum_above(matrix: Floats, floor: float, sums: Floats) -> None:
    for i in range(sums.size):
        row, total = matrix[i], 0.0
        for j in range(row.size):
            total += row[j] if row[j] > floor else 0.0
        sums[i] = total


@kernel()
def _grow(similarity: Floats, assets: Ints, corners: Ints, parents: Ints) -> None:
    """Place the assets one by one, each time into the face that gains the most similarity.

    Face 4 b + c is bubble b without its corner c. It remembers its best asset and the gain from it.
    A gain can only fall as assets are placed, so only the leading face must be up to date. An asset
    that has been placed has a `penalty` of minus infinity.
    """
    size, n_faces = assets.size, 4 * parents.size
    penalty, totals = np.empty(size), np.empty(size)
    best_assets, gains = np.empty(n_faces, np.int64), np.empty(n_faces)
    leaders = np.empty(2 * n_faces, np.int64)
    penalty.fill(0.0)
    gains.fill(-np.inf)
    leaders.fill(n_faces - 1)  # The last face is never rated, so it stands for no face.
    for corner in range(4):
        penalty[assets[corner]] = -np.inf
    for bubble in range(1, parents.size):
        # Rate the new faces. Then rate the leading face again, until its best asset is free.
        face, n_new = 4 * (bubble - 1), 4 if bubble == 1 else 3
        while n_new > 0 or penalty[best_assets[face]] < 0:
            best_assets[face] = _best_asset(
                similarity, corners[face // 4], face % 4, penalty, totals
            )
            gains[face] = totals[best_assets[face]]
            _update_leaders(face, gains, leaders)
            n_new -= 1
            face = face + 1 if n_new > 0 else leaders[1]
        for corner in range(3):
            corners[bubble, corner] = corners[face // 4, corner + (corner >= face % 4)]
        corners[bubble, 3] = assets[bubble + 3] = best_assets[face]
        parents[bubble], penalty[best_assets[face]], gains[face] = face // 4, -np.inf, -np.inf
        _update_leaders(face, gains, leaders)


@kernel("nnan", "nsz")
def _best_asset(
    similarity: Floats, corners: Ints, left_out: int, penalty: Floats, totals: Floats
) -> int:
    """The outside asset that is most similar to a face; `totals` gets every asset's gain."""
    a = similarity[corners[1 if left_out < 1 else 0]]
    b = similarity[corners[2 if left_out < 2 else 1]]
    c = similarity[corners[3 if left_out < 3 else 2]]
    for asset in range(totals.size):
        totals[asset] = a[asset] + b[asset] + c[asset] + penalty[asset]
    best, most = 0, totals[0]
    for asset in range(totals.size):
        if totals[asset] > most:
            best, most = asset, totals[asset]
    return best


@kernel()
def _update_leaders(face: int, gains: Floats, leaders: Ints) -> None:
    """Update the tournament tree above a face. Its root, `leaders[1]`, has the highest gain."""
    node = gains.size + face
    leaders[node] = face
    while node > 1:
        node //= 2
        one, other = leaders[2 * node], leaders[2 * node + 1]
        is_ahead = gains[one] > gains[other] or (gains[one] == gains[other] and one < other)
        leaders[node] = one if is_ahead else other
