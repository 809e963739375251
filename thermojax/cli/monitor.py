"""`monitor` and its subcommands."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from thermojax.cli.loading import load_model
from thermojax.cli.log_options import LOG, LogFiles, columns_option, interval_option, log_table
from thermojax.cli.monitor_study import campaign, inputs_option, points, study
from thermojax.cli.options import FILE, OUTPUT, UPDATED_OUTPUT, output_option
from thermojax.cli.outputs import make_csv_writer, plot_option, report_option, say, write_outputs
from thermojax.cli.startup import set_up_jax
from thermojax.runtime.errors import InputError

if TYPE_CHECKING:
    from thermojax.monitor.check import Check

ALARM, BLIND = 3, 4  # exit statuses; 2 is an error's, and 1 a crash's


@click.group(commands=[campaign, points, study])
def monitor() -> None:
    """Learn a bearing's normal temperature, and check logs against it."""


@monitor.command()
@click.argument("logs", metavar="LOG...", type=LOG, nargs=-1, required=True)
@click.option("--target", required=True, metavar="COLUMN", help="The monitored temperature.")
@inputs_option(required=False)
@output_option
@click.option("--steady", is_flag=True, help="Expect by an SVR of the logs' steady points.")
@click.option("--case", type=FILE, help="Expect by simulating this calibrated case.")
@click.option(
    "--false-alarm-rate",
    type=float,
    metavar="SHARE",
    help="Of healthy rows, above the band.  [default: 0.005]",
)
@click.option(
    "--margin", "margin_K", type=float, help="The band's least half-width.  [default: 2 K]"
)
@click.option(
    "--persistence",
    "persistence_s",
    type=float,
    metavar="SECONDS",
    help="How long overheating must last.  [default: six rows, from 60 s to 1 h]",
)
@report_option
@columns_option
@interval_option
def fit(
    logs: tuple[LogFiles, ...],
    target: str,
    inputs: str | None,
    output: Path,
    steady: bool,
    case: Path | None,
    report: Path | None,
    columns: Path | None,
    interval: float | None,
    **settings: Any,
) -> None:
    """Fit a monitor to logs of the healthy machine."""
    from thermojax.monitor.monitor import Monitor

    if case and steady:
        raise InputError("--case and --steady are two references. Choose one.")
    settings = {name: value for name, value in settings.items() if value is not None}
    if case:
        settings["reference"] = load_model(case, None, None, "cpu", columns)
    elif steady:
        settings["reference"] = "steady"
    if columns or interval:
        settings["read"] = log_table(columns, interval).model_dump(
            exclude={"holes"}, exclude_defaults=True
        )
    fitted = Monitor.fit(list(logs), target, inputs or (), **settings)
    write_outputs({output: fitted.save}, [fitted], report)
    say(fitted)


@monitor.command()
@click.argument("model", type=FILE)
@click.argument("log", type=LOG)
@output_option
@click.option("--events", type=OUTPUT, help="Also write the events, as CSV.")
@plot_option
@report_option
@click.option(
    "--state", type=UPDATED_OUTPUT, help="Go on from this file if it exists, and then update it."
)
@click.option("--strict", is_flag=True, help=f"Exit with {BLIND} if the last row cannot be judged.")
@columns_option
@interval_option
def check(
    model: Path,
    log: LogFiles,
    output: Path,
    events: Path | None,
    plot: Path | None,
    report: Path | None,
    state: Path | None,
    strict: bool,
    columns: Path | None,
    interval: float | None,
) -> None:
    """Write each row's expected temperature, band and state.

    Exits with 0 if no row is in alarm, with 3 if one is, and with 2 on an error.
    """
    from thermojax.monitor.monitor import Monitor
    from thermojax.monitor.simulated import SimulatedReference

    loaded = Monitor.load(model)
    if isinstance(loaded.reference, SimulatedReference):
        set_up_jax("cpu")
    stream = loaded.stream(state if state and state.exists() else None)
    table = log_table(columns, interval) if columns or interval else None
    # The stream masks the usual dropout codes itself, wherever a chunk ends.
    table = table and table.model_copy(update={"missing": table.missing or []})
    result = stream.check(table.read(log) if table else log)
    writers = {output: result.to_csv, events: make_csv_writer(result.events, 3)}
    write_outputs(writers, [result, loaded], report, plot if len(result.rows) else None)
    say(result)
    if state:  # last, so that no failure can leave rows checked but not reported
        stream.save(state)
    if status := _status(result, stream.in_alarm, strict):
        raise SystemExit(status)


def _status(result: "Check", in_alarm: bool, strict: bool) -> int:
    if in_alarm or len(result.alarms):
        return ALARM
    return BLIND if strict and result["state"].iloc[-1:].tolist() != ["normal"] else 0
