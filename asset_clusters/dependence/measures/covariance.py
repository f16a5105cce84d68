"""The sample covariance, in its full and semi forms."""

from typing import ClassVar, final

import attrs

from asset_clusters.core.arrays import Floats
from asset_clusters.core.component import Component
from asset_clusters.core.errors import InputError
from asset_clusters.core.factory import FPROP, WPROP, map_weights
from asset_clusters.core.options import instance
from asset_clusters.core.weights import ObsWeights, optional_weights
from asset_clusters.data.gate import check_for_fit
from asset_clusters.data.panel import Panel
from asset_clusters.data.tables import Table
from asset_clusters.dependence.cleaning.posdef import Posdef
from asset_clusters.dependence.estimate import AbstractCovarianceEstimator, Estimate
from asset_clusters.dependence.measures.external import (
    CovarianceModel,
    ModelName,
    check_model,
    fit_model,
)
from asset_clusters.dependence.pairwise.pearson import column_means, pearson
from asset_clusters.dependence.pairwise.sample import Sample
from asset_clusters.registry.names import resolve


@final
@attrs.frozen(kw_only=True)
class SimpleExpectedReturns(Component):
    """Each asset's mean return, weighted by `w` if given.

    Args:
        w: Observation weights, one for each row.
    """

    w: ObsWeights | None = attrs.field(default=None, converter=optional_weights, metadata=WPROP)

    def mean(self, returns: Table) -> Floats:
        """Take each asset's mean over the rows that it has.

        Args:
            returns: (n_observations, n_assets), with NaN for gaps.

        Returns:
            (n_assets,) the mean returns per period.

        Raises:
            InputError: If the table does not hold returns, or the weights do not fit its rows.
        """
        estimator, panel = check_for_fit(self, returns)
        return column_means(panel, estimator.w)


@attrs.frozen(kw_only=True)
class AbstractMoment(Component):
    """Which deviations from the mean count."""

    downside: ClassVar[bool] = False


@final
@attrs.frozen(kw_only=True)
class FullMoment(AbstractMoment):
    """Count all deviations from the mean, which gives the ordinary covariance."""


@final
@attrs.frozen(kw_only=True)
class SemiMoment(AbstractMoment):
    """Count only the shortfalls min(x - mean, 0), without centring them again.

    This gives the semicovariance.
    """

    downside: ClassVar[bool] = True


def _as_moment(alg: AbstractMoment | str) -> AbstractMoment:
    return resolve(alg, AbstractMoment, "moment")


@final
@attrs.frozen(kw_only=True)
class GeneralCovariance(AbstractCovarianceEstimator):
    """The sample covariance, or any estimator `ce` in scikit-learn's style, weighted by `w`.

    Args:
        ce: An object whose `fit` sets `covariance_`, or the name "ledoit_wolf" or "oas". A clone
            is fitted, never the object itself. It refuses gaps, and refuses weights unless its
            `fit` takes `sample_weight`.
        w: Observation weights.

    Raises:
        InputError: If `ce` is a class, an unknown name, or has no `fit` method.

    Example:
        >>> import numpy as np
        >>> returns = np.random.default_rng(0).normal(0, 0.01, (500, 3))
        >>> GeneralCovariance(ce="ledoit_wolf").cov(returns).shape
        (3, 3)
    """

    ce: CovarianceModel | ModelName | None = attrs.field(default=None, validator=check_model)
    w: ObsWeights | None = attrs.field(default=None, converter=optional_weights, metadata=WPROP)

    def estimate(
        self, returns: Panel, *, centre: Floats | None = None, downside: bool = False
    ) -> Estimate:
        """Estimate the covariance. `Covariance` sets the two options from its own fields.

        Args:
            returns: The checked returns.
            centre: (N,) the means to subtract, in place of the sample's.
            downside: Whether to count only the shortfalls from the means.

        Returns:
            The correlations and the volatilities.

        Raises:
            InputError: If another library's estimator is given either option, or refuses the data.
        """
        if self.ce is None:
            return pearson(returns, self.w, centre=centre, downside=downside)
        if downside or centre is not None:
            raise InputError(
                f"{self.ce!r} centres the returns itself, so it can take neither SemiMoment nor "
                "means with weights of their own. Drop those, or use the sample covariance."
            )
        return fit_model(self.ce, Sample(returns, self.w))

    def estimate_risk(self, returns: Panel) -> Estimate:
        """Repair the estimate if gaps have made it indefinite, so that no variance is negative."""
        return Posdef().apply(self.estimate(returns))


@final
@attrs.frozen(kw_only=True)
class Covariance(AbstractCovarianceEstimator):
    """Covariance `ce` of the deviations that `alg` keeps from the means `me`.

    The defaults give Pearson's correlation.

    Args:
        me: The estimator of the means.
        ce: The estimator of the covariance.
        alg: "full" for all deviations, or "semi" for shortfalls only.
        w: Observation weights, which override those of `me` and `ce`.

    Raises:
        InputError: If `alg` is not a known moment.

    Example:
        >>> import numpy as np
        >>> returns = np.random.default_rng(0).normal(0, 0.01, (500, 3))
        >>> np.allclose(Covariance().cov(returns), np.cov(returns.T))
        True
    """

    me: SimpleExpectedReturns = attrs.field(
        factory=SimpleExpectedReturns, validator=instance(SimpleExpectedReturns), metadata=FPROP
    )
    ce: GeneralCovariance = attrs.field(
        factory=GeneralCovariance, validator=instance(GeneralCovariance), metadata=FPROP
    )
    alg: AbstractMoment = attrs.field(factory=FullMoment, converter=_as_moment)
    w: ObsWeights | None = attrs.field(default=None, converter=optional_weights, metadata=WPROP)

    def estimate(self, returns: Panel) -> Estimate:
        parts = self if self.w is None else map_weights(self, lambda _: self.w)
        centre = None if parts.me.w == parts.ce.w else column_means(returns, parts.me.w)
        return parts.ce.estimate(returns, centre=centre, downside=self.alg.downside)

    def estimate_risk(self, returns: Panel) -> Estimate:
        """Repair the estimate if gaps have made it indefinite, so that no variance is negative."""
        return Posdef().apply(self.estimate(returns))
