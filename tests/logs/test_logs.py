"""What a log tells a run."""

import numpy as np
import pandas as pd
import pytest
from helpers import bar, rig_log

import thermojax as tj


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time_s,flux\n0,1\n", "has one row"),
        ("time_s,flx\n0,1\n1,1\n", "Did you mean 'flx'"),
        ("time_s,flux\n0,1\n1,\n2,1\n", "data row 2 is empty"),
        ("time_s,flux\n0,1\n1,inf\n", "data row 2 is masked"),
        ("time_s,flux\ns,V\n0,1\n1,1\n", "'flux' is in V"),
    ],
)
def test_logs_that_cannot_drive_a_run(text, message, tmp_path):
    (path := tmp_path / "log.csv").write_text(text)
    with pytest.raises(tj.InputError, match=rf"log\.csv: .*{message}"):
        bar().simulate(path)


def test_unix_times_keep_their_resolution():
    log = pd.DataFrame({"time_s": [0, 0.5, 30], "flux": 1e4})
    late = bar().simulate(log.assign(time_s=log.time_s + 1.8e9))
    assert late["time_s"].tolist() == [1.8e9, 1.8e9 + 0.5, 1.8e9 + 30]
    assert late["hot_C"].to_numpy() == pytest.approx(bar().simulate(log)["hot_C"].to_numpy())


def test_a_run_starts_from_the_case_then_the_first_reading_then_ambient():
    log = pd.DataFrame({"time_s": [0, 10, 20], "flux": 0.0})
    read, free = log.assign(hot_C=[31, 500, "broken"]), bar(initial_temperature_C=None)
    assert bar(initial_temperature_C=45).simulate(read)["hot_C"][0] == pytest.approx(45)
    assert free.simulate(log)["hot_C"][0] == pytest.approx(20)
    first_only = free.simulate(log.assign(hot_C=[31, None, None]))
    assert first_only["hot_C"][0] == pytest.approx(31)
    pd.testing.assert_frame_equal(free.simulate(read).temperatures, first_only.temperatures)


def test_a_hole_in_a_measured_log_is_standstill_and_is_named(axisymmetric):
    log = rig_log((5000, 5000), interval=10, stage=1500).query("time_s <= 300 or time_s >= 1200")
    measured = log.assign(housing_C=25.0)
    result = axisymmetric.simulate(measured)
    assert "a hole with no rows, taken as standstill: 300 to 1200 s" in str(result)

    stops = log.iloc[:2].assign(time_s=[300.001, 1199.999], speed_rpm=0.0)
    spelt_out = axisymmetric.simulate(pd.concat([log, stops]).sort_values("time_s")).temperatures
    assert result.temperatures.to_numpy() == pytest.approx(
        spelt_out[spelt_out.time_s.isin(log.time_s)].to_numpy(), abs=0.03
    )
    typed = axisymmetric.simulate(log)
    bridged = tj.Model(axisymmetric.case, log={"holes": "interpolate"}).simulate(measured)
    assert not typed.notes
    assert bridged["housing_C"].to_numpy() == pytest.approx(typed["housing_C"].to_numpy(), abs=0.03)
    assert typed["housing_C"].iloc[31] > result["housing_C"].iloc[31] + 5


def test_an_absent_axial_load_is_zero_but_a_misnamed_one_is_not(axisymmetric):
    log = rig_log((3000, 3000))
    absent = axisymmetric.simulate(log.drop(columns="axial_load_N"))
    assert "no axial_load_N column, so it is taken as zero" in str(absent)
    zero = axisymmetric.simulate(log.assign(axial_load_N=0))
    pd.testing.assert_frame_equal(absent.temperatures, zero.temperatures, atol=1e-3)
    with pytest.raises(tj.InputError, match="has no column 'axial_load_N'"):
        axisymmetric.simulate(log.rename(columns={"axial_load_N": "Fa [kN]"}))


def test_duty_cycle_holds_ramps_jumps_and_inherits():
    log = tj.duty_cycle(
        [{"duration_s": 4, "a": [5, 9]}, {"duration_s": 2, "b": 7}],
        repeat=2,
        lead_in=[{"duration_s": 1, "a": [0, 5], "b": 1}],
    )
    assert log.to_numpy() == pytest.approx(
        np.array(
            [
                *([0, 0, 1], [1, 5, 1], [5, 9, 1], [5.001, 9, 7], [7, 9, 7]),
                *([7.001, 5.001, 7], [11, 9, 7], [13, 9, 7]),
            ]
        )
    )
    assert len(tj.duty_cycle([{"duration_s": 60, "a": 1}], interval_s=10)) == 7
    with pytest.raises(tj.InputError, match="the limit is"):
        tj.duty_cycle([{"duration_s": 1, "a": 1}], repeat=10**12)
    with pytest.raises(tj.InputError, match="100,001 steps; the limit is"):
        tj.duty_cycle([{"duration_s": 1, "a": 1}] * 100_001)
