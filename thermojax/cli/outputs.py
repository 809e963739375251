"""What commands print and write."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import click

from thermojax.cli.options import OUTPUT
from thermojax.runtime.errors import InputError, ThermojaxError
from thermojax.runtime.files import at_once, together, write_bytes
from thermojax.runtime.path_registry import get_input_paths
from thermojax.runtime.progress import out_of_the_way

Writer = Callable[[Path], object]


def _ending_in(*suffixes: str) -> Any:
    def check(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
        if path and path.suffix.lower() not in suffixes:
            raise click.BadParameter(f"{path} must end in {' or '.join(suffixes)}.")
        return path

    return check


report_option = click.option(
    "--report",
    type=OUTPUT,
    metavar="FILE.html",
    callback=_ending_in(".html", ".htm"),
    help="Also write one page with the inputs, plots, errors and caveats.",
)
plot_option = click.option(
    "--plot",
    type=OUTPUT,
    callback=_ending_in(".png", ".svg", ".pdf"),
    help="Also draw the result, as .png, .svg or .pdf.",
)


def say(text: object) -> None:
    with out_of_the_way():
        click.echo(text)


def say_notes(table: Any) -> None:
    for note in table.attrs["notes"]:
        say(f"Note: {note}")


def write_outputs(
    writers: Mapping[Any, Writer],
    results: Sequence[Any] = (),
    report: Path | None = None,
    plot: Path | None = None,
    title: str | None = None,
) -> None:
    """Write all the outputs of a command, or else none, and save them in a recovery directory.

    Parameters
    ----------
    writers : For each path, the function that writes it. A path of None is skipped.
    report, plot : Paths for a page of `results` under `title`, and for the first one's figure.
    """
    if report or plot:
        writers = {**writers, **_make_figure_writers(results, report, plot, title)}
    writers = {path: write for path, write in writers.items() if path}
    try:
        with at_once(), together():
            for path, write in writers.items():
                write(path)
    except Exception as error:
        if directory := _write_to_recovery_directory(writers):
            message = f"No output was changed. The results are saved in {directory}"
            if isinstance(error, ThermojaxError):
                raise InputError(f"{error} {message}") from None
            error.add_note(message)
        raise


def _make_figure_writers(
    results: Sequence[Any], report: Path | None, plot: Path | None, title: str | None
) -> dict[Path | None, Writer]:
    """A PNG plot is rendered once, for its own file and for the page."""
    from thermojax.report import drawing, show

    @cache
    def render_png() -> bytes:
        is_png = plot and plot.suffix.lower() == ".png"
        return show.plot(results[0]).render_png(drawing.FILE_DPI) if is_png else b""

    def write_plot(path: Path) -> None:
        if png := render_png():
            write_bytes(path, png)
        else:
            show.plot(results[0], path=path)

    files = get_input_paths()
    return {
        report: lambda path: show.write_page(results, path, title, files, render_png()),
        plot: write_plot,
    }


def _write_to_recovery_directory(writers: Mapping[Path, Writer]) -> Path | None:
    """Return a new temporary directory with every output that can be written, if any can."""
    with suppress(OSError), at_once():
        directory = Path(tempfile.mkdtemp(prefix="thermojax-results-"))
        for index, (path, write) in enumerate(writers.items()):
            name = path.resolve().name
            with suppress(Exception):  # the caller reports the first error
                write(directory / (f"{index}-{name}" if (directory / name).exists() else name))
        if any(directory.iterdir()):
            return directory
        directory.rmdir()
    return None


def make_csv_writer(table: Any, decimals: int | None = 6) -> Writer:
    from thermojax.runtime.csv_files import write_csv

    return lambda path: write_csv(table, path, decimals)


def checkpoint_of(output: Path) -> Path:
    return output.with_name(f"{output.name}.checkpoint")
