"""How often a change of unit alters what `track` finds, beside the effect of a few gaps.

Run `python -m benchmarks.units FOLDER`, where FOLDER holds the panel of Japanese stocks.
"""

import argparse
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

import asset_clusters as ac
from asset_clusters.analysis.tracking.rules import is_same_partition
from benchmarks.pages import markdown_row, replace_section

ROWS, ASSETS, END = 420, 60, 315

# The number of assets, their factor, and the fewest and most rows before the window's end.
FAULTS = {
    "All assets fall, 1 to 8 rows before": (60, 0.01, 1, 8),
    "30 assets fall, 3 to 8 rows before": (30, 0.01, 3, 8),
    "30 assets rise, 3 to 8 rows before": (30, 100, 3, 8),
    "30 assets fall, 1 or 2 rows before": (30, 0.01, 1, 2),
    "30 assets rise, 1 or 2 rows before": (30, 100, 1, 2),
    "3 assets fall, 1 to 8 rows before": (3, 0.01, 1, 8),
    "One asset falls, 1 to 30 rows before": (1, 0.01, 1, 30),
    "One asset rises, 1 to 8 rows before": (1, 100, 1, 8),
    "No change of unit, but one gap": (1, np.nan, 1, 1),
    "No change of unit, but 4 rows of gaps": (60, np.nan, 4, 4),
}


def is_altered(returns: ac.Floats, seed: int) -> Iterator[bool]:
    """For each fault, whether any window's clusters differ from those of the clean returns."""
    rng, clean = np.random.default_rng(seed), ac.analysis.track(returns, n_jobs=1).labels
    for n_assets, factor, fewest, most in FAULTS.values():
        faulty, start = returns.copy(), END - rng.integers(fewest, most + 1)
        faulty[start : END if np.isnan(factor) else ROWS, :n_assets] *= factor
        labels = ac.analysis.track(faulty, n_jobs=1).labels
        yield not all(map(is_same_partition, clean, labels, strict=True))


def table(folder: Path, seeds: Sequence[int]) -> Iterator[list[str]]:
    whole = ac.io.read_returns(folder / "japan_returns.csv.gz").values
    counts = np.zeros((len(FAULTS), 2), np.int64)
    for seed in seeds:
        rng = np.random.default_rng(seed)
        rows = whole[rng.integers(len(whole) - ROWS) :][:ROWS]
        real = rng.permutation(rows[:, ~np.isnan(rows).any(axis=0)], axis=1)[:, :ASSETS]
        planted = ac.simulate_market((10,) * 6, ROWS, seed=seed).returns
        counts += np.transpose([[*is_altered(returns, seed)] for returns in (planted, real)])
    yield ["Fault", "Planted groups", "Japanese stocks"]
    yield ["---"] * 3
    for name, row in zip(FAULTS, counts, strict=True):
        yield [name, *(f"{count} of {len(seeds)}" for count in row)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder that holds the panels")
    parser.add_argument("--seed", type=int, default=3000, help="the first seed")
    parser.add_argument("--write", action="store_true", help="fill in docs/daily.md")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    lines = [*map(markdown_row, table(options.folder, range(options.seed, options.seed + 40)))]
    print("\n".join(lines))
    if options.write:
        replace_section("daily.md", "units", lines)


if __name__ == "__main__":
    main()
