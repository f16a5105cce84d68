"""Names of the built-in selection rules and of the measures that they take."""

from collections.abc import Mapping

from asset_clusters.core import measures
from asset_clusters.core.component import Component
from asset_clusters.registry.hooks import hookimpl
from asset_clusters.selection import choice, factor_rules, rules


@hookimpl
def asset_clusters_selection_rules() -> Mapping[
    str, type[rules.AbstractOptimalNumberClustersAlgorithm]
]:
    return {
        "factor_evidence": factor_rules.FactorEvidence,
        "eigenvalue_count": factor_rules.EigenvalueCount,
        "second_order_difference": rules.SecondOrderDifference,
        "silhouette": rules.SilhouetteScore,
        "stated": rules.StatedCount,
    }


@hookimpl
def asset_clusters_components() -> Mapping[str, type[Component]]:
    return {
        "optimal_number_clusters": choice.OptimalNumberClusters,
        "min": measures.MinValue,
        "max": measures.MaxValue,
        "sum": measures.SumValue,
        "prod": measures.ProdValue,
        "mode": measures.ModeValue,
        "mean": measures.MeanValue,
        "median": measures.MedianValue,
        "var": measures.VarValue,
        "std": measures.StdValue,
        "standardised": measures.StandardisedValue,
    }
