"""What DBHT reads off a TMFG: path lengths, groups and homes, all in the order of its vertices.

Two neighbouring bubbles share a face. The link between them points to the side of the graph to
which that face is more similar. A bubble with no link pointing out of it is a sink.
"""

import numpy as np

from asset_clusters.algorithms.bubbles import Bubbles
from asset_clusters.core.arrays import Bools, Floats, Ints
from asset_clusters.runtime.jit import kernel
from asset_clusters.runtime.threads import interruptible
from asset_clusters.tree.partitions import cluster_sums


def path_lengths(bubbles: Bubbles, distance: Floats) -> Floats:
    """The (N, N) lengths of the shortest paths through the graph."""
    assets, corners, _ = bubbles
    lengths = np.zeros(distance.shape)
    rows, columns = corners[:, :, None], corners[:, None, :]
    lengths[rows, columns] = distance[assets[rows], assets[columns]]
    interruptible(lambda: _shorten(corners, lengths), is_long=assets.size > 5000)
    return lengths


def link_weights(bubbles: Bubbles, similarity: Floats) -> Floats:
    """(N - 3, 4, 4): the similarity between the corners of each bubble, with a zero diagonal."""
    assets = bubbles.assets[bubbles.corners]
    weights: Floats = similarity[assets[:, :, None], assets[:, None, :]] * (1 - np.eye(4))
    return weights


def find_groups(bubbles: Bubbles, weights: Floats, lengths: Floats) -> Ints:
    """Each vertex's group. Every sink starts a group with its corners.

    Any other vertex joins the nearest group whose sink can be reached from one of its bubbles.
    """
    corners, size = bubbles.corners, len(lengths)
    sinks, reaches = _find_sinks(bubbles.parents, _points_at_child(bubbles, weights))
    groups = _strongest(corners[sinks], weights[sinks].sum(axis=2), size)
    is_placed = groups >= 0
    counts = np.bincount(groups[is_placed], minlength=sinks.size)
    sums = cluster_sums(lengths, np.where(is_placed, groups, sinks.size), sinks.size + 1)[:-1]
    means = np.where(counts > 0, sums.T / np.maximum(counts, 1), np.inf)
    is_open = np.zeros(means.shape, np.bool_)
    for members, reached in zip(corners, reaches & (counts > 0), strict=True):
        is_open[members] |= reached
    # A sink may have lost all its corners. A vertex that reaches only such sinks joins any group.
    means[~is_open & is_open.any(axis=1, keepdims=True)] = np.inf
    return np.where(is_placed, groups, means.argmin(axis=1))


def find_homes(bubbles: Bubbles, weights: Floats, *, offer_faces: bool) -> Ints:
    """Each vertex's home: the bubble of whose weight it carries the largest share.

    With `offer_faces`, the faces that the central bubble shares with no other are homes too.
    """
    corners = bubbles.corners
    if offer_faces:
        centre = _central_bubble(bubbles.parents)
        masks = _unshared_faces(bubbles, centre)
        corners = np.vstack([corners, np.tile(corners[centre], (len(masks), 1))])
        weights = np.vstack([weights, weights[centre] * masks[:, :, None] * masks[:, None, :]])
    carried = weights.sum(axis=2)
    totals = carried.sum(axis=1, keepdims=True)
    return _strongest(corners, carried / np.where(totals > 0, totals, 1), bubbles.assets.size)


def _strongest(corners: Ints, scores: Floats, size: int) -> Ints:
    """For each vertex, the row of `corners` where it scores most, or -1 if it is in none."""
    ranked = np.argsort(-scores.ravel(), kind="stable")
    vertices, first = np.unique(corners.ravel()[ranked], return_index=True)
    rows = np.full(size, -1)
    rows[vertices] = ranked[first] // 4
    return rows


def _points_at_child(bubbles: Bubbles, weights: Floats) -> Bools:
    """Whether the face that a bubble was built on is more similar to its side than to the rest."""
    _, corners, parents = bubbles
    places = (corners[:, :3, None] == corners[parents][:, None, :]).argmax(axis=2)
    # inward[b, c] totals the links of corner c to the newest vertex of b and of all bubbles below.
    inward = weights[:, 3].copy()
    for bubble in range(len(corners) - 1, 0, -1):
        inward[parents[bubble], places[bubble]] += inward[bubble, :3]
    strength = np.concatenate([np.zeros(3), inward[:, 3] + weights[:, 3].sum(axis=1)])
    strength[:3] = inward[0, :3] + weights[0, :3, :3].sum(axis=1)
    inside = inward[:, :3].sum(axis=1)
    outside = strength[corners[:, :3]].sum(axis=1) - weights[:, :3, :3].sum(axis=(1, 2)) - inside
    is_stronger: Bools = inside > outside * (1 + 1e-12)
    return is_stronger


def _find_sinks(parents: Ints, points_at_child: Bools) -> tuple[Ints, Bools]:
    """The bubbles with no link out, and for every bubble, which of those it can reach."""
    children = np.arange(1, parents.size)
    down, up = children[points_at_child[1:]], children[~points_at_child[1:]]
    sinks = np.setdiff1d(np.arange(parents.size), np.concatenate([parents[down], up]))
    reaches = np.zeros((parents.size, sinks.size), np.bool_)
    reaches[sinks, np.arange(sinks.size)] = True
    # A path through a tree climbs first and descends last, so it is traced back in that way.
    for child in down[::-1]:
        reaches[parents[child]] |= reaches[child]
    for child in up:
        reaches[child] |= reaches[parents[child]]
    return sinks, reaches


def _central_bubble(parents: Ints) -> int:
    """The bubble with at most half of the tree beyond any one of its faces."""
    sizes = np.ones(parents.size, np.int64)
    for bubble in range(parents.size - 1, 0, -1):
        sizes[parents[bubble]] += sizes[bubble]
    return int(np.flatnonzero(2 * sizes > parents.size)[-1])


def _unshared_faces(bubbles: Bubbles, bubble: int) -> Bools:
    """A row for each face of a bubble that no other bubble has, marking its three corners."""
    _, corners, parents = bubbles
    is_neighbour = (parents == bubble) | (np.arange(parents.size) == parents[bubble])
    is_shared = (corners[is_neighbour][:, :, None] == corners[bubble]).any(axis=1)
    faces: Bools = ~np.eye(4, dtype=np.bool_)[is_shared.all(axis=0)]
    return faces


@kernel()
def _shorten(corners: Ints, lengths: Floats) -> None:
    """From the lengths of the links to those of all shortest paths, in O(N^2).

    A path from a vertex to an earlier one passes through the face that it was put into. So fold
    every detour into the links of that face, last vertex first, then extend paths first to last.
    """
    for vertex in range(len(lengths) - 1, 1, -1):
        face = corners[max(vertex - 3, 0), : min(vertex, 3)]
        for a in face:
            for b in face:
                lengths[a, b] = min(lengths[a, b], lengths[vertex, a] + lengths[vertex, b])
    for vertex in range(2, len(lengths)):
        face = corners[max(vertex - 3, 0), : min(vertex, 3)]
        row, one, two, three = (
            lengths[vertex],
            lengths[face[0]],
            lengths[face[1]],
            lengths[face[-1]],
        )
        to_one, to_two, to_three = row[face[0]], row[face[1]], row[face[-1]]
        for other in range(vertex):
            row[other] = min(to_one + one[other], to_two + two[other], to_three + three[other])
        for other in range(vertex):
            lengths[other, vertex] = row[other]
