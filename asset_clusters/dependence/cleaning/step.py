"""The contract of one step of matrix processing."""

from abc import abstractmethod
from typing import ClassVar

import attrs

from asset_clusters.core.arrays import Floats, read_only
from asset_clusters.core.component import Component
from asset_clusters.dependence.contracts import checked_correlation
from asset_clusters.dependence.estimate import Estimate


@attrs.frozen(kw_only=True)
class AbstractMatrixProcessingAlgorithm(Component):
    """A step from one correlation matrix to another. The volatilities pass through unchanged."""

    gives_psd: ClassVar[bool] = False
    """Whether the result is always positive semi-definite, so that `Posdef` can skip it."""

    @abstractmethod
    def process(self, estimate: Estimate) -> Floats:
        """The new (N, N) correlation matrix; `estimate.correlation` is read-only."""

    def apply(self, estimate: Estimate) -> Estimate:
        """The estimate after this step."""
        guarded = attrs.evolve(estimate, correlation=read_only(estimate.correlation))
        matrix = self.process(guarded)
        if matrix is guarded.correlation:
            matrix = estimate.correlation
        matrix = checked_correlation(self, matrix, estimate.assets)
        return attrs.evolve(estimate, correlation=matrix, is_psd=self.gives_psd)
