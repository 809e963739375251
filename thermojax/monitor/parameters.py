"""The result of fitting a monitor: the immutable values that a stream checks rows against."""

from dataclasses import dataclass

from thermojax.monitor.dynamic import DynamicReference
from thermojax.monitor.limits import Limits
from thermojax.monitor.rows import Feed
from thermojax.monitor.simulated import SimulatedReference
from thermojax.monitor.steady import SteadyReference
from thermojax.monitor.track import Track


@dataclass(frozen=True, eq=False)
class Fitted:
    """What a monitor was fitted on. `track` is where the last of those logs ended."""

    rows: int
    hours: float
    rmse_K: float  # of a regression on rows that it had not seen, or of a model on all of them
    mean_rmse_K: float  # of the trivial baseline, the mean reading
    false_alarm_rate: float
    start_s: float
    end_s: float
    track: Track
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False)
class MonitorParameters:
    target: str
    inputs: tuple[str, ...]
    feed: Feed
    reference: DynamicReference | SteadyReference | SimulatedReference
    limits: Limits
    fitted: Fitted
    read: str  # the keywords of `read_log`, as JSON
    fingerprint: str = ""  # the hash of the other fields at the time of fitting; states hold it
