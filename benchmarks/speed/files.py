"""From a file on disk to returns."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from asset_clusters.io import read_returns
from benchmarks.harness import Job, market


def jobs() -> Iterator[Job]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        yield _wide("wide CSV", folder / "small.csv", _prices(20, 252))
        yield _wide("wide CSV", folder / "wide.csv", _prices(471, 1440))
        yield _wide("wide CSV, gzip", folder / "wide.csv.gz", _prices(471, 1440))
        gappy = _prices(228, 4174, gaps=0.09)
        yield _wide("wide CSV, 9% gaps", folder / "gaps.csv", gappy)
        yield _wide("decimal commas, 9% gaps", folder / "comma.csv", gappy, sep=";", decimal=",")
        yield _wide("wide CSV", folder / "large.csv", _prices(5000, 1260))
        parquet, prices = folder / "wide.parquet", _prices(471, 1440)
        prices.to_parquet(parquet)
        yield _job("Parquet", parquet, prices, lambda: pd.read_parquet(parquet))
        workbook, prices = folder / "wide.xlsx", _prices(50, 504)
        prices.to_excel(workbook)
        yield _job("Excel", workbook, prices, lambda: pd.read_excel(workbook, index_col=0))
        yield _long(folder / "long.csv", _prices(500, 2000))
        yield _per_asset("a file per asset", folder / "assets", _prices(100, 1260))
        listed = _prices(300, 2520).where(np.arange(2520)[:, None] >= 7 * np.arange(300))
        yield _per_asset("a file per asset, unequal histories", folder / "listed", listed)
        returns = _prices(100, 1260).pct_change().round(6)
        yield _per_asset("a file of returns per asset", folder / "returns", returns, "Return")


def _prices(n_assets: int, n_days: int, gaps: float = 0) -> pd.DataFrame:
    prices = (100 * np.cumprod(1 + market(n_assets, n_days), axis=0)).round(4)
    prices[np.random.default_rng(0).random(prices.shape) < gaps] = np.nan
    days = pd.bdate_range("2005-01-03", periods=n_days, name="date")
    return pd.DataFrame(prices, days, [f"A{n}" for n in range(n_assets)])


def _job(name: str, path: Path, prices: pd.DataFrame, load: Callable[[], pd.DataFrame]) -> Job:
    return Job(
        name=f"`read_returns`, {name}",
        size=f"{prices.shape[1]:,} assets, {len(prices):,} days",
        ours=lambda: read_returns(path),
        peer_name="pandas",
        peer=lambda: load().pct_change(),
        target=2,
    )


def _wide(name: str, path: Path, prices: pd.DataFrame, sep: str = ",", decimal: str = ".") -> Job:
    prices.to_csv(path, sep=sep, decimal=decimal)
    return _job(
        name,
        path,
        prices,
        lambda: pd.read_csv(path, sep=sep, decimal=decimal, index_col=0, parse_dates=True),
    )


def _long(path: Path, prices: pd.DataFrame) -> Job:
    prices.melt(ignore_index=False, var_name="ticker", value_name="close").to_csv(path)

    def load() -> pd.DataFrame:
        rows = pd.read_csv(path, parse_dates=["date"])
        return rows.pivot(index="date", columns="ticker", values="close")

    return _job("long CSV", path, prices, load)


def _per_asset(name: str, folder: Path, table: pd.DataFrame, field: str = "Close") -> Job:
    folder.mkdir()
    for asset, series in table.items():
        bars = dict.fromkeys(["Open", "High", "Low", field], series.dropna())
        pd.DataFrame(bars).assign(Volume=1000).to_csv(folder / f"{asset}.csv")

    def load() -> pd.DataFrame:
        frames = {p.stem: pd.read_csv(p, index_col=0, parse_dates=True) for p in folder.iterdir()}
        return pd.DataFrame({asset: frame[field] for asset, frame in frames.items()})

    job = _job(name, folder, table, load)
    return job if field == "Close" else replace(job, peer=load)
