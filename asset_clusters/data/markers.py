"""The numbers that data vendors write in place of a missing value."""

import numpy as np
from numpy.typing import NDArray

from asset_clusters.core.arrays import Bools, Floats
from asset_clusters.core.errors import InputError
from asset_clusters.data.panel import Panel

# -0.9999 is -99.99 after a division by 100.
_PLAIN_MARKERS = np.array([-99, -99.9, -99.99, -999, -999.9, -999.99, -9999, -99999, -0.9999], "f4")
# -999 after a division by 100, and CRSP's codes. In percent or basis points, these are ordinary.
_DOUBTFUL_MARKERS = np.array([-9.99, -66, -77, -88], "f4")
_MARKERS = np.concatenate([_PLAIN_MARKERS, _DOUBTFUL_MARKERS])
_BELOW = -0.99  # Every marker is below this.


def gap_markers(values: Floats) -> Bools:
    """Which cells of a (T, N) array hold a marker for missing data.

    A true value of a marker's size, as in basis points or profits, has other losses near it,
    while a marker stands alone. A doubtful marker must stand alone in the whole table.
    """
    is_marker: Bools = values < _BELOW
    if not is_marker.any():
        return is_marker
    is_marker[is_marker] = _is_among(values[is_marker], _MARKERS)
    is_ordinary = ~is_marker
    for marker in np.unique(values[is_marker]).tolist():
        cells = values == marker
        if _is_among(np.array(marker), _DOUBTFUL_MARKERS):
            is_true = np.any((values < 0.25 * marker) & is_ordinary)
        else:
            n_near = ((values < 0.6 * marker) & is_ordinary).sum(axis=0)
            # A value that comes up again and again is a marker even so.
            is_true = (n_near > 0) & (cells.sum(axis=0) <= np.maximum(n_near, 2))
        is_marker &= ~(cells & is_true)
    return is_marker


def refuse_markers(panel: Panel) -> None:
    """Raise if an asset's lowest value is a marker for missing data."""
    low = panel.summary.low
    if low.min() >= _BELOW or not _is_among(low, _MARKERS).any():
        return
    for row, column in np.argwhere(gap_markers(panel.values))[:1].tolist():
        raise InputError(
            f"Asset {panel.assets[column]!r} holds {panel.values[row, column]:g} in "
            f"{panel.describe_row(row)}, a marker for missing data, not a return. "
            "Replace it with NaN, or read the file with asset_clusters.io.read_returns."
        )


def _is_among(values: Floats, markers: NDArray[np.float32]) -> Bools:
    """Compare in single precision, in which the numbers may once have been held."""
    with np.errstate(over="ignore"):
        return np.asarray(np.equal.outer(markers, values.astype(np.float32)).any(axis=0))
