"""Threads around serial kernels.

Numba's own parallel loops abort under user threads or break forked children, so kernels release
the GIL and the outer loop is threaded here. No pool outlives its call.
"""

import math
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextvars import ContextVar

from asset_clusters.runtime.cgroups import cpu_quota

IS_IN_TASK = ContextVar("is_in_task", default=False)
"""True inside a task of `parallel_map`, which has one core to itself."""

# A smaller block of a matrix is too little work to pay for starting a thread.
_BLOCK_CELLS = 400_000


def thread_count() -> int:
    """The cores that this process may use, within its CPU quota and, like BLAS, OMP_NUM_THREADS."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    cap = os.environ.get("OMP_NUM_THREADS", "")
    limit = min(cores or 1, cpu_quota(), int(cap) if cap.isdecimal() else math.inf)
    return max(1, math.ceil(limit))


def thread_map[Task, R](function: Callable[[Task], R], tasks: Sequence[Task]) -> list[R]:
    """`[function(task) for task in tasks]` on all cores; for tasks of 0.2 ms to 0.5 s each."""
    n_threads = min(thread_count(), len(tasks)) if len(tasks) > 1 and not IS_IN_TASK.get() else 1
    if n_threads == 1:
        return [function(task) for task in tasks]
    waiting = list(enumerate(tasks))[::-1]
    results: dict[int, R] = {}

    def work() -> None:
        try:
            while True:
                try:
                    index, task = waiting.pop()
                except IndexError:
                    return
                results[index] = function(task)
        finally:
            waiting.clear()  # An error or Ctrl-C in one thread stops the others.

    others = [_in_background(work) for _ in range(n_threads - 1)]
    work()
    for other in others:
        other.result()
    return [results[index] for index in range(len(tasks))]


def map_row_blocks[R](function: Callable[[slice], R], shape: tuple[int, ...]) -> list[R]:
    """Call `function` on blocks of a matrix's rows, on all cores if there are several.

    The blocks depend on the shape alone, so sums over them are the same on any number of threads.
    """
    n_rows, n_columns = shape
    step = _BLOCK_CELLS // max(1, n_columns) + 1
    return thread_map(function, [slice(row, row + step) for row in range(0, max(1, n_rows), step)])


def interruptible[R](function: Callable[[], R], *, is_long: bool = True) -> R:
    """Make one long call that releases the GIL, yet let Ctrl-C through at once.

    After Ctrl-C the call runs to its end in the background, and its result is dropped.
    """
    return _in_background(function).result() if is_long else function()


def _in_background[R](function: Callable[[], R]) -> Future[R]:
    future: Future[R] = Future()

    def run() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
