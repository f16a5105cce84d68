"""`AssetClusterer`: a scikit-learn transformer from asset returns to cluster returns."""

from collections.abc import Hashable
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from asset_clusters.adapters.base import Adapter
from asset_clusters.adapters.conventions import returns_or_features
from asset_clusters.adapters.covariance import Covariance as Covariance
from asset_clusters.core.arrays import Floats, Ints
from asset_clusters.core.errors import InputError, listing, warn
from asset_clusters.core.weights import ObsWeights
from asset_clusters.data.panel import Panel
from asset_clusters.data.prices import LevelsError
from asset_clusters.data.tables import Table
from asset_clusters.estimators.clusters import Clusters
from asset_clusters.estimators.factory import factory
from asset_clusters.estimators.group_means import group_means
from asset_clusters.estimators.pipeline import AbstractClustersEstimator, clusterise
from asset_clusters.estimators.recommended import estimator_or_default

__all__ = ["AssetClusterer", "Covariance"]


class AssetClusterer(TransformerMixin, Adapter):
    """Clusters the columns of X, like `FeatureAgglomeration`, and chooses how many clusters.

    Args:
        estimator: Any clusters estimator. None means `recommended()`. Its fields are nested
            parameters, such as `estimator__alg__linkage`.
        k: Exactly this many clusters, in place of the estimator's rule.
        max_k: At most this many clusters.
        as_features: Whether to take the columns as they stand, even if they look like prices.

    Attributes:
        labels_: (n_assets,) each column's cluster.
        n_clusters_: The number of clusters.
        result_: The whole `Clusters`.

    Example:
        >>> import asset_clusters as ac
        >>> from asset_clusters.adapters.sklearn import AssetClusterer
        >>> returns = ac.simulate_market((10, 8, 7), 500).returns
        >>> AssetClusterer(k=3).fit_transform(returns).shape
        (500, 3)
    """

    labels_: Ints
    n_clusters_: int
    result_: Clusters

    _allows_gaps: ClassVar[bool] = True

    def __init__(
        self,
        estimator: AbstractClustersEstimator | str | None = None,
        k: int | None = None,
        max_k: int | None = None,
        *,
        as_features: bool = False,
    ) -> None:
        self.estimator = estimator
        self.k = k
        self.max_k = max_k
        self.as_features = as_features

    def fit(
        self, X: Table, y: object = None, sample_weight: ObsWeights | ArrayLike | None = None
    ) -> Self:
        """Cluster the columns.

        Args:
            X: (n_observations, n_assets) returns or features, with NaN for gaps.
            y: Not used. It is there for scikit-learn's pipelines.
            sample_weight: (n_observations,) relative weights, whose scale does not matter. For
                counts of repeated rows, pass `ObsWeights(counts, "frequency")`.

        Returns:
            This estimator, fitted.

        Raises:
            InputError: If the table or the weights cannot be used, `k` is impossible, or the
                columns look like prices and `as_features` is not set.
        """
        estimator = estimator_or_default(self.estimator).with_count(self.k, self.max_k)
        if sample_weight is not None:
            estimator = factory(estimator, sample_weight)
        returns = returns_or_features(X, is_features=self.as_features)
        self._fitted_on_features = returns.is_features
        self.result_ = clusterise(estimator, returns)
        self.labels_, self.n_clusters_ = self.result_.labels.copy(), self.result_.k
        self._record_assets(returns.assets)
        self._fitted_on_names = _has_names(X)
        return self

    def transform(self, X: Table) -> Floats:
        """Average the returns within each cluster.

        Args:
            X: (n_observations, n_assets) returns, with NaN for gaps. Its columns are matched by
                name if both this table and the fitted one have names, and otherwise by position.

        Returns:
            (n_observations, n_clusters) the mean of the members that have a value in each row, or
            NaN where none has.

        Raises:
            InputError: If the assets are not those that were fitted.
            NotFittedError: If `fit` has not been called.
        """
        check_is_fitted(self)
        try:
            returns = returns_or_features(X, min_rows=0, is_features=self._fitted_on_features)
        except LevelsError as suspicion:
            # A few rows of features can look like prices, and their mean is right in any case.
            warn(str(suspicion))
            returns = returns_or_features(X, min_rows=0, is_features=True)
        labels = self.labels_
        if self._fitted_on_names and _has_names(X):
            labels = labels[_positions(returns.assets, self.result_.assets)]
        elif returns.n_assets != labels.size:
            raise InputError(
                f"X has {returns.n_assets} features, but {type(self).__name__} is expecting "
                f"{labels.size} features as input. Give one column for each asset that it fitted."
            )
        return group_means(returns.values, labels, self.n_clusters_)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """Name the columns that `transform` gives.

        Args:
            input_features: The fitted columns' names, which are only checked.

        Returns:
            (n_clusters,) the names "cluster_0", "cluster_1" and so on.

        Raises:
            ValueError: If `input_features` are not the fitted names.
        """
        # Called for its checks: that the estimator is fitted, and on these names.
        OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return np.array([f"cluster_{label}" for label in range(self.n_clusters_)], dtype=object)


def _has_names(table: Table) -> bool:
    if isinstance(table, Panel):
        return table.assets != tuple(range(table.n_assets))
    return hasattr(table, "columns")


def _positions(given: tuple[Hashable, ...], fitted: tuple[Hashable, ...]) -> list[int]:
    position = {name: column for column, name in enumerate(fitted)}
    if unseen := [name for name in given if name not in position]:
        raise InputError(f"Assets {listing(unseen)} were not seen in fit. Drop them, or fit again.")
    columns = [position.pop(name) for name in given]
    if position:
        raise InputError(
            f"Assets {listing(position)} were seen in fit and are now missing. Add them as columns "
            "of NaN, or fit again."
        )
    return columns
