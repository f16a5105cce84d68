"""Levels, thresholds and the tables of every result."""

import io
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from sklearn.linear_model import Ridge

import asset_clusters as ac
from asset_clusters import analysis
from asset_clusters.estimators.groups import nested_codes

NAMES = ["<b>&$x$", *(f"A{number}" for number in range(35, 0, -1))]


@pytest.fixture(scope="module")
def returns():
    rng = np.random.default_rng(0)
    industries = rng.permutation(36) // 4
    market, sector, industry, noise = (rng.normal(size=(900, n)) for n in (1, 3, 9, 36))
    values = 0.8 * market + sector[:, industries // 3] + 0.8 * industry[:, industries]
    return pd.DataFrame(0.01 * (values + noise * rng.uniform(0.4, 1, 36)), columns=NAMES)


@pytest.fixture(scope="module")
def result(returns):
    return ac.find_clusters(returns)


def test_the_frame_holds_every_level_with_nested_codes(result):
    frame = result.to_frame()
    assert (result.levels, [*frame.index]) == ((3, 9), NAMES)
    assert frame["cluster"].tolist() == result.labels.tolist()
    for k in result.levels:
        assert frame[f"level_{k}"].tolist() == result.cut(k).labels.tolist()
    within = frame.groupby("level_3")["level_9"].rank(method="dense").astype(int) - 1
    expected = "C" + frame["level_3"].astype(str) + "." + within.astype(str)
    assert frame["code"].tolist() == expected.tolist()
    assert result.cut(5).to_frame()["code"].str.count(r"\.").eq(2).all()


def test_codes_sort_in_order_and_survive_a_csv_reader():
    codes = nested_codes([np.arange(24) // 12, np.arange(24)])
    assert (codes[1], codes[10], codes[12]) == ("C0.01", "C0.10", "C1.00")
    assert sorted(codes) == codes
    assert pd.read_csv(io.StringIO("\n".join(codes)), header=None)[0].tolist() == codes


ESTIMATORS = [
    ac.recommended(),
    ac.ClustersEstimator(alg=ac.DBHT()),
    ac.OncEstimator(repeat=1, max_k=3, n_jobs=1),
]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=["recommended", "dbht", "flat"])
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_a_threshold_bounds_every_pair_as_complete_linkage_does(estimator, gaps, returns):
    returns = returns.mask(np.random.default_rng(1).random(returns.shape) < gaps)
    fitted, pearson = ac.clusterise(estimator, returns), returns.corr()
    tree = linkage(squareform(1 - pearson.to_numpy(), checks=False), "complete")
    for threshold in (-1, 0.3, 0.55, 0.8, 1):
        cut = fitted.cut(correlation=threshold)
        expected = fcluster(tree, 1 - threshold, "distance")
        assert cut.labels.tolist() == pd.factorize(expected)[0].tolist()
        assert cut.levels == (cut.k,)
        for label, members in cut.groups.items():
            block = pearson.loc[members, members]
            assert block.min(axis=None) >= threshold - 1e-12
            assert cut.representatives[label] == block.sum().round(10).idxmax()


def test_copies_meet_a_threshold_of_one(returns):
    copies = returns.join(3 * returns.add_suffix(" again"))
    thinned = ac.find_clusters(copies).cut(correlation=1)
    assert [*thinned.representatives.values()] == NAMES


def test_a_threshold_on_one_asset(returns):
    assert ac.find_clusters(returns[["A1"]]).cut(correlation=0.5).representatives == {0: "A1"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "one of k and correlation"),
        ({"k": 2, "correlation": 0.5}, "one of k and correlation"),
        ({"k": 0.7}, r"use cut\(correlation=0.7\)"),
        ({"correlation": 70}, "correlation must be"),
        ({"correlation": np.nan}, "correlation must be"),
    ],
)
def test_cut_refuses(arguments, message, result):
    with pytest.raises(ac.InputError, match=message):
        result.cut(**arguments)


def test_matrices_and_confidences_come_out_by_name(result, returns):
    pd.testing.assert_frame_equal(result.to_frame("correlation"), returns.corr(), check_names=False)
    assert result.to_frame("D", backend="polars")["A35"].to_list() == result.D[:, 1].tolist()
    stable = analysis.stability(returns, n_resamples=3, n_jobs=1)
    assert stable.to_frame().loc["A35", "confidence"] == stable.asset_confidence[1]
    assert stable.to_frame("coassociation").loc["A35", "A1"] == stable.coassociation[1, -1]


RESULTS = {
    "clusters": lambda result, _: result,
    "onc": lambda _, x: ac.get_onc_clusters(x.iloc[:, :6].corr(), repeat=1),
    "stability": lambda _, x: analysis.stability(x, n_resamples=2, n_jobs=1),
    "comparison": lambda result, _: analysis.compare(result, dict.fromkeys(NAMES, NAMES[0])),
    "peers": lambda result, _: analysis.peers(result, "A1", 99),
    "risk": lambda _, x: analysis.risk_by_cluster(x.std(), dict.fromkeys(NAMES, NAMES[0]), x),
    "importance": lambda _, x: analysis.clustered_importance(
        Ridge(), x.iloc[:, :4], x["A1"], cv=2, n_repeats=1, n_jobs=1
    ),
}


@pytest.mark.parametrize("kind", RESULTS)
def test_every_result_gives_the_same_tables_in_both_libraries_and_safe_html(kind, result, returns):
    found = RESULTS[kind](result, returns)
    for name in found._tables():
        ours, theirs = found.to_frame(name).reset_index(), found.to_frame(name, backend="polars")
        assert [[*column] for column in ours.to_dict("list").values()] == [
            column.to_list() for column in theirs
        ]
    tags, parser = set(), HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.add(tag)
    parser.feed(found._repr_html_())
    assert {"table", "td"} <= tags <= {"div", "p", "br", "table", "tr", "th", "td"}
    with pytest.raises(ac.InputError, match="Unknown rows"):
        found.to_frame("polars")


def test_a_notebook_shows_only_the_start_of_a_long_table():
    result = ac.find_clusters(np.random.default_rng(0).normal(0, 0.01, (200, 70)))
    page = result.cut(70)._repr_html_()
    assert (page.count("<tr>"), "The first 60 of 70 rows" in page) == (61, True)
    assert ", ...</td>" in result.cut(1)._repr_html_()
