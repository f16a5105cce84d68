"""The Optimal Number of Clusters algorithm of López de Prado and Lewis (2019)."""

from collections.abc import Hashable, Iterator, Mapping
from typing import ClassVar, Literal, final, overload

import attrs
import numpy as np

from asset_clusters.core.arrays import SAME_ARRAY, Floats, Ints
from asset_clusters.core.errors import InputError, warn
from asset_clusters.core.factory import FPROP
from asset_clusters.core.options import instance, whole
from asset_clusters.data.panel import Panel
from asset_clusters.data.tables import Table
from asset_clusters.dependence.cleaning.processing import ProcessedCovariance
from asset_clusters.dependence.distances.formulas import Distance, root_of_complement
from asset_clusters.dependence.estimate import (
    AbstractCovarianceEstimator,
    Estimate,
    as_covariance_estimator,
)
from asset_clusters.dependence.estimate_and_distance import measure_dependence
from asset_clusters.dependence.ready import ReadyDistance, from_correlation, square_matrix
from asset_clusters.estimators.clusters import AbstractClusteringResult, Clusters
from asset_clusters.estimators.onc_search import Partition, Settings, find_partition
from asset_clusters.estimators.pipeline import AbstractClustersEstimator
from asset_clusters.estimators.steps import as_result
from asset_clusters.runtime.parallel import check_n_jobs
from asset_clusters.selection.choice import Choice
from asset_clusters.tree.partitions import FlatClustering, groups_of


@final
@attrs.frozen(kw_only=True)
class OncEstimator(AbstractClustersEstimator):
    """The Optimal Number of Clusters algorithm, ONC, of López de Prado and Lewis (2019).

    It runs k-means on the rows of D = sqrt((1 - rho) / 2), `repeat` times for every count from 2 to
    N - 1, and keeps the run of highest quality. The quality of a run, or of one cluster, is the
    mean of its silhouettes over their standard deviation. If more than two clusters are of less
    than average quality, their members are pooled and searched again. The new partition is kept if
    its clusters' mean quality beats that of the clusters that were pooled.

    The result's `scores` hold the best quality at each count, and at `k` that of the result.

    Attributes:
        ce: The covariance estimator, or its name.
        repeat: The number of random starts for each count.
        seed: The same seed gives the same clusters, whatever `n_jobs` is.
        max_k: The most clusters to try or to return. None tries every count.
        absolute: Whether to use |rho|, so that an item and its mirror image belong together.
        n_jobs: The number of joblib workers. None or -1 uses every core.
        progress: Whether to show a bar. None shows it for a long run in a terminal or notebook.

    Example:
        >>> import asset_clusters as ac
        >>> returns = ac.simulate_market((10, 8, 7), group=1.5).returns
        >>> ac.clusterise(ac.OncEstimator(), returns).k
        3
    """

    checks_its_data: ClassVar[bool] = True

    ce: AbstractCovarianceEstimator = attrs.field(
        factory=ProcessedCovariance, converter=as_covariance_estimator, metadata=FPROP
    )
    repeat: int = attrs.field(default=10, validator=whole(1))
    seed: int = attrs.field(default=42, validator=whole(0))
    max_k: int | None = attrs.field(default=None, validator=attrs.validators.optional(whole(1)))
    absolute: bool = attrs.field(default=False, validator=instance(bool))
    n_jobs: int | None = None
    progress: bool | None = attrs.field(
        default=None, validator=attrs.validators.optional(instance(bool))
    )

    def __attrs_post_init__(self) -> None:
        check_n_jobs(self.n_jobs, "OncEstimator.n_jobs")

    def cluster(self, data: Table | Estimate, axis: int) -> Clusters:
        dependence = measure_dependence(Distance(), self.ce, data, axis)
        distance, found = _search(self, dependence.estimate)
        res = FlatClustering(assignments=found.labels)
        return as_result(dependence, distance, Choice(res, res.k, found.scores))


@final
@attrs.frozen(kw_only=True, repr=False)
class OncResult(AbstractClusteringResult, Mapping[str, object]):
    """What `get_onc_clusters` finds. Each field is also a key, as in `result["clusters"]`.

    Attributes:
        clusters: The positions in each cluster, by label; labels follow the first members.
        silhouette_scores: (N,) silhouettes between rows of D, in the order of the input.
        ordered_correlation: The (N, N) correlation, with rows and columns in `order`.
        assets: The column names as they came in, or 0 to N - 1.
    """

    clusters: dict[int, list[int]]
    silhouette_scores: Floats = attrs.field(eq=SAME_ARRAY)
    ordered_correlation: Floats = attrs.field(eq=SAME_ARRAY)
    assets: tuple[Hashable, ...]

    @property
    def labels(self) -> Ints:
        """(N,) each item's cluster, from 0 to k - 1."""
        sizes = [len(members) for members in self.clusters.values()]
        positions = np.concatenate([*self.clusters.values()])
        return np.repeat([*self.clusters], sizes)[np.argsort(positions)]

    @overload
    def __getitem__(self, key: Literal["clusters"]) -> dict[int, list[int]]: ...
    @overload
    def __getitem__(self, key: Literal["silhouette_scores", "ordered_correlation"]) -> Floats: ...
    @overload
    def __getitem__(self, key: str) -> object: ...
    def __getitem__(self, key: str) -> object:
        return attrs.asdict(self, recurse=False)[key]

    def __iter__(self) -> Iterator[str]:
        return iter(attrs.fields_dict(OncResult))

    def __len__(self) -> int:
        return len(attrs.fields_dict(OncResult))

    def __repr__(self) -> str:
        return f"OncResult(k={len(self.clusters)}, <{len(self.assets)} items>)"


def get_onc_clusters(
    corr: Table | Estimate,
    repeat: int = 10,
    seed: int = 42,
    *,
    max_k: int | None = None,
    absolute: bool = False,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> OncResult:
    """Cluster a correlation matrix by ONC (López de Prado and Lewis, 2019).

    `OncEstimator` describes the search, and does the same from returns.

    Args:
        corr: (N, N) with N at least 2, as an array, a dataframe or a list of lists. A covariance
            is rescaled. Correlations outside [-1, 1] are clamped, with a warning.
        repeat: The number of random starts for each count.
        seed: The same seed gives the same clusters, whatever `n_jobs` is.
        max_k: The most clusters to try or to return. None tries every count.
        absolute: Whether to use |rho|, so that an item and its mirror image belong together.
        n_jobs: The number of joblib workers. None or -1 uses every core.
        progress: Whether to show a bar. None shows it for a long run in a terminal or notebook.

    Returns:
        The clusters, of which there are at least two unless all rows are the same or `max_k` is 1.

    Raises:
        InputError: If the matrix is not square, symmetric and finite, or an option is out of range.

    Example:
        >>> import asset_clusters as ac
        >>> corr = [[1, 0.9, 0, 0], [0.9, 1, 0, 0], [0, 0, 1, 0.8], [0, 0, 0.8, 1]]
        >>> ac.get_onc_clusters(corr).clusters
        {0: [0, 1], 1: [2, 3]}
    """
    options = OncEstimator(
        repeat=repeat, seed=seed, max_k=max_k, absolute=absolute, n_jobs=n_jobs, progress=progress
    )
    estimate = corr if isinstance(corr, Estimate) else from_correlation(_clamped(corr))
    if len(estimate.assets) < 2:
        raise InputError("ONC needs the correlations of at least two items; got a single row.")
    labels, silhouettes, _ = _search(options, estimate)[1]
    order = np.argsort(labels, kind="stable")
    return OncResult(
        clusters=groups_of(labels, range(labels.size)),
        silhouette_scores=silhouettes,
        ordered_correlation=estimate.correlation[np.ix_(order, order)],
        assets=estimate.assets,
    )


def _clamped(corr: Table) -> Panel:
    values, assets = square_matrix(corr, "correlation")
    i, j = divmod(int(np.abs(values).argmax()), len(values))
    if abs(values[i, j]) > 1 + 1e-6 and np.allclose(values.diagonal(), 1, rtol=0, atol=1e-6):
        warn(
            f"Items {assets[i]!r} and {assets[j]!r} have a correlation of {values[i, j]:.6g}, so "
            "the matrix is clamped to [-1, 1]."
        )
        np.clip(values, -1, 1, out=values)
    return Panel(values=values, assets=assets)


def _search(options: OncEstimator, estimate: Estimate) -> tuple[Floats, Partition]:
    if not isinstance(estimate, ReadyDistance):
        rho = np.abs(estimate.correlation) if options.absolute else estimate.correlation
        distance = root_of_complement(rho, 0.5)
    elif options.absolute:
        raise InputError(
            "absolute=True cannot apply to ready distances. Pass correlations, or leave it out."
        )
    else:
        distance = estimate.distance
    settings = Settings(options.repeat, options.seed, options.n_jobs, options.progress)
    return distance, find_partition(distance, options.max_k or len(distance), settings)
