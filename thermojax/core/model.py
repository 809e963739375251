"""The thermal model that a user holds."""

import copy
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd

from thermojax.bearing.tables import Bearing
from thermojax.case.build import history_at, mesh_of
from thermojax.case.case import Case
from thermojax.case.channels import observed_network, places_of, readout_of, with_spares
from thermojax.case.guards import check_temperatures, get_melting_point, merge_notes
from thermojax.case.inputs import (
    InputSeries,
    create_table,
    parse_conditions,
    parse_log,
    parse_operating_point,
)
from thermojax.case.mesh_check import check_mesh
from thermojax.case.scenario import Scenario, build_scenario, build_steady_scenario
from thermojax.core.batch import Batch
from thermojax.core.response import Response
from thermojax.core.result import Result
from thermojax.fem.mesh import Mesh
from thermojax.logs.read import TIME, Log
from thermojax.network.assemble import assemble, blame
from thermojax.network.bounds import compute_bounds, describe_clipping
from thermojax.network.terms import WARM_START
from thermojax.runtime.errors import InputError, suggest
from thermojax.runtime.files import PathLike
from thermojax.runtime.limits import require_memory
from thermojax.runtime.progress import progress
from thermojax.runtime.tracing import reject_tracers
from thermojax.solve.scope import solving
from thermojax.solve.solver import Method, Solution, Solver

TOLERANCE_K = 0.03
_MAX_CORNERS = 16
_FIELD_CLIPPING_SHARE = 0.05  # of a field's range: adequate meshes show less in the first seconds


class Model:
    """A case on its mesh, assembled once.

    Parameters
    ----------
    case : A TOML file, its contents as a mapping, or a `Bearing`.
    mesh : A gmsh file or a `Mesh` in place of the case's, or a [mesh] table.
    **tables : Tables of the case, which replace those that it has.

    A model keeps what it learns about its mesh, so later solves are much faster than the first.
    Use it from one thread at a time.

    >>> model = Model(Bearing("6206"), lubricant={"name": "WT"})
    >>> result = model.steady({"speed_rpm": 5000, "radial_load_N": 2000, "ambient_C": 25})
    >>> bool(result["inner_ring_C"][0] > result["outer_ring_C"][0] > 25)
    True
    """

    @reject_tracers
    def __init__(
        self,
        case: PathLike | Mapping[str, Any] | Bearing | Case | None = None,
        *,
        mesh: PathLike | Mesh | Mapping[str, Any] | None = None,
        **tables: Any,
    ) -> None:
        if isinstance(case, Bearing):
            case = {"bearing": case}
        if case is None or isinstance(case, Mapping):
            case = Case({}).with_tables(case or {})
        case = (case if isinstance(case, Case) else Case.load(case)).with_tables(tables)
        case = case if mesh is None else case.with_mesh(mesh)
        self._load_mesh(case.with_traced_friction(retrace=True))

    @progress("Meshing and assembling")
    def _load_mesh(self, case: Case) -> None:
        self.case, self._given_mesh = case, case.mesh_object or mesh_of(case)
        check_mesh(case, self._given_mesh)
        self._assemble()

    def _assemble(self) -> None:
        case, mesh = self.case, self._given_mesh
        network = observed_network(case, mesh)
        with solving(), blame(case.source):
            self._assembled = assemble(network, mesh, places_of(case, network, mesh))
        self._solver = Solver(self._assembled.system, network)
        self._readout = readout_of(case, network)

    def with_case(self, case: Case) -> Self:
        """On the same mesh. Only adding a part to the equation, or removing one, assembles anew."""
        changed = copy.copy(self)
        changed.case = case
        if readout_of(case, observed_network(case, self._given_mesh)) != self._readout:
            changed._assemble()
        return changed

    @property
    def mesh(self) -> Mesh:
        """As it is solved: in metres, with parts that have a contact between them parted."""
        return self._assembled.mesh

    @property
    def sensors(self) -> tuple[str, ...]:
        """The names of the columns that it gives."""
        return tuple(self.case.tables.sensors)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that it reads from a log."""
        return tuple(dict.fromkeys(column.name for column in self.case.columns.values()))

    @property
    def parameters(self) -> dict[str, float]:
        """Every number that can be changed or fitted, by dotted key, defaults included."""
        return dict(self.case.numbers)

    def with_values(self, values: Mapping[str, Any]) -> Self:
        """A model with other parameters. It shares this one's matrices and subspace."""
        return self.with_case(self.case.with_values(values))

    def with_settings(self, settings: Mapping[str, Any]) -> Self:
        """A model with other dimensions or names, by dotted key. It meshes and assembles anew."""
        return self.rebuild_from_case(self.case.with_settings(settings))

    def rebuild_from_case(self, case: Case) -> Self:
        """A model of `case`, meshed and assembled anew. A traced friction function is kept."""
        changed = copy.copy(self)
        changed._load_mesh(case.with_traced_friction())
        return changed

    def compute_hash(self) -> str:
        """A SHA-256 of all that results depend on: the case, the mesh and a friction function."""
        return self.case.compute_hash(self._given_mesh)

    def afresh(self) -> Self:
        """A model that has learned nothing yet, so its results owe nothing to earlier solves."""
        fresh = copy.copy(self)
        fresh._solver = Solver(self._assembled.system, self._readout.network)
        return fresh

    def fitting(self, table: Mapping[str, Any]) -> Self:
        """A model with another [calibration], in which those keys can vary at no cost."""
        return self.with_case(self.case.with_tables({"calibration": table}))

    def save(self, path: PathLike) -> None:
        """Write the case as TOML. A friction function or a `Mesh` object is refused."""
        self.case.save(path)

    @reject_tracers
    def simulate(
        self,
        log: Log | InputSeries | None = None,
        *,
        solver: Method = "auto",
        tolerance: float = TOLERANCE_K,
        field_times: Sequence[float] | np.ndarray | int = (),
        start: np.ndarray | None = None,
    ) -> Result:
        """Temperatures over a log, or over the case's own [duty].

        Parameters
        ----------
        log : A DataFrame or a file, with `time_s` and the case's inputs.
        solver : "auto" takes the subspace wherever it applies; "full" solves for every node.
        tolerance : For the solver's error at any node and row [K].
        field_times : Keep the whole field at the rows nearest these times [s], or nearest this
            many evenly spaced ones.
        start : An earlier result's `state`, to go on from. The log's first row is that moment.
        """
        check_options(solver, tolerance)
        field, history, limits = (None, None, None) if start is None else self._state(start)
        run = build_scenario(self.case, log, history=history)
        if isinstance(field_times, int | np.integer):
            field_times = np.linspace(run.clock[0], run.clock[-1], field_times)
        rows = run.rows_near(np.array(field_times, float, ndmin=1))
        size = 16 * len(rows) * len(self.mesh.points)
        require_memory(size, f"keeping {len(rows):,} fields", "Ask for fewer")
        kept_knots, ceiling = run.knots[rows], get_melting_point(self.case)
        with solving(), progress("Simulating", run.duty.time[-1], "s") as report:
            solution = self._solver.run(
                run.theta, run.duty, tolerance, solver, kept_knots, report, field, ceiling
            )
        return self._result(run, solution, run.knots, rows, tolerance, limits)

    @reject_tracers
    @progress("Solving")
    def steady(
        self,
        inputs: Log | InputSeries | None = None,
        *,
        solver: Method = "auto",
        tolerance: float = TOLERANCE_K,
    ) -> Result:
        """The steady state for inputs by column name, or for the last row of a log."""
        check_options(solver, tolerance)
        run = build_steady_scenario(self.case, parse_operating_point(self.case, inputs))
        point = run.theta[0], run.duty.inputs[0]
        with solving():
            row = self._solver.unanchored_row(*point)
            if row is not None:
                nodes = np.flatnonzero(self._assembled.row_of_node == row)
                part = f"the part at {self.mesh.place(nodes)}" if nodes.size else "a lumped node"
                raise InputError(
                    f"{self.case.source}: heat cannot leave {part}, so it has no steady state. "
                    "Give it convection, radiation, a contact or a fixed temperature."
                )
            solution = self._solver.steady(*point, tolerance, solver)
        return self._result(run, solution, np.array([1]), np.array([0]), tolerance)

    @reject_tracers
    def simulate_many(
        self,
        logs: Sequence[Log | InputSeries | None],
        values: pd.DataFrame | Mapping[str, Any] | None = None,
        *,
        sensors: Sequence[str] | None = None,
        tolerance: float = TOLERANCE_K,
    ) -> list[pd.DataFrame]:
        """`time_s` and the sensors over each log, far faster than by `simulate` one at a time.

        `values` has a column for each dotted key that differs between runs, and a row for each
        log. `tolerance` [K] is for the `sensors` alone, so naming only those that you need saves
        time. Each table's `attrs` hold its estimated `error_K` and its `notes`.
        """
        check_options("auto", tolerance)
        if not isinstance(logs, list | tuple) or not logs:
            raise InputError("simulate_many takes a list of one or more logs.")
        table = pd.DataFrame(index=range(len(logs))) if values is None else create_table(values)
        if len(table) != len(logs):
            raise InputError(f"there are {len(logs)} logs and {len(table)} rows of values.")
        for name in set(sensors or ()) - set(self.sensors):
            raise InputError(f"there is no sensor {name!r}. {suggest(name, self.sensors)}")
        used = np.isin(self.sensors, sensors or self.sensors)
        # A warm start changes the duty and not the equation, so only its own runs get one.
        model = self._with_variable([key for key in table if key != WARM_START])
        rows = table.to_dict("records") or [{}] * len(logs)
        scenarios, parsed = [], {}
        for log, row in zip(logs, rows, strict=True):
            case = model.case.with_values(row) if row else model.case
            if id(log) not in parsed:
                parsed[id(log)] = parse_log(case, log)
            scenarios.append(build_scenario(case, parsed[id(log)]))
        with solving(), progress("Simulating", len(logs), " runs") as report:
            runs = model.batch(scenarios, ()).simulate_runs(used, tolerance, report)
        for run in runs:
            run.attrs["notes"] = *self._given_mesh.notes, *run.attrs["notes"]
        return runs

    @reject_tracers
    def steady_many(
        self, points: pd.DataFrame | Mapping[str, Any], *, tolerance: float = TOLERANCE_K
    ) -> pd.DataFrame:
        """The table with each sensor's steady reading added to each row.

        Its columns are the model's inputs, and any parameters by dotted key. The sensors are NaN
        in a row for which `steady` finds no valid state, and `attrs["notes"]` says why.
        `tolerance` [K] is for the sensors alone.
        """
        check_options("auto", tolerance)
        table, known = create_table(points), self.case.parameter_keys
        keys = [k for k in table if ("." in str(k) or k in known) and k not in self.inputs]
        model = self._with_variable(keys)
        values = model.case.parse_values(table[keys])
        series = parse_conditions(model.case, table.drop(columns=keys))
        run = build_steady_scenario(model.case, series, values)
        with solving(), progress("Solving", len(table), " points") as report:
            batch = Batch(model.case, model._solver, model._readout, [run], ())
            readings, notes = batch.solve_points(tolerance, report)
        solved = table.assign(**dict(zip(self.sensors, readings.T, strict=True)))
        input_notes = *self._given_mesh.notes, *run.notes
        solved.attrs |= {"notes": merge_notes([*input_notes, *notes]), "input_notes": input_notes}
        return solved

    def batch(
        self,
        logs: Sequence[Log | Scenario | None],
        keys: Sequence[str],
        *,
        slopes: bool = False,
        spares: bool = False,
    ) -> Batch:
        """What studies of many runs build on.

        `slopes` says that derivatives will need room. `spares` adds channels that a rig could add.
        """
        readout = self._readout
        readout = with_spares(readout, self.case, self._given_mesh) if spares else readout
        runs = [
            log if isinstance(log, Scenario) else build_scenario(self.case, log) for log in logs
        ]
        rows = sum(len(run.clock) for run in runs)
        size = 24 * rows * len(self._assembled.system.sensors) * (1 + len(keys) * slopes)
        require_memory(size, f"solving {rows:,} rows together", "Give fewer or shorter logs")
        return Batch(self.case, self._solver, readout, runs, keys)

    @reject_tracers
    @progress("Choosing a basis and steps")
    def response(
        self,
        log: Log | None,
        bounds: Mapping[str, Sequence[float]],
        *,
        solver: Method = "auto",
        tolerance: float = TOLERANCE_K,
    ) -> Response:
        """A pure JAX function from parameters to the sensors' temperatures over a log.

        `bounds` gives each parameter's (lowest, highest) by dotted key. The basis and the steps
        are chosen to meet `tolerance` at the case's values and at corners of those bounds.
        """
        check_options(solver, tolerance)
        for key, ends in bounds.items():
            if np.shape(ends) != (2,):
                raise InputError(f"the bounds of {key!r} are {ends!r}. Give (lowest, highest).")
        model, keys = self._with_variable(list(bounds)), list(bounds)
        for key in keys:
            model.case.parse_values(pd.DataFrame({key: bounds[key]}))
        if "operation.speed_rpm" in keys and "run_in.pace" in model._readout.network.inputs:
            raise InputError(
                "operation.speed_rpm cannot vary in a response while run-in counts revolutions. "
                "Give friction.run_in.time_s instead, or use simulate_many."
            )
        series = parse_log(model.case, log)
        notes = model.simulate(series, tolerance=tolerance).notes  # and its errors
        run = build_scenario(model.case, series)
        thetas = np.vstack([run.theta, run.theta_at(keys, np.array(_corners([*bounds.values()])))])
        with solving():
            march, check = model._solver.freeze(
                np.unique(thetas, axis=0), run.duty, tolerance, solver
            )
        return Response(
            march,
            check,
            run.theta,
            run.directions(keys),
            check.knots[run.knots],
            run.duty.inputs,
            run.knots,
            tuple(zip(keys, run.get_parameter_indices(keys), strict=True)),
            model._readout,
            notes,
        )

    def __repr__(self) -> str:
        return f"<Model of {self.case.source}: {len(self.mesh.points):,} nodes>"

    def _with_variable(self, keys: Sequence[str]) -> Self:
        """A model whose equation has a term for each of `keys`, even where its value is zero."""
        for key in keys:
            if not isinstance(key, str):
                raise InputError(f"{key!r} heads a column of values. Name it by its dotted key.")
            self.case.path_of(key)
        return self.fitting({key: {} for key in (*self.case.tables.calibration, *keys)})

    def _state(self, state: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
        """Split it into the field, the run-in history, and the temperature bounds."""
        state, size = np.asarray(state, float), self._assembled.system.size
        if state.shape not in ((size + 1,), (size + 3,)) or not np.isfinite(state).all():
            raise InputError("start is not the `state` of a result of this model. Give one.")
        field, limits = state[:size], state[size + 1 :]  # a state saved by 0.2.0 has no bounds
        return field, float(state[size]), limits if limits.size else np.sort(field)[[0, -1]]

    def _result(
        self,
        run: Scenario,
        solution: Solution,
        knots: np.ndarray,
        rows: np.ndarray,
        tolerance: float,
        limits: np.ndarray | None = None,
    ) -> Result:
        """`knots` are the solution's for the log's rows, and `rows` those whose fields are kept."""
        parts, steady = self._assembled, len(knots) == 1
        inputs = run.duty.inputs[run.knots]
        bounds = compute_bounds(
            self._readout.network, run.theta, run.duty.inputs, run.knots, limits
        )
        observed, final_bounds = bounds.clip(solution.sensors[knots]), bounds.select(-1)
        notes = check_temperatures(
            self.case, observed, *map(final_bounds.clip, solution.fields.values())
        )
        with solving():
            readings = self._readout.read(run.theta, inputs, observed)
        temperatures = pd.DataFrame(readings, columns=self.sensors)
        temperatures.insert(0, TIME, run.clock)
        power, energy = parts.metering @ solution.power, parts.metering @ solution.energy
        heat = pd.DataFrame(
            {"power_W": power, "energy_J": np.nan if steady else energy},
            index=pd.Index(parts.paths, name="path"),
        ).assign(external=parts.external)
        terms = (
            power[parts.external] if steady else np.append(energy[parts.external], -solution.stored)
        )
        sensor_rows = self._readout.rows_behind(self._readout.thermal)
        clipping = describe_clipping(
            solution.sensors[knots][:, sensor_rows], observed[:, sensor_rows], tolerance
        )
        fields = {}
        for row in np.union1d(rows, len(knots) - 1):
            field = solution.fields[knots[row]][parts.row_of_node]
            fields[float(run.clock[row])] = clipped = bounds.select(row).clip(field)
            allowed = tolerance + _FIELD_CLIPPING_SHARE * np.ptp(field)
            clipping = clipping or describe_clipping(field, clipped, allowed)
        history = history_at(self.case, inputs[-1])
        return Result(
            temperatures,
            float(solution.time_error),
            float(solution.space_error),
            heat,
            float(abs(terms.sum()) / (np.abs(terms).sum() / 2 + 1e-3)),
            self.mesh,
            fields,
            solution.steps,
            solution.vectors,
            np.r_[solution.fields[knots[-1]], history, np.ravel(final_bounds).clip(-1e30, 1e30)],
            (*self._given_mesh.notes, *run.notes, *notes, *clipping),
            self.case,
            run.log,
        )


def check_options(solver: str, tolerance: float) -> None:
    if solver not in ("auto", "full"):
        raise InputError(f"solver is {solver!r}. Choose 'auto' or 'full'.")
    if not 1e-6 <= tolerance <= 100:
        raise InputError(f"tolerance is {tolerance:g} K. Give one from 1e-6 to 100.")


def _corners(bounds: list[Sequence[float]]) -> list[Sequence[float]]:
    """All corners of a box, or a random few together with their opposites."""
    if 2 ** len(bounds) <= _MAX_CORNERS:
        return list(product(*bounds))
    picks = np.random.default_rng(0).integers(2, size=(_MAX_CORNERS // 2, len(bounds)))
    return [
        [ends[side] for ends, side in zip(bounds, pick, strict=True)]
        for pick in np.vstack([picks, 1 - picks]).tolist()
    ]
