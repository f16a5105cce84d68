"""Three classic rules for the number of clusters."""

from collections.abc import Mapping

import asset_clusters as ac
from asset_clusters_rules.gap import GapStatistic
from asset_clusters_rules.indices import CalinskiHarabasz, Dunn

__all__ = ["CalinskiHarabasz", "Dunn", "GapStatistic"]


@ac.hookimpl
def asset_clusters_selection_rules() -> Mapping[
    str, type[ac.AbstractOptimalNumberClustersAlgorithm]
]:
    return {"gap": GapStatistic, "calinski_harabasz": CalinskiHarabasz, "dunn": Dunn}
