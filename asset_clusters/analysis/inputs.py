"""The steps that every analysis starts with: its rows and their weights, and one fit to them."""

import numpy as np
from numpy.typing import ArrayLike

from asset_clusters.core.arrays import Ints
from asset_clusters.core.errors import InputError
from asset_clusters.core.factory import held_weights
from asset_clusters.core.weights import ObsWeights, optional_weights
from asset_clusters.data.gate import Observations, check_data
from asset_clusters.data.screening import MIN_OBSERVATIONS, unusable_assets
from asset_clusters.data.tables import Table
from asset_clusters.dependence.estimate import Estimate
from asset_clusters.estimators.clusters import Clusters
from asset_clusters.estimators.factory import factory
from asset_clusters.estimators.pipeline import AbstractClustersEstimator, clusterise
from asset_clusters.estimators.recommended import estimator_or_default
from asset_clusters.runtime.memory import require_matrices


def estimator_and_weights(
    estimator: AbstractClustersEstimator | str | None, weights: ObsWeights | ArrayLike | None
) -> tuple[AbstractClustersEstimator, ObsWeights | None]:
    """The estimator or else `recommended()`, and the weights or else those that it came with."""
    chosen = estimator_or_default(estimator)
    if weights is not None:
        return chosen, optional_weights(weights)
    held = set(held_weights(chosen))
    if len(held) > 1:
        raise InputError(
            "The estimator's parts hold different observation weights, and this analysis needs "
            "one weight for each row. Pass weights=, which replaces them all."
        )
    return chosen, held.pop() if held else None


def observations(returns: Table, weights: ObsWeights | None = None) -> Observations:
    """Checked returns, oldest first. They may still hold assets that cannot be clustered."""
    if isinstance(returns, Estimate | Clusters):
        raise InputError(
            "This analysis works on the rows of the returns, which a ready matrix or a result no "
            "longer has. Pass the table of returns."
        )
    data = check_data(returns, weights, oldest_first=True)
    require_matrices(data.panel.n_assets)
    return data


def fit(estimator: AbstractClustersEstimator, data: Observations) -> Clusters:
    """Cluster the rows under their weights."""
    weighted = estimator if data.weights is None else factory(estimator, data.weights)
    return clusterise(weighted, data.panel)


def usable_columns(data: Observations) -> Ints:
    """The positions of the assets that are neither too short nor constant where there is weight."""
    panels = [data.panel]
    if data.weights is not None and not data.weights.values.all():
        panels.append(data.panel.take_rows(np.flatnonzero(data.weights.values)))
    is_usable = np.ones(data.panel.n_assets, np.bool_)
    for panel in panels:
        is_usable &= panel.n_observations >= MIN_OBSERVATIONS
        is_usable[list(unusable_assets(panel))] = False
    return np.flatnonzero(is_usable)
