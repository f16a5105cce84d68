"""Rows that are not independent, and assets that lag the others."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from asset_clusters.core.arrays import Bools, Floats, read_only
from asset_clusters.grouping.evidence import MOST_MARGIN, SIGNIFICANT
from asset_clusters.preparation.scores import standard_scores
from asset_clusters.runtime.blas import one_blas_thread
from asset_clusters.runtime.jit import kernel

_LEAST_AUTOCORRELATION = 0.2
"""Less than this adds under a tenth to the variance of a correlation, and is left alone."""

_LEAST_DELAY = 0.025
"""The share of all co-movement with the market that must come a row late. Realigning costs more
than half of the independent rows, which a few thinly traded stocks are not worth."""

_ACROSS = 0.8
"""Two assets are on different clocks if their delays differ by this share of the lag. At a half,
an asset whose delay is measured poorly would pass for its own group's partner on the other side."""

_REACH = 6  # The rows on either side that realigning reads, for delays of up to half as many.
_ENOUGH_ROWS = 5000  # Of a longer table, only the latest rows are tested.

_OFFSETS = np.arange(-_REACH, _REACH + 1)


class Timing(NamedTuple):
    """The median first-order `autocorrelation` if it matters, and the assets that are mistimed."""

    autocorrelation: float | None
    is_mistimed: Bools | None


class Realigned(NamedTuple):
    """The new values, how many assets lag the rest, and by how many rows."""

    values: Floats
    n_late: int
    delay: float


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


def realign(values: Floats, is_mistimed: Bools) -> Realigned | None:
    """Average each asset over a few rows, centred on its own delay behind the market.

    Returns None if the late assets differ from the rest even then, as Asian stocks do from
    American ones. Their timing then parts no group, and is no reason to lose rows.
    """
    scores, is_present = standard_scores(values), values == values
    market = np.pad(scores.sum(axis=1), _REACH)
    lagged = np.lib.stride_tricks.sliding_window_view(market, len(values))[::-1]
    norms = np.linalg.norm(scores, axis=0) * np.linalg.norm(market) + 1e-12
    # For each trial delay, the correlation with the market that averaging would give.
    trials = np.linspace(-_REACH / 2, _REACH / 2, 10 * _REACH + 1)
    fits = np.abs(np.exp(-((trials[:, None] - _OFFSETS) ** 2) / 4) @ (lagged @ scores / norms))
    delays = trials[fits.argmax(axis=0)]
    is_measured = fits.max(axis=0) > SIGNIFICANT * np.sqrt(4 / is_present.sum(axis=0))
    delays[~is_measured] = np.median(delays)
    is_late = delays > (delays[is_mistimed].mean() + delays[~is_mistimed].mean()) / 2
    if not 2 <= np.count_nonzero(is_late) <= is_late.size - 2:
        return None

    averaged = np.zeros(values.shape)
    deviations = np.nan_to_num(values - np.nanmean(values, axis=0))
    _convolve(read_only(deviations), np.exp(-((_OFFSETS[:, None] - delays) ** 2) / 2), averaged)
    averaged[~is_present] = np.nan
    delay = float(delays[is_late].mean() - delays[~is_late].mean())
    # The smaller side is tested, since the larger may hold groups that it lacks.
    fewer = min(is_late, ~is_late, key=np.count_nonzero)
    if _likeness(standard_scores(averaged), delays, fewer, delay * _ACROSS) < 1 - MOST_MARGIN:
        return None
    return Realigned(averaged, int(is_late.sum()), delay)


def variance_inflation(values: Floats) -> float:
    """How many of these rows are worth one independent row, by Bartlett's (1935) formula."""
    scores = standard_scores(values[-_ENOUGH_ROWS:]).astype(np.float64)
    power = np.square(np.abs(np.fft.rfft(scores, 2 * len(scores), axis=0))).sum(axis=1)
    covariances = np.fft.irfft(power)[: len(scores) // 4 + 1]
    return float(1 + 2 * np.square(covariances[1:] / covariances[0]).sum())


@one_blas_thread()
def _likeness(scores: NDArray[np.float32], delays: Floats, assets: Bools, gap: float) -> float:
    """The median among `assets` of the best correlation across a `gap` in delay, over that within.

    It needs no market, since each asset is compared with its own closest partners.
    """
    units = scores / (np.linalg.norm(scores, axis=0) + np.float32(1e-9))
    tested = np.flatnonzero(assets)
    correlation = units[:, tested].T @ units
    correlation[np.arange(tested.size), tested] = 0
    is_across = (delays > delays[tested, None] + gap) | (delays < delays[tested, None] - gap)
    across = correlation.max(axis=1, where=is_across, initial=0)
    return float(np.median(across / correlation.max(axis=1, where=~is_across, initial=1e-9)))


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


@kernel("contract")
def _convolve(values: Floats, weights: Floats, out: Floats) -> None:
    reach = len(weights) // 2
    for index in range(len(values)):
        for source in range(max(index - reach, 0), min(index + reach + 1, len(values))):
            row, shares, target = values[source], weights[source - index + reach], out[index]
            for asset in range(row.size):
                target[asset] += shares[asset] * row[asset]
