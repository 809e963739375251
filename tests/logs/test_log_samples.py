"""Real loggers' files. The expected values are read off the files, or by the format's library."""

import pickle
import sys

import numpy as np
import paderborn_data
import pandas as pd
import pytest
from conftest import ROOT

import thermojax as tj
from thermojax.case.case import Case
from thermojax.cli.log_options import with_columns
from thermojax.logs.columns import notes
from thermojax.logs.read import numbers


@pytest.mark.parametrize(
    ("file", "rows", "last_s", "name", "first", "last"),
    [
        ("keysight/benchlink.csv", 13, 119.984, "101_C", 19.6, 20.624),
        ("picolog/sample_June3.csv", 309, 308, "Single-ended 12 Ave.", 0.029847, 0.029809),
        ("labview_lvm/short.lvm", 10, 9 * 3.90625e-5, "Response (Trigger)", 1.204792, 1.212775),
        (
            "labview_lvm/short_new_line_end.lvm",
            10,
            9 * 3.90625e-5,
            "Excitation_Trigger_N",
            0.914018,
            0.680572,
        ),
        ("labview_lvm/multi_time_column.lvm", 3, 3.90625e-5, "Acceleration", 0.532608, 0.467541),
        ("labview_lvm/no_decimal_separator.lvm", 4, 0.00075, "az", 0.021503, -0.009433),
        ("labview_lvm/with_comments.lvm", 9, 9.723275, "Temperatura_C", 5.479238, 5.407475),
    ],
)
def test_text_loggers(file, rows, last_s, name, first, last, shared):
    log = tj.read_log(shared / "loggers" / file)
    assert (len(log), log.time_s[0], log.time_s.iloc[-1]) == (rows, 0, pytest.approx(last_s))
    assert numbers(log, name)[[0, -1]].tolist() == [first, last]


def test_every_benchlink_channel_with_its_open_circuits(shared):
    path = shared / "loggers/keysight/benchlink.csv"
    log, plain = tj.read_log(path), pd.read_csv(path, encoding="utf-16", skiprows=30)
    for heading in plain.columns[2::2]:
        expected = plain[heading].mask(plain[heading].abs() > 1e30)
        np.testing.assert_allclose(numbers(log, heading, may_be_empty=True), expected)
    assert "day and month are ambiguous" in notes(log)[0]


@pytest.mark.parametrize("file", ["Digital_Input", "raw1", "raw_timestamps"])
def test_every_tdms_channel(file, shared):
    path = shared / f"loggers/ni_tdms/{file}.tdms"
    groups = pytest.importorskip("nptdms").TdmsFile.read(path).groups()
    log = tj.read_log(path)
    channels = [channel for group in groups for channel in group.channels()]
    assert len(log) == max(map(len, channels))
    for name, channel in zip(log.columns[1:], channels, strict=True):
        own = log[["time_s", name]].dropna()
        time = channel.properties["wf_increment"] * np.arange(len(channel))
        np.testing.assert_allclose(own, np.column_stack([time, channel[:]]), atol=1e-9)


def test_every_mf4_channel(shared):
    path = shared / "loggers/mf4_asammdf/test_metadata.mf4"
    log = tj.read_log(path)
    with pytest.importorskip("asammdf").MDF(path) as file:
        signals = list(file.iter_channels())
    assert len(log.columns) == 1 + len(signals)
    for signal in (signal for signal in signals if signal.samples.dtype.kind != "S"):
        assert log.time_s.tolist() == signal.timestamps.tolist()
        assert numbers(log, signal.name).tolist() == signal.samples.tolist()


def test_mf4_channels_at_two_rates(tmp_path):
    asammdf = pytest.importorskip("asammdf")
    invalid = np.array([False, True])
    with asammdf.MDF() as file:
        file.append(asammdf.Signal(np.arange(5.0), np.arange(5) / 2, "kN", "Radial load"))
        file.append(asammdf.Signal([68.0, 0], [0, 2.0], "°F", "T", invalidation_bits=invalid))
        path = file.save(tmp_path / "log.mf4")
    log = tj.read_log(path)
    assert log.radial_load_N.tolist() == [0, 1000, 2000, 3000, 4000]
    assert log.T_C.dropna().to_dict() == {0: pytest.approx(20)}


def test_tdms_with_a_channel_of_times_and_a_group_of_settings(tmp_path):
    nptdms = pytest.importorskip("nptdms")
    times = np.datetime64("2027-01-31T10:00:00") + np.array([0, 10, 25], "m8[s]")
    with nptdms.TdmsWriter(path := tmp_path / "log.tdms") as writer:
        writer.write_segment(
            [
                nptdms.ChannelObject("Set-up", "gain", np.array([2.0])),
                nptdms.ChannelObject("Run", "Time", times.astype("M8[us]")),
                nptdms.ChannelObject("Run", "T", np.array([1.0, 2, 3]), {"unit_string": "Deg C"}),
            ]
        )
    log = tj.read_log(path)
    assert log[["time_s", "T_C"]].to_numpy().tolist() == [[0, 1], [10, 2], [25, 3]]
    assert "left out 'gain'" in notes(log)[0]


def lvm(*segments):
    text = "LabVIEW Measurement\t\nSeparator\tTab\nX_Columns\tOne\n***End_of_Header***\t\n"
    for clock, rows in segments:
        text += (
            f"\t\nChannels\t1\t\nDate\t2027/01/31\t\nTime\t{clock}\t\nY_Unit_Label\tDeg C\t\n"
            f"X0\t0\t\nDelta_X\t1\t\n***End_of_Header***\t\t\nX_Value\tT\tComment\n{rows}"
        )
    return text


@pytest.mark.parametrize("later", ["0\t22\n1\t23\n", "10\t22\n11\t23\n"])
def test_lvm_segments_follow_each_other_and_no_pickle_is_used(later, tmp_path):
    pytest.importorskip("lvm_read")
    (path := tmp_path / "log.lvm").write_text(
        lvm(("10:00:00", "0\t20\n1\t21\n"), ("10:00:10", later))
    )
    (tmp_path / "log.lvm.pkl").write_bytes(pickle.dumps("not the log"))
    assert tj.read_log(path).to_numpy().tolist() == [[0, 20], [1, 21], [10, 22], [11, 23]]


def test_a_missing_library_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "nptdms", None)
    (path := tmp_path / "log.tdms").write_bytes(b"TDSm")
    with pytest.raises(tj.InputError, match=r"needs nptdms.*thermojax\[loggers\]"):
        tj.read_log(path)


def test_paderborn_reads_alike_from_both_layouts(shared):
    for run in (path.stem for path in (shared / "paderborn").glob("B*.csv")):
        tidy = pd.read_csv(shared / f"paderborn/{run}.csv")
        original = paderborn_data.load_run(shared / "paderborn/original", run)
        rounding = [0, 0.05, 0.05, 0.05, 0.005, 0.005, 0.005]  # of the tidy files
        assert ((original - tidy).abs().to_numpy() <= np.add(rounding, 1e-9)).all(), run
        pd.testing.assert_frame_equal(
            paderborn_data.load_run(shared / "paderborn", run), tidy, check_dtype=False
        )


@pytest.mark.slow
def test_paderborn_calibrates_alike_from_both_layouts(shared, tmp_path):
    case = with_columns(Case.load(ROOT / "examples/paderborn/case.toml"), paderborn_data.COLUMNS)
    model = tj.Model(case, mesh={"geometry": "axisymmetric"})
    free = {"friction.f0": (0.05, 10), "mounting.conductance": (0.01, 50)}
    logs = [
        paderborn_data.files(shared / folder, "B02")
        for folder in ("paderborn", "paderborn/original")
    ]
    tidy, original = (tj.calibrate(model, [files], free, until_s=1800) for files in logs)
    assert original.values == pytest.approx(tidy.values, rel=2e-3)

    original.save(tmp_path / "fitted.toml")
    fitted = Case.load(tmp_path / "fitted.toml")
    assert fitted.log_table == case.log_table
    assert fitted.read_log(logs[0]).speed_rpm[0] == 752.9
