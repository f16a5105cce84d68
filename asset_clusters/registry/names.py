"""Look classes up by name, and names by class."""

import inspect
import threading
from collections.abc import Callable
from typing import TypeVar, cast

import attrs

from asset_clusters.core.component import Component
from asset_clusters.core.errors import InputError, PluginError, listing, warn
from asset_clusters.registry.discovery import (
    BUILT_IN,
    Catalogue,
    PluginProblem,
    Registration,
    load_built_ins,
    load_entry_points,
)
from asset_clusters.registry.hooks import kind_of

_C = TypeVar("_C", bound=Component)

IN_PROCESS = "in-process"

_lock = threading.RLock()  # Re-entrant: a plugin may look a name up while it is being imported.
_catalogue: Catalogue | None = None


def _loaded() -> Catalogue:
    global _catalogue
    with _lock:
        if _catalogue is None:
            _catalogue = load_built_ins()
            try:
                load_entry_points(_catalogue)
            except KeyboardInterrupt:
                _catalogue = None
                raise
            for plugin in dict.fromkeys(problem.plugin for problem in _catalogue.problems):
                causes = "; ".join(p.cause for p in _catalogue.problems if p.plugin == plugin)
                warn(f"The plugin {plugin!r} is broken, and its faulty parts are skipped: {causes}")
        return _catalogue


def registered() -> list[Registration]:
    """Every class that can be built by name: the built-ins, then the plugins."""
    return list(_loaded().entries.values())


def plugin_problems() -> list[PluginProblem]:
    """What was wrong with the installed plugins that did not load in full."""
    return list(_loaded().problems)


def register(name: str, cls: type[Component]) -> None:
    """Give a class a name in this process, as a plugin would.

    Registering such a name again replaces its class, so a notebook cell can be run twice. The
    names of built-ins and installed plugins cannot be taken.
    """
    kind = kind_of(cls) if isinstance(cls, type) else "components"
    with _lock:
        entries = _loaded().entries
        others = Catalogue({key: old for key, old in entries.items() if old.plugin != IN_PROCESS})
        try:
            others.add(kind, name, cls, IN_PROCESS)
        except PluginError as error:
            raise PluginError(f"Cannot register: {error}.") from None
        entries[kind, name] = others.entries[kind, name]


def unregister(name: str) -> None:
    """Undo `register`."""
    with _lock:
        entries = _loaded().entries
        keys = [key for key, old in entries.items() if (old.name, old.plugin) == (name, IN_PROCESS)]
        if not keys:
            raise InputError(f"Nothing was registered as {name!r} with register().")
        for key in keys:
            del entries[key]


def class_named(name: str, bases: tuple[type, ...], option: str) -> type[Component]:
    """The subclass of any of `bases` that is called `name`; `option` names the slot in errors.

    Hooks may share a name. Where several would do, a bare name means the component, and the
    form "linkages:median" means that hook's class.
    """
    entries = [entry for entry in registered() if issubclass(entry.cls, bases)]
    matches = [e for e in entries if name == e.name or name == f"{e.kind}:{e.name}"]
    if matches:
        return min(matches, key=lambda entry: entry.kind != "components").cls
    valid = listing(sorted({entry.name for entry in entries}), most=99)
    broken = "".join(
        f" The plugin {problem.plugin!r} might have provided it, but is broken: {problem.cause}."
        for problem in plugin_problems()
    )
    raise InputError(f"Unknown {option} {name!r}. Use one of {valid}.{broken}")


def resolve(part: _C | str, base: Callable[..., _C], option: str) -> _C:
    """An instance of `base`: `part` itself, or the class that it names with default settings."""
    wanted = cast("type[_C]", base)  # Typed as a callable, since mypy bars abstract classes here.
    if isinstance(part, wanted):
        return part
    if not isinstance(part, str):
        came = (
            f"the class {part.__name__}; call it" if inspect.isclass(part) else type(part).__name__
        )
        raise InputError(
            f"The {option} must be a registered name or an instance of {wanted.__name__}; "
            f"got {came}."
        )
    cls = class_named(part, (wanted,), option)
    required = [f.alias for f in attrs.fields(cls) if f.init and f.default is attrs.NOTHING]
    if required:
        raise InputError(
            f"The {option} {part!r} needs a value for {listing(required)}, so its name is not "
            f"enough. Pass {cls.__name__}(...), or a table with those keys in a config file."
        )
    return cast(_C, cls())


def name_of(cls: type) -> str | None:
    """The name by which `class_named` finds a class whatever the slot, if it is registered."""
    entries = registered()
    entry = next((entry for entry in entries if entry.cls is cls), None)
    if entry is None:
        return None
    is_shared = any(other.name == entry.name and other is not entry for other in entries)
    return f"{entry.kind}:{entry.name}" if is_shared and entry.kind != "components" else entry.name


def describe(part: object) -> str:
    """Name a part and its plugin, for a message that blames it."""
    cls = type(part)
    entry = next((entry for entry in registered() if entry.cls is cls), None)
    if entry is None:
        return f"{cls.__name__} (from {cls.__module__})"
    origin = entry.plugin if entry.plugin in (BUILT_IN, IN_PROCESS) else f"plugin {entry.plugin!r}"
    return f"{cls.__name__} ({entry.name!r}, {origin})"
