"""One-call contract checks. Each raises `AssertionError`, with a small failing input."""

import warnings
from collections.abc import Callable

import attrs
import numpy as np
from hypothesis import HealthCheck, Phase, example, given, settings, strategies as st

from asset_clusters.algorithms.base import AbstractClustersAlgorithm, as_algorithm, run_algorithm
from asset_clusters.algorithms.hierarchical import HClustAlgorithm
from asset_clusters.algorithms.linkages import AbstractLinkage
from asset_clusters.core.arrays import Floats, read_only
from asset_clusters.core.component import Component
from asset_clusters.core.errors import AssetClustersWarning, InputError, PluginError
from asset_clusters.core.factory import reached_parts, tagged_fields
from asset_clusters.core.options import check_whole
from asset_clusters.dependence.distances.formulas import (
    AbstractDistanceEstimator,
    Distance,
    as_distance_estimator,
)
from asset_clusters.dependence.estimate import AbstractDistanceAlgorithm, Estimate
from asset_clusters.dependence.estimate_and_distance import cor_and_dist
from asset_clusters.dependence.ready import from_covariance, from_distance
from asset_clusters.estimators.pipeline import ClustersEstimator, clusterise
from asset_clusters.registry.names import describe, resolve
from asset_clusters.selection.candidates import Candidates
from asset_clusters.selection.choice import OptimalNumberClusters
from asset_clusters.selection.rules import AbstractOptimalNumberClustersAlgorithm, StatedCount
from asset_clusters.simulation import simulate_market
from asset_clusters.testing.strategies import dendrograms, distance_matrices, returns
from asset_clusters.tree.dendrogram import Dendrogram
from asset_clusters.tree.nodes import to_tree
from asset_clusters.tree.preorder import AbstractPreorderBy


def check_rule(
    rule: AbstractOptimalNumberClustersAlgorithm | str, *, max_examples: int = 50
) -> None:
    """Check a selection rule on trees and on k-means, from one asset up, with and without ties.

    It must give numbers for counts up to `max_k`, the same ones each time, and must score some
    count on a market with clear groups. The number of observations is always known to it.

    Args:
        rule: The rule, or its registered name.
        max_examples: How many inputs to draw, beside the fixed corner cases.

    Raises:
        AssertionError: If it breaks the contract. The message shows the fault and a small input.

    Example:
        >>> from asset_clusters import testing
        >>> testing.check_rule("silhouette", max_examples=5)
    """
    part = resolve(rule, AbstractOptimalNumberClustersAlgorithm, "selection rule")
    market = simulate_market((9, 8, 8), group=2.0).returns

    def contract(case: tuple[Floats | None, int | None]) -> None:
        distance, max_k = case
        data = market if distance is None else from_distance(distance, n_observations=120)
        for alg in ("hierarchical", "kmeans"):
            estimator = ClustersEstimator(alg=alg, onc=OptimalNumberClusters(max_k=max_k, alg=part))
            first, second = clusterise(estimator, data), clusterise(estimator, data)
            _require(
                np.array_equal([*first.scores.items()], [*second.scores.items()], equal_nan=True),
                "its scores changed between two runs. Seed any randomness from a field",
            )
            if distance is None and not isinstance(part, StatedCount):
                can_win = any(score > -np.inf for score in first.scores.values())
                _require(can_win, f"it scored no count of three clear groups, with alg={alg!r}")

    cases = st.tuples(distance_matrices(), st.none() | st.integers(1, 6))
    corners = [(None, None), *((distance, None) for distance in _corner_distances(1))]
    _verify(part, contract, cases, corners, max_examples)


def check_distance(
    distance: AbstractDistanceEstimator | AbstractDistanceAlgorithm | str, *, max_examples: int = 50
) -> None:
    """Check a distance from two assets up, and on duplicates, hedges, gaps and a ready matrix.

    It must give a valid distance matrix, the same one each time and in any order of the assets. It
    may refuse gaps or a ready matrix with an `InputError`. If it reads the returns, it must take
    observation weights or set `reads_observations`, so that they are not dropped in silence.

    Args:
        distance: A distance estimator, a bare formula, or the registered name of either.
        max_examples: How many inputs to draw, beside the fixed corner cases.

    Raises:
        AssertionError: If it breaks the contract. The message shows the fault and a small input.

    Example:
        >>> from asset_clusters import testing
        >>> testing.check_distance("absolute", max_examples=5)
    """
    de = as_distance_estimator(distance)

    def measure(data: Floats | Estimate) -> Floats:
        return cor_and_dist(de, "pearson", data)[1]

    def contract(table: Floats) -> None:
        found = measure(table)
        _require(np.array_equal(found, measure(table)), "its distances changed between two runs")
        _require(
            _is_close(found[::-1, ::-1], measure(table[:, ::-1])),
            "its distances depend on the order of the assets",
        )
        gappy = table.copy()
        gappy[:3, 0] = np.nan
        _unless_refused(measure, gappy, "returns with gaps")
        matrix = from_covariance(np.cov(table.T), n_observations=len(table))
        ready = _unless_refused(
            measure, matrix, "a ready matrix, for which estimate.returns is None"
        )
        _require(
            (ready is not None and _is_close(found, ready)) or _heeds_weights(de),
            "it reads the returns, and would ignore observation weights. Give it a field tagged "
            "WPROP, or set reads_observations = True to have weights refused",
        )

    market = simulate_market((3, 2), 40).returns
    corners = [market, np.c_[market, 2 * market[:, 0]], np.c_[market, -market[:, 0]]]
    part = de.alg if isinstance(de, Distance) else de
    _verify(part, contract, returns(min_assets=2), corners, max_examples)


def check_linkage(linkage: AbstractLinkage | str, *, max_examples: int = 50) -> None:
    """Check a linkage from two assets up, with and without ties.

    It must give a well-formed linkage matrix, the same one each time. Where no distances tie,
    the order of the assets must not change the tree.

    Args:
        linkage: The linkage, or its registered name.
        max_examples: How many inputs to draw, beside the fixed corner cases.

    Raises:
        AssertionError: If it breaks the contract. The message shows the fault and a small input.
    """
    part = resolve(linkage, AbstractLinkage, "linkage")
    build = HClustAlgorithm(linkage=part).partitions

    def contract(distance: Floats) -> None:
        tree = build(distance)
        _require(tree == build(distance), "its tree changed between two runs")
        pairs = distance[np.triu_indices(len(distance), 1)]
        if np.unique(pairs).size == pairs.size:
            order = np.random.default_rng(0).permutation(len(distance))
            shuffled = build(read_only(distance[np.ix_(order, order)]))
            _require(
                np.allclose(
                    _meeting_heights(tree)[np.ix_(order, order)], _meeting_heights(shuffled)
                ),
                "its tree depends on the order of the assets, though no distances tie",
            )

    _verify(part, contract, distance_matrices(min_assets=2), _corner_distances(2), max_examples)


def check_algorithm(
    algorithm: AbstractClustersAlgorithm | str, *, min_assets: int = 1, max_examples: int = 50
) -> None:
    """Check a clustering algorithm from `min_assets` up, with and without ties.

    Each count k that it admits must give exactly k clusters, with finite costs if any, and the
    same ones whichever counts were asked for before.

    Args:
        algorithm: The algorithm, or its registered name.
        min_assets: The fewest assets that it accepts.
        max_examples: How many inputs to draw, beside the fixed corner cases.

    Raises:
        AssertionError: If it breaks the contract. The message shows the fault and a small input.
    """
    part = as_algorithm(algorithm)

    def contract(distance: Floats) -> None:
        rising, falling = (
            Candidates(run_algorithm(part, distance), distance, max_k=len(distance))
            for _ in range(2)
        )
        fits = {k: rising.fit(k) for k in range(1, len(distance) + 1) if rising.admits(k)}
        for k, fit in reversed(fits.items()):
            _require(
                fit.costs is None or bool(np.isfinite(fit.costs).all()),
                f"its costs at k={k} are not all finite",
            )
            _require(fit == falling.fit(k), f"its clusters at k={k} changed between two runs")

    cases = distance_matrices(min_assets=min_assets, max_assets=min_assets + 19)
    _verify(part, contract, cases, _corner_distances(min_assets), max_examples)


def check_preorder_strategy(
    strategy: AbstractPreorderBy[object] | str, *, max_assets: int = 20, max_examples: int = 50
) -> None:
    """Check a preorder strategy on trees of up to `max_assets` leaves.

    It must give every leaf a property of the same type, whichever leaves were visited before.

    Args:
        strategy: The strategy, or its registered name.
        max_assets: The most leaves that it accepts.
        max_examples: How many inputs to draw, beside the fixed corner cases.

    Raises:
        AssertionError: If it breaks the contract. The message shows the fault and a small input.
    """
    part: AbstractPreorderBy[object] = resolve(strategy, AbstractPreorderBy, "preorder strategy")

    def contract(tree: Dendrogram) -> None:
        leaves = to_tree(tree)[1][: tree.n_assets]
        forward = [part.get_node_property(leaf) for leaf in leaves]
        backward = [part.get_node_property(leaf) for leaf in reversed(leaves)]
        kinds = sorted({type(value).__name__ for value in forward})
        _require(len(kinds) == 1, f"its properties mix the types {', '.join(kinds)}")
        np.testing.assert_equal(forward, backward[::-1], "its properties changed between two runs")

    _verify(part, contract, dendrograms(max_assets=max_assets), [], max_examples)


def _verify[Case](
    part: Component,
    contract: Callable[[Case], None],
    cases: st.SearchStrategy[Case],
    corners: list[Case],
    max_examples: int,
) -> None:
    """Run a contract on its corner cases and on drawn ones, the same ones each time."""
    check_whole("max_examples", max_examples, 1)

    @settings(
        max_examples=max_examples,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.explicit, Phase.generate, Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    @given(case=cases)
    def holds(case: Case) -> None:
        try:
            _require(
                {part} == {attrs.evolve(part)}, "it does not equal a copy with the same fields"
            )
            contract(case)
        except Exception as error:
            cause = error if isinstance(error, AssertionError) and error.args else repr(error)
            raise AssertionError(f"{describe(part)} breaks its contract: {cause}.") from error

    for corner in corners:
        holds = example(case=corner)(holds)
    with warnings.catch_warnings(action="ignore", category=AssetClustersWarning):
        holds()


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise AssertionError(fault)


def _is_close(first: Floats, second: Floats) -> bool:
    """Whether distances agree, allowing for the square root of round-off between duplicates."""
    return np.allclose(first, second, atol=1e-6 * first.max())


def _unless_refused[Case](
    measure: Callable[[Case], Floats], data: Case, what: str
) -> Floats | None:
    try:
        return measure(data)
    except Exception as error:
        # A PluginError is the library's refusal of the distances, not the plugin's of the data.
        if isinstance(error, InputError) and not isinstance(error, PluginError):
            return None
        raise AssertionError(f"it must handle or refuse {what}, but gave {error!r}") from error


def _heeds_weights(part: Component) -> bool:
    """Whether `factory` would either hand a part the weights or refuse them."""
    return any(
        getattr(inner, "reads_observations", False)
        or any(field.holds_weights for field in tagged_fields(inner))
        for inner in reached_parts(part)
    )


def _corner_distances(min_assets: int) -> list[Floats]:
    """The smallest universes, with assets that are all identical or all equally far apart."""
    sizes = [min_assets + more for more in (0, 1, 2, 3, 8)]
    return [read_only(gap * (1 - np.eye(size))) for size in sizes for gap in (0.5, 0.0)]


def _meeting_heights(tree: Dendrogram) -> Floats:
    """For each pair of assets, the height of the merge that joins them."""
    leaves, bounds, _, rows = tree.splits
    heights = np.zeros((tree.n_assets, tree.n_assets))
    for (start, middle, stop), row in zip(bounds, rows, strict=True):
        heights[np.ix_(leaves[start:middle], leaves[middle:stop])] = tree.heights[row]
    return heights + heights.T
