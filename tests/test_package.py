"""Promises about the package as a whole."""

import subprocess
import sys

from conftest import ROOT


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)


def test_importing_is_silent_light_and_changes_no_setting():
    done = python(
        "import sys, thermojax.cli.commands; assert not {'jax', 'numpy'} & set(sys.modules);"
        "import jax; before = dict(jax.config.values); import thermojax as tj;"
        "[getattr(tj, name) for name in tj.__all__];"
        "assert before.items() <= jax.config.values.items();"
        "assert not {'gmsh', 'matplotlib', 'meshio', 'optax'} & set(sys.modules)"
    )
    assert done.stdout == done.stderr == ""


def test_the_installed_command_keeps_its_compiled_code(tmp_path, monkeypatch):
    monkeypatch.setenv("THERMOJAX_CACHE", str(tmp_path))
    monkeypatch.delenv("JAX_COMPILATION_CACHE_DIR")
    case, log = (ROOT / "benchmarks/reference" / name for name in ("case.toml", "duty.csv"))
    command = [sys.executable, "-m", "thermojax", "simulate", case, log, "-o", tmp_path / "T.csv"]
    assert "housing_C" in subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert list((tmp_path / "compiled").iterdir())
