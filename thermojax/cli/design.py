"""`design speed` and `design clearance`."""

from pathlib import Path
from typing import Any

import click

from thermojax.cli import options, outputs
from thermojax.cli.loading import load_model
from thermojax.cli.log_options import LOG, LogFiles, columns_option
from thermojax.cli.options import FILE, OUTPUT
from thermojax.cli.outputs import make_csv_writer, say, say_notes, write_outputs
from thermojax.cli.values import NUMBERS

table_option = click.option("-o", "--output", type=OUTPUT, help="A CSV file for the whole table.")


@click.group()
def design() -> None:
    """Permissible speed and operating clearance, from a calibrated case."""


@design.command()
@click.argument("case", type=FILE)
@click.option("--limit", type=float, required=True, help="The highest steady temperature, in °C.")
@click.option("--radial", type=NUMBERS, help="Radial loads, in N.")
@click.option("--axial", type=NUMBERS, help="Axial loads, in N.")
@click.option("--ambient", type=NUMBERS, help="In °C; for a sliding bearing, of the oil's inlet.")
@click.option(
    "--set",
    "others",
    type=(str, NUMBERS),
    multiple=True,
    metavar="NAME A,B,...",
    help="Values of another input, or of a parameter by its dotted key.",
)
@click.option("--at", help="A sensor or region.  [default: outer_ring, or thermocouple]")
@click.option("--max-rpm", type=float, help="Where the search ends.  [default: by size]")
@table_option
@outputs.plot_option
@outputs.report_option
@options.mesh_option
@options.tolerance_option
def speed(
    limit: float,
    radial: list[float] | None,
    axial: list[float] | None,
    ambient: list[float] | None,
    others: tuple[tuple[str, list[float]], ...],
    at: str | None,
    max_rpm: float | None,
    output: Path | None,
    plot: Path | None,
    report: Path | None,
    tolerance: float,
    **model_options: Any,
) -> None:
    """The speed up to which the steady temperature keeps a limit, for each combination."""
    model = load_model(**model_options)
    from thermojax.studies.design_speed import permissible_speed

    surroundings = str(model.case.tables.AMBIENT).removeprefix("operation.")
    given = {"radial_load_N": radial, "axial_load_N": axial, surroundings: ambient} | dict(others)
    conditions = {name: values for name, values in given.items() if values}
    table = permissible_speed(model, limit, conditions, at=at, max_rpm=max_rpm, tolerance=tolerance)
    write_outputs({output: make_csv_writer(table)}, [table], report, plot)
    formats = dict.fromkeys(conditions, "{:g}".format) | {"permissible_rpm": _speed}
    say(f"Simulated steady states, for at most {limit:g} °C at {table.attrs['at']}:\n")
    say(
        table.to_string(
            index=False, na_rep="none", formatters=formats, float_format="{:z.1f}".format
        )
    )
    say("\nThe maker's limiting speed for the cage and seals is not considered.")
    say_notes(table)


@design.command()
@click.argument("case", type=FILE)
@click.argument("log", type=LOG, required=False)
@columns_option
@options.steady_option
@click.option("--fit-loss", default=0.0, help="The clearance that the fits take, in µm.")
@click.option(
    "--clearance",
    "between",
    type=(float, float),
    metavar="LEAST MOST",
    help="Before mounting, in µm.  [default: the bearing's class]",
)
@table_option
@outputs.plot_option
@outputs.report_option
@options.mesh_option
@options.tolerance_option
def clearance(
    log: LogFiles | None,
    steady: bool,
    fit_loss: float,
    between: tuple[float, float] | None,
    output: Path | None,
    plot: Path | None,
    report: Path | None,
    tolerance: float,
    **model_options: Any,
) -> None:
    """The rings' temperature difference and the clearance left, over LOG or the case's duty."""
    model = load_model(**model_options)
    from thermojax.studies.design_clearance import operating_clearance

    answer = operating_clearance(
        model, log, steady=steady, fit_loss_um=fit_loss, clearance_um=between, tolerance=tolerance
    )
    write_outputs({output: make_csv_writer(answer.history)}, [answer], report, plot)
    say(answer)


def _speed(rpm: float) -> str:
    return f"{rpm:.0f}" if rpm >= 100 else f"{rpm:.3g}"
