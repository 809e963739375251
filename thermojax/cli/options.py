"""Options that several commands share."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

from thermojax.runtime.files import declare_output
from thermojax.runtime.path_registry import register_input


class RegisteredPath(click.Path):
    """Every path parameter has one of the types below, so it is checked before the command runs."""

    def __init__(self, register: Callable[[Path], None], *, is_directory: bool = False) -> None:
        super().__init__(file_okay=not is_directory, dir_okay=is_directory, path_type=Path)
        self.register = register

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        path: Any = super().convert(value, param, ctx)
        self.register(path)
        return path


FILE = RegisteredPath(register_input)
OUTPUT = RegisteredPath(declare_output)
UPDATED_OUTPUT = RegisteredPath(partial(declare_output, is_updated=True))
OUTPUT_DIRECTORY = RegisteredPath(lambda path: declare_output(path / ".probe"), is_directory=True)

output_option = click.option(
    "-o", "--output", type=OUTPUT, required=True, help="The file to write."
)
mesh_option = click.option("--mesh", type=FILE, help="A mesh in place of the case's.")
steady_option = click.option(
    "--steady", is_flag=True, help="The steady state for the last row's inputs."
)
holes_option = click.option(
    "--holes",
    type=click.Choice(["standstill", "interpolate"]),
    help="What happened in a measured log's long gaps.  [default: the case's, or standstill]",
)
tolerance_option = click.option(
    "--tolerance", default=0.03, show_default=True, help="For the solver's error, in kelvin."
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Of a Dask cluster that shares the work."
)
device_option = click.option(
    "--device", type=click.Choice(["cpu", "gpu"]), default="cpu", show_default=True
)
