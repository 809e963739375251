"""Files of earlier releases open with the same results, whatever the classes are called now.

`format_1/` was written by 0.2.0 from simulated logs. Each CSV holds a log and 0.2.0's answers.
"""

import shutil
from dataclasses import fields, is_dataclass, make_dataclass, replace
from pathlib import Path
from types import UnionType
from typing import NamedTuple, Union, get_args, get_origin, get_type_hints

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import thermojax as tj
from thermojax.cli import commands, forecast, loading
from thermojax.forecast.file_format import FORECASTER_FORMAT
from thermojax.forecast.learner import MODELS
from thermojax.monitor import stream
from thermojax.monitor.file_formats import MONITOR_FORMAT, STATE_FORMAT
from thermojax.runtime.archive import FileFormat, compute_checksum
from thermojax.runtime.checkpoint import Checkpoint

FORMAT_1 = Path(__file__).with_name("format_1")
FORECASTERS = [name for name in MODELS if name != "persistence"]
# The command, whose files are those of the release; the expected output; the tolerance [K].
RELEASED_COMMANDS = {
    **{
        f"forecast predict {name}.forecaster today.csv": (f"{name}.expected.csv", 2e-3)
        for name in FORECASTERS
    },
    "monitor check turbine.monitor second.csv --state turbine.state": ("monitor.expected.csv", 0),
    "simulate fitted.toml rig.csv": ("fitted.expected.csv", 0.06),
}


def test_every_released_file_is_covered(released):
    words = {word for command in RELEASED_COMMANDS for word in command.split()}
    names = words | {name for name, _ in RELEASED_COMMANDS.values()} | {"runs.parquet"}
    covered = {released / "README.md", *(released / "0.2.0" / name for name in names)}
    assert {path for path in released.rglob("*") if path.is_file()} <= covered


@pytest.mark.parametrize("command", RELEASED_COMMANDS)
def test_released_file_gives_its_released_result(command, released, tmp_path, monkeypatch):
    for module in forecast, loading:
        monkeypatch.setattr(module, "set_up_jax", lambda device: None)  # not in this process
    monkeypatch.chdir(shutil.copytree(released / "0.2.0", tmp_path / "release"))
    Path().chmod(0o700)
    result = CliRunner().invoke(commands.thermojax, f"{command} -o actual.csv")
    assert result.exit_code == 0, result.output
    expected_name, tolerance = RELEASED_COMMANDS[command]
    pd.testing.assert_frame_equal(
        pd.read_csv("actual.csv"), pd.read_csv(expected_name), rtol=1e-12, atol=tolerance
    )


def test_released_dataset_keeps_its_rows_and_its_forecasters_runs(released):
    dataset = tj.Dataset.load(released / "0.2.0/runs.parquet")
    expected = pd.read_parquet(released / "0.2.0/runs.parquet")
    actual = pd.concat(dataset.logs(), ignore_index=True)
    pd.testing.assert_frame_equal(actual, expected[actual.columns])
    assert dataset.table().split.repeat(dataset.table().rows).tolist() == expected.split.tolist()
    forecaster = tj.Forecaster.load(released / "0.2.0/ridge.forecaster")
    assert len(forecaster.runs) == 3
    assert forecaster.runs == {run.fingerprint: run.name for run in dataset.runs}


def check_against_format_1(name, get_stream, tolerance):
    expected = pd.read_csv(FORMAT_1 / f"{name}.csv")
    columns = ["expected_C", "lower_C", "upper_C", "state"]
    actual = get_stream(tj.Monitor.load(FORMAT_1 / f"{name}.monitor")).check(
        expected.drop(columns=columns)
    )
    expected = expected.dropna(subset="state").set_index("time_s")[columns]
    actual = actual.rows.set_index("time_s").loc[expected.index, columns]
    pd.testing.assert_frame_equal(actual, expected, atol=tolerance, check_index_type=False)


def test_format_1_state_matches_its_monitor_after_the_monitor_is_saved_again(tmp_path):
    def get_stream(monitor):
        monitor.save(tmp_path / "monitor")
        return tj.Monitor.load(tmp_path / "monitor").stream(FORMAT_1 / "steady.state")

    check_against_format_1("steady", get_stream, 1e-4)


def test_format_1_monitor_with_a_model_gives_its_result(gmsh):
    check_against_format_1("simulated", tj.Monitor.stream, 0.06)


def test_format_1_checkpoint_resumes_its_own_job_only():
    checkpoint = Checkpoint(FORMAT_1 / "job.checkpoint", "job hash")
    np.testing.assert_equal(checkpoint.get("Fold 1"), [np.arange(3.0), np.array(["note"])])
    np.testing.assert_equal(checkpoint.get("0"), [np.eye(2)])
    assert not Checkpoint(FORMAT_1 / "job.checkpoint", "another hash").resumed


def rename_everything(file_format, root_class):
    """Return the format and the root class, with other names for every class and field."""
    renamed = {}

    def rename(annotation):
        if container := get_origin(annotation):
            container = Union if container is UnionType else container
            return container[tuple(map(rename, get_args(annotation)))]
        if annotation in (root_class, *file_format.part_schemas) and annotation not in renamed:
            hints = get_type_hints(annotation)
            names = [f.name for f in fields(annotation)] if is_dataclass(annotation) else hints
            specification = [(f"field{i}", rename(hints[n]), None) for i, n in enumerate(names)]
            renamed[annotation] = make_dataclass(f"Class{len(renamed)}", specification)
        return renamed.get(annotation, annotation)

    for cls in root_class, *file_format.part_schemas:
        rename(cls)
    schemas = {renamed[cls]: keys for cls, keys in file_format.part_schemas.items()}
    tags = {renamed[cls]: tag for cls, tag in file_format.type_tags.items()}
    return replace(file_format, part_schemas=schemas, type_tags=tags), renamed[root_class]


@pytest.mark.parametrize(
    ("name", "file_format", "root_class"),
    [
        ("turbine.monitor", MONITOR_FORMAT, tj.Monitor),
        ("turbine.state", STATE_FORMAT, stream._State),
        ("filter.forecaster", FORECASTER_FORMAT, tj.Forecaster),
    ],
)
def test_renaming_classes_and_fields_changes_no_file(name, file_format, root_class, released):
    checksums = [
        compute_checksum(*each_format.encode(each_format.load(released / "0.2.0" / name, cls)))
        for each_format, cls in [
            (file_format, root_class),
            rename_everything(file_format, root_class),
        ]
    ]
    assert checksums[0] == checksums[1]


class Length(NamedTuple):
    value: float


def test_migrations_run_in_order_from_the_version_of_the_file(tmp_path):
    migrations = [
        lambda document, _: {"mm": 1000 * document["m"]},
        lambda document, _: {"um": 1000 * document["mm"]},
    ]
    formats = [
        FileFormat("length", key, migrations=migrations[:i])
        for i, key in enumerate(["m", "mm", "um"])
    ]
    for file_format, value in zip(formats, (2, 2e3, 2e6), strict=True):
        file_format.save(tmp_path / "length", Length(value))
        assert formats[-1].load(tmp_path / "length", Length) == Length(2e6)
    with pytest.raises(tj.InputError, match=r"format 3, .* up to 2\. Upgrade"):
        formats[1].load(tmp_path / "length", Length)


@pytest.mark.parametrize("error_type", [KeyError, TypeError, ValueError, RuntimeError])
def test_bug_in_a_loader_is_not_reported_as_a_damaged_file(error_type, monkeypatch):
    def fail(*_, **__):
        raise error_type("a bug")

    monkeypatch.setattr(tj.Monitor, "__init__", fail)
    with pytest.raises(error_type, match="a bug"):
        tj.Monitor.load(FORMAT_1 / "steady.monitor")


def test_truncated_or_corrupted_file_is_refused_or_loads_unchanged(tmp_path):
    data, random = (FORMAT_1 / "steady.monitor").read_bytes(), np.random.default_rng(0)
    expected = tj.Monitor.load(FORMAT_1 / "steady.monitor").fingerprint
    for index in random.integers(len(data), size=150):
        for content in data[:index], data[:index] + bytes([data[index] ^ 0xFF]) + data[index + 1 :]:
            (tmp_path / "monitor").write_bytes(content)
            try:
                assert tj.Monitor.load(tmp_path / "monitor").fingerprint == expected
            except tj.InputError as error:
                assert "is damaged" in str(error)
