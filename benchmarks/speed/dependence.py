"""Dependence measures, gaps and matrix processing, from returns to the matrix."""

from collections.abc import Callable, Iterator
from functools import partial
from math import comb

import numpy as np
import pandas as pd
from riskfolio.src.AuxFunctions import dcorr_matrix, ltdi_matrix, var_info_matrix
from riskfolio.src.GerberStatistic import gerber_cov_stat1
from skfolio import distance, moments
from skfolio.utils.stats import cov_nearest

import asset_clusters as ac
from benchmarks.harness import Job, listings, market

_Call = Callable[[ac.Floats], object]


def jobs() -> Iterator[Job]:
    yield from _gaps()
    yield from _measures()
    yield from _processing()


def _job(
    name: str,
    returns: ac.Floats,
    ours: _Call,
    peer_name: str,
    peer: _Call,
    target: float = 2,
    peer_assets: int | None = None,
) -> Job:
    """With `peer_assets`, a peer that loops over pairs is timed on that many and scaled up."""
    n_rows, n_assets = returns.shape
    sampled = min(peer_assets or n_assets, n_assets)
    return Job(
        name=name,
        size=f"{n_assets:,} assets" + ("" if n_rows == 1260 else f", {n_rows:,} rows"),
        ours=partial(ours, returns),
        peer_name=peer_name,
        peer=partial(peer, np.ascontiguousarray(returns[:, :sampled])),
        target=target,
        peer_scale=comb(n_assets + 1, 2) / comb(sampled + 1, 2),
    )


def _pandas(method: str) -> _Call:
    return lambda returns: pd.DataFrame(returns).corr(method)


def _gaps() -> Iterator[Job]:
    pearson = partial(_job, ours=ac.Covariance().cor, peer_name="pandas", peer=_pandas("pearson"))
    yield pearson("Pearson, 5% gaps", market(50, gaps=0.05))
    yield pearson("Pearson, 5% gaps", market(500, gaps=0.05), target=10)
    yield pearson("Pearson, 5% gaps", market(2000, gaps=0.05), target=10, peer_assets=500)
    yield pearson("Pearson, 50% gaps", market(2000, gaps=0.5), target=10, peer_assets=300)
    yield pearson("Pearson, late listings, filled", listings(2000), peer_assets=500)
    yield pearson("Pearson, 5% gaps", market(200, 100_000, gaps=0.05), peer_assets=50)
    for name, ours in (("Spearman", ac.SpearmanCovariance()), ("Kendall", ac.KendallCovariance())):
        returns, peer = market(200, gaps=0.05), _pandas(name.lower())
        yield _job(f"{name}, 5% gaps", returns, ours.cor, "pandas", peer, peer_assets=70)


def _measures() -> Iterator[Job]:
    spearman, kendall = distance.SpearmanDistance().fit, distance.KendallDistance().fit
    information = distance.MutualInformation().fit
    # The peer's rule for the bins, so that both build the same histograms.
    mutual = ac.MutualInfoCovariance(bins="freedman_diaconis")
    for name, ours, sizes, peer_name, peer, target, peer_assets in (
        ("Spearman", ac.SpearmanCovariance(), (20, 500), "skfolio", spearman, 2, 500),
        ("Kendall", ac.KendallCovariance(), (150,), "skfolio", kendall, 10, 150),
        (
            "Distance correlation",
            ac.DistanceCovariance(),
            (20, 100),
            "Riskfolio-Lib",
            dcorr_matrix,
            20,
            20,
        ),
        ("Mutual information", mutual, (50,), "skfolio", information, 50, 50),
        ("Gerber", ac.GerberCovariance(), (50,), "Riskfolio-Lib", gerber_cov_stat1, 2, 50),
        ("Lower tail", ac.LowerTailCovariance(), (50,), "Riskfolio-Lib", ltdi_matrix, 20, 50),
    ):
        for n_assets in sizes:
            yield _job(name, market(n_assets), ours.cor, peer_name, peer, target, peer_assets)
        # The two that take T log T for each pair get one year, to keep the suite short.
        n_rows = 252 if isinstance(ours, ac.KendallCovariance | ac.DistanceCovariance) else 1260
        size = f"2,000 assets, {n_rows:,} rows"
        yield Job(name=name, size=size, ours=partial(ours.cor, market(2000, n_rows)))
    yield Job(
        name="Distance correlation",
        size="20 assets, 10,000 rows",
        ours=partial(ac.DistanceCovariance().cor, market(20, 10_000)),
    )
    yield _job(
        "Gerber", market(200), ac.GerberCovariance().cor, "skfolio", moments.GerberCovariance().fit
    )
    yield _job(
        "Variation of information",
        market(50),
        partial(ac.cor_and_dist, ac.VariationInfoDistance(bins="freedman_diaconis"), "pearson"),
        "Riskfolio-Lib",
        partial(var_info_matrix, bins_info="FD"),
    )


def _processing() -> Iterator[Job]:
    for name, mp, peer in (
        ("Denoise", ac.MatrixProcessing(dn=ac.Denoise(alg="fixed")), moments.DenoiseCovariance()),
        ("Detone", ac.MatrixProcessing(dt=ac.Detone()), moments.DetoneCovariance()),
    ):
        for n_assets in (50, 500, 2000):
            yield _job(
                name, market(n_assets), ac.ProcessedCovariance(mp=mp).cor, "skfolio", peer.fit
            )
    for n_assets in (500, 2000):
        yield _job(
            "Pearson, late listings, repaired",
            listings(n_assets),
            ac.ProcessedCovariance().cor,
            "pandas, then skfolio's clipping",
            lambda returns: cov_nearest(pd.DataFrame(returns).corr().fillna(0).to_numpy()),
        )
