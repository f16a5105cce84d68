"""`assign`: place new assets in a finished clustering."""

from collections.abc import Hashable

import attrs
import numpy as np

from asset_clusters.core.arrays import Floats, Ints, Singles
from asset_clusters.core.errors import InputError, listing, warn
from asset_clusters.core.options import check_type
from asset_clusters.data.gate import Observations, check_data
from asset_clusters.data.panel import Panel
from asset_clusters.data.screening import unusable_assets
from asset_clusters.data.tables import Table
from asset_clusters.dependence.measures.robust import RobustCovariance
from asset_clusters.estimators.clusters import AbstractClusteringResult, Clusters
from asset_clusters.estimators.pipeline import AbstractClustersEstimator
from asset_clusters.grouping.signs import aligning_signs
from asset_clusters.grouping.spectrum import noise_edge
from asset_clusters.placement.centres import NOWHERE, Centres, Placed
from asset_clusters.placement.compact import CompactReturns
from asset_clusters.placement.misfits import Usual, fit_nowhere
from asset_clusters.placement.scores import Scores
from asset_clusters.placement.second_look import common_factors
from asset_clusters.preparation.known_factors import remove_known_factors
from asset_clusters.preparation.timing import variance_inflation
from asset_clusters.preparation.zeros import unlisted_cells
from asset_clusters.runtime.memory import require_matrices

_ENOUGH_ASSETS = 2000  # With so many, the scale of each row is known to within 2%.
_FEW_ASSETS = 12  # So many show the autocorrelation that most assets share.

_MOST_STYLES, _STYLE_SAMPLE = 3, 200
_STRONG_STYLE = 0.1
"""A factor that holds this share of what the clusters leave would draw an asset to the cluster
with its own loading. Weaker ones are as likely to be industries, which help to place it."""


def assign(
    result: AbstractClusteringResult, returns: Table, *, factors: Table | None = None
) -> dict[Hashable, int]:
    """Place new assets in the clusters of a result, without moving the others.

    Each goes to the cluster whose mean return it correlates with most once the market and any
    strong style factor are set aside, on the rows that it has.

    It fits nowhere if that correlation is no more than chance, or if it shares only the market
    with the cluster. The new assets do not affect each other.

    Args:
        result: A finished clustering, fresh or loaded from disk. For another level, pass its `cut`.
        returns: (n_observations, n_assets) with NaN for gaps: the new assets beside those of
            `result`, which are matched by name. The rows need not be those of the fit, and
            members that have since left may be missing.
        factors: (n_observations, n_factors) known factors, if the fit was given any.

    Returns:
        The cluster of each column that `result` lacks, or -1 if it fits nowhere. An asset that is
        too short or too still to judge gets -1 too, and `screen` gives the reason.

    Raises:
        InputError: If the table does not hold returns, or has none of the assets of `result`.

    Example:
        >>> import asset_clusters as ac
        >>> market = ac.simulate_market()
        >>> result = ac.find_clusters(market.returns[:, :-2])
        >>> ac.assign(result, market.returns[-150:])
        {31: 3, 32: 2}
    """
    check_type("result", result, Clusters, AbstractClusteringResult)
    panel = check_data(returns, oldest_first=True).panel
    label_of = dict(zip(result.assets, result.labels.tolist(), strict=True))
    labels = np.array([label_of.get(asset, NOWHERE) for asset in panel.assets])
    placed = dict.fromkeys((panel.assets[j] for j in np.flatnonzero(labels == NOWHERE)), NOWHERE)
    if not placed:
        _refuse_unnamed_newcomers(panel, len(label_of))
        return placed

    panel = _without_padding(panel)
    if unusable := list(unusable_assets(panel)):
        usable = np.delete(np.arange(labels.size), unusable)
        panel, labels = panel.take_assets(usable), labels[usable]
    _require_members(result, labels)
    if factors is not None:
        panel = remove_known_factors(panel, factors)[0]
    if (new := np.flatnonzero(labels == NOWHERE)).size:
        found = _place(panel, labels, _ignores_sign(result))
        placed.update(zip((panel.assets[j] for j in new), found.tolist(), strict=True))
    return placed


def _place(panel: Panel, labels: Ints, ignores_sign: bool, seeks_styles: bool = True) -> Ints:
    """The cluster of each asset whose label is `NOWHERE`."""
    columns = CompactReturns.read(
        lambda block: Observations(_columns(panel, block)),
        panel.n_assets,
        panel.n_observations,
    )
    shuffled = columns.shuffled()
    members, new = shuffled[labels[shuffled] != NOWHERE], np.flatnonzero(labels == NOWHERE)
    scores = Scores.of(columns, members[:_ENOUGH_ASSETS], RobustCovariance().clip)
    if ignores_sign:
        require_matrices(members.size)
        standardised = scores.take(members).astype(np.float64)
        columns.unit[members] *= aligning_signs(standardised @ standardised.T)
    centres = Centres(scores, members, labels[members])
    if seeks_styles and len(styles := _strong_styles(centres, members[:_STYLE_SAMPLE], labels)):
        series = (styles / scores.row_scale).T
        hedged = _without(panel, series)
        return _place(hedged, labels, ignores_sign, seeks_styles=False)
    placed = centres.place(new, np.flatnonzero(centres.sizes))
    if ignores_sign:
        columns.unit[new] *= -1
        placed = _better(placed, centres.place(new, np.flatnonzero(centres.sizes)))
    rows = columns.rows / variance_inflation(panel.values[:, members[:_FEW_ASSETS]])
    # An asset that stands alone has no others to be measured against.
    members = members[centres.sizes[labels[members]] >= min(2, centres.sizes.max())]
    usual = Usual.of(centres.measure(members, labels[members]), rows[members], centres.sizes.size)
    return np.where(fit_nowhere(placed, usual, rows[new]), NOWHERE, placed.labels)


def _strong_styles(centres: Centres, members: Ints, labels: Ints) -> Singles:
    """(n_styles, T) the factors that hold much of what the members' clusters leave."""
    residuals = centres.residuals(members, labels[members])
    chance = noise_edge(*residuals.shape) / max(members.size - centres.sizes.size, 1)
    least = chance + _STRONG_STYLE
    # No eigenvalue exceeds the norm of its matrix, which usually spares the search.
    if np.linalg.norm(residuals @ residuals.T) / members.size <= least:
        return residuals[:0]
    factors = common_factors(residuals, min(_MOST_STYLES, members.size))
    strong: Singles = factors[np.square(residuals @ factors.T).mean(axis=0) > least]
    return strong


def _without(panel: Panel, series: Floats) -> Panel:
    """The returns less their regression on (T, n) factors, each over the rows that it has."""
    values = panel.values.copy()
    moves = np.abs(values) > 0
    for factor in series.T:
        slopes = factor @ np.nan_to_num(values) / (factor**2 @ moves + 1e-30)
        values -= np.outer(factor, slopes) * moves
    return attrs.evolve(panel, values=values)


def _columns(panel: Panel, block: slice) -> Panel:
    if block.stop - block.start == panel.n_assets:
        return panel
    return Panel(values=panel.values[:, block], assets=panel.assets[block], epsilon=panel.epsilon)


def _better(first: Placed, second: Placed) -> Placed:
    is_first = first.raw + first.own >= second.raw + second.own
    return Placed(*(np.where(is_first, *pair) for pair in zip(first, second, strict=True)))


def _ignores_sign(result: AbstractClusteringResult) -> bool:
    estimator = result.estimator if isinstance(result, Clusters) else None
    de = estimator.standard_steps().de if isinstance(estimator, AbstractClustersEstimator) else None
    return de is not None and de.ignores_sign


def _without_padding(panel: Panel) -> Panel:
    """A listing often comes with zeros for the days before it, which are gaps."""
    if panel.is_features or not panel.summary.n_zeros.any():
        return panel
    if (cells := unlisted_cells(panel.values)) is None:
        return panel
    return attrs.evolve(panel, values=np.where(cells, np.nan, panel.values))


def _refuse_unnamed_newcomers(panel: Panel, n_known: int) -> None:
    if panel.n_assets < n_known and panel.assets == tuple(range(panel.n_assets)):
        raise InputError(
            f"Got {panel.n_assets} unnamed columns for a result of {n_known} assets. Put the new "
            "columns after all of the old ones, as numpy.column_stack([old, new]) does."
        )


def _require_members(result: AbstractClusteringResult, labels: Ints) -> None:
    if (labels == NOWHERE).all():
        raise InputError(
            f"The table has no usable returns of the result's assets, such as "
            f"{listing(result.assets, most=3)}. New assets are compared with those, so pass both "
            "in one table, under the same names."
        )
    sizes = np.bincount(result.labels)
    is_absent = np.bincount(labels + 1, minlength=sizes.size + 1)[1:] == 0
    if absent := np.flatnonzero(is_absent & (sizes > 1)).tolist():
        warn(
            f"The table has no usable member of cluster {listing(absent)}, so no asset can be "
            "placed there. Add some of its members to the table."
        )
