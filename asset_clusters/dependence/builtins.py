"""Names of the built-in covariance estimators and distances."""

from collections.abc import Mapping

from asset_clusters.core.component import Component
from asset_clusters.dependence import covariance, distances, processed
from asset_clusters.registry.hooks import hookimpl


@hookimpl
def asset_clusters_components() -> Mapping[str, type[Component]]:
    return {
        "pearson": covariance.Covariance,
        "general_covariance": covariance.GeneralCovariance,
        "processed_covariance": processed.ProcessedCovariance,
        "simple_expected_returns": covariance.SimpleExpectedReturns,
        "full": covariance.FullMoment,
        "semi": covariance.SemiMoment,
        "distance": distances.Distance,
        "distance_distance": distances.DistanceDistance,
        "simple": distances.SimpleDistance,
        "absolute": distances.SimpleAbsoluteDistance,
        "log": distances.LogDistance,
        "correlation": distances.CorrelationDistance,
        "canonical": distances.CanonicalDistance,
    }
