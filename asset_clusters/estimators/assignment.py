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
from asset_clusters.estimators.pipeline import AbstractClustersEstimator, ClustersEstimator
from asset_clusters.grouping.signs import aligning_signs
from asset_clusters.grouping.spectrum import noise_edge
from asset_clusters.placement.centres import NOWHERE, Centres, Placed
from asset_clusters.placement.compact import CompactReturns
from asset_clusters.placement.misfits import Usual, fit_nowhere
from asset_clusters.placement.scores import Scores
from asset_clusters.placement.second_look import common_factors
from asset_clusters.preparation.delays import Clock
from asset_clusters.preparation.known_factors import remove_known_factors
from asset_clusters.preparation.rows import RowPreparation
from asset_clusters.preparation.scores import standard_scores
from asset_clusters.preparation.smoothing import variance_inflation
from asset_clusters.preparation.zeros import find_padding
from asset_clusters.runtime.memory import require_matrices

_ENOUGH_ASSETS = 2000  # With so many, the scale of each row is known to within 2%.
_TESTED_MEMBERS = 250  # So many show any flaw of the rows that is worth mending.
_LEAST_LAG = 0.5  # From half a row on, most of an asset's move belongs to another row.
_NO_MENDS = RowPreparation(**dict.fromkeys(attrs.fields_dict(RowPreparation), False))

_MOST_STYLES, _STYLE_SAMPLE = 3, 200
_STRONG_STYLE = 0.1
"""A factor that holds this share of what the clusters leave would draw an asset to the cluster
with its own loading. Weaker ones are as likely to be industries, which help to place it."""


def assign(
    result: AbstractClusteringResult, returns: Table, *, factors: Table | None = None
) -> dict[Hashable, int]:
    """Place new assets in the clusters of a result, without moving the others.

    Each goes to the cluster whose mean return it correlates with most once the market and any
    strong style factor are set aside, on the rows that it has. Lags, holidays and other flaws of
    the rows are mended first, as they are for a fit.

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
        found = _mend_and_place(panel, labels, *_settings(result))
        placed.update(zip((panel.assets[j] for j in new), found.tolist(), strict=True))
    return placed


def _mend_and_place(panel: Panel, labels: Ints, rows: RowPreparation, ignores_sign: bool) -> Ints:
    """The cluster of each asset whose label is `NOWHERE`, on rows mended as the members need."""
    members = panel.take_assets(_tested_members(panel, labels))
    signs = None
    if ignores_sign:
        scores = standard_scores(members.values).astype(np.float64)
        signs = aligning_signs(scores.T @ scores / len(scores))
    members, mends = rows.mend(members, signs)
    # A row on which an asset stood still says nothing, even once averaging has filled it.
    moving = 1 - panel.summary.n_zeros / panel.summary.n_values
    panel = mends.apply(panel)
    found = _place(panel, labels, moving / mends.inflation, ignores_sign)
    if not rows.lags or panel.is_features or (found != NOWHERE).all():
        return found

    # A newcomer may lag members that do not, and then fits only once all are realigned.
    clock = Clock.of(members.values if signs is None else members.values * signs)
    left_out = np.flatnonzero(labels == NOWHERE)[found == NOWHERE]
    is_late = np.abs(clock.delays(panel.values[:, left_out])) >= _LEAST_LAG
    if is_late.any():
        kept = np.append(np.flatnonzero(labels != NOWHERE), left_out[is_late])
        panel = panel.take_assets(kept)
        panel = attrs.evolve(panel, values=clock.align(panel.values))
        # The best of several delays flatters a chance correlation, so the rows count for half.
        inflation = 2 * variance_inflation(clock.align(members.values))
        retried = np.flatnonzero(found == NOWHERE)[is_late]
        found[retried] = _place(panel, labels[kept], moving[kept] / inflation, ignores_sign)
    return found


def _tested_members(panel: Panel, labels: Ints) -> Ints:
    """The members whose rows are tested, drawn by their values and not by their positions."""
    members = np.flatnonzero(labels != NOWHERE)
    if members.size <= _TESTED_MEMBERS:
        return members
    summary = panel.summary
    # The low digits of a ratio are as good as random, and the same in any unit.
    keys = np.abs(summary.high / (summary.high - summary.low))[members] * 1000 % 1
    return members[np.argsort(keys, kind="stable")[:_TESTED_MEMBERS]]


def _place(panel: Panel, labels: Ints, worth: Floats, ignores_sign: bool) -> Ints:
    """The cluster of each asset whose label is `NOWHERE`, on the rows as they are.

    `worth` is the share of each asset's rows that count as independent.
    """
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
    if len(styles := _strong_styles(centres, members[:_STYLE_SAMPLE], labels)):
        centres = Centres(attrs.evolve(scores, styles=styles), members, labels[members])
    placed = centres.place(new, np.flatnonzero(centres.sizes))
    if ignores_sign:
        columns.unit[new] *= -1
        placed = _better(placed, centres.place(new, np.flatnonzero(centres.sizes)))
    rows = columns.counts * worth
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


def _columns(panel: Panel, block: slice) -> Panel:
    if block.stop - block.start == panel.n_assets:
        return panel
    return Panel(values=panel.values[:, block], assets=panel.assets[block], epsilon=panel.epsilon)


def _better(first: Placed, second: Placed) -> Placed:
    is_first = first.raw + first.own >= second.raw + second.own
    return Placed(*(np.where(is_first, *pair) for pair in zip(first, second, strict=True)))


def _settings(result: AbstractClusteringResult) -> tuple[RowPreparation, bool]:
    """The mends of the rows that the fit could make, and whether its distance ignores signs."""
    estimator = result.estimator if isinstance(result, Clusters) else None
    if not isinstance(estimator, AbstractClustersEstimator):
        return RowPreparation(listings=False), False
    rows = estimator.rows if isinstance(estimator, ClustersEstimator) else None
    de = estimator.standard_steps().de
    # The padding is gone by then, whatever the fit did with it.
    return attrs.evolve(rows or _NO_MENDS, listings=False), de is not None and de.ignores_sign


def _without_padding(panel: Panel) -> Panel:
    """A listing often comes with zeros for the days before it, which are gaps."""
    if panel.is_features or not panel.summary.n_zeros.any():
        return panel
    if (padding := find_padding(panel.values)) is None:
        return panel
    return attrs.evolve(panel, values=np.where(padding.cells, np.nan, panel.values))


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
