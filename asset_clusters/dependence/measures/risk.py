"""From a measure of dependence to a covariance that gives a portfolio's variance, if it can."""

import attrs
import numpy as np

from asset_clusters.core.arrays import Floats
from asset_clusters.core.errors import InputError
from asset_clusters.dependence.cleaning.posdef import Posdef
from asset_clusters.dependence.estimate import Estimate
from asset_clusters.dependence.measures.calibration import with_sample_risk
from asset_clusters.dependence.measures.robust import trimmed_moments
from asset_clusters.dependence.pairwise.pairs import snap_to_perfect
from asset_clusters.dependence.pairwise.sample import Sample


def with_linear_correlation(estimate: Estimate, correlation: Floats, sample: Sample) -> Estimate:
    """The estimate with the Pearson correlation that it implies, and the sample's level of risk.

    Ranks see neither an asset's own jumps nor the size of a crash, which its deviation does.
    """
    np.fill_diagonal(correlation, 1)
    implied = attrs.evolve(estimate, correlation=snap_to_perfect(correlation), is_psd=False)
    return with_sample_risk(Posdef().apply(implied), sample, *trimmed_moments(sample))


def has_no_covariance(measure: object) -> InputError:
    """The error for a measure that has no sign, and so cannot tell a hedge from a copy."""
    return InputError(
        f"{type(measure).__name__} is never negative and is not on the scale of a correlation, so "
        "it gives no covariance. Call cor() for the measure, or use Covariance() for risk."
    )
