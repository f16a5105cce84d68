"""`compare`: clusters beside known groups, such as an industry classification."""

import math
from collections.abc import Hashable, Mapping
from typing import final

import attrs
import numpy as np

from asset_clusters.core.arrays import Ints
from asset_clusters.core.errors import InputError, listing
from asset_clusters.core.text import counted, some_names
from asset_clusters.data.labelled import Columns, Labelled, Matrix, Tables
from asset_clusters.estimators.clusters import Clusters
from asset_clusters.estimators.groups import NO_GROUP, Grouping, Groups, read_groups
from asset_clusters.tree.partitions import groups_of

_NAMING_MEMBERS = 3


@final
@attrs.frozen(kw_only=True, eq=False, repr=False)
class Comparison(Labelled):
    """The result of `compare`. `to_frame` gives "clusters", "assets", "misfits" or "cross_table".

    Attributes:
        agreement: The adjusted Rand index, over the assets that have both a cluster and a known
            group: 1 if the two are the same, and about 0 if unrelated. NaN without known groups.
        names: A name for each cluster, such as "Financials, 92%".
        misfits: For each asset that trades with another group than its own, that other group.
        unmatched: The assets that lack a cluster or a known group, and so were not compared.
    """

    agreement: float
    names: dict[Hashable, str]
    misfits: dict[Hashable, Hashable]
    unmatched: list[Hashable]
    _clusters: Grouping
    _known: Grouping

    def _tables(self) -> Tables:
        return {
            "clusters": self._cluster_rows,
            "assets": lambda: Columns(self.asset_columns()),
            "misfits": self._misfit_rows,
            "cross_table": self._cross_table,
        }

    def _cluster_rows(self) -> Columns:
        members = groups_of(self._clusters.labels, self._clusters.assets).values()
        columns: dict[str, list[object]] = {
            "cluster": [*self.names],
            "size": [*map(len, members)],
            "name": [*self.names.values()],
        }
        if self._known.names:
            columns["misfits"] = [[a for a in assets if a in self.misfits] for assets in members]
        return Columns(columns, n_numeric=2)

    def asset_columns(self) -> dict[str, list[object]]:
        """The columns of `to_frame("assets")`, as plain lists."""
        assets, clusters = self._clusters.assets, self._clusters.group_of_each()
        return {
            "asset": [*assets],
            "cluster": [*clusters],
            "name": [self.names.get(cluster) for cluster in clusters],
            "known": [*self._known.group_of_each()],
            "trades_with": [self.misfits.get(asset) for asset in assets],
        }

    def _misfit_rows(self) -> Columns:
        rows = [row for row, asset in enumerate(self._clusters.assets) if asset in self.misfits]
        clusters, known = self._clusters.group_of_each(), self._known.group_of_each()
        return Columns(
            {
                "asset": [*self.misfits],
                "cluster": [clusters[row] for row in rows],
                "known": [known[row] for row in rows],
                "trades_with": [*self.misfits.values()],
            }
        )

    def _cross_table(self) -> Matrix:
        ours, theirs = self._clusters, self._known
        counts = np.zeros((len(ours.names) + 1, len(theirs.names) + 1), np.int64)
        np.add.at(counts, (ours.labels, theirs.labels), 1)
        return Matrix(counts[:-1, :-1], "cluster", ours.names, theirs.names)

    def _headlines(self) -> list[str]:
        n_assets = counted(len(self._clusters.assets), "asset")
        line = f"{counted(len(self.names), 'cluster')} of {n_assets}"
        if not self._known.names:
            return [line]
        n_known = counted(len(self._known.names), "known group")
        return [f"{line}, against {n_known}", *self.findings()]

    def findings(self) -> list[str]:
        """The agreement, the number of misfits, and the assets that were not compared, as text."""
        lines = [
            f"Agreement {self.agreement:.2f} (adjusted Rand index); "
            f"{counted(len(self.misfits), 'misfit')}",
        ]
        if self.unmatched:
            lines.append(
                f"{counted(len(self.unmatched), 'asset')} without a cluster or a known group: "
                + some_names(self.unmatched)
            )
        return lines

    def __repr__(self) -> str:
        return f"Comparison(agreement={self.agreement:.3f}, <{len(self.names)} clusters>)"


def compare(groups: Groups, known: Groups | None = None) -> Comparison:
    """Measure how far clusters agree with known groups, name them, and list the misfits.

    A cluster is named for its largest known group and that group's share of the members that
    have one. Where none has, it is named for its three most central members.

    An asset is a misfit if another known group outnumbers its own in its cluster. It is not one
    if most of its own group came with it, as when a cluster holds two whole sectors.

    Args:
        groups: A `Clusters`, or any mapping or series from asset to group.
        known: The same, such as GICS sectors. It may list more assets than `groups`, or fewer.

    Returns:
        The agreement, the names, the misfits and the cross table.

    Raises:
        InputError: If no asset has both a cluster and a known group, or if `known` is left out
            and `groups` is not a `Clusters`.

    Example:
        >>> clusters = {"JPM": 0, "BAC": 0, "GE": 0, "MMM": 1, "CAT": 1}
        >>> known = dict(JPM="Banks", BAC="Banks", GE="Industry", MMM="Industry", CAT="Industry")
        >>> compare(clusters, known).names
        {0: 'Banks, 67%', 1: 'Industry, 100%'}
    """
    ours = read_groups(groups)
    if known is None:
        if not isinstance(groups, Clusters):
            raise InputError(
                "Without known groups, compare names each cluster for its most central members, "
                "which only a Clusters can tell. Pass the result of find_clusters, or known=."
            )
        nothing = Grouping(ours.assets, np.full(len(ours.assets), NO_GROUP), [])
        names = _complete_names(groups, ours, {})
        return Comparison(
            agreement=math.nan, names=names, misfits={}, unmatched=[], clusters=ours, known=nothing
        )
    listed = read_groups(known, "known")
    theirs = listed.take(ours.assets)
    has_both = (ours.labels != NO_GROUP) & (theirs.labels != NO_GROUP)
    if not has_both.any():
        raise InputError(
            "No asset has both a cluster and a known group. Assets are matched by name: groups "
            f"has {listing(ours.assets, most=3)}, and known has {listing(listed.assets, most=3)}."
        )
    cluster, group = ours.labels[has_both], theirs.labels[has_both]
    # Only the cells of the cross table that hold an asset are counted, since it can be vast.
    _, cell, cell_sizes = np.unique(
        cluster * len(theirs.names) + group, return_inverse=True, return_counts=True
    )
    n_alike, cluster_sizes, group_sizes = cell_sizes[cell], np.bincount(cluster), np.bincount(group)

    ranked = np.lexsort((group, -n_alike, cluster))
    leaders = ranked[np.flatnonzero(np.diff(cluster[ranked], prepend=-1))]
    leader = leaders[np.searchsorted(cluster[leaders], cluster)]
    is_at_home = n_alike > np.maximum(1, group_sizes[group] / 2)
    misfits = np.flatnonzero((n_alike < n_alike[leader]) & ~is_at_home)
    positions = np.flatnonzero(has_both)
    shares = n_alike / cluster_sizes[cluster]
    names = {ours.names[cluster[i]]: f"{theirs.names[group[i]]}, {shares[i]:.0%}" for i in leaders}
    return Comparison(
        agreement=_adjusted_rand_index(cell_sizes, cluster_sizes, group_sizes),
        names=_complete_names(groups, ours, names),
        misfits={ours.assets[positions[i]]: theirs.names[group[leader[i]]] for i in misfits},
        unmatched=[ours.assets[position] for position in np.flatnonzero(~has_both).tolist()],
        clusters=ours,
        known=theirs,
    )


def _complete_names(
    groups: Groups, ours: Grouping, names: Mapping[Hashable, str]
) -> dict[Hashable, str]:
    """Name the other clusters for their members: the most central, or else the first."""
    if len(names) == len(ours.names):
        return dict(names)
    if isinstance(groups, Clusters):
        members = [row.members for row in groups.summary().clusters]
    else:
        members = [*groups_of(ours.labels, ours.assets).values()]
    return {
        cluster: names.get(cluster) or ", ".join(map(str, assets[:_NAMING_MEMBERS]))
        for cluster, assets in zip(ours.names, members, strict=True)
    }


def _adjusted_rand_index(cell_sizes: Ints, cluster_sizes: Ints, group_sizes: Ints) -> float:
    """Hubert and Arabie's (1985) index, from the cells and margins of the cross table."""
    both, ours, theirs, every = (
        int((sizes * (sizes - 1) // 2).sum())
        for sizes in (cell_sizes, cluster_sizes, group_sizes, cell_sizes.sum(keepdims=True))
    )
    if both == ours == theirs:
        return 1.0
    by_chance = ours * theirs / every
    return (both - by_chance) / ((ours + theirs) / 2 - by_chance)
