"""How each asset's volatility and market loading have lately differed from its usual ones."""

import numpy as np

from asset_clusters.core.arrays import EPSILON, Floats
from asset_clusters.core.weights import ObsWeights
from asset_clusters.data.gate import match_weights
from asset_clusters.dependence.pairwise.sample import Sample

# An asset that has stopped moving keeps a quarter of its variance, or it would seem riskless.
_MOST_TRUST = 0.75
# A loading needs more rows than a volatility does, so its half-life is this many times as long.
_LOADING_MEMORY = 3


def recent_variance_ratios(sample: Sample, half_life: float) -> Floats:
    """Each asset's recent variance over its usual one, relative to the average asset's.

    The ratios are shrunk towards 1 by the share of their spread that is sampling noise, so rows
    in no particular order give ratios near 1.

    Args:
        sample: Returns without jumps. Undated rows run from the oldest to the newest.
        half_life: The age, in rows, at which a row counts half.

    Returns:
        (N,) positive ratios.
    """
    kept, decay = sample.kept, _decay(sample, half_life)
    squares = np.square(sample.deviations())
    present = ~np.isnan(kept.values)
    # The deviations carry their rows' weights, so a sum over rows is a weighted one.
    squares *= (1.0 if sample.coverage is None else sample.coverage) / squares.sum(axis=0)
    typical = squares.sum(axis=1) / present.sum(axis=1).clip(1)
    # An asset is compared with the others on the rows that it has.
    squares *= np.einsum("t,ti->i", typical, present) / squares.sum(axis=0)
    surprises = np.subtract(squares, typical[:, None], out=squares, where=present)

    # The floor matters only if no asset has moved in the recent rows.
    recent = max(float(decay @ typical), EPSILON * float(typical.mean()))
    shifts: Floats = decay @ surprises / recent
    contrast = decay / recent - 1 / typical.sum()
    noise = float(contrast**2 @ np.einsum("ti,ti->t", surprises, surprises))
    return 1 + _without_noise(shifts, noise)


def recent_loading_shifts(sample: Sample, market: Floats, half_life: float) -> Floats:
    """Each asset's recent loading on the market less its usual one, shrunk as the ratios are.

    Args:
        sample: Returns without jumps. Undated rows run from the oldest to the newest.
        market: (N,) the market's weights on the standardised assets.
        half_life: That of the volatilities.

    Returns:
        (N,) shifts, in deviations of the asset for one deviation of the market.
    """
    scores, present = sample.deviations(), ~np.isnan(sample.kept.values)
    scores = scores / np.linalg.norm(scores, axis=0)
    factor = scores @ market
    factor /= np.linalg.norm(factor)
    usual = factor @ scores / np.maximum(np.einsum("t,ti->i", factor**2, present), EPSILON)
    residuals = np.subtract(scores, np.outer(factor, usual), out=scores, where=present)

    recent = _decay(sample, _LOADING_MEMORY * half_life) * factor
    contrast = recent / max(float(recent @ factor), EPSILON) - factor
    noise = float(contrast**2 @ np.einsum("ti,ti->t", residuals, residuals))
    return _without_noise(contrast @ residuals, noise)


def _decay(sample: Sample, half_life: float) -> Floats:
    kept = sample.kept
    return match_weights(ObsWeights.exponential(kept.n_observations, half_life), kept).shares


def _without_noise(shifts: Floats, noise: float) -> Floats:
    """The shifts, times the share of their summed squares that is not `noise`."""
    spread = float(shifts @ shifts)
    return shifts * (min(1 - noise / spread, _MOST_TRUST) if spread > noise else 0.0)
