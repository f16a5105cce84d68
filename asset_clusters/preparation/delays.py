"""Measure how late each asset follows the others, and realign it."""

from typing import NamedTuple

import numpy as np

from asset_clusters.core.arrays import Bools, Floats, Ints, Singles, read_only
from asset_clusters.grouping.evidence import MOST_MARGIN, SIGNIFICANT
from asset_clusters.preparation.scores import standard_scores
from asset_clusters.runtime.blas import one_blas_thread
from asset_clusters.runtime.jit import kernel

_ACROSS = 0.8
"""Two assets are on different clocks if their delays differ by this share of the lag. At a half,
an asset whose delay is measured poorly would pass for its own group's partner on the other side."""

_REACH = 6  # The rows on either side that realigning reads, for delays of up to half as many.

_OFFSETS = np.arange(-_REACH, _REACH + 1)
_TRIALS = np.linspace(-_REACH / 2, _REACH / 2, 10 * _REACH + 1)
_AVERAGING = np.exp(-((_TRIALS[:, None] - _OFFSETS) ** 2) / 4)


class Clock(NamedTuple):
    """The (T,) `market` of some assets, and the `usual` delay of those assets behind it."""

    market: Singles
    usual: float = 0.0

    @classmethod
    def of(cls, values: Floats) -> "Clock":
        """The clock of some assets."""
        scores = standard_scores(values)
        market = scores.sum(axis=1)
        return cls(market, float(np.median(_measure(scores, values == values, market)[0])))

    def delays(self, values: Floats) -> Floats:
        """(N,) each asset's delay in rows; the usual one if it hardly follows the market."""
        delays, is_measured = _measure(standard_scores(values), values == values, self.market)
        return np.where(is_measured, delays, self.usual)

    def align(self, values: Floats) -> Floats:
        """Average each asset over a few rows, centred on its own delay."""
        return _averaged(values, self.delays(values))


class Realigned(NamedTuple):
    """The new values, their clock, how many assets lag the rest, and by how many rows."""

    values: Floats
    clock: Clock
    n_late: int
    delay: float


def realign(values: Floats, is_mistimed: Bools) -> Realigned | None:
    """Align the assets by the clock of their own market.

    Returns None if the late assets differ from the rest even then, as Asian stocks do from
    American ones. Their timing then parts no group, and is no reason to lose rows.
    """
    scores = standard_scores(values)
    market = scores.sum(axis=1)
    delays, is_measured = _measure(scores, values == values, market)
    clock = Clock(market, float(np.median(delays)))
    delays[~is_measured] = clock.usual
    is_late = delays > (delays[is_mistimed].mean() + delays[~is_mistimed].mean()) / 2
    if not 2 <= np.count_nonzero(is_late) <= is_late.size - 2:
        return None

    averaged = _averaged(values, delays)
    delay = float(delays[is_late].mean() - delays[~is_late].mean())
    # The smaller side is tested, since the larger may hold groups that it lacks.
    fewer = min(is_late, ~is_late, key=np.count_nonzero)
    if _likeness(standard_scores(averaged), delays, fewer, delay * _ACROSS) < 1 - MOST_MARGIN:
        return None
    return Realigned(averaged, clock, int(is_late.sum()), delay)


def _measure(scores: Singles, is_present: Bools, market: Singles) -> tuple[Floats, Bools]:
    """Each asset's best delay behind the market, and whether it follows it beyond chance."""
    lagged = np.lib.stride_tricks.sliding_window_view(np.pad(market, _REACH), len(scores))[::-1]
    norms = np.sqrt(np.einsum("ti,ti->i", scores, scores)) * np.linalg.norm(market) + 1e-12
    # For each trial delay, the correlation with the market that averaging would give.
    fits = np.abs(_AVERAGING @ (np.ascontiguousarray(lagged) @ scores / norms))
    is_measured = fits.max(axis=0) > SIGNIFICANT * np.sqrt(4 / is_present.sum(axis=0))
    return _TRIALS[fits.argmax(axis=0)], is_measured


def _averaged(values: Floats, delays: Floats) -> Floats:
    averaged = np.empty(values.shape)
    _convolve(read_only(values), np.exp(-((_OFFSETS[:, None] - delays) ** 2) / 2), averaged)
    return averaged


@one_blas_thread()
def _likeness(scores: Singles, delays: Floats, assets: Bools, gap: float) -> float:
    """The median among `assets` of the best correlation across a `gap` in delay, over that within.

    It needs no market, since each asset is compared with its own closest partners.
    """
    scores /= np.sqrt(np.einsum("ti,ti->i", scores, scores)) + np.float32(1e-9)
    tested = np.flatnonzero(assets)
    ratios = np.empty(tested.size)
    _compare_partners(scores.take(tested, axis=1).T @ scores, tested, delays, gap, ratios)
    return float(np.median(ratios))


@kernel()
def _compare_partners(
    correlation: Singles, tested: Ints, delays: Floats, gap: float, ratios: Floats
) -> None:
    for index in range(tested.size):
        row, own, across, within = correlation[index], delays[tested[index]], 0.0, 1e-9
        row[tested[index]] = 0
        for other in range(row.size):
            is_across = (delays[other] > own + gap) | (delays[other] < own - gap)
            across = max(across, row[other] if is_across else 0.0)
            within = max(within, 0.0 if is_across else row[other])
        ratios[index] = across / within


@kernel("contract")
def _convolve(values: Floats, weights: Floats, out: Floats) -> None:
    """Weighted sums of each asset's nearby deviations from its mean. A gap stays a gap."""
    n_rows, n_assets = values.shape
    counts, means = np.zeros(n_assets), np.zeros(n_assets)
    for index in range(n_rows):
        row = values[index]
        for asset in range(n_assets):
            counts[asset] += 1.0 if row[asset] == row[asset] else 0.0
            means[asset] += row[asset] if row[asset] == row[asset] else 0.0
    means /= counts
    # Only the rows within reach are held, in a ring that stays in the processor's cache.
    width = 2 * _REACH + 1
    ring = np.zeros((width, n_assets))
    for index in range(-_REACH, n_rows):
        row, newest = values[min(index + _REACH, n_rows - 1)], ring[(index + 2 * _REACH) % width]
        is_inside = index + _REACH < n_rows
        for asset in range(n_assets):
            deviation = row[asset] - means[asset]
            newest[asset] = deviation if is_inside & (deviation == deviation) else 0.0
        if index < 0:
            continue
        row, target = values[index], out[index]
        for asset in range(n_assets):
            target[asset] = 0.0 if row[asset] == row[asset] else np.nan
        for tap in range(width):
            source, shares = ring[(index + tap) % width], weights[tap]
            for asset in range(n_assets):
                target[asset] += shares[asset] * source[asset]
