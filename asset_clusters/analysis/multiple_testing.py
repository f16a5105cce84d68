"""How good the best of many trials looks when none has skill, by a bootstrap of their rows.

A trial's score is sum(x) / sqrt(sum(x^2)), which rises with its Sharpe ratio and is near standard
normal without skill. A resample multiplies whole rows, so it keeps the trials' correlation, tails
and gaps, and needs no N x N matrix.

The multipliers are random signs, which is exact for symmetric returns however few or fat-tailed.
Signs would erase real skewness, so where the trials show some, the centred rows are drawn with
replacement instead. Either way the best score, real or resampled, goes through Hall's (1992)
transformation, since skewness is felt most in the far tail where it lies.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from asset_clusters.core.arrays import Bools, Floats
from asset_clusters.runtime.blas import one_blas_thread
from asset_clusters.runtime.memory import require_memory
from asset_clusters.runtime.parallel import parallel_map

_Singles: TypeAlias = NDArray[np.float32]

_LEVEL = 0.05  # Of the test for skewness, and of the bar that defines the effective count.
_SKEWNESS_DRAWS = 100
_TIE = 1e-5  # Scores this close are equal but for single-precision round-off.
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

    series: _Singles
    squares: _Singles
    is_present: Bools
    is_skewed: bool
    block_length: int
    seed: int


def max_sharpe_test(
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
    best = int((returns.sum(axis=1) / np.linalg.norm(returns, axis=1)).argmax())
    observed = _unskewed_scores(returns[[best]], is_present[[best]].astype(np.float32))[0]

    is_skewed = _is_skewed(deviations, is_present, block_length, np.random.default_rng(seed))
    series = np.ascontiguousarray(deviations if is_skewed else returns, dtype=np.float32)
    size = min(_BATCH_DRAWS, max(1, _BATCH_CELLS // n_rows))
    batches = parallel_map(
        _draw_batch,
        _Rows(series, series**2, np.ascontiguousarray(is_present), is_skewed, block_length, seed),
        [range(n_resamples)[start : start + size] for start in range(0, n_resamples, size)],
        label="Resamples",
        n_jobs=n_jobs,
        progress=progress,
        is_light=n_resamples * returns.size < _THREADED_FROM,
    )
    n_as_good = sum(int(np.count_nonzero(bests >= observed - _TIE)) for _, bests in batches)
    count = _effective_count(np.concatenate([scores for scores, _ in batches]))
    return Luck(best, (1 + n_as_good) / (1 + n_resamples), count)


def _is_skewed(
    deviations: Floats, is_present: Bools, block_length: int, rng: np.random.Generator
) -> bool:
    """Whether the trials lean, each either way, more than they do with random signs on the rows."""
    counts = is_present.sum(axis=1, keepdims=True)
    scale = np.sqrt(counts) / np.linalg.norm(deviations, axis=1, keepdims=True)
    standard = (deviations * scale).astype(np.float32)
    # Unlike a cube, tanh lets no one row decide. Less its slope, it is blind to the centring.
    leans = np.tanh(standard)
    leans -= standard * (1 - np.square(leans).sum(axis=1, keepdims=True) / counts)
    leans /= np.linalg.norm(leans, axis=1, keepdims=True) + np.float32(1e-30)
    with one_blas_thread():
        by_chance = _signs(_SKEWNESS_DRAWS, leans.shape[1], block_length, rng) @ leans.T
    bar = np.quantile(np.square(by_chance).sum(axis=1), 1 - _LEVEL)
    return bool(np.square(leans.sum(axis=1)).sum() > bar)


def _draw_batch(rows: _Rows, draws: range) -> tuple[_Singles, Floats]:
    """Every trial's score in each of some resamples, and each resample's best, unskewed."""
    rng = np.random.default_rng([rows.seed, draws.stop])
    draw = _counts if rows.is_skewed else _signs
    multipliers = draw(len(draws), rows.series.shape[1], rows.block_length, rng)
    squares = multipliers @ rows.squares.T if rows.is_skewed else rows.squares.sum(axis=1)
    scores = multipliers @ rows.series.T
    scores /= np.sqrt(squares + np.float32(1e-30))
    best = scores.argmax(axis=1)
    return scores, _unskewed_scores(rows.series[best], multipliers * rows.is_present[best])


def _signs(n_draws: int, n_rows: int, block_length: int, rng: np.random.Generator) -> _Singles:
    """(n_draws, n_rows) of -1 or 1, the same throughout a block."""
    heads = rng.integers(2, size=(n_draws, math.ceil(n_rows / block_length)), dtype=np.bool_)
    if block_length > 1:
        heads = heads.repeat(block_length, axis=1)[:, :n_rows]
    return 2 * heads.astype(np.float32) - 1


def _counts(n_draws: int, n_rows: int, block_length: int, rng: np.random.Generator) -> _Singles:
    """(n_draws, n_rows) how often each row is drawn with replacement, in circular blocks."""
    drawn = rng.integers(n_rows, size=(n_draws, math.ceil(n_rows / block_length)))
    if block_length > 1:
        blocks = drawn[:, :, None] + np.arange(block_length)
        drawn = blocks.reshape(n_draws, -1)[:, :n_rows] % n_rows
    drawn += n_rows * np.arange(n_draws)[:, None]
    counts = np.bincount(drawn.ravel(), minlength=n_draws * n_rows)
    return counts.reshape(n_draws, n_rows).astype(np.float32)


def _unskewed_scores(series: Floats | _Singles, multipliers: _Singles) -> Floats:
    """The score of each row of `series`, under its row of signs or counts, freed of skewness."""
    counts, squares = np.abs(multipliers), series * series
    first, second, third = (
        np.einsum("it,it->i", factors, powers).astype(np.float64)
        for factors, powers in (
            (multipliers, series),
            (counts, squares),
            (multipliers, squares * series),
        )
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
    bar = np.quantile(maxima, 1 - _LEVEL, method="lower") - _TIE
    any_passes, one_passes = np.mean(maxima > bar), np.count_nonzero(scores > bar) / scores.size
    if any_passes == 1:  # So few rows that some trial always has the top score.
        return float(scores.shape[1])
    return float(np.clip(np.log1p(-any_passes) / np.log1p(-one_passes), 1, scores.shape[1]))
