"""Work through the assets of a wide table in blocks, on all cores."""

from collections.abc import Callable

from asset_clusters.runtime.blas import one_blas_thread
from asset_clusters.runtime.progress import count_progress
from asset_clusters.runtime.threads import thread_map

_BLOCK_CELLS = 2**18  # A block and its working copies stay in the processor's cache.
_LEAST_BLOCK = 64  # The checks on a table compare its columns, so they need a fair number.


def column_blocks(n_assets: int, n_rows: int) -> list[slice]:
    """Runs of assets of about equal length, which depend on the shape alone."""
    n_blocks = max(1, n_assets // max(_LEAST_BLOCK, _BLOCK_CELLS // n_rows))
    edges = [n_assets * block // n_blocks for block in range(n_blocks + 1)]
    return list(map(slice, edges[:-1], edges[1:], strict=True))


def map_blocks[R](function: Callable[[slice], R], n_assets: int, n_rows: int) -> list[R]:
    """Call `function` on each of the `column_blocks`, on all cores, and advance any bar."""
    blocks = column_blocks(n_assets, n_rows)
    if len(blocks) == 1:
        return [function(blocks[0])]
    with one_blas_thread():
        return thread_map(count_progress(function, len(blocks)), blocks)
