"""Statistics of every cut of a tree from one pass over the distances, since cuts are nested."""

from functools import cached_property

import numpy as np

from asset_clusters.core.arrays import Floats, Indices, Ints
from asset_clusters.runtime.jit import kernel
from asset_clusters.runtime.threads import interruptible
from asset_clusters.selection.reductions import (
    Moments,
    Reduction,
    VectorToScalarMeasure,
    reduce_vector,
)
from asset_clusters.tree.agglomeration import pair_distances
from asset_clusters.tree.partitions import cluster_sums, silhouettes, silhouettes_from_sums
from asset_clusters.tree.splits import Splits


class TreeSums:
    """Silhouettes and dispersions of a tree's cuts, fastest up to `finest` clusters."""

    def __init__(self, splits: Splits, distance: Floats, finest: int) -> None:
        self._splits = splits
        self._distance = distance
        self._finest = finest
        self._measured: dict[int, tuple[Reduction, dict[int, float]]] = {}

    def silhouettes(self, k: int) -> Floats:
        """Each asset's silhouette in the cut at k."""
        labels = self._splits.labels(k)
        if k > self._finest:
            return silhouettes(self._distance, labels)
        members, sums = self._finest_sums
        return silhouettes_from_sums(cluster_sums(sums, labels[members], k), labels)

    def dispersion(self, k: int, measure: Reduction) -> float:
        """The measure of each cluster's pairwise distances, summed over the cut at k."""
        # A measure need not be hashable. It is kept beside its values, so its id stays its own.
        _, known = self._measured.setdefault(id(measure), (measure, {}))
        # Each cluster of two or more assets is a split that the cut has reached but not made.
        reached = [0, *self._splits.parts[: k - 1].ravel().tolist()]
        clusters = [split for split in reached if k - 1 <= split < len(self._splits.parts)]
        for split in clusters:
            if split not in known:
                known[split] = self._measure(split, measure)
        return sum((known[split] for split in clusters), 0.0)

    def _measure(self, split: int, measure: Reduction) -> float:
        if isinstance(measure, VectorToScalarMeasure):
            value = measure.from_moments(Moments(*self._moments[split].tolist()))
            if value is not None:
                return value
        start, _, stop = self._splits.bounds[split]
        return reduce_vector(
            measure, pair_distances(self._distance, self._splits.leaves[start:stop])
        )

    @cached_property
    def _finest_sums(self) -> tuple[Ints, Floats]:
        labels = self._splits.labels(self._finest)
        one_member_each = np.empty(self._finest, np.int64)
        one_member_each[labels] = np.arange(labels.size)
        return one_member_each, cluster_sums(self._distance, labels, self._finest)

    @cached_property
    def _moments(self) -> Floats:
        """For each split, the `Moments` of the distances between the assets that it divides."""
        leaves, bounds, parts, _ = self._splits
        moments = np.empty((len(parts), len(Moments._fields)))
        interruptible(
            lambda: _fill_moments(self._distance, leaves.astype(np.uint64), bounds, parts, moments),
            is_long=leaves.size > 10_000,
        )
        return moments


@kernel("reassoc", "nnan", "nsz")
def _fill_moments(
    distance: Floats, leaves: Indices, bounds: Ints, parts: Ints, out: Floats
) -> None:
    """Each node's `Moments`: the pairs across its two sides, pooled with each side's own."""
    for split in range(len(parts) - 1, -1, -1):
        few = leaves[bounds[split, 0] : bounds[split, 1]]
        many = leaves[bounds[split, 1] : bounds[split, 2]]
        if few.size > many.size:
            few, many = many, few
        # Measuring from one of the values keeps the variance free of cancellation.
        origin = low = high = distance[few[0], many[0]]
        total = squares = 0.0
        for i in range(few.size):
            row = distance[few[i]]
            for j in range(many.size):
                value = row[many[j]]
                total += value - origin
                squares += (value - origin) * (value - origin)
                low = value if value < low else low
                high = value if value > high else high
        count = float(few.size * many.size)
        mean, squares = origin + total / count, abs(squares - total * total / count)
        for side in range(2):
            if parts[split, side] >= 0:
                other = out[parts[split, side]]
                gap, share = other[1] - mean, other[0] / (count + other[0])
                mean += gap * share
                squares += other[2] + gap * gap * count * share
                count += other[0]
                low = other[3] if other[3] < low else low
                high = other[4] if other[4] > high else high
        node = out[split]
        node[0], node[1], node[2], node[3], node[4] = count, mean, squares, low, high
