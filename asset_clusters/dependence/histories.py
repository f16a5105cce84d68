"""Which rows each asset has, and sums over the rows that two assets share."""

from typing import Self

import attrs
import numpy as np

from asset_clusters.core.arrays import Bools, Floats, Ints
from asset_clusters.core.panel import Panel
from asset_clusters.dependence.gram import gram

_BLOCK_HISTORIES = 256
_BLOCK_ROWS = 8192


@attrs.frozen(kw_only=True, eq=False)
class Histories:
    """The H distinct patterns of gaps in a panel. Assets that share one share its arithmetic.

    Attributes:
        masks: (H, n_observations), true where the history has a value.
        of_asset: (N,) the row of `masks` that belongs to each asset.
    """

    masks: Bools
    of_asset: Ints

    @classmethod
    def of(cls, returns: Panel) -> Self:
        """The histories of a panel, sorted so that those which start together are neighbours."""
        if not returns.has_gaps:
            masks = np.ones((1, returns.n_observations), dtype=np.bool_)
            return cls(masks=masks, of_asset=np.zeros(returns.n_assets, dtype=np.int64))
        present = np.ascontiguousarray((returns.values == returns.values).T)
        packed = np.packbits(present, axis=1)
        keys = packed.view(f"V{packed.shape[1]}").ravel()
        _, examples, of_asset = np.unique(keys, return_index=True, return_inverse=True)
        return cls(masks=present[examples], of_asset=of_asset.astype(np.int64))

    def asset_sums(self, per_row: Floats) -> Floats:
        """(N,) sums of a number per row, over the rows that each asset has."""
        sums: Floats = np.einsum("ht,t->h", self.masks, per_row)
        return sums[self.of_asset]

    def shared_sums(self, per_row: Floats) -> Floats:
        """(H, H) sums of a non-negative number per row, over the rows that both histories have."""
        roots = np.sqrt(per_row)
        chunks = (slice(row, row + _BLOCK_ROWS) for row in range(0, roots.size, _BLOCK_ROWS))
        parts = (gram((self.masks[:, rows] * roots[rows]).T) for rows in chunks)
        sums = next(parts)
        for part in parts:
            sums += part
        return sums

    def column_sums(self, columns: Floats, per_row: Floats) -> Floats:
        """(H, N) sums of `columns` times a number per row, over the rows of each history."""
        sums = np.empty((len(self.masks), columns.shape[1]))
        for start in range(0, len(sums), _BLOCK_HISTORIES):
            block = slice(start, start + _BLOCK_HISTORIES)
            used = np.flatnonzero(self.masks[block].any(axis=0))
            rows = slice(used[0], used[-1] + 1)
            np.matmul(self.masks[block, rows] * per_row[rows], columns[rows], out=sums[block])
        return sums
