import importlib
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

import asset_clusters as ac
from asset_clusters import io


def hook(body, name="selection_rules", arguments="", mark="@ac.hookimpl"):
    return f"\n{mark}\ndef asset_clusters_{name}({arguments}):\n    {body}\n"


GOOD = hook('return {"three": Three}')
BROKEN = {
    "import error": ("import no_such_package", "ModuleNotFoundError.*no_such_package"),
    "syntax error": ("def (", "SyntaxError"),
    "exit on import": ("raise SystemExit(3)", "SystemExit: 3"),
    "no hooks": ("", "implements none of the hooks"),
    "wrong signature": (hook("return {}", arguments="config"), "config"),
    "misspelt hook": (hook("return {}", "rules"), "unknown hook 'asset_clusters_rules'"),
    "unmarked hook": (hook("return {}", mark=""), "not marked with @hookimpl"),
    "raising hook": (hook("raise OSError('a\\n\\x1b[2Jb')"), r"raised OSError: a \\x1b\[2Jb"),
    "no return": (hook("pass"), "returned NoneType, not a mapping"),
    "a list": (hook("return [Three]"), "returned list, not a mapping"),
    "an instance": (hook("return {'x': Three()}"), "not a subclass of AbstractOptimal"),
    "wrong base": (hook("return {'x': Three}", "linkages"), "not a subclass of AbstractLinkage"),
    "wrong hook": (hook("return {'x': Three}", "components"), "belongs under.*selection_rules"),
    "abstract": (hook("return {'x': Three.__base__}"), "does not implement 'scores'"),
    "bad name": (hook("return {3: Three}"), "a name must be text"),
    "built-in's name": (hook("return {'silhouette': Three}"), r"already taken \(built-in\)"),
}


def count(rule, planted):
    return ac.clusterise(ac.ClustersEstimator(onc=rule), planted.returns).k


@pytest.mark.parametrize(("source", "cause"), BROKEN.values(), ids=BROKEN)
def test_a_broken_plugin_warns_once_and_stops_nothing(install, planted, source, cause):
    install("bad", source)
    install("good", GOOD)
    with pytest.warns(ac.AssetClustersWarning, match=f"'bad' is broken.*{cause}") as caught:
        assert count("three", planted) == 3
    assert len(caught) == 1
    assert ac.OptimalNumberClusters(alg="silhouette").alg == ac.SilhouetteScore()
    assert [problem.plugin for problem in ac.plugin_problems()] == ["bad"]
    with pytest.raises(ac.InputError, match=f"Unknown .* 'x'.*'three'.*'bad'.*{cause}"):
        ac.OptimalNumberClusters(alg="x")


def test_the_built_ins_load_without_a_problem():
    assert ac.plugin_problems() == []


def test_the_sound_entries_of_a_broken_plugin_are_kept(install, planted):
    install("mixed", hook("return {'x': int, 'three': Three}") + hook("1 / 0", "linkages"))
    with pytest.warns(ac.AssetClustersWarning, match="ZeroDivisionError.*'x'") as caught:
        assert count("three", planted) == 3
    assert (len(caught), len(ac.plugin_problems())) == (1, 2)


def test_of_two_plugins_the_first_by_name_keeps_a_name(install):
    install("second", GOOD)
    install("first", GOOD)
    with pytest.warns(ac.AssetClustersWarning, match=r"'second'.*already taken \(first\)"):
        rule = ac.OptimalNumberClusters(alg="three").alg
    assert type(rule).__module__ == "plugin_first"


def test_an_entry_point_to_a_missing_object_is_reported(install):
    install("bad", GOOD, target=":missing")
    with pytest.warns(ac.AssetClustersWarning, match="AttributeError.*missing"):
        ac.registered()


def test_unreadable_metadata_leaves_the_built_ins(install):
    (install("bad", GOOD) / "entry_points.txt").write_bytes(b"[asset_clusters]\n\xff\n")
    with pytest.warns(ac.AssetClustersWarning, match="entry_points.txt"):
        assert "ward" in {entry.name for entry in ac.registered()}


def test_built_in_names_load_no_plugin(install, planted):
    install("good", GOOD)
    assert count("silhouette", planted) == 3
    io.from_dict(io.to_dict(ac.ClustersEstimator()))
    assert "plugin_good" not in sys.modules


def test_a_plugin_works_in_a_config(install):
    install("good", GOOD)
    assert io.to_dict(io.from_toml('onc = "three"'))["onc"]["alg"] == {"type": "three"}


@pytest.mark.parametrize("imported_first", [False, True])
def test_a_plugin_may_use_the_registry_as_it_loads(install, planted, imported_first):
    install(
        "early",
        "ac.OptimalNumberClusters(alg='three')" + hook("ac.registered(); return {'e': Three}"),
    )
    install("good", GOOD)
    if imported_first:
        importlib.import_module("plugin_early")
    assert count("e", planted) == count("three", planted) == 3
    assert ac.plugin_problems() == []


def test_ctrl_c_during_discovery_is_not_blamed_on_the_plugin(install, monkeypatch, planted):
    install("slow", "import os\nif 'CTRL_C' in os.environ: raise KeyboardInterrupt" + GOOD)
    monkeypatch.setenv("CTRL_C", "")
    with pytest.raises(KeyboardInterrupt):
        ac.registered()
    monkeypatch.delenv("CTRL_C")
    assert count("three", planted) == 3


def test_threads_all_see_every_plugin_and_one_warning(install):
    install("bad", "")
    install("slow", "import time; time.sleep(0.05); ac.registered()" + GOOD)
    start = threading.Barrier(8)

    def look_up(index):
        start.wait()
        if index == 0:
            importlib.import_module("plugin_slow")
        return ac.OptimalNumberClusters(alg="three").alg

    with warnings.catch_warnings(record=True) as caught, ThreadPoolExecutor(8) as pool:
        warnings.simplefilter("always")
        assert len(set(pool.map(look_up, range(8), timeout=30))) == 1
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("scores", "cause"),
    [
        ("[1.0, 2.0]", "returned list, not a mapping"),
        ("{2: 'high'}", "not a number"),
        ("{2: None}", "not a number"),
        ("{0: 1.0}", "out of range"),
        ("{4: 1.0}", "out of range"),
        ("{2.5: 1.0}", "out of range"),
    ],
)
def test_bad_scores_name_the_plugin(install, planted, scores, cause):
    install("acme", f"Three.scores = lambda self, candidates: {scores}" + GOOD)
    with pytest.raises(ac.PluginError, match=rf"Three \('three', plugin 'acme'\).*{cause}"):
        count("three", planted)


@pytest.mark.parametrize(
    "merges",
    ["None", "'tree'", "[[0, 1, 0.5, 2]]", "[[0, 1, 0.5, 2]] * 11", "distance", "[[0, 1, -1, 2]]"],
)
def test_a_malformed_linkage_matrix_names_the_plugin(install, planted, merges):
    source = f"class Bad(ac.AbstractLinkage):\n    def merges(self, distance): return {merges}"
    install("acme", source + hook("return {'bad': Bad}", "linkages"))
    with pytest.raises(ac.PluginError, match=r"Bad \('bad', plugin 'acme'\).*malformed"):
        ac.clusterise(ac.ClustersEstimator(alg=ac.HClustAlgorithm(linkage="bad")), planted.returns)


def test_a_plugin_may_use_its_own_names_as_it_loads(install):
    install("app", GOOD + "SETTINGS = ac.OptimalNumberClusters(alg='three')")
    module = importlib.import_module("plugin_app")
    assert module.SETTINGS.alg == module.Three()
    assert ac.plugin_problems() == []
