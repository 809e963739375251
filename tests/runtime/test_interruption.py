"""A process that dies at any moment leaves what was there before, or all that is new."""

import os
import signal
import subprocess
import sys
from xml.etree import ElementTree

import meshio
import pytest
from conftest import ROOT

import thermojax as tj
from thermojax.runtime.files import atomic, together

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")

# A child a moment: each starts from the same old series, and dies at its nth file operation.
DYING_SERIES = """
import itertools, os, signal, sys
from boxes import box
from thermojax.fem.export import write_fields
mesh = box("tetra", [[0, 1]] * 3)
def write(folder, value, frames):
    write_fields(f"{folder}/run.pvd", mesh, {t: value + 0 * mesh.axes[0] for t in range(frames)})
for moment in itertools.count():
    write(moment, 1.0, 3)
    if not os.fork():
        seen = itertools.count()
        def die(event, _):
            if event in ("open", "os.rename", "os.remove") and next(seen) == moment:
                os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(die)
        write(moment, 2.0, 2)
        os._exit(0)
    if not os.wait()[1]:
        break
"""

COMPILING = """
import resource, shutil, signal, sys, jax
from thermojax.cli.startup import set_up_jax
set_up_jax("cpu")
hits = []
jax.monitoring.register_event_listener(lambda event, **_: hits.append(event.endswith("cache_hits")))
if "die" in sys.argv:  # a hundred bytes into the first file that it writes
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
if "delete" in sys.argv:  # after JAX has opened the cache
    jax.jit(lambda x: x + 2)(3)
    shutil.rmtree(jax.config.jax_compilation_cache_dir)
print(jax.jit(lambda x: 2 * x + 1)(3), sum(hits))
"""


@posix
def test_a_series_of_fields_is_all_old_or_all_new(tmp_path):
    path = os.pathsep.join([str(ROOT), str(ROOT / "benchmarks")])
    command = [sys.executable, "-c", DYING_SERIES]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": path}, check=True)
    folders, seen = sorted(tmp_path.iterdir(), key=lambda folder: int(folder.name)), []
    for folder in folders:
        frames = ElementTree.parse(folder / "run.pvd").iter("DataSet")
        fields = [meshio.vtu.read(folder / frame.get("file")).point_data for frame in frames]
        seen.append(tuple(field["temperature_C"].mean() for field in fields))
    assert len(seen) > 8
    assert set(seen) == {(1, 1, 1), (2, 2)}
    assert len(list((folders[-1] / "run_frames").iterdir())) == 2


@posix
@pytest.mark.slow
def test_compilation_cache_survives_kill_truncation_deletion_and_concurrency(tmp_path, monkeypatch):
    monkeypatch.setenv("THERMOJAX_CACHE", str(tmp_path))
    monkeypatch.delenv("JAX_COMPILATION_CACHE_DIR", raising=False)

    def start(*arguments):
        command = [sys.executable, "-B", "-c", COMPILING, *arguments]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    dying = start("die")
    dying.communicate()
    assert dying.returncode == -signal.SIGXFSZ
    (entry,) = tmp_path.glob("compiled/*-cache")
    assert entry.stat().st_size == 100

    for process in [start(), start()]:
        output, errors = process.communicate()
        assert (output[0], errors) == ("7", "")
    assert start().communicate() == ("7 1\n", "")
    for size in (100, 0):
        entry.write_bytes(entry.read_bytes()[:size])
        assert start().communicate() == ("7 0\n", "")
    assert start().communicate() == ("7 1\n", "")
    assert start("delete").communicate() == ("7 0\n", "")


def test_files_that_belong_together_all_stay_if_one_cannot_be_written(tmp_path):
    (table := tmp_path / "T.csv").write_text("old")

    def write(*paths):
        with together():
            for path in paths:
                with atomic(path) as scratch:
                    scratch.write_text("new")

    with pytest.raises(tj.InputError, match=r"field\.vtu: cannot be written"):
        write(table, table / "field.vtu")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
    write(table, tmp_path / "field.vtu")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["new", "new"]
