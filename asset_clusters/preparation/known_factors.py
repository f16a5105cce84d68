"""Take the factors that a user names out of the returns."""

import attrs
import numpy as np

from asset_clusters.core.arrays import Floats
from asset_clusters.core.errors import InputError, listing
from asset_clusters.core.text import counted, date_text
from asset_clusters.data.dates import are_dates, as_times
from asset_clusters.data.gate import check_data
from asset_clusters.data.panel import Panel
from asset_clusters.data.screening import MIN_OBSERVATIONS
from asset_clusters.data.tables import Table
from asset_clusters.dependence.pairwise.histories import Histories


def remove_known_factors(returns: Panel, factors: Table) -> tuple[Panel, str]:
    """Each asset's residuals from a regression on the factors, and a note that says so.

    Rows are matched by date if both tables have dates. A row that lacks a factor becomes a gap.
    Exact zeros take no part and stay zero, so that stale prices can still be recognised.
    """
    try:
        known = check_data(_as_table(factors)).panel
    except InputError as error:
        raise InputError(f"Cannot use the factors. {error}") from None
    series = _on_rows_of(returns, known)
    if (is_short := (series == series).sum(axis=0) < MIN_OBSERVATIONS).any():
        raise InputError(
            f"Factor {known.assets[int(is_short.argmax())]!r} has hardly any value on the rows of "
            "the returns. Fill it in, or drop it."
        )
    is_known = ~np.isnan(series.sum(axis=1))
    values = np.where(is_known[:, None], returns.values, np.nan)
    series = (series - np.nanmean(series, axis=0)) / (np.nanstd(series, axis=0) + 1e-300)
    design = np.column_stack([np.ones(len(series)), series])
    histories = Histories.of(attrs.evolve(returns, values=np.where(values == 0, np.nan, values)))
    for history, rows in enumerate(histories.masks):
        assets = np.flatnonzero(histories.of_asset == history)
        if rows.sum() < design.shape[1] + MIN_OBSERVATIONS:
            raise InputError(
                f"Asset {returns.assets[assets[0]]!r} shares only {counted(rows.sum(), 'row')} "
                f"with the {counted(known.n_assets, 'factor')}. Give the factors for more of its "
                "rows, or drop it."
            )
        given = values[np.ix_(rows, assets)]
        left = given - design[rows] @ (np.linalg.pinv(design[rows], 1e-10) @ given)
        if (is_spanned := left.std(axis=0) < 1e-6 * given.std(axis=0)).any():
            names = listing(returns.assets[asset] for asset in assets[is_spanned])
            raise InputError(
                f"The factors explain all of {names}, so nothing is left to cluster. Drop such an "
                "asset from the returns, or from the factors."
            )
        values[np.ix_(rows, assets)] = left
    residuals = attrs.evolve(returns, values=values)
    residuals.mark_checked()
    verb = "was" if known.n_assets == 1 else "were"
    note = f"{counted(known.n_assets, 'known factor')} {verb} removed from the returns first."
    if n_lacking := int(np.count_nonzero(~is_known)):
        note += f" {counted(n_lacking, 'row')} without them could not be used."
    return residuals, note


def _as_table(factors: Table) -> Table:
    """One factor may come as a series or a vector."""
    if isinstance(factors, Panel) or len(np.shape(factors)) != 1:
        return factors
    to_frame = getattr(factors, "to_frame", None)
    return np.reshape(factors, (-1, 1)) if to_frame is None else to_frame()


def _on_rows_of(returns: Panel, known: Panel) -> Floats:
    ours, theirs = returns.dates, known.dates
    if ours is None or theirs is None or not (are_dates(ours) and are_dates(theirs)):
        if known.n_observations != returns.n_observations:
            raise InputError(
                f"Got {known.n_observations} rows of factors for {returns.n_observations} rows of "
                "returns. Give one for each, or give both tables dates."
            )
        return known.values
    position = {time: row for row, time in enumerate(as_times(theirs))}
    rows = np.array([position.get(time, -1) for time in as_times(ours)])
    shared = np.flatnonzero(rows >= 0)
    # Daily and monthly tables share some dates, but not their periods.
    steps = np.maximum(np.diff(shared), np.abs(np.diff(rows[shared])))
    if shared.size < MIN_OBSERVATIONS or np.median(steps) > 1:
        raise InputError(
            f"The factors, from {date_text(theirs[0])} to {date_text(theirs[-1])}, do not cover "
            "the same periods as the returns. Give them at the same frequency, on the same dates."
        )
    return np.where(rows[:, None] >= 0, known.values[rows], np.nan)
