"""Sweeps: their answers, and that those do not depend on where or in how many goes they run."""

import importlib
import os
import subprocess
import sys
import threading
import time

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from conftest import REFERENCE, ROOT
from helpers import LENGTH, bar, pulse, rig_log

import thermojax as tj
from thermojax.cli import commands, loading

sweeps = importlib.import_module("thermojax.studies.sweep")
FILM, CONDUCTIVITY = "convection.air.coefficient", "materials.steel.conductivity"
GRID = {"flux": np.linspace(0, 2e4, 7), FILM: [100, 400, 2000], CONDUCTIVITY: [15, 40]}
RUNS = {FILM: np.linspace(50, 3000, 12), "initial_temperature_C": [10, 30]}


def test_a_steady_grid_against_the_exact_solution():
    table = tj.sweep(bar(), GRID)
    assert list(table) == [*GRID, "hot_C", "cold_C"]
    assert len(table.drop_duplicates(list(GRID))) == len(table) == 42
    exact = 20 + table.flux * (1 / table[FILM] + LENGTH / table[CONDUCTIVITY])
    np.testing.assert_allclose(table.hot_C, exact, atol=0.01)


def test_rows_keep_their_labels_and_an_unstable_one_is_empty():
    points = pd.DataFrame({"flux": 1e3, FILM: [100, 0]}, ["cooled", "insulated"])
    table = tj.sweep(bar(), points)
    assert table.cold_C["cooled"] == pytest.approx(30, abs=0.01)
    assert np.isnan(table.cold_C["insulated"])
    assert "1 of the conditions have no stable" in table.attrs["notes"][-1]


def test_runs_give_their_last_and_highest_readings():
    for row in tj.sweep(bar(), {FILM: [80, 2500]}, pulse()).to_dict("records"):
        run = bar().with_values({FILM: row[FILM]}).simulate(pulse())["hot_C"]
        assert (row["hot_C"], row["peak_hot_C"]) == pytest.approx(
            (run.iloc[-1], run.max()), abs=0.03
        )


def test_a_swept_input_is_held_in_a_mapped_log_and_in_the_cases_duty():
    duty = {"steps": [{"duration_s": 100, "flux": [0, 9e9]}]}
    model = bar(convection={}, duty=duty, log={"columns": {"flux": "q"}})
    model = model.with_settings({"sensors": {"mean_C": {"mean": "all"}}})
    for log in True, {"time_s": [0, 100], "q": [5, 6]}, {"time_s": [0, 100]}:
        table = tj.sweep(model, {"flux": [1e4, 3e4]}, log)
        np.testing.assert_allclose(table.mean_C, 20 + table.flux * 100 / (4e6 * LENGTH), atol=1e-3)


def test_a_measured_run_starts_as_far_above_a_swept_ambient_as_it_did(bearing):
    log = rig_log((0, 0)).assign(housing_C=28.0)
    table = tj.sweep(bearing, {"ambient_C": [0, 40]}, log)
    np.testing.assert_allclose(table.peak_housing_C, [3, 43], atol=0.01)


@pytest.mark.slow
def test_dimensions_and_names_are_meshed_anew(gmsh):
    model = tj.Model(tj.Bearing("6206"), mesh={"geometry": "axisymmetric"})
    point = {"speed_rpm": 6000, "radial_load_N": 1500, "ambient_C": 20}
    designs = {"bearing.designation": ["6204", "6308"], "housing.outside_mm": [90, 140]}
    table = tj.sweep(model, pd.DataFrame(point | designs | {"lubricant.name": "MT33"}))
    for designation, outside_mm, outer_ring_C in table[[*designs, "outer_ring_C"]].to_numpy():
        tables = {"housing": {"outside_mm": outside_mm}, "lubricant": {"name": "MT33"}}
        alone = tj.Model(model.case, bearing=tj.Bearing(designation), **tables).steady(point)
        assert outer_ring_C == pytest.approx(alone["outer_ring_C"][0], abs=0.03)
    assert np.ptp(table.outer_ring_C) > 1


@pytest.mark.parametrize(
    ("conditions", "message"),
    [
        ({"flx": [1]}, "Did you mean 'flux'"),
        ({"flux": [1], "convection.air.coeficient": [1]}, "Did you mean 'coefficient'"),
        ({"flux": [1], FILM: [5, -5]}, "at least 0"),
        ({"flux": [1], "heat.end.flux": [1]}, "read from the log's column"),
        ({"flux": [1], f"{FILM}.x.y": [1]}, "has no table"),
        ({"flux": [1, np.nan]}, "row 2"),
        ({FILM: [5]}, "the conditions lack flux"),
        ({"flux": []}, "there are 0 conditions"),
        ({}, "name at least one"),
        ({name: range(2000) for name in GRID}, "8,000,000,000 conditions"),
    ],
)
def test_conditions_that_cannot_be_swept(conditions, message):
    with pytest.raises(tj.InputError, match=message):
        tj.sweep(bar(), conditions)


def test_an_interrupted_sweep_goes_on_with_the_same_job_only(tmp_path, monkeypatch):
    whole, solve, calls = tj.sweep(bar(), GRID, part_size=7), sweeps._Work.__call__, []

    def counted(work, part):
        calls.append(part)
        if len(calls) in (3, 10):
            raise KeyboardInterrupt
        return solve(work, part)

    def run(model):
        return tj.sweep(model, GRID, part_size=7, checkpoint=tmp_path / "parts")

    monkeypatch.setattr(sweeps._Work, "__call__", counted)
    with pytest.raises(KeyboardInterrupt):
        run(bar())
    pd.testing.assert_frame_equal(run(bar()), whole)
    assert len(calls) == 6 + 1
    assert not list(tmp_path.iterdir())

    with pytest.raises(KeyboardInterrupt):
        run(bar())
    warmer = run(bar().with_values({"convection.air.ambient_C": 30}))
    np.testing.assert_allclose(warmer.hot_C, whole.hot_C + 10, atol=0.01)


def both(model, **options):
    return tj.sweep(model, GRID, **options), tj.sweep(model, RUNS, pulse(), **options)


@pytest.mark.slow
def test_four_devices_give_what_one_does(tmp_path):
    code = (
        "import jax; from test_sweep import *; from thermojax.solve import lanes;"
        "[table.to_parquet(f'{i}.parquet') for i, table in enumerate(both(bar(cells=40)))];"
        "assert len(jax.devices()) == 4 and lanes._sharded_leg.cache_info().hits"
    )
    paths = os.pathsep.join(str(ROOT / name) for name in ("tests", "tests/studies", "benchmarks"))
    settings = {"JAX_NUM_CPU_DEVICES": "4", "JAX_PLATFORMS": "cpu", "PYTHONPATH": paths}
    subprocess.run(
        [sys.executable, "-c", code], env=os.environ | settings, cwd=tmp_path, check=True
    )
    for i, table in enumerate(both(bar(cells=40))):
        np.testing.assert_allclose(pd.read_parquet(tmp_path / f"{i}.parquet"), table, atol=1e-9)


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(**options, host="127.0.0.1") as cluster,
        distributed.Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


@pytest.mark.slow
def test_a_cluster_gives_the_same_and_survives_the_loss_of_a_worker(client):
    expected = both(bar(cells=40), part_size=4)
    workers, killed = client.run(os.getpid), []

    def kill_a_busy_worker():
        while not (busy := [name for name, tasks in client.processing().items() if len(tasks) > 1]):
            time.sleep(0.05)
        os.kill(workers[busy[0]], 9)
        killed.append(busy[0])

    threading.Thread(target=kill_a_busy_worker, daemon=True).start()
    for table, local in zip(both(bar(cells=40), part_size=4, client=client), expected, strict=True):
        np.testing.assert_allclose(table, local, atol=1e-9)
    assert killed[0] not in client.nthreads()
    with pytest.raises(tj.InputError, match="at least 0"):
        tj.sweep(bar(), {"flux": [1], FILM: [5, -5]}, client=client)


@pytest.mark.slow
def test_a_cluster_serves_datasets_and_cross_validation(client):
    from thermojax.monitor.study import compare

    log = pulse(61, 1200)
    dataset = tj.Dataset.from_logs(
        log.assign(hot_C=bar().simulate(log)["hot_C"]), "hot_C", ["flux"]
    )
    case = bar(calibration={FILM: {}})
    here, there = (
        pd.concat(dataset.with_simulations(case.afresh(), 8, client=c).logs(origin="simulated"))
        for c in (None, client)
    )
    np.testing.assert_allclose(there, here, atol=1e-9)

    points = tj.sweep(bar(), GRID)
    options = {"procedures": {"XGBoost": None, "SVR": None}, "repeats": 1}
    here, there = (
        compare(points, "hot_C", list(GRID), client=c, **options) for c in (None, client)
    )
    pd.testing.assert_frame_equal(there.errors, here.errors)


def test_the_command_takes_lists_ranges_and_tables(reference, duty, tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "set_up_jax", lambda device: None)  # not in this process
    monkeypatch.chdir(tmp_path)

    def run(*words):
        return CliRunner().invoke(
            commands.thermojax, ["sweep", str(REFERENCE / "case.toml"), *words]
        )

    film, log = "convection.housing.coefficient", str(REFERENCE / "duty.csv")
    done = run(log, "--set", film, "10:30:3", "--set", "ambient_C", "0,40", "-o", "runs.csv")
    assert "Simulated 6 runs" in done.output
    table = pd.read_csv("runs.csv")
    assert table[film].tolist() == [10, 10, 20, 20, 30, 30]
    alone = reference.with_values({film: 30}).simulate(duty.assign(ambient_C=40))["housing_C"]
    assert table.peak_housing_C[5] == pytest.approx(alone.max(), abs=0.04)

    duty.drop(columns="time_s")[100::100].to_csv("points.csv", index=False)
    assert run("--points", "points.csv", "-o", "steady.csv").exit_code == 0
    expected = reference.steady(duty[:201])["housing_C"][0]
    assert pd.read_csv("steady.csv").housing_C[1] == pytest.approx(expected, abs=0.03)
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "points.csv",
        "runs.csv",
        "steady.csv",
    ]

    def interrupted(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("thermojax.runtime.csv_files.write_csv", interrupted)
        patch.setattr("thermojax.runtime.checkpoint._EVERY_S", 0)
        assert run("--points", "points.csv", "-o", "again.csv").exit_code == 1
    monkeypatch.setattr(sweeps._Work, "__call__", interrupted)  # nothing is left to solve
    assert run("--points", "points.csv", "-o", "again.csv").exit_code == 0
    pd.testing.assert_frame_equal(pd.read_csv("again.csv"), pd.read_csv("steady.csv"))

    assert "one of the inputs" in run("--points", "points.csv", "-o", "points.csv").output
    assert "thousands separator" in run("--set", film, "2,000", "-o", "a.csv").output
    assert "Give --points" in run("-o", "a.csv").output
