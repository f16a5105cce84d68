"""Rows that repeat a part of the row before, and so are worth fewer independent ones."""

import numpy as np

from asset_clusters.core.arrays import Floats
from asset_clusters.grouping.evidence import SIGNIFICANT
from asset_clusters.preparation.scores import standard_scores, unit_scores
from asset_clusters.preparation.timing import TESTED_ROWS

_CACHED_ASSETS = 16  # The spectra of so many stay in the processor's cache.


def unsmooth(values: Floats, autocorrelation: Floats | float) -> Floats:
    """Each row less the share of the row before that it repeats, as Geltner (1993) does."""
    deviations = values - np.nanmean(values, axis=0)
    filtered = deviations[1:] - autocorrelation * deviations[:-1]
    # The first row has no row before it. Scaled down, it is as large as the others (Prais-Winsten).
    return np.concatenate([deviations[:1] * np.sqrt(1 - autocorrelation**2), filtered])


def unsmooth_each(values: Floats) -> Floats:
    """`unsmooth` each asset by its own autocorrelation, where that is positive beyond chance."""
    units, n_rows = unit_scores(values), np.count_nonzero(values == values, axis=0)
    own = np.einsum("ti,ti->i", units[1:], units[:-1]).astype(np.float64)
    return np.where(own * np.sqrt(n_rows) > SIGNIFICANT, unsmooth(values, own), values)


def variance_inflation(values: Floats) -> float:
    """How many of these rows are worth one independent row, by Bartlett's (1935) formula."""
    scores = standard_scores(values[-TESTED_ROWS:])
    n_lags = len(scores) // 4
    # The padding keeps those lags from wrapping round. Multiples of 256 are transformed quickly.
    length = -(-(len(scores) + n_lags) // 256) * 256
    power = np.zeros(length // 2 + 1)
    for start in range(0, scores.shape[1], _CACHED_ASSETS):
        series = np.ascontiguousarray(scores[:, start : start + _CACHED_ASSETS].T)
        spectra = np.fft.rfft(series, length)
        power += (spectra.real**2 + spectra.imag**2).sum(axis=0)
    covariances = np.fft.irfft(power)[: n_lags + 1]
    return float(1 + 2 * np.square(covariances[1:] / covariances[0]).sum())
