"""A model over many conditions, in parts that can run anywhere and be picked up again."""

from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from thermojax.case.build import mesh_of
from thermojax.case.case import Case
from thermojax.case.guards import merge_notes
from thermojax.case.inputs import InputSeries, get_input_names, parse_conditions, parse_log
from thermojax.core.model import TOLERANCE_K, Model, check_options
from thermojax.logs.read import Log
from thermojax.runtime.checkpoint import resumable
from thermojax.runtime.errors import InputError
from thermojax.runtime.files import PathLike
from thermojax.runtime.hashing import compute_hash
from thermojax.runtime.limits import require_at_most
from thermojax.runtime.parallel import spread
from thermojax.runtime.progress import progress
from thermojax.runtime.tracing import reject_tracers
from thermojax.studies.grid import Conditions, build_condition_table, resolve_names

MAX_POINTS, MAX_RUNS, MAX_DESIGNS = 2_000_000, 100_000, 1000
_POINTS_PER_PART, _RUNS_PER_PART, _ROWS_PER_PART = 50_000, 240, 2_000_000


class _Part(NamedTuple):
    case: Case | None  # of its design, or None for the model's own
    log_key: str
    inputs: pd.DataFrame  # indexed by row of the whole table; over a log, by dotted key
    values: pd.DataFrame


@dataclass(frozen=True, eq=False)
class _Work:
    model: Model
    logs: dict[str, InputSeries]  # empty for steady states
    tolerance: float

    def __call__(self, part: _Part) -> list[np.ndarray]:
        """The readings and the notes. They do not depend on which parts were solved before."""
        model = self.model.rebuild_from_case(part.case) if part.case else self.model.afresh()
        sensors, conditions = list(self.model.sensors), part.inputs.join(part.values)
        if not self.logs:
            solved = model.steady_many(conditions, tolerance=self.tolerance)
            return [solved[sensors].to_numpy(), np.array(solved.attrs["notes"], str)]
        rows = conditions.to_dict("records") or [{}] * len(conditions)
        logs = [self.logs[part.log_key].with_overrides(self.model.case, row) for row in rows]
        runs = model.simulate_many(logs, part.values, tolerance=self.tolerance)
        tables = (run[sensors].to_numpy() for run in runs)
        notes = merge_notes(note for run in runs for note in run.attrs["notes"])
        return [np.array([[*run[-1], *run.max(0)] for run in tables]), np.array(notes, str)]


@reject_tracers
def sweep(
    model: Model,
    conditions: Conditions,
    log: Log | Literal[True] | None = None,
    *,
    tolerance: float = TOLERANCE_K,
    checkpoint: PathLike | None = None,
    client: Any = None,
    part_size: int | None = None,
) -> pd.DataFrame:
    """The conditions, with each sensor's simulated reading added to each row.

    Parameters
    ----------
    conditions : Inputs by name, and anything in the case by dotted key. A mapping stands for every
        combination of its values, and a DataFrame for its rows. A dimension or a name, such as
        `housing.outside_mm` or `bearing.designation`, is meshed anew for each of its values.
    log : Without one, the readings are steady, and NaN where there is no valid state. With one,
        or True for the case's [duty], they are the last of each run, and `peak_SENSOR` is the
        highest. An input that is swept is then held throughout.
    checkpoint : A file for the finished parts. The same call goes on from it, and removes it.
    client : A `dask.distributed.Client`, whose workers share the parts.
    part_size : Conditions in a part. The default is 50,000 steady points, or up to 240 runs.
    """
    check_options("auto", tolerance)
    if part_size is not None and not (isinstance(part_size, int) and part_size > 0):
        raise InputError(f"part_size is {part_size!r}. Give a whole number from 1 up.")
    table = build_condition_table(conditions, MAX_POINTS if log is None else MAX_RUNS)
    parts, logs = _plan_parts(model.case, resolve_names(model.case, table), log, part_size)
    work = _Work(model.afresh(), logs, tolerance)
    names = [*model.sensors, *(f"peak_{name}" for name in model.sensors if logs)]

    solved, notes = np.empty((len(table), len(names))), []
    job = _compute_job_hash(work, parts) if checkpoint else ""
    with resumable(checkpoint, job) as saved, progress("Sweeping", len(parts), " parts") as report:
        done = {i: answer for i in range(len(parts)) if (answer := saved.get(str(i)))}
        due = [i for i in range(len(parts)) if i not in done]
        for number, answer in spread(work, [parts[i] for i in due], client):
            done[due[number]] = answer
            saved.put(str(due[number]), answer)
            report(len(done))
    for i, part in enumerate(parts):
        solved[part.inputs.index] = done[i][0]
        notes += done[i][1].tolist()
    if unstable := np.isnan(solved).any(1).sum():
        notes.append(f"{unstable:,} of the conditions have no stable steady state.")
    answer = table.assign(**dict(zip(names, solved.T, strict=True)))
    answer.attrs = {
        "kind": "sweep",
        "conditions": list(table),
        "steady": log is None,
        "tolerance_K": tolerance,
        "notes": merge_notes(notes),
    }
    return answer


def _plan_parts(
    base: Case, table: pd.DataFrame, log: Log | Literal[True] | None, part_size: int | None
) -> tuple[list[_Part], dict[str, InputSeries]]:
    """Split the conditions by design, and parse the log. Bad input is refused before any solve."""
    if not len(table.columns):
        raise InputError("name at least one input or key to sweep.")
    inputs = table.filter(get_input_names(base))
    values = table.drop(columns=inputs.columns).filter(base.parameter_keys)
    keys = [key for key in table if key not in inputs and key not in values]
    groups = table.groupby(keys, dropna=False).indices.values() if keys else [table.index]
    require_at_most(len(groups), MAX_DESIGNS, "geometries", "the sweep")
    held = parse_conditions(base, inputs, partial=log is not None).columns
    if log is not None:
        inputs = pd.DataFrame(held, table.index)

    parts, logs = [], {}
    for rows in groups:
        settings = {key: _narrow_to_int(table[key][rows[0]]) for key in (*keys, *values)}
        case = base.with_settings(settings).with_traced_friction()
        case.parse_values(values.iloc[rows])
        for name in base.tables.sensors.keys() - case.tables.sensors.keys():
            raise InputError(f"{settings} has no sensor {name!r}. List the [sensors].")
        size, tables = _POINTS_PER_PART, case.tables
        log_key = repr(
            (tables.log, tables.duty, case.columns, *tables.sensors)
        )  # all it depends on
        if log is not None:
            if log_key not in logs:
                logs[log_key] = parse_log(case, None if log is True else log, held)
            size = int(np.clip(_ROWS_PER_PART // len(logs[log_key].time), 1, _RUNS_PER_PART))
        for part in np.array_split(np.asarray(rows), -(-len(rows) // (part_size or size))):
            design = case if keys else None
            parts.append(_Part(design, log_key, inputs.iloc[part], values.iloc[part]))
    return parts, logs


def _narrow_to_int(value: Any) -> Any:
    """A table of numbers holds floats, but a count or a designation is invalid as 9.0 or 6206.0."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _compute_job_hash(work: _Work, parts: list[_Part]) -> str:
    """Return the hash of all that the parts' results depend on."""
    contents: list[Any] = [version("thermojax"), work.model.compute_hash(), work.tolerance]
    for case, _, *frames in parts:
        contents.append(case and case.compute_hash(mesh_of(case) if case.mesh_file else None))
        contents += [(list(frame), frame.index, frame) for frame in frames]
    contents += [vars(series) | {"log": None} for series in work.logs.values()]
    return compute_hash(contents)
