"""`Clusters`, the result of every estimator, and its abstract base."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import Self, final

import attrs
import numpy as np
from numpy.typing import ArrayLike

from asset_clusters.core.arrays import SAME_ARRAY, Floats, Ints, read_only, read_only_floats
from asset_clusters.core.component import Component
from asset_clusters.core.errors import InputError
from asset_clusters.core.options import check_type, instance, whole
from asset_clusters.dependence.ready import similarity_from_distance
from asset_clusters.estimators.summary import AssetRow, Summary, cluster_rows
from asset_clusters.selection.choice import best_first
from asset_clusters.tree.dendrogram import Dendrogram, as_dendrogram
from asset_clusters.tree.partitions import (
    FlatClustering,
    groups_of,
    number_by_first_member,
    silhouettes,
)


def _optional_matrix(matrix: ArrayLike | None) -> Floats | None:
    return None if matrix is None else read_only_floats(matrix)


def _names(assets: Iterable[Hashable]) -> tuple[Hashable, ...]:
    return tuple(assets)


def _same_scores(ours: Mapping[int, float], theirs: Mapping[int, float]) -> bool:
    return np.array_equal(sorted(ours.items()), sorted(theirs.items()), equal_nan=True)


@attrs.frozen(kw_only=True, repr=False, slots=False)
class AbstractClusteringResult(ABC):
    """A finished clustering. A subclass gives the labels, and the groups and order follow.

    Attributes:
        assets: The N column names.
    """

    assets: tuple[Hashable, ...]

    @property
    @abstractmethod
    def labels(self) -> Ints:
        """(N,) each column's cluster, from 0 to k - 1."""

    @property
    def groups(self) -> dict[int, list[Hashable]]:
        """The asset names in each cluster, by label."""
        return groups_of(self.labels, self.assets)

    @property
    def order(self) -> Ints:
        """Column positions in an order that keeps each cluster together."""
        return np.argsort(self.labels, kind="stable")


@final
@attrs.frozen(kw_only=True, repr=False, slots=False)
class Clusters(AbstractClusteringResult):
    """A clustering of N assets, with the matrices and the evidence behind it.

    Attributes:
        res: The dendrogram, or the flat partition.
        S: (N, N) similarity, read-only: the correlation, unless the algorithm has its own.
        D: (N, N) distance, read-only.
        P: (N, N) pseudo-distance that was clustered in place of `D`, if any.
        k: The number of clusters.
        assets: The column names as they came in, or 0 to N - 1.
        scores: The rule's score for each count that it considered; empty for a stated k.
        n_observations: The effective number of rows behind the matrices, if known.
        filled_pairs: How many pairs shared too few rows, and were filled from the other assets.
        estimator: The estimator that made this result, if any.
    """

    res: Dendrogram | FlatClustering = attrs.field(validator=instance(Dendrogram, FlatClustering))
    S: Floats = attrs.field(converter=read_only_floats, eq=SAME_ARRAY)
    D: Floats = attrs.field(converter=read_only_floats, eq=SAME_ARRAY)
    P: Floats | None = attrs.field(default=None, converter=_optional_matrix, eq=SAME_ARRAY)
    k: int = attrs.field(validator=whole(1))
    assets: tuple[Hashable, ...] = attrs.field(
        default=attrs.Factory(lambda self: range(len(self.D)), takes_self=True), converter=_names
    )
    scores: Mapping[int, float] = attrs.field(factory=dict, eq=attrs.cmp_using(eq=_same_scores))
    n_observations: float | None = None
    filled_pairs: int = 0
    estimator: Component | None = attrs.field(default=None, eq=False)

    def __attrs_post_init__(self) -> None:
        size = self.res.n_assets
        for name, matrix in (("S", self.S), ("D", self.D), ("P", self.P)):
            if matrix is not None and matrix.shape != (size, size):
                raise InputError(
                    f"{name} must have shape ({size}, {size}), one row and column for each asset "
                    f"of res; got {matrix.shape}."
                )
        if len(self.assets) != size:
            raise InputError(f"Got {len(self.assets)} names in assets for {size} assets.")
        if self.k > size:
            raise InputError(f"k={self.k} is more than the number of assets, {size}.")
        if isinstance(self.res, FlatClustering) and self.res.k != self.k:
            raise InputError(f"k={self.k}, but the flat clustering has {self.res.k} clusters.")

    @cached_property
    def labels(self) -> Ints:
        """Each column's cluster, from 0 to k - 1, numbered by each cluster's first member."""
        if isinstance(self.res, Dendrogram):
            return read_only(self.res.labels(self.k))
        return read_only(number_by_first_member(self.res.assignments))

    @property
    def order(self) -> Ints:
        """Column positions in an order that keeps each cluster together; a tree's leaf order."""
        return self.res.order if isinstance(self.res, Dendrogram) else super().order

    @cached_property
    def silhouettes(self) -> Floats:
        """Each asset's silhouette on the matrix that was clustered; 0 if alone, or if k is 1."""
        return read_only(silhouettes(self.D if self.P is None else self.P, self.labels))

    @property
    def has_correlation(self) -> bool:
        """Whether `S` is the measured dependence, and not the algorithm's own similarity."""
        return isinstance(self.res, FlatClustering) or self.res.own_similarity() is None

    @property
    def linkage_matrix(self) -> Floats:
        """The tree in SciPy's format, in branch order. A flat clustering has none."""
        return as_dendrogram(self.res).linkage_matrix

    @property
    def runners_up(self) -> list[int]:
        """The three next best counts that could have been selected, best first."""
        tree = self.res if isinstance(self.res, Dendrogram) else None
        return [
            k for k in best_first(self.scores) if k != self.k and (tree is None or tree.admits(k))
        ][:3]

    def cut(self, k: int) -> Self:
        """Cut the same tree elsewhere. Of tied merges, the later ones are undone.

        Args:
            k: The number of clusters, from 1 to N.

        Returns:
            A copy with exactly k clusters.

        Raises:
            InputError: If the clustering is flat, or k is out of range.
        """
        return attrs.evolve(self, res=as_dendrogram(self.res), k=k)

    def summary(self) -> Summary:
        """The evidence for this clustering, to print, show in a notebook or turn into frames."""
        # Where S is DBHT's similarity, the correlation is what the distances imply.
        correlation = self.S if self.has_correlation else similarity_from_distance(self.D)
        rows = map(AssetRow, self.assets, self.labels.tolist(), self.silhouettes.tolist())
        return Summary(
            clusters=cluster_rows(correlation, self.labels, self.silhouettes, self.assets),
            assets=list(rows),
            scores=self.scores,
            runners_up=self.runners_up,
            filled_pairs=self.filled_pairs,
        )

    def __str__(self) -> str:
        return str(self.summary())

    def __repr__(self) -> str:
        return f"Clusters(k={self.k}, <{len(self.assets)} assets>)"

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def assignments(result: AbstractClusteringResult) -> Ints:
    """Each asset's cluster.

    Args:
        result: A finished clustering, such as `Clusters`.

    Returns:
        (N,) a copy of `result.labels`.

    Raises:
        InputError: If `result` is not a finished clustering.
    """
    check_type("result", result, Clusters, AbstractClusteringResult)
    return result.labels.copy()
