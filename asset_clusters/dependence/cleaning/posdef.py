"""The nearest correlation matrix."""

from typing import ClassVar, final

import attrs
import numpy as np

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.errors import warn
from asset_clusters.core.options import number
from asset_clusters.dependence.cleaning.step import AbstractMatrixProcessingAlgorithm
from asset_clusters.dependence.estimate import Estimate
from asset_clusters.runtime.gram import gram, rescale_to_correlation
from asset_clusters.runtime.progress import with_progress
from asset_clusters.runtime.spectrum import eigenpairs, factorise

_ROUND_OFF = 1e-9  # An eigenvalue no further below zero than this is zero.
_EXACT_UP_TO = 100
_MAX_STEPS = 100
_MAX_INNER_STEPS = 50


@final
@attrs.frozen(kw_only=True)
class Posdef(AbstractMatrixProcessingAlgorithm):
    """Replace an indefinite matrix by the nearest correlation matrix, in the Frobenius norm.

    A matrix that is positive semi-definite is left alone, singular or not, and duplicate assets
    stay duplicates. Newton's method (Qi and Sun, 2006) runs until the diagonal is within `tol` of
    1, and the result is then rescaled, so it is a valid correlation matrix at any `tol`.

    Args:
        tol: None means 1e-10 up to 100 assets, and 1e-2 beyond, since each step costs an
            eigendecomposition.

    Raises:
        InputError: If `tol` is not between 1e-12 and 0.5.
    """

    gives_psd: ClassVar[bool] = True

    tol: float | None = attrs.field(
        default=None, validator=attrs.validators.optional(number(1e-12, 0.5))
    )

    def apply(self, estimate: Estimate) -> Estimate:
        return estimate if estimate.is_psd else super().apply(estimate)

    def process(self, estimate: Estimate) -> Floats:
        matrix = estimate.correlation
        if _is_psd(matrix):
            return matrix
        tol = self.tol or (1e-10 if len(matrix) <= _EXACT_UP_TO else 1e-2)
        # Duplicates whose gaps differ have unequal rows, which the repair would pull apart.
        duplicates, trial = _duplicates(matrix), matrix.copy()
        _average_rows(trial, duplicates)
        _average_rows(trial.T, duplicates)
        loadings = _nearest_loadings(trial, tol)
        _average_rows(loadings, duplicates)
        nearest = gram(loadings.T)
        rescale_to_correlation(nearest)
        return nearest


def _is_psd(matrix: Floats) -> bool:
    shifted = matrix.copy()
    np.fill_diagonal(shifted, 1 + _ROUND_OFF)
    try:
        factorise(np.linalg.cholesky, shifted, 2)
    except np.linalg.LinAlgError:
        return False
    return True


def _duplicates(matrix: Floats) -> list[Ints]:
    """The groups of assets that have a correlation of 1 with each other, and with no one else."""
    is_same = matrix == 1
    repeated = np.flatnonzero(is_same.sum(axis=1) > 1)
    return [
        np.flatnonzero(is_same[first])
        for first in repeated
        if is_same[first].argmax() == first and (is_same[is_same[first]] == is_same[first]).all()
    ]


def _average_rows(matrix: Floats, groups: list[Ints]) -> None:
    for group in groups:
        matrix[group] = matrix[group].mean(axis=0)


def _nearest_loadings(matrix: Floats, tol: float) -> Floats:
    """A factor of the nearest matrix: the positive part of `matrix` under the right diagonal."""
    point = _Projection(matrix, np.ones(len(matrix)))
    for _ in with_progress(range(_MAX_STEPS), total=_MAX_STEPS, label="Nearest correlation"):
        if np.abs(point.excess).max() <= tol:
            break
        step, diagonal, cost = point.newton_step(), point.diagonal, point.cost
        slope = float(point.excess @ step)
        for length in 0.5 ** np.arange(20):
            del point  # Frees its eigenvectors before the next ones are made.
            point = _Projection(matrix, diagonal + length * step)
            if point.cost <= cost + 1e-4 * length * slope + 1e-13 * abs(cost):
                break
    else:
        warn(
            f"Posdef stopped {np.abs(point.excess).max():.1g} short of the nearest correlation "
            "matrix. The result is a valid one all the same; a larger tol accepts it."
        )
    loadings: Floats = point.positive * np.sqrt(point.positive_values)
    return loadings


class _Projection:
    """The positive part of a matrix with a trial diagonal: one point of the dual problem."""

    def __init__(self, matrix: Floats, diagonal: Floats) -> None:
        np.fill_diagonal(matrix, diagonal)
        values, vectors = eigenpairs(matrix)
        # Shifting the diagonal keeps the eigenvectors, so the trace is corrected at no cost.
        shift = ((np.cumsum(values[::-1]) - values.size) / np.arange(1, values.size + 1)).max()
        values, diagonal = values - shift, diagonal - shift
        # Eigenvalues that are zero must all fall on one side, or round-off would steer the step.
        split = int(np.searchsorted(values, 1e-13 * values[-1]))
        self.diagonal = diagonal
        self.negative_values, self.positive_values = values[:split].clip(max=0), values[split:]
        self.negative, self.positive = vectors[:, :split], vectors[:, split:]
        self.excess: Floats = np.square(self.positive) @ self.positive_values - 1
        self.cost = float(self.positive_values @ self.positive_values / 2 - diagonal.sum())

    def newton_step(self) -> Floats:
        """The change of diagonal that cancels `excess`, by preconditioned conjugate gradients."""
        positive, negative = self.positive, self.negative
        values = self.positive_values[:, None]
        mixing = values / (values - self.negative_values)
        within = np.square(gram(positive.T))

        def hessian_times(change: Floats) -> Floats:
            across = positive @ (mixing * (positive.T @ (change[:, None] * negative)))
            product: Floats = within @ change + 2 * np.einsum("ij,ij->i", across, negative)
            return product + 1e-10 * change

        across = np.einsum("ij,ij->i", np.square(positive) @ mixing, np.square(negative))
        scale = within.diagonal() + 2 * across + 1e-10
        # Solving 1 / diagonal = 1, which is nearer to linear, saves a step from a poor start.
        step, residual = np.zeros(scale.size), -self.excess * (1 + self.excess.clip(0, 1))
        target = min(0.1, np.abs(residual).max()) * np.linalg.norm(residual)
        direction = residual / scale
        residual_size = residual @ direction
        for _ in range(_MAX_INNER_STEPS):
            product = hessian_times(direction)
            length = residual_size / (direction @ product)
            step += length * direction
            residual = residual - length * product
            if np.linalg.norm(residual) <= target:
                break
            previous, residual_size = residual_size, residual @ (residual / scale)
            direction = residual / scale + residual_size / previous * direction
        return step if step @ self.excess < 0 else -self.excess
