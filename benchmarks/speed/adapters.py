"""Each adapter beside the class that it replaces, and skfolio's HRP with and without them."""

from collections.abc import Iterator

import pandas as pd
from skfolio.cluster import HierarchicalClustering
from skfolio.distance import PearsonDistance, SpearmanDistance
from skfolio.optimization import HierarchicalRiskParity
from skfolio.seriation import HierarchicalSeriation
from sklearn.cluster import FeatureAgglomeration

import asset_clusters as ac
from asset_clusters.adapters.skfolio import Clustering, Distance, Seriation, Tracked
from asset_clusters.adapters.sklearn import AssetClusterer
from benchmarks.harness import Job, market


def jobs() -> Iterator[Job]:
    for n_assets in (50, 1000):
        returns = pd.DataFrame(market(n_assets)).add_prefix("asset ")
        yield from _scikit_learn(returns)
        yield from _distances(returns)
        yield from _trees(returns)
    for n_assets in (50, 300):
        yield from _risk_parity(pd.DataFrame(market(n_assets)).add_prefix("asset "))


def _size(returns: pd.DataFrame) -> str:
    return f"{returns.shape[1]:,} assets"


def _scikit_learn(returns: pd.DataFrame) -> Iterator[Job]:
    ours = AssetClusterer().fit(returns)
    theirs = FeatureAgglomeration(ours.n_clusters_).fit(returns)
    yield Job(
        name="`AssetClusterer.fit`, k chosen",
        size=_size(returns),
        ours=lambda: ours.fit(returns),
        peer_name="`FeatureAgglomeration`, k given",
        peer=lambda: theirs.fit(returns),
    )
    yield Job(
        name="`AssetClusterer.transform`",
        size=_size(returns),
        ours=lambda: ours.transform(returns),
        peer_name="`FeatureAgglomeration`",
        peer=lambda: theirs.transform(returns),
    )


def _distances(returns: pd.DataFrame) -> Iterator[Job]:
    for name, ours, theirs in (
        ("robust", Distance(), PearsonDistance()),
        ("Pearson", Distance(ac.Covariance()), PearsonDistance()),
        ("Spearman", Distance(ac.SpearmanCovariance()), SpearmanDistance()),
    ):
        yield Job(
            name=f"`Distance`, {name}",
            size=_size(returns),
            ours=lambda ours=ours: ours.fit(returns),
            peer_name=f"`{type(theirs).__name__}`",
            peer=lambda theirs=theirs: theirs.fit(returns),
        )


def _trees(returns: pd.DataFrame) -> Iterator[Job]:
    distance = pd.DataFrame(PearsonDistance().fit(returns).distance_, columns=returns.columns)
    named = distance.set_axis(returns.columns)
    yield Job(
        name="`Clustering`",
        size=_size(returns),
        ours=lambda: Clustering(n_observations=len(returns), formula="simple").fit(distance),
        peer_name="`HierarchicalClustering`",
        peer=lambda: HierarchicalClustering().fit(distance),
    )
    yield Job(
        name="`Seriation`",
        size=_size(returns),
        ours=lambda: Seriation(formula="simple").fit(named),
        peer_name="`HierarchicalSeriation`",
        peer=lambda: HierarchicalSeriation().fit(named),
    )


def _risk_parity(returns: pd.DataFrame) -> Iterator[Job]:
    for name, model in (
        ("with `Seriation`", HierarchicalRiskParity(seriation_estimator=Seriation())),
        (
            "in `Tracked`",
            Tracked(HierarchicalRiskParity(), ac.analysis.track(returns, progress=False)),
        ),
    ):
        yield Job(
            name=f"skfolio's HRP {name}",
            size=_size(returns),
            ours=lambda model=model: model.fit(returns),
            peer_name="without",
            peer=lambda: HierarchicalRiskParity().fit(returns),
            target=None,  # Most of what remains is skfolio's own allocation.
        )
