"""Partitions of the assets: what an algorithm produces and a selection rule scores."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

from asset_clusters.core.arrays import SAME_ARRAY, Floats, Ints, read_only
from asset_clusters.core.errors import InputError
from asset_clusters.runtime.jit import kernel


class AbstractPartitions(ABC):
    """What a clustering algorithm gives: one partition of the assets for each number of clusters.

    `Dendrogram` is one kind. For a flat algorithm, implement `labels`, and fit each count there.
    """

    __slots__ = ()

    @abstractmethod
    def labels(self, k: int) -> Ints:
        """Partition the assets. The library asks for each count once at most.

        Args:
            k: The number of clusters, from 1 to N.

        Returns:
            (N,) integer labels that use every number from 0 to k - 1.
        """

    def admits(self, k: int) -> bool:
        """Tell whether a number of clusters is well defined.

        Args:
            k: The number of clusters, from 1 to N.

        Returns:
            False for a count that no rule may select. By default every count is admitted.
        """
        return True

    def costs(self, k: int) -> Floats | None:
        """Give each asset's share of what the algorithm minimises.

        Args:
            k: The number of clusters, from 1 to N.

        Returns:
            (N,) finite costs, or by default None.
        """
        return None

    def own_similarity(self) -> Floats | None:
        """Give the similarity that the algorithm worked on, if it made its own.

        Returns:
            The (N, N) matrix that the result keeps as `S`, or by default None.
        """
        return None


def as_labels(labels: ArrayLike) -> Ints:
    """A checked copy of labels that use each of 0 to k - 1."""
    array = np.asarray(labels)
    if array.ndim != 1 or array.size == 0 or array.dtype.kind not in "iu":
        raise InputError(
            f"Labels must be a non-empty vector of integers; got {array.dtype} with shape "
            f"{array.shape}."
        )
    copy = array.astype(np.int64)
    if copy.min() < 0 or copy.max() >= copy.size or not np.bincount(copy).all():
        raise InputError("Labels must use every number from 0 to k - 1, and no other.")
    return copy


def _optional_costs(costs: ArrayLike | None) -> Floats | None:
    return None if costs is None else np.array(costs, dtype=np.float64)


@attrs.frozen(kw_only=True)
class FlatClustering:
    """One partition with no tree behind it, such as a k-means fit.

    Attributes:
        assignments: (N,) the algorithm's own labels, which use every number from 0 to k - 1.
        costs: (N,) each asset's cost, or None if the algorithm has none.

    Raises:
        InputError: If the labels are not integers, or skip a number.
    """

    assignments: Ints = attrs.field(converter=as_labels, eq=SAME_ARRAY)
    costs: Floats | None = attrs.field(default=None, converter=_optional_costs, eq=SAME_ARRAY)

    @property
    def n_assets(self) -> int:
        """The number of assets."""
        return self.assignments.size

    @property
    def k(self) -> int:
        """The number of clusters."""
        return int(self.assignments.max()) + 1


@kernel()
def number_by_first_member(labels: Ints) -> Ints:
    """Renumber N labels, each below N, in the order of each cluster's first member."""
    renamed = np.empty(labels.size, np.int64)
    new_label = np.empty(labels.size, np.int64)
    for label in range(labels.size):
        new_label[label] = -1
    seen = 0
    for asset in range(labels.size):
        if new_label[labels[asset]] < 0:
            new_label[labels[asset]] = seen
            seen += 1
        renamed[asset] = new_label[labels[asset]]
    return renamed


def compact(labels: Ints) -> Ints:
    """The same clusters in the same order, numbered without holes."""
    numbers: Ints = (np.bincount(labels) > 0).cumsum() - 1
    return numbers[labels]


def groups_of[Name](labels: Ints, names: Sequence[Name]) -> dict[int, list[Name]]:
    """The names under each label, in rising order of label. A negative label is no group."""
    groups: dict[int, list[Name]] = {}
    for name, label in zip(names, labels.tolist(), strict=True):
        if label >= 0:
            groups.setdefault(label, []).append(name)
    return dict(sorted(groups.items()))


def members_by_label(labels: Ints) -> list[Ints]:
    """The positions that have each label, in rising order."""
    return np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum()[:-1])


def cluster_sums(rows: NDArray[np.floating], labels: Ints, k: int) -> Floats:
    """Add up the rows of a matrix by label, giving k rows."""
    sums = np.zeros((k, rows.shape[1]))
    _add_rows(read_only(rows), read_only(labels), sums)
    return sums


def block_sums(matrix: Floats, labels: Ints, k: int) -> Floats:
    """(k, k) the sum of a symmetric matrix over the block of each two clusters."""
    return cluster_sums(cluster_sums(matrix, labels, k).T, labels, k)


def squared_distances(products: Floats) -> Floats:
    """(k, k) the squared distances between centres, from their inner `products`."""
    squares: Floats = np.add.outer(products.diagonal(), products.diagonal()) - 2 * products
    return squares


@kernel()
def _add_rows(rows: NDArray[np.floating], labels: Ints, sums: Floats) -> None:
    for index in range(labels.size):
        row, total = rows[index], sums[labels[index]]
        for column in range(row.size):
            total[column] += row[column]


def silhouettes(distance: Floats, labels: Ints) -> Floats:
    """Each asset's silhouette (Rousseeuw, 1987); 0 in a cluster of one, or if k is 1."""
    return silhouettes_from_sums(cluster_sums(distance, labels, int(labels.max()) + 1), labels)


def silhouettes_from_sums(sums: Floats, labels: Ints) -> Floats:
    """Silhouettes from `sums[c, i]`, the total distance from asset i to cluster c's members."""
    scores = np.zeros(labels.size)
    if len(sums) > 1:
        nearest = np.full(labels.size, np.inf)
        _fill_silhouettes(sums, read_only(labels), np.bincount(labels), nearest, scores)
    return scores


@kernel()
def _fill_silhouettes(
    sums: Floats, labels: Ints, sizes: Ints, nearest: Floats, scores: Floats
) -> None:
    for cluster in range(sizes.size):
        row, share = sums[cluster], 1.0 / sizes[cluster]
        for asset in range(labels.size):
            mean = np.inf if labels[asset] == cluster else row[asset] * share
            nearest[asset] = mean if mean < nearest[asset] else nearest[asset]
    for asset in range(labels.size):
        if sizes[labels[asset]] > 1:
            inner = sums[labels[asset], asset] / (sizes[labels[asset]] - 1)
            gap = nearest[asset] - inner
            larger = nearest[asset] if gap > 0 else inner
            if abs(gap) > 1e-13 * larger:  # Anything less is round-off in the sums.
                scores[asset] = gap / larger
