"""Pearson correlation, with weights and gaps."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from asset_clusters.core.arrays import Floats
from asset_clusters.core.errors import InputError
from asset_clusters.core.weights import ObsWeights
from asset_clusters.data.panel import Panel
from asset_clusters.dependence.estimate import Estimate
from asset_clusters.dependence.pairwise.sample import Sample
from asset_clusters.dependence.pairwise.shared_rows import rescale_on_shared_rows
from asset_clusters.runtime.blas import one_blas_thread
from asset_clusters.runtime.gram import gram, rescale_to_correlation
from asset_clusters.runtime.threads import map_row_blocks

# A table with few assets and many cells is multiplied in blocks of rows.
_FEW_ASSETS, _MANY_CELLS = 256, 2_000_000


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
    origin = sample.means() if centre is None else centre
    return correlate(
        sample,
        lambda rows: sample.deviations(origin, downside=downside, rows=rows),
        recentre=centre is None and not downside,
    )


def correlate(
    sample: Sample, deviate: Callable[[slice], NDArray[np.floating]], *, recentre: bool
) -> tuple[Floats, Floats]:
    """`pearson_matrix` from a function that gives the weighted deviations on some rows.

    With `recentre`, each pair that has gaps is centred on the means of its shared rows.
    """
    kept = sample.kept
    if not kept.has_gaps and kept.n_assets <= _FEW_ASSETS and kept.values.size > _MANY_CELLS:
        # Each block is multiplied while it is in the cache, and no copy of the table is made.
        with one_blas_thread():
            matrix = np.sum(map_row_blocks(lambda r: gram(deviate(r)), kept.values.shape), axis=0)
    else:
        deviations = deviate(slice(None))
        matrix = gram(deviations)
    squares = matrix.diagonal().copy()
    if not squares.all():
        raise InputError(
            f"Asset {kept.assets[int(squares.argmin())]!r} has no deviation from its mean "
            "that counts, so it has no correlation. Drop it, or spread the weights over more rows."
        )
    if kept.has_gaps:
        rescale_on_shared_rows(
            matrix, np.asarray(deviations, np.float64), sample, recentre=recentre
        )
    else:
        rescale_to_correlation(matrix)
    return matrix, squares
