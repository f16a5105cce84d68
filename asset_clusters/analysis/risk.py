"""`risk_by_cluster`: where a book's weight and risk lie."""

import math
from collections.abc import Hashable
from typing import final

import attrs
import numpy as np
from numpy.typing import ArrayLike

from asset_clusters.analysis.by_asset import read_numbers
from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.errors import InputError, listing
from asset_clusters.core.text import counted
from asset_clusters.data.gate import check_data
from asset_clusters.data.labelled import Columns, Labelled, Tables
from asset_clusters.data.panel import Panel
from asset_clusters.data.screening import min_overlap
from asset_clusters.data.tables import Table
from asset_clusters.estimators.group_means import group_totals
from asset_clusters.estimators.groups import NO_GROUP, ByAsset, Grouping, Groups, read_groups

# A volatility below this share of the positions' own is the round-off of a perfect hedge.
_ROUND_OFF = 1e-10


@final
@attrs.frozen(kw_only=True, eq=False, repr=False)
class ClusterRisk(Labelled):
    """The result of `risk_by_cluster`. `to_frame` gives "clusters" or "assets".

    The dicts hold each cluster in the book, and under None the assets that are in no group.

    Attributes:
        net_weight: The sum of each cluster's weights.
        gross_weight: The sum of their absolute values.
        risk_share: Each cluster's share of the book's variance. The shares add up to 1, and that
            of a cluster that hedges the rest is negative.
        effective_bets: From 1 to the number of clusters: how many equal shares would be as
            concentrated as these, sum(|share|)^2 / sum(share^2).
        volatility: The standard deviation of the book's return, per period.
    """

    net_weight: dict[Hashable, float]
    gross_weight: dict[Hashable, float]
    risk_share: dict[Hashable, float]
    effective_bets: float
    volatility: float
    _grouping: Grouping
    _weights: Floats
    _shares: Floats

    def _tables(self) -> Tables:
        return {
            "clusters": lambda: Columns(
                {
                    "cluster": [*self.risk_share],
                    "net_weight": [*self.net_weight.values()],
                    "gross_weight": [*self.gross_weight.values()],
                    "risk_share": [*self.risk_share.values()],
                },
                n_numeric=4,
            ),
            "assets": lambda: Columns(self.asset_columns()),
        }

    def asset_columns(self) -> dict[str, list[object]]:
        """The columns of `to_frame("assets")`, as plain lists, with a row for each position."""
        return {
            "asset": [*self._grouping.assets],
            "cluster": [*self._grouping.group_of_each()],
            "weight": self._weights.tolist(),
            "risk_share": self._shares.tolist(),
        }

    def _headlines(self) -> list[str]:
        return [
            f"{counted(self._weights.size, 'position')}; volatility "
            f"{self.volatility:.4g} per period; {self.effective_bets:.1f} effective bets"
        ]

    def __repr__(self) -> str:
        n_clusters = counted(len(self.risk_share), "cluster")
        return f"ClusterRisk(effective_bets={self.effective_bets:.2f}, <{n_clusters}>)"


def risk_by_cluster(weights: ByAsset | ArrayLike, groups: Groups, returns: Table) -> ClusterRisk:
    """Split a long or long-short book's weight and risk among clusters.

    Asset i's share of risk is w_i (C w)_i / (w' C w) for the sample covariance C, and a cluster's
    is the sum over its members. C is never formed, so time and memory grow as the table does.

    Args:
        weights: Each position, as a dict or a pandas Series by asset name, or as a vector in the
            order of the columns of `returns`. An asset that is left out is not held.
        groups: A `Clusters` at any cut, or any mapping or series from asset to group.
        returns: (n_observations, n_assets), with NaN for gaps. In a gap, an asset follows its
            regression on the other positions in its group, or else in the book, and keeps the
            variance that this leaves.

    Returns:
        Each cluster's net and gross weight and share of risk, and the effective number of bets.

    Raises:
        InputError: If a position has no weight, too few returns or no entry in `groups`, or if
            the book has no risk to split.

    Example:
        >>> returns = np.random.default_rng(0).normal(0, 0.01, (500, 3))
        >>> risk = risk_by_cluster([0.5, -0.5, 1], ["Banks", "Banks", "Oil"], returns)
        >>> risk.net_weight, round(risk.risk_share["Oil"], 1)
        ({'Banks': 0.0, 'Oil': 1.0}, 0.7)
    """
    panel = check_data(returns).panel
    book = _align(weights, panel)
    grouping, held = read_groups(groups), np.flatnonzero(book)
    if held.size == 0:
        raise InputError("Every weight is 0, so the book has no risk to split. Give its positions.")
    positions = panel if held.size == panel.n_assets else panel.take_assets(held)
    grouping, book = grouping.match(positions.assets), book[held]
    contributions = book * _covariance_with_book(positions, book, grouping)
    variance = float(contributions.sum())
    summary = positions.summary
    if variance <= (_ROUND_OFF * np.abs(book) @ np.maximum(summary.high, -summary.low)) ** 2:
        raise InputError(
            "The book's return never varies, so it has no risk to split. Its positions are "
            "constant or cancel exactly; check the weights and the returns."
        )
    shares = contributions / variance
    risk_share = _sum_by_group(shares, grouping)
    sizes = np.abs([*risk_share.values()])
    return ClusterRisk(
        net_weight=_sum_by_group(book, grouping),
        gross_weight=_sum_by_group(np.abs(book), grouping),
        risk_share=risk_share,
        effective_bets=float(sizes.sum() ** 2 / (sizes @ sizes)),
        volatility=math.sqrt(variance),
        grouping=grouping,
        weights=book,
        shares=shares,
    )


def _align(weights: ByAsset | ArrayLike, panel: Panel) -> Floats:
    """The weight of each column of the returns."""
    assets, given = read_numbers(weights, "weights")
    if gaps := [assets[position] for position in np.flatnonzero(np.isnan(given))]:
        raise InputError(f"The weight of {listing(gaps)} is missing. Give 0 for no position.")
    if not (hasattr(weights, "items") or hasattr(weights, "columns")):
        if given.size != panel.n_assets:
            raise InputError(
                f"Got {counted(given.size, 'weight')} for {counted(panel.n_assets, 'column')} of "
                "returns. Give one for each column, or give them by asset name."
            )
        return given
    if assets == panel.assets:
        return given
    weight_of = dict(zip(assets, given.tolist(), strict=True))
    book = np.array([weight_of.pop(asset, 0.0) for asset in panel.assets])
    if missing := [asset for asset, weight in weight_of.items() if weight]:
        raise InputError(
            f"The book holds {listing(missing)}, but the returns have no such column; they have "
            f"{listing(panel.assets, most=3)}. Add their returns, or leave out cash."
        )
    return book


def _covariance_with_book(panel: Panel, book: Floats, grouping: Grouping) -> Floats:
    """C w, from two passes over the returns."""
    counts, needed = panel.summary.n_values, min_overlap(panel.n_observations)
    if short := [panel.assets[column] for column in np.flatnonzero(counts < needed)]:
        raise InputError(
            f"The book holds {listing(short)}, with fewer than {needed} returns, too few to "
            "measure risk. Give a longer history, or the returns of a similar asset."
        )
    values, own_variance = panel.values, np.zeros(panel.n_assets)
    if panel.has_gaps:
        values, own_variance = _fill_gaps(panel, grouping.labels, len(grouping.names))
    book_returns = values @ book
    # Centring one side of a covariance is enough, and saves a copy of the table.
    book_returns -= book_returns.mean()
    covariance: Floats = book_returns @ values / (len(values) - 1) + own_variance * book
    return covariance


def _fill_gaps(panel: Panel, labels: Ints, k: int) -> tuple[Floats, Floats]:
    """Centred returns with a prediction in each gap, and the variance that the predictions lack.

    Zeros in the gaps would understate a late listing's variance and its correlations.
    """
    values = panel.values[~np.isnan(panel.values).all(axis=1)] - panel.summary.mean
    # Without a common scale, the most volatile positions would be the whole of every predictor.
    deviations = np.sqrt(np.nanmean(values**2, axis=0))
    scaled = values / np.where(deviations > 0, deviations, np.inf)
    sums, counts = group_totals(scaled, labels, k)
    columns = np.flatnonzero(panel.summary.n_values < len(values))
    is_present = ~np.isnan(values[:, columns])
    own = np.where(is_present, scaled[:, columns], 0)
    n_others = counts.sum(axis=1, keepdims=True) - is_present
    predictor = (sums.sum(axis=1, keepdims=True) - own) / np.maximum(n_others, 1)
    n_peers = counts[:, labels[columns]] - is_present
    has_peers = (n_peers > 0) & (labels[columns] != NO_GROUP)
    np.divide(sums[:, labels[columns]] - own, n_peers, out=predictor, where=has_peers)

    n_present = is_present.sum(axis=0)
    predictor -= predictor.sum(axis=0, where=is_present) / n_present
    squares = np.sum(predictor**2, axis=0, where=is_present)
    beta = np.einsum("ij,ij->j", own, predictor) / np.where(squares > 0, squares, np.inf)
    values[:, columns] = np.where(is_present, own, beta * predictor) * deviations[columns]
    unexplained = deviations[columns] ** 2 * (n_present - beta**2 * squares) / (n_present - 1)
    own_variance = np.zeros(panel.n_assets)
    own_variance[columns] = unexplained * (len(values) - n_present) / (len(values) - 1)
    return values, own_variance


def _sum_by_group(values: Floats, grouping: Grouping) -> dict[Hashable, float]:
    none, *sums = np.bincount(grouping.labels + 1, values).tolist()
    totals: dict[Hashable, float] = dict(zip(grouping.names, sums, strict=True))
    return totals | ({None: none} if NO_GROUP in grouping.labels else {})
