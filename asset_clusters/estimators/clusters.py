"""`Clusters`, the result of every estimator, and its abstract base."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cached_property
from typing import Self, final

import attrs
import numpy as np
from numpy.typing import ArrayLike

from asset_clusters.core.arrays import SAME_ARRAY, Floats, Ints, read_only, read_only_floats
from asset_clusters.core.component import Component
from asset_clusters.core.errors import InputError
from asset_clusters.core.options import check_number, check_type, whole
from asset_clusters.core.text import counted
from asset_clusters.data.labelled import Columns, Labelled, Matrix, Tables
from asset_clusters.dependence.deferred import DeferredCorrelation
from asset_clusters.dependence.ready import similarity_from_distance
from asset_clusters.estimators.groups import nested_codes
from asset_clusters.estimators.summary import (
    AssetRow,
    Summary,
    central_members,
    cluster_rows,
    sums_with_own_cluster,
)
from asset_clusters.placement.outline import Outline
from asset_clusters.selection.choice import best_first
from asset_clusters.tree.agglomeration import agglomerate
from asset_clusters.tree.dendrogram import Dendrogram, as_dendrogram
from asset_clusters.tree.partitions import (
    FlatClustering,
    groups_of,
    number_by_first_member,
    silhouettes,
)

# Copies of one series must meet a threshold of 1, though their computed correlation falls short.
_ROUND_OFF = 1e-12

_THRESHOLD_NOTE = (
    "The tree was built again by complete linkage on Pearson's correlation, to cut it at a "
    "threshold."
)


def _optional_matrix(matrix: ArrayLike | None) -> Floats | None:
    return None if matrix is None else read_only_floats(matrix)


def _names(assets: Iterable[Hashable]) -> tuple[Hashable, ...]:
    return tuple(assets)


def _same_scores(ours: Mapping[int, float], theirs: Mapping[int, float]) -> bool:
    return np.array_equal(sorted(ours.items()), sorted(theirs.items()), equal_nan=True)


@attrs.frozen(kw_only=True, repr=False, slots=False)
class AbstractClusteringResult(Labelled):
    """A finished clustering. A subclass gives the labels, and the groups and order follow.

    `to_frame` gives "assets", with each one's cluster.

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

    def asset_columns(self) -> dict[str, list[object]]:
        """The columns of `to_frame()`, as plain lists."""
        return {"asset": list(self.assets), "cluster": self.labels.tolist()}

    def _tables(self) -> Tables:
        return {"assets": lambda: Columns(self.asset_columns())}

    def _headlines(self) -> list[str]:
        return [f"{counted(len(self.groups), 'cluster')} of {counted(len(self.assets), 'asset')}"]

    def _shown(self) -> Columns:
        members = [*self.groups.values()]
        sizes = [*map(len, members)]
        return Columns({"cluster": [*self.groups], "size": sizes, "members": members}, n_numeric=2)


@final
@attrs.frozen(kw_only=True, repr=False, slots=False)
class Clusters(AbstractClusteringResult):
    """A clustering of N assets, with the matrices and the evidence behind it.

    `to_frame()` is the classification, with a row for each asset: its `cluster`; its `silhouette`;
    its label at each level, such as `level_4` for 4 clusters; a `code` such as "C2.0.3", which
    numbers each cluster within that of the level above; and its `observations`, if known.
    `to_frame` also gives "clusters", "scores", and the matrices "correlation", "S" and "D".

    Past 10,000 assets, `res`, `order`, `S`, `D` and `correlation` are worked out only on request.

    Args:
        res: The dendrogram, or the flat partition.
        S: (N, N) similarity.
        D: (N, N) distance.
        levels: The counts at which the data has structure, beside `k`.
        pearson: Pearson's correlation, if that is not `S`.

    Raises:
        InputError: If the parts differ in size, or `k` is impossible.

    Attributes:
        P: (N, N) pseudo-distance that was clustered in place of `D`, if any.
        k: The number of clusters.
        assets: The column names as they came in, or 0 to N - 1.
        scores: The rule's score for each count that it considered; empty for a stated k.
        n_observations: The effective number of rows behind the matrices, if known.
        filled_pairs: How many pairs shared too few rows, and were filled from the other assets.
        asset_observations: (N,) the number of rows on which each asset has a value, if known.
        notes: What was done to the data before it was clustered, in sentences.
        estimator: The estimator that made this result, if any.
    """

    _res: Dendrogram | FlatClustering | Outline
    _S: Floats | None = attrs.field(default=None, converter=_optional_matrix, eq=SAME_ARRAY)
    _D: Floats | None = attrs.field(default=None, converter=_optional_matrix, eq=SAME_ARRAY)
    P: Floats | None = attrs.field(default=None, converter=_optional_matrix, eq=SAME_ARRAY)
    k: int = attrs.field(validator=whole(1))
    assets: tuple[Hashable, ...] = attrs.field(
        default=attrs.Factory(lambda self: range(len(self.D)), takes_self=True), converter=_names
    )
    scores: Mapping[int, float] = attrs.field(factory=dict, eq=attrs.cmp_using(eq=_same_scores))
    n_observations: float | None = None
    filled_pairs: int = 0
    asset_observations: Ints | None = attrs.field(default=None, eq=SAME_ARRAY)
    notes: tuple[str, ...] = ()
    _levels: tuple[int, ...] = attrs.field(default=(), eq=False)
    _pearson: DeferredCorrelation | None = attrs.field(default=None, eq=False)
    estimator: Component | None = attrs.field(default=None, eq=False)

    def __attrs_post_init__(self) -> None:
        if self.outline is None:
            check_type("Clusters.res", self._res, Dendrogram, FlatClustering)
        size = self._res.n_assets
        matrices = {} if self.outline else {"S": self.S, "D": self.D, "P": self.P}
        for name, matrix in matrices.items():
            if matrix is not None and matrix.shape != (size, size):
                raise InputError(
                    f"{name} must have shape ({size}, {size}), one row and column for each asset "
                    f"of res; got {matrix.shape}."
                )
        if len(self.assets) != size:
            raise InputError(f"Got {len(self.assets)} names in assets for {size} assets.")
        if self.asset_observations is not None and self.asset_observations.shape != (size,):
            raise InputError(f"asset_observations must hold one count for each of {size} assets.")
        if not all(0 < count <= size for count in self._levels):
            raise InputError(f"Each level must have 1 to {size} clusters; got {self._levels}.")
        if self.k > size:
            raise InputError(f"k={self.k} is more than the number of assets, {size}.")
        if isinstance(self._res, FlatClustering) and self._res.k != self.k:
            raise InputError(f"k={self.k}, but the flat clustering has {self._res.k} clusters.")

    @property
    def outline(self) -> Outline | None:
        """What stands in for the tree and the matrices past 10,000 assets; otherwise None."""
        return self._res if isinstance(self._res, Outline) else None

    @property
    def res(self) -> Dendrogram | FlatClustering:
        """The dendrogram, or the flat partition."""
        return self._res.tree if isinstance(self._res, Outline) else self._res

    @property
    def S(self) -> Floats:
        """(N, N) similarity, read-only: the covariance estimator's, or else the algorithm's own.

        For Pearson's correlation, see `correlation`.
        """
        return self._matrix("S", self._S, lambda outline: outline.similarity)

    @property
    def D(self) -> Floats:
        """(N, N) distance, read-only."""
        return self._matrix("D", self._D, lambda outline: outline.distance)

    def _matrix(self, name: str, held: Floats | None, make: Callable[[Outline], Floats]) -> Floats:
        if held is not None:
            return held
        if self.outline is None:
            raise InputError(f"Clusters needs the (N, N) matrix {name}. Pass it as {name}=.")
        return make(self.outline)

    @cached_property
    def labels(self) -> Ints:
        """Each column's cluster, from 0 to k - 1, numbered by each cluster's first member."""
        if isinstance(self._res, FlatClustering):
            return read_only(number_by_first_member(self._res.assignments))
        return read_only(self._res.labels(self.k))

    @property
    def order(self) -> Ints:
        """Column positions in an order that keeps each cluster together; a tree's leaf order."""
        return self.res.order if isinstance(self.res, Dendrogram) else super().order

    @property
    def levels(self) -> tuple[int, ...]:
        """The rising counts at which the data has structure, such as sectors and industries.

        They include `k`, and `cut` gives the clusters at any of them.
        """
        return tuple(sorted({*self._levels, self.k}))

    @property
    def correlation(self) -> Floats:
        """(N, N) Pearson's correlation of the returns as they came, under any weights; read-only.

        For a ready matrix it is that matrix, or the correlation that its distances imply.
        """
        if self.outline is not None:
            return self.outline.correlation
        if self._pearson is not None:
            return self._pearson.matrix
        return self.S if self.has_correlation else read_only(similarity_from_distance(self.D))

    @property
    def representatives(self) -> dict[int, Hashable]:
        """By label, the member that correlates most with the rest of its cluster."""
        ranked = central_members(self._closeness, self.labels)
        return {label: self.assets[members[0]] for label, members in enumerate(ranked)}

    @cached_property
    def _closeness(self) -> Floats:
        """(N,) the sum of each asset's correlations with the rest of its cluster."""
        if self.outline is not None:
            return self.outline.closeness(self.labels)
        return sums_with_own_cluster(self.correlation, self.labels)

    @cached_property
    def silhouettes(self) -> Floats:
        """Each asset's silhouette on the matrix that was clustered; 0 if alone, or if k is 1."""
        if self.outline is not None:
            return read_only(self.outline.silhouettes(self.labels))
        return read_only(silhouettes(self.D if self.P is None else self.P, self.labels))

    @property
    def has_correlation(self) -> bool:
        """Whether `S` is the measured dependence, and not the algorithm's own similarity."""
        return not isinstance(self._res, Dendrogram) or self._res.own_similarity() is None

    @property
    def linkage_matrix(self) -> Floats:
        """The tree in SciPy's format, in branch order. A flat clustering has none."""
        return as_dendrogram(self.res).linkage_matrix

    @property
    def runners_up(self) -> list[int]:
        """The three next best counts that could have been selected, best first."""
        tree = self._res if isinstance(self._res, Dendrogram) else None
        return [
            k for k in best_first(self.scores) if k != self.k and (tree is None or tree.admits(k))
        ][:3]

    def cut(self, k: int | None = None, *, correlation: float | None = None) -> Self:
        """Other clusters of the same assets, by their number or by a threshold.

        Args:
            k: The number of clusters, from 1 to N, as a cut of the same tree. Of tied merges,
                the later ones are undone.
            correlation: The least Pearson correlation of any pair within a cluster. This thins
                out near-duplicates: keep the `representatives`. The result has a tree of its own,
                by complete linkage, which is the one that bounds every pair. Past 10,000 assets,
                only members of the same finest cluster are joined.

        Returns:
            A copy with the new clusters.

        Raises:
            InputError: Unless exactly one argument is given and is in range, or if `k` is given
                for a flat clustering.

        Example:
            >>> import asset_clusters as ac
            >>> pairs = [[1, 0.9, 0.2], [0.9, 1, 0.3], [0.2, 0.3, 1]]
            >>> result = ac.find_clusters(ac.from_correlation(pairs, n_observations=250))
            >>> result.cut(correlation=0.7).groups
            {0: [0, 1], 1: [2]}
        """
        if isinstance(k, float) and abs(k) < 1:
            raise InputError(f"k is a count. For a threshold, use cut(correlation={k:g}).")
        if k is not None and correlation is None:
            return attrs.evolve(self, res=self.outline or as_dendrogram(self.res), k=k)
        if correlation is None or k is not None:
            raise InputError("Give cut one of k and correlation, as in cut(correlation=0.7).")
        check_number("correlation", correlation, -1, 1)
        height = 1 - correlation + _ROUND_OFF
        notes = tuple(dict.fromkeys([*self.notes, _THRESHOLD_NOTE]))
        if self.outline is not None:
            outline = self.outline.by_complete_linkage()
            k = 1 + int(np.count_nonzero(outline.tree.heights > height))
            return attrs.evolve(self, res=outline, k=k, levels=(), notes=notes)
        pearson = self.correlation
        merges = agglomerate(1 - pearson, "complete")
        return attrs.evolve(
            self,
            res=Dendrogram(merges).ordered(self.D),
            k=1 + int(np.count_nonzero(merges[:, 2] > height)),
            # An algorithm's own similarity belongs to the tree that is left behind.
            S=self.S if self.has_correlation else pearson,
            scores={},
            levels=(),
            notes=notes,
        )

    def asset_columns(self) -> dict[str, list[object]]:
        """The columns of `to_frame()`, as plain lists."""
        levels = {k: (self if k == self.k else self.cut(k)).labels for k in self.levels}
        columns = super().asset_columns() | {"silhouette": self.silhouettes.tolist()}
        columns |= {f"level_{k}": labels.tolist() for k, labels in levels.items()}
        columns["code"] = [*nested_codes(levels.values())]
        if self.asset_observations is not None:
            columns["observations"] = self.asset_observations.tolist()
        return columns

    def _tables(self) -> Tables:
        names = self.assets
        return {
            **super()._tables(),
            "clusters": lambda: Columns(self.summary().columns("clusters")),
            "scores": lambda: Columns({"k": [*self.scores], "score": [*self.scores.values()]}),
            "correlation": lambda: Matrix(self.correlation, "asset", names, names),
            "S": lambda: Matrix(self.S, "asset", names, names),
            "D": lambda: Matrix(self.D, "asset", names, names),
        }

    def summary(self) -> Summary:
        """The evidence for this clustering, to print, show in a notebook or turn into frames."""
        rows = map(
            AssetRow, self.assets, self.labels.tolist(), self.silhouettes.tolist(), strict=True
        )
        return Summary(
            clusters=cluster_rows(self._closeness, self.labels, self.silhouettes, self.assets),
            assets=list(rows),
            scores=self.scores,
            runners_up=self.runners_up,
            filled_pairs=self.filled_pairs,
            levels=self.levels,
            notes=self.notes,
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
