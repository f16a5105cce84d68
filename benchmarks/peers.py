"""The peers' calls that several suites share."""

from numpy.typing import ArrayLike
from skfolio.cluster import HierarchicalClustering
from skfolio.distance import PearsonDistance

import asset_clusters as ac


def skfolio_labels(returns: ArrayLike) -> ac.Ints:
    """Returns to labels with skfolio's defaults."""
    return HierarchicalClustering().fit(PearsonDistance().fit(returns).distance_).labels_
