"""The files of a folder as one long table, which is far quicker to read than many short ones."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, islice

from asset_clusters.io.market_data.files import unpacked
from asset_clusters.io.market_data.layouts import Layout
from asset_clusters.io.market_data.sheets import Sheet

_MAX_FILES, _MAX_BYTES = 128, 2**19  # At most 64 MB are stacked at a time.
_HEADER = re.compile(rb".*((\n[^\d\n].*){1,3}(?=\n\d))?")


def batches(sheets: Iterable[Sheet]) -> Iterator[list[Sheet]]:
    """Runs of short sheets whose headers are the same, apart from the name of the file."""
    for _, alike in groupby(sheets, _shared_header):
        while batch := list(islice(alike, _MAX_FILES)):
            yield batch


def stack(sheets: list[Sheet], layout: Layout) -> Sheet | None:
    """Sheets of one asset each as one, given the first's layout. Their names become tickers."""
    header, mark = _header(sheets[0]), sheets[0].separator.encode()
    names = [unpacked(sheet.path).stem for sheet in sheets]
    bodies = [sheet.content[len(_header(sheet)) :].rstrip(b"\r\n") for sheet in sheets]
    widths = [line.count(mark) + 1 for line in header.split(b"\n")]
    is_plain = widths == list(map(len, layout.header)) and "".join(names).isprintable()
    if not (is_plain and all(bodies) and [*layout.assets.values()] in ([None], names[:1])):
        return None
    parts = [b"\n" + header, *bodies]
    if not layout.has_ids:
        starts = (b"\n" + name.encode() + mark for name in ("assetid", *names))
        parts = [part.replace(b"\n", start) for part, start in zip(parts, starts, strict=True)]
    return Sheet(sheets[0].path.with_name("*"), b"".join(parts), sheets[0].separator)


def _header(sheet: Sheet) -> bytes:
    return next(_HEADER.finditer(sheet.content))[0]


def _shared_header(sheet: Sheet) -> object:
    header, n_bytes = _header(sheet), len(sheet.content)
    # A file with no more than a header stands alone, so that its neighbours can still be stacked.
    if sheet.unit != "line" or not len(header + b"\r\n") < n_bytes <= _MAX_BYTES:
        return object()
    name, cells = unpacked(sheet.path).stem, re.split(r"[,;\t|\r\n]", header.decode())
    return [None if cell == name else cell for cell in cells]
