"""`monitor points`, `monitor campaign` and `monitor study`: the engine paper's steady study."""

from pathlib import Path
from typing import Any

import click

from thermojax.cli.log_options import LOG, LogFiles, columns_option, interval_option, log_table
from thermojax.cli.options import FILE, OUTPUT_DIRECTORY, output_option, scheduler_option
from thermojax.cli.outputs import make_csv_writer, report_option, say, write_outputs
from thermojax.cli.startup import set_up_jax
from thermojax.runtime.files import declare_output
from thermojax.runtime.parallel import connect

_FIGURE_FILES = "errors.png", "inputs.png"

targets_option = click.option(
    "--targets", required=True, metavar="A,B,...", help="A temperature for each bearing position."
)
seed_option = click.option("--seed", type=click.IntRange(0, 2**31), default=0, show_default=True)


def inputs_option(required: bool = True) -> Any:
    return click.option(
        "--inputs", required=required, metavar="A,B,...", help="The columns that drive it."
    )


@click.command()
@click.argument("log", type=LOG)
@targets_option
@inputs_option()
@output_option
@click.option("--settle", default=900.0, show_default=True, help="Seconds of steady inputs first.")
@click.option("--window", default=30.0, show_default=True, help="Seconds in a recording.")
@columns_option
@interval_option
def points(
    log: LogFiles,
    targets: str,
    inputs: str,
    output: Path,
    settle: float,
    window: float,
    columns: Path | None,
    interval: float | None,
) -> None:
    """Pick the steady operating points out of a log, and average them."""
    from thermojax.monitor.points import steady_points

    read = log_table(columns, interval).read(log)
    table = steady_points(read, targets, inputs, settle_s=settle, window_s=window)
    write_outputs({output: make_csv_writer(table)})
    say(f"{len(table):,} recordings at {table['point'].nunique():,} operating points.")


@click.command()
@output_option
@click.option(
    "--noise", type=click.FloatRange(0, 100), default=0.2, show_default=True, help="In kelvin."
)
@seed_option
def campaign(output: Path, noise: float, seed: int) -> None:
    """Simulate steady tests of an engine's six main bearings, for `study`."""
    set_up_jax("cpu")
    from thermojax.monitor.study.campaign import BEARINGS, INPUTS, simulated_campaign

    table = simulated_campaign(noise, seed)
    write_outputs({output: make_csv_writer(table)})
    say(f"Simulated {len(table)} recordings. Study them with:")
    say(f"  --targets {','.join(BEARINGS)} --inputs {','.join(INPUTS)} --penalty power_kW 2")


@click.command()
@click.argument("table", type=FILE)
@targets_option
@inputs_option()
@click.option("-o", "--output", type=OUTPUT_DIRECTORY, help="For the tables and figures.")
@click.option(
    "--penalty",
    type=(str, click.FloatRange(0)),
    multiple=True,
    metavar="INPUT FACTOR",
    help="The lasso's factor for one input, in place of 1.",
)
@click.option("--full", is_flag=True, help="The paper's search sizes and repeats. Takes days.")
@click.option("--repeats", type=int, help="Of the nested cross-validation.  [default: 2, or 25]")
@click.option("--jobs", type=click.IntRange(1), help="Processes.  [default: one a core]")
@scheduler_option
@report_option
@seed_option
@columns_option
def study(
    table: Path,
    targets: str,
    inputs: str,
    output: Path | None,
    penalty: tuple[tuple[str, float], ...],
    jobs: int | None,
    scheduler: str | None,
    report: Path | None,
    columns: Path | None,
    **options: Any,
) -> None:
    """Compare the engine paper's five regressions on a TABLE of steady recordings."""
    from thermojax.monitor.study import compare
    from thermojax.monitor.study.findings import TABLES

    if output:
        for name in (*(f"{name}.csv" for name in TABLES), "equation.txt", *_FIGURE_FILES):
            declare_output(output / name)
    read = log_table(columns).read_table(table)
    with connect(scheduler) as client:
        options |= {"penalties": dict(penalty), "jobs": jobs or -1, "client": client}
        found = compare(read, targets, inputs, **options)
    say(found)

    def write_study(directory: Path) -> None:
        found.save(directory)
        for name in _FIGURE_FILES:
            found.plot(Path(name).stem, directory / name)

    write_outputs({output: write_study}, [found], report)
