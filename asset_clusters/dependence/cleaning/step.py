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
    """A step from one correlation matrix to another. The volatilities pass through unchanged.

    To write one, subclass this as a frozen attrs class, implement `process`, and pass an instance
    as the `alg` of `MatrixProcessing`.
    """

    gives_psd: ClassVar[bool] = False
    """Whether the result is always positive semi-definite, so that `Posdef` can skip it."""

    @abstractmethod
    def process(self, estimate: Estimate) -> Floats:
        """Compute the cleaned matrix.

        Args:
            estimate: What was measured. Its `correlation` is read-only.

        Returns:
            A new (n_assets, n_assets) correlation matrix.
        """

    def apply(self, estimate: Estimate) -> Estimate:
        """Run `process`, and check what it returns.

        Args:
            estimate: The correlation matrix to clean, with what is known about it.

        Returns:
            The estimate with its cleaned correlation matrix, and the same volatilities.

        Raises:
            InputError: If `process` does not return a correlation matrix of the right size.
        """
        guarded = attrs.evolve(estimate, correlation=read_only(estimate.correlation))
        matrix = self.process(guarded)
        if matrix is guarded.correlation:
            matrix = estimate.correlation
        matrix = checked_correlation(self, matrix, estimate.assets)
        return attrs.evolve(estimate, correlation=matrix, is_psd=self.gives_psd)
