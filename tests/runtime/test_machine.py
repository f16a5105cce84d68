"""Damaged caches, containers' limits and narrow encodings."""

import importlib.util
import io
import os
import sys

import pandas as pd
import pytest

import asset_clusters as ac
from asset_clusters.cli.main import main
from asset_clusters.runtime import cgroups
from asset_clusters.runtime.memory import require_memory
from asset_clusters.runtime.threads import thread_count

KERNEL = """
from asset_clusters.runtime.jit import kernel

@kernel()
def double(x):
    return 2 * x
"""


@pytest.fixture
def fresh_kernel(tmp_path, monkeypatch):
    """Runs a kernel as a new process would, and says whether it came from the cache."""
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    (tmp_path / "doubling.py").write_text(KERNEL)

    def is_cached():
        spec = importlib.util.spec_from_file_location("doubling", tmp_path / "doubling.py")
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "doubling", module)
        spec.loader.exec_module(module)
        assert module.double(21) == 42
        return bool(module.double.compiled.stats.cache_hits)

    assert not is_cached()
    return is_cached


DAMAGE = {
    "empty": lambda data: b"",
    "cut short": lambda data: data[: len(data) // 2],
    "zeros inside": lambda data: data[:100] + bytes(100) + data[200:],
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_cache_file_is_replaced(fresh_kernel, tmp_path, suffix, damage):
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    assert not fresh_kernel()
    assert fresh_kernel()


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_cache_file_that_cannot_be_written_is_done_without(fresh_kernel, tmp_path, suffix):
    # A folder in the file's place stops even root, whom permissions do not.
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.unlink()
    file.mkdir()
    assert not fresh_kernel()


@pytest.fixture
def container(tmp_path, monkeypatch):
    def set_up(membership, files):
        for name, text in {"membership": membership, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        cgroups.cpu_quota.cache_clear()

    monkeypatch.setattr(cgroups, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(cgroups, "_MOUNT", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    yield set_up
    cgroups.cpu_quota.cache_clear()


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/a/b", {"a/cpu.max": "50000 100000", "a/b/cpu.max": "max 100000"}, 1),
        ("1:cpu,cpuacct:/a", {"cpu/a/cpu.cfs_quota_us": 400, "cpu/a/cpu.cfs_period_us": 100}, 4),
        ("1:cpu:/on/the/host", {"cpu/cpu.cfs_quota_us": 200, "cpu/cpu.cfs_period_us": 100}, 2),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100}, 64),
    ],
)
def test_threads_keep_within_a_cpu_quota(container, membership, files, expected):
    container(membership, files)
    assert thread_count() == expected


@pytest.mark.parametrize(
    ("membership", "file"),
    [
        ("0::/", "memory.max"),
        ("0::/a/b", "a/memory.max"),
        ("4:memory:/a/b\n0::/", "memory/a/b/memory.limit_in_bytes"),
    ],
)
def test_the_memory_check_sees_a_cap_at_any_level(container, membership, file):
    container(membership, {file: "max"})
    require_memory(2e8, "The job")
    container(membership, {file: 10**8})
    with pytest.raises(ac.InputError, match="The job needs 0.2 GB"):
        require_memory(2e8, "The job")


@pytest.fixture
def japanese():
    returns = pd.DataFrame(ac.simulate_market((3, 3), 200).returns).add_prefix("日本")
    return returns.set_axis(pd.bdate_range("2020-01-01", periods=200))


def windows_pipe(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding="cp1252"))
    return sys.stdout


def test_estimators_and_results_print_in_any_encoding(japanese, monkeypatch):
    pipe, result = windows_pipe(monkeypatch), ac.find_clusters(japanese)
    late = japanese.copy()
    late.iloc[50:, 0] = float("nan")
    for item in (
        ac.recommended(),
        result,
        result.summary(),
        ac.analysis.stability(japanese, n_resamples=4),
        ac.analysis.effective_trials(japanese),
        ac.analysis.track(late, window=100, step=50),
    ):
        print(item, repr(item), flush=True)
    assert b"|- " in pipe.buffer.getvalue()
    assert rb"\u65e5\u672c0" in pipe.buffer.getvalue()


def test_csv_is_utf_8_in_any_encoding(japanese, tmp_path, monkeypatch):
    japanese.to_csv(tmp_path / "returns.csv")
    pipe = windows_pipe(monkeypatch)
    assert main(["fit", str(tmp_path / "returns.csv"), "--format", "csv"]) == 0
    assert "日本0".encode() in pipe.buffer.getvalue()
