"""A covariance estimator followed by matrix processing."""

from typing import final

import attrs

from asset_clusters.core.factory import FPROP
from asset_clusters.core.options import instance
from asset_clusters.core.panel import Panel
from asset_clusters.dependence.contracts import checked_estimate
from asset_clusters.dependence.covariance import Covariance
from asset_clusters.dependence.estimate import (
    AbstractCovarianceEstimator,
    AbstractDistanceAlgorithm,
    Estimate,
    as_covariance_estimator,
)
from asset_clusters.dependence.processing import MatrixProcessing


@final
@attrs.frozen(kw_only=True)
class ProcessedCovariance(AbstractCovarianceEstimator):
    """The estimator `ce`, then the steps of `mp`.

    The defaults give Pearson's correlation, repaired only if gaps have made it indefinite.
    """

    ce: AbstractCovarianceEstimator = attrs.field(
        factory=Covariance, converter=as_covariance_estimator, metadata=FPROP
    )
    mp: MatrixProcessing = attrs.field(
        factory=MatrixProcessing, validator=instance(MatrixProcessing)
    )

    def estimate(self, returns: Panel) -> Estimate:
        return self.mp.apply(checked_estimate(self.ce, returns))

    def adopt(self, ready: Estimate) -> Estimate:
        return self.mp.apply(self.ce.adopt(ready))

    def canonical_distance(self) -> AbstractDistanceAlgorithm | None:
        return self.ce.canonical_distance()
