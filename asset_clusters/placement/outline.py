"""`Outline`: what a result of very many assets holds in place of its tree and its matrices."""

from collections.abc import Callable
from functools import cached_property

import attrs
import numpy as np

from asset_clusters.core.arrays import Floats, Ints, read_only
from asset_clusters.core.options import check_whole
from asset_clusters.dependence.distances.loading import LoadingDistance
from asset_clusters.dependence.estimate import Estimate
from asset_clusters.dependence.measures.robust import RobustCovariance
from asset_clusters.dependence.pairwise.pearson import pearson
from asset_clusters.placement.compact import CompactReturns
from asset_clusters.placement.mean_correlations import with_nearest_cluster, with_own_cluster
from asset_clusters.placement.scores import Scores
from asset_clusters.runtime.gram import gram, rescale_to_correlation
from asset_clusters.runtime.memory import require_matrices
from asset_clusters.runtime.progress import with_progress
from asset_clusters.tree.agglomeration import agglomerate
from asset_clusters.tree.dendrogram import CLEARANCE, Dendrogram, ward_tree
from asset_clusters.tree.grafting import graft
from asset_clusters.tree.ordering import BranchOrder, check_branch_order
from asset_clusters.tree.partitions import (
    as_labels,
    compact,
    members_by_label,
    number_by_first_member,
)


@attrs.frozen(kw_only=True, eq=False, repr=False, slots=False)
class Outline:
    """The top of a tree, down to the finest groups, and the returns from which all else follows.

    Attributes:
        groups: (N,) each asset's finest group.
        top: The tree whose leaves are those groups.
        scores: The scores that were clustered, without the market.
        returns: The returns as they came, before any known factors were removed.
        branchorder: How the branches within each group are ordered.
        whole: The tree over all assets, if it is not the one that `tree` would build.
    """

    groups: Ints = attrs.field(converter=as_labels)
    top: Dendrogram
    scores: Scores
    returns: CompactReturns
    branchorder: BranchOrder = "optimal"
    whole: Dendrogram | None = None

    def __attrs_post_init__(self) -> None:
        check_branch_order(self.branchorder)
        scores, shape = self.scores, (self.groups.size, self.scores.n_rows)
        if (
            {scores.columns.values.shape, self.returns.values.shape} != {shape}
            or (scores.market is not None and scores.market.shape != shape[1:])
            or self.top.n_assets != self.groups.max() + 1
            or (self.whole is not None and self.whole.n_assets != shape[0])
        ):
            raise ValueError("the parts of the outline differ in size")

    @property
    def n_assets(self) -> int:
        """N."""
        return self.groups.size

    def labels(self, k: int) -> Ints:
        """Exactly k clusters. More than there are groups need the whole tree."""
        check_whole("k", k, 1, self.n_assets)
        if self.whole is not None or k > self.top.n_assets:
            return self.tree.labels(k)
        return number_by_first_member(self.top.labels(k)[self.groups])

    @cached_property
    def tree(self) -> Dendrogram:
        """Ward's tree within each group, below `top`."""

        def link(assets: Ints) -> Floats:
            correlation = gram(self.scores.take(assets).T.astype(np.float64))
            rescale_to_correlation(correlation)
            distance = np.sqrt((1 - correlation) / 2)
            return ward_tree(distance).ordered(distance, self.branchorder).linkage_matrix

        if self.whole is not None:
            return self.whole
        branches, top = self._within_groups(link), self.top.linkage_matrix
        highest = max((merges[:, 2].max() for merges in branches.values()), default=0)
        top[:, 2] += max(CLEARANCE * highest - top[:, 2].min(initial=np.inf), 0)
        return graft(top, self.groups, branches)

    def by_complete_linkage(self) -> Outline:
        """The same groups, each with a tree whose heights are 1 less the least correlation."""

        def link(assets: Ints) -> Floats:
            correlation = pearson(self.returns.panel(assets), self.returns.weights).correlation
            return agglomerate(1 - correlation, "complete")

        top = self.top.linkage_matrix
        top[:, 2] += 2  # No threshold may join two groups, whose pairs were not measured.
        return attrs.evolve(self, whole=graft(top, self.groups, self._within_groups(link)))

    @cached_property
    def similarity(self) -> Floats:
        """(N, N) the robust correlation."""
        require_matrices(self.n_assets, 2)
        columns = self.scores.columns
        measure = RobustCovariance(clip=self.scores.clip, w=columns.weights)
        return read_only(measure.estimate(columns.panel(np.arange(self.n_assets))).correlation)

    @cached_property
    def distance(self) -> Floats:
        """(N, N) the `LoadingDistance` of `similarity`."""
        estimate = Estimate(correlation=self.similarity, assets=tuple(range(self.n_assets)))
        require_matrices(self.n_assets, 1)
        return read_only(LoadingDistance().distance(estimate))

    @cached_property
    def correlation(self) -> Floats:
        """(N, N) Pearson's correlation."""
        require_matrices(self.n_assets, 2)
        panel = self.returns.panel(np.arange(self.n_assets))
        return read_only(pearson(panel, self.returns.weights).correlation)

    def correlations_of(self, asset: int) -> Floats:
        """(N,) one row of `correlation`."""
        others = np.arange(self.n_assets)
        labels = np.where(others == asset, 0, -1)
        correlations = with_nearest_cluster(Scores.plain(self.returns), others, labels)
        correlations[asset] = 1
        return correlations

    def closeness(self, labels: Ints) -> Floats:
        """(N,) the sum of each asset's Pearson correlations with the rest of its cluster."""
        means = with_own_cluster(Scores.plain(self.returns), labels)
        return means * (np.bincount(labels)[labels] - 1)

    def silhouettes(self, labels: Ints) -> Floats:
        """(N,) silhouettes in which the distance to a cluster is the root of the mean square.

        Clusters within a group compete with each other, and with the other groups as wholes.
        """
        sizes, everyone = np.bincount(labels), np.arange(self.n_assets)
        if sizes.size == 1:
            return np.zeros(self.n_assets)
        is_finer = sizes.size > self.top.n_assets
        coarse = self.groups if is_finer else labels
        rivals = compact(np.append(0, np.where(np.bincount(coarse)[coarse] > 1, coarse + 1, 0)))[1:]
        nearest = with_nearest_cluster(self.scores, everyone, rivals - 1)
        for assets in members_by_label(coarse) if is_finer else []:
            if np.ptp(labels[assets]):
                parts = np.unique(labels[assets], return_inverse=True)[1]
                within = with_nearest_cluster(self.scores, assets, parts)
                nearest[assets] = np.maximum(nearest[assets], within)
        # An asset whose only rivals are loners is as far from them as from any unrelated asset.
        nearest[nearest == -1] = 0
        inner, outer = np.sqrt(1 - with_own_cluster(self.scores, labels)), np.sqrt(1 - nearest)
        return np.where(sizes[labels] > 1, (outer - inner) / np.maximum(inner, outer).clip(1e-9), 0)

    def _within_groups(self, link: Callable[[Ints], Floats]) -> dict[int, Floats]:
        require_matrices(int(np.bincount(self.groups).max()), 4)
        tasks = [task for task in enumerate(members_by_label(self.groups)) if task[1].size > 1]
        shown = with_progress(tasks, total=len(tasks), label="Trees")
        return {group: link(assets) for group, assets in shown}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Outline):
            return NotImplemented
        # As bits, gaps are equal to each other.
        ours, theirs = (side.scores.columns.values.view(np.uint32) for side in (self, other))
        return (
            np.array_equal(self.groups, other.groups)
            and (self.top, self.whole, self.branchorder)
            == (other.top, other.whole, other.branchorder)
            and np.array_equal(ours, theirs)
        )

    def __hash__(self) -> int:
        return hash(self.top)
