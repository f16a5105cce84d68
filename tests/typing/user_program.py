"""A user's program. It must pass `mypy --strict`, and run, with the plugins installed."""

from collections.abc import Mapping
from typing import assert_type

import attrs
from asset_clusters_quadrant import QuadrantCovariance
from asset_clusters_trees import AssetNames, prototypes

import asset_clusters as ac
from asset_clusters import io


@attrs.frozen(kw_only=True)
class MeanSilhouette(ac.AbstractOptimalNumberClustersAlgorithm):
    penalty: float = 0.0

    def scores(self, candidates: ac.Candidates) -> Mapping[int, float]:
        counts = range(2, candidates.max_k + 1)
        return {k: float(candidates.silhouettes(k).mean()) - self.penalty * k for k in counts}


@attrs.frozen(kw_only=True)
class Optimiser:
    clustering: ac.ClustersEstimator = attrs.field(metadata=ac.FPROP)


def mistakes_that_mypy_must_catch(root: ac.ClusterNode) -> None:
    """Strict mode reports an ignore comment that is not needed."""
    MeanSilhouette(penalty="high")  # type: ignore[arg-type]
    MeanSilhouette().penalty = 1.0  # type: ignore[misc]
    ac.ClustersEstimator(linkage="ward")  # type: ignore[call-arg]
    ac.AbstractLinkage()  # type: ignore[abstract]
    ac.pre_order(root)[0].upper()  # type: ignore[attr-defined]


market = ac.simulate_market((9, 8, 8), group=1.5)
weights = ac.ObsWeights.exponential(len(market.returns), half_life=500)
assert not ac.plugin_problems()

rule = assert_type(ac.factory(MeanSilhouette(), weights), MeanSilhouette)
for alg in (rule, "gap", "calinski_harabasz", "dunn"):
    estimator = ac.ClustersEstimator(
        ce="quadrant",
        alg=ac.HClustAlgorithm(linkage="minimax"),
        onc=ac.OptimalNumberClusters(alg=alg),
    )
    optimiser = assert_type(ac.factory(Optimiser(clustering=estimator), weights), Optimiser)
    result = assert_type(ac.clusterise(optimiser.clustering, market.returns), ac.Clusters)
    assert assert_type(result.labels, ac.Ints).tolist() == market.labels.tolist(), alg

assert optimiser.clustering.ce == QuadrantCovariance(w=weights)
assert io.from_toml(io.to_toml(optimiser.clustering)) == optimiser.clustering

assert ac.clusterise(ac.ClustersEstimator(onc=rule), market.returns).k == 3
tree, k = ac.optimal_number_clusters(rule, ac.HClustAlgorithm(), result.D)
flat, k = ac.optimal_number_clusters("silhouette", "kmeans", result.D)
assert_type(tree, ac.Dendrogram)
assert_type(flat, ac.FlatClustering)
assert assert_type(ac.optimal_number_clusters(rule, tree, result.D), int) == flat.k
assert_type(ac.resolve("ward", ac.AbstractLinkage), ac.AbstractLinkage)

root, _ = ac.to_tree(result.res)
ids = assert_type(ac.pre_order(root), list[int])
names = assert_type(ac.pre_order(root, AssetNames(names=result.assets)), list[str])
assert names == [str(leaf) for leaf in ids]
print("Prototypes:", prototypes(result))
