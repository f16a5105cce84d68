import itertools
import math

import attrs
import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist, squareform

import asset_clusters as ac
from asset_clusters import testing

CHECKS = {
    ac.AbstractOptimalNumberClustersAlgorithm: testing.check_rule,
    ac.AbstractDistanceAlgorithm: testing.check_distance,
    ac.AbstractDistanceEstimator: testing.check_distance,
    ac.AbstractLinkage: testing.check_linkage,
    ac.AbstractClustersAlgorithm: testing.check_algorithm,
    ac.AbstractPreorderBy: testing.check_preorder_strategy,
}
BUILT_INS = [
    pytest.param(
        check, ac.StatedCount(k=2) if entry.name == "stated" else entry.name, id=entry.name
    )
    for entry in ac.registered()
    for base, check in CHECKS.items()
    if entry.plugin == "built-in" and issubclass(entry.cls, base)
]
TICKS = itertools.count()


def faulty(base, **methods):
    return type("Faulty", (base,), methods)()


def fails(cause):
    return pytest.raises(AssertionError, match=f"(?s)Faulty .* breaks its contract.*{cause}")


def average(distance):
    return linkage(squareform(distance), "average")


@pytest.mark.parametrize(("check", "part"), BUILT_INS)
def test_built_ins_keep_their_contracts(check, part):
    check(part, max_examples=25, **({"min_assets": 9} if part == "dbht" else {}))


@pytest.mark.parametrize(
    ("scores", "cause"),
    [
        (lambda c: {2: 1.0}, "out of range"),
        (lambda c: {1: "good"}, "not a number"),
        (lambda c: {1: next(TICKS)}, "changed between two runs"),
        (lambda c: {1: math.nan}, "scored no count"),
        (lambda c: {1: c.tree.n_assets}, "AttributeError"),
        (lambda c: {1: 1 / float(c.distance.max())}, "ZeroDivisionError"),
        (lambda c: np.fill_diagonal(c.distance, 1), "read-only"),
    ],
)
def test_faulty_rules_fail(scores, cause):
    with fails(cause):
        testing.check_rule(
            faulty(ac.AbstractOptimalNumberClustersAlgorithm, scores=staticmethod(scores))
        )


@pytest.mark.parametrize(
    ("merges", "cause"),
    [
        (lambda d: average(d)[:, :3], "malformed"),
        (lambda d: average(d) + np.array([0, 0, next(TICKS), 0]), "changed between two runs"),
        (lambda d: average(d) + np.array([0, 0, d[0, 1], 0]), "order of the assets"),
        (lambda d: average(d) * [1, 1, 1 / float(d.max()), 1], "ZeroDivisionError"),
    ],
)
def test_faulty_linkages_fail(merges, cause):
    with fails(cause):
        testing.check_linkage(faulty(ac.AbstractLinkage, merges=staticmethod(merges)))


@attrs.define
class Stripes(ac.AbstractPartitions):
    n_assets: int
    fault: str
    calls: int = 0

    def labels(self, k):
        self.calls += 1
        shift = self.calls if self.fault == "remembers" else 0
        return (np.arange(self.n_assets) + shift) % (min(k, 3) if self.fault == "few" else k)

    def costs(self, k):
        return np.full(self.n_assets, np.nan if self.fault == "nan" else 1.0)


def striped(fault):
    return faulty(ac.AbstractClustersAlgorithm, partitions=lambda _, d: Stripes(len(d), fault))


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("few", "faulty partition for k=4"), ("nan", "not all finite"), ("remembers", "changed")],
)
def test_faulty_algorithms_fail(fault, cause):
    testing.check_algorithm(striped(""), max_examples=5)
    with fails(cause):
        testing.check_algorithm(striped(fault))


@pytest.mark.parametrize(
    ("read", "cause"),
    [
        (lambda node: node.id or "first", "mix the types int, str"),
        (lambda node: next(TICKS), "changed between two runs"),
        (lambda node: "abc"[node.id], "IndexError"),
    ],
)
def test_faulty_preorder_strategies_fail(read, cause):
    with fails(cause):
        testing.check_preorder_strategy(
            faulty(ac.AbstractPreorderBy, get_node_property=staticmethod(read))
        )


def test_a_part_must_be_a_value():
    @attrs.frozen(kw_only=True)
    class Faulty(ac.AbstractPreorderBy[float]):
        sizes: np.ndarray

        def get_node_property(self, node):
            return self.sizes[node.id]

    with fails("unhashable"):
        testing.check_preorder_strategy(Faulty(sizes=np.ones(20)))


def _from_rows(estimate):
    if estimate.returns is None or estimate.returns.has_gaps:
        raise ac.InputError("This distance needs whole returns.")
    return squareform(pdist(estimate.returns.values.T))


@pytest.mark.parametrize(
    ("distance", "cause"),
    [
        (lambda estimate: estimate.correlation.copy(), "from itself"),
        (lambda estimate: (1 - estimate.correlation) * (1 + next(TICKS)), "between two runs"),
        (lambda e: (1 - e.correlation) * e.volatility[0], "order of the assets"),
        (
            lambda estimate: squareform(pdist(estimate.returns.values.T)),
            "handle or refuse returns with gaps",
        ),
        (_from_rows, "would ignore observation weights"),
    ],
)
def test_faulty_distances(distance, cause):
    with fails(cause):
        testing.check_distance(
            faulty(ac.AbstractDistanceEstimator, distance=staticmethod(distance))
        )
