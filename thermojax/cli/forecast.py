"""`forecast` and its subcommands."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from thermojax.cli.loading import load_model
from thermojax.cli.log_options import LOG, LogFiles, columns_option, interval_option, log_table
from thermojax.cli.options import FILE, OUTPUT, device_option, output_option
from thermojax.cli.outputs import (
    checkpoint_of,
    make_csv_writer,
    plot_option,
    report_option,
    say,
    say_notes,
    write_outputs,
)
from thermojax.cli.startup import set_up_jax

if TYPE_CHECKING:
    import pandas as pd

    from thermojax.core.model import Model
    from thermojax.forecast.dataset import Dataset

_MODELS = ["filter", "cnn_lstm", "lstm", "bp", "svr", "ridge", "persistence"]

_case_option = click.option(
    "--case", type=FILE, help="Calibrate this case to the logs, and add simulated runs from it."
)
_dataset_option = click.option(
    "--dataset", type=FILE, metavar="FILE.parquet", help="Runs that were saved earlier."
)
_save_dataset_option = click.option(
    "--save-dataset", type=OUTPUT, metavar="FILE.parquet", help="Also write all the runs."
)


@click.group()
def forecast() -> None:
    """Train a temperature forecaster on logs, and predict with it."""


@forecast.command()
@click.argument("logs", metavar="LOG...", type=LOG, nargs=-1)
@click.option("--target", metavar="COLUMN", help="The temperature to forecast.")
@output_option
@_case_option
@click.option(
    "--inputs",
    metavar="A,B,...",
    help="Columns that are known ahead.  [default: speed, loads and ambient, or the case's]",
)
@click.option("--model", type=click.Choice(_MODELS), default="filter", show_default=True)
@click.option("--step", "step_s", type=float, metavar="SECONDS", help="The model's time step.")
@click.option(
    "--simulated-weight",
    type=float,
    help="From 0, for measured runs only, to 1, for simulated runs only.  "
    "[default: 0.7, or 1 for one or two logs]",
)
@click.option("--simulated-runs", default=200, show_default=True)
@click.option("--epochs", type=int, help="Of 50 batches each.  [default: by model]")
@click.option("--seed", default=0, show_default=True)
@_dataset_option
@_save_dataset_option
@report_option
@columns_option
@interval_option
@device_option
def train(
    logs: tuple[LogFiles, ...],
    target: str | None,
    output: Path,
    case: Path | None,
    inputs: str | None,
    dataset: Path | None,
    save_dataset: Path | None,
    columns: Path | None,
    interval: float | None,
    device: str,
    report: Path | None,
    **settings: Any,
) -> None:
    """Learn from the logs, each a whole run. If interrupted, the same command goes on."""
    if not dataset and not (logs and target):
        raise click.UsageError("Give at least one LOG, and --target.")
    model, frames, saved = _read(logs, case, dataset, columns, interval, device)
    from thermojax.forecast.forecaster import Forecaster

    forecaster = Forecaster.train(
        saved.add(frames, seed=settings["seed"]) if saved else frames,
        target,
        inputs=None if inputs is None else [name for name in inputs.split(",") if name.strip()],
        case=model,
        checkpoint=checkpoint_of(output),
        **settings,
    )
    assert forecaster.dataset is not None
    write_outputs(
        {output: forecaster.save, save_dataset: forecaster.dataset.save}, [forecaster], report
    )
    say(forecaster)


@forecast.command()
@click.argument("model", type=FILE)
@click.argument("log", type=LOG)
@output_option
@plot_option
@report_option
@columns_option
@interval_option
def predict(
    model: Path,
    log: LogFiles,
    output: Path,
    plot: Path | None,
    report: Path | None,
    columns: Path | None,
    interval: float | None,
) -> None:
    """Fill in the target's trailing empty cells, from the inputs planned in those rows."""
    set_up_jax("cpu")
    from thermojax.forecast.forecaster import Forecaster
    from thermojax.forecast.signals import LOWER, UPPER

    forecaster = Forecaster.load(model)
    table = forecaster.predict(log_table(columns, interval).read(log))
    ours = [table.attrs["target"], LOWER, UPPER]
    table.loc[table[LOWER].notna(), ours] = table[ours].round(3)
    write_outputs({output: make_csv_writer(table, None)}, [table, forecaster], report, plot)
    say(table.attrs["account"])
    say_notes(table)


@forecast.command()
@click.argument("logs", metavar="LOG...", type=LOG, nargs=-1, required=True)
@click.option(
    "-m", "--model", "models", type=FILE, multiple=True, required=True, help="Once for each."
)
@click.option("-o", "--output", type=OUTPUT, help="Also write the table as CSV.")
@plot_option
@report_option
@columns_option
@interval_option
def evaluate(
    logs: tuple[LogFiles, ...],
    models: tuple[Path, ...],
    output: Path | None,
    plot: Path | None,
    report: Path | None,
    columns: Path | None,
    interval: float | None,
) -> None:
    """Score trained models on measured runs, by horizon and phase, beside the last reading."""
    _, frames, _ = _read(logs, None, None, columns, interval, "cpu")
    from thermojax.forecast.forecaster import Forecaster, evaluate

    table = evaluate({str(path): Forecaster.load(path) for path in models}, frames)
    write_outputs({output: make_csv_writer(table.round(4).reset_index())}, [table], report, plot)
    say(table.to_string(float_format="{:.2f}".format, na_rep=""))
    say_notes(table)


@forecast.command()
@click.argument("model", type=FILE)
@click.argument("logs", metavar="LOG...", type=LOG, nargs=-1, required=True)
@output_option
@_case_option
@click.option(
    "--threshold", default=1.0, show_default=True, help="For the MAE ten minutes ahead [K]."
)
@_dataset_option
@_save_dataset_option
@columns_option
@interval_option
@device_option
def update(
    model: Path,
    logs: tuple[LogFiles, ...],
    output: Path,
    case: Path | None,
    threshold: float,
    dataset: Path | None,
    save_dataset: Path | None,
    columns: Path | None,
    interval: float | None,
    device: str,
) -> None:
    """Score MODEL on new runs, retrain past the threshold, and write the better of the two.

    Give the runs that it was trained on too, as logs or by --dataset, and the newest last.
    """
    physics, frames, saved = _read(logs, case, dataset, columns, interval, device)
    from thermojax.forecast.forecaster import Forecaster

    done = Forecaster.load(model).update(
        frames, saved, case=physics, threshold_K=threshold, checkpoint=checkpoint_of(output)
    )
    write_outputs({output: done.forecaster.save, save_dataset: done.dataset.save})
    say(done)


def _read(
    logs: tuple[LogFiles, ...],
    case: Path | None,
    dataset: Path | None,
    columns: Path | None,
    interval: float | None,
    device: str,
) -> "tuple[Model | None, list[pd.DataFrame], Dataset | None]":
    set_up_jax(device)
    from thermojax.forecast.dataset import Dataset

    model = load_model(case, None, None, device) if case else None
    table = model.case.log_table if model and not columns else log_table(columns)
    table = table.model_copy(update={"interval_s": interval}) if interval else table
    return model, [table.read(log) for log in logs], Dataset.load(dataset) if dataset else None
