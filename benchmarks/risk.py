"""How risky each covariance estimator's minimum-variance portfolio turns out to be."""

import argparse
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from joblib import Memory
from skfolio.datasets import load_sp500_dataset

import asset_clusters as ac
from benchmarks import risk_peers
from benchmarks.pages import markdown_row, replace_section
from benchmarks.panels import PANELS

N_ROWS, N_LATER_ROWS, MOST_ASSETS = 252, 63, 200
SEED = 2  # The constants were chosen with seeds 0 and 1.

SKFOLIO_STOCKS = "skfolio's 20 stocks"
TUNING_STOCKS = ("S&P 500, 1990s", "S&P 500, 2003 to 2007", "Global stocks, by region")
TUNING = (*TUNING_STOCKS, "US exchange-traded funds", "Asset classes")
OTHER_STOCKS = ("Japanese stocks", "S&P 500, 2015 to 2020", "Chinese A shares", SKFOLIO_STOCKS)
HELD_OUT = (*OTHER_STOCKS, "Futures", "Long-short strategies")

_HEADER = (
    "Panel",
    "Ours / Ledoit-Wolf",
    "Ours / QIS",
    "Ours / k-BAHC",
    "`half_life=None` / QIS",
    "Ours / QIS with our volatilities",
    "Realised / predicted: ours",
    "QIS",
    "Ledoit-Wolf",
    "Turnover: ours / QIS",
    "Ours / Ledoit-Wolf",
)


def read_returns(folder: Path, name: str) -> ac.Floats:
    if name == SKFOLIO_STOCKS:
        return ac.to_returns(load_sp500_dataset()).to_numpy()
    return ac.io.read_returns(folder / f"{PANELS[name][0]}.csv.gz").values


def windows(returns: ac.Floats, count: int) -> Iterator[tuple[ac.Floats, ac.Floats]]:
    """Evenly spaced windows, each with the rows after it. Gaps become 0, as the peers take none."""
    rng = np.random.default_rng([SEED, *returns.shape])
    n_rows = min(N_ROWS, len(returns) - N_LATER_ROWS)
    for start in np.linspace(0, len(returns) - n_rows - N_LATER_ROWS, count).round().astype(int):
        span = returns[start : start + n_rows + N_LATER_ROWS]
        is_usable = (np.isnan(span).mean(axis=0) <= 0.1) & (
            (np.abs(span[:n_rows]) > 0).mean(axis=0) > 0.5
        )
        columns = np.sort(rng.permutation(np.flatnonzero(is_usable))[:MOST_ASSETS])
        span = np.nan_to_num(span[:, columns])
        yield span[:n_rows], span[n_rows:]


def least_variance_weights(covariance: ac.Floats) -> ac.Floats:
    weights = np.linalg.solve(covariance, np.ones(len(covariance)))
    return weights / weights.sum()


def turnover(
    estimate: Callable[[ac.Floats], ac.Floats], past: ac.Floats, later: ac.Floats
) -> float:
    """The summed change of weights when the window moves on over the later rows."""
    moved = np.vstack([past, later])[len(later) :]
    before, after = (least_variance_weights(estimate(rows)) for rows in (past, moved))
    return np.abs(after - before).sum()


def volatilities(covariance: ac.Floats, later: ac.Floats) -> tuple[float, float]:
    """The realised and the predicted volatility of the long-short minimum-variance portfolio."""
    weights = least_variance_weights(covariance)
    return (later @ weights).std(ddof=1), np.sqrt(weights @ covariance @ weights)


def bahc_volatilities(past: ac.Floats, later: ac.Floats) -> list[float]:
    """The realised volatility at each order of k-BAHC, with its default of 100 resamples."""
    return [volatilities(each, later)[0] for each in risk_peers.bootstrapped_hierarchies(past, 100)]


def log_ratios(returns: ac.Floats, count: int, memory: Memory) -> ac.Floats:
    """The logarithm of each of a panel's figures, as its mean over the windows."""
    results, orders, trades = [], [], []
    traders = (
        ac.ClusteredCovariance().cov,
        risk_peers.quadratic_inverse,
        risk_peers.linear_shrinkage,
    )
    for past, later in windows(returns, count):
        ours, shrunk = ac.ClusteredCovariance().cov(past), risk_peers.quadratic_inverse(past)
        rescaling = np.sqrt(ours.diagonal()) / past.std(axis=0, ddof=1)
        matrices = (
            ours,
            risk_peers.linear_shrinkage(past),
            shrunk,
            ac.ClusteredCovariance(half_life=None).cov(past),
            shrunk * np.outer(rescaling, rescaling),
        )
        results.append([volatilities(matrix, later) for matrix in matrices])
        orders.append(memory.cache(bahc_volatilities)(past, later))
        trades.append([turnover(estimate, past, later) for estimate in traders])
    realised, predicted = np.log(results).mean(axis=0).T
    ours, linear, shrunk, timeless, rescaled = realised
    best_order = np.log(orders).mean(axis=0).min()
    gains = [ours - linear, ours - shrunk, ours - best_order, timeless - shrunk, ours - rescaled]
    traded = np.log(trades).mean(axis=0)
    return np.array([*gains, *(realised - predicted)[[0, 2, 1]], *(traded[0] - traded[1:])])


def table(folder: Path, names: tuple[str, ...], count: int, memory: Memory) -> Iterator[str]:
    def row(name: str, logs: ac.Floats) -> str:
        ratios = np.exp(logs)
        return markdown_row(
            [name, *(f"{r:.3f}" for r in ratios[:5]), *(f"{r:.2f}" for r in ratios[5:])]
        )

    yield from (markdown_row(_HEADER), markdown_row(["---"] * len(_HEADER)))
    stocks = []
    for name in names:
        returns = read_returns(folder, name)
        # A short panel holds fewer periods that do not overlap.
        n_windows = int(np.clip((len(returns) - N_ROWS) // N_LATER_ROWS, 1, count))
        logs = log_ratios(returns, n_windows, memory)
        yield row(f"{name} ({n_windows})", logs)
        if name in (*TUNING_STOCKS, *OTHER_STOCKS):
            stocks.append(logs)
    yield row("**The stock panels**", np.mean(stocks, axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.risk", description=__doc__)
    parser.add_argument("table", choices=["held_out", "tuning"])
    parser.add_argument("--panels", type=Path, required=True, help="the real panels' folder")
    parser.add_argument("--windows", type=int, default=27, help="the most windows of a panel")
    parser.add_argument("--cache", type=Path, help="a folder that keeps k-BAHC's slow results")
    parser.add_argument("--write", action="store_true", help="update docs/risk.md")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    names, lines = TUNING if options.table == "tuning" else HELD_OUT, []
    for line in table(options.panels, names, options.windows, Memory(options.cache, verbose=0)):
        print(line, flush=True)
        lines.append(line)
    if options.write:
        replace_section("risk.md", options.table, lines)


if __name__ == "__main__":
    main()
