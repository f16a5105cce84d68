"""Fill the pairs that share too few rows with the correlation that the other pairs imply."""

from collections.abc import Hashable, Sequence

import numpy as np

from asset_clusters.core.arrays import Bools, Floats, Ints
from asset_clusters.core.errors import InputError
from asset_clusters.runtime.jit import kernel
from asset_clusters.runtime.progress import with_progress

_MAX_ROUNDS = 30
_MIN_ROUNDS = 3
_MOMENTUM = 0.8
# The fill stops when it moves by this share of its size, which is far below its sampling error.
_TOLERANCE = 2e-3
_LEAST_NOISE = 0.01


def fill_unknown_pairs(
    correlation: Floats, assets: Sequence[Hashable], coverage: Floats, floor: float
) -> int:
    """Replace the NaN pairs of a symmetric matrix in place, from `floor` to 1, and count them.

    The fill is the covariance of a factor model fitted to the known pairs, by alternating one
    step of subspace iteration with one refill. `coverage` is each asset's share of the rows.
    """
    unknown = np.isnan(correlation)
    if not unknown.any():
        return 0
    _require_linked(unknown, assets)
    n_assets, cells = len(correlation), np.flatnonzero(unknown)
    first, second = np.divmod(cells, n_assets)
    first, second = first[first > second], second[first > second]
    correlation.put(cells, 0)
    known_mean = (correlation.sum() - n_assets) / (unknown.size - cells.size - n_assets)
    correlation.put(cells, known_mean)
    model = _FactorModel(correlation, coverage, cells.size / unknown.size)
    implied = np.full(first.size, known_mean)
    for done in with_progress(range(_MAX_ROUNDS), total=_MAX_ROUNDS, label="Filling pairs"):
        previous = implied
        implied = _products(model.refit(correlation), first, second).clip(floor, 1)
        change = implied - previous
        if done >= _MIN_ROUNDS and np.linalg.norm(change) <= _TOLERANCE * np.linalg.norm(implied):
            break
        _write(correlation, first, second, implied + _MOMENTUM * done / (done + 3) * change)
    _write(correlation, first, second, implied)
    return first.size


class _FactorModel:
    """Factors and one level of noise, fitted with each asset weighted by its coverage.

    Unweighted, the sampling error of a short history would pass for a factor of its own.
    """

    def __init__(self, correlation: Floats, coverage: Floats, unknown_share: float) -> None:
        size = len(correlation)
        # The noise edge is scaled by this margin, which was tuned on simulated markets. It is
        # lower for a small matrix, where true factors inflate the estimate of the noise. It is also
        # lower where many pairs are unknown, since a factor then looks weaker at first.
        self.margin = max(0.5, 1.25 - 4 / size) * (1 - unknown_share * min(0.5, size / 400))
        self.weights = coverage / coverage.mean()
        self.noise = max(_LEAST_NOISE, 1 - abs(float(correlation.mean())))
        # Random rows go to assets in order of strength, so the order of columns does not matter.
        strength = np.einsum("ij,ij->i", correlation, correlation)
        start = np.empty((size, min(size, 8 + int(2 * size**0.5))))
        start[np.argsort(strength)] = np.random.default_rng(0).standard_normal(start.shape)
        self.basis = correlation @ start

    def refit(self, correlation: Floats) -> Floats:
        """Take one step towards the leading factors, and return their (N, F) loadings."""
        roots = np.sqrt(self.weights)[:, None]
        basis = np.linalg.qr(self.basis)[0]
        image = correlation @ (roots * basis) - self.noise * roots * basis
        variances, rotation = np.linalg.eigh(basis.T @ (roots * image))
        count = self._count_factors(correlation, variances[::-1])
        loadings: Floats = image @ rotation[:, -count:] / np.sqrt(variances[-count:].clip(1e-9))
        self.basis = roots * image + self.noise * basis
        self.noise = float((1 - np.square(loadings).sum(axis=1)).clip(_LEAST_NOISE).mean())
        return loadings

    def _count_factors(self, correlation: Floats, variances: Floats) -> int:
        """How many factors lie above the Marchenko-Pastur edge of the rest; at least 1."""
        size, weights = len(correlation), self.weights
        squares = np.einsum("ij,ij,j->i", correlation, correlation, weights) @ weights
        squares += ((1 - self.noise) ** 2 - 1) * (weights @ weights)
        top = variances[: size // 2]
        rest = (squares - np.cumsum(top**2)).clip(0) / (size - 1 - np.arange(top.size))
        clear = np.flatnonzero(top > self.margin * (2 * np.sqrt(rest) + rest / self.noise) + 1e-9)
        return int(clear.max(initial=0)) + 1


@kernel("reassoc", "contract")
def _products(loadings: Floats, first: Ints, second: Ints) -> Floats:
    products = np.empty(first.size)
    for pair in range(first.size):
        product = 0.0
        for factor in range(loadings.shape[1]):
            product += loadings[first[pair], factor] * loadings[second[pair], factor]
        products[pair] = product
    return products


def _write(matrix: Floats, first: Ints, second: Ints, values: Floats) -> None:
    matrix[first, second] = matrix[second, first] = values


def _require_linked(unknown: Bools, assets: Sequence[Hashable]) -> None:
    reached = frontier = ~unknown[0]
    while frontier.any():
        frontier = ~unknown[frontier].all(axis=0) & ~reached
        reached = reached | frontier
    if not reached.all():
        raise InputError(
            f"Assets {assets[0]!r} and {assets[int(reached.argmin())]!r} share too few rows, and "
            "no chain of other assets overlaps both, so nothing implies their correlation. "
            "Cluster each period on its own, or add an asset whose history spans both."
        )
