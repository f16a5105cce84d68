from . import adapters as adapters, analysis as analysis, io as io, plot as plot, testing as testing
from .algorithms.base import (
    AbstractClustersAlgorithm as AbstractClustersAlgorithm,
    AbstractHierarchicalClusteringAlgorithm as AbstractHierarchicalClusteringAlgorithm,
    AbstractNonHierarchicalClusteringAlgorithm as AbstractNonHierarchicalClusteringAlgorithm,
)
from .algorithms.dbht import DBHT as DBHT, DBHTDendrogram as DBHTDendrogram
from .algorithms.graphs import minimum_spanning_tree as minimum_spanning_tree, tmfg as tmfg
from .algorithms.hierarchical import HClustAlgorithm as HClustAlgorithm
from .algorithms.kmeans import KMeansAlgorithm as KMeansAlgorithm
from .algorithms.linkages import AbstractLinkage as AbstractLinkage
from .algorithms.similarities import (
    AbstractSimilarity as AbstractSimilarity,
    ComplementSimilarity as ComplementSimilarity,
    ExponentialSimilarity as ExponentialSimilarity,
    GeneralExponentialSimilarity as GeneralExponentialSimilarity,
    MaximumDistanceSimilarity as MaximumDistanceSimilarity,
)
from .core.arrays import Floats as Floats, Ints as Ints
from .core.component import Component as Component
from .core.errors import (
    AssetClustersError as AssetClustersError,
    AssetClustersWarning as AssetClustersWarning,
    InputError as InputError,
    PluginError as PluginError,
)
from .core.factory import FPROP as FPROP, WPROP as WPROP
from .core.weights import ObsWeights as ObsWeights
from .data.gate import as_features as as_features, screen as screen
from .data.panel import Panel as Panel
from .data.returns import to_returns as to_returns
from .data.tables import Table as Table
from .dependence.cleaning.denoise import Denoise as Denoise, Detone as Detone
from .dependence.cleaning.posdef import Posdef as Posdef
from .dependence.cleaning.processing import (
    MatrixProcessing as MatrixProcessing,
    ProcessedCovariance as ProcessedCovariance,
)
from .dependence.cleaning.step import (
    AbstractMatrixProcessingAlgorithm as AbstractMatrixProcessingAlgorithm,
)
from .dependence.distances.formulas import (
    AbstractDistanceEstimator as AbstractDistanceEstimator,
    CanonicalDistance as CanonicalDistance,
    CorrelationDistance as CorrelationDistance,
    Distance as Distance,
    DistanceDistance as DistanceDistance,
    LogDistance as LogDistance,
    SimpleAbsoluteDistance as SimpleAbsoluteDistance,
    SimpleDistance as SimpleDistance,
)
from .dependence.distances.loading import LoadingDistance as LoadingDistance
from .dependence.estimate import (
    AbstractCovarianceEstimator as AbstractCovarianceEstimator,
    AbstractDistanceAlgorithm as AbstractDistanceAlgorithm,
    Estimate as Estimate,
)
from .dependence.estimate_and_distance import cor_and_dist as cor_and_dist
from .dependence.measures.covariance import (
    Covariance as Covariance,
    FullMoment as FullMoment,
    GeneralCovariance as GeneralCovariance,
    SemiMoment as SemiMoment,
    SimpleExpectedReturns as SimpleExpectedReturns,
)
from .dependence.measures.distance_covariance import DistanceCovariance as DistanceCovariance
from .dependence.measures.gerber import GerberCovariance as GerberCovariance
from .dependence.measures.information import (
    MutualInfoCovariance as MutualInfoCovariance,
    VariationInfoDistance as VariationInfoDistance,
)
from .dependence.measures.lower_tail import LowerTailCovariance as LowerTailCovariance
from .dependence.measures.ranks import (
    KendallCovariance as KendallCovariance,
    SpearmanCovariance as SpearmanCovariance,
)
from .dependence.measures.robust import RobustCovariance as RobustCovariance
from .dependence.ready import (
    ReadyDistance as ReadyDistance,
    ReadyMatrix as ReadyMatrix,
    from_correlation as from_correlation,
    from_covariance as from_covariance,
    from_distance as from_distance,
)
from .estimators.assignment import assign as assign
from .estimators.clustered_covariance import ClusteredCovariance as ClusteredCovariance
from .estimators.clusters import (
    AbstractClusteringResult as AbstractClusteringResult,
    Clusters as Clusters,
    assignments as assignments,
)
from .estimators.counts import (
    get_k_clusters_from_alg as get_k_clusters_from_alg,
    optimal_number_clusters as optimal_number_clusters,
)
from .estimators.factory import factory as factory
from .estimators.network import (
    NetworkClustersEstimator as NetworkClustersEstimator,
    NetworkEstimator as NetworkEstimator,
)
from .estimators.onc import (
    OncEstimator as OncEstimator,
    OncResult as OncResult,
    get_onc_clusters as get_onc_clusters,
)
from .estimators.pipeline import (
    AbstractClustersEstimator as AbstractClustersEstimator,
    ClustersEstimator as ClustersEstimator,
    clusterise as clusterise,
)
from .estimators.recommended import find_clusters as find_clusters, recommended as recommended
from .estimators.summary import AssetRow as AssetRow, ClusterRow as ClusterRow, Summary as Summary
from .grouping.common_factors import CommonFactors as CommonFactors
from .preparation.rows import RowPreparation as RowPreparation
from .registry.discovery import PluginProblem as PluginProblem, Registration as Registration
from .registry.hooks import hookimpl as hookimpl
from .registry.names import (
    plugin_problems as plugin_problems,
    register as register,
    registered as registered,
    resolve as resolve,
    unregister as unregister,
)
from .selection.candidates import Candidates as Candidates
from .selection.choice import (
    AbstractOptimalNumberClustersEstimator as AbstractOptimalNumberClustersEstimator,
    OptimalNumberClusters as OptimalNumberClusters,
    valid_k_clusters as valid_k_clusters,
    validate_k_value as validate_k_value,
)
from .selection.factor_rules import (
    EigenvalueCount as EigenvalueCount,
    FactorEvidence as FactorEvidence,
)
from .selection.reductions import (
    MaxValue as MaxValue,
    MeanValue as MeanValue,
    MedianValue as MedianValue,
    MinValue as MinValue,
    ModeValue as ModeValue,
    Moments as Moments,
    ProdValue as ProdValue,
    StandardisedValue as StandardisedValue,
    StdValue as StdValue,
    SumValue as SumValue,
    VarValue as VarValue,
    VectorToScalarMeasure as VectorToScalarMeasure,
)
from .selection.rules import (
    AbstractOptimalNumberClustersAlgorithm as AbstractOptimalNumberClustersAlgorithm,
    SecondOrderDifference as SecondOrderDifference,
    SilhouetteScore as SilhouetteScore,
    StatedCount as StatedCount,
)
from .simulation import SimulatedMarket as SimulatedMarket, simulate_market as simulate_market
from .tree.dendrogram import Dendrogram as Dendrogram
from .tree.nodes import ClusterNode as ClusterNode, is_leaf as is_leaf, to_tree as to_tree
from .tree.ordering import BranchOrder as BranchOrder
from .tree.partitions import (
    AbstractPartitions as AbstractPartitions,
    FlatClustering as FlatClustering,
)
from .tree.preorder import (
    AbstractPreorderBy as AbstractPreorderBy,
    PreorderTreeByID as PreorderTreeByID,
    get_node_property as get_node_property,
    pre_order as pre_order,
)
