"""The real panels, which are not part of the project, and random windows of them."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import asset_clusters as ac

NEWER = {
    "S&P 500, 1990s": ("sp500_1990s_returns", "sp500_1990s_groups"),
    "Japanese stocks": ("japan_returns", "japan_groups"),
    "Chinese A shares": ("china_a_returns", "china_a_groups"),
    "US exchange-traded funds": ("etf_us_returns", "etf_us_groups"),
    "Futures": ("futures_returns", "futures_groups"),
    "Long-short strategies": ("anomalies_cz_returns", "anomalies_cz_groups"),
}
OLDER = {
    "S&P 500, 2015 to 2020": ("sp500_2015_prices", "sp500_2015_groups"),
    "S&P 500, 2003 to 2007": ("sp500_2003clean_returns", "sp500_2003_groups"),
    "Global stocks, by region": ("global228_prices", "global228_groups"),
    "Asset classes": ("multiasset_prices", "multiasset_groups"),
}
PANELS = NEWER | OLDER


class Window(NamedTuple):
    returns: ac.Floats
    groups: ac.Ints

    def sample(self, size: int, rng: np.random.Generator) -> Window:
        """So many of its assets, at random."""
        columns = rng.permutation(self.groups.size)[:size]
        return Window(self.returns[:, columns], self.groups[columns])


def read_panel(folder: Path, returns_name: str, groups_name: str) -> Window:
    """A panel's returns and known groups, without the assets whose group is "other"."""
    file = ac.io.read_returns(folder / f"{returns_name}.csv.gz")
    table = pd.read_csv(folder / f"{groups_name}.csv", index_col=0, keep_default_na=False)
    groups = table["group"][list(file.assets)].to_numpy()
    return Window(file.values[:, groups != "other"], pd.factorize(groups[groups != "other"])[0])


def windows(panel: Window, count: int, seed: int) -> Iterator[Window]:
    """Random spans of 252 to 800 rows, and up to 150 to 400 of the assets that move in half."""
    rng, n_rows = np.random.default_rng([seed, *panel.returns.shape]), len(panel.returns)
    for _ in range(count):
        length = min(rng.integers(252, 801), n_rows)
        start = rng.integers(n_rows - length + 1)
        rows = panel.returns[start : start + length]
        usable = np.flatnonzero((np.abs(rows) > 0).mean(axis=0) > 0.5)
        columns = np.sort(rng.permutation(usable)[: rng.integers(150, 401)])
        yield Window(rows[:, columns], panel.groups[columns])
