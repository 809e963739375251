"""How every command names its logs and their column map."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from thermojax.cli.options import FILE
from thermojax.runtime.path_registry import register_input

if TYPE_CHECKING:
    from thermojax.case.case import Case
    from thermojax.case.log_table import LogTable

LogFiles = tuple[Path, ...]


class _LogFiles(click.ParamType):
    """One log: a file, or several that are joined by time, as in `drive.csv+temperatures.csv`."""

    name = "log"

    def convert(self, value: Any, param: Any, ctx: Any) -> LogFiles:
        if isinstance(value, tuple):
            return value
        files, rest = [], str(value).split("+")
        while rest:
            # A file's own name may hold a +, so the longest name that exists wins.
            names = (Path("+".join(rest[:count])) for count in range(len(rest), 0, -1))
            file = next(filter(os.path.isfile, names), None)
            count = str(file).count("+") + 1 if file else 1
            files.append(file or Path(rest[0]))
            register_input(files[-1])
            rest = rest[count:]
        return tuple(files)


LOG = _LogFiles()

columns_option = click.option(
    "--columns",
    type=FILE,
    metavar="FILE.toml",
    help="A case, or a file with only its [log] table, that maps the log's columns and units.",
)
interval_option = click.option(
    "--interval",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="Between the rows of a log that has no time column.",
)


def log_table(columns: Path | None, interval: float | None = None) -> "LogTable":
    """What --columns and --interval say. Its `read(log)` reads a `LOG`."""
    from thermojax.case.log_table import LogTable

    table = LogTable.load(columns) if columns else LogTable.model_construct()
    return table.model_copy(update={"interval_s": interval}) if interval else table


def with_columns(case: "Case", columns: Path | None) -> "Case":
    """The case with the keys of --columns in its [log], so that a fitted case keeps them."""
    if not columns:
        return case
    keys = log_table(columns).model_dump(exclude_unset=True)
    return case.with_tables({"log": case.given.get("log", {}) | keys})
