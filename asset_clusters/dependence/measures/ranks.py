"""Rank correlations: Spearman's and Kendall's."""

from typing import final

import attrs
import numpy as np

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.data.panel import Panel
from asset_clusters.dependence.estimate import Estimate
from asset_clusters.dependence.measures.risk import with_linear_correlation
from asset_clusters.dependence.pairwise.pairs import (
    AbstractPairwiseCovariance,
    measure_pairs,
    snap_to_perfect,
)
from asset_clusters.dependence.pairwise.sample import Sample
from asset_clusters.dependence.pairwise.sorting import Positions, sort_series
from asset_clusters.runtime.gram import gram, rescale_to_correlation
from asset_clusters.runtime.jit import kernel


@final
@attrs.frozen(kw_only=True)
class SpearmanCovariance(AbstractPairwiseCovariance):
    """Spearman's rho: the Pearson correlation of mid-ranks.

    With gaps, each pair is ranked afresh on its shared rows.

    Args:
        w: Observation weights. A rank is then the weight below a value plus half the weight on it.

    Example:
        >>> import numpy as np
        >>> x = np.random.default_rng(0).normal(0, 0.01, 1000)
        >>> float(SpearmanCovariance().cor(np.c_[x, x**3])[0, 1].round(6))
        1.0
    """

    def estimate(self, returns: Panel) -> Estimate:
        sample = Sample(returns, self.w)
        ranks = sample.series()
        levels = sort_series(ranks)[1]
        _own_ranks(levels, sample.shares, ranks)
        matrix = gram(ranks.T)
        rescale_to_correlation(matrix)
        if sample.kept.has_gaps:
            measure_pairs(
                sample,
                lambda pairs, out: _spearman(levels, sample.shares, pairs.first, pairs.second, out),
                label="Spearman",
                nanoseconds_per_row=3,
                within_histories=matrix,
            )
            snap_to_perfect(matrix)
        return sample.estimate(matrix, is_gram=True)

    def estimate_risk(self, returns: Panel) -> Estimate:
        """Turn rho into 2 sin(pi rho / 6), which is Pearson's correlation for normal returns."""
        estimate = self.estimate(returns)
        linear = 2 * np.sin(np.pi / 6 * estimate.correlation)
        return with_linear_correlation(estimate, linear, Sample(returns, self.w))


@final
@attrs.frozen(kw_only=True)
class KendallCovariance(AbstractPairwiseCovariance):
    """Kendall's tau-b: concordant less discordant pairs of rows, corrected for ties.

    Each pair of assets takes time in proportion to T log T.

    Args:
        w: Observation weights. A pair of rows counts as the product of its weights.

    Example:
        >>> import numpy as np
        >>> x = np.random.default_rng(0).normal(0, 0.01, 1000)
        >>> float(KendallCovariance().cor(np.c_[x, -(x**3)])[0, 1].round(6))
        -1.0
    """

    def estimate(self, returns: Panel) -> Estimate:
        sample = Sample(returns, self.w)
        orders, levels = sort_series(sample.series())
        matrix = measure_pairs(
            sample,
            lambda pairs, out: _kendall(
                orders, levels, sample.shares, pairs.first, pairs.second, out
            ),
            label="Kendall",
            nanoseconds_per_row=8,
        )
        return sample.estimate(snap_to_perfect(matrix), is_gram=True)

    def estimate_risk(self, returns: Panel) -> Estimate:
        """Turn tau into sin(pi tau / 2), which is Pearson's correlation for elliptical returns."""
        estimate = self.estimate(returns)
        linear = np.sin(np.pi / 2 * estimate.correlation)
        return with_linear_correlation(estimate, linear, Sample(returns, self.w))


@kernel()
def _rank_levels(levels: Positions, weights: Floats, ranks: Floats) -> float:
    """Write each level's centred mid-rank into `ranks`, and return the weighted sum of squares."""
    ranks[:] = 0.0
    total = 0.0
    for row in range(levels.size):
        ranks[levels[row]] += weights[row]
        total += weights[row]
    below, squares = -total / 2, 0.0
    for level in range(ranks.size):
        weight = ranks[level]
        ranks[level] = rank = below + weight / 2
        squares += weight * rank * rank
        below += weight
    return squares


@kernel()
def _own_ranks(levels: Positions, shares: Floats, out: Floats) -> None:
    n_rows = shares.size
    weights, ranks = np.empty(n_rows), np.empty(n_rows + 1)
    for asset in range(len(levels)):
        own = levels[asset]
        for row in range(n_rows):
            weights[row] = shares[row] if own[row] < n_rows else 0.0
        _rank_levels(own, weights, ranks)
        for row in range(n_rows):
            out[asset, row] = ranks[own[row]] * np.sqrt(weights[row])


@kernel()
def _spearman(levels: Positions, shares: Floats, first: Ints, second: Ints, out: Floats) -> None:
    n_rows = shares.size
    weights, x_ranks, y_ranks = np.empty(n_rows), np.empty(n_rows + 1), np.empty(n_rows + 1)
    for pair in range(out.size):
        x, y = levels[first[pair]], levels[second[pair]]
        for row in range(n_rows):
            weights[row] = shares[row] * ((x[row] < n_rows) & (y[row] < n_rows))
        scale = np.sqrt(_rank_levels(x, weights, x_ranks))
        scale *= np.sqrt(_rank_levels(y, weights, y_ranks))
        product = 0.0
        for row in range(n_rows):
            product += weights[row] * x_ranks[x[row]] * y_ranks[y[row]]
        out[pair] = product / scale


@kernel("contract")
def _kendall(
    orders: Positions, levels: Positions, shares: Floats, first: Ints, second: Ints, out: Floats
) -> None:
    """Walk the rows up x, keeping the weight passed so far in a binary tree over y's levels."""
    n_rows, n_leaves = shares.size, 2
    while n_leaves < n_rows:
        n_leaves *= 2
    tree, signs = np.empty(2 * n_leaves), np.array([-1.0, 1.0])
    for pair in range(out.size):
        order, x, y = orders[first[pair]], levels[first[pair]], levels[second[pair]]
        tree[:] = 0.0
        score = x_untied = passed = tied = 0.0
        start = 0
        for position in range(n_rows):
            row = order[position]
            if x[row] == n_rows:
                break
            ends_tie = position + 1 == n_rows or x[order[position + 1]] != x[row]
            if y[row] < n_rows:
                entering = shares[row] if ends_tie else 0.0
                score += shares[row] * _insert(tree, n_leaves + y[row], entering, signs)
                tied += shares[row]
            if ends_tie:
                # Rows tied in x enter only now, so that they are not compared with each other.
                for earlier in range(start, position):
                    row = order[earlier]
                    if y[row] < n_rows:
                        _insert(tree, n_leaves + y[row], shares[row], signs)
                x_untied += tied * passed
                passed, tied, start = passed + tied, 0.0, position + 1
        y_untied = passed = 0.0
        for weight in tree[n_leaves : n_leaves + n_rows]:
            y_untied += weight * passed
            passed += weight
        out[pair] = score / (np.sqrt(x_untied) * np.sqrt(y_untied))


@kernel("contract")
def _insert(tree: Floats, node: int, weight: float, signs: Floats) -> float:
    """Add weight at a leaf, and return the weight below it less that above, without branching."""
    balance = 0.0
    while node > 1:
        balance += tree[np.uint64(node ^ 1)] * signs[node & 1]
        tree[np.uint64(node)] += weight
        node >>= 1
    return balance
