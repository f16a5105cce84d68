"""`fit` with known groups and factors, and the levels and notes in each output."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import asset_clusters as ac
from asset_clusters.cli import model
from asset_clusters.cli.main import build_parser, main
from asset_clusters.io.asset_lists import read_book_file, read_groups_file

NAMES = [f"A{number}" for number in range(24)]
INDUSTRIES = np.arange(24) // 4
SECTORS = pd.Series(np.take(["Tech", "=Banks", "Oil"], INDUSTRIES // 2), NAMES, name="sector")


@pytest.fixture
def tables():
    rng, dates = np.random.default_rng(0), pd.bdate_range("2020-01-01", periods=700, name="date")
    market, sector, industry, noise, style = (rng.normal(size=(700, n)) for n in (1, 3, 6, 24, 1))
    values = market + sector[:, INDUSTRIES // 2] + 0.8 * industry[:, INDUSTRIES] + 0.8 * noise
    values += style * rng.normal(0, 0.2, 24)
    return pd.DataFrame(values / 200, dates, NAMES), pd.DataFrame(style / 100, dates, ["Value"])


@pytest.fixture
def fit(tables, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    tables[0].to_csv("returns.csv")
    tables[0].corr().to_csv("matrix.csv")
    (100 * tables[1][::-1]).to_csv("factors.csv", sep=";", decimal=",")
    known = SECTORS.drop("A1")
    known["A23"] = "Tech"
    known.to_csv("known.csv")

    def fit(options, status=0):
        assert main(["fit", *options.split()]) == status
        return capsys.readouterr()

    return fit


def test_every_level_is_exported(fit, tables):
    expected = ac.find_clusters(tables[0]).to_frame()
    found = pd.read_csv(io.StringIO(fit("returns.csv --format csv").out), index_col=0)
    pd.testing.assert_frame_equal(found, expected, atol=1e-6)
    data = json.loads(fit("returns.csv --format json").out)
    assert (data["levels"], data["codes"]) == ([3, 6], expected["code"].tolist())
    assert data["labels_by_level"] == {"3": [*INDUSTRIES // 2], "6": [*INDUSTRIES]}
    assert "3, 6 clusters" in fit("returns.csv").out


@pytest.mark.parametrize("source", ["returns.csv", "matrix.csv --observations 700"])
def test_known_groups_reach_every_output(fit, source):
    line = f"{source} -k 3 --groups known.csv"
    found = json.loads(fit(f"{line} --format json").out)["comparison"]
    assert found["names"] == {"0": "Tech, 100%", "1": "=Banks, 100%", "2": "Oil, 88%"}
    assert (found["misfits"], found["unmatched"]) == ({"A23": "Oil"}, ["A1"])
    out, err = fit(f"{line} --format csv")
    rows = pd.read_csv(io.StringIO(out), index_col=0)
    assert rows.loc["A23", ["known", "trades_with"]].tolist() == ["Tech", "Oil"]
    assert rows.loc["A8", "known"] == "'=Banks"
    assert f"Agreement {found['agreement']:.2f}" in err
    assert "Oil, 88%" in fit(line).out


def test_a_book_is_split_in_every_output(fit, tables, tmp_path):
    (tmp_path / "book.csv").write_text("id,price,Weight\nA9,5,-25%\nA2,7,0.5\nCash,1,0.5\nA2,7,.25")
    weights = pd.Series({"A2": 0.75, "A9": -0.25})
    parts = weights * (tables[0][weights.index].cov() @ weights)
    out, err = fit("returns.csv -k 3 --book book.csv --format json")
    assert "leaves out 'Cash'" in err
    assert json.loads(out)["book"]["net_weight"] == {"0": 0.75, "1": -0.25}
    rows = pd.read_csv(io.StringIO(fit("returns.csv --book book.csv --format csv").out))
    np.testing.assert_allclose(rows["risk_share"], (parts / parts.sum()).reindex(NAMES).fillna(0))
    assert "effective bets" in fit("returns.csv --book book.csv").out


def test_the_report_gets_the_groups_the_book_and_the_confidence(fit, tmp_path):
    (tmp_path / "book.csv").write_text("A9,-0.25\nA2,0.75")
    line = "returns.csv -k 3 --groups known.csv --book book.csv"
    assert fit(f"{line} --report page.html").out == fit(line).out
    page = (tmp_path / "page.html").read_text("utf-8")
    assert all(text in page for text in ("Oil, 88%", "effective bets", "50 times"))


def test_weights_as_people_save_them(tmp_path):
    (path := tmp_path / "book.csv").write_text("a;1,250\nb;(2,500)")
    assert read_book_file(path, ["a", "b"], None)[0] == {"a": 1.25, "b": -2.5}
    path.write_text("a,1\nb,")
    with pytest.raises(ac.InputError, match="line 2 has '' as the weight of 'b'"):
        read_book_file(path, ["a", "b"], None)


def test_factors_are_matched_by_date_and_noted_in_every_output(fit, tables):
    expected = ac.find_clusters(tables[0], factors=tables[1])
    data = json.loads(fit("returns.csv --factors factors.csv --format json").out)
    assert data["silhouettes"] == pytest.approx(expected.silhouettes, abs=1e-6)
    assert data["notes"] == [*expected.notes]
    assert expected.notes[0] in fit("returns.csv --factors factors.csv").out
    assert expected.notes[0] in fit("returns.csv --factors factors.csv --format csv").err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("matrix.csv --observations 700 --factors factors.csv", "--factors does not apply"),
        ("returns.csv --book known.csv", "0 columns that could hold the weights"),
        ("returns.csv --factors absent.csv", "Cannot read absent.csv"),
        ("returns.csv --group-column sector", "Give that too"),
        ("returns.csv --groups known.csv --group-column industry", "one of 'sector'"),
        ("returns.csv --groups factors.csv", "names none of the assets, such as 'A0'"),
    ],
)
def test_mistakes_name_their_cause(fit, options, message):
    assert message in fit(options, status=2).err


@pytest.mark.parametrize(
    ("options", "linkage", "reassign"),
    [
        ("--linkage Ward", "ward", True),
        ("--no-reassign", "ward", False),
        ("--linkage average", "average", False),
        ("--linkage average --reassign", "average", True),
    ],
)
def test_another_linkage_keeps_its_own_tree(options, linkage, reassign):
    parsed = build_parser().parse_args(["fit", "returns.csv", *options.split()])
    assert model.estimator(parsed).alg == ac.HClustAlgorithm(linkage=linkage, reassign=reassign)


FILES = {
    "plain": "asset,group\nAA,x\n007,NA\nCC,x\nDD,NA\nEE,\n",
    "no header": "ZZ;y\nAA;x\n007;NA\nCC;x\nDD;NA\nEE;#N/A",
    "retyped": "Sectors\n\nGroup\tTicker\nx\taa\nNA\t7\nX \t CC\nNA\tDD\n-\tEE\nx\tAA\nSource: us",
    "finest first": "id,kind,Sector\nAA,p,x\n007,p,NA\nCC,q,x\nDD,q,NA\nEE,q,",
    "more columns": ",id,name,unit,region\n0,AA,a,$,x\n1,007,b,$,NA\n2,CC,c,$,x\n3,DD,d,$,NA\n4,EE",
    "transposed": "asset,AA,007,CC,DD,EE\ngroup,x,NA,x,NA,\n",
}


@pytest.mark.parametrize("text", FILES.values(), ids=FILES)
def test_groups_files_as_people_save_them(text, tmp_path):
    (path := tmp_path / "known.csv").write_text(text)
    groups, _ = read_groups_file(path, ["AA", "007", "CC", "DD", "EE", "FF"], None, None)
    assert groups == {"AA": "x", "007": "NA", "CC": "x", "DD": "NA", "EE": None}


def test_a_column_is_picked_by_name_and_an_asset_has_one_group(tmp_path):
    (path := tmp_path / "known.csv").write_text("As of,2020\nid,sector,industry\na,x,p\na,y,p\n")
    assert read_groups_file(path, ["a"], "Industry", None)[0] == {"a": "p"}
    with pytest.raises(ac.InputError, match="line 4 puts 'a' in 'y', but it is already in 'x'"):
        read_groups_file(path, ["a"], "sector", None)


@pytest.mark.parametrize("files", ["bonds.csv", "stocks.csv bills.csv"])
def test_a_book_needs_the_unit_of_quiet_returns(fit, tables, files):
    percent = 100 * tables[0] * np.repeat([1, 0.08, 0.01], 8)
    for name, start in (("stocks", 0), ("bonds", 8), ("bills", 16)):
        percent.iloc[:, start : start + 8].to_csv(f"{name}.csv")
    held = ["A8", "A12"] if files == "bonds.csv" else ["A0", "A16"]
    pd.Series(0.5, held, name="weight").to_csv("book.csv")
    fit(files)
    assert "may be in percent" in fit(f"{files} --book book.csv", status=2).err
    book = json.loads(fit(f"{files} --book book.csv --percent --format json").out)["book"]
    assert book["volatility"] == pytest.approx(percent[held].mean(axis=1).std() / 100, rel=1e-3)
