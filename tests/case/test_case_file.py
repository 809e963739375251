"""Case files as editors save them, and as they are changed and written back."""

import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import thermojax as tj
from thermojax.case.case import Case

TEXT = """# Prüfstand 4, at 25 °C
[bearing]
designation = "6206"

[friction]
f0 = 1.75  # the paper's start

[sensors]
"T 1.a_C" = { at_mm = [30.5, 0, 0], lag_s = 4 }

[log.columns]
"T 1.a_C" = "T1 / °C"
radial_load_N = { column = "Fr", unit = "kN" }

[calibration]
"friction.f0" = { start = 1.75, bounds = [1.5, 2] }
"""


def load(folder, content):
    path = folder / "case.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    case = Case.load(path)
    _ = case.numbers
    return case


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_any_usual_encoding_reads_and_saves(encoding, newline, tmp_path):
    case = load(tmp_path, TEXT.replace("\n", newline).encode(encoding))
    assert case.given == tomllib.loads(TEXT)
    case.save(tmp_path / "saved.toml")
    assert (tmp_path / "saved.toml").read_text(encoding="utf-8") == TEXT


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"6206"', "“6206”", "line 3.*at the left double quotation mark"),
        ("f0 = 1.75", "f0 = 1,75", "line 6.*decimal point"),
        ("start = 1.75", "start = 1,75", "decimal point"),
        ("[1.5, 2]", "[1,5, 2]", "decimal point"),
        ("[30.5, 0, 0]", "[30,5, 0, 0]", "decimal point"),
        ("f0 = 1.75", "f0 = .75", "at the full stop.*0.75"),
        ("f0 = 1.75", "f0 =\u00a01.75", "no-break space"),
        ("f0 = 1.75", "f0 = −1.75", "at the minus sign"),
        ("f0 = 1.75", 'f0 = "1,75"', "friction.f0 is '1,75'.*without quotes"),
        ("f0 = 1.75", "f0: 1.75", "at the colon.*key = value"),
        ("f0 = 1.75", "f0 = 1.75\nf0 = 2", "line 7.*each key once"),
        ("lag_s = 4", "lag_s = 4 s", "lag_s = 4 s.*at the latin small letter s.*no unit"),
        ('"kN"', "kN", "unit = kN.*text in straight quotes"),
        ('"Fr"', '"C:\\Users"', "Users.*C:/logs"),
        ("# Prüf", "; Prüf", "at the semicolon.*# before a comment"),
        ("unit =", "units =", "log.columns.radial_load_N has no key 'units'. Did you mean 'unit'"),
        ("[log.columns]", '[log]\nzone = "Europe/Berln"\n[log.columns]', "'Europe/Berlin'"),
        ("[1.5, 2]", "[" * 5000, "too deeply|not valid TOML"),
    ],
    ids=lambda text: text[:20],
)
def test_a_slip_is_named(old, new, message, tmp_path):
    with pytest.raises(tj.InputError, match=rf"case\.toml: .*({message})"):
        load(tmp_path, TEXT.replace(old, new))


def test_a_sensors_lag_can_vary_but_not_its_place(tmp_path):
    case = load(tmp_path, TEXT)
    assert case.with_values({"sensors.T 1.a_C.lag_s": 9}).tables.sensors["T 1.a_C"].lag_s == 9
    assert not [key for key in case.numbers if "at_mm" in key or key.startswith("log")]
    with pytest.raises(tj.InputError, match="part of the geometry"):
        case.with_values({"sensors.T 1.a_C.at_mm.0": 31})


@given(st.data())
def test_changed_values_are_saved_exactly_with_the_comments_and_the_map(tmp_path_factory, data):
    folder = tmp_path_factory.getbasetemp()
    case = load(folder, TEXT)
    keys = st.sampled_from(sorted(case.numbers))
    values = data.draw(st.dictionaries(keys, st.floats(0.9, 1), max_size=4))
    changed = case.with_values({key: case.numbers[key] * share for key, share in values.items()})
    changed.save(folder / "saved.toml")
    saved = Case.load(folder / "saved.toml")
    assert saved.numbers == changed.numbers and saved.log_table == case.log_table
    assert "# Prüfstand 4, at 25 °C" in saved.text and "# the paper's start" in saved.text


VALUES = st.recursive(
    st.floats() | st.integers() | st.booleans() | st.dates() | st.sampled_from(["", "x", "6206"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["x", "column"]), inner)
    ),
    max_leaves=4,
)


@settings(max_examples=200)
@given(st.data(), VALUES)
def test_any_value_under_any_key_gives_a_case_or_a_message(data, value):
    whole = Case(tomllib.loads(TEXT))
    table, model = (given := tomllib.loads(TEXT)), whole.tables
    while True:
        key = data.draw(st.sampled_from(sorted(dict(model))))
        model = dict(model)[key]
        if (
            not model
            or not hasattr(model, "__iter__")
            or isinstance(model, str | tuple)
            or data.draw(st.integers(0, 3)) == 0
        ):
            break
        table = table.setdefault(key, {})
        if not isinstance(table, dict):
            return
    table[key] = value
    try:
        numbers = Case(given, "case.toml").numbers
    except tj.InputError as error:
        assert str(error).startswith("case.toml: ")
    else:
        assert all(abs(number) < float("inf") for number in numbers.values())


@settings(max_examples=150)
@given(
    st.lists(
        st.tuples(
            st.integers(0, len(TEXT)),
            st.integers(0, 3),
            st.sampled_from([*'"[]{}=,.#\n\\ “\0', ""]),
        ),
        min_size=1,
        max_size=3,
    )
)
def test_a_damaged_file_gives_a_case_or_a_message(tmp_path_factory, edits):
    text = TEXT
    for place, length, new in edits:
        text = text[:place] + new + text[place + length :]
    try:
        case = load(tmp_path_factory.getbasetemp(), text)
    except tj.InputError as error:
        assert "case.toml: " in str(error)
    else:
        assert case.given == tomllib.loads(text)
