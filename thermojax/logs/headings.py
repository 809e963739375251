"""What a heading means: which name it answers to, and whether it heads the time."""

import re
import unicodedata
from functools import lru_cache

from thermojax.logs.units import TIMES, bare, known, split_heading

_TIME_WORDS = re.compile(
    r"((elapsed|run|test|rel|relative|abs|absolute|local|utc|unix|epoch|sample)_?)?time(_?stamp)?"
    r"(_(utc|local|elapsed))?|date_?(and_)?time|elapsed|zeit(stempel)?|uhrzeit|temps|tiempo|tempo"
)
_DATE_WORDS = ("date", "datum", "day", "fecha")


@lru_cache(maxsize=8192)
def key(name: object) -> str:
    """A name without its letter case, spacing and punctuation."""
    text = unicodedata.normalize("NFKC", str(name)).casefold()
    return re.sub(r"[\W_]+", "_", text).strip("_") or text


def folded(heading: str) -> str:
    """For the map. Unlike `key`, it tells `Speed [rpm]` from a tidy log's speed_rpm."""
    return re.sub(r"[^\w()\[\]/+-]", "", heading).casefold()


def time_unit(heading: str, units_cell: str = "") -> str | None:
    """If the heading names a time, the unit that is stated for it, which may be empty.

    >>> [time_unit(h) for h in ("Time [min]", "t_s", "timestamp", "T [°C]", "t", "speed_rpm")]
    ['min', 's', '', None, None, None]
    """
    label, unit = split_heading(heading)
    name = key(label)
    stem, _, suffix = name.rpartition("_")
    if known(suffix) in TIMES and (stem == "t" or _TIME_WORDS.fullmatch(stem)):
        return unit or bare(units_cell) or known(suffix)
    unit = unit or bare(units_cell)
    if name in ("seconds", "minutes", "hours"):
        return unit or known(name)
    return unit if _TIME_WORDS.fullmatch(name) or (name == "t" and unit in TIMES) else None


def is_date(heading: str) -> bool:
    return key(split_heading(heading)[0]) in _DATE_WORDS
