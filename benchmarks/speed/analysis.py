"""Stability, effective trials and clustered importance, beside the loops a user would write."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import RandomForestRegressor
from sklearn.inspection import permutation_importance
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold

import asset_clusters as ac
from asset_clusters.analysis import clustered_importance, effective_trials, stability
from benchmarks.harness import Job, market
from benchmarks.peers import skfolio_labels


def jobs() -> Iterator[Job]:
    yield _stability(market(50), peer_resamples=50, target=2)
    yield _stability(market(500), peer_resamples=10, target=3)
    yield _trials(market(200, 250))
    yield _trials(market(2000))
    clustered = market(40, 2000)
    unrelated = np.random.default_rng(0).standard_normal(clustered.shape)
    forest = RandomForestRegressor(20, max_depth=6, max_features="sqrt", random_state=0)
    yield _importance(Ridge(), clustered, "ridge")
    yield _importance(Ridge(), pd.DataFrame(clustered).add_prefix("x"), "ridge, dataframe")
    yield _importance(forest, clustered, "forest")
    yield _importance(Ridge(), unrelated, "ridge, no two alike")
    yield _importance(forest, unrelated, "forest, no two alike")


def _skfolio_bootstrap(returns: ac.Floats, n_resamples: int) -> ac.Floats:
    rng, (n_rows, n_assets) = np.random.default_rng(0), returns.shape
    together = np.zeros((n_assets, n_assets))
    for _ in range(n_resamples):
        rows = (rng.integers(n_rows, size=(n_rows // 10, 1)) + np.arange(10)).ravel() % n_rows
        labels = skfolio_labels(returns[rows])
        together += labels[:, None] == labels
    return together / n_resamples


def _stability(returns: ac.Floats, peer_resamples: int, target: float) -> Job:
    return Job(
        name="`stability`, 200 resamples",
        size=f"{returns.shape[1]:,} assets",
        ours=lambda: stability(returns),
        peer_name="skfolio loop",
        peer=lambda: _skfolio_bootstrap(returns, peer_resamples),
        peer_scale=200 / peer_resamples,
        target=target,
    )


def _simulated_maxima(returns: ac.Floats) -> tuple[ac.Ints, ac.Floats]:
    correlation = np.corrcoef(returns.T)
    draws = np.random.default_rng(0).multivariate_normal(
        np.zeros(len(correlation)), correlation, 2000, method="eigh"
    )
    return skfolio_labels(returns), draws.max(axis=1)


def _trials(returns: ac.Floats) -> Job:
    return Job(
        name="`effective_trials`",
        size=f"{returns.shape[1]:,} trials",
        ours=lambda: effective_trials(returns),
        peer_name="skfolio and NumPy's normal draws",
        peer=lambda: _simulated_maxima(returns),
    )


def _importance(model: BaseEstimator, features: ac.Floats | pd.DataFrame, name: str) -> Job:
    target = np.asarray(features)[:, :5].sum(axis=1)
    train, test = next(KFold(5).split(features))

    def one_fold() -> object:
        fitted = clone(model).fit(features.take(train, axis=0), target[train])
        return permutation_importance(fitted, features.take(test, axis=0), target[test])

    return Job(
        name=f"`clustered_importance`, {name}",
        size=f"{features.shape[1]} features",
        ours=lambda: clustered_importance(model, features, target),
        peer_name="scikit-learn loop",
        peer=one_fold,
        peer_scale=5,
    )
