"""New assets, and tables past N x N."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.cluster import MiniBatchKMeans
from sklearn.neighbors import KNeighborsClassifier

import asset_clusters as ac
from benchmarks.harness import Job, dated, market


def planted(n_assets: int, n_rows: int, dtype: type[np.floating]) -> tuple[np.ndarray, ac.Ints]:
    """Sixty unequal groups and one of 12, drawn a row at a time so that a million series fit."""
    rng = np.random.default_rng(n_assets)
    labels = rng.choice(60, n_assets, p=rng.dirichlet(np.full(60, 5.0)))
    labels[rng.choice(n_assets, 12, replace=False)] = 60
    betas, loadings = rng.uniform(0.7, 1.3, (2, n_assets))
    returns = np.empty((n_rows, n_assets), dtype)
    for row in returns:
        common = betas * rng.normal() + 0.8 * loadings * rng.normal(size=61)[labels]
        row[:] = 0.01 * (common + rng.standard_normal(n_assets, np.float32))
    return returns, labels


def _standardised(returns: np.ndarray) -> np.ndarray:
    """One series a row, on one scale, without which the peers would cluster by volatility."""
    series = np.array(returns.T, order="C")
    series -= series.mean(axis=1, keepdims=True)
    series /= np.sqrt(np.einsum("it,it->i", series, series))[:, None]
    return series


def _mini_batch(returns: np.ndarray) -> object:
    return MiniBatchKMeans(61, random_state=0).fit(_standardised(returns))


def _neighbours(result: ac.Clusters, returns: np.ndarray) -> object:
    old, new = np.split(_standardised(returns), [len(result.assets)])
    return KNeighborsClassifier().fit(old, result.labels).predict(new)


def jobs() -> Iterator[Job]:
    for n_assets in (100, 2000):
        returns = market(n_assets)
        result = ac.find_clusters(returns[:, : n_assets * 9 // 10])
        yield Job(
            name="`assign`, a tenth new",
            size=f"{n_assets:,} x 1,260",
            ours=partial(ac.assign, result, returns),
            peer_name="`KNeighborsClassifier`",
            peer=partial(_neighbours, result, returns),
        )
        frame = dated(returns)
        named = ac.find_clusters(frame.iloc[:, : n_assets * 9 // 10])
        yield Job(
            name="`assign`, a tenth new, pandas",
            size=f"{n_assets:,} x 1,260",
            ours=partial(ac.assign, named, frame),
            peer_name="`KNeighborsClassifier`",
            peer=partial(_neighbours, named, frame),
        )
    for n_assets, n_rows, dtype in [
        (20_000, 1000, np.float64),
        (100_000, 750, np.float64),
        (100_000, 750, np.float32),
    ]:
        returns = planted(n_assets, n_rows, dtype)[0]
        size = f"{n_assets:,} x {n_rows:,}, {dtype.__name__}"
        yield Job(
            name="`find_clusters`",
            size=size,
            ours=partial(ac.find_clusters, returns),
            peer_name="`MiniBatchKMeans`, given k",
            peer=partial(_mini_batch, returns),
        )
    trials = partial(ac.analysis.effective_trials, returns)
    yield Job(name="`effective_trials`", size=size, ours=trials)
