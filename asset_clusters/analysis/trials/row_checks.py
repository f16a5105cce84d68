"""Whether trials are autocorrelated or skewed, judged against random signs on their rows.

Whole rows change sign together, so the checks hold however the trials are correlated.
"""

import math
from collections.abc import Callable

import numpy as np

from asset_clusters.analysis.trials.autocorrelation import lag_products
from asset_clusters.analysis.trials.sharpe import StandardisedTrials, trial_blocks
from asset_clusters.core.arrays import Floats, Singles
from asset_clusters.runtime.blas import one_blas_thread

TINY = np.float32(1e-30)
"""Added to a divisor that may be zero."""

_N_DRAWS = 100
_LEVEL = 0.05
# One random byte gives eight signs, which is several times faster than drawing each.
_SIGNS_OF_BITS = (
    2 * np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], 1).astype(np.float32) - 1
)


def random_signs(n_draws: int, n_rows: int, rng: np.random.Generator) -> Singles:
    """(n_draws, n_rows) of -1 or 1."""
    size = n_draws * n_rows
    octets = np.frombuffer(rng.bytes(math.ceil(size / 8)), np.uint8)
    return _SIGNS_OF_BITS.take(octets, axis=0).ravel()[:size].reshape(n_draws, n_rows)


def is_any_autocorrelated(trials: StandardisedTrials, rng: np.random.Generator) -> bool:
    """Whether the trials as a whole, or any one of them, are correlated with the row before."""

    def terms(block: slice) -> Singles:
        deviations = trials.deviations[block]
        products = lag_products(deviations)
        # Centring gives independent rows an autocorrelation of -1 / T, which is put back.
        products += np.square(deviations) / trials.counts[block, None].astype(np.float32)
        return products

    # The three tests overlap, so together they are wrong about as often as `_LEVEL`.
    return bool(_p_values(trials, terms, rng).min() <= _LEVEL / 2)


def is_any_skewed(trials: StandardisedTrials, rng: np.random.Generator) -> bool:
    """Whether the trials are skewed, each either way, more than with random signs on the rows."""

    def terms(block: slice) -> Singles:
        deviations = trials.deviations[block]
        counts = trials.is_present[block].sum(axis=1, keepdims=True, dtype=np.float32)
        norms = np.linalg.norm(deviations, axis=1, keepdims=True) + TINY
        standard = deviations * (np.sqrt(counts) / norms)
        # Tanh measures asymmetry as a cube does, but lets no single row decide. Subtracting its
        # mean slope makes the sum insensitive to the error in the trial's mean.
        odd: Singles = np.tanh(standard)
        odd -= standard * (1 - np.square(odd).sum(axis=1, keepdims=True) / counts)
        return odd

    return bool(_p_values(trials, terms, rng)[0] <= _LEVEL)


def _p_values(
    trials: StandardisedTrials, terms: Callable[[slice], Singles], rng: np.random.Generator
) -> Floats:
    """Three p-values for the hypothesis that each trial's `terms` have a mean of zero.

    They test for many trials that depart from it either way, for a single one that does, and for a
    small departure that all share.
    """
    n_trials, n_rows = trials.deviations.shape
    signs = random_signs(1 + _N_DRAWS, n_rows, rng)
    signs[0] = 1  # The first draw is the data as it is.
    squares, maxima, sums = statistics = np.zeros((3, len(signs)))
    with one_blas_thread():
        for block in trial_blocks(n_trials, n_rows):
            values = terms(block)
            scores = signs @ values.T / np.sqrt(np.einsum("it,it->i", values, values) + TINY)
            squares += np.square(scores).sum(axis=1)
            np.maximum(maxima, np.abs(scores).max(axis=1), out=maxima)
            sums += scores.sum(axis=1)
    p_values: Floats = np.mean(np.abs(statistics) >= np.abs(statistics[:, :1]), axis=1)
    return p_values
