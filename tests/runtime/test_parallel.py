import _thread
import multiprocessing
import os
import signal
import sys
import threading
import time

import joblib
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import asset_clusters as ac
from asset_clusters.runtime.parallel import parallel_map
from asset_clusters.runtime.progress import with_progress

PATIENCE = 20  # Seconds after which a test that waits for another thread has failed.


def run(function, tasks, shared=None, **options):
    return parallel_map(function, shared, tasks, label="Work", **options)


def blas_threads(*_):
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def thread_id(*_):
    return threading.get_ident()


def process_id(*_):
    return os.getpid()


@pytest.mark.parametrize("n_jobs", [None, -1, 1, 3])
@pytest.mark.parametrize("n_tasks", [0, 1, 20])
def test_results_come_in_the_order_of_the_tasks(n_jobs, n_tasks):
    assert run(pow, range(n_tasks), 2, n_jobs=n_jobs) == [2**task for task in range(n_tasks)]


@pytest.mark.parametrize(
    "options", [{"n_jobs": n} for n in (0, -2, 1.5, "2", True)] + [{"progress": "yes"}]
)
def test_bad_options(options):
    with pytest.raises(ac.InputError, match=next(iter(options))):
        run(pow, range(3), 2, **options)


def test_the_configured_n_jobs_holds_unless_one_is_given():
    def meet(barrier, _):
        return barrier.wait(PATIENCE)

    with joblib.parallel_config(n_jobs=5):
        assert sorted(run(meet, range(5), threading.Barrier(5))) == [0, 1, 2, 3, 4]
    with joblib.parallel_config(n_jobs=1):
        assert set(run(thread_id, range(4))) == {thread_id()}
        assert sorted(run(meet, range(2), threading.Barrier(2), n_jobs=2)) == [0, 1]


def test_light_tasks_get_threads_only_on_request():
    assert set(run(thread_id, range(4), is_light=True)) == {thread_id()}
    assert thread_id() not in run(thread_id, range(4), is_light=True, n_jobs=2)


@pytest.mark.parametrize("backend", ["loky", "multiprocessing"])
def test_a_configured_process_backend_is_used(backend):
    with joblib.parallel_config(backend=backend, n_jobs=2):
        assert os.getpid() not in run(process_id, range(3))


def test_a_map_inside_a_task_stays_on_its_thread():
    def nested(*_):
        return set(run(thread_id, range(4), n_jobs=2)) == {thread_id()}

    assert all(run(nested, range(2), n_jobs=2))
    assert thread_id() not in run(thread_id, range(2), n_jobs=2)


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_an_error_or_ctrl_c_leaves_the_other_tasks_undone(error, request):
    # A shell starts background jobs with Ctrl-C ignored.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
    started = []

    def work(_, task):
        started.append(task)
        time.sleep(0.01)
        if task == 3 and error is KeyboardInterrupt:
            _thread.interrupt_main()
        elif task == 3:
            raise error

    with threadpool_limits(2, "blas"):
        before = blas_threads()  # A peer's solver brings a BLAS that has one thread only.
        assert 2 in before
        with pytest.raises(error):
            run(work, range(2000), n_jobs=2)
        assert blas_threads() == before
    assert len(started) < 1000


def test_blas_is_limited_in_tasks_and_restored_after_callers_that_overlap():
    second_is_in, first_is_out = threading.Event(), threading.Event()

    def second(*_):
        second_is_in.set()
        first_is_out.wait(PATIENCE)

    def first(*_):
        other.start()
        second_is_in.wait(PATIENCE)

    other = threading.Thread(target=run, args=(second, [0]))
    with threadpool_limits(2, "blas"):
        before = blas_threads()  # A peer's solver brings a BLAS that has one thread only.
        assert 2 in before
        assert run(blas_threads, range(2), n_jobs=2) == [{1}, {1}]
        run(first, [0])
        first_is_out.set()
        other.join()
        assert blas_threads() == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_a_forked_child_can_map():
    run(pow, range(4), 2, n_jobs=2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        child = pool.apply_async(run, (pow, range(4), 2), {"n_jobs": 2})
        assert child.get(PATIENCE) == [1, 2, 4, 8]


def test_one_bar_is_shown_and_only_when_wanted(capsys, monkeypatch):
    def has_a_bar(*_):
        steps = range(3)
        return with_progress(steps, total=3, label="Inner") is not steps

    run(pow, range(3), 2)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert has_a_bar()
    assert run(has_a_bar, range(2), progress=True) == [False, False]
    assert "Work" in capsys.readouterr().err
