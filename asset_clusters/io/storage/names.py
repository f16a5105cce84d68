"""Asset names and row labels, to JSON values and back as they were given."""

import datetime
import decimal
import math
import uuid
import zoneinfo
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np

from asset_clusters.core.errors import InputError
from asset_clusters.core.extras import require


def encode_names(names: Iterable[Hashable]) -> list[object]:
    """Text, numbers, booleans and None stay as they are; all else becomes [type, *parts]."""
    return [_encode(name) for name in names]


def decode_names(values: Iterable[object]) -> tuple[Hashable, ...]:
    """The names that `encode_names` was given."""
    return tuple(map(_decode, values))


def _encode(name: Any) -> object:
    library = type(name).__module__.partition(".")[0]
    match name:
        case np.datetime64():
            return ["datetime64", str(name)]
        case np.generic():
            return _encode(name.item())
        case float() if not math.isfinite(name):
            return ["float", str(name)]
        case None | str() | int() | float():
            return name
        case tuple():
            return ["tuple", *encode_names(name)]
        case datetime.datetime():
            zone = getattr(name.tzinfo, "key", None) or getattr(name.tzinfo, "zone", None)
            return ["timestamp" if library == "pandas" else "datetime", name.isoformat(), zone]
        case datetime.date():
            return ["date", name.isoformat()]
        case datetime.time():
            return ["time", name.isoformat()]
        case datetime.timedelta():
            return ["timedelta", name.days, name.seconds, name.microseconds]
        case bytes():
            return ["bytes", name.hex()]
        case decimal.Decimal():
            return ["decimal", str(name)]
        case uuid.UUID():
            return ["uuid", str(name)]
        case _ if library == "pandas" and type(name).__name__ == "Period":
            return ["period", name.ordinal, name.freqstr]
    raise InputError(
        f"Cannot save the name {name!r}: a {type(name).__name__} would not come back as it is. "
        "Name assets and rows with text, numbers, dates or tuples of those."
    )


def _decode(value: Any) -> Hashable:
    name: Hashable = _DECODERS[value[0]](*value[1:]) if isinstance(value, list) else value
    hash(name)  # A damaged name must fail now, not at its first use.
    return name


def _in_zone(moment: datetime.datetime, zone: str | None) -> datetime.datetime:
    return moment if zone is None else moment.astimezone(zoneinfo.ZoneInfo(zone))


_DECODERS: dict[str, Callable[..., Hashable]] = {
    "bytes": bytes.fromhex,
    "date": datetime.date.fromisoformat,
    "datetime": lambda text, zone: _in_zone(datetime.datetime.fromisoformat(text), zone),
    "datetime64": np.datetime64,
    "decimal": decimal.Decimal,
    "float": float,
    "period": lambda ordinal, frequency: require("pandas").Period(ordinal=ordinal, freq=frequency),
    "time": datetime.time.fromisoformat,
    "timedelta": datetime.timedelta,
    "timestamp": lambda text, zone: _in_zone(require("pandas").Timestamp(text), zone),
    "tuple": lambda *parts: decode_names(parts),
    "uuid": lambda text: uuid.UUID(str(text)),
}
