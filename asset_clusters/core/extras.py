"""Packages that only some features need."""

import importlib
from typing import Any

from asset_clusters.core.errors import InputError


class MissingPackageError(InputError, ImportError):
    """A missing package. It is also an `InputError`, so the command shows it with no traceback."""


def require(module: str, *, extra: str | None = None, package: str | None = None) -> Any:
    """Import a module, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        source = "" if extra is None else f", which the extra {extra!r} of asset-clusters brings"
        raise MissingPackageError(
            f"This needs {package or module}{source}: pip install {package or module}"
        ) from error
