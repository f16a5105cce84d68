"""The loop over pairs, for the measures that no matrix product gives."""

from collections.abc import Callable
from typing import TypeAlias

import attrs
import numpy as np

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.factory import WPROP
from asset_clusters.core.weights import ObsWeights, optional_weights
from asset_clusters.dependence.estimate import AbstractCovarianceEstimator
from asset_clusters.dependence.pairwise.sample import Sample
from asset_clusters.runtime.gram import PERFECT
from asset_clusters.runtime.progress import with_progress
from asset_clusters.runtime.threads import thread_count, thread_map

_TASK_NANOSECONDS = 4e6
_MAX_TASK_PAIRS = 2**15
_TASKS_PER_TICK = 64


@attrs.frozen(kw_only=True)
class AbstractPairwiseCovariance(AbstractCovarianceEstimator):
    """A measure taken on each pair's shared rows, weighted by `w` if given."""

    w: ObsWeights | None = attrs.field(default=None, converter=optional_weights, metadata=WPROP)


@attrs.frozen(kw_only=True, eq=False)
class Pairs:
    """Some pairs of assets, with the weight and the effective number of the rows each shares."""

    first: Ints
    second: Ints
    totals: Floats
    counts: Floats


PairMeasure: TypeAlias = Callable[[Pairs, Floats], None]
"""Writes one value for each pair into its second argument; NaN where none is defined."""


def measure_pairs(
    sample: Sample,
    measure: PairMeasure,
    *,
    label: str,
    nanoseconds_per_row: float,
    within_histories: Floats | None = None,
) -> Floats:
    """An (N, N) matrix with a unit diagonal, and NaN for the pairs that share too few rows.

    The rough cost of one pair on one row sizes the tasks. `within_histories` is a matrix that is
    right already for the pairs with the same gaps; the others are overwritten.
    """
    n_assets, history = sample.kept.n_assets, sample.histories.of_asset
    matrix = np.eye(n_assets) if within_histories is None else within_histories
    if within_histories is not None and len(sample.histories.masks) == 1:
        return matrix
    is_enough, totals = sample.overlaps()
    counts = sample.effective_counts(of_pairs=True)
    n_pairs = n_assets * (n_assets - 1) // 2
    size = int(_TASK_NANOSECONDS / (nanoseconds_per_row * sample.kept.n_observations))
    size = min(max(size, 1), _MAX_TASK_PAIRS)

    def run(start: int) -> None:
        first, second = _lower_triangle(start, min(start + size, n_pairs))
        cells = history[first] * len(totals) + history[second]
        if sample.kept.has_gaps:
            is_known = is_enough.take(cells)
            is_due = np.logical_or(within_histories is None, history[first] != history[second])
            unknown = first[~is_known], second[~is_known]
            matrix[unknown] = matrix.T[unknown] = np.nan
            first, second, cells = (part[is_known & is_due] for part in (first, second, cells))
        values = np.empty(first.size)
        pairs = Pairs(
            first=first, second=second, totals=totals.take(cells), counts=counts.take(cells)
        )
        measure(pairs, values)
        matrix[first, second] = matrix[second, first] = values

    starts, step = range(0, n_pairs, size), _TASKS_PER_TICK * thread_count()
    ticks = range(0, len(starts), step)
    for tick in with_progress(ticks, total=len(ticks), label=label):
        thread_map(run, starts[tick : tick + step])
    return matrix


def snap_to_perfect(matrix: Floats) -> Floats:
    """Make exactly 1 or -1, in place, the values that are so but for round-off."""
    matrix[matrix > PERFECT] = 1
    matrix[matrix < -PERFECT] = -1
    return matrix


def _lower_triangle(start: int, stop: int) -> tuple[Ints, Ints]:
    """The rows and columns of a run of cells below the diagonal, counted row by row."""
    cells = np.arange(start, stop)
    rows = ((1 + np.sqrt(1 + 8 * cells)) / 2).astype(np.int64)
    return rows, cells - rows * (rows - 1) // 2
