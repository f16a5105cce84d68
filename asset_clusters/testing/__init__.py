"""Hypothesis strategies and contract checks for plugin authors. Needs the extra `testing`."""

from asset_clusters.testing.checks import (
    check_algorithm,
    check_distance,
    check_linkage,
    check_preorder_strategy,
    check_rule,
)
from asset_clusters.testing.strategies import dendrograms, distance_matrices, returns, weights

__all__ = [
    "check_algorithm",
    "check_distance",
    "check_linkage",
    "check_preorder_strategy",
    "check_rule",
    "dendrograms",
    "distance_matrices",
    "returns",
    "weights",
]
