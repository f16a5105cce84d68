"""A linkage that gives each cluster a representative asset, and leaves listed by name."""

from collections.abc import Mapping

import asset_clusters as ac
from asset_clusters_trees.minimax import MinimaxLinkage, prototypes
from asset_clusters_trees.names import AssetNames

__all__ = ["AssetNames", "MinimaxLinkage", "prototypes"]


@ac.hookimpl
def asset_clusters_linkages() -> Mapping[str, type[ac.AbstractLinkage]]:
    return {"minimax": MinimaxLinkage}


@ac.hookimpl
def asset_clusters_preorder_strategies() -> Mapping[str, type[ac.AbstractPreorderBy[str]]]:
    return {"asset_names": AssetNames}
