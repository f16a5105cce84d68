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

_ENOUGH_ROWS = 5000  # Of a longer table, only the latest rows are tested.


class Timing(NamedTuple):
    """The median first-order `autocorrelation` if it matters, and the assets that are mistimed."""

    autocorrelation: float | None
    is_mistimed: Bools | None


def check_timing(values: Floats, counts: Floats) -> Timing:
    """Test for both flaws at once; `counts` gives each asset's number of rows."""
    scores = standard_scores(values[-_ENOUGH_ROWS:])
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
    is_mistimed = max(delay > noise + 1e-9, delay < -noise - 1e-9, key=np.count_nonzero)
    matters = abs(delay[is_mistimed].sum()) > _LEAST_DELAY * np.abs(overall).sum()
    n_mistimed = np.count_nonzero(is_mistimed)
    return Timing(None, is_mistimed if matters and 3 <= n_mistimed <= now.size - 3 else None)


def unsmooth(values: Floats, autocorrelation: float) -> Floats:
    """Each row less the share of the row before that it repeats, as Geltner (1993) does."""
    deviations = values - np.nanmean(values, axis=0)
    filtered = deviations[1:] - autocorrelation * deviations[:-1]
    # The first row has no row before it. Scaled down, it is as large as the others (Prais-Winsten).
    return np.concatenate([deviations[:1] * np.sqrt(1 - autocorrelation**2), filtered])


def variance_inflation(values: Floats) -> float:
    """How many of these rows are worth one independent row, by Bartlett's (1935) formula."""
    scores = standard_scores(values[-_ENOUGH_ROWS:]).astype(np.float64)
    power = np.square(np.abs(np.fft.rfft(scores, 2 * len(scores), axis=0))).sum(axis=1)
    covariances = np.fft.irfft(power)[: len(scores) // 4 + 1]
    return float(1 + 2 * np.square(covariances[1:] / covariances[0]).sum())


@kernel("reassoc")
def _add_products(scores: NDArray[np.float32], sums: NDArray[np.float32]) -> float:
    """Each asset's products with itself and with the market, on one row and on nearby rows.

    Rows that are two apart count half as much as adjacent ones.
    """
    squares, serial, same, late, early = sums[0], sums[1], sums[2], sums[3], sums[4]
    market_squares, last_market, past_market = 0.0, np.float32(0), np.float32(0)
    for index in range(len(scores)):
        row, last, older = scores[index], scores[max(index - 1, 0)], scores[max(index - 2, 0)]
        market, has_last, half = np.float32(0), np.float32(index > 0), np.float32((index > 1) / 2)
        for asset in range(row.size):
            market += row[asset]
        for asset in range(row.size):
            squares[asset] += row[asset] * row[asset]
            serial[asset] += row[asset] * last[asset] * has_last
            same[asset] += row[asset] * market
        for asset in range(row.size):
            late[asset] += row[asset] * past_market
            early[asset] += (last[asset] * has_last + older[asset] * half) * market
        market_squares += float(market * market)
        last_market, past_market = market, market + last_market / np.float32(2)
    return market_squares
