"""How scikit-learn and skfolio expect a table to be read, and a short asset to be marked."""

import numpy as np
from sklearn.utils.validation import check_array

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.errors import warn
from asset_clusters.data.gate import as_features, check_data
from asset_clusters.data.panel import Panel
from asset_clusters.data.prices import LevelsError
from asset_clusters.data.screening import MIN_OBSERVATIONS, min_overlap
from asset_clusters.data.tables import Table, as_panel


def returns_or_features(
    table: Table, min_rows: int = MIN_OBSERVATIONS, *, is_features: bool = False
) -> Panel:
    """A checked table. Levels are taken as features with a warning, as pipelines often hold them.

    Bare arrays pass scikit-learn's checks too, since its users expect its errors for them.
    """
    if not (hasattr(table, "columns") or isinstance(table, Panel | np.ma.MaskedArray)):
        table = check_array(table, ensure_all_finite=False, ensure_min_samples=max(min_rows, 1))
    panel = as_features(table) if is_features else as_panel(table)
    try:
        return check_data(panel, min_rows=min_rows).panel
    except LevelsError as suspicion:
        warn(str(suspicion))
        return as_features(panel)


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
