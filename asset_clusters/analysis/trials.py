"""`effective_trials`: how many strategies were really tried, and whether the best has skill."""

import math
from collections.abc import Hashable
from statistics import NormalDist
from typing import final

import attrs
import numpy as np
from numpy.typing import ArrayLike

from asset_clusters.analysis.inputs import estimator_and_weights, fit, observations
from asset_clusters.analysis.multiple_testing import max_sharpe_test
from asset_clusters.core.arrays import Floats
from asset_clusters.core.errors import InputError
from asset_clusters.core.options import check_whole
from asset_clusters.core.text import aligned, counted, printable
from asset_clusters.core.weights import ObsWeights
from asset_clusters.data.screening import weighted_rows
from asset_clusters.data.tables import Table
from asset_clusters.estimators.clusters import Clusters
from asset_clusters.estimators.pipeline import AbstractClustersEstimator
from asset_clusters.runtime.parallel import check_n_jobs
from asset_clusters.runtime.progress import check_progress

_NORMAL = NormalDist()

_IMPOSSIBLE_SHARPE = 5.0


@final
@attrs.frozen(kw_only=True, eq=False, repr=False)
class Trials:
    """The verdict on N trials. Sharpe ratios are per period, not annualised.

    Attributes:
        clusters: The families of similar trials. Their count is not the number to deflate by.
        effective_count: From 1 to N: how many independent trials would have the same 95th
            percentile of the best Sharpe ratio, if none had skill.
        best: The name of the trial with the highest Sharpe ratio; where lengths differ, with the
            most significant one.
        sharpe_ratio: Its mean over its standard deviation.
        sharpe_ratios: (N,) those of all trials.
        expected_max_sharpe: The best to expect of `effective_count` trials without skill.
        deflated_sharpe_ratio: The probability that the best trial's true Sharpe ratio is above
            `expected_max_sharpe` (Bailey and López de Prado, 2014).
        p_value: The chance of so good a best trial if none has skill. Decide by this.
    """

    clusters: Clusters
    effective_count: float
    best: Hashable
    sharpe_ratio: float
    sharpe_ratios: Floats
    expected_max_sharpe: float
    deflated_sharpe_ratio: float
    p_value: float

    def __repr__(self) -> str:
        return (
            f"Trials(effective_count={self.effective_count:.1f}, best={self.best!r}, "
            f"p_value={self.p_value:.3g})"
        )

    def __str__(self) -> str:
        rows = [
            ("Best trial", printable(self.best)),
            ("Sharpe ratio per period", f"{self.sharpe_ratio:.4f}"),
            ("Expected best without skill", f"{self.expected_max_sharpe:.4f}"),
            ("Deflated Sharpe ratio", f"{self.deflated_sharpe_ratio:.3f}"),
            ("p-value", f"{self.p_value:.3g}"),
        ]
        return (
            f"{counted(self.sharpe_ratios.size, 'trial')} in {counted(self.clusters.k, 'cluster')}"
            f"; effective count {self.effective_count:,.1f}\n\n{aligned(rows)}"
        )


def effective_trials(
    trial_returns: Table,
    *,
    estimator: AbstractClustersEstimator | str | None = None,
    weights: ObsWeights | ArrayLike | None = None,
    n_resamples: int = 2000,
    block_length: int = 1,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Trials:
    """Cluster backtests, count how many were really tried, and test the best against luck.

    The count and the p-value come from the distribution of the maximum Sharpe ratio in a bootstrap
    of the rows, so they follow the trials' own correlation, tails, skewness and gaps, and
    do not depend on the clusters.

    Args:
        trial_returns: (n_observations, n_trials) excess returns of every trial, the discarded
            ones too, with NaN for gaps.
        estimator: What clusters the trials; by default `recommended()`.
        weights: The relative importance of each row, for the Sharpe ratios as for the clusters.
        n_resamples: At least 100. The smallest p-value is 1 / (n_resamples + 1).
        block_length: The consecutive rows that are drawn together. Raise it if returns are
            autocorrelated, as smoothed or overlapping ones are.
        seed: The same seed gives the same result, whatever `n_jobs` is.
        n_jobs: The number of joblib workers; None follows `joblib.parallel_config`, or else uses
            every core.
        progress: Whether to show a bar; None shows it for a long run in a terminal or notebook.
    """
    check_whole("n_resamples", n_resamples, 100)
    check_whole("seed", seed, 0)
    check_n_jobs(n_jobs)
    check_progress(progress)
    chosen, weights = estimator_and_weights(estimator, weights)
    data = observations(trial_returns, weights)
    panel = data.panel
    panel_with_weight, kept_weights = weighted_rows(panel, data.weights)
    n_rows = panel_with_weight.n_observations
    check_whole(f"block_length, for {n_rows} rows,", block_length, 1, n_rows // 2)
    clusters = fit(chosen, data)

    summary = panel_with_weight.summary
    values = (panel_with_weight.values / (summary.high - summary.low)).T
    is_present = ~np.isnan(values)
    values[~is_present] = 0
    shares = is_present * (1.0 if kept_weights is None else kept_weights.shares)
    shares /= shares.sum(axis=1, keepdims=True)
    means = np.einsum("it,it->i", shares, values)
    deviations = values - means[:, None]
    spreads = np.sqrt(np.einsum("it,it,it->i", shares, deviations, deviations))
    counts = 1 / np.einsum("it,it->i", shares, shares)
    sharpe_ratios = means / spreads * np.sqrt(1 - 1 / counts)

    if np.median(sharpe_ratios) > _IMPOSSIBLE_SHARPE and abs(np.median(summary.mean) - 1) < 0.1:
        raise InputError(
            f"The typical trial has a Sharpe ratio of {np.median(sharpe_ratios):.3g} per row, so "
            "these look like gross returns such as 1.01. Subtract 1."
        )

    scale = shares / spreads[:, None]
    best, p_value, effective_count = max_sharpe_test(
        values * scale,
        deviations * scale,
        is_present,
        n_resamples=n_resamples,
        block_length=block_length,
        seed=seed,
        n_jobs=n_jobs,
        progress=progress,
    )
    sharpe_ratio, standard = float(sharpe_ratios[best]), deviations[best] / spreads[best]
    # The variance of this is 1 - skewness * SR + (kurtosis - 1) / 4 * SR^2, and never negative.
    influence = standard - sharpe_ratio / 2 * (standard**2 - 1)
    error = math.sqrt(shares[best] @ influence**2 / (counts[best] - 1))
    hurdle = _expected_maximum(effective_count) / math.sqrt(counts[best] - 1)
    return Trials(
        clusters=clusters,
        effective_count=effective_count,
        best=panel.assets[best],
        sharpe_ratio=sharpe_ratio,
        sharpe_ratios=sharpe_ratios,
        expected_max_sharpe=hurdle,
        deflated_sharpe_ratio=_NORMAL.cdf((sharpe_ratio - hurdle) / max(error, 1e-12)),
        p_value=p_value,
    )


def _expected_maximum(count: float) -> float:
    """Of `count` independent standard normals, by Bailey and López de Prado's approximation."""
    if count <= 1:
        return 0.0
    near, far = _NORMAL.inv_cdf(1 - 1 / count), _NORMAL.inv_cdf(1 - 1 / (count * math.e))
    return max(0.0, (1 - np.euler_gamma) * near + np.euler_gamma * far)
