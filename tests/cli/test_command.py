import csv
import io
import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import asset_clusters as ac
from asset_clusters.cli.main import main

NAMES = ["=1+1", "<b>", "$x$", "[red]", "\x1b[31m", *"FGHIJKL"]


@pytest.fixture
def prices(planted):
    levels = 100 * np.cumprod(np.vstack([np.ones(12), 1 + planted.returns]), axis=0)
    dates = pd.bdate_range("2020-01-01", periods=251, name="date")
    return pd.DataFrame(levels, index=dates, columns=NAMES)


@pytest.fixture
def command(prices, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    prices.assign(CASH=1.0).to_csv("prices.csv")

    def run(line, status=0):
        assert main(line.split()) == status
        return capsys.readouterr()

    return run


def test_demo_is_labelled_and_finds_its_groups(command):
    out = command("demo").out
    assert "simulated" in out
    assert "match the planted groups" in out
    assert json.loads(command("demo --format json").out)["k"] == 5


def test_fit_lists_every_asset_and_sets_aside_the_rest(command):
    out, err = command("fit prices.csv")
    assert out.startswith("3 clusters of 12 assets")
    assert all(name in out for name in NAMES if name.isprintable())
    assert "\x1b" not in out
    assert "Set aside 'CASH'" in err
    assert "as prices" in err


def test_json_and_csv_hold_only_data(command, planted):
    data = json.loads(command("fit prices.csv --format json").out)
    assert (data["k"], data["assets"], data["labels"]) == (3, NAMES, planted.labels.tolist())
    assert data["set_aside"] == {"CASH": "is constant"}
    rows = list(csv.DictReader(io.StringIO(command("fit prices.csv --format csv").out)))
    assert [int(row["cluster"]) for row in rows] == data["labels"]
    assert [row["asset"] for row in rows[:2]] == ["'=1+1", "<b>"]


@pytest.mark.parametrize(
    ("options", "estimator"),
    [
        ("--rule Silhouette", {"onc": "silhouette"}),
        ("--linkage single", {"alg": ac.HClustAlgorithm(linkage="single")}),
        ("--dependence kendall --distance absolute", {"ce": "kendall", "de": "absolute"}),
        ("--dependence distance-correlation", {"ce": "distance_correlation", "de": "canonical"}),
        ("--half-life 80", {"ce": ac.RobustCovariance(w=ac.ObsWeights.exponential(250, 80))}),
        ("--max-k 2", {"onc": ac.OptimalNumberClusters(max_k=2, alg="factor_evidence")}),
        ("-k 7", {"onc": ac.StatedCount(k=7, exact=True)}),
    ],
)
def test_options_reach_the_estimator(command, planted, options, estimator):
    parts = {"ce": "robust", "de": "loading", "onc": "factor_evidence"} | estimator
    expected = ac.clusterise(ac.ClustersEstimator(**parts), planted.returns)
    data = json.loads(command(f"fit prices.csv --format json {options}").out)
    assert data["silhouettes"] == pytest.approx(expected.silhouettes, abs=1e-6)
    assert list(data["scores"].values()) == pytest.approx(list(expected.scores.values()), rel=1e-4)


def test_options_amend_a_config(command, tmp_path):
    (tmp_path / "model.toml").write_text("[onc]\nalg = 9\n")
    out, err = command("fit prices.csv --config model.toml --max-k 2")
    assert out.startswith("2 clusters")
    assert "warning: The stated k=9" in err
    (tmp_path / "onc.toml").write_text('type = "onc"')
    assert "--linkage" in command("fit prices.csv --config onc.toml --linkage ward", status=2).err


def test_levels_are_clustered_only_as_features(command, prices):
    assert "--features" in command("fit prices.csv --returns", status=2).err
    data = json.loads(command("fit prices.csv --features --start 2020 --format json").out)
    assert data["labels"] == ac.find_clusters(ac.as_features(prices)).labels.tolist()


def test_dates_are_inclusive(command, prices):
    data = json.loads(command("fit prices.csv --start 2020-02 --end 2020-09 --format json").out)
    assert data["n_observations"] == len(prices.loc["2020-02":"2020-09"])


def test_report(command, tmp_path):
    command("fit prices.csv --report page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "&lt;b&gt;" in page
    assert "CASH" in page


def test_track(command, prices):
    expected = ac.analysis.track(ac.to_returns(prices), window=120, step=40)
    line = "track prices.csv --window 120 --step 40"
    data = json.loads(command(f"{line} --format json").out)
    assert data["labels"] == [[*labels, -1] for labels in expected.labels.tolist()]
    assert len(command(f"{line} --format csv").out.splitlines()) == 1 + 4 * 13
    assert "CASH" in command(line).out


def test_trials(command, planted):
    expected = ac.analysis.effective_trials(planted.returns)
    data = json.loads(command("trials prices.csv --format json").out)
    assert data["p_value"] == pytest.approx(expected.p_value, abs=1e-3)
    assert "p_value" in command("trials prices.csv --format csv").out


def test_plugins_lists_names_and_faults(command, monkeypatch):
    problem = ac.PluginProblem(plugin="rusty", cause="ImportError: no such module")
    monkeypatch.setattr(ac, "plugin_problems", lambda: [problem])
    lines = [line.split() for line in command("plugins").out.splitlines()]
    assert ["linkage", "ward", "WardLinkage", "built-in"] in lines
    assert " ".join(lines[-1]) == "Broken plugin 'rusty': ImportError: no such module"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit", "FILE"),
        ("fits prices.csv", "invalid choice"),
        ("fit absent.csv", "absent.csv"),
        ("fit prices.csv -k 99", "k=99"),
        ("fit prices.csv -k 3 --rule silhouette", "not allowed"),
        ("fit prices.csv --linkage wart", "'ward'"),
        ("fit prices.csv --half-life 0", "half_life"),
        ("fit prices.csv --start 01/02/2020", "year first"),
        ("fit prices.csv --start 2031", "from 2020-01-02"),
        ("fit prices.csv --report prices.csv", ".html"),
        ("fit prices.csv --config absent.toml", "absent.toml"),
        ("track prices.csv --window 9999", "9,?999"),
    ],
)
def test_a_mistake_gives_one_line(command, line, cause):
    out, err = command(line, status=2)
    assert out == ""
    assert re.match(f"asset-clusters: error: .*{cause}", err.splitlines()[-1])


def test_help_shows_examples_without_loading_numpy():
    program = [sys.executable, "-X", "importtime", "-m", "asset_clusters", "fit", "--help"]
    process = subprocess.run(program, capture_output=True, text=True, check=True)
    assert "asset-clusters fit prices.csv" in process.stdout
    assert "numpy" not in process.stderr
