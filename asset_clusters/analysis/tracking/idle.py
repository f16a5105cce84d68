"""Whether quiet rows are those of an idle spell, as in bills or under a takeover bid.

The size of the moves cannot tell that from a smaller unit. But returns in another unit still move
with the other assets, and idle ones do not.
"""

import numpy as np

from asset_clusters.analysis.tracking.blocks import FEW_ROWS, ROUND_OFF, STEP
from asset_clusters.core.arrays import Bools, Floats, Ints

_SIGNIFICANT = 2.5  # In standard errors. An idle asset passes this by chance once in 160 times.
_ROWS_TO_TELL = 20  # Fewer rows often fail to show that a few assets move with the others.
_COPY = 0.99  # Idle strategies that hold the same bills correlate more than this.
_MOST_ASSETS = 200  # At most so many of a block's assets are compared, to bound the time.


def was_idle(given: Floats, mended: Floats, columns: Ints, is_quiet: Bools) -> bool:
    """Whether the `columns` were idle on their quiet rows. `mended` has both sides in one size."""
    own = _some(columns)
    quiet = given[:, own][is_quiet]
    if _is_interest(quiet):
        return True
    if _dwarfs_the_others(given, columns, ~is_quiet):
        return False
    is_copy = np.abs(_scores(quiet).T @ _scores(given[is_quiet])) > _COPY
    is_copy &= len(quiet) > 2
    is_copy[np.arange(own.size), own] = True
    if len(quiet) < _ROWS_TO_TELL and not is_copy[:, own].all():
        return False  # Unlike assets seldom fall idle on the very same row.
    scores = _scores(mended)
    seen = _unit_length(scores[:, own][is_quiet])
    expected = _unit_length(_predicted(scores, own, ~is_copy)[is_quiet])
    variance = np.count_nonzero(is_copy[:, own]) / len(quiet)
    return bool((seen * expected).sum() <= _SIGNIFICANT * np.sqrt(variance))


def are_levels(values: Floats) -> bool:
    """Whether most columns stay near the value before, as prices and interest do."""
    is_near = np.abs(np.diff(values, axis=0)) < 0.1 * values[1:]
    n_pairs = np.count_nonzero(~np.isnan(values[1:]))
    return bool(n_pairs >= FEW_ROWS - 1 and np.count_nonzero(is_near) > 0.8 * n_pairs)


def independent_share(values: Floats, columns: Ints) -> float:
    """What each column counts for, since those that move alike are small or large together."""
    scores = _scores(values[:, _some(columns)])
    n_scored = scores.shape[1]
    alike = max(np.power(scores.T @ scores, 4).sum() / n_scored - 1, 0)
    return float(1 / (1 + alike * columns.size / n_scored))


def _is_interest(values: Floats) -> bool:
    """Whether values are like interest or fees: of one sign, steady, or mostly one number."""
    moves = values[np.abs(values) > 0]
    if np.unique(np.sign(moves)).size < 2 or are_levels(np.abs(values)):
        return True
    return bool(2 * np.unique(moves, return_counts=True)[1].max() > moves.size)


def _dwarfs_the_others(values: Floats, columns: Ints, is_loud: Bools) -> bool:
    """Whether the loud rows are too large beside the other assets to be ordinary trading."""
    loud = np.abs(np.nan_to_num(values[is_loud])).mean(axis=0)
    others = np.delete(loud, columns)
    others = others[others > 0]
    return bool(others.size > 1 and np.median(loud[columns]) > np.exp(STEP / 2) * others.max())


def _predicted(scores: Floats, own: Ints, is_partner: Bools) -> Floats:
    """Each of the `own` columns as its partners predict it. No row helps to choose its own."""
    predicted = np.empty((len(scores), own.size))
    for half in (0, 1):
        other = scores[1 - half :: 2]
        weights = (other[:, own].T @ other * is_partner) ** 3
        predicted[half::2] = scores[half::2] @ _unit_length(weights.T)
    return predicted


def _scores(values: Floats) -> Floats:
    """Centred columns of unit length, as square roots so that no row outweighs the others."""
    means = np.nansum(values, axis=0) / np.isfinite(values).sum(axis=0).clip(1)
    moves = np.where(np.abs(values) > 0, values - means, 0)
    return _unit_length(np.sign(moves) * np.sqrt(np.abs(moves)))


def _unit_length(columns: Floats) -> Floats:
    return np.asarray(columns / np.linalg.norm(columns, axis=0).clip(ROUND_OFF))


def _some(columns: Ints) -> Ints:
    return columns[:: columns.size // _MOST_ASSETS + 1]
