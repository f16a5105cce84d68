"""`find_clusters`, through each kind of table and at the shapes that get forgotten."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
import polars as pl
from skfolio.cluster import HierarchicalClustering

import asset_clusters as ac
from asset_clusters.runtime.gram import gram
from benchmarks.harness import Job, dated, listings, market, overlapping_market
from benchmarks.peers import skfolio_labels


def jobs() -> Iterator[Job]:
    for n_assets in (50, 500, 2000, 5000):
        yield _job("NumPy", market(n_assets, seed=2))
    for door, wrap in (("pandas", dated), ("polars", pl.from_numpy)):
        for n_assets in (30, 300, 3000):
            yield _job(door, market(n_assets, 750, seed=2), wrap)
    for n_assets in (60, 480):
        returns = overlapping_market(n_assets)
        yield _job("overlapping groups and styles, NumPy", returns)
        yield _job("overlapping groups and styles, pandas", returns, dated)
        yield _known_factors(returns)
    yield _job("100,000 rows", market(100, 100_000))
    yield _job("more assets than rows", market(3000, 120))
    yield _many_calls(market(10, 250))
    for share in (0.05, 0.4):
        yield _gaps(market(500, gaps=share), f"{share:.0%} gaps")
    yield _gaps(listings(1000), "listings and delistings")
    yield _huge()


def _size(returns: ac.Floats) -> str:
    return f"{returns.shape[1]:,} assets x {len(returns):,} rows"


def _job(door: str, returns: ac.Floats, wrap: Callable[[ac.Floats], object] = np.asarray) -> Job:
    table = wrap(returns)
    return Job(
        name=f"`find_clusters`, {door}",
        size=_size(returns),
        ours=lambda: ac.find_clusters(table).labels,
        peer_name="skfolio",
        peer=lambda: skfolio_labels(table),
    )


def _known_factors(returns: ac.Floats) -> Job:
    factors = np.random.default_rng(0).normal(0, 0.01, (len(returns), 3))
    exposed = returns + factors @ np.random.default_rng(1).normal(0, 0.5, (3, returns.shape[1]))
    return Job(
        name="`find_clusters`, 3 known factors",
        size=_size(returns),
        ours=lambda: ac.find_clusters(exposed, factors=factors).labels,
        peer_name="`lstsq` + skfolio",
        peer=lambda: skfolio_labels(exposed - factors @ np.linalg.lstsq(factors, exposed)[0]),
    )


def _many_calls(returns: ac.Floats) -> Job:
    return Job(
        name="`find_clusters`, 1,000 calls",
        size=_size(returns),
        ours=lambda: [ac.find_clusters(returns).k for _ in range(1000)],
        peer_name="skfolio",
        peer=lambda: [skfolio_labels(returns).max() for _ in range(100)],
        peer_scale=10,
    )


def _gaps(returns: ac.Floats, shape: str) -> Job:
    def peer() -> object:
        correlation = pd.DataFrame(returns).corr(min_periods=20).fillna(0)
        return HierarchicalClustering().fit(np.sqrt((1 - correlation.clip(-1, 1)) / 2))

    return Job(
        name=f"`find_clusters`, {shape}",
        size=_size(returns),
        ours=lambda: ac.find_clusters(returns).labels,
        peer_name="pandas `corr` + skfolio",
        peer=peer,
    )


def _huge() -> Job:
    planted = ac.simulate_market(range(204, 597, 8), 1000)

    def ours() -> None:
        if ac.find_clusters(planted.returns).k != planted.labels.max() + 1:
            raise AssertionError("find_clusters missed the planted count")

    return Job(
        name="`find_clusters`, planted k checked",
        size=_size(planted.returns),
        ours=ours,
        # NumPy's `X.T @ X` can crash OpenBLAS at this size, so the product is made in blocks.
        peer_name="the N x N product alone",
        peer=lambda: gram(planted.returns),
    )
