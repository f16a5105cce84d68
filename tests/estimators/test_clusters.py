import copy
import pickle

import attrs
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, strategies as st
from sklearn.metrics import silhouette_samples

import asset_clusters as ac
from tests.support import blocks

ESTIMATORS = [ac.ClustersEstimator(), ac.recommended()]
each_estimator = pytest.mark.parametrize("cle", ESTIMATORS, ids=["default", "recommended"])


@pytest.fixture
def result(planted):
    return ac.find_clusters(pd.DataFrame(planted.returns, columns=list("abcdefghijkl")))


@each_estimator
@given(seed=st.integers(0, 99), n_groups=st.integers(1, 8))
def test_column_order_does_not_matter(cle, seed, n_groups):
    returns = ac.simulate_market([5] * n_groups, 60, seed=seed).returns
    shuffle = np.random.default_rng(seed).permutation(5 * n_groups)
    plain, shuffled = ac.clusterise(cle, returns), ac.clusterise(cle, returns[:, shuffle])
    assert blocks(shuffled.labels, shuffle) == blocks(plain.labels)
    assert shuffle[shuffled.order].tolist() == plain.order.tolist()


@each_estimator
@given(seed=st.integers(0, 99))
def test_integer_weights_equal_repeated_rows(cle, seed):
    returns = ac.simulate_market((5, 4, 3), 60, tail=3, seed=seed).returns
    counts = np.random.default_rng(seed).integers(0, 4, 60)
    weighted = ac.clusterise(ac.factory(cle, ac.ObsWeights(counts, "frequency")), returns)
    # Side by side, the repeats would rightly be taken for autocorrelation.
    rows = np.random.default_rng(seed).permutation(returns.repeat(counts, axis=0))
    repeated = ac.clusterise(cle, rows)
    np.testing.assert_allclose(weighted.D, repeated.D, atol=1e-8)
    assert weighted.scores == pytest.approx(repeated.scores, rel=1e-5)


def test_a_result_passes_through(result):
    assert ac.clusterise(result) is ac.clusterise(result, [[1]], branchorder="r") is result


def test_factors_are_refused_for_a_finished_result(result, planted):
    with pytest.raises(ac.InputError, match="finished result"):
        ac.clusterise(result, planted.returns, factors=planted.returns[:, :1])


def test_observations_may_be_columns(planted):
    names = list("abcdefghijkl")
    frame = pd.DataFrame(planted.returns, columns=names, index=pd.date_range("2020", periods=250))
    expected = ac.clusterise(ac.recommended(), frame)
    wide = pl.from_numpy(planted.returns.T).with_columns(name=pl.Series(names))
    for transposed in (frame.T, wide):
        assert ac.clusterise(ac.recommended(), transposed, axis=1).groups == expected.groups


def test_ready_matrices_give_the_same_clusters(planted):
    cle, correlation = ac.ClustersEstimator(), np.corrcoef(planted.returns.T)
    for ready in (
        ac.from_correlation(correlation),
        ac.from_covariance(np.cov(planted.returns.T)),
        ac.from_distance(np.sqrt(np.abs(1 - correlation) / 2)),
    ):
        assert ac.clusterise(cle, ready).scores == pytest.approx(
            ac.clusterise(cle, planted.returns).scores
        )


def test_results_are_values(result):
    assert result == pickle.loads(pickle.dumps(result)) == copy.deepcopy(result)
    assert result != result.cut(5)
    assert not result.S.flags.writeable


@pytest.mark.parametrize(
    "change",
    [{"k": 0}, {"k": 13}, {"S": np.empty((0, 0))}, {"D": np.eye(3)}, {"P": np.eye(3)}, {"res": 1}],
)
def test_clusters_validates_its_fields(result, change):
    with pytest.raises(ac.InputError, match=next(iter(change))):
        attrs.evolve(result, **change)


def test_a_flat_result_has_no_tree(planted):
    result = ac.clusterise(ac.ClustersEstimator(alg="kmeans"), planted.returns)
    with pytest.raises(ac.InputError, match="flat"):
        result.cut(2)


def test_summary_holds_the_evidence(result):
    summary = result.summary()
    expected = silhouette_samples(result.D, result.labels, metric="precomputed")
    assert summary.to_frame("assets")["silhouette"].tolist() == pytest.approx(expected)
    for row in summary.to_frame(backend="polars").iter_rows(named=True):
        members = np.flatnonzero(result.labels == row["cluster"])
        block = result.correlation[np.ix_(members, members)]
        assert row["mean_correlation"] == pytest.approx(
            block[np.triu_indices(row["size"], 1)].mean()
        )
        assert row["central_asset"] == result.assets[members[block.sum(axis=0).argmax()]]
    ranked = summary.to_frame("scores").sort_values("score", ascending=False)["k"].tolist()
    assert ranked[:4] == [result.k, *result.runners_up]


def test_names_stay_text(planted):
    names = ["<b>x</b>", "\x1b[31mred", *"cdefghijkl"]
    result = ac.find_clusters(pd.DataFrame(planted.returns, columns=names))
    assert "\\x1b[31mred" in str(result)
    assert "&lt;b&gt;x" in result._repr_html_()
