"""`init`."""

from pathlib import Path

import click

from thermojax.cli.options import OUTPUT
from thermojax.cli.outputs import say


@click.command()
@click.argument("bearing")
@click.option(
    "-o",
    "--output",
    type=OUTPUT,
    default="case.toml",
    show_default=True,
    help="A new file to write.",
)
def init(bearing: str, output: Path) -> None:
    """Write a commented case for BEARING: a designation such as 6206-2RZ, or "sliding"."""
    from thermojax.inspection.bearing_starter import bearing_case
    from thermojax.runtime.files import write_new

    write_new(output, bearing_case(bearing))
    say(f"Wrote {output}. Edit it, and then: thermojax simulate {output} -o temperatures.csv")
