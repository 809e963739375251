"""Sections as HTML. Every text is escaped and names no directory. A page loads and runs nothing."""

import base64
import hashlib
import platform
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from thermojax.report.section import Section
from thermojax.runtime.errors import InputError
from thermojax.runtime.files import PathLike, reading, strip_directories

_PACKAGES = "thermojax", "jax", "numpy", "scipy", "pandas", "flax", "scikit-learn"
_MOST_ROWS = 200


def whole(
    title: str, parts: Sequence[tuple[Section, dict[str, bytes]]], files: Sequence[PathLike]
) -> str:
    versions = {"Python": platform.python_version()} | {name: version(name) for name in _PACKAGES}
    return _template("page.html").render(
        title=title,
        parts=parts,
        files=[_identity(Path(file)) for file in dict.fromkeys(files)],
        versions=versions,
        written=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
    )


def fragment(section: Section) -> str:
    return _template("section.html").render(section=section, figures={})


@cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: strip_directories(value) if type(value) is str else value,
    )
    environment.filters |= {"base64": _encode_base64, "cell": _cell, "flat": _flat, "toml": _toml}
    environment.globals["most_rows"] = _MOST_ROWS
    return environment.get_template(name)


def _encode_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    """With its labels as columns, unless they only count the rows."""
    counts = table.index.nlevels == 1 and table.index.dtype.kind == "i" and not table.index.name
    names = [name or "" for name in table.index.names]
    return table if counts else table.reset_index(names=names, allow_duplicates=True)


def _cell(value: Any) -> str:
    if isinstance(value, tuple | list):
        return ", ".join(map(str, value))
    if pd.isna(value):
        return ""
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:z.4g}"
    return str(value)


def _toml(case: Any) -> str:
    with suppress(InputError):
        case.check_saveable()
        if mesh := case.mesh_file:
            case = case.with_settings({"mesh.file": mesh.name})
        return case.as_toml()
    return "It holds a Python function or a Mesh object, so it cannot be listed."


def _identity(path: Path) -> tuple[str, str, str]:
    with reading(path), path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        return path.name, f"{path.stat().st_size:,}", digest
