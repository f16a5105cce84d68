"""The covariance estimators that `ClusteredCovariance` is measured against."""

import numpy as np
from bahc import BAHC
from sklearn.covariance import ledoit_wolf

import asset_clusters as ac

BAHC_ORDERS = (1, 3, 7, 15)


def linear_shrinkage(returns: ac.Floats) -> ac.Floats:
    return ledoit_wolf(returns)[0]


def quadratic_inverse(returns: ac.Floats) -> ac.Floats:
    """Ledoit and Wolf (2022), applied to the correlation and scaled by the sample deviations."""
    n, p = len(returns) - 1, returns.shape[1]
    values, vectors = np.linalg.eigh(np.corrcoef(returns.T))
    ratio, inverse = p / n, 1 / values[max(0, p - n) :].clip(1e-12)
    bandwidth = min(ratio**2, ratio**-2) ** 0.35 / p**0.35
    own = inverse[:, None]
    denominator = (own - inverse) ** 2 + (bandwidth * own) ** 2
    theta = (own * (own - inverse) / denominator).mean(axis=0)
    amplitude = theta**2 + (bandwidth * own**2 / denominator).mean(axis=0) ** 2
    if p <= n:
        mix = (1 - ratio) ** 2 + 2 * ratio * (1 - ratio) * theta + ratio**2 * amplitude
        shrunk = 1 / (inverse * mix)
    else:
        unmeasured = np.full(p - n, 1 / ((ratio - 1) * inverse.mean()))
        shrunk = np.concatenate([unmeasured, 1 / (inverse * amplitude)])
    deviations = returns.std(axis=0, ddof=1)
    return (vectors * (shrunk * p / shrunk.sum())) @ vectors.T * np.outer(deviations, deviations)


class MendedBAHC(BAHC):
    """The package shifts all four columns of a tree with a negative height, which SciPy refuses."""

    def _shift_dendrogram(self, dendrogram: ac.Floats) -> tuple[ac.Floats, float]:
        offset = min(dendrogram[:, 2].min(), 0)
        dendrogram[:, 2] -= offset
        return dendrogram, offset


def bootstrapped_hierarchies(returns: ac.Floats, resamples: int) -> ac.Floats:
    """k-BAHC (Bongiorno and Challet, 2022) at each of `BAHC_ORDERS`, from the `bahc` package."""
    return MendedBAHC(returns.T, list(BAHC_ORDERS), resamples, "no-neg", seed=0).filter_matrix()
