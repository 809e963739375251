"""Files as people and programs save them give the clean file's values, or a message."""

import csv
import datetime
import io
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import thermojax as tj
from thermojax.logs import delimited, record
from thermojax.logs.columns import notes
from thermojax.logs.describe import describe_log
from thermojax.logs.read import NoTimeColumn, numbers, read_table

CLEAN = "time_s,flux,note\n0,1500.5,start\n10,2000.25,\n20,0,end\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "excel utf-8": b"\xef\xbb\xbf" + CLEAN.replace("\n", "\r\n").encode(),
    "excel unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "utf-16 with no mark": CLEAN.encode("utf-16-le"),
    "windows text": CLEAN.replace("start", "20 °C").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "semicolons and decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1500", "1.500").replace("2000", "2.000"),
    "thousands spaces": GERMAN.replace("1500", "1\u00a0500"),
    "thousands commas": CLEAN.replace("1500.5", '"1,500.5"'),
    "quoted decimal commas": 'time_s,flux\n0,"1500,5"\n10,"2000,25"\n20,0\n',
    "bars": CLEAN.replace(",", "|"),
    "spaces after commas": CLEAN.replace(",", ", ").replace("start", '"a, b"'),
    "aligned with spaces": "  time [s]   flux\n  0    1500.5 \n 10   2000.25\n 20\t 0\n",
    "numpy's header": "# time_s flux\n0.0e+00 1.5005e+03\n1.0e+01 2.00025e+03\n2.0e+01 0.0e+00\n",
    "capitals": CLEAN.upper(),
    "title and empty rows": f"Rig 4, time, 2 kN\n\n{CLEAN},,\n\n",
    "a table of details above": f"Date,Operator\n2027-01-31,AB\nTime,14:05:00\n\n{CLEAN}",
    "group names above": f"Clock,Heater,\n{CLEAN}",
    "excel's sep line": f"sep=;\n{GERMAN}",
    "units row": CLEAN.replace("note\n", "note\ns,W/m2,\n"),
    "a wrapped heading": CLEAN.replace("time_s", '"Time\n[s]"'),
    "a line break in a note": CLEAN.replace("start", '"on, at\nlast"'),
    "trailing separators": CLEAN.replace("\n", ",\n").replace("note,", "note"),
    "notes left off": CLEAN.replace("25,\n", "25\n"),
    "comments": CLEAN.replace("10,", "# 2nd stage\n10,"),
    "the header again": CLEAN.replace("10,", "time_s,flux,note\n10,"),
    "totals": f"{CLEAN}Total,3500.75,\n",
    "a footer": f"{CLEAN}End of log, 3 rows\n\0\0\0",
    "a row twice": CLEAN.replace("10,", "10,2000.25,\n10,"),
    "newest first": "time_s,flux\n20,0\n10,2000.25\n0,1500.5\n",
    "pandas' index": ",time_s,flux\n0,0,1500.5\n1,10,2000.25\n2,20,0\n",
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="log.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def assert_clean(log):
    assert log.time_s.tolist() == [0, 10, 20]
    assert numbers(log, "flux").tolist() == [1500.5, 2000.25, 0]


@pytest.mark.parametrize("way", SAVED)
def test_files_as_people_save_them(way, saved):
    assert_clean(tj.read_log(saved(SAVED[way])))


@pytest.mark.parametrize(
    "way", ["comments", "the header again", "totals", "a footer", "a row twice", "newest first"]
)
def test_what_is_left_out_or_reordered_is_listed(way, saved):
    assert len(notes(tj.read_log(saved(SAVED[way])))) == 1
    assert not notes(tj.read_log(saved(CLEAN)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no header"),
        ("time_s,flux\n", "no header with rows of numbers"),
        ("0,1\n1,2\n2,3\n", "no header"),
        ("time_s,flux,b\n0,1,2\n1,2\n2,1,2\n", "line 3 has only 2 of the table's 3 cells"),
        ("time_s,flux,b,\n0,1,2,\n1,2,\n2,1,2,\n", "line 3 has only 3"),
        ("time_s,flux,b,note\n0,1,2,x\n1,2,y\n", "line 3 has only 3"),
        ("Rig\n\ntime_s,flux,b,note\n0,1,2,x\n1,2,\n", "line 5 has only 3"),
        ("time_s flux b\n0 1 2\n1   2\n", "line 3 has only 2"),
        ("time_s,flux,b\n0,1\n1,2\n", "line 2 has only 2"),
        ("time_s,flux\n0,1,5\n1,2,5\n", "line 2 has more cells than the header"),
        ("time_s,flux\n0,1,\n1,2,5\n2,1,\n", "line 3 has more cells than the header"),
        ('time_s,flux,note\n0,1,a\n1,2,"b\n2,3,c\n', "quote before 'b' is never closed"),
        ("time_s,flux\n0,1\n1,5 W\n", "data row 2 is '5 W', which is not a plain number"),
        ("time_s,flux\n0 s,1 W\n1,5\n", "data row 1 is '0 s'"),
        ("time_s,flux\n0,1\n,5\n2,1\n", "data row 2 is empty"),
        ("time_s,flux,flux\n0,1,2\n1,1,2\n", "2 columns called"),
        ("time_s;flux\n0;1,500\n1;2,000\n", "decimal or a thousands mark"),
        ("time_s;flux\n0;1.500\n3.600;2.000\n", "decimal or a thousands mark"),
        ("time_s\tflux\n0\t750\n1\t1.500\n", "decimal or a thousands mark"),
        ("time_s,flux\n#DIV/0!,1\n1,2\n2,2\n", "data row 1 is '#DIV/0!'"),
        ('time_s,flux\n0,"1,500"\n1,750\n', "decimal or a thousands mark"),
        (bytes(range(256)) + bytes(64) + b"1", "is not text"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "old or password-protected workbook"),
        (b"PK\x03\x04 cut short", "cannot be read as xlsx"),
        (b"PAR1 cut short", "cannot be read as Parquet"),
    ],
)
def test_bad_files_are_refused_with_the_cause(content, message, saved):
    with pytest.raises(tj.InputError, match=rf"log\.csv: .*{message}"):
        numbers(tj.read_log(saved(content)), "flux")


@pytest.mark.parametrize(("decimal", "value"), [(",", 1.5), (".", 1500)])
def test_a_stated_decimal_mark_settles_a_doubt_and_nothing_else(decimal, value, saved):
    assert tj.read_log(saved("time_s;x\n0;1,500\n"), decimal=decimal).x[0] == value
    assert tj.read_log(saved("time_s,x\n0,1.500\n"), decimal=decimal).x[0] == 1.5


def test_a_decimal_comma_that_first_shows_late_in_the_file(saved):
    rows = "".join(f"{i};{i}\n" for i in range(2000))
    assert tj.read_log(saved(f"time_s;x\n{rows}2000;0,5\n2001;1,250\n")).x[-2:].tolist() == [
        0.5,
        1.25,
    ]


def test_a_columns_type_may_change_from_one_piece_of_the_file_to_the_next(saved, monkeypatch):
    monkeypatch.setattr(delimited, "_CHUNK_BYTES", 40)
    rows = "".join(f"{i};{i};1,250;\n\n" for i in range(30))
    log = tj.read_log(saved(f"time_s;a;b;c\n{rows}30;0,5;OPEN;7\n"))
    np.testing.assert_array_equal(log[-2:], [[29, 29, 1.25, np.nan], [30, 0.5, np.nan, 7]])


def test_a_last_line_that_was_cut_short_is_left_out(saved):
    rows = "".join(f"{i},1,2\n" for i in range(30))
    log = tj.read_log(saved(f"time_s,a,b\n{rows}30,1"))
    assert len(log) == 30
    assert "such as '30,1'" in notes(log)[0]


def test_another_encoding_can_be_stated(saved):
    path = saved("time_s,Обороты\n0,5\n".encode("cp1251"))
    assert tj.read_log(path, {"speed_rpm": "Обороты"}, encoding="cp1251").speed_rpm[0] == 5


def test_a_table_with_no_time(saved):
    path = saved("Points\noil;speed [1/min];T [K]\nWT;1000;300,15\nopen;2000;310,15\n")
    with pytest.raises(NoTimeColumn):
        tj.read_log(path)
    table = read_table(path)
    assert table.to_dict("list") == {
        "oil": ["WT", "open"],
        "speed_rpm": [1000, 2000],
        "T_C": pytest.approx([27, 37]),
    }
    assert tj.read_log(path, interval_s=600).time_s.tolist() == [0, 600]


def test_a_workbook(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "log.xlsx"
    book.active.append(["Operator", "AB"])
    sheet = book.create_sheet("Run 1")
    day = datetime.datetime(2027, 1, 31)
    for row in (
        ["Rig 4"],
        [],
        ["Date", "Time", "flux", "T"],
        [None, None, "W/m²", "°F"],
        [day, datetime.time(23, 59, 50), 1500.5, 212.125],
        [day + datetime.timedelta(1), datetime.time(0, 0, 0), "2000,25", "#DIV/0!"],
        [],
        [day + datetime.timedelta(1), datetime.time(0, 0, 10), 0, "32,0"],
    ):
        sheet.append([None, *row])
    book.save(path)
    assert_clean(log := tj.read_log(path))
    np.testing.assert_allclose(log.T_C, [100 + 0.125 / 1.8, np.nan, 0], atol=1e-9)

    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(tj.InputError, match="each of the sheets 'Run 1', 'Run 1 Copy'"):
        tj.read_log(path)
    assert_clean(tj.read_log(path, sheet="Run 1"))


def test_parquet_also_of_a_log_that_was_read(saved, tmp_path):
    frame = pd.DataFrame({"flux": [1500.5, 2000.25, 0], "bursts": [[1, 2], [3], []]})
    frame.index = pd.date_range("2027-01-31", periods=3, freq="10s", tz="Asia/Tokyo")
    frame.to_parquet(path := tmp_path / "log.parquet")
    assert_clean(log := tj.read_log(path))
    assert log.attrs["start"] == "2027-01-30T15:00:00+00:00"
    log.to_parquet(path)
    assert_clean(tj.read_log(path))
    assert_clean(tj.read_log(pd.read_parquet(path)))


def test_a_log_past_a_limit_is_refused(saved, monkeypatch):
    with pytest.raises(tj.InputError, match="2,002 columns; the limit is 2,000"):
        tj.read_log(saved(f"time_s{',x' * 2001}\n0{',1' * 2001}\n"))
    monkeypatch.setattr(record, "MAX_ROWS", 2)
    with pytest.raises(tj.InputError, match="3 rows; the limit is 2"):
        tj.read_log(saved(CLEAN))


def test_a_clean_csv_loads_no_library_that_it_does_not_need(saved):
    path = saved("Time [s],Fr / kN,T (°F)\n0,1,2\n")
    code = (
        "import sys, thermojax as tj; tj.read_log(sys.argv[1]);"
        "assert not {'pint', 'openpyxl', 'pyarrow.parquet', 'jax'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, path], check=True)


@st.composite
def saved_tables(draw):
    """Values, and a file that holds them in some mixture of ordinary ways."""
    cell = st.integers(-(10**6), 10**6).map(lambda n: n / 100) | st.just(np.nan)
    values = np.array(draw(st.lists(st.tuples(cell, cell), min_size=1, max_size=8)))
    values = np.column_stack([0.25 * np.arange(len(values)), values])
    separator, mark = draw(st.sampled_from([",.", ",,", ";,", ";.", "\t,", "\t.", "|."]))
    order = draw(st.permutations(range(3)))
    header = draw(
        st.sampled_from(
            [
                [["time_s", "a_N", "b_rpm"]],
                [["TIME [S]", "A (N)", "B / 1/min"]],
                [["Time", "a", "b"], ["s", "[N]", "min⁻¹"]],
            ]
        )
    )
    cells = [["" if np.isnan(v) else f"{v:.2f}".replace(".", mark) for v in row] for row in values]
    rows = [[row[i] for i in order] for row in header + cells]
    for place in draw(st.lists(st.integers(0, len(rows)), max_size=2)):
        rows.insert(place, draw(st.sampled_from([[], ["", "", ""]])))
    titles = draw(
        st.lists(st.sampled_from([["Prüfstand 4"], ["Time", "14:05"], ["n", "3"]]), max_size=3)
    )
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=separator,
        lineterminator=draw(st.sampled_from(["\n", "\r\n", "\r"])),
        quoting=draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    ).writerows(titles + rows)
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"]))
    content = text.getvalue()
    return values, (content.replace("⁻¹", "-1") if encoding == "cp1252" else content).encode(
        encoding
    )


@settings(max_examples=75)
@given(saved_tables())
def test_values_survive_any_mixture_of_ordinary_ways(tmp_path_factory, table):
    values, content = table
    (path := tmp_path_factory.getbasetemp() / "mixture.csv").write_bytes(content)
    log = tj.read_log(path)
    read = [numbers(log, name, may_be_empty=True) for name in ("time_s", "a_N", "b_rpm")]
    np.testing.assert_array_equal(np.column_stack(read), values)


DAMAGE = st.sampled_from([*',;\t "\n\r.:-/#[(e9T\0°', "", "OPEN", "time", "1e999", "99999999999"])
WHOLE = [text for text in SAVED.values() if isinstance(text, str)] + [
    "Date;Time;T [°F]\n01/02/27;11:59:59,5 PM;70\n02/02/27;12:00:01 AM;9999\n",
    "timestamp,flux\n2027-01-31T23:59:50+01:00,1\n31 Jan 2027 23:00:00 UTC,2\n",
    ",flux [kW/m2]\n23:59:50,1\n00:00:10,2\n",
]


@settings(max_examples=100)
@given(
    st.sampled_from(WHOLE),
    st.lists(st.tuples(st.integers(0, 80), st.integers(0, 2), DAMAGE), max_size=4),
)
def test_a_damaged_file_gives_a_log_or_a_message(tmp_path_factory, text, edits):
    for place, length, new in edits:
        text = text[:place] + new + text[place + length :]
    (path := tmp_path_factory.getbasetemp() / "damaged.csv").write_bytes(text.encode())
    try:
        assert "[log.columns]" in describe_log(path)
        time = tj.read_log(path).time_s.to_numpy()
    except tj.InputError as error:
        assert str(error).startswith(f"{path}: ")
    else:
        assert np.isfinite(time).all() and (np.diff(time) > 0).all()


def test_columns_may_change_their_kind_between_the_pieces_of_a_long_file(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_CHUNK_BYTES", 200)
    wide = [f"{i},{10**15 + i},7,,1" for i in range(40)]
    narrow = [
        f"{i},{i}.5,{'' if i == 300 else 7},{i},{'x' if i == 500 else 1}" for i in range(40, 900)
    ]
    (path := tmp_path / "log.csv").write_text("\n".join(["time_s,a,b,c,d", *wide, *narrow, ""]))
    log, expected = tj.read_log(path), pd.read_csv(path)
    pd.testing.assert_frame_equal(log.iloc[:, :4], expected.iloc[:, :4], check_dtype=False)
    assert log.d[500] == "x"
    log.loc[0, "a"] = 1  # the table is the user's to change
