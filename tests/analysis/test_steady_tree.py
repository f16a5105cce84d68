"""The tree of `Tracking.at`, and assets that are renamed, delisted, flat or given again."""

from itertools import pairwise

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from scipy.cluster.hierarchy import cophenet, fcluster, is_monotonic, leaves_list, linkage
from scipy.spatial.distance import squareform

import asset_clusters as ac
from asset_clusters.analysis import Tracker, Tracking, track
from asset_clusters.io import load, save
from asset_clusters.tree.leaves import Leaves
from tests.analysis.test_tracker import restless
from tests.analysis.test_tracking import CHANGE, changing, steady
from tests.io.test_storage import FIXTURES
from tests.support import blocks, clades


def leaves(result):
    return [result.assets[leaf] for leaf in result.order]


def dated(values):
    names = [f"s{column}" for column in range(values.shape[1])]
    return pd.DataFrame(values, pd.bdate_range("2020", periods=len(values)), names)


@given(st.integers(0, 999), st.integers(3, 12))
def test_dropping_leaves_keeps_the_heights_between_the_rest(seed, size):
    rng = np.random.default_rng(seed)
    merges = linkage(rng.standard_normal((size, 2)), "average")
    is_kept = rng.permutation(size) < rng.integers(2, size + 1)
    kept = Leaves.of(ac.Dendrogram(merges)).keep(is_kept)
    tree = kept._replace(order=(is_kept.cumsum() - 1)[kept.order]).to_dendrogram()
    expected = squareform(cophenet(merges))[np.ix_(is_kept, is_kept)]
    np.testing.assert_allclose(squareform(cophenet(tree.merges)), expected)
    assert kept.order.tolist() == [leaf for leaf in leaves_list(merges) if is_kept[leaf]]


@settings(max_examples=10)
@given(st.integers(0, 99), st.sampled_from([0, 1, 2.5]))
def test_the_labels_are_a_cut_of_a_tree_that_changes_only_with_them(seed, inertia):
    history = track(restless(seed), 40, 16, inertia=inertia)
    results = [history.at(window) for window in range(len(history.labels))]
    for result, ids in zip(results, history.labels, strict=True):
        assert is_monotonic(result.linkage_matrix)
        assert blocks(fcluster(result.linkage_matrix, result.k, "maxclust")) == blocks(
            ids[ids >= 0]
        )
        assert leaves_list(result.linkage_matrix).tolist() == result.order.tolist()
    eventful = {event.window for event in history.events}
    for window, (before, after) in enumerate(pairwise(results), start=1):
        assert window in eventful or before.res == after.res


def test_a_window_has_its_own_matrices_and_sees_no_later_row(sp500):
    weights = np.linspace(1, 3, len(sp500))
    history = track(sp500, 100, 50, weights=weights)
    fresh = ac.find_clusters(sp500[50:150], weights=weights[50:150])
    np.testing.assert_allclose(history.at(1).D, fresh.D)
    np.testing.assert_allclose(history.at(1).correlation, fresh.correlation)
    assert history.at(1) == track(sp500[:150], 100, 50, weights=weights[:150]).at(-1)


def test_a_planted_move_shifts_one_leaf_and_a_split_spares_the_other_clusters():
    history = track(changing([(9, 0, 0), (1, 0, 1), (10, 1, 1), (10, 2, 2)])[0])
    before, after = leaves(history.at(0)), leaves(history.at(-1))
    assert before != after
    assert [leaf for leaf in before if leaf != 9] == [leaf for leaf in after if leaf != 9]

    returns, _, groups = changing([(10, 0, 0), (6, 0, 3), (10, 1, 1), (10, 2, 2)])
    history = track(returns)
    first, found = history.at(0), history.at(int(np.searchsorted(history.ends, CHANGE + 231)))
    assert blocks(found.labels) == blocks(groups)
    spared = [
        {clade for clade in clades(result.linkage_matrix) if min(clade) >= 16 and len(clade) <= 10}
        for result in (first, found)
    ]
    assert spared[0] == spared[1]


def test_the_clusters_are_joined_in_halves():
    result = track(ac.simulate_market([20, *[4] * 7], 252, group=1.5).returns).at(0)
    spans = [len(set(result.labels[[*clade]])) for clade in clades(result.linkage_matrix)]
    assert sorted(span for span in spans if span > 1) == [2, 2, 2, 2, 4, 4, 8]


@settings(max_examples=8)
@given(st.integers(0, 99), st.permutations(range(12)), st.sampled_from([1, 2.5]))
def test_the_order_of_the_columns_changes_no_cluster_id_or_leaf(seed, columns, inertia):
    returns = restless(seed)
    ours, theirs = (track(r, 40, 16, inertia=inertia) for r in (returns, returns.iloc[:, columns]))
    # Ids may be numbered otherwise, but the same cells must share one, across all windows.
    assert blocks(ours.labels[:, columns].ravel()) == blocks(theirs.labels.ravel())
    assert leaves(ours.at(-1)) == leaves(theirs.at(-1))


@settings(max_examples=5)
@given(st.permutations(range(20)))
def test_the_order_of_real_stocks_changes_nothing(sp500, columns):
    ours, theirs = (track(r, 60, 12, inertia=1) for r in (sp500, sp500.iloc[:, columns]))
    assert blocks(ours.labels[:, columns].ravel()) == blocks(theirs.labels.ravel())
    assert leaves(ours.at(-1)) == leaves(theirs.at(-1))


def test_more_inertia_moves_fewer_assets(sp500):
    moved = [track(sp500, 60, 12, inertia=inertia).turnover.sum() for inertia in (0, 1.5, 1000)]
    assert moved[0] > moved[1] > moved[2]
    with pytest.raises(ac.InputError, match="inertia"):
        Tracker(inertia=-1)


def test_windows_that_cannot_be_had():
    history = track(steady(n_rows=300)[0])
    bare = Tracking(labels=[[0]], assets=("a",), window=9, step=1, dates=None, set_aside=({},))
    for call, message in [
        (lambda: history.at(3), "window must be"),
        (lambda: history.at("2020"), "window must be"),
        (lambda: Tracker().result.at(-1), "no window yet"),
        (lambda: bare.at(0), "not kept"),
    ]:
        with pytest.raises(ac.InputError, match=message):
            call()


def test_the_history_does_not_share_the_callers_table():
    returns, _ = steady(n_rows=260)
    history = track(returns)
    expected = history.at(0)
    returns[:] = 0
    assert history.at(0) == expected


def test_trees_renames_and_delistings_are_saved(tmp_path):
    returns, tracker = restless(3), Tracker(40, 10, inertia=1, weights=np.linspace(1, 2, 40))
    tracker.update(returns[:95])
    tracker.rename({"e": "new"})
    tracker.delist(["f"])
    save(tracker, tmp_path / "state")
    resumed = load(tmp_path / "state", Tracker)
    assert resumed.update(returns) == tracker.update(returns)
    assert resumed.result == tracker.result
    assert all(resumed.result.at(window) == tracker.result.at(window) for window in (0, 7, -1))


def test_a_tracker_from_the_first_release_gives_trees():
    tracker = load(FIXTURES / "format1_tracker.zip", Tracker)
    rows = tracker.state.rows
    assert blocks(tracker.result.at(-1).labels) == blocks(tracker.result.labels[-1])
    assert tracker.update(pd.DataFrame(rows.values, rows.dates, pd.Index(rows.assets))) == ()
    assert tracker.n_rows == 100


def test_a_tracker_that_lacks_its_oldest_rows_runs_on():
    returns, tracker = restless(3), Tracker(40, 10)
    tracker.update(returns[:125])
    archive = tracker.state.archive
    cut = attrs.evolve(archive, returns=archive.returns.take_rows(slice(45, None)), first_row=45)
    state = attrs.evolve(tracker.state, result=attrs.evolve(tracker.result, archive=cut))
    resumed = Tracker.from_state(state)
    resumed.update(returns)
    assert resumed.result == track(returns, 40, 10)
    with pytest.raises(ac.InputError, match="not kept"):
        resumed.result.at(4)


@pytest.mark.parametrize("window", [252, 126])
@pytest.mark.parametrize("idle", [0, np.nan])
def test_strategies_that_trade_a_quarter_a_year_keep_their_id(window, idle):
    returns, _ = steady(n_rows=1008)
    returns[np.arange(1008) % 252 >= 63, :8] = idle
    history = track(returns, window)
    assert len(set(history.labels[:, :8].ravel()) - {-1}) == 1
    assert (history.labels[:, :8] >= 0).all() == (idle == 0 and window == 252)


@pytest.mark.parametrize("n_before_the_news", [0, 5])
def test_a_renamed_asset_keeps_its_past(n_before_the_news):
    returns, tracker = dated(steady(n_rows=400)[0]), Tracker()
    renamed = returns.rename(columns={"s3": "new"})
    tracker.update(returns[:290])
    tracker.update(renamed[290 : 290 + n_before_the_news])
    for _ in range(2):
        tracker.rename({"s3": "new"})
    both = pd.concat([returns[:290], renamed[290:]])
    assert tracker.update(both) == ()
    assert tracker.result == track(renamed)


def test_a_delisted_asset_goes_at_once():
    returns, tracker = dated(steady(n_rows=300)[0]), Tracker()
    tracker.update(returns[:270])
    tracker.delist(["s0"])
    assert tracker.groups[0] == [*returns.columns[1:8]]
    assert [event[1:] for event in tracker.update(returns[270:])] == [("leave", 0, -1, ("s0",))]
    assert tracker.result.set_aside[1:] == ({"s0": "was delisted"},) * 2


def test_rows_may_come_twice_or_out_of_turn_until_a_window_has_passed():
    returns, tracker = dated(steady(n_rows=300)[0]), Tracker()
    for rows in (returns[:260], returns[265:270], returns[100:266], returns.iloc[::-1, ::-1]):
        tracker.update(rows, allow_gap=True)
    assert tracker.result.at(-1) == track(returns).at(-1)
    tracker.update(returns.assign(new=returns["s0"] + returns["s1"]))
    assert tracker.state.rows.summary.n_values[-1] == 300


def test_refused_rows_and_names_change_nothing():
    returns, tracker = dated(steady(n_rows=300)[0]), Tracker()
    tracker.update(returns.drop(returns.index[100]))
    tracker.rename({"s0": "new"})
    state = tracker.state
    for call, message in [
        (lambda: tracker.update(returns), "clustered without it"),
        (lambda: tracker.update(returns[-1:] + 1e-8), "first given"),
        (lambda: tracker.update(returns[-1:].assign(new=0.5)), "name one asset"),
        (lambda: tracker.rename({"s2": "x", "s1": "s3"}), "tracked as another asset"),
        (lambda: tracker.rename({"s1": "s0"}), "tracked as another asset"),
        (lambda: tracker.rename({"nobody": "x"}), "no asset 'nobody'"),
        (lambda: tracker.delist("s1"), "list of names"),
    ]:
        with pytest.raises(ac.InputError, match=message):
            call()
        assert tracker.state is state


def test_clusters_of_unlike_risk_are_parted_first_and_others_are_halved():
    market = ac.simulate_market((4,) * 6, 252, group=1.5)
    assert np.bincount(track(market.returns).at(0).res.labels(2)).tolist() == [12, 12]
    is_quiet = market.labels == 3
    sides = track(market.returns * np.where(is_quiet, 0.05, 1)).at(0).res.labels(2)
    assert (sides == sides[is_quiet][0]).tolist() == is_quiet.tolist()
