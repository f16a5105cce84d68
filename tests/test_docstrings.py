"""Every public name is in the reference and is described in full, and its examples run."""

import doctest
import importlib
import inspect
import re
from pathlib import Path

import pytest

import asset_clusters as ac

ROOT = Path(__file__).parent.parent
PACKAGES = ("", ".analysis", ".io", ".plot", ".testing", ".adapters")
ADAPTERS = (".adapters.sklearn", ".adapters.skfolio")
# These raise no error of the library's, so their docstrings have none to list.
CANNOT_FAIL = {"hookimpl", "is_leaf", "plugin_problems", "recommended", "registered"} | {
    f"testing.{name}" for name in ("dendrograms", "distance_matrices", "returns", "weights")
}
MAIN_NAMES = (
    *("find_clusters", "clusterise", "assign", "factory", "ClusteredCovariance"),
    *("analysis.compare", "analysis.stability", "analysis.track", "analysis.Tracker"),
    *("analysis.effective_trials", "analysis.clustered_importance", "analysis.risk_by_cluster"),
    *("io.read_returns", "io.save", "plot.report", "adapters.sklearn.AssetClusterer"),
)


def _public_names():
    for suffix in (*PACKAGES, *ADAPTERS):
        module = importlib.import_module(f"asset_clusters{suffix}")
        for name in module.__all__:
            if not inspect.ismodule(value := getattr(module, name)):
                yield f"{suffix}.{name}"[1:], value


PUBLIC = dict(_public_names())
CALLABLE = {
    name: value
    for name, value in PUBLIC.items()
    if (inspect.isfunction(value) or inspect.isclass(value))
    and value.__module__.startswith("asset_clusters.")
}
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted((ROOT / "asset_clusters").rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]


def _sections(docstring):
    """The text under each heading, such as `Args:`."""
    return dict(re.findall(r"^(\w+):\n((?:(?: {4}.*)?\n)+)", f"{docstring}\n", re.MULTILINE))


def _entries(section):
    return set(re.findall(r"^ {4}\**(\w+):", section, re.MULTILINE))


def _parameters(value):
    if inspect.isclass(value) and not inspect.isfunction(value.__init__):
        return []
    return [name for name in inspect.signature(value).parameters if name != "self"]


def _function_gaps(name, function):
    sections = _sections(inspect.getdoc(function))
    described, parameters = _entries(sections.get("Args", "")), _parameters(function)
    gaps = [f"Args lacks {missing}" for missing in parameters if missing not in described]
    # A Hypothesis strategy takes `draw` in the source, but not from its caller.
    gaps += [f"Args has an unknown {extra}" for extra in sorted(described - {*parameters, "draw"})]
    if function.__annotations__["return"] not in (None, "None") and "Returns" not in sections:
        gaps.append("no Returns")
    if name not in CANNOT_FAIL and "Raises" not in sections:
        gaps.append("no Raises")
    return gaps


def _class_gaps(cls):
    sections = [_sections(inspect.cleandoc(base.__doc__ or "")) for base in cls.__mro__]
    described = _entries("".join(s.get("Args", "") + s.get("Attributes", "") for s in sections))
    # A result's private fields are for the library to fill.
    private = {field.alias for field in getattr(cls, "__attrs_attrs__", ()) if field.name[0] == "_"}
    missing = [name for name in _parameters(cls) if name not in described | private]
    gaps = [f"Args or Attributes lacks {name}" for name in missing]
    check = vars(cls).get("__attrs_post_init__")
    if check and "raise " in inspect.getsource(check) and "Raises" not in sections[0]:
        gaps.append("no Raises")
    for name, member in vars(cls).items():
        if name[0] != "_" and inspect.isfunction(getattr(member, "__func__", member)):
            gaps += _method_gaps(cls, name)
    return gaps


def _method_gaps(cls, name):
    """A method may leave its contract to its base, and describe a parameter in a sentence."""
    versions = [getattr(base, name) for base in cls.__mro__ if name in vars(base)]
    text = "\n".join(inspect.cleandoc(version.__doc__ or "") for version in versions)
    if not text.strip():
        return [f"{name}() has no docstring"]
    described = _entries(text) | set(re.findall(r"`(\w+)", text))
    missing = [each for each in _parameters(versions[0]) if each not in described]
    return [f"{name}() does not describe {each}" for each in missing]


def test_the_reference_lists_every_public_name_once():
    text = "".join(page.read_text("utf-8") for page in (ROOT / "docs/reference").glob("*.md"))
    listed = re.findall(r"^::: asset_clusters\.(\S+)", text, re.MULTILINE)
    assert sorted(listed) == sorted(PUBLIC)


def test_no_public_module_is_left_out():
    stubs = {path.parent.name for path in (ROOT / "asset_clusters").glob("*/__init__.pyi")}
    assert {f".{name}" for name in stubs} <= set(PACKAGES)
    modules = [name for name in ac.adapters.__all__ if inspect.ismodule(getattr(ac.adapters, name))]
    assert {f".adapters.{name}" for name in modules} == set(ADAPTERS)


@pytest.mark.parametrize("name", CALLABLE)
def test_a_docstring_describes_parameters_result_and_errors(name):
    value = CALLABLE[name]
    assert value.__doc__
    assert (_class_gaps(value) if inspect.isclass(value) else _function_gaps(name, value)) == []


def test_the_main_names_have_examples():
    assert [name for name in MAIN_NAMES if ">>> " not in PUBLIC[name].__doc__] == []


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_examples_give_what_they_show(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    outcome = doctest.testmod(importlib.import_module(module), verbose=False)
    assert outcome.attempted > 0
    assert outcome.failed == 0
