"""The container: an uncompressed zip of one JSON manifest and the .npy arrays that it names."""

import json
import math
import os
import struct
import tokenize
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.errors import InputError
from asset_clusters.core.text import printable
from asset_clusters.io.atomic import replacing
from asset_clusters.runtime.memory import require_memory

FORMAT = "asset-clusters"
VERSION = 2

_MANIFEST = "manifest.json"
_FOREIGN = "It is not a file that save wrote. Market data is read with read_returns."

# What zipfile, json, NumPy and the date parsers raise on bytes that are not as they were written.
_DAMAGE = (
    ArithmeticError,
    EOFError,
    LookupError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
    Warning,  # Where the user has made warnings errors.
    struct.error,
    tokenize.TokenError,
    zipfile.BadZipFile,
)


def write_archive(path: Path, manifest: Mapping[str, object]) -> None:
    """Write a manifest of JSON values and arrays. Each array is replaced by its member's name."""
    members: dict[object, tuple[str, NDArray[Any]]] = {}

    def name_member(array: NDArray[Any]) -> str:
        # A tree holds the same matrices as its result, and they are written once.
        identity = (array.ctypes.data, array.shape, array.strides, array.dtype)
        return members.setdefault(identity, (f"{len(members)}.npy", array))[0]

    content = {"format": FORMAT, "version": VERSION, **manifest}
    text = json.dumps(content, default=name_member, indent=1)
    try:
        with replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
            archive.writestr(zipfile.ZipInfo(_MANIFEST), text)
            for name, array in members.values():
                with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                    npy.write_array(member, array, version=(1, 0), allow_pickle=False)
    except OSError as error:
        raise InputError(f"Cannot save to {str(path)!r}: {error.strerror or error}.") from error


class Record:
    """A table of the manifest, whose entries are read as the type that they must have."""

    def __init__(self, table: Mapping[str, object], members: _Members) -> None:
        self._table, self._members = table, members

    def has(self, key: str) -> bool:
        """Whether an entry that may be null is not."""
        return self._table[key] is not None

    def has_optional(self, key: str) -> bool:
        """Whether an entry that may be null or left out is neither."""
        return self._table.get(key) is not None

    def get[T](self, key: str, kind: type[T]) -> T:
        """A plain JSON value."""
        value = self._table[key]
        if type(value) is not kind:
            raise TypeError(f"{key} is not of type {kind.__name__}")
        return value

    def part(self, key: str) -> Record:
        """A nested table."""
        return Record(self.get(key, dict), self._members)

    def floats(self, key: str, ndim: int) -> Floats:
        """The array of float64 that an entry names."""
        return self._array(key, np.float64, ndim)

    def singles(self, key: str, ndim: int) -> NDArray[np.float32]:
        """The array of float32 that an entry names."""
        return self._array(key, np.float32, ndim)

    def ints(self, key: str, ndim: int) -> Ints:
        """The array of int64 that an entry names."""
        return self._array(key, np.int64, ndim)

    def _array(self, key: str, dtype: type[np.generic], ndim: int) -> NDArray[Any]:
        array = self._members.array(self.get(key, str))
        if array.dtype.type is not dtype or array.ndim != ndim:
            raise TypeError(f"{key} is not a {ndim}-dimensional array of {dtype.__name__}")
        return array.astype(dtype, copy=False)


class _Members:
    """Reads no more into memory than the file holds, whatever its headers claim."""

    def __init__(self, archive: zipfile.ZipFile, n_bytes: int) -> None:
        self._archive, self._n_bytes = archive, n_bytes
        self._arrays: dict[str, NDArray[Any]] = {}

    def open(self, name: str) -> IO[bytes]:
        info = self._archive.getinfo(name)
        if info.compress_type != zipfile.ZIP_STORED:
            raise ValueError(f"{name} has been compressed")
        if max(info.file_size, info.compress_size) > self._n_bytes or info.header_offset < 0:
            raise ValueError(f"{name} claims more bytes than the file has")
        return self._archive.open(info)

    def array(self, name: str) -> NDArray[Any]:
        if name not in self._arrays:
            with self.open(name) as member:
                npy.read_magic(member)
                shape, _, dtype = npy.read_array_header_1_0(member)
                n_bytes = self._archive.getinfo(name).file_size - member.tell()
            if math.prod(shape) * dtype.itemsize != n_bytes or max((*shape, 0)) > self._n_bytes:
                raise ValueError(f"{name} claims the shape {shape}, but holds {n_bytes} bytes")
            require_memory(n_bytes, "Reading it")
            with self.open(name) as member:
                self._arrays[name] = npy.read_array(member, allow_pickle=False)
        return self._arrays[name]


@contextmanager
def read_archive(path: Path) -> Iterator[Record]:
    """The manifest. Whatever goes wrong in the block is reported as a fault of the file."""
    prefix = f"Cannot load {str(path)!r}."
    try:
        if path.exists() and not path.is_file():
            raise InputError("It is not an ordinary file.")
        with path.open("rb") as stream:
            if not b"PK".startswith(stream.read(2)):
                raise InputError(_FOREIGN)
            with zipfile.ZipFile(stream) as archive:
                yield _read_manifest(archive, os.fstat(stream.fileno()).st_size)
    except InputError as error:
        raise InputError(f"{prefix} {error}") from None
    except OSError as error:
        raise InputError(f"{prefix} {error.strerror or error}.") from None
    except _DAMAGE as error:
        cause = printable(f"{type(error).__name__}: {error}"[:200])
        raise InputError(
            f"{prefix} It is damaged or cut short ({cause}). Restore it from a copy, or save again."
        ) from None


def _read_manifest(archive: zipfile.ZipFile, n_bytes: int) -> Record:
    if _MANIFEST not in archive.namelist():
        raise InputError(_FOREIGN)
    members = _Members(archive, n_bytes)
    with members.open(_MANIFEST) as member:
        table = json.load(member)
    if not isinstance(table, dict) or table.get("format") != FORMAT:
        raise InputError(_FOREIGN)
    record = Record(table, members)
    version = record.get("version", int)
    if version > VERSION:
        raise InputError(
            f"It is in format {version}, newer than format {VERSION}, which this release reads. "
            "Upgrade asset-clusters."
        )
    if version < 1:
        raise ValueError(f"there is no format {version}")
    return record
