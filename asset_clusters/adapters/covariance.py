"""Any of our covariance estimators, in the place of one of scikit-learn's."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.covariance import EmpiricalCovariance

from asset_clusters.adapters.base import Adapter
from asset_clusters.adapters.conventions import returns_or_features
from asset_clusters.core.arrays import Floats
from asset_clusters.core.component import Component
from asset_clusters.core.factory import held_weights
from asset_clusters.core.weights import ObsWeights
from asset_clusters.data.gate import check_for_fit
from asset_clusters.data.panel import Panel
from asset_clusters.data.tables import Table
from asset_clusters.dependence.contracts import checked_estimate
from asset_clusters.dependence.estimate import AbstractCovarianceEstimator, as_covariance_estimator
from asset_clusters.dependence.pairwise.pearson import column_means
from asset_clusters.estimators.clustered_covariance import ClusteredCovariance
from asset_clusters.estimators.factory import factory


def risk_model_or_default(
    ce: AbstractCovarianceEstimator | str | None,
) -> AbstractCovarianceEstimator:
    """The estimator that an adapter's `ce` stands for."""
    return ClusteredCovariance() if ce is None else as_covariance_estimator(ce)


def fit_moments(
    ce: AbstractCovarianceEstimator | str | None,
    returns: Panel,
    weights: ObsWeights | ArrayLike | None,
) -> tuple[Floats, Floats]:
    """The (N,) means and the (N, N) covariance, under the same weights."""
    estimator = risk_model_or_default(ce)
    estimator, returns = check_for_fit(
        estimator if weights is None else factory(estimator, weights), returns
    )
    covariance = checked_estimate(estimator, returns, as_risk=True).covariance
    return np.array(column_means(returns, next(iter(held_weights(estimator)), None))), covariance


class Covariance(Adapter, EmpiricalCovariance):
    """A scikit-learn covariance estimator, with its `score`, `mahalanobis` and `error_norm`.

    Args:
        ce: Any covariance estimator or its name. None means `ClusteredCovariance()`. Its fields
            are nested parameters, such as `ce__half_life`.
        as_features: Whether to take the columns as they stand, even if they look like prices.

    Attributes:
        covariance_: (n_assets, n_assets) what `ce.cov` gives.
        location_: (n_assets,) each asset's mean.

    Example:
        >>> import asset_clusters as ac
        >>> from asset_clusters.adapters.sklearn import Covariance
        >>> Covariance().fit(ac.simulate_market((5, 5)).returns).precision_.shape
        (10, 10)
    """

    _parts: ClassVar[Mapping[str, Callable[[Any], Component]]] = {"ce": risk_model_or_default}
    # The base class reads these two, which are not parameters here.
    store_precision: ClassVar[bool] = True
    assume_centered: ClassVar[bool] = False

    covariance_: Floats
    location_: Floats

    _allows_gaps: ClassVar[bool] = True

    def __init__(
        self, ce: AbstractCovarianceEstimator | str | None = None, *, as_features: bool = False
    ) -> None:
        self.ce = ce
        self.as_features = as_features

    def fit(
        self, X: Table, y: object = None, sample_weight: ObsWeights | ArrayLike | None = None
    ) -> Self:
        """Estimate the means and the covariance.

        Args:
            X: (n_observations, n_assets) returns, with NaN for gaps.
            y: Not used.
            sample_weight: (n_observations,) the relative importance of each row.

        Returns:
            This estimator.

        Raises:
            InputError: If a value is faulty, an asset is too short or constant, or the columns
                look like prices and `as_features` is not set.
        """
        returns = returns_or_features(X, is_features=self.as_features)
        self.location_, self.covariance_ = fit_moments(self.ce, returns, sample_weight)
        vars(self).pop("precision_", None)
        self._record_assets(returns.assets)
        return self

    @cached_property
    def precision_(self) -> Floats:
        """(n_assets, n_assets) pseudo-inverse of the covariance, computed on first use."""
        return np.asarray(np.linalg.pinv(self.covariance_, hermitian=True), dtype=np.float64)
