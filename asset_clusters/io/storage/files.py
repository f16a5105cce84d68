"""Results and trackers, to and from a file that holds data only and can run no code."""

import os
from pathlib import Path
from typing import cast, overload

from asset_clusters.core.component import Component
from asset_clusters.core.errors import InputError, warn
from asset_clusters.estimators.pipeline import AbstractClustersEstimator, as_estimator
from asset_clusters.io.config.documents import from_dict, to_dict
from asset_clusters.io.config.upgrade import upgrade
from asset_clusters.io.storage.archive import Record, read_archive, write_archive
from asset_clusters.io.storage.records import KINDS, Saved, estimator_of, from_record, to_record


def save(obj: Saved, path: str | os.PathLike[str]) -> None:
    """Write a `Clusters`, `Dendrogram`, `OncResult`, `Tracking` or `Tracker` to exactly `path`.

    The file is replaced in one step, so an interrupted save leaves the old one whole. An
    estimator that cannot be written as a config is left out with a warning, and all else is kept.

    Args:
        obj: What to save.
        path: The file, to which no suffix is added.

    Raises:
        InputError: If `obj` or one of its names cannot be saved, or the file cannot be written.

    Example:
        >>> import pathlib, tempfile
        >>> import asset_clusters as ac
        >>> result = ac.find_clusters(ac.simulate_market().returns)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     save(result, pathlib.Path(folder, "clusters.zip"))
        ...     load(pathlib.Path(folder, "clusters.zip")) == result
        True
    """
    file = _as_path(path)
    kind = next((name for name, cls in KINDS.items() if isinstance(obj, cls)), None)
    if kind is None:
        expected = ", ".join(cls.__name__ for cls in KINDS.values())
        raise InputError(
            f"save takes one of {expected}; got {type(obj).__name__}. For an estimator on its "
            "own, use to_toml or to_json."
        )
    estimator, config, problem = estimator_of(obj), None, None
    try:
        config = None if estimator is None else to_dict(estimator)
    except InputError as error:
        problem = error
    write_archive(file, {"kind": kind, "estimator": config, **to_record(obj)})
    if problem:  # Only now, so that a warning made into an error costs no data.
        warn(f"Saved without the estimator: give it to load as estimator=. {problem}")


@overload
def load(
    path: str | os.PathLike[str], *, estimator: AbstractClustersEstimator | str | None = None
) -> Saved: ...
@overload
def load[SavedT: Saved](
    path: str | os.PathLike[str],
    kind: type[SavedT],
    *,
    estimator: AbstractClustersEstimator | str | None = None,
) -> SavedT: ...
def load(
    path: str | os.PathLike[str],
    kind: type | None = None,
    *,
    estimator: AbstractClustersEstimator | str | None = None,
) -> Saved:
    """Read what `save` wrote, in this release or any earlier one.

    Args:
        path: The file.
        kind: The class to expect, which type checkers then know. Any other is an error.
        estimator: Used in place of the saved one. If that cannot be rebuilt, as when its plugin
            is missing, a result loads without it and warns, but a tracker needs this argument.

    Returns:
        An object equal to the one that was saved.

    Raises:
        InputError: If the file is missing, damaged, foreign, of another kind or in a newer format.
    """
    file = _as_path(path)
    if kind is not None and kind not in KINDS.values():
        raise InputError(f"kind must be a class that can be saved, such as Clusters; got {kind!r}.")
    chosen: Component | None = None if estimator is None else as_estimator(estimator)
    problem = None
    with read_archive(file) as record:
        found = KINDS[record.get("kind", str)]
        if kind is not None and kind is not found:
            raise InputError(f"It holds a {found.__name__}, not a {kind.__name__}.")
        if chosen is None:
            chosen, problem = _saved_estimator(record)
        if chosen is None and found is KINDS["tracker"]:
            raise InputError(
                "The tracker's data is whole, but it needs its estimator: install the plugin that "
                f"provides it, or give it as estimator=. {problem or 'None was saved.'}"
            )
        obj = from_record(found, record, chosen)
        if estimator is not None and estimator_of(obj) is None:
            raise InputError(f"A {found.__name__} has no estimator. Leave estimator= out.")
    if problem:
        warn(f"Loaded without the estimator; all else is whole. {problem}")
    return obj


def _saved_estimator(record: Record) -> tuple[Component | None, InputError | None]:
    if not record.has("estimator"):
        return None, None
    config = record.get("estimator", dict)
    if record.get("version", int) == 1:
        config = cast("dict[str, object]", upgrade(config, is_old=True))
    try:
        return from_dict(config), None
    except InputError as problem:
        return None, problem


def _as_path(path: str | os.PathLike[str]) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(
            f"path must be text or a Path; got {type(path).__name__}. The calls are "
            "save(obj, path) and load(path)."
        )
    if "\0" in os.fspath(path):
        raise InputError(f"The path {path!r} holds a null character, which no file name may.")
    return Path(path)
