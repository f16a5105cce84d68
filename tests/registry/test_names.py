import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import attrs
import joblib
import pytest

import asset_clusters as ac

pytestmark = pytest.mark.usefixtures("install")


def rule_for(count):
    @attrs.frozen(kw_only=True)
    class Fixed(ac.AbstractOptimalNumberClustersAlgorithm):
        def scores(self, candidates):
            return {count: 1.0}

    return Fixed


def test_running_a_cell_again_replaces_the_class(planted):
    for count in (2, 3):
        ac.register("fixed", rule_for(count))
        assert ac.clusterise(ac.ClustersEstimator(onc="fixed"), planted.returns).k == count
    entries = [(e.kind, e.plugin) for e in ac.registered() if e.name == "fixed"]
    assert entries == [("selection_rules", "in-process")]


def test_unregister_forgets_only_what_register_added():
    ac.register("fixed", rule_for(2))
    ac.unregister("fixed")
    with pytest.raises(ac.InputError, match="Unknown selection rule 'fixed'"):
        ac.OptimalNumberClusters(alg="fixed")
    ac.register("silhouette", ac.SilhouetteScore)
    for name in ("fixed", "silhouette"):
        with pytest.raises(ac.InputError, match="Nothing was registered"):
            ac.unregister(name)


@pytest.mark.parametrize(
    ("name", "cls", "cause"),
    [
        ("silhouette", rule_for(2), "already taken"),
        ("", rule_for(2), "a name must be text"),
        ("none", rule_for(2), "a name must be text"),
        ("x", rule_for(2)(), "not a subclass of Component"),
        ("x", dict, "not a subclass of Component"),
        ("x", ac.AbstractLinkage, "does not implement 'merges'"),
    ],
)
def test_register_refuses(name, cls, cause):
    before = ac.registered()
    with pytest.raises(ac.PluginError, match=cause):
        ac.register(name, cls)
    assert ac.registered() == before


@pytest.mark.parametrize(
    ("alg", "message"),
    [
        ("ward", "Unknown selection rule 'ward'. Use one of .*'silhouette'"),
        ("stated", "needs a value for 'k'"),
        (ac.SilhouetteScore, "the class SilhouetteScore; call it"),
    ],
)
def test_what_is_not_a_rule_is_explained(alg, message):
    with pytest.raises(ac.InputError, match=message):
        ac.OptimalNumberClusters(alg=alg)


def test_an_unregistered_culprit_is_named_with_its_module(planted):
    def wordy(values):
        return "high"

    for rule, name in ((rule_for(99)(), "Fixed"), (ac.SilhouetteScore(alg=wordy), "wordy")):
        with pytest.raises(ac.PluginError, match=rf"{name} \(from {__name__}\)"):
            ac.clusterise(ac.ClustersEstimator(onc=rule), planted.returns)


def test_threads_may_register_while_others_look_up():
    def churn(index):
        for _ in range(20):
            ac.register(f"rule{index}", cls := rule_for(2))
            assert type(ac.OptimalNumberClusters(alg=f"rule{index}").alg) is cls
            ac.unregister(f"rule{index}")

    before = ac.registered()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(churn, range(4)))
    assert ac.registered() == before


@pytest.mark.parametrize("backend", ["loky", "dask"])
def test_registered_classes_work_in_worker_processes(planted, backend):
    @attrs.frozen(kw_only=True)
    class Mine(ac.AbstractLinkage):
        def merges(self, distance):
            return ac.HClustAlgorithm(linkage="average").partitions(distance).merges

    ac.register("mine", Mine)
    ac.register("fixed", rule_for(2))
    estimator = ac.ClustersEstimator(alg=ac.HClustAlgorithm(linkage="mine"), onc="fixed")
    with ExitStack() as stack:
        if backend == "dask":
            from distributed import Client

            client = Client(
                n_workers=1,
                threads_per_worker=2,
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            )
            stack.enter_context(client)
        stack.enter_context(joblib.parallel_config(backend=backend))
        (result,) = joblib.Parallel(2)([joblib.delayed(ac.clusterise)(estimator, planted.returns)])
    assert result == ac.clusterise(estimator, planted.returns)
    assert result.estimator == estimator
    assert ac.io.from_toml(ac.io.to_toml(result.estimator)) == estimator


def test_importing_and_configuring_load_nothing_heavy(install, tmp_path):
    install("idle", "")
    program = (
        "import sys; sys.path.append(sys.argv[1]); import asset_clusters as ac; "
        "ac.ClustersEstimator(onc='silhouette'); print(*sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", program, tmp_path], text=True)
    loaded = {module.partition(".")[0] for module in output.split()}
    heavy = {"numba", "scipy", "sklearn", "pandas", "polars", "pyarrow", "narwhals", "matplotlib"}
    assert "asset_clusters" in loaded
    assert not loaded & {"plugin_idle", *heavy}
