"""Every entry point gives the result, error and notes of `simulate` or `steady` on a new Model.

To add an entry point, write a function from a `Problem` to a table of readings and its notes, and
decorate it with `@transient` or `@steady`. THERMOJAX_SEEDS=100 draws more problems.
"""

import copy
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import thermojax as tj
from thermojax.cli import commands, loading

RINGS = ["inner_ring_C", "balls_C", "outer_ring_C"]
BASE = {
    "bearing": {"designation": "6206"},
    "mesh": {"geometry": "axisymmetric", "refinement": 0.5},
    "heat": {"rotor": {"region": "outer_ring", "power": "rotor_W"}},
}
# Each input's possible headings, with the scale and offset from the input's own unit.
HEADINGS = {
    "speed_rpm": [("speed_rpm", 1, 0), ("speed [rad/s]", np.pi / 30, 0)],
    "radial_load_N": [("radial_load_lbf", 1 / 4.4482216152605, 0), ("Fr", 1e-3, 0)],
    "ambient_C": [("ambient_C", 1, 0), ("ambient_F", 1.8, 32), ("ambient [K]", 1, 273.15)],
    "rotor_W": [("rotor_W", 1, 0), ("rotor_kW", 1e-3, 0)],
    "outer_ring_C": [("outer_ring_C", 1, 0), ("outer_ring_F", 1.8, 32)],
}
LOG_TABLE = {"columns": {"radial_load_N": {"column": "Fr", "unit": "kN"}}}
CODED_POINTS = [
    {"speed_rpm": 9999, "radial_load_N": -999, "ambient_C": 0},
    {"speed_rpm": -9999, "radial_load_N": 0, "ambient_C": 0},
    {"speed_rpm": -999, "radial_load_N": 9999, "ambient_C": 0},
    {"speed_rpm": 999, "radial_load_N": -9999, "ambient_C": 85},
]
OVERRIDES = [
    {"friction.f0": 2.5, "bearing.static_rating_N": 9000, "warm_start": 0},
    {"friction.inner_share": 0.8, "friction.outer_share": 0.1},
    {"initial_temperature_C": 0, "lubricant.viscosity_40_mm2_s": 99.9},
    {"sensors.housing_C.offset_K": -2, "heat.rotor.factor": 1.1},
    {"warm_start": 1, "housing.emissivity": 0},
    {"warm_start": 0.5, "mounting.conductance": 0},
]
# By seed: the rotor's heat [W], other overrides, a phrase of the steady state's error or notes, and
# the tolerance [K]. That follows the temperature rise, so that all share the compiled basis sizes.
REGIMES = [
    (10, {}, "", 0.2),
    (900, {}, "lubricant fails", 2),
    (20_000, {}, "would melt", 50),
    (-3000, {}, "absolute zero", 50),
    (0, {"friction.inner_share": 0.7, "friction.outer_share": 0.7}, "more than all the heat", 1),
    (0, {"lubricant.name": "MT33", "bearing.clearance": "C3"}, "", 0.2),
]
TRANSIENT, STEADY = [], []
transient, steady = TRANSIENT.append, STEADY.append


class NotApplicable(Exception):
    """The entry point does not take this kind of problem."""


@dataclass
class Problem:
    model: tj.Model  # without the overrides
    seed: int
    tolerance: float
    overrides: dict
    point: dict  # the inputs of the steady state
    held: dict  # those of them that replace a column of `raw_log`
    raw_log: pd.DataFrame
    log: pd.DataFrame  # with `held` written into it
    si_log: pd.DataFrame  # the same, in the inputs' own units

    @property
    def values(self):
        if any(isinstance(value, str) for value in self.overrides.values()):
            raise NotApplicable
        return self.overrides

    @property
    def points(self):
        """The point, between neighbours beside which it would pass for a logger's dropout."""
        usual = {"speed_rpm": 3000, "radial_load_N": 1000, "ambient_C": 40, "rotor_W": 0}
        return pd.DataFrame([*[usual] * 6, self.point, *[usual] * 6])

    def split_speed(self):
        if abs(self.point["rotor_W"]) > 1000:
            raise NotApplicable  # an invalid state ends the search for a speed, and is no error
        conditions = self.point | self.values
        return abs(conditions.pop("speed_rpm")), conditions

    def create_reference(self):
        tables = copy.deepcopy(BASE | {"log": LOG_TABLE, "lubricant": {"name": "WT"}})
        for key, value in self.overrides.items():
            *parents, last = key.split(".")
            table = tables
            for name in parents:
                table = table.setdefault(name, {})
            table[last] = value
        return tj.Model(tables)

    @property
    def edited(self):
        return self.model.with_settings(self.overrides)

    def save_edited(self):
        self.edited.save("edited.toml")
        return "edited.toml"


def draw_problem(model, seed):
    random = np.random.default_rng(seed)

    def choose(options):
        return options[random.integers(len(options))]

    rotor_W, forced, _, tolerance = REGIMES[seed % len(REGIMES)]
    overrides = OVERRIDES[(seed + seed // len(OVERRIDES)) % len(OVERRIDES)] | forced
    point = choose(CODED_POINTS) | {"rotor_W": rotor_W}
    held = {name: point[name] for name in ("rotor_W", [*point][seed % 3], choose([*point]))}
    intervals = choose([np.full(15, 120.0), random.uniform(1, 300, 15), np.array([5.0, 1800])])
    time = choose([0, 1000]) + np.append(0, intervals.cumsum())
    logged = {
        "speed_rpm": np.linspace(*random.uniform(1000, 5000, 2), len(time)),
        "radial_load_N": random.uniform(500, 3000),
        "ambient_C": (ambient := random.uniform(15, 35)),
        "rotor_W": 5.0,
    } | ({"outer_ring_C": ambient + 4} if seed % 2 == 0 or len(time) > 3 else {})
    shift = held.get("ambient_C", ambient) - ambient
    edited = {k: v + shift * (k == "outer_ring_C") for k, v in logged.items()} | held
    units = {name: choose(options) for name, options in HEADINGS.items()}

    def tabulate(columns, units):
        scaled = {}
        for name, values in columns.items():
            heading, scale, offset = units.get(name, (name, 1, 0))
            scaled[heading] = scale * values + offset
        return pd.DataFrame({"time_s": time} | scaled)

    unheld = {name: unit for name, unit in units.items() if name not in held}
    logs = tabulate(logged, units), tabulate(edited, unheld), tabulate(edited, {})
    return Problem(model, seed, tolerance, overrides, point, held, *logs)


def unpack(result):
    return result.temperatures, result.notes


def select_point(table):
    """An empty row stands for the error that its note quotes."""
    notes = table.attrs["notes"]
    if table.outer_ring_C.isna()[6]:
        raise tj.SolveError(next(n for n in notes if "is empty" in n).partition("because ")[2])
    return table[6:7], notes


def run_command(problem, *arguments, log=None, points=None):
    for name, table in {"log.csv": log, "points.csv": points}.items():
        if table is not None:
            table.to_csv(name, index=False)
    options = ["-o", "out.csv", "--tolerance", problem.tolerance]
    done = CliRunner().invoke(
        commands.thermojax, [*map(str, [*arguments, *options])], catch_exceptions=False
    )
    if done.exit_code:
        raise tj.ThermojaxError(done.stderr.removeprefix("Error: ").strip())
    table = pd.read_csv("out.csv")
    table.attrs["notes"] = re.findall(r"^Note: (.*)", done.output, re.MULTILINE)
    return table, table.attrs["notes"]


def list_settings(conditions):
    return [word for item in conditions.items() for word in ("--set", *item)]


def select_speed_limit(table):
    """The search ends at the point's speed, so the answer is the point's steady state."""
    assert table.limited_by[0] == "max_rpm"
    return pd.DataFrame({"outer_ring_C": table.temperature_C}), table.attrs["notes"]


def select_ring_rows(problem, history):
    rows = np.abs(history.time_s.to_numpy() - problem.log.time_s.to_numpy()[:, None]).argmin(1)
    return history.iloc[rows][RINGS]


def select_sweep_readings(problem, table):
    """The logged ambient is read to place a measured start, so its unit gets a note."""
    notes = table.attrs["notes"]
    return table, [n for n in notes if not ("'ambient" in n and "ambient_C" in problem.held)]


def simulate_reference(p):
    return unpack(p.create_reference().simulate(p.log, tolerance=p.tolerance))


def solve_reference(p):
    return unpack(p.create_reference().steady(p.point, tolerance=p.tolerance))


@transient
def simulate_with_settings_in_si_units(p):
    table = p.edited.simulate(p.si_log, tolerance=p.tolerance).temperatures
    return table, p.edited.simulate(p.log, tolerance=p.tolerance).notes


@transient
def simulate_with_values(p):
    return unpack(p.model.afresh().with_values(p.values).simulate(p.log, tolerance=p.tolerance))


@transient
def simulate_many(p):
    (table,) = p.model.afresh().simulate_many(
        [p.log], pd.DataFrame([p.values]), tolerance=p.tolerance
    )
    return table, table.attrs["notes"]


@transient
def sweep_over_log(p):
    table = tj.sweep(p.model, p.held | p.overrides, p.raw_log, tolerance=p.tolerance)
    return select_sweep_readings(p, table)


@transient
def find_clearance(p):
    answer = tj.operating_clearance(p.edited, p.log, fit_loss_um=1, tolerance=p.tolerance)
    return select_ring_rows(p, answer.history), answer.notes


@transient
def evaluate_response(p):
    if p.seed % len(REGIMES) in (1, 5):
        raise NotApplicable  # to save time, since each count of steps compiles anew
    response = p.edited.response(p.log, {}, tolerance=p.tolerance)
    return pd.DataFrame(response({})), response.notes


@transient
def run_simulate_command(p):
    return run_command(p, "simulate", p.save_edited(), "log.csv", log=p.log)


@transient
def run_sensors_only_command(p):
    return run_command(p, "simulate", p.save_edited(), "log.csv", "--sensors-only", log=p.log)


@transient
def run_sweep_command_over_log(p):
    settings = list_settings(p.held | p.overrides)
    table, _ = run_command(p, "sweep", "base.toml", "log.csv", *settings, log=p.raw_log)
    return select_sweep_readings(p, table)


@transient
def run_clearance_command(p):
    arguments = "design", "clearance", p.save_edited(), "log.csv", "--fit-loss", 1
    history, notes = run_command(p, *arguments, log=p.log)
    return select_ring_rows(p, history), notes


@steady
def solve_with_values(p):
    return unpack(p.model.afresh().with_values(p.values).steady(p.point, tolerance=p.tolerance))


@steady
def solve_with_settings(p):
    return unpack(p.edited.steady(p.point, tolerance=p.tolerance))


@steady
def solve_saved_case(p):
    return unpack(tj.Model(Path(p.save_edited())).steady(p.point, tolerance=p.tolerance))


@steady
def solve_steady_many(p):
    return select_point(
        p.model.afresh().steady_many(p.points.assign(**p.values), tolerance=p.tolerance)
    )


@steady
def sweep_points(p):
    return select_point(tj.sweep(p.model, p.points.assign(**p.overrides), tolerance=p.tolerance))


@steady
def find_steady_clearance(p):
    options = {"steady": True, "fit_loss_um": 1, "tolerance": p.tolerance}
    answer = tj.operating_clearance(p.edited, p.point, **options)
    return select_ring_rows(p, answer.history)[:1], answer.notes


@steady
def find_permissible_speed(p):
    max_rpm, conditions = p.split_speed()
    table = tj.permissible_speed(
        p.model, 1000, conditions, at="outer_ring_C", max_rpm=max_rpm, tolerance=p.tolerance
    )
    return select_speed_limit(table)


@steady
def run_sweep_command_on_points(p):
    points = p.points.assign(**p.overrides)
    return select_point(
        run_command(p, "sweep", "base.toml", "--points", "points.csv", points=points)[0]
    )


@steady
def run_speed_command(p):
    max_rpm, conditions = p.split_speed()
    arguments = (
        "--limit=1000",
        "--max-rpm",
        max_rpm,
        "--at",
        "outer_ring_C",
        *list_settings(conditions),
    )
    return select_speed_limit(run_command(p, "design", "speed", "base.toml", *arguments)[0])


def capture_outcome(function, problem):
    try:
        return function(problem)
    except tj.ThermojaxError as error:
        return error


def normalize_message(message):
    """Without the names of files, and the digits that the solver's tolerance may change."""
    message = re.sub(r"\w+\.toml", "the case", str(message)).replace("log.csv", "the log")
    message = message.replace("points.csv", "the table of conditions")
    return re.sub(r"reaches \d+ °C", "reaches N °C", message)


def assert_same_outcome(actual, expected, tolerance, name):
    if isinstance(actual, Exception) or isinstance(expected, Exception):
        assert normalize_message(actual) == normalize_message(expected), name
        assert isinstance(expected, type(actual)), name
        return
    (table, notes), (reference, expected_notes) = actual, expected
    if "peak_outer_ring_C" in table:
        reference = (
            pd.concat([reference.iloc[-1], reference.max().add_prefix("peak_")]).to_frame().T
        )
    sensors = [column for column in table if column in reference]
    assert "outer_ring_C" in sensors, name
    np.testing.assert_allclose(table[sensors], reference[sensors], atol=tolerance, err_msg=name)
    assert {*map(normalize_message, notes)} == {*map(normalize_message, expected_notes)}, name


@pytest.fixture(scope="module")
def base_model(gmsh):
    return tj.Model(BASE, log=LOG_TABLE)


@pytest.mark.slow
def test_entry_points_match_a_new_model(base_model, tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "set_up_jax", lambda device: None)  # not in this process
    monkeypatch.chdir(tmp_path)
    base_model.save("base.toml")
    for seed in range(int(os.environ.get("THERMOJAX_SEEDS", len(REGIMES)))):
        problem = draw_problem(base_model, seed)
        for solve, entry_points in (simulate_reference, TRANSIENT), (solve_reference, STEADY):
            expected = capture_outcome(solve, problem)
            for index, entry_point in enumerate(entry_points):
                if "command" in entry_point.__name__ and (index + seed) % 2:
                    continue  # to save time, since each command builds its own model
                with suppress(NotApplicable):
                    actual = capture_outcome(entry_point, problem)
                    assert_same_outcome(
                        actual, expected, problem.tolerance, f"{entry_point.__name__}, seed {seed}"
                    )
        assert REGIMES[seed % len(REGIMES)][2] in str(expected)
