"""The figures that PortfolioOptimisers.jl gives for skfolio's 20 stocks."""

import numpy as np
import pytest

import asset_clusters as ac
from tests.support import clades, linkage_from

# fmt: off
WARD_MERGES = [
    [0, 12], [1, 20], [6, 3], [2, 8], [23, 5], [13, 9], [25, 15], [21, 22], [7, 11], [10, 28],
    [29, 14], [17, 30], [18, 26], [4, 19], [33, 16], [24, 27], [32, 31], [34, 35], [37, 36],
]
WARD_HEIGHTS = [
    0.2992796916890263, 0.3905612031361099, 0.4116454947407609, 0.22529867864314176,
    0.48924055164900887, 0.28518628966607656, 0.38008631653392483, 0.58425801808901,
    0.4209146698909511, 0.4605479608276049, 0.491265779899127, 0.5080236207888611,
    0.6028393326616824, 0.24670816017739164, 0.5174631833197462, 0.6821605083740293,
    0.739945604975504, 0.9602133336085281, 1.0707389175241802,
]
# fmt: on


@pytest.fixture(scope="module")
def result(sp500):
    return ac.clusterise(ac.ClustersEstimator(), sp500)


def test_pearson(result):
    expected = [0.7309937996487316, 0.8208633322850427, 0.8984810108033087]
    assert result.S[[0, 0, 2], [1, 12, 8]] == pytest.approx(expected, abs=1e-9)


def test_ward_tree(result):
    expected = clades(linkage_from(WARD_MERGES, WARD_HEIGHTS))
    assert clades(result.linkage_matrix) == pytest.approx(expected, abs=1e-9)


def test_default_labels(result):
    assert ac.assignments(result).tolist() == [
        0,
        0,
        0,
        0,
        0,
        0,
        0,
        1,
        0,
        1,
        1,
        1,
        0,
        1,
        1,
        1,
        0,
        1,
        1,
        0,
    ]
    assert result.groups[1][:3] == ["JNJ", "KO", "LLY"]


def test_cuts_do_not_depend_on_the_order_of_rows(result):
    unsorted = ac.Dendrogram(linkage_from(WARD_MERGES, WARD_HEIGHTS))
    assert unsorted.labels(4).tolist() == [
        0,
        0,
        0,
        0,
        1,
        0,
        0,
        2,
        0,
        3,
        2,
        2,
        0,
        3,
        2,
        3,
        1,
        2,
        3,
        1,
    ]
    assert all(np.array_equal(unsorted.labels(k), result.cut(k).labels) for k in range(1, 21))


@pytest.mark.parametrize(
    ("rule", "k", "scores"),
    [
        (
            ac.SecondOrderDifference(),
            2,
            {2: 10.790431047877803, 3: -11.865836717173693, 4: 0.870024136386661},
        ),
        (
            ac.SecondOrderDifference(alg="mean"),
            2,
            {2: 0.06992435551489518, 3: -0.06637830117573618, 4: -0.4351705721480372},
        ),
        (
            ac.SilhouetteScore(),
            2,
            {2: 2.9433190894003154, 3: 1.985425442572176, 4: 1.8684689555285685},
        ),
        (
            ac.SilhouetteScore(alg="mean"),
            3,
            {2: 0.14142873020497077, 3: 0.18531167745531188, 4: 0.18248834970314146},
        ),
    ],
)
def test_scores(sp500, rule, k, scores):
    onc = ac.OptimalNumberClusters(alg=rule)
    result = ac.clusterise(ac.ClustersEstimator(onc=onc), sp500)
    assert result.scores == pytest.approx(scores, abs=1e-9)
    assert result.k == k == ac.optimal_number_clusters(onc, result.res, result.D)


def test_optimal_order_is_shorter_than_the_best_known(result):
    length = result.D[result.order[:-1], result.order[1:]].sum()
    assert length <= 7.905195188642233
