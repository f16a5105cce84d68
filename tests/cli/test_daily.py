"""`track --state`, the daily job."""

import json
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import asset_clusters as ac
from asset_clusters.analysis import Tracker, track
from asset_clusters.cli.main import main
from asset_clusters.io.locking import locked

START = "--window 60 --step 20"


@pytest.fixture
def returns():
    halves = [ac.simulate_market(sizes, 100, group=1.5).returns for sizes in ((5, 5), (4, 3, 3))]
    names = ["=1+1", *"BCDEFGHIJ"]
    return pd.DataFrame(np.vstack(halves), pd.bdate_range("2020", periods=200), names).round(8)


@pytest.fixture
def job(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(rows, options="", status=0, kind="returns"):
        rows.to_csv("rows.csv")
        assert main(f"track rows.csv --{kind} --state state.zip {options}".split()) == status
        return capsys.readouterr()

    return run


def saved():
    return ac.io.load("state.zip", Tracker)


def test_each_event_is_printed_once_and_a_retry_changes_nothing(job, returns):
    events = []
    for rows in (returns[:30], returns[:120], returns[120:121], returns[110:]):
        events += json.loads(job(rows, f"{START} --format json").out)["events"]
        content = Path("state.zip").read_bytes()
        assert job(rows).out.startswith("0 new rows, 0 events")
        assert Path("state.zip").read_bytes() == content
    expected = track(returns, 60, 20)
    assert saved().result.labels.tolist() == expected.labels.tolist()
    assert [(e["window"], e["kind"], tuple(e["assets"])) for e in events] == [
        (event.window, event.kind, event.assets) for event in expected.events
    ]
    assert events


def test_events_as_a_table_and_as_csv(job, returns):
    returns.iloc[70:, 0] = np.nan
    assert "leave  =1+1" in job(returns[:100], START).out
    Path("state.zip").unlink()
    lines = job(returns[:100], f"{START} --format csv").out.splitlines()
    assert lines == ["date,kind,source,target,asset", "2020-05-19,leave,0,-1,'=1+1"]


def test_renames_and_delistings_may_be_repeated(job, returns):
    job(returns[:60], START)
    for _ in range(2):
        later = returns[:80].rename(columns={"B": "NEW"})
        out = job(later, "--rename B NEW --delist J --format json").out
        assert json.loads(out)["groups"] == {"0": ["=1+1", *"CEH"], "1": ["NEW", *"DFGI"]}
    assert [event.kind for event in saved().result.events] == ["leave"]


def test_a_refused_run_leaves_the_file_as_it_was(job, returns):
    job(returns[:70], f"{START} --half-life 30 --max-k 4")
    job(returns[:71], f"{START} --half-life 30 --max-k 4")
    job(returns[:72], "--max-k 4")
    content = Path("state.zip").read_bytes()
    for rows, options, message in [
        (returns[60:] * 2, "", "when that date was first given"),
        (returns, "--window 61", "started with --window 60"),
        (returns, "--max-k 3", "other clustering options"),
        (returns, "--half-life 20", "another --half-life"),
        (returns, "--rename B X --delist Z", "has no asset 'Z'"),
        (returns.reset_index(drop=True), "", "needs a date"),
    ]:
        assert message in job(rows, options, status=2).err
        assert Path("state.zip").read_bytes() == content


def test_a_file_that_is_no_tracker_is_never_overwritten(job, returns):
    Path("state.zip").write_text("notes")
    assert "Cannot load" in job(returns, status=2).err
    assert Path("state.zip").read_text() == "notes"


def test_a_run_waits_for_another_and_both_count(job, returns, monkeypatch):
    job(returns[:70], START)
    is_waiting = threading.Event()
    monkeypatch.setattr("asset_clusters.cli.output.notify", lambda _: is_waiting.set())
    second = threading.Thread(target=job, args=[returns[70:71]])
    with locked(Path("state.zip"), lambda: None):
        tracker = saved()
        second.start()
        assert is_waiting.wait(30)
        tracker.update(returns[71:72].set_axis(returns.index[71:72].date))
        ac.io.save(tracker, "state.zip")
    second.join()
    np.testing.assert_allclose(saved().state.rows.values, returns[:72])


@pytest.mark.parametrize("kind", ["prices", "returns"])
@pytest.mark.parametrize("n_given", [6, 1000])
def test_weekends_fed_day_by_day_give_the_returns_of_the_whole_file(job, returns, kind, n_given):
    table = returns[:56].set_axis(pd.date_range("2020", periods=56))
    table = 100 * (1 + table).cumprod() if kind == "prices" else table
    table.iloc[table.index.day_of_week > 4, 2:] = np.nan
    job(table[:44], START, kind=kind)
    for end in range(45, 57):
        job(table[:end].tail(n_given), kind=kind)
    job(table, kind=kind)
    whole = ac.io.read_returns("rows.csv")
    assert [*saved().state.rows.dates] == [*table.index[table.index.day_of_week < 5].date][
        kind == "prices" :
    ]
    np.testing.assert_allclose(saved().state.rows.values, whole.values)


def test_prices_that_skip_a_move_are_refused(job, returns):
    prices = 100 * (1 + returns).cumprod()
    job(prices[:70], START, kind="prices")
    assert "Give prices from 2020-04-07" in job(prices[70:80], status=2, kind="prices").err
    assert job(prices[69:80], kind="prices").out.startswith("10 new rows")
    assert job(prices[90:95], "--allow-gap", kind="prices").out.startswith("4 new rows")


def test_returns_that_skip_days_get_a_notice(job, returns):
    job(returns[:70], START)
    assert "no row between" not in job(returns[70:75]).err
    assert "no row between 2020-04-14 and 2020-04-22" in job(returns[80:82]).err


def test_a_quiet_day_in_percent_is_not_taken_for_fractions(job, returns):
    percent = 0.5 * returns / returns.std()
    job(percent[:70], START)
    quiet = percent[70:71] * 0 + 0.14
    job(quiet)
    np.testing.assert_allclose(saved().state.rows.values[-1], 0.0014)


def test_a_crash_in_fractions_is_not_taken_for_percent(job, returns):
    job(returns[:70], START)
    job(returns[70:71] * 0 - 0.2)
    np.testing.assert_allclose(saved().state.rows.values[-1], -0.2)


def test_a_saved_tracker_needs_no_file(job, returns, capsys):
    command = ["track", "--state", "state.zip", "--delist", "J", "--format", "json"]
    assert main(command) == 2
    assert "Give a FILE" in capsys.readouterr().err
    job(returns[:60], START)
    assert main(command) == 0
    assert json.loads(capsys.readouterr().out)["groups"]["0"] == ["=1+1", *"CEH"]
    assert saved().state.delisted == {"J"}
