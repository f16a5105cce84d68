"""The library as a guest in someone else's process."""

import multiprocessing
import os
import shutil
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import asset_clusters as ac
from asset_clusters.runtime.threads import interruptible, thread_map

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses fork and Linux's limits")
RETURNS = ac.simulate_market((400, 300, 200), 120).returns


def fit(_=None):
    result = ac.find_clusters(RETURNS)
    return result.labels.tolist(), result.order.tolist()


def python(program, cwd=None, **environment):
    process = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(program)],
        capture_output=True,
        text=True,
        cwd=cwd,
        env=os.environ | environment,
    )
    assert process.returncode == 0, process.stderr
    return process.stdout


def test_eight_threads_at_once():
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(fit, range(8))) == [fit()] * 8


@on_linux
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child():
    expected = fit()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(fit).get(timeout=120) == expected


def test_one_thread_gives_the_same_answer():
    program = """
        import asset_clusters as ac
        result = ac.find_clusters(ac.simulate_market((400, 300, 200), 120).returns)
        print((result.labels.tolist(), result.order.tolist()))
    """
    assert python(program, OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1") == f"{fit()}\n"


def test_global_state_is_left_as_found_from_the_first_call_on():
    program = """
        import pickle, random, warnings
        import numpy as np, threadpoolctl
        import scipy.spatial  # SciPy sets filters for its own warnings on import.
        import asset_clusters as ac

        def state():
            legacy = np.random.get_state()
            return pickle.dumps((random.getstate(), legacy, np.geterr())), list(warnings.filters)

        before, pools = state(), threadpoolctl.threadpool_info()
        returns = ac.simulate_market().returns
        ac.find_clusters(returns).order
        ac.get_onc_clusters(np.corrcoef(returns.T))
        ac.analysis.stability(returns, n_resamples=4)
        assert state() == before, [f for f in warnings.filters if f not in before[1]]
        print(all(pool in threadpoolctl.threadpool_info() for pool in pools))
    """
    assert python(program, OPENBLAS_NUM_THREADS="2") == "True\n"


@on_linux
def test_an_install_with_nowhere_to_cache(tmp_path):
    package = tmp_path / "asset_clusters"
    shutil.copytree(Path(ac.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for folder in [package, *filter(Path.is_dir, package.iterdir())]:
        (folder / "__pycache__").touch()  # A file in the way stops even root.
    program = """
        import asset_clusters as ac
        print(ac.__file__, ac.find_clusters(ac.simulate_market().returns).k)
    """
    nowhere = {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull, "NUMBA_CACHE_DIR": ""}
    assert python(program, cwd=tmp_path, **nowhere).split() == [str(package / "__init__.py"), "4"]


def test_a_universe_past_the_limit_is_refused():
    with pytest.raises(ac.InputError, match="60,000 assets.*limit of 50,000.*86.4 GB"):
        ac.find_clusters(np.random.default_rng(0).normal(size=(5, 60_000)))


@on_linux
def test_matrices_that_cannot_fit_are_refused():
    program = """
        import resource
        import numpy as np
        import asset_clusters as ac
        resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9, 4 * 10**9))
        try:
            ac.Covariance().cor(np.random.default_rng(0).normal(size=(20, 15_000)))
        except ac.InputError as error:
            print(error)
    """
    assert "15,000 assets needs 5.4 GB" in python(program, OPENBLAS_NUM_THREADS="1")


@on_linux
def test_ctrl_c_gets_past_a_call_that_ignores_it():
    program = """
        import os, signal, threading
        from asset_clusters.runtime.threads import interruptible
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def never_ends():
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            threading.Event().wait()
        try:
            interruptible(never_ends)
        except KeyboardInterrupt:
            print("stopped")
    """
    assert python(program) == "stopped\n"


def test_threads_keep_order_and_pass_errors_on():
    assert thread_map(abs, range(0, -50, -1)) == list(range(50))
    for run in (
        lambda: thread_map(lambda n: 1 / n, [2, 1, 0]),
        lambda: interruptible(lambda: 1 / 0),
    ):
        with pytest.raises(ZeroDivisionError):
            run()
