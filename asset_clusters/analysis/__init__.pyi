from .bootstrap import Stability as Stability, stability as stability
from .comparison import Comparison as Comparison, compare as compare
from .explained import explained_variance as explained_variance
from .importance import Importance as Importance, clustered_importance as clustered_importance
from .neighbours import Peers as Peers, peers as peers
from .risk import ClusterRisk as ClusterRisk, risk_by_cluster as risk_by_cluster
from .tracking.tracker import (
    Event as Event,
    Tracker as Tracker,
    Tracking as Tracking,
    track as track,
)
from .trials.effective import Trials as Trials, effective_trials as effective_trials
from .within_groups import cluster_returns as cluster_returns, neutralise as neutralise
