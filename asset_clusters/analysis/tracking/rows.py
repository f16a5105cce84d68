"""New rows for a tracker: checked on their own, then joined to those that it holds."""

import attrs
import numpy as np

from asset_clusters.core.errors import InputError, listing
from asset_clusters.core.text import date_text
from asset_clusters.data.dates import are_dates, time_order
from asset_clusters.data.gate import check_data
from asset_clusters.data.panel import Panel
from asset_clusters.runtime.memory import require_matrices

# Fewer new rows than this are judged only beside the earlier ones, which show what is usual.
_ROWS_TO_JUDGE = 20


def append_rows(held: Panel, new: Panel) -> Panel:
    """`held` and then `new`, aligned by name. New assets come last, and all others keep place."""
    if new.n_observations >= _ROWS_TO_JUDGE or not held.n_observations:
        new = check_data(new, oldest_first=True, min_rows=1).panel
    elif (order := time_order(new.dates)) is not None:
        new = new.take_rows(order)
    if held.n_observations:
        # Picking one row from a pandas frame turns its plain row numbers into labels.
        if held.dates is None and new.dates is not None and not are_dates(new.dates):
            new = attrs.evolve(new, dates=None)
        _require_continuation(held, new)
    assets = tuple(dict.fromkeys([*held.assets, *new.assets]))
    require_matrices(len(assets))
    position = {asset: column for column, asset in enumerate(assets)}
    values = np.full((held.n_observations + new.n_observations, len(assets)), np.nan)
    values[: held.n_observations, : held.n_assets] = held.values
    values[held.n_observations :, [position[asset] for asset in new.assets]] = new.values
    joined = Panel(
        values=values,
        assets=assets,
        dates=None if new.dates is None else [*(held.dates or ()), *new.dates],
        epsilon=max(held.epsilon, new.epsilon),
        is_features=new.is_features,
    )
    try:
        return check_data(joined, min_rows=1).panel
    except InputError as error:
        raise InputError(f"{error} The new rows start at row {held.n_observations}.") from None


def _require_continuation(held: Panel, new: Panel) -> None:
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
    if held.dates is not None and new.dates is not None and are_dates(new.dates):
        last, first = held.dates[-1], new.dates[0]
        if last == first or time_order([*held.dates, *new.dates]) is not None:
            raise InputError(
                f"Dates must rise, but the new rows start at {date_text(first)} and the earlier "
                f"ones end at {date_text(last)}. Give rows oldest first, and each only once."
            )
