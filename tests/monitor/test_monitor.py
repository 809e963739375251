"""The field monitor, on a made-up machine and on measured data."""

import zipfile
from dataclasses import replace

import monitor_field
import numpy as np
import pandas as pd
import pytest
from helpers import STEEL, bar, pulse, rig_log
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from machines import INPUTS, TARGET, changed, machine, steady_C, troubled

import thermojax as tj
from thermojax.monitor.lags import lag
from thermojax.monitor.monitor import Monitor
from thermojax.monitor.simulated import SimulatedReference


@pytest.fixture(scope="module")
def monitor():
    return Monitor.fit(machine(), TARGET, INPUTS)


@pytest.fixture(scope="module")
def log():
    return machine(1000, seed=1)


def states(check, rows):
    return set(check["state"][rows])


def test_a_lag_is_exact_for_a_ramp_on_uneven_rows():
    time = np.cumsum(np.random.default_rng(0).exponential(30, 50))
    ramp = 2 * np.append(0, time)[:, None]
    lagged = lag(np.diff(time, prepend=0), ramp[:-1], ramp[1:], np.zeros(1), 100)
    np.testing.assert_allclose(lagged[:, 0], 2 * (time + 100 * np.expm1(-time / 100)), rtol=1e-9)


def test_it_follows_transients_that_a_steady_law_misses(monitor, log):
    check = monitor.check(log)
    assert monitor_field.rmse(check["expected_C"] - log[TARGET]) < 0.4
    assert monitor_field.rmse(steady_C(*log[INPUTS].to_numpy().T) - log[TARGET]) > 4
    assert states(check, slice(None)) == {"normal"}
    assert check.events.empty


def test_a_colder_season_widens_the_band_and_is_still_judged(monitor, log):
    winter = machine(1000, seed=1, ambient=5)
    usual, check = monitor.check(log), monitor.check(winter)
    assert monitor_field.rmse(check["expected_C"] - winter[TARGET]) < 1
    assert states(check, slice(None)) == {"normal"}
    wider = (check["upper_C"] - check["lower_C"]) / (usual["upper_C"] - usual["lower_C"])
    assert wider[winter["ambient_C"] < 3].min() > 1.1


@pytest.mark.parametrize("rate", [0.1, 0.02])
def test_the_band_is_left_at_the_stated_rate(rate):
    long = machine(30_000, noise=1.5)
    monitor = Monitor.fit(long, TARGET, INPUTS, false_alarm_rate=rate, margin_K=0)
    check = monitor.check(machine(10_000, seed=2, noise=1.5))
    assert (check["measured_C"] > check["upper_C"]).mean() == pytest.approx(rate, rel=0.3)
    assert (check["measured_C"] < check["lower_C"]).mean() == pytest.approx(rate, rel=0.3)


@pytest.mark.parametrize("size", [5, 30])
def test_overheating_is_one_event_with_its_start_size_and_duration(monitor, log, size):
    check = monitor.check(changed(log, slice(300, None), add=size))
    (event,) = check.alarms.itertuples()
    assert (event.start_s, event.raised_s) == (300 * 600, 305 * 600)
    assert event.size_K == pytest.approx(size, abs=1.5)
    assert (event.duration_s, event.ongoing) == (700 * 600, True)
    assert states(check, slice(305, None)) == {"alarm"}  # it never gets used to it


def test_an_alarm_must_persist_and_then_clears(monitor, log):
    assert monitor.check(changed(log, slice(300, 305), add=4)).alarms.empty
    check = monitor.check(changed(log, slice(300, 330), add=4))
    assert check.alarms["ongoing"].tolist() == [False]
    assert states(check, slice(340, None)) == {"normal"}


def test_a_slow_drift_and_a_steep_runaway_are_alarms(monitor, log):
    drift = monitor.check(changed(log, slice(None), add=np.linspace(0, 8, 1000)))
    assert states(drift, slice(600, None)) == {"alarm"}
    steep = monitor.check(changed(log, slice(980, None), add=12.0 * np.arange(1, 21)))
    assert states(steep, slice(985, None)) == {"alarm"}


def test_a_runaway_from_far_below_the_band_is_an_alarm(monitor, log):
    run_in = np.interp(np.arange(1000), [0, 800, 950, 960], [0, -15, -15, -2])
    check = monitor.check(changed(log, slice(None), add=run_in))
    assert states(check, slice(0, 950)) == {"normal"}
    assert check.alarms["cause"].tolist() == ["runaway"]


@pytest.mark.parametrize("readings", [np.nan, 500.0, -40.0])
def test_the_expected_value_and_the_band_never_follow_the_sensor(monitor, log, readings):
    columns = ["expected_C", "lower_C", "upper_C"]
    other = monitor.check(log.assign(bearing_C=readings)).rows[columns]
    pd.testing.assert_frame_equal(other, monitor.check(log).rows[columns], check_exact=True)


@pytest.mark.parametrize(
    ("rows", "change", "judged", "cause"),
    [
        ([300], {"add": 30}, [300], "jump"),
        (slice(300, 304), {"add": 30}, slice(300, 305), "jump"),
        (slice(300, 400), {"bearing_C": 850.0}, slice(300, 400), "impossible"),
        (slice(300, 400), {"add": -25}, slice(301, 400), "drop"),
        (slice(300, 400), {"bearing_C": 58.0}, slice(335, 400), "stuck"),
        (slice(None), {"add": -50}, slice(100, None), "too_cold"),
    ],
)
def test_sensor_faults_are_not_alarms(monitor, log, rows, change, judged, cause):
    check = monitor.check(changed(log, rows, **change))
    assert states(check, judged) == {"sensor_fault"}
    assert check["cause"][judged].mode()[0] == cause
    assert check.alarms.empty


def test_two_sparse_rows_that_agree_are_no_stuck_sensor(monitor, log):
    sparse = log[::6].reset_index(drop=True)
    row = monitor.check(sparse)["expected_C"].diff().abs().idxmax()
    sparse.loc[row, TARGET] = sparse[TARGET][row - 1]
    assert "stuck" not in set(monitor.check(sparse)["cause"])


def test_overheating_after_a_spike_is_still_an_alarm(monitor, log):
    check = monitor.check(changed(changed(log, [300], add=40), slice(302, None), add=6))
    assert states(check, slice(320, None)) == {"alarm"}


@pytest.mark.parametrize("cells", [{"speed_rpm": 5000.0}, {"ambient_C": 70.0}, {"load_N": 1e6}])
def test_an_unfamiliar_point_is_not_overheating(monitor, log, cells):
    check = monitor.check(changed(log, slice(900, None), add=60, **cells))
    assert states(check, slice(900, None)) == {"out_of_range"}
    assert check["expected_C"].notna().all()


def test_the_heat_of_an_unfamiliar_stretch_is_no_alarm_afterwards(monitor):
    check = monitor.check(machine(1000, seed=1, fast=slice(300, 400)))
    assert check.events["state"].tolist() == ["out_of_range"]
    assert states(check, slice(500, None)) == {"normal"}


def test_a_sensor_that_keeps_spiking_raises_no_alarm(monitor, log):
    stream = monitor.stream()
    check = stream.check(
        changed(changed(log, slice(900, None, 4), add=30), slice(900, None), add=6)
    )
    assert states(check, slice(900, None)) == {"sensor_fault"}
    assert not stream.in_alarm


def test_empty_cells_are_no_data(monitor, log):
    check = monitor.check(changed(changed(log, [0, 50], load_N=np.nan), [70], bearing_C=np.nan))
    assert np.flatnonzero(check["state"] != "normal").tolist() == [0, 50, 70]
    assert states(check, [0, 50, 70]) == {"no_data"}
    assert np.flatnonzero(check["expected_C"].isna()).tolist() == [0, 50]


def test_an_input_that_is_logged_more_slowly_is_not_missing(log):
    def slow(log):
        return log.assign(ambient_C=log["ambient_C"].where(log.index % 6 == 0))

    check = Monitor.fit(slow(machine()), TARGET, INPUTS).check(slow(log))
    assert states(check, slice(None)) == {"normal"}


def test_faults_in_the_fitted_log_do_not_spoil_the_monitor(log):
    dirty = changed(machine(), slice(50, None, 97), add=70)
    dirty = changed(changed(dirty, [700], speed_rpm=99_999.0), [900], ambient_C=-200.0)
    check = Monitor.fit(dirty, TARGET, INPUTS).check(changed(log, slice(800, None), add=5))
    assert monitor_field.rmse((check["expected_C"] - log[TARGET])[20:]) < 0.5
    assert (states(check, slice(0, 800)), states(check, slice(810, None))) == (
        {"normal"},
        {"alarm"},
    )


def test_a_log_that_starts_warm_or_has_a_hole_raises_nothing():
    run = machine(3000, interval=15.0, hold=2, taus=(300, 1500))
    monitor = Monitor.fit(run[:600], TARGET, INPUTS)
    later = monitor.check(run[600:])
    np.testing.assert_allclose(later["expected_C"], monitor.check(run)["expected_C"][600:])
    rezeroed = run[1000:].assign(time_s=run["time_s"][1000:] - 15_000)
    for piece in run[1000:], rezeroed, run.drop(index=range(1000, 1400)):
        assert states(monitor.check(piece), slice(None)) == {"normal"}


def test_a_cold_start_raises_nothing_though_none_was_fitted():
    run = machine(3000, interval=15.0, hold=2, taus=(300, 1500))
    assert Monitor.fit(run[1000:], TARGET, INPUTS).check(run).events.empty


@pytest.mark.parametrize("dated", [False, True])
@settings(max_examples=5, phases=[Phase.generate])
@given(cuts=st.sets(st.integers(1, 969), min_size=1, max_size=6))
def test_pieces_with_restarts_give_what_the_whole_log_gives(
    monitor, log, tmp_path_factory, dated, cuts
):
    log, folder = troubled(log), tmp_path_factory.mktemp("stream")
    if dated:
        log = log.assign(timestamp=pd.to_datetime(log.pop("time_s") + 1.7e9, unit="s"))
    whole = monitor.check(log)
    assert len(set(whole["state"])) == 5
    monitor.save(folder / "monitor")
    monitor.stream().save(folder / "state")
    checks, edges = [], sorted({0, 103, 104, 131, *cuts, len(log)})
    for start, end in zip(edges, edges[1:], strict=False):  # noqa: RUF007
        stream = Monitor.load(folder / "monitor").stream(folder / "state")
        checks.append(stream.check(log[start:end]))
        stream.save(folder / "state")
    own_clock = ["time_s", "start_s", "raised_s", "ongoing"] if dated else ["ongoing"]
    rows, events = (pd.concat([getattr(c, part) for c in checks]) for part in ("rows", "events"))
    events = events.drop_duplicates(["state", "start" if dated else "start_s"], keep="last")
    for pieces, expected, order in (rows, whole.rows, []), (events, whole.events, ["state"]):
        pieces, expected = (
            table.drop(columns=own_clock, errors="ignore").sort_values(order, kind="stable")
            for table in (pieces, expected)
        )
        pd.testing.assert_frame_equal(*(t.reset_index(drop=True) for t in (pieces, expected)))


@pytest.mark.parametrize("chunk_size", [1, 5, 13])
def test_dropout_codes_are_masked_alike_in_chunks_of_any_size(monitor, log, chunk_size):
    log = changed(log[:50], [0, 4, 5, 6, 13, *range(19, 26)], speed_rpm=9999.0)
    log = changed(changed(log, [30, 34, 35], ambient_C=0.0), [39, 45], bearing_C=0.0)
    log = log.rename(columns={"load_N": "load [kN]"}).assign(**{"load [kN]": log.load_N / 1000})
    log.loc[40, "load [kN]"] = -999
    expected, stream = monitor.check(log).rows, monitor.stream()
    chunks = [stream.check(log[i : i + chunk_size]).rows for i in range(0, len(log), chunk_size)]
    pd.testing.assert_frame_equal(pd.concat(chunks, ignore_index=True), expected)
    causes = expected.groupby("cause").indices
    assert causes.keys() == {"", "no_input", "impossible"}
    assert causes["no_input"].tolist() == [0, 4, 5, 6, 13, *range(19, 26), 30, 34, 35, 40]
    assert causes["impossible"].tolist() == [39, 45]


def test_true_zero_temperature_is_not_a_dropout(monitor, log):
    check = monitor.check(changed(log[:60], [*range(10), *range(30, 60)], ambient_C=0.0))
    assert np.flatnonzero(check["cause"] == "no_input").tolist() == [30, 31, 32]


def test_direction_of_rotation_changes_no_state(monitor, log):
    def reverse(log, rows):
        return changed(log, rows, speed_rpm=-log["speed_rpm"][rows])

    hot = changed(log, slice(300, None), add=10)
    expected = monitor.check(hot)
    assert len(expected.alarms) == 1
    reversing = Monitor.fit(reverse(machine(), slice(1000, None)), TARGET, INPUTS)
    for actual in monitor.check(reverse(hot, slice(None))), reversing.check(hot):
        pd.testing.assert_frame_equal(actual.rows, expected.rows)
    roles = "as temperatures: ambient_C. The others are loads. The sign of speed_rpm is ignored."
    assert roles in str(monitor)


def test_a_stream_skips_rows_it_has_seen_and_refuses_a_clock_that_went_back(monitor, log):
    stream = monitor.stream()
    stream.check(log[:300])
    with pytest.raises(tj.InputError, match="before the stream's last row"):
        stream.check(machine(500, seed=5))
    assert stream.check(log[:300]).rows.empty
    np.testing.assert_allclose(
        stream.check(log)["expected_C"], monitor.check(log)["expected_C"][300:]
    )


def test_saved_files_are_refused_when_damaged_or_mixed_up(monitor, tmp_path):
    monitor.stream().save(tmp_path / "state")
    with pytest.raises(tj.InputError, match="another monitor"):
        Monitor.fit(machine(300), TARGET, INPUTS).stream(tmp_path / "state")
    with pytest.raises(tj.InputError, match="Give a monitor"):
        Monitor.load(tmp_path / "state")
    monitor.save(tmp_path / "whole")
    with (
        zipfile.ZipFile(tmp_path / "whole") as whole,
        zipfile.ZipFile(tmp_path / "cut", "w") as cut,
    ):
        cut.writestr("model.json", whole.read("model.json"))
    with pytest.raises(tj.InputError, match="damaged"):
        Monitor.load(tmp_path / "cut")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"inputs": ["speed_rpm", "Bearing_C"]}, "would follow the sensor"),
        ({"inputs": ["sped_rpm"]}, "Did you mean 'speed_rpm'"),
        ({"inputs": []}, "0 inputs"),
        ({"logs": []}, "no log"),
        ({"logs": machine(20)}, "20 usable values"),
        ({"logs": machine(99).assign(bearing_C=25)}, "reads 25 throughout"),
        (
            {
                "logs": changed(machine(99), slice(50, None), load_N=np.nan)[20:].pipe(
                    changed, slice(0, 30), bearing_C=np.nan
                )
            },
            "0 rows have",
        ),
        ({"false_alarm_rate": 5}, "share of rows"),
        ({"margin_K": np.nan}, "margin"),
        ({"persistence_s": 0}, "persistence"),
        ({"reference": "svr"}, "Choose 'dynamic'"),
        ({"reference": "steady", "logs": machine(300, hold=1)}, "Use the dynamic reference"),
    ],
)
def test_a_fit_that_cannot_work_says_why(log, arguments, message):
    with pytest.raises(tj.InputError, match=message):
        Monitor.fit(**{"logs": log, "target": TARGET, "inputs": INPUTS} | arguments)


def test_constant_columns_and_several_logs_fit(log):
    flat = log[:60].assign(speed_rpm=0.0, load_N=100.0, ambient_C=20.0, bearing_C=20.0)
    assert Monitor.fit(flat, TARGET, INPUTS).check(flat).events.empty
    several = Monitor.fit([machine(500, seed) for seed in (3, 4, 5)], TARGET, INPUTS)
    assert monitor_field.rmse(several.check(log)["expected_C"] - log[TARGET]) < 0.5


def test_the_steady_reference_judges_settled_rows_only(tmp_path):
    def stepped(rows, seed):
        return machine(rows, seed, interval=30.0, hold=50, taus=(60, 120), noise=0.1)

    Monitor.fit(stepped(4000, 0), TARGET, INPUTS, reference="steady").save(tmp_path / "svr")
    log = stepped(1000, 1)
    check = Monitor.load(tmp_path / "svr").check(changed(log, slice(800, None), add=8))
    assert states(check, slice(1, 800, 50)) == {"out_of_range"}
    assert states(check, slice(49, 800, 50)) == {"normal"}
    assert states(check, slice(849, None, 50)) == {"alarm"}
    assert monitor_field.rmse((check["expected_C"] - log[TARGET])[49::50]) < 0.5


@pytest.mark.slow
def test_a_summer_fit_of_a_turbine_holds_in_winter(shared):
    (found,) = monitor_field.turbine(shared, ["gearbox_bearing_1_C"], tries=50).itertuples()
    assert found.rmse_K <= 1.2
    assert found.in_alarm <= 0.01
    assert found.judged >= 0.9
    assert found.offsets_found >= 0.9


def test_rig_runaways_are_found_without_false_alarms(shared):
    runs = monitor_field.rig(shared, monitor_field.CLEAN)
    assert runs["false_alarms"].sum() == 0
    assert (runs.loc[["B08", "B16"], "warning_min"] > 0).all()


def test_rig_sensor_faults_are_reported_as_such(shared):
    log = pd.read_csv(shared / "paderborn" / "B09.csv")
    spikes = log["housing_T2_C"] - log["housing_T2_C"].rolling(21, center=True).median() > 15
    assert spikes.sum() > 10
    assert states(monitor_field.rig_run(shared, "B09", "housing_T2_C")[0], spikes) == {
        "sensor_fault"
    }
    check, _ = monitor_field.rig_run(shared, "B11")
    hours = check["time_s"] / 3600
    assert states(check, hours < 4.4) == {"normal"}
    assert states(check, hours.between(4.52, 4.8) | (hours > 7.25)) == {"sensor_fault"}


@pytest.mark.slow
def test_a_model_as_the_reference_finds_more_friction_in_a_stream(bearing, tmp_path):
    rng, target = np.random.default_rng(0), "outer_ring_C"

    def measured(model, log):
        return log.assign(
            **{target: model.simulate(log)[target].to_numpy() + rng.normal(0, 0.1, len(log))}
        )

    healthy = measured(bearing, rig_log().drop(columns="axial_load_N"))
    Monitor.fit(healthy, target, reference=bearing).save(tmp_path / "monitor")
    monitor = Monitor.load(tmp_path / "monitor")
    duty = rig_log([0, *[9000] * 20]).drop(columns="axial_load_N", index=range(30, 60))
    log = measured(bearing, duty.assign(**{target: np.nan}))  # it stands still in the hole
    whole = monitor.check(log)
    assert states(whole, slice(None)) == {"normal"}
    assert (whole["expected_C"] - whole["measured_C"]).abs().max() < 0.4
    assert states(monitor.check(log[70:].assign(time_s=log["time_s"] - 2000)), slice(None)) == {
        "normal"
    }

    rough = measured(bearing.with_values({"friction.f0": 9}), duty[:30])
    stream, pieces = monitor.stream(), []
    for piece in rough[:1], rough[1:18], rough[18:]:
        pieces.append(stream.check(piece).rows)
        stream.save(tmp_path / "state")
        stream = monitor.stream(tmp_path / "state")
    assert stream.in_alarm
    pd.testing.assert_frame_equal(
        pd.concat(pieces, ignore_index=True), monitor.check(rough).rows, atol=0.03
    )


def test_a_model_that_no_file_holds_is_not_saved(tmp_path):
    model, log = bar(), pulse(40)
    with pytest.raises(tj.InputError, match="Did you mean 'hot_C'"):
        Monitor.fit(log.assign(hott_C=20.0), "hott_C", reference=model)
    monitor = Monitor.fit(log.assign(hot_C=model.simulate(log)["hot_C"]), "hot_C", reference=model)
    assert monitor.fitted.rmse_K < 0.05
    with pytest.raises(tj.InputError, match="is in no file"):
        monitor.save(tmp_path / "monitor")


def test_bearing_on_a_mesh_object_is_not_saved_with_the_default_mesh(bearing, tmp_path):
    model = tj.Model(tj.Bearing("6206"), mesh=bearing.mesh)
    reference = SimulatedReference.of(model, "outer_ring_C", model.inputs, None)
    monitor = replace(Monitor.fit(machine(99), TARGET, INPUTS), reference=reference)
    with pytest.raises(tj.InputError, match="is in no file"):
        monitor.save(tmp_path / "monitor")


def test_change_in_a_file_that_the_mesh_includes_is_noticed(tmp_path):
    nodes = "*NODE\n1, 0, 0, 0\n2, 0.1, 0, 0\n3, 0, 0.1, 0\n4, 0, 0, 0.1\n"
    (nodes_path := tmp_path / "nodes.txt").write_text(nodes)
    (mesh_path := tmp_path / "body.inp").write_text(
        "*INCLUDE, INPUT=nodes.txt\n*ELEMENT, TYPE=C3D4, ELSET=body\n1, 1, 2, 3, 4\n"
    )
    tables = {"materials": {"steel": STEEL}, "sensors": {"T_C": {"mean": "body"}}}
    model = tj.Model(mesh={"file": mesh_path, "unit": "m"}, **tables)
    reference = SimulatedReference.of(model, "T_C", (), None)
    assert replace(reference).model.compute_hash() == reference.model.compute_hash()
    nodes_path.write_text(nodes.replace("0.1", "0.2"))
    with pytest.raises(tj.InputError, match=r"nodes\.txt: has changed"):
        _ = replace(reference).model
    assert not SimulatedReference.of(model, "T_C", (), None).case  # the model has the old nodes
