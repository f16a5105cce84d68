"""A real cluster of two worker processes, on the loopback interface."""

import os
import time
from collections import Counter
from pathlib import Path

import attrs
import distributed
import joblib
import numpy as np
import pytest
from sklearn.linear_model import Ridge

import asset_clusters as ac
from asset_clusters import analysis
from asset_clusters.runtime.parallel import parallel_map


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def returns():
    return ac.simulate_market((5, 4, 3), 120, group=0.6, seed=2).returns


class Parcel:
    """Large data that notes each process in which it is unpacked."""

    def __init__(self, log, content):
        self.log, self.content = log, content

    def __setstate__(self, state):
        vars(self).update(state)
        with self.log.open("a") as log:
            print(os.getpid(), file=log)


def process_id(parcel, task):
    time.sleep(0.02)
    return os.getpid()


@attrs.frozen(kw_only=True)
class Fatal(ac.AbstractClustersEstimator):
    """`recommended()`, but the first worker to run it dies, with whatever data it holds."""

    grave: Path
    caller: int = attrs.field(factory=os.getpid)

    def cluster(self, data, axis):
        if os.getpid() != self.caller:
            try:
                self.grave.touch(exist_ok=False)
            except FileExistsError:
                pass
            else:
                os._exit(1)
        return ac.recommended().cluster(data, axis)


def assert_same_stability(ours, theirs):
    np.testing.assert_array_equal(ours.coassociation, theirs.coassociation)
    np.testing.assert_array_equal(ours.asset_confidence, theirs.asset_confidence)
    assert ours.k_counts == theirs.k_counts


@pytest.mark.filterwarnings("error:Sending large graph")
def test_shared_data_reaches_each_worker_once(client, tmp_path):
    parcel = Parcel(tmp_path / "log", np.ones(2_000_000))
    with joblib.parallel_config(backend="dask"):
        workers = set(parallel_map(process_id, parcel, range(40), label="Work"))
    arrivals = Counter(map(int, parcel.log.read_text().split()))
    assert workers == set(client.run(os.getpid).values())
    assert [arrivals[worker] for worker in workers] == [1, 1]


def test_every_analysis_equals_its_serial_run(client, returns):
    wide = ac.simulate_market((60, 50, 40), 120, seed=2).returns

    def analyse(n_jobs):
        return (
            analysis.stability(returns, n_resamples=20, n_jobs=n_jobs),
            analysis.clustered_importance(Ridge(), returns, returns[:, 0], cv=2, n_jobs=n_jobs),
            analysis.effective_trials(returns, n_jobs=n_jobs),
            ac.clusterise(ac.OncEstimator(n_jobs=n_jobs), wide),
        )

    serial = analyse(1)
    with joblib.parallel_config(backend="dask"), distributed.get_task_stream() as stream:
        stability, importance, trials, onc = analyse(None)
    # Each analysis sends its data once, but the trials do so for each of their two passes.
    assert sum("shared_data" in str(task["key"]) for task in stream.data) == 5
    assert_same_stability(stability, serial[0])
    np.testing.assert_array_equal(importance.drops, serial[1].drops)
    assert (str(trials), onc) == (str(serial[2]), serial[3])


def test_a_lost_worker_changes_nothing(client, returns, tmp_path):
    estimator = Fatal(grave=tmp_path / "grave")
    with joblib.parallel_config(backend="dask"):
        survived = analysis.stability(returns, estimator=estimator, n_resamples=30)
    assert estimator.grave.exists()
    assert_same_stability(survived, analysis.stability(returns, n_resamples=30, n_jobs=1))
