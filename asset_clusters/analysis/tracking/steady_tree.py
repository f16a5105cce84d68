"""A tree that is carried from window to window, and changes only where the clusters do.

Each cluster has Ward's tree on sqrt((1 - rho) / 2), with the market left in, since an allocator
bears that risk too. The clusters stand in a row by their correlation with the market, and the row
is halved again and again. Ward's tree between them would often set one cluster against all the
others, and an allocator that splits its budget at each merge would then stake most of it on that.
Only clusters of quite unlike risk, such as bills and stocks, are first parted by their risk. HERC
adds up the variances on each side of a merge, so one volatile cluster would hide the quiet ones.
"""

import numpy as np

from asset_clusters.analysis.tracking.events import changes
from asset_clusters.analysis.tracking.evidence import WindowEvidence
from asset_clusters.core.arrays import Bools, Floats, Ints
from asset_clusters.tree.dendrogram import CLEARANCE, ward_tree
from asset_clusters.tree.leaves import Leaves
from asset_clusters.tree.partitions import block_sums, members_by_label

# A ratio of volatilities. At 5, HERC is 2% more volatile on Chinese stocks, and at 3, 15% on US.
_UNLIKE_RISK = 10


def fresh_tree(labels: Ints, evidence: WindowEvidence) -> Leaves:
    """A tree of which the clusters are a cut."""
    clusters = evidence.numbered(labels)
    row = _row_of_clusters(clusters, evidence)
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
        row = _row_of_clusters(clusters, evidence)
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


def _row_of_clusters(clusters: Ints, evidence: WindowEvidence) -> Leaves:
    """The tree between the clusters, which is balanced among those of like risk."""
    means, sizes = _mean_correlations(clusters, evidence.correlation), np.bincount(clusters)
    with_market, risks = (means @ sizes).round(9), evidence.log_risks(clusters).round(9)

    def apart(left: Ints, right: Ints) -> float:
        both, n_left, n_right = np.append(left, right), sizes[left].sum(), sizes[right].sum()
        contrast = np.append(sizes[left] / n_left, -sizes[right] / n_right)
        variance = max(float(contrast @ means[both[:, None], both] @ contrast), 0)
        return float(np.sqrt(variance / (2 / n_left + 2 / n_right)))

    def divided(row: Ints) -> Leaves:
        if row.size == 1:
            return Leaves(row, np.zeros(1))
        if np.ptp(risks[row]) > np.log(_UNLIKE_RISK):
            is_quiet = _is_in_lower_part(risks[row])
            left, right = sorted(
                (row[is_quiet], row[~is_quiet]), key=lambda s: with_market[s].mean()
            )
        else:
            # An odd row is cut where its sides differ more.
            cuts = {(row.size + 1) // 2, row.size // 2}
            left, right = np.split(row, [max((apart(row[:c], row[c:]), c) for c in cuts)[1]])
        first, second = divided(left), divided(right)
        heights = np.append(first.heights, second.heights)
        heights[left.size] = max(apart(left, right), _above(heights.max()))
        return Leaves(np.append(first.order, second.order), heights)

    # With the diversifiers on one side, the halves differ in risk, which an allocator can use.
    return divided(np.argsort(with_market, kind="stable"))


def _is_in_lower_part(values: Floats) -> Bools:
    """The division into low and high values with the least variance within the parts."""
    ranked, n_low = np.sort(values), np.arange(1, values.size)
    between = (ranked - ranked.mean()).cumsum()[:-1] ** 2 / (n_low * n_low[::-1])
    is_low: Bools = values < ranked[between.argmax() + 1]
    return is_low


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
