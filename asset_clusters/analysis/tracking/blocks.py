"""The search for blocks: runs of rows in which some assets move far more, or far less, than usual.

All of it works on the logarithm of the size of the moves, where a change of unit is a step of
log(100). The evidence is summed over a block's rows and its assets alike, so a few rows of many
assets show as well as many rows of one.
"""

from typing import NamedTuple

import numpy as np

from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.runtime.jit import kernel

ROUND_OFF = 1e-12
"""What a return may lose on its way through a text file or a ratio of prices."""

STEP = float(np.log(100))

FEW_ROWS = 5
"""Fewer rows do not show the size of an asset's moves."""

LEAST_EVIDENCE = 9.0
"""The log-likelihood ratio that a block needs, after the cost of naming its assets.

At 7, chance passed in about one simulated window in 500. One asset needs 4 rows to reach 9.
"""

_STRETCHES = 12  # An asset's usual size is sought among so many stretches of the rows.
_USUAL_ASSETS = 5  # Imaginary assets in every row, since a few say little of its level.
_EDGE = 2 * FEW_ROWS
_ROUNDS = 3  # A block's rows and assets are chosen in turn so many times.


class Block(NamedTuple):
    """In `rows`, the log sizes of `columns` lie a `step` above those beside them."""

    rows: slice
    columns: Ints
    step: float
    evidence: float


def excess_sizes(values: Floats) -> Floats:
    """(T, N) the log size of each move less its asset's usual one, or NaN for what is no move."""
    sizes = np.abs(values)
    with np.errstate(divide="ignore"):
        np.log(sizes, out=sizes)
    _centre(sizes, values, max(len(values) // _STRETCHES, FEW_ROWS))
    return sizes


def candidates(excess: Floats) -> list[tuple[slice, int]]:
    """The rows that may hold a block, strongest first, with 1 for large moves and -1 for small."""
    found = []
    for sign in (1, -1):
        evidence, stops = _runs(excess, sign)
        for start in np.flatnonzero(evidence > LEAST_EVIDENCE).tolist():
            found.append((-evidence[start], start, int(stops[start]), sign))
    return [(slice(start, stop), sign) for _, start, stop, sign in sorted(found)]


def settled(rows: slice, sign: int, excess: Floats) -> Block | None:
    """The assets that best fit a candidate's rows, and the rows that best fit those, if any do."""
    # An asset's usual unit may be that of these very rows, if they are about half of all.
    outside = _mean(np.delete(excess, rows, axis=0), axis=0)
    excess = sign * (excess - STEP * np.round(outside / STEP))
    level, prior = np.zeros(len(excess)), 0.0
    for _ in range(_ROUNDS):
        is_member = _gains(excess[rows] - level[rows, None]).sum(axis=0) + prior > 0
        n_members, n_others = np.count_nonzero(is_member), np.count_nonzero(~is_member)
        if n_members == 0:
            return None
        prior = np.log((n_members + 0.5) / (n_others + 0.5))
        # What the other assets' moves have grown by too is a crash, and no change of unit.
        level = _mean(excess[:, ~is_member], axis=1, n_usual=_USUAL_ASSETS)
        own = excess[:, is_member] - level[:, None]
        gains = _gains(own).sum(axis=1)
        rows = _best_run(gains, rows)
        level[rows] = _mean(excess[rows] - STEP * is_member, axis=1, n_usual=_USUAL_ASSETS)
    evidence = gains[rows].sum() - _naming_cost(int(n_members), is_member.size)
    if evidence < LEAST_EVIDENCE:
        return None
    return Block(rows, np.flatnonzero(is_member), sign * _step(own, rows), float(evidence))


def _step(excess: Floats, rows: slice) -> float:
    """How far some rows lie above those on each side, which in a crash are large too.

    The market may grow calmer or wilder during a long block, so its edges are measured as well.
    """
    before, inside, after = np.split(excess, [rows.start, rows.stop])

    def across(reach: int) -> float:
        edges = np.vstack(
            [inside[: reach if before.size else 0], inside[::-1][: reach if after.size else 0]]
        )
        return float(_mean(edges) - _mean(np.vstack([before[-reach:], after[:reach]]), n_usual=1))

    whole = max(len(inside), FEW_ROWS)
    return max(across(whole), across(min(whole, _EDGE)), 0)


def _mean(excess: Floats, axis: int | None = None, n_usual: int = 0) -> Floats:
    """The mean of the known values, and of `n_usual` imaginary ones of the usual size."""
    counts = np.isfinite(excess).sum(axis=axis) + n_usual
    return np.asarray(np.nansum(excess, axis=axis) / np.maximum(counts, 1))


def _gains(excess: Floats) -> Floats:
    """Laplace's log-likelihood ratio of sizes being a step up against their being as usual."""
    return np.nan_to_num(np.clip(2 * excess - STEP, -STEP, STEP))


def _best_run(gains: Floats, near: slice) -> slice:
    """The run with the greatest sum that holds the best row of `near`, and spans no long lapse."""
    peak = near.start + int(gains[near].argmax())
    return slice(peak - _reach(gains[peak::-1]), peak + _reach(gains[peak:]) + 1)


def _reach(gains: Floats) -> int:
    sums = gains.cumsum()
    is_lost = np.logical_or.accumulate(np.maximum.accumulate(sums) - sums > 2 * LEAST_EVIDENCE)
    return int(sums[~is_lost].argmax())


@kernel()
def _naming_cost(n_members: int, n_assets: int) -> float:
    others = max(n_assets - n_members, 1)
    return float(n_members * np.log(n_assets / n_members) + others * np.log(n_assets / others))


@kernel()
def _centre(sizes: Floats, values: Floats, length: int) -> None:
    """Subtract the mean size in each asset's commonest unit. Zeros and repeats become NaN."""
    n_rows, n_assets = sizes.shape
    n_stretches, least = n_rows // length, np.log(ROUND_OFF)
    sums, counts = np.zeros((n_stretches, n_assets)), np.zeros((n_stretches, n_assets))
    for row in range(n_rows):
        stretch, before = min(row // length, n_stretches - 1), abs(row - 1)
        for asset in range(n_assets):
            size = sizes[row, asset]
            is_move = (size > least) & (values[row, asset] != values[before, asset])
            sums[stretch, asset] += size if is_move else 0.0
            counts[stretch, asset] += 1.0 if is_move else 0.0
            sizes[row, asset] = size if is_move else np.nan
    means, usual, most = sums / counts, np.zeros(n_assets), np.zeros(n_assets)
    for one in range(n_stretches):
        total, count = np.zeros(n_assets), np.zeros(n_assets)
        for other in range(n_stretches):
            for asset in range(n_assets):
                is_alike = abs(means[one, asset] - means[other, asset]) < STEP / 3
                total[asset] += sums[other, asset] if is_alike else 0.0
                count[asset] += counts[other, asset] if is_alike else 0.0
        for asset in range(n_assets):
            if count[asset] > most[asset]:
                most[asset], usual[asset] = count[asset], total[asset] / count[asset]
    for row in range(n_rows):
        for asset in range(n_assets):
            sizes[row, asset] -= usual[asset]


@kernel()
def _runs(excess: Floats, sign: int) -> tuple[Floats, Ints]:
    """For each row, the evidence and the stop of the best run that starts there in any asset.

    Page's CUSUM finds each asset's runs.
    """
    n_rows, n_assets = excess.shape
    sums = np.zeros((n_rows + 1, n_assets))
    for row in range(n_rows):
        for asset in range(n_assets):
            gain = 2 * sign * excess[row, asset] - STEP
            gain = min(max(gain, -STEP), STEP) if gain == gain else 0.0
            sums[row + 1, asset] = sums[row, asset] + gain
    best, stops, tried = np.zeros(n_rows), np.zeros(n_rows, np.int64), np.zeros(n_rows, np.int64)
    for asset in range(n_assets):
        start = stop = 0
        low = high = 0.0
        for row in range(1, n_rows + 1):
            now = sums[row, asset]
            if now > high:
                stop, high = row, now
            if now > low and now > high - 2 * LEAST_EVIDENCE and row < n_rows:
                continue
            if high - low > STEP / 2 and (tried[start] != stop or stop > start + 1):
                tried[start] = stop
                total, n_members = 0.0, 0
                for other in range(n_assets):
                    gain = sums[stop, other] - sums[start, other]
                    total, n_members = total + max(gain, 0.0), n_members + (gain > 0)
                # The asset may also stand alone among others that are small or large by chance.
                evidence = max(
                    total - _naming_cost(n_members, n_assets),
                    high - low - _naming_cost(1, n_assets),
                )
                if evidence > best[start]:
                    best[start], stops[start] = evidence, stop
            start, stop, low, high = row, row, now, now
    return best, stops
