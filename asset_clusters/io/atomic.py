"""Write a file so that an interruption leaves the old one whole."""

import fnmatch
import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

_DRAFT_PATTERN = f".{'[0-9a-f]' * 16}.saving"
_ABANDONED_AFTER = 3600  # Seconds without a write. A younger draft may be that of a running save.


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A stream whose bytes take the place of `path`, once they are all on the disk."""
    target = Path(os.path.realpath(path))
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise OSError("it is read-only, or not an ordinary file. Choose another path")
    _remove_abandoned_drafts(target.parent)
    # tempfile would leave the file readable by its owner alone.
    draft = target.with_name(f".{secrets.token_hex(8)}.saving")
    try:
        with draft.open("xb") as stream:
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    with suppress(OSError):  # Windows and some network drives cannot sync a folder.
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _remove_abandoned_drafts(folder: Path) -> None:
    """Remove what killed processes left behind. If that fails, the save still goes ahead."""
    drafts: list[str] = []
    with suppress(OSError):
        drafts = fnmatch.filter(os.listdir(folder), _DRAFT_PATTERN)
    for draft in drafts:
        with suppress(OSError):
            if time.time() - (folder / draft).stat().st_mtime > _ABANDONED_AFTER:
                (folder / draft).unlink()
