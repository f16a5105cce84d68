"""The gap policy's last step: fill the pairs that share too few rows from what the rest imply."""

from collections.abc import Hashable, Sequence

import numpy as np

from asset_clusters.core.arrays import Bools, Floats
from asset_clusters.core.errors import InputError

_MAX_FACTORS = 40
_ROUNDS = 30


def fill_unknown_pairs(correlation: Floats, assets: Sequence[Hashable], floor: float = -1) -> int:
    """Replace the NaN pairs of a symmetric matrix in place, and count them.

    The fill is the covariance of a factor model (probabilistic PCA) fitted to the known pairs,
    by alternating one step of subspace iteration with one refill.
    """
    unknown = np.isnan(correlation)
    if not unknown.any():
        return 0
    _require_linked(unknown, assets)
    n_assets = len(correlation)
    upper = np.triu(unknown)
    known_mean = (np.nansum(correlation) - n_assets) / (unknown.size - unknown.sum() - n_assets)
    correlation[unknown] = known_mean
    # Starting from the most connected assets keeps the answer free of column order.
    strongest = np.argsort(-np.einsum("ij,ij->i", correlation, correlation), kind="stable")
    basis = correlation[:, strongest[:_MAX_FACTORS]]
    for _ in range(_ROUNDS):
        basis = np.linalg.qr(basis)[0]
        image = correlation @ basis
        variances, rotation = np.linalg.eigh(basis.T @ image)
        is_factor = variances > 1
        noise = max(0, n_assets - variances[is_factor].sum()) / max(1, n_assets - is_factor.sum())
        loadings = basis @ rotation[:, is_factor] * np.sqrt(variances[is_factor] - noise)
        implied = np.clip((loadings @ loadings.T)[upper], floor, 1)
        correlation[upper] = correlation.T[upper] = implied
        basis = image
    return int(upper.sum())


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
