"""Which assets can be clustered."""

import numpy as np

from asset_clusters.core.arrays import EPSILON
from asset_clusters.core.errors import InputError
from asset_clusters.core.text import some_clauses
from asset_clusters.core.weights import ObsWeights
from asset_clusters.data.panel import Panel

MIN_OBSERVATIONS = 3

MAX_GAP = 9
"""The most rows in a short gap: a week's holiday with both its weekends. A longer one is a halt."""

_SINGLE_ROUNDING = 5e-7  # The round-off in returns from prices that were held in single precision.
# An asset must move on 3 rows, or on one row in 20 of a very short history. A few more moves are
# enough to take part, since the method counts only those rows as evidence.
_ROWS_PER_MOVE = 20


def weighted_rows(returns: Panel, weights: ObsWeights | None) -> tuple[Panel, ObsWeights | None]:
    """Pair returns with their weights, and leave out the rows of weight zero."""
    if weights is None:
        return returns, None
    weights.check_length(returns.n_observations)
    rows = np.flatnonzero(weights.shares)
    if rows.size == returns.n_observations:
        return returns, weights
    returns = returns.take_rows(rows)
    require_usable(returns, " on the rows that have weight")
    return returns, weights.take(rows)


def min_overlap(n_observations: int) -> int:
    """The fewest rows that an asset needs, and that a pair must share to be measured."""
    return max(MIN_OBSERVATIONS, min(20, n_observations // 4))


def seldom_quoted(panel: Panel) -> dict[int, int]:
    """The columns with one value every so many rows, as monthly data among daily has; and how many.

    The gaps must be regular and longer than a short one, in a table whose other assets have none.
    """
    counts, steps = panel.summary.n_values, {}
    is_sparse = (counts > MIN_OBSERVATIONS) & ((counts - 1) * MAX_GAP < counts.max(initial=0))
    for column in np.flatnonzero(is_sparse & (not panel.is_features)).tolist():
        lengths = np.diff(np.flatnonzero(~np.isnan(panel.values[:, column])))
        usual = np.median(lengths)
        if usual > MAX_GAP + 1 and np.mean(np.abs(lengths - usual) < usual / 4) > 0.8:
            steps[column] = round(usual)
    return steps


def unusable_assets(panel: Panel) -> dict[int, str]:
    """Why each column that cannot be clustered cannot, by position."""
    counts, mean, low, high, zeros = panel.summary
    needed = min_overlap(panel.n_observations)
    span = high - low
    # Cash returns come from a ratio near 1, so their round-off is absolute, not relative.
    absolute = min(8 * EPSILON, 1e-6 * span.max(initial=0))
    rounding = np.maximum(max(1e-10, 4 * panel.epsilon) * np.abs(mean), absolute)
    is_cash = (span <= _SINGLE_ROUNDING) & (20 * span < np.abs(mean))
    is_constant = (span <= rounding) | is_cash
    moves = counts - zeros
    is_stale = (moves < np.minimum(MIN_OBSERVATIONS, counts // _ROWS_PER_MOVE)) & (
        not panel.is_features
    )
    reasons = {}
    for column in np.flatnonzero((counts < needed) | is_constant | is_stale).tolist():
        if counts[column] == 0:
            reasons[column] = "has no observations"
        elif counts[column] < needed:
            reasons[column] = f"has too few observations: {counts[column]:.0f}, of {needed} needed"
        elif is_constant[column]:
            reasons[column] = "is constant" + (" up to rounding" if span[column] else "")
        else:
            reasons[column] = f"moves on only {moves[column]:.0f} of {counts[column]:.0f} rows"
    for column, step in seldom_quoted(panel).items():
        reasons[column] = (
            f"has a return only every {step} rows, so it can be compared only once the other "
            "assets are compounded to its dates"
        )
    return dict(sorted(reasons.items()))


def require_usable(panel: Panel, where: str = "") -> None:
    """Refuse a panel with an asset that cannot be clustered."""
    if reasons := unusable_assets(panel):
        named = [f"asset {panel.assets[column]!r} {why}" for column, why in reasons.items()]
        raise InputError(
            f"Cannot cluster{where}: {some_clauses(named)}. "
            "`usable, reasons = screen(returns)` sets such assets aside."
        )
