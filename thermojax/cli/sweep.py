"""`sweep`."""

from pathlib import Path
from typing import Any

import click

from thermojax.cli import options, outputs
from thermojax.cli.loading import load_model
from thermojax.cli.log_options import LOG, LogFiles, columns_option
from thermojax.cli.options import FILE
from thermojax.cli.outputs import checkpoint_of, make_csv_writer, say, say_notes, write_outputs
from thermojax.cli.values import VALUES
from thermojax.runtime.files import together
from thermojax.runtime.parallel import connect


@click.command()
@click.argument("case", type=FILE)
@click.argument("log", type=LOG, required=False)
@options.output_option
@click.option(
    "--set",
    "settings",
    type=(str, VALUES),
    multiple=True,
    metavar="NAME VALUES",
    help="An input or a dotted key, with A,B,... or FROM:TO:COUNT. All combinations are solved.",
)
@click.option("--points", type=FILE, help="A table of conditions, in place of --set.")
@click.option("--duty", is_flag=True, help="Run the case's [duty] for each condition.")
@options.scheduler_option
@outputs.plot_option
@outputs.report_option
@options.mesh_option
@columns_option
@options.tolerance_option
@options.device_option
def sweep(
    log: LogFiles | None,
    output: Path,
    settings: tuple[tuple[str, list[Any]], ...],
    points: Path | None,
    duty: bool,
    scheduler: str | None,
    plot: Path | None,
    report: Path | None,
    tolerance: float,
    **model_options: Any,
) -> None:
    """Solve many conditions: steady, or each over LOG. If interrupted, the same command goes on."""
    if bool(settings) == bool(points) or len(dict(settings)) < len(settings):
        raise click.UsageError("Give --points, or else --set once for each name.")
    if log and duty:
        raise click.UsageError("Give a LOG or --duty, not both.")
    model = load_model(**model_options)
    from thermojax.studies.sweep import sweep

    unmasked = model.case.log_table.model_copy(update={"missing": []})
    conditions = unmasked.read_table(points) if points else dict(settings)
    # The checkpoint goes only once the outputs are in place.
    with connect(scheduler) as client, together():
        table = sweep(
            model,
            conditions,
            True if duty else log,
            tolerance=tolerance,
            checkpoint=checkpoint_of(output),
            client=client,
        )
        write_outputs({output: make_csv_writer(table)}, [table], report, plot)
    ranges = table.drop(columns=table.attrs["conditions"]).agg(["min", "max"]).T
    say(ranges.to_string(float_format="{:.2f}".format))
    say(f"\nSimulated {len(table):,} {'steady states' if table.attrs['steady'] else 'runs'}.")
    say_notes(table)
