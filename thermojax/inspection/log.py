"""A log, as a case would read it."""

from pathlib import Path

from thermojax.case.log_table import LogTable
from thermojax.case.toml_file import read_toml
from thermojax.inspection.inspection import Inspection
from thermojax.logs.describe import describe_log
from thermojax.runtime.files import PathLike


def inspect_log(files: tuple[Path, ...], columns: PathLike | None) -> Inspection:
    if not columns:
        return Inspection("log", describe_log(files))
    if read_toml(columns)[0].keys() <= {"log"}:
        return Inspection("log", describe_log(files, LogTable.load(columns).options))
    from thermojax.case.case import Case

    case = Case.load(columns)
    wanted = {*(column.name for column in case.columns.values()), *case.tables.sensors}
    return Inspection("log", describe_log(files, case.log_table.options, tuple(sorted(wanted))))
