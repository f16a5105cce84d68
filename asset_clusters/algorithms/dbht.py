"""The directed bubble hierarchical tree."""

from collections.abc import Sequence
from typing import Literal, final

import attrs
import numpy as np
from numpy.typing import ArrayLike

from asset_clusters.algorithms.base import AbstractHierarchicalClusteringAlgorithm
from asset_clusters.algorithms.bubbles import grow_bubbles
from asset_clusters.algorithms.dbht_groups import (
    find_groups,
    find_homes,
    link_weights,
    path_lengths,
)
from asset_clusters.algorithms.graphs import Graph, as_graph
from asset_clusters.algorithms.linkages import CompleteLinkage
from asset_clusters.algorithms.similarities import (
    AbstractSimilarity,
    MaximumDistanceSimilarity,
    as_similarity,
    run_similarity,
)
from asset_clusters.core.arrays import Floats, Ints, read_only, read_only_floats
from asset_clusters.core.errors import InputError
from asset_clusters.core.options import choice
from asset_clusters.runtime.jit import kernel
from asset_clusters.runtime.memory import require_matrices
from asset_clusters.selection.duplicates import first_duplicate
from asset_clusters.tree.dendrogram import Dendrogram
from asset_clusters.tree.partitions import as_labels, number_by_first_member

_MIN_ASSETS = 9


def _groups(labels: ArrayLike) -> Ints:
    return read_only(as_labels(labels))


def _edges(pairs: ArrayLike) -> Ints:
    return read_only(np.array(pairs, dtype=np.int64))


@final
@attrs.frozen(eq=False, repr=False, slots=False)
class DBHTDendrogram(Dendrogram):
    """DBHT's tree, with the groups and the graph behind it.

    Heights are ranks. The merges inside a group of n assets stand at 1 / (n - 1), ..., 1 / 2, 1,
    and a merge of groups at the number of groups that it holds. Duplicates merge at 0.

    Attributes:
        groups: (N,) DBHT's own partition, numbered by each group's first member.
        edges: (2, 3 N - 6) pairs of assets that the TMFG links.
        similarity: The (N, N) matrix that the TMFG was grown on; the result's `S`.

    Raises:
        InputError: If those do not fit the number of assets in the tree.
    """

    groups: Ints = attrs.field(kw_only=True, converter=_groups)
    edges: Ints = attrs.field(kw_only=True, converter=_edges)
    similarity: Floats = attrs.field(kw_only=True, converter=read_only_floats)

    def __attrs_post_init__(self) -> None:
        size = self.n_assets
        shapes = (self.groups.shape, self.edges.shape, self.similarity.shape)
        expected = ((size,), (2, 3 * size - 6), (size, size))
        if shapes != expected:
            raise InputError(
                f"A DBHT tree of {size} assets needs groups, edges and a similarity of shapes "
                f"{expected}; got {shapes}."
            )
        if not np.isin(self.edges, np.arange(size)).all():
            raise InputError(f"The edges of a DBHT tree must link assets from 0 to {size - 1}.")

    @property
    def graph(self) -> Graph:
        """The TMFG as a symmetric (N, N) sparse matrix of similarities."""
        return as_graph(self.edges, self.similarity[*self.edges], self.n_assets)

    def own_similarity(self) -> Floats:
        return self.similarity


@final
@attrs.frozen(kw_only=True)
class DBHT(AbstractHierarchicalClusteringAlgorithm):
    """The directed bubble hierarchical tree of Song, Di Matteo and Aste (2012).

    The similarities are filtered to a planar graph, the TMFG, which is made of tetrahedra called
    bubbles. Each asset is given a group, and a home in the bubble to which it is most attached.
    Assets merge within homes, then within groups, then across groups. Each merge makes the cluster
    whose longest path through the graph is shortest. Fewer than 9 assets raise `InputError`.

    Attributes:
        sim: The similarity that the graph is grown on. The result keeps it as `S`.
        root: With "equal", the faces that the most central bubble shares with no other can be
            homes too. This changes the tree, but not the groups.

    Example:
        >>> import asset_clusters as ac
        >>> returns = ac.simulate_market().returns
        >>> ac.clusterise(ac.ClustersEstimator(alg=ac.DBHT()), returns).res.groups.shape
        (33,)
    """

    sim: AbstractSimilarity = attrs.field(
        factory=MaximumDistanceSimilarity, converter=as_similarity
    )
    root: Literal["unique", "equal"] = attrs.field(
        default="unique", validator=choice("unique", "equal")
    )

    def partitions(self, distance: Floats) -> DBHTDendrogram:
        if len(distance) < _MIN_ASSETS:
            raise InputError(
                f"DBHT needs at least {_MIN_ASSETS} assets; got {len(distance)}. Use "
                "HClustAlgorithm for so small a universe."
            )
        require_matrices(len(distance), 3)
        similarity = run_similarity(self.sim, distance)
        bubbles = grow_bubbles(similarity)
        lengths, weights = path_lengths(bubbles, distance), link_weights(bubbles, similarity)
        vertex_of = np.argsort(bubbles.assets)
        originals = vertex_of[first_duplicate(distance)[bubbles.assets]]
        groups = find_groups(bubbles, weights, lengths)[originals]
        homes = find_homes(bubbles, weights, offer_faces=self.root == "equal")[originals]
        homes = np.unique(homes * groups.size + groups, return_inverse=True)[1]
        merges = _merge_in_stages(lengths, [originals, homes, groups])
        merges = _ranked(merges, originals, groups)
        children = merges[:, :2]
        is_leaf = children < len(distance)
        children[is_leaf] = bubbles.assets[children[is_leaf].astype(np.int64)]
        return DBHTDendrogram(
            merges,
            groups=number_by_first_member(groups[vertex_of]),
            edges=bubbles.edges,
            similarity=similarity,
        )


def _merge_in_stages(lengths: Floats, stages: Sequence[Ints]) -> Floats:
    """Merge by least diameter, finishing each of the nested partitions before the next.

    Complete linkage does this once `lengths` is overwritten as follows. A pair that a stage keeps
    apart is put at least as far apart as the diameter of either side, and then moved beyond every
    pair that an earlier stage joins.
    """
    labels = np.stack(stages)
    diameters = np.zeros(labels.shape)
    _fill_diameters(lengths, labels, diameters)
    diameters = np.take_along_axis(diameters, labels, axis=1)
    _set_apart(lengths, labels, diameters, 2 * float(lengths.max()) or 1.0)
    return CompleteLinkage().merges(lengths)


def _ranked(merges: Floats, originals: Ints, groups: Ints) -> Floats:
    """The same merges with DBHT's heights, lowest first; of equals, the larger group's first."""
    size = groups.size
    n_copies = size - np.unique(originals).size
    group_of, n_groups = groups.tolist(), [1] * size
    merges_left = (np.bincount(groups) - 1).tolist()
    heights = []
    for row, (left, right) in enumerate(merges[:, :2].astype(np.int64).tolist()):
        group = group_of[left]
        group_of.append(group)
        if group == group_of[right]:
            n_groups.append(1)
            heights.append(0.0 if row < n_copies else 1 / merges_left[group])
            merges_left[group] -= 1
        else:
            n_groups.append(n_groups[left] + n_groups[right])
            heights.append(n_groups[-1])
    order = np.lexsort((-np.bincount(groups)[group_of[size:]], heights))
    new_id = np.concatenate([np.arange(size), size + np.argsort(order)])
    return np.column_stack([new_id[merges[:, :2].astype(np.int64)], heights, merges[:, 3]])[order]


@kernel()
def _fill_diameters(lengths: Floats, labels: Ints, diameters: Floats) -> None:
    for stage in range(len(labels)):
        own = labels[stage]
        for i in range(own.size):
            row, diameter = lengths[i], diameters[stage, own[i]]
            for j in range(i):
                if own[j] == own[i] and row[j] > diameter:
                    diameter = row[j]
            diameters[stage, own[i]] = diameter


@kernel()
def _set_apart(lengths: Floats, labels: Ints, diameters: Floats, step: float) -> None:
    """Overwrite `lengths`. No part is wider than its whole, so the last stage to apply decides."""
    for i in range(len(lengths)):
        row = lengths[i]
        for stage in range(len(labels)):
            own, diameter, rise = labels[stage], diameters[stage], (stage + 1) * step
            label, least = own[i], diameter[i]
            for j in range(row.size):
                apart = max(row[j] + step, max(least, diameter[j]) + rise)
                row[j] = apart if own[j] != label else row[j]
