from .bootstrap import Stability as Stability, stability as stability
from .importance import Importance as Importance, clustered_importance as clustered_importance
from .tracking.tracker import (
    Event as Event,
    Tracker as Tracker,
    Tracking as Tracking,
    track as track,
)
from .trials import Trials as Trials, effective_trials as effective_trials
