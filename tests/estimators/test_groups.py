import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import asset_clusters as ac
from asset_clusters.estimators.groups import read_groups

SECTORS = {"b": "Tech", "a": "Banks", "d": None, "c": "Tech"}
COLUMNS = {"ticker": [*SECTORS], "sector": [*SECTORS.values()]}


@pytest.mark.parametrize(
    "groups",
    [
        SECTORS,
        SECTORS | {"d": -1},
        SECTORS | {"d": ""},
        SECTORS | {"d": float("nan"), "unused": "Autos"},
        pd.Series(SECTORS),
        pd.Series(SECTORS, dtype="string"),
        pd.Series(SECTORS, dtype="category"),
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS).iloc[[2, 0, 3, 1]],
        pd.DataFrame(COLUMNS).set_index("ticker"),
        pl.DataFrame(COLUMNS),
        pa.table(COLUMNS),
    ],
)
def test_every_kind_of_groups_is_matched_by_name(groups):
    grouping = read_groups(groups).match(("a", "b", "c", "d"))
    assert grouping.names == ["Banks", "Tech"]
    assert grouping.labels.tolist() == [0, 1, 1, -1]


def test_results_and_bare_labels(planted):
    frame = pd.DataFrame(planted.returns).add_prefix("A")
    for result in (ac.find_clusters(frame), ac.get_onc_clusters(frame.corr())):
        grouping = read_groups(result).match(tuple(frame.columns[::-1]))
        assert grouping.group_of_each() == result.labels[::-1].tolist()
    assert read_groups(np.array([7, -1, 3])).match((2, 1)).group_of_each() == [3, None]


def test_names_that_cannot_be_sorted_keep_their_order():
    assert read_groups({"a": "x", "b": 2, "c": ("y", 1)}).names == ["x", 2, ("y", 1)]


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ({"A": 1}, "'a' are in no cluster or group.*list 'A'"),
        ({0: ["a"]}, "not lists"),
        ("sectors.csv", "one value for each asset.*got str"),
        (pd.Series([1, 2], ["a", "a"]), "'a' more than once"),
        (pd.DataFrame({"x": [1], "y": [2]}, ["a"]), "one other column.*'x', 'y'"),
    ],
)
def test_refusals(groups, message):
    with pytest.raises(ac.InputError, match=message):
        read_groups(groups).match(("a",))
