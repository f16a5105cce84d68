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

_NO_VARIANCE = 1e-10
# Four rounds find weak groups under a large market as well as any more do, where two miss a third
# of them. Real assets differ in their own risk, so further rounds lower the edge without end: left
# to run, they kept 118 modes of 167 monthly strategies, against 43 after four.
_EDGE_ROUNDS = 4


@final
@attrs.frozen(kw_only=True)
class Denoise(AbstractMatrixProcessingAlgorithm):
    """Flatten the eigenvalues that noise alone would give (Lopez de Prado, 2020, chapter 2).

    They are those up to the Marchenko-Pastur edge s (1 + sqrt(N / T))^2, where s is their own
    mean, and N and T are each reduced by the number of eigenvalues that are kept. The edge is
    found in four rounds, starting from s = 1.

    Args:
        alg: "shrunk" keeps a share `alpha` of their part of the matrix and resets the diagonal.
            "fixed" replaces them by their mean, and "spectral" by 0, and both then rescale.
        alpha: From 0 to 1, for "shrunk" only.

    Raises:
        InputError: If a ready matrix comes without `n_observations`.

    Example:
        Independent assets have no eigenvalue above the edge.

        >>> import numpy as np
        >>> import asset_clusters as ac
        >>> returns = np.random.default_rng(0).normal(0, 0.01, (500, 3))
        >>> ce = ac.ProcessedCovariance(mp=ac.MatrixProcessing(dn=Denoise()))
        >>> np.allclose(ce.cor(returns), np.eye(3))
        True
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
        n_signal = _count_signal(spectrum, estimate.n_observations)
        values, vectors = leading_eigenpairs(matrix, n_signal)
        noise = spectrum[: spectrum.size - n_signal]
        level = max(noise.mean(), 0) if self.alg == "fixed" else 0
        cleaned = _from_modes(values - level, vectors)
        if self.alg == "shrunk":
            if self.alpha:
                cleaned += self.alpha * (matrix - cleaned)
            np.fill_diagonal(cleaned, 1)
        else:
            variances = cleaned.diagonal() + level
            # An asset that is all noise is left correlated with nothing.
            np.fill_diagonal(cleaned, np.where(variances > _NO_VARIANCE, variances, 1))
        return _rescaled_and_repaired(cleaned, estimate)


@final
@attrs.frozen(kw_only=True)
class Detone(AbstractMatrixProcessingAlgorithm):
    """Subtract the `n` largest eigenmodes, of which the first is the market, and rescale.

    Args:
        n: How many modes to remove.

    Raises:
        InputError: If that would leave an asset no variance.

    Example:
        >>> import asset_clusters as ac
        >>> returns = ac.simulate_market().returns
        >>> ce = ac.ProcessedCovariance(mp=ac.MatrixProcessing(dt=Detone()))
        >>> bool(abs(ce.cor(returns).mean()) < 0.05 < ac.Covariance().cor(returns).mean())
        True
    """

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
        return _rescaled_and_repaired(rest, estimate)


def require_risk_kept(denoise: Denoise | None, detone: Detone | None) -> None:
    """Refuse a covariance from the steps after which it no longer gives a portfolio's variance."""
    if detone is not None:
        raise InputError(
            "Detone removes the market, which is most of a portfolio's risk, so it gives no "
            "covariance. Call cor() for the detoned correlation, or leave Detone out."
        )
    if denoise is not None and denoise.alg == "spectral":
        raise InputError(
            "Denoise(alg='spectral') removes each asset's own risk, so it gives no covariance. "
            "Call cor() for the correlation, or use alg='fixed'."
        )


def _from_modes(values: Floats, vectors: Floats) -> Floats:
    if not values.size:
        return np.zeros((len(vectors), len(vectors)))
    return gram((vectors * np.sqrt(np.maximum(values, 0))).T)


def _rescaled_and_repaired(matrix: Floats, source: Estimate) -> Floats:
    """The matrix as a correlation. It needs a repair only if the source was indefinite."""
    rescale_to_correlation(matrix)
    return Posdef().apply(attrs.evolve(source, correlation=matrix)).correlation


def _count_signal(spectrum: Floats, n_observations: float) -> int:
    """How many of the rising eigenvalues lie above the Marchenko-Pastur edge of the rest.

    Each round sets aside those above the edge, and takes the variance of the noise from what is
    left, so the size of the market's eigenvalue has no effect on the others.
    """
    n_signal = 0
    for _ in range(_EDGE_ROUNDS):
        # Each mode that is set aside uses up one asset and one row.
        noise, n_rows = spectrum[: spectrum.size - n_signal], max(n_observations - n_signal, 1)
        edge = noise.mean() * (1 + np.sqrt(noise.size / n_rows)) ** 2
        n_signal += int(np.count_nonzero(noise > max(edge, _NO_VARIANCE)))
    return n_signal
