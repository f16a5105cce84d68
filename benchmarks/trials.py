"""How often `effective_trials` finds skill: `python -m benchmarks.trials [--write]`.

The p-value and the deflated Sharpe ratio do not depend on the clusters, so both are measured
without them.
"""

import argparse
import re
from collections.abc import Callable
from dataclasses import dataclass

import joblib
import numpy as np
from scipy.signal import lfilter

import asset_clusters as ac
from asset_clusters.analysis.trials.multiple_testing import max_sharpe_test
from asset_clusters.analysis.trials.sharpe import (
    INDEPENDENT,
    StandardisedTrials,
    expected_max_sharpe,
    probabilistic_sharpe_ratio,
)
from benchmarks.pages import markdown_row, replace_section

_LEVEL = 0.05
_VERDICTS = ("`p_value <= 0.05`", "`deflated_sharpe_ratio >= 0.95`", "The paper's formula")
_Shocks = Callable[[np.random.Generator, tuple[int, int]], ac.Floats]


def _normal(rng: np.random.Generator, shape: tuple[int, int]) -> ac.Floats:
    return rng.standard_normal(shape)


def _fat(rng: np.random.Generator, shape: tuple[int, int]) -> ac.Floats:
    return rng.standard_t(3, shape) / 3**0.5


def _left(rng: np.random.Generator, shape: tuple[int, int]) -> ac.Floats:
    return 1 - rng.standard_exponential(shape)


def _right(rng: np.random.Generator, shape: tuple[int, int]) -> ac.Floats:
    return -_left(rng, shape)


def _either(rng: np.random.Generator, shape: tuple[int, int]) -> ac.Floats:
    return _left(rng, shape) * rng.choice([-1, 1], shape[1])


def _crashes(rng: np.random.Generator, shape: tuple[int, int]) -> ac.Floats:
    return rng.standard_normal(shape) - 6 * ((rng.random(shape) < 0.02) - 0.02)


def _seldom(rng: np.random.Generator, shape: tuple[int, int]) -> ac.Floats:
    return rng.standard_normal(shape) * (rng.random(shape) < 0.1)


def _spells(rng: np.random.Generator, shape: tuple[int, int]) -> ac.Floats:
    volatility = np.repeat(rng.lognormal(0, 0.5, shape[0]), 20)[: shape[0], None]
    return rng.standard_normal(shape) * volatility


def _autoregressive(*slopes: float, shocks: _Shocks = _normal) -> _Shocks:
    """First-order autoregressions, which take the `slopes` in turn."""

    def draw(rng: np.random.Generator, shape: tuple[int, int]) -> ac.Floats:
        values = shocks(rng, (shape[0] + 50, shape[1]))
        for first, slope in enumerate(slopes[: shape[1]]):
            columns = values[:, first :: len(slopes)]
            if slope:
                columns[:] = lfilter([(1 - slope**2) ** 0.5], [1, -slope], columns, axis=0)
        return values[50:]

    return draw


def _smoothed(*weights: float, shocks: _Shocks = _normal) -> _Shocks:
    """Moving averages with unit variance. Equal `weights` give overlapping returns."""

    def draw(rng: np.random.Generator, shape: tuple[int, int]) -> ac.Floats:
        values = shocks(rng, (shape[0] + len(weights) - 1, shape[1]))
        windows = np.lib.stride_tricks.sliding_window_view(values, len(weights), axis=0)
        return np.einsum("tik,k->ti", windows, weights / np.linalg.norm(weights))

    return draw


def _drifting(slope: float, share: float) -> _Shocks:
    """Noise around a mean that wanders, and has that `share` of the variance."""

    def draw(rng: np.random.Generator, shape: tuple[int, int]) -> ac.Floats:
        drift = _autoregressive(slope)(rng, shape)
        return (1 - share) ** 0.5 * _normal(rng, shape) + share**0.5 * drift

    return draw


def _half(shocks: _Shocks) -> _Shocks:
    """Every other trial has these shocks, and the rest are independent."""
    return lambda rng, shape: np.where(
        np.arange(shape[1]) % 2, shocks(rng, shape), _normal(rng, shape)
    )


_WEEK, _MONTH = _smoothed(*[1] * 5), _smoothed(*[1] * 21)


@dataclass(frozen=True)
class Case:
    """Trials in `n_families`, correlated within each. The first has the Sharpe ratio `skill`."""

    name: str
    n_trials: int = 100
    n_rows: int = 250
    shocks: _Shocks = _normal
    n_families: int = 1
    correlation: float = 0.0
    gaps: float = 0.0
    shortest: float = 1.0
    skill: float = 0.0

    def draw(self, rng: np.random.Generator) -> ac.Floats:
        shape = (self.n_rows, self.n_trials)
        families = self.shocks(rng, (self.n_rows, self.n_families))
        returns = (1 - self.correlation) ** 0.5 * self.shocks(rng, shape)
        returns += self.correlation**0.5 * families[:, np.arange(self.n_trials) % self.n_families]
        returns[:, 0] += self.skill
        starts = rng.uniform(0, 1 - self.shortest, self.n_trials) * self.n_rows
        returns[(np.arange(self.n_rows)[:, None] < starts) | (rng.random(shape) < self.gaps)] = (
            np.nan
        )
        return 0.01 * returns


CASES = (
    Case("Independent", 200),
    Case("5 families, correlation 0.8", n_families=5, correlation=0.8),
    Case("One family, correlation 0.5", correlation=0.5),
    Case("One family, correlation 0.9", correlation=0.9),
    Case("Nearly identical", correlation=0.999),
    Case("Fat tails (t, 3 degrees)", shocks=_fat),
    Case("Fat tails, 5 families", shocks=_fat, n_families=5, correlation=0.8),
    Case("Fat tails, nearly identical", shocks=_fat, correlation=0.999),
    Case("Volatile spells", shocks=_spells),
    Case("Skewness -2", shocks=_left),
    Case("Skewness +2", shocks=_right),
    Case("Skewness -2 or +2", shocks=_either),
    Case("Skewness -2, 5 families", shocks=_left, n_families=5, correlation=0.8),
    Case("Rare crashes", shocks=_crashes),
    Case("In the market 10% of the time", shocks=_seldom),
    Case("Short", 20, 24),
    Case("Short, fat tails", 20, 36, _fat),
    Case("Short, skewness -2", 20, 36, _left),
    Case("More trials than rows", 300, 60),
    Case("More trials than rows, fat tails", 300, 60, _fat),
    Case("20% gaps", gaps=0.2),
    Case("Lengths from 20% to 100%", n_families=5, correlation=0.5, shortest=0.2),
    Case("One trial", 1),
    Case("One trial, fat tails", 1, shocks=_fat),
    Case("One trial, skewness -2", 1, shocks=_left),
    Case("Two trials", 2),
    Case("Two trials, short, fat tails", 2, 36, _fat),
    Case("Autocorrelation 0.1", shocks=_autoregressive(0.1)),
    Case("Autocorrelation 0.2", shocks=_autoregressive(0.2)),
    Case("Autocorrelation 0.3", shocks=_autoregressive(0.3)),
    Case("Autocorrelation 0.7", shocks=_autoregressive(0.7)),
    Case("Autocorrelation -0.3", shocks=_autoregressive(-0.3)),
    Case("Autocorrelation from -0.3 to 0.5", shocks=_autoregressive(-0.3, -0.1, 0.1, 0.3, 0.5)),
    Case("Autocorrelation 0.6 in one trial", shocks=_autoregressive(0.6, *[0] * 99)),
    Case("Autocorrelation 0.3, 5 families", 100, 250, _autoregressive(0.3), 5, 0.8),
    Case("Autocorrelation 0.3, fat tails", shocks=_autoregressive(0.3, shocks=_fat)),
    Case("Autocorrelation 0.3, skewness -2", shocks=_autoregressive(0.3, shocks=_left)),
    Case("Autocorrelation 0.3, unequal lengths", shocks=_autoregressive(0.3), shortest=0.2),
    Case("Autocorrelation 0.3, short", 20, 60, _autoregressive(0.3)),
    Case("Autocorrelation 0.2, one trial", 1, shocks=_autoregressive(0.2)),
    Case("Smoothed over 3 rows", shocks=_smoothed(0.5, 0.3, 0.2)),
    Case("Overlapping, 5 days", shocks=_WEEK),
    Case("Overlapping, 5 days, 5 families", 100, 250, _WEEK, 5, 0.8),
    Case("Overlapping, 21 days", shocks=_MONTH),
    Case("Overlapping, 21 days, 5 families", 100, 250, _MONTH, 5, 0.8),
    Case("Overlapping, 21 days, long", 50, 1000, _MONTH),
    Case("Overlapping, 21 days, one trial", 1, shocks=_MONTH),
    Case("Overlapping, 21 days, nearly identical", shocks=_MONTH, correlation=0.999),
    Case("Overlapping, 5 days, correlation 0.9", shocks=_WEEK, correlation=0.9),
    Case("An echo of 0.3 after 5 rows", shocks=_smoothed(1, 0, 0, 0, 0, 1 / 3)),
    Case("An echo of 0.2 after 12 rows", 50, 240, _smoothed(1, *[0] * 11, 0.2)),
    Case("A drifting mean, 5% of the variance", shocks=_drifting(0.9, 0.05)),
    Case("A drifting mean, 5 families", 100, 250, _drifting(0.9, 0.05), 5, 0.8),
    Case("A drifting mean, one trial", 1, 500, _drifting(0.9, 0.05)),
    Case("A slower drift, 2% of the variance", 100, 1000, _drifting(0.97, 0.02), 5, 0.8),
    Case("A yearly echo, one trial", 1, 240, _smoothed(1, *[0] * 11, 0.6)),
    Case("Half revert after 10 rows", 50, 500, _half(_smoothed(1, *[0] * 9, -0.6))),
    Case("Skill: 0.15, alone", 1, skill=0.15),
    Case("Skill: 0.2, 5 families", n_families=5, correlation=0.8, skill=0.2),
    Case("Skill: one has Sharpe ratio 0.15", 100, 1000, skill=0.15),
    Case("Skill: 0.2, autocorrelation 0.3", 100, 1000, _autoregressive(0.3), skill=0.2),
    Case("Skill: 0.2, a drifting mean", 100, 1000, _drifting(0.9, 0.05), skill=0.2),
)


def _verdict(table: ac.Floats, n_resamples: int, seed: int) -> list[float]:
    """The effective count, and whether each of `_VERDICTS` finds skill."""
    trials = StandardisedTrials.of(table)
    test = max_sharpe_test(trials, n_resamples=n_resamples, seed=seed)
    threshold = expected_max_sharpe(trials.sharpe_ratios, test.effective_count)
    ours = probabilistic_sharpe_ratio(table[:, test.best], trials.shares, threshold, test.memory)
    highest = table[:, trials.sharpe_ratios.argmax()]
    papers = probabilistic_sharpe_ratio(highest, trials.shares, threshold, INDEPENDENT)
    return [test.effective_count, test.p_value <= _LEVEL, ours >= 1 - _LEVEL, papers >= 1 - _LEVEL]


def _verdicts(case: Case, repetitions: range, n_resamples: int, seed: int) -> list[list[float]]:
    return [
        _verdict(case.draw(np.random.default_rng([seed, repetition])), n_resamples, repetition)
        for repetition in repetitions
    ]


def _row(case: Case, n_repetitions: int, n_resamples: int, seed: int) -> str:
    parts = joblib.Parallel(n_jobs=-1)(
        joblib.delayed(_verdicts)(case, range(start, n_repetitions, 8), n_resamples, seed)
        for start in range(min(8, n_repetitions))
    )
    count, *rates = np.concatenate(parts).mean(axis=0)
    return markdown_row(
        [case.name, f"{case.n_trials}", f"{case.n_rows:,}", f"{count:.1f}"]
        + [f"{rate:.1%}" for rate in rates]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repetitions", type=int, default=1000)
    parser.add_argument("--resamples", type=int, default=199)
    parser.add_argument("--seed", type=int, default=4, help="seeds 1 to 3 chose the constants")
    scope = parser.add_mutually_exclusive_group()
    scope.add_argument("--only", default="", help="a regular expression for the cases to run")
    scope.add_argument("--write", action="store_true", help="put the table in docs/trials.md")
    options = parser.parse_args()
    error = (_LEVEL * (1 - _LEVEL) / options.repetitions) ** 0.5
    lines = [
        f"Each row is {options.repetitions:,} simulations with `n_resamples={options.resamples}`; "
        f"a rate of 5% has a standard error of {error:.1%}.",
        "",
        markdown_row(["Trials", "N", "Rows", "Mean effective count", *_VERDICTS]),
        markdown_row(["---", *["---:"] * 6]),
    ]
    print(*lines, sep="\n")
    for case in CASES:
        if re.search(options.only, case.name):
            lines.append(_row(case, options.repetitions, options.resamples, options.seed))
            print(lines[-1], flush=True)
    if options.write:
        replace_section("trials.md", "calibration", lines)


if __name__ == "__main__":
    main()
