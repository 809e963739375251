"""The list of commands. Each imports what it needs when it runs, so --help answers at once."""

from pathlib import Path
from typing import Any

import click

from thermojax.cli.calibrate import calibrate
from thermojax.cli.design import design
from thermojax.cli.forecast import forecast
from thermojax.cli.init import init
from thermojax.cli.inspect import inspect
from thermojax.cli.mesh import mesh
from thermojax.cli.monitor import monitor
from thermojax.cli.options import OUTPUT_DIRECTORY
from thermojax.cli.papers import papers
from thermojax.cli.simulate import converge, simulate
from thermojax.cli.startup import set_up_jax
from thermojax.cli.sweep import sweep
from thermojax.runtime.errors import ThermojaxError
from thermojax.runtime.path_registry import track_paths
from thermojax.runtime.progress import progress


class Failure(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            with progress("Working"), track_paths():
                return super().invoke(ctx)
        except ThermojaxError as error:
            raise Failure(str(error)) from None
        except MemoryError:
            raise Failure("out of memory. Use a coarser mesh, or a shorter log.") from None


@click.group(
    cls=Commands,
    commands=[
        calibrate,
        converge,
        design,
        forecast,
        init,
        inspect,
        mesh,
        monitor,
        papers,
        simulate,
        sweep,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="thermojax")
def thermojax() -> None:
    """How hot will the bearing run? Simulate it, and calibrate to a rig's log."""


@thermojax.command()
@click.argument("folder", metavar="[DIR]", type=OUTPUT_DIRECTORY, default="thermojax-demo")
def demo(folder: Path) -> None:
    """Calibrate a 6206 to a simulated log, predict a speed cycle, and plot both."""
    set_up_jax("cpu")
    from thermojax.cli.demo import run_demo

    run_demo(folder)
