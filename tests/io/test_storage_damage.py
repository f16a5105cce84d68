"""Files that are foreign, damaged or from a later release."""

import io
import zipfile

import numpy as np
import pytest
from hypothesis import given, strategies as st

import asset_clusters as ac
from asset_clusters.io import load
from tests.io.test_storage import FIXTURES, members_of, rewrite


def npy_bytes(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


def test_foreign_files(path):
    np.savez(arrays := io.BytesIO(), x=[1])
    for content in (b"Date,A\n", b"\x80\x04K\x01.", arrays.getvalue()):
        path.write_bytes(content)
        with pytest.raises(ac.InputError, match="not a file that save wrote"):
            load(path)


def test_a_newer_format(path):
    rewrite(FIXTURES / "format1_result.zip", path, version=3, kind="something new")
    with pytest.raises(ac.InputError, match="format 3, newer.*Upgrade"):
        load(path)


@pytest.mark.parametrize("share", [0, 0.001, 0.1, 0.5, 0.999])
def test_a_truncated_file(path, share):
    content = (FIXTURES / "format1_tracker.zip").read_bytes()
    path.write_bytes(content[: int(share * len(content))])
    with pytest.raises(ac.InputError, match="cut short"):
        load(path)


@given(data=st.data())
def test_a_changed_byte_is_noticed_or_changes_nothing(tmp_path_factory, data):
    file, path = FIXTURES / "format1_result.zip", tmp_path_factory.getbasetemp() / "flipped"
    content = bytearray(file.read_bytes())
    content[data.draw(st.sampled_from(range(len(content))))] ^= data.draw(st.integers(1, 255))
    path.write_bytes(content)
    try:
        loaded = load(path)
    except ac.InputError:
        return
    assert loaded == load(file)


@pytest.mark.parametrize("shape", [(10**6, 10**6), (10**15, 0), (-1, -1)])
def test_an_array_that_claims_more_than_it_holds(path, shape):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": shape}
    )
    rewrite(FIXTURES / "format1_result.zip", path, {"0.npy": header.getvalue()})
    with pytest.raises(ac.InputError, match="claims the shape"):
        load(path)


def test_a_compressed_member_is_not_inflated(path):
    rewrite(FIXTURES / "format1_result.zip", path, compression=zipfile.ZIP_DEFLATED)
    with pytest.raises(ac.InputError, match="compressed"):
        load(path)


def test_a_pickled_array_is_not_unpickled(path, monkeypatch):
    rewrite(FIXTURES / "format1_result.zip", path, {"0.npy": npy_bytes(np.array([[{}]]))})
    monkeypatch.setattr("pickle.load", lambda *_, **__: pytest.fail("unpickled"))
    with pytest.raises(ac.InputError, match="damaged"):
        load(path)


@pytest.mark.parametrize(
    ("file", "entries"),
    [
        ("result", {"k": 99}),
        ("result", {"k": "3"}),
        ("result", {"version": 0}),
        ("result", {"kind": "os.system"}),
        ("result", {"S": "../elsewhere.npy"}),
        ("result", {"tree": None}),
        ("result", {"assets": [{}] * 9}),
        ("result", {"assets": [["decimal", "sNaN"]] * 9}),
        ("tracker", {"n_rows": 10**30}),
        ("tracker", {"n_rows": 99}),
        ("tracker", {"step": 10**30}),
        ("tracker", {"reasons": []}),
        ("tracker", {"assets": ["A"] * 9}),
        ("tracker", {"row_dates": None}),
        ("tracker", {"resolution": float("nan")}),
        ("tracker", {"dates": [["datetime", "2020-01-01", "../zone"]] * 3}),
        ("tracker", {"estimator": {"type": "pearson"}}),
        ("tracker", {"members": {"0.npy": npy_bytes(np.full((3, 9), 2**60))}}),
        ("tracker", {"members": {"manifest.json": b"[" * 100_000}}),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_parts_that_do_not_fit(path, file, entries):
    rewrite(FIXTURES / f"format1_{file}.zip", path, **entries)
    with pytest.raises(ac.InputError, match="Cannot load"):
        load(path)


@pytest.mark.filterwarnings("error")
def test_damage_that_numpy_only_warns_of_is_still_an_input_error(path):
    file = FIXTURES / "format1_result.zip"
    long_integer = members_of(file)["0.npy"].replace(b"(9, 9)", b"(9L,9)")
    for entries in (
        {"members": {"0.npy": long_integer}},
        {"assets": [["datetime64", "2020-01-01T00:00Z"], *range(8)]},
    ):
        rewrite(file, path, **entries)
        with pytest.raises(ac.InputError, match="damaged"):
            load(path)
