"""The one parallel map behind resamples, windows and restarts."""

import functools
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, cast

from asset_clusters.core.options import check_whole
from asset_clusters.runtime.blas import one_blas_thread
from asset_clusters.runtime.progress import check_progress, quietly, with_progress
from asset_clusters.runtime.threads import IS_IN_TASK, thread_count


def check_n_jobs(n_jobs: int | None, name: str = "n_jobs") -> None:
    """Refuse anything but a number of workers, -1 or None."""
    if n_jobs not in (None, -1):
        check_whole(f"{name}, unless it is -1 or None,", n_jobs, 1)


def parallel_map[Shared, Task, R](
    function: Callable[[Shared, Task], R],
    shared: Shared,
    tasks: Sequence[Task],
    *,
    label: str,
    n_jobs: int | None = None,
    progress: bool | None = None,
    is_light: bool = False,
) -> list[R]:
    """`[function(shared, task) for task in tasks]` through joblib, on threads by default.

    `function` must be importable and must seed itself from its task, so that results are the same
    on any backend. `n_jobs=None` follows `joblib.parallel_config`, or else uses every core as -1
    does. A task has one core: its BLAS runs on one thread, and a map inside it runs serially.
    `is_light` says that the tasks are too short to gain from threads, so by default they get none.
    """
    check_n_jobs(n_jobs)
    check_progress(progress)
    results: Iterable[R]
    # Nobody can have configured joblib without importing it, which takes longer than light tasks.
    if is_light and n_jobs is None and "joblib" not in sys.modules:
        n_jobs = 1
    with one_blas_thread():
        if n_jobs == 1 or len(tasks) <= 1 or IS_IN_TASK.get():
            results = (_run(function, task, shared) for task in tasks)
        else:
            results = _through_joblib(function, shared, tasks, n_jobs, is_light)
        return list(with_progress(results, total=len(tasks), label=label, progress=progress))


def _through_joblib[Shared, Task, R](
    function: Callable[[Shared, Task], R],
    shared: Shared,
    tasks: Sequence[Task],
    n_jobs: int | None,
    is_light: bool,
) -> Iterable[R]:
    from joblib import parallel

    # Given a preference for threads, joblib forgets the configured n_jobs, so it is asked twice.
    backend, _ = parallel.get_active_backend(prefer="threads")
    is_serial = is_light and isinstance(backend, parallel.ThreadingBackend)
    n_jobs = n_jobs or parallel.get_active_backend()[1] or (1 if is_serial else -1)
    n_jobs = min(thread_count() if n_jobs == -1 else n_jobs, len(tasks))
    # joblib leaves a Dask cluster of one core unused, and runs the tasks here.
    if (client := getattr(backend, "client", None)) and backend.effective_n_jobs(n_jobs) > 1:
        shared = _on_cluster(client, shared)
    can_stream = not isinstance(backend, parallel.MultiprocessingBackend)
    pool = parallel.Parallel(
        n_jobs, prefer="threads", return_as="generator" if can_stream else "list"
    )
    # The partial hides the task from joblib, which would send a large one to every Dask worker.
    return pool(parallel.delayed(functools.partial(_run, function, task))(shared) for task in tasks)


def _run[Shared, Task, R](function: Callable[[Shared, Task], R], task: Task, shared: Shared) -> R:
    token = IS_IN_TASK.set(True)
    try:
        with one_blas_thread(), quietly():
            return function(shared, task)
    finally:
        IS_IN_TASK.reset(token)


def _on_cluster[Shared](client: Any, shared: Shared) -> Shared:
    """A Dask future that each worker fetches once, and that a task receives as `shared` itself.

    Scattered data dies with the worker that holds it. The result of a task can be made again.
    """
    import dask.config

    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
        return cast(Shared, client.submit(functools.partial(_shared_data, shared), pure=False))


def _shared_data[Shared](shared: Shared) -> Shared:
    return shared
