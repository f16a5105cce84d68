"""Load the built-ins and each installed plugin, so that no plugin's fault reaches another."""

import importlib
import inspect
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import get_args

import attrs
import pluggy

from asset_clusters.core.component import Component
from asset_clusters.core.errors import PluginError, listing, warn
from asset_clusters.core.text import printable
from asset_clusters.registry.hooks import BASES, PROJECT, HookSpecs, Kind, kind_of

BUILT_IN = "built-in"

_BUILT_IN_FOLDERS = ("dependence", "tree", "selection", "algorithms", "estimators")
_KIND_OF_HOOK: dict[str, Kind] = {f"{PROJECT}_{kind}": kind for kind in get_args(Kind)}
_IN_HOOKS: ContextVar[frozenset[str]] = ContextVar("in_hooks", default=frozenset())
"""The plugins whose hooks this thread is calling, which must not be called again meanwhile."""


@attrs.frozen(kw_only=True)
class Registration:
    """A class that can be built by name.

    Attributes:
        kind: The hook under which it is registered.
        name: Its name in Python, in a config file and on the command line.
        cls: The class.
        plugin: The plugin that provides it, "built-in" or "in-process".
    """

    kind: Kind
    name: str
    cls: type[Component]
    plugin: str


@attrs.frozen(kw_only=True)
class PluginProblem:
    """Why a plugin, or one of its entries, was left out.

    Attributes:
        plugin: The name of the plugin's entry point.
        cause: What went wrong, on one line.
    """

    plugin: str
    cause: str


@attrs.define
class Catalogue:
    """Every registered class by kind and name, and every problem met on the way."""

    entries: dict[tuple[Kind, str], Registration] = attrs.Factory(dict)
    problems: list[PluginProblem] = attrs.Factory(list)
    is_complete: bool = True

    @contextmanager
    def blaming(self, plugin: str) -> Iterator[None]:
        """Note any error from the block as a problem of `plugin`, and carry on."""
        try:
            yield
        except (Exception, SystemExit) as error:
            self.problems.append(PluginProblem(plugin=plugin, cause=_describe(error)))

    def warn_of_problems(self) -> None:
        """Warn once for each broken plugin."""
        for plugin in dict.fromkeys(problem.plugin for problem in self.problems):
            causes = "; ".join(p.cause for p in self.problems if p.plugin == plugin)
            warn(f"The plugin {plugin!r} is broken, and its faulty parts are skipped: {causes}")

    def add(self, kind: Kind, name: object, cls: object, plugin: str) -> None:
        """Register one class, or say why not. The first to take a name keeps it."""
        if not isinstance(name, str) or name in ("", "none"):  # In a config, "none" is None.
            raise PluginError(f"a name must be text, neither empty nor 'none'; got {name!r}")
        if not isinstance(cls, type) or not issubclass(cls, BASES[kind]):
            raise PluginError(f"{name!r} is {cls!r}, not a subclass of {BASES[kind].__name__}")
        if kind_of(cls) != kind:
            raise PluginError(f"{name!r} belongs under the hook {PROJECT}_{kind_of(cls)}")
        if inspect.isabstract(cls):
            raise PluginError(f"{name!r} does not implement {listing(cls.__abstractmethods__)}")
        taken = self.entries.get((kind, name))
        if taken is None:
            self.entries[kind, name] = Registration(kind=kind, name=name, cls=cls, plugin=plugin)
        elif taken.cls is not cls:
            raise PluginError(f"name clash: {name!r} is already taken ({taken.plugin})")

    def add_plugin(self, namespace: object, plugin: str) -> None:
        """Call each hook that a module or object implements, and note what goes wrong."""
        manager = pluggy.PluginManager(PROJECT)
        manager.add_hookspecs(HookSpecs)
        manager.register(namespace, plugin)
        hooks = {caller.name: caller for caller in manager.get_hookcallers(namespace) or ()}
        causes = [
            f"{name} is not marked with @hookimpl"
            for name in _KIND_OF_HOOK
            if hasattr(namespace, name) and name not in hooks
        ]
        if not hooks and not causes:
            causes.append(f"it implements none of the hooks {listing(_KIND_OF_HOOK)}")
        for name, hook in hooks.items():
            causes += self._add_hook(name, hook, plugin)
        self.problems += [PluginProblem(plugin=plugin, cause=cause) for cause in causes]

    def _add_hook(self, hook_name: str, hook: pluggy.HookCaller, plugin: str) -> list[str]:
        if hook_name not in _KIND_OF_HOOK:
            return [f"unknown hook {hook_name!r}; the hooks are {listing(_KIND_OF_HOOK)}"]
        try:
            results = hook() or [None]  # pluggy drops a result of None.
        except (Exception, SystemExit) as error:
            return [f"{hook_name} raised {_describe(error)}"]
        causes = []
        for classes in results:
            if not isinstance(classes, Mapping):
                causes.append(f"{hook_name} returned {type(classes).__name__}, not a mapping")
                continue
            for name, cls in classes.items():
                try:
                    self.add(_KIND_OF_HOOK[hook_name], name, cls, plugin)
                except PluginError as error:
                    causes.append(str(error))
        return causes


@cache
def built_ins() -> Catalogue:
    """The catalogue of the library's own classes, which must be left unchanged."""
    catalogue = Catalogue()
    modules = [importlib.import_module(f"{PROJECT}.{name}.builtins") for name in _BUILT_IN_FOLDERS]
    for module in modules:
        catalogue.add_plugin(module, BUILT_IN)
    return catalogue


def discover() -> Catalogue:
    """The built-ins and every installed plugin, in name order so that clashes always end alike."""
    from importlib import metadata

    catalogue = Catalogue(dict(built_ins().entries), list(built_ins().problems))
    entry_points: list[metadata.EntryPoint] = []
    with catalogue.blaming("entry_points.txt of an installed package"):
        entry_points += metadata.entry_points(group=PROJECT)
    # A plugin may look a name up from its own import or hook, before it offers all its classes.
    # The catalogue is then marked as incomplete, so that the next look-up builds it again.
    in_hooks = _IN_HOOKS.get()
    for entry_point in sorted(entry_points, key=lambda e: (e.name, e.value)):
        if entry_point.value in in_hooks:
            catalogue.is_complete = False
            continue
        with catalogue.blaming(entry_point.name):
            namespace = entry_point.load()
            token = _IN_HOOKS.set(in_hooks | {entry_point.value})
            try:
                catalogue.add_plugin(namespace, entry_point.name)
            finally:
                _IN_HOOKS.reset(token)
        if _is_being_imported(_package_of(entry_point.module)):
            catalogue.is_complete = False
    return catalogue


def _is_being_imported(package: str) -> bool:
    """Whether a module of the package is half run, by the flag that Python's importer keeps."""
    return any(
        getattr(getattr(module, "__spec__", None), "_initializing", False)
        for name, module in sys.modules.copy().items()
        if _package_of(name) == package
    )


def _package_of(module: str) -> str:
    return module.partition(".")[0]


def _describe(error: BaseException) -> str:
    return printable(" ".join(f"{type(error).__name__}: {error}".split()))
