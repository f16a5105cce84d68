"""Keep BLAS to one thread while tasks run side by side."""

import functools
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

_in_force = threading.Lock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Stop BLAS from crowding the cores, and from ordering its sums by their number.

    The setting belongs to the process, and only the thread that changed it can put it back. So
    one thread at a time does both, and the others, who never wait, share its limit.
    """
    if not _in_force.acquire(blocking=False):
        yield
        return
    try:
        with _libraries(len(sys.modules)).limit(limits=1):
            yield
    finally:
        _in_force.release()


@functools.lru_cache(maxsize=1)
def _libraries(n_modules: int) -> "ThreadpoolController":
    """The search takes milliseconds, and is repeated only when an import may have added one."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
