"""Which formula made some distances, as far as their last binary digits tell.

In double precision, 1 - rho is a whole multiple of 2^-53 for any rho. An absolute distance is
therefore the root of such a multiple, and a simple one the root of a multiple of 2^-54. Below 0.5,
those roots lie far enough apart to be different numbers.
"""

from typing import Literal

import numpy as np

from asset_clusters.core.arrays import Bools, Floats

_ENOUGH = 40  # So many simple distances all look absolute once in 2^40 matrices.
_MOST_READ = 10_000  # More pairs add nothing.


def formula_from_digits(distance: Floats) -> Literal["simple", "absolute"] | None:
    """The formula, or None if too few pairs are close or the distances were rounded since."""
    close = np.unique(distance[(distance > 0) & (distance < 0.5)][:_MOST_READ])
    is_rounded = (close.round(12) == close) | (close.astype(np.float32) == close)
    if is_rounded.all():
        return None
    if _fill_grid(close, 2.0**-54):
        return "simple"
    return "absolute" if close.size >= _ENOUGH and _fill_grid(close, 2.0**-53) else None


def _fill_grid(values: Floats, step: float) -> bool:
    """Whether all values are roots of multiples of `step`, and many of them of odd multiples."""
    # Half should be odd. A few could come from saving a matrix or evening out its round-off.
    n_odd = np.count_nonzero(~_are_roots(values, 2 * step))
    return bool(_are_roots(values, step).all() and n_odd > max(1, values.size / 4))


def _are_roots(values: Floats, step: float) -> Bools:
    multiples = np.rint(values**2 / step) + np.arange(-1, 2)[:, None]
    are_roots: Bools = (np.sqrt(multiples.clip(0) * step) == values).any(axis=0)
    return are_roots
