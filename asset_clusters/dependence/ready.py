"""The way in for a correlation, covariance or distance matrix that is already computed."""

import math
from collections.abc import Hashable, Sequence

import attrs
import numpy as np

from asset_clusters.core.arrays import Floats, read_only
from asset_clusters.core.errors import InputError
from asset_clusters.core.options import check_number
from asset_clusters.data.screening import MIN_OBSERVATIONS
from asset_clusters.data.tables import Table, as_panel
from asset_clusters.dependence.estimate import Estimate
from asset_clusters.runtime.gram import rescale_to_correlation
from asset_clusters.runtime.jit import kernel
from asset_clusters.runtime.memory import require_matrices

# Relative errors up to this are round-off, as from single precision or a file with seven digits.
_SLACK = 1e-6


@attrs.frozen(kw_only=True, eq=False, repr=False)
class ReadyMatrix(Estimate):
    """A checked matrix that was computed elsewhere, to be clustered in place of returns.

    `from_correlation`, `from_covariance` and `from_distance` make one. It takes the place of an
    estimator's measure, so it has the attributes of an `Estimate`, and its `returns` are None.
    """

    def __repr__(self) -> str:
        name, size = type(self).__name__, len(self.assets)
        return f"{name}(<{size} assets>, n_observations={self.n_observations})"


@attrs.frozen(kw_only=True, eq=False, repr=False)
class ReadyDistance(ReadyMatrix):
    """A ready matrix of distances, which also takes the place of an estimator's distance.

    Attributes:
        distance: The (N, N) distances, read-only.
        correlation: The (N, N) similarity that they imply, as `from_distance` describes.
    """

    distance: Floats


def from_correlation(matrix: Table, *, n_observations: float | None = None) -> ReadyMatrix:
    """Wrap a correlation matrix for `clusterise` or `find_clusters`.

    Args:
        matrix: (N, N). If its diagonal is not 1, it is taken for a covariance and rescaled.
        n_observations: The number of rows behind it, which the recommended rule and denoising need.

    Returns:
        What those functions take in place of returns.

    Raises:
        InputError: If the matrix is not square, symmetric, finite and within its bounds.

    Example:
        >>> import numpy as np
        >>> import asset_clusters as ac
        >>> returns = ac.simulate_market((10, 8, 7), 500, group=1.5).returns
        >>> ready = ac.from_correlation(np.corrcoef(returns.T), n_observations=500)
        >>> ac.find_clusters(ready).k
        3
    """
    values, assets = square_matrix(matrix, "correlation or covariance")
    variances = values.diagonal()
    if variances.min() <= 0:
        column = int(variances.argmin())
        raise InputError(
            f"Asset {assets[column]!r} has {variances[column]:g} on the diagonal, where a "
            "correlation or covariance is positive. Drop a constant asset; pass distances to "
            "from_distance."
        )
    roots = np.sqrt(variances)
    i, j = _symmetrise(values, roots, _SLACK, 1 + _SLACK)
    if i >= 0:
        _require_symmetric(values, assets, i, j, _SLACK * roots[i] * roots[j])
        raise InputError(
            f"Assets {assets[i]!r} and {assets[j]!r} have a correlation of "
            f"{values[i, j] / (roots[i] * roots[j]):.6g}, outside [-1, 1]. Correct the matrix."
        )
    return ReadyMatrix(
        volatility=rescale_to_correlation(values),
        correlation=read_only(values),
        assets=assets,
        n_observations=_checked_count(n_observations),
    )


def from_covariance(matrix: Table, *, n_observations: float | None = None) -> ReadyMatrix:
    """Wrap a covariance matrix for `clusterise` or `find_clusters`.

    Args:
        matrix: (N, N), with positive variances on its diagonal.
        n_observations: The number of rows behind it, which the recommended rule and denoising need.

    Returns:
        Its correlation and volatilities, which those functions take in place of returns.

    Raises:
        InputError: If the matrix is not square, symmetric and finite, or implies a correlation
            outside [-1, 1].
    """
    return from_correlation(matrix, n_observations=n_observations)


def from_distance(matrix: Table, *, n_observations: float | None = None) -> ReadyDistance:
    """Wrap a distance matrix for `clusterise` or `find_clusters`, to be clustered as it is.

    Args:
        matrix: (N, N), or the N (N - 1) / 2 distances in SciPy's condensed form.
        n_observations: The number of rows behind it, which the recommended rule needs. Give it
            only for simple distances, sqrt((1 - rho) / 2), since that rule reads rho from them.

    Returns:
        The distances, and the similarity 1 - 2 D^2, which inverts the simple distance. If any
        distance exceeds 1, all are first divided by the largest, and it is then no correlation.

    Raises:
        InputError: If the matrix is not square, symmetric and finite, has a negative entry, or
            its diagonal is not zero, or if `n_observations` comes with distances that are too
            large to be simple ones.
    """
    distance, assets = distance_matrix(matrix)
    if n_observations is not None and distance.max() > 1 + _SLACK:
        raise InputError(
            f"n_observations serves the rules that read a correlation from sqrt((1 - rho) / 2), "
            f"but these distances reach {distance.max():.3g}. Halve sqrt(2 (1 - rho)), pass the "
            "correlation to from_correlation, or leave n_observations out and state k."
        )
    similarity = similarity_from_distance(distance)
    # The sum of a correlation matrix is a variance, which gaps can take only a little below zero.
    if n_observations is not None and similarity.sum() < -len(similarity) / 2:
        raise InputError(
            "n_observations serves the rules that read a correlation from sqrt((1 - rho) / 2), but "
            "no correlation gives distances as large as these. Pass the correlation itself, or "
            "leave n_observations (--observations) out and state k."
        )
    return ReadyDistance(
        correlation=read_only(similarity),
        distance=read_only(distance),
        assets=assets,
        n_observations=_checked_count(n_observations),
    )


def similarity_from_distance(distance: Floats) -> Floats:
    """1 - 2 D^2, after scaling D down to [0, 1] if it exceeds that."""
    similarity = np.square(distance)
    similarity /= -max(1.0, similarity.max()) / 2
    similarity += 1
    return similarity


def distance_matrix(matrix: Table) -> tuple[Floats, tuple[Hashable, ...]]:
    """A checked, exactly symmetric copy of a distance matrix, and its asset names."""
    values, assets = square_matrix(_expanded(matrix), "distance")
    scale = float(values.max())
    if np.abs(values.diagonal()).max() > _SLACK * abs(scale):
        column = int(np.abs(values.diagonal()).argmax())
        raise InputError(
            f"Asset {assets[column]!r} is at distance {values[column, column]:g} from itself, not "
            "0. Pass a correlation or covariance matrix to from_correlation or from_covariance."
        )
    if values.min() < -_SLACK * scale:
        i, j = divmod(int(values.argmin()), len(values))
        raise InputError(
            f"Assets {assets[i]!r} and {assets[j]!r} are at the negative distance "
            f"{values[i, j]:g}. Correct the matrix."
        )
    i, j = _symmetrise(values, np.full(len(values), np.sqrt(scale)), _SLACK, np.inf)
    if i >= 0:
        _require_symmetric(values, assets, i, j, 0)
    np.fill_diagonal(np.maximum(values, 0, out=values), 0)
    return values, assets


def _expanded(matrix: Table) -> Table:
    """The square form of condensed distances; any other table as it is."""
    if not isinstance(matrix, np.ndarray | list | tuple) or not (
        len(matrix) and np.isscalar(matrix[0])
    ):
        return matrix
    from scipy.spatial.distance import squareform

    if math.comb(math.isqrt(2 * len(matrix)) + 1, 2) != len(matrix):
        raise InputError(
            f"Got a vector of {len(matrix)} distances, but N assets have N (N - 1) / 2 pairs. Pass "
            "what scipy.spatial.distance.pdist gives, or the square matrix."
        )
    require_matrices(math.isqrt(2 * len(matrix)) + 1)
    return squareform(as_panel(np.reshape(matrix, (-1, 1))).values[:, 0])


def square_matrix(matrix: Table, kind: str) -> tuple[Floats, tuple[Hashable, ...]]:
    """A finite, square copy of a table, and its asset names."""
    panel = as_panel(matrix, has_named_rows=True)
    values, assets = panel.values, panel.assets
    if panel.n_observations != panel.n_assets or panel.n_assets == 0:
        raise InputError(
            f"A {kind} matrix must be square and not empty; got shape {values.shape}. Pass "
            "returns straight to find_clusters or clusterise."
        )
    require_matrices(panel.n_assets)
    if panel.dates is not None and set(rows := list(panel.dates)) == set(assets):
        position = {name: row for row, name in enumerate(rows)}
        values = values[[position[name] for name in assets]]  # Rows may be listed in another order.
    if not np.isfinite(values).all():
        is_faulty = ~np.isfinite(values)
        counts = is_faulty.sum(axis=0) + is_faulty.sum(axis=1)
        if counts.max() >= max(len(values) - 1, 3):
            raise InputError(
                f"Asset {assets[counts.argmax()]!r} has no {kind} with most others, as happens "
                "when it is constant or has no observations. Drop its row and column."
            )
        i, j = np.argwhere(is_faulty)[0].tolist()
        raise InputError(
            f"The {kind} of {assets[i]!r} and {assets[j]!r} is {values[i, j]}. Drop one of them, "
            "or pass the returns, whose gaps are handled pair by pair."
        )
    return values.copy(), assets


def _checked_count(n_observations: float | None) -> float | None:
    if n_observations is not None:
        check_number("n_observations", n_observations, MIN_OBSERVATIONS)
    return n_observations


def _require_symmetric(
    values: Floats, assets: Sequence[Hashable], i: int, j: int, slack: float
) -> None:
    if abs(values[i, j] - values[j, i]) > slack:
        raise InputError(
            f"The matrix is not symmetric: the pair {assets[j]!r}, {assets[i]!r} has "
            f"{values[j, i]:.9g} one way and {values[i, j]:.9g} the other. Check that rows and "
            "columns are in the same order, or average the matrix with its transpose."
        )


@kernel()
def _symmetrise(matrix: Floats, scale: Floats, slack: float, bound: float) -> tuple[int, int]:
    """Replace each entry and its mirror image by their mean, in tiles that fit the cache.

    It stops at the first pair that is too unequal or too large and returns it, or else (-1, -1).
    """
    size = len(matrix)
    for first in range(0, size, 32):
        for i in range(first + 1, size):
            for j in range(first, first + 32 if first + 32 < i else i):
                unit, mean = scale[i] * scale[j], (matrix[i, j] + matrix[j, i]) / 2
                if abs(matrix[i, j] - matrix[j, i]) > slack * unit or abs(mean) > bound * unit:
                    return i, j
                matrix[i, j] = matrix[j, i] = mean
    return -1, -1
