"""The quadrant correlation: a covariance estimator that takes observation weights."""

from collections.abc import Mapping
from typing import final

import attrs
import numpy as np

import asset_clusters as ac

__all__ = ["QuadrantCovariance"]


@final
@attrs.frozen(kw_only=True)
class QuadrantCovariance(ac.AbstractCovarianceEstimator):
    """sin(pi q / 2), q being the correlation of the signs of the deviations from the medians.

    This is Blomqvist's (1950) measure, rescaled to estimate the correlation of elliptical
    returns. A wild return counts no more than any other. The matrix need not be positive
    semi-definite. Volatilities are mean absolute deviations, scaled to a normal's deviation.
    """

    w: ac.ObsWeights | None = attrs.field(
        default=None,
        validator=attrs.validators.optional(attrs.validators.instance_of(ac.ObsWeights)),
        metadata=ac.WPROP,
    )

    def estimate(self, returns: ac.Panel) -> ac.Estimate:
        if returns.has_gaps:
            asset = returns.assets[np.isnan(returns.values).any(axis=0).argmax()]
            raise ac.InputError(
                f"QuadrantCovariance takes no gaps, and asset {asset!r} has some. Drop that asset "
                "or those rows, or use SpearmanCovariance."
            )
        weights = ac.ObsWeights(np.ones(returns.n_observations)) if self.w is None else self.w
        weights.check_length(returns.n_observations)
        median = ac.MedianValue(w=self.w)
        deviations = returns.values - [median(column) for column in returns.values.T]
        spread = weights.shares @ np.abs(deviations)
        if not spread.all():
            raise ac.InputError(
                f"Asset {returns.assets[spread.argmin()]!r} is constant on the rows that have "
                "weight. Drop it, or weight more rows."
            )
        signs = np.sign(deviations) * np.sqrt(weights.shares)[:, None]
        signs /= np.linalg.norm(signs, axis=0)
        return ac.Estimate(
            correlation=np.sin(np.pi / 2 * (signs.T @ signs)),
            assets=returns.assets,
            volatility=spread * np.sqrt(np.pi / 2),
            n_observations=weights.effective_count,
        )


@ac.hookimpl
def asset_clusters_components() -> Mapping[str, type[ac.Component]]:
    return {"quadrant": QuadrantCovariance}
