"""How often each method finds the planted count, and how well it matches real groups."""

import argparse
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from riskfolio.src.AuxFunctions import two_diff_gap_stat
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from sklearn.metrics import adjusted_rand_score

import asset_clusters as ac
from benchmarks.pages import markdown_row, replace_section
from benchmarks.peers import skfolio_labels

FIRST_SEED = 10_000  # The rule's constants were chosen on seeds below 2,000.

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
PANELS = {
    "S&P 500, 2015 to 2020": ("sp500_2015_prices", "sp500_2015_groups"),
    "S&P 500, 2003 to 2007": ("sp500_2003clean_returns", "sp500_2003_groups"),
    "Global stocks, by region": ("global228_prices", "global228_groups"),
    "Asset classes": ("multiasset_prices", "multiasset_groups"),
}
UNADJUSTED = {"2003 to 2007, splits unadjusted": ("sp500_2003_prices", "sp500_2003_groups")}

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
    "skfolio": lambda returns: skfolio_labels(np.nan_to_num(returns)),  # It refuses gaps.
    "Riskfolio-Lib": _riskfolio,
    "Second-order difference": _with_rule("second_order_difference"),
    "Silhouette": _with_rule("silhouette"),
    "Eigenvalue count": _with_rule("eigenvalue_count"),
    "ONC": lambda returns: ac.clusterise(ac.OncEstimator(), returns).labels,
}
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
        shares = ("-" if np.isnan(share) else f"{share:.0%}" for share in hits.mean(axis=0))
        return markdown_row([title, str(len(hits)), *shares])

    yield from _head("Kind of market", "Markets")
    sizes, everything = [20, 50, 100, 200, 400], []
    for kind in KINDS:
        everything.append(exact([kind], sizes, n_seeds))
        yield row(kind, everything[-1])
    yield row("**All, 20 to 400 assets**", np.vstack(everything))
    yield row("All kinds, 2,000 assets", exact([*KINDS], [2000], 4))
    yield row("All kinds, 5,000 assets", exact([*KINDS], [5000], 2))
    yield row("All kinds, weak groups", exact([*KINDS], sizes[:-1], n_seeds // 2, group=0.5))


def read_panel(folder: Path, returns_name: str, groups_name: str) -> tuple[ac.Floats, ac.Ints]:
    file = ac.io.read_returns(folder / f"{returns_name}.csv.gz")
    groups = pd.read_csv(folder / f"{groups_name}.csv", index_col=0, keep_default_na=False)
    return file.values, pd.factorize(groups["group"][list(file.assets)])[0]


def windows(returns: ac.Floats, groups: ac.Ints, count: int) -> Iterator[tuple[ac.Floats, ac.Ints]]:
    """Random spans of 250 to 1,000 rows and random sub-universes, of assets half present."""
    rng, (n_rows, n_assets) = np.random.default_rng(FIRST_SEED), returns.shape
    for _ in range(count):
        length = rng.integers(250, 1001)
        start = rng.integers(n_rows - length)
        size = round(np.exp(rng.uniform(np.log(min(50, 0.75 * n_assets)), np.log(n_assets))))
        columns = np.sort(rng.choice(n_assets, size, replace=False))
        window = returns[start : start + length, columns]
        is_kept = (np.isnan(window).mean(axis=0) < 0.5) & (np.nanstd(window, axis=0) > 0)
        yield window[:, is_kept], groups[columns[is_kept]]


def real_table(folder: Path, n_windows: int) -> Iterator[str]:
    yield from _head("Panel", "Windows")
    panels = {name: read_panel(folder, *files) for name, files in (PANELS | UNADJUSTED).items()}
    means = []
    for name, panel in panels.items():
        if name in UNADJUSTED:
            overall = (f"**{score:.3f}**" for score in np.mean(means, axis=0))
            yield markdown_row(["**Mean of the four**", str(len(means) * n_windows), *overall])
        scores = [
            [adjusted_rand_score(groups, method(window)) for method in METHODS.values()]
            for window, groups in windows(*panel, n_windows)
        ]
        means.append(np.mean(scores, axis=0))
        yield markdown_row([name, str(n_windows), *(f"{score:.3f}" for score in means[-1])])
    for name, (returns, groups) in panels.items():
        found = (method(returns) for method in METHODS.values())
        cells = (f"{adjusted_rand_score(groups, f):.2f} (k={np.unique(f).size})" for f in found)
        yield markdown_row([name, "whole", *cells])


def _head(*first: str) -> list[str]:
    return [markdown_row([*first, *METHODS]), markdown_row(["---"] * (len(first) + len(METHODS)))]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("--panels", type=Path, help="the real panels' folder; else planted markets")
    parser.add_argument("--repeats", type=int, help="seeds for each size (10), or windows (50)")
    parser.add_argument("--write", action="store_true", help="update docs/choosing.md")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if options.panels is None:
        section, table = "planted", planted_table(options.repeats or 10)
    else:
        section, table = "real", real_table(options.panels, options.repeats or 50)
    lines = []
    for line in table:
        print(line, flush=True)
        lines.append(line)
    if options.write:
        replace_section("choosing.md", section, lines)


if __name__ == "__main__":
    main()
