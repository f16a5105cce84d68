"""How scikit-learn and skfolio expect a table to be read, and a short asset to be marked."""

import numpy as np
from sklearn.utils.validation import check_array

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.options import check_type
from asset_clusters.data.gate import as_features, check_data
from asset_clusters.data.panel import Panel
from asset_clusters.data.prices import LevelsError, find_levels
from asset_clusters.data.screening import MIN_OBSERVATIONS, min_overlap
from asset_clusters.data.tables import Table, as_panel


def returns_or_features(
    table: Table, min_rows: int = MIN_OBSERVATIONS, *, is_features: bool = False
) -> Panel:
    """A checked table. Prices are refused, unless the columns are said or seen to be features.

    Bare arrays pass scikit-learn's checks too, since its users expect its errors for them.
    """
    check_type("as_features", is_features, bool)
    if not (hasattr(table, "columns") or isinstance(table, Panel | np.ma.MaskedArray)):
        table = check_array(table, ensure_all_finite=False, ensure_min_samples=max(min_rows, 1))
    panel = as_features(table) if is_features else as_panel(table)
    try:
        return check_data(panel, min_rows=min_rows).panel
    except LevelsError as suspicion:
        if _is_plainly_features(panel):
            return as_features(panel)
        raise LevelsError(f"{suspicion} In a pipeline, give this step as_features=True.") from None


def _is_plainly_features(panel: Panel) -> bool:
    """Whether a table is neither returns, having no loss, nor prices, most of which would wander.

    Some of its columns may still wander, as they do when the rows are sorted by class.
    """
    return bool(panel.summary.low.min() >= 0 and find_levels(panel).is_price.mean() <= 0.5)


def investable_assets(returns: Panel) -> Ints:
    """The positions of the assets that have enough observations to be held."""
    return np.flatnonzero(returns.summary.n_values >= min_overlap(returns.n_observations))


def padded(values: Floats, investable: Ints, n_assets: int) -> Floats:
    """A vector or matrix over the investable assets, with NaN, skfolio's mark, for the others."""
    if investable.size == n_assets:
        return values
    result = np.full((n_assets,) * values.ndim, np.nan)
    result[np.ix_(*[investable] * values.ndim)] = values
    return result
