"""The steps that every analysis starts with: its returns, its estimator, and some of its rows."""

import numpy as np
from numpy.typing import ArrayLike

from asset_clusters.core.arrays import Ints
from asset_clusters.core.errors import InputError
from asset_clusters.core.factory import factory, held_weights, map_weights
from asset_clusters.core.weights import ObsWeights
from asset_clusters.data.panel import Panel
from asset_clusters.data.prices import refuse_prices
from asset_clusters.data.screening import MIN_OBSERVATIONS, check_cells, unusable_assets
from asset_clusters.data.tables import Table, as_panel, require_same_rows
from asset_clusters.dependence.estimate import Estimate
from asset_clusters.estimators.clusters import Clusters
from asset_clusters.estimators.pipeline import AbstractClustersEstimator, clusterise
from asset_clusters.estimators.recommended import estimator_or_default
from asset_clusters.runtime.memory import require_matrices


def returns_panel(returns: Table, weights: object = None) -> Panel:
    """A table of returns, not prices. It may still hold assets that cannot be clustered."""
    if isinstance(returns, Estimate | Clusters):
        raise InputError(
            "This analysis works on the rows of the returns, which a ready matrix or a result no "
            "longer has. Pass the table of returns."
        )
    panel = as_panel(returns)
    require_matrices(panel.n_assets)
    check_cells(panel)
    refuse_prices(panel)
    require_same_rows(weights, panel)
    return panel


def weighted_estimator(
    estimator: AbstractClustersEstimator | str | None,
    weights: ObsWeights | ArrayLike | None = None,
    n_observations: int | None = None,
) -> AbstractClustersEstimator:
    """The estimator, or else `recommended()`, with `weights` in place of any that it holds.

    Given `n_observations`, whatever weights it then holds must be of that length.
    """
    chosen = estimator_or_default(estimator)
    if weights is not None:
        chosen = factory(chosen, weights)
        if not held_weights(chosen):
            raise InputError(
                f"{type(chosen).__name__} has no field that takes observation weights. Drop the "
                "weights, or choose an estimator that takes them."
            )
    if n_observations is not None:
        for held in held_weights(chosen):
            held.check_length(n_observations)
    return chosen


def row_weights(estimator: AbstractClustersEstimator) -> ObsWeights | None:
    """The one set of weights that the estimator holds, for an analysis that must use it too."""
    held = set(held_weights(estimator))
    if len(held) > 1:
        raise InputError(
            "The estimator's parts hold different observation weights, and this analysis needs "
            "one weight for each row. Pass weights=, which replaces them all."
        )
    return held.pop() if held else None


def cluster_rows(
    estimator: AbstractClustersEstimator, returns: Panel, rows: slice | Ints
) -> tuple[Ints, Clusters | None]:
    """Cluster some rows, with the estimator's weights sliced alike.

    Returns the positions of the assets that can be clustered, and their clusters; None if none can.
    """
    held = held_weights(estimator)
    if not all(weights.values[rows].any() for weights in held):
        return np.empty(0, np.int64), None
    if held:
        estimator = map_weights(estimator, lambda old: None if old is None else old.take(rows))
    returns = returns.take_rows(rows)
    columns = usable_columns(estimator, returns)
    if columns.size == 0:
        return columns, None
    usable = returns if columns.size == returns.n_assets else returns.take_assets(columns)
    return columns, clusterise(estimator, usable)


def usable_columns(estimator: AbstractClustersEstimator, returns: Panel) -> Ints:
    """The positions of the assets that are neither too short nor constant where there is weight."""
    panels = [returns]
    for weights in set(held_weights(estimator)):
        if not weights.values.all():
            panels.append(returns.take_rows(np.flatnonzero(weights.values)))
    is_usable = np.ones(returns.n_assets, np.bool_)
    for panel in panels:
        is_usable &= panel.n_observations >= MIN_OBSERVATIONS
        is_usable[list(unusable_assets(panel))] = False
    return np.flatnonzero(is_usable)
