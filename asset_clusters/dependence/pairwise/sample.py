"""Returns paired with their weights, and the first and last steps that all measures share."""

from functools import cached_property

import numpy as np

from asset_clusters.core.arrays import Bools, Floats
from asset_clusters.core.errors import InputError
from asset_clusters.core.weights import ObsWeights
from asset_clusters.data.panel import Panel
from asset_clusters.data.screening import min_overlap, weighted_rows
from asset_clusters.dependence.estimate import Estimate
from asset_clusters.dependence.pairwise.fill import fill_unknown_pairs
from asset_clusters.dependence.pairwise.histories import Histories
from asset_clusters.runtime.jit import kernel

_LEAST_SHARE = 1e-100  # Products of smaller weights would underflow, so those count as zero.
_LEAST_COUNT = 2


class Sample:
    """The rows of a panel that have weight.

    Attributes:
        returns: The panel as it came.
        kept: Its T rows that have weight.
        weights: Their weights, if any.
        shares: (T,) their weights, which sum to 1.
    """

    def __init__(self, returns: Panel, weights: ObsWeights | None) -> None:
        self.returns = returns
        self.kept, self.weights = weighted_rows(returns, _usable(weights))
        n_rows = self.kept.n_observations
        self.shares = np.full(n_rows, 1 / n_rows) if self.weights is None else self.weights.shares

    @property
    def n_observations(self) -> float:
        """The effective number of rows."""
        return self.kept.n_observations if self.weights is None else self.weights.effective_count

    @cached_property
    def histories(self) -> Histories:
        """The patterns of gaps."""
        return Histories.of(self.kept)

    @cached_property
    def coverage(self) -> Floats | None:
        """(N,) the share of the weight that each asset has; None when there are no gaps."""
        return self.histories.asset_sums(self.shares) if self.kept.has_gaps else None

    def means(self) -> Floats:
        """(N,) each asset's weighted mean over the rows that it has."""
        values = self.kept.values
        if self.weights is None:
            return self.kept.summary.mean
        if self.coverage is None:
            return self.shares @ values
        return self.shares @ np.where(np.isnan(values), 0, values) / self.coverage

    def overlaps(self) -> tuple[Bools, Floats]:
        """For each two histories, whether they share enough rows, and the weight of those rows."""
        n_rows = self.kept.n_observations
        sums = self.histories.shared_counts()
        is_enough = sums >= min_overlap(n_rows)
        if self.weights is None:
            return is_enough, np.divide(sums, n_rows, out=sums)
        return is_enough, self.histories.shared_sums(self.shares)

    def effective_counts(self, *, of_pairs: bool = False) -> Floats:
        """The effective number of rows that each asset has, or that each two histories share."""
        total = self.histories.shared_sums if of_pairs else self.histories.asset_sums
        if self.weights is None:
            counts = self.histories.shared_counts() if of_pairs else self.kept.summary.n_values
        elif self.weights.kind == "frequency":
            counts = total(self.weights.values)
        else:
            counts = total(self.shares) ** 2 / np.maximum(total(self.shares**2), _LEAST_SHARE**2)
        return np.maximum(counts, _LEAST_COUNT)

    def deviations(
        self, centre: Floats | None = None, *, downside: bool = False, rows: slice = slice(None)
    ) -> Floats:
        """(T, N) deviations from `centre` or the mean, times the root of their row's weight.

        Each is in units of its asset's range, so that no square overflows, and each gap is 0, so
        that it adds nothing to any sum. With `downside`, so is each positive deviation.
        """
        values = self.kept.values[rows]
        deviations = np.empty(values.shape)
        _deviate(
            values,
            self.means() if centre is None else centre,
            1 / self._span,
            np.sqrt(self.shares[rows]),
            0.0 if downside else np.inf,
            deviations,
        )
        return deviations

    def series(self, *, scaled: bool = False) -> Floats:
        """(N, T) one asset a row, with infinity in the gaps; `scaled` takes each to [0, 1]."""
        series = np.array(self.kept.values.T, order="C")
        if scaled:
            series -= self.kept.summary.low[:, None]
            series /= self._span[:, None]
        return np.fmin(series, np.inf, out=series) if self.kept.has_gaps else series

    def fill(self, matrix: Floats, floor: float) -> int:
        """Fill the NaN pairs of a measure whose least value is `floor` in place, and count them."""
        if not self.kept.has_gaps:
            return 0
        coverage = self.kept.summary.n_values / self.kept.n_observations
        return fill_unknown_pairs(matrix, self.kept.assets, coverage, floor)

    def estimate(
        self, matrix: Floats, *, is_gram: bool, floor: float = -1, squares: Floats | None = None
    ) -> Estimate:
        """`fill` a matrix, and describe the result.

        `is_gram` says that the measure is a Gram matrix when there are no gaps. `squares` is
        each column's sum of squared `deviations`, where that is at hand.
        """
        kept = self.kept
        return Estimate(
            filled_pairs=self.fill(matrix, floor),
            correlation=matrix,
            assets=kept.assets,
            volatility=self.volatility(squares),
            n_observations=self.n_observations,
            coverage=self.coverage,
            is_psd=is_gram and not kept.has_gaps,
            returns=self.returns,
            independent_rows=self.effective_counts() if kept.has_gaps else None,
        )

    def volatility(self, squares: Floats | None = None) -> Floats:
        """(N,) standard deviations, from the sums of squared `deviations` if those are given."""
        if squares is None:
            deviations = self.deviations()
            squares = np.einsum("ti,ti->i", deviations, deviations)
        return self._span * np.sqrt(squares * self._variance_factor())

    @property
    def _span(self) -> Floats:
        return self.kept.summary.high - self.kept.summary.low

    def _variance_factor(self) -> Floats | float:
        n_rows = self.kept.n_observations
        # This is computed even with gaps, since it refuses weights that allow no correction.
        whole = n_rows / (n_rows - 1) if self.weights is None else self.weights.bias_correction
        if self.coverage is None:
            return whole
        counts = self.kept.summary.n_values
        if self.weights is not None and self.weights.kind != "probability":
            counts = self.effective_counts()
        return counts / (counts - 1) / self.coverage


def _usable(weights: ObsWeights | None) -> ObsWeights | None:
    if weights is None:
        return None
    if weights.effective_count < _LEAST_COUNT:
        raise InputError(
            f"The weights amount to {weights.effective_count:.3g} observations, too few to measure "
            "dependence. Spread them over more rows; frequency weights must count repeats."
        )
    is_negligible = weights.shares < _LEAST_SHARE
    if not is_negligible.any():
        return weights
    return ObsWeights(np.where(is_negligible, 0, weights.values), weights.kind)


@kernel()
def _deviate(
    values: Floats, centre: Floats, scale: Floats, root_shares: Floats, cap: float, out: Floats
) -> None:
    for index in range(len(values)):
        row, target, root_share = values[index], out[index], root_shares[index]
        for asset in range(row.size):
            deviation = (row[asset] - centre[asset]) * scale[asset]
            target[asset] = deviation * root_share if deviation < cap else 0.0
