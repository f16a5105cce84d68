"""Which assets have lately been more volatile, or less, beside the others."""

import numpy as np

from asset_clusters.core.arrays import EPSILON, Floats
from asset_clusters.core.weights import ObsWeights
from asset_clusters.data.gate import match_weights
from asset_clusters.dependence.pairwise.sample import Sample

# An asset that has stopped moving keeps a quarter of its variance, or it would seem riskless.
_MOST_TRUST = 0.75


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
    kept = sample.kept
    decay = match_weights(ObsWeights.exponential(kept.n_observations, half_life), kept).shares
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
    spread = float(shifts @ shifts)
    trust = min(1 - noise / spread, _MOST_TRUST) if spread > noise else 0.0
    return 1 + trust * shifts
