"""Names of the built-in selection rules and of the measures that they take."""

from collections.abc import Mapping

from asset_clusters.core.component import Component
from asset_clusters.registry.hooks import hookimpl
from asset_clusters.selection import choice, factor_rules, reductions, rules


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
        "min": reductions.MinValue,
        "max": reductions.MaxValue,
        "sum": reductions.SumValue,
        "prod": reductions.ProdValue,
        "mode": reductions.ModeValue,
        "mean": reductions.MeanValue,
        "median": reductions.MedianValue,
        "var": reductions.VarValue,
        "std": reductions.StdValue,
        "standardised": reductions.StandardisedValue,
    }
