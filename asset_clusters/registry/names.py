"""Look classes up by name, and names by class.

No lock is held here: a plugin is imported under Python's own import lock, and a second lock
around that could deadlock. Threads that race each discover the plugins, and the first one wins.
"""

import inspect
from collections.abc import Callable, Iterator
from typing import TypeVar, cast

import attrs

from asset_clusters.core.component import Component
from asset_clusters.core.errors import InputError, PluginError, listing, warn
from asset_clusters.registry.discovery import (
    BUILT_IN,
    Catalogue,
    PluginProblem,
    Registration,
    built_ins,
    discover,
)
from asset_clusters.registry.hooks import Kind, kind_of

_C = TypeVar("_C", bound=Component)

IN_PROCESS = "in-process"

_discovered: list[Catalogue] = []
_in_process: dict[tuple[Kind, str], Registration] = {}


class _NameWithClass(str):
    """A name from `register` that carries its class to a process that never registered it."""

    cls: type[Component]


def portable_name(name: str, base: type) -> str:
    """A name of a subclass of `base` that also works where it is unpickled, such as in a worker."""
    for entry in _in_process.copy().values():
        if name in (entry.name, f"{entry.kind}:{entry.name}") and issubclass(entry.cls, base):
            portable = _NameWithClass(name)
            portable.cls = class_named(name, (base,), "name")
            return portable
    return name


def _installed() -> Catalogue:
    if not _discovered:
        catalogue = discover()
        if not catalogue.is_complete:
            return catalogue
        _discovered.append(catalogue)
        if _discovered[0] is catalogue:
            for plugin in dict.fromkeys(problem.plugin for problem in catalogue.problems):
                causes = "; ".join(p.cause for p in catalogue.problems if p.plugin == plugin)
                warn(f"The plugin {plugin!r} is broken, and its faulty parts are skipped: {causes}")
    return _discovered[0]


def _entries() -> Iterator[Registration]:
    """Lazily, so that a search which ends among the built-ins loads no plugin."""
    yield from built_ins().entries.values()
    yield from (entry for entry in _installed().entries.values() if entry.plugin != BUILT_IN)
    yield from _in_process.copy().values()


def registered() -> list[Registration]:
    """Every class that can be built by name: the built-ins, the plugins, then `register`'s.

    Each entry has a `kind` (its hook), a `name`, a `cls` and the name of its `plugin`.
    """
    return list(_entries())


def plugin_problems() -> list[PluginProblem]:
    """The `plugin` and the `cause` of each fault met in loading the installed plugins."""
    return list(_installed().problems)


def register(name: str, cls: type[Component]) -> None:
    """Give a class a name in this process, as a plugin would.

    Registering such a name again replaces its class, so a notebook cell can be run twice. The
    names of built-ins and installed plugins cannot be taken. An estimator that uses the name takes
    the class along to loky and Dask workers.

    Args:
        name: Any text but "" and "none".
        cls: A subclass of `Component` that is not abstract.

    Raises:
        PluginError: If the name is taken, or the class cannot be registered.
    """
    kind = kind_of(cls) if isinstance(cls, type) else "components"
    trial = Catalogue(dict(_installed().entries))
    try:
        trial.add(kind, name, cls, IN_PROCESS)
    except PluginError as error:
        raise PluginError(f"Cannot register: {error}.") from None
    if trial.entries[kind, name].plugin == IN_PROCESS:
        _in_process[kind, name] = trial.entries[kind, name]


def unregister(name: str) -> None:
    """Undo `register`.

    Args:
        name: The name to forget, under every hook.

    Raises:
        InputError: If `register` did not give that name.
    """
    keys = [key for key, entry in _in_process.copy().items() if entry.name == name]
    if not keys:
        raise InputError(f"Nothing was registered as {name!r} with register().")
    for key in keys:
        _in_process.pop(key, None)


def class_named(name: str, bases: tuple[type, ...], option: str) -> type[Component]:
    """The subclass of any of `bases` that is called `name`; `option` names the slot in errors.

    Hooks may share a name. Where several classes would do, a bare name means the first to be
    registered, and the form "linkages:median" means that hook's class.
    """
    if isinstance(name, _NameWithClass) and issubclass(name.cls, bases):
        return name.cls
    hook, _, bare = name.partition(":")
    for entry in _entries():
        is_named = entry.name == name or (entry.name == bare and entry.kind == hook)
        if is_named and issubclass(entry.cls, bases):
            return entry.cls
    valid = listing(sorted({e.name for e in _entries() if issubclass(e.cls, bases)}), most=99)
    remedy = f"Use one of {valid}." if valid else "Register a class for it first."
    broken = "".join(
        f" The plugin {problem.plugin!r} might have provided it, but is broken: {problem.cause}."
        for problem in plugin_problems()
    )
    raise InputError(f"Unknown {option} {name!r}. {remedy}{broken}")


def resolve(part: _C | str, base: Callable[..., _C], option: str = "part") -> _C:
    """Turn a registered name into an instance, as the converter of a field does.

    Args:
        part: An instance of `base`, or the registered name of one of its subclasses.
        base: The class that the field holds, such as `AbstractCovarianceEstimator`.
        option: What to call the field in an error.

    Returns:
        `part` itself, or the class that it names with default settings.

    Raises:
        InputError: If the name is unknown, its class needs arguments, or `part` has another type.
    """
    wanted = cast("type[_C]", base)  # Typed as a callable, since mypy bars abstract classes here.
    if isinstance(part, wanted):
        return part
    if not isinstance(part, str):
        received = (
            f"the class {part.__name__}; call it" if inspect.isclass(part) else type(part).__name__
        )
        raise InputError(
            f"The {option} must be a registered name or an instance of {wanted.__name__}; "
            f"got {received}."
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
    entry = _entry_of(cls)
    if entry is None:
        return None
    is_first = class_named(entry.name, (Component,), "name") is cls
    return entry.name if is_first else f"{entry.kind}:{entry.name}"


def describe(part: object) -> str:
    """Name a part and its plugin, or a function and its module, for a message that blames it."""
    entry = _entry_of(type(part))
    if entry is None:
        source = part if inspect.isfunction(part) else type(part)
        return f"{source.__name__} (from {source.__module__})"
    origin = entry.plugin if entry.plugin in (BUILT_IN, IN_PROCESS) else f"plugin {entry.plugin!r}"
    return f"{entry.cls.__name__} ({entry.name!r}, {origin})"


def _entry_of(cls: type) -> Registration | None:
    return next((entry for entry in _entries() if entry.cls is cls), None)
