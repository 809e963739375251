"""Rows that are not normal, gathered into events."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from thermojax.monitor.judge import STATES


@dataclass
class Event:
    """`raised` is the first row in the state. An alarm's `start` is earlier, by its persistence."""

    state: str
    cause: str
    start: float
    raised: float
    end: float
    size_K: float  # the largest reading minus expected value, or 0 where there is none


@dataclass
class Diary:
    """The latest event of each state, which the next piece of the log may prolong."""

    latest: list[Event] = field(default_factory=list)

    def record(self, rows: Iterable[tuple[float, str, float, float]], gap_s: float) -> list[Event]:
        """The events that rows of (time, cause, residual, alarm's onset) begin or prolong.

        Rows of one state at most `gap_s` apart are one event. So are all the rows of one alarm,
        even if a sensor fault or a hole comes between them.
        """
        latest = {event.state: replace(event) for event in self.latest}
        touched = {}
        for time, cause, residual, onset in rows:
            state = STATES[cause]
            event, is_alarm = latest.get(state), state == "alarm"
            if event is None or (onset > event.end if is_alarm else time - event.end > gap_s):
                event = Event(state, cause, onset if is_alarm else time, time, time, 0.0)
                latest[state] = event
            event.end = time
            if residual > event.size_K if is_alarm else abs(residual) > abs(event.size_K):
                event.size_K = residual
            touched[state, event.raised] = event
        self.latest = list(latest.values())
        return list(touched.values())
