"""`calibrate`."""

import math
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from thermojax.cli.loading import load_model
from thermojax.cli.log_options import LOG, LogFiles, columns_option
from thermojax.cli.options import (
    FILE,
    OUTPUT_DIRECTORY,
    device_option,
    holes_option,
    mesh_option,
    output_option,
    tolerance_option,
)
from thermojax.cli.outputs import make_csv_writer, plot_option, report_option, say, write_outputs
from thermojax.runtime.errors import InputError, SolveError
from thermojax.runtime.files import declare_output

if TYPE_CHECKING:
    from thermojax.calibration.fit import Fit


@click.command()
@click.argument("case", type=FILE)
@click.argument("logs", metavar="LOG...", type=LOG, nargs=-1, required=True)
@output_option
@mesh_option
@columns_option
@click.option("--hold-out", type=LOG, multiple=True, help="A log to score, but not to fit to.")
@click.option(
    "--exclude",
    metavar="[LOG:]FROM:TO",
    multiple=True,
    help="Readings in this range of time_s do not count. LOG is a file's name without its ending.",
)
@click.option("--until", type=float, metavar="SECONDS", help="Fit only this much of each log.")
@click.option("--start", type=FILE, metavar="CASE", help="Start from an earlier fit's values.")
@click.option(
    "--runs",
    type=OUTPUT_DIRECTORY,
    metavar="DIR",
    help="Write each log's prediction bands and own case there.",
)
@click.option(
    "--method",
    type=click.Choice(["least_squares", "descent"]),
    default="least_squares",
    show_default=True,
    help="descent is the e-drive paper's gradient descent on the MAE.",
)
@click.option("--threshold", default=0.5, show_default=True, help="The MAE [K] that ends descent.")
@plot_option
@report_option
@holes_option
@tolerance_option
@device_option
def calibrate(
    case: Path,
    logs: tuple[LogFiles, ...],
    output: Path,
    mesh: Path | None,
    columns: Path | None,
    hold_out: tuple[LogFiles, ...],
    exclude: tuple[str, ...],
    until: float | None,
    start: Path | None,
    runs: Path | None,
    method: Any,
    threshold: float,
    plot: Path | None,
    report: Path | None,
    holes: str | None,
    tolerance: float,
    device: str,
) -> None:
    """Fit the case's [calibration] to the logs, and write the case with the fitted values.

    With per_run values, the output holds their mean, and each log's own case is written beside it:
    fitted.LOG.toml for fitted.toml.
    """
    model = load_model(case, mesh, holes, device, columns)
    from thermojax.calibration.calibrate import calibrate
    from thermojax.calibration.records import log_names
    from thermojax.case.case import Case

    frames = [model.case.read_log(log) for log in (*logs, *hold_out)]
    names = log_names([None] * len(frames), frames)
    band_paths = {name: runs / f"{name}.csv" for name in names} if runs else {}
    has_run_values = any(entry.per_run for entry in model.case.tables.calibration.values())
    own_case_paths = {
        name: runs / f"{name}.toml" if runs else output.with_stem(f"{output.stem}.{name}")
        for name in names[: len(logs)]
        if has_run_values and (runs or len(logs) > 1)
    }
    for path in (*band_paths.values(), *own_case_paths.values()):
        declare_output(path)
    earlier = Case.load(start).numbers if start else {}
    fit = calibrate(
        model,
        frames[: len(logs)],
        held_out=frames[len(logs) :],
        exclude=_ranges(exclude, names),
        until_s=until,
        start={key: value for key, value in earlier.items() if key in model.parameters},
        method=method,
        threshold_K=threshold,
        tolerance=tolerance,
    )
    if fit.failure:
        write_outputs({}, [fit], report, plot)  # to find the cause by
        say(fit)
        raise SolveError(f"the fit has failed, so {output} is not written: {fit.failure}")
    writers: dict[Path, Any] = {output: fit.save} | {
        path: fit.models[name].save for name, path in own_case_paths.items()
    }
    for (name, path), frame in zip(band_paths.items(), frames, strict=False):
        writers[path] = make_csv_writer(
            fit.predict(frame, run=name if name in fit.models else None)
        )
    write_outputs(writers, [fit], report, plot)
    say(fit)
    say(_format_case_scores(fit, output, own_case_paths))
    if fit.confounded:
        say(_advice(fit))


def _ranges(typed: tuple[str, ...], names: list[str]) -> dict[str, list[tuple[float, float]]]:
    ranges: dict[str, list[tuple[float, float]]] = {}
    for text in typed:
        number = r"(-?\d+\.?\d*(?:e\d+)?)?"
        if not (match := re.fullmatch(rf"(?:(.+):)?{number}:{number}", text)):
            raise InputError(f"--exclude {text}: give seconds as FROM:TO, such as 1200:1500.")
        for name in [match[1]] if match[1] else names:
            ranges.setdefault(name, []).append(
                (float(match[2] or "-inf"), float(match[3] or "inf"))
            )
    return ranges


def _advice(fit: "Fit") -> str:
    from thermojax.calibration.identifiability import listed

    helpful = fit.next_tests[fit.next_tests.narrows_by >= 1.2][:4]
    if not len(helpful):
        return "\nNone of the usual further tests would separate them. Fix one, or give it a prior."
    lines = [
        f"  {test}: narrows them {gain:.2g}×" + (f", and determines {listed(keys)}" if keys else "")
        for test, gain, keys in helpful.itertuples(index=False)
    ]
    return "\n".join(["\nWhat would help most, by simulating each on the fitted model:", *lines])


def _format_case_scores(fit: "Fit", output: Path, own_case_paths: dict[str, Path]) -> str:
    scores = fit.case_scores
    own_maes = scores.get("own_mae_K", scores.mae_K)
    rows = [(output, name, mae) for name, mae in scores.mae_K.items()]
    rows += [(path, name, own_maes[name]) for name, path in own_case_paths.items()]
    lines = [
        f"  {path} on {name}: " + ("no MAE" if math.isnan(mae) else f"MAE {mae:.3f} K")
        for path, name, mae in rows
    ]
    heading = "`thermojax simulate` with each written case, over the readings that count:"
    return "\n".join(["", heading, *lines])
