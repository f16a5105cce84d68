"""Hypothesis strategies for the data that extensions are given."""

from typing import get_args

import numpy as np
from hypothesis import strategies as st

from asset_clusters.core.arrays import Floats, read_only
from asset_clusters.core.options import check_whole
from asset_clusters.core.weights import ObsWeights, WeightKind
from asset_clusters.dependence.estimate_and_distance import cor_and_dist
from asset_clusters.simulation import simulate_market
from asset_clusters.tree.dendrogram import Dendrogram

_SEEDS = st.integers(0, 2**32 - 1)


@st.composite
def returns(draw: st.DrawFn, *, min_assets: int = 1, max_assets: int = 20) -> Floats:
    """A strategy for simulated returns, in up to four groups.

    Args:
        draw: Hypothesis supplies this; leave it out.
        min_assets: The fewest assets.
        max_assets: The most assets.

    Returns:
        (n_observations, n_assets) arrays with 30 to 120 rows and no gaps.
    """
    n_assets = draw(_asset_counts(min_assets, max_assets))
    n_groups = draw(st.integers(1, min(4, n_assets)))
    return simulate_market(
        [len(range(group, n_assets, n_groups)) for group in range(n_groups)],
        draw(st.integers(30, 120)),
        market=draw(st.sampled_from([1.0, 0.0])),
        group=draw(st.sampled_from([1.0, 0.3, 3.0])),
        seed=draw(_SEEDS),
    ).returns


@st.composite
def distance_matrices(
    draw: st.DrawFn, *, min_assets: int = 1, max_assets: int = 20, ties: bool | None = None
) -> Floats:
    """A strategy for the distances sqrt((1 - rho) / 2) of a true correlation matrix rho.

    Args:
        draw: Hypothesis supplies this; leave it out.
        min_assets: The fewest assets.
        max_assets: The most assets.
        ties: If true, there are few distinct distances, and some assets may be identical. If false,
            no two pairs are equally far apart. None gives both sorts.

    Returns:
        Read-only (N, N) matrices.
    """
    if not (draw(st.booleans()) if ties is None else ties):
        data = draw(returns(min_assets=min_assets, max_assets=max_assets))
        return read_only(cor_and_dist("distance", "pearson", data)[1])
    shape = draw(_asset_counts(min_assets, max_assets)), draw(st.integers(1, 6))
    signs = np.random.default_rng(draw(_SEEDS)).random(shape) < draw(st.sampled_from([0.5, 0.1]))
    return read_only(np.sqrt((signs[:, None] != signs).mean(axis=2)))


@st.composite
def dendrograms(draw: st.DrawFn, *, min_assets: int = 1, max_assets: int = 20) -> Dendrogram:
    """A strategy for trees of any shape.

    Args:
        draw: Hypothesis supplies this; leave it out.
        min_assets: The fewest assets.
        max_assets: The most assets.

    Returns:
        Dendrograms whose heights never fall and often tie.
    """
    n_assets = draw(_asset_counts(min_assets, max_assets))
    roots = [(leaf, 1) for leaf in range(n_assets)]
    merges, height = np.empty((n_assets - 1, 4)), 0.0
    for row in range(n_assets - 1):
        left, n_left = roots.pop(draw(st.integers(0, len(roots) - 1)))
        right, n_right = roots.pop(draw(st.integers(0, len(roots) - 1)))
        height += draw(st.sampled_from([0.0, 0.125, 1.0]))
        merges[row] = left, right, height, n_left + n_right
        roots.append((n_assets + row, n_left + n_right))
    return Dendrogram(merges)


@st.composite
def weights(draw: st.DrawFn, n_observations: int) -> ObsWeights:
    """A strategy for observation weights.

    Args:
        draw: Hypothesis supplies this; leave it out.
        n_observations: The number of rows.

    Returns:
        Weights of any kind, of which up to a quarter are zero.
    """
    check_whole("n_observations", n_observations, 1)
    rng = np.random.default_rng(draw(_SEEDS))
    kind: WeightKind = draw(st.sampled_from(get_args(WeightKind)))
    values = rng.uniform(1, draw(st.sampled_from([1, 5])), n_observations)
    values[rng.permutation(n_observations)[: draw(st.integers(0, n_observations // 4))]] = 0
    return ObsWeights(values.round() if kind == "frequency" else values, kind)


def _asset_counts(min_assets: int, max_assets: int) -> st.SearchStrategy[int]:
    check_whole("min_assets", min_assets, 1)
    check_whole("max_assets", max_assets, min_assets)
    return st.integers(min_assets, max_assets)
