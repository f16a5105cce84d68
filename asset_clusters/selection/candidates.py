"""What a selection rule may ask about the partitions on offer."""

from functools import cached_property

import numpy as np

from asset_clusters.core.arrays import Floats, Ints, read_only
from asset_clusters.core.errors import InputError, PluginError
from asset_clusters.core.options import check_whole
from asset_clusters.dependence.ready import similarity_from_distance
from asset_clusters.grouping.search import GroupSearch
from asset_clusters.registry.names import describe
from asset_clusters.selection.reductions import Reduction, as_reduction, reduce_vector
from asset_clusters.selection.tree_sums import TreeSums
from asset_clusters.tree.agglomeration import pair_distances
from asset_clusters.tree.dendrogram import Dendrogram
from asset_clusters.tree.partitions import (
    AbstractPartitions,
    FlatClustering,
    number_by_first_member,
    silhouettes,
)


class Candidates:
    """The partitions that a rule scores, whether they come from a tree or from flat fits.

    Any k from 1 to `n_assets` can be inspected, but only those up to `max_k` may be scored.
    Flat fits are made on first request and remembered. Asking about any other k is an `InputError`.
    The library builds this object, and hands it to a rule's `scores`.

    Args:
        partitions: A tree, or flat partitions.
        similarity: The (N, N) correlation, if known.
        search: The search that `group_search` gives, if one was made already.

    Attributes:
        distance: The (N, N) matrix that was clustered, read-only.
        max_k: The largest count that may be scored.
        n_observations: The effective number of rows behind the matrices, if known.
        coverage: (N,) share of those rows that each asset has; None when there are no gaps.
        tree: The dendrogram whose cuts these are, or None for flat fits.
    """

    def __init__(
        self,
        partitions: AbstractPartitions,
        distance: Floats,
        *,
        max_k: int,
        similarity: Floats | None = None,
        n_observations: float | None = None,
        coverage: Floats | None = None,
        search: GroupSearch | None = None,
    ) -> None:
        self.distance = read_only(distance)
        self.max_k = max_k
        self.n_observations = n_observations
        self.coverage = coverage
        self.tree = partitions if isinstance(partitions, Dendrogram) else None
        self._partitions = partitions
        self._similarity = similarity
        self._search = search
        self._fits: dict[int, FlatClustering] = {}
        # The sums reach two cuts past max_k, since SecondOrderDifference looks that far ahead.
        finest = min(max_k + 2, self.n_assets)
        self._sums = (
            None if self.tree is None else TreeSums(self.tree.splits, self.distance, finest)
        )

    @property
    def n_assets(self) -> int:
        """The number of assets."""
        return len(self.distance)

    @cached_property
    def similarity(self) -> Floats:
        """The (N, N) correlation, read-only; 1 - 2 D^2 where only distances were given."""
        if self._similarity is None:
            return read_only(similarity_from_distance(self.distance))
        return read_only(self._similarity)

    def require_observations(self, rule: object) -> float:
        """Get the number of observations, for a rule that cannot do without it.

        Args:
            rule: The rule that asks, which the error names.

        Returns:
            `n_observations`.

        Raises:
            InputError: If a ready matrix came without it. The message says how to give it.
        """
        if self.n_observations is None:
            raise InputError(
                f"{type(rule).__name__} needs the number of observations to tell structure from "
                "noise. Give it with the matrix, as in from_correlation(matrix, "
                "n_observations=250) or from_distance(matrix, n_observations=250)."
            )
        return self.n_observations

    def group_search(self, rule: object) -> GroupSearch:
        """Get the search for groups with a factor of their own, which `FactorEvidence` reads.

        Args:
            rule: The rule that asks, which an error names.

        Returns:
            The search, which is made once and shared with the estimator.

        Raises:
            InputError: If the number of observations is not known.
        """
        if self._search is None:
            shares = np.ones(self.n_assets) if self.coverage is None else self.coverage
            rows = self.require_observations(rule) * shares
            self._search = GroupSearch(self.similarity, rows, self.distance, self.tree)
        return self._search

    def admits(self, k: int) -> bool:
        """Tell whether a number of clusters could be selected.

        Args:
            k: The number of clusters, from 1 to N.

        Returns:
            False for a cut between tied merges, and for a count that would part duplicates.
        """
        return k == 1 or bool(self._partitions.admits(k))

    def labels(self, k: int) -> Ints:
        """Get the partition into k clusters.

        Args:
            k: The number of clusters, from 1 to N.

        Returns:
            (N,) labels from 0 to k - 1, numbered in the order of each cluster's first member.

        Raises:
            InputError: If k is out of range.
        """
        if self.tree is not None:
            return self.tree.labels(k)
        return number_by_first_member(self.fit(k).assignments)

    def silhouettes(self, k: int) -> Floats:
        """Measure how well each asset fits its cluster, in the partition into k clusters.

        Args:
            k: The number of clusters, from 1 to N.

        Returns:
            (N,) silhouettes from -1 to 1. An asset that is alone in its cluster has 0.

        Raises:
            InputError: If k is out of range.
        """
        check_whole("k", k, 1, self.n_assets)
        if self._sums is not None:
            return self._sums.silhouettes(k)
        return silhouettes(self.distance, self.fit(k).assignments)

    def dispersion(self, k: int, measure: Reduction | str) -> float:
        """Measure the dispersion within the clusters, in the partition into k clusters.

        Args:
            k: The number of clusters, from 1 to N.
            measure: A `VectorToScalarMeasure`, its name, or a function of a vector.

        Returns:
            The measure of each cluster's pairwise distances, summed over the clusters. If the
            algorithm gives each asset a cost, as k-means does, it is the measure of those costs.

        Raises:
            InputError: If k is out of range.
        """
        check_whole("k", k, 1, self.n_assets)
        measure = as_reduction(measure)
        if self._sums is not None:
            return self._sums.dispersion(k, measure)
        fit = self.fit(k)
        if fit.costs is not None:
            return reduce_vector(measure, read_only(fit.costs))
        clusters = (np.flatnonzero(fit.assignments == label) for label in range(k))
        pairs = (pair_distances(self.distance, members) for members in clusters)
        return sum((reduce_vector(measure, values) for values in pairs if values.size), 0.0)

    def fit(self, k: int) -> FlatClustering:
        """Get the algorithm's own labels and costs.

        Args:
            k: The number of clusters, from 1 to N.

        Returns:
            The flat clustering, which is fitted on the first request.

        Raises:
            InputError: If k is out of range.
            PluginError: If the algorithm gives a faulty partition.
        """
        check_whole("k", k, 1, self.n_assets)
        if k not in self._fits:
            labels, costs = self._partitions.labels(k), self._partitions.costs(k)
            try:
                self._fits[k] = self._checked(FlatClustering(assignments=labels, costs=costs), k)
            except ValueError as error:
                source = describe(self._partitions)
                raise PluginError(f"{source} gave a faulty partition for k={k}: {error}") from None
        return self._fits[k]

    def _checked(self, fit: FlatClustering, k: int) -> FlatClustering:
        if (fit.n_assets, fit.k) != (self.n_assets, k):
            raise InputError(f"{fit.k} clusters of {fit.n_assets} assets, not {self.n_assets}.")
        if fit.costs is not None and fit.costs.shape != (self.n_assets,):
            raise InputError(f"costs of shape {fit.costs.shape}, not one per asset.")
        return fit
