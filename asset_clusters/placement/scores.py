"""The scores that `RobustCovariance` correlates, made for a few assets at a time."""

import attrs
import numpy as np

from asset_clusters.core.arrays import Floats, Ints, Singles
from asset_clusters.dependence.measures.robust import CALM_ASSETS, OUTLIER
from asset_clusters.placement.blocks import map_blocks
from asset_clusters.placement.compact import CompactReturns
from asset_clusters.runtime.jit import kernel
from asset_clusters.tree.partitions import cluster_sums


@attrs.frozen(kw_only=True, eq=False)
class Scores:
    """Standardised returns, whose product over the rows is a correlation.

    Attributes:
        columns: The returns.
        row_scale: (T,) what each row is multiplied by, so that a crash weighs as a calm day does.
        clip: The deviations at which a score is then clipped.
        styles: (n_styles, T) factors that cut across the groups, to regress out of the scores.
        market: (T,) a factor of length at most 1, to take out of the scores as `LoadingDistance`
            does; None leaves them whole.
    """

    columns: CompactReturns
    row_scale: Floats
    clip: float
    styles: Singles | None = None
    market: Floats | None = None

    @classmethod
    def of(cls, columns: CompactReturns, sample: Ints, clip: float) -> Scores:
        """Scale each row by its root mean square over a sample of the assets."""
        levels = np.ones(columns.values.shape[1], np.float32)
        is_rising = levels > 0
        while is_rising.any():
            counts, totals = np.full((2, levels.size), CALM_ASSETS, np.float32)
            most = np.float32(OUTLIER**2) * levels
            _add_squares(columns.values, sample, columns.centre, columns.unit, most, counts, totals)
            is_rising = totals / counts > OUTLIER * levels
            levels = np.where(is_rising, totals / counts, levels)
        return cls(columns=columns, row_scale=np.sqrt(counts / totals, dtype=np.float64), clip=clip)

    @classmethod
    def plain(cls, columns: CompactReturns) -> Scores:
        """The scores behind Pearson's correlation."""
        shares = columns.shares
        totals = map_blocks(
            lambda b: np.nan_to_num(columns.values[b]) @ shares, *columns.values.shape
        )
        centred = attrs.evolve(columns, centre=np.concatenate(totals) / columns.coverage)
        return cls(columns=centred, row_scale=np.ones(shares.size), clip=np.inf)

    @property
    def n_rows(self) -> int:
        """T."""
        return self.row_scale.size

    def take(self, assets: Ints) -> Singles:
        """(n, T) scores, 0 in the gaps, whose squares sum to each asset's coverage."""
        columns, out = self.columns, np.empty((assets.size, self.n_rows), np.float32)
        _standardise(
            columns.values,
            np.ascontiguousarray(assets),
            columns.centre,
            columns.unit,
            columns.coverage,
            self.row_scale.astype(np.float32),
            np.sqrt(columns.shares).astype(np.float32),
            np.float32(self.clip),
            out,
        )
        if self.styles is not None:
            _remove_styles(out, self.styles, columns.coverage[assets])
        if self.market is not None:
            _remove_market(out, self.market.astype(np.float32), columns.coverage[assets])
        return out

    def presence(self, assets: Ints) -> Singles | None:
        """(n, T) 0 in the gaps and 1 elsewhere; None if these assets have no gaps."""
        if self.columns.counts[assets].min(initial=self.n_rows) == self.n_rows:
            return None
        values = self.columns.values[assets]
        presence: Singles = (values == values).astype(np.float32)
        return presence

    def sums(self, assets: Ints, labels: Ints, k: int) -> Floats:
        """(k, T) the scores of `assets`, added up by their labels. A negative label is skipped."""
        order = np.argsort(labels, kind="stable")[np.count_nonzero(labels < 0) :]
        assets, labels, sums = assets[order], labels[order], np.zeros((k, self.n_rows))

        def add(block: slice) -> tuple[Ints, Floats]:
            present, positions = np.unique(labels[block], return_inverse=True)
            return present, cluster_sums(self.take(assets[block]), positions, present.size)

        for present, totals in map_blocks(add, assets.size, self.n_rows):
            sums[present] += totals
        return sums


@kernel()
def _add_squares(
    values: Singles,
    assets: Ints,
    centre: Floats,
    unit: Floats,
    most: Singles,
    counts: Singles,
    totals: Singles,
) -> None:
    zero, one = np.float32(0), np.float32(1)
    for asset in assets:
        row, mean, scale = values[asset], np.float32(centre[asset]), np.float32(unit[asset])
        for time in range(row.size):
            score = (row[time] - mean) * scale
            square = score * score if score == score else zero
            totals[time] += min(square, most[time]) + (one if row[time] == 0 else zero)
            counts[time] += one if score == score else zero


@kernel("reassoc")
def _standardise(
    values: Singles,
    assets: Ints,
    centre: Floats,
    unit: Floats,
    coverage: Floats,
    row_scale: Singles,
    root_shares: Singles,
    clip: np.float32,
    out: Singles,
) -> None:
    zero = np.float32(0)
    for index in range(assets.size):
        asset, target = assets[index], out[index]
        row, mean, scale = values[asset], np.float32(centre[asset]), np.float32(unit[asset])
        for time in range(row.size):
            score = (row[time] - mean) * scale * row_scale[time]
            score = score if score == score else zero
            score = clip if score > clip else (-clip if score < -clip else score)
            target[time] = score * root_shares[time]
        _set_length(target, coverage[asset])


@kernel("reassoc")
def _set_length(row: Singles, square: float) -> None:
    """Scale a row so that its squares sum to `square`."""
    total = np.float32(0)
    for time in range(row.size):
        total += row[time] * row[time]
    scale = np.float32(np.sqrt(square / (total + 1e-30)))
    for time in range(row.size):
        row[time] *= scale


@kernel("reassoc")
def _remove_styles(scores: Singles, styles: Singles, coverage: Floats) -> None:
    """Take out each asset's regression on each style, over its own rows, and restore its length."""
    zero = np.float32(0)
    for asset in range(coverage.size):
        row = scores[asset]
        for index in range(len(styles)):
            style, product, variance = styles[index], zero, zero
            for time in range(row.size):
                product += row[time] * style[time]
                variance += style[time] * style[time] if row[time] != 0 else zero
            slope = product / (variance + np.float32(1e-30))
            for time in range(row.size):
                row[time] = row[time] - slope * style[time] if row[time] != 0 else zero
        _set_length(row, coverage[asset])


@kernel("reassoc")
def _remove_market(scores: Singles, market: Singles, coverage: Floats) -> None:
    """Take each asset's regression on the market out of it, and restore its length."""
    zero = np.float32(0)
    for asset in range(coverage.size):
        row, product = scores[asset], zero
        for time in range(row.size):
            product += row[time] * market[time]
        slope = np.float32(product / coverage[asset])
        for time in range(row.size):
            row[time] = row[time] - slope * market[time] if row[time] != 0 else zero
        _set_length(row, coverage[asset])
