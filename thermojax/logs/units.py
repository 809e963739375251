"""Units as headings spell them.

pint knows every unit, but takes half a second to load, and would read C as coulomb, Nm as a yarn
count and 1/min as rad/min. So the usual ones are listed here, and it converts the rest.
"""

import re
import unicodedata
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np


class Unit(NamedTuple):
    base: str  # by pint's name
    size: float  # in the base
    spellings: str  # in lower case, and without spaces
    zero: float = 0.0  # in the base


UNITS = {
    "C": Unit("degC", 1, "c °c oc celsius °celsius centigrade"),
    "F": Unit("degC", 5 / 9, "f °f fahrenheit °fahrenheit", -160 / 9),
    "K": Unit("degC", 1, "k °k kelvin °kelvin", -273.15),
    "rpm": Unit("rpm", 1, "rpm 1/min /min min-1 min^-1 min−1 r/min rev/min u/min upm tr/min"),
    "krpm": Unit("rpm", 1e3, "krpm"),
    "rps": Unit("rpm", 60, "rps r/s rev/s u/s"),
    "Hz": Unit("rpm", 60, "hz hertz cps"),
    "kHz": Unit("rpm", 6e4, "khz"),
    "rad/s": Unit("rpm", 30 / np.pi, "rad/s rad_s rad/sec"),
    "N": Unit("N", 1, "n newton newtons"),
    "daN": Unit("N", 10, "dan"),
    "kN": Unit("N", 1e3, "kn"),
    "kgf": Unit("N", 9.80665, "kgf kp"),
    "lbf": Unit("N", 9.80665 * 0.45359237, "lbf lb lbs"),
    "Nm": Unit("N*m", 1, "nm n*m n.m n·m n-m"),
    "Nmm": Unit("N*m", 1e-3, "nmm n*mm n.mm n·mm n-mm"),
    "mNm": Unit("N*m", 1e-3, "mnm"),
    "kNm": Unit("N*m", 1e3, "knm"),
    "Ncm": Unit("N*m", 1e-2, "ncm"),
    "W": Unit("W", 1, "w watt watts"),
    "kW": Unit("W", 1e3, "kw"),
    "W/m2": Unit("W/m**2", 1, "w/m2 w/m^2"),
    "W/m3": Unit("W/m**3", 1, "w/m3 w/m^3"),
    "W/m2K": Unit("W/m**2/K", 1, "w/m2k w/m2/k w/(m2k) w/m^2k w/m^2/k w/(m2·k) w/m2·k w/m2°c"),
    "W/K": Unit("W/K", 1, "w/k"),
    "bar": Unit("bar", 1, "bar barg"),
    "mbar": Unit("bar", 1e-3, "mbar hpa"),
    "kPa": Unit("bar", 1e-2, "kpa"),
    "MPa": Unit("bar", 10, "mpa"),
    "psi": Unit("bar", 9.80665e-5 * 0.45359237 / 0.0254**2, "psi psig"),
    "l/min": Unit("l/min", 1, "l/min l_min lpm"),
    "l/h": Unit("l/min", 1 / 60, "l/h l_h lph"),
    "ms": Unit("s", 1e-3, "ms msec millisecond milliseconds"),
    "s": Unit("s", 1, "s sec secs sek second seconds"),
    "min": Unit("s", 60, "min mins minute minutes"),
    "h": Unit("s", 3600, "h hr hrs hour hours std"),
    "d": Unit("s", 86400, "d day days"),
}
_SPELT = {spelling: name for name, unit in UNITS.items() for spelling in unit.spellings.split()}

# A column whose heading states one of these is converted, and named, as it is read.
TIDY = {
    **dict.fromkeys(("C", "F", "K"), "C"),
    **dict.fromkeys(("rpm", "krpm", "rps", "rad/s"), "rpm"),
    **dict.fromkeys(("N", "daN", "kN", "kgf", "lbf"), "N"),
    **{unit: unit for unit in ("Nm", "Nmm", "W")},
}
TEMPERATURES = ("C", "F", "K")
TORQUES = ("Nm", "Nmm")
TIMES = ("ms", "s", "min", "h", "d")
_OF_A_CASE = ("C", "rpm", "N", "W", "W/m2", "W/m3", "W/m2K", "W/K", "bar", "l/min")

# Anywhere in a text, but not as part of a unit such as W/°C.
TEMPERATURE_UNIT = re.compile(
    r"(?:(?<![/·])[°º˚] ?[CFKR][aeé]?|(?<!/)(?i:deg(?:rees?)?[._]? ?[cfkr]|"
    r"fahrenheit|kelvin|celsius|rankine)|[℃℉])(?![^\W_]|/)"
)
_DEGREE_SIGN = re.compile(
    r"^(?:o(?=[CF]$)|(?i:(?:â°|[º˚*'?\ufffd]|deg(?:ree)?s?|grad)[._ ]*(?=[cfk])))"
)
# Others that loggers write. It takes pint to convert them, but not to tell them from a word.
_OTHER_UNIT = re.compile(
    r"[°º] ?\w{0,3}|(?i:deg(rees?)?[._ ]?\w?|rankine|[mk]?(volts?|ohms?)|counts)|"
    r"[mµμuk]?[VΩ] ?([AD]C)?|m[AKW]|M[NW]|Pa|kg|[µμu][ms]|mm|% ?(RH)?|"
    r"(hh?:mm|mm:ss).*|\w{1,4}/(s|min|h|[cm]?m|V)(\^?[23²³])?"
)
_SUFFIX = re.compile(
    r"(.+?)(?:[_ ]|(?<=temp)|(?<=temperature))(°[cf]|deg_?[cfk]|[cfk]|k?n|lbf|rpm|rps|rad_s|k?w|"
    r"nmm?|(?<=pressure.)bar|[km]pa|psi|l_min|l_h|(?-i:mV|mA)|ohms?)",
    re.I,
)
_INNER_BRACKETS = re.compile(r"[\[(<](?:[^\[\]()<>]{2,}|[CFKNWVsh])[\])>]")
# Brackets that hold a unit even if it is unknown, unlike those of `Bearing (DE) temperature`.
_UNIT_POSITION = re.compile(r"(?<=.)(?:\[[^\W\d][^\[\]]+\]|\([^\W\d][^()]+\)(?=[-,:]))")
# As in 0.1 °C or °C x10, which are not °C.
_SCALE_FACTOR = re.compile(r"^(0[.,]0*1|1/10+|[x×*] ?10+|10\^?-\d)\b|[x×*/] ?(10+|0[.,]0*1)$")
_BRACKETS = re.compile(r"(.*?)\s*(?:\[([^\[\]]*)\]|\(((?:[^()]|\([^()]*\))*)\)|<([^<>]*)>)")
_WORDS_AND_POWERS = re.compile(r"(?:[^\W\d_]|[ */()·]|(?<=[^\W\d_])\^?-?\d){1,30}")
_MARKS = re.compile(r"\s+/\s*|\s*[,:]\s*|\s+in\s+|/|\s+")


def known(unit: str) -> str | None:
    """Our name for a unit, if it is a usual one."""
    text = unicodedata.normalize("NFKC", _DEGREE_SIGN.sub("°", unit.strip()))
    return _SPELT.get(re.sub(r"\s", "", text.casefold()))


def is_unit(text: str) -> bool:
    """Return whether `text` is certainly a unit, though perhaps not one that converts."""
    return len(text) < 30 and bool(known(text) or _OTHER_UNIT.fullmatch(text))


def bare(cell: str) -> str:
    """The unit in a cell of a units row; empty if it has none."""
    cell = cell.strip()
    cell = cell[1:-1].strip() if cell[:1] + cell[-1:] in ("[]", "()", "<>") else cell
    return "" if cell in ("-", "--", "1") else known(cell) or cell


@lru_cache(maxsize=4096)
def split_heading(heading: str) -> tuple[str, str]:
    """A heading's label, and the unit that it states.

    >>> [split_heading(h) for h in ("Speed [1/min]", "Fr / kN", "T (°F)", "p [bar]", "Inner ring")]
    [('Speed', 'rpm'), ('Fr', 'kN'), ('T', 'F'), ('p', 'bar'), ('Inner ring', '')]
    >>> split_heading("101 (°F)- Outer ring")
    ('101 - Outer ring', 'F')
    """
    if len(heading) > 200:
        return heading, ""
    heading = heading.translate(str.maketrans("（）［］{}", "()[]()"))
    label, unit = _split_trailing_unit(heading)
    if not is_unit(unit or split_name(heading)[1]) and not _SCALE_FACTOR.search(unit):
        matches = [*_INNER_BRACKETS.finditer(heading), *TEMPERATURE_UNIT.finditer(heading)]
        matches = [match for match in matches if is_unit(bare(match[0]))]
        if match := matches[0] if matches else not unit and _UNIT_POSITION.search(heading):
            rest = heading[: match.start()] + heading[match.end() :]
            return " ".join(rest.split()).strip(",_ ") or heading, bare(match[0])
    return label, unit


def _split_trailing_unit(heading: str) -> tuple[str, str]:
    if (match := _BRACKETS.fullmatch(heading)) and match[1]:
        return match[1].rstrip("_ "), bare(match[2] or match[3] or match[4] or "")
    for mark in _MARKS.finditer(heading):
        label, rest = heading[: mark.start()], heading[mark.end() :]
        # In "Probe F", "Speed min" or "Hot bar", the last word is no unit.
        is_word = not mark[0].strip() and (len(rest) == 1 or known(rest) in (*TIMES, "bar"))
        spaced_slash = mark[0][0] == " " and "/" in mark[0]
        if label and not is_word and (is_unit(rest) or spaced_slash):
            return label, bare(rest)
    return heading, ""


@lru_cache(maxsize=4096)
def split_name(name: str, *, letters: bool = False) -> tuple[str, str]:
    """A name's stem and the unit that ends it. `_F` and `_K` count only with `letters`."""
    match = _SUFFIX.fullmatch(name.strip())
    if not match or (match[2].upper() in ("F", "K") and not letters):
        return name, ""
    return match[1], bare(match[2])


def convert(values: np.ndarray, unit: str, wanted: str) -> np.ndarray | None:
    """None if either is no unit, or they measure different things."""
    if unit == wanted:
        return values
    if not (pair := _in_one_base(unit, wanted)):
        return None
    source, target = pair
    converted = values * (source.size / target.size)
    if source.zero != target.zero:  # rounded, so that 68 °F is 20 °C to the last digit
        converted = np.round(converted + (source.zero - target.zero) / target.size, 10)
    return converted


def kind_of(unit: str) -> str:
    """The same for the usual units of one quantity."""
    return UNITS[unit].base if unit in UNITS else unit


def unit_of_a_case(unit: str) -> str | None:
    """The unit in which a case takes this kind of quantity."""
    return next((ours for ours in _OF_A_CASE if _in_one_base(unit, ours)), None)


def shown(unit: str) -> str:
    return f"°{unit}" if unit in ("C", "F") else unit


def _in_one_base(unit: str, wanted: str) -> tuple[Unit, Unit] | None:
    target = UNITS.get(wanted) or _by_pint(wanted, kind_of(unit))
    source = UNITS.get(unit) or (target and _by_pint(unit, target.base))
    return (source, target) if source and target and source.base == target.base else None


@lru_cache(maxsize=256)
def _by_pint(unit: str, base: str) -> Unit | None:
    # pint evaluates arithmetic, so 9**9**9 must not reach it.
    if not all(map(_WORDS_AND_POWERS.fullmatch, (unit, base.replace("**", "^")))):
        return None
    try:
        text = re.sub(r"(?<=[a-z])(-?\d)", r"**\1", unit)
        # pint drops the radian, and so would take a speed in s^-1 for rad/s.
        if _registry().get_root_units(text)[1] != _registry().get_root_units(base)[1]:
            return None
        zero, one = _registry().Quantity(np.array([0.0, 1.0]), text).to(base).magnitude
    except Exception:  # pint's parser raises errors of many kinds
        return None
    return Unit(base, float(f"{one - zero:.13g}"), "", float(zero))


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()
