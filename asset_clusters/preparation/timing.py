"""The quick tests for smoothed returns, and for assets that are on another clock."""

from typing import NamedTuple

import numpy as np

from asset_clusters.core.arrays import Bools, Floats, Singles
from asset_clusters.grouping.evidence import LEAST_MARGIN, SIGNIFICANT, chance_bar
from asset_clusters.preparation.scores import drawn_by_value, lagged, scores_and_counts
from asset_clusters.runtime.blas import one_blas_thread
from asset_clusters.runtime.jit import kernel

LEAST_AUTOCORRELATION = 0.2
"""Less than this adds under a tenth to the variance of a correlation, and is left alone."""

LEAST_ROWS = 40  # Fewer rows cannot tell a flaw of timing from chance.
MOST_LAG = 5  # A week of daily rows.
TESTED_ROWS = 5000  # Of a longer table, only the latest rows are tested.
_STAND_INS = 3  # The groups that are tried in place of a weak market.


class Timing(NamedTuple):
    """What the quick tests found.

    Attributes:
        autocorrelation: The median first-order autocorrelation, if it matters.
        smears: (N,) how much of each asset's move spills into other rows, if the assets differ.
        has_delays: Whether some assets follow the others late.
    """

    autocorrelation: float | None
    smears: Floats | None
    has_delays: bool


@one_blas_thread()
def check_timing(values: Floats) -> Timing:
    """Test the rows for all flaws of timing at once."""
    values = values[-TESTED_ROWS:]
    scores, (n_rows, n_still) = scores_and_counts(values)
    if n_rows.min() < (1 - LEAST_AUTOCORRELATION) * len(values):
        # A return that follows a gap may hold the moves of the gap too.
        is_gap = values != values
        n_still += np.count_nonzero(is_gap[:-1] > is_gap[1:], axis=0)
    sums, market = np.zeros((2, values.shape[1]), np.float32), np.empty(len(scores), np.float32)
    _add_products(scores, sums, market)
    squares, serial = sums[0].astype(np.float64) + 1e-12, sums[1].astype(np.float64)
    autocorrelations = serial / squares
    median = float(np.sort(autocorrelations)[serial.size // 2])
    # A price that stands still on some share of the rows smears moves as that autocorrelation does.
    smears = _unequal_smears(np.maximum(autocorrelations, n_still / n_rows), n_rows)
    if abs(median) > max(LEAST_AUTOCORRELATION, SIGNIFICANT / len(scores) ** 0.5):
        return Timing(median, smears, False)
    return Timing(None, smears, _has_delays(scores, market, squares, serial, n_rows))


def _unequal_smears(smears: Floats, n_rows: Floats) -> Floats | None:
    """The `smears`, if enough of them are far above the least."""
    # An autocorrelation is noisy twice over: on its own, and in the least that it is set against.
    bar = np.maximum(LEAST_AUTOCORRELATION, 2 * SIGNIFICANT / np.sqrt(n_rows))
    n_smeared = np.count_nonzero(smears > np.sort(smears)[smears.size // 10] + bar)
    return smears if n_smeared >= max(3, LEAST_MARGIN * smears.size) else None


def _has_delays(
    scores: Singles, market: Singles, squares: Floats, serial: Floats, n_rows: Floats
) -> bool:
    """Whether enough assets follow the market later than they lead it, or a few groups if weak."""
    products = (lagged(market, MOST_LAG) @ scores).astype(np.float64)
    # Each asset's correlations with the mean of the others on its own row, and on nearby rows.
    same = products[MOST_LAG]
    unit = 1 / np.sqrt(np.abs(squares * (market @ market - 2 * same + squares)) + 1e-12)
    now = (same - squares) * unit
    late, early = products[MOST_LAG + 1 :] * unit, products[MOST_LAG - 1 :: -1] * unit
    overall = now + late[0] + early[0] + (late[1] + early[1]) / 2 - 2 * serial * unit
    delay = (late[0] - early[0] + (late[1] - early[1]) / 2) * np.sign(overall)
    noise = SIGNIFICANT * np.sqrt(2.5 * np.abs(1 - now**2) / n_rows)

    def matters(are_off: Bools, sizes: Floats) -> bool:
        # Realigning costs over half of the rows, which a few thinly traded stocks are not worth.
        is_much = np.abs(sizes[are_off]).sum() > LEAST_MARGIN * np.abs(overall).sum()
        return bool(is_much and np.count_nonzero(are_off) >= 3)

    shifts = [_shifts(products * unit, now)]
    if 2 * np.count_nonzero(now < 2 * noise) > now.size:
        shifts += _shifts_from_groups(scores, n_rows, bool(market @ market < squares.sum()))
    far_noise = chance_bar(MOST_LAG * len(shifts) * now.size, n_rows / 2)

    def is_found(widening: float) -> bool:
        bar = noise * widening + 1e-9
        return matters(max(delay > bar, delay < -bar, key=np.count_nonzero), delay) or any(
            matters(sizes > far_noise * widening, sizes) for sizes in shifts
        )

    return is_found(1.0) and is_found(_clustering(scores) ** 0.5)


def _shifts(fits: Floats, now: Floats) -> Floats:
    """Each asset's largest lead or lag among its `fits` by lag; 0 unless it rivals `now`."""
    sizes: Floats = np.abs(fits[MOST_LAG + 1 :] - fits[MOST_LAG - 1 :: -1]).max(axis=0)
    return sizes * (2 * sizes > np.abs(now))


def _shifts_from_groups(scores: Singles, n_rows: Floats, is_demeaned: bool) -> list[Floats]:
    """The `_shifts` of the assets from each of a few groups that stand in for the market."""
    groups = _stand_ins(scores, n_rows)
    if is_demeaned:
        # An index that was subtracted from late and early assets alike would drown their groups.
        broad = groups[:, 0] / (np.linalg.norm(groups[:, 0]) + np.float32(1e-9))
        scores = scores - np.outer(broad, broad @ scores)
        groups = _stand_ins(scores, n_rows)
    squares = np.einsum("ti,ti->i", scores, scores).astype(np.float64)
    all_fits = (lagged(g, MOST_LAG) @ scores / np.sqrt(squares * (g @ g) + 1e-12) for g in groups.T)
    return [_shifts(fits, fits[MOST_LAG]) for fits in all_fits]


def _stand_ins(scores: Singles, n_rows: Floats) -> Singles:
    """(T, n) for each of a few assets, the sum of those that correlate with it."""
    squares = np.einsum("ti,ti->i", scores, scores) + np.float32(1e-12)
    drawn = drawn_by_value(scores, _STAND_INS)
    correlation = scores.T @ scores[:, drawn] / np.sqrt(np.outer(squares, squares[drawn]))
    correlation *= np.abs(correlation) > SIGNIFICANT / np.sqrt(n_rows[:, None])
    sums: Singles = scores @ correlation.astype(np.float32)
    return sums


def _clustering(scores: Singles) -> float:
    """How much a product of adjacent rows varies more because volatile rows come together."""
    variances = np.einsum("ti,ti->t", scores, scores).astype(np.float64)
    return max(float(np.mean(variances[1:] * variances[:-1]) / variances.mean() ** 2), 1.0)


@kernel("reassoc", "contract")
def _add_products(scores: Singles, sums: Singles, market: Singles) -> None:
    """Each asset's products with itself, on one row and on adjacent rows, and each row's sum."""
    squares, serial, last = sums[0], sums[1], np.zeros(scores.shape[1], np.float32)
    for index in range(len(scores)):
        row, total = scores[index], np.float32(0)
        for asset in range(row.size):
            total += row[asset]
            squares[asset] += row[asset] * row[asset]
            serial[asset] += row[asset] * last[asset]
        market[index], last = total, row
