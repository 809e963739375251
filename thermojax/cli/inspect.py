"""`inspect`."""

from dataclasses import replace
from pathlib import Path

import click

from thermojax.cli.log_options import LOG, LogFiles, columns_option
from thermojax.cli.options import OUTPUT
from thermojax.cli.outputs import say
from thermojax.runtime.errors import InputError


@click.command()
@click.argument("file", type=LOG)
@click.option(
    "--unit",
    type=click.Choice(["m", "cm", "mm", "um", "in"]),
    help="Of a mesh's lengths.  [default: judged from its size]",
)
@columns_option
@click.option("-o", "--output", type=OUTPUT, help="For a mesh: a new file for its starting case.")
def inspect(file: LogFiles, unit: str | None, columns: Path | None, output: Path | None) -> None:
    """Show what is understood of a log, a mesh or a case, and a map or case to start from."""
    from thermojax.inspection.inspect import inspect
    from thermojax.runtime.files import write_new

    found = inspect(file, unit=unit, columns=columns, case_folder=output.parent if output else ".")
    if not output:
        say(found)
    elif found.starter:
        write_new(output, found.starter)
        say(f"{replace(found, starter='')}\n\nWrote a case to start from in {output}")
    else:
        raise InputError(f"{file[0]}: is a {found.kind}, and -o is for a mesh. Leave it out.")
