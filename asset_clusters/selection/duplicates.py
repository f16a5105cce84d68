"""Duplicates among the assets."""

import numpy as np

from asset_clusters.core.arrays import Floats, Ints


def first_duplicate(distance: Floats) -> Ints:
    """For each asset, the position of its first duplicate, which may be the asset itself.

    Two assets are duplicates if they are at distance 0 and equally far from all the others.
    """
    first: Ints = (distance == 0).argmax(axis=1)
    for asset in np.flatnonzero(first != np.arange(first.size)):
        own, original = distance[asset], first[first[asset]]
        is_same = np.abs(own - distance[original]).max() <= 1e-6 * own.max()
        first[asset] = original if is_same else asset
    return first
