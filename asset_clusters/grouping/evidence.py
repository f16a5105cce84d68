"""The evidence that two sets of assets are two groups, from sums over blocks of the correlation.

The members of one group share one factor, so the common parts of any two halves of it correlate
perfectly. That correlation, the *likeness*, is the mean correlation between the sets over the
geometric mean of those within them. Two sets are two groups if their likeness is below 1 by more
than unequal loadings and sampling noise can explain.
"""

from typing import NamedTuple

import numpy as np

from asset_clusters.core.arrays import Floats, Indices, Ints, read_only
from asset_clusters.runtime.jit import kernel
from asset_clusters.tree.partitions import block_sums, cluster_sums
from asset_clusters.tree.splits import Splits

SIGNIFICANT = 3.0
"""The standard errors from which any effect counts as real."""

LEAST_MARGIN = 0.03
"""Sets whose likeness is this near 1 are always one group. Without it, the slightest flaw of the
model would split a large group, since thousands of rows make anything significant."""

MOST_MARGIN = 0.1
"""Up to this far from 1, unequal betas may be the cause, and the imbalance in the sets'
correlations with all other assets decides."""

_MOST_IMBALANCE = 0.5
"""Very unequal betas lower the likeness by the square of that imbalance, up to this one. Without a
limit, bonds would pass for stocks with a very low beta."""


def chance_bar(n_tries: int, rows: Floats) -> Floats:
    """The correlation that is significant on so many rows, if it is the largest of `n_tries`."""
    bar: Floats = np.sqrt((SIGNIFICANT**2 + 2 * np.log(n_tries)) / rows)
    return bar


class Evidence(NamedTuple):
    """`gain` is the log-likelihood ratio of two factors against one, and `cost` the bar for it."""

    gain: float
    cost: float
    likeness: float


class _Side(NamedTuple):
    size: float
    block: float  # The sum of its correlations with itself, the diagonal included.
    total: float  # The sum of its correlations with all assets.
    noise: float  # The sum of one over each member's independent rows.


class SplitTest:
    """Tests on a correlation matrix whose assets have `rows` independent observations each."""

    def __init__(self, correlation: Floats, rows: Floats) -> None:
        self._correlation = read_only(correlation)
        totals = correlation @ np.ones(rows.size)
        self._assets = np.column_stack([np.ones((rows.size, 2)), totals, 1 / rows])
        margins = LEAST_MARGIN, MOST_MARGIN, _MOST_IMBALANCE
        self._limits = np.array([rows.size, totals.sum(), *margins, SIGNIFICANT], np.float64)

    def divide(self, splits: Splits, members: Ints) -> Ints:
        """Labels for the `members` that a tree holds, from undoing every significant merge.

        The merges above those are undone too, since unions of many small groups look alike.
        """
        labels = np.empty(members.size, np.int64)
        leaves = members[splits.leaves].astype(np.uint64)
        cuts = np.zeros(members.size, np.int64)
        _mark_cuts(
            self._correlation, self._assets, leaves, splits.bounds, splits.parts, self._limits, cuts
        )
        labels[splits.leaves] = cuts.cumsum()
        return labels

    def redundant(self, labels: Ints, parents: Ints) -> Ints:
        """The clusters to dissolve: of two that cannot be told apart, the smaller.

        Each cluster is tested against the most alike of those with its parent, which `parents`
        gives by label. No cluster decides the fate of more than one other.
        """
        k = parents.size
        blocks = block_sums(self._correlation, labels, k)
        sides = cluster_sums(self._assets, labels, k)
        sides[:, 1] = blocks.diagonal()
        rivals, likeness = np.full(k, -1), np.zeros(k)
        _find_rivals(blocks, sides, parents, self._limits, rivals, likeness)
        dissolved, taken = [], set[int]()
        for label in np.argsort(-likeness)[: np.count_nonzero(likeness)].tolist():
            pair = (label, int(rivals[label]))
            if taken.isdisjoint(pair):
                taken.update(pair)
                dissolved.append(min(pair, key=lambda side: tuple(sides[side])))
        return np.array(dissolved, np.int64)

    def weigh(self, first: Ints, second: Ints) -> Evidence:
        """The evidence that two sets of assets have a factor each."""
        sides = np.array([self._assets[side].sum(axis=0) for side in (first, second)])
        sides[:, 1] = [self._correlation[side[:, None], side].sum() for side in (first, second)]
        across = float(self._correlation[first[:, None], second].sum())
        return Evidence(*_weigh(sides[0], sides[1], across, self._limits))


@kernel("reassoc")
def _mark_cuts(
    correlation: Floats,
    assets: Floats,
    leaves: Indices,
    bounds: Ints,
    parts: Ints,
    limits: Floats,
    cuts: Ints,
) -> None:
    """Set `cuts` to 1 at the first leaf to the right of each split that is made."""
    nodes = np.empty((len(parts), 4))
    for split in range(len(parts) - 1, -1, -1):
        start, middle, stop = bounds[split, 0], bounds[split, 1], bounds[split, 2]
        left, right = parts[split, 0], parts[split, 1]
        for part in (left, right):
            if part >= 0 and cuts[bounds[part, 1]]:
                cuts[middle] = 1
        if cuts[middle]:
            continue
        few, many = leaves[start:middle], leaves[middle:stop]
        if few.size > many.size:
            few, many = many, few
        across = 0.0
        for i in range(few.size):
            row = correlation[few[i]]
            for j in range(many.size):
                across += row[many[j]]
        a = assets[leaves[start]] if left < 0 else nodes[left]
        b = assets[leaves[middle]] if right < 0 else nodes[right]
        gain, cost, _ = _weigh(a, b, across, limits)
        cuts[middle] = gain > cost
        for field in range(4):
            nodes[split, field] = a[field] + b[field]
        nodes[split, 1] += 2 * across


@kernel()
def _find_rivals(
    blocks: Floats, sides: Floats, parents: Ints, limits: Floats, rivals: Ints, likeness: Floats
) -> None:
    """Each cluster's most alike sibling; where the two are one group, 1 plus their likeness."""
    units = np.empty(parents.size)
    for c in range(parents.size):
        size = sides[c, 0]
        units[c] = 1 / np.sqrt(max(sides[c, 1] - size, 1e-9) * size / max(size - 1, 1.0))
    for a in range(parents.size):
        best = -np.inf
        for b in range(parents.size):
            if b != a and parents[b] == parents[a] and blocks[a, b] * units[b] > best:
                best, rivals[a] = blocks[a, b] * units[b], b
        if rivals[a] >= 0:
            gain, cost, alike = _weigh(sides[a], sides[rivals[a]], blocks[a, rivals[a]], limits)
            likeness[a] = 0.0 if gain > cost else 1 + max(alike, 0.0)


@kernel()
def _weigh(
    first: Floats, second: Floats, across: float, limits: Floats
) -> tuple[float, float, float]:
    """The `Evidence` for two sides, given the sum of the correlations `across` them."""
    a = _Side(first[0], first[1], first[2], first[3])
    b = _Side(second[0], second[1], second[2], second[3])
    n_assets, grand_total, least_margin, most_margin, most_imbalance, significant = limits
    size, rows = a.size + b.size, min(a.size / a.noise, b.size / b.noise)
    # The cost is that of naming each asset's side, and of one more parameter as in the BIC.
    cost = a.size * np.log(size / a.size) + b.size * np.log(size / b.size) + np.log(1 + rows) / 2
    if a.size < 2 or b.size < 2 or a.block <= a.size or b.block <= b.size:
        return 0.0, cost, 2.0  # A side without a factor is the first to be merged.
    within_a = min((a.block - a.size) / (a.size * (a.size - 1)), 1 - 1e-9)
    within_b = min((b.block - b.size) / (b.size * (b.size - 1)), 1 - 1e-9)
    likeness = across / (a.size * b.size * np.sqrt(within_a * within_b))
    # The variance of each side's factor over that of the noise in its mean return.
    signal_a, signal_b = a.size * within_a / (1 - within_a), b.size * within_b / (1 - within_b)
    noise = 1 / signal_a + 1 / signal_b

    # Of two halves of one group, the one that is nearer to the market is nearer to the outside.
    outside_a = (a.total - a.block - across) / (a.size * np.sqrt(within_a))
    outside_b = (b.total - b.block - across) / (b.size * np.sqrt(within_b))
    variance = abs(grand_total - 2 * (a.total + b.total - across) + a.block + b.block) / rows
    mean, margin = abs(outside_a + outside_b) / 2, most_margin
    if size < n_assets and mean > significant * np.sqrt(variance * (1 + noise / 2)):
        error = np.sqrt(variance * abs(2 - 2 * likeness + noise))
        imbalance = (abs(outside_a - outside_b) - 2 * error) / (mean + error)
        margin = min(max(imbalance, least_margin), most_margin)
        margin = max(margin, min(max(imbalance, 0.0), most_imbalance) ** 2)

    # The second eigenvalue of the two sides' signals is zero if they share one factor.
    shared = min(max(likeness * np.exp(margin), 0.0), 1.0) ** 2 * signal_a * signal_b
    excess = (signal_a + signal_b) / 2 - np.sqrt((signal_a - signal_b) ** 2 / 4 + shared)
    # A small side measures its own noise poorly, which Satterthwaite's formula allows for.
    freedom = noise**2 / (1 / (signal_a**2 * (a.size - 1)) + 1 / (signal_b**2 * (b.size - 1)))
    gain = max(rows - 3, 0.0) / 2 * freedom / (freedom + 1) * (excess - np.log1p(excess))
    return (gain if excess > 0 else 0.0), cost, likeness
