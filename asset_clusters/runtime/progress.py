"""Progress bars for long runs."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from asset_clusters.core.options import check_choice

_wanted: ContextVar[bool | None] = ContextVar("wanted", default=None)
_bar: ContextVar[Any] = ContextVar("bar", default=None)

_BY_PASSES = "{desc}: {percentage:3.0f}%|{bar}| [{elapsed}<{remaining}]"


def check_progress(progress: bool | None) -> None:
    """Refuse anything but True, False or None."""
    check_choice("progress", progress, (None, True, False))


def with_progress[T](
    items: Iterable[T], *, total: int, label: str, progress: bool | None = None
) -> Iterable[T]:
    """Show a bar on standard error while `items` are consumed.

    With `progress=None` it appears only in a terminal or notebook, once a second has passed.
    """
    bar = _open_bar(progress, iterable=items, total=total, desc=label)
    return items if bar is None else bar


@contextmanager
def progress_bar(label: str, total: int) -> Iterator[None]:
    """One automatic bar for a run of several passes, which `count_progress` advances.

    `total` is the number of tasks that are expected. The bar grows if more turn up.
    """
    bar = _open_bar(None, total=total, desc=label, bar_format=_BY_PASSES, miniters=1)
    token = _bar.set(bar)
    try:
        yield
    finally:
        _bar.reset(token)
        if bar is not None:
            bar.close()


def count_progress[T, R](function: Callable[[T], R], n_tasks: int) -> Callable[[T], R]:
    """`function`, made to advance this thread's `progress_bar` at each of its `n_tasks` calls."""
    bar, lock = _bar.get(), threading.Lock()
    if bar is None:
        return function
    bar.total = max(bar.total, bar.n + n_tasks)

    def counted(task: T) -> R:
        result = function(task)
        with lock:
            bar.update()
        return result

    return counted


@contextmanager
def showing(progress: bool | None) -> Iterator[None]:
    """Decide for the automatic bars in this thread, or with None leave them as they are."""
    token = _wanted.set(_wanted.get() if progress is None else progress)
    try:
        yield
    finally:
        _wanted.reset(token)


@contextmanager
def quietly() -> Iterator[None]:
    """Hide automatic bars in this thread, for the steps of a run that shows a bar of its own."""
    with showing(False):
        yield


def _open_bar(progress: bool | None, **settings: Any) -> Any:
    wanted = _wanted.get() if progress is None else progress
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not (watched if wanted is None else wanted):
        return None
    from tqdm import tqdm

    return tqdm(delay=0 if wanted else 1, leave=False, **settings)
