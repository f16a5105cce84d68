"""Keep BLAS to one thread while tasks run side by side."""

import functools
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

_limit_lock = threading.Lock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread, so that tasks do not compete and sums have a fixed order.

    The setting belongs to the process, and only the thread that changed it can put it back. So
    one thread at a time does both, and the others, who never wait, share its limit.
    """
    if not _limit_lock.acquire(blocking=False):
        yield
        return
    try:
        with _libraries(len(sys.modules)).limit(limits=1):
            yield
    finally:
        _limit_lock.release()


@functools.lru_cache(maxsize=1)
def _libraries(n_modules: int) -> ThreadpoolController:
    """The loaded BLAS libraries. Finding them is slow, so it is redone only after an import."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
