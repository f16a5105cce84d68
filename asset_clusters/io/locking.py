"""Take turns with other processes at a file that is read, changed and written back."""

import errno
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from asset_clusters.core.errors import InputError


@contextmanager
def locked(path: Path, on_wait: Callable[[], object]) -> Iterator[None]:
    """Hold the lock of `path`, and call `on_wait` first if another process has it.

    The lock is on an empty file beside `path`, since saving replaces `path` itself. The system
    releases it when the process ends, however it ends, so the empty file may stay.
    """
    target = Path(os.path.realpath(path))
    try:
        stream = target.with_name(f".{target.name}.lock").open("ab")
    except OSError as error:
        raise InputError(f"Cannot save to {str(path)!r}: {error.strerror or error}.") from None
    with stream:
        if not _acquire(stream.fileno(), wait=False):
            on_wait()
            while not _acquire(stream.fileno(), wait=True):
                pass  # Windows gives up after ten seconds.
        yield


def _acquire(file: int, *, wait: bool) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file, msvcrt.LK_LOCK if wait else msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except OSError as error:
        if error.errno not in (errno.EAGAIN, errno.EACCES, errno.EDEADLK):
            raise
        return False
    return True
