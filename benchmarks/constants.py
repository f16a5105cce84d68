"""What each constant of the default method is worth, and how a choice of them carries over."""

import argparse
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from sklearn.metrics import adjusted_rand_score

import asset_clusters as ac
from benchmarks.accuracy import FIRST_SEED, KINDS, METHODS, judge, planted_market
from benchmarks.flawed_markets import FLAWED, FURTHER, Market, draw, is_right
from benchmarks.pages import markdown_row, replace_section
from benchmarks.panels import NEWER, PANELS, Window, read_panel, windows

REMOVED = {
    "SIGNIFICANT": 0.0,
    "LEAST_MARGIN": 0.0,
    "MOST_MARGIN": 9.0,
    "_MOST_IMBALANCE": 0.0,
    "OVERLAPPING": 1.0,
    "_LEAST_SHARE": 0.0,
    "_SHARPNESS": 1000.0,
    "_LEVEL_RATIO": 1.0,
    "_SHARE_CLASS": 1 - 1e-9,
    "_LEAST_PAYOFF": 1.0,
    "_CLEAR_OF_NOISE": 1.0,
    "_LEAST_VARIANCE": 0.0,
    "_MOST_TIE": 1.0,
    "_APART": 0.0,
    "_FARTHEST": 1000.0,
    "LEAST_AUTOCORRELATION": 0.0,
    "_ACROSS": 0.0,
    "_MEMORY": 1e9,
    "_LEAST_CLOSED": 0.0,
    "_LEAST_OVERLAP": 0.0,
    "_SHRINKAGE": 0.0,
    "OUTLIER": 1000.0,
    "CALM_ASSETS": 1e-9,
}
"""Each constant's name, and the value at which it does nothing."""

_CHOSEN_ON_PANELS = (
    "_LEAST_SHARE",
    "_SHARPNESS",
    "_CLEAR_OF_NOISE",
    "OVERLAPPING",
    "_LEAST_CLOSED",
)
_FOLDERS = (
    "grouping",
    "preparation",
    "dependence.market",
    "dependence.distances",
    "dependence.measures.robust",
)
_FIT = METHODS["`find_clusters`"]


class Outcome(NamedTuple):
    """The share of planted markets that are right; each panel's index; the share that moves."""

    right: float
    indices: ac.Floats
    moved: float


def _holders(name: str) -> list[object]:
    prefixes = tuple(f"asset_clusters.{folder}" for folder in _FOLDERS)
    return [m for key, m in sys.modules.items() if key.startswith(prefixes) and hasattr(m, name)]


@contextmanager
def _changed(name: str, value: float) -> Iterator[None]:
    with ExitStack() as stack:
        for module in _holders(name):
            stack.enter_context(patch.object(module, name, value))
        yield


def _measure(markets: list[Market], panels: list[list[Window]]) -> Outcome:
    right = np.mean([is_right(_FIT(returns), labels) for returns, labels in markets] or [np.nan])
    scores = np.array([[judge(_FIT, window) for window in panel] for panel in panels]).mean(axis=1)
    return Outcome(float(right), scores[:, 0], float(scores[:, 1].mean()))


def constants_table(markets: list[Market], panels: list[list[Window]]) -> Iterator[str]:
    def cell(outcome: Outcome) -> str:
        return f"{outcome.right:.1%}, {outcome.indices.mean():.3f}, {outcome.moved:.0%}"

    yield markdown_row(["Constant", "Value", "Removed", "Halved"])
    yield markdown_row(["---"] * 4)
    yield markdown_row(["None changed", "", *[cell(_measure(markets, panels))] * 2])
    for name, idle in REMOVED.items():
        value, cells = getattr(_holders(name)[0], name), []
        # A constant that does nothing at 1 is brought halfway there.
        halved = (value + 1) / 2 if abs(idle - 1) < 1e-6 and value > 0.5 else value / 2
        for trial in (idle, halved):
            with _changed(name, trial):
                cells.append(cell(_measure(markets, panels)))
        yield markdown_row([f"`{name.lstrip('_')}`", f"{value:g}", *cells])


def held_out_table(panels: list[list[Window]]) -> Iterator[str]:
    """Set each constant to suit nine panels best, and score the tenth."""
    spectral = np.array(
        [
            np.mean([adjusted_rand_score(w.groups, METHODS["Spectral"](w.returns)) for w in panel])
            for panel in panels
        ]
    )
    shipped, trials = _measure([], panels).indices, {}
    for name in _CHOSEN_ON_PANELS:
        value = getattr(_holders(name)[0], name)
        trials[name] = {value: shipped}
        for trial in (value / 1.5, value * 1.5):
            with _changed(name, trial):
                trials[name][trial] = _measure([], panels).indices
    yield markdown_row(["Panel", "As shipped", "Constants from the other nine", "Spectral"])
    yield markdown_row(["---"] * 4)
    rows = []
    for place, title in enumerate(PANELS):
        with ExitStack() as stack:
            for name, indices in trials.items():
                merits = {v: np.delete(x / spectral, place).mean() for v, x in indices.items()}
                stack.enter_context(_changed(name, max(merits, key=merits.__getitem__)))
            rows.append([shipped[place], *_measure([], [panels[place]]).indices, spectral[place]])
        yield markdown_row([title, *(f"{index:.3f}" for index in rows[-1])])
    for title, part in (("six", rows[: len(NEWER)]), ("four", rows[len(NEWER) :])):
        means = (f"**{index:.3f}**" for index in np.mean(part, axis=0))
        yield markdown_row([f"**Mean of the {title}**", *means])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.constants", description=__doc__)
    parser.add_argument("table", choices=["constants", "held_out"])
    parser.add_argument("--panels", type=Path, required=True, help="the real panels' folder")
    parser.add_argument("--write", action="store_true", help="update the docs")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    count = 12 if options.table == "constants" else 36
    panels = [
        list(windows(read_panel(options.panels, *files), count, FIRST_SEED))
        for files in PANELS.values()
    ]
    if options.table == "constants":
        seeds = range(FIRST_SEED, FIRST_SEED + 8)
        markets = [draw(kind, seed) for kind in FLAWED | FURTHER for seed in seeds]
        plain = (planted_market(k, n, seed) for k in KINDS for n in (20, 100) for seed in seeds)
        markets += [Market(market.returns, market.labels) for market in plain]
        page, table = "method.md", constants_table(markets, panels)
    else:
        page, table = "accuracy.md", held_out_table(panels)
    _FIT(panels[0][0].returns)  # This imports the modules that hold the constants.
    lines = []
    for line in table:
        print(line, flush=True)
        lines.append(line)
    if options.write:
        replace_section(page, options.table, lines)


if __name__ == "__main__":
    main()
