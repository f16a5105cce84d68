"""Read the configs of release 0.1, whose default method had other parts."""

from collections.abc import Mapping

from asset_clusters.core.errors import warn
from asset_clusters.io.config.format import TYPE

_LOADING_SETTINGS = {"n_factors": 12, "discount": 0.8, "weight": 0.2}
"""The settings that `LoadingDistance` had, with their defaults. Only an old config has them."""


def upgrade(data: object, *, is_old: bool = False) -> object:
    """A config in which the parts of the old default method are those of today's.

    `is_old` says that it comes from a file of format 1. Configs carry no version of their own.
    """
    if isinstance(data, list):
        return [upgrade(item, is_old=is_old) for item in data]
    if not isinstance(data, Mapping):
        return data
    table = {key: upgrade(value, is_old=is_old) for key, value in data.items()}
    if _is_old_loading(data):
        if any(data.get(key, default) != default for key, default in _LOADING_SETTINGS.items()):
            warn("The loading distance no longer has settings, so the config's are left out.")
        return {key: value for key, value in table.items() if key not in _LOADING_SETTINGS}
    was_default = _is_old_loading(data.get("de")) or (is_old and _rule(data) == "factor_evidence")
    if was_default and data.get(TYPE, "clusters") == "clusters":
        table = {"rows": "row_preparation", "factors": "common_factors", **table}
        alg = table.get("alg", {})
        if isinstance(alg, Mapping) and alg.get(TYPE, "hierarchical") == "hierarchical":
            table["alg"] = {"reassign": True, **alg}
    return table


def _is_old_loading(part: object) -> bool:
    is_loading = isinstance(part, Mapping) and part.get(TYPE) == "loading"
    return (
        is_loading and isinstance(part, Mapping) and not _LOADING_SETTINGS.keys().isdisjoint(part)
    )


def _rule(part: object) -> object:
    for key in ("onc", "alg", TYPE):
        part = part.get(key) if isinstance(part, Mapping) else None
    return part
