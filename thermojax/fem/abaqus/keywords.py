"""The syntax of an Abaqus input file: keyword lines, and the data under each. Host side."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from thermojax.runtime.errors import InputError
from thermojax.runtime.files import read_bytes
from thermojax.runtime.text import decode

_MOST_INCLUDES = 1000
_COMMENT = re.compile(r"\n[ \t]*\*\*[^\n]*")
_KEYWORD = re.compile(r"\n[ \t]*\*((?:[^\n]*,[ \t]*\n(?=[ \t]*[A-Za-z][^\n]*=))*[^\n]*)")
_FIELD = re.compile(r'(?:"[^"]*"|[^,"])+')
_INCLUDE = re.compile(r"\n[ \t]*\*[ \t]*inc(?:l|lu|lud|lude)?[ \t]*,([^\n]*)", re.IGNORECASE)
_TO_SPACES, _FORTRAN = str.maketrans(",", " "), str.maketrans("dD", "ee")
_NOT_A_TAG = re.compile(r"[^0-9\s,]")

SECTIONS = ("solidsection", "shellsection", "membranesection", "shellgeneralsection")
FACE_LOADS = ("film", "dflux", "radiate")
GENERATORS = (
    *("ngen", "nfill", "ncopy", "nmap", "elgen", "elcopy", "import", "symmetricmodelgeneration"),
)
CONSTRAINTS = ("tie", "contactpair", "contact", "equation", "mpc")
_PARAMETERS = {  # the keywords that are read, and their parameters, which may all be abbreviated
    "node": "nset system input",
    "element": "type elset input",
    "nset": "nset elset generate instance internal",
    "elset": "elset generate instance internal",
    "surface": "name type combine crop",
    "part": "name",
    "instance": "name part",
    "include": "input",
    **dict.fromkeys(SECTIONS, "elset material composite nodalthickness shellthickness"),
    **dict.fromkeys(["assembly", "system", "end", "endpart", "endinstance", "endassembly"], ""),
    **dict.fromkeys([*FACE_LOADS, *GENERATORS, *CONSTRAINTS], ""),
}


@dataclass(frozen=True)
class Keyword:
    name: str  # unabbreviated, in lower case, without spaces
    options: dict[str, str]  # likewise their names
    data: str

    def lines(self) -> list[list[str]]:
        return [
            [field.strip().replace('"', "") for field in _FIELD.findall(line) if field.strip()]
            for line in self.data.split("\n")
            if line.strip(", \t")
        ]

    def reals(self) -> list[list[float]]:
        """Line by line. An empty field is zero."""
        return [
            [float(field) if field.strip() else 0.0 for field in line.rstrip(", \t").split(",")]
            for line in self.data.translate(_FORTRAN).split("\n")
            if line.strip(", \t")
        ]

    @property
    def holds_names(self) -> bool:
        return bool(_NOT_A_TAG.search(self.data))

    def tags(self) -> np.ndarray:
        """All the whole numbers, whatever the lines."""
        if self.holds_names:
            raise ValueError(f"*{self.name} holds something other than whole numbers")
        text = self.data.translate(_TO_SPACES).strip()
        return np.fromstring(text, np.int64, sep=" ") if text else np.zeros(0, np.int64)


def keywords(path: Path) -> Iterator[Keyword]:
    opened: list[Path] = []

    def text_of(file: Path, within: tuple[Path, ...]) -> str:
        opened.append(file)
        if file.resolve() in within or len(opened) > _MOST_INCLUDES or len(within) > 20:
            raise InputError(f"{path}: its *Include lines go on without end, at {file}. Cut them.")
        if within and not file.is_file():
            raise InputError(f"{path}: includes {file}, which is not there. Put it there.")
        text = decode(read_bytes(file))
        text = _COMMENT.sub("", "\n" + text.replace("\r\n", "\n").replace("\r", "\n"))
        within = *within, file.resolve()
        return _INCLUDE.sub(
            lambda m: included(_parse_line(f"include,{m[1]}", path)[1], within), text
        )

    def included(options: dict[str, str], within: tuple[Path, ...]) -> str:
        return text_of(path.parent / options["input"].replace("\\", "/"), within)

    parts = _KEYWORD.split(text_of(path, ()))
    for line, data in zip(parts[1::2], parts[2::2], strict=True):
        name, options = _parse_line(line, path)
        if "input" in options and name in ("node", "element"):
            data = included(options, (path.resolve(),))
        yield Keyword(name, options, data)


def _parse_line(line: str, path: Path) -> tuple[str, dict[str, str]]:
    word, _, rest = line.partition(",")
    name = _expand_abbreviation(word, _PARAMETERS, path)
    parameters = _PARAMETERS.get(name, "").split()
    return name, {
        _expand_abbreviation(key, parameters, path): value.strip().replace('"', "")
        for key, _, value in (field.partition("=") for field in _FIELD.findall(rest))
    }


def _expand_abbreviation(word: str, names: Collection[str], path: Path) -> str:
    """Return the one of `names` that `word` starts, or else the normalised `word`."""
    word = "".join(word.split()).lower()
    first, *others = sorted(name for name in names if word and name.startswith(word)) or [word]
    if not all(other.startswith(first) for other in others):
        choices = " or ".join(name.upper() for name in [first, *others])
        raise InputError(f"{path}: {word.upper()} may stand for {choices}. Write it in full.")
    return first
