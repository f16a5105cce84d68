"""A tree that is carried from window to window, and changes only where the clusters do.

Each cluster has Ward's tree on sqrt((1 - rho) / 2), with the market left in, since an allocator
bears that risk too. The clusters stand in a row by their correlation with the market, and the row
is halved again and again. Ward's tree between them would often set one cluster against all the
others, and an allocator that splits its budget at each merge would then stake most of it on that.
"""

import numpy as np

from asset_clusters.analysis.tracking.events import changes
from asset_clusters.analysis.tracking.evidence import WindowEvidence
from asset_clusters.core.arrays import Bools, Floats, Ints
from asset_clusters.tree.dendrogram import CLEARANCE, ward_tree
from asset_clusters.tree.leaves import Leaves
from asset_clusters.tree.partitions import block_sums, members_by_label


def fresh_tree(labels: Ints, evidence: WindowEvidence) -> Leaves:
    """A tree of which the clusters are a cut."""
    clusters = evidence.numbered(labels)
    row = _halved_row(clusters, evidence.correlation)
    return _joined(row, [_branch(assets, evidence) for assets in members_by_label(clusters)])


def revise_tree(tree: Leaves, previous: Ints, labels: Ints, evidence: WindowEvidence) -> Leaves:
    """The tree for the ids in `labels`, from that for the `previous` ones, where -1 is an entrant.

    The clusters of a split or a merger get new branches, and the row is then set out again.
    Assets that only move are grafted beside their nearest asset.
    """
    stayed, clusters = tree.keep(previous == labels), evidence.numbered(labels)
    if stayed.order.size == 0:
        return fresh_tree(labels, evidence)
    is_rebuilt = np.isin(labels, _regrouped(previous, labels))
    branches = []
    for cluster in range(clusters.max() + 1):
        is_member = clusters == cluster
        if (is_rebuilt & is_member).any():
            branches.append(_branch(np.flatnonzero(is_member), evidence))
        else:
            branch = stayed.keep(is_member)
            branches.append(_with_newcomers(branch, is_member & (previous != labels), evidence))
    is_first = np.append(True, np.diff(clusters[stayed.order]) != 0)
    row = Leaves(clusters[stayed.order[is_first]], stayed.heights[is_first])
    if row.order.size < len(branches) or is_rebuilt.any():
        row = _halved_row(clusters, evidence.correlation)
    return _joined(row, branches)


def _regrouped(previous: Ints, labels: Ints) -> list[int]:
    """The ids of the clusters that are new to all their members, have split or have merged."""
    ids = np.setdiff1d(labels, labels[previous == labels]).tolist()
    for kind, source, target, _ in changes(previous, labels):
        ids += {"split": [source], "merge": [target]}.get(kind, [])
    return list(ids)


def _branch(members: Ints, evidence: WindowEvidence) -> Leaves:
    if members.size == 1:
        return Leaves(members, np.zeros(1))
    members = evidence.in_order(members)
    among = _distances(evidence.correlation[members[:, None], members])
    order, heights = Leaves.of(ward_tree(among).ordered(among))
    return Leaves(members[order], heights)


def _with_newcomers(branch: Leaves, is_new: Bools, evidence: WindowEvidence) -> Leaves:
    for asset in evidence.in_order(np.flatnonzero(is_new)).tolist():
        distances = _distances(evidence.correlation[asset, branch.order])
        branch = branch.graft(asset, int(distances.argmin()), distances.min())
    return branch


def _distances(correlations: Floats) -> Floats:
    return np.sqrt(np.maximum(1 - correlations, 0) / 2)


def _mean_correlations(clusters: Ints, correlation: Floats) -> Floats:
    sizes = np.bincount(clusters)
    blocks = block_sums(correlation, clusters, sizes.size)
    means: Floats = (blocks + blocks.T) / (2 * np.outer(sizes, sizes))
    return means


def _halved_row(clusters: Ints, correlation: Floats) -> Leaves:
    """The balanced tree on the row of clusters. An odd row is cut where its sides differ more."""
    means, sizes = _mean_correlations(clusters, correlation), np.bincount(clusters)
    # With the diversifiers on one side, the halves differ in risk, which an allocator can use.
    order = np.argsort((means @ sizes).round(9), kind="stable")
    means, sizes, heights = means[order[:, None], order], sizes[order], np.zeros(order.size)

    def apart(start: int, middle: int, stop: int) -> float:
        left, right = sizes[start:middle], sizes[middle:stop]
        contrast = np.append(left / left.sum(), -right / right.sum())
        variance = max(contrast @ means[start:stop, start:stop] @ contrast, 0)
        return float(np.sqrt(variance / (2 / left.sum() + 2 / right.sum())))

    def halve(start: int, stop: int) -> float:
        if stop - start < 2:
            return 0.0
        middles = {(start + stop) // 2, (start + stop + 1) // 2}
        height, middle = max((apart(start, middle, stop), middle) for middle in middles)
        heights[middle] = max(height, _above(max(halve(start, middle), halve(middle, stop))))
        return float(heights[middle])

    halve(0, order.size)
    return Leaves(order, heights)


def _joined(row: Leaves, branches: list[Leaves]) -> Leaves:
    """Put each cluster's branch in its place in the `row`, which is lifted clear of them all."""
    ordered = [branches[cluster] for cluster in row.order]
    heights = np.concatenate([branch.heights for branch in ordered])
    starts = np.cumsum([branch.order.size for branch in ordered])[:-1]
    lift = _above(heights.max()) - row.heights[1:].min(initial=np.inf)
    heights[starts] = row.heights[1:] + max(lift, 0)
    return Leaves(np.concatenate([branch.order for branch in ordered]), heights)


def _above(height: float) -> float:
    return CLEARANCE * height + 1e-9
