"""Look classes up by name, and names by class."""

import inspect
from collections.abc import Callable, Iterator
from functools import cache
from typing import cast

import attrs

from asset_clusters.core.component import Component
from asset_clusters.core.errors import InputError, PluginError, listing
from asset_clusters.registry.discovery import (
    BUILT_IN,
    Catalogue,
    PluginProblem,
    Registration,
    built_ins,
    discover,
)
from asset_clusters.registry.hooks import Kind, kind_of

IN_PROCESS = "in-process"


@attrs.define
class Registry:
    """All that a process knows of names, beyond the built-ins.

    Attributes:
        discovered: The catalogues of the installed plugins. Threads that race to discover them each
            add one, and all then use the first. A lock in place of this could deadlock with the
            one that Python holds while it imports a plugin.
        in_process: The classes that were given to `register`.
    """

    discovered: list[Catalogue] = attrs.Factory(list)
    in_process: dict[tuple[Kind, str], Registration] = attrs.Factory(dict)

    def installed(self) -> Catalogue:
        """The built-ins and the plugins. The first call loads them, and warns of broken ones."""
        if not self.discovered:
            catalogue = discover()
            if not catalogue.is_complete:
                return catalogue
            self.discovered.append(catalogue)
            if self.discovered[0] is catalogue:
                catalogue.warn_of_problems()
        return self.discovered[0]

    def __iter__(self) -> Iterator[Registration]:
        # The built-ins come first, so that a search which ends among them loads no plugin.
        yield from built_ins().entries.values()
        yield from (e for e in self.installed().entries.values() if e.plugin != BUILT_IN)
        yield from self.in_process.copy().values()


_registry = Registry()


class _NameWithClass(str):
    """A name from `register` that carries its class to a process that never registered it."""

    cls: type[Component]


def portable_name(name: str, base: type) -> str:
    """A name of a subclass of `base` that also works where it is unpickled, such as in a worker."""
    for entry in _registry.in_process.copy().values():
        if name in (entry.name, f"{entry.kind}:{entry.name}") and issubclass(entry.cls, base):
            portable = _NameWithClass(name)
            portable.cls = class_named(name, (base,), "name")
            return portable
    return name


def registered() -> list[Registration]:
    """List every class that can be built by name. This loads the installed plugins.

    Returns:
        The built-ins, then the plugins' classes, then those given to `register`.

    Example:
        >>> import asset_clusters as ac
        >>> [entry.kind for entry in ac.registered() if entry.name == "ward"]
        ['linkages']
    """
    return list(_registry)


def plugin_problems() -> list[PluginProblem]:
    """List the faults that were met in loading the installed plugins.

    Returns:
        One entry for each fault. The list is empty if every plugin loaded in full.
    """
    return list(_registry.installed().problems)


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

    Example:
        >>> import asset_clusters as ac
        >>> class Three(ac.AbstractOptimalNumberClustersAlgorithm):
        ...     def scores(self, candidates):
        ...         return {3: 1.0}
        >>> ac.register("three", Three)
        >>> ac.clusterise(ac.ClustersEstimator(onc="three"), ac.simulate_market().returns).k
        3
        >>> ac.unregister("three")
    """
    kind = kind_of(cls) if isinstance(cls, type) else "components"
    trial = Catalogue(dict(_registry.installed().entries))
    try:
        trial.add(kind, name, cls, IN_PROCESS)
    except PluginError as error:
        raise PluginError(f"Cannot register: {error}.") from None
    if trial.entries[kind, name].plugin == IN_PROCESS:
        _registry.in_process[kind, name] = trial.entries[kind, name]


def unregister(name: str) -> None:
    """Undo `register`.

    Args:
        name: The name to forget, under every hook.

    Raises:
        InputError: If `register` did not give that name.
    """
    keys = [key for key, entry in _registry.in_process.copy().items() if entry.name == name]
    if not keys:
        raise InputError(f"Nothing was registered as {name!r} with register().")
    for key in keys:
        _registry.in_process.pop(key, None)


def class_named(name: str, bases: tuple[type, ...], option: str) -> type[Component]:
    """The subclass of any of `bases` that is called `name`; `option` names the slot in errors.

    Hooks may share a name. Where several classes would do, a bare name means the first to be
    registered, and the form "linkages:median" means that hook's class.
    """
    if isinstance(name, _NameWithClass) and issubclass(name.cls, bases):
        return name.cls
    hook, _, bare = name.partition(":")
    for entry in _registry:
        is_named = entry.name == name or (entry.name == bare and entry.kind == hook)
        if is_named and issubclass(entry.cls, bases):
            return entry.cls
    valid = listing(sorted({e.name for e in _registry if issubclass(e.cls, bases)}), most=99)
    remedy = f"Use one of {valid}." if valid else "Register a class for it first."
    broken = "".join(
        f" The plugin {problem.plugin!r} might have provided it, but is broken: {problem.cause}."
        for problem in plugin_problems()
    )
    raise InputError(f"Unknown {option} {name!r}. {remedy}{broken}")


def resolve[C: Component](part: C | str, base: Callable[..., C], option: str = "part") -> C:
    """Turn a registered name into an instance, as the converter of a field does.

    Args:
        part: An instance of `base`, or the registered name of one of its subclasses.
        base: The class that the field holds, such as `AbstractCovarianceEstimator`.
        option: What to call the field in an error.

    Returns:
        `part` itself, or the class that it names with default settings.

    Raises:
        InputError: If the name is unknown, its class needs arguments, or `part` has another type.

    Example:
        >>> import asset_clusters as ac
        >>> ac.resolve("ward", ac.AbstractLinkage)
        WardLinkage()
    """
    wanted = cast("type[C]", base)  # Typed as a callable, since mypy bars abstract classes here.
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
    return cast(C, cls())


def name_of(cls: type) -> str | None:
    """The name by which `class_named` finds a class whatever the slot, if it is registered."""
    entry = _entry_of(cls)
    if entry is None:
        return None
    is_first = class_named(entry.name, (Component,), "name") is cls
    return entry.name if is_first else f"{entry.kind}:{entry.name}"


def is_built_in(part: object) -> bool:
    """Whether a part's class is one of the library's own, and not a subclass or a plugin's."""
    return type(part) in _built_in_classes()


@cache
def _built_in_classes() -> frozenset[type]:
    return frozenset(entry.cls for entry in built_ins().entries.values())


def describe(part: object) -> str:
    """Name a part and its plugin, or a function and its module, for a message that blames it."""
    entry = _entry_of(type(part))
    if entry is None:
        source = part if inspect.isfunction(part) else type(part)
        return f"{source.__name__} (from {source.__module__})"
    origin = entry.plugin if entry.plugin in (BUILT_IN, IN_PROCESS) else f"plugin {entry.plugin!r}"
    return f"{entry.cls.__name__} ({entry.name!r}, {origin})"


def _entry_of(cls: type) -> Registration | None:
    return next((entry for entry in _registry if entry.cls is cls), None)
