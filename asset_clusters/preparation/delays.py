"""Measure how late each asset follows the others, and average it around its own delay."""

from typing import NamedTuple, Self

import numpy as np

from asset_clusters.core.arrays import Floats, Ints, Singles, read_only
from asset_clusters.grouping.evidence import SIGNIFICANT
from asset_clusters.preparation.scores import (
    drawn_by_value,
    fingerprints,
    lagged,
    standard_scores,
    unit_scores,
)
from asset_clusters.preparation.timing import MOST_LAG
from asset_clusters.runtime.blas import one_blas_thread
from asset_clusters.runtime.jit import kernel

_BLOCK = 1024  # The assets that are measured at once, and the most partners that a clock keeps.
_MOST_UNMEASURED = 0.1  # Beyond this share of the assets, the market is too weak to be the clock.
_STEPS = 10  # Delays are measured to a tenth of the averaging's width.


class Averaging(NamedTuple):
    """Gaussian weights on nearby rows, with a standard deviation of `width` rows."""

    width: float

    @property
    def span(self) -> float:
        """How many averaged rows are worth one independent row."""
        return float(np.sqrt(2 * np.pi) * self.width)

    @property
    def most_delay(self) -> int:
        """The longest delay that is sought. An asset that smears its moves is later by as much."""
        return MOST_LAG + round(self.width)

    @property
    def reach(self) -> int:
        """The rows on either side that are read."""
        return self.most_delay + round(2 * self.width)

    def of(self, values: Floats, delays: Floats) -> Floats:
        """Each asset's average around its own delay."""
        reach = int(np.ceil(np.abs(delays).max() + 3 * self.width))
        offsets, averaged = np.arange(-reach, reach + 1)[:, None] - delays, np.empty(values.shape)
        weights = _bell(offsets, self.width) * (np.abs(offsets) <= 3 * self.width)
        _convolve(read_only(values), weights, averaged)
        return averaged

    def units(self, values: Floats, delays: Floats) -> Singles:
        """Those averages as scores of length 1."""
        return unit_scores(self.of(values, delays))

    def best_delays(self, products: Floats, width: float) -> tuple[Floats, Floats]:
        """The delay at which each column of products by lag is largest once averaged; and that."""
        n_steps = round(_STEPS * self.most_delay / self.width)
        trials = np.linspace(-self.most_delay, self.most_delay, 2 * n_steps + 1)
        offsets = np.arange(-self.reach, self.reach + 1)
        fits = np.abs(_bell(trials[:, None] - offsets, width) @ products)
        return trials[fits.argmax(axis=0)], fits.max(axis=0)


class Clock(NamedTuple):
    """What the delays of any assets on the same rows are measured against.

    Attributes:
        averaging: How the rows are averaged.
        market: (T,) the summed scores of some assets, each moved by its delay.
        partners: (T, n) the averaged scores of some of them, on one clock, each of length 1.
        keys: (n,) their fingerprints, by which no asset is taken for its own partner.
        has_weak_market: Whether many of them hardly follow the market.
    """

    averaging: Averaging
    market: Singles
    partners: Singles
    keys: Floats
    has_weak_market: bool

    @classmethod
    def of(cls, values: Floats, width: float = 1.0) -> Self:
        """The clock of some assets."""
        return cls.with_delays(values, width)[0]

    @classmethod
    @one_blas_thread()
    def with_delays(cls, values: Floats, width: float) -> tuple[Self, Floats, Singles]:
        """The clock of some assets, their rough delays, and their scores averaged around those."""
        averaging, scores = Averaging(width), standard_scores(values)
        # The market is at first a blend of all clocks, and has a peak for each unless blurred.
        blur = max(width * 2**0.5, MOST_LAG * 0.6)
        delays = _behind_market(scores, values, scores.sum(axis=1), averaging, blur)
        market = _moved_sum(scores, np.nan_to_num(delays))
        delays = _behind_market(scores, values, market, averaging, width * 2**0.5)
        is_weak = bool(np.isnan(delays).mean() > _MOST_UNMEASURED)
        drawn = drawn_by_value(scores, _BLOCK)
        keys = fingerprints(scores)[drawn]
        if is_weak:
            delays = np.zeros(delays.size)
            for blurred in (blur, width):
                partners = averaging.units(values[:, drawn], delays[drawn])
                clock = cls(averaging, market, partners, keys, True)
                delays = clock.behind_partners(values, delays, blurred)
        else:
            delays = np.nan_to_num(delays)
        units = averaging.units(values, delays)
        return cls(averaging, market, units[:, drawn], keys, is_weak), delays, units

    @one_blas_thread()
    def delays(self, values: Floats) -> Floats:
        """(N,) each asset's delay in rows."""
        width, rough = self.averaging.width, np.zeros(values.shape[1])
        if not self.has_weak_market:
            scores = standard_scores(values)
            rough = _behind_market(scores, values, self.market, self.averaging, width * 2**0.5)
        return self.behind_partners(values, np.nan_to_num(rough), width)

    def align(self, values: Floats) -> Floats:
        """Average each asset over a few rows, centred on its own delay."""
        return self.averaging.of(values, self.delays(values))

    def behind_partners(self, values: Floats, rough: Floats, blur: float) -> Floats:
        """Each asset's delay behind the sum of its partners, weighted by their squared correlation.

        A small group hardly follows the market of the others, so its `rough` delays are poor, but
        its members measure each other well. An asset without partners keeps its rough delay.
        """
        n_rows, reach, delays = len(values), self.averaging.reach, rough.copy()
        for start in range(0, rough.size, _BLOCK):
            block, own = values[:, start : start + _BLOCK], delays[start : start + _BLOCK]
            scores, correlation = standard_scores(block), self._with_partners(block, own)
            correlation[np.isclose(self.keys[:, None], fingerprints(scores), 1e-6, 0)] = 0
            sums = np.pad(
                self.partners @ (correlation * np.abs(correlation)), ((reach,) * 2, (0, 0))
            )
            products = [
                np.einsum("ti,ti->i", sums[reach - lag :][:n_rows], scores)
                for lag in range(-reach, reach + 1)
            ]
            best = self.averaging.best_delays(np.array(products), blur)[0]
            np.copyto(own, best, where=correlation.any(axis=0))
        return delays

    def _with_partners(self, values: Floats, rough: Floats) -> Singles:
        """(n, N) each asset's correlations with the partners at the best delay; 0 if chance."""
        averaging, n_rows = self.averaging, len(values)
        correlation = self.partners.T @ averaging.units(values, rough)
        # A rough delay may be chance, so partners are sought at every other delay too.
        units, step = averaging.units(values, 0 * rough), round(2 * averaging.width)
        n_steps = averaging.most_delay // step
        for lag in range(-n_steps * step, n_steps * step + 1, step):
            other = self.partners.T @ np.roll(units, -lag, axis=0)
            correlation = np.where(np.abs(other) > np.abs(correlation), other, correlation)
        bar = np.sqrt((SIGNIFICANT**2 + 2 * np.log(2 * n_steps + 1)) * averaging.span / n_rows)
        kept: Singles = correlation * (np.abs(correlation) > bar)
        return kept


def _behind_market(
    scores: Singles, values: Floats, market: Singles, averaging: Averaging, blur: float
) -> Floats:
    """Each asset's best delay; NaN for those that hardly follow the market."""
    norms = np.sqrt(np.einsum("ti,ti->i", scores, scores)) * np.linalg.norm(market) + 1e-12
    # For each trial delay, the correlation with the market that averaging both would give.
    delays, fits = averaging.best_delays(lagged(market, averaging.reach) @ scores / norms, blur)
    noise = np.sqrt(2 * 2**0.5 * blur / (values == values).sum(axis=0))
    return np.where(fits > SIGNIFICANT * noise, delays, np.nan)


def _moved_sum(scores: Singles, delays: Floats) -> Singles:
    """The sum of the assets, each moved by its delay to the nearest row, less the usual delay."""
    lags: Ints = np.rint(delays - np.median(delays)).astype(np.int64)
    distinct = np.unique(lags)
    sums = (lags == distinct[:, None]).astype(np.float32) @ scores.T
    moved: Singles = np.sum(
        [np.roll(row, -lag) for row, lag in zip(sums, distinct, strict=True)], 0
    )
    return moved


def _bell(offsets: Floats, width: float) -> Floats:
    weights: Floats = np.exp(-((offsets / width) ** 2) / 2)
    return weights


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
    n_taps, reach = len(weights), len(weights) // 2
    ring = np.zeros((n_taps, n_assets))
    for index in range(-reach, n_rows):
        row, newest = values[min(index + reach, n_rows - 1)], ring[(index + 2 * reach) % n_taps]
        is_inside = index + reach < n_rows
        for asset in range(n_assets):
            deviation = row[asset] - means[asset]
            newest[asset] = deviation if is_inside & (deviation == deviation) else 0.0
        if index < 0:
            continue
        row, target = values[index], out[index]
        for asset in range(n_assets):
            target[asset] = 0.0 if row[asset] == row[asset] else np.nan
        for tap in range(n_taps):
            source, shares = ring[(index + tap) % n_taps], weights[tap]
            for asset in range(n_assets):
                target[asset] += shares[asset] * source[asset]
