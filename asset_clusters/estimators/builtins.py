"""Names of the built-in estimators."""

from collections.abc import Mapping

from asset_clusters.core.component import Component
from asset_clusters.estimators import network, onc, pipeline
from asset_clusters.estimators.clustered_covariance import ClusteredCovariance
from asset_clusters.grouping.common_factors import CommonFactors
from asset_clusters.preparation.rows import RowPreparation
from asset_clusters.registry.hooks import hookimpl


@hookimpl
def asset_clusters_components() -> Mapping[str, type[Component]]:
    return {
        "clusters": pipeline.ClustersEstimator,
        "row_preparation": RowPreparation,
        "common_factors": CommonFactors,
        "clustered": ClusteredCovariance,
        "onc": onc.OncEstimator,
        "network": network.NetworkClustersEstimator,
        "network_graph": network.NetworkEstimator,
    }
