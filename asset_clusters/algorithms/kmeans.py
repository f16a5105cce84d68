"""k-means, with each asset's distances to all assets as its coordinates."""

from functools import cached_property
from typing import Literal, final

import attrs
import numpy as np

from asset_clusters.algorithms.base import AbstractNonHierarchicalClusteringAlgorithm
from asset_clusters.algorithms.lloyd import Fits, as_points, fit_from_random, fit_from_seeds
from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.errors import InputError
from asset_clusters.core.options import check_whole, choice, whole
from asset_clusters.core.weights import ObsWeights, optional_weights
from asset_clusters.runtime.memory import require_matrices
from asset_clusters.tree.partitions import AbstractPartitions, FlatClustering

_RESTARTS = 3
# Every asset has at least this share of the largest weight, or a cluster could have no centre.
_LEAST_WEIGHT = 1e-9


@final
@attrs.frozen(kw_only=True)
class KMeansAlgorithm(AbstractNonHierarchicalClusteringAlgorithm):
    """Lloyd's algorithm on the columns of the distance matrix. No cluster is ever empty.

    An asset's cost is its squared Euclidean distance to its cluster's centre.

    Attributes:
        init: "k-means++" is the greedy variant of Arthur and Vassilvitskii (2007). "central" is
            deterministic: with C the squared distances between columns, it starts from the k
            assets j of least sum_i (C_ij / sum_l C_il) (Park and Jun, 2009).
        restarts: How many random starts to run for each k; the least total cost wins.
        seed: Each k draws its starts afresh from this seed.
        w: One weight per asset, for the centres and the total cost. These are not observation
            weights, so `factory` leaves them alone.

    Raises:
        InputError: If `init="central"` comes with restarts or a seed, which it would not use.

    Example:
        >>> import asset_clusters as ac
        >>> returns = ac.simulate_market((10, 8, 7), group=1.5).returns
        >>> estimator = ac.ClustersEstimator(alg=ac.KMeansAlgorithm(seed=7), onc="silhouette")
        >>> ac.clusterise(estimator, returns).k
        3
    """

    init: Literal["k-means++", "central"] = attrs.field(
        default="k-means++", validator=choice("k-means++", "central")
    )
    restarts: int = attrs.field(default=_RESTARTS, validator=whole(1))
    seed: int = attrs.field(default=0, validator=whole(0))
    w: ObsWeights | None = attrs.field(default=None, converter=optional_weights)

    def __attrs_post_init__(self) -> None:
        if self.init == "central" and (self.restarts not in (1, _RESTARTS) or self.seed != 0):
            raise InputError(
                "init='central' always starts from the same assets, so it has no use for restarts "
                "or a seed. Leave them out, or use init='k-means++'."
            )

    def partitions(self, distance: Floats) -> AbstractPartitions:
        if self.w is not None:
            self.w.check_length(len(distance), "assets")
        require_matrices(len(distance), 2)
        return _KMeansPartitions(self, distance)


class _KMeansPartitions(AbstractPartitions):
    def __init__(self, options: KMeansAlgorithm, distance: Floats) -> None:
        self._options = options
        self._points = as_points(distance)
        weights = np.ones(len(distance)) if options.w is None else options.w.values
        self._weights = np.maximum(weights / weights.max(), _LEAST_WEIGHT)[self._points.order]
        self._fits: dict[int, FlatClustering] = {}

    def admits(self, k: int) -> bool:
        return 1 <= k <= self._points.n_distinct

    def labels(self, k: int) -> Ints:
        return self._fit(k).assignments

    def costs(self, k: int) -> Floats | None:
        return self._fit(k).costs

    def _fit(self, k: int) -> FlatClustering:
        check_whole("k", k, 1, self._weights.size)
        if k not in self._fits:
            labels, costs = self._best_run(k)
            point_of = np.argsort(self._points.order)
            self._fits[k] = FlatClustering(
                assignments=labels[0, point_of], costs=costs[0, point_of]
            )
        return self._fits[k]

    def _best_run(self, k: int) -> Fits:
        squared, weights = self._points.squared, self._weights
        if self._options.init == "central":
            return fit_from_seeds(squared, weights, self._most_central[:k])
        rng = np.random.default_rng(self._options.seed)
        runs = (
            fit_from_random(squared, weights, np.array([k]), np.array([0]), rng)
            for _ in range(self._options.restarts)
        )
        return min(runs, key=lambda run: float(run.costs[0] @ weights))

    @cached_property
    def _most_central(self) -> Ints:
        squared = self._points.squared
        totals = squared.sum(axis=1)
        return np.argsort(squared @ (1 / np.where(totals > 0, totals, 1)), kind="stable")
