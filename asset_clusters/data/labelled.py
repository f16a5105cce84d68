"""Results by name: one description of a table gives dataframes, text and a notebook's HTML."""

import html
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from asset_clusters.core.errors import InputError
from asset_clusters.core.extras import require
from asset_clusters.core.options import check_choice
from asset_clusters.core.text import aligned, counted, encodable, printable, some_names
from asset_clusters.data.tables import build_frame

if TYPE_CHECKING:
    import pandas
    import polars

# A result can have a million rows, and a notebook stores all that it shows.
MOST_SHOWN = 60


class Columns(NamedTuple):
    """A table of named columns.

    Attributes:
        columns: The cells of each column; a cell may be a list of names. The first column names
            the rows, and so is the index in pandas.
        n_numeric: How many of the first columns are set flush right in text.
    """

    columns: Mapping[str, Collection[object]]
    n_numeric: int = 0

    def to_frame(self, backend: str) -> object:
        """A pandas or polars dataframe."""
        if backend != "pandas":
            return build_frame(self.columns, backend)
        (name, rows), *others = self.columns.items()
        return require("pandas").DataFrame(dict(others), index=_index(rows, name))

    def cells(self, most: int | None = None) -> list[list[str]]:
        """The header and up to `most` rows, as text."""
        rows = islice(zip(*self.columns.values(), strict=True), most)
        return [[*self.columns], *([_cell(value) for value in row] for row in rows)]


class Matrix(NamedTuple):
    """A matrix with names on both sides. `row_title` says what the rows are, such as "asset"."""

    values: NDArray[np.generic]
    row_title: str
    rows: Sequence[Hashable]
    columns: Sequence[Hashable]

    def to_frame(self, backend: str) -> object:
        """A pandas dataframe, or a polars one whose first column names the rows."""
        if backend == "pandas":
            index, columns = _index(self.rows, self.row_title), _index(self.columns, None)
            return require("pandas").DataFrame(self.values, index, columns, copy=True)
        names, title = text_names(self.columns), self.row_title
        while title in names:
            title += "_"
        return build_frame(
            {title: [*self.rows], **dict(zip(names, self.values.T, strict=True))}, backend
        )


Tables: TypeAlias = Mapping[str, Callable[[], Columns | Matrix]]


class Labelled(ABC):
    """A result whose tables come out by name, and which shows itself as a table."""

    __slots__ = ()

    @abstractmethod
    def _tables(self) -> Tables:
        """A function that builds each table, by name. The first is the default."""

    @abstractmethod
    def _headlines(self) -> list[str]:
        """The lines that stand above the table that is shown."""

    def _shown(self) -> Columns:
        """The table to print and to show in a notebook; unless overridden, the default one."""
        table = next(iter(self._tables().values()))()
        assert isinstance(table, Columns)
        return table

    @overload
    def to_frame(
        self, rows: str | None = ..., backend: Literal["pandas"] = ...
    ) -> pandas.DataFrame: ...
    @overload
    def to_frame(
        self, rows: str | None = ..., *, backend: Literal["polars"]
    ) -> polars.DataFrame: ...
    def to_frame(self, rows: str | None = None, backend: str = "pandas") -> object:
        """One of the result's tables as a dataframe.

        Args:
            rows: The table's name, from those that the class lists; by default the first.
            backend: "pandas" or "polars".

        Returns:
            The table. The names of its rows are the index in pandas, and a column in polars.

        Raises:
            InputError: If there is no such table or backend, or the backend is not installed.
        """
        tables = self._tables()
        rows = next(iter(tables)) if rows is None else rows
        check_choice("rows", rows, tables)
        check_choice("backend", backend, ("pandas", "polars"))
        return tables[rows]().to_frame(backend)

    def __str__(self) -> str:
        lines = encodable("\n".join(self._headlines()))
        table = self._shown()
        return f"{lines}\n\n{aligned(table.cells(), table.n_numeric)}"

    def _repr_html_(self) -> str:
        table = self._shown()
        n_rows = len(next(iter(table.columns.values())))
        return html_table(self._headlines(), table.cells(MOST_SHOWN), n_rows)


def html_table(headlines: Sequence[str], cells: Sequence[Sequence[str]], n_rows: int) -> str:
    """Some lines above a header and the first of `n_rows` rows. All of it stays text."""
    header, *body = cells
    if n_rows > len(body):
        headlines = [*headlines, f"The first {len(body)} of {counted(n_rows, 'row')}"]
    rows = [
        "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row) + "</tr>"
        for tag, row in [("th", header), *(("td", row) for row in body)]
    ]
    lines = "<br>".join(map(html.escape, headlines))
    # The classes stop notebooks from reading dollar signs in names as mathematics.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p>{lines}</p>'
        f"<table>{''.join(rows)}</table></div>"
    )


def text_names(names: Sequence[Hashable]) -> list[str]:
    """Column names for polars or Arrow, which take only text."""
    texts = [str(name) for name in names]
    if len(set(texts)) < len(texts):
        raise InputError(
            "Two names are the same as text, such as 1 and '1', so they cannot both name a "
            "column. Rename one, or use pandas."
        )
    return texts


def _index(names: Collection[object], title: str | None) -> object:
    return require("pandas").Index(names, name=title, tupleize_cols=False)


def _cell(value: object) -> str:
    if isinstance(value, list):
        return some_names(value)
    if isinstance(value, float):
        return "-" if math.isnan(value) else f"{value:.4g}"
    return "-" if value is None else printable(value)
