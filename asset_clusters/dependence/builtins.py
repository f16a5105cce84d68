"""Names of the built-in covariance estimators, matrix steps and distances."""

from collections.abc import Mapping

from asset_clusters.core.component import Component
from asset_clusters.dependence import (
    covariance,
    denoise,
    distance_covariance,
    distances,
    gerber,
    information,
    lower_tail,
    posdef,
    processed,
    processing,
    ranks,
    residual_loadings,
    robust,
)
from asset_clusters.registry.hooks import hookimpl


@hookimpl
def asset_clusters_components() -> Mapping[str, type[Component]]:
    return {
        "pearson": covariance.Covariance,
        "robust": robust.RobustCovariance,
        "spearman": ranks.SpearmanCovariance,
        "kendall": ranks.KendallCovariance,
        "gerber": gerber.GerberCovariance,
        "distance_correlation": distance_covariance.DistanceCovariance,
        "mutual_information": information.MutualInfoCovariance,
        "lower_tail": lower_tail.LowerTailCovariance,
        "general_covariance": covariance.GeneralCovariance,
        "processed_covariance": processed.ProcessedCovariance,
        "simple_expected_returns": covariance.SimpleExpectedReturns,
        "full": covariance.FullMoment,
        "semi": covariance.SemiMoment,
        "matrix_processing": processing.MatrixProcessing,
        "posdef": posdef.Posdef,
        "denoise": denoise.Denoise,
        "detone": denoise.Detone,
        "distance": distances.Distance,
        "distance_distance": distances.DistanceDistance,
        "loading": residual_loadings.LoadingDistance,
        "simple": distances.SimpleDistance,
        "absolute": distances.SimpleAbsoluteDistance,
        "log": distances.LogDistance,
        "correlation": distances.CorrelationDistance,
        "variation_of_information": information.VariationInfoDistance,
        "canonical": distances.CanonicalDistance,
    }
