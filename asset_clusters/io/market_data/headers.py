"""What the rows of a header mean: which name assets, and which name fields such as the close."""

import re
from collections.abc import Sequence

from asset_clusters.core.errors import listing
from asset_clusters.io.market_data.cells import CURRENCIES
from asset_clusters.io.market_data.fields import FIELDS, IDS, READABLE, Role, rank, role, word
from asset_clusters.io.market_data.sheets import Sheet

EVERY_COLUMN = "all"

_JOINT = re.compile(r"[ ._,:'|]+")
_ALSO_ASSETS = {"nav", "value"}


def name_columns(
    sheet: Sheet,
    header: list[list[str]],
    numbers: list[int],
    dates: list[int],
    field: str | None,
    sure_fields: set[Role],
) -> tuple[list[str], dict[int, str | None], str | None]:
    """A title for every column, the asset of each column to read, and the field that they hold.

    An asset of None takes the name of its file. One name with a role in `sure_fields` is enough to
    make its row a row of fields.
    """
    titles = max(header, key=lambda row: _naming_power(row, numbers, dates))
    names = _over(numbers, titles, dates)
    levels = _split_compounds(names) or _spread(header, numbers, dates)
    field_rows = [row for row in levels if _names_fields(row, sure_fields)]
    name_rows = [row for row in levels if row not in field_rows]
    if len(set(names)) == len(names) and names in name_rows:
        # Each column has its own name, so another row can only say what they all hold.
        field_rows = [row for row in field_rows if len(set(row)) == 1]
    if field == EVERY_COLUMN or not (field or field_rows):
        return titles, dict(zip(numbers, names, strict=True)), field

    chosen = _choose_field(sheet, levels if field else field_rows, field)
    labels = next(row for row in reversed(levels) if chosen in row)
    picks = [n for n, label in enumerate(labels) if label == chosen]
    name_rows = [row for row in name_rows if row is not labels]
    if len(picks) > 1:
        name_rows.sort(key=lambda row: (-len({row[n] for n in picks}), row != names))
        return titles, {numbers[n]: [*name_rows, names][0][n] for n in picks}, chosen
    # One asset is named by a row that repeats its name, unless that is some other detail.
    details = [row for row in header if row is not titles and row[0] and role(row[0]) not in IDS]
    no_names = {*CURRENCIES.split("|"), *(cell for row in details for cell in row)}
    repeated = [row[picks[0]] for row in name_rows if set(row) <= {row[picks[0]], ""}]
    asset = next((name for name in repeated if word(name) and name not in no_names), None)
    return titles, {numbers[picks[0]]: asset}, chosen


def _naming_power(row: list[str], numbers: list[int], dates: list[int]) -> tuple[bool, int, bool]:
    """Ranks the row that names the columns above rows of units and groups."""
    n_names = len({row[j] for j in numbers} - {""})
    is_titled = bool(dates) and role(row[dates[0]]) in {*IDS, Role.DATE, Role.PERIOD}
    return is_titled and 2 * n_names > len(numbers), n_names, is_titled


def _spread(header: list[list[str]], numbers: list[int], dates: list[int]) -> list[list[str]]:
    """The header over the columns of numbers, with each merged cell repeated to its right."""
    levels = [_over(numbers, row, dates) for row in header]
    is_headed = [any(cells) for cells in zip(*levels, strict=True)]
    for level in levels:
        for n in range(1, len(level)):
            level[n] = level[n] or (level[n - 1] if is_headed[n] else "")
    return levels


def _over(numbers: list[int], row: list[str], dates: list[int]) -> list[str]:
    """The cells over the columns of numbers. A name may stand over an asset's own dates."""
    own_dates = set(dates) if len(dates) > 1 else set()
    return [row[j] or (row[j - 1] if j - 1 in own_dates else "") for j in numbers]


def _split_compounds(names: list[str]) -> list[list[str]] | None:
    """Names such as Open_AAPL and AAPL.Close as a row of fields and a row of assets."""
    for step in (1, -1):
        fields, assets = [], []
        for name in names:
            cuts = [(name[: j.start()], name[j.end() :])[::step] for j in _JOINT.finditer(name)]
            cuts = [cut for cut in cuts if role(cut[0]) in FIELDS and word(cut[1])]
            if name and not cuts:
                break
            field, asset = max(cuts, key=lambda cut: len(cut[0]), default=("", ""))
            fields.append(field.strip("'\"()"))
            assets.append(asset.strip("'\"()"))
        if len(fields) == len(names) and len(set(fields) - {""}) > 1:
            return [fields, assets] if _names_fields(fields, set()) else None
    return None


def _names_fields(row: Sequence[str], sure_fields: set[Role]) -> bool:
    """Whether these are names such as Open and Close. LOW, NAV and Value may be assets too."""
    names = [name for name in row if name]
    known = [name for name in names if role(name) in FIELDS]
    readable = {word(name) for name in known if role(name) in READABLE}
    if readable == {"value"} and len(known) < len(names):
        return False  # The factor, among others such as Momentum and Volume.
    telling = [name for name in known if word(name) not in _ALSO_ASSETS]
    if any(role(name) in sure_fields for name in telling):
        return True
    is_majority = 2 * len(known) + bool(telling) > len(names)
    return is_majority and (bool(readable) or len(set(known)) > 2)


def _choose_field(sheet: Sheet, rows: list[list[str]], field: str | None) -> str:
    """The field that was asked for, else the best one that is known."""
    names = [name for name in dict.fromkeys(name for row in rows for name in row) if name]
    if field in names:
        return field
    fitting = [n for n in names if (word(n) == word(field) if field else role(n) in READABLE)]
    if not fitting:
        wanted = f"field {field!r}" if field else "close or return"
        raise sheet.error(f"has no {wanted} among its columns of numbers. {field_advice(names)}")
    chosen = min(fitting, key=rank)
    if not field and any(len(set(row) - {""}) > 1 for row in rows):
        why = ", the adjusted close" if role(chosen) is Role.ADJUSTED_CLOSE else ""
        sheet.notices.append(f"Used the field {chosen!r}{why}; field= (--field) picks another.")
    return chosen


def field_advice(names: Sequence[str]) -> str:
    """The remedy when the column to read is not known."""
    choices = listing(names, most=20)
    return f"Give field= (--field) one of {choices}, or {EVERY_COLUMN!r} if each is an asset."
