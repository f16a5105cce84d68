"""Compressed files, folders, Parquet and workbooks."""

import bz2
import gzip
import lzma
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import asset_clusters as ac
from asset_clusters.io import read_returns
from asset_clusters.io.market_data import files

PRICES = pd.DataFrame(
    {"AA": [50, 51, 49.98, 52.479], "7203": [np.nan, 2000, 1980, 1999.8]},
    index=pd.date_range("2021-05-10", periods=4, name="Date"),
)
RETURNS = [[0.02, np.nan], [-0.02, -0.01], [0.05, 0.01]]


def check(result):
    assert result.assets == ("AA", "7203")
    assert list(result.dates) == list(PRICES.index.date[1:])
    assert_allclose(result.values, RETURNS)


def bars(name):
    close = PRICES[name].dropna()
    return pd.DataFrame({"Open": close + 1, "Close": close, "Volume": 900}).to_csv()


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("BZ2", bz2), ("xz", lzma)])
def test_compressed(tmp_path, suffix, module):
    content = module.compress(PRICES.to_csv().encode())
    (path := tmp_path / f"prices.csv.{suffix}").write_bytes(content)
    check(read_returns(path))
    path.write_bytes(content[:-12])
    with pytest.raises(ac.InputError, match="Cannot read .*prices.csv"):
        read_returns(path)


def test_one_file_per_asset_is_joined_on_the_date(tmp_path):
    paths = [tmp_path / "AA.csv", tmp_path / "7203.csv"]
    for path in paths:
        path.write_text(bars(path.stem))
    (tmp_path / "notes.md").write_text("Not a table.")
    check(read_returns(*paths))
    assert read_returns(tmp_path).assets == ("7203", "AA")
    with zipfile.ZipFile(tmp_path / "both.zip", "w") as archive:
        for path in paths:
            archive.write(path, f"daily/{path.name}")
    assert_allclose(read_returns(tmp_path / "both.zip").values[:, ::-1], RETURNS)


def test_one_file_per_period_keeps_the_return_between_them(tmp_path):
    PRICES[:2].to_csv(tmp_path / "early.csv")
    PRICES[2:].to_csv(tmp_path / "late.csv")
    check(read_returns(tmp_path))


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ((PRICES * 2).to_csv(), "'AA' has two values for 2021-05-10: 50 in .*a.csv and 100 in"),
        (PRICES.to_csv(index=False), "b.csv has no dates"),
        (PRICES.reset_index(drop=True).to_csv(), "Cannot join"),
        ((PRICES / PRICES.shift() - 1).to_csv(), "a.csv seems to hold prices and .*b.csv returns"),
    ],
)
def test_files_that_cannot_be_joined(tmp_path, other, message):
    PRICES.to_csv(tmp_path / "a.csv")
    (tmp_path / "b.csv").write_text(other, newline="")
    with pytest.raises(ac.InputError, match=message):
        read_returns(tmp_path)


def test_paths_that_hold_nothing(tmp_path):
    for paths, message in (
        ([], "one or more paths"),
        ([[tmp_path]], "unpack a list"),
        ([tmp_path], "holds no .csv"),
        ([tmp_path / "absent.csv"], "absent.csv: No such file"),
    ):
        with pytest.raises(ac.InputError, match=message):
            read_returns(*paths)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(tmp_path, encoding):
    PRICES.rename(columns={"AA": "Nestlé"}).to_csv(path := tmp_path / "p.csv", encoding=encoding)
    with pytest.raises(ac.InputError, match="cannot be decoded.*--encoding"):
        read_returns(path)
    assert read_returns(path, encoding=encoding).assets == ("Nestlé", "7203")


@pytest.mark.parametrize(
    "frame",
    [
        PRICES,
        PRICES.tz_localize("Asia/Tokyo").rename_axis(None),
        PRICES.melt(ignore_index=False, var_name="ticker", value_name="close").reset_index(),
        pd.concat({"Open": PRICES + 1, "Close": PRICES}, axis=1),
    ],
    ids=["wide", "time zone", "long", "two levels"],
)
def test_parquet(tmp_path, frame):
    frame.to_parquet(tmp_path / "prices.parquet")
    check(read_returns(tmp_path / "prices.parquet"))


def test_a_marker_in_single_precision_is_a_gap(tmp_path):
    returns = pd.DataFrame(RETURNS, PRICES.index[1:], PRICES.columns) * 100
    returns.fillna(-99.99).astype("float32").to_parquet(tmp_path / "returns.parquet")
    check(read_returns(tmp_path / "returns.parquet"))


def test_reading_does_not_import_pandas(tmp_path):
    PRICES.to_csv(tmp_path / "plain.csv")
    PRICES.to_csv(tmp_path / "signs.csv", float_format="$%g")
    PRICES.to_parquet(tmp_path / "prices.parquet")
    program = (
        "import sys; from asset_clusters.io import read_returns; "
        "read_returns(sys.argv[1]); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", program, tmp_path], text=True).split()
    assert "pyarrow" in modules
    assert "pandas" not in modules


def test_workbook(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        pd.Series(["Prices", 2021]).to_excel(book, sheet_name="Cover", index=False, header=False)
        PRICES.rename(columns={"7203": 7203}).to_excel(
            book, sheet_name="Wide", startrow=2, startcol=1
        )
        pd.concat({"Open": PRICES + 1, "Close": PRICES}, axis=1).to_excel(book, sheet_name="Bars")
    check(first := read_returns(path))
    assert "sheet 'Wide'" in " ".join(first.notices)
    check(read_returns(path, sheet="Bars"))
    with pytest.raises(ac.InputError, match="no sheet 'Other'.*'Wide', 'Bars'"):
        read_returns(path, sheet="Other")
    with pytest.raises(ac.InputError, match="no sheet 'Cover' with a table"):
        read_returns(path, sheet="Cover")
    with pytest.raises(ac.InputError, match="text files only"):
        read_returns(path, encoding="cp1252")


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet"])
def test_a_damaged_file(tmp_path, name):
    (path := tmp_path / name).write_text("Something else")
    with pytest.raises(ac.InputError, match="Cannot read"):
        read_returns(path)


def test_a_missing_extra(tmp_path, monkeypatch):
    (path := tmp_path / "a.xlsx").touch()
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(ac.InputError, match="'excel'.*pip install python-calamine"):
        read_returns(path)


@pytest.mark.parametrize("name", ["big.csv", "big.csv.gz", "big.zip"])
def test_the_size_limit_is_on_unpacked_text(tmp_path, monkeypatch, name):
    monkeypatch.setattr(files, "MAX_BYTES", 5000)
    pd.concat([PRICES] * 200).to_csv(tmp_path / name)
    with pytest.raises(ac.InputError, match="past the limit"):
        read_returns(tmp_path / name)


@pytest.mark.parametrize("frequency", ["D", "B", "W-FRI", "M", "Q-MAR", "Y"])
@pytest.mark.filterwarnings("ignore:Period.*B.*deprecated")
def test_parquet_with_periods_is_dated_by_their_ends(tmp_path, frequency):
    periods = pd.period_range("2021-05-10", periods=4, freq=frequency)
    PRICES.set_axis(periods).to_parquet(tmp_path / "prices.parquet")
    result = read_returns(tmp_path / "prices.parquet")
    assert list(result.dates) == [period.end_time.date() for period in periods[1:]]
    assert_allclose(result.values, RETURNS)


@pytest.mark.filterwarnings("error::DeprecationWarning")
def test_a_hidden_sheet_is_read_only_by_name(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx", engine="openpyxl") as book:
        PRICES.add_prefix("Old ").to_excel(book, sheet_name="Scratch")
        PRICES.to_excel(book, sheet_name="Prices")
        book.book.active, book.sheets["Scratch"].sheet_state = 1, "hidden"
    check(read_returns(path))
    assert read_returns(path, sheet="Scratch").assets[0] == "Old AA"


def test_compressed_files_in_an_archive(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "all.zip", "w") as archive:
        for name in PRICES:
            archive.writestr(f"{name}.csv.gz", gzip.compress(bars(name).encode()))
    result = read_returns(path)
    assert result.assets == ("7203", "AA")
    assert_allclose(result.values[:, ::-1], RETURNS)
