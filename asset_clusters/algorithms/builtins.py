"""Names of the built-in linkages and clustering algorithms."""

from collections.abc import Mapping

from asset_clusters.algorithms import hierarchical, kmeans, linkages, similarities
from asset_clusters.algorithms.dbht import DBHT
from asset_clusters.core.component import Component
from asset_clusters.registry.hooks import hookimpl


@hookimpl
def asset_clusters_linkages() -> Mapping[str, type[linkages.AbstractLinkage]]:
    return {
        "single": linkages.SingleLinkage,
        "complete": linkages.CompleteLinkage,
        "average": linkages.AverageLinkage,
        "weighted": linkages.WeightedLinkage,
        "centroid": linkages.CentroidLinkage,
        "median": linkages.MedianLinkage,
        "ward": linkages.WardLinkage,
        "ward_presquared": linkages.WardPresquaredLinkage,
    }


@hookimpl
def asset_clusters_components() -> Mapping[str, type[Component]]:
    return {
        "hierarchical": hierarchical.HClustAlgorithm,
        "kmeans": kmeans.KMeansAlgorithm,
        "dbht": DBHT,
        "maximum_distance_similarity": similarities.MaximumDistanceSimilarity,
        "exponential_similarity": similarities.ExponentialSimilarity,
        "general_exponential_similarity": similarities.GeneralExponentialSimilarity,
        "complement_similarity": similarities.ComplementSimilarity,
    }
