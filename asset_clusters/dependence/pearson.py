"""Pearson correlation, with weights and gaps."""

from asset_clusters.core.arrays import Floats
from asset_clusters.core.errors import InputError
from asset_clusters.core.panel import Panel
from asset_clusters.core.weights import ObsWeights
from asset_clusters.dependence.estimate import Estimate
from asset_clusters.dependence.gram import gram, rescale_to_correlation
from asset_clusters.dependence.sample import Sample
from asset_clusters.dependence.shared_rows import rescale_on_shared_rows


def column_means(returns: Panel, weights: ObsWeights | None) -> Floats:
    """Each asset's weighted mean over the rows that it has."""
    return Sample(returns, weights).means()


def pearson(
    returns: Panel,
    weights: ObsWeights | None = None,
    *,
    centre: Floats | None = None,
    downside: bool = False,
) -> Estimate:
    """Correlate deviations from `centre`, or from the mean of each pair's shared rows.

    With `downside`, positive deviations count as 0 and the rest are not centred again.
    """
    sample = Sample(returns, weights)
    matrix, squares = pearson_matrix(sample, centre, downside=downside)
    return sample.estimate(matrix, is_gram=True, squares=squares)


def pearson_matrix(
    sample: Sample, centre: Floats | None = None, *, downside: bool = False
) -> tuple[Floats, Floats]:
    """The correlations, NaN where a pair has none, and each asset's sum of squared deviations."""
    deviations = sample.deviations(centre, downside=downside)
    matrix = gram(deviations)
    squares = matrix.diagonal().copy()
    if not squares.all():
        raise InputError(
            f"Asset {sample.kept.assets[int(squares.argmin())]!r} has no deviation from its mean "
            "that counts, so it has no correlation. Drop it, or spread the weights over more rows."
        )
    if sample.kept.has_gaps:
        rescale_on_shared_rows(matrix, deviations, sample, recentre=centre is None and not downside)
    else:
        rescale_to_correlation(matrix)
    return matrix, squares
