"""`RowPreparation`: each mend of the rows in turn, with a note of what was done."""

from functools import partial
from typing import final

import attrs
import numpy as np

from asset_clusters.core.arrays import Floats
from asset_clusters.core.component import Component
from asset_clusters.core.options import instance
from asset_clusters.core.text import counted
from asset_clusters.data.dates import time_order
from asset_clusters.data.panel import Panel
from asset_clusters.data.screening import min_overlap, unusable_assets
from asset_clusters.dependence.contracts import checked_estimate
from asset_clusters.dependence.estimate import AbstractCovarianceEstimator, Estimate
from asset_clusters.dependence.pairwise.histories import Histories
from asset_clusters.grouping.signs import aligning_signs
from asset_clusters.preparation import fillers, repeats, smoothing, spells, timing, zeros
from asset_clusters.preparation.disaggregation import SELDOM, Disaggregation
from asset_clusters.preparation.mends import Mends
from asset_clusters.preparation.realignment import find_realignment
from asset_clusters.preparation.short_histories import pool_pairs

_LEAST_OVERLAP = 0.6
"""Pairs are pooled once the mean pair shares less than this of its rows, or any pair a quarter less
still. The chance correlation of a few shared rows would otherwise make two assets a group."""


@final
@attrs.frozen(kw_only=True)
class RowPreparation(Component):
    """Mends the flaws in rows of returns that would pass for groups. Clean rows are left alone.

    Each mend is made only if a test finds its flaw, and is then described in the result's `notes`.
    Set a field to False to turn its mend off. Columns from `as_features` get only the last.

    Attributes:
        listings: Make gaps of the long runs of zeros before a listing, after it, or during a halt.
            A long run of any other one value counts as zeros, and a return that was filled forward
            becomes a gap.
        holidays: Add the rows on which some markets are closed to the next row.
        smoothing: Filter out the autocorrelation that most assets share, as overlapping returns do.
        lags: Bring the assets that follow the others late or slowly onto one clock, as time zones
            and stale, smoothed or interpolated prices call for. Fill in the rows between the
            prices of a few assets that are seldom priced.
        spells: Divide each asset by its local volatility, if the assets have volatile spells at
            different times, or all differ in size by orders of magnitude from time to time.
        short_histories: Pool the correlations within and between groups if some pairs of assets
            share few rows.
    """

    listings: bool = attrs.field(default=True, validator=instance(bool))
    holidays: bool = attrs.field(default=True, validator=instance(bool))
    smoothing: bool = attrs.field(default=True, validator=instance(bool))
    lags: bool = attrs.field(default=True, validator=instance(bool))
    spells: bool = attrs.field(default=True, validator=instance(bool))
    short_histories: bool = attrs.field(default=True, validator=instance(bool))

    def estimate(
        self, ce: AbstractCovarianceEstimator, returns: Panel, *, ignores_sign: bool = False
    ) -> Estimate:
        """What `ce` estimates from the mended rows.

        Args:
            ce: The covariance estimator.
            returns: Checked returns.
            ignores_sign: Whether the mends must not depend on the signs of the columns.

        Returns:
            The estimate, with `notes` and each asset's `independent_rows`.
        """
        estimate = checked_estimate(ce, returns) if ignores_sign else None
        signs = None if estimate is None else aligning_signs(estimate.correlation)
        panel, mends = self.mend(returns, signs)
        if panel is not returns or estimate is None:
            estimate = checked_estimate(ce, panel)
        notes, inflation = list(mends.notes), mends.inflation
        rows = estimate.asset_rows
        if rows is not None and not panel.is_features:
            # A row on which an asset stands still says nothing about what moves it.
            rows = rows * (1 - panel.summary.n_zeros / panel.summary.n_values) / inflation
        if rows is not None and panel.has_gaps:
            presence = _mean_presence(panel)
            overlap = _scant_overlap(panel, presence) if self.short_histories else None
            if overlap is None:
                rows = rows * presence
            else:
                flips = 1.0 if signs is None else np.outer(signs, signs)
                pooled = flips * pool_pairs(flips * estimate.correlation, overlap, rows.mean())
                estimate = attrs.evolve(estimate, correlation=pooled, is_psd=False)
                notes.append(
                    "Some pairs of assets share few rows, so their correlations were pooled with "
                    "those of similar assets."
                )
        count = estimate.n_observations and estimate.n_observations / inflation
        return attrs.evolve(
            estimate, notes=tuple(notes), independent_rows=rows, n_observations=count
        )

    def mend(self, returns: Panel, signs: Floats | None = None) -> tuple[Panel, Mends]:
        """Test the rows for each flaw, and mend those that are found.

        All mends are given up if they would leave an asset too short to measure.

        Args:
            returns: Checked returns.
            signs: (N,) the signs with which the columns agree, if theirs must not matter.

        Returns:
            The mended returns, and the mends, which can be applied to other assets on these rows.
        """
        rows = np.arange(returns.n_observations)
        if returns.is_features or returns.n_observations < timing.LEAST_ROWS:
            return returns, Mends(positions=rows)
        order = time_order(returns.dates)
        mends = Mends(order=order, positions=rows if order is None else order)
        values = returns.values if order is None else returns.values[order]
        values = values if signs is None else values * signs
        n_zeros = returns.summary.n_zeros
        if self.listings:
            values = _drop_repeats(_drop_fillers(values, mends), mends)
        if self.listings and (mends.steps or n_zeros.max() >= timing.LEAST_ROWS / 4):
            values = _drop_padding(values, mends)
        if self.holidays and (n_zeros.any() or returns.has_gaps):
            values = _fold_holidays(values, mends)
        if self.smoothing or self.lags:
            values = self._mend_timing(values, mends)
        if self.lags and (returns.summary.n_values - n_zeros).min() < (1 - SELDOM) * rows.size:
            values = _fill_between_prices(values, mends)
        if self.spells:
            values = _even_out_spells(values, mends)
        if not mends.steps:
            return returns, mends
        mended = mends.in_place_of(returns, values if signs is None else values * signs)
        return (returns, Mends(positions=rows)) if unusable_assets(mended) else (mended, mends)

    def _mend_timing(self, given: Floats, mends: Mends) -> Floats:
        values, tests = given, timing.check_timing(given)
        found = find_realignment(values, tests) if self.lags else None
        if self.smoothing and tests.autocorrelation is not None and not found:
            values = smoothing.unsmooth(values, tests.autocorrelation)
            mends.add(
                partial(smoothing.unsmooth, autocorrelation=tests.autocorrelation),
                f"The typical asset has an autocorrelation of {tests.autocorrelation:.2f}, as "
                "smoothed or overlapping returns do, so it was filtered out.",
            )
            found = find_realignment(values, timing.check_timing(values)) if self.lags else None
        if found:
            mends.notes.append(found.note)
        if found and found.step:
            values = found.step(values)
            mends.steps.append(found.step)
        if values is not given:
            mends.inflation = smoothing.variance_inflation(values)
        return values


def _drop_fillers(values: Floats, mends: Mends) -> Floats:
    if (cells := fillers.filled_cells(values)) is None:
        return values
    mends.add(
        fillers.without_fillers,
        f"Long runs of one value in {counted(int(cells.any(axis=0).sum()), 'asset')} were taken "
        "as zeros, as where a gap was filled or a strategy was flat.",
    )
    return np.where(cells, 0.0, values)


def _drop_repeats(values: Floats, mends: Mends) -> Floats:
    if (cells := repeats.carried_cells(values)) is None:
        return values
    mends.add(
        repeats.without_repeats,
        f"{cells.sum():,} returns only repeat the row before, as where gaps were filled forward, "
        "so they were taken as missing.",
    )
    return np.where(cells, np.nan, values)


def _drop_padding(values: Floats, mends: Mends) -> Floats:
    if (padding := zeros.find_padding(values)) is None:
        return values
    mends.add(
        partial(zeros.without_padding, has_halts=padding.has_halts),
        f"Long runs of zeros in {counted(int(padding.cells.any(axis=0).sum()), 'asset')} were "
        "taken as missing, as before a listing or during a halt.",
    )
    return np.where(padding.cells, np.nan, values)


def _fold_holidays(values: Floats, mends: Mends) -> Floats:
    if (is_closed := zeros.closed_rows(values)) is None:
        return values
    mends.positions = mends.positions[~is_closed]
    mends.add(
        partial(zeros.fold_rows, is_closed=is_closed),
        f"On {is_closed.sum():,} rows some assets had no new price, as on a holiday, so each was "
        "added to the next row.",
    )
    return zeros.fold_rows(values, is_closed)


def _fill_between_prices(values: Floats, mends: Mends) -> Floats:
    if (found := Disaggregation.find(values)) is None:
        return values
    disaggregation, count = found
    mends.add(
        disaggregation.fill,
        f"Many rows have no new price for {counted(count, 'asset')}, so each move was spread over "
        "the rows since the last price, as the other assets moved.",
    )
    return disaggregation.fill(values)


def _even_out_spells(values: Floats, mends: Mends) -> Floats:
    if not (strength := spells.spell_strength(values)):
        return values
    mends.add(
        partial(spells.even_out, strength=strength),
        "The assets have volatile spells, so each was divided by its local volatility.",
    )
    return spells.even_out(values, strength)


def _mean_presence(panel: Panel) -> Floats:
    """(N,) the mean share of the assets that are present on an asset's rows."""
    is_present = panel.values == panel.values
    shares: Floats = is_present.mean(axis=1) @ is_present / panel.summary.n_values
    return shares


def _scant_overlap(panel: Panel, presence: Floats) -> Floats | None:
    """(N, N) the share of the shorter history that each pair shares, if that calls for pooling."""
    counts = panel.summary.n_values
    if 2 * counts.min() - panel.n_observations > _LEAST_OVERLAP * counts.min():
        return None
    histories = Histories.of(panel)
    overlap = histories.shared_counts()[np.ix_(histories.of_asset, histories.of_asset)]
    # A pair with fewer rows than this was not measured but filled, and holds no chance correlation.
    is_measured = overlap >= min_overlap(panel.n_observations)
    overlap /= np.minimum.outer(counts, counts)
    is_scant = (
        presence.mean() < _LEAST_OVERLAP
        or overlap.min(initial=1, where=is_measured) < 0.75 * _LEAST_OVERLAP
    )
    return overlap if is_scant else None
