"""The search behind ONC: k-means at every count, then a second look at the weak clusters."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from asset_clusters.algorithms.lloyd import Points, as_points, fit_from_random
from asset_clusters.core.arrays import EPSILON, Floats, Ints, read_only
from asset_clusters.runtime.jit import kernel
from asset_clusters.runtime.memory import require_matrices
from asset_clusters.runtime.parallel import parallel_map
from asset_clusters.runtime.threads import thread_count
from asset_clusters.tree.partitions import number_by_first_member, silhouettes

# Scores that differ by less than this share of their size are equal, so round-off decides nothing.
_TIE = 1e-9
# Runs share their first seeds only if their counts are this far apart, so they stay unalike.
_LEAST_STRIDE = 32
# The bounds on a task's work, at N^2 for each run. A shorter task is not worth sending to a worker,
# and a longer one would keep Ctrl-C waiting.
_SHORT_TASK, _LONG_TASK = 2e7, 2e8


class Settings(NamedTuple):
    """The options of a search, checked."""

    repeat: int
    seed: int
    n_jobs: int | None
    progress: bool | None


class Partition(NamedTuple):
    """Labels, their silhouettes between rows, and the quality that was reached at each count."""

    labels: Ints
    silhouettes: Floats
    scores: dict[int, float]


class _Matrices(NamedTuple):
    squared: Floats
    euclidean: Floats


class _Task(NamedTuple):
    entropy: tuple[int, int]
    counts: Ints
    kept: Ints


class _Outcome(NamedTuple):
    qualities: Floats
    means: Floats
    best_labels: NDArray[np.uint16]  # A long search keeps thousands of these.


def find_partition(distance: Floats, max_k: int, settings: Settings) -> Partition:
    """ONC's partition of the rows of a distance matrix, into `max_k` clusters at most."""
    require_matrices(len(distance), 3 + thread_count())
    # Search each pool of weak clusters in turn, then put the results back from the innermost out.
    pending = []
    while True:
        points = as_points(distance)
        found = _search(points, max_k, settings)
        statistics = cluster_statistics(found)
        is_weak = statistics < statistics.mean() - _TIE * np.abs(statistics).max()
        if is_weak.sum() <= 2:
            break
        pool = np.flatnonzero(is_weak[found.labels])
        pending.append((points, found, pool, float(statistics[is_weak].mean())))
        distance, max_k = distance[np.ix_(pool, pool)], max_k - int((~is_weak).sum())
    for points, first, pool, weak_score in reversed(pending):
        labels = first.labels.copy()
        labels[pool] = labels.max() + 1 + found.labels
        second = _scored(np.unique(labels, return_inverse=True)[1], points, first.scores)
        found = second if cluster_statistics(second).mean() > weak_score else first
    return found


def cluster_statistics(partition: Partition) -> Floats:
    """The t-statistic of each cluster's silhouettes."""
    labels, values, _ = partition
    sizes = np.bincount(labels)
    means = np.bincount(labels, values) / sizes
    return _t_statistics(means, np.sqrt(np.bincount(labels, (values - means[labels]) ** 2) / sizes))


def _t_statistics(means: Floats, deviations: Floats) -> Floats:
    return means / np.maximum(deviations, math.sqrt(EPSILON))


def _search(points: Points, max_k: int, settings: Settings) -> Partition:
    """The best of all k-means runs."""
    order, squared, n_distinct = points
    largest = min(max(2, order.size - 1), n_distinct, max_k)
    if largest == 1:
        return _scored(np.zeros(order.size, np.int64), points, {})
    tasks = _plan(order.size, largest, settings)
    outcomes = parallel_map(
        _run_task,
        _Matrices(squared, np.sqrt(squared)),
        tasks,
        label=f"ONC, {order.size:,} items",
        n_jobs=1 if len(tasks) == 1 else settings.n_jobs,
        progress=settings.progress,
    )
    scores = np.full(largest + 1, -np.inf)
    best_runs = []
    for task, (qualities, means, _) in zip(tasks, outcomes, strict=True):
        np.maximum.at(scores, task.counts, qualities)
        run = best_run(qualities, means, task.counts)
        best_runs.append((qualities[run], means[run], task.counts[run]))
    labels = outcomes[best_run(*np.transpose(best_runs))].best_labels[np.argsort(order)]
    return _scored(labels.astype(np.int64), points, dict(enumerate(scores[2:].tolist(), start=2)))


def best_run(qualities: Floats, means: Floats, counts: Ints) -> int:
    """The run of highest quality; of equals, that of highest mean silhouette, then least count."""
    runs = np.arange(counts.size)
    for values in (qualities, means):
        top = values[runs].max()
        runs = runs[values[runs] >= top - _TIE * abs(top)]
    return int(runs[counts[runs].argmin()])


def _scored(labels: Ints, points: Points, scores: dict[int, float]) -> Partition:
    labels = number_by_first_member(labels)
    values = np.empty(labels.size)
    values[points.order] = silhouettes(np.sqrt(points.squared), labels[points.order])
    quality = float(_t_statistics(values.mean(keepdims=True), values.std(keepdims=True))[0])
    return Partition(labels, values, {**scores, int(labels.max()) + 1: quality} if scores else {})


def _plan(size: int, largest: int, settings: Settings) -> list[_Task]:
    """Every count from 2 to `largest`, `repeat` times, in tasks that no setting of n_jobs alters.

    Drawing seeds costs more than all the rest, so a chain of counts far apart draws them once.
    """
    work = (largest - 1) * size**2
    stride = min(largest - 1, max(_LEAST_STRIDE, math.ceil(work / _LONG_TASK)))
    chains = [np.arange(2 + first, largest + 1, stride) for first in range(stride)]
    chains *= settings.repeat
    per_task = math.ceil(_SHORT_TASK / (work / stride))
    tasks = []
    for first in range(0, len(chains), per_task):
        counts = np.concatenate(chains[first : first + per_task])
        kept = np.where(counts - stride < 2, 0, counts - stride)
        tasks.append(_Task((int(settings.seed), first), counts, kept))
    return tasks


def _run_task(matrices: _Matrices, task: _Task) -> _Outcome:
    squared, euclidean = map(read_only, matrices)
    rng = np.random.default_rng(task.entropy)
    labels = fit_from_random(squared, np.ones(len(squared)), task.counts, task.kept, rng).labels
    values = np.zeros(labels.shape)
    _silhouettes_of_runs(euclidean, labels, task.counts, values)
    means = values.mean(axis=1)
    qualities = _t_statistics(means, values.std(axis=1))
    return _Outcome(
        qualities, means, labels[best_run(qualities, means, task.counts)].astype(np.uint16)
    )


@kernel("nnan", "nsz")
def _silhouettes_of_runs(distance: Floats, labels: Ints, counts: Ints, values: Floats) -> None:
    """As `silhouettes` for each row of labels, holding one cluster's sums at a time.

    A search scores thousands of partitions, most with too many sums to stay in the cache.
    """
    size = len(distance)
    first_member, next_member = np.empty(size, np.int64), np.empty(size, np.int64)
    sums, inner, outer = np.empty(size), np.empty(size), np.empty(size)
    for run in range(counts.size):
        own = labels[run]
        first_member.fill(-1)
        outer.fill(np.inf)
        for point in range(size):
            next_member[point] = first_member[own[point]]
            first_member[own[point]] = point
        for cluster in range(counts[run]):
            first = first_member[cluster]
            totals, n_members, member = distance[first], 1, next_member[first]
            while member >= 0:
                row = distance[member]
                for point in range(size):
                    sums[point] = (totals[point] if n_members == 1 else sums[point]) + row[point]
                n_members, member = n_members + 1, next_member[member]
            share = 1 / n_members
            for point in range(size):
                mean = (totals[point] if n_members == 1 else sums[point]) * share
                is_nearer = (own[point] != cluster) & (mean < outer[point])
                outer[point] = mean if is_nearer else outer[point]
            member = first
            while member >= 0:
                inner[member] = sums[member] / (n_members - 1) if n_members > 1 else -1.0
                member = next_member[member]
        for point in range(size):
            gap = outer[point] - inner[point]
            larger = outer[point] if gap > 0 else inner[point]
            if inner[point] >= 0 and abs(gap) > 1e-13 * larger:
                values[run, point] = gap / larger
