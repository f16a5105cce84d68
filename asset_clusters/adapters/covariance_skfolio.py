"""Any of our covariance estimators, in the place of one of skfolio's."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

import attrs
import numpy as np
from numpy.typing import ArrayLike

from asset_clusters.adapters.base import Adapter
from asset_clusters.adapters.conventions import investable_assets, padded
from asset_clusters.adapters.covariance import fit_moments, risk_model_or_default
from asset_clusters.core.arrays import Floats
from asset_clusters.core.component import Component
from asset_clusters.core.errors import InputError
from asset_clusters.core.extras import require
from asset_clusters.core.options import check_whole
from asset_clusters.core.weights import ObsWeights
from asset_clusters.data.gate import Observations, check_data
from asset_clusters.data.panel import Panel
from asset_clusters.data.screening import MIN_OBSERVATIONS
from asset_clusters.data.tables import Table
from asset_clusters.dependence.estimate import AbstractCovarianceEstimator

require("skfolio.moments", extra="skfolio", package="'skfolio>=1.15'")

from skfolio.moments import BaseCovariance  # noqa: E402


class Covariance(Adapter, BaseCovariance):
    """The `covariance_estimator` of skfolio's priors, means and distances.

    Args:
        ce: Any covariance estimator or its name. None means `ClusteredCovariance()`. Its fields
            are nested parameters, such as `ce__half_life`.
        window_size: Use only this many of the latest rows. None uses all.

    Attributes:
        covariance_: (n_assets, n_assets) what `ce.cov` gives.
        location_: (n_assets,) each asset's mean. In both, an asset with too few observations has
            NaN, skfolio's mark for one that cannot be held.

    Example:
        >>> from skfolio.prior import EmpiricalPrior
        >>> import asset_clusters as ac
        >>> from asset_clusters.adapters.skfolio import Covariance
        >>> prior = EmpiricalPrior(covariance_estimator=Covariance())
        >>> prior.fit(ac.simulate_market((5, 5)).returns).return_distribution_.covariance.shape
        (10, 10)
    """

    # With metadata routing on, skfolio passes a prior's weights only to those who ask for them.
    __metadata_request__fit: ClassVar[Mapping[str, bool]] = {"sample_weight": True}

    _parts: ClassVar[Mapping[str, Callable[[Any], Component]]] = {"ce": risk_model_or_default}
    assume_centered: ClassVar[bool] = False  # The base class reads it to score new rows.

    covariance_: Floats
    location_: Floats
    _held: Observations | None = None

    _allows_gaps: ClassVar[bool] = True

    def __init__(
        self, ce: AbstractCovarianceEstimator | str | None = None, *, window_size: int | None = None
    ) -> None:
        self.ce = ce
        self.window_size = window_size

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
            InputError: If the table does not hold returns, or an asset is constant.
        """
        return self._fit(check_data(X, sample_weight, oldest_first=True))

    def partial_fit(self, X: Table, y: object = None) -> Self:
        """Add later rows to those held, and fit again, as skfolio's online routes ask.

        Args:
            X: (n_new_observations, n_assets) returns of the same assets, in the same order.
            y: Not used.

        Returns:
            This estimator.

        Raises:
            InputError: As `fit` does. Also if the assets differ, or the earlier rows had weights.
        """
        new = check_data(X, oldest_first=True, min_rows=1).panel
        if self._held is None:
            return self._fit(Observations(new))
        if self._held.weights is not None:
            raise InputError("The new rows have no weights, and the earlier had. Call fit again.")
        return self._fit(check_data(_joined(self._held.panel, new), min_rows=1))

    def _fit(self, data: Observations) -> Self:
        if self.window_size is not None:
            check_whole("window_size", self.window_size, MIN_OBSERVATIONS)
            data = data.take_rows(slice(-self.window_size, None))
        returns, kept = data.panel, investable_assets(data.panel)
        moments = np.empty(0), np.empty((0, 0))
        if kept.size:
            moments = fit_moments(self.ce, *data.take_assets(kept))
        self.location_, self.covariance_ = (padded(m, kept, returns.n_assets) for m in moments)
        # The panel may be a view of the caller's array, which can change before the next call.
        self._held = Observations(attrs.evolve(returns, values=returns.values.copy()), data.weights)
        self._record_assets(returns.assets)
        return self


def _joined(earlier: Panel, later: Panel) -> Panel:
    if later.assets != earlier.assets:
        raise InputError(
            "partial_fit needs the assets of the earlier rows, in the same order. Give an asset "
            "that has left a column of NaN, or call fit to start again."
        )
    dates = None if earlier.dates is None or later.dates is None else [*earlier.dates, *later.dates]
    return attrs.evolve(later, values=np.vstack([earlier.values, later.values]), dates=dates)
