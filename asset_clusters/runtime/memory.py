"""Size limits, checked before the memory is touched."""

import mmap

from asset_clusters.core.errors import InputError
from asset_clusters.runtime.cgroups import memory_cap

MAX_ASSETS = 50_000
"""The most assets for which an N x N matrix is ever made."""

MAX_WHOLE = 10_000
"""The most assets that the default method fits whole, which takes about 3 GB. It is a fixed
number, so that the answer does not depend on the machine."""

_ALWAYS_FITS = 2**27  # Bytes. Asking the system would take longer than a job this small.


def require_matrices(n_assets: int, n_matrices: float = 3) -> None:
    """Refuse a universe past the limit, or whose N x N matrices cannot fit in memory."""
    needed = n_matrices * 8 * n_assets**2
    if n_assets > MAX_ASSETS:
        raise InputError(
            f"{n_assets:,} assets are past the limit of {MAX_ASSETS:,} for N x N matrices, which "
            f"would need {needed / 1e9:,.1f} GB of memory. Rows must be observations and columns "
            "assets: transpose the data if they are not. Otherwise use fewer assets, or the labels "
            "of find_clusters, which need no such matrix."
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

    # The machine's figures do not show a container's cap.
    under_cap = memory_cap() - psutil.Process().memory_info().rss
    if n_bytes > min(psutil.virtual_memory().available, under_cap):
        return False
    try:
        mmap.mmap(-1, n_bytes).close()  # Never written to, so it only tests the address space.
    except OSError:
        return False
    return True
