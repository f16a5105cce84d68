"""Returns of zero that stand for no price at all: before a listing, or on a market's holiday."""

import numpy as np

from asset_clusters.core.arrays import Bools, Floats
from asset_clusters.data.screening import min_overlap
from asset_clusters.grouping.evidence import SIGNIFICANT
from asset_clusters.preparation.scores import standard_scores

_LEAST_CLOSED = 0.05  # The share of the assets that must stand still, beyond the usual share.


def unlisted_cells(values: Floats) -> Bools | None:
    """The runs of zeros before an asset's first move or after its last that are not real returns.

    Such a run is far longer than any pause in between. A pause between moves is always real, since
    being flat at different times is all that tells some strategies apart.
    """
    n_rows, shortest = len(values), min_overlap(len(values))
    moves = np.abs(values) > 0
    first, last = moves.argmax(axis=0), n_rows - 1 - moves[::-1].argmax(axis=0)
    cells = np.zeros(values.shape, np.bool_)
    for asset in np.flatnonzero((first >= shortest) | (last < n_rows - shortest)):
        rows = np.flatnonzero(moves[:, asset])
        if rows.size >= shortest:
            needed = max(shortest, 2 * np.diff(rows).max())
            cells[: rows[0], asset] = rows[0] >= needed
            cells[rows[-1] + 1 :, asset] = n_rows - 1 - rows[-1] >= needed
    cells &= values == 0
    # Unless one asset spans all rows, these may be strategies that take turns.
    spans_all = (first < shortest) & (last >= n_rows - shortest)
    return cells if cells.any() and spans_all.any() else None


def closed_rows(values: Floats) -> Bools | None:
    """The rows on which unusually many assets stand still, if they make up for it on the next.

    An asset on holiday follows the market of the day that it missed. A flat strategy does not.
    """
    moves = np.abs(values) > 0
    is_listed = np.logical_or.accumulate(moves) & np.logical_or.accumulate(moves[::-1])[::-1]
    is_still = is_listed & ~moves
    n_listed = np.maximum(is_listed.sum(axis=1), 1)
    shares = is_still.sum(axis=1) / n_listed
    usual = np.sort(shares)[len(shares) // 10]
    is_closed: Bools = shares > usual + _LEAST_CLOSED + SIGNIFICANT * np.sqrt(usual / n_listed)
    is_closed[-1] = False
    closed = np.flatnonzero(is_closed)
    if closed.size <= SIGNIFICANT**2:
        return None

    scores = standard_scores(values) * moves
    is_fresh = moves & ~np.roll(is_still, 1, axis=0)
    market = (scores * is_fresh).sum(axis=1) / np.maximum(is_fresh.sum(axis=1), 1)
    betas = market @ scores / (market**2 @ moves + 1e-12)
    missed = np.outer(market[closed], betas) * (is_still[closed] & moves[closed + 1])
    surprises = scores[closed + 1] - np.outer(market[closed + 1], betas)
    products, squares = (missed * surprises).sum(axis=1), np.square(missed).sum(axis=1)
    total = squares.sum() + 1e-12
    slope = products.sum() / total
    error = np.linalg.norm(products - slope * squares) / total
    return is_closed if slope > max(0.5, (1 + SIGNIFICANT) * error) else None


def fold_rows(values: Floats, is_closed: Bools) -> Floats:
    """Add each closed row to the next open one, and keep the open rows."""
    starts = np.flatnonzero(np.append(True, ~is_closed[:-1]))
    is_present = np.logical_or.reduceat(values == values, starts)
    return np.where(is_present, np.add.reduceat(np.nan_to_num(values), starts), np.nan)
