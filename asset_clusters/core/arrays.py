"""Array types."""

from typing import TypeAlias

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
"""A NumPy array of float64, of any shape."""

Ints: TypeAlias = NDArray[np.int64]
"""A NumPy array of int64, of any shape."""

Singles: TypeAlias = NDArray[np.float32]
Indices: TypeAlias = NDArray[np.uint64]  # Unsigned, so kernels skip the test for negative ones.
Bools: TypeAlias = NDArray[np.bool_]

EPSILON = float(np.finfo(np.float64).eps)

SAME_ARRAY = attrs.cmp_using(eq=np.array_equal, require_same_type=False)
"""The `eq` of an attrs field that holds an array, or None."""


def read_only[Scalar: np.generic](array: NDArray[Scalar]) -> NDArray[Scalar]:
    """A C-ordered view that cannot be written to.

    Returns and N x N matrices travel in this form, so that no plugin can corrupt them and each
    kernel is compiled for one array type only.
    """
    if array.flags.c_contiguous and not array.flags.writeable:
        return array
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def read_only_floats(values: ArrayLike) -> Floats:
    """Converter for a field that holds a `read_only` array of float64."""
    return read_only(np.asarray(values, dtype=np.float64))
