"""However rows arrive, the result is that of one run, and no window sees a later row."""

import pickle

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

import asset_clusters as ac
from asset_clusters.analysis import Tracker, track
from asset_clusters.analysis.tracking import windows as tracking_windows

N_ROWS = 200


def restless(seed):
    """A market that regroups halfway, with gaps, listings, delistings and stale spells."""
    rng = np.random.default_rng(seed)
    halves = [ac.simulate_market(s, 100, group=1.5, seed=seed) for s in ((6, 6), (5, 4, 3))]
    returns = np.vstack([half.returns for half in halves])
    returns[rng.random(returns.shape) < 0.02] = np.nan
    for column, filler in enumerate([np.nan, np.nan, 0.0]):
        returns[slice(*sorted(rng.integers(0, N_ROWS, 2))), column] = filler
    returns[: rng.integers(N_ROWS), -1] = np.nan
    return pd.DataFrame(returns, pd.bdate_range("2020", periods=N_ROWS), [*"abcdefghijkl"])


seeds, windows, steps = st.integers(0, 99), st.integers(20, 70), st.integers(7, 90)


@given(seeds, windows, steps, st.integers(70, N_ROWS))
def test_appending_rows_never_changes_earlier_output(seed, window, step, n_rows):
    returns = restless(seed)
    early, full = track(returns[:n_rows], window, step), track(returns, window, step)
    n_windows = len(early.labels)
    assert early.labels.tolist() == full.labels[:n_windows].tolist()
    assert early.set_aside == full.set_aside[:n_windows]
    assert early.events == tuple(event for event in full.events if event.window < n_windows)


@settings(max_examples=25)
@given(seeds, windows, steps, st.lists(st.integers(1, N_ROWS), max_size=6))
def test_any_chunks_give_the_result_of_one_run(seed, window, step, cuts):
    returns, tracker, events = restless(seed), Tracker(window, step), []
    for start, stop in zip([0, *sorted(cuts)], [*sorted(cuts), N_ROWS], strict=True):
        chunk = returns[start:stop]
        if chunk["l"].isna().all():
            chunk = chunk.drop(columns="l")
        events += tracker.update(chunk.iloc[:, ::-1] if start else chunk)
    whole = track(returns, window, step)
    assert tracker.result == whole
    assert tuple(events) == whole.events


@settings(max_examples=15)
@given(seeds)
def test_the_events_replay_to_the_labels(seed):
    result = track(restless(seed), 40, 10)
    state = dict(zip(result.assets, result.labels[0].tolist(), strict=True))
    for event in result.events:
        if event.kind not in ("appear", "end"):
            assert {state[asset] for asset in event.assets} == {event.source}
            state.update(dict.fromkeys(event.assets, event.target))
    assert [*state.values()] == result.labels[-1].tolist()


def test_one_row_at_a_time_from_a_reused_buffer():
    returns, tracker, row = restless(1).to_numpy(), Tracker(40, 9), np.empty((1, 12))
    for row[0] in returns:
        tracker.update(row)
    assert tracker.result == track(returns, 40, 9)
    assert tracker.n_rows == N_ROWS


def test_plain_row_numbers_are_not_dates():
    returns, tracker = restless(1).reset_index(drop=True), Tracker(40, 1)
    tracker.update(returns[:40])
    tracker.update(returns[40:41].set_axis(pd.Index([40])))
    assert tracker.result == track(returns[:41], 40, 1)


def test_threads_and_batches_do_not_matter(monkeypatch):
    returns, weights = restless(2), np.linspace(1, 9, N_ROWS)
    serial = track(returns, 40, 10, weights=weights, n_jobs=1)
    monkeypatch.setattr(tracking_windows, "_MAX_BATCH", 3)
    assert track(returns, 40, 10, weights=weights, n_jobs=2) == serial


def test_before_the_first_window():
    tracker = Tracker(40)
    assert tracker.update(restless(0)[:39]) == ()
    result = tracker.result
    assert (result.labels.shape, result.groups, result.turnover.size) == ((0, 12), {}, 0)
    assert "first needs 40 rows" in str(result)
    assert result.to_frame("windows").empty


def test_a_late_value_fills_its_gap_until_a_window_has_used_the_row():
    returns = restless(3).fillna(0.001)
    early = returns[:105].copy()
    early.iloc[[99, 100], 4] = np.nan
    tracker = Tracker(40, 10)
    tracker.update(early)
    with pytest.raises(ac.InputError, match="had a gap"):
        tracker.update(returns[99:105])
    assert tracker.update(returns[100:101]) == ()
    tracker.update(returns[105:])
    returns.iloc[99, 4] = np.nan
    np.testing.assert_array_equal(tracker.state.rows.values, returns)
    assert tracker.result == track(returns, 40, 10)


def test_a_refused_update_changes_nothing():
    returns, tracker = restless(3), Tracker(40, 10)
    tracker.update(returns[:100])
    state, later = tracker.state, returns[100:]
    for rows, message in [
        (returns[99:] / 2, "when that date was first given"),
        (later[:1] * np.inf, "infinite"),
        (later[:1].assign(e=-999.0), "marker"),
        ((1 + later).cumprod(), "prices"),
        (later.tz_localize("UTC"), "time zone"),
        (later.add_suffix(".N"), "matched by name"),
        (later.to_numpy(), "had dates"),
        (later.to_numpy()[:, 1:], "11 columns without names"),
    ]:
        with pytest.raises(ac.InputError, match=message):
            tracker.update(rows)
        assert tracker.state is state


def test_an_update_that_is_interrupted_halfway_can_be_made_again():
    fits = []

    @attrs.frozen(kw_only=True)
    class Interrupted(ac.AbstractClustersEstimator):
        def cluster(self, data, axis):
            fits.append(data)
            if len(fits) == 12:
                raise KeyboardInterrupt
            return ac.recommended().cluster(data, axis)

    returns, tracker = restless(4), Tracker(40, 10, estimator=Interrupted())
    tracker.update(returns[:100], n_jobs=1)
    with pytest.raises(KeyboardInterrupt):
        tracker.update(returns[100:], n_jobs=1)
    tracker.update(returns[100:])
    assert tracker.result == track(returns, 40, 10)


def test_weights_must_fit_the_window():
    with pytest.raises(ac.InputError, match="3 weights for 40 rows in a window"):
        Tracker(40, weights=[1, 2, 3])


def test_pickle():
    returns, tracker = restless(5), Tracker(40, 10)
    tracker.update(returns[:95])
    twin = pickle.loads(pickle.dumps(tracker))
    twin.update(returns[95:])
    assert twin.result == track(returns, 40, 10)


def test_a_header_in_another_case_names_the_same_assets_but_a_lone_name_does_not():
    returns, tracker = restless(5), Tracker(40, 10)
    tracker.update(returns[:95])
    tracker.update(returns[95:199].rename(columns=str.upper))
    assert tracker.result == track(returns[:199], 40, 10)
    tracker.update(returns[199:].rename(columns={"d": "D"}))
    assert tracker.result.assets == (*returns, "D")
