"""How good the best of many trials looks when none has skill, by a bootstrap of their rows.

A trial's score is sum(x) / sqrt(sum(x^2)), which rises with its Sharpe ratio and is near standard
normal without skill. Resampling whole rows of the centred returns keeps the trials' correlation,
tails and gaps, and needs no N x N matrix. Skewness distorts the far tail, where the best trial
lies, more than a bootstrap alone can follow. So the best score, real or resampled, first goes
through Hall's (1992) transformation.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from asset_clusters.core.arrays import Bools, Floats
from asset_clusters.core.limits import require_memory
from asset_clusters.core.parallel import parallel_map

_Singles: TypeAlias = NDArray[np.float32]

_LEVEL = 0.05  # The significance level at which the effective count is exact.
_BATCH_CELLS = 2**20
_BATCH_DRAWS = 250
_THREADED_FROM = 1e9  # Multiplications; for fewer, starting the workers costs more than they save.


class Luck(NamedTuple):
    """The position of the best trial, its p-value, and the effective number of trials."""

    best: int
    p_value: float
    effective_count: float


class _Rows(NamedTuple):
    """What is resampled. Each array is (n_trials, n_observations), with 0 in the gaps."""

    deviations: _Singles
    squares: _Singles
    is_present: Bools
    block_length: int
    seed: int


def weigh_luck(
    returns: Floats,
    deviations: Floats,
    is_present: Bools,
    *,
    n_resamples: int,
    block_length: int,
    seed: int,
    n_jobs: int | None,
    progress: bool | None,
) -> Luck:
    """Test the best trial. Arrays are (n_trials, n_observations), near unit scale, 0 in gaps."""
    n_trials, n_rows = returns.shape
    require_memory(9 * n_resamples * n_trials, f"Resampling {n_trials:,} trials")
    scores = returns.sum(axis=1) / np.sqrt(np.einsum("it,it->i", returns, returns))
    best = int(scores.argmax())
    observed = _unskewed_scores(returns[[best]], is_present[[best]])[0]

    singles = np.ascontiguousarray(deviations, dtype=np.float32)
    size = min(_BATCH_DRAWS, max(1, _BATCH_CELLS // n_rows))
    batches = parallel_map(
        _draw_batch,
        _Rows(singles, np.square(singles), np.ascontiguousarray(is_present), block_length, seed),
        [range(n_resamples)[start : start + size] for start in range(0, n_resamples, size)],
        label="Resamples",
        n_jobs=n_jobs if n_resamples * returns.size >= _THREADED_FROM else 1,
        progress=progress,
    )
    n_as_good = sum(int(np.count_nonzero(bests >= observed)) for _, bests in batches)
    count = _effective_count(np.concatenate([scores for scores, _ in batches]))
    return Luck(best, (1 + n_as_good) / (1 + n_resamples), count)


def _draw_batch(rows: _Rows, draws: range) -> tuple[_Singles, Floats]:
    """Every trial's score in each of some resamples, and each resample's best, unskewed."""
    rng = np.random.default_rng([rows.seed, draws.start])
    counts = _row_counts(len(draws), rows.deviations.shape[1], rows.block_length, rng)
    scores = counts @ rows.deviations.T
    scores /= np.sqrt(counts @ rows.squares.T + np.float32(1e-30))
    best = scores.argmax(axis=1)
    return scores, _unskewed_scores(rows.deviations[best], counts * rows.is_present[best])


def _row_counts(n_draws: int, n_rows: int, block_length: int, rng: np.random.Generator) -> _Singles:
    """(n_draws, n_rows) how often each row is drawn, in circular blocks."""
    drawn = rng.integers(n_rows, size=(n_draws, math.ceil(n_rows / block_length)))
    if block_length > 1:
        blocks = drawn[:, :, None] + np.arange(block_length)
        drawn = blocks.reshape(n_draws, -1)[:, :n_rows] % n_rows
    drawn += n_rows * np.arange(n_draws)[:, None]
    counts = np.bincount(drawn.ravel(), minlength=n_draws * n_rows)
    return counts.reshape(n_draws, n_rows).astype(np.float32)


def _unskewed_scores(series: Floats | _Singles, counts: _Singles | Bools) -> Floats:
    """The score of each row of `series`, whose cells count so many times, freed of its skewness."""
    weighted = counts * series
    first, second, third = np.array(
        [
            weighted.sum(axis=1),
            np.einsum("it,it->i", weighted, series),
            np.einsum("it,it->i", weighted, series * series),
        ],
        dtype=np.float64,
    )
    norm = np.sqrt(second + 1e-30)
    score = first / norm
    mean = score / np.maximum(counts.sum(axis=1), 1)
    spread = 1 - score * mean
    # The skewness over the root of the count. A resample that repeats one value has none.
    lean = (third / norm**3 - 3 * mean + 2 * score * mean**2) / np.maximum(spread, 1e-4) ** 1.5
    lean[spread < 1e-4] = 0
    bend = lean * score / 3
    unskewed: Floats = score * (1 + bend + bend**2 / 3) + lean / 6
    return unskewed


def _effective_count(scores: _Singles) -> float:
    """How many independent trials would pass, as often, the bar that luck passes at `_LEVEL`."""
    maxima = scores.max(axis=1)
    bar = np.quantile(maxima, 1 - _LEVEL, method="lower")
    any_passes, one_passes = np.mean(maxima > bar), np.count_nonzero(scores > bar) / scores.size
    if not any_passes:  # So few rows that the highest score is a common one: assume the worst.
        return float(scores.shape[1])
    return float(np.clip(np.log1p(-any_passes) / np.log1p(-one_passes), 1, scores.shape[1]))
