"""How well `assign` places new assets; `--write` puts the tables into docs/listings.md."""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import asset_clusters as ac
from benchmarks.pages import markdown_row, replace_section
from benchmarks.panels import PANELS, read_panel, windows

_HISTORY = 150


def _table(header: list[str], rows: dict[str, list[list[float]]]) -> list[str]:
    cells = [[name, *(f"{x:.1%}" for x in np.mean(runs, axis=0))] for name, runs in rows.items()]
    return [*map(markdown_row, [header, ["---"] * len(header), *cells])]


def _as_known(result: ac.Clusters, known: ac.Ints) -> ac.Ints:
    """The known label of most members of each cluster, and then -1, which a label of -1 picks."""
    return np.array(
        [*(np.bincount(known[members]).argmax() for members in result.groups.values()), -1]
    )


def _assign(result: ac.Clusters, returns: ac.Floats, n_rows: int) -> ac.Ints:
    listed = returns.copy()
    listed[:-n_rows, len(result.assets) :] = np.nan
    return np.array([*ac.assign(result, listed).values()])


def _planted(seed: int, loading: float) -> list[float]:
    rng = np.random.default_rng([seed, 15])
    k, n_old, n_rows = rng.integers(3, 9), rng.integers(70, 261), rng.integers(400, 1101)
    old = np.append(np.arange(4 * k) % k, rng.choice(k, n_old - 4 * k, p=rng.dirichlet([2] * k)))
    # After 20 new members come 20 assets of a group that the result lacks, and 20 of pure noise.
    labels = np.concatenate([old, rng.choice(old, 20), [k] * 20])
    betas, loadings = rng.uniform(0.7, 1.3, (2, labels.size))
    returns = rng.normal(size=(n_rows, labels.size + 20))
    returns[:, :-20] += 0.8 * betas * rng.normal(size=(n_rows, 1))
    returns[:, :-20] += loading * loadings * rng.normal(size=(n_rows, k + 1))[:, labels]
    result = ac.find_clusters(returns[:, :n_old])
    members, outsiders, noise = np.split(_assign(result, returns, _HISTORY), 3)
    right = _as_known(result, old)[members] == labels[n_old:-20]
    return [right.mean(), np.mean(noise == -1), np.mean(outsiders == -1)]


def _real(folder: Path, files: tuple[str, str]) -> Iterator[list[float]]:
    for seed, window in enumerate(windows(read_panel(folder, *files), 12, seed=15)):
        returns = np.random.default_rng(seed).permutation(window.returns, axis=1)
        n_old = returns.shape[1] * 9 // 10
        result, full = ac.find_clusters(returns[:, :n_old]), ac.find_clusters(returns).labels
        as_full = _as_known(result, full)
        placed, short = (_assign(result, returns, rows) for rows in (len(returns), _HISTORY))
        correlation = pd.DataFrame(returns).corr().fillna(0).to_numpy()
        nearest = result.labels[correlation[n_old:, :n_old].argmax(axis=1)]
        agreements = [
            np.mean(as_full[labels] == full[n_old:]) for labels in (placed, short, nearest)
        ]
        yield [*agreements, np.mean(as_full[result.labels] == full[:n_old]), np.mean(placed == -1)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.assignment", description=__doc__)
    parser.add_argument("--panels", type=Path, help="the real panels' folder")
    parser.add_argument("--write", action="store_true", help="update docs/listings.md")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    tables = {
        "planted": _table(
            ["Group loading", "Placed right", "Unrelated left out", "Of a new group, left out"],
            {str(g): [_planted(seed, g) for seed in range(100)] for g in (0.7, 0.5, 0.35)},
        )
    }
    if options.panels:
        stocks = {
            name: files
            for name, files in PANELS.items()
            if files[0].startswith(("sp", "ja", "ch", "etf"))
        }
        tables["real"] = _table(
            ["Panel", "`assign`", "On 150 rows", "Nearest asset", "Old assets", "Left out"],
            {name: [*_real(options.panels, files)] for name, files in stocks.items()},
        )
    for section, lines in tables.items():
        print(*lines, sep="\n")
        if options.write:
            replace_section("listings.md", section, lines)


if __name__ == "__main__":
    main()
