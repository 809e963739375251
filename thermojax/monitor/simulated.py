"""A calibrated finite-element model as the reference. It loads JAX only when it is used."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from thermojax.logs.drive import JUMP_S
from thermojax.logs.read import TIME, find
from thermojax.monitor.envelope import Envelope
from thermojax.monitor.reference import Expectation, Memory, Operation
from thermojax.runtime.errors import InputError, SolveError, suggest
from thermojax.runtime.files import PathLike, read_bytes
from thermojax.runtime.path_registry import get_input_paths, track_paths

if TYPE_CHECKING:
    from thermojax.core.model import Model

_TOLERANCE_K = 0.01
_DOUBT = 0.3  # of a regression's: physics extrapolates better, but it was calibrated here too


@dataclass(frozen=True, eq=False)
class SimulatedReference:
    """Runs the model twice: from cold and standing still in holes, and as if it had never stopped.

    The first run is the expected value. The band reaches to the second until they meet.
    """

    case: str  # as JSON, or empty if the model holds something that no file can
    file_digests: dict[str, str]  # by path: the SHA-256 of the mesh file and those it includes
    target: str
    inputs: tuple[str, ...]
    envelope: Envelope

    @classmethod
    def of(cls, model: "Model", target: str, inputs: Sequence[str], envelope: Envelope) -> Self:
        if target not in model.sensors:
            advice = suggest(target, model.sensors)
            raise InputError(f"{model.case.source}: has no sensor {target!r}. {advice}")
        # The monitor reads the logs, so the case must not map their columns a second time.
        holes = {"holes": model.case.log_table.holes}
        model = model.with_case(model.case.with_tables({"log": holes}))
        reference = cls(*_serialize_model(model), target, tuple(inputs), envelope)
        reference.__dict__["model"] = model
        return reference

    @cached_property
    def model(self) -> "Model":
        from thermojax.case.case import Case
        from thermojax.core.model import Model

        for path, digest in self.file_digests.items():
            if _compute_file_digest(path) != digest:
                raise InputError(
                    f"{path}: has changed since the monitor was fitted. Restore it, or fit again."
                )
        return Model(Case(json.loads(self.case), "the monitor's case"))

    def expect(self, operation: Operation, memory: Memory) -> tuple[Expectation, Memory]:
        steps, inputs, stopped, _ = operation
        inputs = np.vstack([memory.get("inputs", inputs[0]), inputs])
        log = pd.DataFrame(inputs, columns=self.inputs)
        for column in self.model.case.columns.values():
            if column.name in log:
                log[column.name] = log[column.name].clip(column.low, column.high)
        log[TIME] = np.cumsum([0, *np.where(np.isinf(steps), JUMP_S, steps)])

        cold, warm = (memory["cold"], memory["warm"]) if memory else self._starts(log, stopped[0])
        holes = np.flatnonzero(stopped & np.isfinite(steps))
        have_met = (
            not holes.size and cold is not None and abs(cold - warm)[:-3].max() < _TOLERANCE_K
        )
        value, cold = self._with_holes(log, holes, cold)
        other, warm = (value, cold) if have_met or warm is None else self._run(log, warm)
        expectation = Expectation(
            value,
            np.ones(len(steps)),
            _DOUBT * self.envelope.doubt_K(operation.inputs),
            np.maximum(value - other, 0),
            np.maximum(other - value, 0),
        )
        return expectation, {"inputs": inputs[-1], "cold": cold, "warm": warm}

    def _starts(self, log: pd.DataFrame, is_cold: bool) -> tuple:
        """The two runs' first states. None is the case's own start."""
        try:
            settled = self.model.steady(log[:1]).state
        except (InputError, SolveError):  # it has no steady state
            return None, None
        return None if is_cold else settled, settled

    def _with_holes(self, log: pd.DataFrame, holes: np.ndarray, state: np.ndarray | None) -> tuple:
        values, done = [], 0
        for row in [*holes, len(log) - 1]:
            if row > done:
                part, state = self._run(log[done : row + 1], state)
                values.append(part)
            if row < len(log) - 1:
                # A model finds holes by itself: in a log with a sensor, and beside shorter steps.
                gap = log.iloc[[row, row, row, row + 1]].assign(**{self.target: np.nan})
                gap[TIME] += JUMP_S * np.array([0, 1, 2, 0])
                part, state = self._run(gap, state)
                values.append(part[-1:])
            done = row + 1
        return np.concatenate(values), state

    def _run(self, log: pd.DataFrame, state: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        result = self.model.simulate(log, tolerance=_TOLERANCE_K, start=state)
        return result[self.target].to_numpy()[1:], result.state


def inputs_of(model: "Model", log: pd.DataFrame) -> tuple[str, ...]:
    """Those that the log has or must have. The model takes an absent axial load as zero."""
    needed = {column.name for column in model.case.columns.values() if not column.zero_if_absent}
    return tuple(name for name in model.inputs if name in needed or find(log, name))


def _serialize_model(model: "Model") -> tuple[str, dict[str, str]]:
    """Return the case as JSON and its files' digests, or neither if they do not rebuild `model`."""
    from thermojax.case.build import mesh_of

    case = model.case
    try:
        case.check_saveable()
        if not case.mesh_file:
            return json.dumps(case.given), {}
        case = case.with_mesh(case.mesh_file)
        with track_paths():
            is_current = case.compute_hash(mesh_of(case)) == model.compute_hash()
            digests = {str(path): _compute_file_digest(path) for path in get_input_paths()}
    except InputError:  # only saving needs them, and `Monitor.save` reports it
        return "", {}
    return (json.dumps(case.given), digests) if is_current else ("", {})


def _compute_file_digest(path: PathLike) -> str:
    return hashlib.sha256(read_bytes(path)).hexdigest()
