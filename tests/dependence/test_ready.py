import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist, squareform

import asset_clusters as ac
from tests.dependence.markets import assert_correlation, assert_distance
from tests.support import block_correlation

DISTANCE = np.sqrt((1 - block_correlation((3, 2))) / 2)


def test_every_kind_of_matrix_gives_the_clusters_of_its_returns(sp500):
    expected = ac.clusterise(ac.ClustersEstimator(), sp500)
    for ready in (
        ac.from_correlation(sp500.corr()),
        ac.from_correlation(sp500.corr().iloc[::-1]),
        ac.from_covariance(sp500.cov()),
        ac.from_distance(np.sqrt((1 - sp500.corr()) / 2)),
    ):
        result = ac.clusterise(ac.ClustersEstimator(), ready)
        assert result.groups == expected.groups
        assert_allclose(result.S, expected.S)
        assert_allclose(result.D, expected.D)
    assert_allclose(ac.from_covariance(sp500.cov()).covariance, sp500.cov())


def test_round_off_is_accepted_and_the_input_is_left_alone():
    matrix = np.array([[1, 1 + 1e-9, 0.3], [1 + 1e-9, 1, 0.3], [0.3 + 1e-9, 0.3, 1]])
    before = matrix.copy()
    assert_correlation(ac.from_correlation(matrix).correlation)
    assert np.array_equal(matrix, before)
    assert_distance(ac.from_distance(1 - matrix).distance)


def test_large_distances_are_kept_and_give_a_similarity_in_range():
    ready = ac.from_distance(100 * DISTANCE)
    assert np.array_equal(ac.clusterise(ac.ClustersEstimator(), ready).D, 100 * DISTANCE)
    assert_correlation(ready.correlation)


@pytest.mark.parametrize(
    ("wrap", "matrix", "message"),
    [
        (ac.from_correlation, np.ones((2, 3)), "must be square"),
        (ac.from_correlation, [[1, np.nan], [np.nan, 1]], "of 0 and 1 is nan"),
        (ac.from_correlation, [[1, 0.2], [0.3, 1]], "not symmetric: the pair 0, 1"),
        (ac.from_correlation, [[1, 1.1], [1.1, 1]], "outside"),
        (ac.from_correlation, DISTANCE, "from_distance"),
        (ac.from_covariance, [[4, 0], [0, 0]], "Asset 1 has 0 on the diagonal"),
        (ac.from_covariance, [[4, 3], [3, 1]], "correlation of 1.5"),
        (ac.from_distance, np.eye(2), "from itself"),
        (ac.from_distance, [[0, -1], [-1, 0]], "negative distance"),
        (ac.from_distance, [[0, 1], [2, 0]], "not symmetric"),
        (ac.from_distance, [[0, np.inf], [np.inf, 0]], "is inf"),
    ],
)
def test_faulty_matrices(wrap, matrix, message):
    with pytest.raises(ac.InputError, match=message):
        wrap(matrix)


def test_the_row_count_is_checked():
    with pytest.raises(ac.InputError, match="n_observations"):
        ac.from_correlation(np.eye(2), n_observations=1)


@pytest.mark.parametrize(
    ("de", "ce", "message"),
    [
        ("simple", "kendall", "KendallCovariance reads returns"),
        ("simple", ac.Covariance(alg="semi"), "SemiMoment reads returns"),
        ("simple", ac.Covariance(ce=ac.GeneralCovariance(ce="oas")), "'oas' reads returns"),
        ("simple", ac.factory(ac.ProcessedCovariance(), [1, 2, 3]), "weights cannot apply"),
        ("variation_of_information", "pearson", "VariationInfoDistance reads returns"),
    ],
)
def test_what_a_ready_correlation_would_ignore_is_refused(de, ce, message):
    with pytest.raises(ac.InputError, match=message):
        ac.cor_and_dist(de, ce, ac.from_correlation(np.eye(3)))


@pytest.mark.parametrize(
    ("de", "mp", "message"),
    [
        ("log", ac.MatrixProcessing(), "LogDistance"),
        (ac.Distance(power=2), ac.MatrixProcessing(), "power=2"),
        (ac.DistanceDistance(alg="absolute"), ac.MatrixProcessing(), "SimpleAbsoluteDistance"),
        ("simple", ac.MatrixProcessing(dt=ac.Detone()), "MatrixProcessing.dt"),
    ],
)
def test_what_a_ready_distance_would_ignore_is_refused(de, mp, message):
    with pytest.raises(ac.InputError, match=f"{message} .* ready distance"):
        ac.cor_and_dist(de, ac.ProcessedCovariance(mp=mp), ac.from_distance(DISTANCE))


def test_a_ready_distance_takes_the_distance_of_distances():
    distance = ac.cor_and_dist("distance_distance", "pearson", ac.from_distance(DISTANCE))[1]
    assert_allclose(distance, cdist(DISTANCE, DISTANCE))


def test_a_ready_matrix_has_no_axis():
    with pytest.raises(ac.InputError, match="axis=1"):
        ac.cor_and_dist("simple", "pearson", ac.from_distance(DISTANCE), axis=1)


def test_condensed_distances():
    for condensed in (squareform(DISTANCE), squareform(DISTANCE).tolist()):
        assert np.array_equal(ac.from_distance(condensed).distance, DISTANCE)
    with pytest.raises(ac.InputError, match="vector of 4 distances"):
        ac.from_distance(np.ones(4))


def test_an_asset_without_correlations_is_named(sp500):
    with pytest.raises(ac.InputError, match="Asset 'CASH' has no correlation"):
        ac.from_correlation(sp500.assign(CASH=0.0).corr())


def test_a_ready_matrix_is_a_type_of_its_own(planted):
    correlation, distance = ac.cor_and_dist("distance", "pearson", planted.returns)
    assert repr(ac.from_correlation(correlation, n_observations=250)) == (
        "ReadyMatrix(<12 assets>, n_observations=250)"
    )
    assert isinstance(ac.from_distance(distance), ac.ReadyDistance)
    with pytest.raises(TypeError, match="distance"):  # It would be ignored there.
        ac.Estimate(correlation=correlation, assets=tuple(range(12)), distance=distance)
