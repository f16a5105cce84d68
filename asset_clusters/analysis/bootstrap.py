"""`stability`: how much of a clustering survives a block bootstrap."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple, final

import attrs
import numpy as np
from numpy.typing import ArrayLike

from asset_clusters.analysis.agreement import coassociation, mean_overlaps
from asset_clusters.analysis.inputs import estimator_and_weights, fit, observations, usable_columns
from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.errors import InputError, PluginError, warn
from asset_clusters.core.options import check_whole
from asset_clusters.core.text import counted
from asset_clusters.core.weights import ObsWeights
from asset_clusters.data.gate import Observations
from asset_clusters.data.labelled import Columns, Labelled, Matrix, Tables
from asset_clusters.data.screening import MIN_OBSERVATIONS
from asset_clusters.data.tables import Table
from asset_clusters.estimators.clusters import Clusters
from asset_clusters.estimators.pipeline import AbstractClustersEstimator
from asset_clusters.runtime.parallel import check_n_jobs, parallel_map
from asset_clusters.runtime.progress import check_progress

# Below this many rows times assets squared, a fit mostly holds the GIL, so threads do not help.
_THREADED_FROM = 2e7
_DOUBTFUL = 0.75  # A member is singled out below this share of its cluster's confidence.


@final
@attrs.frozen(kw_only=True, eq=False, repr=False)
class Stability(Labelled):
    """What resampling says of a clustering. A value that no resample could measure is NaN.

    `to_frame` gives the confidences of "assets" or "clusters", "coassociation" or "k_counts".

    Attributes:
        result: The clusters of the full sample.
        coassociation: (N, N) share of the resamples holding both assets that put them together.
        asset_confidence: (N,) from 0 to 1: the mean Jaccard overlap, |A and B| / |A or B|, of
            the asset's cluster A in the full sample and its cluster B in a resample.
        cluster_confidence: (k,) the mean confidence of each cluster's members.
        k_counts: How many resamples chose each number of clusters, in rising order of k.
        block_length: The rows in each block.
    """

    result: Clusters
    coassociation: Floats
    asset_confidence: Floats
    cluster_confidence: Floats
    k_counts: dict[int, int]
    block_length: int

    @property
    def n_resamples(self) -> int:
        """The number of resamples that were clustered."""
        return sum(self.k_counts.values())

    def __repr__(self) -> str:
        return f"Stability({self.result!r}, <{counted(self.n_resamples, 'resample')}>)"

    def _tables(self) -> Tables:
        names, labels, counts = self.result.assets, self.result.labels, self.k_counts
        return {
            "assets": lambda: Columns(
                {"asset": [*names], "cluster": labels, "confidence": self.asset_confidence}
            ),
            "clusters": lambda: Columns(self._cluster_columns()),
            "coassociation": lambda: Matrix(self.coassociation, "asset", names, names),
            "k_counts": lambda: Columns({"k": [*counts], "resamples": [*counts.values()]}),
        }

    def _cluster_columns(self) -> dict[str, list[object]]:
        return {
            "cluster": [*range(self.result.k)],
            "size": np.bincount(self.result.labels).tolist(),
            "confidence": self.cluster_confidence.tolist(),
        }

    def _headlines(self) -> list[str]:
        commonest = sorted(Counter(self.k_counts).most_common(6))
        counts = ", ".join(f"k={k} in {n:,}" for k, n in commonest)
        counts += ", ..." if len(commonest) < len(self.k_counts) else ""
        return [
            f"{counted(self.result.k, 'cluster')} of {counted(len(self.result.assets), 'asset')}",
            f"{counted(self.n_resamples, 'resample')}: {counts}",
        ]

    def _shown(self) -> Columns:
        result, confidence = self.result, self.asset_confidence
        doubtful: list[list[str]] = [[] for _ in range(result.k)]
        for member in np.argsort(confidence, kind="stable").tolist():
            label = result.labels[member]
            if confidence[member] < _DOUBTFUL * self.cluster_confidence[label]:
                doubtful[label].append(f"{result.assets[member]} ({confidence[member]:.2f})")
        rounded = [f"{value:.2f}" for value in self.cluster_confidence]
        shown: dict[str, Collection[object]] = {"confidence": rounded, "doubtful members": doubtful}
        return Columns({**self._cluster_columns(), **shown}, n_numeric=3)


def stability(
    returns: Table,
    *,
    estimator: AbstractClustersEstimator | str | None = None,
    weights: ObsWeights | ArrayLike | None = None,
    n_resamples: int = 200,
    block_length: int | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Stability:
    """Cluster the returns, then block-bootstrap resamples of them, and measure the agreement.

    The bootstrap is double-or-nothing: a resample keeps a random half of the blocks. Its
    correlations vary about the sample's as much as when blocks are drawn with replacement, but no
    row repeats, so a rule that tests against noise knows how many observations it really has.

    Args:
        returns: (n_observations, n_assets), with NaN for gaps. An asset sits out the resamples
            in which it is too short or constant.
        estimator: Any clusters estimator or its name; by default `recommended()`.
        weights: One weight per row; each row takes its weight into a resample.
        n_resamples: The number of resamples.
        block_length: The consecutive rows that stay together, so that volatile spells survive;
            by default the cube root of the number of rows.
        seed: The same seed gives the same result, whatever `n_jobs` is.
        n_jobs: The number of joblib workers; None follows `joblib.parallel_config`, or else uses
            every core.
        progress: Whether to show a bar; None shows it for a long run in a terminal or notebook.

    Returns:
        The clusters of the full sample, and the confidence in each cluster and asset.

    Raises:
        InputError: If the table does not hold returns, or no resample can be clustered.

    Example:
        >>> import asset_clusters as ac
        >>> found = stability(ac.simulate_market((8, 6, 5), 500).returns, n_resamples=10)
        >>> found.result.k, bool(found.cluster_confidence.min() > 0.9)
        (3, True)
    """
    check_whole("n_resamples", n_resamples, 1)
    check_whole("seed", seed, 0)
    check_n_jobs(n_jobs)
    check_progress(progress)
    chosen, weights = estimator_and_weights(estimator, weights)
    data = observations(returns, weights)
    panel = data.panel
    n_rows = panel.n_observations
    if n_rows < 2 * MIN_OBSERVATIONS:
        raise InputError(
            f"Got {n_rows} rows; a resample keeps half of them, so stability needs at least "
            f"{2 * MIN_OBSERVATIONS}. Give more rows."
        )
    block_length = round(n_rows ** (1 / 3)) if block_length is None else block_length
    check_whole(f"block_length, for {n_rows} rows,", block_length, 1, n_rows // 2)
    result = fit(chosen, data)
    undated = attrs.evolve(panel, dates=None)  # Dates are slow to pick and to send to workers.
    undated.mark_checked()
    outcomes = parallel_map(
        _cluster_resample,
        _Bootstrap(chosen, Observations(undated, data.weights), block_length, seed),
        range(n_resamples),
        label="Resamples",
        n_jobs=n_jobs,
        progress=progress,
        is_light=estimator is None and n_rows * panel.n_assets**2 < _THREADED_FROM,
    )
    labels = _successes(outcomes)
    confidence = mean_overlaps(result.labels, labels)
    return Stability(
        result=result,
        coassociation=coassociation(labels),
        asset_confidence=confidence,
        cluster_confidence=_cluster_means(confidence, result),
        k_counts=dict(sorted(Counter((labels.max(axis=1) + 1).tolist()).items())),
        block_length=int(block_length),
    )


def half_of_the_blocks(n_rows: int, block_length: int, rng: np.random.Generator) -> Ints:
    """Half of the rows, in order. Blocks start anywhere and wrap, so every row is as likely."""
    blocks = np.roll(np.arange(n_rows) // block_length, rng.integers(n_rows))
    turns = rng.permutation(blocks.max() + 1)[blocks]
    return np.sort(np.argsort(turns, kind="stable")[: n_rows // 2])


class _Bootstrap(NamedTuple):
    estimator: AbstractClustersEstimator
    data: Observations
    block_length: int
    seed: int


def _cluster_resample(bootstrap: _Bootstrap, index: int) -> Ints | str:
    """Each asset's label, -1 if it sat out; or why the resample could not be clustered."""
    estimator, data, block_length, seed = bootstrap
    rng = np.random.default_rng([seed, index])
    rows = half_of_the_blocks(data.panel.n_observations, block_length, rng)
    try:
        resample = data.take_rows(rows)
        columns = usable_columns(resample)
        if columns.size == 0:
            return "No asset had enough rows."
        result = fit(estimator, resample.take_assets(columns))
    except PluginError:
        raise
    except InputError as error:  # Such as histories that no longer overlap.
        return str(error)
    labels = np.full(data.panel.n_assets, -1)
    labels[columns] = result.labels
    return labels


def _successes(outcomes: list[Ints | str]) -> Ints:
    failures = [outcome for outcome in outcomes if isinstance(outcome, str)]
    if len(failures) == len(outcomes):
        raise InputError(f"No resample of half the rows could be clustered. {failures[0]}")
    if failures:
        warn(
            f"{len(failures)} of {len(outcomes)} resamples could not be clustered, and are left "
            f"out. The first: {failures[0]}"
        )
    return np.array([outcome for outcome in outcomes if not isinstance(outcome, str)])


def _cluster_means(confidence: Floats, result: Clusters) -> Floats:
    is_known = ~np.isnan(confidence)
    labels = result.labels[is_known]
    with np.errstate(invalid="ignore"):
        return np.bincount(labels, confidence[is_known], result.k) / np.bincount(
            labels, minlength=result.k
        )
