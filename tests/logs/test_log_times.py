"""Times in every usual form, and logs that are joined by them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import thermojax as tj
from thermojax.logs.columns import holes_of, notes, numbers, open_circuit
from thermojax.logs.drive import Column, drive, where_inputs_are
from thermojax.logs.gaps import bridge


@pytest.fixture
def read(tmp_path):
    def read(heading, cells, *columns, **options):
        rows = "".join(f"{cell};{i}\n" for i, cell in enumerate(cells))
        (path := tmp_path / "log.csv").write_text(f"{heading};x\n{rows}", encoding="utf-8")
        return tj.read_log(path, *columns, **options)

    return read


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("time_min", ["0", "1,5"]),
        ("Elapsed time (h)", ["0", "0.025"]),
        ("t / ms", ["0", "90000"]),
        ("Dauer [s]", ["0", "90"]),
        ("Time [d]", ["46418.999305556", "46419.000347222"]),
        ("Time", ["23:59:00", "00:00:30"]),
        ("Time", ["11:59:00 PM", "12:00:30 AM"]),
        ("Time", ["23:59:00", "24:00:30"]),
        ("Time", ["0 days 23:59:00", "1 days 00:00:30"]),
        ("Time", ["58:00.0", "59:30.0"]),
        ("Time [mm:ss]", ["00:00", "01:30"]),
        ("", ["10:00:00,250", "10:01:30,250"]),
        ("timestamp", ["2027-01-31 23:59:00", "2027-02-01 00:00:30"]),
        ("timestamp", ["2027-03-28T01:59:00+01:00", "2027-03-28T03:00:30+0200"]),
        ("timestamp", ["2027-01-31T23:59Z", "2027-01-31T18:30:30-05:30"]),
        ("timestamp", ["20270131T235900", "20270201T000030"]),
        ("Zeit", ["31.01.2027 23:59:00", "01.02.2027 00:00:30"]),
        ("Time", ["1/31/27 11:59:00 PM", "2/1/27 12:00:30 AM"]),
        ("Time", ["31/01/2027 23:59:00:479", "01/02/2027 00:00:30:479"]),
        ("Time", ["01-Feb-2027", "01-Feb-2027 00:01:30"]),
        ("When", ["Jan 31, 2027 23:59:00", "Feb 1, 2027 00:00:30"]),
        ("Date;Time", ["2027/01/31;23:59:00", "2027/02/01;00:00:30"]),
    ],
)
def test_ninety_seconds(heading, cells, read):
    assert read(heading, cells).time_s.tolist() == [0, 90]


@pytest.mark.parametrize(
    ("heading", "cells", "message"),
    [
        ("time", [0, 1], "unknown unit"),
        ("time_s [min]", [0, 1], "is in min, but its name says s"),
        ("Time [kN]", [0, 1], "which is no time"),
        ("time_s", [0, 5, 3], "from 5 s to 3 s at data row 3"),
        ("time_s", [0, 0], "repeated row"),
        ("Time", ["10:00", "10:01"], "hours and minutes, or minutes and seconds"),
        ("Time", ["13:00:00", "13:00:10", "00:00:00", "00:00:10"], "logger restarted"),
        ("Time", ["01/02/2027 18:00", "01/02/2027 18:01", "02/02/2027 08:00"], "day and month"),
        ("Time", ["2027-02-28 10:00", "2027-02-30 10:00"], "data row 2 is '2027-02-30 10:00'"),
        ("Time", ["10:00:00", "10:00:01", "10:0O:02", "10:00:03"], "data row 3"),
    ],
)
def test_times_that_cannot_be_told(heading, cells, message, read):
    with pytest.raises(tj.InputError, match=message):
        read(heading, cells)


def test_ambiguous_dates_are_named_or_stated(read):
    one_day = read("Time", ["01/02/2027 10:00", "01/02/2027 10:01"])
    assert one_day.time_s[1] == 60 and "start" not in one_day.attrs
    assert "day and month are ambiguous" in notes(one_day)[0]
    overnight = read("Time", ["01/02/2027 23:58", "01/02/2027 23:59", "01/03/2027 00:00"])
    assert overnight.time_s[2] == 120 and "read as 2027-01-02" in notes(overnight)[0]
    for dates, days in {"day_first": 1, "month_first": 31}.items():
        log = read("Time", ["01/02/2027 10:00", "02/02/2027 10:00"], dates=dates)
        assert log.time_s[1] == days * 86400 and not notes(log)


@pytest.mark.parametrize("night", ["2027-03-28", "2027-10-31"])
def test_daylight_saving_is_no_hole(night, read):
    local = pd.date_range(night, periods=40, freq="10min", tz="Europe/Berlin").tz_localize(None)
    with pytest.raises(tj.InputError, match="daylight saving"):
        read("Time", local)
    assert (np.diff(read("Time", local, zone="Europe/Berlin").time_s) == 600).all()


@given(
    st.datetimes(pd.Timestamp("2001").to_pydatetime(), pd.Timestamp("2060").to_pydatetime()),
    st.lists(st.integers(1, 10**6), min_size=1, max_size=6),
    st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y", "%d.%m.%y", "%d-%b-%Y"]),
    st.sampled_from([" %H:%M:%S", " %I:%M:%S %p", " %H:%M:%S.%f"]),
)
def test_stamps_give_the_true_times_or_name_a_doubt(start, steps, date, clock):
    seconds = np.cumsum([0, *steps])
    stamps = (pd.Timestamp(start) + pd.to_timedelta(seconds, "s")).strftime(date + clock)
    try:
        log = tj.read_log({"Time": stamps})
    except tj.InputError as error:
        assert "/" in date and ("day and month" in str(error) or "daylight" in str(error))
    else:
        assert log.time_s.to_numpy() == pytest.approx(seconds, abs=1e-6)


def logger(start, interval, rows, **channels):
    time = pd.date_range(f"2027-01-31 {start}", periods=rows, freq=f"{interval}s")
    return pd.DataFrame({"Time": time, **channels})


def test_a_fast_input_keeps_every_sample_beside_slow_readings():
    speed = np.tile([0.0, 6000.0], 300)
    fast = logger("10:00:00", 1, 600, speed_rpm=speed)
    slow = logger("09:58:00.5", 60, 14, T_C=[*range(20, 33), 9999], ambient_C=20.0)
    columns = [Column("speed_rpm"), Column("ambient_C", -273.15)]
    whole = tj.read_log([fast, slow])
    assert len(whole) == 614 and whole.T_C.count() == 13
    assert whole.time_s[open_circuit(whole, "T_C")].tolist() == [780]
    assert whole.attrs["start"] == "2027-01-31T09:58:00.500000+00:00"

    log = where_inputs_are(whole, columns)
    run = drive(log, columns, ["T_C"], "standstill")
    own = log.speed_rpm.notna()
    assert run.inputs[own, 0].tolist() == speed.tolist()
    assert (run.inputs[~own, 0] == 3000).all() and (run.inputs[:, 1:] == [20, 1]).all()
    assert "only 119.5 to 718.5 s is used" in " ".join(run.notes)


def test_two_loggers_that_are_slightly_out_of_step_leave_no_holes():
    log = tj.read_log([logger("10:00", 10, 9, x=range(9)), logger("10:00:00.1", 10, 9, T_C=20.0)])
    assert not holes_of(log).size
    assert drive(log, [Column("x")], ["T_C"], "standstill").inputs[:, -1].all()
    assert bridge(log.time_s.to_numpy(), log["x"].to_numpy())[:3] == pytest.approx([0, 0.01, 1])


def test_a_typed_duty_can_be_joined_to_readings():
    duty = {"time_s": [0, 0.001, 600, 600.001], "x": [0, 5, 5, 0]}
    log = tj.read_log([duty, {"time_s": np.arange(0, 900, 10), "T_C": 20}])
    run = drive(where_inputs_are(log, [Column("x")]), [Column("x")], ["T_C"], "standstill")
    assert run.time[-1] == 600.001 and (run.inputs[1:-1] == [5, 1]).all()


def test_files_that_follow_each_other_are_one_channel_and_rivals_are_not():
    first, second = logger("10:00", 60, 3, x=[1, 2, 3]), logger("10:02", 60, 3, x=[3, 4, 5])
    assert tj.read_log([second, first]).x.tolist() == [1, 2, 3, 4, 5]
    rivals = [first, first.assign(x=7)]
    with pytest.raises(tj.InputError, match=r"2 columns called 'x'.*'x #1', 'x #2'"):
        numbers(tj.read_log(rivals), "x")
    assert tj.read_log(rivals, {"y": "x #2"}).y.tolist() == [7, 7, 7]


def test_joining_needs_one_kind_of_time():
    local = logger("10:00", 60, 2, x=1)
    zoned = logger("09:01", 60, 2, y=1).assign(Time=lambda log: log.Time.dt.tz_localize("UTC"))
    with pytest.raises(tj.InputError, match="some times have a zone"):
        tj.read_log([local, zoned])
    assert tj.read_log([local, zoned], zone="Europe/Berlin").time_s.tolist() == [0, 60, 120]
    with pytest.raises(tj.InputError, match="has dates, the log has elapsed times"):
        tj.read_log([local, {"time_s": [0, 60], "y": 1}])
    clocks = [{"Time": ["00:00:10"], "x": 1}, {"Time": ["23:59:50"], "y": 1}]
    assert tj.read_log(clocks).time_s.tolist() == [0, 20]


def test_a_slice_keeps_its_clock():
    log = tj.read_log(logger("10:00", 60, 4, x=1))
    again = tj.read_log(log[2:])
    assert again.time_s.tolist() == [120, 180] and again.attrs["start"] == log.attrs["start"]
