"""Size limits, checked before the memory is touched."""

import mmap
from contextlib import suppress
from pathlib import Path

from asset_clusters.core.errors import InputError

MAX_ASSETS = 50_000

_ALWAYS_FITS = 2**27  # Asking the system would cost more than such a job.


def require_matrices(n_assets: int, n_matrices: float = 3) -> None:
    """Refuse a universe past the limit, or whose N x N matrices cannot fit in memory."""
    needed = n_matrices * 8 * n_assets**2
    if n_assets > MAX_ASSETS:
        raise InputError(
            f"{n_assets:,} assets are past the limit of {MAX_ASSETS:,}, and would need "
            f"{needed / 1e9:,.1f} GB of memory. Rows must be observations and columns assets: "
            "transpose the data if they are not, or cluster a smaller universe."
        )
    require_memory(needed, f"Clustering {n_assets:,} assets")


def require_memory(n_bytes: float, job: str) -> None:
    """Refuse a job that needs more memory than this process can get."""
    if n_bytes > _ALWAYS_FITS and not _can_allocate(int(n_bytes)):
        raise InputError(
            f"{job} needs {n_bytes / 1e9:,.1f} GB of memory, more than this process can get. "
            "Use fewer assets, or a machine with more memory."
        )


def _can_allocate(n_bytes: int) -> bool:
    import psutil

    room = psutil.virtual_memory().available
    # A container's cap is not in the machine's figures; "max" means that there is none.
    for cap in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            room = min(room, int(Path(cap).read_text()) - psutil.Process().memory_info().rss)
    if n_bytes > room:
        return False
    try:
        mmap.mmap(-1, n_bytes).close()  # Never written to, so it only tests the address space.
    except OSError:
        return False
    return True
