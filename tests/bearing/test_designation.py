"""Designations as their makers print them."""

import pytest

import thermojax as tj
from thermojax.bearing.designation import parse_designation
from thermojax.case.build import parameters_of
from thermojax.case.case import Case
from thermojax.case.inputs import parse_operating_point
from thermojax.case.scenario import build_steady_scenario

# SKF's K1 ds^2.25 + K2 for a lip of 40 mm [N mm].
RS1, RSH, RSL = 0.023 * 40**2.25 + 2, 0.028 * 40**2.25 + 2, 0.0018 * 40**2.25
DESIGNATIONS = {  # by seal torque and clearance
    (RS1, "CN"): "6206-C-2ELS, 6206PP, 6206-2RSR, 6206DDUCM, 62062RS, NSK 6206DD, 6206EE, "
    "6206-2RSTN9, 6206 2rs, 6206-2RS1/VA201, 6206-2RS SKF, 6206–2RS1",
    (RS1, "C3"): "6206LLUC3/2AS, 6206-2NSE9C3, 6206 T1XDDUC3E AS2S, 6206-2RS1/C3GJN, "
    "6206-2RSJEM, 6206-C-2HRS-TVH-L207-C3, 6206 2RS FG C3, 6206-2RS1 NR/P63, 6206-2RS-C3-Z2V2",
    (RS1 / 2, "CN"): "6206DU, 6206LU, 6206-RS1, 6206ZDU, 6206NSE",
    (RSH, "C4"): "6206-2RSH/C4LHT23, 6206-2RSHTN9/HC5C4WT",
    (RSL, "CN"): "6206-2RSL, 6206LLH, 6206DDW, 6206 2RD, 6206-2RST",
    (0, "CN"): "6206-C-2BRS, 6206-2RSD, 6206VV, 6206LLB/5K, 6206 2RU, 6206-2NKE, 6206ZZE, 6206Z, "
    "Timken 6206DD, 6206 ETN9, 6206 M/P6, 6206ZZNR, 6206ZZCM NS7S, NU206-E-XL-TVP2, NU206EW, "
    "NU206ET2X, 7206 BECBP, 7206 BEGAM, 7206-B-XL-JP-UA, 7206BWG",
    (0, "C3"): "EV6206E-2RZTN/C3, 6206-2Z/C3VT127, 6206/C3VL0241, NU 206 ECML/C3, 6206JRZZC3/L627",
}


@pytest.mark.parametrize(
    ("name", "torque_Nmm", "clearance"),
    [(name, *key) for key, names in DESIGNATIONS.items() for name in names.split(", ")],
)
def test_suffixes_give_the_seal_torque_and_clearance(name, torque_Nmm, clearance):
    case = Case({"bearing": {"designation": name}})
    assert 1e3 * parameters_of(case)["shape.seal_torque"] == pytest.approx(torque_Nmm, rel=1e-3)
    assert case.tables.bearing.clearance == clearance
    assert not parse_designation(name).notes


@pytest.mark.parametrize("suffix", ["XYZ", "2RSX", "LLE", "2QQ", "TTS", "P"])
def test_an_unknown_suffix_that_may_be_a_seal_is_refused_until_seals_is_set(suffix):
    with pytest.raises(tj.InputError, match=f"suffix '{suffix}' is not understood"):
        tj.Bearing(f"6206-{suffix}/C3")
    assert tj.Bearing(f"6206-{suffix}/C3", seals="contact").clearance == "C3"


@pytest.mark.parametrize(
    ("name", "suffix"),
    [("6206-2RS1-QQ7", "QQ7"), ("6206/QQ7", "QQ7"), ("6206DDUC3QQ7", "QQ7"), ("6206DD", "DD")],
)
def test_any_other_unknown_or_ambiguous_suffix_is_named_in_a_note(name, suffix):
    inputs = {"speed_rpm": 3000, "radial_load_N": 1000, "ambient_C": 20}
    case = Case({"bearing": {"designation": name}})
    notes = build_steady_scenario(case, parse_operating_point(case, inputs)).notes
    assert f"the suffix {suffix!r}" in " ".join(notes)
