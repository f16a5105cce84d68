"""A risk model from the tree: clusters' mean correlations, blended with a shrunk matrix."""

from typing import final

import attrs
import numpy as np

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.factory import WPROP
from asset_clusters.core.options import number
from asset_clusters.core.weights import ObsWeights, optional_weights
from asset_clusters.data.panel import Panel
from asset_clusters.dependence.cleaning.shrinkage import shrink_eigenvalues
from asset_clusters.dependence.estimate import AbstractCovarianceEstimator, Estimate
from asset_clusters.dependence.measures.calibration import with_sample_risk
from asset_clusters.dependence.measures.robust import RobustCovariance, trimmed_moments
from asset_clusters.dependence.pairwise.sample import Sample
from asset_clusters.runtime.gram import gram, rescale_to_correlation
from asset_clusters.runtime.jit import kernel
from asset_clusters.runtime.spectrum import eigenpairs
from asset_clusters.tree.agglomeration import agglomerate
from asset_clusters.tree.splits import read_splits

# docs/risk.md gives the measured effect of these three.
_HALF_LIFE: float | None = 21  # A month of daily rows.
_TREE_SHARE = 0.5  # The tree's weight once there are as many assets as rows.
_SELECTION_BIAS = 0.75  # In standard errors. A linkage merges the pairs that chance has favoured.

_LEAST_RESIDUAL = 1e-8  # An asset that is the market itself keeps this much variance of its own.


@final
@attrs.frozen(kw_only=True)
class ClusteredCovariance(AbstractCovarianceEstimator):
    """A positive definite covariance for choosing portfolios, even with more assets than rows.

    It blends two models of the robust correlation. One is the market plus a tree of clusters,
    with one correlation for each merge (Tumminello, Lillo and Mantegna, 2007). The other is the
    matrix with its eigenvalues shrunk (Ledoit and Wolf, 2022). The blend then takes the sample's
    market risk and jumps, and gives an equal-weight book its sample variance. Gaps are allowed.

    Args:
        half_life: Each asset's volatility, relative to the others', leans towards that of the
            latest rows, which count half at this age in rows. Its loading on the market does so
            at three times this age. Rows without dates must run from the oldest to the newest.
            None takes no account of their order.
        w: (n_observations,) weights of the rows, such as `ObsWeights.exponential`.

    Raises:
        InputError: If `half_life` is below 1.

    Example:
        >>> import numpy as np
        >>> import asset_clusters as ac
        >>> returns = ac.simulate_market((40, 40, 40), 60).returns
        >>> covariance = ac.ClusteredCovariance().cov(returns)
        >>> covariance.shape, bool(np.linalg.eigvalsh(covariance)[0] > 0)
        ((120, 120), True)
    """

    half_life: float | None = attrs.field(
        default=_HALF_LIFE, validator=attrs.validators.optional(number(1))
    )
    w: ObsWeights | None = attrs.field(default=None, converter=optional_weights, metadata=WPROP)

    def estimate(self, returns: Panel) -> Estimate:
        robust, sample = RobustCovariance(w=self.w).estimate(returns), Sample(returns, self.w)
        values, vectors = eigenpairs(robust.correlation)
        blend = _blend(robust.correlation, values, vectors, sample)
        return with_sample_risk(
            attrs.evolve(robust, correlation=blend),
            sample,
            *trimmed_moments(sample),
            market=(values[-1:], vectors[:, -1:]),
            half_life=self.half_life,
        )


def _blend(correlation: Floats, values: Floats, vectors: Floats, sample: Sample) -> Floats:
    """The weighted mean of the tree's matrix and the shrunk one, as a correlation."""
    if len(correlation) == 1:
        return correlation
    coverage = 1.0 if sample.coverage is None else min(1.0, float(sample.coverage.mean()))
    n_rows = max(1.0, sample.n_observations * coverage - 1)
    # With many rows for each asset, the sample knows more than any tree can hold. Gaps count
    # against it, since pairs measured on different rows make its small eigenvalues unreliable.
    share = min(_TREE_SHARE, _TREE_SHARE * len(correlation) / n_rows + np.sqrt(1 - coverage))
    blend = gram((vectors * np.sqrt((1 - share) * shrink_eigenvalues(values, n_rows))).T)
    market = vectors[:, -1] * np.sqrt(values[-1])
    blend += share * _tree_model(correlation, market, _SELECTION_BIAS / np.sqrt(n_rows))
    rescale_to_correlation(blend)
    return blend


def _tree_model(correlation: Floats, market: Floats, bias: float) -> Floats:
    """The market, plus residuals whose correlation is one number for each merge of their tree."""
    factor = np.outer(market, market)
    residual = np.sqrt((1 - market**2).clip(_LEAST_RESIDUAL))
    scales = np.outer(residual, residual)
    distance = (1 - (correlation - factor) / scales).clip(0, 2)
    merges = agglomerate(distance, "average")
    # A merge's height under average linkage is the mean distance between its sides. Levels that
    # are not negative and fall towards the root make a sum of blocks, which is positive definite.
    splits = read_splits(merges)
    levels = (1 - merges[splits.rows, 2] - bias).clip(0)
    model = np.eye(len(correlation))
    _fill_blocks(splits.leaves, splits.bounds, levels, model)
    model *= scales
    model += factor
    return model


@kernel()
def _fill_blocks(leaves: Ints, bounds: Ints, levels: Floats, out: Floats) -> None:
    for split in range(levels.size):
        if levels[split] > 0:
            start, middle, stop = bounds[split]
            for i in leaves[start:middle]:
                for j in leaves[middle:stop]:
                    out[i, j] = out[j, i] = levels[split]
