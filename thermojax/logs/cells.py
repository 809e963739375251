"""Numbers in cells of text: decimal commas, thousands marks, and the words that loggers write."""

import re
from collections.abc import Iterable
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_NUMBER = r"^[-+]?(([0-9]+|[1-9][0-9]?[0-9]?(G[0-9]{3})+)(D[0-9]*)?|D[0-9]+)([eE][-+]?[0-9]+)?$"
_WITH = {
    ".": _NUMBER.replace("D", r"\.").replace("G", ","),
    ",": _NUMBER.replace("D", ",").replace("G", r"\."),
}
_EMPTY = r"(?i)^(|-+|\?+|[-+]?nan|#?n/?a|#nv|null|none|<na>)$"
_FAULT = (
    r"(?i)^([-+]?(open( ?(tc|circuit))?|over(flow|load| ?range)?|under(flow| ?range)?|ovf|ovld|"
    r"o\.?l\.?|inf(inity)?|∞)|burn ?out|err(or)?|fault|invalid|bad|"
    r"unavailable|unknown|#[a-z/0]+[!?]|\*+|#+|\++)$"
)


class Parsed(NamedTuple):
    values: np.ndarray  # NaN where a cell holds no number
    fault: np.ndarray  # cells with a word such as OPEN
    text: np.ndarray  # cells with any other text
    note: str = ""
    problem: str = ""


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that some cells prove, and none contradicts. 1,500 proves nothing."""
    text = _unspaced(pa.array(cells, pa.string()))
    point, comma = (matches(text, pattern) for pattern in _WITH.values())
    proven = "." * (point & ~comma).any().item() + "," * (comma & ~point).any().item()
    return proven if len(proven) == 1 else None


def _unspaced(text: Any) -> Any:
    """With a plain minus, and without spaces or apostrophes between thousands."""
    text = pc.replace_substring_regex(text, "[−–]", "-")
    for _ in range(2):  # matches overlap from a million up
        text = pc.replace_substring_regex(text, r"([0-9])[\pZ'’]([0-9]{3})", r"\1\2")
    return text


def as_text(cells: pd.Series) -> Any:
    """As one Arrow array, with empty text for empty cells."""
    text = pa.array(cells.astype("string"), pa.large_string())
    text = text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    return pc.utf8_trim_whitespace(text.fill_null(""))


def matches(text: Any, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(text, pattern).to_numpy(zero_copy_only=False)


def parse_numbers(cells: pd.Series, decimal: str | None, may_group_by_point: bool) -> Parsed:
    """The column's own cells settle what 1,500 means; failing that, the file's `decimal`."""
    if cells.dtype.kind in "fiub":
        nowhere = np.broadcast_to(False, len(cells))
        return Parsed(cells.to_numpy(float, na_value=np.nan), nowhere, nowhere)
    if cells.dtype == object and pd.api.types.infer_dtype(cells) != "string":
        # A workbook's numbers are certain, whatever the text beside them looks like.
        real = np.array([isinstance(cell, Real | Decimal) for cell in cells])
        parsed = parse_numbers(cells.mask(real).astype("string"), decimal, may_group_by_point)
        parsed.values[real] = cells[real].to_numpy(float)
        return parsed

    coded = pc.dictionary_encode(as_text(cells))
    text, which = _unspaced(coded.dictionary), coded.indices.to_numpy()
    fits = {mark: matches(text, pattern) for mark, pattern in _WITH.items()}
    has = {mark: matches(text, re.escape(mark)) for mark in _WITH}
    sure = {".": fits["."] & ~fits[","], ",": fits[","] & ~fits["."]}
    either = fits["."] & fits[","]
    doubtful = either & (has["."] | has[","])
    proven = [mark for mark in sure if sure[mark].any()]
    if proven:
        decimal = proven[0] if len(proven) == 1 else None
    elif not decimal and not may_group_by_point and not (doubtful & has[","]).any():
        decimal = "."
    sure[decimal or "."] |= either

    values, note, problem = np.full(len(text), np.nan), "", ""
    for mark, group in (".,", ",."):
        plain = pc.replace_substring(text.filter(sure[mark]), group, "")
        values[sure[mark]] = pc.replace_substring(plain, mark, ".").cast(pa.float64()).to_numpy()
        if (grouped := sure[mark] & doubtful & has[group]).any():
            first = int(grouped.argmax())
            note = f"has thousands marks, so {text[first].as_py()} is read as {values[first]:g}."
    if doubtful.any() and not decimal:
        first = int(doubtful.argmax())
        problem = (
            f"at data row {(which == first).argmax() + 1} is {text[first].as_py()!r}, which could "
            'have a decimal or a thousands mark. Set decimal = "," or "." in [log], and save the '
            "numbers with one decimal mark."
        )
    fault = matches(text, _FAULT)
    other = np.isnan(values) & ~fault & ~matches(text, _EMPTY)
    return Parsed(values[which], fault[which], other[which], note, problem)
