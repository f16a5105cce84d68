"""Names of the built-in covariance estimators, matrix steps and distances."""

from collections.abc import Mapping

from asset_clusters.core.component import Component
from asset_clusters.dependence.cleaning import denoise, posdef, processing
from asset_clusters.dependence.distances import formulas, loading
from asset_clusters.dependence.measures import (
    covariance,
    distance_covariance,
    gerber,
    information,
    lower_tail,
    ranks,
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
        "processed_covariance": processing.ProcessedCovariance,
        "simple_expected_returns": covariance.SimpleExpectedReturns,
        "full": covariance.FullMoment,
        "semi": covariance.SemiMoment,
        "matrix_processing": processing.MatrixProcessing,
        "posdef": posdef.Posdef,
        "denoise": denoise.Denoise,
        "detone": denoise.Detone,
        "distance": formulas.Distance,
        "distance_distance": formulas.DistanceDistance,
        "loading": loading.LoadingDistance,
        "simple": formulas.SimpleDistance,
        "absolute": formulas.SimpleAbsoluteDistance,
        "log": formulas.LogDistance,
        "correlation": formulas.CorrelationDistance,
        "variation_of_information": information.VariationInfoDistance,
        "canonical": formulas.CanonicalDistance,
    }
