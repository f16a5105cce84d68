"""Clusters beside an industry classification of the same count, on the year that follows."""

import argparse
from collections.abc import Hashable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import squareform

import asset_clusters as ac
from asset_clusters.analysis import explained_variance
from benchmarks.pages import markdown_row, replace_section

YEAR = 252
PANELS = {
    "S&P 500, 2015 to 2020": ("sp500_2015_prices", "sp500_2015_levels", "GICS"),
    "S&P 500, 1990s": ("sp500_1990s_returns", "sp500_1990s_groups", "GICS of 2025"),
    "Japan": ("japan_returns", "japan_groups", "TOPIX-17, TSE-33"),
}
_HEADER = ("Panel", "Known groups", "Count", "Their score", "`k=count`", "`cut(count)`", "Ward")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.next_year", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the real panels")
    parser.add_argument("--write", action="store_true", help="update docs/classify.md")
    options = parser.parse_args()
    lines = [markdown_row(_HEADER), markdown_row(["---"] * 2 + ["---:"] * 5)]
    print(*lines, sep="\n")
    for name, (returns_name, levels_name, source) in PANELS.items():
        file = ac.io.read_returns(options.folder / f"{returns_name}.csv.gz")
        returns = pd.DataFrame(file.values, columns=list(file.assets))
        levels = pd.read_csv(options.folder / f"{levels_name}.csv", index_col=0, dtype=str)
        levels = levels.reindex(returns.columns).dropna()
        scores = np.mean([*_scores(returns[levels.index], levels)], axis=0)
        for count, (known, *others) in zip(levels.nunique(), scores, strict=True):
            ratios = (f"{score / known:.2f}x" for score in others)
            lines.append(markdown_row([name, source, str(count), f"{known:.3f}", *ratios]))
            print(lines[-1], flush=True)
    if options.write:
        replace_section("classify.md", "next_year", lines)


def _scores(returns: pd.DataFrame, levels: pd.DataFrame) -> Iterator[list[list[float]]]:
    """For every half year and each level: the score of the known groups, then of the others."""
    for start in range(0, len(returns) - 2 * YEAR + 1, YEAR // 2):
        earlier = ac.screen(returns[start : start + YEAR])[0]
        later = returns[start + YEAR : start + 2 * YEAR][earlier.columns]
        result, rows = ac.find_clusters(earlier), []
        for _, known in levels.loc[earlier.columns].items():
            k = known.nunique()
            groupings = (known, ac.find_clusters(earlier, k=k), result.cut(k), _ward(earlier, k))
            rows.append([explained_variance(groups, later) for groups in groupings])
        yield rows


def _ward(returns: pd.DataFrame, k: int) -> dict[Hashable, int]:
    """The simple baseline: Ward's linkage on Pearson's correlation."""
    distance = np.sqrt(np.maximum(1 - returns.corr().fillna(0).to_numpy(), 0) / 2)
    labels = cut_tree(linkage(squareform(distance, checks=False), "ward"), k)[:, 0]
    return dict(zip(returns.columns, labels.tolist(), strict=True))


if __name__ == "__main__":
    main()
