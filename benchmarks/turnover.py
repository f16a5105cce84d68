"""The turnover and the risk of HRP and HERC on tracked trees, beside skfolio's own trees.

Run `python -m benchmarks.turnover FOLDER`, where FOLDER holds the panels. skfolio's optimisers take
a tenth of a second for each fit, so the weights come from the same formulas in NumPy. Every run
checks those against the optimisers in its last window.
"""

import argparse
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import leaves_list, optimal_leaf_ordering
from skfolio.cluster import HierarchicalClustering
from skfolio.distance import PearsonDistance
from skfolio.optimization import HierarchicalEqualRiskContribution, HierarchicalRiskParity

import asset_clusters as ac
from asset_clusters.adapters.skfolio import Tracked
from benchmarks.pages import markdown_row, replace_section
from benchmarks.tracking import spread

STEP, MOST_ROWS, MOST_ASSETS, COST = 21, 2000, 120, 0.001

PANELS = {
    "S&P 500, 2015 to 2020": "sp500_2015_prices",
    "S&P 500, 2003 to 2007": "sp500_2003clean_returns",
    "S&P 500, 1990s": "sp500_1990s_returns",
    "Japanese stocks": "japan_returns",
    "Global stocks": "global228_prices",
    "Chinese A shares": "china_a_returns",
    "US exchange-traded funds": "etf_us_returns",
    "Futures": "futures_returns",
}

OPTIMISERS = {"HRP": HierarchicalRiskParity, "HERC": HierarchicalEqualRiskContribution}


class Tree(NamedTuple):
    merges: ac.Floats
    order: ac.Ints
    labels: ac.Ints


def hrp_weights(covariance: ac.Floats, tree: Tree) -> ac.Floats:
    weights, pending = np.ones(len(covariance)), [tree.order]
    while pending:
        halves = np.split(members := pending.pop(), [members.size // 2])
        risks = [_risk(covariance, half) for half in halves]
        for half, other_risk in zip(halves, risks[::-1], strict=True):
            weights[half] *= other_risk / sum(risks)
        pending += [half for half in halves if half.size > 1]
    return weights


def herc_weights(covariance: ac.Floats, tree: Tree) -> ac.Floats:
    labels, inverse = tree.labels, 1 / covariance.diagonal()
    weights = inverse / np.bincount(labels, inverse)[labels]
    risks = np.array([_risk(covariance, np.flatnonzero(labels == c)) for c in np.unique(labels)])
    leaves, bounds, *_ = ac.Dendrogram(tree.merges).splits
    for start, middle, stop in bounds[: risks.size - 1]:
        sides = leaves[start:middle], leaves[middle:stop]
        totals = [risks[np.unique(labels[side])].sum() for side in sides]
        for side, other_risk in zip(sides, totals[::-1], strict=True):
            weights[side] *= other_risk / sum(totals)
    return weights


def _risk(covariance: ac.Floats, members: ac.Ints) -> float:
    inverse = 1 / covariance[members, members]
    return float(inverse @ covariance[members[:, None], members] @ inverse / inverse.sum() ** 2)


def _skfolio_tree(returns: ac.Floats) -> Tree:
    fitted = HierarchicalClustering().fit(PearsonDistance().fit(returns).distance_)
    ordered = optimal_leaf_ordering(fitted.linkage_matrix_, fitted.condensed_distance_)
    return Tree(fitted.linkage_matrix_, leaves_list(ordered), fitted.labels_)


def backtest(returns: ac.Floats, window: int) -> ac.Floats:
    """(optimiser, trees, figure): the turnover, volatility and net return of each backtest.

    The trees are skfolio's of each window, the tracked ones, and skfolio's of the first window.
    """
    history = ac.analysis.track(returns, window, STEP, n_jobs=1, progress=False)
    ends = history.ends[history.ends < len(returns)]
    weights = np.empty((2, 3, ends.size, returns.shape[1]))
    first = _skfolio_tree(returns[:window])
    for index, end in enumerate(ends):
        rows, ours = returns[end - window : end], history.at(index)
        trees = _skfolio_tree(rows), Tree(ours.linkage_matrix, ours.order, ours.labels), first
        covariance = np.cov(rows.T)
        for number, allocate in enumerate((hrp_weights, herc_weights)):
            weights[number, :, index] = [allocate(covariance, tree) for tree in trees]
    for computed, optimiser in zip(weights[:, :2, -1], OPTIMISERS.values(), strict=True):
        fitted = [
            model.fit(rows).weights_ for model in (optimiser(), Tracked(optimiser(), history))
        ]
        np.testing.assert_allclose(computed, fitted, atol=1e-4)
    held = weights[:, :, np.arange(len(returns) - window) // STEP]
    daily = np.einsum("otdn,dn->otd", held, returns[window:])
    traded = np.abs(np.diff(weights, axis=2)).sum(axis=3)
    net = 252 * (daily.sum(axis=2) - COST * traded.sum(axis=2)) / daily.shape[2]
    return np.stack([traded.mean(axis=2) / 2, daily.std(axis=2) * np.sqrt(252), net], axis=2)


def sample(returns: ac.Floats, window: int, seed: int) -> ac.Floats:
    """Some of the assets that move on half the rows of every window; skfolio refuses gaps."""
    returns = np.nan_to_num(returns[-MOST_ROWS:])
    moves = np.cumsum(returns != 0, axis=0)
    usable = np.flatnonzero((moves[window:] - moves[:-window]).min(axis=0) > window / 2)
    size = min(MOST_ASSETS, usable.size * 4 // 5)
    return returns[:, np.random.default_rng(seed).permutation(usable)[:size]]


def table(folder: Path, seeds: Sequence[int]) -> Iterator[list[str]]:
    yield [
        *("Panel", "Optimiser", "skfolio's turnover", "Tracked over that"),
        *("Volatility over skfolio's", "Net return, skfolio / tracked"),
        "First tree held: turnover / volatility",
    ]
    for name, file in PANELS.items():
        returns = ac.io.read_returns(folder / f"{file}.csv.gz").values
        window = 252 if len(returns) > 504 else 126
        runs = np.array([backtest(sample(returns, window, seed), window) for seed in seeds])
        for optimiser, (theirs, ours, held) in zip(
            OPTIMISERS, runs.transpose(1, 2, 3, 0), strict=True
        ):
            ratios = [spread(ours[0] / theirs[0], ".2f"), spread(ours[1] / theirs[1], ".3f")]
            net = f"{theirs[2].mean():.1%} / {ours[2].mean():.1%}"
            baseline = "{:.2f} / {:.2f}".format(*(held / theirs).mean(axis=1))
            yield [name, optimiser, f"{theirs[0].mean():.0%}", *ratios, net, baseline]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder that holds the panels")
    parser.add_argument("--seed", type=int, default=3000, help="the first seed")
    parser.add_argument("--subsets", type=int, default=5, help="the subsets of each panel")
    parser.add_argument("--write", action="store_true", help="fill in docs/embedding.md")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    lines: list[str] = []
    for row in table(options.folder, range(options.seed, options.seed + options.subsets)):
        lines += [markdown_row(row)] + ([] if lines else [markdown_row(["---"] * len(row))])
        print(markdown_row(row), flush=True)
    if options.write:
        replace_section("embedding.md", "turnover", lines)


if __name__ == "__main__":
    main()
