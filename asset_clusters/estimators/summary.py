"""The evidence behind a clustering, as text, HTML and dataframes."""

import math
import textwrap
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, overload

import attrs
import numpy as np

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.options import check_choice
from asset_clusters.core.text import aligned, counted, printable
from asset_clusters.data.labelled import MOST_SHOWN, html_table
from asset_clusters.data.tables import build_frame
from asset_clusters.tree.partitions import cluster_sums

if TYPE_CHECKING:
    import pandas
    import polars

_Rows = Literal["clusters", "assets", "scores"]


class ClusterRow(NamedTuple):
    """One cluster. `central_asset` is the member most similar to the others, and leads `members`.

    `mean_correlation` is the mean of Pearson's correlation over its pairs, and NaN for a
    cluster of one.
    """

    cluster: int
    size: int
    mean_correlation: float
    mean_silhouette: float
    central_asset: Hashable
    members: list[Hashable]


class AssetRow(NamedTuple):
    """One asset, its cluster's label, and how well it fits there, from -1 to 1."""

    asset: Hashable
    cluster: int
    silhouette: float


@attrs.frozen(kw_only=True, repr=False)
class Summary:
    """A result as plain rows, which `Clusters.summary` gives.

    Attributes:
        clusters: A row for each of the k clusters.
        assets: A row for each of the N assets.
        scores: The rule's score for each count that it considered.
        runners_up: The counts that scored best after the chosen one.
        filled_pairs: How many pairs shared too few rows, and were filled from the other assets.
        levels: The counts at which the data has structure.
        notes: What was done to the data before it was clustered, in sentences.
    """

    clusters: list[ClusterRow]
    assets: list[AssetRow]
    scores: Mapping[int, float]
    runners_up: list[int]
    filled_pairs: int
    levels: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()

    @overload
    def to_frame(self, rows: _Rows = ..., backend: Literal["pandas"] = ...) -> pandas.DataFrame: ...
    @overload
    def to_frame(self, rows: _Rows = ..., *, backend: Literal["polars"]) -> polars.DataFrame: ...
    def to_frame(self, rows: _Rows = "clusters", backend: str = "pandas") -> object:
        """The evidence as a dataframe.

        Args:
            rows: "clusters", "assets" or "scores": what each row stands for.
            backend: "pandas" or "polars".

        Returns:
            The fields of `ClusterRow` or `AssetRow`, or the columns `k` and `score`.

        Raises:
            InputError: If `rows` or `backend` is unknown.
        """
        check_choice("rows", rows, ("clusters", "assets", "scores"))
        return build_frame(self.columns(rows), backend)

    def columns(self, rows: _Rows) -> dict[str, list[object]]:
        """The table `rows` ("clusters", "assets" or "scores"), as a list for each column."""
        if rows == "scores":
            return {"k": [*self.scores], "score": [*self.scores.values()]}
        table = self.clusters if rows == "clusters" else self.assets
        return {name: [getattr(row, name) for row in table] for name in table[0]._fields}

    def headlines(self) -> list[str]:
        """The count, the other levels or else the next best counts, and what was done."""
        k = len(self.clusters)
        lines = [f"{counted(k, 'cluster')} of {counted(len(self.assets), 'asset')}"]
        if len(self.levels) > 1:
            lines.append(f"Levels with structure: {', '.join(map(str, self.levels))} clusters")
        elif k in self.scores and self.runners_up:
            others = ", ".join(f"k={n} ({_rounded(self.scores[n])})" for n in self.runners_up)
            title = "runners-up" if self.scores[k] >= self.scores[self.runners_up[0]] else "best"
            lines.append(f"Score {_rounded(self.scores[k])}; {title}: {others}")
        return lines + self.remarks()

    def remarks(self) -> list[str]:
        """What was done to the data: the notes, and any pairs that were filled."""
        lines = [*map(printable, self.notes)]
        if self.filled_pairs:
            lines.append(
                f"{counted(self.filled_pairs, 'pair')} shared too few rows; their correlation "
                "was filled from the other assets"
            )
        return lines

    def _cells(self, most: int | None = None) -> list[list[str]]:
        """The header and up to `most` clusters, each with up to `most` other members."""
        header = ["cluster", "size", "correlation", "silhouette", "most central", "other members"]
        return [header] + [
            [
                str(row.cluster),
                str(row.size),
                "-" if math.isnan(row.mean_correlation) else f"{row.mean_correlation:.2f}",
                f"{row.mean_silhouette:.2f}",
                printable(row.central_asset),
                ", ".join(map(printable, row.members[1:][:most]))
                + (", ..." if most and row.size > most + 1 else ""),
            ]
            for row in self.clusters[:most]
        ]

    def to_text(self, width: int = 100, *, max_lines: int | None = None) -> str:
        """The headlines and a table of clusters.

        Args:
            width: The number of characters at which a list of members wraps.
            max_lines: The most lines of members for one cluster; None shows them all.

        Returns:
            The text, without a final newline.
        """
        header, *rows = self._cells()
        *widths, _ = (2 + max(map(len, column)) for column in zip(header, *rows, strict=True))
        room = max(30, width - sum(widths))
        table = [header]
        for *figures, members in rows:
            # Wrapping a million names to show two lines of them would take seconds.
            shown = members if max_lines is None else members[: room * (max_lines + 2)]
            lines = textwrap.wrap(
                shown, room, max_lines=max_lines, placeholder=" ...", break_on_hyphens=False
            )
            table.append([*figures, "".join(lines[:1])])
            table += [[*[""] * len(figures), line] for line in lines[1:]]
        return "\n".join([*self.headlines(), "", aligned(table, n_numeric=4)])

    def __repr__(self) -> str:
        return self.to_text(max_lines=2)

    def _repr_html_(self) -> str:
        cells = self._cells(MOST_SHOWN)
        return html_table(self.headlines(), cells, len(self.clusters))


def _rounded(score: float) -> str:
    return f"{score:.5g}" if abs(score) < 1e4 else f"{score:,.0f}"


def sums_with_own_cluster(correlation: Floats, labels: Ints) -> Floats:
    """(N,) each asset's closeness: the sum of its correlations with the rest of its cluster."""
    sums = cluster_sums(correlation, labels, int(labels.max()) + 1)
    closeness: Floats = sums[labels, np.arange(labels.size)] - correlation.diagonal()
    return closeness


def central_members(closeness: Floats, labels: Ints) -> list[Ints]:
    """Each cluster's members, most central first."""
    # Rounding lets the column order, and not round-off, decide between equally central assets.
    ranked = np.lexsort((-closeness.round(10), labels))
    return np.split(ranked, np.bincount(labels).cumsum()[:-1])


def cluster_rows(
    closeness: Floats, labels: Ints, silhouettes: Floats, assets: Sequence[Hashable]
) -> list[ClusterRow]:
    """A row for each cluster."""
    ranked = central_members(closeness, labels)
    clusters = []
    for label, members in enumerate(ranked):
        n_pairs = members.size * (members.size - 1)
        names = [assets[member] for member in members.tolist()]
        mean = float(closeness[members].sum()) / n_pairs if n_pairs else math.nan
        silhouette = float(silhouettes[members].mean())
        clusters.append(ClusterRow(label, members.size, mean, silhouette, names[0], names))
    return clusters
