"""Every command checks its outputs before the work, spares its inputs, and keeps its results."""

import base64
import os
import re
import tempfile
from itertools import product
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

import thermojax as tj
from thermojax.cli import commands, loading
from thermojax.cli.log_options import LOG
from thermojax.cli.options import FILE, OUTPUT, OUTPUT_DIRECTORY, UPDATED_OUTPUT
from thermojax.runtime.files import atomic, together

CASE = """
initial_temperature_C = 20
mesh = { file = "bar.inp", unit = "m" }
materials.steel = { regions = "all", conductivity = 40, density = 8000, specific_heat = 500 }
heat.body = { region = "body", power = 1 }
fixed.end = { region = "end", temperature_C = 20 }
sensors.body_C = { mean = "body" }
"""
MESH = """*INCLUDE, INPUT=nodes.txt
*ELEMENT, TYPE=C3D4, ELSET=body
1, 1, 2, 3, 4
*SURFACE, NAME=end
body, S1
"""
NODES = "*NODE\n1, 0, 0, 0\n2, 0.1, 0, 0\n3, 0, 0.1, 0\n4, 0, 0, 0.1\n"


def walk_commands(command=commands.thermojax, names=()):
    if not isinstance(command, click.Group):
        return [pytest.param(names, command, id=" ".join(names))]
    children = command.commands.items()
    return [leaf for name, child in children for leaf in walk_commands(child, (*names, name))]


@pytest.fixture(autouse=True)
def project_directory(tmp_path, monkeypatch):
    (directory := tmp_path / "project").mkdir()
    monkeypatch.chdir(directory)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(loading, "set_up_jax", lambda device: None)  # not in this process
    for name, text in ("case.toml", CASE), ("bar.inp", MESH), ("nodes.txt", NODES):
        Path(name).write_text(text)


def run_command(arguments):
    return CliRunner().invoke(commands.thermojax, arguments, catch_exceptions=False)


def lock_file(monkeypatch, path):
    """Make replacing `path` fail, as on Windows while another program has it open."""
    original_replace, locked_path = os.replace, Path(path).resolve()

    def replace_unless_locked(source, target):
        if Path(target) == locked_path:
            raise PermissionError(13, "Access is denied")
        original_replace(source, target)

    monkeypatch.setattr(os, "replace", replace_unless_locked)


@pytest.mark.parametrize(("names", "command"), walk_commands())
def test_every_path_parameter_is_checked_before_the_command_runs(names, command, monkeypatch):
    def run_with(values):
        arguments = list(names)
        for parameter in command.params:
            if isinstance(parameter, click.Option):
                arguments += [parameter.opts[0], values[parameter]] if parameter in values else []
            elif parameter in values or parameter.required:
                arguments.append(values.get(parameter, "other.txt"))
        return run_command(arguments).output

    monkeypatch.setattr(command, "callback", lambda **_: pytest.fail("the command has started"))
    input_parameters = [p for p in command.params if p.type in (FILE, LOG)]
    output_types = OUTPUT, UPDATED_OUTPUT, OUTPUT_DIRECTORY
    output_parameters = [p for p in command.params if p.type in output_types]
    path_parameters = {p for p in command.params if isinstance(p.type, click.Path | click.File)}
    assert path_parameters <= {*input_parameters, *output_parameters}

    for output in output_parameters:
        assert "cannot be written" in run_with({output: "case.toml/result.html"})
    for source, output in product(input_parameters, output_parameters):
        if output.type is not OUTPUT_DIRECTORY:
            path = Path("data.png" if output.name == "plot" else "data.html")
            path.touch()
            message = run_with({source: str(path), output: str(path.resolve())})
            assert "is one of the inputs" in message


@pytest.mark.parametrize(
    "arguments",
    [
        "simulate case.toml --steady -o bar.inp",
        "simulate case.toml --steady -o nodes.txt",
        "simulate case.toml --steady -o link.csv",
        "simulate case.toml --steady --mesh other.inp -o bar.inp",
        "calibrate case.toml log.csv -o case.toml",
        "mesh bearing.toml -o housing.msh",
    ],
)
def test_indirect_inputs_are_not_overwritten(arguments):
    Path("other.inp").write_text(MESH)
    Path("link.csv").hardlink_to("nodes.txt")
    Path("housing.msh").write_text("the user's mesh")
    Path("bearing.toml").write_text('bearing.designation = "6206"\nmesh.file = "housing.msh"')
    expected_contents = {path: path.read_bytes() for path in Path().iterdir()}
    result = run_command(arguments)
    assert (result.exit_code, "is one of the inputs" in result.output) == (2, True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == expected_contents


@pytest.mark.parametrize("locked_name", ["first.csv", "new.csv", "last.csv"])
def test_failed_rename_restores_all_outputs(locked_name, tmp_path, monkeypatch):
    (directory := tmp_path / "outputs").mkdir()
    for name in "first.csv", "last.csv":
        (directory / name).write_text("old")
    lock_file(monkeypatch, directory / locked_name)
    with pytest.raises(tj.InputError, match=f"{locked_name}: cannot be written"), together():
        for name in "first.csv", "new.csv", "last.csv":
            with atomic(directory / name) as temporary_path:
                temporary_path.write_text("new")
    contents = {path.name: path.read_text() for path in directory.iterdir()}
    assert contents == {"first.csv": "old", "last.csv": "old"}


def test_plot_is_rendered_once_for_its_file_and_the_report():
    assert (
        run_command("simulate case.toml --steady -o T.csv --plot T.png --report T.html").exit_code
        == 0
    )
    page = Path("T.html").read_text(encoding="utf-8")
    assert page.count(base64.b64encode(Path("T.png").read_bytes()).decode()) == 1
    assert all(name in page for name in ("case.toml", "bar.inp", "nodes.txt"))


def test_results_are_recovered_if_an_output_fails_at_the_end(monkeypatch):
    arguments = "simulate case.toml --steady -o T.csv --fields T.vtu"
    assert run_command(arguments).exit_code == 0
    expected_contents = {name: Path(name).read_bytes() for name in ("T.csv", "T.vtu")}
    Path("T.csv").write_text("old")
    lock_file(monkeypatch, "T.vtu")
    result = run_command(arguments)
    assert (result.exit_code, Path("T.csv").read_text()) == (2, "old")
    directory = Path(re.search(r"T.vtu: cannot be written.* saved in (.+)", result.output)[1])
    assert {path.name: path.read_bytes() for path in directory.iterdir()} == expected_contents
