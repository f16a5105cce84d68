import datetime
import decimal
import json
import os
import stat
import sys
import uuid
import zipfile
from pathlib import Path
from zoneinfo import ZoneInfo

import attrs
import numpy as np
import pandas as pd
import pytest

import asset_clusters as ac
from asset_clusters.analysis import Tracker, Tracking, track
from asset_clusters.io import load, save
from tests.support import linkage_from

# Each was written once, in its format. Never write them again: every release must open them.
FIXTURES = Path(__file__).parent / "saved"

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="POSIX permissions and links")


@attrs.frozen(kw_only=True)
class AlwaysTwo(ac.AbstractOptimalNumberClustersAlgorithm):
    def scores(self, candidates):
        return {2: 1.0}


CUSTOM = ac.ClustersEstimator(onc=ac.OptimalNumberClusters(alg=AlwaysTwo()))


@pytest.fixture
def result(planted):
    return ac.find_clusters(planted.returns)


def again(obj, path):
    save(obj, path)
    return load(path)


def members_of(file):
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(file, path, members=(), compression=zipfile.ZIP_STORED, **entries):
    """Copy a saved file, with right checksums but other members or manifest entries."""
    content = members_of(file)
    content["manifest.json"] = json.dumps(json.loads(content["manifest.json"]) | entries)
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, data in (content | dict(members)).items():
            archive.writestr(name, data)


@pytest.mark.parametrize(
    "estimator",
    [
        ac.recommended(),
        ac.factory(ac.ClustersEstimator(), np.linspace(1, 2, 250)),
        ac.ClustersEstimator(alg=ac.KMeansAlgorithm()),
        ac.ClustersEstimator(alg=ac.DBHT()),
        ac.NetworkClustersEstimator(),
        ac.OncEstimator(repeat=1),
    ],
    ids=["recommended", "weighted", "k-means", "DBHT", "network", "ONC"],
)
def test_a_result_comes_back_whole(planted, estimator, path):
    result = ac.clusterise(estimator, planted.returns)
    loaded = again(result, path)
    assert loaded == result
    assert loaded.estimator == estimator
    assert type(loaded.res) is type(result.res)
    assert str(loaded) == str(result)
    assert loaded.order.tolist() == result.order.tolist()
    if isinstance(result.res, ac.DBHTDendrogram):
        assert loaded.res.groups.tolist() == result.res.groups.tolist()
        assert (loaded.res.graph != result.res.graph).nnz == 0


def test_onc_and_tracking_results_come_back(planted, path):
    onc = ac.get_onc_clusters(np.corrcoef(planted.returns.T), repeat=1)
    assert again(onc, path) == onc
    planted.returns[:120, 3] = np.nan
    tracking = track(planted.returns, 100, 50)
    assert tracking.set_aside[0]
    loaded = again(tracking, path)
    assert (loaded, loaded.events, loaded.estimator) == (
        tracking,
        tracking.events,
        ac.recommended(),
    )


@pytest.mark.parametrize("branchorder", ["optimal", "greedy", "r"])
def test_the_branch_order_survives_and_stays_lazy(sp500, branchorder, path):
    result = ac.clusterise(ac.ClustersEstimator(), sp500, branchorder=branchorder)
    loaded = again(result, path)
    assert "order" not in vars(result.res) | vars(loaded.res)
    assert loaded.order.tolist() == result.order.tolist()


def test_a_matrix_that_two_parts_share_is_written_once(path):
    result = ac.find_clusters(ac.simulate_market((100, 100), 50).returns)
    save(result, path)
    # These are S, D and Pearson's correlation. The tree holds D too.
    assert path.stat().st_size < 3.1 * result.D.nbytes


def test_scores_that_are_not_finite_survive(result, path):
    odd = attrs.evolve(result, scores={1: np.nan, 2: -np.inf, 3: 0.1 + 0.2})
    assert repr(again(odd, path).scores) == repr(odd.scores)


def test_a_chain_of_20_000_leaves(path):
    n = 20_000
    chain = linkage_from([(0, 1), *((n + i, i + 2) for i in range(n - 2))], np.arange(1.0, n))
    assert np.array_equal(again(ac.Dendrogram(chain), path).linkage_matrix, chain)


def test_one_asset(planted, path):
    result = ac.find_clusters(planted.returns[:, :1])
    assert again(result, path) == result


@pytest.mark.parametrize(
    "name",
    [
        *(7, 2**80, 2.5, -np.inf, True, None, "7", "é\x1b\udc80", b"\x00"),
        ("tuple", (1, ("nested", None))),
        datetime.date(2024, 2, 29),
        datetime.datetime(2024, 10, 27, 1, 30, fold=1, tzinfo=ZoneInfo("Europe/London")),
        datetime.time(9, 30),
        datetime.timedelta(days=-3, seconds=5),
        np.datetime64("2024-02"),
        pd.Timestamp("2024-02-29 09:30:00.000000001"),
        pd.Timestamp("2024-02-29", tz=ZoneInfo("America/New_York")),
        pd.Period("2024Q1"),
        decimal.Decimal("1.10"),
        uuid.UUID(int=5),
    ],
    ids=ascii,
)
def test_names_come_back_as_given(result, name, path):
    named = attrs.evolve(result, assets=(name, *"abcdefghijk"))
    assert repr(again(named, path).assets) == repr(named.assets)


def test_numpy_names_come_back_equal(result, path):
    named = attrs.evolve(result, assets=[*np.arange(6), *np.array([*"abcdef"])])
    assert again(named, path).assets == named.assets


def test_a_name_that_would_not_come_back_is_refused(result, path):
    with pytest.raises(ac.InputError, match="name frozenset.*text, numbers"):
        save(attrs.evolve(result, assets=(frozenset(), *range(11))), path)
    assert not list(path.parent.iterdir())


@pytest.mark.parametrize("cut", [0, 1, 60, 61, 130, 252])
def test_a_tracker_resumes_as_if_it_had_never_stopped(sp500, cut, path):
    options = {"window": 60, "step": 10, "weights": ac.ObsWeights.exponential(60, 40)}
    tracker = Tracker(**options)
    tracker.update(sp500.iloc[:cut])
    resumed = again(tracker, path)
    resumed.update(sp500.iloc[cut:])
    whole = Tracker(**options)
    whole.update(sp500)
    assert resumed.result == track(sp500, **options)
    assert resumed.state.archive.places.tolist() == whole.state.archive.places.tolist()


def test_format_1_result():
    result = load(FIXTURES / "format1_result.zip", ac.Clusters)
    assert result.assets == (*"ABCDEFG", 8, ("x", 9))
    assert result.labels.tolist() == [0, 1, 1, 1, 2, 2, 2, 1, 0]
    assert result.order.tolist() == [3, 1, 7, 2, 5, 6, 4, 0, 8]
    assert result.S[0, 1] == pytest.approx(0.11797189182360512)
    assert result.estimator.ce == ac.RobustCovariance(clip=4.0)
    assert (result.levels, result.notes, result.asset_observations) == ((3,), (), None)
    assert np.array_equal(result.correlation, result.S)
    assert result.to_frame()["cluster"].tolist() == result.labels.tolist()


def test_format_1_tracker():
    tracker = load(FIXTURES / "format1_tracker.zip", Tracker)
    past = tracker.result
    assert (tracker.n_rows, past.window, past.step) == (100, 60, 20)
    assert past.labels.tolist() == [
        [-1, 0, 0, 0, 1, 1, 1, 0, 2],
        [2, 0, 0, 0, 1, 1, 1, 0, 2],
        [2, 0, 0, 0, 1, 1, 1, 0, 2],
    ]
    assert past.set_aside[0] == {"A": "has no observations"}
    assert past.dates[0] == datetime.date(2020, 2, 29)
    days = [datetime.date(2020, 4, 10) + datetime.timedelta(day) for day in range(20)]
    tracker.update(pd.DataFrame(tracker.state.rows.values[-20:], days, pd.Index(past.assets)))
    assert tracker.result.labels[-1].tolist() == past.labels[-1].tolist()
    assert tracker.result.dates[-1] == days[-1]


def test_an_estimator_with_no_config_costs_no_data(planted, path):
    result = ac.clusterise(CUSTOM, planted.returns)
    with pytest.raises(ac.AssetClustersWarning, match="without the estimator.*AlwaysTwo"):
        save(result, path)
    assert load(path) == result
    assert load(path).estimator is None
    assert load(path, estimator=CUSTOM).estimator == CUSTOM


def test_a_missing_plugin_costs_no_data(planted, path, tmp_path):
    result, tracker = ac.clusterise(CUSTOM, planted.returns), Tracker(100, 50, estimator=CUSTOM)
    tracker.update(planted.returns[:160])
    ac.register("always_two", AlwaysTwo)
    try:
        save(result, path)
        save(tracker, tmp_path / "tracker")
        assert load(path).estimator == CUSTOM
    finally:
        ac.unregister("always_two")
    with pytest.warns(ac.AssetClustersWarning, match="without the estimator.*always_two"):
        assert load(path) == result
    with pytest.raises(ac.InputError, match="estimator=.*always_two"):
        load(tmp_path / "tracker")
    resumed = load(tmp_path / "tracker", estimator=CUSTOM)
    resumed.update(planted.returns[160:])
    assert resumed.result == track(planted.returns, 100, 50, estimator=CUSTOM)


def test_wrong_arguments(result, path):
    save(result.res, path)
    for call, message in [
        (lambda: save(ac.recommended(), path), "to_toml"),
        (lambda: save(path, result), r"save\(obj, path\)"),
        (lambda: save(result, path.parent), "not an ordinary file"),
        (lambda: save(result, path.parent / "no" / "folder"), "Cannot save to.*folder"),
        (lambda: save(result, "null\0byte"), "null character"),
        (lambda: load(path, Tracking), "holds a Dendrogram, not a Tracking"),
        (lambda: load(path, "tracker"), "kind must be a class"),
        (lambda: load(path, estimator=CUSTOM), "Leave estimator= out"),
        (lambda: load(path.parent), "not an ordinary file"),
        (lambda: load(path.parent / "absent"), "absent"),
    ]:
        with pytest.raises(ac.InputError, match=message):
            call()


def test_the_path_is_used_as_given_and_the_bytes_are_reproducible(result, path):
    save(result, str(path))
    first = path.read_bytes()
    save(load(path), path)
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == first


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_an_interrupted_save_leaves_the_old_file(result, path, monkeypatch, fault):
    def fail(_):
        raise fault

    save(result, path)
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises((KeyboardInterrupt, ac.InputError)):
        save(result.cut(5), path)
    assert list(path.parent.iterdir()) == [path]
    assert load(path) == result


def test_a_save_removes_the_old_drafts_of_killed_saves_and_nothing_else(result, path):
    names = [f".{'a' * 16}.saving", f".{'b' * 16}.saving", ".notes.saving"]
    abandoned, running, foreign = (path.with_name(name) for name in names)
    for file in (abandoned, running, foreign):
        file.touch()
    for file in (abandoned, foreign):
        os.utime(file, (1e9, 1e9))
    save(result, path)
    assert set(path.parent.iterdir()) == {path, running, foreign}


@posix_only
def test_permissions_and_links_are_those_of_an_ordinary_write(result, path, tmp_path):
    (ordinary := tmp_path / "ordinary").touch()
    save(result, path)
    assert path.stat().st_mode == ordinary.stat().st_mode
    path.chmod(0o640)
    (link := tmp_path / "link").symlink_to(path)
    save(result.cut(5), link)
    assert link.is_symlink()
    assert (load(path).k, stat.S_IMODE(path.stat().st_mode)) == (5, 0o640)


def test_levels_notes_correlation_and_rows_come_back(path):
    rng = np.random.default_rng(0)
    industries = np.arange(54) // 6
    returns = rng.normal(size=(600, 54)) + 0.7 * rng.normal(size=(600, 9))[:, industries]
    returns += 0.8 * rng.normal(size=(600, 3))[:, industries // 3]
    returns[:200, 0], returns[:50, 1] = 0, np.nan
    result = ac.find_clusters(returns)
    loaded = again(result.cut(5), path)
    assert (result.levels, loaded.levels) == ((3, 9), (3, 5, 9))
    assert loaded.notes == result.notes != ()
    assert loaded.asset_observations.tolist() == [600, 550] + [600] * 52
    np.testing.assert_allclose(loaded.correlation, pd.DataFrame(returns).corr(), atol=1e-12)
    assert loaded.to_frame().equals(result.cut(5).to_frame())


def test_format_2_result():
    result = load(FIXTURES / "format2_result.zip", ac.Clusters)
    assert result.labels.tolist() == [j // 3 for j in range(24)]
    assert result.levels == (2, 8)
    assert result.cut(2).labels.tolist() == [j // 12 for j in range(24)]
    assert "runs of zeros" in result.notes[0]
    assert result.asset_observations[:3].tolist() == [300, 290, 300]
    assert result.correlation[2, 3] == pytest.approx(0.47691941120973574)
    assert result.estimator.rows == ac.RowPreparation()


def test_format_2_result_past_n_by_n():
    result = load(FIXTURES / "format2_wide.zip", ac.Clusters)
    assert result.outline is not None
    assert result.levels == (2, 8)
    assert result.to_frame()["cluster"].tolist() == [j // 3 for j in range(24)]
    assert result.correlation[2, 3] == pytest.approx(0.5439310778714417)


def test_format_2_tracker():
    history = load(FIXTURES / "format2_tracker.zip", Tracker).result
    assert history.labels.tolist() == [[0, 0, 0, 1, 1, 1, 2, 2, 2]] * 3
    assert history.at(0).order.tolist() == [4, 3, 5, 2, 1, 0, 8, 7, 6]
