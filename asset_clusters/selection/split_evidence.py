"""The evidence that each split of a tree parts two real groups, from sums over its blocks.

Within one group, each asset loads on the market and on the group's factor. Split such a group
anywhere, and the side that leans more on the market is short of the group factor, so at most one
side correlates with itself more than the other side and the outside predict. Two real groups both
do. The smaller of the two excesses is therefore free of unequal betas, and is what gets tested.
"""

from typing import NamedTuple

import numpy as np

from asset_clusters.core.arrays import Bools, Floats, Ints, read_only
from asset_clusters.runtime.jit import kernel
from asset_clusters.selection.tree_sums import node_moments
from asset_clusters.tree.splits import Splits

# Two sides are one group while their common parts correlate above exp(-margin). The margin is at
# least a share of the contrast that the market alone would leave between two real groups.
_LEAST_MARGIN, _MOST_MARGIN = 0.04, 0.15
_LEAST_MARGIN_AT_ROOT = 0.07  # With no outside, unequal betas cannot be told from a contrast.
_MARGIN_SHARE = 0.2
_ALLOWANCE = 2.0  # Standard errors by which the sides' ties to the outside may differ freely.
_WEAKEST_MEMBER = 0.5  # The least share of its group's loading that a member is taken to have.
_NEAR_COPIES = 0.95  # Two share classes of one firm have no group of their own.
_LEAST_SHARED = 25
_LEAST_COVERAGE = 1e-3  # Less would vanish in the differences of running sums.
_CHANCE_ROWS = 5  # On so few rows, assets correlate perfectly by chance.


class SplitEvidence(NamedTuple):
    """One entry per split, from the top down.

    `gain` is a log-likelihood ratio, and `cost` the nats needed to say which side each asset is
    on. `strength` is the variance of the contrast between the sides, in units of one asset's.
    """

    gain: Floats
    cost: Floats
    strength: Floats


def weigh_splits(
    splits: Splits, correlation: Floats, n_observations: float, coverage: Floats | None
) -> SplitEvidence:
    """Test every split in two passes over the correlation matrix.

    Each asset counts by its `coverage`, so that a short history cannot blur a whole group.
    """
    leaves, bounds, parts, _ = splits
    shares = np.ones(leaves.size) if coverage is None else np.maximum(coverage, _LEAST_COVERAGE)
    assets = np.array([shares, shares**2, shares * (correlation @ shares)])[:, leaves]
    running = np.zeros((3, leaves.size + 1))
    np.cumsum(assets, axis=1, out=running[:, 1:])
    weighted = (
        correlation if coverage is None else read_only(correlation * shares * shares[:, None])
    )
    has_twin_ends = correlation[leaves[bounds[:, 0]], leaves[bounds[:, 2] - 1]] == 1
    evidence, nodes = np.empty((3, len(parts))), np.empty((len(parts), 3))
    moments = node_moments(splits, weighted)
    _weigh(bounds, parts, moments, has_twin_ends, running, float(n_observations), nodes, evidence)
    return SplitEvidence(*evidence)


class _Side(NamedTuple):
    """Sums over one side's assets, each weighted by its coverage."""

    size: float
    block: float  # Of the side's correlations with itself.
    copies: float  # Of the ordered pairs that are one asset: the diagonal, and exact duplicates.
    total: float  # Of its correlations with all assets.
    share: float  # The mean coverage.
    n_copies: float  # How many assets it has, if all are copies of one; or else 0.


@kernel()
def _weigh(
    bounds: Ints,
    parts: Ints,
    moments: Floats,
    has_twin_ends: Bools,
    running: Floats,
    n_observations: float,
    nodes: Floats,
    evidence: Floats,
) -> None:
    whole_size, whole_block = running[0, -1], running[2, -1]
    market = whole_block - running[1, -1]
    market /= max(whole_size**2 - running[1, -1], 1e-300)
    for split in range(len(parts) - 1, -1, -1):
        a = _side(bounds[split, :2], parts[split, 0], nodes, running)
        b = _side(bounds[split, 1:], parts[split, 1], nodes, running)
        block = a.size * a.share + b.size * b.share + 2 * moments[split, 0] * moments[split, 1]
        are_copies = a.n_copies > 0 and b.n_copies > 0 and has_twin_ends[split]
        nodes[split, 0] = block
        nodes[split, 1] = (a.size + b.size) ** 2 if are_copies else a.copies + b.copies
        nodes[split, 2] = a.n_copies + b.n_copies if are_copies else 0.0
        across = (block - a.block - b.block) / 2
        outside = 0.0 if split == 0 else abs(whole_block - 2 * (a.total + b.total) + block)
        # A pair has only the rows that both assets have, but was not measured on very few.
        share = min(a.share, b.share)
        shared = max(n_observations * share**2, min(n_observations * share, _LEAST_SHARED))
        rows = max(shared - _CHANCE_ROWS, 1e-9)
        evidence[0, split] = _gain(a, b, across, outside, market, rows)
        n_a, n_b = a.size**2 / a.copies, b.size**2 / b.copies  # Duplicates are named once.
        naming = n_a * np.log((n_a + n_b) / n_a) + n_b * np.log((n_a + n_b) / n_b)
        evidence[1, split] = naming + 0.5 * np.log(n_observations + 1)
        contrast = a.block / a.size**2 + b.block / b.size**2 - 2 * across / (a.size * b.size)
        evidence[2, split] = contrast / (1 / n_a + 1 / n_b)


@kernel()
def _side(span: Ints, part: int, nodes: Floats, running: Floats) -> _Side:
    start, stop = span[0], span[1]
    size, squares = running[0, stop] - running[0, start], running[1, stop] - running[1, start]
    total = running[2, stop] - running[2, start]
    if part < 0:
        return _Side(size, squares, squares, total, squares / size, 1.0)
    return _Side(size, nodes[part, 0], nodes[part, 1], total, squares / size, nodes[part, 2])


@kernel()
def _gain(a: _Side, b: _Side, across: float, outside: float, market: float, rows: float) -> float:
    """The log-likelihood ratio of two factors against one, for the two sides' mean returns."""
    between = across / (a.size * b.size)
    if a.n_copies > 0 and b.n_copies > 0:
        are_blocks = a.n_copies > 2 and b.n_copies > 2
        return _lone_gain(1.0, 1.0, between, rows) if are_blocks else 0.0
    within_a = 1.0 if a.n_copies > 0 else (a.block - a.copies) / (a.size**2 - a.copies)
    within_b = 1.0 if b.n_copies > 0 else (b.block - b.copies) / (b.size**2 - b.copies)
    if within_a > within_b:
        a, b, within_a, within_b = b, a, within_b, within_a
    if not within_a > 0:
        return 0.0
    is_pair = b.size**2 < 2.5 * b.copies
    if b.n_copies > 0 or (is_pair and within_a < _NEAR_COPIES < within_b):
        return _lone_gain(within_a, a.block / a.size**2, between, rows)
    common = np.sqrt(within_a * within_b)
    likeness = between / common
    noise = (1 / within_a - 1) * a.copies / a.size**2 + (1 / within_b - 1) * b.copies / b.size**2
    margin = _LEAST_MARGIN_AT_ROOT
    if outside > 0:
        tie_a = (a.total - a.block - across) / (a.size * np.sqrt(within_a))
        tie_b = (b.total - b.block - across) / (b.size * np.sqrt(within_b))
        error = np.sqrt(abs(2 - 2 * likeness + noise) * outside / rows)
        lean = (abs(tie_a - tie_b) - _ALLOWANCE * error) / (abs(tie_a + tie_b) / 2 + error)
        margin = max(lean, _LEAST_MARGIN)
    margin = min(max(margin, _MARGIN_SHARE * (1 - market / common)), _MOST_MARGIN)
    excess = 2 * (1 - likeness * (np.exp(margin) if likeness > 0 else 1.0)) / max(noise, 1e-12)
    return float(rows / 2 * (excess - np.log(1 + excess))) if excess > 0 else 0.0


@kernel()
def _lone_gain(within: float, variance: float, between: float, rows: float) -> float:
    """One asset has no factor of its own to show, but it can fail to share a group's."""
    return rows / 2 * max(_WEAKEST_MEMBER * within - between, 0.0) ** 2 / variance
