"""Made-up files in the layouts of real exports. Most hold 20, 25, ... 45 °C at 0, 10, ... 50 s."""

import datetime
import io
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import bar

import thermojax as tj
from thermojax.logs.columns import holes_of, notes, numbers
from thermojax.logs.drive import Column, drive, first_reading, readings
from thermojax.monitor.envelope import are_temperatures

EXPORTS = Path(__file__).parent / "exports"
RAMP_C = [20, 25, 30, 35, 40, 45]
TIMES = [0, 10, 20, 30, 40, 50]
HALF_SECONDS = [0, 0.5, 1, 1.5, 2, 2.5]
START = "2026-03-17T09:00:00+00:00"


def format_rows(template, indices=range(6)):
    """Fill in the ramp's time t, its date and time, and its value c, f or k by unit."""
    return "".join(
        template.format(
            t=10 * i,
            stamp=f"2026-03-17 09:{i // 6:02}:{i % 6}0",
            c=20 + 5 * i,
            f=68 + 9 * i,
            k=293.15 + 5 * i,
        )
        + "\n"
        for i in indices
    )


@pytest.fixture
def read_text(tmp_path):
    def read(text, heading=None, **options):
        (path := tmp_path / "log.csv").write_text(text, encoding="utf-8")
        return tj.read_log(path, {"outer_ring_C": heading} if heading else None, **options)

    return read


def assert_ramp(log, times=TIMES):
    for table in log, tj.read_log(log):
        assert table.time_s.tolist() == pytest.approx(times)
        assert numbers(table, "outer_ring_C").tolist() == pytest.approx(RAMP_C)


@pytest.mark.parametrize(
    ("file", "heading", "times"),
    [
        ("graphtec_degF.csv", "CH1", TIMES),
        ("graphtec_ms.csv", "CH1", HALF_SECONDS),
        ("picolog5_degF.txt", "Outer ring", TIMES),
        ("benchvue_degF.csv", "101 (°F)- Outer ring", TIMES),
        ("comsol_kelvin.csv", "Temperature (K), Point: 3", TIMES),
        ("comsol_kelvin.txt", "Temperature (K), Point: 3", TIMES),
        ("boxcar_degF.txt", "Temperature (*F) c:1", TIMES),
        ("comment_units_row_degF.csv", "outer_ring", TIMES),
        ("comment_header_degF.csv", "outer_ring", TIMES),
        ("channel_table_degF.csv", "CH1", TIMES),
        ("ibutton_degF.csv", "Value", TIMES),
        ("hoboware.csv", "Temp, °F (LGR S/N: 10000001, SEN S/N: 10000001)", TIMES),
        ("catman.asc", "Outer ring", TIMES),
        ("easylog_serial_column.txt", "Fahrenheit(°F)", TIMES),
        ("units_above_names.csv", "Outer ring", TIMES),
        ("matlab_durations.csv", "outer_ring_C", [0, 12.5, 25, 37.5, 50, 62.5]),
        ("grafana_units_in_cells.csv", "Outer ring", TIMES),
        ("yy_mm_dd_midnight.csv", "Outer ring", [0, 600, 1200, 1800, 2400, 3000]),
        ("repeated_timestamps.csv", "outer_ring_C", HALF_SECONDS),
        ("repeated_timestamp_once.csv", "outer_ring_C", TIMES),
        ("lvm_cut_last_line.lvm", "Outer ring", TIMES),
        ("lvm_placeholder_time_channel.lvm", "Outer ring", TIMES),
        ("tdms_x_unit_ms.tdms", "Outer ring", HALF_SECONDS),
        ("tdms_appended.tdms", "Outer ring", [0, 10, 20, 600, 610, 620]),
        ("tdms_new_rate.tdms", "Outer ring", [0, 10, 20, 30, 32, 34]),
        ("mf4_unused_group.mf4", "OuterRing", TIMES),
    ],
)
def test_export_gives_the_ramp(file, heading, times):
    assert_ramp(tj.read_log(EXPORTS / file, {"outer_ring_C": heading}), times)


@pytest.mark.parametrize(
    ("file", "start", "note"),
    [
        ("yy_mm_dd_midnight.csv", "2026-03-17T23:30:00+00:00", "read as 2026-03-17"),
        ("yy_mm_dd_sameday.csv", None, "order of year, day and month is ambiguous"),
        ("lvm_cut_last_line.lvm", START, "left out 1 line"),
        ("lvm_placeholder_interval.lvm", START, "Delta_X is 1 s"),
        ("repeated_timestamps.csv", START, "spread evenly"),
        ("repeated_timestamp_once.csv", START, "merged"),
        ("mf4_unused_group.mf4", START, "left out 'EventCode'"),
        ("two_sensors_in_one_column.csv", START, "'entity_id' names the sensor"),
        ("tdms_appended.tdms", START, "^$"),
        ("tdms_new_rate.tdms", START, "^$"),
    ],
)
def test_export_has_its_start_and_note(file, start, note):
    log = tj.read_log(EXPORTS / file)
    assert log.attrs.get("start") == start
    assert re.search(note, " ".join(notes(log)))


@pytest.mark.parametrize(
    ("file", "heading", "time_column", "unit", "interval_s"),
    [
        ("lvm_placeholder_interval.lvm", "Outer ring", None, None, 10),
        ("tdms_placeholder_interval.tdms", "Outer ring", None, None, 10),
        ("lvm_placeholder_time_channel.lvm", "Outer ring", "Elapsed time", "s", None),
        ("tdms_mapped_time.tdms", "Outer ring", "Untitled", "s", None),
        ("benchvue_serial_days.csv", "101 (°C)", "Scan Sweep Time (Sec)", "d", None),
    ],
)
def test_stated_time_outranks_the_files(file, heading, time_column, unit, interval_s):
    columns = {"time_s": {"column": time_column, "unit": unit}} if time_column else {}
    columns["outer_ring_C"] = heading
    assert_ramp(tj.read_log(EXPORTS / file, columns, interval_s=interval_s))


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("tdms_placeholder_interval.tdms", "wf_increment is 1 s.*interval_s"),
        ("benchvue_serial_days.csv", 'serial dates.*unit = "d"'),
    ],
)
def test_placeholder_time_is_refused(file, message):
    with pytest.raises(tj.InputError, match=message):
        tj.read_log(EXPORTS / file)


def test_other_channels_and_options_of_exports():
    assert tj.read_log(EXPORTS / "catman.asc").radial_load_N.tolist() == [2000] * 6
    assert_ramp(tj.read_log(EXPORTS / "repeated_timestamps.csv", interval_s=0.5), HALF_SECONDS)
    sensors = tj.read_log(EXPORTS / "two_sensors_in_one_column.csv").set_index("time_s")
    assert sensors["sensor.outer_ring"].dropna().to_dict() == dict(zip(TIMES, RAMP_C, strict=True))


@pytest.mark.parametrize(
    "heading",
    [
        *("T1 [°F] outer", "Outer (degF) avg", "Outer ºF", "Outer (oF)", "Outer （°F）", "TempF"),
        *("Outer ℉ max", "outer_fahrenheit", "outer_degF_mean", "Outer (Deg. F)", "T (Type K, °F)"),
        *("OuterDegF", "Outer {F}"),
    ],
)
def test_unit_counts_anywhere_in_a_heading(heading):
    frame = {"time_s": TIMES, heading: [68 + 9 * i for i in range(6)]}
    assert_ramp(tj.read_log(frame, {"outer_ring_C": heading}))


LAYOUTS = {
    "units row with a label": ("Time [s],T1,n\nUnit,°F,rpm\n", "{t},{f},5"),
    "labeled units above": ("Units,°F,rpm\nTime [s],T1,n\n", "{t},{f},5"),
    "units under an unknown time heading": ("Durée;T1\nSeconds;deg F\n", "{t};{f}"),
    "units and processing rows": ("TIMESTAMP,RECORD,T1\nTS,RN,Deg F\n,,Smp\n", "{stamp},1,{f}"),
    "comments between spaces": ("# time T1\n# [s] [K]\n", "{t} {k}"),
    "list in a comment": ("% units: s K rpm\ntime;T1;n\n", "{t};{k};5"),
    "pairs in a comment": ("# time=s, T1=degF, T2=degC\ntime,T1,T2\n", "{t},{f},5"),
    "comment for each channel": ("# T1: outer [°F]\n# T2: room [°C]\ntime_s,T1,T2\n", "{t},{f},5"),
    "block for each channel": (
        "Channel: T2\nUnit: C\nChannel: T1\nUnit: F\n\ntime_s,T1,T2\n",
        "{t},{f},5",
    ),
    "transposed channel table": ("Name,T2,T1\nUnit,C,F\n\nNo,time_s,T1,T2\n", "1,{t},{f},5"),
    "thermocouple type beside the unit": ("T1,outer,degC,K\n\ntime_s,T1\n", "{t},{c}"),
    "setting for the whole file": ("Temperature Unit: F\ntime_s,T1,T2\n", "{t},{f},5"),
    "padded setting": ("Unit,°F,,\ntime_s,T2,T1,T3\n", "{t},5,{f},5"),
    "sentence": ("# All temperatures in Fahrenheit\ntime_s,T1,T2\n", "{t},{f},5"),
    "sentence for each channel": ("% T1 in degF, T2 in degC\ntime_s,T1,T2\n", "{t},{f},5"),
    "comment under the header": ("time,T1\n% s,K\n", "{t},{k}"),
    "timestamp in the last column": ("id,T1 [K],changed\n", "a,{k},{stamp}"),
    "unit column for each value": ("Time,T2,Unit,T1,Unit\n", "{stamp},5,C,{f},DEGREE F"),
    "named unit column": ("Time,T1,T2,T1 unit\n", "{stamp},{k},5,K"),
    "shared unit column": ("Time,T1,T2,Units\n", "{stamp},{f},5,°F"),
    "units in cells": ("Dauer;T1\n", "{t} s;{f},0°F"),
    "brackets that hold no unit": ("time_s,T1,Bearing (DE) temp\n", "{t},{c},5"),
    "column of machine units": ("time_s,Unit,T1\n", "{t},Pump 3,{c}"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_unit_counts_wherever_it_is_stated(layout, read_text):
    header, template = LAYOUTS[layout]
    assert_ramp(read_text(header + format_rows(template), "T1"))
    sensor = readings(read_text(header + format_rows(template)), ["T1"])["T1"]
    assert sensor.tolist() == pytest.approx(RAMP_C)


@pytest.mark.parametrize(
    ("header", "template"), [("time_s,T1\n", "{t},{}"), ("time_s,T1,Unit\n", "{t},{}")]
)
def test_unit_may_change_between_rows(header, template, read_text):
    separator = "," if "Unit" in header else " "
    celsius, fahrenheit = (template.replace("{}", f"{{{u.lower()}}}{separator}°{u}") for u in "CF")
    rows = format_rows(fahrenheit, range(3)) + format_rows(celsius, range(3, 6))
    assert_ramp(read_text(header + rows, "T1"))


@pytest.mark.parametrize(
    ("header", "template", "heading", "unit"),
    [
        ("time_s,101 (VDC)- outer\n", "{t},{c}", "101 (VDC)- outer", "VDC"),
        ("time_s,101 [raw]- outer\n", "{t},{c}", "101 [raw]- outer", "raw"),
        ("time_s,Value,Unit\n", "{t},{c},raw", "Value", "raw"),
        ("Temperature unit: raw\ntime_s,T1\n", "{t},{c}", "T1", "raw"),
        ("No,Unit\n1,F\n2,C\n\ntime_s,CH1,CH2\n", "{t},{f},5", "CH1", "°C or °F"),
        ("time_s,T1 [0.1 °C]\n", "{t},{c}", "T1 [0.1 °C]", "0.1 °C"),
        ("time_s,T1 (°C x10)\n", "{t},{c}", "T1 (°C x10)", "°C x10"),
        ("time_s,outer_mV\n", "{t},{c}", "outer_mV", "mV"),
        ("time_s,T1\n# s,°De\n", "{t},{c}", "T1", "°De"),
        ("time_s,T1\n", "{t},{c} Ohm", "T1", "Ohm"),
        ("time_s,T1,Unit\n", "{t},{c},mA", "T1", "mA"),
        ("Channel,Unit\nT1,raw\n\ntime_s,T1\n", "{t},{c}", "T1", "raw"),
        ("Alarm above 150 °F\ntime_s,T1\n", "{t},{c}", "T1", "°C or °F"),
    ],
)
def test_unconvertible_unit_is_never_celsius(header, template, heading, unit, read_text):
    with pytest.raises(tj.InputError, match=f"is in {unit}, which cannot be converted"):
        read_text(header + format_rows(template), heading)


def test_unit_counts_in_a_footer(read_text):
    assert_ramp(read_text("time_s,T1\n" + format_rows("{t},{f}") + "Units: degF\n", "T1"))


def test_setting_in_the_preamble_is_no_unit(read_text):
    log = read_text("Load,2,kN\nTime,1,h\n\nTime [s],Load\n0,2000\n10,2000\n")
    assert numbers(log, "Load", unit="N").tolist() == [2000, 2000]


@pytest.mark.parametrize(
    ("unit", "value"), [("Hz", 150), ("hertz", 150), ("cps", 150), ("kHz", 0.15), ("rev/s", 150)]
)
def test_frequency_counts_revolutions(unit, value):
    log = tj.read_log({"time_s": [0], f"n [{unit}]": value}, {"speed_rpm": "n"})
    assert log.speed_rpm[0] == pytest.approx(9000)


@pytest.mark.parametrize("unit", ["s-1", "s^-1", "1/s", "h-1", "MHz"])
def test_speed_without_an_angle_is_refused(unit):
    with pytest.raises(tj.InputError, match="cannot be converted to rpm"):
        tj.read_log({"time_s": [0], f"n [{unit}]": 150}, {"speed_rpm": "n"})


@pytest.mark.parametrize(
    ("heading", "value", "name", "expected"),
    [
        ("supply [bar]", 3, "supply", 3),
        ("supply [kPa]", 300, "supply", 3),
        ("supply [atm]", 1, "supply", 1.01325),
        ("Oil pressure (MPa)", 0.3, "oil_pressure_bar", 3),
        ("oil_pressure_psi", 100, "oil_pressure_bar", 6.894757),
        ("supply [l/min]", 0.1, "supply", 0.1),
        ("supply [l/h]", 6, "supply", 0.1),
        ("supply [m3/h]", 0.06, "supply", 1),
    ],
)
def test_pressure_and_flow_are_converted(heading, value, name, expected):
    run = drive(tj.read_log({"time_s": [0], heading: value}), [Column(name)], [], "standstill")
    assert run.inputs[0, 0] == pytest.approx(expected)


PREAMBLE = "Model,X1,\nStart,2026-03-17 09:00:00,\nT1,degF,\nNo,Time,T1\n"
FIRST, LAST = range(3), range(3, 6)
APPENDED = {
    "preamble again": PREAMBLE
    + format_rows("1,{stamp},{f}", FIRST)
    + PREAMBLE.replace(":00,", ":30,")
    + format_rows("1,{stamp},{f}", LAST),
    "downloads that overlap": "Time,T1\n"
    + format_rows("{stamp},{c}", range(4))
    + format_rows("{stamp},{c}", range(1, 6)),
    "short event row": "Time,T1,n\n"
    + format_rows("{stamp},{c},5", FIRST)
    + "2026-03-17 09:00:25,Door 2 opened\n2026-03-17 09:00:26\n2026-03-17 09:00:27,Alarm,3,4\n"
    + format_rows("{stamp},{c},5", LAST),
    "event row of full width": "Time,T1\n"
    + format_rows("{stamp},{c}", FIRST)
    + "2026-03-17 09:00:20,Marker\n"
    + format_rows("{stamp},{c}", LAST),
    "cut in a number": "time_s,T1\n" + format_rows("{t},{c:.2f}") + "60,50.",
    "cut in a timestamp": "Time,T1\n" + format_rows("{stamp},{c}") + "2026-03-17 09:0",
    "cut after a separator": "time_s,T1\n" + format_rows("{t},{c:.1f}") + "60,",
    "cut in quotes": '"time_s","T1"\n' + format_rows('"{t}","{c}"') + '"60","5',
    "totals under a date": "Date,Time,T1\n"
    + format_rows("{stamp},{c}").replace(" ", ",")
    + "Total,,195\n",
}


@pytest.mark.parametrize("layout", APPENDED)
def test_rows_that_are_no_readings_are_left_out(layout, read_text):
    assert_ramp(log := read_text(APPENDED[layout], "T1"))
    assert "left out" in notes(log)[0]


def test_complete_last_line_needs_no_line_end(read_text):
    assert_ramp(read_text("time_s,T1\n" + format_rows("{t},{c:.2f}").rstrip(), "T1"))
    rows = "".join(f"{i},{3000 + i}\n" for i in range(30))
    lengths = [len(read_text(f"time_s,n\n{rows}30,{cell}")) for cell in (303, 950, 0, 3030)]
    assert lengths == [30, 31, 31, 31]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("time_s,a [°C],b\n", "time_s,a [°F],b\n"),
        ("time_s,a,b\n", "time_s,b,a\n"),
        ("time_s,a,b\ns,C,C\n", "time_s,a,b\ns,F,F\n"),
        ("Unit,C\ntime_s,a,b\n", "Unit,F\ntime_s,a,b\n"),
    ],
)
def test_appended_header_that_differs_is_refused(first, second, read_text):
    with pytest.raises(tj.InputError, match="Split the file"):
        read_text(first + format_rows("{t},1,2", FIRST) + second + format_rows("{t},1,2", LAST))


@pytest.mark.parametrize(
    ("header", "templates", "heading"),
    [
        ("Time,Channel,Value,Unit\n", ("{stamp},outer,{f},F", "{stamp},n,900,rpm"), "outer"),
        ("time_s,sensor_id,temp_C\n", ("{t},1,{c}", "{t},2,19"), "1 temp_C"),
        ("time_s,Messstelle,Wert\n", ("{t},A,{c} °C", "{t},B,2 kN"), "A"),
    ],
)
@pytest.mark.parametrize("is_interleaved", [True, False])
def test_long_table_gives_each_sensor_a_column(
    header, templates, heading, is_interleaved, read_text
):
    blocks = ["\n".join(templates)] if is_interleaved else templates
    assert_ramp(read_text(header + "".join(map(format_rows, blocks)), heading))


def test_repeated_times_of_a_typed_duty_are_steps():
    duty = {"time_s": [0, 60, 60, 120, 120, 180], "n": [5, 5, 0, 0, 5, 5], "name": [*"aabbaa"]}
    log = tj.read_log(duty)
    assert log.time_s.tolist() == [0, 60, 60.001, 120, 120.001, 180]
    assert log.n.tolist() == duty["n"]


@pytest.mark.parametrize("order", [1, -1])
def test_timestamps_cut_to_the_minute_are_spread(order):
    times = pd.date_range("2026-03-17 09:00:40", periods=23, freq="10s")
    log = tj.read_log(pd.DataFrame({"Time": times.floor("min"), "x": range(23)})[::order])
    assert log.time_s.tolist() == list(range(0, 230, 10)) and log.x.tolist() == list(range(23))
    assert log.attrs["start"] == "2026-03-17T09:00:40+00:00"


@pytest.mark.parametrize("date_format", ["%y/%m/%d", "%y.%m.%d", "%d/%m/%y", "%y-%m-%d"])
def test_short_year_is_told_from_the_day_across_a_night(date_format):
    times = pd.to_datetime(["2026-03-17 17:59", "2026-03-17 18:00", "2026-03-18 08:00"])
    log = tj.read_log({"Time": times.strftime(f"{date_format} %H:%M"), "x": 1})
    assert log.attrs["start"] == "2026-03-17T17:59:00+00:00" and log.time_s[2] == 60 + 14 * 3600


CLOCK_TIMES = ["09:00:00", "09:10:00", "09:20:00", "09:30:00"]
DATES = pd.to_datetime(["2027-01-04", "2027-01-04", "2027-01-05", "2027-01-05"])


@pytest.mark.parametrize(
    ("dates", "times"),
    [
        (DATES, pd.to_timedelta(CLOCK_TIMES)),
        (DATES, pd.to_datetime(CLOCK_TIMES, format="%H:%M:%S")),
        ([46391, 46391, 46392, 46392], CLOCK_TIMES),
        ([20270104, 20270104, 20270105, 20270105], CLOCK_TIMES),
    ],
)
def test_date_column_counts_in_any_type(dates, times):
    log = tj.read_log({"Date": dates, "Time": times, "x": 1})
    assert log.time_s.tolist() == [0, 600, 87600, 88200]
    assert log.attrs["start"] == "2027-01-04T09:00:00+00:00"


def test_workbook_time_may_pass_24_hours(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Time", "outer_ring_C"])
    for index, value in enumerate(RAMP_C):
        workbook.active.append([(86380 + 10 * index) / 86400, value])
        workbook.active.cell(index + 2, 1).number_format = "h:mm:ss"
    workbook.save(path := tmp_path / "log.xlsx")
    assert_ramp(tj.read_log(path))


@pytest.mark.parametrize("saved_value", [b"<v>0</v>", b"<v/>", b"<v>9000</v>"])
@pytest.mark.parametrize("heading", ["speed_rpm", "flux"])
def test_uncalculated_formula_is_refused_where_used(heading, saved_value, tmp_path):
    workbook, buffer = openpyxl.Workbook(), io.BytesIO()
    for row in ["time_s", "encoder", heading], [0, 150, "=B2*60"], [10, 150, "=B3*60"]:
        workbook.active.append(row)
    workbook.save(buffer)
    path = tmp_path / "log.xlsx"
    with zipfile.ZipFile(buffer) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            target.writestr(name, re.sub(rb"<v ?/>|<v></v>", saved_value, source.read(name)))
    if b"9000" in saved_value:
        assert numbers(tj.read_log(path), heading).tolist() == [9000, 9000]
        return
    with pytest.raises(tj.InputError, match="formula"):
        numbers(tj.read_log(path), heading)
    if heading == "flux":
        assert tj.read_log(path).encoder.tolist() == [150, 150]


def test_tdms_segments_with_other_units_and_an_unfinished_one(tmp_path):
    nptdms = pytest.importorskip("nptdms")
    start = datetime.datetime(2026, 3, 17, 9)
    timing = {"wf_start_time": start, "wf_increment": 10.0, "unit_string": "degC"}
    segments = [([20, 25], timing), ([30], {}), ([95, 104], timing | {"unit_string": "degF"})]
    with nptdms.TdmsWriter(path := tmp_path / "log.tdms") as writer:
        for values, properties in [*segments, ([113, 122], {})]:
            channel = nptdms.ChannelObject("Rig", "T1", np.array(values, float), properties)
            writer.write_segment([channel])
    path.write_bytes(path.read_bytes()[:-3])
    assert_ramp(tj.read_log(path, {"outer_ring_C": "T1"}))

    with nptdms.TdmsWriter(path) as writer:
        columns = {"time_s": [*TIMES, 60], "outer_ring_C": [*RAMP_C, 50]}
        writer.write_segment(
            [nptdms.ChannelObject("Rig", name, np.array(v, float)) for name, v in columns.items()]
        )
    path.write_bytes(path.read_bytes()[:-3])
    assert_ramp(tj.read_log(path))


def test_change_of_sample_rate_is_no_hole():
    time = np.r_[np.arange(300), np.arange(300, 3600, 30), np.arange(7200, 7500)]
    speed = np.where(time == 1500, 9999, 6000)
    log = tj.read_log({"time_s": time, "speed_rpm": speed, "outer_ring_C": 50})
    assert time[holes_of(log)].tolist() == [3570]
    run = drive(log, [Column("speed_rpm")], ["outer_ring_C"], "standstill")
    assert (run.inputs[run.rows] == [6000, 1]).all()
    assert run.time[run.inputs[:, 1] == 0].tolist() == pytest.approx([3570, 7200], abs=0.01)


def test_power_on_value_is_masked_but_a_true_85_is_not():
    time = 10.0 * np.arange(20)
    log = tj.read_log(
        {
            "time_s": time,
            "housing_C": np.where(time == 0, 85, 21.5),
            "oil_C": np.where(time < 100, 85, 40),
            "ring_C": 75 + np.arange(20),
        }
    )
    assert first_reading(log, ["housing_C"]) == (1, 21.5)
    assert [note.partition(": ")[2] for note in notes(log)] == [
        "'housing_C' has 1 cell masked for holding 85, at 0 s."
    ]


@pytest.mark.parametrize("name", ["T_shaft_Nm", "shaft_rpm", "housing_degF"])
def test_temperature_sensor_named_for_another_unit_is_refused(name):
    with pytest.raises(tj.InputError, match=rf"sensors\.{name} .*quantity"):
        bar(sensors={name: {"mean": "x0"}})


def test_monitor_takes_an_inputs_role_from_its_unit():
    headings = {"T_shaft_Nm": False, "T_brake [Nm]": False, "Oil [°F]": True, "T_oil": True}
    headings["winding_temp_W"] = True
    log = tj.read_log({"time_s": [0]} | dict.fromkeys(headings, 100))
    names = [heading.partition(" ")[0] for heading in headings]
    assert are_temperatures(log, names).tolist() == list(headings.values())


def test_stream_continues_on_a_file_that_was_read_mid_line(tmp_path):
    generator = np.random.default_rng(0)
    speed_rpm = generator.uniform(500, 3000, 50).repeat(20).round()
    log = pd.DataFrame({"time_s": 600 * np.arange(1000), "T_shaft_Nm": speed_rpm})
    rise = 0.02 * log["T_shaft_Nm"].ewm(span=5).mean() + generator.normal(0, 0.1, 1000)
    log["bearing_C"] = (20 + rise).round(2)
    monitor = tj.Monitor.fit(log[:700], "bearing_C", ["T_shaft_Nm"])
    assert not monitor.feed.envelope.is_temperature.any()
    log.loc[900:, "bearing_C"] += 10
    stream, path, text = monitor.stream(), tmp_path / "log.csv", log[700:].to_csv(index=False)
    line_end = text.index("\n", len(text) // 3)
    states = []
    for length in (*range(line_end - 8, line_end + 2), len(text)):
        path.write_text(text[:length])
        states += (check := stream.check(path)).rows["state"].tolist()
    assert len(check.alarms) == 1
    assert states == monitor.check(log[700:]).rows["state"].tolist()

    # A clock's last tick gets fewer rows than expected, which moves a row that was checked.
    coarse = log[:13].assign(time_s=np.repeat([0, 1, 2, 3, 4], [3, 3, 3, 2, 2]))
    stream = monitor.stream()
    assert len(stream.check(coarse[:11]).rows) == 11
    assert stream.check(coarse).rows.time_s.iloc[-1] > 4


def test_inspect_writes_to_a_stream_that_is_not_unicode():
    command = [sys.executable, "-m", "thermojax", "inspect", EXPORTS / "redirected_output.csv"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    output = subprocess.run(command, env=environment, capture_output=True, check=True).stdout
    assert rb"Outer ring (\u2103)" in output and b"[log.columns]" in output
