"""How often each method finds the planted count, and how well it matches real groups."""

import argparse
import warnings
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from riskfolio.src.AuxFunctions import two_diff_gap_stat
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import squareform
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix

import asset_clusters as ac
from benchmarks.flawed_markets import FLAWED, FURTHER, draw, is_right
from benchmarks.pages import markdown_row, replace_section
from benchmarks.panels import NEWER, OLDER, PANELS, Window, read_panel, windows
from benchmarks.peers import skfolio_labels, spectral_labels

FIRST_SEED = 20_000  # The constants were chosen on seeds below 2,000.

KINDS: dict[str, dict[str, float]] = {
    "Unequal sizes and betas": {"dispersion": 0.5},
    "No market factor": {"market": 0},
    "Student-t tails": {"tail": 3},
    "Volatility clustering": {"volatility": 0.6},
    "Correlated group factors": {"group_correlation": 0.4},
    "150 rows": {"n_observations": 150},
    "More groups than sqrt(N)": {},
    "No groups": {"group": 0},
}

Method = Callable[[ac.Floats], ac.Ints]


def _riskfolio(returns: ac.Floats) -> ac.Ints:
    correlation = pd.DataFrame(returns).corr().fillna(0)
    distance = np.sqrt(((1 - correlation) / 2).clip(0, 1))
    tree = linkage(squareform(distance, checks=False), "ward")
    return fcluster(tree, two_diff_gap_stat(distance, tree)[0], "maxclust")


def _with_rule(rule: str) -> Method:
    return lambda returns: ac.clusterise(ac.ClustersEstimator(onc=rule), returns).labels


METHODS: dict[str, Method] = {
    "`find_clusters`": lambda returns: ac.find_clusters(returns).labels,
    "Spectral": spectral_labels,
    "skfolio": lambda returns: skfolio_labels(np.nan_to_num(returns)),  # It refuses gaps.
    "Riskfolio-Lib": _riskfolio,
    "Second-order difference": _with_rule("second_order_difference"),
    "Silhouette": _with_rule("silhouette"),
    "Eigenvalue count": _with_rule("eigenvalue_count"),
    "ONC": lambda returns: ac.clusterise(ac.OncEstimator(), returns).labels,
}
_MAIN = ("`find_clusters`", "Spectral", "skfolio")
_TOO_SLOW_FOR_THOUSANDS = ("Riskfolio-Lib", "ONC")


def planted_market(kind: str, n_assets: int, seed: int, group: float = 0.8) -> ac.SimulatedMarket:
    rng = np.random.default_rng([seed, n_assets, list(KINDS).index(kind)])
    root = n_assets**0.5
    if kind == "No groups":
        n_groups = 1
    elif kind == "More groups than sqrt(N)":
        n_groups = int(rng.integers(int(root) + 1, min(2 * root, n_assets // 3) + 1))
    else:
        n_groups = int(rng.integers(2, root + 1))
    shares = rng.dirichlet(np.full(n_groups, 1.5 if kind.startswith("Unequal") else 8.0))
    least = max(3, n_assets // 250)
    sizes = least + rng.multinomial(n_assets - least * n_groups, shares)
    options = {"n_observations": int(rng.choice([250, 500, 1000])), "group": group} | KINDS[kind]
    return ac.simulate_market(sizes.tolist(), **options, seed=int(rng.integers(2**31)))


def planted_table(n_seeds: int) -> Iterator[str]:
    def exact(kinds: list[str], sizes: list[int], seeds: int, group: float = 0.8) -> ac.Floats:
        rows = []
        for kind, size, seed in ((k, n, s) for k in kinds for n in sizes for s in range(seeds)):
            market = planted_market(kind, size, FIRST_SEED + seed, group)
            rows.append(
                [
                    np.nan
                    if size > 1000 and name in _TOO_SLOW_FOR_THOUSANDS
                    else np.unique(method(market.returns)).size == market.labels.max() + 1
                    for name, method in METHODS.items()
                ]
            )
        return np.array(rows, dtype=float)

    def row(title: str, hits: ac.Floats) -> str:
        digits = int(len(hits) > 200)  # One miss among so many would round to 100%.
        shares = ("-" if np.isnan(share) else f"{share:.{digits}%}" for share in hits.mean(axis=0))
        return markdown_row([title, str(len(hits)), *shares])

    yield from _head(METHODS, "Kind of market", "Markets")
    sizes, everything = [20, 50, 100, 200, 400], []
    for kind in KINDS:
        everything.append(exact([kind], sizes, n_seeds))
        yield row(kind, everything[-1])
    yield row("**All, 20 to 400 assets**", np.vstack(everything))
    yield row("All kinds, 2,000 assets", exact([*KINDS], [2000], 4))
    yield row("All kinds, 5,000 assets", exact([*KINDS], [5000], 2))
    yield row("All kinds, weak groups", exact([*KINDS], sizes[:-1], n_seeds // 2, group=0.5))


def flawed_table(n_seeds: int) -> Iterator[str]:
    yield from _head(_MAIN, "Kind of market", "Markets")
    for title, kinds in (("All of the above", FLAWED), ("All further kinds", FURTHER)):
        shares = []
        for kind in kinds:
            markets = [draw(kind, FIRST_SEED + seed) for seed in range(n_seeds)]
            hits = [[is_right(METHODS[name](x), y) for name in _MAIN] for x, y in markets]
            shares.append(np.mean(hits, axis=0))
            yield markdown_row([kind, str(n_seeds), *(f"{share:.0%}" for share in shares[-1])])
        overall = (f"**{share:.1%}**" for share in np.mean(shares, axis=0))
        yield markdown_row([f"**{title}**", str(n_seeds * len(kinds)), *overall])


def unsteadiness(method: Method, returns: ac.Floats, labels: ac.Ints) -> tuple[float, bool]:
    """The share of assets that move if one asset and one row are dropped; whether k changes."""
    is_kept = np.arange(labels.size) != len(returns) % labels.size
    others = method(returns[1:, is_kept])
    shared = contingency_matrix(labels[is_kept], others)
    stayed = shared[linear_sum_assignment(shared, maximize=True)].sum()
    return 1 - stayed / others.size, shared.shape[0] != shared.shape[1]


def judge(method: Method, window: Window) -> tuple[float, float, bool]:
    """A method's adjusted Rand index on a window, and its `unsteadiness`."""
    labels = method(window.returns)
    return adjusted_rand_score(window.groups, labels), *unsteadiness(method, window.returns, labels)


def real_table(folder: Path, n_windows: int) -> Iterator[str]:
    yield from _head(_MAIN, "Panel", "Windows")
    everything = []
    for title, panels in (("Mean of the six", NEWER), ("Mean of the four", OLDER)):
        for name, files in panels.items():
            drawn = windows(read_panel(folder, *files), n_windows, FIRST_SEED)
            scores = [[judge(METHODS[method], window) for method in _MAIN] for window in drawn]
            everything.append(np.mean(scores, axis=0))
            yield markdown_row([name, str(n_windows), *(f"{x:.3f}" for x in everything[-1][:, 0])])
        means = (f"**{x:.3f}**" for x in np.mean(everything[-len(panels) :], axis=0)[:, 0])
        yield markdown_row([f"**{title}**", str(len(panels) * n_windows), *means])
    _, moved, changed = np.mean(everything, axis=0).T
    for title, shares in (("Assets that move", moved), ("The count changes", changed)):
        cells = [f"{title} if one asset and one row are dropped", str(len(everything) * n_windows)]
        yield markdown_row([*cells, *(f"{share:.1%}" for share in shares)])


def small_table(folder: Path, n_windows: int) -> Iterator[str]:
    yield from _head(_MAIN, "Assets", "Windows")
    panels = [read_panel(folder, *files) for files in PANELS.values()]
    drawn = [window for panel in panels for window in windows(panel, n_windows, FIRST_SEED)]
    for size in (15, 30, 60):
        rng = np.random.default_rng([FIRST_SEED, size])
        few = [window.sample(size, rng) for window in drawn if window.groups.size >= size]
        scores = np.mean([[judge(METHODS[name], window) for name in _MAIN] for window in few], 0)
        cells = (f"{index:.3f}, {moved:.0%}, {changed:.0%}" for index, moved, changed in scores)
        yield markdown_row([str(size), str(len(few)), *cells])


def _head(methods: Collection[str], *first: str) -> list[str]:
    return [markdown_row([*first, *methods]), markdown_row(["---"] * (len(first) + len(methods)))]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("table", choices=["flawed", "planted", "real", "small"])
    parser.add_argument("--panels", type=Path, help="the real panels' folder")
    parser.add_argument("--repeats", type=int, help="markets of a kind, or windows of a panel")
    parser.add_argument("--write", action="store_true", help="update docs/accuracy.md")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if options.table == "flawed":
        table = flawed_table(options.repeats or 60)
    elif options.table == "planted":
        table = planted_table(options.repeats or 10)
    else:
        measure = real_table if options.table == "real" else small_table
        table = measure(options.panels or parser.error("give --panels"), options.repeats or 36)
    lines = []
    for line in table:
        print(line, flush=True)
        lines.append(line)
    if options.write:
        replace_section("accuracy.md", options.table, lines)


if __name__ == "__main__":
    main()
