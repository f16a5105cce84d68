"""The library's exceptions and warnings."""

import inspect
import os
import warnings
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

_PACKAGE = f"{Path(__file__).parent.parent}{os.sep}"


class AssetClustersError(Exception):
    """The base of every error that the library raises on purpose."""


class InputError(AssetClustersError, ValueError):
    """A `ValueError` for data or an option that cannot be used. It gives the cause and a remedy."""


class PluginError(InputError):
    """An `InputError` for an extension that broke its contract. It names the class at fault."""


class AssetClustersWarning(UserWarning):
    """A `UserWarning` that the result is usable, but is not quite what was asked for."""


def warn(message: str) -> None:
    """Warn at the first line of the call stack that is outside the library."""
    inside = takewhile(lambda frame: frame.filename.startswith(_PACKAGE), inspect.stack(0))
    warnings.warn(message, AssetClustersWarning, stacklevel=len(list(inside)) + 1)


def listing(items: Iterable[object], most: int = 8) -> str:
    """Quote the first few items for a message."""
    quoted = [repr(item) for item in items]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest
