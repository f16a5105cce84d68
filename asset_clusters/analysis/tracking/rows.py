"""New rows for a tracker: checked on their own, then joined to those that it holds."""

import attrs
import numpy as np

from asset_clusters.analysis.inputs import returns_panel
from asset_clusters.core.errors import InputError, listing
from asset_clusters.data.panel import Panel
from asset_clusters.data.prices import require_oldest_first
from asset_clusters.data.screening import MIN_OBSERVATIONS, check_cells
from asset_clusters.data.tables import is_date

_ROWS_TO_JUDGE = 20  # A few days of rising returns can look like prices.


def append_rows(held: Panel, new: Panel, window: int) -> Panel:
    """`held` and then `new`, aligned by name. New assets come last, and all others keep place."""
    _check_alone(new)
    if held.n_observations:
        # Picking one row from a pandas frame turns its plain row numbers into labels.
        if held.dates is None and new.dates is not None and not is_date(new.dates[0]):
            new = attrs.evolve(new, dates=None)
        _check_sequel(held, new)
    assets = tuple(dict.fromkeys([*held.assets, *new.assets]))
    position = {asset: column for column, asset in enumerate(assets)}
    values = np.full((held.n_observations + new.n_observations, len(assets)), np.nan)
    values[: held.n_observations, : held.n_assets] = held.values
    values[held.n_observations :, [position[asset] for asset in new.assets]] = new.values
    joined = Panel(
        values=values,
        assets=assets,
        dates=None if new.dates is None else [*(held.dates or ()), *new.dates],
        resolution=max(held.resolution, new.resolution),
    )
    require_oldest_first(joined)
    if joined.n_observations >= min(window, _ROWS_TO_JUDGE):
        returns_panel(joined)
    return joined


def _check_alone(new: Panel) -> None:
    """Catch a bad cell now: once held, it would make every later update fail."""
    if new.n_observations >= _ROWS_TO_JUDGE:
        returns_panel(new)
    else:
        padded = np.pad(new.values, ((0, MIN_OBSERVATIONS), (0, 0)), constant_values=np.nan)
        check_cells(Panel(values=padded, assets=new.assets))


def _check_sequel(held: Panel, new: Panel) -> None:
    if (held.dates is None) != (new.dates is None):
        earlier, these = ("no dates", "do") if held.dates is None else ("dates", "do not")
        raise InputError(
            f"The earlier rows had {earlier}, but these {these}. Give dates with every update, "
            "or with none."
        )
    if set(held.assets).isdisjoint(new.assets):
        raise InputError(
            f"None of the columns {listing(new.assets, most=3)} is among the assets so far, "
            f"{listing(held.assets, most=3)}. Columns are matched by name: give the same names."
        )
