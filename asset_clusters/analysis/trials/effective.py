"""`effective_trials`: how many strategies were really tried, and whether the best has skill."""

from collections.abc import Hashable
from typing import final

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

from asset_clusters.analysis.inputs import estimator_and_weights, observations
from asset_clusters.analysis.trials.multiple_testing import max_sharpe_test
from asset_clusters.analysis.trials.sharpe import (
    StandardisedTrials,
    expected_max_sharpe,
    probabilistic_sharpe_ratio,
)
from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.errors import InputError
from asset_clusters.core.options import check_whole
from asset_clusters.core.text import counted, encodable, printable
from asset_clusters.core.weights import ObsWeights
from asset_clusters.data.dates import time_order
from asset_clusters.data.labelled import Columns, Labelled, Tables
from asset_clusters.data.tables import Table
from asset_clusters.estimators.clusters import Clusters
from asset_clusters.estimators.factory import factory
from asset_clusters.estimators.pipeline import AbstractClustersEstimator, clusterise
from asset_clusters.placement.wide_table import as_wide_table
from asset_clusters.runtime.parallel import check_n_jobs
from asset_clusters.runtime.progress import check_progress, showing

_IMPOSSIBLE_SHARPE = 5.0
_ENOUGH_TRIALS = 1000  # So many show whether the returns are gross.


@final
@attrs.frozen(kw_only=True, eq=False, repr=False)
class Trials(Labelled):
    """The result of `effective_trials` for N trials. Sharpe ratios are per period, not annualised.

    `to_frame()` gives the table "trials", with each trial's cluster and Sharpe ratio.

    Attributes:
        clusters: The families of similar trials. Their count is not the number to deflate by.
        effective_count: From 1 to N: how many independent trials would have the same 95th
            percentile of the best Sharpe ratio, if none had skill.
        best: The name of the trial with the highest Sharpe ratio. Where lengths differ or rows are
            autocorrelated, it is the one with the most significant Sharpe ratio.
        sharpe_ratio: Its mean over its standard deviation.
        sharpe_ratios: (N,) those of all trials.
        expected_max_sharpe: The best to expect of `effective_count` trials without skill, given
            the observed variance of `sharpe_ratios`.
        deflated_sharpe_ratio: The probability that the best trial's true Sharpe ratio is above
            `expected_max_sharpe` (Bailey and López de Prado, 2014). Where the rows are
            autocorrelated, its standard error allows for that as `p_value` does.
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
        return encodable(
            f"Trials(effective_count={self.effective_count:.1f}, best={self.best!r}, "
            f"p_value={self.p_value:.3g})"
        )

    def _tables(self) -> Tables:
        names, labels, ratios = self.clusters.assets, self.clusters.labels, self.sharpe_ratios
        return {
            "trials": lambda: Columns(
                {"trial": [*names], "cluster": labels, "sharpe_ratio": ratios}
            )
        }

    def _headlines(self) -> list[str]:
        return [
            f"{counted(self.sharpe_ratios.size, 'trial')} in {counted(self.clusters.k, 'cluster')}"
            f"; effective count {self.effective_count:,.1f}"
        ]

    def _shown(self) -> Columns:
        figures = {
            "Sharpe ratio per period": f"{self.sharpe_ratio:.4f}",
            "Expected best without skill": f"{self.expected_max_sharpe:.4f}",
            "Deflated Sharpe ratio": f"{self.deflated_sharpe_ratio:.3f}",
            "p-value": f"{self.p_value:.3g}",
        }
        # The space keeps the two headings apart if a trial is itself named "Best trial".
        return Columns({"Best trial ": [*figures], printable(self.best): [*figures.values()]})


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
    """Cluster backtests, count how many were really tried, and test the best one for skill.

    The count and the p-value come from the distribution of the maximum Sharpe ratio in a bootstrap
    of the rows, so they follow the trials' own correlation, tails, skewness and gaps. The p-value
    also allows for autocorrelation, seasonal echoes and drifting means. Neither depends on the
    clusters.

    Args:
        trial_returns: (n_observations, n_trials) excess returns of every trial, the discarded
            ones too, with NaN for gaps.
        estimator: What clusters the trials; by default `recommended()`.
        weights: The relative importance of each row, for the Sharpe ratios as for the clusters.
        n_resamples: At least 100. The smallest p-value is 1 / (n_resamples + 1).
        block_length: Credit a trial with at most one independent observation for this many rows.
            It is needed only for a memory that is too faint to show, in a few of many trials.
        seed: The same seed gives the same result, whatever `n_jobs` is.
        n_jobs: The number of joblib workers; None follows `joblib.parallel_config`, or else uses
            every core.
        progress: Whether to show a bar; None shows it for a long run in a terminal or notebook.

    Returns:
        The families of trials, their effective count, and the test of the best one.

    Raises:
        InputError: If the table holds prices or gross returns, a trial is constant or too short,
            or an option is out of range.

    Example:
        >>> import numpy as np
        >>> backtests = np.random.default_rng(0).normal(0, 0.01, (1000, 50))
        >>> effective_trials(backtests).p_value > 0.05
        True
        >>> backtests[:, 7] += 0.002
        >>> trials = effective_trials(backtests)
        >>> trials.best, trials.p_value < 0.05
        (7, True)
    """
    check_whole("n_resamples", n_resamples, 100)
    check_whole("seed", seed, 0)
    check_n_jobs(n_jobs)
    check_progress(progress)
    chosen, weights = estimator_and_weights(estimator, weights)
    with showing(progress):
        clusters, values, rows, shares = _cluster(chosen, trial_returns, weights, block_length)

    trials = StandardisedTrials.of(values, shares, rows)
    sharpe_ratios, typical = trials.sharpe_ratios, np.median(trials.sharpe_ratios)
    if typical > _IMPOSSIBLE_SHARPE and abs(np.nanmedian(values[:, :_ENOUGH_TRIALS]) - 1) < 0.1:
        raise InputError(
            f"The typical trial has a Sharpe ratio of {typical:.3g} per row, so these look like "
            "gross returns such as 1.01. Subtract 1."
        )

    best, memory, p_value, effective_count = max_sharpe_test(
        trials,
        n_resamples=n_resamples,
        block_length=block_length,
        seed=seed,
        n_jobs=n_jobs,
        progress=progress,
    )
    threshold = expected_max_sharpe(sharpe_ratios, effective_count)
    return Trials(
        clusters=clusters,
        effective_count=effective_count,
        best=clusters.assets[best],
        sharpe_ratio=float(sharpe_ratios[best]),
        sharpe_ratios=sharpe_ratios,
        expected_max_sharpe=threshold,
        deflated_sharpe_ratio=probabilistic_sharpe_ratio(
            values[rows, best].astype(np.float64), trials.shares, threshold, memory
        ),
        p_value=p_value,
    )


def _cluster(
    estimator: AbstractClustersEstimator,
    table: Table,
    weights: ObsWeights | None,
    block_length: int,
) -> tuple[Clusters, NDArray[np.floating], Ints, Floats | None]:
    """The clusters; the checked values; their rows that have weight, oldest first; those weights.

    A wide table is not copied, since the clustering checks it a block at a time.
    """
    wide = as_wide_table(table, 0)
    values: NDArray[np.floating]
    if wide is None:
        panel, weights = observations(table, weights)
        values, order = panel.values, None
    else:
        values, order = wide.values, time_order(wide.dates)
    rows = np.arange(len(values)) if order is None else order
    shares = None
    if weights is not None:
        shares = (weights if wide is None else wide.match(weights)).shares[rows]
        rows, shares = rows[shares > 0], shares[shares > 0]
    check_whole(f"block_length, for {rows.size} rows,", block_length, 1, rows.size // 2)
    weighted = estimator if weights is None else factory(estimator, weights)
    return clusterise(weighted, table if wide else panel), values, rows, shares
