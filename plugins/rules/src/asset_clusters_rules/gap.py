"""The gap statistic, against a market with one factor and no groups."""

from collections.abc import Mapping
from typing import final

import attrs
import numpy as np
from attrs.validators import ge, instance_of

import asset_clusters as ac
from asset_clusters_rules.cells import within_squares

_FITTING_STEPS = 50
_MAX_LOADING = 0.999  # Leaves each simulated asset some noise of its own.
_ROUNDING = 1e-12


def _as_algorithm(alg: ac.AbstractClustersAlgorithm | str) -> ac.AbstractClustersAlgorithm:
    return ac.resolve(alg, ac.AbstractClustersAlgorithm, "clustering algorithm")


@final
@attrs.frozen(kw_only=True)
class GapStatistic(ac.AbstractOptimalNumberClustersAlgorithm):
    """Scores k by Gap(k) = E log W*(k) - log W(k), after Tibshirani, Walther and Hastie (2001).

    W is the within-cluster sum of squares of the standardised returns. W* is the same for as
    many rows of a Gaussian one-factor model, fitted to the correlation. Scoring stops at the
    first k whose gap is within one standard error of the next, so that k wins; it can be 1.

    Attributes:
        alg: Clusters the simulated markets. It should be the estimator's own algorithm.
        n_references: How many markets to simulate.
        seed: The seed of the simulation.
    """

    alg: ac.AbstractClustersAlgorithm = attrs.field(
        factory=ac.HClustAlgorithm, converter=_as_algorithm
    )
    n_references: int = attrs.field(default=20, validator=[instance_of(int), ge(2)])
    seed: int = attrs.field(default=0, validator=[instance_of(int), ge(0)])

    def scores(self, candidates: ac.Candidates) -> Mapping[int, float]:
        if candidates.n_observations is None:
            raise ac.InputError(
                "The gap statistic needs the number of rows behind the matrix. Pass the returns, "
                "or give n_observations to from_correlation, from_covariance or from_distance."
            )
        counts = [k for k in range(1, candidates.max_k + 1) if candidates.admits(k)]
        if counts == [1]:
            return {1: 0.0}
        loadings, rng = fit_loadings(candidates.similarity), np.random.default_rng(self.seed)
        references = np.empty((self.n_references, len(counts)))
        for reference in references:
            correlation = draw_correlation(loadings, candidates.n_observations, rng)
            partitions = self.alg.partitions(np.sqrt((1 - correlation) / 2))
            reference[:] = _log_within(correlation, [partitions.labels(k) for k in counts])
        observed = _log_within(candidates.similarity, [candidates.labels(k) for k in counts])
        gaps = references.mean(axis=0) - observed
        errors = references.std(axis=0) * np.sqrt(1 + 1 / self.n_references)
        is_enough = np.append(gaps[:-1] >= gaps[1:] - errors[1:], True)
        return {counts[index]: float(gaps[index]) for index in range(is_enough.argmax() + 1)}


def fit_loadings(correlation: ac.Floats) -> ac.Floats:
    """The loadings b whose products b_i b_j best fit the correlations, by principal axes."""
    loadings: ac.Floats = correlation[np.einsum("ij,ij->i", correlation, correlation).argmax()]
    for _ in range(_FITTING_STEPS):
        # One power step, on the correlation with the factor's share in place of its diagonal.
        image = correlation @ loadings - (1 - loadings**2) * loadings
        scale = np.sqrt(np.linalg.norm(image) * np.linalg.norm(loadings))
        loadings = np.clip(image / max(float(scale), _ROUNDING), -_MAX_LOADING, _MAX_LOADING)
    return loadings


def draw_correlation(
    loadings: ac.Floats, n_observations: float, rng: np.random.Generator
) -> ac.Floats:
    """A sample correlation of the one-factor model.

    Bartlett's triangular factor stands in for the rows, so a long history costs no more.
    """
    freedom = max(round(n_observations) - 1, 2)
    n_rows = min(freedom, loadings.size + 1)
    shocks = np.triu(rng.standard_normal((n_rows, loadings.size + 1)))
    np.fill_diagonal(shocks, np.sqrt(rng.chisquare(freedom - np.arange(n_rows))))
    rows = shocks[:, 1:] * np.sqrt(1 - loadings**2)
    rows[0] += shocks[0, 0] * loadings
    rows /= np.linalg.norm(rows, axis=0)
    correlation: ac.Floats = rows.T @ rows
    np.fill_diagonal(correlation, 1)
    return np.clip(correlation, -1, 1, out=correlation)


def _log_within(correlation: ac.Floats, partitions: list[ac.Ints]) -> ac.Floats:
    return np.log(np.maximum(within_squares(1 - correlation, partitions), _ROUNDING))
