"""The one parallel map behind resamples, windows and restarts."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from asset_clusters.core.progress import with_progress
from asset_clusters.core.threads import thread_count

_Shared = TypeVar("_Shared")
_Task = TypeVar("_Task")
_R = TypeVar("_R")


def parallel_map(
    function: Callable[[_Shared, _Task], _R],
    shared: _Shared,
    tasks: Sequence[_Task],
    *,
    label: str,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> list[_R]:
    """`[function(shared, task) for task in tasks]` through joblib, on threads by default.

    `function` must be importable and must seed itself from its task, so that results are the same
    on any backend. `n_jobs=None` uses every core.
    """
    import joblib

    run = joblib.Parallel(
        n_jobs=thread_count() if n_jobs is None else n_jobs, prefer="threads", return_as="generator"
    )
    results = run(joblib.delayed(function)(shared, task) for task in tasks)
    return list(with_progress(results, total=len(tasks), label=label, progress=progress))
