import argparse
import enum
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import attrs
import numpy as np
import pytest
from hypothesis import given, strategies as st

import asset_clusters as ac
from asset_clusters import io
from asset_clusters.cli import model

FORMATS = {
    "dict": (io.to_dict, io.from_dict),
    "json": (io.to_json, io.from_json),
    "toml": (io.to_toml, io.from_toml),
}
WITH_DEFAULTS = [
    entry
    for entry in ac.registered()
    if all(f.default is not attrs.NOTHING for f in attrs.fields(entry.cls) if f.init)
]


class Side(enum.Enum):
    LONG = "long"
    SHORT = "short"


@attrs.frozen(kw_only=True)
class Part(ac.Component):
    """A plugin's class, with a field of every sort."""

    measure: ac.VectorToScalarMeasure | None = attrs.Factory(ac.MeanValue)
    anything: ac.Component | None = None
    parts: tuple[ac.VectorToScalarMeasure | None, ...] = ()
    pair: tuple[int, str] = (1, "a")
    nested: tuple[tuple[str, ...], ...] = ()
    size: float | int = 1
    bins: Literal["auto", 0] | float = "auto"
    note: str | None = "note"
    flag: bool = False
    side: Side = Side.LONG
    folder: Path | None = None
    limits: Mapping[str, float] = attrs.Factory(dict)
    foreign: np.random.Generator | None = None
    loose: object = None
    _hidden: int = 0
    derived: int = attrs.field(init=False, default=7)


@pytest.fixture(scope="module", autouse=True)
def _part_registered():
    ac.register("part", Part)
    yield
    ac.unregister("part")


@pytest.fixture(params=FORMATS)
def round_trip(request):
    write, read = FORMATS[request.param]
    return lambda part: read(write(part))


def test_every_registered_class_round_trips(round_trip):
    assert len(WITH_DEFAULTS) > 25
    for entry in WITH_DEFAULTS:
        assert round_trip(entry.cls()) == entry.cls(), entry


@pytest.mark.parametrize(
    "part",
    [
        ac.factory(ac.ClustersEstimator(), ac.ObsWeights([0.1, 1 / 3, 1e-300], "probability")),
        ac.ClustersEstimator(alg=ac.HClustAlgorithm(linkage="average"), onc=4),
        ac.ClustersEstimator(onc=ac.OptimalNumberClusters(max_k=np.int64(3), alg="silhouette")),
        ac.OptimalNumberClusters(alg=ac.StatedCount(k=9, exact=True)),
        ac.SilhouetteScore(alg=np.float64(0.5)),
        ac.SilhouetteScore(alg="median"),
        Part(measure=None, note=None, parts=(ac.MinValue(), None), hidden=3),
        Part(note="none", bins=0.5, side=Side.SHORT, folder=Path("a/b"), limits={"a b": 1.5}),
        Part(note='"\\\n\x1b\u00e9', nested=(("a", "b"), ()), flag=np.True_, size=np.inf),
        Part(loose=(1, "a", ac.MaxValue())),
    ],
    ids=lambda part: type(part).__name__,
)
def test_settings_survive(round_trip, part):
    assert round_trip(part) == part


def test_a_whole_number_stays_whole(round_trip):
    assert type(round_trip(Part(size=2)).size) is int
    assert type(round_trip(Part(size=2.0)).size) is float


def test_a_name_shared_by_two_hooks_keeps_its_class(round_trip):
    for cls in {entry.cls for entry in ac.registered() if entry.name == "median"}:
        assert type(round_trip(Part(anything=cls())).anything) is cls
    linkage = io.from_dict({"alg": {"linkage": {"type": "median"}}}).alg.linkage
    assert isinstance(linkage, ac.AbstractLinkage)


def test_the_dict_is_plain_and_names_each_part():
    assert io.to_dict(
        ac.OptimalNumberClusters(max_k=np.int32(5), alg=ac.SilhouetteScore(alg="min"))
    ) == {
        "type": "optimal_number_clusters",
        "max_k": 5,
        "alg": {"type": "silhouette", "alg": {"type": "min"}},
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ac.ClustersEstimator()),
        ("onc = 3", ac.ClustersEstimator(onc=3)),
        ('onc = "silhouette"', ac.ClustersEstimator(onc="silhouette")),
        ('onc.alg = "silhouette"', ac.ClustersEstimator(onc="silhouette")),
        ('alg.linkage = "single"', ac.ClustersEstimator(alg=ac.HClustAlgorithm(linkage="single"))),
        (
            'ce.ce.alg = "semi"',
            ac.ClustersEstimator(ce=ac.ProcessedCovariance(ce=ac.Covariance(alg="semi"))),
        ),
        ("de.power = 2", ac.ClustersEstimator(de=ac.Distance(power=2, alg="canonical"))),
        ('de = {type = "distance", power = 2}', ac.ClustersEstimator(de=ac.Distance(power=2))),
        ('type = "mean"\nw = [1, 2.5]', ac.MeanValue(w=[1, 2.5])),
        ('type = "mean"\nw = "none"', ac.MeanValue()),
        ('type = "part"\nmeasure = "none"', Part(measure=None)),
    ],
)
def test_short_forms(text, expected):
    assert io.from_toml(text) == expected


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"onk": 1}, "Unknown key 'onk' for ClustersEstimator.*'ce', 'de', 'alg', 'onc'"),
        ({"onc": {"maxk": 1}}, "at onc: Unknown key 'maxk'.*'max_k'"),
        ({"onc": {"max_k": 2.9}}, "at onc.max_k: Expected a whole number or 'none'; got 2.9"),
        ({"onc": {"max_k": "3"}}, "at onc.max_k: Expected a whole number"),
        ({"onc": {"max_k": True}}, "at onc.max_k: Expected a whole number"),
        ({"onc": {"max_k": 0}}, "at onc: .*max_k must be a whole number of at least 1"),
        ({"onc": {"alg": True}}, "at onc.alg: Expected a registered name or a table or a whole"),
        ({"onc": {"alg": "ward"}}, "at onc.alg: Unknown selection rule 'ward'.*'silhouette'"),
        ({"onc": {"alg": {"type": "stated"}}}, "at onc.alg: StatedCount needs the key 'k'"),
        ({"onc": {"alg": {"alg": True}}}, "at onc.alg.alg: Expected"),
        ({"ce": None}, "at ce: Expected a registered name or a table; got None"),
        ({"ce": {"type": "os.system"}}, "at ce.type: Unknown name 'os.system'.*'pearson'"),
        ({"ce": {"type": "mean"}}, "at ce.type: Unknown name 'mean'"),
        ({"type": 3}, "at type: Expected text"),
        ({"alg": {"linkage": {}}}, "at alg.linkage: Add the key 'type'"),
        ({"type": "mean", "w": [1, "2"]}, "at w.values: Expected a number; got '2'"),
        ({"type": "mean", "w": [1, -2]}, "at w: Weights must be finite and not negative"),
        ({"type": "mean", "w": [10**400]}, "at w.values: .*too large"),
        ({"type": "mean", "w": {"values": [1], "kind": "x"}}, "at w.kind: .*'frequency'"),
        ({"type": "part", "flag": 1}, "at flag: Expected true or false"),
        ({"type": "part", "bins": False}, "at bins: Expected one of 'auto', 0 or a number"),
        ({"type": "part", "pair": [1.5, "a"]}, "at pair: Expected a whole number"),
        ({"type": "part", "pair": [1, "a", 2]}, "at pair"),
        ({"type": "part", "pair": "ab"}, "at pair: Expected a list"),
        ({"type": "part", "nested": ["ab"]}, "at nested: Expected a list"),
        ({"type": "part", "limits": {"a": "1"}}, "at limits: Expected a number"),
        ({"type": "part", "foreign": {"type": "mean"}}, "at foreign: Expected 'none'"),
        ({"type": "part", "derived": 1}, "Unknown key 'derived'"),
        ([], "Expected a registered name or a table"),
    ],
)
def test_faults_give_their_path(data, message):
    with pytest.raises(ac.InputError, match=message):
        io.from_dict(data)


def test_what_cannot_be_written_gives_its_path_and_a_remedy():
    from sklearn.covariance import LedoitWolf

    class Unnamed(ac.VectorToScalarMeasure):
        def __call__(self, values):
            return 0.0

    with pytest.raises(ac.InputError, match="at anything.alg: .*function.*registered class"):
        io.to_dict(Part(anything=ac.SilhouetteScore(alg=lambda values: 0.0)))
    with pytest.raises(ac.InputError, match="at loose: .*LedoitWolf"):
        io.to_json(Part(loose=LedoitWolf()))
    with pytest.raises(ac.InputError, match=r'at measure: .*register\("my_name", Unnamed\)'):
        io.to_toml(Part(measure=Unnamed()))
    with pytest.raises(ac.InputError, match="at limits: The key 1 is not a string"):
        io.to_dict(Part(limits={1: 2.0}))
    with pytest.raises(ac.InputError, match="expected an estimator"):
        io.to_dict(ac.ClustersEstimator)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text"), [("A.TOML", "# é\r\n[onc]\r\nalg = 3\r\n"), ("a.Json", '{\r\n"onc": 3}\r\n')]
)
def test_files_as_typed_on_windows(tmp_path, name, text, encoding):
    (tmp_path / name).write_bytes(text.encode(encoding))
    assert io.read_config(str(tmp_path / name)) == ac.ClustersEstimator(onc=3)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.yaml", b"", "must end in .toml or .json"),
        ("a.toml", None, "No such file"),
        ("a.toml", b"# \xe9\n", "Save it as UTF-8"),
        ("a.toml", b"\nonc = ", "line 2|end of document"),
        ("a.toml", b'type = "mean"', "Unknown name 'mean'.*'clusters'"),
        ("a.json", b"", "line 1"),
        ("a.json", b'{"onc": 2, "onc": 3}', "'onc' is given twice"),
        ("a.json", b"[" * 100_000, "nested too deeply"),
        ("a.toml", b"a = " + b"[" * 100_000, "nested"),
        ("a.json", b'{"onc": ' + b"9" * 5000 + b"}", "digits"),
    ],
    ids=range(10),
)
def test_bad_files_are_named(tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(ac.InputError, match=f"{name}.*({message})"):
        io.read_config(tmp_path / name)


def test_a_path_in_place_of_text_is_refused():
    with pytest.raises(ac.InputError, match="use read_config"):
        io.from_toml(Path("a.toml"))


def test_endless_nesting_is_refused():
    loop = {"type": "processed_covariance"}
    loop["ce"] = loop
    with pytest.raises(ac.InputError, match="nested too deeply"):
        io.from_dict(loop)


CLASSES = {entry.name: entry.cls for entry in ac.registered()} | {"part": Part}
LEAVES = st.one_of(
    st.sampled_from([None, True, -1, 0, 1, 3, 10**400, 0.5, "none", "auto", "", [], {}]),
    st.sampled_from(sorted(CLASSES)),
    st.floats(),
    st.text(max_size=3),
)


@st.composite
def tables(draw, depth=3):
    name = draw(st.sampled_from(sorted(CLASSES)) | st.sampled_from(["part", "clusters"]))
    keys = [field.alias for field in attrs.fields(CLASSES[name])] or ["values"]
    values = LEAVES | st.lists(LEAVES | st.lists(LEAVES, max_size=2), max_size=3)
    values |= tables(depth - 1) if depth else st.nothing()
    table = draw(st.dictionaries(st.sampled_from(keys), values, max_size=2))
    return table | {"type": name} if draw(st.integers(0, 3)) < 3 else table


@given(tables())
def test_any_table_is_refused_or_round_trips(table):
    try:
        part = io.from_json(json.dumps(table))
    except ac.InputError:
        return
    assert io.to_json(io.from_toml(io.to_toml(part))) == io.to_json(part)


@pytest.mark.parametrize(
    ("top", "start"), [("", ac.recommended()), ('type = "clusters"', ac.ClustersEstimator())]
)
def test_the_command_amends_the_recommended_estimator(tmp_path, top, start):
    (tmp_path / "model.toml").write_text(f'{top}\nalg.linkage = "average"')
    parser = argparse.ArgumentParser()
    model.add_arguments(parser)
    options = parser.parse_args(["--config", str(tmp_path / "model.toml")])
    assert model.estimator(options) == attrs.evolve(
        start, alg=attrs.evolve(start.alg, linkage="average")
    )


def test_a_table_may_name_whatever_a_bare_name_may():
    text = 'onc = { type = "silhouette", alg = "mean" }\nde = { type = "absolute" }'
    rule = ac.SilhouetteScore(alg=ac.MeanValue())
    assert io.from_toml(text) == ac.ClustersEstimator(onc=rule, de="absolute")
