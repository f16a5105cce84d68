"""A distance that sets the market aside, so that an asset's beta does not decide its cluster."""

from typing import final

import attrs
import numpy as np

from asset_clusters.core.arrays import Floats
from asset_clusters.dependence.distances.formulas import AbstractDistanceEstimator
from asset_clusters.dependence.estimate import Estimate
from asset_clusters.dependence.market import market_loadings, without_factor


@final
@attrs.frozen(kw_only=True)
class LoadingDistance(AbstractDistanceEstimator):
    """The distance between two assets' loadings on every factor but the market.

    With m each asset's correlation with the equal-weighted market,

        r_ij = (rho_ij - m_i m_j) / sqrt((1 - m_i^2) (1 - m_j^2))

    is the correlation that remains once the market is removed, and the distance is
    sqrt((1 - r) / 2).
    """

    def distance(self, estimate: Estimate) -> Floats:
        market = market_loadings(estimate.correlation)
        return without_factor(estimate.correlation, market, np.float64, as_distance=True)
