"""The evidence that each split of a tree parts two real groups, from sums over its blocks.

Within one group, each asset loads on the market and on the group's factor. Split such a group
anywhere, and the side that leans more on the market is short of the group factor, so at most one
side correlates with itself more than the other side and the outside predict. Two real groups both
do. The smaller of the two excesses is therefore free of unequal betas, and is what gets tested.
"""

from typing import NamedTuple

import numpy as np

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.jit import kernel
from asset_clusters.selection.tree_sums import node_moments
from asset_clusters.tree.splits import Splits

_LEAST_CONTRAST = 0.04  # Sides whose common parts correlate above exp(-this) are one group.
_LEAST_CONTRAST_AT_ROOT = 0.07  # With no outside, unequal betas cannot be told from a contrast.
_SURE_CONTRAST = 0.15  # Unequal betas cannot explain more; correlated groups can lean this far.
_ALLOWANCE = 2.0  # Standard errors by which the sides' ties to the outside may differ freely.
_WEAKEST_MEMBER = 0.5  # The least share of its group's loading that a member is taken to have.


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
    """Test every split in two passes over the correlation matrix."""
    leaves, bounds, parts, _ = splits
    running = np.zeros((2, leaves.size + 1))
    np.cumsum((correlation @ np.ones(leaves.size))[leaves], out=running[0, 1:])
    np.cumsum(
        np.ones(leaves.size) if coverage is None else 1 / coverage[leaves], out=running[1, 1:]
    )
    evidence, nodes = np.empty((3, len(parts))), np.empty((len(parts), 2))
    moments = node_moments(splits, correlation)
    _weigh(bounds, parts, moments, running, float(n_observations), nodes, evidence)
    return SplitEvidence(*evidence)


class _Side(NamedTuple):
    size: float
    block: float  # The sum of the side's correlations with itself.
    copies: float  # The ordered pairs that are one asset: the diagonal, and exact duplicates.
    total: float  # The sum of its correlations with all assets.
    rows: float  # Its effective number of observations.


@kernel()
def _weigh(
    bounds: Ints,
    parts: Ints,
    moments: Floats,
    running: Floats,
    n_observations: float,
    nodes: Floats,
    evidence: Floats,
) -> None:
    n_assets = len(parts) + 1
    for split in range(len(parts) - 1, -1, -1):
        a = _side(bounds[split, :2], parts[split, 0], nodes, running, n_observations)
        b = _side(bounds[split, 1:], parts[split, 1], nodes, running, n_observations)
        size = a.size + b.size
        block = size + 2 * moments[split, 0] * moments[split, 1]
        nodes[split, 0] = block
        nodes[split, 1] = size * size if moments[split, 3] == 1 else a.copies + b.copies
        across = (block - a.block - b.block) / 2
        outside = running[0, n_assets] - 2 * (a.total + b.total) + block
        evidence[0, split] = _gain(a, b, across, outside, size == n_assets)
        n_a, n_b = a.size**2 / a.copies, b.size**2 / b.copies  # Duplicates are named once.
        naming = n_a * np.log((n_a + n_b) / n_a) + n_b * np.log((n_a + n_b) / n_b)
        evidence[1, split] = naming + 0.5 * np.log(n_observations + 1)
        contrast = a.block / a.size**2 + b.block / b.size**2 - 2 * across / (a.size * b.size)
        evidence[2, split] = contrast / (1 / n_a + 1 / n_b)


@kernel()
def _side(span: Ints, part: int, nodes: Floats, running: Floats, n_observations: float) -> _Side:
    start, stop = span[0], span[1]
    size = float(stop - start)
    block, copies = (1.0, 1.0) if part < 0 else (nodes[part, 0], nodes[part, 1])
    rows = n_observations * size / (running[1, stop] - running[1, start])
    return _Side(size, block, copies, running[0, stop] - running[0, start], rows)


@kernel()
def _gain(a: _Side, b: _Side, across: float, outside: float, is_root: bool) -> float:
    """The log-likelihood ratio of two factors against one, for the two sides' mean returns."""
    rows, between = (a.rows if a.rows < b.rows else b.rows), across / (a.size * b.size)
    if a.copies == a.size**2:
        a, b = b, a
    within_a = (a.block - a.copies) / (a.size**2 - a.copies)
    if b.copies == b.size**2:
        # One asset has no factor of its own to show, but it can fail to share the other side's.
        if a.copies == a.size**2:
            within_a = 1.0 if a.size > 1 and b.size > 1 else 0.0
        shortfall = _WEAKEST_MEMBER * within_a - between
        if within_a <= 0 or shortfall <= 0:
            return 0.0
        return rows / 2 * shortfall**2 / (a.block / a.size**2)
    within_b = (b.block - b.copies) / (b.size**2 - b.copies)
    if within_a <= 0 or within_b <= 0:
        return 0.0
    likeness = between / np.sqrt(within_a * within_b)
    noise = (1 / within_a - 1) * a.copies / a.size**2 + (1 / within_b - 1) * b.copies / b.size**2
    margin = _LEAST_CONTRAST_AT_ROOT
    if not is_root:
        tie_a = (a.total - a.block - across) / (a.size * np.sqrt(within_a))
        tie_b = (b.total - b.block - across) / (b.size * np.sqrt(within_b))
        error = np.sqrt(abs((2 - 2 * likeness + noise) * outside) / rows)
        lean = (abs(tie_a - tie_b) - _ALLOWANCE * error) / (abs(tie_a + tie_b) / 2 + error)
        margin = min(max(lean, _LEAST_CONTRAST), _SURE_CONTRAST)
    excess = 2 * (1 - likeness * (np.exp(margin) if likeness > 0 else 1.0)) / noise
    return float(rows / 2 * (excess - np.log(1 + excess))) if excess > 0 else 0.0
