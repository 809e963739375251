import os
from pathlib import Path

import jax
import pandas as pd
import pytest
from hypothesis import settings

import thermojax as tj
from thermojax.cli.startup import enable_compilation_cache

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "benchmarks" / "reference"
DATA_DIRECTORY = Path(os.environ.get("THERMOJAX_DATA", ROOT.parent / "shared" / "data"))

# Most tests compile for longer than they run. JAX reads this flag at its first computation.
os.environ.setdefault("XLA_FLAGS", "--xla_cpu_opt_preset=FAST_COMPILE")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # for the workers, which have a core each

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Start with the longest tests, so that no worker is idle at the end."""
    items.sort(key=lambda item: item.path.name != "test_papers.py")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory, worker_id):
    """Share meshes and compiled code between all workers and subprocesses of this run."""
    run_directory = tmp_path_factory.getbasetemp()
    directory = (run_directory if worker_id == "master" else run_directory.parent) / "cache"
    os.environ["THERMOJAX_CACHE"] = str(directory)
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(directory / "compiled"))
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    enable_compilation_cache()


@pytest.fixture
def float64():
    with jax.enable_x64(True):
        yield


def require_directory(directory):
    """Return `directory`. If it is absent, skip the test, or fail it in CI."""
    if not directory.is_dir():
        stop_test = pytest.fail if os.environ.get("CI") else pytest.skip
        stop_test(f"{directory} is absent. Set THERMOJAX_DATA to the third-party data directory.")
    return directory


@pytest.fixture(scope="session")
def shared():
    return require_directory(DATA_DIRECTORY)


@pytest.fixture(scope="session")
def released():
    return require_directory(DATA_DIRECTORY.parent / "released")


@pytest.fixture(scope="session")
def gmsh():
    try:
        import gmsh
    except OSError as error:
        pytest.skip(f"gmsh lacks a system library: {error}")
    return gmsh


@pytest.fixture(scope="session")
def reference():
    return tj.Model(REFERENCE / "case.toml")


@pytest.fixture(scope="session")
def duty():
    return pd.read_csv(REFERENCE / "duty.csv")


@pytest.fixture(scope="session")
def bearing():
    return tj.Model(tj.Bearing("6206"))


@pytest.fixture(scope="session")
def axisymmetric():
    return tj.Model(tj.Bearing("6206"), mesh={"geometry": "axisymmetric"})
