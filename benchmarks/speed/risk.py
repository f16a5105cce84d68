"""`ClusteredCovariance` beside skfolio's denoising and k-BAHC."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
from skfolio.moments import DenoiseCovariance

import asset_clusters as ac
from asset_clusters.adapters import skfolio, sklearn
from benchmarks.harness import Job, market
from benchmarks.risk_peers import MendedBAHC


def jobs() -> Iterator[Job]:
    for n_assets, n_rows in ((20, 252), (500, 252), (500, 1260), (2000, 1260)):
        yield from _jobs(market(n_assets, n_rows))


def _jobs(returns: ac.Floats) -> Iterator[Job]:
    frame = pd.DataFrame(returns).add_prefix("asset ")
    size = f"{returns.shape[1]:,} assets, {len(returns):,} rows"
    adapters = {"skfolio": skfolio.Covariance(), "scikit-learn": sklearn.Covariance()}
    for library, adapter in adapters.items():
        yield Job(
            name=f"{library} adapter `Covariance`",
            size=size,
            ours=partial(adapter.fit, frame),
            peer_name="`DenoiseCovariance`",
            peer=lambda: DenoiseCovariance().fit(frame),
        )
    yield Job(
        name="`ClusteredCovariance.cov`",
        size=size,
        ours=lambda: ac.ClusteredCovariance().cov(returns),
        # The first order and clipped eigenvalues are the package's quickest settings.
        peer_name="`bahc`, 100 resamples",
        peer=lambda: MendedBAHC(returns.T, 1, 2, "no-neg", seed=0).filter_matrix(),
        peer_scale=50,
        target=20,
    )
