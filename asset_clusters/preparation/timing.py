"""Rows that are not independent, and the test for assets that lag the others."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from asset_clusters.core.arrays import Bools, Floats
from asset_clusters.grouping.evidence import SIGNIFICANT
from asset_clusters.preparation.scores import standard_scores
from asset_clusters.runtime.jit import kernel

_LEAST_AUTOCORRELATION = 0.2
"""Less than this adds under a tenth to the variance of a correlation, and is left alone."""

_LEAST_DELAY = 0.025
"""The share of all co-movement with the market that must come a row late. Realigning costs more
than half of the independent rows, which a few thinly traded stocks are not worth."""

TESTED_ROWS = 5000  # Of a longer table, only the latest rows are tested.
_CACHED_ASSETS = 16  # The spectra of so many stay in the processor's cache.


class Timing(NamedTuple):
    """The median first-order `autocorrelation` if it matters, and the assets that are mistimed."""

    autocorrelation: float | None
    is_mistimed: Bools | None


def check_timing(values: Floats, counts: Floats) -> Timing:
    """Test for both flaws at once; `counts` gives each asset's number of rows."""
    scores = standard_scores(values[-TESTED_ROWS:])
    sums = np.zeros((5, values.shape[1]), np.float32)
    market_squares = _add_products(scores, sums)
    squares, serial, same, late, early = sums.astype(np.float64)
    autocorrelation = float(np.sort(serial / (squares + 1e-12))[serial.size // 2])
    if abs(autocorrelation) > max(_LEAST_AUTOCORRELATION, SIGNIFICANT / len(scores) ** 0.5):
        return Timing(autocorrelation, None)

    # Each asset's correlations with the mean of the others on its own row, and on nearby rows.
    unit = 1 / np.sqrt(np.abs(squares * (market_squares - 2 * same + squares)) + 1e-12)
    now = (same - squares) * unit
    overall = now + (late + early - 2 * serial) * unit
    delay = (late - early) * unit * np.sign(overall)
    noise = SIGNIFICANT * np.sqrt(2.5 * np.abs(1 - now**2) / np.minimum(counts, len(scores)))

    def mistimed(bar: Floats) -> Bools | None:
        are_off = max(delay > bar + 1e-9, delay < -bar - 1e-9, key=np.count_nonzero)
        matters = abs(delay[are_off].sum()) > _LEAST_DELAY * np.abs(overall).sum()
        return are_off if matters and 3 <= np.count_nonzero(are_off) <= now.size - 3 else None

    if mistimed(noise) is None:
        return Timing(None, None)
    return Timing(None, mistimed(noise * np.sqrt(_clustering(scores))))


def _clustering(scores: NDArray[np.float32]) -> float:
    """How much a product of adjacent rows varies more because volatile rows come together."""
    variances = np.einsum("ti,ti->t", scores, scores).astype(np.float64)
    return max(float(np.mean(variances[1:] * variances[:-1]) / variances.mean() ** 2), 1.0)


def unsmooth(values: Floats, autocorrelation: float) -> Floats:
    """Each row less the share of the row before that it repeats, as Geltner (1993) does."""
    deviations = values - np.nanmean(values, axis=0)
    filtered = deviations[1:] - autocorrelation * deviations[:-1]
    # The first row has no row before it. Scaled down, it is as large as the others (Prais-Winsten).
    return np.concatenate([deviations[:1] * np.sqrt(1 - autocorrelation**2), filtered])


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


@kernel("reassoc", "contract")
def _add_products(scores: NDArray[np.float32], sums: NDArray[np.float32]) -> float:
    """Each asset's products with itself and with the market, on one row and on nearby rows.

    Rows that are two apart count half as much as adjacent ones.
    """
    n_rows, n_assets = scores.shape
    # The market of row t is at t + 2, with room for the rows that are read beyond either end.
    market, market_squares, half = np.zeros(n_rows + 8, np.float32), 0.0, np.float32(0.5)
    for index in range(n_rows):
        row, total = scores[index], np.float32(0)
        for asset in range(n_assets):
            total += row[asset]
        market[index + 2] = total
        market_squares += float(total * total)

    squares, serial, same, late, early = sums[0], sums[1], sums[2], sums[3], sums[4]
    blank = np.zeros(n_assets, np.float32)
    # Taking four rows at a time saves three quarters of the stores, which bound the speed.
    for index in range(0, n_rows, 4):
        last, first = scores[index - 1] if index else blank, scores[index]
        second = scores[index + 1] if index + 1 < n_rows else blank
        third = scores[index + 2] if index + 2 < n_rows else blank
        fourth = scores[index + 3] if index + 3 < n_rows else blank
        m0, m1, m2, m3, m4, m5, m6, m7 = market[index : index + 8]
        for asset in range(n_assets):
            a, b, c, d = first[asset], second[asset], third[asset], fourth[asset]
            squares[asset] += a * a + b * b + c * c + d * d
            serial[asset] += last[asset] * a + a * b + b * c + c * d
        for asset in range(n_assets):
            a, b, c, d = first[asset], second[asset], third[asset], fourth[asset]
            same[asset] += a * m2 + b * m3 + c * m4 + d * m5
            late[asset] += a * m1 + b * m2 + c * m3 + d * m4
            late[asset] += half * (a * m0 + b * m1 + c * m2 + d * m3)
            early[asset] += a * m3 + b * m4 + c * m5 + d * m6
            early[asset] += half * (a * m4 + b * m5 + c * m6 + d * m7)
    return market_squares
