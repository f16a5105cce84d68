"""How often a distance matrix without a `formula` is read right, refused or misread."""

import argparse
import io
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from skfolio.datasets import load_sp500_dataset

import asset_clusters as ac
from asset_clusters.adapters.skfolio import Clustering, Seriation
from asset_clusters.adapters.skfolio_distances import Formula
from benchmarks.pages import markdown_row, replace_section
from benchmarks.panels import PANELS, Window, read_panel

# The limit for taking the simple reading alone was chosen on the other panels.
_REPORTED = (
    "S&P 500, 1990s",
    "S&P 500, 2015 to 2020",
    "Chinese A shares",
    "US exchange-traded funds",
    "Asset classes",
)
_SIZES = (3, 6, 10, 20, 50, 100, 200)
_MEASURES = (ac.Covariance(), ac.SpearmanCovariance(), ac.KendallCovariance())


def _draws(panel: Window, size: int, count: int) -> Iterator[ac.Floats]:
    """Daily and monthly windows of random assets, of one group, and of one asset's closest."""
    rng, daily = np.random.default_rng([size, *panel.returns.shape]), np.nan_to_num(panel.returns)
    monthly = np.add.reduceat(daily, np.arange(0, len(daily), 21))
    for draw in range(count):
        length = rng.choice([60, 63, 126, 252, 756])
        rows = monthly if length == 60 <= len(monthly) else daily
        rows = rows[rng.integers(max(len(rows) - length, 0) + 1) :][:length]
        assets = rng.permutation(np.flatnonzero((rows != 0).mean(axis=0) > 0.5))
        if len(assets) < size:
            continue
        if draw % 3 == 1:
            assets = assets[np.argsort(panel.groups[assets] != panel.groups[assets[0]])]
        elif draw % 3 == 2:
            assets = assets[np.argsort(-np.corrcoef(rows[:, assets].T)[0])]
        yield rows[:, assets[:size]]


def _outcomes(distance: ac.Floats, formula: Formula, n_rows: int) -> Iterator[tuple[str, str]]:
    for adapter, name in ((Clustering, "labels_"), (Seriation, "ordering_")):
        try:
            bare = getattr(adapter(n_observations=n_rows).fit(distance), name)
        except ac.InputError:
            yield name, "refused"
        else:
            stated = getattr(adapter(n_observations=n_rows, formula=formula).fit(distance), name)
            yield name, "right" if np.array_equal(bare, stated) else "wrong"


def _row(panels: list[Window], size: int, count: int) -> list[str]:
    counts: Counter[tuple[str, ...]] = Counter()
    tables = [table for panel in panels for table in _draws(panel, size, count)]
    for draw, table in enumerate(tables):
        rho = _MEASURES[draw // 3 % 3].cor(ac.as_features(table))
        squares: dict[Formula, ac.Floats] = {
            "simple": (1 - rho) / 2,
            "absolute": 1 - np.abs(rho) ** (1 + draw % 2),
        }
        for formula, square in squares.items():
            counts.update((formula, *each) for each in _outcomes(square**0.5, formula, len(table)))
        # Distances that were rounded or saved as text have lost the digits that show their formula.
        roots = squares["absolute"] ** 0.5
        saved = pd.read_csv(io.StringIO(pd.DataFrame(roots).to_csv(index=False))).to_numpy()
        altered = (roots.round(6), saved)[draw % 2]
        counts.update(("altered", *each) for each in _outcomes(altered, "absolute", len(table)))
    refused = (
        counts[formula, name, "refused"] / len(tables)
        for formula in ("simple", "absolute")
        for name in ("labels_", "ordering_")
    )
    n_wrong = sum(n for key, n in counts.items() if "wrong" in key)
    return [str(size), str(len(tables)), *(f"{share:.0%}" for share in refused), str(n_wrong)]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.bare_distances", description=__doc__)
    parser.add_argument("panels", type=Path, help="the real panels' folder")
    parser.add_argument("--draws", type=int, default=45, help="windows for each panel and size")
    parser.add_argument("--write", action="store_true", help="update docs/embedding.md")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    panels = [read_panel(options.panels, *PANELS[name]) for name in _REPORTED]
    panels.append(Window(load_sp500_dataset().pct_change().to_numpy(), np.zeros(20, dtype=int)))
    header = ["Assets", "Windows", "Simple: labels refused", "Order refused"]
    header += ["Absolute: labels refused", "Order refused", "Wrong answers"]
    rows = [header, ["---:"] * len(header), *(_row(panels, n, options.draws) for n in _SIZES)]
    lines = [markdown_row(row) for row in rows]
    print(*lines, sep="\n")
    if options.write:
        replace_section("embedding.md", "bare", lines)


if __name__ == "__main__":
    main()
