"""Fill in the rows between rare prices from the moves of other assets (Chow and Lin, 1971).

Assets that are priced once a week share the whole week's moves, and would pass for a group. A few
of them are not worth the rows that summing all assets into weeks would cost.
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from asset_clusters.core.arrays import Bools, Floats, Ints
from asset_clusters.grouping.evidence import SIGNIFICANT
from asset_clusters.preparation.scores import drawn_by_value, standard_scores
from asset_clusters.preparation.timing import LEAST_AUTOCORRELATION
from asset_clusters.preparation.zeros import still_shares
from asset_clusters.runtime.blas import one_blas_thread

SELDOM = 2 * LEAST_AUTOCORRELATION
"""The share of the rows on which an asset must stand still. Real stocks on coarse ticks often pass
the usual bar for a smear, and would be tested in vain."""

_SAMPLED_ASSETS = 256  # So many show the factors, and more would only take time.
_MOST_FACTORS = 24
_PRICES_PER_FACTOR = 8  # With fewer, an asset's loadings would be mostly noise.
_SHRINKAGE = 2.0  # A loading is dropped if its squared t is below this, as by Akaike's criterion.


class _Fit(NamedTuple):
    """An asset's `path` of returns on some `rows`, and the evidence that its moves come late."""

    rows: slice
    path: Floats
    is_late: bool
    is_on_time: bool


class Disaggregation(NamedTuple):
    """The (T, n) leading principal components of the assets that are priced on nearly all rows."""

    factors: Floats

    @classmethod
    @one_blas_thread()
    def find(cls, values: Floats) -> tuple[Self, int] | None:
        """The mend and how many assets it changes, if a minority is seldom priced, and late.

        A stale price makes up for the rows that it missed, and a flat strategy does not.
        """
        is_rare = _is_seldom_priced(values)
        if not 0 < is_rare.mean() < 0.5:
            return None
        scores = standard_scores(values[:, ~is_rare])
        sample = scores[:, drawn_by_value(scores, _SAMPLED_ASSETS)].astype(np.float64)
        vectors = np.linalg.eigh(sample.T @ sample)[1][:, ::-1]
        mend = cls(sample @ vectors[:, : min(_MOST_FACTORS, len(vectors) // 3 + 1)])
        are_late = [fit.is_late for _, fit in mend._fits(values)]
        # Those in doubt go with the others, since a group would be parted if only some were mended.
        return (mend, len(are_late)) if 3 * sum(are_late) > len(are_late) else None

    @one_blas_thread()
    def fill(self, values: Floats) -> Floats:
        """The returns, with the rare moves spread over the rows since the price before."""
        filled = values.copy()
        for asset, fit in self._fits(values):
            filled[:, asset] = np.nan
            filled[fit.rows, asset] = fit.path
        return filled

    def _fits(self, values: Floats) -> Iterator[tuple[int, _Fit]]:
        """The assets that are seldom priced, apart from those whose moves are clearly on time."""
        for asset in np.flatnonzero(_is_seldom_priced(values)).tolist():
            priced = np.flatnonzero(np.abs(values[:, asset]) > 0)
            if priced.size > _PRICES_PER_FACTOR:
                fit = self._fit(priced, values[priced[1:], asset])
                if not fit.is_on_time:
                    yield asset, fit

    def _fit(self, priced: Ints, moves: Floats) -> _Fit:
        """Regress an asset's moves on the factors' sums from each of its prices to the next."""
        factors = self.factors[:, : moves.size // _PRICES_PER_FACTOR]
        n_factors, lengths = factors.shape[1], np.diff(priced)
        sums = np.diff(factors.cumsum(axis=0)[priced], axis=0)
        loadings, residuals, unexplained = _regress(moves, sums, lengths**-0.5)
        on_own_rows = _regress(moves, factors[priced[1:]], np.ones(moves.size))[2]
        evidence = moves.size * np.log(on_own_rows / unexplained)
        rows = slice(priced[0] + 1, priced[-1] + 1)
        # Each of the two fits gains a chi-squared by chance, so this is their difference's error.
        bar = SIGNIFICANT * 2 * np.sqrt(n_factors)
        path = factors[rows] @ loadings + np.repeat(residuals, lengths)
        return _Fit(rows, path, is_late=evidence > bar, is_on_time=evidence < -bar)


def _is_seldom_priced(values: Floats) -> Bools:
    return still_shares(values) > SELDOM


def _regress(moves: Floats, factors: Floats, weights: Floats) -> tuple[Floats, Floats, float]:
    """The shrunk loadings, the weighted residuals, and the share that is left unexplained."""
    target = (moves - moves.mean()) * weights
    design = (factors - factors.mean(axis=0)) * weights[:, None]
    loadings = np.linalg.lstsq(design, target)[0]
    unexplained = np.square(target - design @ loadings).sum() + 1e-200
    # A loading that chance could give is dropped, or it would tie the asset to some group.
    noise = unexplained / (target.size - loadings.size)
    squares = loadings**2 * np.square(design).sum(axis=0)
    loadings *= np.maximum(1 - _SHRINKAGE * noise / (squares + 1e-200), 0)
    return loadings, target - design @ loadings, float(unexplained / (target @ target + 1e-200))
