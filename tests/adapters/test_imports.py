import importlib
import subprocess
import sys

import pytest


def test_each_library_is_loaded_only_with_its_adapter():
    program = """
import sys
import asset_clusters.adapters as adapters
adapters.group_caps
assert not {"sklearn", "skfolio"} & set(sys.modules)
adapters.sklearn.AssetClusterer
assert "skfolio" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_missing_skfolio_names_the_extra_and_the_package(monkeypatch):
    monkeypatch.delitem(sys.modules, "asset_clusters.adapters.skfolio", raising=False)
    monkeypatch.setitem(sys.modules, "skfolio.cluster", None)
    with pytest.raises(ImportError, match="extra 'skfolio'.*pip install 'skfolio"):
        importlib.import_module("asset_clusters.adapters.skfolio")
