"""How good the best of many trials looks when none has skill, by a bootstrap of their rows.

A trial's score is sum(x) / sqrt(sum(x^2)), which rises with its Sharpe ratio and is near standard
normal without skill. A resample multiplies whole rows, so it keeps the trials' correlation, tails
and gaps, and needs no N x N matrix.

The multipliers are random signs, which is exact for symmetric returns however few or fat-tailed.
Signs would erase real skewness, so where the trials show some, the centred rows are drawn with
replacement instead. Either way the best score, real or resampled, goes through Hall's (1992)
transformation, since skewness is felt most in the far tail where it lies.

Both resamples take the rows to be independent. Where they are not, each trial gets a t-test that
allows for its autocorrelation, and its score is the one that would be as significant on
independent rows. The rows are then whitened before they are resampled. Dependence between distant
rows is allowed for last, by `SlowSwings`.
"""

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from asset_clusters.analysis.trials.autocorrelation import cosine_errors, whiten
from asset_clusters.analysis.trials.row_checks import (
    TINY,
    is_any_autocorrelated,
    is_any_skewed,
    random_signs,
)
from asset_clusters.analysis.trials.sharpe import (
    INDEPENDENT,
    Memory,
    StandardisedTrials,
    trial_blocks,
)
from asset_clusters.analysis.trials.slow_swings import SlowSwings
from asset_clusters.core.arrays import Bools, Floats, Ints, Singles
from asset_clusters.runtime.jit import kernel
from asset_clusters.runtime.parallel import parallel_map

_LEVEL = 0.05  # Of the critical value behind the effective count.
_FEW_DEGREES = 30  # With more, a t statistic is so near to normal that the count is the same.
_TIE = 1e-5  # Scores this close are equal but for single-precision round-off.
_BATCH_CELLS = 2**20
_BATCH_DRAWS = 250
_BLOCK_TRIALS = 1024  # With a batch of draws, their scores fit in the processor's cache.
_THREADED_FROM = 2e9  # Multiplications; for fewer, starting the workers costs more than they save.


class MaxSharpeTest(NamedTuple):
    """The most significant trial's position, memory and p-value, and the effective trial count."""

    best: int
    memory: Memory
    p_value: float
    effective_count: float


class _Rows(NamedTuple):
    """What is resampled: (n_trials, n_observations) with 0 in the gaps, each of norm 1.

    If `degrees` is not 0, scores become t statistics, whose variance comes from so many more draws.
    """

    series: Singles
    is_present: Bools
    is_skewed: bool
    seed: int
    degrees: int = 0


class _Best(NamedTuple):
    """The most significant trial: its t statistic, and what turns that into a score."""

    position: int
    statistic: float
    n_rows: float
    skewness: Floats
    memory: Memory

    def scores(self, factors: Floats) -> Floats:
        """The scores on independent rows that are as significant as `factors` times its t."""
        from scipy.special import stdtr, stdtrit

        statistics = self.statistic * factors
        if self.memory != INDEPENDENT:
            p_values = stdtr(self.memory.degrees, -statistics).clip(1e-100, 1 - 1e-15)
            statistics = -stdtrit(self.n_rows - 1, p_values)
        scores = statistics * np.sqrt(self.n_rows / (self.n_rows - 1 + statistics**2))
        return _hall_transform(scores, self.skewness)


def max_sharpe_test(
    trials: StandardisedTrials,
    *,
    n_resamples: int,
    block_length: int = 1,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> MaxSharpeTest:
    """Test whether the best trial has skill. To save a copy, `trials.deviations` is overwritten."""
    rows, best, swings, degrees = _prepare(trials, block_length, seed)
    size = min(_BATCH_DRAWS, max(1, _BATCH_CELLS // rows.series.shape[1]))
    batches = [range(n_resamples)[start : start + size] for start in range(0, n_resamples, size)]
    run = functools.partial(parallel_map, label="Resamples", n_jobs=n_jobs, progress=progress)

    def resample(rows: _Rows) -> tuple[Floats, float]:
        """The best score of each resample, corrected for skewness, and the effective count."""
        work = n_resamples * rows.series.size
        bests = run(_best_scores, rows, batches, is_light=work < _THREADED_FROM)
        records = np.concatenate(bests, axis=1)
        maxima, corrected = records[0], _hall_transform(*_score_and_skewness(records[1:]))
        # Only the few resamples whose best trial passes are drawn again, to count all that pass.
        critical = float(np.quantile(maxima, 1 - _LEVEL, method="lower")) - _TIE
        passes = maxima > critical
        tasks = [(batch, passes[batch], critical) for batch in batches if passes[batch].any()]
        n_passing = run(_count_passing, rows, tasks, is_light=_LEVEL * work < _THREADED_FROM)
        return corrected, _effective_count(passes, sum(n_passing), len(rows.series))

    scores, count = resample(rows)
    observed = best.scores(swings.factors(count, _LEVEL, n_resamples, np.random.default_rng(seed)))
    p_value = (1 + int(np.count_nonzero(scores >= observed - _TIE))) / (1 + n_resamples)
    if degrees < _FEW_DEGREES:
        # Each trial's estimate of its variance is then a further chance to be lucky, so correlated
        # trials count for more. Sidak's formula extends the p-value to that larger count.
        larger = resample(rows._replace(degrees=round(degrees), is_skewed=False))[1]
        if larger > count:
            p_value = 1 - (1 - p_value) ** (larger / count)
    return MaxSharpeTest(best.position, best.memory, p_value, count)


def _prepare(
    trials: StandardisedTrials, block_length: int, seed: int
) -> tuple[_Rows, _Best, SlowSwings, float]:
    """The rows to resample, the best trial, the trials' slow swings, and the usual degrees."""
    series, rng = trials.deviations, np.random.default_rng(seed)
    is_autocorrelated = block_length > 1 or is_any_autocorrelated(trials, rng)
    if is_autocorrelated:
        widening, degrees = cosine_errors(trials, block_length)
        best, usual = _most_significant(trials, widening, degrees), float(np.median(degrees))
        swings = SlowSwings.of(trials, best.position, widening, degrees)
        whiten(trials)
        own = series[[best.position]], trials.is_present[[best.position]]
        best = best._replace(skewness=_own_score_and_skewness(*own)[1])
    else:
        best, usual = _highest_score(trials), math.inf
        swings = SlowSwings.of(trials, best.position, np.ones(len(series)), trials.counts - 1)
    is_skewed = is_any_skewed(trials, rng)
    if not (is_skewed or is_autocorrelated):
        # Random signs are exact only on the returns themselves, with their means.
        for block in trial_blocks(*series.shape):
            series[block] = _returns(trials, block)
    series /= np.sqrt(np.einsum("it,it->i", series, series) + TINY)[:, None]
    return _Rows(series, trials.is_present, is_skewed, seed), best, swings, usual


def _returns(trials: StandardisedTrials, block: slice) -> Singles:
    means = np.outer(trials.means[block].astype(np.float32), trials.shares.astype(np.float32))
    returns: Singles = trials.deviations[block] + means * trials.is_present[block]
    return returns


def _highest_score(trials: StandardisedTrials) -> _Best:
    """The best trial on independent rows."""
    blocks = (_returns(trials, block) for block in trial_blocks(*trials.deviations.shape))
    squares = np.concatenate([np.einsum("it,it->i", x, x, dtype=np.float64) for x in blocks])
    best = int((trials.sums / np.sqrt(squares)).argmax())
    returns = _returns(trials, slice(best, best + 1))
    (score,), skewness = _own_score_and_skewness(returns, trials.is_present[[best]])
    n_rows = int(trials.is_present[best].sum())
    statistic = score * math.sqrt((n_rows - 1) / max(n_rows - score**2, 1e-6))
    return _Best(best, statistic, n_rows, skewness, INDEPENDENT)


def _most_significant(trials: StandardisedTrials, widening: Floats, degrees: Floats) -> _Best:
    """The trial with the least p-value, given each one's memory. Its skewness is left at 0."""
    from scipy.special import stdtr

    statistics = trials.sums * np.sqrt(1 - 1 / trials.counts) / widening
    best = int(np.lexsort((-statistics, stdtr(degrees, -statistics).clip(1e-100)))[0])
    memory = Memory(widening[best], degrees[best])
    return _Best(best, statistics[best], trials.counts[best], np.zeros(1), memory)


def _best_scores(rows: _Rows, draws: range) -> Floats:
    """(5, n_draws) the best score of each resample, above the power sums of its trial."""
    multipliers = _multipliers(rows, draws)
    maxima, best = np.full(len(draws), -np.inf), np.zeros(len(draws), dtype=np.int64)
    for start, scores in _block_scores(rows, multipliers):
        positions = scores.argmax(axis=1)
        highest = scores[np.arange(len(draws)), positions]
        best = np.where(highest > maxima, start + positions, best)
        maxima = np.maximum(maxima, highest)
    return np.vstack([maxima, _power_sums(rows.series, rows.is_present, best, multipliers)])


def _count_passing(rows: _Rows, task: tuple[range, Bools, float]) -> int:
    """How many scores are above a critical value, in the chosen resamples of a batch."""
    draws, is_chosen, critical = task
    multipliers = _multipliers(rows, draws)
    # A t statistic needs the draws that follow it, so none can then be skipped. The draws that
    # were not chosen add nothing to the count.
    blocks = _block_scores(rows, multipliers if rows.degrees else multipliers[is_chosen])
    return sum(int(np.count_nonzero(scores > critical)) for _, scores in blocks)


def _block_scores(rows: _Rows, multipliers: Singles) -> Iterator[tuple[int, Singles]]:
    """For each block of trials, its first position and its (n_draws, n_block) scores."""
    size = min(_BLOCK_TRIALS, max(1, _BATCH_CELLS // rows.series.shape[1]))
    for start in range(0, len(rows.series), size):
        series = rows.series[start : start + size]
        scores = multipliers @ series.T
        if rows.is_skewed:
            scores /= np.sqrt(multipliers @ np.square(series).T + TINY)
        if rows.degrees:
            # Each draw takes its variance from the draws that follow it.
            running = np.cumsum(np.square(scores), axis=0, dtype=np.float64)
            squares = (running[rows.degrees :] - running[: -rows.degrees]).astype(np.float32)
            scores = scores[: -rows.degrees] / np.sqrt(squares / rows.degrees + TINY)
        yield start, scores


def _multipliers(rows: _Rows, draws: range) -> Singles:
    draw = _counts if rows.is_skewed else random_signs
    rng = np.random.default_rng([rows.seed, draws.stop])
    return draw(len(draws) + rows.degrees, rows.series.shape[1], rng)


def _counts(n_draws: int, n_rows: int, rng: np.random.Generator) -> Singles:
    """(n_draws, n_rows) how often each row is drawn with replacement."""
    drawn = rng.integers(n_rows, size=(n_draws, n_rows))
    drawn += n_rows * np.arange(n_draws)[:, None]
    counts = np.bincount(drawn.ravel(), minlength=n_draws * n_rows)
    return counts.reshape(n_draws, n_rows).astype(np.float32)


def _own_score_and_skewness(series: Singles, is_present: Bools) -> tuple[Floats, Floats]:
    """The score and skewness of one trial's (1, T) rows, without resampling."""
    once = np.ones(series.shape, np.float32)
    return _score_and_skewness(_power_sums(series, is_present, np.zeros(1, np.int64), once))


@kernel("reassoc")
def _power_sums(series: Singles, is_present: Bools, chosen: Ints, multipliers: Singles) -> Floats:
    """(4, n_draws) sums of the powers 0 to 3 of each draw's chosen trial, in signs or counts."""
    sums = np.empty((4, chosen.size))
    for draw in range(chosen.size):
        values, present, factors = series[chosen[draw]], is_present[chosen[draw]], multipliers[draw]
        count = first = second = third = np.float32(0)
        for row in range(values.size):
            value, factor = values[row], factors[row]
            count += abs(factor) * np.float32(present[row])
            first += factor * value
            second += abs(factor) * value * value
            third += factor * value * value * value
        sums[0, draw], sums[1, draw], sums[2, draw], sums[3, draw] = count, first, second, third
    return sums


def _score_and_skewness(power_sums: Floats) -> tuple[Floats, Floats]:
    """The score of each draw, and the skewness of its mean."""
    count, first, second, third = power_sums
    norm = np.sqrt(second + 1e-30)
    score = first / norm
    mean = score / np.maximum(count, 1)
    variance = 1 - score * mean
    third_moment = third / norm**3 - 3 * mean + 2 * score * mean**2
    # A resample that repeats one value has no variance, and no skewness.
    return score, np.where(variance < 1e-4, 0, third_moment / np.maximum(variance, 1e-4) ** 1.5)


def _hall_transform(score: Floats, skewness: Floats) -> Floats:
    """Hall's monotone cubic, which removes the first-order effect of skewness from a score."""
    shift = skewness * score / 3
    return score * (1 + shift + shift**2 / 3) + skewness / 6


def _effective_count(passes: Bools, n_passing: int, n_trials: int) -> float:
    """How many independent trials would have one pass as often as the resamples do.

    `passes` marks the resamples in which any trial passed, and `n_passing` counts every pass.
    """
    if passes.all():  # There are so few rows that some trial always has the top score.
        return float(n_trials)
    one_passes = max(n_passing, int(passes.sum())) / (passes.size * n_trials)
    return float(np.clip(np.log1p(-passes.mean()) / np.log1p(-one_passes), 1, n_trials))
