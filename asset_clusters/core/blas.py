"""Keep BLAS to one thread while tasks run side by side."""

import functools
import os
import sys
import threading
from contextlib import ExitStack
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController


class _OneBlasThread:
    """A context that threads may enter and leave in any order.

    The setting belongs to the process, so the first one in changes it and the last one out puts it
    back. One thread also fixes the order of BLAS's sums, so that round-off is the same everywhere.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._n_inside = 0
        self._limits = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._n_inside == 0:
                self._limits.enter_context(_libraries(len(sys.modules)).limit(limits=1))
            self._n_inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._n_inside = max(0, self._n_inside - 1)  # A fork inside has reset the count.
            if self._n_inside == 0:
                self._limits.close()


@functools.lru_cache(maxsize=1)
def _libraries(n_modules: int) -> "ThreadpoolController":
    """The search takes milliseconds, and is repeated only when an import may have added one."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


ONE_BLAS_THREAD = _OneBlasThread()

if sys.platform != "win32":
    os.register_at_fork(after_in_child=ONE_BLAS_THREAD.reset)
