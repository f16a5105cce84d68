from functools import partial

import attrs
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

import asset_clusters as ac
from asset_clusters.dependence.distances import profiles
from tests.dependence import oracles
from tests.dependence.markets import assert_correlation, assert_distance, tied_returns, with_gaps

FORMULAS = {
    "simple": lambda rho, p: np.sqrt((1 - rho**p) / (2 if p % 2 else 1)),
    "absolute": lambda rho, p: np.sqrt(1 - np.abs(rho) ** p),
    "correlation": lambda rho, p: np.sqrt(np.minimum(1 - rho**p, 1)),
    "log": lambda rho, p: -p * np.log(np.abs(rho)),
}


@pytest.mark.parametrize("name", FORMULAS)
@pytest.mark.parametrize("power", [None, 2, 3])
def test_formulas(name, power):
    rho, distance = ac.cor_and_dist(ac.Distance(alg=name, power=power), "pearson", tied_returns())
    assert rho.min() < 0
    assert_distance(distance)
    assert_allclose(distance, FORMULAS[name](rho, power or 1))


def test_the_log_distance_is_finite_at_zero_correlation():
    distance = ac.cor_and_dist("log", "pearson", ac.from_correlation(np.eye(2)))[1]
    assert distance[0, 1] == pytest.approx(26 * np.log(2))


@pytest.mark.parametrize("normalise", [True, False])
def test_variation_of_information(normalise):
    returns = with_gaps(tied_returns())
    de = ac.Distance(alg=ac.VariationInfoDistance(normalise=normalise), power=2)
    distance = ac.cor_and_dist(de, "kendall", returns)[1]
    assert_distance(distance)
    expected = oracles.on_shared_rows(partial(oracles.variation, normalise=normalise), returns, 0.0)
    assert_allclose(distance, expected**2)


@pytest.mark.parametrize("de", ["variation_of_information", "canonical"])
def test_weights_reach_the_variation_of_information_by_every_route(de):
    returns, repeats = tied_returns(), np.arange(120) % 3
    weights = ac.ObsWeights(repeats, "frequency")
    expected = oracles.on_shared_rows(oracles.variation, np.repeat(returns, repeats, axis=0), 0.0)
    for estimator in (
        ac.factory(ac.ClustersEstimator(ce="mutual_information", de=de), weights),
        ac.ClustersEstimator(ce=ac.MutualInfoCovariance(w=weights), de=de),
        ac.ClustersEstimator(de=ac.VariationInfoDistance(w=weights)),
    ):
        assert_allclose(ac.clusterise(estimator, returns).D, expected)


@pytest.mark.parametrize(
    ("ce", "alg"),
    [
        ("spearman", "simple"),
        ("lower_tail", "log"),
        ("distance_correlation", "correlation"),
        (ac.MutualInfoCovariance(bins=5), ac.VariationInfoDistance(bins=5)),
    ],
)
@pytest.mark.parametrize("kind", [ac.Distance, ac.DistanceDistance])
def test_the_canonical_distance(ce, alg, kind):
    returns = tied_returns()
    for estimator in (ce, ac.ProcessedCovariance(ce=ce)):
        chosen = ac.cor_and_dist(kind(alg="canonical", power=2), estimator, returns)[1]
        assert np.array_equal(
            chosen, ac.cor_and_dist(kind(alg=alg, power=2), estimator, returns)[1]
        )


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "chebyshev"])
def test_the_distance_of_distances_keeps_its_digits_for_twins(metric, monkeypatch):
    monkeypatch.setattr(profiles, "_BLOCK_CELLS", 150)
    returns = tied_returns()
    returns[:, 2], returns[:, 3] = returns[:, 0], returns[:, 0] + 1e-5 * returns[:, 3]
    base = ac.cor_and_dist("simple", "pearson", returns)[1]
    distance = ac.cor_and_dist(ac.DistanceDistance(metric=metric), "pearson", returns)[1]
    assert_distance(distance)
    assert_allclose(distance, cdist(base, base, metric), rtol=1e-9, atol=1e-15)


def test_reference_count_on_the_distance_of_distances(sp500):
    estimator = ac.ClustersEstimator(
        de="distance_distance", onc=ac.OptimalNumberClusters(alg="silhouette")
    )
    assert ac.clusterise(estimator, sp500).k == 2


def test_an_unknown_name_lists_the_formulas():
    with pytest.raises(ac.InputError, match="'absolute', .*'variation_of_information'"):
        ac.ClustersEstimator(de="absolut")


@attrs.frozen(kw_only=True)
class Given(ac.AbstractCovarianceEstimator):
    matrix: object

    def estimate(self, returns):
        return ac.Estimate(correlation=self.matrix, assets=returns.assets)


@attrs.frozen(kw_only=True)
class GivenDistance(ac.AbstractDistanceAlgorithm):
    matrix: object

    def distance(self, estimate, power):
        return self.matrix


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.array([[1, np.nan], [np.nan, 1]]), "gave nan for 0 and 1"),
        (np.array([[1, 0.2], [0.3, 1]]), "not symmetric"),
        (np.array([[1, 1.5], [1.5, 1]]), "outside"),
        (np.eye(3), r"shape \(2, 2\)"),
        (None, "got NoneType"),
    ],
)
def test_a_faulty_estimator_is_named(matrix, message):
    for ce in (Given(matrix=matrix), ac.ProcessedCovariance(ce=Given(matrix=matrix))):
        with pytest.raises(ac.PluginError, match=f"^Given .*{message}"):
            ac.cor_and_dist("simple", ce, tied_returns()[:, :2])


@pytest.mark.parametrize("cells", [(np.inf, np.inf), (-1.0, -1.0), (0.2, 0.3)])
def test_a_faulty_distance_is_named(cells):
    alg = GivenDistance(matrix=np.array([[0, cells[0]], [cells[1], 0]]))
    with pytest.raises(ac.PluginError, match="^GivenDistance"):
        ac.cor_and_dist(alg, "pearson", tied_returns()[:, :2])


def test_a_plugins_round_off_is_forgiven_and_its_returns_are_attached():
    ce = Given(matrix=np.array([[1 + 1e-15, 0.3], [0.3 + 1e-15, 1]]))
    rho, distance = ac.cor_and_dist("variation_of_information", ce, tied_returns()[:, :2])
    assert_correlation(rho)
    assert_distance(distance)


def test_an_estimator_with_no_weight_field_refuses_weights():
    with pytest.raises(ac.InputError, match="Given cannot use observation weights"):
        ac.factory(ac.ProcessedCovariance(ce=Given(matrix=None)), [1, 2, 3])
