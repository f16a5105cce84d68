"""Numba kernels that are compiled, and numba imported, on first call."""

import functools
import logging
import types
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

COMPILE_LOG = logging.getLogger("asset_clusters.compile")
"""Gets an INFO record whenever a kernel is missing from the disk cache and must be compiled."""


def kernel[**P, R](*fastmath: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Make a function a serial kernel that releases the GIL and is cached on disk.

    `fastmath` names LLVM flags one by one, since the whole set breaks NaN and infinity tests.
    A kernel may call only kernels of its own file: numba's cache misses changes in other files.
    """

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        return cast("Callable[P, R]", _Kernel(function, frozenset(fastmath)))

    return decorate


class _Kernel:
    def __init__(self, function: Callable[..., object], fastmath: frozenset[str]) -> None:
        functools.update_wrapper(self, function)
        self.function = function
        self.fastmath = fastmath

    def __call__(self, *arguments: object) -> object:
        return self.compiled(*arguments)

    @functools.cached_property
    def compiled(self) -> Callable[..., object]:
        code, scope = self.function.__code__, dict(self.function.__globals__)
        for name in code.co_names:
            callee = scope.get(name)
            if isinstance(callee, _Kernel):
                if callee.function.__module__ != self.function.__module__:
                    raise TypeError(f"Kernel {code.co_name} calls {name}, from another file.")
                scope[name] = callee.compiled
        function = types.FunctionType(code, scope)
        dispatcher = _numba().njit(
            function,
            nogil=True,
            error_model="numpy",
            fastmath=set(self.fastmath),
            no_cfunc_wrapper=True,
        )
        from asset_clusters.runtime.kernel_cache import KernelCache

        # Numba raises this if it finds no folder to write to. The kernel then has no cache.
        with suppress(RuntimeError):
            dispatcher._cache = KernelCache(function)  # type: ignore[no-untyped-call]
        return cast("Callable[..., object]", dispatcher)


@functools.cache
def _numba() -> Any:
    import numba
    from numba.core import event

    class CompileListener(event.Listener):
        def on_start(self, event: Any) -> None:
            function = event.data["dispatcher"].py_func
            if str(function.__module__).startswith("asset_clusters."):
                COMPILE_LOG.info("Compiling %s", function.__name__)

        def on_end(self, event: Any) -> None:
            """Numba requires this method, but only the start is logged."""

    event.register("numba:compile", CompileListener())  # type: ignore[no-untyped-call]
    return numba
