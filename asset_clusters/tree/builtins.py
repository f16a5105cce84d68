"""Names of the built-in preorder strategies."""

from collections.abc import Mapping

from asset_clusters.registry.hooks import hookimpl
from asset_clusters.tree.preorder import AbstractPreorderBy, PreorderTreeByID


@hookimpl
def asset_clusters_preorder_strategies() -> Mapping[str, type[AbstractPreorderBy[object]]]:
    return {"id": PreorderTreeByID}
