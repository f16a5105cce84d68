"""Estimators and their parts, to and from a plain dict, JSON or TOML."""

import json
import os
import tomllib
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import cast

import tomli_w

from asset_clusters.core.component import Component
from asset_clusters.core.errors import InputError, listing
from asset_clusters.estimators.pipeline import AbstractClustersEstimator, ClustersEstimator
from asset_clusters.io.config.format import NONE, TYPE, reporting
from asset_clusters.io.config.structure import structure
from asset_clusters.io.config.unstructure import unstructure
from asset_clusters.io.config.upgrade import upgrade

_BYTE_ORDER_MARK = "\ufeff"


def to_dict(part: Component) -> dict[str, object]:
    """Describe an estimator by nested dicts, lists, text and numbers.

    Args:
        part: An estimator, or any part of one.

    Returns:
        A dict of its settings, with its registered name under "type". So is each part within it.

    Raises:
        InputError: If a class in it is not registered, or a setting cannot be written as data.

    Example:
        >>> import asset_clusters as ac
        >>> to_dict(ac.HClustAlgorithm(linkage="average"))["type"]
        'hierarchical'
    """
    with reporting("write the config"):
        if not isinstance(part, Component):
            raise InputError(f"expected an estimator or a part of one; got {type(part).__name__}.")
        return unstructure(part)


def to_json(part: Component) -> str:
    """Write an estimator as JSON.

    Args:
        part: An estimator, or any part of one.

    Returns:
        The text of `to_dict(part)`, which `from_json` reads back.

    Raises:
        InputError: If a class in it is not registered, or a setting cannot be written as data.
    """
    return json.dumps(to_dict(part), indent=2) + "\n"


def to_toml(part: Component) -> str:
    """Write an estimator as TOML.

    Args:
        part: An estimator, or any part of one.

    Returns:
        The text of `to_dict(part)`. TOML has no null, so None is written as the part named "none".

    Raises:
        InputError: If a class in it is not registered, or a setting cannot be written as data.
    """
    return tomli_w.dumps({key: _spell_none(value) for key, value in to_dict(part).items()})


def from_dict(data: Mapping[str, object]) -> Component:
    """Build an estimator, or any part of one, from a dict. Only registered classes are built.

    Args:
        data: The settings, in the form that `to_dict` gives.

    Returns:
        The estimator or part. With no "type" at the top, it is a `ClustersEstimator`.

    Raises:
        InputError: If a key or a name is unknown, or a value has the wrong type. The message says
            where it stands.
    """
    with reporting("read the config"):
        return _build(data, Component)


def from_json(text: str) -> Component:
    """Build an estimator, or any part of one, from JSON.

    Args:
        text: The config itself. For a file, use `read_config`.

    Returns:
        The estimator or part. With no "type" at the top, it is a `ClustersEstimator`.

    Raises:
        InputError: If the text is not valid JSON, or `from_dict` would refuse what it holds.
    """
    with reporting("read the JSON config"):
        return _build(_parse_json(text), Component)


def from_toml(text: str) -> Component:
    """Build an estimator, or any part of one, from TOML.

    Args:
        text: The config itself. For a file, use `read_config`.

    Returns:
        The estimator or part. With no "type" at the top, it is a `ClustersEstimator`.

    Raises:
        InputError: If the text is not valid TOML, or `from_dict` would refuse what it holds.

    Example:
        >>> from_toml("onc.max_k = 5").onc.max_k
        5
    """
    with reporting("read the TOML config"):
        return _build(_parse_toml(text), Component)


def read_config(
    path: str | os.PathLike[str], *, default: AbstractClustersEstimator | None = None
) -> AbstractClustersEstimator:
    """Read an estimator from a file.

    Args:
        path: A .toml or .json file.
        default: What a file with no "type" at the top amends; None means `ClustersEstimator()`.

    Returns:
        The estimator, ready for `clusterise`.

    Raises:
        InputError: If the file cannot be read, or has an unknown key or a value of the wrong type.
    """
    file = Path(path)
    parsers: dict[str, Callable[[str], object]] = {".toml": _parse_toml, ".json": _parse_json}
    with reporting(f"read the config {str(file)!r}"):
        parse = parsers.get(file.suffix.lower())
        if parse is None:
            raise InputError("its name must end in .toml or .json.")
        try:
            content = file.read_bytes()
            text = content.decode(json.detect_encoding(content))  # PowerShell writes UTF-16.
        except OSError as error:
            raise InputError(f"{error.strerror}.") from None
        except UnicodeDecodeError:
            raise InputError("it is not Unicode text. Save it as UTF-8.") from None
        return cast(
            AbstractClustersEstimator, _build(parse(text), AbstractClustersEstimator, default)
        )


def _build(data: object, base: type, default: Component | None = None) -> Component:
    return cast(Component, structure(upgrade(data), base, default or ClustersEstimator()))


def _parse_toml(text: str) -> object:
    return tomllib.loads(_content(text))


def _parse_json(text: str) -> object:
    return json.loads(_content(text), object_pairs_hook=_without_repeats)


def _content(text: str) -> str:
    if not isinstance(text, str):
        raise InputError(f"expected text; got {type(text).__name__}. For a file, use read_config.")
    return text.removeprefix(_BYTE_ORDER_MARK)


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if repeats := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
        raise InputError(f"the key {listing(repeats)} is given twice. Keep one.")
    return dict(pairs)


def _spell_none(value: object) -> object:
    if isinstance(value, dict):
        return {key: _spell_none(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_spell_none(item) for item in value]
    return {TYPE: NONE} if value is None else value
