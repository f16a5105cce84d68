"""A covariance estimator followed by matrix processing."""

from typing import final

import attrs

from asset_clusters.core.factory import FPROP
from asset_clusters.core.panel import Panel
from asset_clusters.dependence.covariance import Covariance
from asset_clusters.dependence.estimate import (
    AbstractCovarianceEstimator,
    AbstractDistanceAlgorithm,
    Estimate,
    as_covariance_estimator,
)


@final
@attrs.frozen(kw_only=True)
class ProcessedCovariance(AbstractCovarianceEstimator):
    """The estimator `ce`."""

    ce: AbstractCovarianceEstimator = attrs.field(
        factory=Covariance, converter=as_covariance_estimator, metadata=FPROP
    )

    def estimate(self, returns: Panel) -> Estimate:
        return self.ce.estimate(returns)

    def adopt(self, ready: Estimate) -> Estimate:
        return self.ce.adopt(ready)

    def canonical_distance(self) -> AbstractDistanceAlgorithm | None:
        return self.ce.canonical_distance()
