"""How still `track` holds, how good its clusters are, and how soon it finds a planted change.

Run `python -m benchmarks.tracking FOLDER`, where FOLDER holds the two S&P 500 panels.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

import asset_clusters as ac
from asset_clusters.analysis import track
from asset_clusters.analysis.tracking.result import INERTIA
from benchmarks.pages import markdown_row, replace_section
from benchmarks.peers import skfolio_labels

WINDOW, STEP, AHEAD, ROWS = 252, 21, 63, 1260

PANELS = {
    "S&P 500, 2015 to 2020": "sp500_2015_prices.csv.gz",
    "S&P 500, 2003 to 2007": "sp500_2003clean_returns.csv.gz",
    "The same, splits unadjusted": "sp500_2003_prices.csv.gz",
}

CONSTANT_MARKETS = {
    "5 equal groups": {"sizes": [20] * 5},
    "Groups of 40 down to 2": {"sizes": [40, 25, 15, 10, 5, 3, 2]},
    "20 groups of 5": {"sizes": [5] * 20},
    "12 assets": {"sizes": [5, 4, 3]},
    "Weak groups": {"sizes": [20] * 5, "group": 0.4},
    "Very weak groups": {"sizes": [10] * 10, "group": 0.3},
    "Related groups": {"sizes": [12] * 8, "group_correlation": 0.6},
    "Unequal betas": {"sizes": [20] * 5, "dispersion": 0.8},
    "Fat tails, volatile spells": {"sizes": [20] * 5, "tail": 3, "volatility": 0.6},
    "One market factor": {"sizes": [100]},
    "Independent assets": {"sizes": [100], "market": 0, "group": 0},
}

# Each block of assets: its size, its group before the change, and its group after it.
CHANGES = {
    "One asset switches": [(19, 0, 0), (1, 0, 1), (20, 1, 1), (20, 2, 2), (20, 3, 3)],
    "Switch between groups of 4": [(3, 0, 0), (1, 0, 1), (4, 1, 1), (4, 2, 2)],
    "Half a group switches": [(10, 0, 0), (10, 0, 1), (20, 1, 1), (20, 2, 2)],
    "20 split in half": [(10, 0, 0), (10, 0, 4), (20, 1, 1), (20, 2, 2), (20, 3, 3)],
    "6 split in half": [(3, 0, 0), (3, 0, 4), (30, 1, 1), (20, 2, 2), (10, 3, 3)],
    "3 split from 30": [(27, 0, 0), (3, 0, 3), (20, 1, 1), (20, 2, 2)],
    "The only cluster splits": [(15, 0, 0), (15, 0, 1)],
    "Two groups of 20 merge": [(20, 0, 0), (20, 1, 0), (20, 2, 2), (20, 3, 3)],
    "Two groups of 3 merge": [(3, 0, 0), (3, 4, 0), (30, 1, 1), (20, 2, 2), (10, 3, 3)],
    "All merge into one": [(10, 0, 0), (10, 1, 0), (10, 2, 0)],
    "A split and a merger": [(10, 0, 0), (10, 0, 3), (15, 1, 1), (15, 2, 1)],
    "A group forms from three": [(15, g, g) for g in range(3)] + [(3, g, 3) for g in range(3)],
}


def refits(returns: ac.Floats, fit: Callable[[ac.Floats], ac.Ints]) -> ac.Ints:
    """A fresh clustering of every window."""
    ends = range(WINDOW, len(returns) + 1, STEP)
    return np.array([fit(returns[end - WINDOW : end]) for end in ends])


def matched_turnover(labels: ac.Ints) -> float:
    """The mean share of assets that move, once each window's ids are matched to the last's."""
    kept = []
    for before, after in pairwise(labels):
        overlap = np.zeros((before.max() + 1, after.max() + 1))
        np.add.at(overlap, (before, after), 1)
        kept.append(overlap[linear_sum_assignment(overlap, maximize=True)].sum())
    return 1 - float(np.mean(kept)) / labels.shape[1]


def separation_ahead(returns: ac.Floats, labels: ac.Ints) -> float:
    """Mean correlation within clusters less that between them, over the rows after each window."""
    gaps = []
    for end, row in zip(range(WINDOW, len(returns) - AHEAD + 1, STEP), labels, strict=False):
        pairs = np.triu_indices(row.size, 1)
        correlation = np.corrcoef(returns[end : end + AHEAD].T)[pairs]
        within = row[pairs[0]] == row[pairs[1]]
        gaps.append(0 if within.all() else correlation[within].mean() - correlation[~within].mean())
    return float(np.mean(gaps))


def real_rows(folder: Path, seeds: Sequence[int]) -> Iterator[list[str]]:
    yield ["Panel", "Stocks", "Moved", "skfolio moved", "Separation over skfolio's"]
    for name, file in PANELS.items():
        whole = ac.io.read_returns(folder / file).values
        subsets = [_subset(whole, seed) for seed in seeds]
        for size, samples in ((f"All {whole.shape[1]}", [whole]), ("100 at random", subsets)):
            moved, peer_moved, ratio = np.transpose([_compare(sample) for sample in samples])
            cells = [spread(moved, ".1%"), f"{peer_moved.mean():.0%}", spread(ratio, ".2f")]
            yield [name, size, *cells]


def _compare(returns: ac.Floats) -> tuple[float, float, float]:
    ours, theirs = track(returns, WINDOW, STEP), refits(returns, skfolio_labels)
    ratio = separation_ahead(returns, ours.labels) / separation_ahead(returns, theirs)
    return float(ours.turnover.mean()), matched_turnover(theirs), ratio


def constant_rows(folder: Path, seeds: Sequence[int]) -> Iterator[list[str]]:
    yield ["Constant market", "Moved", "skfolio moved"]
    for name, options in CONSTANT_MARKETS.items():
        markets = [ac.simulate_market(**options, n_observations=ROWS, seed=seed) for seed in seeds]
        yield [name, *_stillness([market.returns for market in markets])]
    for name, file in list(PANELS.items())[:2]:
        whole = ac.io.read_returns(folder / file).values
        samples = [_normal_twin(_subset(whole, seed), seed) for seed in seeds]
        yield [f"Normal draws, correlated as 100 of the {name}", *_stillness(samples)]


def _subset(returns: ac.Floats, seed: int) -> ac.Floats:
    return np.random.default_rng(seed).permutation(returns.T)[:100].T


def _normal_twin(returns: ac.Floats, seed: int) -> ac.Floats:
    shocks = np.random.default_rng(seed).standard_normal((ROWS, len(returns)))
    return shocks @ (returns - returns.mean(axis=0)) / np.sqrt(len(returns))


def _stillness(samples: Sequence[ac.Floats]) -> list[str]:
    moved = np.array([track(returns, WINDOW, STEP).turnover.mean() for returns in samples])
    return [spread(moved, ".2%"), f"{matched_turnover(refits(samples[0], skfolio_labels)):.0%}"]


def delay(
    blocks: Sequence[tuple[int, int, int]], seed: int, group: float = 0.8, inertia: float = INERTIA
) -> float:
    """Rows from a planted change to the first window whose clusters are exactly the new ones."""
    rng = np.random.default_rng(seed)
    sizes, *groups = np.transpose(blocks)
    before, after = (np.repeat(labels, sizes) for labels in groups)
    change = WINDOW + int(rng.integers(2 * STEP, 4 * STEP))
    rows = np.arange(change + 2 * WINDOW)[:, None]
    factors = rng.standard_normal((rows.size, np.max(groups) + 1))
    loadings = rng.uniform(0.7, 1.3, (2, before.size))
    returns = rng.standard_normal((rows.size, before.size))
    returns += loadings[0] * rng.standard_normal(rows.shape)
    returns += loadings[1] * group * factors[rows, np.where(rows < change, before, after)]
    result = track(0.01 * returns, WINDOW, STEP, inertia=inertia)
    for end, labels in zip(result.ends, result.labels, strict=True):
        if end > change and np.array_equal(labels == labels[:, None], after == after[:, None]):
            return float(end - change)
    return np.inf


def change_rows(seeds: Sequence[int]) -> Iterator[list[str]]:
    yield ["Planted change", f"Found within {WINDOW} rows", "Median rows", "Most rows"]
    for name, blocks in CHANGES.items():
        delays = np.array([delay(blocks, seed) for seed in seeds])
        found = f"{np.count_nonzero(delays <= WINDOW)} of {delays.size}"
        yield [name, found, f"{np.median(delays):.0f}", f"{delays.max():.0f}"]


def inertia_rows(folder: Path, seeds: Sequence[int]) -> Iterator[list[str]]:
    yield ["`inertia`", "Moved, S&P 500", "Moved, normal draws", "Changes found", "Median rows"]
    whole = ac.io.read_returns(folder / next(iter(PANELS.values()))).values
    real = [_subset(whole, seed) for seed in seeds]
    twins = [_normal_twin(returns, seed) for returns, seed in zip(real, seeds, strict=True)]
    for inertia in (1, 2, 2.5, 3, 4):
        moved = [
            np.mean([track(returns, inertia=inertia).turnover.mean() for returns in samples])
            for samples in (real, twins)
        ]
        delays = np.array(
            [delay(blocks, seed, inertia=inertia) for blocks in CHANGES.values() for seed in seeds]
        )
        found = f"{np.count_nonzero(delays <= WINDOW)} of {delays.size}"
        yield [str(inertia), *(f"{x:.1%}" for x in moved), found, f"{np.median(delays):.0f}"]


def spread(values: ac.Floats, style: str) -> str:
    span = f" ({values.min():{style}} to {values.max():{style}})" if values.size > 1 else ""
    return f"{values.mean():{style}}{span}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder that holds the panels")
    parser.add_argument("--seed", type=int, default=3000, help="the first seed")
    parser.add_argument("--write", action="store_true", help="fill in docs/tracking.md")
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + 20)
    lines = []
    for header, *rows in (
        real_rows(options.folder, seeds[:8]),
        constant_rows(options.folder, seeds[:10]),
        change_rows(seeds),
        inertia_rows(options.folder, seeds[:3]),
    ):
        lines += [*map(markdown_row, [header, ["---"] * len(header), *rows]), ""]
    print("\n".join(lines))
    if options.write:
        replace_section("tracking.md", "tracking", lines[:-1])


if __name__ == "__main__":
    main()
