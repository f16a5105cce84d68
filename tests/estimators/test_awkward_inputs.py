"""Inputs that break other tools, on 250 rows of 12 assets in groups of 5, 4 and 3."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import asset_clusters as ac
from tests.support import block_correlation, blocks

NAMES = list("ABCDEFGHIJKL")
DATES = pd.bdate_range("2020-01-01", periods=250)


@pytest.fixture
def frame(planted):
    return pd.DataFrame(planted.returns, columns=NAMES, index=DATES)


@pytest.fixture(params=["find_clusters", "clusterise"])
def cluster(request):
    if request.param == "find_clusters":
        return ac.find_clusters
    return lambda returns: ac.clusterise(ac.ClustersEstimator(onc="silhouette"), returns)


def test_gaps_and_a_late_listing(cluster, frame, planted):
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.03)
    frame.iloc[:150, 4] = np.nan
    result = cluster(frame)
    assert (result.labels.tolist(), result.filled_pairs) == (planted.labels.tolist(), 0)


def test_histories_that_never_overlap(cluster, frame, planted):
    first, second = np.flatnonzero(planted.labels == 0)[:2]
    truth = cluster(frame).S[first, second]
    frame.iloc[:125, first] = frame.iloc[125:, second] = np.nan
    result = cluster(frame)
    assert (result.labels.tolist(), result.filled_pairs) == (planted.labels.tolist(), 1)
    assert result.S[first, second] == pytest.approx(truth, abs=0.12)


CASH = 100 * 1.0001 ** np.arange(251)


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ([0.01, 0.02] + [np.nan] * 248, "too few observations"),
        (np.nan, "no observations"),
        (0.0, "constant"),
        (0.1, "constant"),
        (CASH[1:] / CASH[:-1] - 1, "constant up to rounding"),
        (np.resize([0, 2e-16, -1e-16], 250), "constant up to rounding"),
    ],
)
def test_unusable_assets(cluster, frame, values, reason):
    with_odd_one = frame.assign(ODD=values)
    with pytest.raises(ac.InputError, match=f"'ODD'.*{reason}.*screen"):
        cluster(with_odd_one)
    usable, reasons = ac.screen(with_odd_one)
    assert usable.equals(frame)
    assert list(reasons) == ["ODD"]


def test_screen_keeps_the_type_and_the_dates(frame):
    table = pl.from_pandas(frame.assign(ODD=0.0).reset_index(names="date"))
    assert ac.screen(table)[0].columns == ["date", *NAMES]
    assert ac.screen(frame.assign(ODD=0.0).to_numpy())[0].shape == (250, 12)
    assert ac.screen(frame * 0)[0].shape[1] == 0


def test_an_infinite_value(cluster, frame):
    frame.iloc[7, 2] = -np.inf
    with pytest.raises(ac.InputError, match="'C'.*infinite.*row 7"):
        cluster(frame)


@pytest.mark.parametrize("marker", [-99.99, -999, -9999])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_gap_markers(cluster, frame, marker, dtype):
    frame.iloc[3, 1] = marker
    with pytest.raises(ac.InputError, match=f"'B' holds {marker}.*NaN"):
        cluster(frame.astype(dtype))


def test_a_marker_among_its_like_is_a_return(cluster, planted):
    points = np.round(planted.returns / -planted.returns.min(axis=0) * 999).astype(int)
    assert cluster(points).labels.tolist() == planted.labels.tolist()


def test_prices(frame):
    prices = 100 * (1 + frame).cumprod()
    for table in (prices, prices[:30], prices.to_numpy(), frame.assign(PRICE=prices["A"])):
        with pytest.raises(ac.InputError, match="to_returns"):
            ac.find_clusters(table)
    pd.testing.assert_frame_equal(ac.to_returns(prices), frame[1:])


def test_to_returns_keeps_gaps_and_dates():
    days = [datetime.date(2024, 1, day) for day in (2, 3, 4, 5)]
    columns = {"a": [10, 11, 11, None], "date": days, "b": [4, 5, 5, 4]}
    for table in (pd.DataFrame(columns), pl.DataFrame(columns)):
        returns = ac.to_returns(table)
        assert (list(returns.columns), list(returns["date"])) == (["a", "date", "b"], days[1:])
        np.testing.assert_allclose(returns["a"].to_numpy(), [0.1, 0, np.nan])
        assert list(ac.to_returns(table[::-1])["date"]) == days[1:]
    with pytest.raises(ac.InputError, match="price 0 in row 1"):
        ac.to_returns([[1], [0]])


@pytest.mark.parametrize("spelling", [None, "%Y-%m-%d", "%d/%m/%Y", "%Y%m%d"])
def test_dates_as_columns(cluster, frame, spelling):
    with pytest.raises(ac.InputError, match="transpose"):
        cluster(frame.T.set_axis(DATES.strftime(spelling) if spelling else DATES, axis=1))


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas, pa.table])
@pytest.mark.parametrize(
    "dates", [DATES, DATES.date, DATES.strftime("%Y-%m-%d"), DATES.strftime("%Y%m%d").astype(int)]
)
def test_one_date_column_is_the_index(frame, planted, library, dates):
    result = ac.find_clusters(library(frame.reset_index(drop=True).assign(Date=dates)))
    assert (list(result.assets), result.labels.tolist()) == (NAMES, planted.labels.tolist())


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize("extra", ["text", DATES])
def test_any_other_text_or_date_column(frame, library, extra):
    with pytest.raises(ac.InputError, match="'note'"):
        ac.find_clusters(library(frame.reset_index(names="date").assign(note=extra)))


def test_a_vector_or_a_ready_matrix(cluster, frame):
    for vector in (frame["A"], frame["A"].to_numpy(), pl.Series(frame["A"])):
        with pytest.raises(ac.InputError, match="vector.*column_stack"):
            cluster(vector)
    for matrix in (frame.corr(), frame.cov().to_numpy()):
        with pytest.raises(ac.InputError, match="correlation.*from_correlation"):
            cluster(matrix)


def test_duplicate_names(cluster, frame):
    with pytest.raises(ac.InputError, match="Duplicate column names: 'A'"):
        cluster(frame.rename(columns={"B": "A"}))


@pytest.mark.parametrize(
    "names",
    [
        list(range(100, 112)),
        [0, "a", 2.5, ("x", 1), *"efghijkl"],
        pd.MultiIndex.from_product([["x", "y"], range(6)]),
    ],
)
def test_names_come_back_as_given(cluster, frame, names):
    frame = frame.set_axis(names, axis=1)
    assert list(cluster(frame).assets) == list(ac.screen(frame)[0].columns) == list(names)
    assert list(ac.to_returns(1 + frame).columns) == list(names)


@pytest.mark.parametrize("n_assets", [1, 2, 3])
def test_tiny_universes(cluster, frame, n_assets):
    result = cluster(frame.iloc[:, :n_assets])
    assert (result.k, sorted(result.order)) == (1, list(range(n_assets)))
    assert result.linkage_matrix.shape == (n_assets - 1, 4)
    assert str(result).startswith("1 cluster of")


@pytest.mark.parametrize("n_rows", [0, 1, 2])
def test_too_few_rows(cluster, frame, n_rows):
    with pytest.raises(ac.InputError, match="at least 3 observations"):
        cluster(frame[:n_rows])


def test_more_assets_than_rows(cluster, monkeypatch):
    for routine in ("cholesky", "eigvalsh"):
        monkeypatch.setattr(np.linalg, routine, None)
    market = ac.simulate_market((90, 70, 50), 80, group=1.2)
    assert cluster(market.returns).labels.tolist() == market.labels.tolist()


@pytest.mark.parametrize("market", [0, 1])
@pytest.mark.parametrize("seed", range(4))
def test_a_duplicate_joins_its_original(market, seed):
    planted = ac.simulate_market((5, 4, 3), 250, market=market, group=1.0, seed=seed)
    result = ac.find_clusters(np.column_stack([planted.returns, 3 * planted.returns[:, seed]]))
    assert result.labels.tolist() == [*planted.labels, planted.labels[seed]]
    assert result.D[seed, 12] == 0


def test_a_mirror_image(cluster, frame):
    result = cluster(frame.assign(MINUS=-frame["A"]))
    assert result.S[0, 12] == -1
    assert result.labels[0] != result.labels[12]


@pytest.mark.filterwarnings("ignore:.*one cluster")
@pytest.mark.parametrize("n_distinct", [1, 2, 3])
def test_copies_are_never_parted(cluster, n_distinct):
    returns = np.random.default_rng(0).normal(size=(250, n_distinct)).repeat(9, axis=1)
    assert cluster(returns).k == n_distinct
    with pytest.raises(ac.InputError, match="distinct assets.* duplicates of each other: 0, 1, 2"):
        ac.find_clusters(returns, k=n_distinct + 1)


@pytest.mark.parametrize(
    "recast",
    [
        lambda x: x.astype(np.float32),
        lambda x: (x * 1e5).astype(int),
        np.asfortranarray,
        lambda x: x * 1e-8,
        lambda x: x * 1e8,
        lambda x: x * 1e200,
        lambda x: x + 1e6,
        lambda x: x.astype(object),
        lambda x: np.ma.masked_equal(np.vstack([x, np.full(12, 5e3)]), 5e3),
    ],
)
def test_number_formats(cluster, planted, recast):
    returns = recast(planted.returns)
    before = returns.copy()
    assert cluster(returns).labels.tolist() == planted.labels.tolist()
    assert np.array_equal(returns, before)
    returns.flags.writeable = False
    assert cluster(returns).labels.tolist() == planted.labels.tolist()


def test_nullable_and_object_columns(frame, planted):
    frame.iloc[5, 0] = np.nan
    for table in (frame.astype("Float64"), frame.astype(object), pl.from_pandas(frame)):
        assert ac.find_clusters(table).labels.tolist() == planted.labels.tolist()


def test_permuted_columns(cluster, frame):
    plain, reversed_ = cluster(frame), cluster(frame[NAMES[::-1]])
    assert blocks(plain.labels, plain.assets) == blocks(reversed_.labels, reversed_.assets)
    assert plain.order.tolist() == (11 - reversed_.order).tolist()


def test_ready_matrices_forgive_round_off_only(frame, planted):
    matrix = frame.assign(COPY=frame["A"]).corr()
    matrix.loc["A", "COPY"] += 1e-12
    result = ac.find_clusters(ac.from_correlation(matrix, n_observations=250))
    assert result.labels.tolist() == [*planted.labels, 0]
    matrix.loc["B", "D"] += 0.01
    with pytest.raises(ac.InputError, match="'B', 'D'"):
        ac.from_correlation(matrix)


@pytest.mark.parametrize("cle", [ac.recommended(), ac.ClustersEstimator()])
def test_three_equal_blocks(cle):
    result = ac.clusterise(cle, ac.from_correlation(block_correlation([4] * 3), n_observations=250))
    assert result.k == 3
    assert sorted(np.bincount(result.cut(2).labels)) == [4, 8]


@pytest.mark.parametrize(
    ("call", "valid"),
    [
        (
            lambda x: ac.clusterise(ac.ClustersEstimator(alg=ac.HClustAlgorithm(linkage="?")), x),
            "ward",
        ),
        (lambda x: ac.clusterise(ac.ClustersEstimator(onc="?"), x), "silhouette"),
        (lambda x: ac.clusterise(ac.ClustersEstimator(), x, branchorder="?"), "greedy"),
    ],
)
def test_unknown_names_list_the_valid_ones(frame, call, valid):
    with pytest.raises(ac.InputError, match=f"Unknown.*'{valid}'"):
        call(frame)


def test_weights_are_used_or_refused(frame):
    with pytest.raises(ac.InputError, match="249 weights for 250"):
        ac.find_clusters(frame, weights=np.ones(249))
    with pytest.raises(ac.InputError, match="negative"):
        ac.find_clusters(frame, weights=-np.ones(250))
    with pytest.raises(ac.InputError, match="ready matrix"):
        ac.find_clusters(ac.from_correlation(frame.corr(), n_observations=250), weights=[1] * 250)


def test_running_totals_and_gross_returns(frame):
    for call in (ac.find_clusters, ac.analysis.effective_trials):
        with pytest.raises(ac.InputError, match="running totals"):
            call(frame.cumsum())
    with pytest.raises(ac.InputError, match="gross returns"):
        ac.analysis.effective_trials(1 + frame)
    assert ac.find_clusters(frame.rolling(3).sum()).k == 3


def test_a_correlation_sorted_by_group_is_not_taken_for_prices():
    with pytest.raises(ac.InputError, match="from_correlation"):
        ac.find_clusters(block_correlation([30, 30, 30]))


@pytest.mark.parametrize("dates", [DATES.to_period("D"), DATES.strftime("%Y%m%d").astype(int)])
def test_other_kinds_of_date(frame, dates):
    assert ac.to_returns(1 + frame.set_axis(dates[::-1])).index.equals(dates[1:])
    with pytest.raises(ac.InputError, match="transpose"):
        ac.find_clusters(frame.set_axis(dates).T)


def test_cash_from_single_precision_prices(frame):
    prices = (1 + frame).cumprod().assign(CASH=CASH[1:]).astype(np.float32)
    assert list(ac.screen(ac.to_returns(prices))[1]) == ["CASH"]


def test_no_assets_or_too_few_names():
    with pytest.raises(ac.InputError, match="no assets"):
        ac.find_clusters(np.empty((10, 0)))
    with pytest.raises(ac.InputError, match="one column of values for each"):
        ac.Panel(values=np.ones((10, 5)), assets=("a", "b"))
