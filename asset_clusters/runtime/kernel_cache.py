"""Numba's disk cache, made unable to stop a run. Importing this module imports numba."""

import hashlib
import pickle
from contextlib import suppress
from typing import Any

from numba.core import caching, serialize


class _CheckedResults(caching.CompileResultCacheImpl):
    """Stores a checksum with the machine code, since loading damaged code kills the process."""

    def reduce(self, result: Any) -> tuple[bytes, bytes]:
        payload = serialize.dumps(super().reduce(result))  # type: ignore[no-untyped-call]
        return hashlib.sha256(payload).digest(), payload

    def rebuild(self, target_context: Any, stored: tuple[bytes, bytes]) -> Any:
        checksum, payload = stored
        if hashlib.sha256(payload).digest() != checksum:
            raise ValueError("The cached kernel is damaged.")
        return super().rebuild(target_context, pickle.loads(payload))  # type: ignore[no-untyped-call]

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        # A name of its own keeps these files apart from any in numba's plain format.
        return f"{super().get_filename_base(fullname, abiflags)}.checked"  # type: ignore[no-untyped-call]


class KernelCache(caching.FunctionCache):
    """A file that cannot be read is a miss, and one that cannot be written is left alone."""

    _impl_class = _CheckedResults

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)  # type: ignore[no-untyped-call]
        except Exception:  # Unpickling a damaged file can raise almost anything.
            with suppress(OSError):
                self.flush()  # type: ignore[no-untyped-call]
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        # Saving reads the index first, which is still damaged if it could not be replaced.
        with suppress(Exception):
            super().save_overload(sig, data)  # type: ignore[no-untyped-call]
