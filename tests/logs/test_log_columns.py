"""Units, the column map, and what is masked."""

import tomllib

import numpy as np
import pandas as pd
import pint
import pytest
from helpers import bar

import thermojax as tj
from thermojax.cli.log_options import LOG
from thermojax.logs.columns import find, notes, numbers, open_circuit
from thermojax.logs.describe import describe_log
from thermojax.logs.drive import Column, drive, first_reading, readings
from thermojax.logs.units import UNITS


@pytest.mark.parametrize(
    ("heading", "cell", "name", "value"),
    [
        ("Speed [1/min]", 1500, "speed_rpm", 1500),
        ("SPEED (RPM)", 1500, "speed_rpm", 1500),
        ("speed in rad/s", 100 * np.pi, "speed_rpm", 3000),
        ("Speed [Hz]", 50, "speed_rpm", 3000),
        ("Speed [deg/s]", 360, "speed_rpm", 60),
        ("Radial load / kN", 2.5, "radial_load_N", 2500),
        ("radial_load_kN", 2.5, "radial_load_N", 2500),
        ("Radial Load, lbf", 100, "radial_load_N", 444.82216),
        ("Radial load [MN]", 0.002, "radial_load_N", 2000),
        ("T (°F)", 212, "T_C", 100),
        ("T (°F)", 212, "T (°F)", 100),
        ("Housing T1 [K]", 300, "housing_T1_C", 26.85),
        ("ambient_F", 68, "ambient_C", 20),
        ("Ambient ºC", 20, "ambient_C", 20),
        ("Torque [Nm]", 0.5, "torque_Nmm", 500),
        ("power_kW", 2, "power_kW", 2),
        ("Oil pressure [bar]", 2, "oil_pressure", 2),
    ],
)
def test_units_in_headings(heading, cell, name, value):
    log = tj.read_log({"time_s": [0], heading: [cell]})
    assert numbers(log, name)[0] == pytest.approx(value)
    assert numbers(tj.read_log(log), name)[0] == pytest.approx(value)


@pytest.mark.parametrize(
    ("heading", "name", "message"),
    [
        ("speed", "speed_rpm", "no column 'speed_rpm'. Did you mean 'speed'"),
        ("Speed [1/s]", "speed_rpm", "is in 1/s, which cannot be converted to rpm"),
        ("Speed [9**9**9]", "speed_rpm", "cannot be converted"),
        ("Radial load [kg]", "radial_load_N", "is in kg"),
        ("radial_load_N [kN]", "radial_load_N", "is in kN, but its name says N"),
        ("Housing (K)", "housing_C", "is in K, but stays below 150"),
    ],
)
def test_no_unit_is_guessed(heading, name, message):
    with pytest.raises(tj.InputError, match=message):
        numbers(tj.read_log({"time_s": [0], heading: [25]}), name)


def test_the_listed_units_are_pints():
    registry = pint.UnitRegistry()
    names = {"C": "degC", "F": "degF", "Hz": "rps", "Nm": "N*m", "Nmm": "N*mm", "mNm": "mN*m"}
    names |= {"W/m2": "W/m^2", "W/m3": "W/m^3", "W/m2K": "W/m^2/K"}
    names |= {"kHz": "krps", "kNm": "kN*m", "Ncm": "N*cm"}
    for name, unit in UNITS.items():
        expected = registry.Quantity(7.0, names.get(name, name)).to(unit.base).magnitude
        assert 7 * unit.size + unit.zero == pytest.approx(expected, rel=1e-12), name


def test_a_lettered_probe_is_not_in_fahrenheit():
    assert find(tj.read_log({"time_s": [0], "probe_E": 1, "probe_F": 1}), "probe_C") is None


@pytest.mark.parametrize(
    ("heading", "name", "value"),
    [("flux [kW/m²]", "flux", 2000), ("flux (W/cm2)", "flux", 2e4), ("P_kW", "P_kW", 2000)],
)
def test_a_case_takes_its_inputs_in_its_own_units(heading, name, value):
    run = drive(tj.read_log({"time_s": [0], heading: 2}), [Column(name)], [], "standstill")
    assert run.inputs[0, 0] == pytest.approx(value)
    assert "is converted from" in run.notes[0]


def test_a_temperature_input_that_is_named_for_its_unit():
    log = tj.read_log({"time_s": [0], "air_F": 68, "probe_F": 68})
    assert drive(log, [Column("air_F", -273.15)], [], "standstill").inputs[0, 0] == pytest.approx(
        20
    )
    assert readings(log, ["probe_F"])["probe_F"][0] == 68


RIG = {"Zeit": [0, 2], "n": [10, 20], "Fr / kN": [2, 3], "ai0 [V]": [2, 2.5], "speed_rpm": [7, 7]}
MAP = {
    "time_s": {"column": "zeit", "unit": "min"},
    "speed_rpm": {"column": "n", "unit": "rps"},
    "radial_load_N": "Fr",
    "ambient_C": {"column": "ai0", "unit": "°C", "scale": 10, "offset": 1},
}
TIDY = {
    "time_s": [0, 120],
    "speed_rpm": [600, 1200],
    "radial_load_N": [2e3, 3e3],
    "ambient_C": [21, 26],
}


def test_a_map_converts_once_and_lets_a_tidy_log_through():
    log = tj.read_log(RIG, MAP)
    bare = pd.DataFrame(log.to_dict("list"))
    unmapped = tj.read_log(RIG, {"time_s": MAP["time_s"]})
    for given in log, bare, unmapped, TIDY:
        again = tj.read_log(given, MAP)[list(TIDY)]
        np.testing.assert_allclose(again, pd.DataFrame(TIDY), rtol=1e-12)
    assert notes(tj.read_log(log, MAP)) == notes(log)
    assert not notes(tj.read_log(TIDY, MAP))


def test_a_map_can_swap_columns_and_overrule_a_heading():
    swap = {"a_C": "b_C", "b_C": "a_C"}
    log = tj.read_log(tj.read_log({"time_s": [0], "a_C": 1, "b_C": 2}, swap), swap)
    assert (log.a_C[0], log.b_C[0]) == (2, 1)
    misnamed = tj.read_log({"time_s": [0], "F [kN]": 500})
    assert tj.read_log(misnamed, {"x_N": {"column": "F", "unit": "N"}}).x_N[0] == 500


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("Fa / kN", "no column 'Fa / kN', which .* gives for axial_load_N. Did you mean 'Fr / kN'"),
        ("ai0", "is in V"),
        ({"column": "Fr", "scale": 1000}, "Give the unit of the result"),
        ({"column": "axial_load_N", "unit": "kN"}, "would also change every log"),
        ({"unit": "kN"}, "Give the log's heading"),
    ],
)
def test_a_faulty_map_is_refused(entry, message):
    with pytest.raises(tj.InputError, match=message):
        log = tj.read_log(RIG, MAP | {"axial_load_N": entry})
        drive(log, [Column("axial_load_N", zero_if_absent=True)], [], "standstill")


def test_the_map_that_is_printed_reads_the_log():
    rig = {"time_s": [0, 1], "Drehzahl [1/min]": 900, "Fr / kN": 2, 'Room "2" (°F)': 68, "n": 1}
    text = describe_log(rig)
    columns = tomllib.loads(text[text.index("[log.columns]") :])["log"]["columns"]
    log = tj.read_log(rig, columns)
    assert log[list(TIDY)].iloc[1].tolist() == pytest.approx([1, 900, 2000, 20])
    assert "cannot be used yet" in describe_log(RIG) and 'column = "Zeit"' in describe_log(RIG)


def sampled(**channels):
    return pd.DataFrame({"time_s": 10.0 * np.arange(40), **channels})


def with_cells(values, cells):
    values = pd.Series(np.broadcast_to(values, 40), dtype=object)
    values[list(cells)] = list(cells.values())
    return values.infer_objects()


@pytest.mark.parametrize("code", [-9.9e37, 9999, -999, 999.9, 0, np.inf, "OPEN", "+OVER"])
@pytest.mark.parametrize("heading", ["T_C", "T [°F]"])
def test_codes_in_a_temperature_are_masked_and_listed(code, heading):
    log = tj.read_log(sampled(**{heading: with_cells(70.0, {5: code, 6: code, 9: None})}))
    assert np.flatnonzero(log.T_C.isna()).tolist() == [5, 6, 9]
    assert np.flatnonzero(open_circuit(log, "T_C")).tolist() == [5, 6]
    assert "2 cells masked" in notes(log)[-1] and notes(log)[-1].endswith("at 50 to 60 s.")


def test_true_values_that_look_like_codes_stay():
    frame = sampled(
        speed_rpm=9979 + np.arange(40),
        ambient_C=np.arange(40) - 20.0,
        furnace_C=with_cells(0.0, dict.fromkeys(range(1, 40), 500)),
        spike_C=with_cells(40.0, {7: 95}),
    )
    assert not notes(log := tj.read_log(frame)) and not log.isna().any(axis=None)
    typed = {"time_s": [0, 60, 120], "speed_rpm": [0, 9999, 0]}
    assert tj.read_log(typed).speed_rpm[1] == 9999


def test_stated_codes_replace_the_usual_ones():
    log = tj.read_log(sampled(x=with_cells(50.0, {3: 9999, 4: -1})), missing=[-1])
    assert log.x[3] == 9999 and np.isnan(log.x[4])
    assert tj.read_log(log).x[3] == 9999


def test_an_input_is_bridged_over_a_dropout_but_not_over_a_long_one():
    flux = 100.0 * np.arange(40)
    clean = sampled(flux=flux, hot_C=20.0)
    result = bar().simulate(clean.assign(flux=with_cells(flux, {3: 9999, 4: None, 20: -9.9e37})))
    pd.testing.assert_frame_equal(result.temperatures, bar().simulate(clean).temperatures)
    assert "2 cells masked" in str(result) and "interpolated over 3 empty cells" in str(result)

    long = tj.read_log(clean.assign(flux=with_cells(flux, dict.fromkeys(range(10, 25)))))
    with pytest.raises(tj.InputError, match="no value from 100 to 240 s"):
        drive(long, [Column("flux")], ["hot_C"], "standstill")
    assert drive(long, [Column("flux")], ["hot_C"], "interpolate").inputs[:, 0] == pytest.approx(
        flux
    )


def test_rows_with_only_a_time_are_a_hole():
    log = sampled(flux=5.0, hot_C=20.0)
    log.loc[10:24, ["flux", "hot_C"]] = np.nan
    blank, absent = (
        drive(tj.read_log(one), [Column("flux")], ["hot_C"], "standstill")
        for one in (log, log.dropna())
    )
    assert np.interp(blank.time, absent.time, absent.inputs[:, 1]) == pytest.approx(
        blank.inputs[:, 1]
    )
    assert blank.time[blank.rows].tolist() == log.time_s.tolist()
    assert blank.notes[-1] == absent.notes[-1]


def test_a_torque_is_no_temperature():
    log = tj.read_log({"time_s": [0, 1], "friction_Nmm": [5000, 6000], "T_C": [None, 30]})
    assert readings(log, ["friction_Nmm"])["friction_Nmm"].tolist() == [5000, 6000]
    assert first_reading(log, ["friction_Nmm", "T_C"]) == (1, 30)


def test_a_plus_joins_files_unless_it_is_part_of_a_name(tmp_path):
    first, second = tmp_path / "10.00+0100.csv", tmp_path / "b.csv"
    first.touch()
    assert LOG.convert(f"{first}+{second}", None, None) == (first, second)
    assert LOG.convert(str(first), None, None) == (first,)
