"""A TOML file as editors save it."""

import re
import tomllib
import unicodedata
from typing import Any

from thermojax.runtime.errors import InputError
from thermojax.runtime.files import PathLike, read_bytes
from thermojax.runtime.text import decode

MAX_BYTES = 20_000_000
_SYNTAX_SUMMARY = (
    'Write each key once, as key = value, with text in straight quotes ("kN", "C:/logs"), numbers '
    "with a decimal point and no unit (0.75), true or false, and # before a comment."
)


def read_toml(path: PathLike) -> tuple[dict[str, Any], str]:
    """The file's tables and its text."""
    data = read_bytes(path)
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: is over {MAX_BYTES // 10**6} MB, so it is not a case.")
    text = re.sub(r"\r\n?", "\n", decode(data))
    try:
        return tomllib.loads(text), text
    except RecursionError:
        raise InputError(f"{path}: nests its brackets too deeply to be a case.") from None
    except ValueError as error:
        raise InputError(
            f"{path}: is not valid TOML: {error}.{_format_location(error)} {_SYNTAX_SUMMARY}"
        ) from None


def _format_location(error: ValueError) -> str:
    """Quote the line of `error`, and name its character, which may be invisible or a look-alike."""
    if not isinstance(error, tomllib.TOMLDecodeError):
        return ""
    line = error.doc.split("\n")[error.lineno - 1]
    name = unicodedata.name(line[error.colno - 1 : error.colno] or "\n", "end of the line")
    return f" The line is {line.strip()[:80]!r}, and the error is at the {name.lower()}."
