"""Removing the noise, and the market, from a correlation matrix by its eigenvalues."""

from typing import ClassVar, Literal, TypeAlias, final, get_args

import attrs
import numpy as np

from asset_clusters.core.arrays import Floats
from asset_clusters.core.errors import InputError
from asset_clusters.core.options import choice, number, whole
from asset_clusters.dependence.cleaning.posdef import Posdef
from asset_clusters.dependence.cleaning.step import AbstractMatrixProcessingAlgorithm
from asset_clusters.dependence.estimate import Estimate
from asset_clusters.runtime.gram import gram, rescale_to_correlation
from asset_clusters.runtime.spectrum import eigenvalues, leading_eigenpairs

DenoiseAlgorithm: TypeAlias = Literal["shrunk", "fixed", "spectral"]

_GRID_POINTS = 1000
_SMOOTHING_POINTS = 10
_NO_VARIANCE = 1e-10


@final
@attrs.frozen(kw_only=True)
class Denoise(AbstractMatrixProcessingAlgorithm):
    """Flatten the eigenvalues that noise alone would give (Lopez de Prado, 2020, chapter 2).

    They are those up to s (1 + sqrt(N / T))^2, with s fitted to the Marchenko-Pastur law.
    `alg="shrunk"` keeps a share `alpha` of their part of the matrix and resets the diagonal;
    "fixed" replaces them by their mean, and "spectral" by 0, and both then rescale.
    """

    gives_psd: ClassVar[bool] = True

    alg: DenoiseAlgorithm = attrs.field(
        default="shrunk", validator=choice(*get_args(DenoiseAlgorithm))
    )
    alpha: float = attrs.field(default=0.0, validator=number(0, 1))

    def __attrs_post_init__(self) -> None:
        if self.alpha and self.alg != "shrunk":
            raise InputError(f"alpha is for alg='shrunk' only: leave it out with {self.alg!r}.")

    def process(self, estimate: Estimate) -> Floats:
        if estimate.n_observations is None:
            raise InputError(
                "Denoise needs the number of rows behind the matrix. Give n_observations to "
                "from_correlation or from_covariance."
            )
        matrix = estimate.correlation
        spectrum = eigenvalues(matrix)
        noise = spectrum[spectrum <= _noise_edge(spectrum, len(matrix) / estimate.n_observations)]
        values, vectors = leading_eigenpairs(matrix, spectrum.size - noise.size)
        level = max(noise.mean(), 0) if self.alg == "fixed" and noise.size else 0
        cleaned = _from_modes(values - level, vectors)
        if self.alg == "shrunk":
            if self.alpha:
                cleaned += self.alpha * (matrix - cleaned)
            np.fill_diagonal(cleaned, 1)
        else:
            variances = cleaned.diagonal() + level
            # An asset that is all noise is left correlated with nothing.
            np.fill_diagonal(cleaned, np.where(variances > _NO_VARIANCE, variances, 1))
        return _finished(cleaned, estimate)


@final
@attrs.frozen(kw_only=True)
class Detone(AbstractMatrixProcessingAlgorithm):
    """Subtract the `n` largest eigenmodes, of which the first is the market, and rescale."""

    gives_psd: ClassVar[bool] = True

    n: int = attrs.field(default=1, validator=whole(1))

    def process(self, estimate: Estimate) -> Floats:
        matrix = estimate.correlation
        if self.n >= len(matrix):
            raise InputError(
                f"Detone(n={self.n}) would leave nothing of a {len(matrix)} x {len(matrix)} "
                "matrix. Remove fewer modes than there are assets."
            )
        rest = _from_modes(*leading_eigenpairs(matrix, self.n))
        np.subtract(matrix, rest, out=rest)
        if rest.diagonal().min() <= _NO_VARIANCE:
            raise InputError(
                f"Detone(n={self.n}) leaves asset {estimate.assets[rest.diagonal().argmin()]!r} "
                "no variance. Remove fewer modes, or keep more noise in the steps before."
            )
        return _finished(rest, estimate)


def _from_modes(values: Floats, vectors: Floats) -> Floats:
    if not values.size:
        return np.zeros((len(vectors), len(vectors)))
    return gram((vectors * np.sqrt(np.maximum(values, 0))).T)


def _finished(matrix: Floats, source: Estimate) -> Floats:
    """Rescale; the result can be indefinite, and is then repaired, only if the source was."""
    rescale_to_correlation(matrix)
    return Posdef().apply(attrs.evolve(source, correlation=matrix)).correlation


def _noise_edge(spectrum: Floats, ratio: float) -> float:
    """The top of the Marchenko-Pastur law that best fits the eigenvalues; `ratio` is N / T."""
    from scipy.optimize import minimize_scalar

    low, high = (1 - np.sqrt(ratio)) ** 2, (1 + np.sqrt(ratio)) ** 2
    if spectrum[-1] - spectrum[0] < _NO_VARIANCE:
        return float(high)
    grid, density = _smoothed_density(spectrum)
    points = np.linspace(low, high, _GRID_POINTS)
    inner = points[1:-1]  # The law is 0 at both ends, where N = T would make it 0 / 0.
    law = np.pad(np.sqrt((high - inner) * (inner - low)) / (2 * np.pi * ratio * inner), 1)

    def misfit(variance: float) -> float:
        observed = np.interp(variance * points, grid, density, left=0, right=0)
        return float(np.square(law / variance - observed).sum())

    return float(high * minimize_scalar(misfit, bounds=(0, 1), method="bounded").x)


def _smoothed_density(spectrum: Floats) -> tuple[Floats, Floats]:
    grid = np.linspace(spectrum[0], spectrum[-1], _GRID_POINTS)
    width = grid[1] - grid[0]
    heights = np.bincount(np.rint((spectrum - grid[0]) / width).astype(np.int64))
    offsets = np.arange(1 - _SMOOTHING_POINTS, _SMOOTHING_POINTS) / _SMOOTHING_POINTS
    smoothed = np.convolve(heights, np.exp(-(offsets**2) / 2), mode="same")
    return grid, smoothed / (smoothed.sum() * width)
