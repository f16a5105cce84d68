"""Which rows each asset has, and sums over the rows that two assets share."""

from typing import Self

import attrs
import numpy as np
from numpy.typing import NDArray

from asset_clusters.core.arrays import Bools, Floats, Ints
from asset_clusters.data.panel import Panel
from asset_clusters.runtime.gram import gram
from asset_clusters.runtime.jit import kernel
from asset_clusters.runtime.threads import thread_map

_BAND = 256
_BLOCK_ROWS = 8192


@attrs.frozen(kw_only=True, eq=False)
class Histories:
    """The H distinct patterns of gaps in a panel. Sums are taken once for each pattern.

    Attributes:
        masks: (H, n_observations), true where the history has a value.
        of_asset: (N,) the row of `masks` that belongs to each asset.
    """

    masks: Bools
    of_asset: Ints

    @classmethod
    def of(cls, returns: Panel) -> Self:
        """The histories of a panel."""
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
        parts = (gram((roots[rows] * self.masks[:, rows]).T) for rows in chunks)
        sums = next(parts)
        for part in parts:
            sums += part
        return sums

    def shared_counts(self) -> Floats:
        """(H, H) numbers of the rows that both histories have."""
        packed = np.packbits(self.masks, axis=1)
        words = np.pad(packed, ((0, 0), (0, -packed.shape[1] % 8))).view(np.uint64)
        by_word, counts = np.ascontiguousarray(words.T), np.zeros((len(words), len(words)))
        thread_map(
            lambda start: _count_common_bits(by_word, start, counts[start : start + _BAND]),
            range(0, len(words), _BAND),
        )
        return counts


@kernel()
def _count_common_bits(by_word: NDArray[np.uint64], start: int, counts: Floats) -> None:
    for index in range(len(counts)):
        for word in range(len(by_word)):
            others, own, row = by_word[word], by_word[word, start + index], counts[index]
            for other in range(others.size):
                # The compiler turns this idiom into one population count.
                bits = own & others[other]
                bits -= (bits >> np.uint64(1)) & np.uint64(0x5555555555555555)
                twos = np.uint64(0x3333333333333333)
                bits = (bits & twos) + ((bits >> np.uint64(2)) & twos)
                bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
                row[other] += (bits * np.uint64(0x0101010101010101)) >> np.uint64(56)
