"""What the reading and the writing of a config share: its reserved words and its errors."""

from collections.abc import Iterator
from contextlib import contextmanager

from asset_clusters.core.errors import InputError
from asset_clusters.core.text import printable

TYPE = "type"
"""The key that holds a part's registered name."""

NONE = "none"
"""The name that stands for None, which TOML lacks."""


class _SettingError(Exception):
    """A refusal on its way up, which collects the keys that lead to it."""

    def __init__(self, cause: str, keys: tuple[str, ...]) -> None:
        self.cause, self.keys = cause, keys


@contextmanager
def under(key: str) -> Iterator[None]:
    """Add `key` to the path of any refusal from the block."""
    try:
        yield
    except _SettingError as error:
        raise _SettingError(error.cause, (key, *error.keys)) from None
    except (ValueError, TypeError, OverflowError) as error:
        raise _SettingError(str(error), (key,)) from None


@contextmanager
def reporting(action: str) -> Iterator[None]:
    """Turn any refusal from the block into an `InputError` that gives its path."""
    try:
        yield
    except _SettingError as error:
        path = printable(".".join(error.keys))
        raise InputError(f"Cannot {action}, at {path}: {error.cause}") from None
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(f"Cannot {action}: {error}") from None
    except RecursionError:
        raise InputError(f"Cannot {action}: it is nested too deeply.") from None
