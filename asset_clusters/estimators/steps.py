"""The steps from a measure of dependence to a result, which the estimators share."""

from typing import NamedTuple

import attrs
import numpy as np

from asset_clusters.algorithms.base import AbstractClustersAlgorithm, run_algorithm
from asset_clusters.algorithms.hierarchical import HClustAlgorithm
from asset_clusters.algorithms.linkages import AbstractLinkage
from asset_clusters.core.arrays import Floats, read_only
from asset_clusters.dependence.estimate_and_distance import Dependence
from asset_clusters.dependence.market import without_factors
from asset_clusters.estimators.clusters import Clusters
from asset_clusters.grouping.common_factors import CommonFactors
from asset_clusters.grouping.search import GroupSearch
from asset_clusters.grouping.signs import aligning_signs
from asset_clusters.registry.names import resolve
from asset_clusters.runtime.memory import require_matrices
from asset_clusters.selection.choice import AbstractOptimalNumberClustersEstimator, Choice
from asset_clusters.selection.factor_rules import FactorEvidence
from asset_clusters.tree.dendrogram import Dendrogram
from asset_clusters.tree.nesting import nest
from asset_clusters.tree.partitions import AbstractPartitions


class Fit(NamedTuple):
    """A result, the search that found its groups, if any, and how many factors were removed."""

    result: Clusters
    search: GroupSearch | None
    n_factors: int


def cluster_dependence(
    dependence: Dependence,
    alg: AbstractClustersAlgorithm,
    onc: AbstractOptimalNumberClustersEstimator,
    factors: CommonFactors | None,
    ignores_sign: bool,
) -> Fit:
    """Remove common factors, run the algorithm, choose the count, and let the assets move."""
    estimate, rows = dependence.estimate, dependence.estimate.asset_rows
    reassigning = alg if isinstance(alg, HClustAlgorithm) and alg.reassign else None
    distance = read_only(dependence.to_distance(estimate))
    partitions = run_algorithm(alg, distance)
    search, notes, levels, n_factors = None, [], [], 0
    if rows is not None and (factors or reassigning or isinstance(onc.alg, FactorEvidence)):
        correlation = estimate.correlation
        if ignores_sign:
            signs = aligning_signs(correlation)
            correlation = correlation * signs * signs[:, None]
        search = GroupSearch(
            correlation, rows, distance, _tree(partitions), volatility=estimate.volatility
        )
        if factors and (n_factors := len(loadings := factors.find(search))):
            known = search.findings()
            del search, distance  # Their matrices make room for the new ones.
            require_matrices(len(correlation), 2.5)
            correlation = without_factors(correlation, loadings)
            cleaned = attrs.evolve(estimate, correlation=correlation, is_psd=False)
            distance = read_only(dependence.to_distance(cleaned))
            partitions = run_algorithm(alg, distance)
            search = GroupSearch(correlation, rows, distance, _tree(partitions), known)
            notes.append(
                "1 factor that cuts across the groups was removed."
                if n_factors == 1
                else f"{n_factors} factors that cut across the groups were removed."
            )
    choice = onc.choose(partitions, distance, estimate, search)
    if reassigning and search and isinstance(choice.res, Dendrogram):
        found = search.levels(choice.k)
        linkage = resolve(reassigning.linkage, AbstractLinkage, "linkage")
        tree = nest(choice.res, distance, found.partitions, linkage.merges)
        choice, notes = choice._replace(res=tree), notes + found.notes
        levels = [count for labels in found.partitions if (count := int(labels.max()) + 1) > 1]
    result = as_result(
        dependence, distance, choice, partitions.own_similarity(), tuple(notes), tuple(levels)
    )
    return Fit(result, search, n_factors)


def as_result(
    dependence: Dependence,
    distance: Floats,
    choice: Choice,
    similarity: Floats | None = None,
    notes: tuple[str, ...] = (),
    levels: tuple[int, ...] = (),
) -> Clusters:
    """A clustering with all that is known of the data behind it."""
    estimate, rows = dependence.estimate, dependence.observations
    return Clusters(
        res=choice.res,
        S=estimate.correlation if similarity is None else similarity,
        D=distance,
        k=choice.k,
        assets=estimate.assets,
        scores=choice.scores,
        n_observations=estimate.n_observations,
        filled_pairs=estimate.filled_pairs,
        asset_observations=rows and rows.panel.summary.n_values.astype(np.int64),
        notes=estimate.notes + notes,
        levels=levels,
        pearson=dependence.shown_correlation(),
    )


def _tree(partitions: AbstractPartitions) -> Dendrogram | None:
    return partitions if isinstance(partitions, Dendrogram) else None
