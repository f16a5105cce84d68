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
_BLOCK = 512  # The assets that are measured at once, and the most partners that a clock keeps.
_ROUNDING = 1e-4  # In single precision, an asset's correlation with itself is this close to 1.

_OFFSETS = np.arange(-_REACH, _REACH + 1)
_TRIALS = np.linspace(-_REACH / 2, _REACH / 2, 10 * _REACH + 1)
_AVERAGING = np.exp(-((_TRIALS[:, None] - _OFFSETS) ** 2) / 2)


class Clock(NamedTuple):
    """What the delays of any assets on the same rows are measured against.

    Attributes:
        market: (T,) the summed scores of some assets.
        usual: Their median delay behind it.
        partners: (T, n) the scores of some of them, realigned by the market, each of length 1.
    """

    market: Singles
    usual: float
    partners: Singles

    @classmethod
    def of(cls, values: Floats) -> "Clock":
        """The clock of some assets."""
        return _clock_and_delays(values)[0]

    def delays(self, values: Floats) -> Floats:
        """(N,) each asset's delay in rows."""
        rough = _behind_market(standard_scores(values), values, self.market, self.usual)[0]
        return _behind_partners(values, rough, self)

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
    """Average each asset over a few rows, centred on its own delay behind the others.

    Returns None if the late assets differ from the rest even then, as Asian stocks do from
    American ones. Their timing then parts no group, and is no reason to lose rows.
    """
    clock, rough = _clock_and_delays(values)
    # Partners take longer to find, so they wait for the verdict unless the market is too weak.
    needs_partners = 2 * np.count_nonzero(rough == clock.usual) > rough.size
    delays = _behind_partners(values, rough, clock) if needs_partners else rough
    is_late = delays > (delays[is_mistimed].mean() + delays[~is_mistimed].mean()) / 2
    if not 2 <= np.count_nonzero(is_late) <= is_late.size - 2:
        return None

    delay = float(delays[is_late].mean() - delays[~is_late].mean())
    units = _unit_scores(_averaged(values, delays)) if needs_partners else clock.partners
    # The smaller side is tested, since the larger may hold groups that it lacks.
    fewer = min(is_late, ~is_late, key=np.count_nonzero)
    if _likeness(units, delays, fewer, delay * _ACROSS) < 1 - MOST_MARGIN:
        return None
    delays = delays if needs_partners else _behind_partners(values, rough, clock)
    clock = clock._replace(partners=clock.partners[:, :_BLOCK].copy())
    return Realigned(_averaged(values, delays), clock, int(is_late.sum()), delay)


def _clock_and_delays(values: Floats) -> tuple[Clock, Floats]:
    """The clock of some assets, and their own delays behind its market."""
    scores = standard_scores(values)
    market = scores.sum(axis=1)
    delays, usual = _behind_market(scores, values, market)
    return Clock(market, usual, _unit_scores(_averaged(values, delays))), delays


def _behind_market(
    scores: Singles, values: Floats, market: Singles, usual: float | None = None
) -> tuple[Floats, float]:
    """Each asset's best delay, and the `usual` one, which those get that hardly follow it."""
    lagged = np.lib.stride_tricks.sliding_window_view(np.pad(market, _REACH), len(scores))[::-1]
    norms = np.sqrt(np.einsum("ti,ti->i", scores, scores)) * np.linalg.norm(market) + 1e-12
    # For each trial delay, the correlation with the market that averaging both would give.
    fits = np.abs(np.sqrt(_AVERAGING) @ (np.ascontiguousarray(lagged) @ scores / norms))
    delays = _TRIALS[fits.argmax(axis=0)]
    usual = float(np.median(delays)) if usual is None else usual
    is_measured = fits.max(axis=0) > SIGNIFICANT * np.sqrt(4 / (values == values).sum(axis=0))
    return np.where(is_measured, delays, usual), usual


@one_blas_thread()
def _behind_partners(values: Floats, rough: Floats, clock: Clock) -> Floats:
    """Each asset's delay behind the sum of its partners, weighted by their squared correlation.

    A small group hardly follows the market of the others, so its `rough` delays are poor, but its
    members measure each other well. An asset without partners keeps its rough delay.
    """
    n_rows, delays = len(values), rough.copy()
    for start in range(0, rough.size, _BLOCK):
        block, own = values[:, start : start + _BLOCK], delays[start : start + _BLOCK]
        correlation = clock.partners.T @ _unit_scores(_averaged(block, own))
        is_other = np.abs(correlation) < 1 - _ROUNDING
        # A rough delay may be chance, so partners are sought at the usual delay too.
        other = clock.partners.T @ _unit_scores(_averaged(block, np.full(own.size, clock.usual)))
        correlation = np.where(np.abs(other) > np.abs(correlation), other, correlation)
        # Averaging leaves one row in 2.5 independent.
        is_partner = is_other & (np.abs(correlation) > SIGNIFICANT * np.sqrt(2.5 / n_rows))
        sums = clock.partners @ (correlation * np.abs(correlation) * is_partner)
        sums, scores = np.pad(sums, ((_REACH, _REACH), (0, 0))), standard_scores(block)
        products = [
            np.einsum("ti,ti->i", sums[_REACH - lag :][:n_rows], scores) for lag in _OFFSETS
        ]
        best = _TRIALS[(_AVERAGING @ products).argmax(axis=0)]
        np.copyto(own, best, where=is_partner.any(axis=0))
    return delays


def _unit_scores(values: Floats) -> Singles:
    scores = standard_scores(values)
    scores /= np.sqrt(np.einsum("ti,ti->i", scores, scores)) + np.float32(1e-9)
    return scores


def _averaged(values: Floats, delays: Floats) -> Floats:
    averaged = np.empty(values.shape)
    _convolve(read_only(values), np.exp(-((_OFFSETS[:, None] - delays) ** 2) / 2), averaged)
    return averaged


@one_blas_thread()
def _likeness(units: Singles, delays: Floats, assets: Bools, gap: float) -> float:
    """The median among `assets` of the best correlation across a `gap` in delay, over that within.

    It needs no market, since each asset is compared with its own closest partners.
    """
    tested = np.flatnonzero(assets)
    ratios = np.empty(tested.size)
    _compare_partners(units.take(tested, axis=1).T @ units, tested, delays, gap, ratios)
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
