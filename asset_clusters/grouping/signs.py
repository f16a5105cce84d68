"""Turn hedges round, for the distances that put an asset next to its opposite."""

import numpy as np

from asset_clusters.core.arrays import Floats, read_only
from asset_clusters.runtime.jit import kernel


def aligning_signs(correlation: Floats) -> Floats:
    """(N,) signs that make the strong correlations positive, whatever signs the assets came with.

    The asset that is most firmly tied to those already placed is placed next. Correlations count
    by their cube, so that one close tie outweighs many chance ones.
    """
    signs = np.zeros(len(correlation))
    first = int(np.einsum("ij,ij->i", correlation, correlation).argmax())
    _place(read_only(correlation), first, signs)
    return signs


@kernel()
def _place(correlation: Floats, asset: int, signs: Floats) -> None:
    ties = np.zeros(signs.size)
    for _ in range(signs.size):
        sign = signs[asset] = -1.0 if ties[asset] < 0 else 1.0
        row, firmest = correlation[asset], -1.0
        for other in range(signs.size):
            ties[other] += sign * row[other] ** 3
            if signs[other] == 0 and abs(ties[other]) > firmest:
                asset, firmest = other, abs(ties[other])
