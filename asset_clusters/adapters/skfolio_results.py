"""A finished result, on the assets of an optimiser and in their order."""

from collections.abc import Hashable, Sequence

import numpy as np

from asset_clusters.adapters.skfolio_callers import optimiser_columns
from asset_clusters.core.arrays import Ints
from asset_clusters.core.errors import InputError, listing
from asset_clusters.data.panel import Panel
from asset_clusters.data.tables import Table
from asset_clusters.dependence.deferred import DeferredCorrelation
from asset_clusters.estimators.clusters import Clusters
from asset_clusters.tree.agglomeration import agglomerate
from asset_clusters.tree.dendrogram import Dendrogram
from asset_clusters.tree.leaves import Leaves


def matched(result: Clusters, table: Table, matrix: Panel, held: Ints | None = None) -> Clusters:
    """The result on the `held` columns of a distance `table`, which was read as `matrix`."""
    held = np.arange(matrix.n_assets) if held is None else held
    columns: Sequence[Hashable] | None = matrix.assets
    if isinstance(table, np.ndarray):
        # HRP and Schur drop names that are not text, such as tickers that are numbers.
        is_named = set(result.assets) != set(range(len(result.assets)))
        columns = optimiser_columns()
        if columns and not (is_named or set(columns) <= set(result.assets)):
            columns = None
    if columns is None or len(columns) != matrix.n_assets:
        if matrix.n_assets != len(result.assets):
            raise InputError(
                f"The result has {len(result.assets)} assets, and the optimiser {matrix.n_assets} "
                "without names. Give it a dataframe whose columns are named."
            )
        return rearranged(result, held, [result.assets[column] for column in held.tolist()])
    names = [columns[column] for column in held.tolist()]
    position = {asset: column for column, asset in enumerate(result.assets)}
    if missing := [name for name in names if name not in position]:
        raise InputError(
            f"The result has no cluster for {listing(missing, most=5)}. Cluster the optimiser's "
            "own assets, or leave these out of its returns."
        )
    return rearranged(result, np.array([position[name] for name in names]), names)


def rearranged(result: Clusters, sources: Ints, names: Sequence[Hashable]) -> Clusters:
    """The result for assets that take the places of its `sources`, which may repeat."""
    if tuple(names) == result.assets and np.array_equal(sources, np.arange(sources.size)):
        return result
    tree = Leaves.of(tree_over_clusters(result))
    kept = tree.keep(np.bincount(sources, minlength=tree.order.size) > 0)
    order = np.argsort(np.argsort(tree.order)[sources], kind="stable")
    heights = np.zeros(sources.size)
    heights[np.append(True, np.diff(sources[order]) != 0)] = kept.heights
    cells = np.ix_(sources, sources)
    return Clusters(
        res=Leaves(order, heights).to_dendrogram(),
        S=(result.S if result.has_correlation else result.correlation)[cells],
        D=result.D[cells],
        k=np.unique(result.labels[sources]).size,
        assets=names,
        n_observations=result.n_observations,
        pearson=DeferredCorrelation(result.correlation[cells]),
    )


def tree_over_clusters(result: Clusters) -> Dendrogram:
    """The result's tree; for a flat one, average linkage within clusters and then between them."""
    if isinstance(result.res, Dendrogram):
        return result.res
    if len(result.assets) == 1:
        return Dendrogram(np.empty((0, 4)))
    is_apart = result.labels[:, None] != result.labels
    return Dendrogram(agglomerate(result.D + is_apart * (1 + result.D.max()), "average"))
