"""A table of any width, checked block by block and kept in single precision."""

from collections.abc import Callable, Hashable, Sequence

import attrs
import numpy as np
from numpy.typing import NDArray

from asset_clusters.core.arrays import Floats, Indices, Ints, Singles
from asset_clusters.core.weights import ObsWeights
from asset_clusters.data.gate import Observations
from asset_clusters.data.panel import Panel
from asset_clusters.dependence.measures.robust import trimmed_moments
from asset_clusters.dependence.pairwise.sample import Sample
from asset_clusters.placement.blocks import map_blocks
from asset_clusters.runtime.jit import kernel
from asset_clusters.runtime.memory import require_memory


@attrs.frozen(kw_only=True, eq=False)
class CompactReturns:
    """The returns of N assets on T rows, and what is needed to put each on one scale.

    Attributes:
        values: (N, T), one asset a row, with NaN for gaps. Each asset is divided by a power of
            two, so that single precision holds returns in any unit.
        centre: (N,) the means of those values, without their outliers.
        unit: (N,) one over their deviations, likewise.
        coverage: (N,) the share of the weight that each asset has.
        rows: (N,) the effective number of rows on which it moves.
        counts: (N,) the number of rows on which it has a value.
        weights: Those of the rows, if any.
    """

    values: Singles
    centre: Floats
    unit: Floats
    coverage: Floats
    rows: Floats
    counts: Ints
    weights: ObsWeights | None = None

    def __attrs_post_init__(self) -> None:
        vectors = (self.centre, self.unit, self.coverage, self.rows, self.counts)
        if {vector.shape for vector in vectors} != {self.values.shape[:1]}:
            raise ValueError("the returns and their statistics differ in size")
        if self.weights is not None:
            self.weights.check_length(self.values.shape[1])

    @classmethod
    def read(
        cls, block_of: Callable[[slice], Observations], n_assets: int, n_rows: int
    ) -> CompactReturns:
        """Gather the checked blocks of columns that `block_of` gives."""
        require_memory(4 * n_assets * n_rows, f"Clustering {n_assets:,} assets")
        values = np.empty((n_assets, n_rows), np.float32)
        centre, unit, coverage, rows = np.ones((4, n_assets))
        counts = np.empty(n_assets, np.int64)

        def read_block(block: slice) -> ObsWeights | None:
            panel, weights = block_of(block)
            sample, summary = Sample(panel, weights), panel.summary
            mean, deviation = trimmed_moments(sample)
            scale = np.ldexp(1.0, -np.frexp(summary.high - summary.low)[1])
            _transpose(panel.values, scale, values[block])
            moving = 1 - sample.kept.summary.n_zeros / sample.kept.summary.n_values
            centre[block], unit[block] = mean * scale, moving**0.5 / (deviation * scale)
            if sample.kept.has_gaps:
                coverage[block] = sample.shares @ (sample.kept.values == sample.kept.values)
            rows[block] = sample.n_observations * coverage[block] * moving
            counts[block] = summary.n_values
            return weights

        weights = map_blocks(read_block, n_assets, n_rows)[0]
        return cls(
            values=values,
            centre=centre,
            unit=unit,
            coverage=coverage,
            rows=rows,
            counts=counts,
            weights=weights,
        )

    @property
    def shares(self) -> Floats:
        """(T,) the weights of the rows, which sum to 1."""
        n_rows = self.values.shape[1]
        return np.full(n_rows, 1 / n_rows) if self.weights is None else self.weights.shares

    def shuffled(self) -> Ints:
        """All assets in a random order that is drawn from their values, not their positions."""
        keys = np.empty(len(self.values), np.uint64)
        bits = self.values.view(np.uint32)
        map_blocks(lambda block: _hash(bits[block], keys[block]), *self.values.shape)
        return np.argsort(keys)

    def panel(
        self, assets: Ints, dates: Sequence[Hashable] | None = None, *, is_features: bool = False
    ) -> Panel:
        """Some assets as a checked table, named by their positions."""
        panel = Panel(
            values=np.ascontiguousarray(self.values[assets].T, np.float64),
            assets=tuple(assets.tolist()),
            dates=dates,
            is_features=is_features,
        )
        panel.mark_checked()
        return panel


@kernel()
def _transpose(values: Floats, scale: Floats, out: Singles) -> None:
    for first in range(0, len(values), 16):
        rows = values[first : first + 16]
        for asset in range(scale.size):
            target = out[asset, first : first + 16]
            for row in range(len(rows)):
                target[row] = rows[row, asset] * scale[asset]


@kernel()
def _hash(bits: NDArray[np.uint32], keys: Indices) -> None:
    """A sum of each value's bits times an odd number for its row, then SplitMix64's mixing."""
    for asset in range(keys.size):
        row, key = bits[asset], np.uint64(0)
        for index in range(row.size):
            # Gaps come with either sign, which must not matter.
            key += np.uint64(row[index] & np.uint32(0x7FFFFFFF)) * np.uint64(2 * index + 1)
        key = (key ^ key >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        key = (key ^ key >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        keys[asset] = key ^ key >> np.uint64(31)
