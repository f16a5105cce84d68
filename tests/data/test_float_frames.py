import numpy as np
import pandas as pd
import pytest

from asset_clusters.data.float_frames import by_rows, read_float_frame


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (5, 1), (700, 600)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_by_rows_keeps_every_cell(shape, dtype):
    values = np.asfortranarray(np.random.default_rng(0).random(shape), dtype)
    copy = by_rows(values)
    assert copy.flags.c_contiguous
    np.testing.assert_array_equal(copy, values.astype(np.float64), strict=True)


def test_a_frame_of_floats_keeps_its_names_and_precision():
    frame = pd.DataFrame({"a": [1, 2], "b": [3, np.nan]}, dtype=np.float32)
    values, columns, rows, epsilon = read_float_frame(frame)
    np.testing.assert_array_equal(values, [[1, 3], [2, np.nan]])
    assert (columns, rows, epsilon) == (("a", "b"), None, 2.0**-23)
    assert [*read_float_frame(frame.set_axis(["x", "y"])).rows] == ["x", "y"]


@pytest.mark.parametrize("dtype", ["int64", "float32", "Float64", "object", "str", "category"])
@pytest.mark.parametrize("column", ["a", "b"])
def test_mixed_frames_are_left_to_the_general_reader(dtype, column):
    frame = pd.DataFrame({"a": [1.0, 2.0], "b": [3.0, 4.0]})
    assert read_float_frame(frame.astype({column: dtype})) is None
