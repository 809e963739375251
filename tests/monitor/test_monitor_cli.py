"""The `monitor` commands."""

import subprocess
import sys

import pandas as pd
import pytest
from click.testing import CliRunner
from machines import INPUTS, TARGET, changed, machine

from thermojax.cli.commands import thermojax
from thermojax.monitor.study import selection

FIT = f"--target {TARGET} --inputs {','.join(INPUTS)}"


def run(command, status=0):
    result = CliRunner().invoke(thermojax, ["monitor", *command.split()], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    machine(1000).to_csv("healthy.csv", index=False)
    assert "Held-out RMSE" in run(f"fit healthy.csv {FIT} -o model")
    log = changed(machine(400, seed=1), slice(300, None), add=8)
    log.to_csv("hot.csv", index=False)
    return log


def test_the_exit_status_tells_an_alarm_from_an_error(log):
    run("check model healthy.csv -o out.csv")
    assert "above_band" in run("check model hot.csv -o out.csv --events e.csv --plot p.png", 3)
    rows = pd.read_csv("out.csv")
    assert len(rows) == len(log)
    assert (rows["lower_C"] < rows["expected_C"]).all() & (
        rows["expected_C"] < rows["upper_C"]
    ).all()
    assert pd.read_csv("e.csv").query("state == 'alarm'")["start_s"].tolist() == [180_000]
    assert "cannot be read" in run("check model absent.csv -o out.csv", 2)
    assert "is damaged" in run("check hot.csv hot.csv -o out.csv", 2)
    assert "one of the inputs" in run("check model hot.csv -o out.csv --state model", 2)
    assert "two outputs" in run("check model hot.csv -o s --state s", 2)
    changed(log[:200], slice(190, None), bearing_C=-9.9e37).to_csv("open.csv", index=False)
    run("check model open.csv -o out.csv")
    assert "10 sensor_fault" in run("check model open.csv -o out.csv --strict", 4)


def test_pieces_with_dates_and_a_state_file_give_the_states_of_the_whole(log):
    log.insert(0, "time_utc", pd.to_datetime(log.pop("time_s") + 1.7e9, unit="s", utc=True))
    log.to_csv("whole.csv", index=False)
    run("check model whole.csv -o out.csv", 3)
    whole, pieces = pd.read_csv("out.csv").drop(columns="time_s"), []
    assert (pd.to_datetime(whole["timestamp"]) == log["time_utc"]).all()
    for rows, status in (log[:1], 0), (log[1:303], 0), (log[303:], 3), (log, 3):
        rows.to_csv("piece.csv", index=False)
        run("check model piece.csv -o out.csv --state state", status)
        pieces.append(pd.read_csv("out.csv").drop(columns="time_s"))
    assert pieces.pop().empty
    assert pd.concat(pieces).to_csv(index=False) == whole.to_csv(index=False)


def test_a_monitor_remembers_how_its_logs_are_read(log, tmp_path):
    (tmp_path / "map.toml").write_text(
        '[log.columns]\nbearing_C = { column = "T", unit = "°F" }', "utf-8"
    )
    for name, rows in ("a.csv", machine(1000)), ("b.csv", log):
        rows = rows.assign(T=32 + 1.8 * rows[TARGET]).drop(columns=["time_s", TARGET])
        rows.to_csv(name, index=False)
    run(f"fit a.csv {FIT} --columns map.toml --interval 600 -o mapped")
    assert run("check mapped b.csv -o b_out.csv", 3).startswith(
        run("check model hot.csv -o o", 3)[:99]
    )


def test_checking_loads_neither_jax_nor_scikit_learn(log):
    code = (
        "import sys, thermojax.cli.commands as c; c.thermojax(sys.argv[1:], standalone_mode=False);"
        "assert not {'jax', 'sklearn'} & set(sys.modules)"
    )
    arguments = ["monitor", "check", "model", "healthy.csv", "-o", "out.csv"]
    subprocess.run([sys.executable, "-c", code, *arguments], check=True)


def test_a_log_becomes_points_and_the_points_a_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(selection, "find_spec", lambda name: None)  # as without XGBoost
    steps = machine(1200, interval=30.0, hold=50, taus=(60, 120), noise=0.05)
    steps.rename(columns={"load_N": "=load"}).to_csv("log.csv", index=False)
    columns = f"--targets {TARGET} --inputs speed_rpm,load_N,ambient_C"
    run(f"points log.csv {columns.replace('load_N', '=load')} -o formula.csv")
    assert "'=load" in pd.read_csv("formula.csv")
    steps.to_csv("log.csv", index=False)
    # Of 24 holds, two in a row are one stretch, and one comes again later.
    assert "69 recordings at 22 operating points" in run(f"points log.csv {columns} -o points.csv")
    assert "SVR is chosen" in run(f"study points.csv {columns} --repeats 1 --jobs 1 -o found")
    assert len(list((tmp_path / "found").iterdir())) == 10
    assert pd.read_csv("found/procedures.csv")["procedure"].tolist()[-1] == "SVR"
