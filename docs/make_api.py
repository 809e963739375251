"""Write api.md from the docstrings. A test holds that it is up to date."""

import inspect
import re
from functools import cached_property
from pathlib import Path

import thermojax as tj
from thermojax import papers
from thermojax.forecast.forecaster import evaluate
from thermojax.forecast.update import Update
from thermojax.monitor import study
from thermojax.monitor.check import Check
from thermojax.monitor.stream import Stream

PAGE = Path(__file__).with_name("api.md")
INTRODUCTION = """# API reference

`python docs/make_api.py` writes this page from the docstrings. [python.md](python.md) is the tour.
"""
GROUPS = {
    "Simulating": [tj.Model, tj.Bearing, tj.Result, tj.Response, tj.mesh_convergence],
    "Reading": [
        tj.read_log,
        tj.duty_cycle,
        tj.read_mesh,
        tj.inspect,
        tj.Inspection,
        tj.bearing_case,
    ],
    "Calibrating": [tj.calibrate, tj.Fit],
    "Studies": [tj.sweep, tj.permissible_speed, tj.operating_clearance, tj.Clearance],
    "Forecasting": [tj.Forecaster, tj.Dataset, evaluate, Update],
    "Monitoring": [tj.Monitor, Check, Stream, study.steady_points, study.compare, study.Study],
    "Showing": [tj.plot, tj.write_report, papers.edrive_paper, papers.engine_paper],
    "Errors": [tj.ThermojaxError, tj.InputError, tj.SolveError],
}
INTERNAL = {"batch", "with_case", "rebuild_from_case", "forecast"}


def call(function):
    """Its arguments with their defaults, but not their types."""
    signature = inspect.signature(function)
    shown = [
        parameter.replace(annotation=parameter.empty)
        for name, parameter in signature.parameters.items()
        if name not in ("self", "cls")
    ]
    return str(inspect.Signature(shown))


def prose(thing):
    text = inspect.cleandoc(thing.__doc__).split("\n\n>>>")[0]
    text = re.sub(r"^(Parameters|Attributes|Returns)\n-+\n", "", text, flags=re.M)
    return re.sub(r"^([\w*, ]+) : ", r"- `\1`: ", text, flags=re.M).replace("\n    ", "\n  ")


def members(kind):
    """Those without a docstring are the package's own."""
    for name, member in vars(kind).items():
        plain = isinstance(member, property | cached_property)
        member = member if plain else getattr(kind, name)
        if (
            (plain or inspect.isroutine(member))
            and name[0] != "_"
            and member.__doc__
            and name not in INTERNAL
        ):
            yield f"**`{kind.__name__}.{name}{'' if plain else call(member)}`**\n\n{prose(member)}"


def entries(thing):
    name = thing.__name__
    home = "tj" if name in tj.__all__ else thing.__module__
    made_by_hand = not inspect.isclass(thing) or thing is tj.Model
    yield f"### `{home}.{name}{call(thing) if made_by_hand else ''}`\n\n{prose(thing)}"
    if inspect.isclass(thing):
        yield from members(thing)


def text():
    parts = [INTRODUCTION.strip()]
    for title, things in GROUPS.items():
        parts += [f"## {title}", *(entry for thing in things for entry in entries(thing))]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(text(), encoding="utf-8")
