"""`papers`."""

from pathlib import Path

import click

from thermojax.cli.outputs import report_option, say, write_outputs
from thermojax.cli.startup import set_up_jax


@click.command()
@click.argument("which", type=click.Choice(["e-drive", "engine"]), required=False)
@click.option("--quick", is_flag=True, help="Train briefly, to see the steps.")
@report_option
def papers(which: str | None, quick: bool, report: Path | None) -> None:
    """Run both papers' pipelines on simulated data, and print our tables beside theirs."""
    set_up_jax("cpu")
    from thermojax.papers import edrive_paper, engine_paper

    done = []
    for name, run in ("e-drive", edrive_paper), ("engine", engine_paper):
        if which in (None, name):
            done.append(run(quick))
            say(f"{done[-1]}\n")
    write_outputs({}, done, report, title="The papers' pipelines, on simulated data")
