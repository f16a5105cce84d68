"""What the report says of the clusters at one level."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.colors import to_hex
from numpy.typing import ArrayLike

from asset_clusters.analysis.bootstrap import Stability
from asset_clusters.analysis.comparison import Comparison, compare
from asset_clusters.analysis.risk import ClusterRisk, risk_by_cluster
from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.data.panel import Panel
from asset_clusters.estimators.clusters import Clusters
from asset_clusters.estimators.groups import ByAsset, Groups
from asset_clusters.estimators.summary import ClusterRow
from asset_clusters.plot.numbering import Numbered
from asset_clusters.plot.page.pictures import Heatmap, level_heatmap
from asset_clusters.plot.style import ink_on

# These only turn a confidence into a word, and the report states them. Below a half, a cluster and
# its resampled self differ in more assets than they share.
FIRM, LOOSE = 0.75, 0.5

# Three long names would fill several lines of every table, so the first then stands alone.
_LONGEST_NAME = 40


class Book(NamedTuple):
    """A portfolio's positions, and the returns from which its risk is measured."""

    weights: ByAsset | ArrayLike
    returns: Panel


class Badge(NamedTuple):
    """A cluster's number, and the CSS colours of its background and its text."""

    number: int
    colour: str
    ink: str

    @classmethod
    def of(cls, number: int, colour: Floats) -> Badge:
        """The badge that the pictures draw for this number and RGBA colour."""
        return cls(number, to_hex(tuple(colour)), ink_on(colour))


class Cluster(NamedTuple):
    """One cluster. Its lists hold the positions of assets, and a figure that it lacks is NaN.

    Attributes:
        members: The most central first.
        within: The mean correlation of its pairs.
        outside: The mean correlation of its members with all other assets.
        borderline: The members that are nearer to another cluster, the nearest first.
        confidence: Its members' mean confidence under resampling.
    """

    label: int
    badge: Badge
    name: str
    members: list[int]
    within: float
    outside: float
    borderline: list[int]
    confidence: float

    @property
    def clear_share(self) -> float:
        """The share of its members that are not borderline; NaN for a cluster of one."""
        return 1 - len(self.borderline) / len(self.members) if self.members[1:] else math.nan

    @property
    def verdict(self) -> str:
        """Its confidence in a word, judged as it is printed, to a whole percent."""
        if math.isnan(confidence := round(self.confidence, 2)):
            return "untested"
        return "firm" if confidence >= FIRM else "loose" if confidence < LOOSE else "fair"


class KnownGroup(NamedTuple):
    """One of the reader's groups.

    Attributes:
        parts: Each cluster that holds some of its assets, and how many; the most first.
        misfits: Each cluster that holds some of its misfits, and their positions; the most first.
    """

    name: Hashable
    size: int
    parts: list[tuple[Cluster, int]]
    misfits: list[tuple[Cluster, list[int]]]


class Differences(NamedTuple):
    """The clusters beside the reader's classification."""

    comparison: Comparison
    groups: list[KnownGroup]


class Level(NamedTuple):
    """The clusters at one count, by label, and all that the report shows of them.

    A result that is too large to hold its matrices has no heatmap.
    """

    result: Clusters
    clusters: list[Cluster]
    heatmap: Heatmap | None
    differences: Differences | None
    risk: ClusterRisk | None
    stability: Stability | None

    @property
    def largest_first(self) -> list[Cluster]:
        """The clusters in the order of the tables."""
        return sorted(self.clusters, key=lambda cluster: -len(cluster.members))

    @property
    def n_firm(self) -> int:
        """How many clusters are firm under resampling."""
        return sum(cluster.verdict == "firm" for cluster in self.clusters)

    @property
    def n_borderline(self) -> int:
        """How many assets are nearer to another cluster than to their own."""
        return sum(len(cluster.borderline) for cluster in self.clusters)


def describe_level(
    numbered: Numbered, known: Groups | None, book: Book | None, stability: Stability | None
) -> Level:
    """Gather the facts of one level, and draw its heatmap."""
    result = numbered.result
    comparison = compare(result, known)
    risk = None if book is None else _risk(result, book)
    rows = result.summary().clusters
    names = [*comparison.names.values()]
    if known is None:
        names = [
            name if len(name) <= _LONGEST_NAME else str(row.central_asset)
            for name, row in zip(names, rows, strict=True)
        ]
    names = _distinct_names(names, rows)
    outside = _outside_correlations(result, rows)
    position = {asset: column for column, asset in enumerate(result.assets)}
    clusters = []
    for label, row in enumerate(rows):
        members = np.array([position[asset] for asset in row.members])
        cluster = Cluster(
            label=label,
            badge=Badge.of(int(numbered.numbers[label]), numbered.colours[label]),
            name=names[label],
            members=members.tolist(),
            within=row.mean_correlation,
            outside=outside[label],
            borderline=_below_zero(members, result.silhouettes),
            confidence=math.nan if stability is None else stability.cluster_confidence[label],
        )
        clusters.append(cluster)
    differences = None if known is None else _differences(comparison, clusters, result.labels)
    heatmap = None if result.outline else level_heatmap(numbered, names, known)
    return Level(result, clusters, heatmap, differences, risk, stability)


def _distinct_names(names: list[str], rows: Sequence[ClusterRow]) -> list[str]:
    """Two clusters of the same sector are told apart by their most central members."""
    times = Counter(names)
    return [
        name if times[name] == 1 else f"{name} ({row.central_asset})"
        for name, row in zip(names, rows, strict=True)
    ]


def _outside_correlations(result: Clusters, rows: Sequence[ClusterRow]) -> Floats:
    if result.outline:
        return np.full(result.k, np.nan)
    correlation, sizes = result.correlation, np.bincount(result.labels)
    totals = np.bincount(result.labels, correlation.sum(axis=1) - correlation.diagonal())
    inside = np.nan_to_num([row.mean_correlation for row in rows]) * sizes * (sizes - 1)
    n_pairs = sizes * (result.labels.size - sizes)
    means: Floats = (totals - inside) / np.where(n_pairs > 0, n_pairs, np.nan)
    return means


def _below_zero(members: Ints, silhouettes: Floats) -> list[int]:
    below = members[silhouettes[members] < 0]
    return [*below[np.argsort(silhouettes[below], kind="stable")].tolist()]


def _risk(result: Clusters, book: Book) -> ClusterRisk:
    """A position that was not clustered still carries risk, so it counts as in no group."""
    labels = dict(zip(result.assets, result.labels.tolist(), strict=True))
    if labels.keys().isdisjoint(book.returns.assets):
        return risk_by_cluster(book.weights, result, book.returns)  # It refuses such names.
    return risk_by_cluster(book.weights, dict.fromkeys(book.returns.assets) | labels, book.returns)


def _differences(comparison: Comparison, clusters: list[Cluster], labels: Ints) -> Differences:
    columns = comparison.asset_columns()
    homes: dict[Hashable, dict[int, list[int]]] = {}
    for column, (label, known) in enumerate(zip(labels.tolist(), columns["known"], strict=True)):
        if known is not None:
            homes.setdefault(known, {}).setdefault(label, []).append(column)
    groups = []
    for name, by_label in homes.items():
        parts = sorted(by_label.items(), key=lambda part: -len(part[1]))
        sizes = [(clusters[label], len(members)) for label, members in parts]
        # The assets of one group in one cluster are all misfits, or else none is.
        misfits = [
            (clusters[label], members)
            for label, members in parts
            if columns["trades_with"][members[0]] is not None
        ]
        groups.append(KnownGroup(name, sum(size for _, size in sizes), sizes, misfits))
    return Differences(comparison, sorted(groups, key=lambda group: -group.size))
