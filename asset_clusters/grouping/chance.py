"""Whether a partition is better than one that moves could have made of noise.

Moves can arrange noise in clusters that differ pair by pair, but not in ones that pay: that make
the data more likely by more than it costs to name each asset's cluster.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.tree.agglomeration import agglomerate
from asset_clusters.tree.dendrogram import Dendrogram
from asset_clusters.tree.partitions import block_sums, cluster_sums, compact, squared_distances

_LEAST_PAYOFF = 1.5
"""What a partition of more assets than rows must pay, as a multiple of its cost. Fragments of one
group pay up to 1.25, since its noise is uneven from row to row and so counts for fewer rows."""


class Blocks(NamedTuple):
    """For k clusters: the (k, k) `sums` of their correlations, their `sizes`, and their `rows`.

    A cluster's rows are the sum of its members' independent rows.
    """

    sums: Floats
    sizes: Floats
    rows: Floats

    def take(self, clusters: Ints) -> Self:
        """Those of some of the clusters."""
        sums = self.sums[clusters[:, None], clusters]
        return self._replace(sums=sums, sizes=self.sizes[clusters], rows=self.rows[clusters])

    def joined(self, labels: Ints) -> Self:
        """Those of the unions of the clusters that share a label."""
        k = int(labels.max()) + 1
        sizes, rows = cluster_sums(np.column_stack([self.sizes, self.rows]), labels, k).T
        return self._replace(sums=block_sums(self.sums, labels, k), sizes=sizes, rows=rows)

    def gains(self) -> Floats:
        """The log-likelihood that each cluster gains from a factor of its own."""
        sizes, n_assets = self.sizes, self.sizes.sum()
        usual = (self.sums.sum() - n_assets) / (n_assets * (n_assets - 1))
        within = (self.sums.diagonal() - sizes) / np.maximum(sizes * (sizes - 1), 1)
        excess = ((within - usual) / (1 - usual + 1e-9)).clip(0, 1 - 1e-9)
        determinants = np.log1p((sizes - 1) * excess) + (sizes - 1) * np.log1p(-excess)
        gains: Floats = -determinants * self.rows / sizes / 2
        return gains

    def pays(self) -> bool:
        """Whether the partition gains more than it costs to name."""
        n_assets = self.sizes.sum()
        symmetries = sum(math.lgamma(count + 1) for count in (*self.sizes, self.sizes.size))
        cost = math.lgamma(n_assets + 1) - symmetries
        return bool(self.gains().sum() > cost * (_LEAST_PAYOFF if self.is_wide else 1))

    @property
    def is_wide(self) -> bool:
        """Whether there are more assets than the mean asset has rows."""
        return bool(self.sizes.sum() ** 2 > self.rows.sum())


def join_fragments(blocks: Blocks) -> Ints:
    """A label for each cluster, which is shared by those that are chance fragments of one group.

    A group with more members than rows can be broken up, and the gain from the true groups would
    then pay for its fragments. So each branch of a tree of the clusters must pay for itself.
    """
    labels = np.arange(blocks.sizes.size)
    if not blocks.is_wide:
        return labels
    means = (blocks.sums + blocks.sums.T) / (2 * np.outer(blocks.sizes, blocks.sizes))
    squares = squared_distances(means)
    splits = Dendrogram(agglomerate(np.sqrt(squares.clip(0)), "average")).splits
    waiting = [0]
    while waiting:
        split = waiting.pop()
        start, middle, stop = splits.bounds[split]
        clusters = splits.leaves[start:stop]
        branch = blocks.take(clusters)
        if not branch.is_wide:
            continue
        sides = (np.arange(start, stop) >= middle).astype(np.int64)
        if branch.pays() or branch.joined(sides).pays():
            waiting += [part for part in splits.parts[split].tolist() if part >= 0]
        else:
            # A small true group pays for picking its members by far more than the best fragment.
            costs = branch.sizes * (1 + np.log(branch.sizes.sum() / branch.sizes))
            fragments = clusters[branch.gains() < _LEAST_PAYOFF**2 * costs]
            labels[fragments] = fragments[:1]
    return compact(labels)
