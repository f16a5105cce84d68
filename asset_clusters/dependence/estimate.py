"""What a covariance estimator produces, and the contract that it keeps."""

from abc import abstractmethod
from collections.abc import Hashable
from typing import ClassVar

import attrs
import numpy as np

from asset_clusters.core.arrays import Floats
from asset_clusters.core.component import Component
from asset_clusters.core.errors import InputError
from asset_clusters.data.gate import check_for_fit
from asset_clusters.data.panel import Panel
from asset_clusters.data.tables import Table
from asset_clusters.registry.names import resolve


@attrs.frozen(kw_only=True, eq=False)
class Estimate:
    """What a covariance estimator measures: a correlation, and what later steps need with it.

    Attributes:
        correlation: (N, N), exactly symmetric, within [-1, 1], with a unit diagonal.
        assets: The N names.
        volatility: (N,) standard deviations, if known.
        n_observations: The effective number of rows behind it, if known.
        coverage: (N,) share of those rows that each asset has; None when there are no gaps.
        filled_pairs: How many pairs shared too few rows, and were filled from the other assets.
        is_psd: True when the matrix is positive semi-definite by construction.
        returns: The data, for steps that need more than the matrix; None for a ready matrix.
        independent_rows: (N,) what each asset's rows are worth, where that is less than its share.
        notes: What was done to the data, in sentences.
    """

    correlation: Floats
    assets: tuple[Hashable, ...]
    volatility: Floats | None = None
    n_observations: float | None = None
    coverage: Floats | None = None
    filled_pairs: int = 0
    is_psd: bool = False
    returns: Panel | None = None
    independent_rows: Floats | None = None
    notes: tuple[str, ...] = ()

    @property
    def asset_rows(self) -> Floats | None:
        """(N,) the independent observations of each asset, if known."""
        if self.independent_rows is not None or self.n_observations is None:
            return self.independent_rows
        shares = np.ones(len(self.assets)) if self.coverage is None else self.coverage
        return self.n_observations * shares

    @property
    def covariance(self) -> Floats:
        """(N, N) the correlation, scaled by the volatilities if they are known."""
        if self.volatility is None:
            return self.correlation.copy()
        return self.correlation * np.outer(self.volatility, self.volatility)


@attrs.frozen(kw_only=True)
class AbstractDistanceAlgorithm(Component):
    """A formula from dependence to distance, which `Distance` applies.

    Attributes:
        ignores_sign: A class constant, true if the formula puts an asset next to its opposite.
            The search for groups then treats a hedge as a member of the group that it hedges.
    """

    ignores_sign: ClassVar[bool] = False

    @abstractmethod
    def distance(self, estimate: Estimate, power: int) -> Floats:
        """Compute the distances.

        Args:
            estimate: The correlation, with the returns behind it unless it came ready.
            power: The whole number to which the correlation is to be raised.

        Returns:
            A new (N, N) matrix: finite, not negative, exactly symmetric, with a zero diagonal.
        """


@attrs.frozen(kw_only=True)
class AbstractCovarianceEstimator(Component):
    """Measures how every pair of assets moves together."""

    reads_observations: ClassVar[bool] = True

    @abstractmethod
    def estimate(self, returns: Panel) -> Estimate:
        """Measure the dependence between the assets. This is the one method that a subclass needs.

        Args:
            returns: The checked returns. If they have gaps, each pair must use the rows it shares.

        Returns:
            The correlation, with the volatilities and the effective number of rows if known.

        Raises:
            InputError: If the measure cannot take these returns, for example for their gaps.
        """

    def estimate_risk(self, returns: Panel) -> Estimate:
        """Make the estimate behind `cov`, whose covariance must give a portfolio's variance.

        Args:
            returns: The checked returns.

        Returns:
            By default the same as `estimate`. A measure that is not on the scale of Pearson's
            correlation converts itself to that scale here.

        Raises:
            InputError: If the measure cannot be converted.
        """
        return self.estimate(returns)

    def canonical_distance(self) -> AbstractDistanceAlgorithm | None:
        """Name the formula that `CanonicalDistance` stands for after this measure.

        Returns:
            The formula, or None for the simple distance.
        """
        return None

    def cor(self, returns: Table, axis: int = 0) -> Floats:
        """Measure the correlation of each pair of assets.

        Args:
            returns: (n_observations, n_assets), with NaN for gaps.
            axis: 1 if observations are columns.

        Returns:
            The (N, N) correlation matrix.

        Raises:
            InputError: If the table does not hold returns, or an asset is too short or constant.
        """
        estimator, panel = check_for_fit(self, returns, axis)
        return estimator.estimate(panel).correlation

    def cov(self, returns: Table, axis: int = 0) -> Floats:
        """Measure the covariance of each pair of assets, for use as risk.

        Args:
            returns: (n_observations, n_assets), with NaN for gaps.
            axis: 1 if observations are columns.

        Returns:
            The (N, N) covariance matrix.

        Raises:
            InputError: If the table does not hold returns, or an asset is too short or constant.
                Also if the measure, or a cleaning step, gives no covariance.
        """
        estimator, panel = check_for_fit(self, returns, axis)
        return estimator.estimate_risk(panel).covariance


def needs_returns(part: str) -> InputError:
    """The error for a part that a ready matrix would leave unused."""
    return InputError(
        f"{part} reads returns, so it cannot apply to a ready matrix. Pass the returns, or leave "
        "it out."
    )


def as_covariance_estimator(ce: AbstractCovarianceEstimator | str) -> AbstractCovarianceEstimator:
    """Converter for a field that takes a covariance estimator or its registered name."""
    return resolve(ce, AbstractCovarianceEstimator, "covariance estimator")
