"""Progress bars for long runs."""

import sys
from collections.abc import Iterable
from typing import TypeVar

_T = TypeVar("_T")


def with_progress(
    items: Iterable[_T], *, total: int, label: str, progress: bool | None = None
) -> Iterable[_T]:
    """Show a bar on standard error while `items` are consumed.

    With `progress=None` it appears only in a terminal or notebook, once a second has passed.
    """
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not (watched if progress is None else progress):
        return items
    from tqdm import tqdm

    return tqdm(items, total=total, desc=label, delay=0 if progress else 1, leave=False)
