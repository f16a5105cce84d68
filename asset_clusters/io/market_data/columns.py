"""Arrow's columns as NumPy arrays, through tensors and DLPack: `to_numpy` would import pandas."""

import re
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from asset_clusters.core.arrays import Bools, Floats, Ints
from asset_clusters.io.market_data.cells import NUMERIC, holds, plain, to_number
from asset_clusters.runtime.threads import thread_map


class Spelling(IntEnum):
    """How a cell among numbers is written."""

    BARE = 0
    PERCENT = 1
    OTHER_MARK = 2
    TEXT = 3


class Labels(NamedTuple):
    """A column of text: its distinct cells in order of appearance, and the one in each row."""

    texts: list[str]
    codes: Ints

    def keep(self, is_kept: Bools) -> "Labels":
        """Some of the rows, without the cells that only the others had."""
        is_used = np.bincount(self.codes[is_kept], minlength=len(self.texts)) > 0
        texts = [text for text, used in zip(self.texts, is_used, strict=True) if used]
        return Labels(texts, (is_used.cumsum() - 1)[self.codes[is_kept]])


def to_labels(column: pa.ChunkedArray) -> Labels:
    """A dictionary-encoded column, without the spaces, quotes and NUL padding around its cells."""
    encoded = column.combine_chunks()
    texts = [(text or "").strip().strip('"\0') for text in encoded.dictionary.to_pylist()]
    return Labels(texts, _positions(encoded.indices))


def to_matrix(table: pa.Table) -> Floats:
    """Columns of floats, with NaN for nulls."""
    batches = [batch for batch in table.to_batches() if len(batch)]
    blocks = thread_map(lambda batch: np.asarray(batch.to_tensor(null_to_nan=True)), batches)
    return np.concatenate([np.empty((0, table.num_columns)), *blocks])


def clean(column: pa.ChunkedArray, decimal: str) -> tuple[Floats, NDArray[np.int8]]:
    """The value and the `Spelling` of each cell in a column of floats or text."""
    if column.type != pa.string():
        return to_matrix(pa.Table.from_arrays([column], [""]))[:, 0], np.zeros(len(column), np.int8)
    from pyarrow import compute

    encoded = column.dictionary_encode("encode").combine_chunks()
    cells, group = encoded.dictionary, "," if decimal == "." else "."
    values, spellings = np.full(len(cells), np.nan), np.zeros(len(cells), np.int8)
    # Arrow converts the usual spellings, which leaves few distinct cells to read one by one.
    usual = rf"^ *\$?-?(\d+|[1-9]\d{{0,2}}([{group}]\d{{3}})+)([{decimal}]\d+)?%? *$"
    if found := compute.indices_nonzero(compute.match_substring_regex(cells, usual)):
        digits = compute.replace_substring(compute.ascii_trim(cells.take(found), " $%"), group, "")
        numbers = compute.replace_substring(digits, decimal, ".").cast(pa.float64())
        values[_positions(found)] = np.from_dlpack(numbers)
    if signed := compute.indices_nonzero(compute.match_substring(cells, "%")):
        values[_positions(signed)] /= 100
        spellings[_positions(signed)] = Spelling.PERCENT
    for n in np.flatnonzero(np.isnan(values)).tolist():
        # Arrow leaves the quotes on a cell that starts with a space.
        cell = re.sub('^"(.*)"$', r"\1", plain(cells[n].as_py() or ""))
        try:
            values[n] = to_number(cell, decimal)
            spellings[n] = Spelling.PERCENT if "%" in cell else Spelling.BARE
        except ValueError:
            spellings[n] = Spelling.OTHER_MARK if holds(cell) in NUMERIC else Spelling.TEXT
    codes = _positions(encoded.indices)
    return values[codes], spellings[codes]


def _positions(indices: pa.Array) -> Ints:
    return np.from_dlpack(indices).astype(np.int64)
