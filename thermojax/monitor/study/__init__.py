"""The engine paper's study: which regression gives steady bearing temperatures best?

"Data-Driven Sliding Bearing Temperature Model for Condition Monitoring in Internal Combustion
Engines". Sections, tables and equations in this package are that paper's.
"""

from thermojax.monitor.points import steady_points
from thermojax.monitor.study.associations import Associations, associations
from thermojax.monitor.study.campaign import simulated_campaign
from thermojax.monitor.study.findings import Study
from thermojax.monitor.study.lasso import TunedLasso, WeightedLasso
from thermojax.monitor.study.procedures import PositionMean, TunedBoosting
from thermojax.monitor.study.selection import compare
from thermojax.monitor.study.svr import TunedSVR

__all__ = [
    "Associations",
    "PositionMean",
    "Study",
    "TunedBoosting",
    "TunedLasso",
    "TunedSVR",
    "WeightedLasso",
    "associations",
    "compare",
    "simulated_campaign",
    "steady_points",
]
