"""Whether to bring assets that are on different clocks onto one, and how.

A mend is made only if the two sides then hold the same groups. Asian and American stocks still
differ, so their timing parts no group, and is no reason to lose rows.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from asset_clusters.core.arrays import Floats
from asset_clusters.grouping.evidence import LEAST_MARGIN, MOST_MARGIN
from asset_clusters.preparation import smears, timing, zeros
from asset_clusters.preparation.delays import Averaging, Clock
from asset_clusters.preparation.mends import Step
from asset_clusters.preparation.scores import unit_scores
from asset_clusters.preparation.sides import Sides, sample_of
from asset_clusters.preparation.smoothing import unsmooth_each
from asset_clusters.runtime.blas import one_blas_thread


class Realignment(NamedTuple):
    """A `note` on what was found, and the `step` that mends it; None if the rows are too few."""

    note: str
    step: Step | None


def find_realignment(values: Floats, tests: timing.Timing) -> Realignment | None:
    """The mend for what the quick `tests` suspect; None if timing parts no group."""
    found = None if tests.smears is None else _for_smears(values, Sides.of(tests.smears))
    return found or (_for_delays(values) if tests.has_delays else None)


@one_blas_thread()
def _for_delays(values: Floats) -> Realignment | None:
    clock, delays, units = Clock.with_delays(values, 1.0)
    sides = Sides.of(delays)
    if sides.likeness(units, clock.averaging.span) < 1 - MOST_MARGIN:
        return None
    flaw = f"{sides.is_slow.sum():,} assets lag the rest by {sides.gap:.1f} rows"
    return _by_averaging(clock, flaw)


@one_blas_thread()
def _for_smears(values: Floats, sides: Sides) -> Realignment | None:
    """The two exact mends are tried first, since averaging loses more rows."""
    units = unit_scores(values[-timing.TESTED_ROWS :])
    slow, fast = (units[:, sample_of(units, side)] for side in (sides.is_slow, ~sides.is_slow))
    excess = smears.spill(slow, fast) - max(smears.spill(fast, fast), 0)
    if excess < timing.LEAST_AUTOCORRELATION:
        return None
    flaw = f"{sides.is_slow.sum():,} assets lag the rest or spread each move over several rows"
    still_share = float(np.median(zeros.still_shares(values[:, sides.is_slow])))
    if still_share < timing.LEAST_AUTOCORRELATION and _is_on_time(unsmooth_each(values), sides):
        return Realignment(f"{flaw}, so their autocorrelation was filtered out.", unsmooth_each)
    return _at_a_loss_of_rows(values, sides, flaw, max(smears.half_life(slow, still_share), 1.0))


def _is_on_time(values: Floats, sides: Sides) -> bool:
    is_alike = sides.likeness(unit_scores(values)) >= 1 - LEAST_MARGIN
    return is_alike and not timing.check_timing(values).has_delays


def _at_a_loss_of_rows(values: Floats, sides: Sides, flaw: str, width: float) -> Realignment | None:
    # The more rows a mend costs, the more assets it must help.
    if min(sides.is_slow.mean(), 1 - sides.is_slow.mean()) < LEAST_MARGIN * width**0.5:
        return None
    is_quoted = smears.quoted_rows(values[:, sides.is_slow])
    if is_quoted is not None and (n_kept := np.count_nonzero(is_quoted)) >= timing.LEAST_ROWS:
        step = partial(smears.summed_to, is_quoted=is_quoted)
        if sides.likeness(unit_scores(step(values)[is_quoted])) >= 1 - MOST_MARGIN:
            note = f"{flaw}, as between quotes, so returns were summed into {n_kept:,} rows."
            return Realignment(note, step)
    if width > 1 and len(values) < timing.LEAST_ROWS * Averaging(width).span:
        remark = "the history is too short to realign them, so they may form clusters of their own"
        return Realignment(f"{flaw}, and {remark}.", None)
    clock, _, units = Clock.with_delays(values, width)
    if sides.likeness(units, clock.averaging.span) < 1 - MOST_MARGIN:
        return None
    return _by_averaging(clock, flaw)


def _by_averaging(clock: Clock, flaw: str) -> Realignment:
    rows = 2 * round(2 * clock.averaging.width) + 1
    note = f"{flaw}, so returns were realigned and averaged over about {rows} rows."
    return Realignment(note, clock.align)
