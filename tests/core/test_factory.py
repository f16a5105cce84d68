import copy
import dataclasses
import functools
import pickle
import types
import typing

import attrs
import numpy as np
import pytest
from hypothesis import given, strategies as st

import asset_clusters as ac
from asset_clusters.adapters.sklearn import AssetClusterer

WEIGHTS = st.lists(st.floats(0.1, 9), min_size=1, max_size=6).map(ac.ObsWeights)
OLD = ac.ObsWeights([7, 7])


@attrs.frozen
class Stack:
    """A user's class that the library has never seen."""

    parts: tuple = attrs.field(metadata=ac.FPROP)
    _weights: object = attrs.field(metadata=ac.WPROP)
    untagged: object


STACK = Stack((ac.ClustersEstimator(), ac.SilhouetteScore(), 3), OLD, ac.MeanValue(w=OLD))


@given(WEIGHTS)
def test_factory_touches_tagged_fields_only(weights):
    before = copy.deepcopy(STACK)
    rebuilt = ac.factory(STACK, weights)
    estimator, rule, number = rebuilt.parts
    pearson = estimator.ce.ce
    reached = [
        rebuilt._weights,
        pearson.w,
        pearson.me.w,
        pearson.ce.w,
        rule.alg.mv.w,
        rule.alg.sv.w,
    ]
    assert reached == [weights] * 6
    assert (rebuilt.untagged.w, estimator.onc, number) == (OLD, ac.OptimalNumberClusters(), 3)
    assert before == STACK
    assert ac.factory(rebuilt, weights) == rebuilt == ac.factory(rebuilt)


def test_algorithms_and_results_pass_through(planted):
    result = ac.find_clusters(planted.returns)
    for part in (ac.HClustAlgorithm(), result, None):
        assert ac.factory(part, OLD) is part


def test_an_estimator_with_nowhere_to_put_weights_refuses_them():
    @attrs.frozen(kw_only=True)
    class Unweighted(ac.AbstractCovarianceEstimator):
        def estimate(self, returns):
            return ac.Covariance().estimate(returns)

    with pytest.raises(ac.InputError, match="Unweighted cannot use observation weights"):
        ac.factory(ac.ClustersEstimator(ce=Unweighted()), OLD)


def test_weights_are_immutable_values():
    source = np.array([1.0, 2.0])
    weights = ac.ObsWeights(source)
    source[0] = 9
    assert {weights, pickle.loads(pickle.dumps(weights))} == {ac.ObsWeights([1, 2])}
    assert not weights.values.flags.writeable


def test_exponential_weights_halve_going_back():
    assert ac.ObsWeights.exponential(5, half_life=2).values[::2].tolist() == [0.25, 0.5, 1]


@pytest.mark.parametrize("values", [[], [[1, 2]], [1, -1], [1, np.nan], [0, 0], ["a"], 3])
def test_bad_weights(values):
    with pytest.raises(ac.InputError, match="eights"):
        ac.ObsWeights(values)


def test_estimators_print_as_a_tree():
    assert str(ac.OptimalNumberClusters(max_k=10, alg=ac.SilhouetteScore(alg="mean"))) == (
        "OptimalNumberClusters\n"
        "├─ max_k: 10\n"
        "└─ alg: SilhouetteScore\n"
        "   └─ alg: MeanValue\n"
        "      └─ w: None"
    )


def test_weights_reach_a_custom_cleaning_step():
    @attrs.frozen(kw_only=True)
    class Step(ac.AbstractMatrixProcessingAlgorithm):
        w: ac.ObsWeights | None = attrs.field(default=None, metadata=ac.WPROP)

        def process(self, estimate):
            return estimate.correlation

    assert (
        ac.factory(ac.ProcessedCovariance(mp=ac.MatrixProcessing(alg=Step())), OLD).mp.alg.w == OLD
    )


@attrs.frozen
class Holder:
    part: object = attrs.field(metadata=ac.FPROP)


class Pair(typing.NamedTuple):
    title: str
    cle: object


@dataclasses.dataclass(frozen=True)
class Plain:
    cle: object
    budget: float = 1.0


@attrs.frozen
class Untagged:
    cle: object


@attrs.frozen(kw_only=True)
class OwnEstimator(ac.AbstractClustersEstimator):
    alg: object = attrs.field(default=None, metadata=ac.FPROP)

    def cluster(self, data, axis):
        return ac.find_clusters(data)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda cle: {"a": [cle]},
        lambda cle: types.MappingProxyType({"a": cle}),
        lambda cle: frozenset([cle]),
        lambda cle: Pair("core", cle),
        Plain,
    ],
)
def test_weights_go_through_any_container(wrap):
    holder = Holder(wrap(ac.recommended()))
    rebuilt = ac.factory(holder, OLD).part
    assert (rebuilt, type(rebuilt)) == (wrap(ac.factory(ac.recommended(), OLD)), type(holder.part))
    assert holder.part == wrap(ac.recommended()) != rebuilt


@pytest.mark.parametrize(
    ("part", "message"),
    [
        ("onc", "name 'onc'"),
        (["ward", "pearson"], "name 'pearson'"),
        (AssetClusterer(), "AssetClusterer.*sample_weight"),
        (OwnEstimator(), "OwnEstimator cannot use"),
        (Untagged(ac.recommended()), "Untagged holds an estimator"),
        (types.SimpleNamespace(cle=[ac.recommended()]), "holds an estimator"),
        (functools.partial(ac.clusterise, ac.recommended()), "holds an estimator"),
    ],
)
def test_weights_that_cannot_be_carried_are_refused(part, message):
    with pytest.raises(ac.InputError, match=message):
        ac.factory(Holder(part), OLD)
