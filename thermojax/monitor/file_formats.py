"""The files of a monitor and of a stream's state. The strings are keys of released files."""

import json

from thermojax.monitor.dynamic import DynamicReference
from thermojax.monitor.envelope import Envelope
from thermojax.monitor.events import Diary, Event
from thermojax.monitor.features import LagBank
from thermojax.monitor.judge import Alarm, Judge, Sensor, Trend
from thermojax.monitor.limits import Limits
from thermojax.monitor.parameters import Fitted
from thermojax.monitor.rows import Feed
from thermojax.monitor.simulated import SimulatedReference
from thermojax.monitor.steady import SteadyReference
from thermojax.monitor.track import Track
from thermojax.runtime.archive import Arrays, Document, FileFormat, compute_checksum

_PART_SCHEMAS = {
    Feed: "envelope interval_s input_intervals_s speed_indices",
    Envelope: "low high middle scale is_temperature rise_K",
    DynamicReference: "bank centres weights weight_spread noise memory_covariance",
    LagBank: "envelope taus lasting",
    SteadyReference: "envelope mean scale vectors weights intercept is_linear noise_K",
    SimulatedReference: "case file_digests target inputs envelope",
    Limits: "spreads_above spreads_below least_band_K usual_band_K rise_K interval_s "
    "persistence_s jump_K shift_K stuck_s",
    Fitted: "rows hours rmse_K mean_rmse_K false_alarm_rate start_s end_s track notes",
    Track: "feed reference running",
    Judge: "sensor trend alarm time",
    Sensor: "reading expected same_s same_expected is_stirred jump_from jump_s distrust_s "
    "has_spiked",
    Trend: "level calm_s shifted",
    Alarm: "filled_s is_on onset cause",
    Diary: "latest",
    Event: "state cause start raised end size_K",
}
_TYPE_TAGS = {
    DynamicReference: "DynamicReference",
    SteadyReference: "SteadyReference",
    SimulatedReference: "SimulatedReference",
}


def _migrate_monitor_from_version_1(document: Document, arrays: Arrays) -> Document:
    """Version 1 hashed the loaded monitor for its states, and used the sign of every speed."""
    limits = {key: float(x) if type(x) is int else x for key, x in document["limits"].items()}
    fingerprint = compute_checksum(document | {"limits": limits}, arrays)
    reference, file_digests = document["reference"], {}
    if digest := reference.get("mesh_digest"):
        file_digests[json.loads(reference["case"])["mesh"]["file"]] = digest
    return document | {
        "fingerprint": fingerprint,
        "feed": document["feed"] | {"speed_indices": []},
        "reference": reference | {"file_digests": file_digests},
    }


MONITOR_FORMAT = FileFormat(
    "monitor",
    "target inputs feed reference limits fitted read fingerprint",
    _PART_SCHEMAS,
    _TYPE_TAGS,
    migrations=[_migrate_monitor_from_version_1],
)
STATE_FORMAT = FileFormat("monitor state", "monitor track judge diary last_row", _PART_SCHEMAS)
