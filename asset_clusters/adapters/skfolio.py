"""Our parts for skfolio: `Distance`, which is here, and the names of all the others."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, ClassVar, Self

from numpy.typing import ArrayLike

from asset_clusters.adapters.base import Adapter
from asset_clusters.adapters.conventions import investable_assets, padded
from asset_clusters.adapters.skfolio_distances import remember
from asset_clusters.core.arrays import Floats
from asset_clusters.core.component import Component
from asset_clusters.core.extras import require
from asset_clusters.core.options import check_type
from asset_clusters.core.weights import ObsWeights
from asset_clusters.data.gate import check_data
from asset_clusters.data.panel import Panel
from asset_clusters.data.tables import Table
from asset_clusters.dependence.contracts import checked_estimate
from asset_clusters.dependence.distances.formulas import (
    AbstractDistanceEstimator,
    CanonicalDistance,
    as_distance_estimator,
)
from asset_clusters.dependence.estimate import (
    AbstractCovarianceEstimator,
    AbstractDistanceAlgorithm,
    Estimate,
    as_covariance_estimator,
)
from asset_clusters.dependence.estimate_and_distance import measure_dependence
from asset_clusters.estimators.factory import factory
from asset_clusters.estimators.recommended import recommended
from asset_clusters.preparation.rows import RowPreparation

for _module in ("skfolio.cluster", "skfolio.seriation"):
    require(_module, extra="skfolio", package="'skfolio>=1.15'")

from skfolio.distance import BaseDistance  # noqa: E402

from asset_clusters.adapters.covariance_skfolio import Covariance  # noqa: E402
from asset_clusters.adapters.skfolio_tracked import Tracked  # noqa: E402
from asset_clusters.adapters.skfolio_trees import Clustering, Seriation  # noqa: E402

__all__ = ["Clustering", "Covariance", "Distance", "Seriation", "Tracked"]

_ALL_MENDS = RowPreparation()


def _ce_or_default(ce: AbstractCovarianceEstimator | str | None) -> AbstractCovarianceEstimator:
    return recommended().ce if ce is None else as_covariance_estimator(ce)


def _de_or_default(
    de: AbstractDistanceEstimator | AbstractDistanceAlgorithm | str | None,
) -> AbstractDistanceEstimator:
    return as_distance_estimator(CanonicalDistance() if de is None else de)


class Distance(Adapter, BaseDistance):
    """The `distance_estimator` of HERC, NCO, HRP or Schur, from any of our measures.

    Args:
        ce: The covariance estimator. None means the recommended one, `RobustCovariance`.
        de: The distance. None means the one that suits `ce`, sqrt((1 - rho) / 2) for a
            correlation. Leave it so before `Clustering` or `Seriation`, which apply their own.
        rows: Mends the rows first, as in `recommended()`. None takes them as they are.

    Attributes:
        codependence_: (n_assets, n_assets) correlation.
        distance_: (n_assets, n_assets) distance. In both, an asset with too few observations has
            NaN, skfolio's mark for one that cannot be held.
        n_observations_: The effective number of rows, which weights make fewer.
        independent_rows_: (n_held,) what the rows of each asset that can be held are worth.
    """

    # With metadata routing on, skfolio passes a prior's weights only to those who ask for them.
    __metadata_request__fit: ClassVar[Mapping[str, bool]] = {"sample_weight": True}

    _parts: ClassVar[Mapping[str, Callable[[Any], Component]]] = {
        "ce": _ce_or_default,
        "de": _de_or_default,
    }

    codependence_: Floats
    distance_: Floats
    n_observations_: float | None
    independent_rows_: Floats | None

    _allows_gaps: ClassVar[bool] = True

    def __init__(
        self,
        ce: AbstractCovarianceEstimator | str | None = None,
        de: AbstractDistanceEstimator | AbstractDistanceAlgorithm | str | None = None,
        *,
        rows: RowPreparation | None = _ALL_MENDS,
    ) -> None:
        self.ce = ce
        self.de = de
        self.rows = rows

    def fit(
        self, X: Table, y: object = None, sample_weight: ObsWeights | ArrayLike | None = None
    ) -> Self:
        """Measure the dependence and the distances.

        Args:
            X: (n_observations, n_assets) returns, with NaN for gaps.
            y: Not used.
            sample_weight: One weight for each row.

        Raises:
            InputError: If the table does not hold returns, or an asset is constant.
        """
        de, ce = _de_or_default(self.de), _ce_or_default(self.ce)
        if sample_weight is not None:
            de, ce = factory((de, ce), sample_weight)
        returns = check_data(X).panel
        kept = investable_assets(returns)
        held = returns.take_assets(kept) if 0 < kept.size < returns.n_assets else returns
        measure: Callable[[AbstractCovarianceEstimator, Panel], Estimate] = checked_estimate
        if self.rows is not None:
            check_type("rows", self.rows, RowPreparation)
            measure = partial(self.rows.estimate, ignores_sign=de.ignores_sign)
        estimate, to_distance, *_ = measure_dependence(de, ce, held, 0, measure)
        distance = to_distance(estimate)
        self.n_observations_, self.independent_rows_ = estimate.n_observations, estimate.asset_rows
        self.codependence_ = padded(estimate.correlation, kept, returns.n_assets)
        self.distance_ = padded(distance, kept, returns.n_assets)
        remember(self.distance_, self.codependence_)
        self._record_assets(returns.assets)
        return self
