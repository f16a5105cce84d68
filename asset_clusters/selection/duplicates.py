"""Duplicates among the assets."""

import numpy as np

from asset_clusters.core.arrays import Floats, Ints


def first_duplicate(distance: Floats) -> Ints:
    """For each asset, the first one at distance 0 from it and equally far from all the others."""
    first: Ints = (distance == 0).argmax(axis=1)
    for asset in np.flatnonzero(first != np.arange(first.size)):
        own, twin = distance[asset], first[first[asset]]
        first[asset] = twin if np.abs(own - distance[twin]).max() <= 1e-6 * own.max() else asset
    return first
