from itertools import combinations

import numpy as np
import pytest
from asset_clusters_trees import AssetNames, MinimaxLinkage, prototypes
from hypothesis import given, settings

import asset_clusters as ac
from asset_clusters import io, testing


def test_contracts():
    testing.check_linkage("minimax", max_examples=100)
    testing.check_preorder_strategy(AssetNames(names=list("abcdef")), max_assets=6)


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(testing.distance_matrices(min_assets=2, max_assets=16))
def test_each_merge_has_the_least_radius(distance):
    def radius(members):
        return distance[np.ix_(members, members)].max(axis=1).min()

    clusters = {leaf: [leaf] for leaf in range(len(distance))}
    for node, (left, right, height, _) in enumerate(
        MinimaxLinkage().merges(distance), len(distance)
    ):
        assert height == min(radius(a + b) for a, b in combinations(clusters.values(), 2))
        clusters[node] = clusters.pop(int(left)) + clusters.pop(int(right))
        assert height == radius(clusters[node])


def test_every_asset_is_within_the_cut_height_of_its_prototype():
    estimator = ac.ClustersEstimator(alg=ac.HClustAlgorithm(linkage="minimax"), onc=4)
    result = ac.clusterise(estimator, ac.simulate_market().returns)
    centres = np.array(list(prototypes(result).values()))
    assert result.labels[centres].tolist() == [0, 1, 2, 3]
    to_centre = result.D[np.arange(len(result.D)), centres[result.labels]]
    assert to_centre.max() == result.res.heights[-4]


def test_leaves_are_listed_by_name():
    root, _ = ac.to_tree([[2, 0, 1.0, 2], [1, 3, 2.0, 3]])
    names = io.from_dict({"type": "asset_names", "names": ["A", "B", "C"]})
    assert ac.pre_order(root, names) == ["B", "C", "A"]
    with pytest.raises(ac.InputError, match="Node 2 is not one of the 2 named assets"):
        ac.pre_order(root, AssetNames(names=["A", "B"]))
    with pytest.raises(ac.InputError, match="one name per asset"):
        AssetNames(names="ABC")
