import importlib
import sys
import textwrap

import pytest

from asset_clusters.registry import names

PRELUDE = """
import attrs
import asset_clusters as ac

@attrs.frozen(kw_only=True)
class Three(ac.AbstractOptimalNumberClustersAlgorithm):
    def scores(self, candidates):
        return {3: 1.0}
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs a plugin as pip would, in a registry that has not yet looked for any."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(names, "_registry", names.Registry())
    modules = []

    def install(name, source, target=""):
        modules.append(module := f"plugin_{name}")
        (tmp_path / f"{module}.py").write_text(PRELUDE + textwrap.dedent(source))
        folder = tmp_path / f"{module}-1.0.dist-info"
        folder.mkdir()
        (folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {module}\nVersion: 1.0\n")
        (folder / "entry_points.txt").write_text(f"[asset_clusters]\n{name} = {module}{target}\n")
        importlib.invalidate_caches()
        return folder

    yield install
    for module in modules:
        sys.modules.pop(module, None)
