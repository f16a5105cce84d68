"""Progress bars for long runs."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from asset_clusters.core.options import check_choice

_T = TypeVar("_T")

_is_quiet = ContextVar("is_quiet", default=False)


def check_progress(progress: bool | None) -> None:
    """Refuse anything but True, False or None."""
    check_choice("progress", progress, (None, True, False))


def with_progress(
    items: Iterable[_T], *, total: int, label: str, progress: bool | None = None
) -> Iterable[_T]:
    """Show a bar on standard error while `items` are consumed.

    With `progress=None` it appears only in a terminal or notebook, once a second has passed.
    """
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not (watched and not _is_quiet.get() if progress is None else progress):
        return items
    from tqdm import tqdm

    return tqdm(items, total=total, desc=label, delay=0 if progress else 1, leave=False)


@contextmanager
def quietly() -> Iterator[None]:
    """Hide automatic bars in this thread, for the steps of a run that shows a bar of its own."""
    token = _is_quiet.set(True)
    try:
        yield
    finally:
        _is_quiet.reset(token)
