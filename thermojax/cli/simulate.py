"""`simulate` and `converge`."""

from pathlib import Path
from typing import Any

import click

from thermojax.cli import options, outputs
from thermojax.cli.loading import load_model
from thermojax.cli.log_options import LOG, LogFiles, columns_option
from thermojax.cli.options import FILE, OUTPUT
from thermojax.cli.outputs import make_csv_writer, say, say_notes, write_outputs

_MANY_STEPS = 10_000


@click.command()
@click.argument("case", type=FILE)
@click.argument("log", type=LOG, required=False)
@options.output_option
@options.mesh_option
@columns_option
@click.option("--solver", type=click.Choice(["auto", "full"]), default="auto", show_default=True)
@options.steady_option
@click.option(
    "--sensors-only",
    is_flag=True,
    help="Solve for the sensors alone, with no field or heat paths. Far faster on a long log.",
)
@click.option(
    "--fields", type=OUTPUT, help="For ParaView: .vtu for the last field, .pvd for a series."
)
@click.option(
    "--frames",
    type=click.IntRange(2, 100_000),
    default=50,
    show_default=True,
    help="In a .pvd series, and at most one a row.",
)
@outputs.plot_option
@outputs.report_option
@options.holes_option
@options.tolerance_option
@options.device_option
def simulate(
    log: LogFiles | None,
    output: Path,
    solver: Any,
    steady: bool,
    sensors_only: bool,
    fields: Path | None,
    frames: int,
    plot: Path | None,
    report: Path | None,
    tolerance: float,
    **model_options: Any,
) -> None:
    """Write the sensors' temperatures over LOG, or over the case's own duty."""
    from thermojax.fem.export import check_field_path

    if sensors_only and (steady or fields or plot or report or solver == "full"):
        raise click.UsageError("--sensors-only gives a history at the sensors, and nothing else.")
    if fields:
        check_field_path(fields)
    model = load_model(**model_options)
    if sensors_only:
        (table,) = model.simulate_many([log], tolerance=tolerance)
        write_outputs({output: make_csv_writer(table)})
        error = table.attrs["error_K"]
        say(f"Simulated {len(table):,} rows. Estimated error at the sensors {error:.2g} K.")
        say_notes(table)
        return
    if steady:
        result = model.steady(log, solver=solver, tolerance=tolerance)
    else:
        series = frames if fields and fields.suffix == ".pvd" else ()
        result = model.simulate(log, solver=solver, tolerance=tolerance, field_times=series)
    write_outputs({output: result.to_csv, fields: result.write_fields}, [result], report, plot)
    say(result)
    if result.steps > _MANY_STEPS and result.vectors and not (fields or plot or report):
        say("If you need only the CSV, --sensors-only is often several times faster.")


@click.command()
@click.argument("case", type=FILE)
@click.argument("log", type=LOG, required=False)
@options.mesh_option
@columns_option
@options.steady_option
@options.device_option
def converge(log: LogFiles | None, steady: bool, **model_options: Any) -> None:
    """Estimate each sensor's mesh error, by solving again with every edge halved."""
    model = load_model(**model_options)
    from thermojax.studies.convergence import mesh_convergence

    say(mesh_convergence(model, log, steady=steady).to_string(float_format="{:.3f}".format))
