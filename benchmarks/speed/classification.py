"""The daily uses of a classification, beside the lines of pandas that a user would write."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from sklearn.metrics import adjusted_rand_score

import asset_clusters as ac
from asset_clusters import analysis
from asset_clusters.adapters.caps import group_caps
from benchmarks.harness import Job, market


def jobs() -> Iterator[Job]:
    yield from _jobs(50, 252)
    yield from _jobs(2000, 1260)


def _jobs(n_assets: int, n_rows: int) -> Iterator[Job]:
    dates = pd.bdate_range("2020-01-01", periods=n_rows)
    returns = pd.DataFrame(market(n_assets, n_rows), dates).add_prefix("A")
    result, rng = ac.find_clusters(returns), np.random.default_rng(0)
    groups = pd.Series(result.labels, returns.columns)
    known = pd.Series(rng.integers(11, size=n_assets), returns.columns).map("Sector {}".format)
    signal = pd.Series(rng.normal(size=n_assets), returns.columns)
    correlation = pd.DataFrame(np.corrcoef(returns.T), returns.columns, returns.columns)
    array, labels = np.ascontiguousarray(returns), result.labels
    job = partial(Job, size=f"{n_assets:,} assets", peer_name="pandas")
    yield job(
        name="`neutralise`, a table",
        ours=lambda: analysis.neutralise(returns, groups),
        peer=lambda: returns - returns.T.groupby(groups).transform("mean").T,
    )
    yield job(
        name="`neutralise`, one signal",
        ours=lambda: analysis.neutralise(signal, groups),
        peer=lambda: signal - signal.groupby(groups).transform("mean"),
    )
    yield job(
        name="`cluster_returns`",
        ours=lambda: analysis.cluster_returns(groups, returns),
        peer=lambda: returns.T.groupby(groups).mean().T,
    )
    yield job(
        name="`neutralise`, a NumPy table",
        ours=lambda: analysis.neutralise(array, labels),
        peer=lambda: array.T - pd.DataFrame(array.T, copy=False).groupby(labels).transform("mean"),
    )
    yield job(
        name="`cluster_returns`, NumPy",
        ours=lambda: analysis.cluster_returns(labels, array),
        peer=lambda: pd.DataFrame(array.T, copy=False).groupby(labels).mean(),
    )
    yield job(
        name="`group_caps`",
        ours=lambda: group_caps(groups, 0.6, returns.columns),
        peer=lambda: pd.get_dummies(groups.loc[returns.columns], dtype=float).to_numpy().T,
    )
    yield job(
        name="`risk_by_cluster`",
        ours=lambda: analysis.risk_by_cluster(signal, groups, returns),
        peer=lambda: _risk(signal, groups, returns),
    )
    yield job(
        name="`explained_variance`",
        ours=lambda: analysis.explained_variance(groups, returns),
        peer=lambda: _explained(groups, returns),
    )
    yield job(
        name="`compare`",
        ours=lambda: analysis.compare(result, known),
        peer_name="pandas and scikit-learn",
        peer=lambda: (
            pd.crosstab(groups, known).idxmax(axis=1),
            adjusted_rand_score(groups, known),
        ),
    )
    yield job(
        name="`peers`",
        ours=lambda: analysis.peers(result, "A7"),
        peer_name="pandas, given the correlation",
        peer=lambda: correlation["A7"].drop("A7").nlargest(5),
    )
    yield job(
        name="`cut(correlation=)` and `representatives`",
        ours=lambda: result.cut(correlation=0.5).representatives,
        peer_name="SciPy and pandas, given the correlation",
        peer=lambda: _representatives(correlation, 0.5),
    )


def _risk(weights: pd.Series, groups: pd.Series, returns: pd.DataFrame) -> pd.DataFrame:
    parts = weights * (returns.cov() @ weights)
    table = pd.DataFrame({"net": weights, "gross": weights.abs(), "risk": parts / parts.sum()})
    return table.groupby(groups).sum()


def _explained(groups: pd.Series, returns: pd.DataFrame) -> float:
    """The squared correlation of each asset with the part of its group that the market leaves."""
    centred = returns - returns.mean()
    rest = centred.rsub(centred.sum(axis=1), axis=0)
    mates = centred.T.groupby(groups).transform("sum").T - centred
    left = mates - rest * (mates * rest).sum() / (rest**2).sum()
    return float(((centred * left).sum() ** 2 / (left**2).sum() / (centred**2).sum()).mean())


def _representatives(correlation: pd.DataFrame, threshold: float) -> list[object]:
    tree = linkage(squareform(1 - correlation.to_numpy(), checks=False), "complete")
    members = correlation.groupby(fcluster(tree, 1 - threshold, "distance")).groups.values()
    return [correlation.loc[names, names].sum().idxmax() for names in members]
